"""The report's charts as Plotly figures."""

from html import escape
from os import PathLike
from pathlib import Path
from typing import Any

from plotly.graph_objects import Figure

from uplift_engine.errors import UpliftError
from uplift_engine.project.dbt import Project
from uplift_engine.report.figures import Chart, inert
from uplift_engine.report.findings import Findings, read_experiments
from uplift_engine.report.sections import rankings, sections_of
from uplift_engine.report.words import Outcome


def charts(source: Any, experiment: str | None = None, *, target: str | None = None) -> dict[str, Figure]:
    """The charts of a project's folder, or of what `analyze` or `evaluate` gave, by names like `gain_curve:email`.

    Args:
        experiment: Needed where the project has several.
        target: The target of the dbt profile.
    """
    if isinstance(source, str | PathLike):
        found = _of_project(Project(Path(source), target), experiment)
    elif hasattr(source, "findings"):
        found = of_findings(source.findings)
    else:
        found = of_evaluation(source)
    return {chart.key: _titled(chart) for chart in found}


def _of_project(project: Project, experiment: str | None) -> list[Chart]:
    with read_experiments(project, experiment) as (findings, *others):
        if others:
            names = ", ".join(each.name for each in (findings, *others))
            raise UpliftError(f"Name the experiment with `experiment=`. The project has: {names}.")
        return of_findings(findings)


def of_findings(findings: Findings) -> list[Chart]:
    if findings.state != "ready":
        raise UpliftError(f"{findings.name} has no results. {findings.verdict['headline']}")
    return [chart for section in sections_of(findings) for chart in section.charts]


def of_evaluation(result: Any) -> list[Chart]:
    """The first score is drawn in full, and the others as lines on its gain curve."""
    curves, buckets = result.gain_curve().to_pylist(), result.bucket_effects(rankings.BUCKETS).to_pylist()
    is_rate = any(row["ceiling_practical"] is not None for row in curves)
    outcome, model = Outcome("the outcome", "conversions" if is_rate else "outcome", is_rate), curves[0]["model"]
    found = []
    for arm in dict.fromkeys(row["arm"] for row in curves):
        tenths = [row for row in buckets if (row["model"], row["arm"]) == (model, arm)]
        ranking = rankings.Ranking(model, arm, outcome, [row for row in curves if row["arm"] == arm], tenths)
        drawers = (rankings.gain_curve, rankings.bucket_bars, rankings.qini_curve, rankings.calibration)
        found += [draw(ranking) for draw in drawers]
    return found


def _titled(chart: Chart) -> Figure:
    title = {"text": inert(chart.title), "subtitle": {"text": chart.view}, "y": 1, "yanchor": "top", "pad": {"t": 20}}
    height = chart.figure["layout"]["height"] + 80
    return Figure(chart.figure).update_layout(title=title, height=height, margin_t=96, template="none")


def in_notebook(summary: str, found: list[Chart]) -> str:
    """The summary above the first gain curve, or else the first chart. Plotly's script is inside, for use offline."""
    shown = sorted(found, key=lambda chart: not chart.key.startswith("gain_curve"))[:1]
    drawn = (_titled(chart).to_html(full_html=False, include_plotlyjs=True) for chart in shown)
    return "".join([f'<pre style="white-space: pre-wrap">{escape(summary)}</pre>', *drawn])

"""The report's charts as Plotly figures."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from plotly.graph_objects import Figure

from uplift_engine.errors import UpliftError
from uplift_engine.project.dbt import Project
from uplift_engine.report.figures import Chart, inert
from uplift_engine.report.findings import read_experiments
from uplift_engine.report.sections import rankings, sections_of
from uplift_engine.report.words import Outcome

if TYPE_CHECKING:
    from uplift_engine.api.evaluation_results import Evaluation


def charts(
    source: "str | PathLike[str] | Evaluation", experiment: str | None = None, *, target: str | None = None
) -> dict[str, Figure]:
    """The charts of a built project's folder, or of a result of `evaluate`, by names such as `gain_curve:email`.

    Args:
        experiment: Needed where the project has several.
        target: The target of the dbt profile.
    """
    if isinstance(source, str | PathLike):
        found = _of_project(Project(Path(source), target), experiment)
    else:
        found = _of_evaluation(source)
    return {chart.key: _titled(chart) for chart in found}


def _of_project(project: Project, experiment: str | None) -> list[Chart]:
    with read_experiments(project, experiment) as (findings, *others):
        if others:
            names = ", ".join(each.name for each in (findings, *others))
            raise UpliftError(f"Name the experiment with `experiment=`. The project has: {names}.")
        if findings.state != "ready":
            raise UpliftError(f"{findings.name} has no results: it is {findings.state}. `uplift status` says why.")
        return [chart for section in sections_of(findings) for chart in section.charts]


def _of_evaluation(result: "Evaluation") -> list[Chart]:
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

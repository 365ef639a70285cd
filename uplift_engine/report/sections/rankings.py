"""How well a score sorts units by their effect: gain and Qini curves, buckets and calibration."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from uplift_engine.report.evidence import ranks_well
from uplift_engine.report.figures import (
    BLUE,
    DASHES,
    GREY,
    PALETTE,
    RED,
    SHARE_AXIS,
    Chart,
    Section,
    Trace,
    axis,
    banded,
    figure,
    line,
    upright,
    values,
    with_errors,
)
from uplift_engine.report.findings import Findings, Row
from uplift_engine.report.ties import distinct_groups
from uplift_engine.report.words import Outcome, arm_title, capital, named, percent

BUCKETS = 10
_CEILINGS = {
    "ceiling_theoretical": ("Ceiling: hindsight", "dot"),
    "ceiling_practical": ("Ceiling: any score", "dashdot"),
    "ceiling_no_sleeping_dogs": ("Ceiling: nobody harmed", "longdash"),
}


@dataclass(frozen=True)
class Ranking:
    """One model's ranking for one treated arm."""

    model: str
    arm: str
    outcome: Outcome
    curves: list[Row]  # of all models for this arm, by share
    buckets: list[Row]
    name: str = ""  # where the arm's own says little
    cut: float | None = None  # the share that the list treats, where it is the top of this ranking

    @property
    def curve(self) -> list[Row]:
        return [row for row in self.curves if row["model"] == self.model]

    @cached_property
    def groups(self) -> list[Row]:
        return [row | {"middle": (row["start"] + row["end"]) / 2} for row in distinct_groups(self.buckets, self.curve)]

    def chart(self, key: str, title: str, view: str, drawn: dict[str, Any], note: str) -> Chart:
        return Chart(f"{key}:{self.arm}", f"{title}: {self.name or self.arm}", view, drawn, note)


def rankings_of(findings: Findings, outcome: Outcome) -> Iterator[Ranking]:
    cut = findings.share_treated if _is_top_of_ranking(findings) else None
    for arm in findings.ranked_arms:
        buckets = findings.rows("uplift_bucket_effects", "bucket", model=findings.model, arm=arm, buckets=BUCKETS)
        if buckets and findings.model:
            curves = findings.rows("uplift_gain_curve", "model", "share", arm=arm)
            yield Ranking(findings.model, arm, outcome, curves, buckets, arm_title(arm, findings), cut)


def _is_top_of_ranking(findings: Findings) -> bool:
    """Whether the list is. With several arms or outcomes, a dose or units that may not be treated, it is not."""
    has_no_gaps = all(row["detail"] in ("picked", "not_picked", "over_limit") for row in findings.decisions)
    is_one_ranking = len(findings.arms) == 1 and not findings.dose and findings.first("uplift_cuts", highest_first=True)
    weighs_more = any(further.is_learned for further in findings.plan.further)
    return bool(findings.followed == "targeted" and has_no_gaps and is_one_ranking and not weighs_more)


def sections(findings: Findings, outcome: Outcome) -> Iterator[Section]:
    rankings = list(rankings_of(findings, outcome))
    charts = [gain_curve(each, ranks_well(findings, each.arm)) for each in rankings]
    charts += [draw(each) for draw in (bucket_bars, qini_curve) for each in rankings]
    # A user-supplied score need not be an effect, and a constant one has no line to follow.
    varied = [each for each in rankings if len(each.groups) > 1]
    charts += [calibration(each) for each in varied if findings.plan.trains]
    yield Section("Does the model find who responds?", charts)


def gain_curve(ranking: Ranking, is_better: bool | None = None) -> Chart:
    curve, shares = ranking.curve, values(ranking.curve, "share")
    per = ranking.outcome.per
    traces = banded(ranking.model, curve, "share", "gain_per_unit", per)
    others = dict.fromkeys(row["model"] for row in ranking.curves if row["model"] != ranking.model)
    for model, colour, dash in zip(others, PALETTE[1:], DASHES[1:], strict=False):
        rows = [row for row in ranking.curves if row["model"] == model]
        traces.append(line(model, values(rows, "share"), values(rows, "gain_per_unit", per), colour, dash))
    traces.append(line("Random order", shares, values(curve, "random_per_unit", per), GREY, "dot"))
    note = "What treating only the top of the ranking gains. The band is the 95% range."
    if ranking.outcome.direction < 0:
        note = "What treating only the top changes. Those who gain most rank last. The band is the 95% range."
    if is_better is not None:
        note += f" {named(ranking.model)} {'clearly beats' if is_better else 'does not clearly beat'} a random order."
    drawn = _over_shares(ranking, traces, f"Extra {ranking.outcome.counted} {ranking.outcome.per_words}")
    return ranking.chart("gain_curve", "Gain curve", "uplift_gain_curve", drawn, note)


def qini_curve(ranking: Ranking) -> Chart:
    curve, shares = ranking.curve, values(ranking.curve, "share")
    traces = banded(ranking.model, curve, "share", "qini")
    traces.append(line("Random order", shares, values(curve, "random_qini"), GREY, "dot"))
    note = "The same gain, counted among the units that the test treated."
    if any(row["ceiling_practical"] is not None for row in curve):
        note += " Ceilings are what a perfect ranking could reach. A curve can pass the lowest by chance, or where the"
        note += " treatment lowers the outcome of some units."
        for (column, (name, dash)), colour in zip(_CEILINGS.items(), PALETTE[2:], strict=False):
            traces.append(line(name, shares, values(curve, column, curve[-1]["n_treated"]), colour, dash))
    drawn = _over_shares(ranking, traces, f"Extra {ranking.outcome.counted} among the treated")
    return ranking.chart("qini_curve", "Qini curve", "uplift_gain_curve", drawn, note)


def bucket_bars(ranking: Ranking) -> Chart:
    rows, outcome = ranking.groups, ranking.outcome
    colours = [RED if (row["effect"] or 0) * outcome.direction < 0 else BLUE for row in rows]
    bars = {"type": "bar", "name": "", "x": values(rows, "middle"), "marker": {"color": colours, "opacity": 0.75}}
    bars |= {"width": [row["end"] - row["start"] - 0.015 for row in rows], **with_errors(rows, "effect", outcome.scale)}
    is_tied = len(rows) < len(ranking.buckets)
    note = "The measured effect in each group. Where a whisker crosses zero, that effect may be chance."
    note += " Units with the same score form one group, as wide as their share." * is_tied
    drawn = figure([bars], ranking_axis(), effect_axis(outcome))
    return ranking.chart(
        "buckets", f"Effect by {'group' if is_tied else 'tenth'}", "uplift_bucket_effects", drawn, note
    )


def calibration(ranking: Ranking) -> Chart:
    rows, outcome = ranking.groups, ranking.outcome
    predicted = values(rows, "mean_score", outcome.scale)
    points: Trace = {"type": "scatter", "mode": "markers", "name": "Groups", "x": predicted}
    points |= with_errors(rows, "effect", outcome.scale) | {"marker": {"color": BLUE, "size": 9}}
    traces = [line("Measured = predicted", predicted, predicted, GREY, "dot"), points]
    drawn = figure(traces, effect_axis(outcome, "predicted effect"), effect_axis(outcome, "measured effect"))
    note = "A whisker that misses the dotted line marks a group whose scores are too high or too low."
    return ranking.chart("calibration", "Calibration", "uplift_bucket_effects", drawn, note)


def ranking_axis() -> dict[str, Any]:
    return axis("Ranking, highest scores first", showgrid=False, zeroline=False, **SHARE_AXIS)


def effect_axis(outcome: Outcome, name: str = "effect") -> dict[str, Any]:
    return axis(f"{capital(name)} ({outcome.effect_unit})")


def _over_shares(ranking: Ranking, traces: list[Trace], title: str) -> dict[str, Any]:
    cut = [upright(ranking.cut, f"the list: {percent(ranking.cut, 2)}")] if ranking.cut else []
    x = axis(f"Share of {ranking.outcome.units} treated, highest scores first", **SHARE_AXIS)
    return figure(traces, x, axis(title), shapes=cut, hovermode="x unified")

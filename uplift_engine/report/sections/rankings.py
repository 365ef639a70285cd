"""How well a score sorts units by their effect: gain and Qini curves, buckets and calibration."""

from collections.abc import Iterator
from dataclasses import dataclass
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
from uplift_engine.report.words import Outcome, arm_words, capital, named, percent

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
    cut: float | None = None
    cut_name: str = "the cut"

    @property
    def curve(self) -> list[Row]:
        return [row for row in self.curves if row["model"] == self.model]

    def chart(self, key: str, title: str, view: str, drawn: dict[str, Any], note: str) -> Chart:
        return Chart(f"{key}:{self.arm}", f"{title}: {self.name or self.arm}", view, drawn, note)


def rankings_of(findings: Findings, outcome: Outcome) -> Iterator[Ranking]:
    targeted = findings.first("uplift_policy", kind="targeted")
    for arm in findings.ranked_arms:
        # With several arms the policy's picks are not the top of one ranking, so each has the evidence's own cut.
        supported = findings.first("uplift_cuts", arm=arm, highest_first=True)
        cut = (supported["supported_share"] if supported else None, "clear gain to")
        if targeted and supported and len(findings.arms) == 1:
            cut = (targeted["share_treated"], "the cut")
        buckets = findings.rows("uplift_bucket_effects", "bucket", model=findings.model, arm=arm, buckets=BUCKETS)
        if buckets and findings.model:
            curves = findings.rows("uplift_gain_curve", "model", "share", arm=arm)
            yield Ranking(findings.model, arm, outcome, curves, buckets, arm_words(arm, findings).strip('"'), *cut)


def sections(findings: Findings, outcome: Outcome) -> Iterator[Section]:
    rankings = list(rankings_of(findings, outcome))
    charts = [gain_curve(each, ranks_well(findings, each.arm)) for each in rankings]
    charts += [draw(each) for draw in (bucket_bars, qini_curve) for each in rankings]
    # A brought score need not be an effect, and a constant one has no line to follow.
    varied = [each for each in rankings if len(set(values(each.buckets, "mean_score"))) > 1]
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
        note += " Ceilings are the most that a perfect ranking could reach; real models stay far below them."
        for (column, (name, dash)), colour in zip(_CEILINGS.items(), PALETTE[2:], strict=False):
            traces.append(line(name, shares, values(curve, column, curve[-1]["n_treated"]), colour, dash))
    drawn = _over_shares(ranking, traces, f"Extra {ranking.outcome.counted} among the treated")
    return ranking.chart("qini_curve", "Qini curve", "uplift_gain_curve", drawn, note)


def bucket_bars(ranking: Ranking) -> Chart:
    rows, outcome = ranking.buckets, ranking.outcome
    colours = [RED if (row["effect"] or 0) * outcome.direction < 0 else BLUE for row in rows]
    bars = {"type": "bar", "name": "", "x": values(rows, "bucket"), "marker": {"color": colours, "opacity": 0.75}}
    drawn = figure([bars | with_errors(rows, "effect", outcome.scale)], tenths_axis(), effect_axis(outcome))
    note = "The measured effect in each tenth. Where a whisker crosses zero, that tenth's effect may be chance."
    return ranking.chart("buckets", "Effect by tenth", "uplift_bucket_effects", drawn, note)


def calibration(ranking: Ranking) -> Chart:
    rows, outcome = ranking.buckets, ranking.outcome
    predicted = values(rows, "mean_score", outcome.scale)
    points = {"type": "scatter", "mode": "markers", "name": "Tenths", "x": predicted}
    points |= with_errors(rows, "effect", outcome.scale) | {"marker": {"color": BLUE, "size": 9}}
    traces = [line("Measured = predicted", predicted, predicted, GREY, "dot"), points]
    drawn = figure(traces, effect_axis(outcome, "predicted effect"), effect_axis(outcome, "measured effect"))
    note = "A whisker that misses the dotted line marks a tenth whose scores are too high or too low."
    return ranking.chart("calibration", "Calibration", "uplift_bucket_effects", drawn, note)


def tenths_axis() -> dict[str, Any]:
    return axis("Tenth of the ranking (1 has the highest scores)", dtick=1, showgrid=False, zeroline=False)


def effect_axis(outcome: Outcome, name: str = "effect") -> dict[str, Any]:
    return axis(f"{capital(name)} ({outcome.effect_unit})")


def _over_shares(ranking: Ranking, traces: list[Trace], title: str) -> dict[str, Any]:
    cut = [upright(ranking.cut, f"{ranking.cut_name}: {percent(ranking.cut, 2)}")] if ranking.cut else []
    x = axis("Share of units treated, highest scores first", **SHARE_AXIS)
    return figure(traces, x, axis(title), shapes=cut, hovermode="x unified")

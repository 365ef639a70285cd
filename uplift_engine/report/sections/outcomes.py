"""Further outcomes, and the effect on those whom the treatment reaches."""

from collections.abc import Iterator

from uplift_engine.report.figures import Section, Table
from uplift_engine.report.findings import Findings
from uplift_engine.report.words import Outcome, capital, number, percent, policy_words, with_range

_RANGES = "Brackets hold the 95% range."


def sections(findings: Findings, outcome: Outcome) -> Iterator[Section]:
    if findings.plan.further or findings.plan.other_outcomes:
        tables = [_effects(findings), _policies(findings), _received(findings, outcome)]
        yield Section("What else does it change?", [], tables)


def _effects(findings: Findings) -> Table:
    cells = [
        [row["label"], row["arm"], number(row["mean_control"]), number(row["mean_treated"]), with_range(row, "effect")]
        for row in findings.rows("uplift_outcome_effects", "outcome", "arm")
    ]
    header = ["Outcome", "Arm", "Control's mean", "Arm's mean", "Effect (per unit)"]
    return Table("Every outcome", "uplift_outcome_effects", header, cells, _RANGES)


def _policies(findings: Findings) -> Table:
    rows = [row for row in findings.rows("uplift_policy_outcomes", "outcome", "policy") if row["treated_units"]]
    cells = [
        [
            row["label"],
            "The list" if row["policy"] == "list" else capital(policy_words(row["policy"], findings)),
            with_range(row, "effect"),
        ]
        for row in rows
    ]
    header = ["Outcome", "Policy", "Change in one round"]
    return Table("What each policy does to the other outcomes", "uplift_policy_outcomes", header, cells, _RANGES)


def _received(findings: Findings, outcome: Outcome) -> Table:
    cells = [
        [
            row["arm"],
            percent(row["share_reached"], 2),
            with_range(row, "effect", outcome.scale),
            "too few are reached to bound it" * (row["effect_low"] is None),
        ]
        for row in findings.rows("uplift_received_effects", "arm", bucket=None)
    ]
    header = ["Arm", "Reached", f"Effect ({outcome.effect_unit})", "Note"]
    note = f"{_RANGES} This holds if sending does nothing to those whom it does not reach."
    return Table("The effect on those whom it reaches", "uplift_received_effects", header, cells, note)

"""Whether the data can be trusted: overlap, the checks, and where units were left out."""

from collections.abc import Iterator

from uplift_engine.report.figures import BLUE, GREY, RED, Chart, Section, Table, Trace, axis, figure, inert, values
from uplift_engine.report.findings import Findings, Row
from uplift_engine.report.words import Outcome, arm_title, number, percent

_LEFT_OUT = {
    "one_arm_per_unit": "Seen in two arms",
    "one_row_per_unit": "Rows that disagree",
    "complete_assignments": "Incomplete assignment",
    "valid_probability": "No valid probability",
    "randomised_units": "Not randomised",
    "arms_in_every_stratum": "No arm to compare with",
    "closed_windows": "Window still open",
    "outcome_observed": "Outcome not known",
}
_COMPARABLE = {"pass": "Yes.", "warn": "Yes, for the units that remain.", "fail": "No."}
_STATUSES = {"fail": "✕\u00a0fail", "pending": "…\u00a0pending", "warn": "!\u00a0warn", "pass": "✓\u00a0pass"}


def sections(findings: Findings, outcome: Outcome) -> Iterator[Section]:
    arms = dict.fromkeys(row["arm"] for row in findings.rows("uplift_overlap", "arm"))
    overlap = findings.first("uplift_checks", check_name="overlap")
    answer = f"{_COMPARABLE[overlap['status']]} {overlap['detail']}" if overlap else ""
    yield Section(
        "Can the groups be compared?", [_overlap(findings, arm) for arm in arms], [_sensitivity(findings)], answer
    )
    cells = [
        [label, row["check_name"], outcome.reworded(row["detail"])]
        for status, label in _STATUSES.items()
        for row in findings.checks(status)
    ]
    checks = Table("Checks", "uplift_checks", ["Status", "Check", "What was found"], cells)
    yield Section("Can the data be trusted?", tables=[_funnel(findings), checks])


def _funnel(findings: Findings) -> Table:
    logged, cells = findings.first("uplift_checks", check_name="logged_units"), []
    if logged:
        left = logged["units"]
        cells.append(["In the log", "", number(left)])
        for name, cause in _LEFT_OUT.items():
            if (row := findings.first("uplift_checks", check_name=name)) and row["units"]:
                left -= row["units"]
                cells.append([cause, number(row["units"]), number(left)])
        if findings.state == "ready":
            if findings.plan.observational and left > findings.units:
                cells.append(["No overlap", number(left - findings.units), number(findings.units)])
            cells.append(["Analysed", "", number(findings.units)])
    note = logged["detail"] if logged else ""
    return Table("From the log to the analysis", "uplift_checks", ["Step", "Left out", "Units"], cells, note)


def _overlap(findings: Findings, arm: str) -> Chart:
    def bars(received: str, colour: str, direction: int) -> list[Trace]:
        rows: list[Row] = findings.rows("uplift_overlap", "propensity_low", arm=arm, arm_received=received)
        total = sum(row["n_units"] for row in rows) or 1
        rows = [row | {"kept": row["n_units"] - row["n_left_out"]} for row in rows]
        return [
            {
                "type": "bar",
                "name": inert(name),
                "x": [(row["propensity_low"] + row["propensity_high"]) / 2 for row in rows],
                "width": [row["propensity_high"] - row["propensity_low"] for row in rows],
                "y": values(rows, column, direction * 100 / total),
                "marker": marker,
                "customdata": [row[column] for row in rows],
                "hovertemplate": "%{customdata:,}",
            }
            for name, column, marker in (
                (f"Got {received}", "kept", {"color": colour}),
                (f"Got {received}, left out", "n_left_out", {"color": RED, "pattern": {"shape": "/"}}),
            )
            if any(row[column] for row in rows)
        ]

    x = axis("Chance of this arm, given the features", tickformat=".0%", range=[0, 1])
    y = axis("Share of each group (%), control downwards")
    drawn = figure(bars(arm, BLUE, 1) + bars(findings.control, GREY, -1), x, y, barmode="relative")
    note = "An effect can be measured only where both groups have units."
    return Chart(f"overlap:{arm}", f"Overlap: {arm_title(arm, findings)}", "uplift_overlap", drawn, note)


def _sensitivity(findings: Findings) -> Table:
    rows = findings.rows("uplift_sensitivity", "arm") if findings.state == "ready" else []
    cells = [
        [row["arm"], percent(row["robustness_value"], 2), percent(row["robustness_value_interval"], 2)] for row in rows
    ]
    note = (
        "The share of what is left of both treatment and outcome that a cause missing from the features must explain."
    )
    header = ["Arm", "To erase the effect", "To make it unclear"]
    return Table("How strong a hidden cause would have to be", "uplift_sensitivity", header, cells, note)

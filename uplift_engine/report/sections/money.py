"""What each policy earns, and what each budget buys."""

from collections.abc import Iterator

from uplift_engine.report.figures import (
    BLUE,
    GREY,
    RED,
    SHARE_AXIS,
    Chart,
    Section,
    Stop,
    Table,
    axis,
    banded,
    figure,
    intervals,
    upright,
)
from uplift_engine.report.findings import Findings, Row
from uplift_engine.report.words import Outcome, capital, number, percent, policy_words, ranged, with_range


def sections(findings: Findings, outcome: Outcome) -> Iterator[Section]:
    policies = sorted(findings.rows("uplift_policy", "policy"), key=lambda row: -(row["profit_per_unit"] or 0))
    curve = findings.rows("uplift_spend_curve", "point")
    if not (findings.model or outcome.is_priced or findings.plan.policy.rules):
        policies = []  # they would repeat the average effects
    charts = [_spend_curve(findings, outcome, curve)] if len(curve) > 1 else []
    charts += [_policy_chart(findings, policies, outcome)] if policies else []
    yield Section("What pays?", charts, [_policy_table(findings, policies, outcome), _confirmations(findings, outcome)])


def _spend_curve(findings: Findings, outcome: Outcome, curve: list[Row]) -> Chart:
    has_cost, budget = bool(curve[-1]["spend"]), findings.plan.economics.budget
    x = "spend" if has_cost else "share_treated"
    stops = [
        Stop(
            row[x],
            (f"A budget of {number(row['spend'])} treats" if has_cost else "Treating")
            + f" {percent(row['share_treated'], 2)} of units{' and' * has_cost} gives "
            + f"{ranged(row, 'profit', 1, outcome.gain_name)}.",
        )
        for row in curve
    ]
    wanted = [row["is_expected_to_gain"] and (budget is None or row["spend"] <= budget) for row in curve]
    start = max(index for index, is_wanted in enumerate(wanted) if is_wanted or not index)
    # The page's slider moves the first shape.
    shapes = [upright(stops[start].x, colour=RED)]
    shapes += [upright(budget, "your budget")] if budget and budget <= curve[-1]["spend"] else []
    drawn = figure(
        banded(capital(outcome.gain_name), curve, x, "profit"),
        axis("Budget for one round") if has_cost else axis("Share of units treated", **SHARE_AXIS),
        axis(f"{capital(outcome.gain_name)} in one round"),
        shapes=shapes,
        hovermode="x unified",
    )
    title = f"{capital(outcome.gain_name)} against {'budget' if has_cost else 'the share treated'}"
    note = f"The most promising of {curve[0]['audience_units']:,} units come first."
    return Chart("spend_curve", title, "uplift_spend_curve", drawn, note, stops, start)


def _policy_chart(findings: Findings, rows: list[Row], outcome: Outcome) -> Chart:
    labels = [f"{'★ ' * row['is_recommended']}{_label(findings, row)}" for row in rows]
    colours = [BLUE if row["is_recommended"] else GREY for row in rows]
    drawn = intervals(
        rows, labels, "profit_per_unit", outcome.per, f"{capital(outcome.gain_name)} {outcome.per_words}", colours
    )
    note = "The star is recommended. To compare two policies, read the paired lead in the table."
    return Chart("policies", "Policies", "uplift_policy", drawn, note)


def _label(findings: Findings, row: Row) -> str:
    return {"all": f"All: {row['arm']}", "random": f"Random: {row['arm']}"}.get(row["kind"]) or capital(
        policy_words(row["policy"], findings)
    )


def _policy_table(findings: Findings, rows: list[Row], outcome: Outcome) -> Table:
    cells = [
        [
            capital(policy_words(row["policy"], findings))
            + " (recommended)" * row["is_recommended"]
            + " (past the limits)" * (not row["is_within_limits"]),
            percent(row["share_treated"], 2),
            with_range(row, "profit_per_unit", outcome.per),
            "" if row["policy"] == row["best_blanket"] else with_range(row, "advantage_per_unit", outcome.per),
        ]
        for row in rows
    ]
    header = ["Policy", "Treats", capital(outcome.gain_name), "Lead over the best blanket rule"]
    return Table(f"Policies, {outcome.per_words}", "uplift_policy", header, cells, "Brackets hold the 95% range.")


def _confirmations(findings: Findings, outcome: Outcome) -> Table:
    cells = [
        [
            row["policy_version"],
            policy_words(row["comparator"], findings),
            row["status"],
            number(row["n_assigned"]),
            with_range(row, "profit", outcome.per),
        ]
        for row in findings.rows("uplift_confirmation", "policy_version", "comparator", scope="overall")
    ]
    header = ["Frozen policy", "Against", "Result", "Units", f"Lead in {outcome.gain_name} {outcome.per_words}"]
    return Table("Confirmation experiments", "uplift_confirmation", header, cells)

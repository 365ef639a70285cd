"""What each policy earns, and what each budget buys. All amounts are for one round, as the verdict's are."""

from collections.abc import Iterator
from math import isclose

from uplift_engine.conventions import BOUNDS
from uplift_engine.report.assumptions import limits
from uplift_engine.report.figures import (
    BLUE,
    GREY,
    INK,
    RED,
    SHARE_AXIS,
    Chart,
    Section,
    Table,
    Trace,
    axis,
    banded,
    figure,
    intervals,
    upright,
)
from uplift_engine.report.findings import Findings, Row
from uplift_engine.report.words import Outcome, capital, number, percent, policy_words, sign_of, times, with_range

_PROFITS = [f"profit{end}" for end in BOUNDS]


def sections(findings: Findings, outcome: Outcome) -> Iterator[Section]:
    curve = findings.rows("uplift_spend_curve", "point")
    is_limited = findings.plan.has_further_limits or findings.declared.rivals  # the curve knows of the budget alone
    # Otherwise they would repeat the average effects.
    policies = _policies(findings) if findings.model or outcome.is_priced or findings.plan.policy.rules else []
    charts = [_spend_curve(findings, outcome, curve)] if len(curve) > 1 and not is_limited else []
    charts += [_policy_chart(findings, policies, outcome)] if policies else []
    tables = [_policy_table(findings, policies, outcome), _limits(findings, outcome), _confirmations(findings, outcome)]
    yield Section("What pays?", charts, tables)


def _limits(findings: Findings, outcome: Outcome) -> Table:
    cells = [
        [
            row["name"],
            row["level"] or "",
            number(row["bound"]),
            number(row["used"]),
            "" if row["shadow_price"] is None else number(row["shadow_price"]),
        ]
        for row in findings.rows("uplift_limits", "name", "level")
    ]
    header = ["Limit", "Group", "Bound", "The list uses", f"One more would earn ({outcome.gain_name})"]
    note = "A guardrail's use is what the model expects. The rest of its bound is a margin for error."
    is_guarded = any(other.is_guardrail for other in findings.plan.other_outcomes.values())
    return Table("The limits", "uplift_limits", header, cells, note * is_guarded)


def _spend_curve(findings: Findings, outcome: Outcome, curve: list[Row]) -> Chart:
    verdict, has_cost = findings.verdict, bool(curve[-1]["spend"])
    x, units = "spend" if has_cost else "share_treated", curve[0]["audience_units"]
    end, budget = curve[-1][x], findings.plan.economics.budget if has_cost else None
    listed = verdict | {"spend": verdict["cost"], "share_treated": verdict["treated_units"] / (units or 1)}
    if budget is not None and isclose(listed["spend"], budget, rel_tol=0.001):  # a list spends it to the last unit
        listed["spend"] = budget
    is_budget_shown = budget is not None and budget <= end
    start = budget if budget is not None and is_budget_shown else min(listed[x], end)

    # The page's slider moves the first shape.
    shapes = [upright(start, colour=RED), *[upright(start, "your budget")] * is_budget_shown]
    star: Trace = {"type": "scatter", "mode": "markers", "name": "The list", "x": [listed[x]], "y": [listed["profit"]]}
    star |= {"marker": {"symbol": "star", "size": 14, "color": INK}, "cliponaxis": False, "hoverinfo": "skip"}
    money = f" ({outcome.currency})" if outcome.currency else ""
    drawn = figure(
        [*banded("Targeting", curve, x, "profit"), star],
        axis(f"Budget{money}", range=[0, end]) if has_cost else axis(f"Share of {outcome.units} treated", **SHARE_AXIS),
        axis(outcome.gain_title),
        shapes=shapes,
        hovermode="x unified",
    )
    points = curve
    if findings.followed == "targeted":  # so that the slider says the verdict's amounts there
        points = [row for row in curve if not isclose(row[x], listed[x], rel_tol=0.001)] + [listed]
    slider = {
        "start": start,
        "end": end,
        "hasCost": has_cost,
        "paysUntil": max([listed[x], *(row[x] for row in curve if row["is_expected_to_gain"])]),
        "points": sorted(
            ([row[x], row["share_treated"], *map(row.get, _PROFITS)] for row in points), key=lambda p: p[0]
        ),
        "cost": outcome.money("#"),
        "gain": outcome.money("#") if outcome.is_priced else "#",
        "gainName": outcome.gain_words,
        "units": outcome.units,
    }
    title = f"What targeting earns {'at each budget' if has_cost else 'at each share treated'}"
    note = f"The most promising of {units:,} units come first. The band is the 95% range."
    return Chart("spend_curve", title, "uplift_spend_curve", drawn, note, slider)


def _policies(findings: Findings) -> list[Row]:
    """The list's policy, those within the limits, then the rest. The list's own row has the verdict's amounts."""
    rows = []
    for row in findings.rows("uplift_policy", "policy"):
        is_followed = row["policy"] == findings.followed
        totals = {f"profit{end}": times(row[f"profit_per_unit{end}"], row["audience_units"]) for end in BOUNDS}
        if is_followed:
            totals = {name: findings.verdict[name] for name in _PROFITS} | {"share_treated": findings.share_treated}
        rows.append(row | totals | {"is_followed": is_followed})
    return sorted(rows, key=lambda row: (not row["is_followed"], not row["is_within_limits"], -(row["profit"] or 0)))


def _policy_chart(findings: Findings, rows: list[Row], outcome: Outcome) -> Chart:
    rows = [row for row in rows if row["is_within_limits"] or row["is_followed"]]
    labels = [f"{'★ ' * row['is_followed']}{_label(findings, row)}" for row in rows]
    drawn = intervals(rows, labels, "profit", 1, outcome.gain_title, [BLUE if r["is_followed"] else GREY for r in rows])
    note = "The star marks the list." if findings.followed else "The list was fixed earlier, and is none of these."
    title = "Policies within the limits" if limits(findings, outcome) else "Policies"
    return Chart("policies", title, "uplift_policy", drawn, note)


def _label(findings: Findings, row: Row) -> str:
    short = {"all": f"All: {row['arm']}", "random": f"Random: {row['arm']}"} | (
        {"none": "Lowest dose"} if findings.dose else {}
    )
    return short.get(row["kind"]) or capital(policy_words(row["policy"], findings))


def _policy_table(findings: Findings, rows: list[Row], outcome: Outcome) -> Table:
    def remark(row: Row) -> str:
        if not row["is_within_limits"]:
            return f" (ruled out by {limits(findings, outcome) or 'the limits'})"
        if row["is_followed"] or row["is_recommended"]:
            return "" if row["is_followed"] else " (recommended)"
        is_ahead = findings.followed == row["best_blanket"] and (row["advantage_per_unit"] or 0) > 0
        return " (no clear lead)" * (is_ahead and not sign_of(row, "advantage_per_unit"))

    def lead(row: Row) -> str:
        """Against treating nobody, it would repeat a profit."""
        is_repeat = row["policy"] == row["best_blanket"] or "none" in (row["policy"], row["best_blanket"])
        return "" if is_repeat else with_range(row, "advantage_per_unit", row["audience_units"])

    cells = [
        [
            "★ " * row["is_followed"] + capital(policy_words(row["policy"], findings)) + remark(row),
            percent(row["share_treated"], 2),
            with_range(row, "profit"),
            lead(row),
        ]
        for row in rows
    ]
    rival = policy_words(rows[0]["best_blanket"], findings) if rows else ""
    header = ["Policy", "Treats", outcome.gain_title, f"Lead over {rival}"]
    return Table("Policies, for one round", "uplift_policy", header, cells, "Brackets hold the 95% range.")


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

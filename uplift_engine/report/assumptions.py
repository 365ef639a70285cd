"""The value, costs and limits on which the verdict rests."""

from collections.abc import Iterator

from uplift_engine.declaration.decisions import EVERY_ARM, Cost
from uplift_engine.report.findings import Findings
from uplift_engine.report.words import Outcome, arm_words, capital, listed, named, number, percent

_MOST_COSTS_TOLD = 3


def assumptions(findings: Findings, outcome: Outcome) -> str:
    economics, parts = findings.plan.economics, []
    if economics.value is not None:
        verb = "loses" if economics.lower_is_better else "is worth"
        one = f"one {outcome.counted.removesuffix('s')}" if outcome.is_rate else f"1 more of {outcome.counted}"
        parts.append(f"{one} {verb} {_amount(economics.value, outcome)}")
    for name, other in findings.plan.other_outcomes.items():
        if other.value:
            verb = "loses" if other.value < 0 else "is worth"
            parts.append(f"1 more of {named(other.label or name)} {verb} {_amount(abs(other.value), outcome)}")
    for arm, cost in list(economics.cost.items())[:_MOST_COSTS_TOLD]:
        subject = "a dose of 1" if findings.dose else "treating" if arm == EVERY_ARM else arm_words(arm, findings)
        parts.append(f"{subject} costs {' plus '.join(_charges(cost, outcome)) or 'nothing'}")
    parts += ["other arms cost what is declared"] * (len(economics.cost) > _MOST_COSTS_TOLD)
    parts += ["treating is free"] * (not economics.cost)
    declared = limits(findings, outcome)
    return f"Assumed: {listed(parts)}." + (f" {capital(declared)} applies to each round." if declared else "")


def limits(findings: Findings, outcome: Outcome) -> str:
    economics = findings.plan.economics
    phrases = [
        (economics.budget, lambda most: f"the budget of {outcome.money(number(most, 6))}"),
        (economics.max_share, lambda most: f"the limit of {percent(most)} of units"),
        (economics.max_count, lambda most: f"the limit of {most:,} units"),
        (economics.min_return, lambda least: f"the least return of {number(least)} times the cost"),
    ]
    told = [words(limit) for limit, words in phrases if limit is not None]
    for limit in economics.limits:
        scope = [f"on {named(limit.arm)}"] if limit.arm else []
        told.append(" ".join(["the limit", *scope, *([f"by {named(limit.by)}"] if limit.by else [])]))
    told += [
        f"the guardrail on {named(each.label or name)}"
        for name, each in findings.plan.other_outcomes.items()
        if each.is_guardrail
    ]
    return " together with ".join(told)


def _charges(cost: Cost, outcome: Outcome) -> Iterator[str]:
    if cost.each:
        yield f"{_amount(cost.each, outcome)} per unit"
    if cost.on_conversion:
        yield f"{_amount(cost.on_conversion, outcome)} per conversion"
    if cost.on_delivery:
        yield f"{_amount(cost.on_delivery, outcome)} per delivery"
    if cost.revenue_share:
        yield f"{percent(cost.revenue_share)} of the revenue"


def _amount(amount: float | str, outcome: Outcome) -> str:
    return named(amount) if isinstance(amount, str) else outcome.money(number(amount, 6))

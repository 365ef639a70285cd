"""Numbers, outcomes and policies as a reader says them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import floor, log10

from uplift_engine.conventions import BOUNDS
from uplift_engine.report.findings import Findings, Row


def number(value: float | None, digits: int = 3) -> str:
    """At least `digits` significant digits, and no exponent at everyday sizes."""
    if value is None:
        return "unknown"
    if value == 0 or not 1e-6 <= abs(value) < 1e15:
        return f"{value + 0.0:.{digits}g}"
    text = f"{value:,.{max(0, digits - 1 - floor(log10(abs(value))))}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def signed(value: float | None) -> str:
    return ("+" if value and value > 0 else "") + number(value)


def percent(share: float | None, digits: int = 3) -> str:
    return "unknown" if share is None else f"{number(share * 100, digits)}%"


def roughly(count: float) -> str:
    return number(float(f"{count:.2g}"), 2)


def p_value(p: float | None) -> str:
    return "" if p is None else "<0.001" if p < 0.001 else number(p, 2)


def times(value: float | None, factor: float) -> float | None:
    return None if value is None else value * factor


def estimate(row: Row, column: str, factor: float = 1) -> list[str]:
    """A value and the ends of its interval, all to the second digit of the interval's half-width."""
    values = [times(row[column + end], factor) for end in BOUNDS]
    _, low, high = values
    if low is None or high is None or not 1e-6 < high - low < 1e15:
        return [signed(value) for value in values]
    places = 1 - floor(log10((high - low) / 2))
    rounded = (None if value is None else round(value, places) + 0.0 for value in values)  # -0.0 + 0.0 is 0.0
    return ["unknown" if value is None else f"{value:{'+' * bool(value)},.{max(places, 0)}f}" for value in rounded]


def span(row: Row, column: str, factor: float = 1, style: Callable[[str], str] = str) -> str:
    """The 95% interval of a column. Too few units are only one of the causes for having none."""
    _, low, high = estimate(row, column, factor)
    return "not known" if "unknown" in (low, high) else f"{style(low)} to {style(high)}"


def with_range(row: Row, column: str, factor: float = 1) -> str:
    """For a table's cell."""
    if None in (row[column + end] for end in BOUNDS) or row[f"{column}_low"] == row[f"{column}_high"]:
        return signed(times(row[column], factor))
    return f"{estimate(row, column, factor)[0]} ({span(row, column, factor)})"


def ranged(row: Row, column: str, factor: float, unit: str, style: Callable[[str], str] = str) -> str:
    return f"{style(estimate(row, column, factor)[0])} {unit} (95% range: {span(row, column, factor, style)})"


def sign_of(row: Row, column: str) -> int:
    """1 or -1 where the interval excludes zero; otherwise 0."""
    low, high = row[f"{column}_low"], row[f"{column}_high"]
    return 0 if low is None or high is None else (low > 0) - (high < 0)


def named(text: str) -> str:
    return f'"{text}"'


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def arm_words(arm: str, findings: Findings) -> str:
    """An arm named by a number or a boolean says nothing without its column."""
    if findings.dose:
        return "one more unit of dose" if arm == "marginal" else f"a dose of {number(float(arm), 4)}"
    is_code = arm.isdigit() or arm in ("true", "false")
    return named(f"{findings.plan.assignments.arm} = {arm}" if is_code else arm)


def arm_title(arm: str, findings: Findings) -> str:
    return arm_words(arm, findings).strip('"')


def policy_words(policy: str, findings: Findings) -> str:
    kind, _, name = policy.partition(":")
    if kind in ("all", "random"):
        return f"giving {arm_words(name, findings)} to {'everyone' if kind == 'all' else 'a random share'}"
    return {
        "none": "keeping the lowest dose" if findings.dose else "treating nobody",
        "targeted": "targeting",
        "tree": "the simple rule",
        "rule": f"the rule {named(name)}",
    }.get(kind, policy)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


@dataclass(frozen=True)
class Outcome:
    """The outcome, and the units and money that it is counted in."""

    name: str  # of its average
    counted: str  # of its total
    is_rate: bool
    direction: int = 1  # -1 where lower is better
    is_priced: bool = False
    unit: str = "unit"
    units: str = "units"
    currency: str = ""

    @property
    def scale(self) -> int:
        return 100 if self.is_rate else 1

    @property
    def per(self) -> int:
        """The number of units for which a gain reads well."""
        return 1000 if self.is_rate else 1

    @property
    def per_words(self) -> str:
        return f"per 1,000 {self.units}" if self.is_rate else f"per {self.unit}"

    @property
    def effect_unit(self) -> str:
        return "percentage points" if self.is_rate else f"per {self.unit}"

    @property
    def gain_name(self) -> str:
        """What the views' `profit` is measured in."""
        return "profit" if self.is_priced else f"{'extra' if self.direction > 0 else 'fewer'} {self.counted}"

    @property
    def gain_words(self) -> str:
        """The same after a signed amount."""
        return "in profit" if self.is_priced else self.counted + " avoided" * (self.direction < 0)

    @property
    def gain_title(self) -> str:
        return capital(self.gain_name) + f" ({self.currency})" * bool(self.is_priced and self.currency)

    def money(self, amount: str) -> str:
        """A currency's sign stands before the digits, and its code after them."""
        if self.currency.isalpha():
            return f"{amount} {self.currency}"
        digits = amount.lstrip("+-")
        return amount.removesuffix(digits) + self.currency + digits

    def gained(self, amount: str) -> str:
        return self.money(amount) if self.is_priced else amount

    def gain(self, row: Row, column: str) -> str:
        """A profit of `uplift_policy`, for one round."""
        return ranged(row, column, row["audience_units"], self.gain_words, self.gained)

    def reworded(self, text: str) -> str:
        """With the reader's word for a unit, in the views' sentences as in the report's. Quoted names stay."""
        nouns = {"unit": self.unit, "units": self.units, "Unit": capital(self.unit), "Units": capital(self.units)}
        return re.sub(
            r'"[^"]*"|`[^`]*`|(?<![\w.-])[Uu]nits?\b(?! of dose)', lambda word: nouns.get(word[0], word[0]), text
        )

    def level(self, mean: float | None) -> str:
        if mean is None or not self.is_rate:
            return number(mean, 4)
        return f"{mean:.2%}" if mean >= 0.001 else percent(mean)

    def change(self, row: Row, column: str = "effect") -> str:
        return ranged(row, column, self.scale, "points" if self.is_rate else "per unit")


def outcome_of(findings: Findings) -> Outcome:
    declared, economics = findings.plan.outcome, findings.plan.economics
    report = findings.declared.report
    nouns = report.nouns(findings.plan.assignments.unit)
    terms = (-1 if economics.lower_is_better else 1, economics.value is not None, *nouns, report.currency)
    measure = declared.aggregate or {"function": "any" if declared.duration else None}
    counted = declared.label or (declared.column and named(declared.column))
    if measure["function"] == "time_without":
        counted = f"time without {counted or 'the event'}"
        return Outcome(f"the {counted}", counted, False, *terms)
    if declared.duration:
        return Outcome(
            f"the chance of {counted} by {declared.duration} = {number(declared.horizon)}", str(counted), True, *terms
        )
    if declared.column:
        return Outcome(str(counted), str(counted), findings.is_yes_or_no, *terms)
    window = f"{'at most ' * bool(declared.window_column)}{number(declared.window_days or 0)}-day"
    if measure["function"] == "any":
        event = "event" if economics.lower_is_better else "conversion"
        return Outcome(
            f"the {window} " + (f"rate of {counted}" if counted else f"{event} rate"),
            counted or f"{event}s",
            True,
            *terms,
        )
    table = declared.model or (declared.source or ("",))[-1]
    counted = counted or (named(measure["column"]) if measure["column"] else f"events in {table}")
    return Outcome(f"{window} {counted}", counted, False, *terms)

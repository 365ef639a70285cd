"""What an outcome is worth, what treating costs, within which limits to decide, and which policy decides."""

import re
from typing import Annotated, Any, Self

import sqlglot
from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from uplift_engine.declaration.base import Column, Label, Section
from uplift_engine.declaration.features import frame_name
from uplift_engine.declaration.tables import TableSettings

EVERY_ARM = "*"
FIXED_POLICIES = ("recommended", "targeted", "tree", "none")


def _number_or_column(value: Any) -> Any:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        raise ValueError("give a number, or the name of a feature or attribute")
    try:
        number = float(value)
    except ValueError:
        return frame_name(str(value))
    if not 0 <= number < 1e150:
        raise ValueError(f"{value} is no amount of money; give a finite number from 0 up")
    return number


def policy_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,59}", name, re.ASCII):
        raise ValueError(f"{name!r} is no name; use up to 60 letters, digits, dots, dashes and underscores")
    return name


Amount = Annotated[float | str, BeforeValidator(_number_or_column)]
Name = Annotated[Label, AfterValidator(policy_name)]


class Cost(Section):
    each: Amount = Field(0.0, description="Paid for every treated unit: an amount, or a column.")
    on_conversion: Amount = Field(0.0, description="Paid on every conversion of a treated unit, added or not.")
    on_delivery: float = Field(0.0, ge=0, description="Paid for every unit that it reaches, by `assignments.received`.")
    revenue_share: float = Field(0.0, ge=0, le=1, description="The share of a treated unit's revenue that is paid.")

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: Any) -> Any:
        return value if isinstance(value, dict | Cost) else {"each": value}

    @property
    def follows_outcome(self) -> bool:
        return bool(self.on_conversion or self.revenue_share)


Money = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=0)]


class Limit(Section):
    by: Column | None = Field(None, description="A feature or attribute, each of whose values has a limit of its own.")
    arm: Label | None = Field(None, description="The only arm that the limit counts.")
    budget: Money | dict[Label, Money] | None = Field(None, description="One for each value, or by value.")
    max_count: Count | dict[Label, Count] | None = Field(None, description="One for each value, or by value.")

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if not (self.by or self.arm) or (self.budget, self.max_count) == (None, None):
            raise ValueError("a limit has `by`, `arm` or both, and a `budget`, a `max_count` or both")
        if not self.by and dict in (type(self.budget), type(self.max_count)):
            raise ValueError("amounts by value need the feature or attribute in `by`")
        self.by = self.by and frame_name(self.by)
        return self


class Economics(Section):
    value: Amount | None = Field(None, description="What one unit of the outcome is worth: an amount, or a column.")
    revenue: Amount | None = Field(None, description="The revenue in one unit of the outcome, for `revenue_share`.")
    lower_is_better: bool = Field(False, description="The outcome is a loss, such as churn.")
    cost: dict[Label, Cost] = Field({}, description="The cost of each arm, or one for all. An arm not named is free.")
    budget: float | None = Field(None, ge=0, description="The most that one round may be expected to cost.")
    max_share: float | None = Field(None, ge=0, le=1, description="The largest share of units to treat.")
    max_count: int | None = Field(None, ge=0, description="The most units to treat in one round.")
    min_return: float | None = Field(None, gt=0, description="The least value added for each unit of money spent.")
    limits: list[Limit] = Field([], max_length=20, description="Budgets and counts by group and by arm.")
    eligible: str | None = Field(None, description="A SQL condition on features and attributes: who may be treated.")
    significant_only: bool = Field(False, description="Treat only units whose effect is significant.")

    @field_validator("cost", mode="before")
    @classmethod
    def _one_for_all(cls, cost: Any) -> Any:
        is_by_arm = isinstance(cost, dict) and not (cost and set(cost) <= set(Cost.model_fields))
        return cost if is_by_arm else {EVERY_ARM: cost}

    @model_validator(mode="after")
    def _comparable(self) -> Self:
        if self.value == 0:
            raise ValueError("a `value` of 0 makes every outcome worthless; leave it out to maximise the outcome")
        has_budget = self.budget is not None or any(each.budget is not None for each in self.limits)
        if len({(each.by, each.arm) for each in self.limits}) < len(self.limits):
            raise ValueError("limits: two have the same `by` and `arm`; merge them")
        if not self.cost and (has_budget or self.min_return):
            raise ValueError("a `budget` or `min_return` needs a `cost`; to limit the number treated, use `max_count`")
        if self.cost and self.value is None and (not has_budget or self.min_return):
            raise ValueError("to weigh the `cost`, give the `value` of one unit of the outcome (1 if it is money)")
        if self.lower_is_better and any(cost.follows_outcome for cost in self.cost.values()):
            raise ValueError("nobody converts on an outcome where lower is better; measure its opposite, as retention")
        return self


class Policy(Section):
    rules: dict[Name, str] = Field({}, description="Rules to value, as SQL that gives an arm's name or true.")
    tree_depth: int = Field(2, ge=0, le=2, description="The levels of the policy tree; 0 grows none.")
    follow: str = Field("recommended", description="The policy of `uplift_policy` that the decisions follow.")
    require_proof: bool = Field(False, description="Recommend only what the 95% interval shows to gain.")
    frozen: Name | None = Field(None, description="A frozen policy that decides in place of the newest model.")
    holdout: float = Field(0, ge=0, lt=1, description="The share of the audience that is never treated.")
    exploration: float = Field(0.05, ge=0, lt=1, description="The share that `uplift assign` gives a random arm.")

    @model_validator(mode="after")
    def _followable(self) -> Self:
        known = [*FIXED_POLICIES, *(f"rule:{name}" for name in self.rules)]
        if self.follow not in known and not self.follow.startswith(("all:", "random:")):
            raise ValueError(f"{self.follow!r} is no policy to follow; choose all:<arm> or one of {', '.join(known)}")
        if self.frozen and self.follow != "recommended":
            raise ValueError("give `frozen` or `follow`, not both")
        return self


class DecisionSettings(TableSettings):
    economics: Economics = Economics()
    policy: Policy = Policy()

    @model_validator(mode="after")
    def _decidable(self) -> Self:
        economics = self.economics
        if self.assignments.control.lower() in map(str.lower, economics.cost):
            raise ValueError("economics.cost: the control is free; give each arm's cost over that of the control")
        if not self.assignments.received and any(cost.on_delivery for cost in economics.cost.values()):
            raise ValueError("economics.cost: `on_delivery` needs the column in `assignments.received`")
        if economics.value is None and any(other.value for other in self.other_outcomes.values()):
            raise ValueError("other_outcomes: to weigh one's `value`, give the outcome's own in `economics.value`")
        if economics.revenue is None and any(cost.revenue_share for cost in economics.cost.values()):
            economics.revenue = self._revenue()
        known = self.column_names
        amounts = [economics.value, economics.revenue]
        amounts += [amount for cost in economics.cost.values() for amount in (cost.each, cost.on_conversion)]
        uses = {"economics": [amount for amount in amounts if isinstance(amount, str)]}
        conditions = {f"policy.rules.{name}": rule for name, rule in self.policy.rules.items()}
        conditions |= {"economics.eligible": economics.eligible} if economics.eligible else {}
        uses["economics.limits"] = [limit.by for limit in economics.limits if limit.by]
        uses |= {key: columns_in(key, sql) for key, sql in conditions.items()}
        for key, columns in uses.items():
            if unknown := [name for name in columns if name.lower() not in map(str.lower, [*known, "unit_id"])]:
                raise ValueError(
                    f"{key}: {', '.join(unknown)} is not known before assignment; declare it under `attributes`, "
                    f"or choose from {known}"
                )
        return self

    @property
    def has_further_limits(self) -> bool:
        return bool(self.economics.limits) or any(other.is_guardrail for other in self.other_outcomes.values())

    @property
    def needs_prices(self) -> bool:
        """Whether its limits pull different ways, so that no one order of the options meets them best."""
        economics = self.economics
        by_count = (economics.max_count, economics.max_share) != (None, None)
        return self.has_further_limits or (by_count and (economics.budget, economics.min_return) != (None, None))

    def _revenue(self) -> float | str:
        measure = self.outcome.aggregate
        if measure and measure["function"] == "sum":
            return 1.0
        if measure and self.economics.value is not None:
            return self.economics.value
        raise ValueError(
            "economics: for `revenue_share`, give the `revenue` in one unit of the outcome (1 if it is money)"
        )


def columns_in(key: str, sql: str, may_query: bool = False) -> list[str]:
    try:
        parsed = sqlglot.condition(sql, dialect="duckdb")
    except sqlglot.errors.SqlglotError:
        raise ValueError(f"{key}: {sql!r} is no SQL expression; mend it") from None
    if parsed.find(sqlglot.exp.Query) and not may_query:
        raise ValueError(f"{key}: a subquery has no time guard; declare its columns under `attributes`")
    return [column.name for column in parsed.find_all(sqlglot.exp.Column)]

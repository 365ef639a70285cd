"""The settings from which an experiment's guarded tables are built."""

from collections import Counter
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Discriminator, Field, Strict, Tag, field_validator, model_validator

from uplift_engine.declaration.assignments import Assignments, Split
from uplift_engine.declaration.base import Column, Section, Table
from uplift_engine.declaration.features import Features, frame_name
from uplift_engine.declaration.outcome import Measured, OtherOutcome, Outcome, Watermark

MAX_FEATURES = 2_000
MAX_OTHER_OUTCOMES = 20

StatisticalCheck = Literal[
    "one_arm_per_unit",
    "sample_ratio",
    "steady_shares",
    "arms_in_every_stratum",
    "feature_balance",
    "equal_loss",
    "events_loaded",
    "repeated_events",
    "one_unit_per_alias",
    "placebo",
    "audience_coverage",
]
_by_form = Discriminator(lambda value: "<mapping>" if isinstance(value, dict | Section) else "<value>")
_by_time = Discriminator(
    lambda value: "<mapping>" if isinstance(value, dict | Section) else "<jinja>" if "{{" in str(value) else "<value>"
)
Time = Annotated[datetime, Tag("<value>")] | Annotated[str, Tag("<jinja>")]  # Jinja is rendered by each run


class Audience(Table):
    unit: Column = Field(description="The column with the unit's id.")
    as_of: Annotated[Time, _by_time] | None = Field(
        None, description="The time of the audience's features. By default, now."
    )


class TableSettings(Section):
    assignments: Assignments
    outcome: Outcome
    other_outcomes: dict[Column, OtherOutcome] = Field(
        {}, max_length=MAX_OTHER_OUTCOMES, description="Further outcomes, by name."
    )
    observed_until: Annotated[Time | Annotated[Watermark, Tag("<mapping>")], _by_time] | None = Field(
        None, description="Outcome events are complete before this time."
    )
    time_zone: ZoneInfo = Field(ZoneInfo("UTC"), description="The zone of dates, and of times that have none.")
    features: list[Features] = Field([], description="What models learn from.")
    attributes: list[Features] = Field([], description="Guarded like features, for segments, costs and rules only.")
    scores: list[Annotated[Annotated[Column, Tag("<value>")] | Annotated[Features, Tag("<mapping>")], _by_form]] = (
        Field([], description="Scores made elsewhere, to be judged: inputs like features, or features' names.")
    )
    segments: list[Column] = Field([], description="Features or attributes by whose values effects are reported.")
    covariate: Column | None = Field(None, description="A feature or attribute that predicts the outcome.")
    audience: Audience | None = Field(None, description="Who to score and decide for now.")
    split: Split = Split()
    waive: dict[StatisticalCheck, Annotated[str, Strict(), Field(min_length=1)]] = Field(
        {}, description="Statistical checks that only warn, each with the reason."
    )

    @field_validator("observed_until", mode="before")
    @classmethod
    def _no_epoch(cls, value: Any) -> Any:
        if isinstance(value, int | float) or (isinstance(value, str) and value.isdigit()):
            raise ValueError("write the date as YYYY-MM-DD")
        return value

    @model_validator(mode="after")
    def _times_are_declared(self) -> Self:
        has_events = any(each.at for each in self.outcomes)
        timed = has_events or any(not each.static or each.ages or each.loaded_at for each in self.inputs)
        if timed and not self.assignments.at:
            raise ValueError("events, snapshots and ages need the time of assignment: add `assignments.at`")
        if has_events and not self.observed_until:
            raise ValueError("add `observed_until`, the time up to which the outcome's events are complete")
        if self.assignments.round and any(each.column and each.is_table for each in self.outcomes):
            raise ValueError("with rounds, a finished outcome is a column of the assignments: drop its `model`")
        if self.split.holdout_from_round and not self.assignments.round:
            raise ValueError("`split.holdout_from_round` needs `assignments.round`")
        if self.split.by and self.assignments.cluster:
            raise ValueError("a clustered experiment is split by its clusters: drop `split.by`")
        as_of = self.audience and self.audience.as_of
        if isinstance(as_of, datetime) and self.in_utc(as_of) > self.in_utc(datetime.now(UTC)):
            raise ValueError("`audience.as_of` is in the future, where no events are known; leave it out for now")
        return self

    @model_validator(mode="after")
    def _outcome_is_not_the_treatment(self) -> Self:
        if self._place(self.outcome, self.outcome.column) == self._place(self.assignments, self.assignments.arm):
            raise ValueError(f"{self.outcome.column} is both the treatment and the outcome; name another for one")
        return self

    @model_validator(mode="after")
    def _outcomes_are_named_apart(self) -> Self:
        own = {"outcome", self.outcome.name}
        if taken := [name for name in self.other_outcomes if name in {*own, "received", "event", "time_without"}]:
            raise ValueError(f"other_outcomes: the name {taken[0]!r} is taken; choose another")
        known = sorted(own) + [name for name, other in self.other_outcomes.items() if not other.ratio]
        if unknown := [
            name for other in self.other_outcomes.values() for name in other.ratio or () if name not in known
        ]:
            raise ValueError(f"other_outcomes: a ratio names {unknown[0]!r}, which is no outcome; choose from {known}")
        return self

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        names = self.column_names
        if len(names) > MAX_FEATURES:
            raise ValueError(f"{len(names):,} features are declared and the limit is {MAX_FEATURES:,}; drop some")
        if repeated := [name for name, count in Counter(map(str.lower, names)).items() if count > 1]:
            raise ValueError(f"more than one feature is named {', '.join(repeated)}; rename or drop one")
        self.segments = [frame_name(name) if name not in names else name for name in self.segments]
        self.covariate = self.covariate and (self.covariate if self.covariate in names else frame_name(self.covariate))
        used = [*self.score_names, *self.segments, *filter(None, [self.covariate])]
        if unknown := [name for name in used if name not in names]:
            raise ValueError(f"{', '.join(unknown)} is no feature or attribute; declare it, or choose from {names}")
        return self

    def in_utc(self, time: datetime) -> datetime:
        return time.replace(tzinfo=time.tzinfo or self.time_zone).astimezone(UTC).replace(tzinfo=None)

    @property
    def outcomes(self) -> list[Measured]:
        return [self.outcome, *(other for other in self.other_outcomes.values() if not other.ratio)]

    @property
    def row_columns(self) -> list[str]:
        """Those of the assignment's own row that say what came after it."""
        names = [self.assignments.received, self.assignments.weight, self.outcome.duration]
        names += [each.window_column for each in self.outcomes]
        return [name for name in (*(each.column for each in self.outcomes if not each.is_table), *names) if name]

    @property
    def inputs(self) -> list[Features]:
        """Everything that passes the time guard."""
        return [*self.features, *self.attributes, *(each for each in self.scores if isinstance(each, Features))]

    @property
    def column_names(self) -> list[str]:
        return _names(self.inputs)

    @property
    def feature_names(self) -> list[str]:
        return _names(self.features)

    @property
    def score_names(self) -> list[str]:
        return [
            name for each in self.scores for name in ([frame_name(each)] if isinstance(each, str) else _names([each]))
        ]

    @property
    def misused_features(self) -> list[str]:
        """The id, the arm or the outcome, declared once more as a feature."""
        assignments, place = self.assignments, self._place
        own = (assignments.unit, assignments.arm, assignments.received, assignments.weight, self.outcome.duration)
        roles = {place(assignments, column) for column in own}
        roles |= {
            *(place(each, each.column) for each in self.outcomes),
            *(place(each, each.unit) for each in self.inputs),
        }
        return [
            column for each in self.inputs if each.static for column in each.columns if place(each, column) in roles
        ]

    def _place(self, table: Features | Measured | Assignments, column: str | None) -> tuple[object, str]:
        home = table if table.is_table else self.assignments
        return home.model or home.source, (column or "").lower()


def _names(inputs: list[Features]) -> list[str]:
    return [output["name"] for each in inputs for output in each.outputs]

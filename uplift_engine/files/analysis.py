"""An analysis of one file, as the command and Python ask for it: its declaration, and how its columns are read."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unicodedata import normalize

from uplift_engine.errors import UpliftError
from uplift_engine.files import loading
from uplift_engine.files.cells import name_key
from uplift_engine.files.notation import MISSING, Notation
from uplift_engine.files.types import Role


@dataclass(frozen=True, kw_only=True)
class FileAnalysis:
    """Its fields are the options of `uplift analyze`."""

    file: Path
    outcome: str
    name: str = "analysis"
    arm: str | None = None
    control: str | None = None
    dose: str | None = None
    features: Sequence[str] = ()
    unit: str | None = None
    score: Sequence[str] = ()
    learners: Sequence[Any] = ()
    segments: Sequence[str] = ()
    covariate: str | None = None
    cluster: str | None = None
    strata: str | None = None
    probability: str | None = None
    at: str | None = None
    period: str | None = None
    if_missing: int | str | None = None
    label: str | None = None
    cap: float | str | None = None  # an amount, or a percentile such as "99%"
    duration: str | None = None
    horizon: float | None = None
    received: str | None = None
    weight: str | None = None
    other_outcomes: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by default, a name is its column
    shares: Mapping[str, float] = field(default_factory=dict)
    waive: Mapping[str, str] = field(default_factory=dict)
    observational: bool = False
    effect_on: str | None = None
    placebo: str | None = None
    audience: Path | None = None
    lower_is_better: bool = False
    value: float | None = None
    cost: Mapping[str, Any] = field(default_factory=dict)
    budget: float | None = None
    currency: str | None = None
    noun: Sequence[str] = ()  # the singular, and an odd plural
    holdout: float | None = None
    seed: int | None = None
    categories: Sequence[str] = ()

    def __post_init__(self) -> None:
        if (self.arm, self.control).count(None) != (2 if self.dose else 0):
            raise UpliftError(
                "Name the treatment with both --arm and --control or, if it is an amount, with --dose alone."
            )
        if self.learners and not (self.features or self.dose):
            raise UpliftError("--learners needs columns to learn from. Name them with --features.")

    @property
    def attributes(self) -> list[str]:
        named = [*self.score, *self.segments, *filter(None, [self.covariate, self.placebo])]
        return [column for column in dict.fromkeys(named) if column not in self.features]

    @property
    def _others(self) -> dict[str, dict[str, Any]]:
        given = self.other_outcomes.items()
        return {name: {**({} if "ratio" in other else {"column": name}), **other} for name, other in given}

    @property
    def later_columns(self) -> list[str]:
        """Those beside the outcome that say what came after the assignment."""
        others = (other.get("column") for other in self._others.values())
        return list(filter(None, [self.duration, self.received, self.weight, *others]))

    def declared(self, title: str) -> dict[str, Any]:
        unit = self.unit or loading.ROW_NUMBER
        split_key = None if self.unit or self.cluster else loading.SPLIT_KEY
        declared = {
            "assignments": {
                "source": [loading.SCHEMA, self.name],
                "unit": unit,
                "arm": self.arm,
                "control": self.control and normalize("NFC", self.control),
                "dose": self.dose,
                "at": self.at,
                "epoch": self.at and "days",
                "period": self.period,
                "cluster": self.cluster,
                "strata": self.strata,
                "probability": self.probability,
                "received": self.received,
                "weight": self.weight,
                "shares": _by_arm(self.shares),
            },
            "outcome": {"column": self.outcome, "if_missing": self.if_missing, "label": self.label}
            | {"cap": _cap(self.cap), "duration": self.duration, "horizon": self.horizon},
            "other_outcomes": self._others,
            "features": _static(self.features),
            "attributes": _static(self.attributes),
            "scores": list(self.score),
            "segments": list(self.segments),
            "covariate": self.covariate,
            "observational": self.observational or None,
            "effect_on": self.effect_on,
            "placebo": self.placebo,
            "waive": dict(self.waive),
            "split": {"holdout": self.holdout, "seed": self.seed, "by": split_key},
            "economics": {"value": self.value, "cost": _by_arm(self.cost), "budget": self.budget}
            | {"lower_is_better": self.lower_is_better or None},
            "report": {"title": re.sub("[{}]", "", title), "currency": self.currency}  # dbt would read braces as Jinja
            | dict(zip(("unit", "units"), self.noun, strict=False)),
            "audience": self.audience and {"source": [loading.SCHEMA, loading.audience_table(self.name)], "unit": unit},
        }
        return _without_blanks(declared) | ({"learners": list(self.learners)} if self.learners or self.score else {})

    def files(self, notation: Notation) -> loading.Files:
        described = {name_key(column): column for column in (*self.features, *self.segments)}
        if unknown := [column for column in self.categories if name_key(column) not in described]:
            raise UpliftError(
                f"--categories names {unknown[0]!r}, which is not in --features or --segments. Add it there."
            )
        # The order is that in which rows without an id are ranked for the split; the outcome only breaks ties.
        roles: list[tuple[Sequence[str | None], Role]] = [
            ([*self.features, *self.segments], "feature"),
            ([described[name_key(column)] for column in self.categories], "category"),
            ([*self.score, self.covariate, self.probability, self.placebo, self.dose], "number"),
            ([self.arm], "name" if name_key(self.control or "") in MISSING else "arm"),
            ([self.cluster, self.strata], "name"),
            ([self.at], "date"),
            ([self.outcome, *self.later_columns], "number"),
            ([self.unit], "id"),
        ]
        role_of = {column: role for columns, role in roles for column in columns if column}
        unread = tuple(column for column in self.attributes if column not in self.score)
        audience = loading.Audience(self.audience, (*self.features, *self.score), unread) if self.audience else None
        arm_and_outcome = None if self.unit or self.cluster else (self.arm or self.dose or "", self.outcome)
        return loading.Files(self.file, role_of, notation, audience, arm_and_outcome)


def _cap(cap: float | str | None) -> Any:
    return {"quantile": f"{cap.removesuffix('%').strip()}e-2"} if isinstance(cap, str) and cap.endswith("%") else cap


def _by_arm(amounts: Mapping[str, Any]) -> dict[str, Any]:
    return {normalize("NFC", arm): amount for arm, amount in amounts.items()}


def _static(columns: Sequence[str]) -> list[dict[str, Any]]:
    return [{"static": True, "columns": list(columns)}] if columns else []


def _without_blanks(settings: dict[str, Any]) -> dict[str, Any]:
    cleaned = {key: _without_blanks(value) if isinstance(value, dict) else value for key, value in settings.items()}
    return {key: value for key, value in cleaned.items() if value not in (None, [], {})}

"""One experiment's whole declaration, and the problems that keep it from being one."""

from collections.abc import Mapping
from copy import deepcopy
from difflib import get_close_matches
from typing import Any

from pydantic import Field, ValidationError

from uplift_engine.declaration.base import Section
from uplift_engine.declaration.doses import DoseSettings
from uplift_engine.declaration.further import FurtherOutcome, further_outcomes
from uplift_engine.declaration.report import Report


class Experiment(DoseSettings):
    report: Report = Field(default_factory=lambda: Report.model_validate({}), description="The words of the report.")
    enabled: bool = Field(True, description="`false` retires the experiment. What it has stored is kept.")

    @property
    def further(self) -> list[FurtherOutcome]:
        return list(further_outcomes(self))

    @property
    def trains(self) -> bool:
        return bool((self.features or self.assignments.dose) and self.learners)

    @property
    def is_reusable(self) -> bool:
        """Whether nightly runs keep what they know of the experiment, while its units are the same."""
        return bool(self.audience and self.trains and not self.assignments.dose)


def validate(declared: Any, loads_learners: bool = True) -> tuple[Experiment | None, list[str]]:
    """The experiment and its problems. Where it stands without the offending keys, its columns can still be checked.

    Checking the learners' options imports them, which takes seconds.
    """
    context = None if loads_learners else "trust the learners"
    try:
        return Experiment.model_validate(declared, context=context), []
    except ValidationError as invalid:
        errors = invalid.errors()
    problems = [describe(error) for error in errors]
    remainder = deepcopy(declared)
    try:
        for error in errors:
            *path, key = _path(error)
            holder = remainder
            for step in path:
                holder = holder[step]
            holder.pop(key)
        return Experiment.model_validate(remainder), problems
    except AttributeError, LookupError, TypeError, ValueError:
        return None, problems


def _path(error: Mapping[str, Any]) -> list[Any]:
    return [step for step in error["loc"] if step not in ("<value>", "<mapping>", "<jinja>", "[key]")]


def describe(error: Mapping[str, Any]) -> str:
    path = _path(error)
    where = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).lstrip(".")
    if error["type"] == "extra_forbidden":
        near = get_close_matches(str(path[-1]), _keys(Section) - {path[-1]}, n=1)
        problem = f"unknown key; did you mean `{near[0]}`?" if near else "unknown key; remove it"
    elif error["type"] == "missing":
        problem = "missing; add it"
    elif error["type"] == "value_error":
        problem = error["msg"].removeprefix("Value error, ")
    elif error["type"].startswith("datetime"):
        problem = f"{error['input']!r} is no date; write it as 2026-03-01 or 2026-03-01T09:00"
    else:
        problem = f"{error['msg']}, not {error['input']!r}"
    return f"{where}: {problem}" if where else problem


def _keys(section: type[Section]) -> set[str]:
    return set(section.model_fields).union(*map(_keys, section.__subclasses__()))

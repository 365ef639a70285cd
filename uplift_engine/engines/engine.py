"""What is known of an engine without connecting to it. Each folder here has one as `ENGINE`."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Engine:
    title: str
    runs_python: bool = False  # in dbt's models. Without that, `uplift build` runs it between dbt runs
    keeps_ctes: bool = True  # without that, a generated query is cut into stages
    escapes: Sequence[tuple[str, str]] = ()  # what it would misread in a literal, and how that is written
    most_rows_read: int | None = None  # where a result is not streamed
    # Each says what is wrong, if anything is: with a target of a dbt profile, and with the names of the features.
    target_problem: Callable[[Mapping[str, Any]], str | None] = lambda target: None
    columns_problem: Callable[[Sequence[str]], str | None] = lambda names: None


@cache
def engines() -> dict[str, Engine]:
    """By the type of their dbt adapter."""
    folders = (found.name for found in pkgutil.iter_modules([str(Path(__file__).parent)]) if found.ispkg)
    return {name: import_module(f"{__package__}.{name}").ENGINE for name in folders}

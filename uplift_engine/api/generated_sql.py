"""The SQL that dbt runs on DuckDB. Reading it back spares a process the seconds that Ibis takes to load and compile."""

import re
from functools import cache

from uplift_engine.paths import PACKAGE

_MACRO = re.compile(r"macro (\w+?)_(?:query|formula)\(.*?\) -%}\n(.*?)\n{%- endmacro", re.DOTALL)
_SLOT = re.compile(r"{{ (\w+) }}")


def generated(name: str, **inputs: str) -> str:
    """An expression's SQL, given a select for each of its input tables or an expression for each input column."""
    return _SLOT.sub(lambda slot: inputs[slot[1]], _bodies()[name])


def inputs_of(name: str) -> list[str]:
    return _SLOT.findall(_bodies()[name])


@cache
def _bodies() -> dict[str, str]:
    files = (PACKAGE / "generated" / "duckdb").glob("expressions_*.sql")
    return {name: body for file in files for name, body in _MACRO.findall(file.read_text(encoding="utf-8"))}

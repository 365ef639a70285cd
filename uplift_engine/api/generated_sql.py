"""The SQL that dbt runs on DuckDB. Reading it back spares a process the seconds that Ibis takes to load and compile."""

from uplift_engine.project.macros import Macros

_MACROS = Macros()


def generated(name: str, **inputs: str) -> str:
    """An expression's SQL, given a select for each of its input tables or an expression for each input column."""
    macro = getattr(_MACROS, f"{name}_query", None) or getattr(_MACROS, f"{name}_formula")
    return macro(**inputs)


def inputs_of(name: str) -> tuple[str, ...]:
    return _MACROS.definition(f"{name}_query").arguments

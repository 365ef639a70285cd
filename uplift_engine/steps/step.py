"""One model of an experiment, and the text of its stub."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Step:
    """The model `<experiment>_<name>`: the macro `uplift.<name>(plan)`, or a Python function.

    The function, given as `module:name`, is a `python_step` that takes each step in `reads` as a keyword.
    """

    name: str
    description: str
    config: Mapping[str, Any] = field(default_factory=dict)
    function: str | None = None
    reads: tuple[str, ...] = ()
    reads_models: tuple[str, ...] = ()  # by their whole names, as those of other experiments
    columns: Mapping[str, str] = field(default_factory=dict)
    grain: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()  # the small tables that share its relation
    # Of a function, where dbt runs no Python:
    has_macro: bool = False  # the macro takes its place
    is_lasting: bool = False  # its last result serves a plain `dbt run`

    @property
    def is_view(self) -> bool:
        return self.config == VIEW

    def inputs(self, experiment: str) -> dict[str, str]:
        """The model behind each of the function's arguments."""
        return {step: f"{experiment}_{step}" for step in self.reads} | {name: name for name in self.reads_models}

    def file_name(self, experiment: str) -> str:
        return f"{experiment}_{self.name}.{'py' if self.function else 'sql'}"

    def stub(self, experiment: str) -> str:
        kind = {} if self.function else {"materialized": "uplift_table"}  # a Python model's is in its properties
        settings = {**kind, **self.config, "tags": ["uplift", experiment]}
        config = ", ".join(f"{key}={value!r}" for key, value in settings.items())
        if not self.function:
            return (
                f"{{{{ config({config}) }}}}\n{{% set plan = uplift_plan_{experiment}() %}}\n"
                f"{{% call uplift.build_step(plan, {self.name!r}) %}}"
                f"{{{{ uplift.{self.name}(plan) }}}}{{% endcall %}}\n"
            )
        module, function = self.function.split(":")
        inputs = "".join(f", {name}=dbt.ref('{model}')" for name, model in self.inputs(experiment).items())
        return (
            f"def model(dbt, session):\n    dbt.config({config})\n"
            f"    from {module} import {function}\n    return {function}(session, dbt{inputs})\n"
        )

    def properties(self, experiment: str) -> dict[str, Any]:
        """Its entry in the experiment's schema file: docs, and a test of its grain."""
        tests = [{"uplift.has_grain": {"arguments": {"columns": list(self.grain)}}}] if self.grain else []
        return {
            "name": f"{experiment}_{self.name}",
            "description": self.description,
            "columns": [{"name": name, "description": text} for name, text in self.columns.items()],
            "data_tests": tests,
        }


def named(**is_wanted: object) -> tuple[str, ...]:
    return tuple(name for name, wanted in is_wanted.items() if wanted)


VIEW = {"materialized": "uplift_view"}
# What users have stored: rows are only ever added, even under --full-refresh.
# A stub's configuration outranks the project's, so each setting that could cost a row or a column is given.
STORE = {
    "materialized": "uplift_store",
    "incremental_strategy": "append",
    "full_refresh": False,
    "on_schema_change": "append_new_columns",
}

"""Builds one experiment in an empty DuckDB database, with the package's macros and the steps' functions.

It does what dbt would, without the seconds that dbt takes to start and to parse. Whatever has to respect stored rows,
other experiments or a user's own models is left to dbt.
"""

import datetime
import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name
from types import SimpleNamespace
from typing import Any, NoReturn

import duckdb

from uplift_engine.declaration.plan import Plan, digest
from uplift_engine.engines.duckdb.connection import DuckDB
from uplift_engine.engines.rows import Rows
from uplift_engine.errors import UpliftError
from uplift_engine.paths import PACKAGE
from uplift_engine.project.dbt import explain
from uplift_engine.project.macros import Macros
from uplift_engine.project.sync import macro_plan, steps_of
from uplift_engine.sql import quote

_VIEWS = {path.stem: path.relative_to(PACKAGE).as_posix() for path in PACKAGE.glob("models/*/*.sql")}
_PROJECT, _SCHEMA = "uplift_project", "main"


@dataclass(frozen=True)
class _Relation:
    schema: str
    identifier: str
    database: str | None = None
    type: str = "table"
    is_cte = False

    def __str__(self) -> str:
        return f"{quote(self.schema)}.{quote(self.identifier)}"

    def replace(self, **options: Any) -> _Relation:
        return self


class DirectBuild(Mapping[str, str]):
    """The relations by name. Each is built when it is first asked for, after those that it reads."""

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        plan: Plan,
        target: str = "dev",
        on_model: Callable[[str], None] = lambda name: None,
    ) -> None:
        self.plan, self._connection, self._on_model = plan, connection, on_model
        self._steps = {f"{plan.name}_{step.name}": step for step in steps_of(plan)}
        self._macro_plan = json.loads(json.dumps(macro_plan(plan, list(self._steps.values()))))
        self._started_at = datetime.datetime.now(datetime.UTC)
        [(database,)] = connection.execute("select current_database()").fetchall()
        self._target = {"type": "duckdb", "name": target, "schema": _SCHEMA, "database": database}
        self._nodes = {name: self._node(name) for name in self}
        self._built: set[str] = set()
        self._may_build_steps = True
        hooks = self._macros({"name": "hooks", "resource_type": "operation"}, connection)
        hooks.create_policy_store()
        hooks.record_current_locations({})

    def warehouse(self) -> DuckDB:
        return DuckDB(self._connection.cursor(), self)  # type: ignore[arg-type]

    def build(self) -> None:
        for name in self._steps:
            self._ref(name)

    def publish(self) -> None:
        """Creates the shared views. Those of steps that a failure has left unbuilt are empty."""
        self._may_build_steps = False
        for name in _VIEWS:
            self._ref(name)

    def __getitem__(self, name: str) -> str:
        if name not in self._nodes:
            raise KeyError(name)
        return str(self._ref(name))

    def __iter__(self) -> Iterator[str]:
        return iter([*self._steps, *_VIEWS])

    def __len__(self) -> int:
        return len(self._nodes)

    def _node(self, name: str) -> dict[str, Any]:
        """As in dbt's graph."""
        package = "uplift" if name in _VIEWS else _PROJECT
        location = {"database": self._target["database"], "schema": _SCHEMA, "alias": name}
        return location | {
            "name": name,
            "unique_id": f"model.{package}.{name}",
            "package_name": package,
            "resource_type": "model",
            "relation_name": ".".join(map(quote, location.values())),
            "tags": ["uplift"] if name in _VIEWS else ["uplift", self.plan.name],
            "config": {},
        }

    def _ref(self, *package_and_name: str) -> _Relation:
        relation = _Relation(_SCHEMA, name := package_and_name[-1])
        if name not in self._built and (self._may_build_steps or name in _VIEWS):
            self._on_model(name)
            try:
                with self._connection.cursor() as session:  # which has temporary tables of its own
                    self._create(relation, session)
            except duckdb.Error as error:
                _stop(str(error))
            self._built.add(name)
        return relation

    def _create(self, relation: _Relation, session: duckdb.DuckDBPyConnection) -> None:
        step, macros = self._steps.get(relation.identifier), self._macros(self._nodes[relation.identifier], session)
        if not step:
            session.execute(f"create view {relation} as {macros.render(_VIEWS[relation.identifier])}")
        elif step.function:
            reader = self.warehouse()
            inputs = {
                name: Rows(reader, f"select * from {self[model]}")
                for name, model in step.inputs(self.plan.name).items()
            }
            DuckDB(session).write(str(relation), resolve_name(step.function).result(inputs, None), replace=True)
        else:
            [plan] = macros.plans()
            select = macros.build_step(plan, step.name, caller=partial(getattr(macros, step.name), plan))
            kind = "view" if step.is_view or macros.is_marked(select, "view") else "table"
            session.execute(f"create {kind} {relation} as {select}")

    def _macros(self, model: dict[str, Any], session: duckdb.DuckDBPyConnection) -> Macros:
        """With what dbt gives a model, as far as the macros ask for it."""

        def run_query(sql: str) -> Any:
            rows = session.execute(sql).fetchall()
            names = [column[0] for column in session.description]
            return SimpleNamespace(
                rows=[SimpleNamespace(dict=partial(dict, zip(names, row, strict=True))) for row in rows]
            )

        def columns(relation: _Relation) -> list[dict[str, str]]:
            return [{"name": row[0], "dtype": row[1]} for row in session.execute(f"describe {relation}").fetchall()]

        def found(schema: str, identifier: str, database: str | None = None) -> _Relation | None:
            return _Relation(schema, identifier) if identifier in self._built else None

        nodes = {node["unique_id"]: node for node in self._nodes.values()}
        variables = {"uplift": {"experiments": {self.plan.name: self.plan.declared}}}
        macros: Macros = Macros(
            {
                "execute": True,
                "dbt_version": "1.12.0",
                "flags": {"WHICH": "run"},
                "target": self._target,
                "project_name": _PROJECT,
                "graph": {"nodes": nodes, "sources": {}},
                "selected_resources": nodes,
                "model": dict(model),
                "this": _Relation(_SCHEMA, model["name"]),
                "invocation_args_dict": {},
                "run_started_at": self._started_at,
                "uplift_plans": lambda: [macros.synced(self._macro_plan)],
                "var": variables.get,
                "ref": self._ref,
                "source": _Relation,
                "load_relation": lambda relation: found(relation.schema, relation.identifier),
                "run_query": run_query,
                "statement": lambda name, caller: str(run_query(caller())),
                "adapter": {
                    "get_columns_in_relation": columns,
                    "get_relation": found,
                    "check_schema_exists": lambda database, schema: schema == _SCHEMA,
                    "cache_added": lambda relation: self._built.add(relation.identifier),
                    "commit": session.commit,
                },
                "api": {"Relation": {"create": _Relation}},
                "exceptions": {"raise_compiler_error": _stop},
                "modules": {"re": re, "datetime": datetime, "pytz": {"utc": datetime.UTC}},
                "tojson": json.dumps,
                "fromjson": json.loads,
                "local_md5": digest,
                "zip": zip,
            }
        )
        return macros


def _stop(message: str) -> NoReturn:
    raise UpliftError(explain(message))

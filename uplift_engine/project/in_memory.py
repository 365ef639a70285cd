"""Builds one experiment in a DuckDB connection, with the package's macros and the steps' functions, but without dbt."""

import datetime
import json
import re
from collections.abc import Iterator, Mapping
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


@dataclass(frozen=True)
class _Relation:
    schema: str
    identifier: str
    is_cte = False

    def __str__(self) -> str:
        return f"{quote(self.schema)}.{quote(self.identifier)}"

    def replace(self, **options: Any) -> _Relation:
        return self


class InMemory(Mapping[str, str]):
    """The relations by name. Each is built when it is first asked for, after those that it reads."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, plan: Plan) -> None:
        self.plan, self._connection = plan, connection
        self._steps = {f"{plan.name}_{step.name}": step for step in steps_of(plan)}
        self._macro_plan = json.loads(json.dumps(macro_plan(plan, list(self._steps.values()))))
        self._started_at = datetime.datetime.now(datetime.UTC)
        self._built: set[str] = set()
        macros = self._macros("uplift_policy_store", connection)
        connection.execute(
            f"create table uplift_policy_store as {macros.literal_rows([], macros.policy_store_columns())}"
        )

    def warehouse(self) -> DuckDB:
        return DuckDB(self._connection.cursor(), self)  # type: ignore[arg-type]

    def build(self) -> None:
        for name in self._steps:
            self._ref(name)

    def __getitem__(self, name: str) -> str:
        if name not in self._steps and name not in _VIEWS:
            raise KeyError(name)
        return str(self._ref(name))

    def __iter__(self) -> Iterator[str]:
        return iter([*self._steps, *_VIEWS])

    def __len__(self) -> int:
        return len(self._steps) + len(_VIEWS)

    def _ref(self, *package_and_name: str) -> _Relation:
        relation = _Relation("main", package_and_name[-1])
        if relation.identifier not in self._built:
            with self._connection.cursor() as session:  # which has temporary tables of its own
                self._create(relation, session)
            self._built.add(relation.identifier)
        return relation

    def _create(self, relation: _Relation, session: duckdb.DuckDBPyConnection) -> None:
        step, macros = self._steps.get(relation.identifier), self._macros(relation.identifier, session)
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

    def _macros(self, name: str, session: duckdb.DuckDBPyConnection) -> Macros:
        """With what dbt gives a model, as far as the macros ask for it."""

        def run_query(sql: str) -> Any:
            rows = session.execute(sql).fetchall()
            names = [column[0] for column in session.description]
            return SimpleNamespace(
                rows=[SimpleNamespace(dict=partial(dict, zip(names, row, strict=True))) for row in rows]
            )

        def columns(relation: _Relation) -> list[dict[str, str]]:
            return [{"name": row[0], "dtype": row[1]} for row in session.execute(f"describe {relation}").fetchall()]

        def found(schema: str, identifier: str, database: str | None) -> _Relation | None:
            return _Relation(schema, identifier) if identifier in {*self._built, "uplift_policy_store"} else None

        variables = {"uplift": {"experiments": {self.plan.name: self.plan.declared}}}
        macros: Macros = Macros(
            {
                "execute": True,
                "dbt_version": "1.12.0",
                "flags": {"WHICH": "run"},
                "target": {"type": "duckdb", "name": "memory", "schema": "main", "database": None},
                "project_name": "uplift_project",
                "graph": {"nodes": {}, "sources": {}},
                "model": {"name": name, "resource_type": "model"},
                "this": _Relation("main", name),
                "invocation_args_dict": {},
                "run_started_at": self._started_at,
                "uplift_plans": lambda: [macros.synced(self._macro_plan)],
                "var": variables.get,
                "ref": self._ref,
                "source": _Relation,
                "load_relation": lambda relation: found(relation.schema, relation.identifier, None),
                "run_query": run_query,
                "adapter": {"get_columns_in_relation": columns, "get_relation": found},
                "api": {"Relation": {"create": lambda schema, identifier, **_: _Relation(schema, identifier)}},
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

"""Finds windows that would sort every unit in one task."""

import re
from contextlib import contextmanager
from unittest.mock import patch

import sqlglot
from dbt.adapters.sql import SQLConnectionManager
from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

from uplift_engine.project.connection import open_warehouse

UNIT_KEYS = {"unit", "unit_id", "cluster", "cluster_id"}
CREATION = re.compile(r'(?s)"model\.\w+\.(\w+)".*?create [\w ]*?(?:table|view) (\S+)\s+(?:using \w+\s+)?as\s(.*)')


@contextmanager
def recorded_statements():
    """All that dbt sends to the warehouse, since compiled files lack what a step keeps on its way."""
    statements, send = [], SQLConnectionManager.add_query

    def recording(manager, sql, *arguments, **named):
        statements.append(f'"{manager.get_thread_connection().name}" {sql}')
        return send(manager, sql, *arguments, **named)

    with patch.object(SQLConnectionManager, "add_query", recording):
        yield statements


def relations_of_units(project):
    """The names of the built models that have a unit's id. The evaluation's are those of a small sample."""
    with open_warehouse(project) as warehouse:
        return {
            name
            for name, relation in warehouse.relations.items()
            if warehouse.is_built(name)
            and not name.endswith("_evaluation")
            and {"unit", "unit_id"} & set(warehouse.query(f"select * from {relation} limit 0").column_names)
        }


def models_that_sort_all_units(project, statements, dialect):
    per_unit, seen, sorting = relations_of_units(project), set(), set()
    for model, table, select in (found.groups() for found in map(CREATION.search, statements) if found):
        has_window, has_unit_rows = _findings(select, dialect, per_unit)
        if "uplift_kept_" in (name := exp.to_table(table, dialect=dialect).name):
            (per_unit.add if has_unit_rows else per_unit.discard)(name)
        seen.add(model.rpartition("_")[2])
        sorting |= {model} if has_window else set()
    assert {"frame", "evaluation", "policy", "decisions"} <= seen
    return sorting


def has_window_over_all_units(sql, dialect, per_unit):
    return _findings(sql, dialect, per_unit)[0]


def _findings(sql, dialect, per_unit):
    """Whether the select has such a window, and whether it gives a row for each unit."""
    scopes, known = traverse_scope(sqlglot.parse(sql, read=dialect)[0]), {}

    def has_unit_rows(source):
        if not isinstance(source, Scope):
            return source.name in per_unit
        if id(source) not in known:
            inner = source.union_scopes or [each for _, each in source.selected_sources.values()]
            known[id(source)] = not _is_summary(source.expression) and any(map(has_unit_rows, inner))
        return known[id(source)]

    windows = ((scope, window) for scope in scopes for window in scope.find_all(exp.Window))
    is_found = any(
        not (each.args.get("partition_by") or each.alias) and has_unit_rows(scope) for scope, each in windows
    )
    return is_found, has_unit_rows(scopes[-1])


def _is_summary(select):
    """Whether it groups, and not by unit."""
    if not isinstance(select, exp.Select):
        return False
    if group := select.args.get("group"):
        keys = [select.selects[int(key.name) - 1] if key.is_int else key for key in group.expressions]
    elif select.args.get("distinct"):
        keys = select.selects
    else:
        return any(each.find(exp.AggFunc) and not each.find(exp.Window, exp.Select) for each in select.selects)
    return UNIT_KEYS.isdisjoint(key.alias_or_name for key in keys)

"""Finds windows that would sort every unit in one task."""

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

PER_UNIT = ("units", "frame", "audience", "scores", "evidence", "decisions")
UNIT_KEYS = {"unit", "unit_id", "cluster", "cluster_id"}


def has_window_over_all_units(sql, dialect):
    scopes, known = traverse_scope(sqlglot.parse_one(sql, read=dialect)), {}

    def has_unit_rows(source):
        if not isinstance(source, Scope):
            return source.name.endswith(PER_UNIT)
        if id(source) not in known:
            inner = source.union_scopes or [each for _, each in source.selected_sources.values()]
            known[id(source)] = not _is_summary(source.expression) and any(map(has_unit_rows, inner))
        return known[id(source)]

    return any(
        not window.args.get("partition_by") and not window.alias and has_unit_rows(scope)
        for scope in scopes
        for window in scope.find_all(exp.Window)
    )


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

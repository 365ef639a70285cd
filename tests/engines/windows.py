"""Finds windows that would sort every unit in one task."""

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

from uplift_engine.project.connection import open_warehouse

UNIT_KEYS = {"unit", "unit_id", "cluster", "cluster_id"}


def relations_of_units(project):
    """The names of the built models that have a unit's id."""
    with open_warehouse(project) as warehouse:
        return {
            name
            for name, relation in warehouse.relations.items()
            if warehouse.is_built(name)
            and {"unit", "unit_id"} & set(warehouse.query(f"select * from {relation} limit 0").column_names)
        }


def models_that_sort_all_units(project, dialect):
    compiled, per_unit = list(project.folder.glob("target/compiled/*/models/**/*.sql")), relations_of_units(project)
    for ending in ("_frame", "_decisions"):
        assert any(path.stem.endswith(ending) and path.stem in per_unit for path in compiled)
    return {path.stem for path in compiled if has_window_over_all_units(path.read_text(), dialect, per_unit)}


def has_window_over_all_units(sql, dialect, per_unit):
    scopes, known = traverse_scope(sqlglot.parse_one(sql, read=dialect)), {}

    def has_unit_rows(source):
        if not isinstance(source, Scope):
            return source.name in per_unit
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

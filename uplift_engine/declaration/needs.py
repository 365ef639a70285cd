"""Which columns of which tables an experiment reads, and from how far back."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from uplift_engine.declaration.base import Input
from uplift_engine.declaration.decisions import columns_in
from uplift_engine.declaration.features import Features
from uplift_engine.declaration.outcome import Watermark
from uplift_engine.declaration.plan import Plan

_CHECKED_DAYS = 100  # the checks compare an outcome's events with those of so many earlier days


@dataclass
class Need:
    """`days` reach back from the first assignment or, if earlier, the audience's time. None is all rows."""

    columns: dict[str, None] = field(default_factory=dict)
    times: dict[str, None] = field(default_factory=dict)
    days: int | None = 0


def table_name(table: Input) -> str:
    return table.model or ".".join(table.source or ())


def needs_of(plans: Iterable[Plan]) -> dict[str, Need]:
    """By table. The experiments' own histories are left out."""
    plans, needs = list(plans), dict[str, Need]()
    own = {"uplift_history", *(f"{plan.name}_history" for plan in plans)}
    for table, columns, at, days in (use for plan in plans for use in _uses(plan)):
        if table.is_table and table.model not in own:
            need = needs.setdefault(table_name(table), Need())
            need.columns |= dict.fromkeys(filter(None, [*columns, at, *_filtered_on(table.where)]))
            need.times |= dict.fromkeys([at] if at else [])
            need.days = None if None in (need.days, days) or len(need.times) > 1 else max(need.days or 0, days or 0)
    return needs


def _uses(plan: Plan) -> Iterator[tuple[Input, list[str | None], str | None, int | None]]:
    log = plan.assignments
    own_row = [column for each in plan.inputs if not each.is_table for column in _columns_of(each)]
    design = [log.unit, log.arm, log.at, log.strata, log.probability, log.cluster, log.round, plan.split.by]
    yield log, [*design, *plan.row_columns, *own_row], None, None
    if plan.audience:
        yield plan.audience, [plan.audience.unit, *own_row], None, None
    if isinstance(plan.observed_until, Watermark):
        yield plan.observed_until, [], plan.observed_until.column, 0
    for outcome in plan.outcomes:
        measured = outcome.column or (outcome.aggregate or {}).get("column")
        yield outcome, [outcome.unit, measured, *outcome.key], outcome.at, _CHECKED_DAYS if outcome.at else None
        if outcome.id_map:
            yield outcome.id_map, [outcome.id_map.unit, outcome.id_map.alias], None, None
    for each in plan.inputs:
        yield each, _columns_of(each), each.at, max(each.windows_days, default=None)


def _columns_of(table: Features) -> list[str | None]:
    start = table.valid_from or ""
    ends = [table.valid_to or (f"{start[:-4]}to" if start.lower().endswith("valid_from") else None)]
    read = [
        name for each in table.outputs for name in (each["column"], each.get("until"), *_filtered_on(each.get("where")))
    ]
    return [table.unit, table.valid_from, *ends, table.loaded_at, *table.key, *read]


def _filtered_on(condition: str | None) -> list[str]:
    return columns_in("where", condition, may_query=True) if condition else []

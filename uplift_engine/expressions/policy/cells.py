"""Options summed into cells of like priority. Policies and the spend curve read these, and not the units."""

import ibis.expr.types as ir

from uplift_engine.expressions.policy.allocation import LIMITS
from uplift_engine.expressions.policy.economics import PRICED
from uplift_engine.expressions.policy.intervals import AMOUNTS, EXPECTED, beside, priority_bin
from uplift_engine.expressions.policy.steps import weight
from uplift_engine.expressions.query import query

MISSES = [f"{name}_miss" for name in AMOUNTS]  # measured less expected
_KEYS = {
    **dict.fromkeys(("experiment", "option", "bin"), "int64"),
    "cluster": "int64",  # NULL where units are independent and have one option each
    **dict.fromkeys(("is_eligible", "is_scored", "is_significant", "is_out_of_sample"), "boolean"),
}
_SUMS = ["stake", "cost", *EXPECTED.values(), *MISSES]
CELLS = _KEYS | dict.fromkeys(
    ("units", *_SUMS, *(f"{name}_{power}" for name in MISSES for power in ("squares", "fourths"))), "float64"
)


@query(options=PRICED, limits=LIMITS)
def option_cells(options: ir.Table, limits: ir.Table) -> ir.Table:
    t = beside(options, limits, "cost_weight", "count_weight")
    misses = {f"{name}_miss": t[name] - t[EXPECTED[name]] for name in AMOUNTS}
    t = t.mutate(bin=priority_bin(t.gain / weight(t)), stake=t.worth.abs(), **misses).select(
        *_KEYS, *_SUMS, v="sampling_weight"
    )
    squares = {name: t[name] * t[name] for name in MISSES}
    return (
        t.group_by(*_KEYS)
        .aggregate(
            units=t.v.sum(),
            **{name: (t.v * t[name]).sum() for name in _SUMS},
            **{f"{name}_squares": (t.v * square).sum() for name, square in squares.items()},
            **{f"{name}_fourths": (t.v * square * square).sum() for name, square in squares.items()},
        )
        .select(*CELLS)
    )

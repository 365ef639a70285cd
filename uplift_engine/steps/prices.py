"""The Python models `<experiment>_prices` and `_list_prices`: what one more unit of each limit would earn."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from uplift_engine.engines.rows import Rows
from uplift_engine.steps.python_step import python_step
from uplift_engine.steps.spec import read_spec

PRICES = pa.schema({"experiment": pa.string(), "name": pa.string(), "level": pa.string(), "price": pa.float64()})
_MOST_OPTIONS = 2_000_000  # that leave the warehouse; past that, a sample of the units does


@python_step(PRICES)
def price_limits(spec: Rows, **bids: Rows) -> pa.Table:
    """`bids` are the experiment's own and, under a contact cap, its rivals'."""
    plan = read_spec(spec).plan
    by_experiment = {
        plan.name if name == "options" else name.removesuffix("_bids"): rows for name, rows in bids.items()
    }
    return prices_of(by_experiment, plan.contact_cap or 1)


def prices_of(bids: Mapping[str, Rows], cap: int = 1) -> pa.Table:
    """Each table has the options of the macro `bids`."""
    from scipy import sparse

    from uplift_engine.learners.prices import Programme, shadow_prices

    sizes = {name: rows.query("select count(*) as n from frame")["n"][0].as_py() for name, rows in sorted(bids.items())}
    share = min(_MOST_OPTIONS / max(sum(sizes.values()), 1), 1.0)
    tables = {name: _sample(bids[name], share) for name, size in sizes.items() if size}
    limits: list[dict[str, Any]] = []
    entries, start = [], 0
    for experiment, table in tables.items():
        for number in _limit_numbers(table.column_names):
            rows = np.flatnonzero(table[f"bound_{number}"].is_valid())
            own = table.select([f"{column}_{number}" for column in ("level", "amount", "bound")]).take(rows)
            levels, level = _numbered(own[0])
            bounds = np.empty(len(levels))
            bounds[level] = own[2].to_numpy() * share
            entries.append((own[1].to_numpy(), start + rows, len(limits) + level))
            name = bids[experiment].query(f"select name_{number} from frame limit 1")[0][0].as_py()
            limits += [
                {"experiment": experiment, "name": name, "level": x, "bound": bound}
                for x, bound in zip(levels.to_pylist(), bounds, strict=True)
            ]
        start += len(table)
    if not limits:
        return PRICES.empty_table()
    amount, row, limit = map(np.concatenate, zip(*entries, strict=True))
    ids = [table["unit"].cast(pa.string()) if len(tables) > 1 else table["unit"] for table in tables.values()]
    programme = Programme(
        unit=_numbered(pa.chunked_array([chunk for each in ids for chunk in each.chunks]))[1],
        campaign=np.arange(len(tables)).repeat([len(table) for table in tables.values()]),
        option=np.concatenate([table["option"].to_numpy() for table in tables.values()]),
        gain=np.concatenate([table["gain"].to_numpy() for table in tables.values()]),
        usage=sparse.csr_array((amount, (row, limit)), shape=(start, len(limits))),
        bounds=np.array([each["bound"] for each in limits]),
        cap=cap,
    )
    priced = zip(limits, shadow_prices(programme), strict=True)
    return pa.Table.from_pylist([each | {"price": price} for each, price in priced], PRICES)


def _limit_numbers(columns: list[str]) -> list[str]:
    return [name.removeprefix("bound_") for name in columns if name.startswith("bound_")]


def _sample(bids: Rows, share: float) -> pa.Table:
    used = [
        f"{column}_{number}" for number in _limit_numbers(bids.schema.names) for column in ("level", "amount", "bound")
    ]
    return bids.query(f"select {', '.join(['unit', 'option', 'gain', *used])} from frame where draw < {share!r}")


def _numbered(values: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The distinct values in order, and each one's place among them."""
    distinct = values.unique().sort()
    return distinct, pc.index_in(values, distinct).to_numpy()

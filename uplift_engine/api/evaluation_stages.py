"""Runs the evaluation's queries on DuckDB, each at most once, and side by side where they do not wait on each other."""

import re
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import count
from threading import Lock

import duckdb

from uplift_engine.warehouse.paths import PACKAGE

_MACRO = re.compile(r"macro duckdb__(\w+?)_(?:query|formula)\(.*?\) -%}\n(.*?)\n{%- endmacro", re.DOTALL)
_SLOT = re.compile(r"{{ (\w+) }}")
_numbers = count()

# A query's arguments are named after the tables that they read.
_QUERIES = {
    "scales": "score_scales",
    "blocks": "score_blocks",
    "totals": "ranking_totals",
    "ranges": "standard_ranges",
    "estimates": "range_estimates",
    "effects": "range_effects",
    "influences": "block_influences",
    "areas": "area_estimates",
    "losses": "squared_errors",
    "variances": "independent_variances",
    "clusters": "cluster_influences",
    "peers": "peer_areas",
    "metrics": "ranking_metrics",
    "groups": "group_effects",
}
CLUSTERED = {"estimates": "clustered_range_estimates", "variances": "clustered_variances"}
WHOLE_RANGE = 'select 0 as "first", 100 as "last", false as by_arm'


@cache
def _generated() -> dict[str, str]:
    """The SQL that dbt runs. Reading it back spares each process the seconds that Ibis takes to load and compile."""
    files = (PACKAGE / "macros" / "generated").glob("expressions_evaluation_*.sql")
    return {name: body for file in files for name, body in _MACRO.findall(file.read_text(encoding="utf-8"))}


def generated(name: str, **inputs: str) -> str:
    return _SLOT.sub(lambda slot: inputs[slot[1]], _generated()[name])


class Stages:
    """The tables that follow from the `given` ones, each as a select statement. `queries` swaps in variants."""

    def __init__(
        self,
        connect: Callable[[], duckdb.DuckDBPyConnection],
        given: Mapping[str, str],
        queries: Mapping[str, str] | None = None,
    ) -> None:
        self._connect = connect
        self._queries = {**_QUERIES, **(queries or {})}
        self._locks: dict[str, Lock] = {}
        self.tables = dict(given)

    def __getitem__(self, name: str) -> str:
        with self._locks.setdefault(name, Lock()):
            if name not in self.tables:
                table, select = f"stage_{next(_numbers)}", self.query(self._queries.get(name, name))
                with self._connect() as connection:
                    connection.execute(f"create table {table} as {select}")
                self.tables[name] = f"select * from {table}"
        return self.tables[name]

    def query(self, name: str) -> str:
        """A query's SQL, once the tables that it reads are built."""
        slots = set(_SLOT.findall(_generated()[name]))
        with ThreadPoolExecutor() as pool:
            list(pool.map(self.__getitem__, slots - set(self.tables)))
        return generated(name, **{slot: self.tables[slot] for slot in slots})

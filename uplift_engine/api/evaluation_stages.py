"""Runs the evaluation's queries on DuckDB, each at most once, and side by side where they do not wait on each other."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from itertools import count
from threading import Lock
from weakref import finalize

import duckdb
import pyarrow as pa

from uplift_engine.api.generated_sql import generated, inputs_of

_numbers = count()
_SLOW_ON_SMALL_TABLES = {"common_subexpressions", "common_subplan", "projection_placement", "statistics_propagation"}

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


def shared_database(is_small: bool) -> duckdb.DuckDBPyConnection:
    """Starting DuckDB takes longer than a small query, and so does splitting such a query between threads."""
    return _database(is_small, os.getpid())


@cache
def _database(is_small: bool, process: int) -> duckdb.DuckDBPyConnection:
    if not is_small:
        return duckdb.connect()
    database = duckdb.connect(config={"threads": 1})
    known = {name for (name,) in database.execute("select name from duckdb_optimizers()").fetchall()}
    return database.execute(f"set disabled_optimizers = '{','.join(known & _SLOW_ON_SMALL_TABLES)}'")


class Stages:
    """The tables that follow from the `given` select statements, which may read `data`. `queries` swaps in variants."""

    def __init__(
        self,
        database: duckdb.DuckDBPyConnection,
        data: pa.Table,
        given: Mapping[str, str],
        queries: Mapping[str, str] | None = None,
    ) -> None:
        self.data = data
        self.tables = dict(given)
        self._database = database
        self._queries = {**_QUERIES, **(queries or {})}
        self._locks: dict[str, Lock] = {}
        self._schema = f"stages_{next(_numbers)}"
        database.cursor().execute(f"create schema {self._schema}")
        finalize(self, database.cursor().execute, f"drop schema {self._schema} cascade")

    def __getitem__(self, name: str) -> str:
        """A select statement for a stage's table, which is built if need be."""
        with self._locks.setdefault(name, Lock()):
            if name not in self.tables:
                statement = f'create table "{name}" as {self._query(self._queries.get(name, name))}'
                with self._connect(statement) as connection:
                    connection.execute(_parsed(statement))
                self.tables[name] = f'select * from "{name}"'
        return self.tables[name]

    def build(self, *names: str) -> None:
        with ThreadPoolExecutor() as pool:
            list(pool.map(self.__getitem__, set(names) - set(self.tables)))

    def shared(self, name: str) -> str:
        """The name by which other stages can read one of these tables."""
        self.build(name)
        return f"{self._schema}.{name}"

    def read(self, select: str) -> pa.Table:
        with self._connect(select) as connection:
            return connection.sql(select).to_arrow_table()

    def _query(self, name: str) -> str:
        slots = inputs_of(name)
        self.build(*slots)
        return generated(name, **{slot: self.tables[slot] for slot in slots})

    def _connect(self, statement: str) -> duckdb.DuckDBPyConnection:
        connection = self._database.cursor()
        connection.execute(f"use {self._schema}")
        return connection.register("data", self.data) if "from data" in statement else connection


@lru_cache(maxsize=128)
def _parsed(statement: str) -> duckdb.Statement:
    return shared_database(is_small=True).cursor().extract_statements(statement)[0]

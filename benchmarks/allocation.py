"""The warehouse's allocation of 10M units by 5 arms against SciPy's HiGHS on 100,000."""

import argparse
import time

import duckdb
import numpy as np
import scipy
from racing import record
from scipy import sparse
from scipy.optimize import linprog

from uplift_engine.expressions.policy.allocation import allocate

ARMS = 5
BUDGET_PER_UNIT = 0.6


def load_options(connection: duckdb.DuckDBPyConnection, units: int) -> None:
    """Dearer arms gain more, with diminishing returns and much spread between units."""
    connection.sql(f"""
        create or replace table options as
        select 0 as experiment, unit, option, cost, draw,
            (1 + sqrt(-2 * ln(1 - hash(unit, option, 1) / 2 ^ 64)) * cos(2 * pi() * hash(id, 2) / 2 ^ 64))
            * sqrt(cost) as gain
        from (
            select range as id, range // {ARMS} as unit, (range % {ARMS})::int as option,
                (0.5 + hash(range::text) / 2 ^ 64) * (1 + option) as cost, hash(unit) / 2 ^ 64 as draw
            from range({units * ARMS})
        )""")


def warehouse(connection: duckdb.DuckDBPyConnection, units: int) -> tuple[float, float]:
    limits = f"""select 0 as experiment, {units}::double as units, {units * BUDGET_PER_UNIT}::double as budget,
        null::double as max_count, null::double as min_gain_per_cost, 1::double as cost_weight, 0 as count_weight"""
    sql = allocate.sql(options="select * from options", limits=limits)
    start = time.perf_counter()
    connection.sql(f"create or replace table chosen as {sql}")
    seconds = time.perf_counter() - start
    [(gain, cost)] = connection.sql("select sum(gain), sum(cost) from chosen").fetchall()
    assert cost <= units * BUDGET_PER_UNIT
    return seconds, gain


def highs(connection: duckdb.DuckDBPyConnection, units: int, method: str) -> tuple[float, float]:
    options = connection.sql("select gain, cost from options order by unit, option").fetchnumpy()
    one_each = sparse.kron(sparse.eye(units), np.ones((1, ARMS)))
    usage = sparse.vstack([one_each, sparse.csr_matrix(options["cost"].reshape(1, -1))])
    bounds = np.append(np.ones(units), units * BUDGET_PER_UNIT)
    start = time.perf_counter()
    result = linprog(-options["gain"], A_ub=usage, b_ub=bounds, method=method)
    return time.perf_counter() - start, -result.fun


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", default="highs-ipm", help="the fastest here; SciPy's default, highs, takes minutes")
    method = parser.parse_args().method
    print(f"DuckDB {duckdb.__version__}, SciPy {scipy.__version__}")
    connection = duckdb.connect()
    for units in (100_000, 1_000_000, 10_000_000):
        load_options(connection, units)
        seconds, gain = warehouse(connection, units)
        print(f"{units:>10,} units  warehouse  {seconds:6.2f} s  gain {gain:,.3f}")
        if units == 100_000:
            rival, optimum = highs(connection, units, method)
            print(f"{units:>10,} units  {method:<9}  {rival:6.2f} s  gain {optimum:,.3f}")
            record("Allocation, 100,000 units by 5 arms", "SciPy's HiGHS", seconds=(seconds, rival))


if __name__ == "__main__":
    main()

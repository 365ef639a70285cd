"""CPU seconds and stored bytes for each unit of the audience: `python -m benchmarks.engines postgres|spark`.

The demo's experiment stays at 20,000 customers while its audience grows. The difference between two sizes leaves out
what a run costs whatever its size. A budget for a tenth of the audience makes the allocator run.
"""

import argparse
import os
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tests.engines.servers import server
from tests.engines.shops import DUCKDB, Shop, demo_experiment
from uplift_engine.project.connection import open_warehouse
from uplift_engine.project.staging import run_outside
from uplift_engine.project.sync import read_declarations, write_stubs

STEPS = ("audience", "audience_scores", "decisions")
COST = 0.05
CUSTOMERS = 20_000
CLUSTER = {"spark.master": "local-cluster[2,1,1024]"}


def status(process: int) -> list[str]:
    """The fields of Linux's /proc/PID/stat that follow the name."""
    return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()


def cpu_seconds(root: int) -> float:
    """Of a process and all its descendants, those that have ended included."""
    known = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            known[int(folder.name)] = status(int(folder.name))

    def ticks(process: int) -> int:
        children = [other for other, fields in known.items() if int(fields[1]) == process]
        return sum(map(int, known[process][11:15])) + sum(map(ticks, children))

    return ticks(root) / os.sysconf("SC_CLK_TCK")


def stored_bytes(shop: Shop, step: str) -> int:
    if shop.output["type"] == "spark":
        return sum(file.stat().st_size for file in shop.folder.glob(f"tables/*/cart_reminder_{step}/*.parquet"))
    with open_warehouse(shop.project) as warehouse:
        return warehouse.query(f"select pg_total_relation_size('shop.cart_reminder_{step}')")[0][0].as_py()


def server_process(shop: Shop) -> int:
    if shop.output["type"] == "spark":
        return os.getpid()
    with open_warehouse(shop.project) as warehouse:
        return int(status(warehouse.query("select pg_backend_pid()")[0][0].as_py())[1])


def declare(shop: Shop, units: int) -> Any:
    economics = {"value": 40, "cost": COST, "budget": units / 10 * COST}
    settings = {"economics": economics, "learners": ["auto"], "clan": [], "policy": {"tree_depth": 0}}
    shop.customers = units
    shop.declare({"cart_reminder": demo_experiment() | settings})
    declarations = read_declarations(shop.project.declared)
    write_stubs(shop.project, declarations)
    return declarations.steps


def prepare(shop: Shop) -> Any:
    """What decisions read of the experiment is built on DuckDB and copied, to save time. Gives the checks."""
    local = Shop(shop.folder / "local", DUCKDB, {})
    declare(local, CUSTOMERS)
    local.project.run("--select", "+cart_reminder_policy")
    steps = declare(shop, CUSTOMERS)["cart_reminder"]
    shop.project.run("--select", "+cart_reminder_spec")
    with open_warehouse(local.project) as source, open_warehouse(shop.project) as warehouse:
        for name in ("cart_reminder_frame", "cart_reminder_evaluation", "cart_reminder_policy"):
            warehouse.write(warehouse.relation(name), source.query(f"select * from {source.relation(name)}"))
        run_outside(warehouse, "cart_reminder", next(step for step in steps if step.name == "model"))
        return source.query(f"select * from {source.relation('cart_reminder_checks')}")


def measure(shop: Shop, sizes: list[int]) -> None:
    everyone = "select user_id from {{ ref('sim_customers') }}"
    (shop.folder / "models" / "shop" / "active_customers.sql").write_text(everyone)
    checks = prepare(shop)
    found = {}
    for units in [*sizes, sizes[0]] if shop.output["type"] == "spark" else sizes:  # a first round warms Java up
        declare(shop, units)
        shop.project.run("--select", "sim_customers", "customer_history", "stg_orders", "active_customers")
        root = server_process(shop)
        for step in STEPS:
            if step == "decisions":  # a new audience has emptied the checks
                with open_warehouse(shop.project) as warehouse:
                    warehouse.write(warehouse.relation("cart_reminder_checks"), checks)
                shop.project.run("--select", "cart_reminder_history")
            before = cpu_seconds(root)
            shop.project.run("--select", f"cart_reminder_{step}")
            found[step, units] = (cpu_seconds(root) - before, stored_bytes(shop, step))
            print(
                f"{step}, {units:,} units: {found[step, units][0]:.1f} CPU s, {found[step, units][1]:,} bytes",
                flush=True,
            )
        with open_warehouse(shop.project) as warehouse:
            reasons = (
                f"select reason, count(*) as units from {warehouse.relation('cart_reminder_decisions')} group by 1"
            )
            print(warehouse.query(reasons).to_pylist(), flush=True)
    for step in STEPS:
        seconds, size = ((b - a) / (sizes[1] - sizes[0]) for a, b in zip(*(found[step, n] for n in sizes), strict=True))
        print(f"{step}: {seconds * 1e6:.1f} CPU microseconds and {size:.0f} bytes for each further unit")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warehouse", choices=["postgres", "spark"])
    parser.add_argument("--sizes", type=int, nargs=2, default=[100_000, 1_000_000])
    arguments = parser.parse_args()
    with TemporaryDirectory() as name:
        folder = Path(name)
        with server(arguments.warehouse, folder, tuning=CLUSTER) as output:
            measure(Shop(folder, output, {}), arguments.sizes)


if __name__ == "__main__":
    main()

"""Features from events by `dbt run`, against the same in pandas. Both are whole processes that read Parquet.

    python benchmarks/event_features.py [UNITS]

Each unit has about 20 events. Both sides store its orders and spend in the 7 and 30 days before its assignment.
"""

import sys
import tempfile
from pathlib import Path

import duckdb
from campaigns import draw, write_parquet
from racing import DBT, PEERS_PYTHON, UPLIFT, record, whole_process

WINDOWS = (7, 30)
NAMES = [f"{measure}_{days}d" for days in WINDOWS for measure in ("orders", "spend")]
EXPERIMENT = {
    "assignments": {"model": "log", "unit": "id", "arm": "arm", "at": "at", "control": "control"},
    "outcome": {"column": "y"},
    "features": [
        {"model": "orders", "unit": "id", "at": "at", "windows_days": list(WINDOWS)}
        | {"aggregates": {"orders": "count", "spend": "sum(amount)"}}
    ],
}


def write_tables(folder: Path, units: int) -> None:
    def time(start: str, days: int) -> str:
        return f"timestamp '{start}' + to_seconds(floor({days} * 86400 * {draw(0, 'range')})::int) as \"at\""

    arm = f"if({draw(1, 'range')} < 0.5, 'control', 'mail') as arm"
    log = f"select range as id, {arm}, {time('2026-02-15', 7)}, 0 as y from range({units})"
    write_parquet(log, folder / "log.parquet")
    buyer, amount = (
        f"floor({units} * {draw(2, 'range')})::bigint as id",
        f"round(100 * {draw(3, 'range')}, 2) as amount",
    )
    orders = f"select {buyer}, {time('2026-01-01', 60)}, {amount} from range({20 * units})"
    write_parquet(orders, folder / "orders.parquet")


def peer(folder: Path) -> None:
    import pandas as pd

    print(f"pandas {pd.__version__}")
    log = pd.read_parquet(folder / "log.parquet", columns=["id", "at"]).set_index("id")
    orders = pd.read_parquet(folder / "orders.parquet").join(log["at"].rename("assigned_at"), on="id", how="inner")
    age, features = orders.assigned_at - orders["at"], pd.DataFrame(index=log.index)
    for days in WINDOWS:
        amounts = orders.loc[(age > pd.Timedelta(0)) & (age <= pd.Timedelta(days=days)), ["id", "amount"]]
        features[[f"orders_{days}d", f"spend_{days}d"]] = amounts.groupby("id").amount.agg(["size", "sum"])
    features.fillna(0).reset_index().to_parquet(folder / "features.parquet")


def main(units: int) -> None:
    from uplift_engine.project.install import create_project

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_tables(folder, units)
        create_project(folder, {"mail": EXPERIMENT}, mend="")
        for name in ("log", "orders"):
            (folder / "models" / f"{name}.sql").write_text(f"select * from '{folder / name}.parquet'")
        whole_process("uplift init", [*UPLIFT, "init", folder])
        own = whole_process("dbt run", [*DBT, "run", "--select", "+mail_units"], folder)
        rival = whole_process("pandas", [PEERS_PYTHON, __file__, "--as-peer", folder], is_quiet=False)
        with duckdb.connect(folder / "warehouse.duckdb") as connection:
            alike = " and ".join(f"abs(own.{name} - rival.{name}) < 1e-6" for name in NAMES)
            both = f"mail_units as own join '{folder}/features.parquet' as rival on id = unit_id"
            assert connection.sql(f"select count(*) from {both} where {alike}").fetchall() == [(units,)]
    job = f"Features for {units / 1e6:g}M units from {20 * units / 1e6:g}M events"
    record(job, "pandas", seconds=(own.seconds, rival.seconds), gigabytes=(own.gigabytes, rival.gigabytes))


if __name__ == "__main__":
    if "--as-peer" in sys.argv:
        peer(Path(sys.argv[2]))
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 5_000_000)

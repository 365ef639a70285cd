"""Large simulated campaigns as Parquet, and the command that analyses one."""

from pathlib import Path

import duckdb
from racing import UPLIFT

EFFECT = "0.01 + 0.02 * (x0 > 0)::int * x1"


def draw(salt: int, key: str = "id") -> str:
    """Even on [0, 1). The inner hash keeps the draws of one key independent."""
    return f"(hash(hash({key} * 1024 + {salt})) / 2 ^ 64)"


def feature_names(count: int = 12) -> list[str]:
    return [f"x{number}" for number in range(count)]


def write_parquet(select: str, path: Path) -> None:
    with duckdb.connect() as connection:
        connection.execute("set enable_progress_bar = false")
        connection.sql(select).to_parquet(str(path))


def write_campaign(path: Path, rows: int, features: int = 12, treated_arms: int = 1, levels: int = 0) -> None:
    """85% are treated and about 5% convert. With `levels` the last feature is a category of that many."""
    columns = [f"2 * {draw(number + 2)} - 1 as {name}" for number, name in enumerate(feature_names(features))]
    if levels:
        columns[-1] = f"'level ' || floor({levels} * {draw(1023)})::int as x{features - 1}"
    arm = f"case when {draw(0)} < 0.85 then 1 + floor({draw(0)} / 0.85 * {treated_arms})::int else 0 end"
    units = f"select id, {', '.join(columns)}, {arm} as w from range({rows}) as ids(id)"
    outcome = f"({draw(1)} < 0.04 + 0.02 * x2 + sign(w) * ({EFFECT}))::int"
    write_parquet(f"select *, {outcome} as y from ({units})", path)


def analysis(path: Path, folder: Path, features: int = 12) -> list[object]:
    roles = ["--unit", "id", "--arm", "w", "--control", 0, "--outcome", "y"]
    return [*UPLIFT, "analyze", path, "--dir", folder, *roles, "--features", ",".join(feature_names(features))]

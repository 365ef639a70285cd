"""What the list of `uplift analyze` truly earns: `python benchmarks/lists.py [DRAWS]`.

The campaigns are those of `learner_grf.py profit`, so the two compare. The first draws are run again with no effect and
the same cost.
"""

import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pandas as pd
from learner_grf import COST, SMALL_SHARES, campaign
from typer.testing import CliRunner
from worlds import ALL_WORLDS, ROLES, WORLDS

from uplift_engine.cli.main import app

RANDOMISED = [name for name, world in WORLDS.items() if not world.observational]
NULL_DRAWS = 3
ALL_WORLDS.update(
    {f"{name} without effect": replace(WORLDS[name], effect=lambda x: 0 * x.tenure) for name in RANDOMISED}
)


def features(rows: pd.DataFrame) -> list[str]:
    return [name for name in rows if name not in ROLES]


def the_list(rows: pd.DataFrame, audience: pd.DataFrame, cost: float) -> np.ndarray:
    with TemporaryDirectory() as scratch:
        experiment, listed, folder = (Path(scratch, name) for name in ("rows.parquet", "audience.parquet", "out"))
        rows.drop(columns="true_effect").reset_index(names="id").to_parquet(experiment)
        audience[features(rows)].reset_index(names="id").to_parquet(listed)
        options = {
            "unit": "id",
            "arm": "arm",
            "control": "control",
            "outcome": "y",
            "features": ",".join(features(rows)),
        }
        options |= {"learners": "auto", "value": "1", "cost": repr(cost), "audience": str(listed), "dir": str(folder)}
        arguments = ["analyze", str(experiment), *(f"--{name}={value}" for name, value in options.items())]
        CliRunner().invoke(app, arguments, catch_exceptions=False)
        with duckdb.connect(folder / "warehouse.duckdb") as connection:
            picked = connection.sql("select unit_id::int from uplift_decisions where detail = 'picked'").df()
    return audience.index.isin(picked.iloc[:, 0])


def earned(world: str, size: float, number: int) -> float:
    """As a share of what treating exactly those who pay would earn."""
    rows, audience = campaign(world, size, number)
    gain = audience.true_effect.to_numpy() - (cost := COST * float(audience.true_effect.mean()))
    return gain @ the_list(rows, audience, cost) / gain.clip(0).sum()


def lost(world: str, size: float, number: int) -> float:
    """With no effect, as a share of what treating everyone would lose."""
    cost = COST * float(campaign(world, size, number)[1].true_effect.mean())
    return float(the_list(*campaign(f"{world} without effect", size, number), cost).mean())


if __name__ == "__main__":
    found = pd.DataFrame(
        {"world": world, "lost with no effect": lost(world, size, number) if number < NULL_DRAWS else None}
        | {"earned": earned(world, size, number)}
        for world in RANDOMISED
        for size in SMALL_SHARES
        for number in range(int(sys.argv[1]) if sys.argv[1:] else 5)
    )
    by_world = found.groupby("world", sort=False).mean()
    print(pd.concat([by_world, by_world.mean().to_frame("mean").T]).round(3).to_string())

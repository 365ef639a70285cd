"""What the list of `uplift analyze` truly earns: `python benchmarks/lists.py [DRAWS]`. Needs grf, as grf.py says.

Each randomised world is run at a tenth and three tenths of its rows, with a value of 1 and a cost of 80% of its average
effect. The first draws are run again with no effect and the same cost.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import grf
import numpy as np
import pandas as pd
from typer.testing import CliRunner
from worlds import ALL_WORLDS, ROLES, WORLDS, draw

import uplift_engine
from uplift_engine.cli.main import app

RANDOMISED = [name for name, world in WORLDS.items() if not world.observational]
SIZES = (0.1, 0.3)
COST_SHARE = 0.8
AUDIENCE = 4_000
GRF_TREES = 500
NULL_DRAWS = 3
ALL_WORLDS.update(
    {f"{name} without effect": replace(WORLDS[name], effect=lambda x: 0 * x.tenure) for name in RANDOMISED}
)

Rule = Callable[[pd.DataFrame, pd.DataFrame, float], np.ndarray]  # whom of an audience to treat at a cost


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


def following_auto(rows: pd.DataFrame, audience: pd.DataFrame, cost: float) -> np.ndarray:
    model = uplift_engine.fit(rows, features=features(rows), arm="arm", control="control", outcome="y")
    return model.predict(audience)["treated"].to_numpy() > cost


def following_grf(rows: pd.DataFrame, audience: pd.DataFrame, cost: float) -> np.ndarray:
    x, x_audience = grf.encoded(rows[features(rows)], audience[features(rows)])
    effects, _ = grf.causal_forest(
        x, (rows.arm == "treated").to_numpy(), rows.y.to_numpy(), x_audience, trees=GRF_TREES
    )
    return effects > cost


def campaign(world: str, size: float, number: int, has_effect: bool = True) -> tuple[pd.DataFrame, pd.DataFrame, float]:
    drawn = world if has_effect else f"{world} without effect"
    cost = COST_SHARE * float(draw(world, 0).true_effect.mean())
    rows = draw(drawn, 2 * number, int(WORLDS[world].rows * size))
    return rows, draw(drawn, 2 * number + 1, 20_000)[:AUDIENCE], cost


def earned(world: str, size: float, number: int, rule: Rule) -> float:
    """As a share of what treating exactly those who pay would earn."""
    rows, audience, cost = campaign(world, size, number)
    gain = audience.true_effect.to_numpy() - cost
    return gain @ rule(rows, audience, cost) / gain.clip(0).sum()


def lost(world: str, size: float, number: int, rule: Rule) -> float:
    """With no effect, as a share of what treating everyone would lose."""
    return float(rule(*campaign(world, size, number, has_effect=False)).mean())


if __name__ == "__main__":
    draws = range(int(sys.argv[1]) if sys.argv[1:] else 10)
    rules = (the_list, following_auto, following_grf)
    found = pd.DataFrame(
        {"world": world, "lost with no effect": lost(world, size, number, the_list) if number < NULL_DRAWS else None}
        | {rule.__name__: earned(world, size, number, rule) for rule in rules}
        for world in RANDOMISED
        for size in SIZES
        for number in draws
    )
    by_world = found.groupby("world").mean()
    print(pd.concat([by_world, by_world.mean().to_frame("mean").T]).round(3).to_string())

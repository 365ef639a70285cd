"""`auto` beside grf's `causal_forest` on the simulated worlds: what their lists earn, and what their intervals cover.

    python benchmarks/learner_grf.py profit|intervals [--draws 0 1] [--worlds wide stores] [--keep FOLDER]

`--keep` holds grf's results for later runs.
"""

import argparse
import tempfile
from pathlib import Path

import grf
import numpy as np
import pandas as pd
from learner_accuracy import fit
from worlds import ALL_WORLDS, ROLES, WORLDS, draw

from uplift_engine.conventions import Z_95

SMALL_SHARES = (0.1, 0.3)  # of a world's rows
COST = 0.8  # of the average effect
TEST_ROWS = 4_000


def campaign(world: str, share: float, number: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = int(ALL_WORLDS[world].rows * share)
    return draw(world, 2 * number, rows), draw(world, 2 * number + 1, 20_000)[:TEST_ROWS]


def peer(world: str, share: float, number: int, trees: int, kept: Path) -> np.ndarray:
    """grf's effects and their variances."""
    if not (file := kept / f"{world}_{share}_{number}_{trees}.npy").exists():
        train, test = campaign(world, share, number)
        x, x_test = grf.encoded(train.drop(columns=list(ROLES)), test.drop(columns=list(ROLES)))
        treated, observational = train.arm == "treated", ALL_WORLDS[world].observational
        np.save(file, grf.causal_forest(x, treated, train.y, x_test, observational, trees))
    return np.load(file)


def profit(worlds: list[str], draws: list[int], kept: Path) -> pd.DataFrame:
    """The share of the oracle's profit that comes of treating wherever the predicted effect passes the cost."""
    rows = []
    for world, share, number in ((w, s, n) for w in worlds for s in SMALL_SHARES for n in draws):
        train, test = campaign(world, share, number)
        cost = COST * test.true_effect.mean()
        gain = test.true_effect.to_numpy() - cost
        effects = {"auto": fit("auto", world, train).predict(test)["treated"].to_numpy()}
        effects["grf"] = peer(world, share, number, 500, kept)[0]
        rows.append(
            {"world": world} | {name: gain @ (each > cost) / gain.clip(0).sum() for name, each in effects.items()}
        )
    return pd.DataFrame(rows)


def intervals(worlds: list[str], draws: list[int], kept: Path) -> pd.DataFrame:
    """Forests are slow, so they get the first draw only, and grf a quarter of its usual trees on larger worlds."""
    rows = []
    for world, number in ((w, n) for w in worlds for n in draws):
        train, test = campaign(world, 1, number)
        truth, ends = test.true_effect.to_numpy(), {}
        if number == draws[0]:
            effect, variance = peer(world, 1, number, 2_000 if len(train) <= 5_000 else 500, kept)
            ends["grf"] = [effect + sign * Z_95 * np.sqrt(variance) for sign in (-1, 1)]
        for learner in ("auto", "causal_forest") if number == draws[0] else ("auto",):
            ends[learner] = [each.to_numpy() for each in fit(learner, world, train).predict_interval(test).columns]
        for name, (low, high) in ends.items():
            covered = np.mean((low <= truth) & (truth <= high))
            rows.append({"world": world, f"{name} covers": covered, f"{name} width": np.mean(high - low)})
    return pd.DataFrame(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["profit", "intervals"])
    parser.add_argument("--worlds", nargs="+", choices=ALL_WORLDS)
    parser.add_argument("--draws", nargs="+", type=int)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        (kept := options.keep or Path(folder)).mkdir(exist_ok=True)
        if options.measure == "profit":
            randomised = [name for name, world in WORLDS.items() if not world.observational]
            results = profit(options.worlds or randomised, options.draws or list(range(10)), kept)
        else:
            results = intervals(options.worlds or list(ALL_WORLDS), options.draws or list(range(5)), kept)
    table = results.groupby("world", sort=False).mean()
    print(pd.concat([table, table.mean().to_frame("mean").T]).to_string(float_format="%.3g"))


if __name__ == "__main__":
    main()

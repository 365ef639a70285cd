"""Errors and intervals on two public benchmarks with real features, confounding and simulated outcomes.

    python benchmarks/learner_records.py [--ihdp ihdp.csv.gz] [--acic FOLDER] [--instances 1 2] [--learner auto]

ACIC 2016's folder is `datasets/data/acic_challenge_2016` in the PyPI package causallib. The IHDP file holds CEVAE's ten
replications, with the columns treatment, y_factual, mu0, mu1, x1 to x25 and replication.
Each fit holds out a random tenth of the units, and its error is the root mean square on those.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import uplift_engine


def acic(folder: Path, instance: int) -> pd.DataFrame:
    drawn = pd.read_csv(folder / f"zymu_{instance}.csv")
    y = np.where(drawn.z, drawn.y1, drawn.y0)
    return pd.read_csv(folder / "x.csv").assign(arm=drawn.z, y=y, true_effect=drawn.mu1 - drawn.mu0)


def ihdp(file: Path, instance: int) -> pd.DataFrame:
    drawn = pd.read_csv(file).query(f"replication == {instance}")
    return drawn.filter(regex="^x").assign(arm=drawn.treatment, y=drawn.y_factual, true_effect=drawn.mu1 - drawn.mu0)


def measure(data: pd.DataFrame, learner: str, split: int) -> dict[str, float]:
    is_held_out = np.random.default_rng(split).permutation(len(data)) < len(data) // 10
    train, test, features = data[~is_held_out], data[is_held_out], list(data.filter(regex="^x"))
    model = uplift_engine.fit(
        train, features=features, arm="arm", control=0, outcome="y", learner=learner, observational=True
    )
    error = np.sqrt(np.mean((model.predict(test)[0].to_numpy() - test.true_effect) ** 2))
    found = {"spread": data.true_effect.std(), "error": error}
    if model.variances:
        low, high = (each.to_numpy() for each in model.predict_interval(test).columns)
        found |= {"coverage": test.true_effect.between(low, high).mean(), "width": np.mean(high - low)}
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--acic", type=Path)
    parser.add_argument("--ihdp", type=Path)
    parser.add_argument("--instances", nargs="+", type=int, default=list(range(1, 11)))
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--learner", default="auto")
    options = parser.parse_args()
    for read in (acic, ihdp):
        if source := getattr(options, read.__name__):
            sets = {instance: read(source, instance) for instance in options.instances}
            fits = pd.DataFrame(
                {"instance": instance} | measure(data, options.learner, split)
                for instance, data in sets.items()
                for split in range(options.splits)
            )
            table = fits.groupby("instance").mean().assign(worst=fits.groupby("instance").error.max())
            varying = fits[fits.spread > 1e-6]
            print(f"\n{read.__name__}\n{table.to_string(float_format='%.3f')}\n{table.mean().round(3).to_dict()}")
            print(f"Errors above half the spread: {(varying.error > varying.spread / 2).sum()} of {len(varying)}")


if __name__ == "__main__":
    main()

"""Whether the list earns what the verdict promises, with trained learners: `python benchmarks/promises.py [CAMPAIGNS]`.

Each campaign is cross-fitted as a run does it, and again split into 70% to train on and a holdout.
"""

import sys
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from many_campaigns import Campaigns
from worlds import ALL_WORLDS, ROLES, draw

from uplift_engine.conventions import FOLDS
from uplift_engine.learners.cross_fitting import without_each_fold
from uplift_engine.learners.training import train

ROWS = {"same_for_all": 5_000, "sleeping_dogs": 10_000, "stores": 5_000, "revenue": 6_000}
AUDIENCE = 3_000
COST_SHARE = 0.8  # of the average effect
AT_ONCE = 100
TESTS = ("rate_qini", "autoc", "auuc", "blp_slope", "top_less_bottom")

Tables = tuple[pd.DataFrame, pd.DataFrame]


def scored(model: Any, rows: pd.DataFrame) -> pd.DataFrame:
    scores = {name: values[:, 0] for name, values in model.score(rows).items()}
    return pd.DataFrame(scores, rows.index)[["uplift", "outcome_control", "outcome_treated"]].rename(
        columns={"uplift": "score"}
    )


def campaign(world: str, seed: int, learner: str, holdout: float | None) -> Tables:
    """The evidence of one experiment, and the scores of an audience whose true effects are known."""
    rows, audience = draw(world, 2 * seed, ROWS[world]), draw(world, 2 * seed + 1, AUDIENCE)
    features = [name for name in rows if name not in ROLES]
    rows["fold"] = np.random.default_rng(seed).integers(FOLDS, size=len(rows))
    learn = partial(train, features=features, arm="arm", control="control", outcome="y", fold="fold", learner=learner)
    units = pd.DataFrame({"fold": rows.fold, "side": (rows.arm == "treated").astype("int8"), "outcome": rows.y * 1.0})
    units["probability"] = units.groupby("side").side.transform("size") / len(units)
    if holdout:
        is_held_out = rows.index < holdout * len(rows)
        final = learn(pa.table(rows[~is_held_out]))
        units = units.join(scored(final, rows)).assign(is_out_of_sample=is_held_out)
        units.loc[~is_held_out, ["outcome_control", "outcome_treated"]] = (
            units.groupby("side").outcome.mean().to_numpy()
        )
    else:
        final, folds = learn(pa.table(rows)), without_each_fold(pa.table(rows), learn)
        units = units.join(pd.concat(scored(model, rows[rows.fold == k]) for k, model in enumerate(folds.models)))
        units = units.assign(is_out_of_sample=True, final_score=scored(final, rows).score)
    listed = scored(final, audience).assign(true_effect=audience.true_effect, draw=np.linspace(0, 1, AUDIENCE, False))
    labels = {"experiment": seed, "arm": "treated", "unit": lambda t: t.index}
    return units.assign(cluster=np.nan, **labels), listed.assign(**labels)


def campaigns(world: str, seeds: range, learner: str = "auto", holdout: float | None = None) -> Tables:
    units, audiences = zip(*(campaign(world, seed, learner, holdout) for seed in seeds), strict=True)
    return pd.concat(units, ignore_index=True), pd.concat(audiences, ignore_index=True)


def results(world: str, units: pd.DataFrame, audience: pd.DataFrame) -> pd.DataFrame:
    """A row for each campaign. Profits are for one unit of the audience."""
    cost = COST_SHARE * float(np.mean(draw(world, 0, ALL_WORLDS[world].rows).true_effect))
    run = Campaigns(units, audience, fixed_cost=cost)
    policies = run.table("policy").set_index("experiment")
    promised = policies[policies.is_recommended]

    def earned(rows: pd.DataFrame) -> pd.Series:
        return (rows.true_effect - cost).groupby(rows.experiment).sum().reindex(promised.index, fill_value=0) / AUDIENCE

    metrics = run.table("metrics").set_index(["metric", "experiment"]).sort_index()
    curve = run.table("gain_curve where share = 0.3").set_index("experiment")
    profit, widths = earned(run.listed()), policies.profit_per_unit_high - policies.profit_per_unit_low
    return pd.DataFrame(
        {
            "below": profit < promised.profit_per_unit_low - 1e-12,
            "inside": profit.between(promised.profit_per_unit_low - 1e-12, promised.profit_per_unit_high + 1e-12),
            "profit": profit,
            "promised": promised.profit_per_unit,
            "followed": earned(audience[audience.score > cost]),
            "oracle": earned(audience[audience.true_effect > cost]),
            "rate_qini width": (metrics.high - metrics.low)["rate_qini"].replace(0, np.nan),
            "targeted width": (widths / policies.share_treated**0.5)[policies.kind == "targeted"],
            "blanket width": widths[policies.kind == "all"],
            **{name: metrics.p_value[name] < 0.05 for name in TESTS},
            "toc at 30%": (curve.toc_low > 0) | (curve.toc_high < 0),
        }
    )


def study(world: str, count: int, **options: Any) -> pd.Series:
    batches = (range(start, min(start + AT_ONCE, count)) for start in range(0, count, AT_ONCE))
    return pd.concat(results(world, *campaigns(world, seeds, **options)) for seeds in batches).mean()


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 500
    for world in sys.argv[2:] or ROWS:
        found = {"cross-fitted": study(world, count), "30% holdout": study(world, count // 5, holdout=0.3)}
        print(f"\n{world}\n{pd.DataFrame(found).to_string(float_format='{:.4g}'.format)}", flush=True)

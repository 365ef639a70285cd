"""Simulated campaigns with known effects, run through the policy queries side by side."""

import numpy as np
import pandas as pd

from benchmarks.many_campaigns import Campaigns


def draw(campaigns, units, effects, *, base=0.2, score_noise=0.02, shares=None, cluster_size=1, revenue=False, seed=0):
    """One row per unit and treated arm. `effects` maps each arm to its effect as a function of a uniform x."""
    rng = np.random.default_rng(seed)
    size, arms = campaigns * units, list(effects)
    unit = np.tile(np.arange(units), campaigns)
    group = np.arange(size) // cluster_size
    groups = group[-1] + 1
    x = rng.random(size) if cluster_size == 1 else (rng.random(groups)[group] + rng.random(size)) / 2
    shares = np.array(shares or [1 / (len(arms) + 1)] * (len(arms) + 1))
    received = rng.choice(len(shares), groups, p=shares)[group]
    baseline = base * (0.5 + x)
    effect = np.column_stack([np.zeros(size), *(effects[arm](x) + 0 * x for arm in arms)])
    shock = rng.uniform(0.5, 1.5, groups)[group] if cluster_size > 1 else 1
    outcome = (rng.random(size) < shock * (baseline + effect[np.arange(size), received])).astype(float)
    if revenue:
        outcome *= rng.lognormal(-0.32, 0.8, size)  # of mean 1
    shared = {
        "experiment": np.arange(size) // units,
        "unit": unit,
        "split": (unit // cluster_size % 3).astype("int8"),  # training, holdout, audience
        "fold": unit // cluster_size % 5,
        "draw": rng.random(size),
        "outcome": outcome,
        "probability": shares[received],
        "cluster": pd.array(group if cluster_size > 1 else [None] * size, "Int64"),
        "outcome_control": baseline,
    }
    tables = []
    for index, arm in enumerate(arms, 1):
        score = effect[:, index] + rng.normal(0, score_noise, size)
        side = np.select([received == index, received == 0], [1, 0], 2).astype("int8")
        own = {"score": score, "side": side, "true_effect": effect[:, index], "outcome_treated": baseline + score}
        tables.append(pd.DataFrame({**shared, **own, "arm": pd.Categorical([arm], arms).repeat(size)}))
    rows = pd.concat(tables, ignore_index=True)
    return rows.assign(true_treated=rows.outcome_control + rows.true_effect)


def decide(rows, audience=None, has_holdout=False, **settings):
    """The first two splits are the experiment, and by default the third is the audience."""
    units = rows[rows.split < 2].assign(is_out_of_sample=lambda t: (t.split == 1) | (not has_holdout))
    audience = rows[rows.split == 2] if audience is None else audience
    if not settings.get("is_effect", True):
        units = units.assign(outcome_control=np.nan, outcome_treated=np.nan)
        audience = audience.assign(outcome_treated=np.nan)
    return Campaigns(units, audience.drop(columns=["outcome", "cluster"]), **settings)

"""Simulated campaigns with known effects, run through the policy queries side by side."""

import duckdb
import numpy as np
import pandas as pd

from uplift_engine.policy import allocation, calibration, curve, economics, values

TERMS = {"lower_is_better": False, "has_value": True, "significant_only": False}
LIMITS = ("budget", "max_count", "max_share", "min_return")
MONEY = {"value": 1.0, "revenue": 1.0, "fixed_cost": 0.0, "conversion_cost": 0.0, "revenue_share": 0.0}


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
        "cluster_size": float(cluster_size),
        "predicted_control": baseline,
    }
    tables = []
    for index, arm in enumerate(arms, 1):
        score = effect[:, index] + rng.normal(0, score_noise, size)
        side = (received == index) * 1.0 - (received == 0)
        own = {"score": score, "side": side, "true_effect": effect[:, index], "predicted_treated": baseline + score}
        tables.append(pd.DataFrame({**shared, **own, "arm": pd.Categorical([arm], arms).repeat(size)}))
    rows = pd.concat(tables, ignore_index=True)
    return rows.assign(true_treated=rows.predicted_control + rows.true_effect)


class Decided:
    """Every table of the decision layer for the campaigns in `rows`, where a column overrides a setting."""

    def __init__(self, rows, is_effect=True, **settings):
        self.connection = duckdb.connect()
        money = {name: settings.get(name, default) for name, default in MONEY.items() if name not in rows}
        extra = {"is_eligible": True, **money} if "is_eligible" not in rows else money
        self.connection.register("drawn", rows)
        constants = "".join(
            f", {value}::{'double' if name in MONEY else 'bool'} as {name}" for name, value in extra.items()
        )
        predictions = "" if is_effect else ", null::double as predicted_control, null::double as predicted_treated"
        self.connection.sql(f"""create view rows as
            select * replace (arm::text as arm {predictions}), (outcome > 0)::double as conversions,
                null::timestamp as as_of, false as is_held_out, false as is_named,
                null::double as score_low, null::double as score_high {constants} from drawn""")
        counts = rows[rows.split == 2].groupby("experiment").unit.nunique().astype(float)
        terms = counts.rename("audience_units").reset_index()
        terms = terms.assign(**{name: settings.get(name, default) for name, default in TERMS.items()})
        self.connection.register("terms", terms.assign(**{name: float(settings.get(name, "nan")) for name in LIMITS}))
        training = f"select *, side < 0 as is_control, {is_effect} as is_effect from rows where split = 0 and side != 0"
        self._make("pieces", calibration.score_pieces, training=training)
        self._by_count = "max_count" in settings or "max_share" in settings
        self._allocate("holdout", 1)
        self.value("policy", values.policy_values)

    def value(self, name, query):
        self._make(
            name,
            query,
            options="from holdout",
            picks="select *, -1 as source from holdout semi join holdout_picks using (experiment, unit, option)",
            policies="select experiment, -1 as source, 'targeted' as policy, 'targeted' as kind from terms",
            limits="from holdout_limits",
        )

    def table(self, name):
        return self.connection.sql(f"from {name}").df()

    def audience(self):
        """The treated audience units, with the truth about them."""
        self._allocate("audience", 2)
        return self.table("""(select rows.*, picks.cost, audience.uplift from audience_picks as picks
            join audience using (experiment, unit, option) join rows using (experiment, unit, arm))""")

    def curve(self, steps=curve.upgrade_steps):
        self._make("steps", steps, options="from holdout", limits="from holdout_limits")
        self._make("curve", curve.spend_curve, steps="from steps", options="from holdout")
        return self.table("curve order by experiment, point")

    def _allocate(self, name, split):
        candidates = f"from rows where split = {split}"
        self._make(name, economics.priced_options, candidates=candidates, pieces="from pieces", terms="from terms")
        sizes = f"select experiment, count(distinct unit)::double as units, {self._by_count} as by_count from {name}"
        self._make(f"{name}_limits", economics.scaled_limits, terms="from terms", sizes=f"{sizes} group by 1")
        options = economics.open_options.sql(options=f"from {name}")
        self._make(f"{name}_picks", allocation.allocate, options=options, limits=f"from {name}_limits")

    def _make(self, name, query, **inputs):
        self.connection.sql(f"create or replace table {name} as {query.sql(**inputs)}")

"""How often the intervals of further outcomes cover: `python -m benchmarks.outcome_coverage [CAMPAIGNS]`.

Effects are simulated 1,000 times side by side, through the warehouse's queries.
Guardrails are met one campaign at a time.
"""

import sys
from collections.abc import Iterator

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

import uplift_engine
from benchmarks import outcome_worlds as worlds
from benchmarks.many_campaigns import Campaigns
from uplift_engine.api.evaluation_stages import CLUSTERED, WHOLE_RANGE, Stages
from uplift_engine.api.generated_sql import generated
from uplift_engine.conventions import FOLDS
from uplift_engine.learners.cross_fitting import without_each_fold
from uplift_engine.learners.model import UpliftModel
from uplift_engine.learners.survival import Followed, Survival
from uplift_engine.learners.training import train

EXPERIMENTS = 1_000
AT_ONCE = 100
GUARDRAIL = 200


def effects(rows: pd.DataFrame, outcome: pd.Series, denominator: pd.Series | None = None) -> pd.DataFrame:
    """One row for each `experiment`."""
    columns = {
        "ranking": rows.experiment.astype("int32"),
        "side": (rows.arm == "call").astype("int8"),
        "cluster": rows.id,
    }
    columns |= {"outcome": outcome * 1.0, "denominator": denominator, "sampling_weight": rows.get("weight", 1) * 1.0}
    absent = ", ".join(f"null::double as {name}" for name in ("probability", "outcome_control", "outcome_treated"))
    units = f"select *, 0e0 as score, {absent} from data"
    given = {
        "units": units if denominator is None else generated("linearised_ratios", units=units),
        "rankings": "select distinct ranking, 0e0 as origin, false as is_observational, 0e0 as instability from data",
        "ranges": WHOLE_RANGE,
    }
    queries = {"blocks": "single_blocks"} | (CLUSTERED if "weight" in rows else {})
    stages = Stages(duckdb.connect(), pa.table(pd.DataFrame(columns)), given, queries)
    return stages.read(stages["overall_effects"]).to_pandas()


def covered(found: pd.DataFrame, truth: float) -> float:
    """An interval without ends covers."""
    return float(1 - ((found.effect_low > truth) | (found.effect_high < truth)).mean())


def split(rows: pd.DataFrame, size: int) -> pd.DataFrame:
    return rows.assign(experiment=rows.id // size)


def of_shapes() -> Iterator[tuple[str, float]]:
    rows = split(worlds.calls(3_000 * EXPERIMENTS), 3_000)
    yield "another outcome", covered(effects(rows, rows.left), rows.drives_off.mean())
    yield "ratio", covered(effects(rows, rows.revenue, rows.orders * 1.0), 4)
    capped = rows.revenue.clip(
        upper=rows.experiment.map(rows[rows.revenue > 0].groupby("experiment").revenue.quantile(0.9))
    )
    yield "cap at a quantile", covered(effects(rows, capped), capped.groupby(rows.arm).mean().diff(-1)["call"])
    rows = split(worlds.thinned(8_000 * EXPERIMENTS)[1], 8_000)
    yield "sampling weights", covered(effects(rows, rows.bought), 0.016)


def of_delivery() -> Iterator[tuple[str, float]]:
    for reach in (0.6, 0.02):
        rows = split(worlds.deliveries(2_000 * EXPERIMENTS, reach=reach), 2_000)
        y, opened = rows.bought * 1.0, rows.opened * 1.0
        outcomes = {"outcome": y, "reached": opened, "sum": y + opened, "product": y * opened}
        terms = pd.concat(effects(rows, values).assign(term=term) for term, values in outcomes.items())
        select = generated("received_effects", terms="select *, ranking as group_id from terms")
        yield f"delivery to {reach:.0%}", covered(duckdb.connect().register("terms", terms).sql(select).df(), 0.1)


def of_survival(features: list[str], size: int = 3_000) -> Iterator[tuple[str, float]]:
    rows = split(worlds.churn(size * EXPERIMENTS), size)
    if not features:  # then nothing can explain the censoring, so it is made a matter of chance
        rng, rate = np.random.default_rng(1), np.exp(2 * rows.x - 1 - 1.2 * rows.z * (rows.arm == "call")) / 200
        event, watched = rng.exponential(1 / rate), rng.exponential(130, len(rows))
        rows = rows.assign(seen=event <= watched, days=np.minimum(event, watched))
    scores = []
    for _, own in rows.groupby("experiment"):
        table, fold = pa.table(own[["arm", "seen", "days", *features]]), own.id.to_numpy() % 5
        scores.append(Survival(table, features, Followed("arm", "seen", "days"), 90, fold).scores(table, fold))
    for name, values, truth in zip(
        ("event", "time without it"), np.hstack(scores), (rows.effect, rows.days_gained), strict=True
    ):
        yield (
            f"{name}, censored {'by a feature' if features else 'at random'}",
            covered(effects(rows, pd.Series(values)), truth.mean()),
        )


def cross_fitted(seed: int, size: int = 3_000) -> pd.DataFrame:
    """A campaign's units, each with the scores of `linear` without its fold and with it."""
    rows = worlds.calls(size, seed).assign(fold=lambda t: t.id % FOLDS)

    def learn(table: pa.Table) -> UpliftModel:
        return train(table, **worlds.ROLES, outcome="bought", fold="fold", learner="linear")

    table, folds = pa.table(rows), without_each_fold(pa.table(rows), learn)
    scores = [model.score(table) for model in folds.models]
    held_out = {name: np.choose(rows.fold, [each[name][:, 0] for each in scores]) for name in scores[0]}
    final = learn(table).score(table)
    return rows.assign(
        **{name: held_out[name] for name in ("outcome_control", "outcome_treated")},
        score=held_out["uplift"],
        final_score=final["uplift"][:, 0],
        side=(rows.arm == "call").astype("int8"),
        outcome=rows.bought * 1.0,
        experiment=seed,
        unit=rows.id,
    ).assign(arm="call", probability=0.5, cluster=np.nan, is_out_of_sample=True)


def of_lists() -> Iterator[tuple[str, float]]:
    """What the targeted list does to an outcome that is only reported."""
    covers: dict[str, list[float]] = {"the list's effect on another outcome": [], "the same under a budget": []}
    for start in range(0, EXPERIMENTS, AT_ONCE):
        units = pd.concat(map(cross_fitted, range(start, start + AT_ONCE)), ignore_index=True)
        audience = units[["experiment", "arm", "unit", "outcome_treated", "drives_off"]]
        audience = audience.assign(score=units.final_score, draw=units.unit / (units.unit.max() + 1))
        for name, limits in zip(covers, ({}, {"budget": 3_000}), strict=True):
            run = Campaigns(units, audience, value=40, fixed_cost=3, **limits)
            found = run.reported('"left"').query("kind == 'targeted'").set_index("experiment")
            harm = run.targeted().groupby("experiment").drives_off.sum().reindex(found.index, fill_value=0)
            covers[name] += list(
                (harm / found.audience_units).between(found.effect_per_unit_low, found.effect_per_unit_high)
            )
    yield from ((name, float(np.mean(each))) for name, each in covers.items())


def of_guardrails(campaigns: int) -> Iterator[tuple[str, float]]:
    kept = []
    for seed in range(campaigns):
        rows = worlds.calls(10_000, seed)
        options = {"value": 40, "cost": 1, "other_outcomes": {"left": {"max_increase": GUARDRAIL}}}
        result = uplift_engine.analyze(rows, outcome="bought", **worlds.ROLES, **options, learners=["linear"])
        kept.append(rows.drives_off[result.decisions().to_pandas().detail == "picked"].sum() <= GUARDRAIL)
    yield "a guardrail holds", float(np.mean(kept))


if __name__ == "__main__":
    guardrails = of_guardrails(int(sys.argv[1]) if sys.argv[1:] else 60)
    for simulation in (of_shapes(), of_delivery(), of_survival([]), of_survival(["x", "z"]), of_lists(), guardrails):
        for name, share in simulation:
            print(f"{name:<45}{share:.1%}", flush=True)

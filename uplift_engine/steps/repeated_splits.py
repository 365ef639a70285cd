"""The Python model `<experiment>_halves`: trains on one random half and scores the other, many times."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from uplift_engine.conventions import MIN_TRAINING_UNITS
from uplift_engine.declaration.learning import learner_of
from uplift_engine.declaration.plan import Plan
from uplift_engine.engines.base import Batches
from uplift_engine.engines.rows import ID, Columns, Rows
from uplift_engine.steps.extract import extract, wanted_rows
from uplift_engine.steps.python_step import python_step
from uplift_engine.steps.spec import read_spec
from uplift_engine.steps.training import role_columns, train_learner

if TYPE_CHECKING:
    from uplift_engine.learners.model import UpliftModel

_HASH = "uplift_split_hash"
_HALVES = pa.schema(
    {"repeat": pa.int32(), "arm": pa.string(), "unit_id": ID, "round": pa.string()}
    | dict.fromkeys(("uplift", "outcome_control", "outcome_treated"), pa.float64())
)


@python_step(_HALVES)
def score_splits(spec: Rows, frame: Rows, units: Rows) -> pa.Table | Batches:
    plan = read_spec(spec).plan
    hashes = units.select(f"unit_id, round, {_HASH}")
    joined = f"select * from ({frame.sql}) as units inner join ({hashes.sql}) as hashes using (unit_id, round)"
    units = Rows(frame.warehouse, joined)
    columns = [*role_columns(frame), _HASH, *plan.feature_names]
    models = _models(plan, extract(units, columns, wanted_rows(plan, columns, plan.learners[:1])).rows)

    def scores(rows: pa.Table) -> Iterator[Columns]:
        for repeat, model in models.items():
            held_out = rows.filter(_is_held_out(plan, rows, repeat))
            keys = {"repeat": repeat, "unit_id": held_out["unit_id"], "round": held_out["round"]}
            effects, outcomes = model.predict(held_out), model.predict_outcomes(held_out)
            for arm in model.arms:
                expected = {"outcome_control": outcomes[model.control], "outcome_treated": outcomes[arm]}
                yield keys | expected | {"arm": arm, "uplift": effects[arm]}

    return units.map(scores, _HALVES) if models else units.none_of(_HALVES)


def _is_held_out(plan: Plan, rows: pa.Table, repeat: int) -> np.ndarray:
    """Multiply-shift hashing. Units that share a hash, such as a cluster's, stay in the same half."""
    factor, shift = np.random.default_rng([abs(plan.split.seed), repeat]).integers(2**64, size=2, dtype=np.uint64)
    return rows[_HASH].to_numpy().astype(np.uint64) * factor + shift >= 2**63


def _models(plan: Plan, rows: pa.Table) -> dict[int, UpliftModel]:
    models, arms = {}, len(rows["arm"].unique())
    for repeat in range(plan.repeated_splits if len(rows) else 0):
        training = rows.filter(~_is_held_out(plan, rows, repeat))
        sizes = training["arm"].value_counts().field("counts").to_pylist()
        if len(sizes) == arms and min(sizes) >= MIN_TRAINING_UNITS:
            models[repeat] = train_learner(plan, learner_of(plan.learners[0]), training)
    return models

"""Training and loading models from Python."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from uplift_engine.errors import UpliftError
from uplift_engine.learners.learner import Learner
from uplift_engine.learners.model import UpliftModel
from uplift_engine.learners.training import train
from uplift_engine.tables import to_arrow


def fit(
    data: Any,
    *,
    features: Sequence[str],
    arm: str,
    control: object,
    outcome: str,
    learner: str | Mapping[str, Any] | Learner = "auto",
    observational: bool = False,
    seed: int = 0,
    probability: str | None = None,
    fold: str | None = None,
    cluster: str | None = None,
    weight: str | None = None,
    transformed_outcome: str | None = None,
    cross_fit: bool = False,
) -> UpliftModel:
    """Learns each treated arm's effect from every row of a pandas, Polars, Arrow, DuckDB or Ibis table.

    Args:
        features: Columns known before treatment. Text is categorical, and missing values are allowed.
        control: The value of `arm` that the other arms are compared with.
        outcome: A numeric or boolean column. Rows where it is NULL are left out.
        learner: A name, a mapping of `name` and options, or a learner object.
        observational: Whether arms were not randomised, so that who got which must be modelled.
        probability: The column of each unit's design probability of the arm it received; by default, arms' shares.
        fold: A column of fold numbers from 0 to 4; by default they are drawn from the seed.
        cluster: A column that is equal for units that are not independent. They share a fold.
        weight: A column of positive sampling weights.
        transformed_outcome: The column of that learner's target, where the warehouse has computed it.
        cross_fit: Whether to keep the fits without each fold, for `predict_out_of_fold`.
    """
    if isinstance(features, str):
        raise UpliftError(f"`features` is a list of column names, such as {features.split(',')}, not one text.")
    optional = [name for name in (probability, fold, cluster, weight, transformed_outcome) if name is not None]
    return train(
        to_arrow(data, [*features, arm, outcome, *optional]),
        features=features,
        arm=arm,
        control=control,
        outcome=outcome,
        learner=learner,
        observational=observational,
        seed=seed,
        probability=probability,
        fold=fold,
        cluster=cluster,
        weight=weight,
        transformed_outcome=transformed_outcome,
        cross_fit=cross_fit,
    )


def load(source: bytes | str | Path) -> UpliftModel:
    """A model from the file that `save` wrote, or from the bytes of `to_bytes` or of the warehouse's model table."""
    return UpliftModel.from_bytes(Path(source).read_bytes() if isinstance(source, str | Path) else source)

"""The Python model `<experiment>_nuisance`: who gets which arm, and with what outcome, learned from other folds."""

from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from uplift_engine.conventions import MAX_ARMS, MIN_TRAINING_UNITS
from uplift_engine.declaration.plan import Plan
from uplift_engine.engines.base import Batches
from uplift_engine.engines.rows import ID, Columns, Rows
from uplift_engine.steps.extract import extract, wanted_rows, weight_of
from uplift_engine.steps.python_step import python_step
from uplift_engine.steps.spec import read_spec
from uplift_engine.steps.survival import with_outcomes

_KEPT = {"unit_id": ID, "round": pa.string(), "cluster_id": pa.string(), "outcome": pa.float64()}
_PREDICTED = dict.fromkeys(("propensity", "prediction", "placebo", "placebo_prediction"), pa.float64())
_NUISANCE = pa.schema(_KEPT | {"arm": pa.string(), "is_received": pa.bool_(), "outcome_name": pa.string()} | _PREDICTED)

Predictors = dict[str, Callable[[pa.Table], pa.Table]]


@python_step(_NUISANCE)
def cross_fit_nuisance(spec: Rows, units: Rows, survival: Rows | None = None) -> pa.Table | Batches:
    """No rows where the arms cannot be compared: the checks that follow then say why."""
    plan, observed = read_spec(spec).plan, with_outcomes(units, survival)
    counted = observed.query(f"select arm, count(*) as units from frame group by arm limit {MAX_ARMS + 1}")
    sizes = {row["arm"]: row["units"] for row in counted.to_pylist()}
    is_comparable = plan.assignments.control in sizes and 1 < len(sizes) <= MAX_ARMS
    if not is_comparable or min(sizes.values()) < MIN_TRAINING_UNITS or plan.misused_features:
        return observed.none_of(_NUISANCE)
    columns = ["arm", "outcome", "fold", "cluster_id", *plan.feature_names, *filter(None, [plan.placebo])]
    columns += [each.column for each in plan.further]
    training = extract(observed, columns, wanted_rows(plan, columns, ["auto"])).rows
    folds = observed.query("select distinct fold from frame")["fold"].to_pylist()
    return observed.map(cross_fitted(plan, training, folds), _NUISANCE)


def cross_fitted(plan: Plan, training: pa.Table, folds: list[int]) -> Callable[[pa.Table], Iterator[Columns]]:
    """Gives any units their rows, each from models of the other folds of `training`."""
    by_fold = {fold: _predictors(plan, training.filter(pc.field("fold") != fold)) for fold in folds}

    def rows(units: pa.Table) -> Iterator[Columns]:
        for fold in units["fold"].unique().to_pylist():
            own = units.filter(pc.field("fold") == fold)
            predicted = {name: predict(own) for name, predict in by_fold[fold].items()}
            kept = {name: own[name] for name in _KEPT} | ({"placebo": own[plan.placebo]} if plan.placebo else {})
            further = {each.name: predicted.pop(each.column) for each in plan.further if each.column in predicted}
            for arm in predicted["propensity"].column_names:
                received = {"arm": arm, "is_received": pc.equal(own["arm"], arm)}
                yield kept | received | {name: table[arm] for name, table in predicted.items()}
                yield from (
                    kept | received | {"outcome_name": name, "prediction": table[arm]}
                    for name, table in further.items()
                )

    return rows


def _predictors(plan: Plan, others: pa.Table) -> Predictors:
    from uplift_engine.learners.training import train

    def fitted(outcome: pa.Array | pa.ChunkedArray) -> Any:
        return train(
            others.append_column("uplift_target", outcome),
            features=plan.feature_names,
            arm="arm",
            control=plan.assignments.control,
            outcome="uplift_target",
            observational=True,
            cluster="cluster_id",
            weight=weight_of(others),
            seed=plan.seed,
        )

    # Propensities decide which units train the stored model, so they are fitted blind to the holdout's outcomes.
    predictors = {
        "propensity": fitted(pa.repeat(0.0, len(others))).predict_propensities,
        "prediction": fitted(others["outcome"]).predict_outcomes,
    }
    if plan.placebo:
        predictors["placebo_prediction"] = fitted(others[plan.placebo]).predict_outcomes
    for column in (each.column for each in plan.further):
        known = others.filter(others[column].is_valid()).group_by("arm").aggregate([([], "count_all")])["count_all"]
        if len(known) == len(others["arm"].unique()) and min(known.to_pylist()) >= MIN_TRAINING_UNITS:
            predictors[column] = fitted(others[column]).predict_outcomes
    return predictors

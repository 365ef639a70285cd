"""Judging scores from Python where the treatment is an amount."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from uplift_engine.api.evaluation_data import Roles
from uplift_engine.api.evaluation_results import Evaluation
from uplift_engine.api.generated_sql import generated
from uplift_engine.conventions import FOLDS
from uplift_engine.errors import UpliftError
from uplift_engine.learners.doses.model import DoseModel
from uplift_engine.learners.doses.preparation import DoseRoles
from uplift_engine.learners.doses.scoring import grid_rows
from uplift_engine.learners.doses.training import train_doses
from uplift_engine.learners.features import numbers
from uplift_engine.sql import quote
from uplift_engine.tables import to_arrow

_FOLD, _ARM, _OUTCOME, _PROBABILITY = (f"uplift_{name}" for name in ("fold", "arm", "outcome", "probability"))
_LEARNER = "dose_polynomial"
_GRID = f"select *, '{_LEARNER}' as model, '' as round, '' as split from grid"


class DoseEvaluation:
    """Has the methods of `Evaluation`, whose one arm, `marginal`, is one more unit of dose."""

    def __init__(self, marginal: Evaluation, response: pa.Table) -> None:
        self._marginal, self._response = marginal, response

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_marginal"), name)

    def __repr__(self) -> str:
        return repr(self._marginal)

    def dose_response(self) -> pa.Table:
        """The average effect of each dose against the lowest, as in `uplift_dose_response`."""
        return self._response


def evaluate_doses(
    data: Any,
    roles: DoseRoles,
    scores: Sequence[str],
    segments: Sequence[str],
    features: Sequence[str],
    observational: bool,
    experiment: str,
) -> DoseEvaluation:
    """A model that is cross-fitted on `features` cuts the noise and, if `observational`, removes their confounding."""
    dose, outcome, cluster = roles.dose, roles.outcome, roles.cluster
    if after := {dose, outcome} & {*scores, *segments}:
        raise UpliftError(f"{min(after)!r} is not known before the assignment, so is no score or segment.")
    table = to_arrow(data, [*roles.columns, *scores, *segments, *features])
    is_known = ~np.isnan(numbers(dose, table[dose]) + numbers(outcome, table[outcome]))
    if left_out := int((~is_known).sum()):
        warnings.warn(f"Units left out of the evaluation: {left_out:,} without a dose or an outcome.", stacklevel=3)
    with duckdb.connect() as connection:
        dealt = f"dense_rank() over (order by hash({quote(cluster)}))" if cluster else None
        dealt = dealt or f"row_number() over (order by hash({', '.join(map(quote, [dose, outcome, *features]))}))"
        table = (
            connection.from_arrow(table.filter(is_known)).select(f"*, {dealt} % {FOLDS} as {_FOLD}").to_arrow_table()
        )
        roles = replace(roles, fold=_FOLD)
        [model] = train_doses(table, features, roles, [_LEARNER], observational=observational, evaluates_own_units=True)
        given = [numbers(name, table[name]) for name in (dose, outcome, _FOLD)]
        grid = grid_rows(model, model.encode(table), given[0], given[1], given[2], design=None)
        connection.register("grid", pa.table(grid | {"unit_id": np.tile(np.arange(len(table)), len(model.doses))}))
        slopes = connection.sql(generated("unit_slopes", grid=_GRID)).order("unit_id").to_arrow_table()
        fitted = connection.sql(generated("fitted_response", grid=_GRID)).order("level").to_arrow_table()

    def compared(arm: Any, observed: Any, probability: Any, predictions: Mapping[str, Any], **more: Any) -> Evaluation:
        names = {label: f"uplift_prediction_{place}" for place, label in enumerate(predictions)}
        columns = {name: table[name] for name in table.column_names} | {_ARM: arm, _OUTCOME: observed}
        columns |= {_PROBABILITY: probability} | {names[label]: values for label, values in predictions.items()}
        as_arms = Roles(
            arm=_ARM,
            control=next(iter(predictions)),
            outcome=_OUTCOME,
            probability=_PROBABILITY,
            cluster=cluster,
            predictions=names,
            observational=True,
            **more,
        )
        return Evaluation(pa.table(columns).filter(pc.field(_ARM).is_valid()), as_arms, experiment)

    marginal = compared(
        pc.if_else(slopes["is_higher"], "marginal", "given"),
        slopes["side_outcome"],
        slopes["side_probability"],
        {"given": slopes["baseline"], "marginal": pc.add(slopes["baseline"], slopes["slope"])},
        scores=scores,
        segments=segments,
        features=features,
    )
    by_dose = compared(
        pa.array(model.labels).take(slopes["level"]),
        slopes["level_outcome"],
        slopes["received_probability"],
        dict(zip(model.labels, np.split(grid["expected_outcome"], len(model.doses)), strict=True)),
    )
    return DoseEvaluation(marginal, _response(model, fitted, by_dose.average_effects(), experiment))


def _response(model: DoseModel, fitted: pa.Table, effects: pa.Table, experiment: str) -> pa.Table:
    by_label = {row["arm"]: row for row in effects.to_pylist()}
    lowest = dict.fromkeys(("effect", "effect_se", "effect_low", "effect_high"), 0.0) | {"p_value": None}
    by_label[model.labels[0]] = lowest
    return pa.Table.from_pylist(
        [
            {"experiment": experiment} | row | {name: by_label.get(label, {}).get(name) for name in lowest}
            for label, row in zip(model.labels, fitted.drop_columns("level").to_pylist(), strict=True)
        ]
    )

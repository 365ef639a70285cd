"""Judging scores from Python, with the queries that the warehouse runs."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from uplift_engine.api.evaluation_data import Roles
from uplift_engine.api.evaluation_results import Evaluation
from uplift_engine.api.scores import with_scores
from uplift_engine.api.treatment import named_arm, refuse_arms
from uplift_engine.tables import column_name, column_names, to_arrow


def evaluate(
    data: Any,
    score: Any = None,
    *,
    arm: str | None = None,
    control: object = None,
    dose: str | None = None,
    outcome: str,
    probability: str | None = None,
    cluster: str | None = None,
    weight: str | None = None,
    duration: str | None = None,
    horizon: float | None = None,
    covariate: str | None = None,
    predictions: Mapping[Any, str] | None = None,
    segments: str | Sequence[str] = (),
    features: str | Sequence[str] = (),
    observational: bool = False,
    experiment: str = "analysis",
) -> Evaluation:
    """Judges scores on a pandas, Polars, Arrow, DuckDB or Ibis table with one row per unit of an experiment.

    Args:
        score: A column, an array or a fitted model, highest first; or several, in a list or under names in a mapping.
            A score must not have been trained on these units' outcomes.
        control: The value of `arm` that the other arms are compared with.
        dose: In place of `arm` and `control`, the amount given. Effects are then adjusted for `features`.
        outcome: A numeric or boolean column. Units where it is NULL are left out, with a warning.
        probability: The column of each unit's chance of the arm it received, where that varies between units.
        cluster: A column that is equal for units that are not independent.
        weight: A column of sampling weights, where rows were thinned.
        duration: How long each unit was watched. `outcome` then says whether that ended with the event, and effects
            are on its chance within `horizon`. `features` may explain who was watched for how long.
        covariate: A numeric column from before the assignment, which the `_adjusted` estimates use to cut noise.
        predictions: For each arm, a column of outcomes predicted without these units. Replaces `covariate`.
        segments: Columns whose levels `segment_effects` compares.
        features: Columns that `clan` compares between the most and least affected.
        observational: Makes every effect doubly robust. Needs `probability` and `predictions`.
    """
    segments, features = column_names(segments), column_names(features)
    named = arm, dose, outcome, probability, cluster, covariate, weight, duration = tuple(
        map(column_name, (arm, dose, outcome, probability, cluster, covariate, weight, duration))
    )
    predictions = predictions and {label: str(name) for label, name in predictions.items()}
    read = [*filter(None, named), *(predictions or {}).values(), *segments, *features]
    data, scores, scores_by_arm = with_scores(data, score, read)
    if dose is not None:
        from uplift_engine.api.dose_evaluation import evaluate_doses
        from uplift_engine.learners.doses.preparation import DoseRoles

        refuse_arms(arm=arm, control=control, probability=probability, covariate=covariate, predictions=predictions)
        refuse_arms(weight=weight, duration=duration)
        dose_roles = DoseRoles(dose, outcome, cluster=cluster)
        return cast(Evaluation, evaluate_doses(data, dose_roles, scores, segments, features, observational, experiment))
    roles = Roles(
        arm=named_arm(arm, control),
        control=control,
        outcome=outcome,
        scores=scores,
        scores_by_arm=scores_by_arm,
        probability=probability,
        cluster=cluster,
        weight=weight,
        covariate=covariate,
        predictions=predictions or {},
        segments=segments,
        features=features,
        observational=observational,
    )
    if duration is not None or horizon is not None:
        from uplift_engine.api.reshaping import with_survival_scores
        from uplift_engine.learners.survival import Followed

        table = to_arrow(data, [*roles.columns, *column_names(duration)])
        data = with_survival_scores(
            table, features, Followed(roles.arm, outcome, column_name(duration), weight), horizon, cluster
        )
    return Evaluation(data, roles, experiment)

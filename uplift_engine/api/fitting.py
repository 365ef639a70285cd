"""Training and loading models from Python."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from uplift_engine.api.generated_sql import generated
from uplift_engine.api.reshaping import with_counts_expanded, with_survival_scores
from uplift_engine.api.treatment import named_arm, refuse_arms
from uplift_engine.errors import UpliftError
from uplift_engine.learners import storage
from uplift_engine.learners.doses.model import DoseModel
from uplift_engine.learners.doses.preparation import DoseRoles
from uplift_engine.learners.doses.training import train_doses
from uplift_engine.learners.forking import end_openmp_threads_before_forks
from uplift_engine.learners.learner import Learner
from uplift_engine.learners.model import UpliftModel
from uplift_engine.learners.survival import Followed
from uplift_engine.learners.training import train
from uplift_engine.tables import chosen_arm, column_name, column_names, require_one_spelling, to_arrow

end_openmp_threads_before_forks()


class Model(UpliftModel):
    """A trained model, with the parts of it that only Python's users need."""

    def predict_effect(self, data: Any, arm: object = None) -> np.ndarray:
        """One treated arm's effect on each unit. Where there is only one such arm, it need not be named."""
        return self.effects[self.arms.index(chosen_arm(self.arms, arm))](self.encode(data))

    def to_sql(self, table: str, keep: Sequence[str] = ()) -> str:
        """A select of `keep` and the columns of `predict`. `table` is SQL: a name, or a select in brackets."""
        from uplift_engine.learners.model_sql import select_functions

        return select_functions(self.columns, dict(zip(self.arms, self.effects, strict=True)), table, keep)

    def predict_groups(self, data: Any, uplift: float | None = None, baseline: float | None = None) -> pa.Table:
        """For each treated arm: persuadable, sleeping_dog, sure_thing or lost_cause.

        An effect counts beyond `uplift`, by default a tenth of the control's rate. The other units are sure things
        where their predicted rate without treatment reaches `baseline`, by default the control's.
        """
        import duckdb

        if self.summary["outcome"] != "binary" or self.summary["learner"] == "response":
            raise UpliftError("The four groups need an outcome of 0 and 1, and a learner other than 'response'.")
        table, rate = to_arrow(data, self.features) if self.features else data, self.summary["control_mean"]
        threshold = generated("uplift_threshold", declared="$uplift::double", control_mean="$rate")
        label = generated(
            "response_group",
            uplift="effect",
            outcome_control="control",
            uplift_threshold=threshold,
            baseline_threshold="$baseline",
        )
        parameters = {"uplift": uplift, "rate": rate, "baseline": rate if baseline is None else baseline}
        effects, control, groups = self.predict(table), self.predict_outcomes(table)[self.control], {}
        with duckdb.connect() as database:
            for arm in self.arms:
                database.register("scores", pa.table({"effect": effects[arm], "control": control}))
                groups[arm] = database.sql(f"select {label} from scores", params=parameters).to_arrow_table()[0]
        return pa.table(groups)


def fit(
    data: Any,
    *,
    features: Sequence[str],
    arm: str | None = None,
    control: object = None,
    dose: str | None = None,
    outcome: str,
    learner: str | Mapping[str, Any] | Learner = "auto",
    observational: bool = False,
    seed: int = 0,
    probability: str | None = None,
    fold: str | None = None,
    cluster: str | None = None,
    weight: str | None = None,
    duration: str | None = None,
    horizon: float | None = None,
    transformed_outcome: str | None = None,
    cross_fit: bool = False,
) -> Model | DoseModel:
    """Learns each treated arm's effect from every row of a pandas, Polars, Arrow, DuckDB or Ibis table.

    Args:
        features: Columns known before treatment. Text is categorical, and missing values are allowed.
        control: The value of `arm` that the other arms are compared with.
        dose: In place of `arm` and `control`, the column with the amount that each unit got.
        outcome: A numeric or boolean column. Rows where it is NULL are left out.
        learner: A name, a mapping of `name` and options, or a learner object.
        observational: Whether arms were not randomised, so that who got which must be modelled.
        probability: The column of each unit's design probability of the arm it received; by default, arms' shares.
        fold: A column of fold numbers from 0 to 4; by default they are drawn from the seed.
        cluster: A column that is equal for units that are not independent. They share a fold.
        weight: A column of positive sampling weights, or of counts in a table that has each kind of unit once.
        duration: How long each unit was watched. `outcome` then says whether that ended with the event.
        horizon: With `duration`, the time within which the event counts.
        transformed_outcome: The column of that learner's target, where the warehouse has computed it.
        cross_fit: Whether to keep the fits without each fold, for `predict_out_of_fold`.
    """
    if isinstance(features, str):
        raise UpliftError(f"`features` is a list of column names, such as {features.split(',')}, not one text.")
    features = column_names(features)
    arm, dose, outcome, probability, fold, cluster, weight, transformed_outcome = map(
        column_name, (arm, dose, outcome, probability, fold, cluster, weight, transformed_outcome)
    )
    if dose is not None:
        refuse_arms(arm=arm, control=control, probability=probability, transformed_outcome=transformed_outcome)
        refuse_arms(cross_fit=cross_fit or None, duration=duration)
        roles = DoseRoles(dose, outcome, fold, cluster, weight)
        table = to_arrow(data, [*features, *roles.columns])
        return next(train_doses(table, features, roles, [learner], observational=observational, seed=seed))
    arm = named_arm(arm, control)
    optional = [name for name in (probability, fold, cluster, weight, transformed_outcome) if name is not None]
    table = to_arrow(data, [*features, arm, outcome, *optional, *column_names(duration)])
    if weight and not (cluster or fold):
        table = with_counts_expanded(table, features, [arm, outcome, *column_names(duration)], weight)
    if duration is not None or horizon is not None:
        table = with_survival_scores(
            table, features, Followed(arm, outcome, column_name(duration), weight), horizon, cluster
        )
    trained = train(
        table,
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
    require_one_spelling([trained.control, *trained.arms])
    return Model(**vars(trained))


def load(source: bytes | str | Path) -> Model | DoseModel:
    """A model from the file that `save` wrote, or from the bytes of `to_bytes` or of the warehouse's model table."""
    model = storage.restore(Path(source).read_bytes() if isinstance(source, str | Path) else bytes(source))
    if not isinstance(model, UpliftModel | DoseModel):
        raise UpliftError("This is not a stored uplift model. Pass what `to_bytes` or `save` wrote.")
    return model if isinstance(model, DoseModel) else Model(**vars(model))

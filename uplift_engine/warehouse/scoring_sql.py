"""The select that `scoring: sql` runs, written once at training and stored beside the model."""

from uplift_engine.conventions import Z_95
from uplift_engine.expressions.dialects import translate_text
from uplift_engine.learners.functions import Function, sources
from uplift_engine.learners.model import UpliftModel
from uplift_engine.learners.trees.fitted import ForestVariance
from uplift_engine.warehouse.model_sql import Output, select_functions
from uplift_engine.warehouse.scoring import KEYS, NUMBERS
from uplift_engine.warehouse.sql import quote, text


def scores_sql(model: UpliftModel, held_out_model: UpliftModel | None, dialect: str = "duckdb") -> str:
    """One row per unit of `uplift_units` and treated arm. A model refitted on all units scores only the audience."""
    judged = held_out_model or model
    parts = [_long(judged, "split <> 'train'" if held_out_model is None else "split = 'holdout'", False)]
    parts.append(_long(judged, "split = 'train'", judged.fold_effects is not None))
    if held_out_model is not None:
        parts.append(_long(model, "split = 'audience'", False))
    return translate_text("\nunion all\n".join(parts), dialect)


def _long(model: UpliftModel, condition: str, has_folds: bool) -> str:
    by_arm = [_outputs(model, index, has_folds) for index in range(len(model.arms))]
    wide = {f"{name}_{index}": each for index, outputs in enumerate(by_arm) for name, each in outputs.items()}
    source = f"(select * from uplift_units where {condition}) as units"
    arms = ", ".join(f"({index}, {text(arm)})" for index, arm in enumerate(model.arms))
    numbers = [
        f"case place {' '.join(f'when {index} then {name}_{index}' for index in range(len(by_arm)))} end as {name}"
        if name in by_arm[0]
        else f"cast(null as double precision) as {name}"
        for name in NUMBERS
    ]
    return (
        f"select arm, {', '.join([*map(quote, KEYS), *numbers])}\n"
        f"from ({select_functions(model.columns, wide, source, [*KEYS, 'fold'])}) as wide\n"
        f"cross join (values {arms}) as arms (place, arm)"
    )


def _outputs(model: UpliftModel, arm: int, has_folds: bool) -> dict[str, Output]:
    effect = model.effects[arm]
    outputs: dict[str, Output] = {
        "uplift": effect,
        "outcome_control": model.outcomes[0],
        "outcome_treated": model.outcomes[arm + 1],
    }
    if has_folds and model.fold_effects:
        folds: list[Function] = [effects[arm] for effects in model.fold_effects]
        outputs["out_of_fold_uplift"] = (
            f"case fold {' '.join(f'when {k} then {{}}' for k in range(len(folds)))} end",
            folds,
        )
    if model.variances and not _needs_forest(variance := model.variances[arm]):
        for end, sign in (("low", "-"), ("high", "+")):
            outputs[f"uplift_{end}"] = (f"{{}} {sign} {Z_95}e0 * sqrt({{}})", [effect, variance])
    return outputs


def _needs_forest(variance: Function) -> bool:
    """A forest's variance has no SQL form."""
    return any(isinstance(each, ForestVariance) for each in (variance, *sources(variance)))

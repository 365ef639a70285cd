"""The select that `scoring: sql` runs, written once at training and stored beside the model."""

from uplift_engine.conventions import Z_95
from uplift_engine.engines.translation import translate_text
from uplift_engine.learners.cross_fitting import FoldModels
from uplift_engine.learners.functions import Function, sources
from uplift_engine.learners.model import UpliftModel
from uplift_engine.learners.model_sql import Output, select_functions
from uplift_engine.learners.trees.fitted import ForestVariance
from uplift_engine.sql import text
from uplift_engine.steps.scorers import KEYS, NUMBERS, Scorer, scorers


def scores_sql(model: UpliftModel, held_out: UpliftModel | FoldModels | None, dialect: str = "duckdb") -> str:
    """One row for each treated arm, unit of `uplift_units` and model that scores it."""
    return translate_text("\nunion all\n".join(map(_long, scorers(model, held_out))), dialect)


def _long(scorer: Scorer) -> str:
    model, conditions = scorer.model, ["true"]
    if scorer.scores_audience != scorer.scores_experiment:
        conditions.append(f"split {'=' if scorer.scores_audience else '<>'} 'audience'")
    if scorer.fold is not None:
        conditions.append(f"fold = {scorer.fold}")
    split = f"case when split = 'audience' then split else {text(scorer.split)} end" if scorer.split else "split"
    by_arm = [_outputs(model, index) for index in range(len(model.arms))]
    wide = {f"{name}_{index}": each for index, outputs in enumerate(by_arm) for name, each in outputs.items()}
    source = f"(select * from uplift_units where {' and '.join(conditions)}) as units"
    arms = ", ".join(f"({index}, {text(arm)})" for index, arm in enumerate(model.arms))
    numbers = [
        f"case place {' '.join(f'when {index} then {name}_{index}' for index in range(len(by_arm)))} end as {name}"
        if name in by_arm[0]
        else f"cast(null as double precision) as {name}"
        for name in NUMBERS
    ]
    return (
        f'select arm, unit_id, "round", {split} as split, {", ".join(numbers)}\n'
        f"from ({select_functions(model.columns, wide, source, list(KEYS))}) as wide\n"
        f"cross join (values {arms}) as arms (place, arm)"
    )


def _outputs(model: UpliftModel, arm: int) -> dict[str, Output]:
    effect = model.effects[arm]
    outputs: dict[str, Output] = {
        "uplift": effect,
        "outcome_control": model.outcomes[0],
        "outcome_treated": model.outcomes[arm + 1],
    }
    if model.variances and not _needs_forest(variance := model.variances[arm]):
        for end, sign in (("low", "-"), ("high", "+")):
            outputs[f"uplift_{end}"] = (f"{{}} {sign} {Z_95}e0 * sqrt({{}})", [effect, variance])
    return outputs


def _needs_forest(variance: Function) -> bool:
    """A forest's variance has no SQL form."""
    return any(isinstance(each, ForestVariance) for each in (variance, *sources(variance)))

"""The evaluation of an experiment."""

from collections.abc import Iterator

from uplift_engine.declaration.experiment import Experiment
from uplift_engine.steps.step import Step, named


def steps(experiment: Experiment) -> Iterator[Step]:
    yield Step("evidence", "One row per model, treated arm and unit: its outcome, predictions and score.")
    if experiment.further:
        yield Step("outcome_evidence", "The same for each further outcome, with the scores of its own model.")
    is_learned = any(each.is_learned for each in experiment.further)
    is_ranked, is_dose = experiment.trains or experiment.score_names, experiment.assignments.dose
    yield Step(
        "evaluation",
        "This experiment's effects, curves, metrics and calibration, which the shared views read.",
        parts=named(
            arms=True,
            effects=True,
            feature_bins=experiment.trains and not is_dose,
            ranges=is_ranked,
            metrics=is_ranked,
            clan=is_ranked and experiment.clan,
            outcome_effects=experiment.further or experiment.other_outcomes,
            received=experiment.assignments.received,
            outcome_arms=experiment.further,
            outcome_pieces=is_learned,
            guardrail_misses=any(other.is_guardrail for other in experiment.other_outcomes.values()),
            score_pieces=True,
            tree_sample=experiment.trains and experiment.policy.tree_depth and not is_dose,
            dose_response=is_dose,
            known_balance=experiment.is_reusable,
            known_cells=experiment.is_reusable and not experiment.needs_prices,
        ),
    )
    if experiment.trains and experiment.repeated_splits:
        yield Step(
            "halves",
            "One row per repeated split, treated arm and unit of the half that the split's model did not learn from.",
            function="uplift_engine.steps.repeated_splits:score_splits",
            reads=("spec", "frame", "units"),
        )
        yield Step("split_medians", "This experiment's rows of `uplift_repeated_splits`.")

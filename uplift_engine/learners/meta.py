"""Learners that reduce an effect to ordinary regressions."""

from dataclasses import dataclass, replace

import numpy as np

from uplift_engine.errors import UpliftError
from uplift_engine.learners.functions import Constant, Function, Product, Ratio, combine, difference, substitute
from uplift_engine.learners.learner import Fit
from uplift_engine.learners.nuisance import cross_fit, outcomes_around
from uplift_engine.learners.regression import Base, Target
from uplift_engine.learners.sample import Sample
from uplift_engine.learners.sparse.space import Space
from uplift_engine.learners.tuning import MetaLearner


def pooled_outcome(sample: Sample) -> Target:
    return Target(sample, sample.y, sample.balanced_weight, sample.is_binary)


def arm_outcome(sample: Sample, arm: int, extra: Function | None = None) -> Target:
    inputs = {extra: extra(sample.x)} if extra else {}
    return Target(sample, sample.y, sample.balanced_weight * (sample.arm == arm), sample.is_binary, inputs)


@dataclass
class SLearner(MetaLearner):
    """One model of the outcome, with the arm as a feature."""

    def learn_with(self, sample: Sample, base: Base, effect_base: Base) -> Fit:
        indicators: dict[Function, np.ndarray] = {
            Constant(0.0): 1.0 * (sample.arm == arm) for arm in sample.treated_arms
        }
        control = base.fit(Target(sample, sample.y, sample.balanced_weight, sample.is_binary, indicators))
        return Fit.of_outcomes([control, *(substitute(control, {arm: Constant(1.0)}) for arm in indicators)])


@dataclass
class TLearner(MetaLearner):
    """One model for each arm, its probabilities calibrated."""

    def learn_with(self, sample: Sample, base: Base, effect_base: Base) -> Fit:
        return Fit.of_outcomes([base.fit(arm_outcome(sample, arm), calibrate=True) for arm in range(sample.arm_count)])


@dataclass
class Response(TLearner):
    """The expected outcome under treatment: the usual way to target, and the baseline that uplift must beat."""

    max_rows: int = 200_000

    def learn(self, sample: Sample) -> Fit:
        """Without a base of the user's it takes `auto`'s model of an outcome, which scores far faster than trees."""
        if self.base is not None or self.search:
            return super().learn(sample)
        outcomes = []
        for arm in range(sample.arm_count):
            own, weight = sample.take(sample.arm == arm), sample.balanced_weight[sample.arm == arm]
            outcomes.append(cross_fit(own, own.y, weight, own.is_binary, Space.of(own), refits=False).function)
        return Fit(outcomes[1:], outcomes)

    def learn_with(self, sample: Sample, base: Base, effect_base: Base) -> Fit:
        fit = super().learn_with(sample, base, effect_base)
        return replace(fit, effects=(fit.outcomes or [])[1:])


@dataclass
class DependentOnControl(MetaLearner):
    """The control's predicted outcome is a feature of each treated arm's model."""

    def learn_with(self, sample: Sample, base: Base, effect_base: Base) -> Fit:
        control = base.fit(arm_outcome(sample, 0), calibrate=True)
        treated = [base.fit(arm_outcome(sample, arm, control), calibrate=True) for arm in sample.treated_arms]
        return Fit.of_outcomes([control, *treated])


@dataclass
class DependentOnTreatment(MetaLearner):
    """Each treated arm's predicted outcome is a feature of a model of the control."""

    def learn_with(self, sample: Sample, base: Base, effect_base: Base) -> Fit:
        treated = [base.fit(arm_outcome(sample, arm), calibrate=True) for arm in sample.treated_arms]
        controls = [base.fit(arm_outcome(sample, 0, each), calibrate=True) for each in treated]
        control = combine((1 / len(controls), each) for each in controls)
        return Fit(list(map(difference, treated, controls, strict=True)), [control, *treated])


@dataclass
class XLearner(MetaLearner):
    """Imputes each unit's effect from the other arm's model, and trusts the side with the better-known counterpart."""

    def learn_with(self, sample: Sample, base: Base, effect_base: Base) -> Fit:
        targets = [arm_outcome(sample, arm) for arm in range(sample.arm_count)]
        outcomes, chances = [base.fit(target) for target in targets], sample.chances

        def imputed(own: int, other: int) -> Function:
            gap, rows = np.zeros(len(sample)), sample.arm == own
            gap[rows] = sample.y[rows] - outcomes[other](sample.x[rows])
            return effect_base.fit(Target(sample, gap if own else -gap, targets[own].weight, False))

        effects: list[Function] = [
            Ratio(
                combine([(1, Product([chances[arm], imputed(0, arm)])), (1, Product([chances[0], imputed(arm, 0)]))]),
                combine([(1, chances[0]), (1, chances[arm])]),
            )
            for arm in sample.treated_arms
        ]
        return Fit(effects, outcomes)


@dataclass
class RLearner(MetaLearner):
    """Regresses the outcome's residual on the treatment's, with a slope that varies with the features."""

    def learn_with(self, sample: Sample, base: Base, effect_base: Base) -> Fit:
        effects, baseline = [], base.cross_fit(pooled_outcome(sample))
        for pair in map(sample.contrast, sample.treated_arms):
            own = baseline if pair is sample else base.cross_fit(pooled_outcome(pair))
            ratio, weight = (pair.y - own.out_of_fold) / pair.arm_residual, pair.weight * pair.arm_residual**2
            effects.append(effect_base.fit(Target(pair, ratio, weight, False)))
        return Fit(effects, outcomes_around(baseline.function, effects, sample))


@dataclass
class DRLearner(MetaLearner):
    """Regresses cross-fitted doubly robust scores on the features."""

    def learn_with(self, sample: Sample, base: Base, effect_base: Base) -> Fit:
        fits = [base.cross_fit(arm_outcome(sample, arm)) for arm in range(sample.arm_count)]
        scores = [
            fit.out_of_fold + (sample.arm == arm) * (sample.y - fit.out_of_fold) / sample.probability
            for arm, fit in enumerate(fits)
        ]
        effects = [effect_base.fit(Target(sample, score - scores[0], sample.weight, False)) for score in scores[1:]]
        return Fit(effects, [fit.function for fit in fits])


@dataclass
class ClassTransformation(MetaLearner):
    """Classifies "treated and converted, or neither". Weights make the arms equally likely, as the method assumes."""

    def learn_with(self, sample: Sample, base: Base, effect_base: Base) -> Fit:
        if not sample.is_binary:
            raise UpliftError(
                "'class_transformation' needs an outcome of 0 and 1. Use 'transformed_outcome' or 'auto'."
            )
        agreements = [
            base.fit(Target(pair, 1.0 * (pair.y == pair.arm), pair.weight / pair.probability, True))
            for pair in map(sample.contrast, sample.treated_arms)
        ]
        return Fit([combine([(2, agreement)], -1) for agreement in agreements])


@dataclass
class TransformedOutcome(MetaLearner):
    """Regresses the outcome over its arm's probability, negated in the control, whose mean is the effect."""

    def learn_with(self, sample: Sample, base: Base, effect_base: Base) -> Fit:
        effects = []
        for pair in map(sample.contrast, sample.treated_arms):
            target = pair.transformed_outcome
            target = np.where(pair.arm, pair.y, -pair.y) / pair.probability if target is None else target
            effects.append(effect_base.fit(Target(pair, target, pair.weight, False)))
        return Fit(effects)

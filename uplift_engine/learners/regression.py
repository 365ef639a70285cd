"""The regressions inside meta-learners, on LightGBM by default or on any scikit-learn estimator."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

import numpy as np

from uplift_engine.errors import UpliftError
from uplift_engine.learners.boosting import Task, boost, known_options
from uplift_engine.learners.estimators import LiveEstimator
from uplift_engine.learners.features import Column
from uplift_engine.learners.functions import Constant, Feature, Function, average, evaluate, substitute
from uplift_engine.learners.nuisance import CrossFit, calibrated, cross_fit
from uplift_engine.learners.pipelines import chosen_estimator, name_picker, named_frame, settle_columns
from uplift_engine.learners.sample import Sample, take_rows
from uplift_engine.learners.sparse.space import Space

LIBRARIES = ("sklearn", "lightgbm", "xgboost", "catboost")


@dataclass(frozen=True)
class Target:
    """What to predict from a sample's features and any `extra` inputs. Units of zero weight take no part."""

    sample: Sample
    y: np.ndarray
    weight: np.ndarray
    is_binary: bool
    extra: Mapping[Function, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True)
class DefaultBase:
    options: Mapping[str, Any]
    is_classifier = False

    def with_options(self, options: Mapping[str, Any]) -> DefaultBase:
        return DefaultBase({**self.options, **known_options(options)})

    def fit(self, target: Target, calibrate: bool = False) -> Function:
        sample, rows = target.sample, np.flatnonzero(target.weight)
        x = take_rows(np.vstack([sample.x.T, *target.extra.values()]).T, rows)
        inputs, is_category = [*sample.inputs, *target.extra], sample.is_category + [False] * len(target.extra)
        y, weight, fold = target.y[rows], target.weight[rows], sample.fold[rows]
        task = Task(inputs, is_category, x, y, weight, fold, target.is_binary, sample.seed)
        return boost(task, self.options, calibrate)

    def cross_fit(self, target: Target) -> CrossFit:
        return cross_fit(target.sample, target.y, target.weight, target.is_binary, Space.of(target.sample))


@dataclass(frozen=True)
class EstimatorBase:
    """Categories reach the estimator as indicators, and missing values as the mean with an indicator.

    One that picks columns by name gets the features as they are.
    """

    estimator: Any

    @property
    def is_classifier(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    def with_options(self, options: Mapping[str, Any]) -> EstimatorBase:
        from sklearn.base import clone

        try:
            return EstimatorBase(clone(self.estimator).set_params(**options))
        except (TypeError, ValueError) as error:
            raise UpliftError(f"The base estimator cannot take the options {dict(options)}: {error}") from error

    def fit(self, target: Target, calibrate: bool = False) -> Function:
        if target.is_binary and (calibrate or self.is_classifier):
            return self.cross_fit(target, calibrate).function
        return self._fit(target, *self._design(target), target.weight > 0)

    def cross_fit(self, target: Target, calibrate: bool = False) -> CrossFit:
        """A classifier is always calibrated: class weights, resampling and margins all distort its probabilities."""
        (inputs, x), sample = self._design(target), target.sample
        fits = {
            fold: self._fit(target, inputs, x, (target.weight > 0) & (sample.fold != fold)) for fold in sample.folds
        }
        # From the design, since the arm's input holds a constant and not each unit's own arm.
        columns: dict[Function, Function] = {each: Feature(index) for index, each in enumerate(inputs)}
        out_of_fold = np.empty(len(sample))
        for fold, function in fits.items():
            out_of_fold[sample.fold == fold] = substitute(function, dict(columns))(x[sample.fold == fold])
        fit = CrossFit(average(list(fits.values())), out_of_fold)
        return calibrated(fit, target.y, target.weight, target.extra) if calibrate or self.is_classifier else fit

    def _fit(self, target: Target, inputs: list[Function], x: np.ndarray, used: np.ndarray) -> Function:
        if self.is_classifier and not target.is_binary:
            raise UpliftError(
                f"{type(self.estimator).__name__} is a classifier, and this learner or outcome needs a regressor."
            )
        x, y, weight = x[used], target.y[used], target.weight[used] / target.weight[used].mean()
        if np.ptp(y) == 0:
            return Constant(float(y[0]))
        estimator, keywords = self._fresh(target.sample.seed), {}
        if np.ptp(weight) > 1e-9 and (keyword := _weight_keyword(estimator)):
            keywords[keyword] = weight
        elif np.ptp(weight) > 1e-9:
            drawn = np.random.default_rng(target.sample.seed).choice(len(y), len(y), p=weight / weight.sum())
            x, y = x[drawn], y[drawn]
        columns = None
        if picker := name_picker(estimator):
            columns = [*target.sample.columns, *(Column(f"uplift_input_{n}") for n in range(len(target.extra)))]
            settle_columns(picker, x := named_frame(columns, x), len(target.sample.columns))
        try:
            estimator.fit(x, y.astype(int) if self.is_classifier else y, **keywords)
        except Exception as error:
            raise UpliftError(f"The base estimator {type(estimator).__name__} could not be fitted: {error}") from error
        return LiveEstimator(inputs, chosen_estimator(estimator), columns)

    def _design(self, target: Target) -> tuple[list[Function], np.ndarray]:
        sample = target.sample
        columns: list[Function] = list(sample.inputs if name_picker(self.estimator) else sample.design.values())
        return [*columns, *target.extra], np.column_stack([evaluate(columns, sample.x), *target.extra.values()])

    def _fresh(self, seed: int) -> Any:
        """Seeded, and without the files and chatter that some libraries produce by default."""
        own = self.estimator.get_params()
        options: dict[str, Any] = {
            key: seed for key, value in own.items() if key.endswith("random_state") and value is None
        }
        library = type(self.estimator).__module__.partition(".")[0]
        if library == "catboost":
            options["allow_writing_files"] = False
            options |= {} if {"verbose", "silent", "logging_level"} & set(own) else {"verbose": False}
        if library == "lightgbm" and not {"verbose", "verbosity"} & set(own):
            options["verbosity"] = -1
        return self.with_options(options).estimator


Base = DefaultBase | EstimatorBase


def find_base(choice: Any) -> Base:
    """From an estimator, or a mapping: `estimator` (a class's path) with its options, or LightGBM's options alone."""
    if hasattr(choice, "fit") and hasattr(choice, "get_params"):
        return EstimatorBase(choice)
    if not isinstance(choice, Mapping | str | None):
        raise UpliftError(f"A base is a scikit-learn estimator or a mapping of options, not {choice!r}.")
    options = {"estimator": choice} if isinstance(choice, str) else dict(choice or {})
    if (path := options.pop("estimator", None)) is None:
        return DefaultBase(known_options(options))
    mend = f"Name an estimator class of {', '.join(LIBRARIES)}, such as sklearn.ensemble.RandomForestRegressor."
    try:
        kind = resolve_name(path) if str(path).partition(".")[0] in LIBRARIES else None
        if isinstance(kind, type) and hasattr(kind, "fit") and hasattr(kind, "predict"):
            return EstimatorBase(kind(**options))
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise UpliftError(f"The base {path!r} cannot be made: {error}. {mend}") from error
    raise UpliftError(f"{path!r} cannot be a base. {mend}")


def _weight_keyword(estimator: Any) -> str | None:
    from sklearn.utils.validation import has_fit_parameter

    if hasattr(estimator, "refit") and hasattr(estimator, "estimator"):  # a search
        return _weight_keyword(estimator.estimator)
    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        return (inner := _weight_keyword(last)) and f"{name}__{inner}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None

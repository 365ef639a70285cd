"""What every learner is, and how one is found by name."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from pkgutil import resolve_name
from typing import Any, ClassVar, Self

from uplift_engine.errors import UpliftError
from uplift_engine.learners.functions import Function, difference
from uplift_engine.learners.sample import Sample

LEARNERS = {
    "auto": "uplift_engine.learners.auto:Auto",
    "s": "uplift_engine.learners.meta:SLearner",
    "t": "uplift_engine.learners.meta:TLearner",
    "t_ddr_control": "uplift_engine.learners.meta:DependentOnControl",
    "t_ddr_treatment": "uplift_engine.learners.meta:DependentOnTreatment",
    "x": "uplift_engine.learners.meta:XLearner",
    "r": "uplift_engine.learners.meta:RLearner",
    "dr": "uplift_engine.learners.meta:DRLearner",
    "class_transformation": "uplift_engine.learners.meta:ClassTransformation",
    "transformed_outcome": "uplift_engine.learners.meta:TransformedOutcome",
    "linear": "uplift_engine.learners.linear:Linear",
    "uplift_tree": "uplift_engine.learners.trees.single:UpliftTree",
    "uplift_forest": "uplift_engine.learners.trees.forests:UpliftForest",
    "causal_forest": "uplift_engine.learners.trees.forests:CausalForest",
    "response": "uplift_engine.learners.meta:Response",
    "tarnet": "uplift_engine.learners.neural.tarnet:TARNet",
    "dragonnet": "uplift_engine.learners.neural.dragonnet:DragonNet",
}


@dataclass
class Fit:
    """What a learner found. Training supplies the optional parts that it leaves out, except the variances."""

    effects: list[Function]  # one for each treated arm
    outcomes: list[Function] | None = None  # one for each arm, the control first
    variances: list[Function] | None = None  # of the effects
    fold_effects: dict[int, list[Function]] | None = None  # learned without each fold
    details: list[dict[str, Any]] = field(default_factory=list)  # for each treated arm, what was chosen

    @classmethod
    def of_outcomes(cls, outcomes: list[Function], **more: Any) -> Self:
        """Each effect is an arm's outcome less the control's."""
        return cls([difference(outcome, outcomes[0]) for outcome in outcomes[1:]], outcomes, **more)


@dataclass
class Learner:
    """Options are dataclass fields, so scikit-learn's `clone` and parameter searches work on learners."""

    listed_in: ClassVar[Mapping[str, str]] = LEARNERS

    def learn(self, sample: Sample) -> Fit:
        raise NotImplementedError

    def check(self) -> None:
        """Refuses bad options before any data is read."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return self._as_estimator().get_params(deep)

    def set_params(self, **options: Any) -> Self:
        self.require_options(key.partition("__")[0] for key in options)
        vars(self).update(vars(self._as_estimator().set_params(**options)))
        return self

    def _as_estimator(self) -> Any:
        """Made on demand: inheriting from scikit-learn would add a second of imports to every command."""
        from sklearn.base import BaseEstimator

        return type(type(self).__name__, (BaseEstimator,), {"__init__": type(self).__init__})(**vars(self))

    @classmethod
    def require_options(cls, names: Iterable[str]) -> None:
        known = [option.name for option in fields(cls)]
        if unknown := [name for name in names if name not in known]:
            raise UpliftError(f"{cls.__name__} has no option {unknown[0]!r}. Its options are {known}.")

    @property
    def name(self) -> str:
        path = f"{type(self).__module__}:{type(self).__name__}"
        return next((name for name, home in self.listed_in.items() if home == path), type(self).__name__)


def find_learner(choice: str | Mapping[str, Any] | Learner, known: Mapping[str, str] = LEARNERS) -> Learner:
    """From a name, a mapping of `name` and options, or a learner itself."""
    if isinstance(choice, Learner):
        require_count("max_rows", getattr(choice, "max_rows", 1_000), 1_000, 10**8)
        choice.check()
        return choice
    options = dict(choice) if isinstance(choice, Mapping) else {"name": choice}
    name = options.pop("name", None)
    if not isinstance(name, str) or name not in known:
        raise UpliftError(f"There is no learner {name!r}. Choose from {list(known)}.")
    kind = resolve_name(known[name])
    kind.require_options(options)
    return find_learner(kind(**options))


def require_count(name: str, value: object, low: int, high: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise UpliftError(f"`{name}` must be a whole number from {low:,} to {high:,}, not {value!r}.")


def require_number(name: str, value: object, low: float, high: float) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise UpliftError(f"`{name}` must be a number from {low:g} to {high:g}, not {value!r}.")


def require_choice(name: str, value: object, choices: Iterable[str]) -> None:
    if value not in list(choices):
        raise UpliftError(f"`{name}` must be one of {list(choices)}, not {value!r}.")

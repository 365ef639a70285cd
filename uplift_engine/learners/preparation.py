"""From a user's table to a checked training sample that does not depend on the order of its rows."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from uplift_engine.conventions import FOLDS, MAX_ARMS, MAX_EXTREMES, MIN_SMALLER_RESPONSES
from uplift_engine.errors import UpliftError
from uplift_engine.learners.features import Column, numbers
from uplift_engine.learners.sample import Sample
from uplift_engine.tables import arm_label, require_columns

MIN_UNITS_PER_ARM = 2 * FOLDS
MAX_DOUBLES = 30_000_000  # a sample with more values keeps them in single precision
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Roles:
    """The column that plays each part."""

    arm: str
    outcome: str
    probability: str | None = None
    fold: str | None = None
    cluster: str | None = None
    weight: str | None = None
    transformed_outcome: str | None = None
    arm_set: str | None = None  # shared by the units that had the same arms on offer

    @property
    def columns(self) -> list[str]:
        return [name for name in astuple(self) if name is not None]


def prepare(
    table: pa.Table,
    features: Sequence[str],
    roles: Roles,
    control: object,
    *,
    observational: bool,
    seed: int,
    max_rows: int | None = None,
    may_round: bool = True,
) -> tuple[Sample, list[str]]:
    """The sample and the labels of its arms, the control first. Units with no outcome yet are left out."""
    require_columns(table.column_names, [*features, *roles.columns])
    if clashing := [name for name in features if name in (roles.arm, roles.outcome, roles.transformed_outcome)]:
        raise UpliftError(f"{clashing[0]!r} is the arm or the outcome, so it cannot be a feature too. Remove it.")
    y = numbers(roles.outcome, table[roles.outcome])
    if np.isnan(y).any():
        table, y = table.filter(~np.isnan(y)), y[~np.isnan(y)]
    labels, arm = _arms(roles.arm, table[roles.arm], arm_label(control))
    columns = [Column.learn(name, table[name]) for name in features]
    weight = bounded(table, roles.weight, "a weight above 0", np.inf)
    probability = bounded(table, None if observational else roles.probability, "a probability between 0 and 1", 1)
    target = numbers("", table[roles.transformed_outcome]) if roles.transformed_outcome and not observational else None
    cluster = _clusters(table, roles.cluster)
    fold = None if roles.fold is None else fold_numbers(roles.fold, table[roles.fold])

    rng = np.random.default_rng(seed)
    outcomes = np.unique(y)
    encoded = (column.encode(table[column.name]) for column in columns)
    rows = content_order(len(y), chain([arm, outcomes.searchsorted(y)], encoded, [weight, probability, cluster, fold]))
    if (cap := outcome_cap(y)) is not None:
        kept = cap / np.maximum(np.abs(y), cap)
        y, target = y * kept, None if target is None else target * kept
    weight = np.ones(len(y)) if weight is None else weight
    rows, chance = _thinned(rows, arm[rows], y[rows] != 0, max_rows or len(y), rng)
    arm, weight, cluster = arm[rows], weight[rows] / chance, None if cluster is None else cluster[rows]
    propensity, weight = _design(arm, weight, None if probability is None else probability[rows])
    if target is not None:  # where weights have taken over the design's probabilities, they leave the target
        target = target[rows] * (1 if probability is None else probability[rows] / propensity[np.arange(len(arm)), arm])
    sample = Sample(
        columns=columns,
        x=_encoded(columns, table, rows, np.float32 if may_round and len(rows) * len(columns) > MAX_DOUBLES else float),
        y=y[rows],
        arm=arm,
        propensity=propensity,
        weight=weight / weight.mean(),
        fold=_drawn_folds(arm, cluster, rng) if fold is None else fold[rows],
        cluster=cluster,
        transformed_outcome=target,
        is_binary=bool(np.isin(outcomes, (0, 1)).all()),
        is_observational=observational,
        seed=seed,
        offered=_offered(arm, table[roles.arm_set].to_numpy()[rows]) if roles.arm_set else None,
    )
    _require_spread(sample, labels)
    return sample, labels


def outcome_cap(y: np.ndarray) -> float | None:
    """The largest absolute outcome that is not extreme, or None where none is."""
    amounts = np.sort(np.abs(y[y != 0]))
    for place in range(max(len(amounts) - MAX_EXTREMES, MIN_SMALLER_RESPONSES), len(amounts)):
        smaller = amounts[:place]
        mean = smaller.sum() / (len(y) - len(amounts) + place)
        if amounts[place] > smaller[-1] and (amounts[place] - mean) ** 2 > smaller @ (smaller - mean):
            return float(smaller[-1])
    return None


def _arms(name: str, values: pa.ChunkedArray, control: str) -> tuple[list[str], np.ndarray]:
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if values.type == pa.string_view():
        values = values.cast(pa.large_string())
    if missing := pc.sum(values.is_null(nan_is_null=True)).as_py():
        raise UpliftError(f"{missing:,} units have no arm in {name!r}. Give them one or leave them out.")
    distinct = values.unique()
    if len(distinct) > MAX_ARMS:
        raise UpliftError(f"{name!r} has {len(distinct):,} values, and at most {MAX_ARMS} arms can be compared.")
    found = [arm_label(value) for value in distinct.to_pylist()]
    if control not in found:
        raise UpliftError(f"No unit with an outcome is in the control {control!r}. {name!r} holds {sorted(found)}.")
    labels = [control, *sorted(set(found) - {control})]
    if len(labels) == 1:
        raise UpliftError(f"Every unit is in the control {control!r}. Learning an effect needs treated units too.")
    return labels, np.array([labels.index(label) for label in found])[pc.index_in(values, distinct).to_numpy()]


def bounded(table: pa.Table, name: str | None, meaning: str, limit: float) -> np.ndarray | None:
    if name is None:
        return None
    values = numbers(name, table[name])
    if outside := int((~((values > 0) & (values < limit))).sum()):
        raise UpliftError(f"{name!r} must hold {meaning} for every unit, and {outside:,} have none. Leave them out.")
    return values


def _clusters(table: pa.Table, name: str | None) -> np.ndarray | None:
    if name is None or table[name].null_count == len(table):
        return None
    if table[name].null_count:
        raise UpliftError(f"{table[name].null_count:,} units have no cluster in {name!r}. Give each one of its own.")
    return group_numbers(table[name])


def group_numbers(ids: pa.ChunkedArray) -> np.ndarray:
    return pc.rank(ids.cast(pa.large_string()).combine_chunks(), tiebreaker="dense").to_numpy().astype(np.int64) - 1


def fold_numbers(name: str, values: pa.ChunkedArray) -> np.ndarray:
    folds = numbers(name, values)
    if not np.isin(folds, range(FOLDS)).all():
        raise UpliftError(f"{name!r} must hold a fold from 0 to {FOLDS - 1} for every unit.")
    return folds.astype(np.int64)


def content_order(count: int, keys: Iterable[np.ndarray | None]) -> np.ndarray:
    """The rows, sorted by a hash of their keys."""
    hashes = np.zeros(count, np.uint64)
    for key in (key for key in keys if key is not None):
        hashes ^= key.view(np.uint64)
        hashes ^= hashes >> np.uint64(32)
        hashes *= _MIXER
        hashes ^= hashes >> np.uint64(29)
    return np.argsort(hashes)


def _encoded(columns: Sequence[Column], table: pa.Table, rows: np.ndarray, dtype: type) -> np.ndarray:
    """One column at a time, so that a wide table is never held twice."""
    x: np.ndarray = np.empty((len(rows), len(columns)), dtype, order="F")
    for index, column in enumerate(columns):
        x[:, index] = column.encode(table[column.name])[rows].clip(np.finfo(dtype).min, np.finfo(dtype).max)
    return x


def _thinned(
    rows: np.ndarray, arm: np.ndarray, responded: np.ndarray, limit: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """About `limit` of the rows, shuffled, and their chances of being kept. Rare arms and responses stay whole."""
    group = 2 * arm + responded
    chance = kept_shares(np.bincount(group), limit)
    kept = rng.permutation(np.flatnonzero(rng.random(len(rows)) < chance[group]))
    return rows[kept], chance[group[kept]]


def kept_shares(sizes: np.ndarray, limit: int) -> np.ndarray:
    """How much of each group to keep so that `limit` units remain: the largest groups are cut to one size."""
    if sizes.sum() <= limit:
        return np.ones(len(sizes))
    ascending = np.sort(sizes)
    cap = np.max((limit - ascending.cumsum() + ascending) / np.arange(len(sizes), 0, -1))
    return np.minimum(1, cap / np.maximum(sizes, 1))


def _design(arm: np.ndarray, weight: np.ndarray, probability: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Every arm's probability for every unit, and the units' weights."""
    if probability is not None and arm.max() == 1:
        treated = np.where(arm == 1, probability, 1 - probability)
        return np.column_stack([1 - treated, treated]), weight
    shares = np.bincount(arm, weight) / weight.sum()
    if probability is not None:
        # The other arms' probabilities are unknown, so weights turn the design into one with fixed shares.
        shares = np.bincount(arm, weight) / np.bincount(arm, weight / probability)
        weight = weight * shares[arm] / probability
    return np.tile(shares / shares.sum(), (len(arm), 1)), weight


def _offered(arm: np.ndarray, arm_set: np.ndarray) -> np.ndarray:
    """For each unit and arm, whether any unit of the same arm set got it."""
    sets, own = np.unique(arm_set, return_inverse=True)
    is_drawn = np.zeros((len(sets), arm.max() + 1), bool)
    is_drawn[own, arm] = True
    return is_drawn[own]


def _drawn_folds(arm: np.ndarray, cluster: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """Dealt in turn within each arm, to whole clusters where there are any."""
    group = np.arange(len(arm)) if cluster is None else rng.permutation(cluster.max() + 1)[cluster]
    arm_of_group = np.full(group.max() + 1, MAX_ARMS, np.int8)
    arm_of_group[group] = arm
    folds = np.empty(len(arm_of_group), np.int64)
    folds[np.argsort(arm_of_group, kind="stable")] = np.arange(len(folds)) % FOLDS
    return folds[group]


def _require_spread(sample: Sample, labels: Sequence[str]) -> None:
    for arm, label in enumerate(labels):
        folds = sample.fold[sample.arm == arm]
        if len(folds) < MIN_UNITS_PER_ARM or len(np.unique(folds)) < 3:
            raise UpliftError(
                f"Arm {label!r} has {len(folds)} training units in {len(np.unique(folds))} folds, and learning needs "
                f"at least {MIN_UNITS_PER_ARM} in 3. Gather more units or clusters, or leave the arm out."
            )

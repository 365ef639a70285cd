"""A policy tree of at most two levels, found by exhaustive search and written as a SQL rule."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlglot import exp

MAX_FEATURES = 12  # those that explain most of the gain are searched
THRESHOLDS = 15
MIN_LEVEL_UNITS = 10  # a rarer level could name a person in the rule
MAX_LEVELS = 12
SPLIT_PENALTY = 0.005  # a split must add this share of what a perfect rule would gain, or the tree stays simpler
PRICES = 24
EXACT_DIGITS = 15  # that a double always holds


class Condition(NamedTuple):
    sql: exp.Expression
    holds: np.ndarray


class Split(NamedTuple):
    condition: int
    then: Split | int  # a leaf is the index of an action
    otherwise: Split | int


def policy_tree(
    features: pa.Table, actions: Sequence[str], gain: np.ndarray, usage: np.ndarray, depth: int, dialect: str
) -> str:
    """The rule with the most gain. Its value is an action's name.

    `gain` is units by actions, and `usage` limits by units by actions, as shares of each limit. The first action is
    the control. A rule that passes a limit counts as applied to the random share of its units that fits.
    """
    conditions = _conditions(features, gain)
    holds = np.column_stack([np.ones(len(gain), bool), *(one.holds for one in conditions)])
    gain_pairs, usage_pairs = _pair_sums(holds, gain), _pair_sums(holds, usage.sum(axis=0))
    penalty = max(SPLIT_PENALTY * gain.max(axis=1).sum(), np.abs(gain).sum() * 1e-6, 1e-300)
    trees = [_search(gain_pairs - price * usage_pairs, depth, penalty) for price in _prices(gain, usage.sum(axis=0))]

    def worth(tree: Split | int) -> float:
        chosen = np.arange(len(gain)), _apply(tree, holds)
        used = max([1.0, *(limit[chosen].sum() for limit in usage)])
        return float(gain[chosen].sum() / used - penalty * _splits(tree) / used)

    tree = max(dict.fromkeys(trees), key=worth)
    return _as_sql(tree, [exp.true(), *(one.sql for one in conditions)], actions).sql(dialect)


def _prices(gain: np.ndarray, usage: np.ndarray) -> list[float]:
    returns = (gain / np.where(usage > 0, usage, np.inf)).ravel()
    paying = returns[returns > 0]
    return [0.0, *np.quantile(paying, np.linspace(0.02, 0.98, PRICES))] if paying.size else [0.0]


def _pair_sums(holds: np.ndarray, amount: np.ndarray) -> np.ndarray:
    """[i, j, action]: the amount over the units for which conditions i and j hold. Condition 0 always holds."""
    matrix = holds.astype(np.float32)
    sums = np.zeros((holds.shape[1], holds.shape[1], amount.shape[1]))
    for action in np.flatnonzero(amount.any(axis=0)):
        sums[:, :, action] = (matrix * amount[:, [action]].astype(np.float32)).T @ matrix
    return sums


def _search(pairs: np.ndarray, depth: int, penalty: float) -> Split | int:
    def best_branches(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each root condition, the value of the best subtree on one side of it, and that subtree's condition."""
        value = sums.max(axis=2) + (sums[:, :1] - sums).max(axis=2) - (penalty if depth > 1 else np.inf)
        value[:, 0] = sums[:, 0].max(axis=1)
        return value.max(axis=1), value.argmax(axis=1)

    def subtree(sums: np.ndarray, condition: int) -> Split | int:
        then, otherwise = int(sums[condition].argmax()), int((sums[0] - sums[condition]).argmax())
        return Split(condition, then, otherwise) if condition else then

    others = pairs[:1] - pairs
    (inside, inside_split), (outside, outside_split) = best_branches(pairs), best_branches(others)
    value = inside + outside - penalty
    value[0] = pairs[0, 0].max()
    root = int(value.argmax())
    if root == 0:
        return int(pairs[0, 0].argmax())
    return Split(root, subtree(pairs[root], int(inside_split[root])), subtree(others[root], int(outside_split[root])))


def _apply(tree: Split | int, holds: np.ndarray) -> np.ndarray:
    if isinstance(tree, int):
        return np.full(len(holds), tree)
    return np.where(holds[:, tree.condition], _apply(tree.then, holds), _apply(tree.otherwise, holds))


def _splits(tree: Split | int) -> int:
    return 0 if isinstance(tree, int) else 1 + _splits(tree.then) + _splits(tree.otherwise)


def _as_sql(tree: Split | int, conditions: Sequence[exp.Expression], actions: Sequence[str]) -> exp.Expression:
    if isinstance(tree, int):
        return exp.Literal.string(actions[tree])
    case = exp.case()
    while isinstance(tree, Split):
        case, tree = case.when(conditions[tree.condition], _as_sql(tree.then, conditions, actions)), tree.otherwise
    return case.else_(_as_sql(tree, conditions, actions))


def _conditions(features: pa.Table, gain: np.ndarray) -> list[Condition]:
    centred = gain - gain.mean(axis=0)

    def explained(condition: Condition) -> float:
        share = condition.holds.mean()
        return float((centred[condition.holds].sum(axis=0) ** 2).sum() / (share * (1 - share)))

    best: list[tuple[float, list[Condition]]] = []
    for name in features.column_names:
        found = [one for one in _conditions_of(name, features[name], gain) if 0 < one.holds.mean() < 1]
        if found:
            best = sorted([*best, (max(map(explained, found)), found)], key=lambda one: -one[0])[:MAX_FEATURES]
    return [condition for _, found in best for condition in found]


def _conditions_of(name: str, values: pa.ChunkedArray, gain: np.ndarray) -> Iterator[Condition]:
    """As in SQL, a comparison with NULL does not hold."""
    column = exp.column(name, quoted=True)
    is_null = values.is_null().to_numpy()
    yield Condition(column.is_(exp.null()), is_null)
    if pa.types.is_integer(values.type) or pa.types.is_floating(values.type) or pa.types.is_decimal(values.type):
        x = values.cast(pa.float64(), safe=False).to_numpy()
        for threshold in _thresholds(x[np.isfinite(x)]):
            number = _number(threshold)
            yield Condition(column <= number, x <= threshold)
            if is_null.any():
                yield Condition(column > number, ~is_null & ~(x <= threshold))
    elif pa.types.is_boolean(values.type):
        yield Condition(column, values.fill_null(False).to_numpy())
    else:
        text = values.cast(pa.string())
        counts = sorted(pc.value_counts(text.drop_null()).to_pylist(), key=lambda one: (-one["counts"], one["values"]))
        common = [one for one in counts[:MAX_LEVELS] if one["counts"] >= MIN_LEVEL_UNITS]
        members = {one["values"]: pc.equal(text, one["values"]).fill_null(False).to_numpy() for one in common}
        groups = [(level,) for level in members]
        for action in range(1, gain.shape[1]):
            ranked = sorted(members, key=lambda level: -gain[members[level], action].mean())
            groups += [tuple(sorted(ranked[:size])) for size in range(2, len(ranked))]
        for group in dict.fromkeys(groups):
            levels = map(exp.Literal.string, group)
            yield Condition(column.isin(*levels), np.any([members[level] for level in group], axis=0))


def _number(value: float) -> exp.Expression:
    """DuckDB 1.5 can misread a long decimal by one bit, which would move all units that lie on the threshold."""
    written = np.format_float_positional(abs(value), trim="-")
    is_long = sum(map(str.isdigit, written)) > EXACT_DIGITS
    size = exp.Literal.number(f"{written}e0" if is_long else written)
    return exp.Neg(this=size) if value < 0 else size


def _thresholds(x: np.ndarray) -> list[float]:
    """Every value where there are few, else quantiles, rounded to as few digits as keep them apart."""
    distinct = np.unique(x)
    if len(distinct) <= THRESHOLDS + 1:
        return distinct[:-1].tolist()
    exact = np.unique(np.quantile(x, np.arange(1, THRESHOLDS + 1) / (THRESHOLDS + 1), method="lower"))
    roundings = (sorted({float(f"{value:.{digits}g}") for value in exact}) for digits in range(3, 18))
    return next(rounded for rounded in roundings if len(rounded) == len(exact))

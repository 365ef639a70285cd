"""What `evaluate` takes as a score: columns, arrays and models, all made columns of one table."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from uplift_engine.errors import UpliftError
from uplift_engine.tables import to_arrow

_UNNAMED = "score"


class Scored(NamedTuple):
    data: Any
    scores: list[str]  # columns
    by_arm: dict[str, dict[str, str]]  # for a model of several arms, the column that holds each arm's score


def with_scores(data: Any, score: Any, columns: Sequence[str]) -> Scored:
    """`columns` are the others that the evaluation reads."""
    named = _named(data, score)
    if all(_is_column(each) and name == str(each) for name, each in named.items()):
        return Scored(data, list(named), {})
    inputs = [name for each in named.values() for name in ([each] if _is_column(each) else _features(each))]
    table = to_arrow(data, [*columns, *inputs])  # once, as a lazy table's rows may come in another order each time
    added: dict[str, Any] = {}
    by_arm: dict[str, dict[str, str]] = {}
    for name, each in named.items():
        values = _values(name, each, table, data)
        if isinstance(values, dict):
            by_arm[name] = {arm: f"{name}: {arm}" for arm in values}
            added |= {by_arm[name][arm]: values[arm] for arm in values}
        else:
            added[name] = values
    if taken := [name for name in added if name in columns and added[name] != table[name]]:
        raise UpliftError(f"The score {taken[0]!r} has the name of a column. Name it, as in score={{'mine': ...}}.")
    return Scored(pa.table({name: table[name] for name in columns} | added), list(added), by_arm)


def _named(data: Any, score: Any) -> dict[str, Any]:
    if isinstance(score, Mapping):
        return {str(name): each for name, each in score.items()}
    scores = [] if score is None else list(score) if _is_several(data, score) else [score]
    named: dict[str, Any] = {}
    for each in scores:
        name = str(each) if _is_column(each) else _model(each).summary["learner"] if _model(each) else _UNNAMED
        if name in named and not _is_column(each):
            raise UpliftError(
                f"Two scores would be called {name!r}. Name them, as in score={{'old': ..., 'new': ...}}."
            )
        named[name] = each
    return named


def _is_several(data: Any, score: Any) -> bool:
    """A list of numbers is one score, unless they are the names of distinct columns."""
    if not isinstance(score, Iterable) or isinstance(score, str) or getattr(score, "ndim", 1) > 1:
        return False
    if not isinstance(score, list | tuple):
        return isinstance(next(iter(score), None), str) if hasattr(score, "__len__") else True
    if all(isinstance(each, Integral) for each in score):
        return len(set(score)) == len(score) and set(score) <= set(getattr(data, "columns", ()))
    return any(isinstance(each, Iterable) or _model(each) for each in score)


def _is_column(score: Any) -> bool:
    return isinstance(score, str | Integral)


def _model(score: Any) -> Any:
    model = getattr(score, "model_", score)
    return model if hasattr(model, "predict_outcomes") else None


def _features(score: Any) -> list[str]:
    return model.features if (model := _model(score)) else []


def _values(name: str, score: Any, table: pa.Table, data: Any) -> Any:
    """One column, or one for each arm."""
    if _is_column(score):
        return table[str(score)]
    if model := _model(score):
        if hasattr(model, "doses"):
            return pa.chunked_array([np.asarray(model.predict_marginal(table)) @ model.shares])
        return dict(zip(model.arms, model.predict(table).columns, strict=True))
    if hasattr(score, "iloc") and hasattr(data, "iloc") and not score.index.equals(data.index):
        raise UpliftError("The score's index is not the data's. Align them, or pass `.to_numpy()` to go by position.")
    mend = f"Pass a column's name, a fitted model, or one number for each of the {len(table):,} rows."
    try:
        values = np.asarray(score, dtype=float)
    except TypeError, ValueError:
        raise UpliftError(f"The score {name!r} is of type {type(score).__name__}, and no numbers. {mend}") from None
    if values.shape not in ((len(table),), (len(table), 1)):
        raise UpliftError(f"The score {name!r} has the shape {values.shape}. {mend}")
    return pa.chunked_array([values.ravel()])

"""Bases that are built of other estimators: pipelines that pick columns by name, and searches."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from uplift_engine.errors import UpliftError
from uplift_engine.learners.features import Column


def name_picker(estimator: Any) -> Any:
    """The outermost `ColumnTransformer` in an estimator, if it picks columns by their names or types."""
    parts = sorted(estimator.get_params().items(), key=lambda part: part[0].count("__"))
    picker = next((part for _, part in parts if hasattr(part, "transformers") and hasattr(part, "remainder")), None)
    choices = [columns for _, _, columns in picker.transformers] if picker else []
    return picker if any(callable(each) or isinstance(next(iter(np.ravel(each)), 0), str) for each in choices) else None


def named_frame(columns: Sequence[Column], x: np.ndarray) -> Any:
    """The features as the user knows them: under their names, with categories as text."""
    import pandas as pd

    def decoded(column: Column, values: np.ndarray) -> np.ndarray:
        if column.levels is None:
            return values
        return np.array([*column.levels, "(other)", np.nan], object)[np.nan_to_num(values, nan=-1).astype(int)]

    return pd.DataFrame({column.name: decoded(column, values) for column, values in zip(columns, x.T, strict=True)})


def settle_columns(picker: Any, frame: Any, own: int) -> None:
    """Of the frame's columns, the first `own` are the user's. The rest, such as the arm, must not be dropped."""
    features, added = frame.iloc[:, :own], list(frame.columns[own:])
    choices = [(name, step, each(features) if callable(each) else each) for name, step, each in picker.transformers]
    has_text = not features.select_dtypes(exclude="number").columns.empty
    if has_text and (empty := [name for name, _, each in choices if not np.size(each)]):
        raise UpliftError(f"The base's step {empty[0]!r} picks no column. Categories reach it as text: name them.")
    picker.transformers = choices + [("uplift", "passthrough", added)] * bool(added)


def chosen_estimator(fitted: Any) -> Any:
    """With each search replaced by what it chose, which is all that predicts."""
    if hasattr(fitted, "best_estimator_"):
        return chosen_estimator(fitted.best_estimator_)
    if hasattr(fitted, "steps"):
        fitted.steps = [(name, chosen_estimator(step)) for name, step in fitted.steps]
    return fitted

"""Tables whose rows are not yet one finished outcome for each unit."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from uplift_engine.conventions import FOLDS, LEAST_AT_HORIZON, MOST_CENSORED_FOR_EACH
from uplift_engine.errors import UpliftError
from uplift_engine.learners.features import Column, numbers
from uplift_engine.learners.preparation import bounded, content_order, group_numbers
from uplift_engine.learners.survival import Followed, Survival

_MOST_UNITS = 5_000_000  # that counted rows are expanded to


def with_survival_scores(
    table: pa.Table, features: Sequence[str], roles: Followed, horizon: float | None, cluster: str | None
) -> pa.Table:
    """Replaces whether the event was seen by a score for the event within the horizon."""
    if not (roles.duration and horizon and horizon > 0):
        raise UpliftError("`duration` and `horizon` go together: how long each unit was watched, and a time above 0.")
    event, duration = (numbers(name, table[name]) for name in (roles.event, roles.duration))
    is_watched = ~np.isnan(event) & (duration >= 0) & table[roles.arm].is_valid().to_numpy()
    table, event, duration = table.filter(is_watched), event[is_watched], duration[is_watched]
    if not np.isin(event, (0, 1)).all():
        raise UpliftError(f"{roles.event!r} must be 1 where the event was seen, and 0 where it was not. Recode it.")
    arm = group_numbers(table[roles.arm])
    reached, censored = (np.bincount(arm, rows) for rows in (duration >= horizon, (duration < horizon) & (event == 0)))
    if ((censored > 0) & (reached < np.maximum(LEAST_AT_HORIZON, censored / MOST_CENSORED_FOR_EACH))).any():
        raise UpliftError(
            f"In one arm only {reached.min():,.0f} units reached the horizon of {horizon:g}. Choose a shorter one."
        )
    encoded = (Column.learn(name, table[name]).encode(table[name]) for name in features)
    drawn = (
        group_numbers(table[cluster])
        if cluster
        else content_order(len(table), [arm, event, duration, *encoded]).argsort()
    )
    numbered = table.set_column(table.column_names.index(roles.arm), roles.arm, [arm])
    scores, _ = Survival(numbered, features, roles, horizon, drawn % FOLDS).scores(numbered, drawn % FOLDS)
    return table.set_column(table.column_names.index(roles.event), roles.event, [scores])


def with_counts_expanded(table: pa.Table, features: Sequence[str], roles: Sequence[str], weight: str) -> pa.Table:
    """Where each row counts like units, a row for each. Sampled units would often agree in their `roles` too."""
    counts = bounded(table, weight, "a weight above 0", np.inf)
    assert counts is not None
    kinds, rows = (len(table.group_by(names).aggregate([])) for names in (features, [*features, *roles]))
    if rows < len(table) or rows - kinds < min(20, rows / 2) or (counts % 1).any():
        return table
    each = np.ceil(counts * min(1, _MOST_UNITS / counts.sum())).astype(int)
    table = table.set_column(table.column_names.index(weight), weight, [counts / each])
    return table.take(np.arange(len(table)).repeat(each))

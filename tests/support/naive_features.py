"""Features by plain loops over units, as a reference for the macros."""

import numpy as np
import pandas as pd

DAY = pd.Timedelta(days=1)
AGGREGATES = {
    "events": "count",
    "kinds": "count_distinct(kind)",
    "total": "sum(amount)",
    "average": "mean(amount)",
    "least": "min(amount)",
    "most": "max(amount)",
    "idle": "days_since_last",
    "refunds": {"measure": "count", "where": "amount < 0"},
}


def event_features(assignments, events, windows):
    """`assignments` has id and at; `events` has id, at, kind and amount."""
    by_unit = dict(list(events.groupby("id")))
    rows = []
    for unit, assigned_at in zip(assignments["id"], assignments["at"], strict=True):
        own, row = by_unit.get(unit, events[:0]), {}
        for days in windows:
            seen = own[(own["at"] < assigned_at) & (own["at"] >= assigned_at - days * DAY)]
            values = {
                "events": len(seen),
                "kinds": seen.kind.nunique(),
                "total": seen.amount.sum(),
                "average": seen.amount.mean(),
                "least": seen.amount.min(),
                "most": seen.amount.max(),
                "idle": (assigned_at - seen["at"].max()) / DAY if len(seen) else np.nan,
                "refunds": (seen.amount < 0).sum(),
            }
            row |= {f"{name}_{days}d": value for name, value in values.items()}
        rows.append(row)
    return pd.DataFrame(rows, dtype=float)

"""What is read off a model once, when it is trained."""

from typing import TYPE_CHECKING, Any

import numpy as np

from uplift_engine.engines.rows import Rows

if TYPE_CHECKING:
    from uplift_engine.learners.model import UpliftModel

DRIFT_BINS = 10
DRIFT_LEVELS = 20


def facts_of(model: UpliftModel, is_deciding: bool) -> list[dict[str, Any]]:
    """Importance, rules, coefficients, what `auto` chose, and the bins that drift is measured in."""
    facts = [
        {"kind": "importance", "arm": row["arm"], "name": row["feature"], "value": row["importance"]}
        for row in model.feature_importance().to_pylist()
    ]
    read, units = model.summary["rows_used"], model.summary["rows"]
    if read < units:
        facts.append({"kind": "sample", "name": "share of training units used", "value": read / units, "units": read})
    for arm, details in model.summary["arms"].items():
        listed = {
            "rule": [{"name": r["rule"], "value": r["effect"], "units": r["units"]} for r in details.get("rules", ())],
            "coefficient": [
                {"name": c["term"], "value": c["estimate"], "se": c["se"]} for c in details.get("coefficients", ())
            ],
            "weight": [{"name": name, "value": weight} for name, weight in details.get("weights", {}).items()],
            "term": [{"name": name} for name in details.get("terms", ())],
            "chosen": [{"name": details["chosen"], "value": details.get("held_out_z")}] if "chosen" in details else [],
        }
        facts += [{"kind": kind, "arm": arm, **row} for kind, rows in listed.items() for row in rows]
    subjects: list[tuple[str, str, str, Any, np.ndarray]] = [
        ("score", model.summary["learner"], arm, None, values)
        for arm, values in zip(model.arms, model.typical_effects.T, strict=True)
    ]
    if is_deciding:
        subjects += [
            ("feature", c.name, "", c.levels, values) for c, values in zip(model.columns, model.typical.T, strict=True)
        ]
    for kind, name, arm, levels, values in subjects:
        subject = {"kind": f"{kind}_bin", "name": name, "arm": arm, "units": model.summary["rows"]}
        facts += [subject | {"bin": number} | row for number, row in enumerate(_bins(values, levels))]
    return facts


def _bins(quantiles: np.ndarray, levels: Any) -> list[dict[str, Any]]:
    """Missing values, then whatever fits no other bin, then ranges or the commonest levels. `value` is the share."""
    known, counts = np.unique(quantiles[~np.isnan(quantiles)], return_counts=True)
    bins: list[dict[str, Any]] = []
    if levels is not None:
        commonest = [i for i in np.argsort(-counts, kind="stable") if known[i] < len(levels)][:DRIFT_LEVELS]
        bins = [{"level": levels[int(known[i])], "value": counts[i]} for i in commonest]
    elif len(known):
        reached = np.searchsorted(counts.cumsum(), np.arange(1, DRIFT_BINS) / DRIFT_BINS * counts.sum())
        common = np.flatnonzero(counts >= counts.sum() / DRIFT_BINS)
        last = np.intersect1d(np.r_[reached, common - 1], np.arange(len(known) - 1))
        edges, sizes = (known[last] + known[last + 1]) / 2, np.add.reduceat(counts, np.r_[0, last + 1])
        ends = zip([None, *edges.tolist()], [*edges.tolist(), None], sizes, strict=True)
        bins = [{"low": low, "high": high, "value": size} for low, high, size in ends]
    others = [{"value": len(quantiles) - counts.sum()}, {"value": counts.sum() - sum(each["value"] for each in bins)}]
    return [each | {"value": float(each["value"] / len(quantiles))} for each in others + bins]


def newest(model: Rows, columns: str) -> list[dict[str, Any]]:
    """The stored models of the latest version, the deciding one first."""
    latest = "model_version = (select max(model_version) from frame)"
    return model.query(f"select {columns} from frame where {latest} order by position").to_pylist()

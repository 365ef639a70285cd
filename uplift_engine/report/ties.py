"""The groups of a ranking: its tenths, but for tied scores, which no cut can tell apart."""

from collections.abc import Sequence
from math import isclose

from uplift_engine.report.findings import Row


def distinct_groups(buckets: Sequence[Row], curve: Sequence[Row]) -> list[Row]:
    """Rows of `uplift_bucket_effects`, each with the shares at which it starts and ends.

    A cut through tied units takes the same fraction of each, so all tenths within one tie hold that tie's estimate.
    """
    tenths = [row | {"start": i / len(buckets), "end": (i + 1) / len(buckets)} for i, row in enumerate(buckets)]
    groups: list[Row] = []
    for row, following in zip(tenths, [*tenths[1:], None], strict=True):
        last = groups[-1] if groups else None
        if last and _same(last["mean_score"], row["mean_score"]) and _same(last["effect"], row["effect"]):
            last["end"] = row["end"]
        elif last and following and (edge := _edge_between_ties(last, row, following, curve)):
            last["end"] = following["start"] = edge
        else:
            groups.append(row)
    return groups


def _edge_between_ties(above: Row, tenth: Row, below: Row, curve: Sequence[Row]) -> float | None:
    """Where one tie ends and the next begins, if the tenth holds nothing else."""
    if not all(_same(each["mean_score"], each["score_threshold"]) for each in (above, below)):
        return None
    inside = [row for row in curve if tenth["start"] + 1e-9 < row["share"] < tenth["end"] + 1e-9]
    higher = [row["share"] for row in inside if _same(row["score_threshold"], above["mean_score"])]
    lower = [row for row in inside if _same(row["score_threshold"], below["mean_score"])]
    return max(higher, default=tenth["start"]) if len(higher) + len(lower) == len(inside) else None


def _same(first: float | None, second: float | None) -> bool:
    return first == second or (first is not None and second is not None and isclose(first, second, rel_tol=1e-9))

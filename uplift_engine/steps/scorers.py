"""Which stored model scores which units, and the columns that they give."""

from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from uplift_engine.engines.rows import ID
from uplift_engine.learners import storage
from uplift_engine.learners.cross_fitting import FoldModels

KEYS = {"unit_id": ID, "round": pa.string(), "split": pa.string()}
NUMBERS = ("uplift", "outcome_control", "outcome_treated", "uplift_low", "uplift_high")
VERSION = {"model_version": pa.int32(), "built_at": pa.timestamp("us")}


class Scorer(NamedTuple):
    """A model, and the units that it scores: those of the audience, of the experiment, or of one of its folds."""

    model: Any
    scores_audience: bool
    scores_experiment: bool
    fold: int | None = None
    split: str | None = None  # replaces the experiment's units' own

    def units(self, rows: pa.Table) -> pa.Table:
        if self.scores_audience != self.scores_experiment:
            rows = rows.filter((pc.field("split") == "audience") == self.scores_audience)
        if self.fold is not None:
            rows = rows.filter(pc.field("fold") == self.fold)
        if self.split:
            labels = pc.if_else(pc.equal(rows["split"], "audience"), "audience", self.split)
            rows = rows.set_column(rows.column_names.index("split"), "split", labels)
        return rows


def scorers(final: Any, held_out: Any) -> list[Scorer]:
    """`final` decides. Where it has seen every unit, `held_out` is the model or the fold models that are judged.

    A cross-fitted unit gets two scores: its fold model's, as `holdout`, and the final model's, as `final`.
    """
    if held_out is None:
        return [Scorer(final, True, True)]
    if not isinstance(held_out, FoldModels):
        return [Scorer(final, True, False), Scorer(held_out, False, True)]
    folds = [Scorer(model, False, True, fold, "holdout") for fold, model in enumerate(held_out.models)]
    return [Scorer(final, True, True, split="final"), *folds]


def stored_scorers(row: dict[str, Any]) -> list[Scorer]:
    """Of one row of `<experiment>_model`."""
    final, held_out = (row[name] and storage.restore(row[name]) for name in ("artifact", "held_out_artifact"))
    return scorers(final, held_out)

"""The whole learner run again without each fold, so that every unit gets a score made without it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from uplift_engine.conventions import FOLDS


@dataclass(frozen=True, eq=False)
class FoldModels[Model]:
    models: Sequence[Model]  # the one at place k never saw fold k


def without_each_fold[Model](rows: pa.Table, learn: Callable[[pa.Table], Model]) -> FoldModels[Model]:
    """Nothing is shared between the fits: a term or a penalty chosen on all folds would leak each one's outcomes."""
    return FoldModels([learn(rows.filter(pc.field("fold") != fold)) for fold in range(FOLDS)])

"""The whole learner run again without each fold, so that every unit gets a score made without it."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from uplift_engine.conventions import FOLDS
from uplift_engine.learners.folds import ROWS_FOR_THREADS, one_blas_thread

_FEWEST_ROWS_FOR_PAIRS = 20_000  # on fewer, two fits only wait for each other's turn in the interpreter
_MOST_VALUES_FOR_PAIRS = 10_000_000


@dataclass(frozen=True, eq=False)
class FoldModels[Model]:
    models: Sequence[Model]  # the one at place k never saw fold k


def with_and_without_each_fold[Model](
    rows: pa.Table, learn: Callable[[pa.Table], Model], is_thread_safe: bool
) -> tuple[Model, FoldModels[Model]]:
    """The model of all rows and the fold models, two at a time where a fit has no threads of its own."""
    is_small = len(rows) < ROWS_FOR_THREADS and len(rows) * rows.num_columns <= _MOST_VALUES_FOR_PAIRS
    if not (is_thread_safe and is_small and len(rows) >= _FEWEST_ROWS_FOR_PAIRS):
        return learn(rows), without_each_fold(rows, learn)
    with one_blas_thread(), ThreadPoolExecutor(2) as threads:
        whole, *others = threads.map(learn, [rows, *(_without(rows, fold) for fold in range(FOLDS))])
    return whole, FoldModels(others)


def without_each_fold[Model](rows: pa.Table, learn: Callable[[pa.Table], Model]) -> FoldModels[Model]:
    """Nothing is shared between the fits: a term or a penalty chosen on all folds would leak each one's outcomes."""
    return FoldModels([learn(_without(rows, fold)) for fold in range(FOLDS)])


def _without(rows: pa.Table, fold: int) -> pa.Table:
    return rows.filter(pc.field("fold") != fold)

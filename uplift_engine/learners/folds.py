"""Fits that leave out one fold each, side by side where that pays."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from uplift_engine.learners.sample import Sample

T = TypeVar("T")
ROWS_FOR_THREADS = 100_000  # on shorter arrays NumPy hardly lets go of the interpreter


def for_each_fold(sample: Sample, fit: Callable[[int], T]) -> dict[int, T]:
    if len(sample) < ROWS_FOR_THREADS:
        return {fold: fit(fold) for fold in sample.folds}
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"), ThreadPoolExecutor(os.cpu_count()) as threads:
        return dict(zip(sample.folds, threads.map(fit, sample.folds), strict=True))

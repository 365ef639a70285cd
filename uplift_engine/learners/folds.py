"""Fits that leave out one fold each, side by side where that pays."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController

from uplift_engine.learners.sample import Sample

ROWS_FOR_THREADS = 100_000  # on shorter arrays NumPy hardly lets go of the interpreter
_pools = cache(ThreadpoolController)


def one_blas_thread() -> AbstractContextManager[object]:
    """A search is many short products, on which BLAS's threads only wait for each other."""
    return _pools().limit(limits=1, user_api="blas")


def for_each_fold[T](sample: Sample, fit: Callable[[int], T]) -> dict[int, T]:
    if len(sample) < ROWS_FOR_THREADS:
        return {fold: fit(fold) for fold in sample.folds}
    with one_blas_thread(), ThreadPoolExecutor(os.cpu_count()) as threads:
        return dict(zip(sample.folds, threads.map(fit, sample.folds), strict=True))

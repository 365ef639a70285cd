"""A forked process inherits libraries' pools of threads without the threads, and would wait for them for ever."""

import os
from functools import cache

from threadpoolctl import ThreadpoolController

from uplift_engine.errors import UpliftError

_SOFT_PAUSE = 1  # OpenMP's `omp_pause_soft`
_first_jax_process = cache(os.getpid)


def end_openmp_threads_before_forks() -> None:
    """Parent and child then each start new ones. Only GNU's runtime needs this."""

    def pause() -> None:
        for library in ThreadpoolController().select(prefix="libgomp").lib_controllers:
            if hasattr(library.dynlib, "omp_pause_resource_all"):  # since GCC 9
                library.dynlib.omp_pause_resource_all(_SOFT_PAUSE)

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=pause)


def require_own_jax() -> None:
    if _first_jax_process() != os.getpid():
        raise UpliftError(
            "JAX cannot run in a process that was forked after a network was fitted. "
            "Start workers with multiprocessing.get_context('spawn'), or with joblib."
        )

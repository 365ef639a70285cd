"""Whom to treat, with what, and how sure that is."""

from importlib import import_module
from typing import Any

__version__ = "0.4.0"

# Imported on first use, so that the command line starts without loading Ibis or LightGBM.
_HOMES = {
    "analyze": "uplift_engine.api.analysis",
    "charts": "uplift_engine.api.charts",
    "evaluate": "uplift_engine.api.evaluation",
    "fit": "uplift_engine.api.fitting",
    "load": "uplift_engine.api.fitting",
    "UpliftError": "uplift_engine.errors",
    "UpliftEstimator": "uplift_engine.api.estimator",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

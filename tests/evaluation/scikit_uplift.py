"""scikit-uplift's metrics, as an oracle. They import a function that scikit-learn no longer has."""

from unittest.mock import patch

import numpy as np

with patch("sklearn.utils.extmath.stable_cumsum", lambda values: np.cumsum(values, dtype=float), create=True):
    from sklift import metrics

__all__ = ["metrics"]

"""The small solvers under `auto`, against independent references."""

import numpy as np
import pytest
from scipy.optimize import nnls
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from uplift_engine.learners import ridge
from uplift_engine.learners.blending import convex_weights, non_negative_weights


@pytest.mark.parametrize("seed", range(10))
def test_non_negative_weights_equal_scipys_on_nearly_equal_models(seed):
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=(200, 1))
    design, target = shared + 0.02 * rng.normal(size=(200, 6)), shared[:, 0] + 0.05 * rng.normal(size=200)
    found = non_negative_weights(design.T @ design, design.T @ target)
    np.testing.assert_allclose(found, nnls(design, target)[0], atol=1e-7)


def test_independent_errors_are_blended_by_their_precision():
    errors = np.random.default_rng(0).normal(size=(2, 100_000)) * [[1], [2]]
    assert convex_weights(errors, np.ones(100_000)) == pytest.approx([0.8, 0.2], abs=0.01)


def test_ridge_is_the_posterior_mean_of_a_gaussian_process():
    rng, units = np.random.default_rng(0), 40
    x = rng.normal(size=(units, 3))
    x -= x.mean(axis=0)
    y, design = 2 + x @ [0.5, 0, -0.2] + rng.normal(size=units), np.column_stack([np.ones(units), x])
    coefficients, evidence = ridge.posterior(design.T @ design, design.T @ y)

    centred, covariances = y - y.mean(), [np.eye(units) + size / units * x @ x.T for size in ridge.SIZES]
    logs = ridge.LOG_SIZE_PRIOR + [multivariate_normal(cov=each).logpdf(centred) for each in covariances]
    means = [centred - np.linalg.solve(each, centred) for each in covariances]
    assert evidence == pytest.approx(logsumexp(logs) - multivariate_normal(cov=np.eye(units)).logpdf(centred))
    np.testing.assert_allclose(design @ coefficients, y.mean() + np.exp(logs - logsumexp(logs)) @ means)

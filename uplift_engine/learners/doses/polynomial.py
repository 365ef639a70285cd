"""Effects that depend on the features, times a spline or a polynomial in the dose."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from uplift_engine.learners.doses.learner import DoseLearner
from uplift_engine.learners.doses.residuals import Curve, Residuals
from uplift_engine.learners.functions import Function, Product, combine
from uplift_engine.learners.learner import require_choice, require_count
from uplift_engine.learners.neural.layers import Interpolated
from uplift_engine.learners.nuisance import outlier_share
from uplift_engine.learners.sparse.search import Problem, Search
from uplift_engine.learners.sparse.terms import Terms

POINTS_BETWEEN_DOSES = 32
LOG_OFFSETS = (3.0, 1.0, 0.3)  # in steps from the lowest dose to the next
PENALTY_PER_PIECE = 4.0  # in log likelihood, times two
ROUNDS = (3, 2)  # of the search for terms, in each sweep over the shapes


@dataclass
class DosePolynomial(DoseLearner):
    """`degree` is the polynomial's, or the most pieces of a natural cubic spline, whose scale the data choose."""

    basis: str = "spline"
    degree: int = 4
    max_rows: int = 400_000

    def check(self) -> None:
        require_choice("basis", self.basis, ("spline", "polynomial"))
        require_count("degree", self.degree, 1, 10)

    def learn_curve(self, residuals: Residuals) -> Curve:
        curve = self.fitted(residuals, self.shapes(residuals, least_pieces=2))
        # Responses that differ need more pieces than their average does.
        return self.fitted(residuals, self.shapes(residuals, self.degree)) if curve.details["terms"] else curve

    def fitted(self, residuals: Residuals, shapes: list[Interpolated]) -> Curve:
        sample = residuals.sample
        factors = np.array([residuals.residual(np.interp(residuals.dose, each.knots, each.values)) for each in shapes])

        def curve(models: list[Terms]) -> Function:
            pairs = zip(models, shapes, strict=True)
            return combine((residuals.scale, Product([model.function(), shape])) for model, shape in pairs)

        whole = [Terms(float(np.average(factor * residuals.y, weights=sample.weight))) for factor in factors]
        for rounds in ROUNDS:
            whole = _sweep(residuals, factors, whole, sample.weight, rounds)
        folds = {
            fold: curve(_sweep(residuals, factors, whole, sample.weight * (sample.fold != fold), 0))
            for fold in sample.folds
        }
        names = {bins: column.name for bins, column in zip(sample.bins, sample.columns, strict=True)}
        terms = {" * ".join(names[each.bin] for each in path) for model in whole for path in model.paths()}
        return Curve(
            curve(whole), folds, {"chosen": self.basis if terms else "average response", "terms": sorted(terms)}
        )

    def shapes(self, residuals: Residuals, least_pieces: int) -> list[Interpolated]:
        """The basis, turned so that its residuals are orthonormal: first the average response, then ever rougher ones.

        Most units' responses are a multiple of the average one, so few terms are left for the other shapes.
        """
        grid, root = residuals.grid, np.sqrt(residuals.sample.weight)
        steps = np.arange((len(grid) - 1) * POINTS_BETWEEN_DOSES + 1) / POINTS_BETWEEN_DOSES
        points = np.interp(steps, np.arange(len(grid)), grid)

        def residuals_of(curves: np.ndarray) -> np.ndarray:
            return np.column_stack([residuals.residual(np.interp(residuals.dose, points, c)) * root for c in curves.T])

        def penalised_loss(option: tuple[np.ndarray, np.ndarray]) -> float:
            design = residuals_of(option[1])
            missed = residuals.y * root - design @ np.linalg.lstsq(design, residuals.y * root)[0]
            return residuals.effective_units * np.log(missed @ missed + 1e-12) + PENALTY_PER_PIECE * design.shape[1]

        scale, basis = min(self.options(grid, points, least_pieces), key=penalised_loss)
        axes, sizes, turn = np.linalg.svd(residuals_of(basis) / np.linalg.norm(root), full_matrices=False)
        kept = sizes > sizes[0] * 1e-6
        wanted = np.column_stack([residuals.y * root, residuals_of(_powers(scale, basis.shape[1]))])
        turned = basis @ (turn[kept].T / sizes[kept]) @ np.linalg.qr(axes[:, kept].T @ wanted)[0]
        return [Interpolated(residuals.dose_input, points, each) for each in turned.T]

    def options(self, grid: np.ndarray, points: np.ndarray, least: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Scales of the dose, each with a basis on it. A logarithm lets few pieces rise steeply and then stay level."""
        from scipy.interpolate import CubicSpline

        most = min(self.degree, len(grid) - 1)
        if self.basis == "polynomial":
            yield points, _powers(points, most)
            return
        in_steps = (points - grid[0]) / (grid[1] - grid[0])
        for scale in (points, *(np.log1p(in_steps / offset) for offset in LOG_OFFSETS)):
            for pieces in range(min(least, most), most + 1):
                knots = scale[np.linspace(0, len(grid) - 1, pieces + 1).round().astype(int) * POINTS_BETWEEN_DOSES]
                yield scale, CubicSpline(knots, np.eye(pieces + 1)[:, 1:], bc_type="natural")(scale)


def _powers(scale: np.ndarray, degree: int) -> np.ndarray:
    return np.polynomial.legendre.legvander(np.interp(scale, scale[[0, -1]], [-1, 1]), degree)[:, 1:]


def _sweep(
    residuals: Residuals, factors: np.ndarray, start: list[Terms], weight: np.ndarray, rounds: int
) -> list[Terms]:
    """Fits each shape's effect in turn to what the others leave."""
    sample, models = residuals.sample, []
    outliers = 0.0 if sample.is_binary else outlier_share(sample.y)
    left = residuals.y - sum(factor * model.values() for factor, model in zip(factors, start, strict=True))
    for factor, model in zip(factors, start, strict=True):
        target = left + factor * model.values()
        problem = Problem(target, weight, factor, outlier_share=outliers, cluster=sample.cluster)
        search = Search(residuals.space, problem, model.copy()).grow(rounds).uncap()
        left = target - factor * search.values()
        models.append(search.model)
    return models

"""The definitions, computed unit by unit in NumPy with no thought for speed."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Reference:
    score: np.ndarray
    treated: np.ndarray
    control: np.ndarray
    outcome: np.ndarray
    probability: np.ndarray | float = 1.0
    outcome_control: np.ndarray | float = 0.0
    outcome_treated: np.ndarray | float = 0.0

    def __post_init__(self):
        self.n = len(self.score)
        self.w1, self.w0 = self.treated / self.probability, self.control / self.probability
        ordered = np.sort(self.score)
        self.above = self.n - np.searchsorted(ordered, self.score, "right")
        self.tied = self.n - np.searchsorted(ordered, self.score, "left") - self.above

    def top(self, share):
        """The fraction of each unit that is in the top share."""
        return np.clip((share * self.n - self.above) / self.tied, 0, 1)

    def means(self, part):
        return [np.average(self.outcome, weights=part * w) for w in (self.w1, self.w0)]

    def lift(self, part):
        return np.subtract(*self.means(part)) if part @ self.w1 > 1e-9 and part @ self.w0 > 1e-9 else np.nan

    def qini(self, part):
        return self.lift(part) * (part @ self.w1) * self.treated.sum() / self.w1.sum()

    def fixed_ratio_qini(self, part):
        return (part * self.outcome) @ (self.w1 / self.w1.sum() - self.w0 / self.w0.sum())

    def doubly_robust(self, part=1.0):
        """Scores whose mean over `part` is the adjusted effect there."""
        part = part * np.ones(self.n)
        scores = np.zeros(self.n)
        for sign, w, predicted in ((1, self.w1, self.outcome_treated), (-1, self.w0, self.outcome_control)):
            residual = self.outcome - predicted
            level = np.average(residual, weights=part * w)
            scores += sign * (predicted + level + w * (residual - level) * part.sum() / (part @ w))
        return scores

    def adjusted(self, part):
        return np.average(self.doubly_robust(part), weights=part)

    def toc(self):
        """At every k from 1 to n."""
        scores = self.doubly_robust()
        _, block = np.unique(-self.score, return_inverse=True)
        shared = (np.bincount(block, scores) / np.bincount(block))[np.sort(block)]
        return np.cumsum(shared) / np.arange(1, self.n + 1) - scores.mean()

    def areas(self):
        toc, everyone = self.toc(), np.ones(self.n)
        order = np.argsort(-self.score)
        ends = np.unique(self.above + self.tied)
        running = [np.cumsum(x[order])[ends - 1] for w in (self.w1, self.w0) for x in (w * self.outcome, w)]
        with np.errstate(all="ignore"):
            excess = np.nan_to_num(running[0] / running[1] - running[2] / running[3] - self.lift(everyone))
        shares = np.r_[0, ends / self.n]
        return {
            "autoc": toc.mean(),
            "rate_qini": np.mean(toc * np.arange(1, self.n + 1) / self.n),
            "auuc": np.trapezoid(shares * np.r_[0, excess], shares),
        }


def causalml_areas(score, treated, outcome):
    """causalml's `auuc_score` and `qini_score` for untied scores."""
    order = np.argsort(-score)
    t, y, k = treated[order], outcome[order], np.arange(len(score) + 1)
    n1, n0, s1, s0 = np.cumsum(t), np.cumsum(1 - t), np.cumsum(t * y), np.cumsum((1 - t) * y)

    def filled(values):
        values = np.r_[0, values]
        return np.interp(k, k[~np.isnan(values)], values[~np.isnan(values)])

    with np.errstate(all="ignore"):
        gain, qini = k * filled(s1 / n1 - s0 / n0), filled(s1 - s0 * n1 / n0)
    return np.mean(gain / abs(gain[-1])), np.mean((qini - k * qini[-1] / k[-1]) / abs(qini[-1]))

"""A sum of terms, each a curve of one feature times another such sum."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from uplift_engine.learners.functions import Clip, Function, Lookup, Product, combine
from uplift_engine.learners.sparse.curves import Curves


@dataclass(eq=False)
class Terms:
    offset: float = 0.0
    terms: list[Term] = field(default_factory=list)

    def values(self) -> np.ndarray | float:
        total: np.ndarray | float = self.offset
        for term in self.terms:
            total += term.values()
        return total

    def function(self) -> Function:
        return combine(((1, term.function()) for term in self.terms), self.offset)

    def copy(self) -> Terms:
        terms = [replace(term, curve=term.curve.copy(), times=term.times.copy()) for term in self.terms]
        return Terms(self.offset, terms)

    def walk(self, factor: np.ndarray, path: tuple[Curves, ...] = ()) -> Iterator[Place]:
        for term in self.terms:
            yield Place(self, term, factor, (*path, term.feature))
            if term.times.terms:
                yield from term.times.walk(factor * term.curve_values(), (*path, term.feature))

    def paths(self) -> list[tuple[Curves, ...]]:
        """The features of each term, outermost first."""
        return [(term.feature, *rest) for term in self.terms for rest in [(), *term.times.paths()]]


@dataclass(eq=False)
class Term:
    feature: Curves
    curve: np.ndarray
    log_odds: float  # before seeing the data, that the term belongs in the model
    times: Terms = field(default_factory=lambda: Terms(1.0))
    support: float = np.inf  # the same odds, after seeing the data

    def curve_values(self) -> np.ndarray:
        return self.feature.at_units(self.curve)

    def values(self) -> np.ndarray:
        if self.times.terms:
            return self.curve_values() * self.times.values()
        return self.feature.at_units(self.curve * self.times.offset)

    def function(self) -> Function:
        if not self.times.terms:
            return Lookup(self.feature.bin, self.curve * self.times.offset)
        # Two rare bins that no training unit has together could multiply to anything.
        seen = self.values()
        product = Product([Lookup(self.feature.bin, self.curve), self.times.function()])
        return Clip(product, float(seen.min()), float(seen.max()))


@dataclass(frozen=True)
class Place:
    """A term, the sum that holds it, and what multiplies that sum at each unit."""

    holder: Terms
    term: Term
    factor: np.ndarray
    path: tuple[Curves, ...]

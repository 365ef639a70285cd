"""Compiles a stored model to plain SQL, which gives the scores that Python gives."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import batched
from typing import Any

import numpy as np

from uplift_engine.errors import UpliftError
from uplift_engine.learners import functions as f
from uplift_engine.learners.boosting import BoostedTrees
from uplift_engine.learners.features import MICROSECONDS_A_DAY, Column
from uplift_engine.learners.trees.fitted import Trees
from uplift_engine.sql import quote, text

MAX_CHARACTERS = 5_000_000
_TREES_A_SELECT = 200  # PostgreSQL selects at most 1,664 columns
_COLUMN = re.compile(r"\buplift__\d+\b")

# An output column: a function, or SQL with a `{}` for each of the functions after it.
Output = f.Function | tuple[str, Sequence[f.Function]]


class NotCompilable(UpliftError):
    pass


def select_functions(
    columns: Sequence[Column], outputs: Mapping[str, Output], source: str, keep: Sequence[str] = ()
) -> str:
    """A select of the `keep` columns of `source`, which also holds the features, and of the outputs."""
    templates = {name: ("{}", [each]) if isinstance(each, f.Function) else each for name, each in outputs.items()}
    compiler = _Compiler(columns, [function for _, functions in templates.values() for function in functions])
    final = [
        f"{template.format(*map(compiler.use, functions))} as {quote(name)}"
        for name, (template, functions) in templates.items()
    ]
    kept = list(map(quote, keep))
    selects, needed = [], set(_COLUMN.findall(" ".join(final))) & compiler.names
    for _, layer in sorted(compiler.layers.items(), reverse=True):  # each passes on only what a later one reads
        needed -= set(layer)
        selects.append(kept + sorted(needed) + [f"\n{sql} as {name}" for name, sql in layer.items()])
        needed |= {name for sql in layer.values() for name in _COLUMN.findall(sql)} & compiler.names
    sql = f"select {', '.join(selects.pop() if selects else [*kept, '1 as uplift__one'])} from {source}"
    for number, listed in enumerate(reversed(selects)):
        sql = f"select {', '.join(listed)} from (\n{sql}\n) as layer_{number}"
    return f"select {', '.join(kept + final)} from (\n{sql}\n) as computed"


class _Compiler:
    """A function that several others use becomes a column of an inner select; the rest are written in place."""

    def __init__(self, columns: Sequence[Column], roots: Sequence[f.Function]) -> None:
        self.columns, self.characters = columns, 0
        self.layers: dict[tuple[float, int], dict[str, str]] = defaultdict(dict)
        self.names: set[str] = set()
        self._uses: Counter[f.Function] = Counter()
        self._depth: dict[f.Function, int] = {}
        self._sql: dict[f.Function, str] = {}
        for root in roots:
            self._count(root, is_repeated=True)

    def _count(self, function: f.Function, is_repeated: bool) -> None:
        is_new = function not in self._uses
        self._uses[function] += 1 + is_repeated
        if is_new:
            for source in f.sources(function):
                self._count(source, is_repeated=not isinstance(function, f.Sum | f.Product | f.Ratio | f.Lookup))
            self._depth[function] = max((self._depth[source] + 1 for source in f.sources(function)), default=0)

    def use(self, function: f.Function) -> str:
        if function not in self._sql:
            sql = self._expression(function)
            if isinstance(function, f.Feature) or (self._uses[function] > 1 and not isinstance(function, f.Constant)):
                sql = self._column(sql, self._depth[function])
            self._sql[function] = sql
        return self._sql[function]

    def _column(self, sql: str, depth: float, order: int = 0) -> str:
        self._require_room(len(sql))
        self.characters += len(sql)
        name = f"uplift__{len(self.names)}"
        self.names.add(name)
        self.layers[depth, order][name] = sql
        return name

    def _require_room(self, characters: int) -> None:
        if self.characters + characters > MAX_CHARACTERS:
            raise NotCompilable(
                f"The model needs more than {MAX_CHARACTERS:,} characters of SQL. "
                "Use fewer or smaller trees or, on DuckDB, score it in Python."
            )

    def _expression(self, function: f.Function) -> str:
        use = self.use
        match function:
            case f.Feature(index):
                return _encoded(self.columns[index])
            case f.Constant(value):
                return _number(value)
            case f.Filled(source, value):
                return f"coalesce({use(source)}, {_number(value)})"
            case f.Sum(parts, weights, offset):
                terms = [use(p) if w == 1 else f"{_number(w)} * {use(p)}" for p, w in zip(parts, weights, strict=True)]
                return _total([_number(offset), *terms])
            case f.Product(parts):
                return f"({' * '.join(map(use, parts))})"
            case f.Ratio(numerator, denominator):
                return f"({use(numerator)} / {use(denominator)})"
            case f.Clip(source, low, high):
                return _clipped(use(source), low, high)
            case f.Sigmoid(source):
                return f"(1e0 / (1e0 + exp(-{_clipped(use(source), -40, 40)})))"
            case f.Exp(source):
                return f"exp({_clipped(use(source), -40, 40)})"
            case f.Logit(source):
                chance = _clipped(use(source), 1e-6, 1 - 1e-6)
                return f"ln({chance} / (1e0 - {chance}))"
            case f.Bin(source, edges):
                return f"case when {use(source)} is null then 0 else {_searched(use(source), edges, 1)} end"
            case f.Lookup(bins, values):
                return _element(values, use(bins))
            case f.QuadraticForm(inputs, matrix):
                self._require_room(30 * matrix.size)
                names = list(map(use, inputs))
                rows = [
                    _total([f"{_number(m)} * {name}" for m, name in zip(row, names, strict=True)]) for row in matrix
                ]
                return f"greatest(0e0, {_total([f'{name} * {row}' for name, row in zip(names, rows, strict=True)])})"
            case Trees():
                return self._forest(function)
            case BoostedTrees(inputs):
                trees = function.booster.dump_model()["tree_info"]
                return _total([_boosted(tree["tree_structure"], lambda index: use(inputs[index])) for tree in trees])
        raise NotCompilable(
            "Only the engine's own tree and linear models compile to SQL, not networks or a base estimator of yours. "
            "Choose one of those or, on DuckDB, score this model in Python."
        )

    def _forest(self, trees: Trees) -> str:
        self._require_room(40 * len(trees.child))

        def branch(node: int, leaves: list[int]) -> str:
            if not (child := trees.child[node]):
                leaves.append(node)
                return str(len(leaves) - 1)
            bins = trees.bins[trees.feature[node]]
            condition = _among(self.use(bins), trees.goes_right[node, : bins.size])
            return f"case when {condition} then {branch(child + 1, leaves)} else {branch(child, leaves)} end"

        depth, totals = self._depth[trees] - 0.5, []
        for roots in batched(trees.roots, _TREES_A_SELECT, strict=False):
            order, above, below = 2 * len(self.names), [], []
            for root in roots:
                leaves: list[int] = []
                reached = self._column(branch(root, leaves), depth, order)
                above.append(_element(trees.numerator[leaves], reached))
                below.append(_element(trees.denominator[leaves], reached))
            totals.append([self._column(_total(terms), depth, order + 1) for terms in (above, below)])
        return f"({' / '.join(map(_total, zip(*totals, strict=True)))})"


def _encoded(column: Column) -> str:
    name = quote(column.name)
    if column.is_time:
        return f"epoch_us({name}) / {_number(MICROSECONDS_A_DAY)}"
    if column.levels is None:
        value = f"cast({name} as double precision)"
        return f"case when abs({value}) <= {_number(np.finfo(float).max)} then {value} end"  # NaN is above all numbers
    codes = "".join(f" when {text(level)} then {code}" for code, level in enumerate(column.levels))
    known = f"case cast({name} as varchar){codes} else {len(column.levels)} end" if codes else "0"
    return f"case when {name} is not null then {known} end"


def _boosted(node: Mapping[str, Any], column: Callable[[int], str]) -> str:
    if "leaf_const" in node:
        raise NotCompilable("LightGBM's linear trees do not compile to SQL. Score this model in Python.")
    if "leaf_value" in node:
        return _number(node["leaf_value"])
    value, threshold = column(node["split_feature"]), node["threshold"]
    if node["decision_type"] == "==":
        goes_left = f"{value} in ({str(threshold).replace('||', ', ')})"
    else:
        value = f"nullif({value}, 0)" if node["missing_type"] == "Zero" else value
        missing_goes_left = threshold >= 0 if node["missing_type"] == "None" else node["default_left"]
        goes_left = f"{value} <= {_number(threshold)}" + (f" or {value} is null" if missing_goes_left else "")
    left, right = _boosted(node["left_child"], column), _boosted(node["right_child"], column)
    return f"case when {goes_left} then {left} else {right} end"


def _among(code: str, is_chosen: np.ndarray) -> str:
    """Whether a bin's code is chosen, as ranges of codes."""
    ends = np.flatnonzero(np.diff(np.r_[0, is_chosen, 0])).reshape(-1, 2)
    if len(ends) > 2:
        return f"{code} in ({', '.join(map(str, np.flatnonzero(is_chosen)))})"
    tests = [f"{code} >= {a}" if b == len(is_chosen) else f"{code} between {a} and {b - 1}" for a, b in ends]
    return " or ".join(tests)


def _searched(value: str, edges: np.ndarray, first: int) -> str:
    if not len(edges):
        return str(first)
    middle = len(edges) // 2
    below, above = _searched(value, edges[:middle], first), _searched(value, edges[middle + 1 :], first + middle + 1)
    return f"case when {value} > {_number(edges[middle])} then {above} else {below} end"


def _element(values: np.ndarray, index: str) -> str:
    if np.count_nonzero(values) == 1:
        [place] = np.flatnonzero(values)
        return f"case when {index} = {place} then {_number(values[place])} else 0e0 end"
    return f"list_extract([{', '.join(map(_number, values))}], {index} + 1)"


def _clipped(value: str, low: float, high: float) -> str:
    return f"least(greatest({value}, {_number(low)}), {_number(high)})"


def _total(terms: Sequence[str]) -> str:
    """Added in halves, since a long flat sum passes the parser's limit on depth."""
    if len(terms) <= 8:
        return f"({' + '.join(terms)})"
    return f"({_total(terms[: len(terms) // 2])} + {_total(terms[len(terms) // 2 :])})"


def _number(value: float) -> str:
    """With an exponent, so that it is read as a double and not as a decimal."""
    written = repr(float(value))
    return written if "e" in written else f"{written}e0"

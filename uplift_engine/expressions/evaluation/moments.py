"""Sums of products of a unit's values, and the estimates' influence functions, which are linear in those values.

A moment is named by a side and the letters that it multiplies: `treated_wwy` sums w * w * y over treated units.

    n  1                  y  the outcome less its origin          s  the score
    w  1 / probability    r  the outcome less its prediction      e  1 where y is not zero
    v  sampling weight    d  the predicted effect

Every moment counts a row v times.

A *form* maps moments to coefficients. Applied to one unit it gives that unit's influence on an estimate, so one form
yields the variance both for independent units (from the moments) and for clusters (from the clusters' sums).
"""

import operator
from collections.abc import Callable, Iterable
from functools import reduce

import ibis
import ibis.expr.types as ir

from uplift_engine.expressions.evaluation.inputs import CONTROL, TREATED

Form = dict[str, ir.Value]

SIDES = {"treated": TREATED, "control": CONTROL}
LINEAR = [f"{side}_{letters}" for side in SIDES for letters in ("w", "wy", "wr")] + ["all_n", "all_d"]
_ARM_PRODUCTS = ("n", "w", "wy", "wr", "wd", "wrd", "ww", "wwy", "wwr", "wwyy", "wwrr")
MOMENTS = [f"{side}_{letters}" for side in SIDES for letters in _ARM_PRODUCTS] + ["all_n", "all_s", "all_d", "all_dd"]
SHAPE_MOMENTS = [f"{side}_{letters}" for side in SIDES for letters in ("e", "wwyyy", "wwrrr")]


def add(terms: Iterable[ir.Value]) -> ir.Value:
    return reduce(operator.add, terms)


def unit_letters(units: ir.Table) -> dict[str, ir.Value]:
    """Each letter's value, for units that carry their ranking's `origin`."""
    centred = units.outcome - units.origin
    predicted = ibis.ifelse(units.side == TREATED, units.outcome_treated, units.outcome_control)
    return {
        "w": (1 / units.probability).fill_null(1.0),
        "v": units.sampling_weight,
        "y": centred,
        "r": (units.outcome - predicted).fill_null(centred),
        "d": (units.outcome_treated - units.outcome_control).fill_null(0.0),
        "s": units.score,
        "e": (centred != 0).cast("int32"),
    }


def doubly_robust_score(units: ir.Table, stretch: ir.Value, level: ir.Value, lift: ir.Value) -> ir.Value:
    """From a unit's letters. `level` is its side's mean residual, and `lift` the treated side's less the control's.

    `stretch` scales the side's weights to stand for all units, and is negative in the control.
    """
    return units.d + lift + units.w * stretch * (units.r - level)


def multiply(table: ir.Table, letters: str) -> ir.Value:
    return reduce(operator.mul, (table[letter] for letter in letters))


def unit_moments(units: ir.Table) -> dict[str, ir.Value]:
    """The linear moments of single units, from their letters."""
    by_side = {
        f"{side}_{letters}": ibis.ifelse(units.side == code, multiply(units, "v" + letters), 0.0)
        for side, code in SIDES.items()
        for letters in ("w", "wy", "wr")
    }
    return by_side | {"all_n": units.v, "all_d": units.v * units.d}


def applied(form: Form, table: ir.Table, prefix: str = "") -> ir.Value:
    """The summed influence of the units whose moments a row holds."""
    return add(coefficient * table[prefix + moment] for moment, coefficient in form.items())


def squared(form: Form, table: ir.Table, prefix: str = "") -> ir.Value:
    """The sum of those units' squared influences, factored because planning takes longer with every operator."""
    terms, names = [], list(form)
    for index, name in enumerate(names):
        own = _against(name, {name: form[name]}, table, prefix)
        later = _against(name, {other: form[other] for other in names[index + 1 :]}, table, prefix)
        terms.append(form[name] * add([*own, add(later) * 2] if later else own))
    return add(terms)


def crossed(first: Form, second: Form, table: ir.Table) -> ir.Value:
    """The sum of the products of their influences under two forms."""
    return add(coefficient * add(_against(name, second, table)) for name, coefficient in first.items())


def on_side(form: Form, side: str) -> Form:
    return {moment: coefficient for moment, coefficient in form.items() if moment.startswith(side)}


def scaled(form: Form, factor: ir.Value | float) -> Form:
    return {moment: coefficient * factor for moment, coefficient in form.items()}


def as_columns(forms: dict[str, Form]) -> dict[str, ir.Value]:
    return {f"{name}__{moment}": value for name, form in forms.items() for moment, value in form.items()}


def stored(table: ir.Table, name: str) -> Form:
    """The form that `as_columns` put in a table."""
    return {moment: table[f"{name}__{moment}"] for moment in LINEAR if f"{name}__{moment}" in table.columns}


def sums(table: ir.Table, names: Iterable[str], rename: Callable[[str], str] = str) -> dict[str, ir.Value]:
    return {rename(name): table[name].sum() for name in names}


def _against(moment: str, form: Form, table: ir.Table, prefix: str = "") -> list[ir.Value]:
    return [value * table[prefix + both] for other, value in form.items() if (both := _product(moment, other))]


def _product(first: str, second: str) -> str | None:
    """The moment that sums the product of two others; none where no unit is on both sides."""
    sides, letters = zip(first.split("_"), second.split("_"), strict=True)
    arms = set(sides) - {"all"}
    if len(arms) > 1:
        return None
    merged = "".join(sorted("".join(letters).replace("n", ""), key="wyrd".index))
    return f"{arms.pop() if arms else 'all'}_{merged or 'n'}"

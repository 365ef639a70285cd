"""Effects that are quotients: on a ratio of two outcomes, and on those whom a treatment reaches."""

import ibis
import ibis.expr.types as ir

from uplift_engine.conventions import Z_95
from uplift_engine.expressions.evaluation.inputs import OTHER, UNITS, joined, null, ratio
from uplift_engine.expressions.query import query

_ESTIMATES = {"effect": "p_value", "effect_adjusted": "p_value_adjusted"}
# A row for each group and `term`: the effect on the `outcome`, on being `reached`, on their `sum` and their `product`.
TERMS = {"group_id": "int64", "term": "string", "n_treated": "int64", "n_control": "int64"} | dict.fromkeys(
    (*(name + part for name in _ESTIMATES for part in ("", "_se", "_low", "_high")), *_ESTIMATES.values()), "float64"
)


@query(units=UNITS | {"denominator": "float64"})
def linearised_ratios(units: ir.Table) -> ir.Table:
    """Gives each unit an outcome whose mean is its side's ratio, and whose variance is that of the delta method."""
    rows = units.filter(units.side != OTHER)
    weight = rows.sampling_weight * (1 / rows.probability).fill_null(1.0)
    sides = rows.group_by("ranking", "side").aggregate(
        quotient=ratio((weight * rows.outcome).sum(), (weight * rows.denominator).sum()),
        level=(weight * rows.denominator).sum() / weight.sum(),
    )
    t = joined(rows, sides.filter(sides.quotient.notnull()), on=["ranking", "side"])
    outcome = t.quotient + (t.outcome - t.quotient * t.denominator) / t.level
    return t.mutate(outcome=outcome, outcome_control=null(), outcome_treated=null()).select(*UNITS)


@query(terms=TERMS)
def received_effects(terms: ir.Table) -> ir.Table:
    """Wald's estimate with Fieller's interval, which has no ends where too few are reached to rule anything out."""

    def of(term: str, value: ir.Value) -> ir.Value:
        return value.max(where=terms.term == term)

    columns = {name: of("outcome", terms[name]) for name in ("n_treated", "n_control", *_ESTIMATES.values())}
    for name in _ESTIMATES:
        variance = terms[f"{name}_se"] ** 2
        columns |= {
            f"{name}_sent": of("outcome", terms[name]),
            f"{name}_reach": of("reached", terms[name]),
            # The interval's width stands in for the standard error, which rare outcomes understate.
            f"{name}_noise": of("outcome", ((terms[f"{name}_high"] - terms[f"{name}_low"]) / 2 / Z_95) ** 2),
            f"{name}_reach_noise": of("reached", variance),
            f"{name}_shared": (of("sum", variance) - of("outcome", variance) - of("reached", variance)) / 2,
        }
    t = terms.group_by("group_id").aggregate(**columns, product=of("product", terms.effect))
    t = t.mutate(**{name: ratio(t[f"{name}_sent"], t[f"{name}_reach"]) for name in _ESTIMATES})
    t = t.mutate(mean_treated=ratio(t["product"], t.effect_reach))
    return t.select(
        *("group_id", "n_treated", "n_control", "mean_treated"),
        mean_control=t.mean_treated - t.effect,
        share_reached=t.effect_reach,
        relative_effect=ratio(t.effect, (t.mean_treated - t.effect).abs()),
        **{column: value for name in _ESTIMATES for column, value in _with_interval(t, name).items()},
    )


def _with_interval(t: ir.Table, name: str) -> dict[str, ir.Value]:
    effect, sent, reach = t[name], t[f"{name}_sent"], t[f"{name}_reach"]
    noise, reach_noise, shared = t[f"{name}_noise"], t[f"{name}_reach_noise"], t[f"{name}_shared"]
    lead, middle = reach**2 - reach_noise * Z_95**2, sent * reach - shared * Z_95**2
    root = (middle**2 - lead * (sent**2 - noise * Z_95**2)).abs().sqrt()
    lead = ibis.ifelse(lead > 0, lead, null())
    return {
        name: effect,
        f"{name}_se": ratio((noise - effect * shared * 2 + effect**2 * reach_noise).abs().sqrt(), reach.abs()),
        f"{name}_low": (middle - root) / lead,
        f"{name}_high": (middle + root) / lead,
        _ESTIMATES[name]: t[_ESTIMATES[name]],
    }

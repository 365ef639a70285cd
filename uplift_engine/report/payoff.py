"""What the recommended policy earns, and how sure that is."""

from uplift_engine.report.evidence import Answer, helps, is_observational
from uplift_engine.report.findings import Findings, Row
from uplift_engine.report.words import (
    Outcome,
    capital,
    estimate,
    named,
    number,
    percent,
    policy_words,
    ranged,
    sign_of,
    span,
)

APPRECIABLE = 0.1  # a gap between two estimates, as a share of the better one
_ENDS = ("_low", "", "_high")


def is_clear_gain(findings: Findings, outcome: Outcome) -> bool:
    """A blanket rule is picked on the holdout, so the whole experiment must bear it out, and can prove it alone."""
    best = findings.recommended
    is_clear_on_holdout = sign_of(best, "profit_per_unit") > 0
    row = findings.first("uplift_average_effects", arm=best.get("arm"))
    if not row or is_restricted(findings):
        return is_clear_on_holdout
    is_effective = helps(row, outcome, len(findings.effects)) > 0
    return (is_clear_on_holdout and is_effective) or pays_overall(findings, outcome, best)


def pays_overall(findings: Findings, outcome: Outcome, policy: Row) -> bool:
    """Whether, on all units, the whole interval of a blanket rule's effect is past what it costs."""
    valued = _valued_on_all_units(findings, outcome, policy)
    return valued is not None and sign_of(valued, "profit_per_unit") > 0


def _valued_on_all_units(findings: Findings, outcome: Outcome, policy: Row) -> Row | None:
    """A blanket rule's row, where its arm clearly helps and the average effect says what the rule earns."""
    economics, row = findings.plan["economics"], findings.first("uplift_average_effects", arm=policy.get("arm"))
    if not row or economics["eligible"] or isinstance(economics["value"], str) or not policy["is_within_limits"]:
        return None
    if helps(row, outcome, len(findings.effects)) < 1:
        return None
    worth, cost = (economics["value"], policy["cost_per_unit"]) if outcome.is_priced else (1, 0)
    effects = [row[f"effect{end}"] * policy["share_treated"] for end in _ENDS]
    profits = sorted(effect * outcome.direction * worth - cost for effect in effects)
    amounts = {"effect_per_unit": effects, "profit_per_unit": profits}
    valued = {name + end: value for name, values in amounts.items() for end, value in zip(_ENDS, values, strict=True)}
    return policy | valued | {"n_units": findings.units}


def _promised(findings: Findings, outcome: Outcome) -> Row:
    """The recommended policy. Where only the whole experiment shows that it pays, the amounts are that one's too."""
    best = findings.recommended
    if sign_of(best, "profit_per_unit") > 0 or not pays_overall(findings, outcome, best):
        return best
    return _valued_on_all_units(findings, outcome, best) or best


def earnings(findings: Findings, outcome: Outcome, is_clear: bool) -> Answer:
    question, best = "What does that earn?", _promised(findings, outcome)
    if best["kind"] == "none":
        others = [row for row in findings.rows("uplift_policy", "policy", kind="all") if row["profit_per_unit"]]
        rival = max(others, key=lambda row: row["profit_per_unit"], default=None)
        if rival is None:
            return Answer(question, "Nothing changes.", "")
        detail = f"{capital(policy_words(rival['policy'], findings))} would change {_gained(outcome)}"
        column = "profit_per_unit" if outcome.is_priced else "effect_per_unit"
        detail += f" by {ranged(rival, column, outcome.per, outcome.per_words)}."
        return Answer(question, "Nothing changes.", detail)
    size = best["audience_units"] or 1000
    gain = estimate(best, "profit_per_unit", size)[0].lstrip("+")
    short = f"{'About' if is_clear else 'Perhaps'} {gain} {'in ' * outcome.is_priced}{outcome.gain_name}."
    policy = policy_words(best["policy"], findings)
    detail = f"That is for {policy}, in one round of {size:,.0f} units, against {_nobody(findings)}."
    cost = f"an estimated cost of {number(best['cost_per_unit'] * size)}"
    if outcome.is_priced:
        detail += f" It changes {outcome.counted} by {estimate(best, 'effect_per_unit', size)[0]}, at {cost}."
    elif best["cost_per_unit"]:
        detail += f" It has {cost}."
    else:
        detail += " No value or cost was given, so treating counts as free."
    detail += _gap_to_all_units(findings, outcome, best, size)
    return Answer(question, short, detail)


def _nobody(findings: Findings) -> str:
    return policy_words("none", findings)


def _gained(outcome: Outcome) -> str:
    return "profit" if outcome.is_priced else outcome.counted


def certainty(findings: Findings, outcome: Outcome, is_clear: bool) -> Answer:
    question, best = "How sure is that?", _promised(findings, outcome)
    is_held_out = best["n_units"] < findings.units
    basis = f"{best['n_units']:,.0f} {'held-out ' * is_held_out}units"
    if best["kind"] == "none":
        blankets = findings.rows("uplift_policy", kind="all")
        is_clear = all(sign_of(row, "profit_per_unit") < 0 for row in blankets)
        short = "Treating everyone clearly loses." if is_clear else "A gain cannot be ruled out."
        sentences = [f"Measured on {basis}."]
    else:
        size = best["audience_units"] or 1000
        short = f"Clearly better than {_nobody(findings)}." if is_clear else "It could be nothing, or a loss."
        sentences = [f"The 95% range is {span(best, 'profit_per_unit', size)}, measured on {basis}."]
    tests = findings.rows("uplift_confirmation", "policy_version", scope="overall")
    sentences += [_confirmation(findings, row) for row in tests[-2:]]
    if not is_observational(findings):
        return Answer(question, short, " ".join(sentences), "good" if is_clear else "unclear")
    sentences.append("Nothing was randomised.")
    if strengths := [row["robustness_value"] or 0 for row in findings.rows("uplift_sensitivity")]:
        share = percent(min(strengths), 2)
        sentences.append(f"A hidden cause that explains {share} of both treatment and outcome would erase the effect.")
    return Answer(question, "Only as sure as the features are complete.", " ".join(sentences), "unclear")


def _gap_to_all_units(findings: Findings, outcome: Outcome, best: Row, size: float) -> str:
    """Policies are valued on the holdout, but the whole experiment measures a blanket rule better."""
    row = findings.first("uplift_average_effects", arm=best["arm"]) if best["kind"] == "all" else None
    if not row or is_observational(findings) or is_restricted(findings) or best["n_units"] >= findings.units:
        return ""
    gap = (row["effect"] - best["effect_per_unit"]) * outcome.direction
    if abs(gap) <= APPRECIABLE * abs(row["effect"]):
        return ""
    change = estimate(row, "effect", size)[0]
    return f" Expect {'more' if gap > 0 else 'less'}: the whole test puts the change in {outcome.counted} at {change}."


def _confirmation(findings: Findings, row: Row) -> str:
    result = "still running" if row["status"] == "incomplete" else row["status"]
    return f"The test of {named(row['policy_version'])} against {policy_words(row['comparator'], findings)}: {result}."


def is_restricted(findings: Findings) -> bool:
    return bool(findings.plan["economics"]["eligible"]) and findings.recommended["kind"] != "targeted"

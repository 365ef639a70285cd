"""The decision in plain words: the report's first screen, and what the commands print."""

from dataclasses import dataclass, field
from datetime import datetime

from uplift_engine.report.evidence import (
    Answer,
    Tone,
    clearest_traits,
    did_it_work,
    does_targeting_help,
    effect_test,
    is_observational,
    ranks_well,
    targeting_test,
)
from uplift_engine.report.findings import Findings, Row
from uplift_engine.report.words import (
    Outcome,
    capital,
    estimate,
    listed,
    named,
    number,
    outcome_of,
    percent,
    policy_words,
    ranged,
    roughly,
    sign_of,
    span,
)

_NEXT = "What next?"
_WITHHELD = {
    "over_limit": "do not fit the limits",
    "ineligible": "are not eligible",
    "holdout": "are in the permanent holdout",
    "no_score": "have no score",
    "missing_cost_or_value": "lack a cost or a value",
}


@dataclass(frozen=True)
class Verdict:
    experiment: str
    state: str
    built_at: datetime | None
    headline: str
    tone: Tone
    answers: list[Answer]
    notes: list[str] = field(default_factory=list)


def verdict_of(findings: Findings) -> Verdict:
    outcome, check = outcome_of(findings), findings.first("uplift_checks")
    headline, tone, answers = _decided(findings, outcome) if findings.state == "ready" else _undecided(findings)
    notes = [row["detail"] for row in findings.checks("warn")]
    drifted = findings.rows("uplift_drift", "name", kind="feature", status="large") if findings.state == "ready" else []
    if drifted:
        names = listed([named(row["name"]) for row in drifted[:5]])
        notes.append(f"The audience differs from the tested units in {names}, so the results may not carry over.")
    if findings.plan["declaration_hash"] != findings.declared["declaration_hash"]:
        notes.insert(0, "The declaration has changed since these results were built. Run `uplift build`.")
    built_at = check["built_at"] if check else None
    return Verdict(findings.name, findings.state, built_at, headline, tone, answers, notes)


def _undecided(findings: Findings) -> tuple[str, Tone, list[Answer]]:
    if findings.state == "unfinished":
        mend = Answer(_NEXT, "Run `uplift build`.", "It builds what is missing, or names what stops it.")
        return "No decision: it is not built, or its last run did not finish.", "unclear", [mend]
    if findings.state == "pending":
        causes = " ".join(row["detail"] for row in findings.checks("pending"))
        return "Too early to decide.", "unclear", [Answer(_NEXT, "Wait for the outcomes.", causes)]
    failures = [
        Answer("What failed?", f"{row['check_name']}.", row["detail"], "bad") for row in findings.checks("fail")
    ]
    mend = Answer(_NEXT, "Mend the cause, then build again.", "Until then the views keep any earlier run's results.")
    return "No decision: a check failed.", "bad", [*failures, mend]


def _decided(findings: Findings, outcome: Outcome) -> tuple[str, Tone, list[Answer]]:
    worked, best = did_it_work(findings, outcome), findings.recommended
    # A blanket rule is the best of several on the holdout, so its gain must also show in the whole experiment.
    is_clear = sign_of(best, "profit_per_unit") > 0 and (best["kind"] == "targeted" or worked.tone == "good")
    answers = [
        worked,
        does_targeting_help(findings, outcome),
        _whom(findings, is_clear),
        _earnings(findings, outcome, is_clear),
        _certainty(findings, outcome, is_clear),
        _next_step(findings, outcome, worked, is_clear),
    ]
    return *_headline(findings, outcome, worked, is_clear), answers


def _headline(findings: Findings, outcome: Outcome, worked: Answer, is_clear: bool) -> tuple[str, Tone]:
    best = findings.recommended
    treatment = named(findings.arms[0]) if len(findings.arms) == 1 else "the treatments"
    if is_clear and best["kind"] == "targeted":
        what = treatment if len(findings.arms) == 1 else "a treatment"
        return f"Target: give {what} to the {percent(best['share_treated'], 2)} that the model picks.", "good"
    if is_clear:
        whom = "everyone" if best["kind"] == "all" else f"a random {percent(best['share_treated'], 2)}"
        return f"Give {named(best['arm'])} to {whom}{' who is eligible' * _is_restricted(findings)}.", "good"
    if worked.tone == "bad":
        return f"Do not roll out {treatment}: {outcome.name} got worse.", "bad"
    if worked.tone == "unclear":
        return f"No clear effect: the data makes no case for {treatment}.", "unclear"
    if best["kind"] == "none" and outcome.is_priced:
        return "Treat nobody: there is an effect, but no rule within the limits was found to pay.", "bad"
    return f"There is an effect, but the gain from {_best_rule(findings)} is not yet clear.", "unclear"


def _best_rule(findings: Findings) -> str:
    return "any rule" if findings.recommended["kind"] == "none" else policy_words(findings.recommended["policy"])


def _is_restricted(findings: Findings) -> bool:
    return bool(findings.plan["economics"]["eligible"]) and findings.recommended["kind"] == "all"


def _whom(findings: Findings, is_clear: bool) -> Answer:
    question, rows, best = "Whom to treat?", findings.decisions, findings.recommended
    treated: dict[str, int] = {}
    for row in rows:
        if row["detail"] == "picked":
            treated[row["action"]] = treated.get(row["action"], 0) + row["units"]
    total, picked = sum(row["units"] for row in rows), sum(treated.values())
    group = "in the audience" if findings.plan["audience"] else "in this test"
    short = f"{picked:,} of the {total:,} units {group}." if picked < total else f"All {total:,} units {group}."
    sentences = []
    if rows and (findings.plan["policy"]["frozen"] or rows[0]["policy"] != best["policy"]):
        frozen = findings.plan["policy"]["frozen"]
        followed = f"the frozen policy {named(frozen)}" if frozen else policy_words(rows[0]["policy"])
        sentences.append(f"As declared, the list follows {followed}, whatever is recommended here.")
    elif picked and not is_clear:
        guess = f"uplift_decisions holds the best guess, {policy_words(best['policy'])}"
        return Answer(question, "Nobody yet.", f"{guess}, which the data cannot tell from treating nobody.")
    if not picked:
        return Answer(question, "Nobody.", " ".join([*sentences, f"Every unit keeps {named(findings.control)}."]))
    shares = [f"{named(arm)} to {units:,}" for arm, units in list(treated.items())[:3]]
    if len(treated) > 1:
        sentences.append(f"Give {listed(shares + ['other arms to the rest'] * (len(treated) > 3))}.")
    else:
        sentences.append(f"They get {named(next(iter(treated)))}.")
    if traits := _traits(findings, max(treated, key=treated.__getitem__)):
        sentences.append(f"Those who gain most have {listed(traits)}.")
    if withheld := [f"{row['units']:,} {_WITHHELD[row['detail']]}" for row in rows if row["detail"] in _WITHHELD]:
        sentences.append(f"{listed(withheld)}.")
    return Answer(question, short, " ".join([*sentences, "The list is in uplift_decisions."]))


def _traits(findings: Findings, arm: str) -> list[str]:
    if not ranks_well(findings, arm):
        return []
    traits: dict[str, str] = {}
    for row in clearest_traits(findings, arm):
        is_more, feature = row["difference"] * outcome_of(findings).direction > 0, row["feature"]
        if row["level"] is None:
            traits.setdefault(feature, f"{'higher' if is_more else 'lower'} {feature}")
        elif is_more:
            traits.setdefault(feature, f"{feature} {named(row['level'])} more often")
    return list(traits.values())[:2]


def _earnings(findings: Findings, outcome: Outcome, is_clear: bool) -> Answer:
    question, best = "What does that earn?", findings.recommended
    if best["kind"] == "none":
        others = [row for row in findings.rows("uplift_policy", "policy", kind="all") if row["profit_per_unit"]]
        rival = max(others, key=lambda row: row["profit_per_unit"], default=None)
        if rival is None:
            return Answer(question, "Nothing changes.", "")
        detail = f"{capital(policy_words(rival['policy']))} would change {_gained(outcome)}"
        column = "profit_per_unit" if outcome.is_priced else "effect_per_unit"
        detail += f" by {ranged(rival, column, 1000, 'per 1,000 units')}."
        return Answer(question, "Nothing changes.", detail)
    size = best["audience_units"] or 1000
    gain = estimate(best, "profit_per_unit", size)[0].lstrip("+")
    short = f"{'About' if is_clear else 'Perhaps'} {gain} {'in ' * outcome.is_priced}{outcome.gain_name}."
    detail = f"That is for {policy_words(best['policy'])}, in one round of {size:,.0f} units, against treating nobody."
    cost = f"a cost of {number(best['cost_per_unit'] * size)}"
    if outcome.is_priced:
        detail += f" It changes {outcome.counted} by {estimate(best, 'effect_per_unit', size)[0]}, at {cost}."
    elif best["cost_per_unit"]:
        detail += f" It has {cost}."
    else:
        detail += " No value or cost was given, so treating counts as free."
    return Answer(question, short, detail)


def _gained(outcome: Outcome) -> str:
    return "profit" if outcome.is_priced else outcome.counted


def _certainty(findings: Findings, outcome: Outcome, is_clear: bool) -> Answer:
    question, best = "How sure is that?", findings.recommended
    is_held_out = best["n_units"] < findings.units
    basis = f"{best['n_units']:,.0f} {'held-out ' * is_held_out}units"
    if best["kind"] == "none":
        blankets = findings.rows("uplift_policy", kind="all")
        is_clear = all(sign_of(row, "profit_per_unit") < 0 for row in blankets)
        short = "Treating everyone clearly loses." if is_clear else "A small gain cannot be ruled out."
        sentences = [f"Measured on {basis}."]
    else:
        size = best["audience_units"] or 1000
        short = "Clearly better than treating nobody." if is_clear else "It could be nothing, or a loss."
        sentences = [f"The 95% range is {span(best, 'profit_per_unit', size)}, measured on {basis}."]
        if best["kind"] == "all" and is_held_out and not _is_restricted(findings):
            sentences += _on_all_units(findings, outcome, size)
    sentences += map(_confirmation, findings.rows("uplift_confirmation", "policy_version", scope="overall")[-2:])
    if not is_observational(findings):
        return Answer(question, short, " ".join(sentences), "good" if is_clear else "unclear")
    strengths = [row["robustness_value"] or 0 for row in findings.rows("uplift_sensitivity")]
    sentences.append(
        f"Nothing was randomised: a hidden cause that explains {percent(min(strengths, default=0), 2)} of what is "
        "left of both treatment and outcome would erase the effect."
    )
    return Answer(question, "Only as sure as the features are complete.", " ".join(sentences), "unclear")


def _on_all_units(findings: Findings, outcome: Outcome, size: float) -> list[str]:
    """A blanket rule needs no holdout, and the whole experiment measures its effect better."""
    row = findings.first("uplift_average_effects", arm=findings.recommended["arm"])
    if not row or is_observational(findings):
        return []
    change = estimate(row, "effect", size)[0]
    return [f"All {findings.units:,} units put the change in {outcome.counted} at {change}."]


def _confirmation(row: Row) -> str:
    result = "still running" if row["status"] == "incomplete" else row["status"]
    return f"The test of {named(row['policy_version'])} against {policy_words(row['comparator'])}: {result}."


def _next_step(findings: Findings, outcome: Outcome, worked: Answer, is_clear: bool) -> Answer:
    best, control = findings.recommended, named(findings.control)
    if confirmed := findings.first(
        "uplift_confirmation", scope="overall", status="confirmed", policy_version=findings.plan["policy"]["frozen"]
    ):
        detail = "It is confirmed. Keep a small holdout, to see whether the gain lasts."
        return Answer(_NEXT, f"Carry on with {named(confirmed['policy_version'])}.", detail)
    if is_observational(findings):
        return Answer(_NEXT, "Run a randomised pilot.", "Only that rules out hidden causes: `uplift assign --pilot`.")
    if is_clear and best["kind"] == "targeted":
        detail = "The rule was chosen and valued on one experiment. "
        detail += "" if findings.plan["audience"] else "Declare an `audience`. "
        detail += "Run `uplift freeze --name v1`, then `uplift assign --round r1 --policy v1 --confirm`."
        return Answer(_NEXT, "Prove it on new units.", detail)
    if is_clear:
        detail = "Keep a small random holdout, to see whether the gain lasts."
        if test := targeting_test(findings):
            detail += f" Look at targeting again at about {roughly(test.units)} units."
        elif not findings.model:
            detail += " Add features to learn whether targeting would earn more."
        return Answer(_NEXT, "Roll it out.", detail)
    if worked.tone == "bad":
        more = "" if findings.model else " Features would show whether some units gain all the same."
        return Answer(_NEXT, f"Keep {control}.", f"Change the treatment before testing it again.{more}")
    if worked.tone == "unclear":
        test = effect_test(findings, outcome)
        size = f"about {roughly(test.units)} units" if test else "more units"
        return Answer(_NEXT, f"Keep {control}.", f"If an effect in that range would matter, test again with {size}.")
    if best["kind"] == "none" and outcome.is_priced:
        return Answer(_NEXT, f"Keep {control}.", "Test a cheaper treatment, or check the value, costs and limits.")
    return Answer(_NEXT, "Keep testing.", "More units will show whether the gain is real.")

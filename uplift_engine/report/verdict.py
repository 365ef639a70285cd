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
from uplift_engine.report.findings import Findings
from uplift_engine.report.payoff import certainty, earnings, is_clear_gain, is_restricted, pays_overall
from uplift_engine.report.words import (
    Outcome,
    arm_words,
    listed,
    named,
    outcome_of,
    percent,
    policy_words,
    roughly,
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
    headline, tone, answers = (_decided if findings.state == "ready" else _undecided)(findings, outcome)
    notes = [row["detail"] for row in findings.checks("warn")]
    drifted = findings.rows("uplift_drift", "name", kind="feature", status="large") if findings.state == "ready" else []
    if drifted:
        names = listed([named(row["name"]) for row in drifted[:5]])
        notes.append(f"The audience differs from the tested units in {names}, so the results may not carry over.")
    if findings.plan["declaration_hash"] != findings.declared["declaration_hash"]:
        notes.insert(0, "The declaration has changed since these results were built. Run `uplift build`.")
    built_at = check["built_at"] if check else None
    return Verdict(findings.name, findings.state, built_at, headline, tone, answers, notes)


def _undecided(findings: Findings, outcome: Outcome) -> tuple[str, Tone, list[Answer]]:
    if findings.state == "unfinished":
        mend = Answer(_NEXT, "Run `uplift build`.", "It builds what is missing, or names what stops it.")
        return "No decision: it is not built, or its last run did not finish.", "unclear", [mend]
    if findings.state == "too_small":
        answers = [did_it_work(findings, outcome)] if findings.effects else []
        answers.append(Answer(_NEXT, "Collect more units.", "The note below says what is missing."))
        return "No decision: there are too few units to train a model and judge it.", "unclear", answers
    if findings.state == "pending":
        causes = " ".join(row["detail"] for row in findings.checks("pending"))
        return "Too early to decide.", "unclear", [Answer(_NEXT, "Wait for the outcomes.", causes)]
    failures = [
        Answer("What failed?", f"{row['check_name']}.", row["detail"], "bad") for row in findings.checks("fail")
    ]
    mend = Answer(_NEXT, "Mend the cause, then build again.", "Until then there is no list to send.")
    return "No decision: a check failed.", "bad", [*failures, mend]


def _decided(findings: Findings, outcome: Outcome) -> tuple[str, Tone, list[Answer]]:
    worked, is_clear = did_it_work(findings, outcome), is_clear_gain(findings, outcome)
    answers = [
        worked,
        does_targeting_help(findings, outcome),
        _whom(findings, outcome, is_clear),
        earnings(findings, outcome, is_clear),
        certainty(findings, outcome, is_clear),
        _next_step(findings, outcome, worked, is_clear),
    ]
    headline, tone = _headline(findings, outcome, worked, is_clear)
    if is_observational(findings) and tone != "unclear":
        headline += " That holds if the features explain who was treated."
    return headline, tone, answers


def _is_too_dear(findings: Findings, outcome: Outcome) -> bool:
    pays = (pays_overall(findings, outcome, row) for row in findings.rows("uplift_policy"))
    return findings.recommended["kind"] == "none" and outcome.is_priced and not any(pays)


def _headline(findings: Findings, outcome: Outcome, worked: Answer, is_clear: bool) -> tuple[str, Tone]:
    best = findings.recommended
    treatment = arm_words(findings.arms[0], findings) if len(findings.arms) == 1 else "the treatments"
    treatment = f"more {named(findings.dose)}" if findings.dose else treatment
    if is_clear and best["kind"] == "targeted" and len(findings.arms) > 1:
        return f"Target: give each unit the {'dose' if findings.dose else 'arm'} that the model picks.", "good"
    if is_clear and best["kind"] == "targeted":
        return f"Target: give {treatment} to the {percent(best['share_treated'], 2)} that the model picks.", "good"
    if is_clear:
        whom = "everyone" if best["kind"] == "all" else f"a random {percent(best['share_treated'], 2)}"
        among = ", among the eligible" if is_restricted(findings) else ""
        return f"Give {arm_words(best['arm'], findings)} to {whom}{among}.", "good"
    if worked.tone == "bad":
        return f"Do not roll out {treatment}: {outcome.name} got worse.", "bad"
    if worked.tone == "unclear":
        return f"No clear effect: the data makes no case for {treatment}.", "unclear"
    if _is_too_dear(findings, outcome):
        return "Treat nobody: there is an effect, but no rule within the limits was found to pay.", "bad"
    return "There is an effect, but what acting on it earns is not yet clear.", "unclear"


def _whom(findings: Findings, outcome: Outcome, is_clear: bool) -> Answer:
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
        followed = f"the frozen policy {named(frozen)}" if frozen else policy_words(rows[0]["policy"], findings)
        sentences.append(f"As declared, the list follows {followed}, whatever is recommended here.")
    elif picked and not is_clear:
        guess = f"uplift_decisions holds the best guess, {policy_words(best['policy'], findings)}"
        nobody = policy_words("none", findings)
        return Answer(question, "Nobody yet.", f"{guess}, which the data cannot tell from {nobody}.")
    if not picked:
        return Answer(
            question, "Nobody.", " ".join([*sentences, f"Every unit keeps {arm_words(findings.control, findings)}."])
        )
    shares = [f"{arm_words(arm, findings)} to {units:,}" for arm, units in list(treated.items())[:3]]
    if len(treated) > 1:
        sentences.append(f"Give {listed(shares + ['others to the rest'] * (len(treated) > 3))}.")
    else:
        sentences.append(f"They get {arm_words(next(iter(treated)), findings)}.")
    main = findings.ranked_arms[0] if findings.dose else max(treated, key=treated.__getitem__)
    if traits := _traits(findings, outcome, main):
        source = f" from {arm_words(main, findings)}" if len(findings.arms) > 1 else ""
        sentences.append(f"Those who gain most{source} have {listed(traits)}.")
    if withheld := [f"{row['units']:,} {_WITHHELD[row['detail']]}" for row in rows if row["detail"] in _WITHHELD]:
        sentences.append(f"{listed(withheld)}.")
    return Answer(question, short, " ".join([*sentences, "The list is in uplift_decisions."]))


def _traits(findings: Findings, outcome: Outcome, arm: str) -> list[str]:
    if not ranks_well(findings, arm):
        return []
    traits: dict[str, str] = {}
    for row in clearest_traits(findings, arm):
        is_more, feature = row["difference"] * outcome.direction > 0, row["feature"]
        if row["level"] is None:
            traits.setdefault(feature, f"{'higher' if is_more else 'lower'} {feature}")
        elif is_more:
            traits.setdefault(feature, f"{feature} {named(row['level'])} more often")
    return list(traits.values())[:2]


def _next_step(findings: Findings, outcome: Outcome, worked: Answer, is_clear: bool) -> Answer:
    best, control = findings.recommended, arm_words(findings.control, findings)
    if confirmed := findings.first(
        "uplift_confirmation", scope="overall", status="confirmed", policy_version=findings.plan["policy"]["frozen"]
    ):
        detail = "It is confirmed. Keep a small holdout, to see whether the gain lasts."
        return Answer(_NEXT, f"Carry on with {named(confirmed['policy_version'])}.", detail)
    if is_observational(findings):
        return Answer(_NEXT, "Run a randomised pilot.", "Only that rules out hidden causes.")
    if is_clear and findings.dose and not findings.plan["economics"]["cost"]:
        detail = "Without a cost, the pick is the dose that did best, though a smaller may do about as well."
        return Answer(_NEXT, "Put a price on the dose.", detail)
    if is_clear and findings.dose and best["kind"] == "targeted":
        return Answer(_NEXT, "Prove it on new units.", "Test the picked doses against the best single dose.")
    if is_clear and best["kind"] == "targeted":
        detail = "The rule was chosen and valued on one experiment. "
        detail += "" if findings.plan["audience"] else "Declare an `audience`. "
        detail += "Run `uplift freeze --name v1`, then `uplift assign --round r1 --policy v1 --confirm`."
        return Answer(_NEXT, "Prove it on new units.", detail)
    if is_clear:
        detail = "Keep a small random holdout, to see whether the gain lasts."
        if not (findings.model and findings.tells_units_apart):
            detail += " Add features to learn whether targeting would earn more."
        elif test := targeting_test(findings):
            detail += f" Look at targeting again at about {roughly(test.units)} units."
        return Answer(_NEXT, "Roll it out.", detail)
    if worked.tone == "bad":
        more = "" if findings.model else " Features would show whether some units gain all the same."
        return Answer(_NEXT, f"Keep {control}.", f"Change the treatment before testing it again.{more}")
    if worked.tone == "unclear":
        test = effect_test(findings, outcome)
        size = f"about {roughly(test.units)} units" if test else "more units"
        return Answer(_NEXT, f"Keep {control}.", f"If an effect in that range would matter, test again with {size}.")
    if _is_too_dear(findings, outcome):
        return Answer(_NEXT, f"Keep {control}.", "Test a cheaper treatment, or check the value, costs and limits.")
    return Answer(_NEXT, "Keep testing.", "More units will show whether the gain is real.")

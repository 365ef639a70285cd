"""The report's first screen, and what the commands print: `uplift_verdict`, with the answers behind it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from uplift_engine.report.assumptions import assumptions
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
from uplift_engine.report.payoff import certainty, earnings, simple_rule
from uplift_engine.report.words import (
    Outcome,
    arm_words,
    listed,
    named,
    outcome_of,
    percent,
    policy_words,
    roughly,
    sign_of,
)

_NEXT = "What next?"
_LARGE_LOSS = 0.1  # of the logged units
_WITHHELD = {
    "over_limit": "do not fit the limits",
    "contact_cap": "go to another experiment",
    "window_open": "are still in an earlier round",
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
    notes: list[str]
    title: str | None
    assumptions: str
    warnings: list[str]  # they stand above the answers, and the notes below


def verdict_of(findings: Findings) -> Verdict:
    outcome, check = outcome_of(findings), findings.first("uplift_checks")
    tone, answers = (_decided if findings.state == "ready" else _undecided)(findings, outcome)
    notes = [row["detail"] for row in findings.checks("warn")]
    drifted = findings.rows("uplift_drift", "name", kind="feature", status="large") if findings.state == "ready" else []
    if drifted:
        names = listed([named(row["name"]) for row in drifted[:5]])
        notes.append(f"The audience differs from the tested units in {names}, so the results may not carry over.")
    say = outcome.reworded
    return Verdict(
        findings.name,
        findings.state,
        check["built_at"] if check else None,
        say(findings.verdict["headline"]),
        tone,
        [replace(answer, short=say(answer.short), detail=say(answer.detail)) for answer in answers],
        list(map(say, notes)),
        findings.declared.report.title,
        say(assumptions(findings, outcome)) if findings.state == "ready" else "",
        list(map(say, _warnings(findings))),
    )


def _warnings(findings: Findings) -> Iterator[str]:
    if findings.plan.declaration_hash != findings.declared.declaration_hash:
        yield "The declaration has changed since these results were built. Build them again."
    logged = findings.first("uplift_checks", check_name="logged_units")
    if logged and findings.state in ("ready", "too_small") and findings.effects:
        lost = 1 - findings.units / logged["units"]
        if lost >= _LARGE_LOSS:
            yield (
                f"{percent(lost, 2)} of the {logged['units']:,} units are left out. The results describe only the "
                f"other {findings.units:,}, and may not hold for the rest. The notes below say why."
            )


def _undecided(findings: Findings, outcome: Outcome) -> tuple[Tone, list[Answer]]:
    if findings.state == "unfinished":
        detail = "That builds what is missing, or names what stops it."
        return "unclear", [Answer(_NEXT, "Build it again.", detail, how="Run `uplift build`.")]
    if findings.state == "too_small":
        answers = [did_it_work(findings, outcome)] if findings.effects else []
        return "unclear", [*answers, Answer(_NEXT, "Collect more units.", "The note below says what is missing.")]
    if findings.state == "pending":
        causes = " ".join(row["detail"] for row in findings.checks("pending"))
        return "unclear", [Answer(_NEXT, "Wait for the outcomes.", causes)]
    failures = [
        Answer("What failed?", f"{row['check_name']}.", row["detail"], "bad") for row in findings.checks("fail")
    ]
    mend = Answer(_NEXT, "Mend the cause, then build again.", "Until then there is no list to send.")
    return "bad", [*failures, mend]


def _decided(findings: Findings, outcome: Outcome) -> tuple[Tone, list[Answer]]:
    tested = [did_it_work(findings, outcome), does_targeting_help(findings, outcome)] if findings.effects else []
    told = [each(findings, outcome) for each in (_whom, earnings, certainty, _next_step)]
    tone: Tone = "good" if findings.is_shown else "bad" if findings.verdict["reason"] == "loses" else "unclear"
    return tone, [*tested, *told, *filter(None, [simple_rule(findings, outcome)])]


def _whom(findings: Findings, outcome: Outcome) -> Answer:
    question, verdict = "Whom to treat?", findings.verdict
    total, picked = verdict["decided_units"], verdict["treated_units"]
    sentences = []
    if not verdict["round"] and findings.recommended and verdict["policy"] != findings.recommended["policy"]:
        followed = policy_words(verdict["policy"], findings)
        sentences.append(f"As declared, the list follows {followed}, whatever is recommended here.")
    if not picked:
        kept = f"Every unit keeps {arm_words(findings.control, findings)}."
        return Answer(question, "Nobody.", " ".join([*sentences, kept]))
    treated = {row["action"]: row["units"] for row in findings.decisions if row["detail"] == "picked"}
    shares = [f"{arm_words(arm, findings)} to {units:,}" for arm, units in list(treated.items())[:3]]
    if len(treated) > 1:
        sentences.append(f"Give {listed(shares + ['others to the rest'] * (len(treated) > 3))}.")
    else:
        sentences.append(f"They get {arm_words(next(iter(treated)), findings)}.")
    main = findings.ranked_arms[0] if findings.dose else next(iter(treated))
    if traits := _traits(findings, outcome, main):
        source = f" from {arm_words(main, findings)}" if len(findings.arms) > 1 else ""
        sentences.append(f"Those who gain most{source} have {listed(traits)}.")
    kept_out: Counter[str] = Counter()
    for row in findings.decisions:
        kept_out[row["detail"].partition(":")[0]] += row["units"]
    if withheld := [f"{units:,} {_WITHHELD[reason]}" for reason, units in kept_out.items() if reason in _WITHHELD]:
        sentences.append(f"{listed(withheld)}.")
    group = "in the audience" if findings.plan.audience else "in this test"
    short = f"{picked:,} of the {total:,} units {group}." if picked < total else f"All {total:,} units {group}."
    return Answer(question, short, " ".join(sentences), how="The list is in `uplift_decisions`.")


def _traits(findings: Findings, outcome: Outcome, arm: str) -> list[str]:
    if not ranks_well(findings, arm):
        return []
    traits: dict[str, str] = {}
    for row in clearest_traits(findings, arm):
        is_more, feature = row["difference"] * outcome.direction > 0, named(row["feature"])
        if row["level"] is None:
            traits.setdefault(feature, f"{'higher' if is_more else 'lower'} {feature}")
        elif is_more:
            traits.setdefault(feature, f"{named(row['level'])} as {feature} more often")
    return list(traits.values())[:2]


def _next_step(findings: Findings, outcome: Outcome) -> Answer:
    verdict = findings.verdict
    if verdict["round"]:
        return Answer(_NEXT, "Send it.", "Build again once its outcomes are in.")
    if verdict["evidence"] == "confirmed":
        detail = "It is confirmed. Keep a small holdout, to see whether the gain lasts."
        return Answer(_NEXT, f"Carry on with {named(verdict['policy_version'])}.", detail)
    if is_observational(findings):
        return Answer(_NEXT, "Run a randomised pilot.", "Only that rules out hidden causes.")
    if not verdict["treated_units"]:
        kept = f"Keep {arm_words(findings.control, findings)}."
        how = "If a lower outcome is better, say so with `--lower-is-better` or `lower_is_better`."
        is_harmful = (
            verdict["reason"] == "loses"
            and outcome.direction > 0
            and all(sign_of(row, "effect") < 0 for row in findings.effects)
        )
        return Answer(_NEXT, kept, _to_find_a_gain(findings, outcome), how=how * is_harmful)
    if findings.dose and not findings.plan.economics.cost:
        detail = "Without a cost, the pick is the model's best dose, though a smaller may do about as well."
        return Answer(_NEXT, "Put a price on the dose.", detail)
    if findings.dose and verdict["policy"] == "targeted":
        return Answer(_NEXT, "Prove it on new units.", "Test the picked doses against the best single dose.")
    if verdict["policy"] == "targeted":
        frozen = findings.plan.policy.frozen
        detail = "The list was chosen and valued on one experiment. Test it against the best rule without a model."
        how = "To prove it, " + ("" if findings.plan.audience else "declare an `audience` and ")
        how += "run " if frozen else "run `uplift freeze --name v1`, then "
        how += f"`uplift assign --round r1 --policy {frozen or 'v1'} --confirm`."
        return Answer(_NEXT, "Prove it on new units.", detail, how=how)
    if not findings.is_shown:
        return Answer(_NEXT, "Send it, and keep testing.", "A random holdout will show whether the gain is real.")
    detail = "Keep a small random holdout, to see whether the gain lasts."
    if not (findings.model and findings.tells_units_apart):
        detail += " Add features to learn whether targeting would earn more."
    elif test := targeting_test(findings):
        detail += f" Look at targeting again at about {roughly(test.units)} units."
    return Answer(_NEXT, "Roll it out.", detail)


def _to_find_a_gain(findings: Findings, outcome: Outcome) -> str:
    reason = findings.verdict["reason"]
    if reason == "cannot_tell":
        test = None if outcome.is_priced else effect_test(findings, outcome)
        size = f"about {roughly(test.units)} units" if test else "more units"
        return f"If a gain in that range would matter, test again with {size}."
    if reason != "loses":
        return "Check the audience, the limits and the policy in the declaration."
    change = "Test a cheaper treatment, or check the value and costs." if outcome.is_priced else "Change the treatment."
    return change + ("" if findings.model else " Features would show whether some units gain all the same.")

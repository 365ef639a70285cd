"""What the list earns, and how sure that is, in the words of `uplift_verdict`."""

from uplift_engine.report.evidence import Answer, best_for_everyone, is_observational
from uplift_engine.report.findings import Findings, Row
from uplift_engine.report.rules import rule_words
from uplift_engine.report.words import (
    Outcome,
    capital,
    estimate,
    named,
    number,
    percent,
    policy_words,
    signed,
    span,
)

NEARLY_AS_MUCH = 0.9


def earnings(findings: Findings, outcome: Outcome) -> Answer:
    question, verdict = "What does that earn?", findings.verdict
    if not verdict["treated_units"]:
        return Answer(question, "Nothing changes.", _best_rival(findings, outcome))
    cost = outcome.money(number(verdict["cost"]))
    if verdict["profit"] is None:
        return Answer(question, "The round will tell.", f"It is expected to cost {cost}.")
    gain = outcome.gained(estimate(verdict, "profit")[0].lstrip("+"))
    short = f"{'About' if findings.is_shown else 'Perhaps'} {gain} {'in ' * outcome.is_priced}{outcome.gain_name}."
    detail = f"That is for this list, in one round, against {policy_words('none', findings)}."
    if outcome.is_priced:
        detail += f" It is expected to change {outcome.counted} by {signed(verdict['effect'])}, and to cost {cost}."
    elif verdict["cost"]:
        detail += f" It is expected to cost {cost}."
    for row in (
        findings.rows("uplift_policy_outcomes", "outcome", policy="list") if findings.plan.other_outcomes else ()
    ):
        detail += (
            f" It changes {named(row['label'])} by {estimate(row, 'effect')[0]} (95% range: {span(row, 'effect')})."
        )
    return Answer(question, short, detail)


def simple_rule(findings: Findings, outcome: Outcome) -> Answer | None:
    """The policy tree, where it makes the list or earns nearly as much as the model's."""
    tree, profit = findings.first("uplift_policy", kind="tree"), findings.verdict["profit"]
    if not (tree and findings.verdict["treated_units"] and findings.followed in ("targeted", "tree")):
        return None
    is_close = tree["profit_per_unit"] * tree["audience_units"] >= NEARLY_AS_MUCH * profit > 0
    if findings.followed == "targeted" and not (is_close and tree["is_within_limits"]):
        return None
    short = f"{capital(rule_words(tree['rule_sql'], findings))}."
    detail = f"A random {percent(tree['kept_share'], 2)} of those fit the limits. " * (tree["kept_share"] < 1)
    if findings.followed == "tree":
        return Answer("What is the simple rule?", short, f"{detail}The list follows it.")
    detail += f"It treats {percent(tree['share_treated'], 2)} and gives {outcome.gain(tree, 'profit_per_unit')}."
    return Answer("Which simple rule earns nearly as much?", short, detail)


def certainty(findings: Findings, outcome: Outcome) -> Answer:
    question, verdict, nobody = "How sure is that?", findings.verdict, policy_words("none", findings)
    short = {
        "confirmed": "Confirmed on new units.",
        "supported": f"Clearly better than {nobody}.",
        "best_guess": "It could be nothing, or a loss.",
        "none": "Treating everyone clearly loses." if verdict["reason"] == "loses" else "A gain cannot be ruled out.",
    }[verdict["evidence"]]
    has_range = verdict["treated_units"] and verdict["profit_low"] is not None
    sentences = [f"The 95% range is {span(verdict, 'profit', 1, outcome.gained)}."] if has_range else []
    tests = findings.rows("uplift_confirmation", "policy_version", scope="overall")
    sentences += [
        f"The experiment has {findings.units:,} units.",
        *(_confirmation(findings, row) for row in tests[-2:]),
    ]
    if not is_observational(findings) or verdict["evidence"] == "confirmed":
        return Answer(question, short, " ".join(sentences), "good" if findings.is_shown else "unclear")
    sentences.append("Nothing was randomised.")
    if verdict["treated_units"] and verdict["robustness_value"] is not None:
        share, gain = percent(verdict["robustness_value"], 2), "profit" if outcome.is_priced else "gain"
        sentences.append(f"A hidden cause that explains {share} of both treatment and outcome would erase the {gain}.")
    return Answer(question, "Only as sure as the features are complete.", " ".join(sentences), "unclear")


def _best_rival(findings: Findings, outcome: Outcome) -> str:
    rival = best_for_everyone(findings)
    if not rival:
        return ""
    return f"{capital(policy_words(rival['policy'], findings))} would give {outcome.gain(rival, 'profit_per_unit')}."


def _confirmation(findings: Findings, row: Row) -> str:
    result = "still running" if row["status"] == "incomplete" else row["status"]
    return f"The test of {named(row['policy_version'])} against {policy_words(row['comparator'], findings)}: {result}."

"""What the list earns, and how sure that is, in the words of `uplift_verdict`."""

from uplift_engine.report.evidence import Answer, is_observational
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
    signed,
    span,
)


def earnings(findings: Findings, outcome: Outcome) -> Answer:
    question, verdict = "What does that earn?", findings.verdict
    if not verdict["treated_units"]:
        return Answer(question, "Nothing changes.", _best_rival(findings, outcome))
    if verdict["profit"] is None:
        return Answer(question, "The round will tell.", f"It is expected to cost {number(verdict['cost'])}.")
    gain = estimate(verdict, "profit")[0].lstrip("+")
    short = f"{'About' if findings.is_shown else 'Perhaps'} {gain} {'in ' * outcome.is_priced}{outcome.gain_name}."
    detail = f"That is for this list, in one round, against {policy_words('none', findings)}."
    if outcome.is_priced:
        detail += f" It is expected to change {outcome.counted} by {signed(verdict['effect'])}, and to cost "
        detail += f"{number(verdict['cost'])}."
    elif verdict["cost"]:
        detail += f" It is expected to cost {number(verdict['cost'])}."
    else:
        detail += " No value or cost was given, so treating counts as free."
    return Answer(question, short, detail)


def certainty(findings: Findings, outcome: Outcome) -> Answer:
    question, verdict, nobody = "How sure is that?", findings.verdict, policy_words("none", findings)
    short = {
        "confirmed": "Confirmed on new units.",
        "supported": f"Clearly better than {nobody}.",
        "best_guess": "It could be nothing, or a loss.",
        "none": "Treating everyone clearly loses." if verdict["reason"] == "loses" else "A gain cannot be ruled out.",
    }[verdict["evidence"]]
    has_range = verdict["treated_units"] and verdict["profit_low"] is not None
    sentences = [f"The 95% range is {span(verdict, 'profit')}."] if has_range else []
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
    others = [row for row in findings.rows("uplift_policy", "policy", kind="all") if row["share_treated"]]
    if not (rival := max(others, key=lambda row: row["profit_per_unit"], default=None)):
        return ""
    gained, column = ("profit", "profit_per_unit") if outcome.is_priced else (outcome.counted, "effect_per_unit")
    change = ranged(rival, column, outcome.per, outcome.per_words)
    return f"{capital(policy_words(rival['policy'], findings))} would change {gained} by {change}."


def _confirmation(findings: Findings, row: Row) -> str:
    result = "still running" if row["status"] == "incomplete" else row["status"]
    return f"The test of {named(row['policy_version'])} against {policy_words(row['comparator'], findings)}: {result}."

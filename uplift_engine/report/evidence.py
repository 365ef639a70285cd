"""Did the treatment work, and does targeting help? Where the data cannot tell, the sample that could."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

from uplift_engine.conventions import Z_95
from uplift_engine.report.assumptions import limits
from uplift_engine.report.findings import Findings, Row
from uplift_engine.report.words import (
    Outcome,
    arm_words,
    capital,
    listed,
    percent,
    policy_words,
    roughly,
    sign_of,
)

Tone = Literal["good", "bad", "unclear", "plain"]

POWER = 0.8
MOST_ARMS_TOLD = 3
MOST_OF_IT = 0.75
_QUANTILE = NormalDist().inv_cdf


@dataclass(frozen=True)
class Answer:
    question: str
    short: str
    detail: str
    tone: Tone = "plain"
    how: str = ""  # commands and names of tables, which the page keeps off its first screen


@dataclass(frozen=True)
class LargerTest:
    difference: float
    units: float


def larger_test(
    estimate: float, low: float | None, high: float | None, units: int, tests: int = 1
) -> LargerTest | None:
    """The units that show the estimate with 80% power. One near zero gives way to a quarter of the interval's width."""
    if low is None or high is None or low == high:
        return None
    se, difference = (high - low) / 2 / Z_95, max(estimate, (high - low) / 4)
    return LargerTest(difference, units * ((_QUANTILE(1 - 0.025 / tests) + _QUANTILE(POWER)) * se / difference) ** 2)


def helps(row: Row, outcome: Outcome, arms: int) -> int:
    """1 for a clear gain, -1 for clear harm. Each further arm is a further chance of a fluke, and raises the bar."""
    is_fluke = arms > 1 and (row["p_value"] is None or row["p_value"] * arms >= 0.05)
    return 0 if is_fluke else sign_of(row, "effect") * outcome.direction


def effect_test(findings: Findings, outcome: Outcome) -> LargerTest | None:
    row = _best_first(findings, outcome)[0]
    size = abs(row["effect"] or 0)
    return larger_test(size, row["effect_low"], row["effect_high"], findings.units, len(findings.effects))


def targeting_test(findings: Findings) -> LargerTest | None:
    row = findings.first("uplift_policy", kind="targeted")
    if not row or sign_of(row, "advantage_per_unit"):
        return None
    advantage, low, high = (row[f"advantage_per_unit{end}"] for end in ("", "_low", "_high"))
    test = larger_test(advantage or 0, low, high, findings.units)
    return test if test and test.difference <= high else None  # a lead that is ruled out is not worth a test


def did_it_work(findings: Findings, outcome: Outcome) -> Answer:
    question, rows = "Did the treatment work?", _best_first(findings, outcome)
    signs = [helps(row, outcome, len(rows)) for row in rows]
    clear_first = sorted(
        zip(rows, signs, strict=True),
        key=lambda pair: (pair[1] == 0, f"all:{pair[0]['arm']}" != findings.verdict.get("policy")),
    )
    told = clear_first[: 1 if findings.dose else MOST_ARMS_TOLD]
    sentences = [_effect_sentence(findings, row, sign, outcome) for row, sign in told]
    if findings.dose:
        sentences += _dose_sentences(findings, *told[0])
    elif len(rows) > len(told):
        tally = f"{signs.count(1)} clearly helped and {signs.count(-1)} did harm"
        sentences.append(f"Of all {len(rows)} arms, {tally}, allowing for the luck of trying so many.")
    if any(signs):
        is_yes = min(signs) >= (0 if findings.dose else 1)
        some = f"Some {'doses' if findings.dose else 'arms'} did."
        short = "Yes." if is_yes else "No, it did harm." if max(signs) < 1 else some
        short = f"If the features explain who was treated: {short.lower()}" if is_observational(findings) else short
        return Answer(question, short, " ".join(sentences), "good" if max(signs) > 0 else "bad")
    if findings.is_shown and findings.verdict["policy"] in ("targeted", "tree") and not is_observational(findings):
        return Answer(
            question, "For some units.", " ".join(["Over all units, no effect is clear.", *sentences]), "good"
        )
    if findings.first("uplift_checks", check_name="extreme_outcomes", status="warn"):
        sentences.append("The other answers cap such outcomes, which the note below names.")
        return Answer(question, "Unclear, with extreme outcomes counted in full.", " ".join(sentences), "unclear")
    if test := effect_test(findings, outcome):
        size = f"{roughly(test.difference * outcome.scale)} {'points' if outcome.is_rate else 'per unit'}"
        sentences.append(f"Showing an effect of {size} takes {_units_needed(test, findings)}")
    return Answer(question, "The data cannot tell.", " ".join(sentences), "unclear")


def does_targeting_help(findings: Findings, outcome: Outcome) -> Answer:
    """Against the best rule without a model, which the question names."""
    row = findings.first("uplift_policy", kind="targeted")
    if not (row and findings.tells_units_apart):
        return Answer(
            _targeting_question("all"), "Not tested.", "No features or scores were given to tell units apart."
        )
    question, rival = _targeting_question(row["best_blanket"]), policy_words(row["best_blanket"], findings)
    aside = _why_not_everyone(findings, outcome) if not row["best_blanket"].startswith("all:") else ""
    if row["advantage_per_unit_low"] == row["advantage_per_unit_high"] == 0:
        return Answer(question, "No.", f"The model finds nothing better than {rival}.{aside}")
    column = "profit_per_unit" if row["best_blanket"] == "none" else "advantage_per_unit"  # as the verdict has it
    sign, detail = sign_of(row, column), f"Against {rival}, targeting gives {outcome.gain(row, column)}."
    if sign:
        short = "Yes." if sign > 0 else "No, it does worse."
        return Answer(question, short, detail + aside, "good" if sign > 0 else "bad")
    if ranked := [arm_words(arm, findings) for arm in findings.ranked_arms if ranks_well(findings, arm)]:
        detail = f"The effect of {listed(ranked[:MOST_ARMS_TOLD])} does differ between units. {detail}"
    if test := targeting_test(findings):
        lead = outcome.gained(roughly(test.difference * row["audience_units"]))
        detail += f" Showing a lead of {lead} takes {_units_needed(test, findings)}"
    return Answer(question, "The data cannot tell.", detail + aside, "unclear")


def best_for_everyone(findings: Findings) -> Row | None:
    rows = (row for row in findings.rows("uplift_policy", "policy", kind="all") if row["share_treated"])
    return max(rows, key=lambda row: row["profit_per_unit"], default=None)


def _targeting_question(rival: str) -> str:
    words = {"all": "treating everyone", "random": "picking at random", "none": "treating nobody"}
    return f"Does targeting beat {words[rival.partition(':')[0]]}?"


def _why_not_everyone(findings: Findings, outcome: Outcome) -> str:
    if not (row := best_for_everyone(findings)):
        return ""
    earns = f" {capital(policy_words(row['policy'], findings))} would give {outcome.gain(row, 'profit_per_unit')}"
    barred = f", but is ruled out by {limits(findings, outcome) or 'the limits'}"
    return f"{earns}{barred * (not row['is_within_limits'])}."


def ranks_well(findings: Findings, arm: str) -> bool:
    """Whether the deciding score clearly finds the units on which the arm has the larger effect."""
    row = findings.first("uplift_leaderboard", model=findings.model, arm=arm)
    return bool(row and sign_of(row, "rate_qini") > 0)


def clearest_traits(findings: Findings, arm: str) -> list[Row]:
    """How the top and bottom fifths of the ranking differ beyond chance, clearest first."""
    rows = findings.rows("uplift_clan", "feature", "level", model=findings.model, arm=arm)
    real = [
        row for row in rows if row["se"] is not None and (row["p_value_corrected"] or 0) < 0.05 and row["difference"]
    ]
    return sorted(real, key=lambda row: -abs(row["difference"]) / (row["se"] or 1e-300))


def is_observational(findings: Findings) -> bool:
    return bool(findings.plan.observational)


def _best_first(findings: Findings, outcome: Outcome) -> list[Row]:
    return sorted(findings.effects, key=lambda row: -(row["effect"] or 0) * outcome.direction)


def _effect_sentence(findings: Findings, row: Row, sign: int, outcome: Outcome) -> str:
    arm, change = arm_words(row["arm"], findings), outcome.change(row)
    if findings.dose:
        return f"Against {arm_words(findings.control, findings)}, {arm} changed {outcome.name} by {change}."
    if is_observational(findings):
        return f"Between units with like features, {arm} goes with a change in {outcome.name} of {change}."
    before, after = outcome.level(row["mean_control"]), outcome.level(row["mean_treated"])
    if sign:
        return (
            f"{arm} {'raised' if row['effect'] > 0 else 'lowered'} {outcome.name} from {before} to {after}: {change}."
        )
    return f"{capital(outcome.name)} was {after} with {arm} and {before} without: {change}."


def _dose_sentences(findings: Findings, best: Row, sign: int) -> list[str]:
    """Whether a smaller dose gives most of the best one's effect."""
    shares = {row["arm"]: (row["effect"] or 0) / best["effect"] for row in findings.effects} if sign > 0 else {}
    enough = next((arm for arm, share in shares.items() if share >= MOST_OF_IT), best["arm"])
    if enough == best["arm"]:
        return []
    return [f"{capital(arm_words(enough, findings))} already gives {percent(shares[enough], 2)} of that."]


def _units_needed(test: LargerTest, findings: Findings) -> str:
    return f"about {roughly(test.units)} units; this test has {findings.units:,}."

"""The report's first screen, for a terminal or a script."""

import re
import textwrap
from dataclasses import asdict
from typing import Any

from uplift_engine.report.findings import Findings
from uplift_engine.report.verdict import Verdict, verdict_of

_WIDTH = 100


def summarise(verdict: Verdict, is_brief: bool = False) -> str:
    lines = ["", _wrapped(f"{verdict.experiment}: {verdict.headline}", ""), ""]
    lines += [f"{_wrapped(f'WARNING: {warning}', '  ')}\n" for warning in verdict.warnings]
    for answer in verdict.answers:
        lines.append(_wrapped(f"{answer.question} {answer.short}", "  "))
        lines += [] if is_brief else filter(None, [_wrapped(f"{answer.detail} {answer.how}".strip(), " " * 6)])
    closing = filter(None, [verdict.assumptions, *(f"Note: {note}" for note in verdict.notes)])
    lines += ["", *below] if (below := [_wrapped(line, "  ") for line in closing]) else []
    return "\n".join(lines)


def status_of(findings: Findings) -> dict[str, Any]:
    """The words, and the rows behind them. Results are given only where they belong to the latest run."""
    is_ready = findings.state == "ready"
    return asdict(verdict_of(findings)) | {
        "verdict": findings.verdict,
        "checks": findings.rows("uplift_checks"),
        "average_effects": findings.effects if is_ready else [],
        "recommended_policy": findings.recommended if is_ready else None,
        "decisions": findings.decisions if is_ready else [],
    }


def _wrapped(text: str, indent: str) -> str:
    # An arm's name could otherwise send commands to the terminal.
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    # A command stays on one line, so that it can be copied.
    joined = re.sub(r"`uplift [^`]*`", lambda command: command[0].replace(" ", "\0"), printable)
    lines = textwrap.fill(joined, _WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False)
    return lines.replace("\0", " ")

"""The report's first screen, for a terminal."""

import textwrap

from uplift_engine.report.verdict import Verdict

_WIDTH = 100


def summarise(verdict: Verdict) -> str:
    lines = ["", _wrapped(f"{verdict.experiment}: {verdict.headline}", ""), ""]
    for answer in verdict.answers:
        lines += [_wrapped(f"{answer.question} {answer.short}", "  "), _wrapped(answer.detail, "      ")]
    lines += ["", *(_wrapped(f"Note: {note}", "  ") for note in verdict.notes)] if verdict.notes else []
    return "\n".join(lines)


def _wrapped(text: str, indent: str) -> str:
    # An arm's name could otherwise send commands to the terminal.
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return textwrap.fill(printable, _WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False)

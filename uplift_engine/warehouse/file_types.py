"""Gives each column of a file the type that its role needs, and refuses cells that could be misread."""

import re
from collections.abc import Mapping
from typing import Literal

from uplift_engine.errors import UpliftError
from uplift_engine.warehouse.file_cells import Rows, name_key
from uplift_engine.warehouse.sql import quote

# An arm is a name for which the words in `MISSING` mean none; in a stratum's name, NA may be North America.
Role = Literal["id", "name", "arm", "category", "number", "feature"]

MISSING = ("", "na", "n/a", "#n/a", "nan", "null")
_TRUTH = "case lower({0}) when 'true' then 1 when 'yes' then 1 when 'false' then 0 when 'no' then 0 end"
_AMOUNT = r"[-+−($€£¥₹]*[\d.,'' \xa0]*\d[ \xa0]?([-%)$€£¥₹]|USD|EUR|GBP)?"  # noqa: RUF001
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = rf"(\d{{1,4}}[-/]\d{{1,2}}[-/]\d{{1,4}}|(\d\d?[- ]{_MONTH}|{_MONTH} \d\d?,?)[- ]\d{{2,4}})([ T]\d.*)?"
_NUMERAL = f"'{_AMOUNT}|{_DATE}'"
_GROUPED = r"-?[1-9]\d{0,2}([.,]\d{3})+"
_UNGROUPED = "Save the file without thousands separators"
_NUMBERS_PER_WORD = 10  # a column with more distinct numbers than this for each distinct word is one of numbers


def typed(rows: Rows, roles: Mapping[str, Role], decimal_comma: bool) -> Rows:
    """Numbers with a few strays are an error, not a category."""
    values, candidates = {name: quote(name) for name in roles}, {}
    for (name, role), kind in zip(roles.items(), map(str, rows.types), strict=True):
        is_no_number = role in ("number", "feature") and kind.startswith(("DATE", "TIME", '"NULL"'))
        if not (kind == "VARCHAR" or role == "category" or is_no_number):
            continue
        value = f"nullif(trim(replace({quote(name)}::varchar, chr(160), ' ')), '')"
        known = f"case when lower({value}) not in {MISSING} then {value} end"
        if role in ("number", "feature"):
            candidates[name] = known
        elif role in ("name", "arm"):  # an accented letter has two encodings, which look the same
            value = f"nfc_normalize({known if role == 'arm' else value})"
        values[name] = rf"regexp_replace({value}, '^(-?\d+)\.0+$', '\1')" if role in ("id", "name", "arm") else value

    numbers = {name: _number(value, decimal_comma) for name, value in candidates.items()}
    tallies = ", ".join(_tally(value, numbers[name]) for name, value in candidates.items())
    problems = []
    for name, tally in zip(candidates, rows.aggregate(tallies).fetchall()[0] if tallies else (), strict=True):
        present, parsed, stray, numerals, fractions, small = tally
        is_feature = roles[name] == "feature"
        if parsed == present:
            values[name] = numbers[name]
            is_mixed = fractions and small and fractions + small == present
            if is_mixed and (example := _grouped_throughout(rows, candidates[name])):
                problems.append(
                    f"The column {name!r} has {example!r} beside whole numbers, which may be thousands or a fraction. "
                    f"{_UNGROUPED}, or with decimals in every number."
                )
        elif (
            not is_feature
            or 2 * numerals > present
            or (parsed and _has_few_words(rows, candidates[name], numbers[name]))
        ):
            mend = _mend(name, stray, is_feature, decimal_comma)
            problems.append(f"The column {name!r} should hold numbers, but has {stray!r}. {mend}.")
    if problems:
        raise UpliftError("\n".join(problems))
    return rows.select(", ".join(f"{value} as {quote(name)}" for name, value in values.items()))


def _tally(value: str, number: str) -> str:
    counted = (
        f"regexp_full_match({value}, {_NUMERAL})",
        f"({value})[-4] in ('.', ',')",
        f"length(ltrim({value}, '-')) < 4",
    )
    counts = ", ".join(f"count(*) filter ({condition})" for condition in counted)
    return f"(count({value}), count({number}), min({value}) filter ({number} is null), {counts})"


def _grouped_throughout(rows: Rows, value: str) -> str | None:
    """An example, where every number is either like 950 or like 1.102."""
    fits = rf"bool_and(regexp_full_match({value}, '{_GROUPED}|-?\d+'))"
    return rows.aggregate(f"case when {fits} then min({value}) filter (length({value}) > 4) end").fetchall()[0][0]


def _mend(name: str, stray: str, is_feature: bool, decimal_comma: bool) -> str:
    if name_key(stray) == name_key(name):
        return "Remove the row that repeats the header"
    if re.fullmatch(_DATE, stray):
        mends = ["Give a number of days in place of a date"]
    else:
        mends = [_UNGROUPED if re.fullmatch(rf"{_GROUPED}([.,]\d+)?", stray) else "Mend the file"]
    mends += ["pass --decimal-comma if the comma marks decimals"] if "," in stray and not decimal_comma else []
    mends += [f"pass --categories {name}"] if is_feature else []
    return ", or ".join(mends)


def _has_few_words(rows: Rows, value: str, number: str) -> bool:
    """As where `unknown` stands for most of the numbers."""
    counts = f"count(distinct {number}), count(distinct {value}) filter ({number} is null)"
    [(numbers, words)] = rows.aggregate(counts).fetchall()
    return numbers > _NUMBERS_PER_WORD * words


def _number(value: str, decimal_comma: bool) -> str:
    digits = f"translate({value}, ',.', '.,')" if decimal_comma else value
    return f"coalesce(try_cast({digits} as double), {_TRUTH.format(value)})"

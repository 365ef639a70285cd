"""Gives each column of a file the type that its role needs, and refuses cells that could be misread."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from uplift_engine.errors import UpliftError
from uplift_engine.files.cells import Rows, name_key
from uplift_engine.sql import quote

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


class _Tally(NamedTuple):
    """Of a column that may hold numbers."""

    present: int
    parsed: int
    untidy: int  # cells that a cast alone would misread
    numerals: int  # that look like a number or a date, parsed or not
    stray: str | None
    grouped: str | None  # an example, where some numbers are like 950 and all others like 1.102


def typed(rows: Rows, roles: Mapping[str, Role], decimal_comma: bool, in_place: bool) -> Rows:
    """Numbers with a few strays are an error, not a category."""
    values, candidates = {name: quote(name) for name in roles}, {}
    for (name, role), kind in zip(roles.items(), map(str, rows.types), strict=True):
        cell = f"{quote(name)}::varchar"
        if role in ("number", "feature") and kind.startswith(("VARCHAR", "DATE", "TIME", '"NULL"')):
            values[name], candidates[name] = _composed(_trimmed(cell)), cell
        elif role == "category":
            values[name] = _composed(_trimmed(cell))
        elif kind == "VARCHAR":
            values[name] = _label(cell, role)

    problems, tallies = [], _tallies(rows, list(candidates.values()), decimal_comma)
    for position, (name, cell) in enumerate(candidates.items()):
        tally, is_feature = tallies.get(position, _Tally(0, 0, 0, 0, None, None)), roles[name] == "feature"
        if tally.grouped:
            problems.append(
                f"The column {name!r} has {tally.grouped!r} beside whole numbers, which may be thousands or a "
                f"fraction. {_UNGROUPED}, or with decimals in every number."
            )
        elif tally.stray is None:
            values[name] = (_number if tally.untidy else _cast)(cell, decimal_comma)
        elif (
            not is_feature
            or 2 * tally.numerals > tally.present
            or (tally.parsed and _has_few_words(rows, cell, decimal_comma))
        ):
            mend = _mend(name, tally.stray, is_feature, decimal_comma)
            problems.append(f"The column {name!r} should hold numbers, but has {tally.stray!r}. {mend}.")
    if problems:
        raise UpliftError("\n".join(problems))
    if in_place:  # every query would pay for tidying, which most files do not need
        labels = [name for name, kind in zip(roles, rows.types, strict=True) if kind == "VARCHAR"]
        labels = [name for name in labels if name not in candidates or "try_cast" not in values[name]]
        changes = ", ".join(f"bool_or({values[name]} is distinct from {quote(name)})" for name in labels)
        found = rows.aggregate(changes).fetchall()[0] if labels else ()
        values |= {name: quote(name) for name, is_changed in zip(labels, found, strict=True) if not is_changed}
    return rows.select(", ".join(f"{value} as {quote(name)}" for name, value in values.items()))


def _tallies(rows: Rows, cells: list[str], decimal_comma: bool) -> dict[int, _Tally]:
    """By position. The columns are stacked, since DuckDB's cost grows with the square of a query's aggregates."""
    if not cells:
        return {}
    stacked = rows.select(f"unnest(range({len(cells)})) as position, unnest([{', '.join(cells)}]) as cell")
    # Only cells that are no plain number pay for trimming and patterns.
    read = stacked.select(f"*, {_cast('cell', decimal_comma)} as plain").select(
        f"""position, cell, plain,
        case when not isnan(plain) then null else {_known("cell")} end as other,
        case when not isnan(plain) then plain else {_number("cell", decimal_comma)} end as number"""
    )
    short = "case when abs(number) < 1000 and strlen(cell) < 12 then regexp_full_match(trim(cell), '{}') end"
    is_whole, is_grouped = short.format(r"-?\d+"), short.format(_GROUPED)
    found = read.select(f"*, {is_whole} as is_whole, {is_grouped} as is_grouped").aggregate(
        f"""position,
        count(*) filter (number is not null or other is not null) as present,
        count(number),
        count(*) filter (number is distinct from plain),
        count(*) filter (not isnan(plain) or regexp_full_match(other, {_NUMERAL})),
        min(other) filter (number is null),
        case when bool_or(is_whole) and count(*) filter (is_whole or is_grouped) = present
            then min(cell) filter (is_grouped) end""",
        "position",
    )
    return {position: _Tally(*figures) for position, *figures in found.fetchall()}


def _cast(cell: str, decimal_comma: bool) -> str:
    digits = f"translate({cell}, ',.', '.,')" if decimal_comma else cell
    return f"try_cast({digits} as double)"


def _number(cell: str, decimal_comma: bool) -> str:
    plain, tidied = _cast(cell, decimal_comma), _cast(_known(cell), decimal_comma)
    return f"coalesce(nullif({plain}, 'nan'), {tidied}, {_TRUTH.format(_trimmed(cell))})"


def _trimmed(cell: str) -> str:
    return f"nullif(trim(replace({cell}, chr(160), ' ')), '')"


def _known(cell: str) -> str:
    return f"case when lower({_trimmed(cell)}) not in {MISSING} then {_trimmed(cell)} end"


def _composed(value: str) -> str:
    """An accented letter has two encodings, which look the same."""
    return f"nfc_normalize({value})"


def _label(cell: str, role: Role) -> str:
    value = _known(cell) if role == "arm" else _trimmed(cell)
    value = value if role == "id" else _composed(value)
    return rf"regexp_replace({value}, '^(-?\d+)\.0+$', '\1')"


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


def _has_few_words(rows: Rows, cell: str, decimal_comma: bool) -> bool:
    """As where `unknown` stands for most of the numbers."""
    number = _number(cell, decimal_comma)
    counts = f"count(distinct {number}), count(distinct {_known(cell)}) filter ({number} is null)"
    [(numbers, words)] = rows.aggregate(counts).fetchall()
    return numbers > _NUMBERS_PER_WORD * words

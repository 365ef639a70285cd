"""Gives each column of a file the type that its role needs, and refuses cells that could be misread."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from uplift_engine.errors import UpliftError
from uplift_engine.files import notation as read
from uplift_engine.files.cells import Rows, name_key
from uplift_engine.files.notation import Notation
from uplift_engine.sql import quote, text

# An arm is a name for which the words in `MISSING` mean none; in a stratum's name, NA may be North America.
Role = Literal["id", "name", "arm", "category", "number", "date", "feature"]

_NUMBERS_PER_WORD = 10  # a column with more distinct numbers than this for each distinct word is one of numbers
_UNGROUPED = "Save the file without thousands separators"


class _Tally(NamedTuple):
    """Of a column that may hold numbers or dates. Each text is an example, if the column has one."""

    present: int = 0
    untidy: int = 0  # cells that a cast alone would misread
    amounts: int = 0
    dates: int = 0
    numerals: int = 0  # that look like a number or a date, read or not
    leading_digits: int = 0
    stray: str | None = None  # no number or amount
    not_day_first: str | None = None
    not_month_first: str | None = None
    either_order: str | None = None
    units: tuple[str, ...] = ()
    bare: str | None = None  # without a unit, and not zero
    whole: int = 0  # like 950
    three_decimals: int = 0  # like 1.102
    decimals: str | None = None
    thousands: str | None = None  # like 1,102
    shows_marks: bool = False  # by a cell like 2.5 or 1,102,000


class _RefusalError(Exception):
    pass


def typed(rows: Rows, roles: Mapping[str, Role], notation: Notation, in_place: bool) -> tuple[Rows, dict[str, Role]]:
    """The rows, and the roles with the dates found. Numbers with a few strays are an error, not a category."""
    values, found, candidates, problems = {name: quote(name) for name in roles}, dict(roles), {}, []
    for (name, role), kind in zip(roles.items(), map(str, rows.types), strict=True):
        cell = f"{quote(name)}::varchar"
        if role in ("date", "feature") and kind.startswith(("DATE", "TIMESTAMP")):
            values[name], found[name] = read.days_of_time(quote(name)), "date"
        elif role == "date" or (
            role in ("number", "feature") and kind.startswith(("VARCHAR", "DATE", "TIME", '"NULL"'))
        ):
            candidates[name] = cell
        elif role == "category":
            values[name] = _category(cell)
        elif kind == "VARCHAR":
            values[name] = _label(cell, role)

    tallies = _tallies(rows, list(candidates.values()), notation)
    if any(tally.shows_marks and not tally.stray for tally in tallies.values()):
        notation = notation._replace(decimal_comma=bool(notation.decimal_comma))
    for position, (name, cell) in enumerate(candidates.items()):
        tally, role = tallies.get(position, _Tally()), roles[name]
        try:
            if role == "date" or (role == "feature" and 2 * tally.dates > tally.present):
                values[name], found[name] = _days(cell, tally, notation), "date"
            elif role == "feature" and tally.stray and not _should_hold_numbers(rows, cell, tally):
                values[name], found[name] = _category(cell), "category"
            else:
                values[name], found[name] = _numbers(name, cell, tally, notation), "number"
        except _RefusalError as refusal:
            problems.append(f"The column {name!r} {refusal}{f', or pass --categories {name}' * (role == 'feature')}.")
    if problems:
        raise UpliftError("\n".join(problems))
    if in_place:  # every query would pay for tidying, which most files do not need
        texts = [name for name, kind in zip(roles, rows.types, strict=True) if kind == "VARCHAR"]
        labels = [name for name in texts if found[name] not in ("number", "date")]
        changes = ", ".join(f"bool_or({values[name]} is distinct from {quote(name)})" for name in labels)
        changed = rows.aggregate(changes).fetchall()[0] if labels else ()
        values |= {name: quote(name) for name, is_changed in zip(labels, changed, strict=True) if not is_changed}
    return rows.select(", ".join(f"{value} as {quote(name)}" for name, value in values.items())), found


def _numbers(name: str, cell: str, tally: _Tally, notation: Notation) -> str:
    if tally.stray and name_key(tally.stray) == name_key(name):
        raise _RefusalError(f"should hold numbers, but has {tally.stray!r}. Remove the row that repeats the header")
    if tally.stray:
        hint = ", or pass --decimal-comma if the comma marks decimals" * (
            "," in tally.stray and not notation.decimal_comma
        )
        raise _RefusalError(f"should hold numbers, but has {tally.stray!r}. Mend the file{hint}")
    if len(tally.units) > 1:
        raise _RefusalError(f"has amounts in both {tally.units[0]} and {tally.units[1]}. Convert them to one unit")
    if "%" in tally.units and tally.bare:
        raise _RefusalError(f"has {tally.bare!r} beside percentages. Write all of them one way")
    is_open, is_money = notation.decimal_comma is None, any(unit != "%" for unit in tally.units)
    if tally.decimals and tally.whole and tally.whole + tally.three_decimals == tally.present:
        mend = f"{_UNGROUPED}, or with decimals in every number" + ", or pass --decimal-comma for thousands" * is_open
        raise _RefusalError(
            f"has {tally.decimals!r} beside whole numbers, which may be thousands or a fraction. {mend}"
        )
    doubtful = tally.decimals if is_money and tally.three_decimals == tally.present else None
    if is_open and (doubtful := doubtful or (None if is_money and tally.whole else tally.thousands)):
        raise _RefusalError(f"has {doubtful!r}. {_UNGROUPED}, or pass --decimal-point or --decimal-comma")
    return (read.amount if tally.amounts else read.number if tally.untidy else read.plain_number)(cell, notation)


def _days(cell: str, tally: _Tally, notation: Notation) -> str:
    strays = {True: tally.not_day_first, False: tally.not_month_first}
    orders = [order for order in strays if notation.day_first in (None, order)]
    if not (possible := [order for order in orders if not strays[order]]):
        examples = " and ".join(dict.fromkeys(repr(strays[order]) for order in orders))
        raise _RefusalError(f"should hold dates in one order, but has {examples}. Write them as 2026-01-31")
    if len(possible) > 1 and tally.either_order:
        raise _RefusalError(f"has {tally.either_order!r}, whose month is unclear. Pass --day-first or --month-first")
    return read.days(read.known(cell), possible[0])


def _should_hold_numbers(rows: Rows, cell: str, tally: _Tally) -> bool:
    """Also where `unknown` stands for most of the numbers, or they have a unit that is no currency."""
    if 2 * tally.numerals > tally.present:
        return True
    if not tally.leading_digits:
        return False
    parts = rf"regexp_extract({read.known(cell)}, '^(-?\d[\d.,]*)?(.*)', ['number', 'word'])"
    counts = "count(distinct nullif(parts.number, '')), count(distinct nullif(parts.word, ''))"
    [(numbers, words)] = rows.select(f"{parts} as parts").aggregate(counts).fetchall()
    return numbers > _NUMBERS_PER_WORD * words


def _tallies(rows: Rows, cells: list[str], notation: Notation) -> dict[int, _Tally]:
    """By position. The columns are stacked, since DuckDB's cost grows with the square of a query's aggregates."""
    if not cells:
        return {}
    point, comma = notation.marks
    stacked = rows.select(f"unnest(range({len(cells)})) as position, unnest([{', '.join(cells)}]) as cell")
    # Patterns are slow. So one cell stands for all plain numbers of a like size and with as many decimals.
    shapes = stacked.select(f"*, {read.plain_number('cell', notation)} as plain").aggregate(
        f"""position, min(cell) as cell, count(*) as n,
        case when not isnan(plain) then null else cell end as other,
        case when abs(plain) < 1000 then strlen(rtrim(cell)) - nullif(strpos(cell, '{point}'), 0) end as places,
        (plain <> 0)::int + (abs(plain) >= 1)::int + (abs(plain) >= 1000)::int as size,
        contains(cell, '{point}') as has_point""",
        "position, other, places, size, has_point",
    )
    words = shapes.select(f"*, {read.known('cell')} as word, {read.number('cell', notation)} as number").select(
        rf"""*, number is null and {read.is_amount("word", notation)} as is_amount, {read.unit("word")} as unit,
        regexp_extract(word, '\d.*\d|\d') as digits, regexp_full_match(word, {text(read.DATE)}) as is_date,
        {read.days("word", True)} as day_first, {read.days("word", False)} as month_first"""
    )

    def like(pattern: str) -> str:
        return f"regexp_full_match(digits, {text(pattern)})"

    def cells_with(condition: str) -> str:
        return f"coalesce(sum(n) filter ({condition}), 0)"

    def example(condition: str) -> str:
        return f"min(word) filter ({condition})"

    three_decimals = like(rf"[1-9]\d{{0,2}}[{point}]\d{{3}}")
    figures = {
        "present": cells_with("word is not null"),
        "untidy": cells_with(f"number is distinct from {read.plain_number('cell', notation)}"),
        "amounts": cells_with("is_amount"),
        "dates": cells_with("is_date"),
        "numerals": cells_with(f"other is null and word is not null or regexp_full_match(word, {text(read.NUMERAL)})"),
        "leading_digits": cells_with(r"regexp_matches(word, '^-?\d')"),
        "stray": example("number is null and not is_amount"),
        "not_day_first": example("day_first is null"),
        "not_month_first": example("month_first is null"),
        "either_order": example("day_first <> month_first"),
        "units": "coalesce(list_sort(list(distinct unit) filter (is_amount and unit is not null)), [])",
        "bare": example("number <> 0 or is_amount and unit is null"),
        "whole": cells_with(like(r"\d{0,3}")),
        "three_decimals": cells_with(three_decimals),
        "decimals": example(three_decimals),
        "thousands": example(f"contains(digits, '{comma}')"),
        "shows_marks": f"bool_or({like(f'.*[{point}].*|.*[{comma}].*[{comma}].*')} and not {three_decimals})",
    }
    found = words.aggregate(", ".join(["position", *(figures[name] for name in _Tally._fields)]), "position")
    return {position: _Tally(*row) for position, *row in found.fetchall()}


def _category(cell: str) -> str:
    """An accented letter has two encodings, which look the same."""
    return f"nfc_normalize({read.trimmed(cell)})"


def _label(cell: str, role: Role) -> str:
    value = read.trimmed(cell) if role == "id" else _category(read.known(cell) if role == "arm" else cell)
    return rf"regexp_replace({value}, '^(-?\d+)\.0+$', '\1')"

"""SQL that reads a cell of text as a spreadsheet shows it: a word, a number, an amount or a date."""

from typing import NamedTuple

from babel.numbers import list_currencies

from uplift_engine.sql import text

MISSING = ("", "na", "n/a", "#n/a", "nan", "null")

_SPACES = r"\s\x{a0}\x{202f}"
_MINUS = r"\-\x{2212}"
_CURRENCY = rf"[A-Z]{{0,3}}\p{{Sc}}|{'|'.join(sorted(list_currencies()))}|(?:[Kk]r|Rs|Fr|zł|Kč|Ft|lei|円|元)\.?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\pL*\.?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d(?:\d\d)?|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d"
    rf"|(?:\d\d?\.?[- ]{_MONTH}|{_MONTH} \d\d?,?)[- ]\d\d(?:\d\d)?"
)
DATE = rf"({_DAY})(?:,?[ T]\d\d?:.*)?"
_SIGNS = rf"(?:[{_MINUS}+()%{_SPACES}]|{_CURRENCY})*"
# Whatever a reader would take for a number or a date, whether or not it can be read.
NUMERAL = rf"{_SIGNS}[\d.,'{_SPACES}]*\d{_SIGNS}|{DATE}"


class Notation(NamedTuple):
    """What the user has said of the file."""

    decimal_comma: bool | None = None
    day_first: bool | None = None

    @property
    def marks(self) -> tuple[str, str]:
        """Of decimals, and of thousands."""
        return (",", ".") if self.decimal_comma else (".", ",")


def trimmed(cell: str) -> str:
    return f"nullif(trim(replace({cell}, chr(160), ' ')), '')"


def known(cell: str) -> str:
    return f"case when lower({trimmed(cell)}) not in {MISSING} then {trimmed(cell)} end"


def plain_number(cell: str, notation: Notation) -> str:
    digits = f"translate({cell}, ',.', '.,')" if notation.decimal_comma else cell
    return f"try_cast({digits} as double)"


def number(cell: str, notation: Notation) -> str:
    """Also among spaces, and `yes` or `no`."""
    word = f"lower({trimmed(cell)})"
    truth = f"case {word} when 'true' then 1 when 'yes' then 1 when 'false' then 0 when 'no' then 0 end"
    return f"coalesce(nullif({plain_number(cell, notation)}, 'nan'), {plain_number(known(cell), notation)}, {truth})"


def is_amount(word: str, notation: Notation) -> str:
    """Such as 10%, ($1,200.50) or 812.50 kr. Accountants write zero as a dash beside the currency."""
    point, comma = notation.marks
    separator, sign = rf"[{comma}'\x{{2019}}{_SPACES}]", f"[{_MINUS}+]?"
    digits = rf"(?:\d+|[1-9]\d{{0,2}}(?:{separator}\d{{3}})+|[1-9]\d?(?:{separator}\d\d)+{separator}\d{{3}})"
    digits = rf"(?:{digits}(?:[{point}]\d+)?|[{point}]\d+)"
    forms = [f"{sign}¤ *{digits}", f"¤ *{sign}{digits}", f"{sign}{digits}[{_SPACES}]*[¤%]?", "¤ *-|- *¤"]
    forms += [rf"(?:¤ *\(|\(¤? *){digits}\)", rf"\({digits} *[¤%]\)"]
    return f"regexp_full_match(regexp_replace({word}, {text(_CURRENCY)}, '¤'), {text('|'.join(forms))})"


def unit(word: str) -> str:
    return f"nullif(regexp_extract({word}, {text(f'%|{_CURRENCY}')}), '')"


def amount(cell: str, notation: Notation) -> str:
    """For a column whose cells are all numbers or amounts."""
    word, point = known(cell), notation.marks[0]
    digits = rf"replace(regexp_replace({word}, '\pL\.|[^\d{point}]', '', 'g'), ',', '.')"
    size = f"try_cast('0' || {digits} || if(contains({word}, '%'), 'e-2', '') as double)"
    return f"coalesce({number(cell, notation)}, 0 + if(regexp_matches({word}, '[{_MINUS}(]'), -1, 1) * {size})"


def days(word: str, day_first: bool) -> str:
    """Since 1970. As in Excel, a year of two digits lies between 1930 and 2029."""
    day = f"regexp_replace(regexp_extract({word}, {text(f'^{DATE}$')}, 1), '[-/., ]+', ' ', 'g')"
    dated = rf"regexp_replace(regexp_replace({day}, ' ([0-2]\d)$', ' 20\1'), ' (\d\d)$', ' 19\1')"
    dated = rf"regexp_replace({dated}, '(\pL{{3}})\pL+', '\1')"
    formats = ["%d %m %Y" if day_first else "%m %d %Y", "%d %b %Y", "%b %d %Y"]
    year_first, year_last = f"try_strptime({day}, '%Y %m %d')", f"try_strptime({dated}, {formats})"
    return days_of_time(rf"if(regexp_matches({word}, '^\d{{4}}'), {year_first}, {year_last})")


def days_of_time(time: str) -> str:
    return f"floor(epoch({time}) / 86400)"

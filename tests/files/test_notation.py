"""Amounts and dates as spreadsheets show them give their values, or a message that says how to settle them."""

from datetime import date

import duckdb
import pandas as pd
import pytest

from uplift_engine import UpliftError
from uplift_engine.files.loading import Audience, Files, load_files
from uplift_engine.files.notation import Notation


def days(*dates):
    return [(date.fromisoformat(each) - date(1970, 1, 1)).days for each in dates]


@pytest.fixture
def read(tmp_path):
    def values(columns, role="feature", audience=None, **notation):
        """Each column is given as its cells between bars."""
        for name, texts in (("units", columns), ("audience", audience or [])):
            pd.DataFrame({f"x{n}": pd.Series(each.split("|")) for n, each in enumerate(texts)}).to_csv(
                tmp_path / f"{name}.csv"
            )
        names, connection = tuple(f"x{n}" for n in range(len(columns))), duckdb.connect()
        listed = audience and Audience(tmp_path / "audience.csv", names, ())
        files = Files(tmp_path / "units.csv", dict.fromkeys(names, role), Notation(**notation), listed)
        load_files(connection, files, "units")
        rows = connection.sql(f"from uplift_files.units{'__audience' if audience else ''} order by uplift_row")
        return [list(column) for column in zip(*rows.select(*names).fetchall(), strict=True)]

    return values


AMOUNTS = {
    "10%|12.3 %|-0.5%": [0.1, 0.123, -0.005],
    "0|(2%)|NA": [0, -0.02, None],
    "$1,200.50|$30|-$4.25": [1200.5, 30, -4.25],
    " $1,200.50 | $-   | $(4.25)": [1200.5, 0, -4.25],
    "($4.25)|$.50|$-3": [-4.25, 0.5, -3],
    "812.50 kr|9 kr|\u22121\xa0200.25\xa0kr": [812.5, 9, -1200.25],
    "kr. 812.50|kr. 9|7": [812.5, 9, 7],
    "1.5 EUR|30 EUR|2EUR": [1.5, 30, 2],
    "CHF 1'200.50|CHF 3|CHF 0.05": [1200.5, 3, 0.05],
    "R$ 5|R$ 7.5|R$ 1": [5, 7.5, 1],
    "₹1,20,000|₹950|₹1,000": [120000, 950, 1000],
    "1,234,567|950|1,102": [1234567, 950, 1102],
}
DATES = {
    "2026-01-05|2025-12-31 23:59:00|2024-02-29T08:00:00+01:00": days("2026-01-05", "2025-12-31", "2024-02-29"),
    "2026/1/5|2025.12.31|1950-03-04": days("2026-01-05", "2025-12-31", "1950-03-04"),
    "05/01/2026|31/12/2025|1/2/2024 10:30": days("2026-01-05", "2025-12-31", "2024-02-01"),
    "1/5/26|12/31/55|2/1/2024 3:30 PM": days("2026-01-05", "1955-12-31", "2024-02-01"),
    "05.01.2026|31.12.25|1.2.2024": days("2026-01-05", "2025-12-31", "2024-02-01"),
    "05-Jan-26|April 5, 2026|3 SEPT 2024": days("2026-01-05", "2026-04-05", "2024-09-03"),
    "01/01/2026|02/02/2026|N/A": [*days("2026-01-01", "2026-02-02"), None],
}
WORDS = [
    "V1|V2|V3",
    "1 month|3 months|1 year",
    "18-24|25-34|65+",
    "1) $0 - $100|2) $100 - $200|x",
    "Store 1|Store 2|3",
]


def test_amounts_dates_and_words(read):
    expected = AMOUNTS | DATES
    expected |= {cells: cells.split("|") for cells in WORDS}
    assert dict(zip(expected, read(list(expected)), strict=True)) == expected


def test_what_settles_a_mark_or_an_order(read):
    assert read(["1.200,50 €|- €|12,5 €", "1.102|950|3"], decimal_comma=True) == [[1200.5, 0, 12.5], [1102, 950, 3]]
    assert read(["1,102|950", "$3.499|$3.599"], decimal_comma=False) == [[1102, 950], [3.499, 3.599]]
    assert read(["1,102|950", "2.5|3"])[0] == read(["$1,102|$950"], "number")[0] == [1102, 950]
    assert read(["01/02/2026"], day_first=True) == [days("2026-02-01")]
    assert read(["01/02/2026"], day_first=False) == [days("2026-01-02")]


def test_each_doubtful_column_is_refused_by_its_cause(read):
    causes = {
        "01/02/2026|03/04/2026": "'01/02/2026'.*--day-first or --month-first",
        "13/02/2026|02/13/2026": "'02/13/2026' and '13/02/2026'",
        "2026-02-30|2026-02-01": "should hold dates.*'2026-02-30'",
        "$5|€5": r"both \$ and €",
        "10%|10": "'10' beside percentages",
        "€1.200|€950": "thousands or a fraction",
        "1.200 €|2.400 €": "--decimal-point or --decimal-comma",
        "1,799 €|1,659 €": "--decimal-point or --decimal-comma",
        "1,102|1234": "--decimal-point or --decimal-comma",
        "812,50 kr|9 kr": "'812,50 kr'.*--decimal-comma",
        "|".join(f"{n}.5 kg" for n in range(20)): "should hold numbers.*kg.*--categories",
    }
    with pytest.raises(UpliftError) as refusal:
        read(list(causes))
    for position, words in enumerate(causes.values()):
        refusal.match(f"'x{position}'.*{words}")


def test_a_date_is_no_outcome(read):
    with pytest.raises(UpliftError, match="should hold numbers"):
        read(["2026-01-05"], "number")


def test_an_audience_has_dates_where_the_experiment_had(read):
    assert read(["2026-01-05", "10%"], audience=["31/01/2026", "0.2"]) == [days("2026-01-31"), [0.2]]
    with pytest.raises(UpliftError, match=r"In the audience.*should hold dates.*'46000'"):
        read(["2026-01-05"], audience=["46000"])
    with pytest.raises(UpliftError, match=r"In the audience.*should hold numbers"):
        read(["46000"], audience=["2026-01-05"])


def test_a_word_has_one_spelling_and_a_code_keeps_its_own(read):
    towns, codes = "Bonn|BONN|Bonn.|\uff22onn|Bonn|Ulm", "a|A|Mb|MB|ab1|AB1"
    assert read([towns, codes]) == [["Bonn"] * 5 + ["Ulm"], codes.split("|")]
    assert read([towns], audience=["BONN|BONN|kiel|Kiel|Kiel"]) == [["Bonn"] * 2 + ["Kiel"] * 3]

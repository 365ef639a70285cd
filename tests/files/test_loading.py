"""A file as people really save it gives the clean file's table, or a message that names the cause."""

import gzip
from decimal import Decimal

import duckdb
import pandas as pd
import pytest

from uplift_engine import UpliftError
from uplift_engine.files import cells
from uplift_engine.files.loading import Files, load_files, other_columns
from uplift_engine.files.notation import Notation
from uplift_engine.files.profile import duckdb_settings

ROLES = {"spend": "feature", "town": "feature", "arm": "arm", "y": "number", "id": "id"}
CLEAN = "id,arm,y,spend,town\n007,a,1,1.5,Köln\n008,b,0,,Bonn\n009,b,1,30,Köln\n"
MANY_ROWS = "1,a,1,2,Bonn\n" * 110_000
EXPECTED = [(1.5, "Köln", "a", 1, "007"), (None, "Bonn", "b", 0, "008"), (30, "Köln", "b", 1, "009")]


def load_file(connection, path, roles=ROLES, **notation):
    load_files(connection, Files(path, roles, Notation(**notation)), "units")


def loaded(path, roles=ROLES, **notation):
    connection = duckdb.connect()
    load_file(connection, path, roles, **notation)
    return connection.sql("from uplift_files.units").fetchall()


def saved(folder, text, name="units.csv"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",b,", ",b\xa0,"),
        "Mailing results\n\n" + CLEAN,
        "Mailing results,,,,\n,,,,\n" + CLEAN,
        CLEAN.replace("008", "\n,,,,\n008") + ",,,,\n\n",
        CLEAN.replace("a,1", "a,Yes").replace("b,0", "b,no").replace("b,1", "b,TRUE"),
        CLEAN.replace(",,", ",NA,"),
        CLEAN.replace("id,arm,y", "ID,Arm, Y"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n", 1),
        CLEAN.replace("\n", "\r\n").replace("Bonn\r", "Bonn"),
        CLEAN.replace("008", "   \n008") + " \t\n,\n",
        ("\n\nMailing, results\n \n" + CLEAN.replace(",", ";")).replace("\n", "\r\n"),
        '"Mailing\nresults",,,,\n' + CLEAN,
        'Mailing of 5" flyers\n' + CLEAN,
        '"Spring" mailing\n\n' + CLEAN,
        CLEAN.replace("ö", "o\u0308", 1),
        "sep=|\n" + CLEAN.replace(",", "|"),
        CLEAN.replace("town", '"town"').replace(",Bonn", ', "Bonn"'),
        CLEAN.replace("\n", ",\n").replace("town,", 'town,"a\nnote"'),
        CLEAN.replace(",", ";").replace("\n", ";\n").replace("town;", 'town;size, in 5" steps'),
        CLEAN.replace(",", ";").replace("\n", ";\n").replace("town;", "town;a, b, c, d, e, f, g"),
        "," + CLEAN.replace("\n0", "\n1,0"),
        "Of id and arm and y and spend and town\n" + CLEAN,
        CLEAN.replace("008", "\xa0\n008"),
        CLEAN + "  ",
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    ],
    ids=lambda text: repr(text[:40]),
)
def test_forms_of_csv(tmp_path, text):
    assert loaded(saved(tmp_path, text)) == EXPECTED


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
@pytest.mark.parametrize("town", ["España", "Århus", "Café £ €"])
def test_the_first_accent_may_come_late(tmp_path, encoding, town):
    text = CLEAN.replace("ö", "o") + MANY_ROWS[:260_000] + f"2,a,1,2,{town}\n"
    assert loaded(saved(tmp_path, text.encode(encoding)))[-1][1] == town


def test_an_accent_beyond_the_sample_is_read_as_utf_8_or_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(cells, "_SAMPLE_BYTES", 1000)
    text = CLEAN.replace("ö", "o") + MANY_ROWS[:26_000] + "2,a,1,2,Köln\n"
    assert loaded(saved(tmp_path, text))[-1][1] == "Köln"
    with pytest.raises(UpliftError, match="UTF-8"):
        loaded(saved(tmp_path, text.encode("cp1252")))


@pytest.mark.parametrize("content", [CLEAN, "\ufeff" + CLEAN.replace("\n", "\r\n"), gzip.compress(CLEAN.encode())])
def test_a_plain_csv_file_is_not_copied(tmp_path, content):
    path = saved(tmp_path, content, "units.csv" + ".gz" * isinstance(content, bytes))
    with cells.open_cells(duckdb.connect(), path, ROLES) as (_, rows):
        assert str(path) in rows.sql_query()
    assert loaded(path) == EXPECTED


def test_other_columns_are_those_with_a_name_and_no_role(tmp_path):
    path = saved(tmp_path, "Title\n," + CLEAN.replace("town", " Town"))
    assert other_columns(path, ["ARM", "y", "id"]) == ["spend", "Town"]
    with pytest.raises(UpliftError, match="no column 'twon'"):
        other_columns(path, ["arm", "twon"])


def test_an_apostrophe_is_no_quote_and_the_first_quote_may_come_late(tmp_path):
    text = CLEAN.replace("Bonn", "'s-Hertogenbosch").replace("30,Köln", "30,Ka'") + MANY_ROWS + '2,a,1,2,"Bonn, ""DE"""'
    towns = [row[1] for row in loaded(saved(tmp_path, text))]
    assert [*towns[:3], towns[-1]] == ["Köln", "'s-Hertogenbosch", "Ka'", 'Bonn, "DE"']


@pytest.mark.parametrize("name", ["units.xlsx", "units.parquet", "units.csv.gz"])
def test_a_file_that_is_cut_short_is_refused(tmp_path, name):
    table = pd.DataFrame(EXPECTED, columns=list(ROLES)).sample(2000, replace=True, random_state=0)
    path = tmp_path / name
    {".xlsx": table.to_excel, ".parquet": table.to_parquet, ".gz": table.to_csv}[path.suffix](path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises((UpliftError, OSError), match=r"cannot be read|Truncated"):
        loaded(path)


def test_a_malformed_row_leaves_the_earlier_table(tmp_path):
    connection = duckdb.connect()
    load_file(connection, saved(tmp_path, CLEAN))
    with pytest.raises(UpliftError, match="Line: 3"):
        load_file(connection, saved(tmp_path, CLEAN.replace("008,", "")))
    assert connection.sql("from uplift_files.units").fetchall() == EXPECTED


def test_both_encodings_of_an_accent_give_one_arm(tmp_path):
    text = CLEAN.replace("008,b", "008,caf\u00e9").replace("009,b", "009,cafe\u0301")
    assert {row[2] for row in loaded(saved(tmp_path, text))} == {"a", "caf\u00e9"}


def test_other_containers(tmp_path):
    assert loaded(saved(tmp_path, gzip.compress(CLEAN.encode()), "it's [1] {{ x }}*.CSV.GZ")) == EXPECTED
    table = pd.DataFrame(EXPECTED, columns=list(ROLES))
    table.to_excel(tmp_path / "units.xlsx", index=False, startrow=2)
    table.assign(spend=[Decimal("1.50"), None, Decimal("30.00")]).to_parquet(tmp_path / "units.parquet")
    assert loaded(tmp_path / "units.xlsx") == loaded(tmp_path / "units.parquet") == EXPECTED


def test_decimal_commas_are_read_only_when_declared(tmp_path):
    path = saved(tmp_path, CLEAN.replace(",", ";").replace("1.5", "1,5"))
    with pytest.raises(UpliftError, match=r"'spend'.*'1,5'.*--decimal-comma"):
        loaded(path)
    assert loaded(path, decimal_comma=True) == EXPECTED


def test_three_decimals_are_no_thousands_where_another_number_shows_it(tmp_path):
    for other in ("0.125", "2.5", "1234"):
        rows = loaded(saved(tmp_path, CLEAN.replace("1.5", "1.102").replace(",,", f",{other},")))
        assert [row[0] for row in rows] == [1.102, float(other), 30]
    with pytest.raises(UpliftError, match="thousands"):
        loaded(saved(tmp_path, CLEAN.replace("1.5", '"1,102"')), decimal_comma=True)


def test_na_is_no_arm_but_may_name_a_stratum(tmp_path):
    path = saved(tmp_path, CLEAN.replace("007,a", "007,NA"))
    assert [loaded(path, ROLES | {"arm": role})[0][2] for role in ("arm", "name")] == [None, "NA"]


def test_parquet_columns_of_times_and_of_nothing(tmp_path):
    table = pd.DataFrame(EXPECTED, columns=list(ROLES))
    table.assign(spend=None).to_parquet(tmp_path / "units.parquet")
    assert [row[0] for row in loaded(tmp_path / "units.parquet")] == [None] * 3
    table.assign(spend=pd.Timestamp("2026-01-05 10:00")).to_parquet(tmp_path / "units.parquet")
    table.assign(spend=pd.Timestamp("2026-01-05 10:00")).to_excel(tmp_path / "units.xlsx")
    assert loaded(tmp_path / "units.parquet")[0][0] == loaded(tmp_path / "units.xlsx")[0][0] == 20458


def test_a_stray_word_far_down_does_not_make_a_category(tmp_path):
    path = saved(tmp_path, CLEAN + MANY_ROWS + "2,a,1,unknown,Bonn\n")
    with pytest.raises(UpliftError, match=r"'spend'.*'unknown'.*--categories spend"):
        loaded(path)
    assert loaded(path, ROLES | {"spend": "category"})[-1][0] == "unknown"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN.replace("spend", "cost"), "no column 'spend'"),
        (CLEAN.replace("b,0", "b,maybe"), "'y' should hold numbers"),
        (
            CLEAN.replace("town", "town,spend").replace("n\n", "n,1\n").replace("town,spend,1", "town,spend"),
            "more than one",
        ),
        (CLEAN + MANY_ROWS + "2,a,1,2,5,Bonn\n", "(?s)Line: 110005.*Found: 6"),
        (CLEAN.replace("1.5", "1,5").replace("\n", "\r\n", 1), "(?s)Line: 2.*Found: 6"),
        ("Title\n\n" + CLEAN + "010,a", "(?s)Line: 7.*Found: 2"),
        (CLEAN.replace("Bonn", '"Bonn'), "Line: 3"),
        (CLEAN.replace("Köln", "2026-01-05"), "'town' should hold dates.*'Bonn'"),
        (CLEAN + "".join(f"1,a,1,{n},Bonn\n" + "1,a,1,-,Bonn\n" * 3 for n in range(20)), "'spend'.*'-'"),
        (CLEAN.replace("1.5", "1.102"), "'spend' has '1.102' beside whole numbers.*thousands"),
        (CLEAN.replace("1.5", '"1,102"'), "'1,102'. Save the file without thousands separators"),
        (CLEAN + CLEAN, "Remove the row that repeats the header"),
        ("", "is empty"),
        ("\n \n", "no column"),
    ],
    ids=lambda value: repr(value[-30:]),
)
def test_a_bad_file_is_refused_by_its_cause(tmp_path, text, words):
    with pytest.raises(UpliftError, match=words):
        loaded(saved(tmp_path, text))


def test_rows_without_an_id_keep_their_split_key_in_any_order(tmp_path):
    header, *rows = CLEAN.splitlines()
    roles = {name: role for name, role in ROLES.items() if role != "id"}
    forwards, backwards = (loaded(saved(tmp_path, "\n".join([header, *order])), roles) for order in (rows, rows[::-1]))
    assert {row[1:] for row in forwards} == {row[1:] for row in backwards}
    assert {row[0] for row in forwards if row[2] == "Bonn"} == {2}


def test_a_thousand_columns_need_no_more_memory_than_analyze_allows(tmp_path):
    names, connection = [f"x{number}" for number in range(1000)], duckdb.connect(config=duckdb_settings(None, 1000))
    rows = [names, ["NA"] * 1000, [f"{number}.25" for number in range(1000)]]
    path = saved(tmp_path, "\n".join(map(",".join, rows)))
    load_file(connection, path, dict.fromkeys(names, "feature"))
    found = connection.sql("select x0, x999 from uplift_files.units order by uplift_row").fetchall()
    assert found == [(None, None), (0.25, 999.25)]

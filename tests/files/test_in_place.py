"""A large Parquet file with ids is read where it lies."""

import duckdb
import pytest

from uplift_engine import UpliftError
from uplift_engine.files import loading
from uplift_engine.files.loading import Audience, Files, load_files
from uplift_engine.files.notation import Notation
from uplift_engine.project.dbt import explain

ROLES = {"x": "feature", "town": "feature", "arm": "arm", "y": "number", "id": "id"}
UNITS = (
    "select range / 2 as X, 'Bonn' as town, ['a', ' b'][1 + range % 2] as arm, 'yes' as y, range as id from range({})"
)


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "most_copied_rows", lambda columns: 2)
    connection = duckdb.connect()

    def kinds(rows, roles=ROLES, audience=None):
        duckdb.sql(UNITS.format(rows)).to_parquet(str(tmp_path / "units.parquet"))
        load_files(connection, Files(tmp_path / "units.parquet", roles, Notation(), audience), "units")
        return dict(connection.sql("select table_name, table_type from information_schema.tables").fetchall())

    return connection, kinds


def test_only_a_large_file_with_ids_is_a_view_and_either_kind_replaces_the_other(load):
    connection, kinds = load
    assert kinds(2) == {"units": "BASE TABLE"}
    copied = connection.sql("from uplift_files.units").fetchall()
    assert kinds(3) == {"units": "VIEW"}
    assert connection.sql("from uplift_files.units").fetchall() == [*copied, (1, "Bonn", "a", 1, 2)]
    assert kinds(3, {"arm": "arm", "y": "number"}) == {"units": "BASE TABLE"}


def test_an_audience_is_read_in_place_and_a_bad_one_changes_nothing(load, tmp_path):
    connection, kinds = load
    audience = Audience(tmp_path / "units.parquet", ("x",), ("town",))
    assert kinds(3, audience=audience) == {"units": "VIEW", "units__audience": "VIEW"}
    (tmp_path / "bad.csv").write_text("id\n1\n")
    with pytest.raises(UpliftError, match=r"In the audience.*no column 'x'"):
        kinds(2, audience=audience._replace(path=tmp_path / "bad.csv"))
    assert connection.sql("select count(*) from duckdb_tables()").fetchall() == [(0,)]
    assert connection.sql("from uplift_files.units__audience").fetchall() == [(0, 0, None), (1, 0.5, None)]


def test_a_file_that_has_moved_is_named(load, tmp_path):
    connection, kinds = load
    kinds(3)
    (tmp_path / "units.parquet").unlink()
    with pytest.raises(duckdb.IOException) as failure:
        connection.sql("from uplift_files.units")
    assert f"{tmp_path / 'units.parquet'} is read in place" in explain(str(failure.value))


def test_a_view_reads_amounts_dates_and_spellings_as_a_copy_does(load, tmp_path):
    connection, path = load[0], tmp_path / "text.parquet"
    cells = "['$1,200.50', '$3', '$4'][range] as x, ['Bonn', 'BONN', 'Bonn'][range] as town, '13/01/1970' as joined"
    duckdb.sql(f"select {cells}, range as id from range(1, 4)").to_parquet(str(path))
    load_files(
        connection, Files(path, dict.fromkeys(["x", "town", "joined"], "feature") | {"id": "id"}, Notation()), "units"
    )
    assert connection.sql("from duckdb_tables()").fetchall() == []
    assert connection.sql("from uplift_files.units").fetchall()[:2] == [(1200.5, "Bonn", 12, 1), (3, "Bonn", 12, 2)]

"""The memory that `uplift analyze` gives DuckDB."""

import duckdb
import pytest
import yaml

from tests.support.projects import uplift
from uplift_engine import UpliftError
from uplift_engine.files import project as file_project


@pytest.mark.slow
def test_a_limit_that_is_too_low_stays_and_is_named(tmp_path, monkeypatch):
    duckdb.sql("select range % 2 as arm, range % 3 as y from range(200000)").to_parquet(str(tmp_path / "units.parquet"))
    write_profile = file_project.write_profile  # only dbt's connection is starved, so that the file loads
    monkeypatch.setattr(file_project, "write_profile", lambda path, _: write_profile(path, {"memory_limit": "2MB"}))
    with pytest.raises(UpliftError, match=r"ran out of memory.*--memory"):
        uplift("analyze", tmp_path / "units.parquet", "--arm=arm", "--control=0", "--outcome=y", "--dir", tmp_path)
    profile = yaml.safe_load((tmp_path / "profiles.yml").read_text())
    assert profile["uplift_project"]["outputs"]["dev"]["settings"]["memory_limit"] == "2MB"

"""The memory that `uplift analyze` gives DuckDB."""

import duckdb
import pytest
import yaml

from tests.support.projects import query, uplift
from uplift_engine import UpliftError
from uplift_engine.files import project as file_project
from uplift_engine.files.profile import settings_for

ROLES = ["--arm", "arm", "--control", "0", "--outcome", "y"]


@pytest.mark.parametrize(("units", "arms", "megabytes"), [(1000, 2, 400), (30_000_000, 2, 600), (7_500_000, 5, 600)])
def test_the_limit_follows_the_longest_table(monkeypatch, units, arms, megabytes):
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    connection = duckdb.connect()
    connection.execute(f"create view units as select range % {arms} as arm from range({units})")
    experiments = {"one": {"assignments": {"source": ["main", "units"], "arm": "arm"}}}
    assert settings_for(connection, experiments, None)["memory_limit"] == f"{megabytes}MB"
    assert settings_for(connection, experiments, "8GB")["memory_limit"] == "8GB"


@pytest.mark.slow
def test_an_estimate_that_is_too_low_is_lifted_but_the_users_limit_is_not(tmp_path, monkeypatch):
    duckdb.sql("select range % 2 as arm, range % 3 as y from range(200000)").to_parquet(str(tmp_path / "units.parquet"))
    monkeypatch.setattr(file_project, "settings_for", lambda *_: {"memory_limit": "2MB"})
    command = ["analyze", tmp_path / "units.parquet", *ROLES, "--dir", tmp_path]
    with pytest.raises(UpliftError, match="ran out of memory"):
        uplift(*command, "--memory", "1GB")
    uplift(*command)
    assert query(tmp_path, "from uplift_average_effects").n_treated[0] == 100_000
    profile = yaml.safe_load((tmp_path / "profiles.yml").read_text())
    assert "memory_limit" not in profile["uplift_project"]["outputs"]["dev"]["settings"]

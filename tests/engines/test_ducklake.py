"""The demo gives the same results on a DuckLake as on a DuckDB file."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.engines.shops import DUCKDB, Shop, assert_same, demo_experiment
from tests.support.projects import installed, uplift

pytestmark = pytest.mark.slow

VERSION = "2.0.0"  # the latest for which PyPI has the extension. DuckDB checks its makers' signature as it loads it
KEYS = {
    "uplift_scores": ["model", "unit_id", "split"],
    "uplift_gain_curve": ["model", "share"],
    "uplift_verdict": ["experiment"],
    "uplift_decisions": ["unit_id"],
    "uplift_history": ["unit_id"],
}


def run_commands(folder):
    uplift("build", folder)
    uplift("export", folder)
    uplift("freeze", folder, "--name", "v1")
    uplift("assign", folder, "--round", "r1", "--policy", "v1", "--confirm", "--at", "2026-03-02")
    uplift("export", folder, "--to", folder / "later", "--relation", "uplift_history")


def test_the_results_are_the_same_up_to_an_assigned_round(tmp_path):
    packages, extensions = installed(tmp_path, f"duckdb-extension-ducklake=={VERSION}"), str(tmp_path / "extensions")
    lake = {"type": "duckdb", "path": "ducklake:lake.ducklake", "database": "lake"}
    lake["config_options"] = {"extension_directory": extensions, "autoinstall_known_extensions": False}
    for name, output in {"lake": lake, "file": DUCKDB}.items():
        Shop(tmp_path / name, output, {"cart_reminder": demo_experiment()}, customers=20_000)

    run_commands(tmp_path / "file")
    script = f"""if True:
        import duckdb, pathlib, tests.conftest, tests.engines.test_ducklake as test
        duckdb.connect(config={lake["config_options"]}).install_extension("{next(packages.rglob("*.duckdb_extension"))}")
        test.run_commands(pathlib.Path.cwd())"""
    path = os.pathsep.join(map(str, [packages, Path(__file__).parents[2]]))
    subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path / "lake", env=os.environ | {"PYTHONPATH": path}, check=True
    )

    assert list((tmp_path / "lake").glob("lake.ducklake.files/**/*.parquet"))
    for view, keys in KEYS.items():
        folder = "later" if view == "uplift_history" else "export"
        assert_same(*(pd.read_parquet(tmp_path / name / folder / f"{view}.parquet") for name in ("lake", "file")), keys)

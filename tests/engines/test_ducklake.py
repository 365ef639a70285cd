"""The demo gives the same results on a DuckLake as on a DuckDB file."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.engines.shops import DUCKDB, Shop, assert_same, demo_experiment

pytestmark = pytest.mark.slow

VERSION = "2.0.0"  # the latest for which PyPI has the extension. DuckDB checks its makers' signature as it loads it
KEYS = {
    "uplift_scores": ["model", "unit_id", "split"],
    "uplift_gain_curve": ["model", "share"],
    "uplift_verdict": ["experiment"],
    "uplift_decisions": ["unit_id"],
    "uplift_history": ["unit_id"],
}


def test_the_results_are_the_same_up_to_an_assigned_round(tmp_path):
    packages, extensions = tmp_path / "packages", tmp_path / "extensions"
    install = [
        Path(sys.executable).with_name("uv"),
        "pip",
        "install",
        "--quiet",
        "--python",
        sys.executable,
        "--target",
        packages,
    ]
    subprocess.run([*install, f"duckdb-extension-ducklake=={VERSION}"], check=True)
    environment = os.environ | {"PYTHONPATH": str(packages)}
    [file] = packages.rglob("ducklake.duckdb_extension")
    script = f"import duckdb; duckdb.connect(config={{'extension_directory': {str(extensions)!r}}}).install_extension({str(file)!r})"
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    lake = {"type": "duckdb", "path": "ducklake:lake.ducklake", "database": "lake"}
    lake["config_options"] = {"extension_directory": str(extensions), "autoinstall_known_extensions": False}

    for name, output in {"lake": lake, "file": DUCKDB}.items():
        shop = Shop(tmp_path / name, output, {"cart_reminder": demo_experiment()}, customers=20_000)
        round_ = ["--round", "r1", "--policy", "v1", "--confirm", "--at", "2026-03-02"]
        for command in (
            ["build"],
            ["export"],
            ["freeze", "--name", "v1"],
            ["assign", *round_],
            ["export", "--to", "later"],
        ):
            subprocess.run(
                [sys.executable, "-m", "uplift_engine", *command], cwd=shop.folder, env=environment, check=True
            )

    assert list((tmp_path / "lake").glob("lake.ducklake.files/**/*.parquet"))
    for view, keys in KEYS.items():
        folder = "later" if view == "uplift_history" else "export"
        assert_same(*(pd.read_parquet(tmp_path / name / folder / f"{view}.parquet") for name in ("lake", "file")), keys)

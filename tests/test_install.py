"""The product as users get it: installed apart from this checkout, on the oldest and the newest DuckDB."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parent.parent
UV = [sys.executable, "-m", "uv"]
DECIDED = """
import duckdb
with duckdb.connect("demo/warehouse.duckdb") as warehouse:
    print(duckdb.__version__, warehouse.sql("select count(distinct action) from uplift_decisions").fetchall())
"""

pytestmark = pytest.mark.slow


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {"UV_NATIVE_TLS": "1"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.mark.parametrize(("origin", "duckdb"), [("wheel", "1.5"), ("wheel", "2"), ("git", "1.5"), ("git", "2")])
def test_an_install_runs_the_demo(tmp_path, origin, duckdb):
    package = f"uplift-engine @ git+{CHECKOUT.as_uri()}@{run('git', 'rev-parse', 'HEAD', cwd=CHECKOUT).strip()}"
    if origin == "wheel":
        run(*UV, "build", "--out-dir", tmp_path, CHECKOUT, cwd=tmp_path)
        [package] = tmp_path.glob("*.whl")
    run(*UV, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    run(*UV, "pip", "install", "--python", "env", package, f"duckdb=={duckdb}.*", cwd=tmp_path)
    run("env/bin/uplift", "demo", "--dir", "demo", cwd=tmp_path)
    version, actions = run("env/bin/python", "-c", DECIDED, cwd=tmp_path).split()
    assert version.startswith(duckdb)
    assert actions == "[(2,)]"


def test_the_ready_project_needs_only_dbt(tmp_path):
    project = shutil.copytree(CHECKOUT / "dbt_project", tmp_path / "project", symlinks=True)
    dbt = Path(sys.executable).with_name("dbt")
    run(dbt, "deps", cwd=project)
    assert "ERROR=0 SKIP=0" in run(dbt, "run", cwd=project)

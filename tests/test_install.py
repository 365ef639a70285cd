"""The product as users get it: installed apart from this checkout, with the newest and the oldest libraries."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tests.engines.servers import postgres_server
from tests.engines.shops import Shop, demo_experiment
from tests.support.projects import query

CHECKOUT = Path(__file__).parent.parent
UV = [sys.executable, "-m", "uv"]
EXTRAS = ["neural", "postgres"]  # Spark is left out: it takes minutes to install and to start

pytestmark = pytest.mark.slow


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {"UV_NATIVE_TLS": "1"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def package_from(origin, folder):
    if origin == "git":
        return f"uplift-engine @ git+{CHECKOUT.as_uri()}@{run('git', 'rev-parse', 'HEAD', cwd=CHECKOUT).strip()}"
    run(*UV, "build", "--out-dir", folder, CHECKOUT, cwd=folder)
    return next(folder.glob("*.whl"))


def install(folder, *arguments, python=sys.executable):
    """Makes `env`, builds `demo` with it, and returns its packages' versions."""
    run(*UV, "venv", "--python", python, "env", cwd=folder)
    run(*UV, "pip", "install", "--python", "env", *arguments, cwd=folder)
    run("env/bin/uplift", "demo", "--dir", "demo", cwd=folder)
    listed = json.loads(run(*UV, "pip", "list", "--python", "env", "--format", "json", cwd=folder))
    return {canonicalize_name(each["name"]): Version(each["version"]) for each in listed}


def decisions(folder):
    return query(folder / "demo", "select action, expected_uplift from uplift_decisions order by unit_id")


@pytest.mark.parametrize(("origin", "python", "duckdb"), [("wheel", "3.15", "2"), ("git", "3.14", "1.5")])
def test_an_install_runs_the_demo(tmp_path, origin, python, duckdb):
    versions = install(tmp_path, package_from(origin, tmp_path), f"duckdb=={duckdb}.*", python=python)
    assert str(versions["duckdb"]).startswith(duckdb)
    assert set(decisions(tmp_path).action) == {"holdout", "reminder"}


def test_the_ready_project_needs_only_dbt(tmp_path):
    project = shutil.copytree(CHECKOUT / "dbt_project", tmp_path / "project", symlinks=True)
    dbt = Path(sys.executable).with_name("dbt")
    run(dbt, "deps", cwd=project)
    assert "ERROR=0 SKIP=0" in run(dbt, "run", cwd=project)


@pytest.fixture(scope="module")
def oldest(tmp_path_factory):
    """A wheel's own requirements do not count as direct ones, so they are given once more from pyproject.toml."""
    folder, extras = tmp_path_factory.mktemp("oldest"), [f"--extra={name}" for name in EXTRAS]
    requirements = ["--resolution", "lowest-direct", "--requirements", CHECKOUT / "pyproject.toml", *extras]
    return folder, install(folder, package_from("wheel", folder), *requirements)


def test_every_lower_bound_can_be_installed(oldest):
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    declared = project["dependencies"] + [each for name in EXTRAS for each in project["optional-dependencies"][name]]
    for requirement in map(Requirement, declared):
        [lowest] = [Version(each.version) for each in requirement.specifier if each.operator in (">=", "==")]
        installed = oldest[1][canonicalize_name(requirement.name)]
        assert (installed.major, installed.minor) == (lowest.major, lowest.minor), requirement


def test_the_oldest_libraries_score_in_sql_and_confirm_a_policy(oldest):
    folder, settings_file = oldest[0], oldest[0] / "demo" / "dbt_project.yml"
    in_python, settings = decisions(folder), yaml.safe_load(settings_file.read_text())
    settings["vars"]["uplift"]["experiments"]["cart_reminder"]["scoring"] = "sql"
    settings_file.write_text(yaml.safe_dump(settings))
    run("env/bin/uplift", "build", "demo", cwd=folder)
    assert set(in_python.action) == {"holdout", "reminder"}
    pd.testing.assert_frame_equal(decisions(folder), in_python, atol=1e-9)
    for command in ("freeze --name v1", "assign --round first --policy v1 --confirm", "export"):
        run("env/bin/uplift", *command.split(), "demo", cwd=folder)
    assert len(pd.read_parquet(folder / "demo" / "export" / "uplift_history.parquet")) == len(in_python)


def test_the_oldest_libraries_read_a_spreadsheet(oldest):
    folder = oldest[0]
    pd.DataFrame({"arm": ["a", "b"] * 20, "y": [0, 1, 0, 0] * 10}).to_excel(folder / "test.xlsx", index=False)
    run("env/bin/uplift", "analyze", "test.xlsx", "--arm=arm", "--control=a", "--outcome=y", "--dir=sheet", cwd=folder)
    assert query(folder / "sheet", "from uplift_average_effects").effect.item() == pytest.approx(0.5)


def test_the_oldest_libraries_build_on_postgresql(oldest):
    folder = oldest[0]
    experiment = {key: demo_experiment()[key] for key in ("assignments", "outcome", "observed_until")}
    with postgres_server() as output:
        shop = Shop(folder / "postgres", output, {"cart_reminder": experiment})
        run("env/bin/uplift", "build", shop.folder, cwd=folder)
        [status] = json.loads(run("env/bin/uplift", "status", "--json", shop.folder, cwd=folder))["experiments"]
    assert status["state"] == "ready"
    assert 0.05 < status["average_effects"][0]["mean_control"] < 0.3


def test_the_oldest_libraries_fit_every_family_of_learners(oldest):
    run("env/bin/python", CHECKOUT / "tests" / "support" / "tour.py", cwd=oldest[0])

"""Users' text passes unchanged through a file, dbt, a model compiled to SQL and an export, and stays on this host."""

import csv
import socket
import statistics
from contextlib import chdir
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import skops.io
import yaml
from sklearn.preprocessing import FunctionTransformer

import uplift_engine
from tests.faults.network import recorded_attempts
from tests.support.projects import query, uplift
from uplift_engine.learners.estimators import FittedEstimator
from uplift_engine.project.dbt import Project

pytestmark = pytest.mark.slow

UNITS = 2000
TEXT = """it's "é" \\ \\' {{ 1 + 1 }} {% endif %} {# </script> -- $x %s"""
CONTROL, TREATED, KEEN, COOL = f"no {TEXT}", f"={TEXT}", f"@{TEXT}\nline", "冷たい\\"
KIND = f"kind {TEXT}"
FILE = "=it's \\ {{ rows }}.csv"
NUMBERS = ["outcome", "split", "select", "年齢 (years)", "a.b"]


def customers():
    random = np.random.default_rng(0)
    is_keen, is_treated = random.random((2, UNITS)) < 0.5
    return pd.DataFrame(
        {
            f"id {TEXT}": [f"={number}'" for number in range(UNITS)],
            f"arm {TEXT}": np.where(is_treated, TREATED, CONTROL),
            f"y {TEXT}": random.random(UNITS) < 0.4 + is_treated * np.where(is_keen, 0.5, -0.3),
            KIND: np.where(is_keen, KEEN, COOL),
            **{name: random.random(UNITS) for name in NUMBERS},
        }
    )


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("text") / """it's "a" {{ 1 + 1 }} {% x é"""
    folder.mkdir()
    customers().to_csv(folder / FILE, index=False)
    arguments = ["--unit", f"id {TEXT}", "--arm", f"arm {TEXT}", "--outcome", f"y {TEXT}", "--control", CONTROL]
    arguments += ["--features", ",".join([KIND, *NUMBERS]), "--segments", KIND, "--learners", "t"]
    arguments += ["--value", 10, "--cost", f"{TREATED}=1", "--dir", folder]
    with recorded_attempts() as attempts:
        uplift("analyze", folder / FILE, *arguments)
        uplift("freeze", folder, "--name", "v1")
        uplift("export", folder, "--format", "csv")
    return SimpleNamespace(folder=folder, attempts=attempts)


def test_the_right_units_get_the_arm_by_its_name(seen):
    decided = query(seen.folder, "from uplift_decisions").set_index("unit_id").action
    kinds = customers().set_index(f"id {TEXT}")[KIND]
    assert set(decided) == {CONTROL, TREATED}
    assert (decided[kinds.index] == kinds.map({KEEN: TREATED, COOL: CONTROL})).mean() > 0.9
    assert query(seen.folder, "from uplift_feature_importance order by importance desc").feature[0] == KIND


def test_the_csv_export_holds_the_text_and_no_formula(seen):
    with (seen.folder / "export/uplift_segment_effects.csv").open(newline="", encoding="utf-8") as file:
        rows = {(row["arm"], row["segment"], row["level"]) for row in csv.DictReader(file)}
    assert rows == {(f"'{TREATED}", KIND, f"'{KEEN}"), (f"'{TREATED}", KIND, COOL)}
    for path in seen.folder.glob("export/*.csv"):
        with path.open(newline="", encoding="utf-8") as file:
            assert not [cell for row in csv.reader(file) for cell in row if cell.startswith(("=", "@"))]


def test_the_report_holds_the_text_as_text(seen):
    page = (seen.folder / "report.html").read_text(encoding="utf-8")
    assert "{{ 1 + 1 }} {% endif %} {# &lt;/script&gt;" in page
    assert "{# </script>" not in page


def test_scores_compiled_to_sql_are_those_of_the_stored_model(seen):
    settings = Project(seen.folder).settings
    settings["vars"]["uplift"]["experiments"]["analysis"]["scoring"] = "sql"
    (seen.folder / "dbt_project.yml").write_text(yaml.safe_dump(settings))
    uplift("sync", seen.folder)
    Project(seen.folder).run("--select", "+analysis_scores")
    stored = query(seen.folder, "from analysis_model where scores_sql is not null").artifact.item()
    (seen.folder / "model.uplift").write_bytes(stored)
    frame = query(seen.folder, "from analysis_frame order by unit_id")
    expected = uplift_engine.load(seen.folder / "model.uplift").predict(frame)[TREATED]
    scores = query(seen.folder, "from analysis_scores where split = 'final' order by unit_id")
    np.testing.assert_allclose(scores.uplift, expected, atol=1e-9)


def test_a_stored_estimator_that_names_a_function_is_not_loaded():
    content = skops.io.dumps(FunctionTransformer(statistics.mean))
    with pytest.raises(uplift_engine.UpliftError, match="could run code"):
        _ = FittedEstimator([], "skops", content).estimator


def test_a_folder_that_duckdb_would_misread_is_refused(seen):
    roles = ["--arm", "select", "--control", "a", "--outcome", "split"]
    with pytest.raises(uplift_engine.UpliftError, match="backslash"):
        uplift("analyze", seen.folder / FILE, *roles, "--dir", seen.folder / "a\\b")


def test_no_command_contacts_the_network(seen):
    from dbt.cli.main import dbtRunner

    with recorded_attempts() as of_plain_dbt, chdir(seen.folder):
        assert dbtRunner().invoke(["parse", "--quiet"]).success
    assert seen.attempts == of_plain_dbt == []


def test_the_guard_sees_an_attempt():
    with socket.create_server(("127.0.0.1", 0)) as own, recorded_attempts() as attempts, pytest.raises(OSError):
        socket.create_connection(own.getsockname())
    assert len(attempts) == 1

import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import yaml

from tests.support.projects import uplift
from uplift_engine import UpliftError, __version__
from uplift_engine.paths import PACKAGE
from uplift_engine.project.dbt import Project
from uplift_engine.project.install import install_package

PROJECT = """\
# Our warehouse.
name: acme
profile: acme
model-paths: [transform]  # not the default
vars:
  uplift:
    experiments:
      mailing:
        assignments: {model: sent, unit: id, arm: arm, control: none}
        outcome: {column: bought}
"""
PACKAGES = """\
# Pinned on purpose.
packages:
  - package: "dbt-labs/dbt_utils"
    version: 1.3.0  # see the wiki
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "dbt_project.yml").write_text(PROJECT)
    (tmp_path / "packages.yml").write_text(PACKAGES)
    uplift("init", tmp_path)
    return tmp_path


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_init_only_adds_to_a_project(project):
    uplift("init", project)
    assert (project / "dbt_project.yml").read_text() == PROJECT
    assert (project / "packages.yml").read_text() == PACKAGES + "  - local: uplift\n"
    assert (project / "dbt_packages/uplift").resolve() == project / "uplift"
    assert (project / "transform/uplift/mailing/mailing_frame.sql").exists()
    assert not (project / "profiles.yml").exists()


def test_init_creates_a_project_that_dbt_runs(tmp_path):
    uplift("init", tmp_path / "new")
    done = subprocess.run(
        [sys.executable, "-m", "dbt.cli.main", "run"], cwd=tmp_path / "new", capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-2000:]
    assert (tmp_path / "new/warehouse.duckdb").exists()


def test_sync_check_sees_an_edit_and_sync_removes_only_its_own_orphans(project):
    uplift("sync", project, "--check")
    own = project / "transform/uplift/mailing/notes.sql"
    own.write_text("select 1")
    edit(project / "dbt_project.yml", "mailing:", "letters:")
    with pytest.raises(UpliftError, match="uplift sync"):
        uplift("sync", project, "--check")
    uplift("sync", project)
    uplift("sync", project, "--check")
    assert list(own.parent.iterdir()) == [own]


def test_a_new_budget_changes_two_files(project):
    def files():
        return {path: path.read_bytes() for path in project.rglob("*") if path.is_file()}

    before = files()
    (project / "dbt_project.yml").write_text(PROJECT + "        economics: {cost: 1, budget: 500}\n")
    uplift("sync", project)
    assert {path.name for path, _ in files().items() ^ before.items()} == {"dbt_project.yml", "uplift_plans.sql"}


def test_working_models_are_hidden_in_the_docs(project):
    models = yaml.safe_load((project / "transform/uplift/mailing/mailing.yml").read_text())["models"]
    shown = {model["name"] for model in models if model.get("config") != {"docs": {"show": False}}}
    assert shown == {"mailing_frame", "mailing_decisions"}


def test_sync_never_overwrites_an_edited_stub(project):
    stub = project / "transform/uplift/mailing/mailing_frame.sql"
    edit(stub, "tags=", "alias='mine', tags=")
    edited = stub.read_text()
    with pytest.raises(UpliftError, match=r"mailing_frame\.sql"):
        uplift("sync", project)
    assert stub.read_text() == edited


def test_demo_never_overwrites_a_project(project):
    with pytest.raises(UpliftError, match="Nothing was written"):
        uplift("demo", "--dir", project)
    assert (project / "dbt_project.yml").read_text() == PROJECT


def test_another_version_of_the_package_stops_until_init_replaces_it(project):
    (project / "uplift/dbt_project.yml").write_text("name: uplift\nversion: 0.0.1\n")  # unsigned, as the first release
    with pytest.raises(UpliftError, match=r"0\.0\.1.*uplift init"):
        uplift("sync", project)
    uplift("init", project)
    uplift("sync", project, "--check")


@pytest.mark.parametrize("edited", ["macros/mine.sql", "macros/uplift.sql", "dbt_project.yml"])
def test_an_upgrade_replaces_the_package_only_if_it_is_unedited(project, monkeypatch, edited):
    monkeypatch.setattr("uplift_engine.project.install.__version__", "99")
    install_package(Project(project))
    with (project / "uplift" / edited).open("a") as file:
        file.write("# mine")
    with pytest.raises(UpliftError, match="Nothing was written"):
        install_package(Project(project))
    assert (project / "uplift" / edited).read_text().endswith("# mine")


def test_a_copy_from_another_build_of_this_version_stops_until_init_refreshes_it(
    project, monkeypatch, tmp_path_factory
):
    newer = shutil.copytree(PACKAGE, tmp_path_factory.mktemp("engine") / "uplift")
    (newer / "macros/core/new.sql").write_text("{% macro brand_new() %}{% endmacro %}")
    monkeypatch.setattr("uplift_engine.project.package.PACKAGE", newer)
    with pytest.raises(UpliftError, match=r"another build.*uplift init"):
        uplift("sync", project)
    uplift("init", project)
    assert "brand_new" in (project / "dbt_packages/uplift/macros/uplift.sql").read_text()


def test_the_copy_of_0_2_0_is_replaced_unless_it_was_edited(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "sending/release_0_2_0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    (tmp_path / "uplift/macros/mine.sql").write_text("{% macro mine() %}{% endmacro %}")
    with pytest.raises(UpliftError, match="Nothing was written"):
        install_package(Project(tmp_path))
    (tmp_path / "uplift/macros/mine.sql").unlink()
    install_package(Project(tmp_path))
    assert [path.name for path in (tmp_path / "uplift/macros").iterdir()] == ["uplift.sql"]


def test_the_copy_has_seven_files_beside_its_models_and_lacks_nothing(project):
    def texts(folder, pattern):
        return [path.read_text() for path in folder.glob(pattern)]

    def models(folder):
        return {
            each["name"]: each for text in texts(folder, "models/**/*.yml") for each in yaml.safe_load(text)["models"]
        }

    copy = project / "uplift"
    assert len(list(copy.rglob("*.*"))) == len(models(copy)) + 7
    assert models(copy) == models(PACKAGE)
    copied = "".join(texts(copy, "**/*.sql"))
    assert all(text in copied for text in texts(PACKAGE, "**/*.sql"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (PROJECT + "        outcome: {column: spent}\n", "second `outcome` on line 11"),
        (PROJECT + "vars: {other: 1}\n", "second `vars`"),
        (PROJECT + "        features: [{static: true, columns: [a], columns: [b]}]\n", "second `columns`"),
        (PROJECT + "        observed_until: 01/03/2026\n", "write it as 2026-03-01"),
        (PROJECT.replace("  uplift:", "- uplift:"), "must be a mapping"),
        (PROJECT.replace("        outcome", "\toutcome"), "line 10"),
    ],
    ids=["key", "vars", "nested key", "date", "list", "tab"],
)
def test_a_slip_in_the_yaml_is_named(tmp_path, text, words):
    (tmp_path / "dbt_project.yml").write_text(text)
    with pytest.raises(UpliftError, match=words):
        uplift("sync", tmp_path)


def test_a_declaration_saved_on_windows_is_the_same(project):
    for path in [project / "dbt_project.yml", *project.glob("transform/uplift/*/*")]:
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    (project / "dbt_project.yml").write_bytes(b"\xef\xbb\xbf" + (project / "dbt_project.yml").read_bytes())
    assert "Files changed: 0" in uplift("sync", project, "--check")


def test_the_package_has_the_version_of_the_engine():
    assert yaml.safe_load((PACKAGE / "dbt_project.yml").read_text())["version"] == __version__
    assert f"return('{__version__}')" in (PACKAGE / "macros/core/plans.sql").read_text()


def test_build_reports_unknown_keys_and_missing_columns_together(tmp_path):
    uplift("init", tmp_path)
    (tmp_path / "models/sent.sql").write_text("select 1 as id, 'none' as arm")
    declared = yaml.safe_load(PROJECT.replace("control: none", "control: none, shraes: 1"))["vars"]
    (tmp_path / "dbt_project.yml").write_text(
        yaml.safe_dump({"name": "acme", "profile": "uplift_project", "vars": declared})
    )
    done = subprocess.run([sys.executable, "-m", "uplift_engine", "build", tmp_path], capture_output=True, text=True)
    assert done.returncode == 1
    assert "assignments.shraes: unknown key" in done.stderr
    assert 'sent has no column "bought"' in done.stderr
    assert len(done.stderr.splitlines()) < 10


def test_help_loads_no_heavy_library():
    code = (
        "import sys, uplift_engine.cli.main; print({'dbt', 'duckdb', 'ibis', 'numpy', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"

"""docs/existing-project.md, step by step, in an ordinary dbt project and then in a colleague's clone of it."""

import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
import yaml

from tests.support.projects import uplift
from uplift_engine import UpliftError, __version__
from uplift_engine.paths import PACKAGE
from uplift_engine.project.connection import connect
from uplift_engine.project.dbt import Project

pytestmark = pytest.mark.slow

FILES = {
    ".gitignore": "dbt_packages/\nlogs/\ntarget/\n*.duckdb\n.user.yml\n",
    "dbt_project.yml": """\
# Ask the data team before you edit this.
name: acme
profile: acme
flags: {send_anonymous_usage_stats: false}
models:
  uplift: {+schema: marketing}  # for the dashboard
  acme:
    +materialized: table
    staging: {+schema: staging}
    uplift: {+schema: uplift_work}
vars:
  tax: 0.2  # VAT
  uplift:
    experiments:
      winback:
        assignments: {source: crm.sent, unit: Customer, arm: variant, at: sent_on, control: none}
        outcome: {model: stg_orders, unit: customer, at: ordered_at, measure: sum(amount), window_days: 7}
        observed_until: 2026-03-01
        features:
          - {model: customers_snapshot, unit: customer, valid_from: dbt_valid_from, columns: [tier]}
        audience: {source: crm.customers, unit: customer}
        economics: {value: 1, cost: {mail: 1}}
""",
    "profiles.yml": "acme:\n  target: dev\n  outputs:\n    dev: {type: duckdb, path: acme.duckdb, threads: 4}\n",
    "packages.yml": "packages:\n  # Shared macros.\n  - local: tools\n",
    "tools/dbt_project.yml": "name: tools\n",
    "tools/macros/net.sql": "{% macro net(amount) %}{{ amount }} / (1 + {{ var('tax') }}){% endmacro %}",
    "macros/own.sql": "{% macro text() %}mine{% endmacro %}{% macro features() %}mine{% endmacro %}",
    "models/sources.yml": "sources:\n  - name: crm\n    tables: [{name: sent}, {name: orders}, {name: customers}]\n",
    "models/staging/stg_orders.sql": "select customer, ordered_at, {{ tools.net('gross') }} as amount "
    "from {{ source('crm', 'orders') }}",
    "snapshots/customers.yml": """\
snapshots:
  - name: customers_snapshot
    relation: source('crm', 'customers')
    config: {unique_key: customer, strategy: timestamp, updated_at: updated_at}
""",
}
RAW = """
    create schema crm;
    create table crm.customers as
        select 'c' || i as customer, ['gold', 'basic'][1 + i % 2] as tier, timestamp '2025-01-01' as updated_at, i
        from range(8000) as numbers(i);
    create table crm.sent as
        select customer, ['none', 'mail'][1 + i // 2 % 2] as variant, date '2026-01-10' as sent_on from crm.customers;
    create table crm.orders as
        select customer, timestamptz '2026-01-12 10:00+00' as ordered_at, 20 + i % 7 as gross
        from crm.customers join crm.sent using (customer)
        where md5_number_lower(customer) % 100 < 30 + (variant = 'mail')::int * if(tier = 'basic', 30, -20);
"""


def run(folder, program, *arguments):
    done = subprocess.run(
        [Path(sys.executable).with_name(program), *arguments], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]


def git(folder, *arguments):
    command = ["git", "-c", "user.name=Acme", "-c", "user.email=data@acme.example", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def commit(folder):
    for arguments in (["init"], ["add", "."], ["commit", "--message=All"]):
        git(folder, *arguments)
    return git(folder, "rev-parse", "HEAD").strip()


@pytest.fixture
def project(tmp_path):
    project = tmp_path / "acme"
    for name, text in FILES.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    with duckdb.connect(project / "acme.duckdb") as warehouse:
        warehouse.execute(RAW)
    return project


def test_the_engine_joins_an_ordinary_project(project, tmp_path):
    run(project, "dbt", "deps")
    run(project, "uplift", "init")
    run(project, "uplift", "sync")
    run(project, "dbt", "build")
    run(project, "uplift", "report")

    assert all((project / name).read_text().startswith(text) for name, text in FILES.items())
    with duckdb.connect(project / "acme.duckdb") as warehouse:
        actions = (
            "select distinct tier, action from main_marketing.uplift_decisions join crm.customers on customer = unit_id"
        )
        assert set(warehouse.sql(actions).fetchall()) == {("basic", "mail"), ("gold", "none")}

    clone = shutil.copytree(
        project, tmp_path / "clone", ignore=shutil.ignore_patterns("dbt_packages", "target", "logs")
    )
    shutil.rmtree(project)
    run(clone, "dbt", "deps")
    run(clone, "uplift", "sync", "--check")
    run(clone, "dbt", "run", "--select", "+winback_frame")


def test_a_project_that_lists_the_package_by_git_commits_no_copy(project, tmp_path):
    engine = tmp_path / "engine"
    settings = shutil.copytree(PACKAGE, engine / "dbt_project/uplift") / "dbt_project.yml"
    current = commit(engine)
    settings.write_text(settings.read_text().replace(__version__, "0.0.1"))
    other = commit(engine)
    commit(project)

    def take(revision):
        entry = f"  - git: {engine.as_uri()}\n    subdirectory: dbt_project/uplift\n    revision: '{revision}'\n"
        (project / "packages.yml").write_text(FILES["packages.yml"] + entry)
        uplift("init", project)

    with pytest.raises(UpliftError, match=r"version 0\.0\.1.*`revision`"):
        take(other)
    take(current)
    assert not (project / "uplift").exists()
    assert len(git(project, "status", "--porcelain", "--untracked-files").splitlines()) <= 50

    commit(project)
    git(tmp_path, "clone", project, "clone")
    shutil.copy(project / "acme.duckdb", tmp_path / "clone")
    run(tmp_path / "clone", "dbt", "deps")
    run(tmp_path / "clone", "dbt", "build", "--select", "+winback_frame")


def test_the_profiles_plugins_are_loaded_outside_dbt(tmp_path):
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins" / "answering.py").write_text(
        "from dbt.adapters.duckdb.plugins import BasePlugin\n"
        "class Plugin(BasePlugin):\n"
        "    def configure_connection(self, conn):\n"
        "        conn.create_function('answer', lambda: 42, [], 'integer')\n"
    )
    uplift("init", tmp_path)
    output = {"type": "duckdb", "path": "w.duckdb", "module_paths": ["plugins"], "plugins": [{"module": "answering"}]}
    (tmp_path / "profiles.yml").write_text(
        yaml.safe_dump({"uplift_project": {"target": "dev", "outputs": {"dev": output}}})
    )
    with connect(Project(tmp_path)) as warehouse:
        assert warehouse.query("select answer() as answer").to_pylist() == [{"answer": 42}]

"""What needs no server: the stubs for another warehouse, and what is refused before anything runs."""

import pytest
import yaml

from tests.engines.shops import DUCKDB, Shop, demo_experiment
from tests.engines.windows import has_window_over_all_units
from tests.support.projects import uplift
from uplift_engine import UpliftError
from uplift_engine.engines.translation import translate_text
from uplift_engine.project.profile import warehouse_of

POSTGRES, SPARK = {"type": "postgres"}, {"type": "spark", "method": "session"}


def with_feature(name):
    return {"features": [{"static": True, "columns": [name]}]}


@pytest.mark.parametrize(
    ("output", "changes", "message"),
    [
        ({"type": "snowflake"}, {}, "is on snowflake, but the engine runs on DuckDB, PostgreSQL, Spark"),
        ({"type": "duckdb"}, {}, "has no `path`"),
        (POSTGRES, {"features": [{"static": True, "columns": [f"x{i}" for i in range(901)]}]}, "at most 900 features"),
        ({"type": "spark", "method": "thrift"}, {}, "only through `method: session`"),
        (POSTGRES, {"learners": ["tarnet"], "scoring": "python"}, "Choose a tree or linear learner"),
        (SPARK, {"learners": [{"name": "t", "base": "sklearn.svm.SVR"}]}, "the base sklearn.svm.SVR does not compile"),
        (POSTGRES, with_feature("x" * 64), "longer than 63 bytes. Rename"),
        (SPARK, with_feature("${x}"), r"holds \$\{. Rename"),
    ],
)
def test_what_cannot_run_is_refused_at_once(tmp_path, output, changes, message):
    Shop(tmp_path, output, {"cart_reminder": demo_experiment() | changes})
    with pytest.raises(UpliftError, match=message):
        uplift("build", tmp_path)


def test_one_set_of_stubs_serves_every_target(tmp_path, monkeypatch):
    shop = Shop(tmp_path, DUCKDB, {"cart_reminder": demo_experiment()})
    profile = {"target": "{{ env_var('STAGE', 'dev') }}", "outputs": {"dev": DUCKDB, "prod": POSTGRES, "big": SPARK}}
    (tmp_path / "profiles.yml").write_text(yaml.safe_dump({"uplift_project": profile}))
    uplift("sync", tmp_path)
    assert "Files changed: 0" in uplift("sync", tmp_path, "--target", "prod")
    monkeypatch.setenv("STAGE", "prod")
    assert warehouse_of(shop.project) == "postgres"
    monkeypatch.setenv("DBT_TARGET", "big")
    assert warehouse_of(shop.project) == "spark"


@pytest.mark.parametrize(
    ("dialect", "expected"), [("postgres", r"'it''s \ ${a} ?'"), ("spark", r"'it\'s \\ $\u007ba} ?'")]
)
def test_parameters_become_literals_in_their_order(dialect, expected):
    sql = translate_text("select 1 from t where a = ? and b = ? and c = ?", dialect, [r"it's \ ${a} ?", 2, 3])
    assert sql == f"SELECT 1 FROM t WHERE a = {expected} AND b = 2 AND c = 3"


@pytest.mark.parametrize(
    ("select", "is_found"),
    [
        ("select rank() over (order by uplift) from (select * from e_scores) as s", True),
        ("select rank() over (order by cluster_id) from e_frame group by cluster_id", True),
        ("select rank() over (partition by unit_id order by uplift) from e_scores", False),
        ("select rank() over (order by arm) from e_frame group by arm", False),
    ],
)
def test_the_search_for_windows_over_all_units_finds_them(select, is_found):
    assert has_window_over_all_units(select, "spark", {"e_scores", "e_frame"}) == is_found

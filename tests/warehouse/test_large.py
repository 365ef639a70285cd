"""Past 400,000 units the evidence is a view, some statistics come from a sample, and a nightly run reuses the rest."""

import numpy as np
import pyarrow as pa
import pytest

from tests.support.projects import Shop, in_memory, unbuilt

pytestmark = pytest.mark.slow
UNITS = 700_000


def units(shift=0.0):
    rng = np.random.default_rng(0)
    x, z, is_treated = rng.normal(size=UNITS), rng.normal(size=UNITS), rng.random(UNITS) < 0.6
    y = z + is_treated * (x + shift) + rng.normal(size=UNITS)
    return pa.table({"id": np.arange(UNITS), "arm": np.where(is_treated, "on", "off"), "x": x, "z": z, "y": y})


def audience(size):
    return pa.table({"id": np.arange(size), "x": np.linspace(-2, 2, size), "z": np.zeros(size)})


def declared(**settings):
    return {
        "assignments": {"source": "raw.units", "unit": "id", "arm": "arm", "control": "off"},
        "outcome": {"column": "y"},
        "features": [{"static": True, "columns": ["x", "z"]}],
        "audience": {"source": "raw.audience", "unit": "id"},
        "learners": ["linear", "response"],
        "economics": {"value": 1, "cost": 0.5},
        **settings,
    }


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    experiments = {"viewed": declared(), "joined": declared(scoring="sql")}
    return Shop(tmp_path_factory.mktemp("large"), experiments, units=units(), audience=audience(1000)).run()


def test_the_view_of_the_scores_gives_what_the_joined_evidence_gives(shop):
    kinds = (
        shop.query("select table_name, table_type from information_schema.tables").set_index("table_name").table_type
    )
    assert (kinds["viewed_evidence"], kinds["joined_evidence"], kinds["viewed_units"]) == ("VIEW", "BASE TABLE", "VIEW")
    for view, order in {"average_effects": "arm", "metrics": "model, metric", "policy": "policy"}.items():
        viewed, joined = (
            shop.query(f"from uplift_{view} where experiment = ? order by {order}", name).select_dtypes("float")
            for name in ("viewed", "joined")
        )
        np.testing.assert_allclose(viewed, joined, rtol=1e-5, atol=1e-7)


def test_the_split_is_counted_in_full_only_where_the_first_rows_leave_a_doubt(shop):
    assert shop.checks("viewed").detail["training_units"].startswith("700,000 units have a known outcome")
    by_arm = units().sort_by([("arm", "descending")]).to_pandas()
    relations = unbuilt(declared(audience=None), units=by_arm)
    select = f"select status, units from {relations['test_checks']} where check_name = 'training_units'"
    assert relations.warehouse().connection.sql(select).fetchall() == [("pass", UNITS)]


def test_a_baseline_is_scored_only_where_it_is_read(shop):
    splits = shop.query("select distinct split from uplift_scores where (experiment, model) = ('viewed', 'response')")
    assert set(splits.split) == {"holdout", "audience"}


def test_a_new_audience_leaves_the_evaluation_as_it_is_and_new_outcomes_do_not(shop):
    def state():
        return shop.query("""
            select effects.effect, effects.built_at, decided_units, state
            from uplift_average_effects as effects join uplift_verdict using (experiment) order by experiment""")

    first = state()
    shop.load(audience=audience(2000))
    shop.run()
    second = state()
    assert second.built_at.equals(first.built_at)
    assert (set(second.decided_units), set(second.state)) == ({2000}, {"ready"})
    shop.load(units=units(shift=1.0))
    shop.run()
    np.testing.assert_allclose(state().effect, first.effect + 1)


def test_what_a_nightly_run_reuses_is_what_it_would_measure(shop):
    def results():
        views = {"balance": "feature", "policy": "policy", "spend_curve": "point"}
        selects = (f"from uplift_{view} where experiment = 'viewed' order by {order}" for view, order in views.items())
        return [shop.query(select).select_dtypes("float") for select in selects]

    shop.load(audience=audience(3000))
    shop.run("--select", "tag:viewed")
    reused = results()
    shop.run("--select", "viewed_checks", "viewed_policy", "--full-refresh")
    for kept, measured in zip(reused, results(), strict=True):
        np.testing.assert_allclose(kept, measured, rtol=1e-9, atol=1e-12)

    shop.query("update viewed_evaluation set p_value = 2 * p_value, profit_miss = 0 where part like 'known%'")
    shop.run("--select", "viewed_checks", "viewed_policy")
    assert not any(np.allclose(*pair, equal_nan=True) for pair in zip(reused, results(), strict=True))


def test_a_model_that_is_kept_still_retrains_on_request_and_after_a_run_that_left_it_out(shop):
    def version():
        return shop.query("select max(model_version) as newest from viewed_model").newest[0]

    first = version()
    shop.run("--select", "tag:viewed", "--vars", "uplift_retrain: true")
    assert version() == first + 1
    shop.load(units=units(shift=2.0))
    shop.run("--select", "tag:viewed", "--exclude", "viewed_model")
    shop.run("--select", "tag:viewed")
    assert version() == first + 2


def test_the_spend_curve_of_a_large_audience_ends_at_what_its_list_costs_and_earns():
    log = units().slice(0, 9_000).to_pandas()
    log.loc[(log.arm == "on") & (log.id % 2 == 0), ["arm"]] = "also"
    result = in_memory(declared(learners=["linear"]), units=log, audience=audience(UNITS).to_pandas())
    [peak] = result.table("spend_curve").to_pandas().query("is_peak").itertuples()
    [verdict] = result.verdict().to_pylist()
    assert (peak.spend, peak.profit) == pytest.approx((verdict["cost"], verdict["profit"]), rel=0.01)

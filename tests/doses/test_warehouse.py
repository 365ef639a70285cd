import numpy as np
import pandas as pd
import pytest

from benchmarks.doses_world import FEATURES, campaign, true_effect
from tests.support.projects import Shop, public_data, query, uplift
from uplift_engine.learners import storage

pytestmark = pytest.mark.slow

COST, BUDGET = 0.2, 500


def declared(table, **more):
    assignments = {"source": f"raw.{table}", "unit": "id", "dose": "dose"} | more.pop("assignments", {})
    return {"assignments": assignments, "outcome": {"column": "minutes"}} | more


def static(*columns):
    return [{"static": True, "columns": list(columns)}]


def stratified(rows):
    """The dose is random within a region, but one region gets more of it and also spends more time."""
    rng = np.random.default_rng(0)
    is_city = rng.random(rows) < 0.5
    dose = 1 + 4 * np.where(is_city, rng.beta(1.5, 1, rows), rng.beta(1, 1.5, rows))
    minutes = 3 * is_city + np.log(dose) + rng.normal(0, 0.3, rows)
    return pd.DataFrame({"id": range(rows), "is_city": is_city, "dose": dose, "minutes": minutes})


@pytest.fixture(scope="module")
def users():
    users = campaign(8_000, 0).rename_axis("id").reset_index()
    return users.assign(
        hunch=users.open_rate, earlier=3 * users.activity + users.n0.sample(frac=1, random_state=0).values
    )


@pytest.fixture(scope="module")
def audience():
    return campaign(1_000, 1).assign(id=[f"u{i}" for i in range(1_000)], hunch=0.0, earlier=0.0)


@pytest.fixture(scope="module")
def shop(tmp_path_factory, users, audience):
    experiments = {
        "pushes": declared(
            "users",
            features=static(*FEATURES),
            attributes=static("hunch", "earlier"),
            scores=["hunch"],
            segments=["platform"],
            observational=True,
            placebo="earlier",
            learners=["dose_polynomial", "t"],
            audience={"source": "raw.audience", "unit": "id"},
            economics={"value": 1, "cost": COST, "budget": BUDGET},
        ),
        "regions": declared("regions", assignments={"strata": "is_city"}),
    }
    return Shop(
        tmp_path_factory.mktemp("doses"), experiments, users=users, audience=audience, regions=stratified(6_000)
    ).run()


def rows(shop, view, experiment="pushes", where="true"):
    return shop.query(f"from uplift_{view} where experiment = ? and {where}", experiment)


def test_the_average_response_is_freed_of_confounding(shop, users):
    response = rows(shop, "dose_response", where="model = 'dose_polynomial'").sort_values("dose")
    truth = np.array([true_effect(users, dose).mean() for dose in range(11)])
    assert response.dose.tolist() == list(range(11))
    assert (abs(response.effect - truth) <= 3 * response.effect_se).all()
    assert (response.effect_high - response.effect_low).max() < 0.8
    raw = users.groupby("dose").minutes.mean()
    assert raw[10] - raw[0] > truth[10] + 3
    assert response.marginal_effect.iloc[1] > 4 * response.marginal_effect.iloc[8]


def test_strata_with_their_own_doses_do_not_bias_a_continuous_response(shop):
    response = rows(shop, "dose_response", "regions").sort_values("dose")
    truth = np.log(response.dose / response.dose.min())
    assert response.dose.between(1, 5).all() and len(response) == 11
    assert response.effect.tolist() == pytest.approx(truth.tolist(), abs=0.15)
    assert response.fitted_effect.tolist() == pytest.approx(truth.tolist(), abs=0.15)


def test_the_checks_of_double_machine_learning_pass(shop):
    assert shop.checks("pushes").status[["overlap", "residuals", "placebo"]].tolist() == ["pass"] * 3


def test_unit_effects_are_the_stored_models(shop, audience):
    model = storage.restore(bytes(shop.query("select artifact from pushes_model where position = 0").artifact[0]))
    effects = rows(shop, "dose_effects", where="split = 'audience' and model = 'dose_polynomial' and dose = 3")
    effects = effects.set_index("unit_id").loc[audience.id]
    assert effects.effect.tolist() == pytest.approx(model.predict(audience)["3"].to_pylist())
    assert effects.marginal_effect.tolist() == pytest.approx(model.predict_marginal(audience)["3"].to_pylist())
    assert len(rows(shop, "scores", where="split = 'audience' and model = 'dose_polynomial'")) == 10 * len(audience)


def test_saturation_and_ceiling_follow_their_definitions(shop, audience):
    effects = rows(shop, "dose_effects", where="split = 'audience' and model = 'dose_polynomial'")
    effects = effects[effects.is_supported | (effects.dose == 0)]
    ceiling = effects.groupby("unit_id").effect.transform("max")
    units = rows(shop, "dose_saturation").set_index("unit_id").sort_index()
    assert units.ceiling.tolist() == effects.groupby("unit_id").effect.max().tolist()
    assert (
        units.saturation_dose.tolist()
        == effects[effects.effect >= 0.9 * ceiling].groupby("unit_id").dose.min().tolist()
    )
    segments = rows(shop, "dose_segments", where="segment = 'platform'").set_index("level").total_ceiling
    assert segments.to_dict() == pytest.approx(units.ceiling.groupby(audience.set_index("id").platform).sum().to_dict())


def test_best_doses_spend_the_budget_better_than_one_dose_for_all(shop, audience):
    best = rows(shop, "dose_saturation").set_index("unit_id").loc[audience.id].best_dose.to_numpy()
    assert BUDGET - 10 * COST < best.sum() * COST <= BUDGET + 1e-6
    same_spend = (true_effect(audience, 2) + true_effect(audience, 3)).mean() / 2
    assert true_effect(audience, best).mean() > same_spend + 0.1
    decisions = rows(shop, "decisions")
    assert len(decisions) == len(audience) and decisions.cost.sum() <= BUDGET + 1e-6
    assert decisions.cost.tolist() == pytest.approx((decisions.action.astype(float) * COST).tolist())


def test_policies_are_valued_as_the_truth_has_them(shop, users):
    policy = rows(shop, "policy").set_index("policy").loc["all:2"]
    assert policy.cost_per_unit == pytest.approx(2 * COST)
    assert policy.effect_per_unit_low - 0.1 < true_effect(users, 2).mean() < policy.effect_per_unit_high + 0.1


def test_dose_models_discretised_models_and_scores_share_one_curve(shop, users):
    areas = rows(shop, "metrics", where="metric = 'rate_qini'").set_index("model")
    assert set(areas.index) == {"dose_polynomial", "t", "hunch"} and set(areas.arm) == {"marginal"}
    assert (areas.low > 0).all()
    assert areas.value["dose_polynomial"] > areas.value["hunch"]
    assert areas.n_units["hunch"] == len(users) == areas.n_units["t"]
    clan = rows(shop, "clan", where="model = 'dose_polynomial' and feature = 'open_rate'")
    assert clan.low.item() > 0
    for view in ("gain_curve", "blp", "gates"):
        assert set(rows(shop, view).model) == set(areas.index)


def test_unchanged_rows_do_not_retrain(shop):
    shop.run("--select", "pushes_model")
    assert shop.query("select distinct model_version from pushes_model").model_version.tolist() == [1]


def test_doses_that_cannot_be_analysed_stop_the_run(tmp_path, users):
    users = users[:2_000]
    experiments = {
        "undeclared": declared("users", features=static("activity")),
        "fixed": declared("users", assignments={"where": "dose = 3"}),
        "determined": declared("users", features=static("copy"), observational=True),
        "hidden": declared(
            "users", features=static("tenure"), attributes=static("earlier"), observational=True, placebo="earlier"
        ),
    }
    shop = Shop(tmp_path, experiments, users=users.assign(copy=users.dose * 2))
    shop.failure("--select", *(f"+{name}_frame" for name in experiments))
    failed = {name: shop.checks(name).query("status == 'fail'").index.tolist() for name in experiments}
    assert failed == {
        "undeclared": ["feature_balance"],
        "fixed": ["dose_varies"],
        "determined": ["overlap"],
        "hidden": ["placebo"],
    }


def test_thorntons_incentives_rise_and_flatten(tmp_path):
    file = public_data("thornton_hiv.csv.gz")
    uplift(
        "analyze", file, "--dose", "tinc", "--outcome", "got", "--features", "distvct,age,hiv2004", "--dir", tmp_path
    )
    response = query(tmp_path, "from uplift_dose_response order by dose")
    assert np.interp([0.3, 0.9, 1.9, 2.8], response.dose, response.effect) == pytest.approx(
        [0.33, 0.43, 0.52, 0.51], abs=0.07
    )
    assert response.marginal_effect[0] > 0.5 and abs(response.marginal_effect[response.dose > 1.5]).max() < 0.1


def test_rounds_of_events_a_pending_experiment_and_a_tiny_one(tmp_path):
    rng, units = np.random.default_rng(0), 1_500
    sends = pd.DataFrame({"id": np.tile(range(units), 2), "week": np.repeat(["w1", "w2"], units)})
    sends = sends.assign(sent_at=pd.to_datetime(np.repeat(["2024-01-01", "2024-01-15"], units)), minutes=1.0)
    sends["dose"] = rng.integers(1, 5, len(sends))
    complaints = sends[rng.random(len(sends)) < 0.7 - 0.15 * np.minimum(sends.dose, 3)]
    timed = {
        "assignments": {"at": "sent_at", "round": "week"},
        "outcome": {"source": "raw.complaints", "unit": "id", "at": "sent_at", "measure": "any", "window_days": 7},
        "economics": {"value": 10, "cost": 0.5, "lower_is_better": True},
    }
    experiments = {
        "weekly": declared("sends", **timed, observed_until="2024-02-01"),
        "early": declared("sends", **timed, observed_until="2024-01-02"),
        "tiny": declared("sends", assignments={"where": "id < 30 and week = 'w1'"}),
    }
    shop = Shop(tmp_path, experiments, sends=sends, complaints=complaints).run("--empty").run()
    response = shop.query("from uplift_dose_response order by dose")
    assert set(response.experiment) == {"weekly"}
    assert response.effect.tolist() == pytest.approx([0, -0.15, -0.3, -0.3], abs=0.07)
    planned = rows(shop, "dose_saturation", "weekly")
    assert len(planned) == units and set(planned.best_dose) == {3} and (planned.ceiling < -0.2).all()

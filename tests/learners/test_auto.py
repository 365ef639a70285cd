import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

from tests.learners.campaigns import campaign, customers, error, fit
from tests.support.projects import public_data
from uplift_engine.learners.functions import sigmoid
from uplift_engine.steps.scoring_sql import scores_sql


def simulated(rows, effect, seed=0, chance=lambda x: 0.5, baseline=lambda x: x.spend):
    rng, data = np.random.default_rng(seed + 1000), customers(rows, seed)
    is_treated = rng.random(rows) < np.asarray(chance(data))
    data = data.assign(arm=np.where(is_treated, "email", "control"), true_email=effect(data))
    return data.assign(y=baseline(data) + is_treated * data.true_email + rng.normal(size=rows))


def spread(model, data):
    """Of the scores, in standard errors of the average effect."""
    by_arm = data.groupby("arm").y
    return np.std(model.predict(data)["email"].to_numpy()) / np.sqrt((by_arm.var() / by_arm.size()).sum())


def test_one_effect_for_all_gives_nearly_a_constant():
    data = simulated(5000, lambda x: 0.3, baseline=lambda x: 5 * x.spend)
    model = fit(data)
    assert spread(model, data) < 0.5
    assert np.mean(model.predict(data)["email"]) == pytest.approx(0.3, abs=0.08)


def test_faint_evidence_still_gives_a_ranking():
    draws = [simulated(1000, lambda x: 0.4 * x.spend, seed) for seed in range(12)]
    scores = [fit(data).predict(data)["email"].to_numpy() for data in draws]
    assert min(map(np.ptp, scores)) > 0
    assert np.mean([np.corrcoef(each, data.spend)[0, 1] for each, data in zip(scores, draws, strict=True)]) > 0.4


def test_a_few_more_rows_hardly_move_the_scores():
    for seed in range(12):
        data = simulated(1500, lambda x: 0.5 * x.spend, seed)
        more, fewer = (fit(rows).predict(data)["email"].to_numpy() for rows in (data, data[:-5]))
        assert np.std(more - fewer) < 0.03  # the average effect's standard error is 0.05


def test_a_faint_effect_is_read_from_the_larger_arms_outcome():
    """So few controls could not show it: the difference of the arms' slopes has a z of about 1."""
    draws = [simulated(4000, lambda x: 0.4 * x.spend, seed, lambda x: 0.98, lambda x: 0.0) for seed in range(10)]
    slopes = [np.polyfit(data.spend, fit(data).predict(data)["email"], 1)[0] for data in draws]
    assert 0.1 < np.mean(slopes) < 0.45


def without_overlap(seed, slope):
    return simulated(
        3000,
        lambda x: 2 + slope * x.noise,
        seed,
        chance=lambda x: sigmoid(x.noise) * (x.plan != "free") * (x.spend < 0.8),
        baseline=lambda x: 3 * np.sin(x.noise) + 6 * x.spend * x.noise + 3 * (x.plan == "free") + 8 * x.spend**2,
    )


@pytest.mark.parametrize("slope", [0, 2])
def test_effects_stay_sane_where_nobody_was_treated(slope):
    errors = [error(fit(data, observational=True), data) for data in (without_overlap(n, slope) for n in range(4))]
    assert np.mean(errors) < 0.15 + 0.3 * slope
    assert max(errors) < 0.3 + 0.5 * slope


def test_an_outcome_that_multiplies_in_one_arm_is_learned_from_few_units():
    def untreated(x):
        return np.exp(1 + 0.6 * x.noise + 1.5 * x.spend + 0.5 * (x.plan == "pro"))

    data = simulated(
        700, lambda x: 5 + x.spend - untreated(x), chance=lambda x: 0.1 + 0.2 * x.spend, baseline=untreated
    )
    assert data.true_email.std() > 6
    assert error(fit(data, observational=True), data) < 0.5


@pytest.mark.parametrize(
    "effect",
    [lambda x: 0.3, lambda x: 0.3 * x.spend, lambda x: np.sin(2 * x.noise) * (x.plan == "pro")],
    ids=["same", "faint", "clear"],
)
def test_intervals_cover_the_true_effects(effect):
    covered, widths = [], []
    for seed in range(8):
        data = simulated(3000, effect, seed)
        interval = fit(data).predict_interval(data).to_pandas()
        covered.append(data.true_email.between(interval.email_low, interval.email_high).mean())
        widths.append((interval.email_high - interval.email_low).mean())
    assert np.mean(covered) > 0.9
    assert np.mean(widths) < 0.8  # about that of a difference of means in 400 units


def test_intervals_widen_where_whole_clusters_share_their_luck():
    data = simulated(3000, lambda x: 0.3).assign(store=np.arange(3000) // 50)
    data["arm"] = np.where(data.store % 2, "email", "control")
    data["y"] += np.random.default_rng(0).normal(size=60)[data.store]
    interval = fit(data, cluster="store").predict_interval(data).to_pandas()
    assert (interval.email_high - interval.email_low).min() > 3.5 * np.sqrt(4 / 60)


def test_confounded_models_and_their_intervals_compile_to_sql():
    data = simulated(800, lambda x: 5 - np.exp(x.noise), chance=lambda x: x.spend, baseline=lambda x: np.exp(x.noise))
    model = fit(data, observational=True)
    assert model.summary["arms"]["email"]["weights"]["arms"] > 0
    with duckdb.connect() as connection:
        connection.register("uplift_units", data.assign(unit_id=data.index, round="", split="audience"))
        in_sql = connection.sql(f"from ({scores_sql(model, None)}) order by unit_id").df()
    for name, values in model.score(data).items():
        np.testing.assert_allclose(in_sql[name], values[:, 0], atol=1e-9)


def test_the_mean_error_on_ihdp_is_small():
    errors = []
    for _, data in pd.read_csv(public_data("ihdp.csv.gz")).groupby("replication"):
        data = data.assign(arm=np.where(data.treatment, "email", "control"), true_email=data.mu1 - data.mu0)
        roles = {"features": list(data.filter(regex="^x")), "outcome": "y_factual", "observational": True}
        errors.append(error(fit(data.drop(data.index[::10]), **roles), data[::10]))
    assert np.mean(errors) < 0.55


def test_esti_gets_a_ranking_that_holds_in_other_units():
    data = pd.read_csv(public_data("esti.csv.gz"))
    fold, top = np.arange(len(data)) % 5, np.empty(len(data), bool)
    for held_out in (fold == number for number in range(5)):
        model = fit(data[~held_out], features=list(data.columns.drop(["y", "w"])), arm="w", control=0)
        scores = model.predict(data[held_out])["1"].to_numpy()
        top[held_out] = scores > np.median(scores)
    effects = data.groupby([top, "w"]).y.mean().unstack().diff(axis=1)[1]
    assert effects[True] > effects[False] + 0.05


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["normal", "rare", "revenue", "clustered"])
def test_noise_hardly_spreads_the_scores(kind):
    spreads = []
    for seed in range(50):
        rng = np.random.default_rng(seed + 5000)
        data = simulated(2000, lambda x: 0.0, seed, chance=lambda x: 0.85 if kind == "rare" else 0.5)
        if kind in ("rare", "revenue"):
            data["y"] = (rng.random(2000) < 0.1) * (rng.lognormal(0, 1.2, 2000) if kind == "revenue" else 1)
        if kind == "clustered":
            data["store"] = store = data.index // 20
            data = data.assign(arm=data.arm[:100].to_numpy()[store], noise=data.noise[:100].to_numpy()[store])
            data["y"] += rng.normal(size=100)[store]
        model = fit(data, cluster="store" if kind == "clustered" else None)
        spreads.append(spread(model, data) / (np.sqrt(10) if kind == "clustered" else 1))  # the design effect
    assert np.mean(spreads) < 0.8


def test_a_pure_interaction_is_found_and_recorded():
    data = simulated(5000, lambda x: 0.6 * np.sign(x.noise) * np.sign(x.spend - 0.5))
    model = fit(data)
    assert error(model, data) < 0.25
    assert {"noise * spend", "spend * noise"} & set(model.summary["arms"]["email"]["terms"])


def test_confounding_is_removed_and_propensities_are_calibrated():
    def chance(x):
        return 0.05 + 0.9 * sigmoid(2 * x.noise)

    data = simulated(5000, lambda x: x.spend, chance=chance, baseline=lambda x: 2 * np.sin(x.noise) + x.noise)
    model = fit(data, observational=True)
    assert error(model, data) < 0.15
    propensities = model.predict_propensities(data).to_pandas()
    np.testing.assert_allclose(propensities.sum(axis=1), 1)
    assert (propensities.email - chance(data)).abs().mean() < 0.03
    control = model.predict_outcomes(data)["control"].to_numpy()
    assert np.abs(control - 2 * np.sin(data.noise) - data.noise).mean() < 0.2


def test_an_effect_on_the_size_of_orders_keeps_its_scale():
    rng, data = np.random.default_rng(77), campaign(30_000, shares=(0.5, 0.5), size=1.0)
    amount = (1 + (data.arm == "email") * data.true_email) * rng.lognormal(-0.5, 1, len(data))
    data["y"] = (rng.random(len(data)) < 0.2) * amount / 0.2
    model = fit(data)
    weights = model.summary["arms"]["email"]["weights"]
    assert weights["two_part"] + weights["two_part_relative"] > 0.2
    assert error(model, data) < 0.15


def test_thinning_keeps_rare_rows_and_the_effect():
    rng, data = np.random.default_rng(77), campaign(100_000, shares=(0.1, 0.9), size=0.03)
    data["y"] = rng.random(len(data)) < 0.01 + (data.arm == "email") * data.true_email
    model = fit(data, {"name": "auto", "max_rows": 8000})
    assert model.summary["rows_used"] == pytest.approx(8000, rel=0.05)
    assert error(model, data) < 0.004
    assert np.mean(model.predict_outcomes(data)["control"]) == pytest.approx(0.01, abs=0.003)


def test_out_of_fold_scores_come_from_other_fits():
    data = campaign(4000, shares=(0.5, 0.5))
    model = fit(data, fold="fold", cross_fit=True)
    scores = data.assign(score=model.predict_out_of_fold(data)["email"].to_numpy())
    assert np.corrcoef(scores.score, data.true_email)[0, 1] > 0.9
    # The fold whose treated units are all made to convert sees least of that in its own scores.
    data.loc[(data.fold == 2) & (data.arm == "email"), "y"] = True
    moved = fit(data, fold="fold", cross_fit=True).predict_out_of_fold(data)["email"].to_numpy() - scores.score
    by_fold = moved.groupby(data.fold).mean()
    assert abs(by_fold[2]) < 0.02
    assert by_fold.drop(2).min() > 0.1


@pytest.mark.parametrize("seed", range(3))
def test_the_womens_email_works_on_buyers_of_womens_goods(seed):
    data = pd.read_csv(public_data("hillstrom.csv"))
    train = data.sample(frac=0.5, random_state=seed)
    features = ["recency", "history", "mens", "womens", "zip_code", "newbie", "channel"]
    model = fit(train, features=features, arm="segment", control="No E-Mail", outcome="visit")
    held_out = data.drop(train.index)
    by_group = model.predict(held_out)["Womens E-Mail"].to_pandas().groupby(held_out.womens.to_numpy()).mean()
    assert by_group[1] - by_group[0] > 0.03


def test_the_default_learners_import_no_heavy_library():
    script = """
import sys
from tests.learners.campaigns import campaign, fit
for learner in ("auto", "response"):
    fit(campaign(2000).assign(y=lambda units: units.index % 7 == 0), learner).to_bytes()
print(sorted({"ibis", "jax", "lightgbm", "numba", "sklearn", "skops"} & set(sys.modules)))"""
    root = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True).strip() == "[]"

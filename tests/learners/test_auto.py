import numpy as np
import pandas as pd
import pytest

from tests.learners.campaigns import campaign, customers, error, fit
from tests.support.projects import public_data
from uplift_engine.learners.functions import sigmoid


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
    assert model.summary["arms"]["email"]["weights"]["two_part"] > 0.2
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

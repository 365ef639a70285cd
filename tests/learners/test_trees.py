import duckdb
import numpy as np
import pytest

from tests.learners.campaigns import campaign, error, fit
from uplift_engine.learners.trees import grower


def worth(criterion, arm, y):
    p, q = y[arm == 1].mean(), y[arm == 0].mean()
    a, b = ((y[arm == side].sum() + 0.5) / ((arm == side).sum() + 1) for side in (1, 0))
    return (
        len(y)
        * {
            "kl": a * np.log(a / b) + (1 - a) * np.log((1 - a) / (1 - b)),
            "chi_squared": (a - b) ** 2 / b + (a - b) ** 2 / (1 - b),
            "euclidean": (p - q) ** 2,
            "cts": max(p, q),
            "r_loss": y.mean() ** 2,
        }[criterion]
    )


@pytest.mark.parametrize("criterion", grower.CRITERIA)
@pytest.mark.parametrize("seed", range(3))
def test_the_split_is_the_best_of_all(criterion, seed):
    rng = np.random.default_rng(seed)
    codes, arm, y = (
        rng.integers(0, 7, (600, 3)).astype(np.uint8),
        rng.integers(0, 2, 600),
        1.0 * rng.integers(0, 2, 600),
    )
    sizes, is_category = np.full(3, 7), np.zeros(3, bool)
    feature, child, goes_right = grower.grow(
        codes, arm.astype(np.uint8), np.ones(600), y, sizes, is_category, grower.CRITERIA[criterion], 1, 30, 1, 3, 0
    )

    def split_worth(right):
        return sum(worth(criterion, arm[side], y[side]) for side in (right, ~right))

    splits = [(column > cut) | (column == 0) & missing for column in codes.T for cut in range(7) for missing in (0, 1)]
    best = max(split_worth(right.astype(bool)) for right in splits if 30 <= right.sum() <= 570)
    assert child.tolist() == [1, 0, 0]
    assert split_worth(goes_right[0, codes[:, feature[0]]] == 1) == pytest.approx(best)


@pytest.mark.parametrize("name", ["uplift_tree", "uplift_forest"])
@pytest.mark.parametrize("criterion", ["kl", "euclidean", "chi_squared", "cts"])
def test_every_criterion_finds_who_is_helped_and_who_is_harmed(name, criterion):
    data = campaign(6000, shares=(0.5, 0.5))
    data["true_email"] = np.where(data.plan == "pro", 0.2, -0.2)
    data["y"] = np.random.default_rng(77).random(6000) < 0.4 + (data.arm == "email") * data.true_email
    options = {"trees": 40} if name == "uplift_forest" else {}
    assert error(fit(data, {"name": name, "criterion": criterion, **options}), data) < 0.08


def test_rules_describe_the_leaves_exactly():
    data = campaign(20_000, shares=(0.5, 0.5), is_binary=False).replace({"plan": {np.nan: "free"}})
    data["plan"] = data.plan.where(data.plan.isin(["free", "pro"]), "team")
    data["y"] += (data.arm == "email") * (0.3 * ~(data.age > 40) + 0.2 * (data.spend > 0.7))
    model = fit(data, "uplift_tree")
    database = duckdb.connect().register("units", data.assign(score=model.predict(data)["email"].to_numpy()))
    rules = model.rules().to_pylist()
    assert 4 <= len(rules) <= 12
    assert sum(rule["units"] for rule in rules) == len(data)
    for rule in rules:
        [found] = database.sql(f"select count(*), min(score), max(score) from units where {rule['rule']}").fetchall()
        assert found == (rule["units"], rule["effect"], rule["effect"])


def test_the_causal_forests_intervals_allow_for_a_steep_effect_that_its_leaves_flatten():
    data = campaign(700, shares=(0.8, 0.2), is_binary=False, size=0.0)
    data["true_email"] = 2 * data.noise + 4 * data.spend
    data["y"] += (data.arm == "email") * data.true_email
    interval = fit(data, "causal_forest").predict_interval(data).to_pandas()
    assert data.true_email.between(interval.email_low, interval.email_high).mean() > 0.9


def test_noise_is_pruned_to_the_root():
    trees = [fit(campaign(2000, seed, shares=(0.5, 0.5), size=0), "uplift_tree") for seed in range(40)]
    assert sum(tree.rules()["rule"].to_pylist() != ["everyone"] for tree in trees) <= 3


@pytest.mark.slow
def test_the_causal_forests_intervals_cover():
    fresh, covered, widths = campaign(500, seed=99), [], []
    for seed in range(20):
        model = fit(campaign(4000, seed, shares=(0.5, 0.5), is_binary=False), "causal_forest")
        interval = model.predict_interval(fresh).to_pandas()
        covered.append(fresh.true_email.between(interval.email_low, interval.email_high).mean())
        widths.append((interval.email_high - interval.email_low).mean())
    assert np.mean(covered) > 0.93
    assert np.mean(widths) < 0.3

"""The warehouse's views, against published numbers and the Python interface."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.evaluation.data import CART_NUMBERS, assert_cart_numbers, judged, rich_campaign, rows
from tests.support.projects import Shop
from uplift_engine.declaration.experiment import validate

RESULTS = ["average_effects", "gain_curve", "metrics", "model_comparisons", "blp", "gates", "clan"]
VIEWS = [*RESULTS, "bucket_effects", "leaderboard", "segment_effects", "arm_comparisons", "repeated_splits"]
ODD_NAME = "region's"
CALCULATOR = "{{ uplift.significance(source('raw', 'counts'), label='name', events_treated='orders') }}"


def declared(table, features=(), **settings):
    assignments = {"source": f"raw.{table}", "unit": "id", "arm": "arm", "control": 0} | settings.pop("design", {})
    columns = [{"static": True, "columns": list(features)}] if features else []
    return {"assignments": assignments, "outcome": {"column": "y"}, "features": columns} | settings


@pytest.fixture(scope="module")
def data():
    data = rich_campaign(4000).assign(id=np.arange(4000)).rename(columns={"region": ODD_NAME})
    return data.assign(rival=data.rival.where(data.id >= 25))


@pytest.fixture(scope="module")
def clustered():
    data = rich_campaign(3000).assign(id=lambda d: "u" + d.index.astype(str))
    return data.assign(arm=data.shop % 2)


@pytest.fixture(scope="module")
def shop(tmp_path_factory, data, clustered):
    weighted = {"probability": "p"}
    window = {"source": "raw.pending", "unit": "id", "at": "at", "measure": "any", "window_days": 7}
    experiments = {
        "brought": declared(
            "rich",
            ["s", "rival", "x", ODD_NAME],
            design=weighted,
            learners=[],
            scores=["s", "rival"],
            covariate="x",
            segments=[ODD_NAME],
        ),
        "shops": declared("clustered", ["s", "rival"], design={"cluster": "shop"}, learners=[], scores=["s", "rival"]),
        "trained": declared(
            "rich",
            ["s", "x"],
            design=weighted,
            learners=[{"name": "t", "learner": "t"}, "response"],
            scores=["s"],
            repeated_splits=3,
            split={"holdout": 0.3},
        ),
        "bare": declared("rich", design=weighted),
        "pending": declared(
            "pending", ["s", ODD_NAME], design={"at": "at"}, scores=["s"], segments=[ODD_NAME], repeated_splits=2
        )
        | {"outcome": window, "observed_until": "2025-01-02"},
    }
    counts = pd.DataFrame(
        [
            (str(key), treated, control, n, n)
            for key, (control, treated, *_) in CART_NUMBERS.items()
            for n in [50_000 // (1 if key == "all" else key[0])]
        ]
        + [("impossible", 11, 1, 10, 10)],
        columns=["name", "orders", "events_control", "n_treated", "n_control"],
    )
    pending = data.assign(at=pd.Timestamp("2025-01-01"), arm=data.id % 2)
    shop = Shop(
        tmp_path_factory.mktemp("shop"), experiments, rich=data, clustered=clustered, pending=pending, counts=counts
    )
    (shop.folder / "models" / "calculator.sql").write_text(CALCULATOR)
    return shop.run("--select", "calculator", *(f"+uplift_{name}" for name in VIEWS))


def view(shop, name, experiment):
    return shop.query(f"from uplift_{name} where experiment = ?", experiment)


def assert_same(found, expected):
    expected = rows(expected).drop(columns=["experiment", "built_at", "model_version"], errors="ignore")
    keys = [name for name in expected if name in ("buckets", "bucket", "share") or expected[name].dtype.kind == "O"]
    found, expected = (table[expected.columns].sort_values(keys, ignore_index=True) for table in (found, expected))
    assert len(expected)
    pd.testing.assert_frame_equal(found.fillna(np.nan), expected, check_dtype=False, rtol=1e-7, atol=1e-9)


@pytest.mark.filterwarnings("ignore:Units left out")
def test_views_of_brought_scores_equal_the_python_results(shop, data):
    features = ["s", "rival", "x", ODD_NAME]
    result = judged(data, ["s", "rival"], probability="p", covariate="x", segments=[ODD_NAME], features=features)
    for name in [*RESULTS, "segment_effects", "arm_comparisons"]:
        assert_same(view(shop, name, "brought"), getattr(result, name)())
    assert_same(view(shop, "bucket_effects", "brought"), result.bucket_effects(None))
    counts = view(shop, "metrics", "brought").groupby("model")[["n_units", "n_unscored"]].max()
    assert counts.to_numpy().tolist() == [[3975, 25], [4000, 0]]


def test_views_are_cluster_robust(shop, clustered):
    shares = shop.query("select unit_id as id, probability as share from shops_frame")
    result = judged(
        clustered.merge(shares), ["s", "rival"], cluster="shop", probability="share", features=["s", "rival"]
    )
    for name in RESULTS:
        assert_same(view(shop, name, "shops"), getattr(result, name)())


def test_a_trained_model_is_judged_on_the_holdout_with_its_outcome_models(shop):
    holdout = shop.query("""
        select frame.arm::int as arm, frame.outcome as y, frame.probability as p, one.uplift as t,
            one.outcome_control as m0, one.outcome_treated as m1, two.outcome_treated as m2
        from trained_frame as frame
        join trained_scores as one on one.unit_id = frame.unit_id and one.model = 't' and one.arm = '1'
        join trained_scores as two on two.unit_id = frame.unit_id and two.model = 't' and two.arm = '2'
        where frame.split = 'holdout'""")
    result = judged(holdout, "t", probability="p", predictions={0: "m0", 1: "m1", 2: "m2"})
    metrics = view(shop, "metrics", "trained")
    assert_same(metrics.query("model == 't' and arm == '1'"), result.metrics().slice(0, len(result.metrics()) // 2))
    assert metrics.groupby("model").n_units.max().to_dict() == {"t": len(holdout), "response": len(holdout), "s": 4000}
    assert metrics.groupby("model").model_version.max().fillna(0).to_dict() == {"t": 1, "response": 1, "s": 0}
    average = view(shop, "average_effects", "trained")
    assert (average.effect_adjusted_se < average.effect_se * 0.95).all()


def test_the_leaderboard_says_which_gaps_are_real(shop):
    board = view(shop, "leaderboard", "trained").query("arm == '2'").set_index("model")
    assert board.versus_response["t"] == "better"
    assert (board.place["response"], board.versus_best["response"]) == (3, "worse")
    assert_allclose(board.gap_to_response[["s", "t"]], board.rate_qini[["s", "t"]] - board.rate_qini["response"])


def test_repeated_splits_give_medians(shop):
    medians = view(shop, "repeated_splits", "trained").query("arm == '2'").set_index("term")
    slope = medians.loc["heterogeneity"]
    assert (medians.splits == 3).all() and len(medians) == 8
    assert slope.lowest < slope.value < slope.highest and 0 < slope.low < slope.value < slope.high
    assert slope.p_value_conservative == pytest.approx(slope.p_value * 2) and slope.p_value < 1e-6
    assert medians.low["average_effect"] < 2 < medians.high["average_effect"]


def test_an_experiment_without_scores_has_average_effects_only_and_a_pending_one_nothing(shop):
    assert_allclose(
        view(shop, "average_effects", "bare").effect.sort_values(),
        view(shop, "average_effects", "brought").effect.sort_values(),
    )
    for name in VIEWS:
        assert view(shop, name, "pending").empty
        assert view(shop, name, "bare").empty == (name not in ("average_effects", "arm_comparisons"))


def test_the_significance_calculator(shop):
    results = shop.query("from calculator").set_index("label")
    for key in CART_NUMBERS:
        assert_cart_numbers(results.loc[str(key)], key)
    assert results.loc["impossible", ["effect", "effect_low", "p_value"]].isna().all()


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"clan": ["height"]}, "`clan` names height"),
        ({"repeated_splits": 5, "learners": []}, "needs `features` and `learners`"),
        ({"scores": ["s"], "learners": ["s"]}, "has a learner's name"),
    ],
)
def test_settings_that_cannot_be_judged_are_refused(settings, problem):
    [found] = validate(declared("rich", ["s"], **settings))[1]
    assert problem in found

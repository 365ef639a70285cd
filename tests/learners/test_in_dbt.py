"""Learners through the declaration: one experiment scored in Python, and its twin in SQL."""

import numpy as np
import pandas as pd
import pytest

import uplift_engine
from tests.learners.campaigns import AWKWARD, FEATURES, campaign, customers
from tests.support.projects import Shop
from uplift_engine.declaration.experiment import validate

LEARNERS = ["auto", {"name": "shallow", "learner": "t", "base": {"num_leaves": 3}}, "linear", "uplift_tree"]
RIDGE = {"name": "x", "base": {"estimator": "sklearn.linear_model.Ridge", "alpha": 2}}
SELECTED = ["--select", "+uplift_scores", "+uplift_drift", "+uplift_groups", "+uplift_reasons", "+uplift_models"]
SELECTED += ["+uplift_feature_importance", "+uplift_model_details"]
NUMBERS = ["uplift", "outcome_control", "outcome_treated", "uplift_low", "uplift_high"]


def experiment(**more):
    return {
        "assignments": {"source": "raw.log", "unit": "id", "arm": "arm", "at": "at", "control": "control"},
        "outcome": {"column": "y"},
        "features": [{"static": True, "columns": FEATURES}],
        "audience": {"source": "raw.audience", "unit": "id"},
        "learners": LEARNERS,
        "refit": True,
        "split": {"holdout": 0.3},
    } | more


def log(seed=0):
    return campaign(6000, seed).drop(columns="fold").assign(id=range(6000), at=pd.Timestamp("2026-01-01"))


def audience():
    """Richer than the experiment's units, and half of them on a new plan."""
    data = customers(1500, seed=5).drop(columns="fold").assign(id=range(10_000, 11_500))
    return data.assign(spend=data.spend**0.3, plan=data.plan.where(data.index % 2 == 0, "new"))


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    experiments = {
        "python": experiment(learners=[*LEARNERS, RIDGE], reasons=2, groups={"uplift": 0.1}),
        "in_sql": experiment(scoring="sql"),
    }
    return Shop(tmp_path_factory.mktemp("learning"), experiments, log=log(), audience=audience()).run(*SELECTED)


def stored(shop, name, column="artifact"):
    return uplift_engine.load(shop.query(f"select {column} from python_model where model = ?", name)[column][0])


@pytest.mark.slow
@pytest.mark.parametrize("scoring", ["python", "sql"])
def test_a_model_of_other_units_is_idle_where_todays_are_too_few(tmp_path, scoring):
    declared = experiment(learners=["linear"], scoring=scoring, reasons=1, refit=False)
    selected = ["--select", "+small_scores", "+small_audience_scores", "+small_reasons"]
    shop = Shop(tmp_path, {"small": declared}, log=log(), audience=audience()).run(*selected)
    assert len(shop.query("from small_scores union all by name from small_audience_scores")) == 2 * 7500
    shop.load(log=log()[:60])
    shop.run(*selected)
    assert shop.query("from small_scores union all by name from small_audience_scores").empty
    assert shop.query("from small_reasons").empty


def test_sql_scoring_equals_python_scoring(shop):
    python, in_sql = (
        shop.query(f"from uplift_scores where experiment = '{name}' and model <> 'x' order by model, arm, unit_id")
        for name in ("python", "in_sql")
    )
    assert len(python) == 4 * 2 * 7500
    assert python[["model", "arm", "unit_id", "split"]].equals(in_sql[["model", "arm", "unit_id", "split"]])
    np.testing.assert_allclose(in_sql[NUMBERS], python[NUMBERS], atol=1e-9, rtol=0)
    assert python.uplift_low.notna().equals(python.model.isin(["auto", "linear"]))


def test_a_refit_scores_the_audience_and_never_the_holdout(shop):
    refit, held_out = stored(shop, "x"), stored(shop, "x", "held_out_artifact")
    assert refit.summary["rows"] == 6000 > held_out.summary["rows"]
    scores = shop.query(
        "from uplift_scores where (experiment, model, arm) = ('python', 'x', 'email') order by unit_id::int"
    )
    np.testing.assert_allclose(scores.uplift[:6000], held_out.predict(log())["email"])
    np.testing.assert_allclose(scores.uplift[6000:], refit.predict(audience())["email"])


def test_views_say_what_the_models_found(shop):
    top = shop.query(
        "select arm, arg_max(feature, importance) as feature from uplift_feature_importance"
        " where experiment = 'python' and model = 'auto' group by arm order by arm"
    )
    assert top.feature.tolist() == ["spend", "plan"]
    details = shop.query("from uplift_model_details where experiment = 'python' and arm = 'email'")
    assert details[details.kind == "chosen"].name.tolist() == ["stack"]
    assert details[details.kind == "rule"].units.sum() == (log().arm != "call").sum()
    assert details[details.name == f"plan = {AWKWARD}"].se.item() > 0
    models = shop.query("from uplift_models where experiment = 'python' and model_version = 1").set_index("model")
    assert models.learner["shallow"] == "t"
    assert models.index[models.is_deciding].tolist() == ["auto"]


def test_reasons_and_groups_equal_those_from_python(shop):
    model = stored(shop, "auto")
    reasons = shop.query("from uplift_reasons order by unit_id, arm, rank")
    expected = model.reasons(audience(), top=2).to_pandas()
    assert reasons.feature.tolist() == expected.feature.tolist()
    assert reasons.unit_id.astype(int).tolist() == (10_000 + expected.row).tolist()
    groups = shop.query(
        "from uplift_groups where experiment = 'python' and model = 'auto' and arm = 'email' and split = 'audience'"
        " order by unit_id"
    )
    expected = model.predict_groups(audience(), uplift=0.1, baseline=groups.baseline_threshold[0])
    assert groups.response_group.tolist() == expected["email"].to_pylist()


def test_drift_names_what_has_moved(shop):
    drift = shop.query("from uplift_drift where experiment = 'python'")
    features = drift[drift.kind == "feature"].set_index("name")
    assert features.status.to_dict() == {"age": "stable", "noise": "stable", "spend": "large", "plan": "large"}
    assert features.missing_share["age"] == pytest.approx(audience().age.isna().mean())
    shares = np.histogram(audience().spend, np.linspace(0, 1, 11))[0] / 1500
    assert features.psi["spend"] == pytest.approx(((shares - 0.1) * np.log(shares.clip(5e-4) / 0.1)).sum(), rel=0.15)
    assert drift[(drift.name == "auto") & (drift.arm == "call")].status.item() != "stable"


@pytest.mark.slow
def test_a_fresh_audience_is_scored_without_training_and_versions_are_kept(tmp_path):
    declared = {"nightly": experiment(learners=["auto"], refit=False, scoring="sql")}
    shop = Shop(tmp_path, declared, log=log(), audience=audience()).run("--empty").run()
    shop.load(audience=audience()[:100])
    assert shop.run().query("select count(*) as n from uplift_scores where split = 'audience'").n[0] == 200
    assert shop.query("from uplift_models").model_version.tolist() == [1]
    shop.load(log=log(seed=1))
    assert shop.run().query("from uplift_models order by model_version").is_newest.tolist() == [False, True]
    assert set(shop.query("from uplift_scores").model_version) == {2}


@pytest.mark.parametrize(
    ("learners", "message"),
    [
        (["best"], "no learner 'best'"),
        ([{"trees": 3}], "mapping with `name`"),
        ([{"name": "causal_forest", "tree": 3}], "no option 'tree'"),
        ([{"name": "t", "base": {"estimator": "subprocess.Popen"}}], "cannot be a base"),
        (["t", {"name": "t", "search": 3}], "appears twice"),
    ],
)
def test_bad_learners_are_refused_in_the_declaration(learners, message):
    [problem] = validate(experiment(learners=learners))[1]
    assert message in problem

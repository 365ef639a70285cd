import duckdb
import numpy as np
import pandas as pd
import pytest

from benchmarks.observational_coverage import confounded, estimates
from tests.support.projects import Shop, public_data, query, uplift
from uplift_engine import UpliftError
from uplift_engine.expressions.observational import robustness_value

pytestmark = pytest.mark.slow


def experiment(features=("activity", "tenure"), attribute="last_year", **more):
    return {
        "assignments": {"source": "raw.units", "unit": "id", "arm": "arm", "control": "off"},
        "outcome": {"column": "y"},
        "features": [{"static": True, "columns": list(features)}],
        "attributes": [{"static": True, "columns": [attribute]}],
        "observational": True,
        "learners": [],
    } | more


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    experiments = {
        "everyone": experiment(placebo="last_year", learners=["auto"], economics={"value": 1, "cost": {"on": 1}}),
        "treated": experiment(effect_on="treated", scores=["activity"]),
        "fooled": experiment(attribute="unexplained", placebo="unexplained"),
        "apart": experiment(features=["activity", "giveaway"]),
    }
    shop = Shop(tmp_path_factory.mktemp("observational"), experiments, units=confounded(0))
    steps = ["+everyone_policy", "+treated_policy"]
    return shop, shop.failure("--select", *steps, "+fooled_frame", "+apart_frame", "uplift_overlap")


def test_average_effects_recover_the_truth_for_everyone_and_for_the_treated(built):
    units = confounded(0)
    for name, truth in {"everyone": units.effect.mean(), "treated": units.effect[units.arm == "on"].mean()}.items():
        [row] = built[0].query(f"from {name}_evaluation where comparison = 'average'").itertuples()
        assert row.effect_low < truth < row.effect_high
        assert row.effect_high - row.effect_low < 0.3


def test_a_brought_score_is_judged_doubly_robustly(built):
    units = confounded(0)
    [top] = built[0].query('from treated_evaluation where "first" = 0 and "last" = 50 and not by_arm').itertuples()
    assert top.effect_low < units.nlargest(2000, "activity").effect.mean() < top.effect_high
    assert top.effect_se < 0.1


@pytest.mark.parametrize("name", ["everyone", "treated"])
def test_the_policy_is_valued_without_the_confounding(built, name):
    [everyone] = built[0].query(f"from {name}_policy where policy = 'all:on'").itertuples()
    assert everyone.effect_per_unit_low < confounded(0).effect.mean() < everyone.effect_per_unit_high
    assert everyone.effect_per_unit_high - everyone.effect_per_unit_low < 0.45


def test_weighting_balances_the_features_and_the_checks_pass(built):
    assert built[0].query("from everyone_checks where part = 'balance'").standardised_difference.abs().max() < 0.1
    assert set(built[0].checks("everyone").status[["placebo", "residuals", "weighted_balance"]]) == {"pass"}
    assert built[0].checks("everyone").units["overlap"] < 20
    assert built[0].query("from uplift_overlap where experiment = 'everyone'").n_units.sum() == 4000


def test_a_failed_placebo_and_a_lack_of_overlap_stop_the_run(built):
    assert 'on "unexplained", which it cannot have changed' in built[1]
    assert "too little overlap" in built[1]


def test_a_confounder_of_the_robustness_value_just_erases_the_effect():
    [(share,)] = duckdb.sql(f"select {robustness_value.sql(effect='-0.7', bias_scale='2.5')}").fetchall()
    assert 2.5 * share / np.sqrt(1 - share) == pytest.approx(0.7)


def test_lalonde(tmp_path):
    experiment = pd.read_csv(public_data("nsw_mixtape.csv.gz"))
    pd.concat([experiment.query("treat == 1"), pd.read_csv(public_data("cps_mixtape.csv.gz"))]).to_csv(
        tmp_path / "all.csv"
    )
    command = [
        "analyze",
        tmp_path / "all.csv",
        "--arm",
        "treat",
        "--control",
        0,
        "--outcome",
        "re78",
        "--observational",
    ]
    command += ["--features", "age,educ,black,hisp,marr,nodegree,re74,re75", "--dir", tmp_path]
    with pytest.raises(UpliftError, match="--effect-on treated"):
        uplift(*command)
    uplift(*command, "--effect-on", "treated")
    [row] = query(tmp_path, "from uplift_average_effects").itertuples()
    assert row.effect_low < 1794 < row.effect_high
    assert row.effect_high - row.effect_low < 2 * 2000
    assert 0 < query(tmp_path, "from uplift_sensitivity").robustness_value.item() < 0.2


def test_estimates_and_their_errors_are_those_of_an_oracle():
    """Paired on the same draws, a few runs show a bias that a count of covering intervals would need hundreds for."""
    draws = estimates(20)
    gap = (draws.effect - draws.oracle) / draws.oracle_se
    assert abs(gap.mean()) < 0.25
    assert gap.std() < 0.6
    assert (draws.effect_se / draws.oracle_se).mean() == pytest.approx(1, abs=0.1)

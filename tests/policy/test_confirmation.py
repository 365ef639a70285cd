import duckdb
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from statsmodels.stats.power import NormalIndPower

from uplift_engine.expressions.policy.confirmation import DRAWS, confirmation_readout, confirmation_size, round_actions


def run(query, **tables):
    connection = duckdb.connect()
    for name, table in tables.items():
        connection.register(name, table)
    return connection.sql(query.sql(**{name: f"from {name}" for name in tables})).df()


def draw_round(size, arms=("a", "b", "none"), comparator="a", **design):
    rng = np.random.default_rng(0)
    units = pd.DataFrame({"unit": range(size), **{name: rng.random(size) for name in DRAWS}})
    units = units.assign(is_held_out=units.unit % 10 == 0, is_eligible=units.unit % 10 != 1, has_every_arm=True)
    units = units.assign(
        policy_action=rng.choice(arms, size), comparator_action=pd.array([comparator] * size, "string")
    )
    design = {"control": "none", "exploration": 0.0, "enrolment": 1.0, "only_picked": False, **design}
    design |= {"compares": comparator is not None, "compares_with_none": comparator == "none"}
    shares = pd.DataFrame({"arm": arms, "share": np.arange(1.0, len(arms) + 1)})
    return run(round_actions, units=units, arms=shares, design=pd.DataFrame([design]))


@pytest.mark.parametrize("comparator", ["a", None])
def test_recorded_probabilities_are_the_frequencies_of_the_actions(comparator):
    drawn = draw_round(200_000, comparator=comparator, exploration=0.2, enrolment=0.8)
    assert len(drawn) == 200_000
    left_out = drawn[~drawn.is_trainable]
    assert set(zip(left_out.action, left_out.probability, strict=True)) == {("none", 1.0)}
    assert set(left_out.cohort) == {"holdout", "ineligible", "not_enrolled"}
    for _, alike in drawn[drawn.is_trainable].groupby("policy_action"):
        recorded = alike.groupby("action").probability.max()
        assert recorded.to_dict() == pytest.approx(alike.action.value_counts(normalize=True).to_dict(), abs=0.008)


def test_without_exploration_a_row_teaches_only_where_every_arm_was_possible():
    assert not draw_round(1000).is_trainable.any()
    two_arms = draw_round(1000, arms=("a", "none"))
    assert list(two_arms.is_trainable) == list(two_arms.probability == 0.5)


def test_only_the_picked_units_can_be_enrolled():
    drawn = draw_round(1000, comparator="none", only_picked=True)
    assert "none" not in set(drawn.policy_action[drawn.cohort.isin(["policy", "comparator"])])


def test_the_readout_equals_a_regression_clustered_by_unit():
    rng = np.random.default_rng(1)
    unit = np.repeat(np.arange(3000), 2)
    rows = pd.DataFrame({"comparison": 7, "cluster": unit.astype(str), "is_policy": rng.random(6000) < 0.5})
    rows["differs"] = unit % 3 == 0
    rows["outcome"] = rng.normal(size=3000)[unit] + rng.normal(size=6000) + 0.3 * (rows.differs & rows.is_policy)
    rows = rows.assign(conversions=0.0, outcome_value=2.0, fixed_charge=0.1 * rows.is_policy, conversion_charge=0.0)
    readout = run(confirmation_readout, observed=rows).set_index("scope")
    differing = rows[rows.differs]
    fit = sm.OLS(differing.outcome, sm.add_constant(differing.is_policy * 1.0)).fit(
        cov_type="cluster", cov_kwds={"groups": unit[rows.differs]}
    )
    found = readout.loc["differing"]
    expected = [fit.params.is_policy, *fit.conf_int().loc["is_policy"]]
    assert [found.effect, found.effect_low, found.effect_high] == pytest.approx(expected, abs=1e-4)
    assert found.profit == pytest.approx(2 * found.effect - 0.1)
    assert readout.effect["overall"] == pytest.approx(found.effect / 3)
    assert readout.n_policy["overall"] + readout.n_comparator["overall"] == 6000


def test_the_sample_size_equals_the_textbook_one():
    size = confirmation_size.sql(advantage="0.02", variance="4.0", differing_share="0.25", power_z="0.8416212")
    per_cohort = NormalIndPower().solve_power(effect_size=0.02 / 0.25 / 2, alpha=0.05, power=0.8)
    assert duckdb.sql(f"select {size}").fetchall()[0][0] == pytest.approx(2 * per_cohort / 0.25, rel=1e-4)

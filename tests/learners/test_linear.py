import duckdb
import numpy as np
import pytest
import statsmodels.formula.api as smf
from statsmodels.genmod.families import Binomial

from tests.learners.campaigns import campaign, fit

DATA = campaign(3000, shares=(0.6, 0.4)).fillna({"plan": "free"})
DATA = DATA.assign(y=1.0 * DATA.y, treated=1.0 * (DATA.arm == "email"), store=DATA.index // 10)
FEATURES = ["spend", "plan"]
FORMULA = "y ~ treated * (spend + C(plan))"


def contrast(reference, data):
    """Each unit's effect, and its gradient in the reference's coefficients, by finite differences."""

    def effect(parameters):
        rows = [reference.model.from_formula(FORMULA, DATA.assign(treated=arm)).exog[data.index] for arm in (1.0, 0.0)]
        return reference.model.predict(parameters, rows[0]) - reference.model.predict(parameters, rows[1])

    parameters = reference.params.to_numpy()
    steps = 1e-6 * np.eye(len(parameters))
    return effect(parameters), np.array([effect(parameters + h) - effect(parameters - h) for h in steps]).T / 2e-6


def test_coefficients_and_their_errors_equal_statsmodels():
    reference = smf.ols(FORMULA, DATA).fit(cov_type="HC3")
    found = fit(DATA, "linear", features=FEATURES).coefficients().to_pandas().set_index("term")
    assert "plan = free" not in found.index  # the commonest level is the reference
    for term, theirs in {"spend": "treated:spend", "plan = pro": "treated:C(plan)[T.pro]"}.items():
        assert found.estimate[term] == pytest.approx(reference.params[theirs])
        assert found.se[term] == pytest.approx(reference.bse[theirs])


@pytest.mark.parametrize("case", ["identity", "logit", "clustered"])
def test_units_and_segments_get_errors_by_the_delta_method(case):
    if case == "logit":
        reference = smf.glm(FORMULA, DATA, family=Binomial()).fit(cov_type="HC0")
    elif case == "clustered":
        reference = smf.ols(FORMULA, DATA).fit(cov_type="cluster", cov_kwds={"groups": DATA.store})
    else:
        reference = smf.ols(FORMULA, DATA).fit(cov_type="HC3")
    learner = {"name": "linear", "link": "logit" if case == "logit" else "identity"}
    model = fit(DATA, learner, features=FEATURES, cluster="store" if case == "clustered" else None)
    effect, gradient = contrast(reference, DATA)
    covariance, tolerance = reference.cov_params().to_numpy(), 1e-6 if case == "identity" else 0.02
    interval = model.predict_interval(DATA).to_pandas()
    np.testing.assert_allclose(model.predict(DATA)["email"], effect, atol=1e-3)
    errors = np.sqrt(np.einsum("ij,jk,ik->i", gradient, covariance, gradient))
    np.testing.assert_allclose((interval.email_high - interval.email_low) / 2 / 1.959964, errors, rtol=tolerance)

    pro = model.segment_effects(DATA, by="plan").to_pandas().set_index("segment").loc["pro"]
    mean_gradient = gradient[DATA.plan == "pro"].mean(axis=0)
    assert pro.units == (DATA.plan == "pro").sum()
    assert pro.effect_se == pytest.approx(np.sqrt(mean_gradient @ covariance @ mean_gradient), rel=tolerance)


def test_copies_dates_and_levels_of_one_arm_do_no_harm():
    data = DATA.assign(double=2 * DATA.spend, joined=np.datetime64("2026-01-01") + DATA.index.to_numpy("m8[h]"))
    data.loc[data.index[data.arm == "email"][:30], "plan"] = "trial"
    model = fit(data, "linear", features=[*FEATURES, "double", "joined"])
    assert {"double", "plan = trial"}.isdisjoint(model.coefficients()["term"].to_pylist())
    interval = model.predict_interval(data).to_pandas()
    assert (interval.email_high - interval.email_low).between(0.05, 0.4).all()
    from_sql = duckdb.connect().register("units", data).sql(model.to_sql("units")).df()
    np.testing.assert_allclose(from_sql.email, model.predict(data)["email"], atol=1e-9)

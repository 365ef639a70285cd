import pytest

from uplift_engine.declaration.experiment import validate

DECLARED = {
    "assignments": {"model": "log", "unit": "id", "arm": "arm", "control": "none"},
    "outcome": {"column": "y"},
    "features": [{"static": True, "columns": ["x"]}],
}


@pytest.mark.parametrize("cost", [0.5, "0.5", {"each": 0.5}, {"*": {"each": 0.5}}])
def test_one_cost_serves_every_arm(cost):
    experiment, _ = validate(DECLARED | {"economics": {"value": 1, "cost": cost}})
    assert experiment.economics.cost["*"].each == 0.5


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"economics": {"cost": 1}}, "give the `value`"),
        ({"economics": {"budget": 10}}, "needs a `cost`"),
        ({"economics": {"value": 1, "cost": -1}}, "no amount of money"),
        ({"economics": {"value": 1, "cost": {"None": 1}}}, "the control is free"),
        ({"economics": {"value": "clv"}}, "clv is not known before assignment"),
        ({"economics": {"value": 1, "cost": {"revenue_share": 0.1}}}, "give the `revenue`"),
        ({"economics": {"value": 1, "cost": {"on_conversion": 1}, "lower_is_better": True}}, "measure its opposite"),
        ({"economics": {"eligible": "x >"}}, "no SQL expression"),
        ({"policy": {"rules": {"cheat": "outcome > 0"}}}, "outcome is not known before assignment"),
        ({"policy": {"rules": {"cheat": "unit_id in (select id from buyers)"}}}, "no time guard"),
        ({"policy": {"follow": "rule:other"}}, "no policy to follow"),
    ],
)
def test_what_would_mislead_is_refused(settings, problem):
    assert problem in validate(DECLARED | settings)[1][0]

import pytest

from uplift_engine.declaration.experiment import validate

ASSIGNMENTS = {"model": "sends", "unit": "id", "dose": "pushes"}
DECLARED = {"assignments": ASSIGNMENTS, "outcome": {"column": "minutes"}}


def test_a_dose_trains_auto_even_without_features():
    experiment, problems = validate(DECLARED | {"economics": {"value": 1, "cost": {"pushes": 0.1}}})
    assert not problems and experiment.trains and experiment.learners == ["auto"]
    assert experiment.economics.cost["*"].each == 0.1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"assignments": ASSIGNMENTS | {"control": 0}}, "`control` is for arms"),
        ({"learners": ["t", "auto"]}, "put auto, dose_polynomial or dose_network first"),
        ({"learners": [{"name": "dose_network", "diminishing_returns": "yes"}]}, "diminishing_returns"),
        ({"learners": "auto"}, "give a list"),
        ({"economics": {"value": 1, "cost": {"email": 1}}}, "a dose has one cost"),
        ({"refit": True}, "`refit` is for experiments with arms"),
    ],
)
def test_what_does_not_fit_a_dose_is_named(change, message):
    assert message in " ".join(validate(DECLARED | change)[1])

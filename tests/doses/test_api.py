import pytest

import uplift_engine
from benchmarks.doses_world import campaign


def test_dose_takes_the_place_of_arm_and_control(tmp_path):
    users, roles = campaign(500, 0, confounding=0), {"features": ["open_rate"], "outcome": "minutes"}
    model = uplift_engine.fit(users, dose="dose", **roles)
    model.save(tmp_path / "model")
    assert uplift_engine.load(tmp_path / "model").predict(users).equals(model.predict(users))
    result = uplift_engine.evaluate(users, "tenure", dose="dose", **roles)
    assert result.dose_response()["dose"].to_pylist() == model.doses.tolist()
    for call in (uplift_engine.fit, uplift_engine.evaluate):
        with pytest.raises(uplift_engine.UpliftError, match="`control` is for arms"):
            call(users, dose="dose", control=0, **roles)
        with pytest.raises(uplift_engine.UpliftError, match="Name the treatment"):
            call(users, **roles)

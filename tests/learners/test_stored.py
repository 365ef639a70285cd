"""Models written in format 1. They must open in every release, so never write these files again."""

import json
from pathlib import Path

import pytest

import uplift_engine

STORED = Path(__file__).with_name("stored")
UNITS = {"age": [30.0, None], "spend": [0.2, 0.9], "plan": ["pro", "new"], "noise": [0.0, 1.0]}


@pytest.mark.parametrize(("name", "scores"), json.loads((STORED / "scores.json").read_text()).items())
def test_a_model_of_the_first_format_keeps_its_scores(name, scores):
    model = uplift_engine.load(STORED / f"{name}.uplift")
    assert model.predict(UNITS)["email"].to_pylist() == pytest.approx(scores, abs=1e-12)

"""Uses each library through the Python interface. Run by an installed engine's interpreter, beside a built `demo`."""

from pathlib import Path
from runpy import run_path

import duckdb
import numpy as np

import uplift_engine

LEARNERS = [
    "auto",
    {"name": "x", "base": {"max_leaves": 4}},
    {"name": "t", "base": "sklearn.linear_model.Ridge", "search": 1, "search_space": {"alpha": [2]}},
    "linear",
    "causal_forest",
    "dragonnet",
]

random = np.random.default_rng(0)
x, kind, dose = random.random(4000), random.choice(["new", "old"], 4000), random.integers(0, 4, 4000)
noise, effect = random.normal(0, 0.3, 4000), x + (kind == "new")
data = {"x": x, "kind": kind, "dose": dose, "arm": dose % 2, "y": dose % 2 * effect + noise, "z": dose * effect + noise}
roles = {"arm": "arm", "control": 0, "outcome": "y"}

for learner in LEARNERS:
    model = uplift_engine.load(uplift_engine.fit(data, features=["x", "kind"], learner=learner, **roles).to_bytes())
    assert np.abs(model.predict(data)["1"].to_numpy() - effect).mean() < 0.2, learner

model = uplift_engine.fit(data, features=["x", "kind"], dose="dose", outcome="z", observational=True)
assert np.abs(model.predict(data)["1"].to_numpy() - effect).mean() < 0.2

with duckdb.connect("demo/warehouse.duckdb") as warehouse:
    frame = warehouse.sql("from cart_reminder_frame").df()
result = uplift_engine.evaluate(frame, score="spend_180d", arm="arm", control="holdout", outcome="outcome")
assert result.bucket_effects(5)["effect"][0].as_py() < 0
assert "gain_curve:reminder" in uplift_engine.charts(result)
assert "spend_curve" in uplift_engine.charts("demo")

tool = run_path(Path(__file__).parents[2] / "tools" / "write_macros.py")
for dialect in tool["DIALECTS"]:  # the same translation writes SQL at run time
    module = "uplift_engine.expressions.policy.calibration"
    assert tool["macro_text"](module, dialect) == tool["macro_file"](module, dialect).read_text(encoding="utf-8"), (
        dialect
    )

import numpy as np
import pandas as pd
import pytest

import uplift_engine
from uplift_engine import UpliftError
from uplift_engine.learners.neural import trainer
from uplift_engine.learners.neural.dragonnet import DragonNet
from uplift_engine.learners.neural.tarnet import TARNet

FEATURES = ["need", "spend", "region", "noise"]


def people(rows, seed):
    """Those in need are treated more often, and do worse."""
    rng = np.random.default_rng(seed)
    need, region = rng.normal(size=rows), rng.choice(["north", "south"], rows)
    spend = np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(3, 2, rows))
    treated = rng.random(rows) < 1 / (1 + np.exp(-need))
    effect = 1 + np.tanh(need) + (region == "north")
    y = -2 * need + treated * effect + rng.normal(size=rows)
    table = {"need": need, "spend": spend, "region": region, "noise": rng.normal(size=rows)}
    return pd.DataFrame(table | {"arm": np.where(treated, "treated", "control"), "y": y, "effect": effect})


def fit(data, learner, **options):
    return uplift_engine.fit(
        data, features=FEATURES, arm="arm", control="control", outcome="y", learner=learner, **options
    )


def effects(model, data):
    return model.predict(data)["treated"].to_numpy()


@pytest.mark.parametrize("learner", [TARNet(), DragonNet()], ids=["tarnet", "dragonnet"])
def test_confounded_effects_are_learned(learner):
    new = people(2_000, 1)
    missed = effects(fit(people(4_000, 0), learner), new) - new.effect
    assert np.sqrt((missed**2).mean()) < new.effect.std() / 3
    assert abs(missed.mean()) < 0.12


def test_the_seed_alone_decides_and_effects_scale_with_the_outcome():
    data, quick = people(4_000, 0), TARNet(max_steps=80)
    first = effects(fit(data, quick), data)
    assert np.array_equal(effects(fit(data.sample(frac=1, random_state=0), quick), data), first)
    assert not np.allclose(effects(fit(data, quick, seed=1), data), first)
    assert effects(fit(data.assign(y=data.y * 100), quick), data) == pytest.approx(first * 100, abs=0.5)


def test_several_arms_and_a_binary_outcome():
    rng, data = np.random.default_rng(2), people(6_000, 2)
    data["arm"] = rng.choice(["control", "treated", "worse"], len(data), p=[0.2, 0.5, 0.3])
    data["y"] = rng.random(len(data)) < 0.3 + 0.3 * (data.arm == "treated") * (data.need > 0) - 0.1 * (
        data.arm == "worse"
    )
    model = fit(data, DragonNet())
    predicted, outcomes = model.predict(data).to_pandas(), model.predict_outcomes(data).to_pandas()
    assert predicted.treated[data.need > 0.5].mean() - predicted.treated[data.need < -0.5].mean() > 0.15
    assert predicted.worse.mean() == pytest.approx(-0.1, abs=0.04)
    assert ((outcomes >= 0) & (outcomes <= 1)).all(axis=None)
    assert uplift_engine.load(model.to_bytes()).predict(data).equals(model.predict(data))


def test_without_the_extra_the_error_gives_the_command(monkeypatch):
    monkeypatch.setattr(trainer, "find_spec", lambda name: None)
    with pytest.raises(UpliftError, match=r"pip install 'uplift-engine\[neural\]'"):
        fit(people(200, 0), TARNet())


@pytest.mark.parametrize("options", [{"width": 0}, {"learning_rate": "fast"}, {"targeting_weight": -1}])
def test_bad_options_are_named(options):
    with pytest.raises(UpliftError, match=next(iter(options))):
        fit(people(200, 0), DragonNet(**options))

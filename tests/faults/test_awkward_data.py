"""Data that is tiny, wide or extreme gives a sound result. What must be refused is in warehouse/test_checks.py."""

import numpy as np
import pandas as pd
import pytest

import uplift_engine
from tests.support.projects import Shop, uplift
from uplift_engine import UpliftError

UNITS = 3000


def units(count=UNITS):
    random = np.random.default_rng(0)
    ids, x, is_treated = np.arange(count), random.random(count), random.random(count) < 0.5
    spend = random.normal(10 + 4 * is_treated * x)
    return pd.DataFrame(
        {
            "id": ids,
            "arm": np.where(is_treated, "b", "a"),
            "x": x,
            "y": (random.random(count) < 0.2 + 0.5 * is_treated * x).astype(int),
            "zero": 0,
            "word": "same",
            "no_number": pd.array([None] * count, "Float64"),
            "no_word": pd.array([None] * count, "string"),
            "endless": np.where(ids % 10 == 0, np.where(ids % 20 == 0, np.inf, -np.inf), x),
            "spend": spend,
            "endless_spend": np.where(ids % 100 == 0, np.inf, spend),
            "huge_spend": np.where(ids == ids[is_treated][0], 1e9, spend),
            "hundred": ids % 100,
        }
    )


def experiment(features=(), outcome="y", learners=("auto",), **assignments):
    return {
        "assignments": {"source": "raw.units", "unit": "id", "arm": "arm", "control": "a"} | assignments,
        "outcome": {"column": outcome},
        "features": [{"static": True, "columns": list(features)}] if features else [],
        "learners": list(learners) if features else [],
    }


USELESS = ["zero", "word", "no_number", "no_word"]
WIDE = ["x", *(f"noise_{number}" for number in range(499))]
SOUND = {
    "ten": experiment(["x"], where="id < 10"),
    "no_conversions": experiment(["x"], outcome="zero"),
    "useless": experiment(USELESS),
    "endless": experiment(["endless", *USELESS], outcome="endless_spend"),
    "huge": experiment(["x"], outcome="huge_spend"),
    "hundred_arms": experiment(arm="hundred", control=0),
    "wide": experiment(WIDE, learners=["t"], source="raw.wide"),
    "levels": experiment(["x", "town"], learners=["t"], source="raw.towns") | {"segments": ["town"]},
}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    noise = pd.DataFrame(np.random.default_rng(1).random((UNITS, len(WIDE) - 1)), columns=WIDE[1:])
    towns = units(110_000).assign(town=lambda rows: "town " + (rows.id % 100_000).astype(str))
    shop = Shop(tmp_path_factory.mktemp("awkward"), SOUND, units=units(), wide=units().join(noise), towns=towns)
    shop.printed = uplift("build", shop.folder)
    return shop


def scores(shop, name):
    return shop.query(f"select x, uplift from {name}_scores join raw.units on id = unit_id where split = 'final'")


def test_past_a_limit_nothing_is_read_or_written(tmp_path):
    (tmp_path / "units.csv").write_text("not a table")
    features = ",".join(f"x{number}" for number in range(2001))
    roles = ["--arm", "arm", "--control", "a", "--outcome", "y", "--features", features]
    with pytest.raises(UpliftError, match="2,001 features are declared and the limit is 2,000"):
        uplift("analyze", tmp_path / "units.csv", *roles, "--dir", tmp_path / "out")
    assert not (tmp_path / "out").exists()
    with pytest.raises(UpliftError, match="101 arms are declared and the limit is 100"):
        Shop(tmp_path, {"many": experiment(control=0, shares=dict.fromkeys(range(101), 1 / 101))})
    with pytest.raises(UpliftError, match="100"):
        uplift_engine.fit(units().assign(arm=lambda t: t.id % 101), features=["x"], arm="arm", control=0, outcome="y")


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(SOUND.keys() - {"wide", "levels"}))
def test_the_effect_is_the_difference_of_means_within_a_finite_interval(sound, name):
    declared = SOUND[name]["assignments"]
    rows = units().query(declared.get("where", "id >= 0")).replace(np.inf, np.nan)
    means = rows.groupby(rows[declared["arm"]].astype(str))[SOUND[name]["outcome"]["column"]].mean()
    effects = sound.query("from uplift_average_effects where experiment = ?", name).set_index("arm")
    control = str(declared["control"])
    assert effects.effect.to_dict() == pytest.approx((means.drop(control) - means[control]).to_dict())
    assert np.isfinite(effects[["effect_low", "effect_high"]]).all(axis=None)
    assert ((effects.effect_low < effects.effect) & (effects.effect < effects.effect_high)).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        "ten: No decision",
        "no_conversions: Treat nobody for now",
        'huge: Give "b" to everyone',  # its one huge outcome is capped
        'useless: Give "b" to everyone',
        "Unclear, with extreme outcomes counted in full",
        "Left out 30",
    ],
)
def test_no_more_is_claimed_than_the_data_shows(sound, words):
    assert words in sound.printed


@pytest.mark.slow
def test_an_interval_of_a_rate_stops_at_a_hundred_points(sound):
    ten = sound.query("from uplift_average_effects where experiment = 'ten'").iloc[0]
    assert (ten.effect_low, ten.effect_high) == (-1, 1)


@pytest.mark.slow
def test_models_learn_what_there_is_to_learn(sound):
    assert scores(sound, "useless").uplift.nunique() == 1
    assert (scores(sound, "no_conversions").uplift == 0).all()
    for name in ("endless", "wide", "levels"):
        assert scores(sound, name).corr().x.uplift > 0.5
    assert len(sound.query("from uplift_segment_effects where experiment = 'levels'")) == 51

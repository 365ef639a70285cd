"""Without ids, a join's copies of a unit stop the analysis, and rows that merely look alike do not."""

import duckdb
import numpy as np
import pandas as pd
import pytest

from tests.support.projects import public_data, uplift
from uplift_engine import UpliftError
from uplift_engine.files import repeats
from uplift_engine.files.loading import Files, load_files
from uplift_engine.files.notation import Notation


def customers(seed=0, size=4000, rate=0.2):
    draw = np.random.default_rng(seed)
    units = pd.DataFrame({"customer": range(size), "arm": draw.choice(["mail", "none"], size)})
    return units.assign(x=draw.random(size), tier=draw.integers(3, size=size), y=(draw.random(size) < rate) * 1)


@pytest.fixture
def load(tmp_path):
    def loaded(units, features, arm="arm", outcome="y"):
        units.to_parquet(tmp_path / "units.parquet", index=False)
        roles = dict.fromkeys(features, "feature") | {arm: "arm", outcome: "number"}
        connection = duckdb.connect()
        load_files(connection, Files(tmp_path / "units.parquet", roles, Notation(), None, (arm, outcome)), "units")
        return len(connection.sql("from uplift_files.units"))

    return loaded


def test_the_command_stops_and_names_the_ids(tmp_path):
    pd.concat([customers()] * 5).to_csv(tmp_path / "units.csv", index=False)
    roles = ["--arm=arm", "--control=none", "--outcome=y", "--features=x"]
    with pytest.raises(UpliftError, match=r"80% of the rows.*Pass --unit customer\."):
        uplift("analyze", tmp_path / "units.csv", *roles, "--dir", tmp_path)


@pytest.mark.parametrize("features", [[], ["tier"], ["x", "order"]])
def test_a_join_that_adds_a_column_and_repeats_unevenly(load, features):
    units = customers(rate=0.03)
    orders = units.loc[units.index.repeat(1 + units.customer % 3)]
    with pytest.raises(UpliftError, match="--unit customer"):
        load(orders.assign(order=range(len(orders))), features)


def test_copies_are_noticed_by_their_features_and_in_a_sample(load, monkeypatch):
    monkeypatch.setattr(repeats, "_MOST_GROUPS", 2000)
    units = customers().drop(columns="customer")
    with pytest.raises(UpliftError, match="Remove the copies"):
        load(pd.concat([units, units[:1000]]), ["x", "tier"])
    assert load(pd.concat([units, units[:40]]), ["x", "tier"]) == 4040


@pytest.mark.parametrize("seed", range(3))
def test_look_alikes_pass(load, seed):
    units = customers(seed, rate=0.02).assign(x=lambda units: units.x.round(3))
    assert load(units.assign(arm=np.where(units.customer % 50, "mail", "none")), ["x", "tier"]) == 4000
    assert load(units.assign(arm=np.where(units.x > 0.5, "mail", "none")), ["x", "tier"]) == 4000
    units = customers(seed, rate=0.5).sort_values("arm").assign(batch=np.arange(4000) // 2)
    bought_at = (units.customer // 20).where((units.arm == "mail") & (units.y == 1))
    assert load(units.assign(bought_at=bought_at), []) == 4000


def test_hillstrom_passes_until_it_is_doubled(load):
    units = pd.read_csv(public_data("hillstrom.csv"))
    assert units.duplicated().sum() > 6000
    features = ["recency", "history", "mens", "womens", "zip_code", "newbie", "channel"]
    for some in (features, features[:2], features[2:], []):
        assert load(units, some, "segment", "visit") == 64_000
    with pytest.raises(UpliftError, match="Remove the copies"):
        load(pd.concat([units] * 2), features, "segment", "visit")

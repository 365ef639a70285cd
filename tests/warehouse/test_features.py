import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.naive_features import AGGREGATES, event_features
from tests.support.projects import Shop, public_data

START = pd.Timestamp("2026-01-10")
HOUR = pd.Timedelta(hours=1)
UNITS = 300


def experiment(features, assignments="assignments", **more):
    return {
        "assignments": {"source": f"raw.{assignments}", "unit": "id", "arm": "arm", "at": "at", "control": "a"},
        "outcome": {"column": "y"},
        "features": features,
        "learners": [],
    } | more


def of_events(table="events", **more):
    return {"source": f"raw.{table}", "unit": "id", "at": "at", "windows_days": [2, 7], "aggregates": AGGREGATES} | more


def random_events(rng, ids, times):
    return pd.DataFrame(
        {
            "id": ids,
            "at": times,
            "kind": rng.choice(["x", "y", "z"], len(ids)),
            "amount": np.where(rng.random(len(ids)) < 0.1, np.nan, rng.normal(20, 30, len(ids))),
        }
    )


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    """Times fall on a coarse grid, so that many events are at the very instant of an assignment or a window's edge."""
    rng = np.random.default_rng(0)
    assignments = pd.DataFrame(
        {"id": range(UNITS), "arm": rng.choice(["a", "b"], UNITS), "at": START + rng.integers(0, 8, UNITS) * 12 * HOUR}
    ).assign(y=0)
    events = random_events(rng, rng.integers(0, UNITS, 5000), START + rng.integers(-20, 14, 5000) * 12 * HOUR)
    latest = {"source": "raw.events", "unit": "id", "valid_from": "at", "columns": ["kind", "amount"]}
    experiments = {"shop": experiment([of_events(), latest])}
    return (
        Shop(tmp_path_factory.mktemp("campaign"), experiments, assignments=assignments, events=events),
        assignments,
        events,
    )


def built_features(shop, events):
    shop.load(events=events)
    return shop.run("--select", "+shop_units").query("from shop_units order by unit_id")


def test_aggregates_equal_the_naive_reference(campaign):
    shop, assignments, events = campaign
    expected = event_features(assignments, events, [2, 7])
    pd.testing.assert_frame_equal(
        built_features(shop, events)[expected.columns].astype(float), expected, atol=1e-9, rtol=0
    )


@settings(max_examples=4, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 2**16), kept=st.sampled_from([0.0, 0.5]), added=st.sampled_from([2000, 0]))
def test_events_at_or_after_assignment_change_no_feature(campaign, original_features, seed, kept, added):
    shop, assignments, events = campaign
    rng = np.random.default_rng(seed)
    assigned_at = assignments.set_index("id")["at"]
    is_past = events["at"] < events["id"].map(assigned_at)
    survivors = events[~is_past].sample(frac=kept, random_state=seed)
    changed = random_events(rng, survivors["id"].to_numpy(), survivors["at"].to_numpy())
    ids = rng.integers(0, UNITS, added)
    new = random_events(rng, ids, assigned_at[ids].to_numpy() + rng.integers(0, 3, added) * 12 * HOUR)
    rewritten = pd.concat([events[is_past], changed, new]).sample(frac=1, random_state=seed)
    pd.testing.assert_frame_equal(built_features(shop, rewritten), original_features, check_exact=True)


@pytest.fixture(scope="module")
def original_features(campaign):
    return built_features(campaign[0], campaign[2])


def test_features_of_online_retail_equal_the_naive_reference(tmp_path):
    lines = pd.read_csv(public_data("online_retail.csv.gz"), parse_dates=["InvoiceDate"], dtype={"StockCode": str})
    events = pd.DataFrame(
        {
            "id": lines.CustomerID,
            "at": lines.InvoiceDate,
            "kind": lines.StockCode,
            "amount": lines.Quantity * lines.UnitPrice,
        }
    )
    # Each customer is assigned at the instant of one of their own orders, under a whole-number id.
    assignments = events.dropna().groupby("id").sample(1, random_state=0)[["id", "at"]].sample(600, random_state=0)
    assignments = assignments.astype({"id": int}).sort_values("id").assign(arm="a", y=0)
    shop = Shop(
        tmp_path, {"shop": experiment([of_events(windows_days=[30, 180])])}, assignments=assignments, events=events
    )
    built = shop.run("--select", "+shop_units").query("from shop_units order by unit_id")
    expected = event_features(assignments, events, [30, 180])
    assert expected.events_180d.sum() > 10_000
    pd.testing.assert_frame_equal(built[expected.columns].astype(float), expected, atol=1e-8, rtol=0)

"""The rules on instants, days and zones, on tables small enough to check by eye."""

import pandas as pd
import pytest
import yaml

from tests.support.projects import Shop


def rows(columns, *values):
    return f"select * from (values {', '.join(values)}) as given({columns})"


TABLES = {
    "noon": rows('id, arm, "at"', "(1, 'a', timestamp '2026-01-10 12:00')", "(2, 'b', timestamp '2026-01-20 12:00')"),
    "that_day": rows('id, arm, "at"', "(1, 'a', date '2026-01-10')"),
    "instants": rows(
        'id, "at", loaded, amount',
        "(1, timestamp '2026-01-03 11:59', timestamp '2026-01-04', 1)",
        "(1, timestamp '2026-01-03 12:00', timestamp '2026-01-04', 2)",
        "(1, timestamp '2026-01-10 11:59', timestamp '2026-01-10 12:00', 4)",
        "(1, timestamp '2026-01-10 12:00', timestamp '2026-01-11', 8)",
        "(1, timestamp '2026-01-17 11:59', timestamp '2026-01-18', 16)",
        "(1, timestamp '2026-01-17 12:00', timestamp '2026-01-18', 32)",
    ),
    "days": rows(
        'id, "at", amount',
        *(f"('1', date '2026-01-{day:02}', {2**n})" for n, day in enumerate([2, 3, 9, 10, 16, 17])),
    ),
    "zoned": rows(
        'id, "at", amount',
        "(1.0, timestamptz '2026-01-10 02:59+00', 1)",
        "(1.0, timestamptz '2026-01-10 03:00+00', 2)",
        "(1.0, timestamptz '2026-01-10 12:00+00', 4)",
    ),
    "history": "select *, date '2026-01-01' as joined, date '2026-02-01' as renews from ("
    + rows(
        "id, plan, dbt_valid_from, dbt_valid_to, loaded",
        "(1, 'old', timestamp '2026-01-01', timestamp '2026-01-09', timestamp '2026-01-01')",
        "(1, 'held', timestamp '2026-01-09', timestamp '2026-01-10 12:00', timestamp '2026-01-11')",
        "(1, 'new', timestamp '2026-01-10 12:00', null, timestamp '2026-01-11')",
        "(2, 'ended', timestamp '2026-01-01', timestamp '2026-01-15', timestamp '2026-01-01')",
    )
    + ")",
    "always": rows(
        "id, plan, dbt_valid_from, dbt_valid_to",
        "(1, 'always', timestamptz '-infinity', timestamptz 'infinity')",
        "(2, 'never', timestamptz '-infinity', timestamptz '-infinity')",
    ),
    "people": rows(
        "id, joined, left_on", "(1, date '2026-01-01', date '2026-01-12')", "(2, date '2026-01-01', date '2026-01-12')"
    ),
}


def experiment(events, assignments="noon", feature=None, **more):
    source = {"source": f"raw.{events}", "unit": "id", "at": "at"}
    return {
        "assignments": {"source": f"raw.{assignments}", "unit": "id", "arm": "arm", "at": "at", "control": "a"},
        "outcome": source | {"measure": "sum(amount)", "window_days": 7},
        "observed_until": "2026-01-27",
        "features": [source | {"windows_days": [7], "aggregates": {"total": "sum(amount)"}} | (feature or {})],
        "learners": [],
    } | more


SNAPSHOT = {"source": "raw.history", "unit": "id", "valid_from": "dbt_valid_from", "columns": ["plan"]}
EXPERIMENTS = {
    "instants": experiment("instants", audience={"source": "raw.noon", "unit": "id", "as_of": "2026-01-17 12:00"}),
    "late": experiment("instants", feature={"loaded_at": "loaded"}),
    "days": experiment("days"),
    "day_assigned": experiment("instants", "that_day"),
    "utc": experiment("zoned"),
    "tokyo": experiment("zoned", time_zone="Asia/Tokyo"),
    "tokyo_days": experiment("days", time_zone="Asia/Tokyo"),
    "watermark": experiment("instants", observed_until={"source": "raw.instants", "column": "loaded", "lag_days": 0.5}),
    "snapshot": experiment(
        "instants", features=[SNAPSHOT | {"ages": ["joined", "renews"], "gaps": {"term": ["joined", "renews"]}}]
    ),
    "late_snapshot": experiment("instants", features=[SNAPSHOT | {"loaded_at": "loaded"}]),
    "endless": experiment("instants", features=[SNAPSHOT | {"source": "raw.always"}]),
    "static": experiment(
        "instants", features=[{"source": "raw.people", "unit": "id", "static": True, "ages": ["left_on"]}]
    ),
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """The warehouse's own zone is far from any declared one, and must have no say."""
    shop = Shop(tmp_path_factory.mktemp("time"), EXPERIMENTS, **TABLES)
    profile = yaml.safe_load((shop.folder / "profiles.yml").read_text())
    profile["uplift_project"]["outputs"]["dev"]["settings"] = {"TimeZone": "America/Los_Angeles"}
    (shop.folder / "profiles.yml").write_text(yaml.safe_dump(profile))
    steps = [f"+{name}_units" for name in EXPERIMENTS]
    return shop.run("--select", *steps, "instants_audience")


@pytest.mark.parametrize(
    ("name", "feature", "outcome"),
    [
        ("instants", 2 + 4, 8 + 16),
        ("late", 2, 8 + 16),
        ("days", 2 + 4, 8 + 16),
        ("tokyo_days", 2 + 4, 8 + 16),
        ("day_assigned", 1 + 2, 4 + 8),
        ("utc", 1 + 2, 4),
        ("tokyo", 1, 2 + 4),
    ],
)
def test_each_event_falls_on_its_side_of_the_assignment(shop, name, feature, outcome):
    assert shop.query(f"from {name}_units where unit_id = 1").total_7d.item() == feature
    assert shop.query(f"from {name}_units where unit_id = 1").outcome.item() == outcome


@pytest.mark.parametrize(("name", "closed"), [("instants", [1]), ("days", [1, 2]), ("watermark", [1])])
def test_only_closed_windows_have_an_outcome(shop, name, closed):
    assert shop.query(f"from {name}_units where outcome is not null order by unit_id").unit_id.tolist() == closed


def test_no_event_is_zero(shop):
    assert shop.query("from days_units where unit_id = 2").outcome.item() == 0
    assert shop.query("from days_units where unit_id = 2").total_7d.item() == 0


def test_a_snapshot_gives_the_row_that_held_just_before(shop):
    held, ended = shop.query("from snapshot_units order by unit_id").itertuples()
    assert (held.plan, held.joined_age_days, held.renews_age_days, held.term) == ("held", 9, -22, 31)
    assert pd.isna(ended.plan)


def test_a_snapshot_row_that_arrived_late_leaves_the_one_before_in_force(shop):
    assert shop.query("from late_snapshot_units where unit_id = 1").plan.item() == "old"


def test_a_snapshot_row_may_hold_from_the_beginning_of_time(shop):
    assert shop.query("from endless_units order by unit_id").plan.fillna("none").tolist() == ["always", "none"]


def test_a_static_date_after_the_assignment_is_unknown(shop):
    ages = shop.query("from static_units order by unit_id").left_on_age_days
    assert ages.isna().tolist() == [True, False]
    assert ages[1] == 8


def test_the_audience_has_features_as_of_its_own_time(shop):
    assert shop.query("from instants_audience order by unit_id").total_7d.tolist() == [8 + 16, 0]

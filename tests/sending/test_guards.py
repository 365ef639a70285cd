"""Audiences and consent tables that must stop a run, and awkward ones that must not."""

from datetime import timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.faults.stored_campaign import STORED
from tests.sending.campaign import CONSENT, MAIL, NOW, OPT_OUTS, TESTED_AT, UNITS, Campaign, table
from uplift_engine.project.connection import connect

EARLIER_POLICIES = pq.read_table(STORED / "uplift_frozen_policies.parquet")
ALL, HALF = range(UNITS), range(UNITS // 2)
STRANGERS = range(10 * UNITS, 11 * UNITS)


def visits(units, days_ago, amount=1.0):
    """Everybody's visits before the experiment, and those of some units on a later day."""
    later = table(units, seen_at=NOW - timedelta(days_ago), amount=amount)
    earlier = table(ALL, seen_at=TESTED_AT - timedelta(1), amount=1.0)
    return pa.concat_tables([earlier, later], promote_options="default")


def events(name, measure="count"):
    return {"source": f"raw.{name}", "unit": "id", "at": "seen_at", "windows_days": [30], "aggregates": {name: measure}}


def versions(units, opted_in, valid_from=TESTED_AT - timedelta(9), valid_to=None):
    return table(units, opted_in=opted_in, valid_from=valid_from, valid_to=valid_to)


TABLES = {
    "stalled": visits(ALL, days_ago=20).slice(0, UNITS + 100),
    "blanked": visits(ALL, days_ago=1, amount=None),
    "lapsed": visits(STRANGERS, days_ago=1),
    "tiers": pa.concat_tables(
        [table(ALL, tier=1, since=TESTED_AT - timedelta(9)), table(ALL, tier=None, since=NOW - timedelta(9))],
        promote_options="default",
    ),
    "newcomers": table(STRANGERS),
    "tied": pa.concat_tables([versions(ALL, True), versions(range(7), False)]),
    "consent": pa.concat_tables(
        [versions(ALL, True), versions(HALF, True), versions(HALF, False, valid_to=TESTED_AT - timedelta(9))]
    ),
    "foreign_opt_outs": table(STRANGERS, opted_out_on=NOW.date()),
    "opt_outs": table(HALF, opted_out_on=NOW.date()),
}
CONSENTING = {"economics": MAIL["economics"] | {"eligible": "opted_in and opt_outs = 0"}}
TIERS = {"source": "raw.tiers", "unit": "id", "valid_from": "since", "columns": ["tier"]}
EXPERIMENTS = {
    "broken": MAIL
    | CONSENTING
    | {
        "features": [events("stalled"), events("blanked", "sum(amount)"), TIERS],
        "attributes": [CONSENT | {"source": "raw.tied"}, OPT_OUTS | {"source": "raw.foreign_opt_outs"}],
    },
    "sound": MAIL | CONSENTING | {"features": [events("lapsed")], "attributes": [CONSENT, OPT_OUTS]},
    "unmatched": MAIL
    | {
        "features": [events("blanked")],
        "audience": {"source": "raw.newcomers", "unit": "id"},
        "waive": {"audience_coverage": "They are new."},
    },
}


@pytest.fixture(scope="module")
def campaign(output, tmp_path_factory):
    campaign = Campaign(tmp_path_factory.mktemp("guards"), output, **TABLES)
    campaign.declare(EXPERIMENTS, {"+materialized": "table"}, exports=False)
    campaign.execute(f"create schema if not exists {campaign.schema}")
    with connect(campaign.project) as warehouse:
        warehouse.write(f"{campaign.schema}.uplift_frozen_policies", EARLIER_POLICIES, replace=True)
    campaign.project.run("--select", "+uplift_checks", "uplift_frozen_policies")
    return campaign


@pytest.mark.parametrize(
    ("check", "cause"),
    [
        ("audience_coverage", "raw.stalled has no event in the 20 days"),
        ("audience_coverage", '"amount" has gone missing from the latest events of raw.blanked'),
        ("audience_coverage", '"tier" has a value for 0% of the audience'),
        ("one_row_per_unit", 'raw.tied has differing rows for 7 units at one "valid_from"'),
        ("feature_coverage", "No id in raw.foreign_opt_outs.id"),
    ],
)
def test_what_would_mislead_the_list_fails_a_check(campaign, check, cause):
    assert cause in " ".join(campaign.rows("broken_checks", f"check_name = '{check}' and status = 'fail'").detail)


def test_a_lapsed_audience_repeated_rows_and_opt_outs_that_began_late_pass(campaign):
    checks = campaign.rows("sound_checks", "part = 'checks'")
    assert set(checks.query("status != 'pass'").check_name) == {"sample_ratio"}  # no shares are declared
    assert "audience_coverage" in set(checks.check_name)


def test_ids_that_match_no_event_fail_a_check_that_can_be_waived(campaign):
    [detail] = campaign.rows("unmatched_checks", "status = 'warn' and check_name = 'audience_coverage'").detail
    assert detail.startswith("Waived (They are new.). 0% of the ids in raw.newcomers.id have an event in raw.blanked")


def test_policies_that_an_earlier_release_froze_move_to_the_store_unchanged(campaign):
    for name in ("uplift_policy_store", "uplift_frozen_policies"):
        assert campaign.rows(name).drop(columns="outcome").to_dict("records") == EARLIER_POLICIES.to_pylist() != []


def test_long_ids_keep_every_digit(campaign):
    ids = {"decimal(20,0)": "10000000000002000006", "decimal(38,2)": "9" * 36, "decimal(9,2)": "17850"}
    ids |= {
        "duckdb": {"uhugeint": str(2**128 - 1), "hugeint": str(1 - 2**127)},
        "postgres": {"numeric": str(2**128 - 1)},
        "spark": {"decimal(38,0)": "9" * 38},
    }[campaign.engine]
    columns = [
        f"""'id ' || {{{{ uplift.unit_id({{'sql': "cast('{id}' as {type})", 'type': '{type}',
            'kind': uplift.kind('{type}')}}) }}}} as id_{position}"""
        for position, (type, id) in enumerate(ids.items())
    ]
    [row] = campaign.project.invoke("show", "--inline", f"select {', '.join(columns)}").results[0].agate_table.rows
    assert list(row) == [f"id {id}" for id in ids.values()]

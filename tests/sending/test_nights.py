"""The nights of a campaign, in a project that makes every model a table. The tests share it and run in order."""

from datetime import timedelta

import pandas as pd
import pyarrow as pa
import pytest

from tests.sending.campaign import (
    CONSENT,
    EVERYONE,
    MAIL,
    NOW,
    OPT_OUTS,
    UNITS,
    Campaign,
    first_tables,
    table,
    units_of,
)
from uplift_engine import UpliftError
from uplift_engine.files.exporting import export_after_dbt

MODELS = {"+materialized": "table", "+full_refresh": True, "+on_schema_change": "sync_all_columns"}
OPTED_OUT, WITHDRAWN, LATE = set(range(0, 50)), set(range(50, 100)), set(range(100, 150))
CONSENTING = EVERYONE - OPTED_OUT - WITHDRAWN
LAST_MONTH = (NOW - timedelta(30)).replace(hour=16, minute=0, second=0, microsecond=0)
FIRST = MAIL | {"time_zone": "America/Los_Angeles", "audience": MAIL["audience"] | {"as_of": LAST_MONTH - timedelta(1)}}
TODAY = FIRST | {
    "outcome": MAIL["outcome"] | {"measure": "sum(amount)"},
    "audience": MAIL["audience"],
    "attributes": [OPT_OUTS, CONSENT],
    "economics": MAIL["economics"] | {"eligible": "opt_outs = 0 and opted_in", "budget": 80.1},
    "policy": {"frozen": "v1"},
}
OTHER = MAIL | {"audience": {"source": "raw.log", "unit": "id"}}
ONLY_MAIL = ("--experiment", "mail")


def night(campaign, *selected):
    """A plain dbt run of what the list and the record need."""
    try:
        campaign.project.run(
            "--full-refresh",
            "--select",
            *selected or ("+uplift_decisions", "+uplift_verdict"),
            "uplift_frozen_policies",
        )
    finally:
        export_after_dbt(campaign.project)


@pytest.fixture(scope="module")
def campaign(output, tmp_path_factory):
    """The policy v1 was frozen and tested last month. Since then some have opted out, in tables that are new."""
    campaign = Campaign(tmp_path_factory.mktemp("nights"), output)
    campaign.declare({"mail": FIRST}, MODELS)
    night(campaign, "+uplift_decisions", "uplift_history", "uplift_policy")
    campaign.command("freeze", "--name", "v1")
    campaign.command("assign", "--round", "test", "--policy", "v1", "--confirm", "--at", LAST_MONTH)
    campaign.first_list = campaign.picked()
    campaign.stored = campaign.rows("uplift_frozen_policies"), campaign.rows("mail_history")

    answers = table(sorted(campaign.drawn("test")), ordered_at=LAST_MONTH + timedelta(1), amount=0.01)
    # A snapshot's clock may be hours ahead of the declared zone.
    consent = [
        table(range(UNITS), opted_in=True, valid_from=NOW - timedelta(9)),
        table(WITHDRAWN, opted_in=False, valid_from=NOW + timedelta(hours=1)),
    ]
    campaign.load(
        orders=pa.concat_tables([first_tables()["orders"], answers]),
        opt_outs=table(OPTED_OUT, opted_out_on=NOW.date()),
        consent=pa.concat_tables(consent),
    )
    campaign.declare({"mail": TODAY, "other": OTHER}, MODELS)
    night(campaign)
    return campaign


def test_a_round_becomes_the_list_and_its_ids_join_back(campaign):
    assert campaign.first_list == campaign.drawn("test") < EVERYONE
    assert units_of(campaign.rows("uplift_history").unit_id) == EVERYONE


def test_no_setting_of_the_project_costs_a_stored_row(campaign):
    for model, before in zip(("uplift_frozen_policies", "mail_history"), campaign.stored, strict=True):
        assert len(before) > 0
        order = list(before.columns[:2])
        after = campaign.rows(model).sort_values(order, ignore_index=True)
        pd.testing.assert_frame_equal(after, before.sort_values(order, ignore_index=True))


def test_todays_opt_outs_and_budget_bind_the_frozen_policy(campaign):
    assert units_of(campaign.rows("mail_decisions", "detail = 'ineligible'").unit_id) == OPTED_OUT | WITHDRAWN
    assert len(campaign.picked()) == 400
    assert campaign.exported() == campaign.picked() < CONSENTING


def test_consent_that_began_after_the_experiment_leaves_its_units_to_value_policies_on(campaign):
    everyone = campaign.rows("mail_policy", "kind = 'all'").iloc[0]
    assert everyone.profit_per_unit_low < everyone.profit_per_unit_high


def test_the_confirmation_keeps_the_frozen_outcome(campaign):
    [readout] = campaign.rows("mail_verdict", "scope = 'overall'").itertuples()
    assert (readout.status, readout.effect) == ("confirmed", pytest.approx(1))


def test_a_round_spares_whoever_opted_out_since_the_run_and_is_the_only_list(campaign):
    campaign.load(opt_outs=table(OPTED_OUT | LATE, opted_out_on=NOW.date()))
    campaign.command("assign", *ONLY_MAIL, "--round", "now", "--against", "none")
    assert campaign.exported() == campaign.picked() == campaign.drawn("now") < CONSENTING - LATE
    assert 100 < len(campaign.picked()) < 300
    assert set(campaign.rows("mail_decisions")["round"]) == {"now"}
    [verdict] = campaign.rows("uplift_verdict", "experiment = 'mail'").itertuples()
    assert (verdict.round, verdict.treated_units, verdict.evidence) == ("now", len(campaign.picked()), "supported")
    # The round extends the confirmation, which is not over until its window has closed.
    assert set(campaign.rows("mail_verdict", "part = 'confirmation'").status) == {"incomplete"}


def test_a_round_within_another_ones_window_is_refused(campaign):
    with pytest.raises(UpliftError, match="an earlier outcome window is open until"):
        campaign.command("assign", *ONLY_MAIL, "--round", "again")


def test_a_failed_run_withdraws_that_list_alone(campaign):
    campaign.load(users=first_tables()["users"].rename_columns(["key", "x"]))
    with pytest.raises(UpliftError, match='has no column "id"'):
        night(campaign, "+mail_decisions")
    campaign.load(users=first_tables()["users"])
    assert campaign.picked() == campaign.exported() == set()
    assert campaign.rows("uplift_verdict", "experiment = 'mail' and state = 'ready'").empty
    assert campaign.picked("other") == campaign.exported("other") == EVERYONE
    for command in (["assign", "--round", "next"], ["freeze", "--name", "v2"]):
        with pytest.raises(UpliftError, match="failed or did not finish"):
            campaign.command(*command, *ONLY_MAIL)
    with pytest.raises(UpliftError, match="did not reach its checks"):
        campaign.project.run("--select", "mail_decisions")


def test_a_rename_stops_until_it_is_carried_and_the_open_round_stays_the_list(campaign):
    drawn = campaign.drawn("now")
    campaign.load(opt_outs=table(OPTED_OUT | LATE | {min(drawn)}, opted_out_on=NOW.date()))
    campaign.declare({"letter": TODAY}, MODELS)
    with pytest.raises(UpliftError, match="uplift carry --experiment letter --from mail"):
        night(campaign, "+letter_spec", "letter_history")
    assert campaign.exported("other") == campaign.picked("other") == set()
    campaign.command("carry", "--from", "mail")
    night(campaign)
    assert len(campaign.rows("letter_history")) == 2 * UNITS
    assert campaign.picked("letter") == drawn - {min(drawn)}


def test_a_new_schema_stops_until_it_is_carried(campaign):
    campaign.declare({"letter": TODAY}, MODELS | {"+schema": "moved"}, exports=False)
    with pytest.raises(UpliftError, match=r"letter_history.? holds its history.*uplift carry --experiment letter"):
        campaign.project.run("--select", "letter_spec")
    campaign.command("carry")
    campaign.project.run("--select", "letter_spec", "letter_history", "uplift_frozen_policies")
    assert len(campaign.rows("letter_history")) == 2 * UNITS
    assert list(campaign.rows("uplift_frozen_policies", "experiment = 'letter'").name) == ["v1"]


def test_the_historys_times_stay_in_utc_and_a_lost_arm_stops_the_frozen_policy(campaign):
    (campaign.folder / "models" / "sent.sql").write_text(
        "select unit_id, action, assigned_at as sent_at from {{ ref('letter_history') }} where round = 'test'"
    )
    log = {"unit": "unit_id", "arm": "action", "control": "none"}
    experiments = {
        "direct": FIRST | {"assignments": log | {"model": "letter_history", "at": "assigned_at"}},
        "staged": FIRST | {"assignments": log | {"model": "sent", "at": "sent_at"}},
        "letter": TODAY | {"assignments": MAIL["assignments"] | {"shares": {"none": 0.5, "email": 0.5}}},
    }
    campaign.declare(experiments, MODELS | {"+schema": "moved"}, exports=False)
    campaign.project.run("--select", "+direct_units", "+staged_units")
    for name in ("direct", "staged"):
        assert set(campaign.rows(f"{name}_units").assigned_at) == {LAST_MONTH}
    with pytest.raises(UpliftError, match='"v1" gives the arm "mail", which letter no longer has'):
        campaign.project.invoke("compile", "--inline", "{{ uplift.round_tables('letter', 'v1') }}")

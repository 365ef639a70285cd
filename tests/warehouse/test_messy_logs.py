"""Logs whose design changed, or whose outcomes are incomplete or doubled, give the planted value or a stop."""

import numpy as np
import pandas as pd
import pytest

from tests.support.projects import Shop, public_data

pytestmark = pytest.mark.slow

START = pd.Timestamp("2026-03-02")
UNITS = 20_000


def days(number):
    return pd.to_timedelta(np.round(number * 86400), unit="s")


def shop_tables():
    """Units arrive over four weeks. Mail lifts buying from 10% to 15%, within two days."""
    rng = np.random.default_rng(0)
    day, draw, luck, wait = rng.random((4, UNITS)) * [[28], [1], [1], [1]]
    is_mailed = draw < 0.5
    buys, churns = luck < 0.1 + 0.05 * is_mailed, luck < 0.3
    amount = rng.gamma(4, 20, UNITS).round(2)
    arms = {
        "arm": is_mailed,
        "ramped": draw < np.where(day < 14, 0.1, 0.5),
        "late": draw < np.where(day < 7, 0, 0.5),
        "midday": draw < np.where(day < 0.5, 0.1, 0.7),
    }
    log = pd.DataFrame({name: np.where(is_treated, "mail", "none") for name, is_treated in arms.items()}).assign(
        id=np.arange(UNITS),
        at=START + days(day),
        seconds=(START + days(day)).astype("datetime64[s]").astype("int64"),
        drifting=luck < 0.05 + 0.3 * day / 28,
        revenue=np.where(buys, amount, np.nan),
        churn=np.where(day < 14, churns, np.where(churns & (wait < (28 - day) / 14), 1, np.nan)),
        whale=np.where(np.arange(UNITS) == np.argmax(is_mailed), 2e6, buys * amount),
        batch_at=START + days(np.where(is_mailed, 0.4 + wait / 8, 0.4)),
    )
    orders = pd.DataFrame({"id": log.id, "at": log["at"] + days(2 * wait), "amount": amount})[buys]
    orders = orders.assign(order_id=np.arange(len(orders)) + 100, loaded_at=orders["at"])
    orders["milliseconds"] = orders["at"].astype("datetime64[ms]").astype("int64")
    again = orders[::12].assign(loaded_at=START + days(40))
    lines = orders.loc[orders.index.repeat(4), ["id", "at"]].assign(amount=rng.integers(1, 9, 4 * len(orders)))
    logs_in = (rng.random(UNITS) < np.where(is_mailed, 0.85, 0.6))[orders.id]
    return {
        "log": log,
        "orders": orders,
        "stalled": orders[orders["at"] < START + days(7)],
        "trickling": orders[(orders["at"] < START + days(7)) | (orders.order_id % 200 == 0)],
        "daily": pd.DataFrame({"id": log.id, "at": START + days(wait * 34 - 30)}),
        "twice": pd.concat([orders, again]),
        "twice_unnamed": pd.concat([orders, again])[["id", "at", "amount"]],
        "lines": lines,
        "logins": orders.assign(id=np.where(logs_in, "user-", "") + orders.id.astype(str)),
        "links": pd.DataFrame({"visitor": log.id, "account": "user-" + log.id.astype(str)}).loc[[*log.id, 0, 1]],
        "households": pd.DataFrame({"visitor": log.id, "account": "user-" + (log.id // 2).astype(str)}),
    }


def experiment(outcome, **assignments):
    log = {"source": "raw.log", "unit": "id", "arm": "arm", "control": "none", "at": "at"}
    return {"assignments": log | assignments, "outcome": outcome, "observed_until": "2026-05-01", "learners": []}


def column(name, **more):
    return {"column": name} | more


def events(table, **more):
    return {"source": f"raw.{table}", "unit": "id", "at": "at", "measure": "sum(amount)", "window_days": 7} | more


def linked(table):
    return events("logins", id_map={"source": f"raw.{table}", "unit": "visitor", "alias": "account"})


FIRST_DAY = "\"at\" < '2026-03-03'"
STOPPED = {
    "ramp": (experiment(column("drifting"), arm="ramped"), "steady_shares", "up to 2026-03-15 and 50"),
    "planned_ramp": (
        experiment(column("drifting"), arm="ramped", shares={"mail": 0.3, "none": 0.7}),
        "steady_shares",
        "`assignments: {period: day}` in place of the shares",
    ),
    "late": (experiment(column("drifting"), arm="late"), "steady_shares", "of the units up to 2026-03-08"),
    "midday": (experiment(column("drifting"), arm="midday", where=FIRST_DAY), "steady_shares", "{period: hour}"),
    "stalled": (experiment(events("stalled")), "events_loaded", '`observed_until: "2026-03-08"`'),
    "trickling": (experiment(events("trickling")), "events_loaded", "Of the units assigned after 2026-03-0"),
    "batch_stalled": (experiment(events("daily", measure="any"), at="batch_at"), "events_loaded", "after 2026-03-05"),
    "blank": (experiment(column("revenue")), "blank_outcomes", "`outcome: {if_missing: 0}`"),
    "timeless_churn": (experiment(column("churn"), at=None), "blank_outcomes", "`assignments.at` (`--at`)"),
    "twice": (experiment(events("twice")), "repeated_events", '{key: ["order_id"]}'),
    "twice_unnamed": (experiment(events("twice_unnamed")), "repeated_events", '{key: ["id", "at", "amount"]}'),
    "coarse_key": (experiment(events("lines", key=["id", "at"])), "one_event_per_key", 'differ in "id" or "amount"'),
    "households": (experiment(linked("households")), "one_unit_per_alias", "20,000 units share an alias"),
}
ALL_ORDERS = {
    "once": experiment(events("orders"), shares={"mail": 0.5, "none": 0.5}),
    "zeros": experiment(column("revenue", if_missing=0)),
    "keyed": experiment(events("twice", key="order_id")),
    "linked": experiment(linked("links")),
    "epochs": experiment(events("orders", at="milliseconds", epoch="milliseconds"), at="seconds", epoch="seconds"),
}
ANALYSED = ALL_ORDERS | {
    "ramp_by_day": experiment(column("drifting"), arm="ramped", period="day"),
    "late_by_day": experiment(column("drifting"), arm="late", period="day"),
    "midday_by_hour": experiment(column("drifting"), arm="midday", where=FIRST_DAY, period="hour"),
    "batch": experiment(column("whale"), at="batch_at"),
    "churn": experiment(column("churn")),
    "buyers": experiment(column("revenue", if_missing="leave_out")),
    "lines": experiment(events("lines")),
    "unlinked": experiment(events("logins")),
    "cut_short": experiment(events("stalled", window_days=2)) | {"observed_until": "2026-03-08"},
}
MISREAD = {
    "undeclared": (experiment(column("whale"), at="seconds"), "declare `epoch: seconds` or"),
    "too_fine": (experiment(column("whale"), at="seconds", epoch="milliseconds"), "counts seconds in 100% of its rows"),
    "no_time": (experiment(column("whale"), at="id", epoch="seconds", where="id < 99"), "reaches 98, which is no"),
}
TABLES = shop_tables()
LOG = TABLES["log"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    experiments = ANALYSED | {name: case[0] for name, case in (STOPPED | MISREAD).items()}
    shop = Shop(tmp_path_factory.mktemp("logs"), experiments, **TABLES)
    return shop, shop.failure("--select", *(f"+{name}_frame" for name in experiments))


@pytest.fixture
def shop(built):
    return built[0]


def frame(shop, name):
    return shop.query(f"from {name}_frame order by unit_id")


@pytest.mark.parametrize("name", STOPPED)
def test_what_is_ambiguous_stops_with_the_line_that_settles_it(built, name):
    (shop, message), (_, check, words) = built, STOPPED[name]
    failed = shop.checks(name).query("status == 'fail'").detail
    assert list(failed.index) == [check]
    assert words in failed[check]
    assert failed[check] in message


@pytest.mark.parametrize("name", MISREAD)
def test_numbers_that_would_be_misread_as_times_are_refused(built, name):
    assert MISREAD[name][1] in built[1]


@pytest.mark.parametrize("name", ALL_ORDERS)
def test_each_order_counts_once_for_its_unit(shop, name):
    rows = frame(shop, name)
    np.testing.assert_allclose(rows.outcome, LOG.revenue.fillna(0))
    assert (rows.assigned_at == LOG["at"]).all()


@pytest.mark.parametrize(("name", "arm", "first_day"), [("ramp_by_day", "ramped", 0), ("late_by_day", "late", 7)])
def test_a_drift_is_no_effect_once_arms_are_compared_within_days(shop, name, arm, first_day):
    log = LOG[LOG["at"] >= START + days(first_day)]
    means = log.groupby([log["at"].dt.date, arm]).drifting.mean().unstack()
    expected = np.average(means["mail"] - means["none"], weights=log.groupby(log["at"].dt.date).size())
    assert frame(shop, name).transformed_outcome.mean() == pytest.approx(expected)
    assert abs(expected) < 0.02
    assert LOG.groupby(arm).drifting.mean().diff()["none"] < -0.05
    assert shop.checks(name).units["arms_in_every_stratum"] == UNITS - len(log)


def test_hours_are_periods_too(shop):
    rows = frame(shop, "midday_by_hour").query("arm == 'mail'")
    np.testing.assert_allclose(rows.groupby(rows.assigned_at.dt.hour < 12).probability.mean(), [0.7, 0.1], atol=0.06)


def test_an_unchecked_sample_ratio_is_said(shop):
    assert shop.checks("zeros").loc["sample_ratio", "status"] == "warn"
    assert "went unchecked" in shop.checks("zeros").detail["sample_ratio"]
    assert set(shop.checks("once").status) == {"pass"}


def test_units_whose_window_is_open_are_left_out_even_if_they_have_churned(shop):
    rows = frame(shop, "churn")
    assert LOG.churn.mean() > 0.38
    assert rows.outcome.mean() == pytest.approx(0.3, abs=0.01)
    assert rows.assigned_at.max() == LOG.query("churn == 0")["at"].max()
    assert shop.checks("churn").units["closed_windows"] == UNITS - len(rows)


def test_blanks_can_be_declared_as_not_measured(shop):
    np.testing.assert_allclose(frame(shop, "buyers").outcome, LOG.revenue.dropna())


def test_the_printed_time_leaves_complete_windows(shop):
    rows = frame(shop, "cut_short")
    np.testing.assert_allclose(rows.outcome, LOG.revenue.fillna(0)[LOG["at"] <= START + days(4)])


def test_the_lines_of_an_order_may_repeat(shop):
    assert TABLES["lines"].duplicated().mean() > 0.1
    assert frame(shop, "lines").outcome.sum() == TABLES["lines"].amount.sum()


def test_the_share_of_events_that_match_is_shown(shop):
    share = 1 - TABLES["logins"].id.str.startswith("user").mean()
    status, detail = shop.checks("unlinked").loc["matching_ids", ["status", "detail"]]
    assert status == "warn"
    assert detail.startswith(f"{share:.1%} of the events")
    assert shop.checks("linked").detail["matching_ids"].startswith("100% of the events")


def test_one_huge_order_is_named_with_its_influence(shop):
    mailed = LOG.query("arm == 'mail'").whale
    assert (
        shop.checks("batch")
        .detail["extreme_outcomes"]
        .startswith(
            f"Unit {mailed.idxmax()} has the outcome 2,000,000, "
            f'which alone moves the mean of "mail" from {mailed[1:].mean():.4g} to {mailed.mean():.4g}.'
        )
    )


def test_public_logs(tmp_path):
    """Pennsylvania's shares changed and an arm ended. The retailer's order lines repeat, and it closes at Christmas."""
    penn = pd.read_csv(public_data("penn.csv.gz")).rename_axis("id").reset_index()
    claims = {"source": "raw.penn", "arm": "tg", "control": 0, "at": "abdt", "epoch": "days"}
    sales = events("sales", unit="CustomerID", at="InvoiceDate", measure="sum(Quantity)", window_days=60)
    experiments = {
        "penn": experiment(column("inuidur1"), **claims),
        "penn_by_day": experiment(column("inuidur1"), **claims, period="day"),
        "retail": experiment(sales, source="raw.customers"),
        "amounts": experiment(sales | {"source": "raw.amounts"}, source="raw.customers"),
    }
    shop = Shop(
        tmp_path,
        experiments,
        penn=penn,
        sales=f"from '{public_data('online_retail.csv.gz')}'",
        amounts="select CustomerID, InvoiceDate, Quantity from raw.sales",
        customers="""select distinct CustomerID as id, if(id % 2 = 0, 'mail', 'none') as arm, date '2010-12-01' as "at"
            from raw.sales where id is not null""",
    )
    shop.failure("--select", *(f"+{name}_frame" for name in experiments), "uplift_checks")
    failed = shop.query("select experiment, check_name from uplift_checks where status = 'fail'")
    assert failed.to_numpy().tolist() == [["penn", "steady_shares"]]

    rows, weeks = frame(shop, "penn_by_day"), penn.pivot_table("inuidur1", "abdt", "tg")
    effects, sizes = (weeks[6] - weeks[0]).dropna(), penn.groupby("abdt").size()
    offered = rows[rows.uplift_arm_set.isin(rows.query("arm == '6'").uplift_arm_set)]
    found = offered.query("arm in ('0', '6')").transformed_outcome.sum() / len(offered)
    assert found == pytest.approx(np.average(effects, weights=sizes[effects.index]))


def rounds(units=6000):
    """Mail runs throughout and does nothing. SMS joins in a busier round, and adds 0.2 where x is above 0.5."""
    rng, parts = np.random.default_rng(0), []
    for week, (arms, rate) in enumerate([(["none", "mail"], 0.1), (["none", "mail", "sms"], 0.5)]):
        arm, x = rng.choice(arms, units), rng.random(units)
        y = rng.random(units) < rate + 0.2 * (arm == "sms") * (x > 0.5)
        columns = {"id": np.arange(units), "week": week, "at": START + pd.Timedelta(weeks=week), "arm": arm}
        parts.append(pd.DataFrame(columns | {"p": 1 / len(arms), "x": x, "season": week + rng.random(units), "y": y}))
    return pd.concat(parts)


def test_an_arm_is_compared_only_with_controls_that_could_have_got_it(tmp_path):
    log = rounds()
    assignments = {"source": "raw.log", "unit": "id", "arm": "arm", "control": "none", "at": "at", "round": "week"}
    declared = {
        "assignments": assignments | {"probability": "p"},
        "outcome": {"column": "y"},
        "features": [{"static": True, "columns": ["x"]}],
        "attributes": [{"static": True, "columns": ["season"]}],
        "learners": ["auto", "t"],
        "economics": {"value": 10, "cost": 0.7},
    }
    shop = Shop(tmp_path, {"promo": declared}, log=log).run()

    later = log.query("week == 1").groupby("arm").y.mean()
    effects = shop.query("from uplift_average_effects").set_index("arm")
    assert effects.effect["sms"] == pytest.approx(later["sms"] - later["none"])
    assert effects.effect_low["mail"] < 0 < effects.effect_high["mail"]
    scores = shop.query("select model, avg(uplift) as uplift from uplift_scores where arm = 'sms' group by model")
    np.testing.assert_allclose(scores.uplift, [0.1, 0.1], atol=0.04)
    listed = shop.query("select unit_id::int as id from uplift_decisions where action = 'sms'").id
    responds = log.query("week == 1").set_index("id").x[listed] > 0.5
    [verdict] = shop.query("from uplift_verdict").itertuples()
    assert responds.mean() > 0.85
    assert verdict.profit_low < (2 * responds - 0.7).sum() < verdict.profit_high


def test_clean_public_experiments_pass(tmp_path):
    """Three more are in `test_checks.py`."""
    roles = {  # the arm and the control or else the dose, the outcome and the features
        "cookie_cats.csv": "version gate_30 sum_game_rounds",
        "thornton_hiv.csv.gz": "tinc - got distvct age hiv2004",
        "nsw_mixtape.csv.gz": "treat 0 re78 age educ black hisp marr nodegree re74 re75",
        "starbucks.csv.gz": "Promotion No purchase V1 V2 V3 V4 V5 V6 V7",
        "esti.csv.gz": "w 0 y gender_female ethnicgrp_white partners1 postlaunch msm age imd_decile",
        "actg175.csv.gz": "arms 0 cens age wtkg hemo homo drugs karnof preanti race gender strat symptom cd40 cd80",
    }
    experiments, tables = {}, {}
    for file, names in roles.items():
        name, (arm, control, outcome, *features) = file.split(".")[0], names.split()
        tables[name] = pd.read_csv(public_data(file)).rename_axis("position").reset_index()
        treatment = {"dose": arm, "arm": None, "control": None} if control == "-" else {"arm": arm, "control": control}
        declared = experiment(column(outcome), source=f"raw.{name}", unit="position", at=None, **treatment)
        experiments[name] = declared | {"features": [{"static": True, "columns": features}] if features else []}
    shop = Shop(tmp_path, experiments, **tables).run("--select", "+uplift_checks")
    checks = shop.query("from uplift_checks")
    assert set(checks.query("check_name == 'outcome_varies'").experiment) == set(experiments)
    assert set(checks.status) == {"pass", "warn"}
    assert "49,854" in checks.set_index(["experiment", "check_name"]).detail["cookie_cats", "extreme_outcomes"]

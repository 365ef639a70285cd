"""The statistical checks, on many simulated experiments at once: clean ones pass them all, and each fault is found."""

import duckdb
import numpy as np
import pandas as pd
import pytest

from uplift_engine.expressions import balance, design, outcomes

SIZE = 2000
TABLES = {
    "cells": """
        select experiment, '' as round, stratum, arm, count(*)::double as units,
            any_value(probability) as planned_share, count(distinct draw)::double as clusters,
            sum(clusters) over (partition by experiment, stratum) as group_clusters
        from units group by experiment, stratum, arm""",
    "hours": """
        select experiment, '' as round, stratum, arm, strftime(began_at, '%Y-%m-%d %H:00') as hour,
            count(*)::double as draws
        from (select experiment, stratum, arm, draw, min(assigned_at) as began_at from units group by all)
        group by all""",
    "feature_values": """
        select experiment, 0 as arm_set, arm, arm = '0' as is_control, probability, cluster_id, cluster_weight,
            unnest(['spend', 'year', 'blank', 'region']) as feature, unnest([null, null, null, stratum]) as level,
            unnest([spend, year, (outcome is null)::int, null]) as number
        from (select *, sum(1 / probability) over (partition by experiment, draw) as cluster_weight from units)""",
    "cohorts": """
        select experiment, strftime(assigned_at, '%Y-%m-%d') as period, count(*)::double as units,
            count(outcome)::double as observed, count(nullif(outcome, 0))::double as responses,
            sum(outcome) as total, sum(outcome ** 2) as squares,
            max(max(assigned_at::date)) over (partition by experiment) as last_day,
            (last_day - period::date)::double as age
        from units group by experiment, period""",
    "days": """
        select experiment, happened_at::date::text as day, (last_day + 7 - day::date)::double as age,
            count(*)::double as events
        from events join (select distinct experiment, last_day from cohorts) using (experiment) group by all""",
    "moments": """
        select experiment, true as is_precise, count(*)::double as lines, sum(copies)::double as deliveries,
            min(copies) > 1 and min(copies) = max(copies) as is_doubled
        from (select *, count(*) as copies from events group by all) group by experiment, unit, happened_at""",
}
CHECKS = {  # the query, its tables, and the condition on its rows that stops a run or drops units
    "sample_ratio": (design.sample_ratio, ["cells"], "is_mismatch"),
    "steady_shares": (design.share_changes, ["hours"], "true"),
    "feature_balance": (balance.feature_balance, ["feature_values"], "is_imbalanced"),
    "silence": (outcomes.final_silence, ["days", "cohorts"], "true"),
    "lost_responses": (outcomes.lost_responses, ["cohorts"], "true"),
    "blank_outcomes": (outcomes.doubtful_blanks, ["cohorts"], "is_doubtful"),
    "closed_windows": (outcomes.closed_windows, ["units"], "closed_until is not null"),
    "repeated_events": (outcomes.repeated_events, ["moments"], "is_redelivered"),
}


def times(days):
    return np.datetime64("2026-03-02T09:00", "s") + (days * 86400).astype("timedelta64[s]")


def simulated(number, fault):
    """Designs, arrivals, base rates, delays and tables of events all vary. A fault is planted in a plain design."""
    rng, unit = np.random.default_rng(number), np.arange(SIZE)
    kind = "plain" if fault else rng.choice(["plain", "uneven", "three arms", "strata", "clusters"])
    span = 28 if fault else rng.choice([0, 1, 7, 28])
    day, region, year = rng.random(SIZE) * span, rng.integers(3, size=SIZE), rng.integers(2019, 2026, SIZE)
    draw = unit // 20 if kind == "clusters" else unit
    shares = np.tile({"uneven": [0.05, 0.95], "three arms": [0.2, 0.3, 0.5]}.get(kind, [0.5, 0.5]), (SIZE, 1))
    if kind == "strata":
        shares, day = np.array([[0.1, 0.9], [0.5, 0.5], [0.8, 0.2]])[region], (day + region * span) / 3
    elif kind == "clusters":
        day = (day + day[draw]) / 2
    swing = {"ramp": np.where(day < 14, 0.15, -0.15), "years": np.where(abs(year - 2022) < 2, 0.2, -0.15)}.get(fault, 0)
    arm = (((rng.random(SIZE) + swing)[draw, None]) > shares.cumsum(axis=1)[:, :-1]).sum(axis=1)
    rate = (0.3 if fault else rng.choice([0.02, 0.1, 0.5])) * (1 + rng.uniform(-0.5, 0.5) * day / 28) + 0.02 * arm
    buys = rng.random(SIZE) < rate
    delay = [rng.exponential(rng.uniform(0.1, 3), SIZE), rng.random(SIZE) * 7][number % 2]
    end = {"stalled": 14}.get(fault, np.inf)
    buys &= (delay < 7) & (day + delay < end)
    blanks = {"blanks": ~buys, "open": (day > 14) & ~buys}.get(fault, rng.random(SIZE) < rng.choice([0, 0.03, 0.3]))
    units = {
        "draw": draw,
        "cluster_id": draw if kind == "clusters" else np.full(SIZE, -1),
        "stratum": region * (kind == "strata"),
        "arm": arm,
        "probability": shares[unit, arm],
        "assigned_at": times(day),
        "year": year,
        "spend": rng.lognormal(0, 2, SIZE) * (rng.random(SIZE) < 0.3),
        "outcome": np.where(blanks, np.nan, buys),
    }
    others = rng.uniform(-30, min(span + 8, end), rng.choice([0, 1000]))
    moments = np.r_[(day + delay)[buys], others]
    order = np.repeat(np.arange(len(moments)), 1 if fault else rng.geometric(rng.choice([1, 0.4]), len(moments)))
    events = pd.DataFrame(
        {"unit": order, "happened_at": times(moments[order]), "amount": rng.integers(20, size=len(order))}
    )
    events = pd.concat([events, events[::12]]) if fault == "twice" else events
    return pd.DataFrame(units).assign(experiment=number), events.assign(experiment=number)


def flagged(faults):
    """For each check, the experiments that it flags. Each query sees one experiment at a time."""
    units, events = map(pd.concat, zip(*map(simulated, range(len(faults)), faults, strict=True), strict=True))
    database = duckdb.connect().register("given", units).register("events", events)
    texts = "stratum::text as stratum, arm::text as arm, nullif(cluster_id, -1)::text as cluster_id"
    for name, select in ({"units": f"select * replace ({texts}) from given"} | TABLES).items():
        database.execute(f"create table {name} as {select}")
    found = {}
    for check, (query, tables, condition) in CHECKS.items():
        own = (f"from {table} where experiment = each.number" for table in tables)
        rows = query.sql(**dict(zip(query.inputs, own, strict=True)))
        select = f"select distinct number from range({len(faults)}) as each(number), ({rows}) where {condition}"
        found[check] = {number for (number,) in database.sql(select).fetchall()}
    return found


@pytest.mark.slow
def test_clean_experiments_pass_all_checks_together():
    found = flagged([None] * 1000)
    assert len(set().union(*found.values())) <= 10, found


def test_each_fault_is_found_and_nothing_else():
    finders = {
        "ramp": ["steady_shares"],
        "years": ["feature_balance"],
        "stalled": ["silence", "lost_responses"],
        "blanks": ["blank_outcomes"],
        "open": ["closed_windows", "blank_outcomes"],
        "twice": ["repeated_events"],
    }
    faults = [*finders] * 4 + [None] * 20
    expected = {check: {n for n, fault in enumerate(faults) if check in finders.get(fault, ())} for check in CHECKS}
    assert flagged(faults) == expected

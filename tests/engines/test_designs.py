"""What the demo lacks, on each warehouse: several arms, rounds, time zones, doses and observational data."""

import pytest

from tests.engines.servers import WIDE_ENGINE, server
from tests.engines.shops import DUCKDB, Shop, assert_same
from tests.engines.windows import models_that_sort_all_units, recorded_statements
from tests.support.projects import uplift
from uplift_engine import UpliftError
from uplift_engine.project.connection import open_warehouse
from uplift_engine.project.staging import run_outside
from uplift_engine.project.sync import valid_declarations

pytestmark = pytest.mark.slow

LOG = {"model": "mailings", "unit": "customer", "at": "sent_at"}
ARMS = LOG | {"arm": "offer", "control": "none"}
SHARED = {
    "outcome": {"column": "bought"},
    "time_zone": "Asia/Tokyo",
    "features": [{"static": True, "columns": ["loyalty", "is_member", "region"], "ages": ["joined_on"]}],
    "scoring": "sql",
    "clan": ["is_member"],
}
FIRST_WEEK = {"where": "week = 1"}
PURCHASES = {"model": "purchases", "unit": "customer", "at": "bought_at", "epoch": "milliseconds"}
ACCOUNTS = {"unit": "account", "id_map": {"model": "purchases", "unit": "customer", "alias": "account"}}
EXPERIMENTS = {
    "stream": {
        "assignments": ARMS | {"where": "week = 2", "period": "day"},
        "outcome": PURCHASES | ACCOUNTS | {"measure": "sum(amount)", "window_days": 7},
        "observed_until": "2026-05-01",
        "time_zone": "Asia/Tokyo",
        "attributes": [PURCHASES | {"key": "purchase", "aggregates": {"purchases": "count"}}],
        "waive": {"repeated_events": "to compare the warehouses"},
    },
    "rounds": SHARED
    | {
        "assignments": ARMS | {"round": "week"},
        "learners": ["linear", {"name": "t", "base": {"num_iterations": 5}}, {"name": "causal_forest", "trees": 10}],
        "scores": ["is_member"],
        "segments": ["region", "is_member"],
        "covariate": "loyalty",
        "reasons": 1,
        "repeated_splits": 2,
        "economics": {"value": 10, "cost": {"mail": 0.1, "voucher": 1}, "budget": 300, "max_share": 0.4},
        "policy": {"rules": {"members": "case when is_member then 'mail' end"}},
    },
    "observed": SHARED | {"assignments": ARMS | FIRST_WEEK, "observational": True, "learners": ["linear"]},
    "doses": SHARED
    | {
        "assignments": LOG | FIRST_WEEK | {"dose": "dose", "strata": "region"},
        "learners": ["dose_polynomial"],
        "scoring": "python",
    },
}
RANKING = ["experiment", "model", "arm"]
KEYS = {
    "rounds_frame": ["unit_id", "round"],
    "stream_frame": ["unit_id"],
    "uplift_offenders": ["experiment", "check_name", "unit_id", "round"],
    "uplift_checks": ["experiment", "check_name"],
    "uplift_average_effects": ["experiment", "arm"],
    "uplift_arm_comparisons": ["experiment", "arm", "rival"],
    "uplift_segment_effects": ["experiment", "arm", "segment", "level"],
    "uplift_feature_effects": ["experiment", "arm", "feature", "bin"],
    "uplift_scores": [*RANKING, "unit_id", "round"],
    "uplift_gain_curve": [*RANKING, "share"],
    "uplift_metrics": [*RANKING, "metric"],
    "uplift_repeated_splits": [*RANKING, "analysis", "term"],
    "uplift_reasons": [*RANKING, "unit_id", "round"],
    "uplift_sensitivity": ["arm"],
    "uplift_dose_response": ["model", "dose"],
    "uplift_policy": ["experiment", "policy"],
    "uplift_decisions": ["experiment", "unit_id"],
    "uplift_verdict": ["experiment"],
}


@pytest.fixture(scope="module", params=[WIDE_ENGINE])
def shops(request, tmp_path_factory):
    with server(request.param, tmp_path_factory.mktemp("server")) as other:
        shops = [Shop(tmp_path_factory.mktemp("designs"), output, EXPERIMENTS, 2500) for output in (other, DUCKDB)]
        if request.param == "postgres":  # only there does dbt's stand-in for a table bring an alias of its own
            uplift("sync", shops[0].folder)
            shops[0].project.run("--empty")
        for shop in shops:
            with recorded_statements() as shop.statements:
                uplift("build", shop.folder)
        yield shops


@pytest.mark.parametrize("view", KEYS)
def test_the_results_are_the_same(shops, view):
    assert_same(*(shop.rows(view).drop(columns="rule_sql", errors="ignore") for shop in shops), KEYS[view])


def test_no_window_sorts_all_units_in_one_of_sparks_tasks(shops):
    dialect = shops[0].output["type"]
    numbering_clusters = {"rounds_evidence", "rounds_split_medians"}
    sorting = models_that_sort_all_units(shops[0].project, shops[0].statements, dialect)
    assert sorting == (numbering_clusters if dialect == "postgres" else set())


def test_a_stream_of_events_is_checked(shops):
    warned = set(shops[0].rows("uplift_checks", "experiment = 'stream' and status = 'warn'").check_name)
    assert warned == {"sample_ratio", "repeated_events", "extreme_outcomes"}


def test_lost_outcomes_are_compared(shops):
    assert set(shops[0].rows("uplift_checks", "check_name = 'equal_loss'").experiment) == {"rounds", "doses"}


@pytest.mark.parametrize(("experiment", "name"), [("rounds", "reasons"), ("doses", "dose_grid")])
def test_units_are_scored_without_being_gathered(shops, monkeypatch, experiment, name):
    other, sizes = shops[0], []
    steps = valid_declarations(other.project).steps[experiment]
    with open_warehouse(other.project) as warehouse, monkeypatch.context() as patch:
        gather = type(warehouse).query

        def counted(*arguments, **named):
            sizes.append(len(rows := gather(*arguments, **named)))
            return rows

        patch.setattr(type(warehouse), "query", counted)
        run_outside(warehouse, experiment, next(step for step in steps if step.name == name))
    assert max(sizes) < 100 < 2500 <= len(other.rows(f"{experiment}_{name}"))


def test_plain_dbt_refuses_a_step_that_needs_python_and_spares_the_other_experiments(shops):
    other = shops[0]
    before = other.rows("uplift_decisions")
    with pytest.raises(UpliftError, match=r"observed_nuisance needs Python.*Run `uplift build`"):
        other.project.run("--select", "tag:observed")
    assert_same(other.rows("uplift_decisions"), before[before.experiment != "observed"], KEYS["uplift_decisions"])


def test_a_declared_frozen_policy_decides_in_plain_dbt(shops):
    rounds = EXPERIMENTS["rounds"] | {"economics": EXPERIMENTS["rounds"]["economics"] | {"max_share": None}}
    for shop in shops:
        uplift("freeze", shop.folder, "--experiment", "rounds", "--name", "v1", "--policy", "targeted")
        shop.declare({"rounds": rounds | {"policy": rounds["policy"] | {"frozen": "v1"}}})
        uplift("sync", shop.folder)
        shop.project.run("--select", "rounds_spec", "rounds_checks", "rounds_audience_scores", "rounds_decisions")
    assert_same(*(shop.rows("rounds_decisions", "policy_version = 'v1'") for shop in shops), ["unit_id"])


def test_plain_dbt_refuses_a_model_that_was_trained_for_another_declaration(shops):
    other = shops[0]
    other.declare({"rounds": EXPERIMENTS["rounds"] | {"learners": ["linear"]}})
    uplift("sync", other.folder)
    with pytest.raises(UpliftError, match=r"No model of rounds is stored for this declaration.*`uplift build`"):
        other.project.run("--select", "rounds_model")

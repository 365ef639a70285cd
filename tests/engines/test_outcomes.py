"""Further outcomes, open windows, delivery, weights and limits give the same results on a server as on DuckDB."""

import pytest

from tests.engines.servers import WIDE_ENGINE, server
from tests.engines.shops import DUCKDB, Shop, assert_same
from tests.support.projects import uplift

pytestmark = pytest.mark.slow

PURCHASES = {"model": "purchases", "unit": "customer", "at": "bought_at", "epoch": "milliseconds", "key": "purchase"}
EXPERIMENT = {
    "assignments": {"model": "mailings", "unit": "customer", "at": "sent_at", "arm": "offer", "control": "none"}
    | {"where": "week = 2", "received": "was_opened", "weight": "stands_for"},
    "outcome": PURCHASES | {"measure": "any", "window_days": 4, "censored": True},
    "observed_until": "2026-03-21",
    "other_outcomes": {
        "returned": {"column": "has_returned", "value": -3, "max_increase": 60},
        "visits": {"column": "visits", "cap": {"quantile": 0.9}},
        "each": {"ratio": ["returned", "visits"]},
    },
    "features": [{"static": True, "columns": ["loyalty", "region"]}],
    "learners": ["linear"],
    "scoring": "sql",
    "clan": [],
    "policy": {"tree_depth": 0},
    "economics": {"value": 30, "cost": {"mail": {"each": 0.1, "on_delivery": 0.1}, "voucher": 0.5}, "budget": 300}
    | {"limits": [{"by": "region", "max_count": 200}]},
}
KEYS = {
    "uplift_checks": ["check_name"],
    "uplift_outcome_effects": ["outcome", "arm"],
    "uplift_outcome_buckets": ["outcome", "arm", "bucket"],
    "uplift_received_effects": ["arm", "bucket"],
    "uplift_policy_outcomes": ["policy", "outcome"],
    "uplift_limits": ["name", "level"],
    "uplift_decisions": ["unit_id"],
    "uplift_verdict": ["experiment"],
}


@pytest.fixture(scope="module")
def shops(tmp_path_factory):
    with server(WIDE_ENGINE, tmp_path_factory.mktemp("server")) as other:
        shops = [Shop(tmp_path_factory.mktemp("shop"), each, {"mail": EXPERIMENT}, 4000) for each in (DUCKDB, other)]
        for shop in shops:
            uplift("build", shop.folder)
        yield shops


@pytest.mark.parametrize("view", KEYS)
def test_the_results_are_the_same(shops, view):
    assert_same(*(shop.rows(view) for shop in shops), KEYS[view], within=1e-7)  # each fits its own hazards


def test_a_limit_binds(shops):
    assert shops[1].rows("uplift_limits").shadow_price.max() > 0

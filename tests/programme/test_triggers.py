"""A triggered campaign's first days: its plan, its run's date, overlapping rounds, and a round that was never sent."""

import json

import pytest

from tests.programme.shop import Programme, campaign
from tests.support.projects import uplift
from uplift_engine import UpliftError

ENROLLED = "select unit_id::int as id from cart_history where cohort = 'exploration' and round = ?"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    shop = Programme(tmp_path_factory.mktemp("triggers"), {"cart": campaign("cart", learners=[])})
    shop.begin(0)
    shop.planned = json.loads(
        shop.command("plan", "--json", "--size", 1000, "--control-share", 0.5, "--effect-spread", 0.1)
    )
    shop.command("build")
    shop.pilot = shop.command("assign", "--round", "dry", "--pilot", "--power", 0.9, "--dry-run")
    shop.assign("cart", "--pilot")
    shop.send()
    shop.begin(1)
    shop.command("build")
    shop.assign("cart", "--pilot")
    return shop


def test_a_test_is_sized_before_anything_is_built(shop):
    [design] = shop.planned["designs"]
    assert (shop.planned["audience_units"], design["cost"]) == (1_200, 500)
    assert shop.planned["mean"] == pytest.approx(0.05, abs=0.015)
    assert design["effect"] == pytest.approx(0.046, abs=0.006)
    assert design["units_to_target"] > 0
    assert "With 90% power, it shows a change of 0.0" in shop.pilot


def test_only_the_units_whose_own_window_is_open_wait(shop):
    first, second = (set(shop.query(ENROLLED, day).id) for day in ("2026-03-01", "2026-03-02"))
    assert second == set(shop.triggers["cart"].id) - first - set(shop.opt_outs.id)
    waiting = shop.query("select unit_id::int as id from uplift_decisions where detail = 'window_open'")
    assert set(waiting.id) == set(shop.triggers["cart"].id) & first - set(shop.opt_outs.id)


def test_a_void_round_stays_in_the_history_and_teaches_nothing(shop):
    before = shop.query("from cart_history order by all")
    shop.command("void", "--round", "2026-03-02")
    assert shop.query("from cart_history where cohort <> 'void' order by all").equals(before)
    assert shop.query("from uplift_decisions").empty
    with pytest.raises(UpliftError, match="is void already"):
        shop.command("void", "--round", "2026-03-02")
    shop.begin(2)
    shop.command("build", "--select", "+cart_verdict")
    assert set(shop.query("from cart_units")["round"]) == {"2026-03-01"}
    assert "window_open" not in shop.command("assign", "--round", "again", "--pilot", "--at", "2026-03-03", "--dry-run")


@pytest.mark.parametrize(("day", "message"), [("yesterday", "which is no date"), ("2999-01-01", "in the future")])
def test_a_runs_date_must_be_one(shop, day, message):
    with pytest.raises(UpliftError, match=message):
        uplift("build", shop.folder, "--vars", f"day: {day}", "--select", "cart_audience")

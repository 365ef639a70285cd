"""A project and a warehouse that 0.2.0 made upgrade whole. What they must give is read from that warehouse."""

import tarfile
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from tests.support.projects import query, uplift

STORES = {"mail_model": "model_version, model", "mail_history": "round, unit_id", "uplift_frozen_policies": "name"}
RESULTS = {
    "list": "select unit_id, action, detail, cost, policy_version from uplift_decisions order by unit_id",
    "confirmation": "select scope, status, n_policy, effect, profit, profit_low from uplift_confirmation order by 1",
}


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """The upgrade comes with two edits that 0.2.0 would not have survived."""
    folder = tmp_path_factory.mktemp("upgrade")
    with tarfile.open(Path(__file__).with_name("release_0_2_0.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    before = {name: query(folder, f"from {name} order by {order}") for name, order in STORES.items()}
    before |= {name: query(folder, sql) for name, sql in RESULTS.items()}
    settings = folder / "dbt_project.yml"
    edited = settings.read_text().replace("window_days: 7", "window_days: 1")
    settings.write_text(edited + "models: {+materialized: table}\n")
    uplift("init", folder)
    uplift("build", folder)
    return SimpleNamespace(folder=folder, before=before)


@pytest.mark.parametrize("store", STORES)
def test_every_stored_row_is_unchanged(upgraded, store):
    before = upgraded.before[store]
    after = query(upgraded.folder, f"from {store} order by {STORES[store]}")
    assert len(before) > 0
    pd.testing.assert_frame_equal(after[before.columns].head(len(before)), before, check_exact=True)


@pytest.mark.parametrize("result", RESULTS)
def test_the_frozen_policy_picks_the_same_units_and_keeps_its_confirmation(upgraded, result):
    assert {"picked", "over_limit", "ineligible", "holdout"} <= set(upgraded.before["list"].detail)
    assert set(upgraded.before["confirmation"].status) == {"confirmed"}
    pd.testing.assert_frame_equal(query(upgraded.folder, RESULTS[result]), upgraded.before[result], rtol=1e-9)

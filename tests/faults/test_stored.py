"""What the first release stored still builds, decides and assigns as it did then."""

import pandas as pd
import pytest

from tests.faults.stored_campaign import STORED, damaged_stores, stored_shop
from tests.support.projects import uplift


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    shop = stored_shop(tmp_path_factory.mktemp("stored"))
    shop.printed = uplift("build", shop.folder)
    shop.query("create table first_list as from uplift_decisions")
    uplift("assign", shop.folder, "--round", "rollout", "--at", "2026-01-20")
    return shop


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("decisions", "first_list"),
        ("confirmation", "uplift_confirmation"),
        ("round", "mail_history where round = 'rollout'"),
    ],
)
def test_the_frozen_policy_gives_what_it_gave(shop, name, rows):
    expected = shop.query("from read_parquet(?) order by all", str(STORED / f"expected_{name}.parquet"))
    found = shop.query(f"select {', '.join(expected.columns)} from {rows} order by all")
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-9)


def test_the_stored_model_scores_without_training(shop):
    assert shop.query("select model_version from mail_model").model_version.tolist() == [1]
    assert 'Carry on with "v1"' in shop.printed


def test_nothing_stored_is_lost(shop):
    assert not damaged_stores(shop)

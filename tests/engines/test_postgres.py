"""What is particular to PostgreSQL, and a side project for which it stands in as the remote warehouse."""

import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.engines.servers import postgres_server
from tests.sending.campaign import MAIL, UNITS, Campaign, table
from tests.support.projects import query, uplift
from uplift_engine import UpliftError
from uplift_engine.project.connection import connect

pytestmark = pytest.mark.slow

FEATURES = {"features": [{"source": "raw.users", "unit": "id", "static": True, "columns": ["x"]}]}


@pytest.fixture(scope="module")
def output():
    with postgres_server() as started:
        yield started


def test_a_forest_on_a_materialised_view_trains_under_autocommit_and_is_granted(output, tmp_path):
    shop = Campaign(tmp_path, output | {"autocommit": True})
    raw, rng = f"{shop.schema}_raw", np.random.default_rng(0)
    shop.load(
        rows=table(
            range(UNITS), arm=rng.choice(["none", "mail", "call"], UNITS).tolist(), y=rng.random(UNITS).tolist()
        ),
        trial=table([]),
    )
    shop.execute(
        f"drop table {raw}.trial; create materialized view {raw}.trial as select * from {raw}.rows; create role analyst"
    )
    trial = {
        "assignments": {"source": "raw.trial", "unit": "id", "arm": "arm", "control": "none"},
        "outcome": {"column": "y"},
    }
    grants = {"shop": {"+grants": {"select": ["analyst"]}}}
    shop.declare(
        {"trial": trial | FEATURES | {"learners": ["causal_forest"], "split": {"holdout": 0.3}}}, grants, exports=False
    )
    shop.command("build")
    assert shop.rows("uplift_scores").groupby("arm").uplift.count().to_dict() == {"call": UNITS, "mail": UNITS}
    with connect(shop.project) as warehouse:
        granted = warehouse.query(
            "select table_name from information_schema.role_table_grants where grantee = 'analyst'"
        )
    assert {"trial_model", "trial_tree", "trial_scores", "trial_decisions"} <= set(granted[0].to_pylist())


def test_as_many_features_as_are_accepted_fit_a_row(output, tmp_path):
    shop, rng = Campaign(tmp_path, output), np.random.default_rng(0)
    columns = {f"x{number}": rng.random(UNITS).tolist() for number in range(900)}
    shop.load(users=table(range(UNITS), **columns))
    wide = {
        "features": [{"source": "raw.users", "unit": "id", "static": True, "columns": list(columns)}],
        "learners": [],
    }
    shop.declare({"mail": MAIL | wide}, exports=False)
    shop.command("build", "--select", "+mail_units +mail_audience")
    assert shop.rows("mail_units").x899.count() == UNITS


def test_a_side_project_gives_the_list_and_keeps_its_store(output, tmp_path):
    (tmp_path / "main").mkdir()
    shop, side = Campaign(tmp_path / "main", output), tmp_path / "side"
    shop.declare({"mail": MAIL | FEATURES | {"learners": ["linear"], "policy": {}}}, exports=False)
    shop.command("build")

    said = shop.command("init", "--side", side)
    assert (
        "columns: id, ordered_at\n  rows: those whose ordered_at is from 100 days before the first assignment on"
        in said
    )
    with pytest.raises(UpliftError, match="holds no file that ends in"):
        uplift("build", side)
    with connect(shop.project) as warehouse:
        for folder, columns in zip(said.splitlines()[:-1:3], said.splitlines()[1::3], strict=True):
            name = folder.rpartition(".")[2]
            listed = columns.partition(": ")[2].replace("id", "cast(id as text) as id", 1)
            rows = warehouse.query(f"select {listed} from {shop.schema}_raw.{name}")
            pq.write_table(
                rows.rename_columns([each.upper() for each in rows.column_names]), f"{folder}/data_0.parquet"
            )
    uplift("build", side)
    shop.load(returned=pq.read_table(side / "published" / "uplift_decisions.parquet").select(["unit_id", "action"]))
    with connect(shop.project) as warehouse:
        returned = warehouse.query(f"select * from {shop.schema}_raw.returned order by unit_id")
    assert returned.to_pandas().equals(
        shop.rows("uplift_decisions").sort_values("unit_id", ignore_index=True)[["unit_id", "action"]]
    )

    uplift("freeze", side, "--name", "v1")
    uplift("assign", side, "--round", "r1", "--policy", "v1")
    stores = ("uplift_policy_store", "mail_history", "mail_model")
    before = [query(side, f"from {name} order by all") for name in stores]
    (side / "warehouse.duckdb").unlink()
    uplift("build", side)
    assert all(query(side, f"from {name} order by all").equals(rows) for name, rows in zip(stores, before, strict=True))
    assert set(pq.read_table(side / "published" / "uplift_decisions.parquet")["round"].to_pylist()) == {"r1"}

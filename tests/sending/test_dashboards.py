"""On PostgreSQL, what others have built on the engine's relations outlasts a rebuild."""

import pytest

from tests.engines.servers import postgres_server
from tests.sending.campaign import MAIL, UNITS, Campaign
from uplift_engine.project.connection import open_warehouse

pytestmark = pytest.mark.slow

TRAINED = MAIL | {
    "features": [{"model": "customers", "unit": "id", "static": True, "columns": ["x"]}],
    "audience": {"model": "customers", "unit": "id"},
    "learners": ["linear"],
    "reasons": 1,
}


@pytest.mark.parametrize("models", [{}, {"+materialized": "table"}, {"+materialized": "view"}], ids=str)
def test_views_and_materialised_views_survive(tmp_path_factory, models):
    with postgres_server() as output:
        campaign = Campaign(tmp_path_factory.mktemp("dashboards"), output)
        customers = "{{ config(materialized='table') }} select *, x * 2 as y from {{ source('raw', 'users') }}"
        (campaign.folder / "models" / "customers.sql").write_text(customers)
        campaign.declare({"mail": TRAINED}, models, exports=False)
        campaign.command("build")
        with open_warehouse(campaign.project) as warehouse:
            ours = {name: relation for name, relation in warehouse.relations.items() if name != "customers"}
        boards = (
            f"create view v_{name} as select * from {relation}; create materialized view m_{name} as table {relation};"
            for name, relation in ours.items()
        )
        campaign.execute("".join(boards))

        campaign.command("build")
        y = {"model": "customers", "unit": "id", "static": True, "columns": ["y"]}
        if not models:
            campaign.declare({"mail": TRAINED | {"attributes": [y]}}, exports=False)
            campaign.command("build")
        with open_warehouse(campaign.project) as warehouse:
            found = warehouse.query("select relname::text as name from pg_class")["name"].to_pylist()
            assert {f"{kind}_{name}" for name in ours for kind in "vm"} - set(found) == set()
            assert len(warehouse.query("select * from v_uplift_decisions")) == UNITS

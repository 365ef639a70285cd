"""The demo as a project on any warehouse, with text that SQL or Jinja could mistake for their own."""

import shutil

import numpy as np
import pandas as pd
import yaml

from uplift_engine.paths import DEMO_PROJECT
from uplift_engine.project.connection import open_warehouse
from uplift_engine.project.dbt import Project
from uplift_engine.project.install import install_package

AWKWARD = "'s \\n \"`${env:HOME} {{ 1 }} 100%s?"
ARM, PLAN = f"reminder{AWKWARD}", f"plus{AWKWARD}"
DUCKDB = {"type": "duckdb", "path": "warehouse.duckdb"}

# The demo's customers again, in an experiment with all that the demo lacks.
MAILINGS = """
select
    'customer ' || {{ uplift.as_text('user_id') }} as customer,
    week,
    {{ uplift.in_utc({'sql': uplift.text('2026-03-01 12:00:00'), 'kind': 'time'}, 'Europe/Berlin') }}
        + (week * 7 + user_id % 5) * interval '1' day as sent_at,
    case dose when 0 then 'none' when 1 then 'mail' else 'voucher' end as offer,
    dose,
    case when user_id % 50 > 0 then loyalty end as loyalty,
    loyalty > 0.7 as is_member,
    dose > 0 and user_id % 4 > 0 as was_opened,
    1 + user_id % 2 as stands_for,
    user_id % 11 as visits,
    chance > 0.95 - 0.03 * dose as has_returned,
    'region ' || {{ uplift.as_text('user_id % 3') }} as region,
    cast(date '2025-01-01' + cast(user_id % 300 as integer) * interval '1' day as date) as joined_on,
    case when user_id % 97 > 0 then chance < 0.1 + 0.2 * loyalty + 0.15 * dose * (1 - loyalty) end as bought
from (
    select
        *,
        {{ uplift.unit_hash('offer', 'user_id * 10 + week') }} % 3 as dose,
        {{ uplift.unit_draw('bought', 'user_id * 10 + week') }} as chance
    from {{ ref('sim_customers') }}
    cross join (select 1 as week union all select 2) as weeks
) as mailings
"""

# Purchases as a stream delivers them: timed in milliseconds, under an id of its own, and some of them twice.
PURCHASES = """
select
    customer,
    'account of ' || customer as account,
    customer || ' in ' || {{ uplift.as_text('week') }} as purchase,
    cast(1772366400000 + (week * 7 + 4) * 86400e3 + loyalty * 1e8 as bigint) as bought_at,
    case when customer = 'customer 101' then 1e6 else 10 * week end as amount
from {{ ref('mailings') }}
cross join (select 1 as delivery union all select 2) as deliveries
where (bought or customer = 'customer 101') and (delivery = 1 or loyalty > 0.8)
"""


def demo_experiment():
    settings = yaml.safe_load((DEMO_PROJECT / "dbt_project.yml").read_text())
    demo = settings["vars"]["uplift"]["experiments"]["cart_reminder"]
    # The treated arm's name stays out of the declaration, where dbt would render it.
    del demo["assignments"]["shares"]
    return demo | {"scoring": "sql", "economics": {"value": 40, "cost": 0.05, "budget": 60}}


class Shop:
    def __init__(self, folder, output, experiments, customers=100_000):
        self.folder, self.output, self.customers = folder, output, customers
        shutil.copytree(DEMO_PROJECT / "models" / "shop", folder / "models" / "shop")
        for path in (folder / "models" / "shop").glob("*.sql"):
            sql = path.read_text()
            for word, awkward in (("'reminder'", ARM), ("'plus'", PLAN)):
                escaped = "".join(f"\\u{ord(letter):04x}" for letter in awkward)
                sql = sql.replace(word, f"{{{{ uplift.text('{escaped}') }}}}")
            path.write_text(sql)
        (folder / "models" / "shop" / "mailings.sql").write_text(MAILINGS)
        (folder / "models" / "shop" / "purchases.sql").write_text(PURCHASES)
        profile = {"uplift_project": {"target": "dev", "outputs": {"dev": output}}}
        (folder / "profiles.yml").write_text(yaml.safe_dump(profile))
        self.declare(experiments)
        install_package(self.project)

    def declare(self, experiments):
        settings = yaml.safe_load((DEMO_PROJECT / "dbt_project.yml").read_text())
        settings["vars"] = {"shop_customers": self.customers, "uplift": {"experiments": experiments}}
        (self.folder / "dbt_project.yml").write_text(yaml.safe_dump(settings, sort_keys=False))
        self.project = Project(self.folder)

    def rows(self, name, where="true"):
        with open_warehouse(self.project) as warehouse:
            return warehouse.query(f"select * from {warehouse.relation(name)} where {where}").to_pandas()


def assert_same(found, expected, keys, within=1e-9):
    """Numbers agree closely, and all else exactly."""
    found, expected = (
        rows.drop(columns="built_at", errors="ignore").sort_values(keys, ignore_index=True)
        for rows in (found, expected)
    )
    assert len(expected) > 0
    found, expected = (rows.fillna(np.nan) for rows in (found, expected))
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=within, atol=within)

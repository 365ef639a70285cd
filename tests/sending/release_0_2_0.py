"""Made release_0_2_0.tar.xz: a project and its warehouse, as commit c7ecef6 left them.

Every later release must open that archive, so never write it again. It was run with that commit on the path.
"""

import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from tests.faults.stored_campaign import CAMPAIGN, CUSTOMERS, ORDERS
from tests.support.projects import Shop, uplift

ECONOMICS = CAMPAIGN["economics"] | {"budget": 100}


def write_archive(folder, archive):
    with duckdb.connect() as connection:  # in a format that every supported DuckDB reads
        connection.execute(f"attach '{folder}/warehouse.duckdb' (storage_version 'v1.4.0', block_size 16384)")
    shop = Shop(folder, {"mail": CAMPAIGN | {"economics": ECONOMICS}}, customers=CUSTOMERS)
    shop.load(orders="select 0 as id, date '2025-01-01'::timestamp as ordered_at", loads=loaded("2026-01-01"))
    uplift("build", folder)
    uplift("assign", folder, "--round", "pilot", "--pilot", "--size", 900, "--at", "2026-01-01")
    shop.load(orders=ORDERS, loads=loaded("2026-01-10"))
    uplift("build", folder)
    uplift("freeze", folder, "--name", "v1", "--policy", "targeted")
    uplift("assign", folder, "--round", "test", "--policy", "v1", "--against", "none", "--at", "2026-01-10")
    shop.load(orders=ORDERS, loads=loaded("2026-01-20"))
    shop.declare({"mail": CAMPAIGN | {"economics": ECONOMICS, "policy": {"holdout": 0.05, "frozen": "v1"}}})
    uplift("build", folder)
    with tarfile.open(archive, "w:xz") as packed:
        for path in sorted(folder.iterdir()):
            if path.name not in ("target", "logs", "report.html", ".user.yml"):
                packed.add(path, path.name)


def loaded(day):
    return f"select timestamp '{day}' as loaded_at"


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        write_archive(Path(scratch), Path(sys.argv[1]))

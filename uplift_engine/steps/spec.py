"""What a Python model is told about its experiment and this run."""

import json
from dataclasses import dataclass
from datetime import datetime

from uplift_engine import __version__
from uplift_engine.declaration.plan import Plan
from uplift_engine.engines.rows import Rows
from uplift_engine.errors import UpliftError


@dataclass(frozen=True)
class Spec:
    plan: Plan
    is_retrain_requested: bool
    is_empty_run: bool
    built_at: datetime


def read_spec(rows: Rows) -> Spec:
    [row] = rows.select("plan, is_retrain_requested, is_empty_run, built_at").read().to_pylist()
    if not (plan := Plan.from_json(row["plan"])):
        raise UpliftError(
            f"The uplift dbt package is version {json.loads(row['plan'])['engine_version']} but the engine is "
            f"{__version__}. Run `uplift init`, or install that version of the engine."
        )
    return Spec(**row | {"plan": plan})

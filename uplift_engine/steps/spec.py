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


def dialect_of(plan: Plan) -> str:
    return plan.get("warehouse", "duckdb")


def read_spec(rows: Rows) -> Spec:
    [row] = rows.select("plan, is_retrain_requested, is_empty_run, built_at").read().to_pylist()
    spec = Spec(**row | {"plan": json.loads(row["plan"])})
    if spec.plan["engine_version"] != __version__:
        raise UpliftError(
            f"The uplift dbt package is version {spec.plan['engine_version']} but the engine is {__version__}. "
            "Run `uplift init`, or install that version of the engine."
        )
    return spec

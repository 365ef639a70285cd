"""Stores a policy so that nothing later can alter it."""

import json
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa

from uplift_engine.conventions import POLICY_FORMAT
from uplift_engine.declaration.decisions import policy_name
from uplift_engine.declaration.plan import Plan
from uplift_engine.engines.base import Warehouse
from uplift_engine.errors import UpliftError
from uplift_engine.learners import storage
from uplift_engine.project.connection import POLICY_STORE
from uplift_engine.project.withdrawal import has_finished
from uplift_engine.sql import quote, text


@dataclass(frozen=True)
class FrozenPolicy:
    """`settings` holds the `rule`, its `economics` and `pieces`, and all `policies` as they were valued then."""

    name: str
    settings: dict[str, Any]
    stored_model: bytes | None

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> FrozenPolicy:
        if row["format_version"] > POLICY_FORMAT:
            raise UpliftError(f"The policy {row['name']} was frozen by a later release. Upgrade uplift-engine.")
        return cls(row["name"], json.loads(row["settings"]), row["stored_model"])


def read_frozen(warehouse: Warehouse, experiment: str, name: str) -> FrozenPolicy:
    table = warehouse.relation(POLICY_STORE)
    for row in warehouse.query(
        f"select * from {table} where experiment = ? and name = ?", experiment, name
    ).to_pylist():
        return FrozenPolicy.from_row(row)
    names = warehouse.query(f"select name from {table} where experiment = ? order by frozen_at", experiment)["name"]
    mend = f"Choose from {', '.join(names.to_pylist())}." if len(names) else "Run `uplift freeze` first."
    raise UpliftError(f"{experiment} has no frozen policy {name!r}. {mend}")


def freeze_policy(warehouse: Warehouse, plan: Plan, name: str, policy: str | None = None) -> FrozenPolicy:
    """Freezes one row of `uplift_policy`; by default the one that the declaration follows."""
    try:
        policy_name(name)
    except ValueError as error:
        raise UpliftError(f"{error}.") from None
    experiment, table = plan.name, warehouse.relation(POLICY_STORE)
    if warehouse.query(f"select 1 from {table} where experiment = ? and name = ?", experiment, name):
        raise UpliftError(f"{experiment} already has a frozen policy {name!r}, which cannot change. Choose a new name.")

    def step(name: str) -> str:
        return warehouse.relation(f"{experiment}_{name}")

    policies = _valued_policies(warehouse, plan)
    rule = _chosen(policies, policy or plan.policy.follow)
    value = plan.economics.value or 1
    worth = quote(value) if isinstance(value, str) else value
    if any(each.kind == "other" for each in plan.further):
        rule["outcomes"] = _part(
            warehouse, step("policy"), "policy_outcomes", f"policy = {text(rule['policy'])}", "outcome"
        )
    further = [each for each in plan.for_macros()["further"] if each["is_learned"]]
    for each in further:
        own = f"outcome_name = {text(each['name'])}"
        each["pieces"] = _part(warehouse, step("evaluation"), "outcome_pieces", own)
        if each["kind"] == "other" and plan.other_outcomes[each["name"]].is_guardrail:
            each["misses"] = _part(warehouse, step("evaluation"), "guardrail_misses", own, "outcome_name")
    settings = {
        "rule": rule,
        "policies": policies,
        "economics": plan.economics.model_dump(mode="json"),
        "pieces": _part(warehouse, step("evaluation"), "score_pieces"),
        "further": further,
        "doses": grid_doses(warehouse, plan) if plan.assignments.dose else None,
        "score_column": None if plan.trains else rule["model"],
        "profit_variance": warehouse.query(f"select var_pop({worth} * outcome) from {step('frame')}")[0][0].as_py(),
    }
    stored_model = None
    if plan.trains:
        artifacts = f"select model, artifact from {step('model')} where model_version = ?"
        stored = {
            row["model"]: row["artifact"] for row in warehouse.query(artifacts, rule["model_version"]).to_pylist()
        }
        stored_model = stored[rule["model"]]
        if further:
            others = {each["model"]: storage.restore(stored[each["model"]]) for each in further}
            stored_model = storage.dump(replace(storage.restore(stored_model), further=others))
    row = {
        "experiment": experiment,
        "name": name,
        **{key: rule[key] for key in ("policy", "model", "model_version")},
        "frozen_at": datetime.now(UTC).replace(tzinfo=None),
        "format_version": POLICY_FORMAT,
        "settings": json.dumps(settings, default=float),
        "stored_model": stored_model,
        "outcome": json.dumps(plan.for_macros()["outcome"]),
    }
    warehouse.write(table, pa.Table.from_pylist([row], warehouse.query(f"select * from {table} limit 0").schema))
    return FrozenPolicy.from_row(row)


def grid_doses(warehouse: Warehouse, plan: Plan) -> list[dict[str, Any]]:
    """From the lowest, which is the control."""
    return warehouse.query(
        f"select distinct arm, dose from {warehouse.relation(plan.name + '_dose_grid')} order by dose"
    ).to_pylist()


def _part(
    warehouse: Warehouse, table: str, part: str, where: str = "true", order: str = "option, piece"
) -> list[dict[str, Any]]:
    rows = warehouse.query(f"select * from {table} where part = ? and {where} order by {order}", part).to_pylist()
    return [{key: x for key, x in row.items() if x is not None and key not in ("part", "built_at")} for row in rows]


def require_current(warehouse: Warehouse, plan: Plan) -> datetime:
    """When the experiment's last run began, provided that it ran today's declaration to the end."""
    spec = warehouse.query(f"select plan, built_at from {warehouse.relation(plan.name + '_spec')}").to_pylist()
    if not spec or json.loads(spec[0]["plan"])["declaration_hash"] != plan.declaration_hash:
        raise UpliftError(f"The declaration of {plan.name} has changed since it was built. Run `uplift build` first.")
    if not has_finished(warehouse, plan.name):
        raise UpliftError(
            f"The last run of {plan.name} failed or did not finish. Run `uplift build`, which names what stops it."
        )
    return spec[0]["built_at"]


def _valued_policies(warehouse: Warehouse, plan: Plan) -> list[dict[str, Any]]:
    began_at = require_current(warehouse, plan)
    policies = sorted(warehouse.read("uplift_policy", plan.name).to_pylist(), key=lambda row: row["policy"])
    if not policies:
        raise UpliftError(f"{plan.name} has no policy yet. See `uplift_checks` for what it is waiting for.")
    if any(row.pop("built_at") < began_at for row in policies):
        raise UpliftError(f"The last run of {plan.name} did not reach its policy. Run `uplift build` first.")
    return policies


def _chosen(policies: list[dict[str, Any]], name: str) -> dict[str, Any]:
    for row in policies:
        if row["policy"] == name or (name == "recommended" and row["is_recommended"]):
            return row
    raise UpliftError(f"There is no policy {name!r}. Choose from {', '.join(row['policy'] for row in policies)}.")

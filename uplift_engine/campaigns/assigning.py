"""Draws one round for the audience, and adds it to the history."""

import json
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from statistics import NormalDist
from typing import Any

import pyarrow as pa

from uplift_engine.campaigns.freezing import FrozenPolicy, read_frozen, require_current
from uplift_engine.campaigns.publishing import publish_round
from uplift_engine.declaration.plan import Plan
from uplift_engine.engines.base import Warehouse
from uplift_engine.engines.engine import engines
from uplift_engine.engines.rows import Rows
from uplift_engine.errors import UpliftError
from uplift_engine.files.exporting import withdraw_exported_list
from uplift_engine.project.connection import POLICY_STORE, open_warehouse
from uplift_engine.project.dbt import Project
from uplift_engine.sql import text
from uplift_engine.steps.scoring import frozen_models, scored

FORMAT_VERSION = 1
_ENROLLED = "cohort in ('policy', 'comparator', 'exploration')"


@dataclass(frozen=True)
class Round:
    name: str
    policy: str | None = None  # a frozen policy's name; a pilot has none
    against: str | None = None  # makes it a confirmation: best, all, or a blanket policy's name
    only_picked: bool = False
    size: int | None = None
    power: float = 0.8
    at: datetime | None = None  # in UTC
    is_dry_run: bool = False


@dataclass(frozen=True)
class DrawnRound:
    counts: list[dict[str, Any]]  # cohort, action, units, expected_cost
    features_as_of: datetime
    comparator: str | None
    enrolled: int
    needed: int | None  # enrolled units that give the power; None where the policy promises no advantage


def assign_round(project: Project, plan: Plan, wanted: Round) -> DrawnRound:
    if plan.assignments.dose:
        raise UpliftError(f"{plan.name} has a dose, and only arms can be assigned. Export uplift_decisions instead.")
    with open_warehouse(project) as warehouse:
        assigned_at = _checked_time(warehouse, plan, wanted)
        frozen = read_frozen(warehouse, plan.name, wanted.policy) if wanted.policy else None
    comparator = _comparator(frozen, wanted.against) if frozen and wanted.against else None
    position = frozen.settings["policies"].index(comparator) if frozen and comparator else None
    call = f"{{{{ uplift.round_tables({plan.name!r}, {frozen and frozen.name!r}, {position}) }}}}"
    tables = json.loads(project.invoke("compile", "--inline", call).results[0].node.compiled_code)

    design = {
        "round": wanted.name,
        "assigned_at": assigned_at,
        "format_version": FORMAT_VERSION,
        "control": plan.assignments.control,
        "exploration": float(plan.policy.exploration if frozen else 1),
        "only_picked": wanted.only_picked,
        "compares": comparator is not None,
        "compares_with_none": comparator is not None and comparator["kind"] == "none",
    }
    with open_warehouse(project) as warehouse:
        _supply_inputs(warehouse, plan, frozen)
        enrolled = _draw(warehouse, tables, design | {"enrolment": 1.0})
        if not enrolled:
            raise UpliftError("Nobody in the audience can be enrolled. Check the audience and `economics.eligible`.")
        needed = _needed(warehouse, frozen, comparator, wanted.power) if frozen and comparator else None
        if wanted.size and wanted.size < enrolled:
            enrolled = _draw(warehouse, tables, design | {"enrolment": wanted.size / enrolled})
        _require_separate_windows(warehouse, plan, assigned_at, wanted.policy)
        _require_within_limits(warehouse, enrolled, plan.assignments.control)
        counts = "select cohort, action, count(*) as units, sum(expected_cost) as expected_cost from uplift_round"
        drawn = DrawnRound(
            warehouse.query(f"{counts} group by cohort, action order by cohort, action").to_pylist(),
            _one(warehouse, "select max(as_of) from uplift_round"),
            comparator["policy"] if comparator else None,
            enrolled,
            needed,
        )
        if wanted.is_dry_run:
            return drawn
        _append(project, warehouse, plan, wanted, assigned_at)
    try:
        publish_round(project, plan.name, wanted.name)
    except UpliftError as error:
        raise UpliftError(f"The round is recorded, but not yet published. Run `uplift build`.\n{error}") from None
    return drawn


def _one(warehouse: Warehouse, sql: str, *parameters: Any) -> Any:
    return warehouse.query(sql, *parameters)[0][0].as_py()


def _checked_time(warehouse: Warehouse, plan: Plan, wanted: Round) -> datetime:
    name = plan.name
    if not plan.audience:
        raise UpliftError(f"{name} has nobody to assign. Declare its `audience`, then run `uplift build`.")
    if plan.assignments.cluster:
        raise UpliftError(
            f"{name} is randomised by cluster, but this draws units. Declare one whose unit is the cluster."
        )
    _require_new(warehouse, plan, wanted)
    require_current(warehouse, plan)
    as_of = _one(warehouse, f"select max(as_of) from {warehouse.relation(f'{name}_audience')}")
    now = datetime.now(UTC).replace(tzinfo=None)
    if as_of is None:
        raise UpliftError(f"The audience of {name} is empty. Fill it, then run `uplift build`.")
    if not as_of <= (wanted.at or now) <= now:
        raise UpliftError(f"--at must lie between the time of the audience's features, {as_of} UTC, and now.")
    return wanted.at or now


def _require_separate_windows(warehouse: Warehouse, plan: Plan, assigned_at: datetime, policy: str | None) -> None:
    """One outcome cannot count for two rounds, and no round can be taken back."""
    name = plan.name
    stored = warehouse.query(f"select name, outcome from {warehouse.relation(POLICY_STORE)} where experiment = ?", name)
    frozen = {row["name"]: json.loads(row["outcome"])["window_days"] for row in stored.to_pylist() if row["outcome"]}

    def window(version: str | None) -> timedelta:
        return timedelta(max(frozen.get(version) or 0, plan.outcome.window_days or 0))

    if not (longest := max(map(window, [None, *frozen]))):
        return
    overlapping = warehouse.query(f"""
        select policy_version, max(assigned_at) as last_at, count(distinct unit_id) as units
        from (
            select unit_id, assigned_at, policy_version from {warehouse.relation(f"{name}_history")} where {_ENROLLED}
            union all
            select cast(unit_id as text), assigned_at, null from {warehouse.relation(f"{name}_units")}
            where uplift_exclusion is null
        ) as earlier
        where assigned_at > ? and assigned_at < ? and unit_id in (select unit_id from uplift_round where {_ENROLLED})
        group by policy_version""", assigned_at - longest, assigned_at + window(policy))  # fmt: skip
    ends = [(row["last_at"] + window(row["policy_version"]), row["units"]) for row in overlapping.to_pylist()]
    until, units = max(ends, default=(assigned_at, 0))
    if until > assigned_at:
        raise UpliftError(
            f"Nothing was assigned: for {units:,} of these units, an earlier outcome window is open until {until} UTC, "
            "and one outcome cannot count twice. Assign from then on, or leave those units out of the audience."
        )


def _require_new(warehouse: Warehouse, plan: Plan, wanted: Round) -> None:
    history = warehouse.relation(f"{plan.name}_history")
    if _one(warehouse, f"select count(*) from {history} where round = ?", wanted.name):
        raise UpliftError(f"The round {wanted.name!r} is already in {plan.name}_history. Read it, or name a new one.")


def _comparator(frozen: FrozenPolicy, against: str) -> dict[str, Any]:
    rule = frozen.settings["rule"]
    blankets = {row["policy"]: row for row in frozen.settings["policies"] if row["kind"] in ("none", "all", "random")}
    treating_all = [row for row in blankets.values() if row["kind"] == "all"]
    short = {
        "best": "none" if rule["best_blanket"] == rule["policy"] else rule["best_blanket"],
        "all": max(treating_all, key=lambda row: row["profit_per_unit"])["policy"],
    }
    name = short.get(against, against)
    if name not in blankets or name == rule["policy"]:
        others = ", ".join(other for other in blankets if other != rule["policy"])
        raise UpliftError(
            f"{frozen.name} is {rule['policy']}, and cannot be compared with {name!r}. Choose --against {others}."
        )
    return blankets[name]


def _supply_inputs(warehouse: Warehouse, plan: Plan, frozen: FrozenPolicy | None) -> None:
    control, register = plan.assignments.control, warehouse.register
    if frozen:
        shares = dict.fromkeys([control, *(piece["arm"] for piece in frozen.settings["pieces"])], 1.0)
        if engines()[warehouse.dialect].runs_python:  # the others score in SQL
            reader = replace(warehouse, connection=warehouse.connection.cursor())  # one connection cannot do both
            audience = Rows(reader, f"select * from {warehouse.relation(plan.name + '_audience')}")
            register("uplift_streamed_scores", scored(audience, frozen_models(frozen.stored_model)))
            warehouse.hold("uplift_round_scores", "select * from uplift_streamed_scores")
    else:
        shares = _pilot_shares(warehouse, plan)
    register("uplift_round_arms", pa.table({"arm": list(shares), "share": list(shares.values())}))


def _pilot_shares(warehouse: Warehouse, plan: Plan) -> dict[str, float]:
    assignments = plan.assignments
    if assignments.shares:
        return assignments.shares
    units = warehouse.relation(f"{plan.name}_units")
    logged = warehouse.query(f"select distinct arm from {units} where uplift_exclusion is null")["arm"]
    named = [assignments.control, *assignments.arms, *logged.to_pylist(), *plan.economics.cost]
    arms = {arm.lower(): arm for arm in reversed(named) if arm != "*"}
    if len(arms) < 2:
        raise UpliftError(
            "A pilot needs the arms' names. Declare `assignments.shares`, or each arm's `economics.cost`."
        )
    return dict.fromkeys(arms.values(), 1.0)


def _draw(warehouse: Warehouse, tables: dict[str, str], design: dict[str, Any]) -> int:
    """Fills the temporary table `uplift_round`, and counts its enrolled units."""
    warehouse.register("uplift_round_design", pa.Table.from_pylist([design]))
    for name, select in tables.items():
        warehouse.hold(name, select)
    return _one(warehouse, f"select count(*) from uplift_round where {_ENROLLED}")


def _needed(warehouse: Warehouse, frozen: FrozenPolicy, comparator: dict[str, Any], power: float) -> int | None:
    from uplift_engine.expressions.policy.confirmation import confirmation_size

    is_compared = "cohort in ('policy', 'comparator') and policy_action <> comparator_action"
    [counts] = warehouse.query(f"""
        select avg((policy_action <> comparator_action)::int) filter (where cohort <> 'holdout') as differing_share,
            count(*) filter (where {_ENROLLED}) as enrolled, count(*) filter (where {is_compared}) as compared
        from uplift_round""").to_pylist()
    if not counts["compared"]:
        raise UpliftError(
            f"{frozen.name} and {comparator['policy']} treat this audience alike. Choose another --against."
        )
    advantage = frozen.settings["rule"]["profit_per_unit"] - comparator["profit_per_unit"]
    if advantage <= 0:
        return None
    given = {
        "advantage": advantage,
        "variance": frozen.settings["profit_variance"],
        "power_z": NormalDist().inv_cdf(power),
    }
    given["differing_share"] = counts["differing_share"]
    size = _one(warehouse, "select " + confirmation_size.sql(**{key: f"{x}::double" for key, x in given.items()}))
    return round(size * counts["differing_share"] * counts["enrolled"] / counts["compared"])


def _require_within_limits(warehouse: Warehouse, enrolled: int, control: str) -> None:
    uses = {
        "be expected to cost": ("sum(expected_cost)", "uplift_budget", "the budget"),
        "treat": (
            f"count(*) filter (where action <> {text(control)})",
            "uplift_max_count",
            "the limit",
        ),
    }
    for verb, (total, limit_column, noun) in uses.items():
        used, limit = (_one(warehouse, f"select {each} from uplift_round") for each in (total, f"max({limit_column})"))
        if limit is not None and used > limit * (1 + 1e-9):
            raise UpliftError(
                f"Nothing was assigned: the round would {verb} {used:,.6g}, and {noun} is {limit:,.6g}. "
                f"Enrol fewer units, as with --size {int(0.9 * enrolled * limit / used)}."
            )


def _append(project: Project, warehouse: Warehouse, plan: Plan, wanted: Round, assigned_at: datetime) -> None:
    history = warehouse.relation(f"{plan.name}_history")
    drawn = warehouse.query("select * from uplift_round limit 0").column_names
    columns = [name for name in drawn if name not in ("uplift_budget", "uplift_max_count")]
    with warehouse.transaction(history):  # another round may have been recorded while this one was drawn
        _require_new(warehouse, plan, wanted)
        _require_separate_windows(warehouse, plan, assigned_at, wanted.policy)
        withdraw_exported_list(project)
        warehouse.extend(history, "uplift_round", columns)
        warehouse.truncate(warehouse.relation(f"{plan.name}_decisions"))  # until it is rebuilt from this round

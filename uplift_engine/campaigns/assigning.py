"""Draws one round for the audience, and adds it to the history."""

import json
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from statistics import NormalDist
from typing import Any

import pyarrow as pa

from uplift_engine.campaigns.freezing import FrozenPolicy, grid_doses, read_frozen, require_current
from uplift_engine.campaigns.publishing import publish_round
from uplift_engine.campaigns.rivals import require_no_new_round, rival_histories
from uplift_engine.campaigns.windows import ENROLLED, open_windows
from uplift_engine.declaration.plan import Plan
from uplift_engine.engines.base import Warehouse
from uplift_engine.engines.engine import engines
from uplift_engine.engines.rows import Rows
from uplift_engine.engines.translation import translate_text
from uplift_engine.errors import UpliftError
from uplift_engine.files.exporting import withdraw_exported_list
from uplift_engine.project.connection import open_warehouse
from uplift_engine.project.dbt import Project
from uplift_engine.project.macros import Macros
from uplift_engine.steps.prices import prices_of
from uplift_engine.steps.scoring import frozen_models, scored

FORMAT_VERSION = 1
_PRICES = "uplift_round_prices"
_LONGEST_RUN = timedelta(hours=12)  # by which a scheduler's time may lie before the run that it started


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
    with open_warehouse(project) as warehouse:
        assigned_at = _checked_time(warehouse, plan, wanted)
        frozen = read_frozen(warehouse, plan.name, wanted.policy) if wanted.policy else None
        shares, rivals = _arm_shares(warehouse, plan, frozen), rival_histories(warehouse, plan)
    comparator = _comparator(frozen, wanted.against) if frozen and wanted.against else None
    position = frozen.settings["policies"].index(comparator) if frozen and comparator else None
    call = f"{{{{ uplift.round_tables({plan.name!r}, {frozen and frozen.name!r}, {position}) }}}}"
    tables = json.loads(project.invoke("compile", "--inline", call).results[0].node.compiled_code)

    design = {
        "round": wanted.name,
        "assigned_at": assigned_at,
        "format_version": FORMAT_VERSION,
        "control": next(iter(shares)),
        "exploration": float(plan.policy.exploration if frozen else 1),
        "only_picked": wanted.only_picked,
        "compares": comparator is not None,
        "compares_with_none": comparator is not None and comparator["kind"] == "none",
    }
    with open_warehouse(project) as warehouse:
        waiting = open_windows(warehouse, plan, assigned_at, wanted.policy)
        warehouse.hold("uplift_round_waiting", translate_text(waiting, warehouse.dialect))
        warehouse.register("uplift_round_arms", pa.table({"arm": list(shares), "share": list(shares.values())}))
        _supply_scores(warehouse, plan, frozen)
        enrolled = _draw(warehouse, tables, design | {"enrolment": 1.0})
        if not enrolled:
            _require_closed_windows(warehouse, waiting, "cohort = 'window_open'")
            raise UpliftError(
                "Nobody in the audience can be enrolled. Check the audience, `economics.eligible` and `contact_cap`."
            )
        needed = _needed(warehouse, frozen, comparator, wanted.power) if frozen and comparator else None
        if wanted.size and wanted.size < enrolled:
            enrolled = _draw(warehouse, tables, design | {"enrolment": wanted.size / enrolled})
        _require_within_limits(warehouse, enrolled)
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
        _append(project, warehouse, plan, wanted, waiting, rivals)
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
    earliest = as_of if plan.audience.as_of else as_of - _LONGEST_RUN
    if not earliest <= (wanted.at or now) <= now:
        raise UpliftError(f"--at must lie between {earliest} UTC and now: the audience's features are of {as_of} UTC.")
    return wanted.at or now


def _require_closed_windows(warehouse: Warehouse, waiting: str, among: str) -> None:
    drawn = f"unit_id in (select unit_id from uplift_round where {among})"
    [found] = warehouse.query(
        f"select count(*) as units, max(until) as until from ({waiting}) as waiting where {drawn}"
    ).to_pylist()
    if found["units"]:
        raise UpliftError(
            f"Nothing was assigned: for {found['units']:,} of these units, an earlier outcome window is open until "
            f"{found['until']} UTC, and one outcome cannot count twice. Assign from then on."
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


def _supply_scores(warehouse: Warehouse, plan: Plan, frozen: FrozenPolicy | None) -> None:
    """Unless they come from SQL."""
    audience = f"select * from {warehouse.relation(plan.name + '_audience')}"
    if frozen and engines()[warehouse.dialect].runs_python:
        reader = replace(warehouse, connection=warehouse.connection.cursor())  # one connection cannot do both
        warehouse.register("uplift_streamed_scores", scored(Rows(reader, audience), frozen_models(frozen.stored_model)))
        warehouse.hold("uplift_round_scores", "select * from uplift_streamed_scores")
    elif frozen and plan.assignments.dose:
        scores = scored(Rows(warehouse, audience), frozen_models(frozen.stored_model))
        warehouse.register("uplift_round_scores", scores if isinstance(scores, pa.Table) else scores.read_all())


def _arm_shares(warehouse: Warehouse, plan: Plan, frozen: FrozenPolicy | None) -> dict[str, float]:
    """What exploration draws from. The control comes first."""
    assignments = plan.assignments
    if assignments.dose:
        if not (doses := frozen.settings["doses"] if frozen else grid_doses(warehouse, plan)):
            raise UpliftError(
                f"{plan.name} has no doses to draw from until it has learned from some. "
                "Declare them as arms for a first pilot."
            )
        return dict.fromkeys((dose["arm"] for dose in doses), 1.0)
    if frozen:
        return dict.fromkeys([assignments.control, *(piece["arm"] for piece in frozen.settings["pieces"])], 1.0)
    if assignments.shares:
        return {assignments.control: 0.0} | assignments.shares
    units = warehouse.relation(f"{plan.name}_units")
    logged = warehouse.query(f"select distinct arm from {units} where uplift_exclusion is null")["arm"]
    named = [assignments.control, *assignments.arms, *logged.to_pylist(), *plan.economics.cost]
    arms = {arm.lower(): arm for arm in reversed(named) if arm != "*"}
    if len(arms) < 2:
        raise UpliftError(
            "A pilot needs the arms' names. Declare `assignments.shares`, or each arm's `economics.cost`."
        )
    return dict.fromkeys([assignments.control, *arms.values()], 1.0)


def _draw(warehouse: Warehouse, tables: dict[str, str], design: dict[str, Any]) -> int:
    """Fills the temporary table `uplift_round`, and counts its enrolled units."""
    warehouse.register("uplift_round_design", pa.Table.from_pylist([design]))
    for name, select in tables.items():
        warehouse.hold("uplift_round_bids" if name == _PRICES else name, select)
        if name == _PRICES:
            warehouse.register(name, prices_of({"": Rows(warehouse, "select * from uplift_round_bids")}))
    return _one(warehouse, f"select count(*) from uplift_round where {ENROLLED}")


def _needed(warehouse: Warehouse, frozen: FrozenPolicy, comparator: dict[str, Any], power: float) -> int | None:
    is_compared = "cohort in ('policy', 'comparator') and policy_action <> comparator_action"
    [counts] = warehouse.query(f"""
        select avg((policy_action <> comparator_action)::int) filter (where cohort <> 'holdout') as differing_share,
            count(*) filter (where {ENROLLED}) as enrolled, count(*) filter (where {is_compared}) as compared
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
    size = _one(
        warehouse, "select " + Macros().confirmation_size_formula(**{key: f"{x}::double" for key, x in given.items()})
    )
    return round(size * counts["differing_share"] * counts["enrolled"] / counts["compared"])


def _require_within_limits(warehouse: Warehouse, enrolled: int) -> None:
    passed = (
        "select * from uplift_round_usage where used > bound + abs(bound) * 1e-9 order by bound / used, name, level"
    )
    for row in warehouse.query(passed).to_pylist():
        verb = (
            "be expected to cost"
            if row["name"].startswith("budget")
            else "treat"
            if row["name"].startswith("max_count")
            else "risk"
        )
        noun = {"budget": "the budget", "max_count": "the limit"}.get(
            row["name"], f"the {row['name']} {row['level']}".strip()
        )
        raise UpliftError(
            f"Nothing was assigned: the round would {verb} {row['used']:,.6g}, and {noun} is {row['bound']:,.6g}. "
            f"Enrol fewer units, as with --size {max(int(0.9 * enrolled * row['bound'] / row['used']), 1)}."
        )


def _append(
    project: Project, warehouse: Warehouse, plan: Plan, wanted: Round, waiting: str, rivals: dict[str, int]
) -> None:
    history = warehouse.relation(f"{plan.name}_history")
    columns = warehouse.query("select * from uplift_round limit 0").column_names
    with warehouse.transaction(history, *rivals):  # another round may have been recorded while this one was drawn
        require_no_new_round(warehouse, rivals)
        _require_new(warehouse, plan, wanted)
        _require_closed_windows(warehouse, waiting, ENROLLED)
        withdraw_exported_list(project)
        warehouse.extend(history, "uplift_round", columns)
        warehouse.truncate(warehouse.relation(f"{plan.name}_decisions"))  # until it is rebuilt from this round

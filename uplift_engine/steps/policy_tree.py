"""The dbt Python model that grows an experiment's policy tree."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from uplift_engine.declaration.plan import Plan
from uplift_engine.engines.rows import Rows
from uplift_engine.engines.translation import translate_text
from uplift_engine.learners.policy_tree import policy_tree
from uplift_engine.sql import quote
from uplift_engine.steps.python_step import python_step
from uplift_engine.steps.spec import read_spec

_TREE = pa.schema({"rule_sql": pa.string(), "held_out_sql": pa.string(), "declaration_hash": pa.string()})


@python_step(_TREE)
def grow_tree(spec: Rows, evaluation: Rows, frame: Rows, audience: Rows | None = None) -> pa.Table:
    """`held_out_sql` is evaluated in the tree's place: each fold's own tree, grown on scores made without the fold."""
    plan = read_spec(spec).plan
    own = ", ".join(
        f"sampled.{name} as uplift_{name}" for name in ("fold", "arm", "gain", "cost", "sampling_weight", "is_eligible")
    )
    features = ", ".join(f"frame.{quote(name)}" for name in plan.feature_names)
    sample = frame.query(f"""
        select sampled.unit_id || '|' || sampled.round as uplift_unit, {own}, {features}
        from ({evaluation.where("part = 'tree_sample'").sql}) as sampled
        inner join frame on cast(frame.unit_id as text) = sampled.unit_id and frame.round = sampled.round""")
    rows = sample.filter(sample["uplift_is_eligible"])
    rows = rows.sort_by([("uplift_unit", "ascending"), ("uplift_arm", "ascending")])
    if not len(rows):
        return _TREE.empty_table()
    limits = _limits(plan, audience or frame, len(rows) / len(sample))
    rule, folds = _rule(plan, rows, limits), sorted(rows["uplift_fold"].drop_null().unique().to_pylist())
    trees = {fold: _rule(plan, rows.filter(pc.field("uplift_fold") == fold), limits) for fold in folds}
    held_out = (
        f"case fold {' '.join(f'when {fold} then {tree}' for fold, tree in trees.items())} end" if trees else rule
    )
    rules = ([translate_text(each, plan.warehouse)] for each in (rule, held_out))
    return pa.table([*rules, [plan.declaration_hash]], schema=_TREE)


def _limits(plan: Plan, listed: Rows, eligible_share: float) -> tuple[float | None, float | None]:
    """The budget and the count for each eligible unit."""
    economics = plan.economics
    if not (economics.budget or economics.max_count or economics.max_share):
        return None, None
    units = listed.query("select count(distinct unit_id) as units from frame")["units"][0].as_py()
    units = max(units * (1 - plan.policy.holdout), 1)
    count = min(filter(None, (economics.max_count, (economics.max_share or 0) * units)), default=None)
    return economics.budget and economics.budget / units / eligible_share, count and count / units / eligible_share


def _rule(plan: Plan, rows: pa.Table, limits: tuple[float | None, float | None]) -> str:
    _, first_rows, unit = np.unique(rows["uplift_unit"].to_numpy(), return_index=True, return_inverse=True)
    arms, arm = np.unique(rows["uplift_arm"].to_numpy(), return_inverse=True)
    weight = rows["uplift_sampling_weight"].to_numpy()

    def by_action(amount: Any) -> np.ndarray:
        matrix = np.zeros((len(first_rows), len(arms) + 1))
        matrix[unit, arm + 1] = amount * weight / weight.mean()
        return matrix

    gain = by_action(rows["uplift_gain"].to_numpy())
    used = zip(limits, (rows["uplift_cost"].to_numpy(), 1), strict=True)
    usage = np.array([by_action(amount) / limit / len(gain) for limit, amount in used if limit])
    usage = usage.reshape(-1, *gain.shape)
    features = rows.select(plan.feature_names).take(first_rows)
    actions = [plan.assignments.control, *arms]
    return policy_tree(features, actions, gain, usage, plan.policy.tree_depth, "duckdb")

"""The dbt Python model that grows an experiment's policy tree."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from uplift_engine.declaration.plan import Plan
from uplift_engine.engines.rows import Rows
from uplift_engine.expressions.dialects import translate_text
from uplift_engine.learners.policy_tree import policy_tree
from uplift_engine.steps.python_step import python_step
from uplift_engine.steps.spec import read_spec

_TREE = pa.schema({"rule_sql": pa.string(), "held_out_sql": pa.string(), "declaration_hash": pa.string()})


@python_step(_TREE)
def grow_tree(spec: Rows, tree_sample: Rows) -> pa.Table:
    """`held_out_sql` is judged in the tree's place: each fold's own tree, grown on scores made without the fold."""
    plan = read_spec(spec).plan
    rows = tree_sample.read().sort_by([("uplift_unit", "ascending"), ("uplift_arm", "ascending")])
    if not len(rows):
        return _TREE.empty_table()
    rule, folds = _rule(plan, rows), sorted(rows["uplift_fold"].drop_null().unique().to_pylist())
    trees = {fold: _rule(plan, rows.filter(pc.field("uplift_fold") == fold)) for fold in folds}
    held_out = (
        f"case fold {' '.join(f'when {fold} then {tree}' for fold, tree in trees.items())} end" if trees else rule
    )
    rules = ([translate_text(each, plan.warehouse)] for each in (rule, held_out))
    return pa.table([*rules, [plan.declaration_hash]], schema=_TREE)


def _rule(plan: Plan, rows: pa.Table) -> str:
    _, first_rows, unit = np.unique(rows["uplift_unit"].to_numpy(), return_index=True, return_inverse=True)
    arms, arm = np.unique(rows["uplift_arm"].to_numpy(), return_inverse=True)

    def by_action(amount: Any) -> np.ndarray:
        matrix = np.zeros((len(first_rows), len(arms) + 1))
        matrix[unit, arm + 1] = amount
        return matrix

    gain = by_action(rows["uplift_gain"].to_numpy())
    limits = [  # for each eligible unit
        (rows["uplift_budget"][0].as_py(), rows["uplift_cost"].to_numpy()),
        (rows["uplift_max_count"][0].as_py(), 1),
    ]
    usage = np.array([by_action(amount) / limit / len(gain) for limit, amount in limits if limit])
    usage = usage.reshape(-1, *gain.shape)
    features = rows.select(plan.feature_names).take(first_rows)
    actions = [plan.assignments.control, *arms]
    return policy_tree(features, actions, gain, usage, plan.policy.tree_depth, "duckdb")

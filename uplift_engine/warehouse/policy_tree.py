"""The dbt Python model that grows an experiment's policy tree."""

from typing import Any

import numpy as np
import pyarrow as pa

from uplift_engine.expressions.dialects import translate_text
from uplift_engine.policy.tree import policy_tree
from uplift_engine.warehouse.python_step import python_step
from uplift_engine.warehouse.rows import Rows
from uplift_engine.warehouse.spec import dialect_of, read_spec

_TREE = pa.schema({"rule_sql": pa.string(), "declaration_hash": pa.string()})


@python_step(_TREE)
def grow_tree(spec: Rows, tree_sample: Rows) -> pa.Table:
    plan = read_spec(spec).plan
    rows = tree_sample.read().sort_by([("uplift_unit", "ascending"), ("uplift_arm", "ascending")])
    if not len(rows):
        return _TREE.empty_table()
    return pa.table([[translate_text(_rule(plan, rows), dialect_of(plan))], [plan["declaration_hash"]]], schema=_TREE)


def _rule(plan: dict[str, Any], rows: pa.Table) -> str:
    _, first_rows, unit = np.unique(rows["uplift_unit"].to_numpy(), return_index=True, return_inverse=True)
    arms, arm = np.unique(rows["uplift_arm"].to_numpy(), return_inverse=True)

    def by_action(amount: Any) -> np.ndarray:
        matrix = np.zeros((len(first_rows), len(arms) + 1))
        matrix[unit, arm + 1] = amount
        return matrix

    gain = by_action(rows["uplift_gain"].to_numpy())
    limits = [
        (rows["uplift_budget"][0].as_py(), rows["uplift_cost"].to_numpy()),
        (rows["uplift_max_count"][0].as_py(), 1),
    ]
    usage = np.array([by_action(amount) / limit for limit, amount in limits if limit]).reshape(-1, *gain.shape)
    features = rows.select(plan["features"]).take(first_rows)
    actions = [plan["assignments"]["control"], *arms]
    return policy_tree(features, actions, gain, usage, plan["policy"]["tree_depth"], "duckdb")

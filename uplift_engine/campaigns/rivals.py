"""Under a contact cap, two rounds that are drawn at once would each take units that the other has taken."""

from uplift_engine.declaration.plan import Plan
from uplift_engine.engines.base import Warehouse
from uplift_engine.errors import UpliftError


def rival_histories(warehouse: Warehouse, plan: Plan) -> dict[str, int]:
    """Each competing experiment's history, and its rows now."""
    models = (f"{name}_history" for name in plan.rivals)
    histories = [
        warehouse.relation(model) for model in models if model in warehouse.relations and warehouse.is_built(model)
    ]
    return {history: _rows(warehouse, history) for history in histories}


def require_no_new_round(warehouse: Warehouse, histories: dict[str, int]) -> None:
    for history, rows in histories.items():
        if _rows(warehouse, history) != rows:
            raise UpliftError(
                f"Nothing was assigned: {history} gained a round while this one was drawn, "
                "and the two could pass the contact cap. Run this again."
            )


def _rows(warehouse: Warehouse, history: str) -> int:
    return warehouse.query(f"select count(*) from {history}")[0][0].as_py()

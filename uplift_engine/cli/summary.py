"""What a build found, in plain words."""

from uplift_engine.declaration.plan import Plan
from uplift_engine.warehouse.connection import open_warehouse
from uplift_engine.warehouse.project import Project


def summarise(project: Project, plans: dict[str, Plan]) -> str:
    lines = []
    with open_warehouse(project) as warehouse:
        for name in plans:
            checks = warehouse.read("uplift_checks", name).to_pylist()
            lines += ["", name, *(f"  {check['detail']}" for check in checks if check["status"] != "pass")]
    return "\n".join(lines)

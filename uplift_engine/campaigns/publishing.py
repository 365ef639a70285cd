"""After `uplift freeze` or `uplift assign`, brings all that shows the stored rows up to date."""

from uplift_engine.declaration.plan import digest
from uplift_engine.files.exporting import declared_export, export_after_dbt, export_relations
from uplift_engine.project.connection import open_warehouse
from uplift_engine.project.dbt import Project
from uplift_engine.project.withdrawal import withdraw_lists

_LIVE = ("view", "uplift_view", "ephemeral")
_SHOWING_A_ROUND = ("uplift_decisions", "uplift_history")


def publish_policy(project: Project) -> None:
    if copies := _copies(project, "uplift_frozen_policies"):
        project.run("--select", *copies)
        export_after_dbt(project)
    elif settings := declared_export(project):
        export_relations(project, settings)


def publish_round(project: Project, experiment: str, round_name: str) -> None:
    """Makes the round the experiment's list. The user's own models are left to the user's next run."""
    own = f"{experiment}_decisions+,tag:uplift,tag:{experiment}"
    copies = _copies(project, *_SHOWING_A_ROUND)
    if _copies(project, "uplift_verdict"):
        with open_warehouse(project, read_only=True) as warehouse:  # a run can build all lists, and no verdict
            copies += ["uplift_verdict"] * warehouse.is_built("uplift_verdict")
    # dbt would render the name itself as Jinja.
    project.run("--select", own, *copies, uplift_drawn_round_hash=digest(round_name))
    export_after_dbt(project)


def publish_void(project: Project, experiment: str) -> None:
    withdraw_lists(project, [experiment])
    if copies := _copies(project, *_SHOWING_A_ROUND):
        project.run("--select", *copies)
    if settings := declared_export(project):
        export_relations(project, settings)


def _copies(project: Project, *names: str) -> list[str]:
    """Those of the shared relations that the project's own configuration has made tables."""
    nodes = project.parse().nodes
    found = (nodes.get(f"model.uplift.{name}") for name in names)
    return [node.name for node in found if node and node.config.materialized not in _LIVE]

"""Builds on a warehouse where dbt runs no Python: dbt goes as far as it can, then Python does, and so on in turn."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from graphlib import TopologicalSorter
from pkgutil import resolve_name

from uplift_engine.engines.base import Warehouse
from uplift_engine.errors import UpliftError
from uplift_engine.project.connection import open_warehouse
from uplift_engine.project.dbt import Project
from uplift_engine.project.withdrawal import withdraw_lists
from uplift_engine.steps.step import Step


def build_in_stages(project: Project, steps: dict[str, list[Step]], select: Sequence[str]) -> None:
    """As in one dbt run, a failure holds back only what depends on it."""
    nodes = project.parse().nodes
    dbt = replace(project, built=set())
    listed = set(project.invoke("ls", "--resource-type", "model", "--output", "name", "--select", *select))
    chosen = {key for key, node in nodes.items() if node.resource_type == "model" and node.name in listed}
    parents = {key: chosen.intersection(nodes[key].depends_on.nodes) for key in chosen}
    by_name = {
        f"{name}_{step.name}": (name, step)
        for name in steps
        for step in steps[name]
        if step.function and not step.has_macro
    }
    outside = {key: by_name[nodes[key].name] for key in parents if nodes[key].name in by_name}
    waiting, failures = list(TopologicalSorter(parents).static_order()), []

    written: set[str] = set()  # by Python. dbt then gives them their grants

    def take(is_outside: bool) -> Iterator[str]:
        for key in list(waiting):
            if (key in outside) == is_outside and parents[key] <= within_reach:
                waiting.remove(key)
                yield key

    while True:
        within_reach, left = set(dbt.built), len(waiting)
        for key in take(is_outside=False):
            within_reach.add(key)
        if due := within_reach - dbt.built:
            selected, written = [".".join(nodes[key].fqn) for key in due | written], set()
            dbt.built |= {key for key in within_reach if nodes[key].is_ephemeral_model}
            try:
                dbt.run("--select", *selected, uplift_runs_python=True)
            except UpliftError as error:
                failures.append(str(error))
        within_reach = dbt.built
        for key in take(is_outside=True):
            project.on_model(nodes[key].name)
            try:
                with open_warehouse(project) as warehouse:
                    run_outside(warehouse, *outside[key])
                dbt.built.add(key)
                written.add(key)
            except UpliftError as error:
                failures.append(str(error))
        if len(waiting) == left:
            break
    if failures:
        unbuilt = {nodes[key].name for key in set(parents) - dbt.built}
        withdraw_lists(project, [name for name in steps if any(f"{name}_{s.name}" in unbuilt for s in steps[name])])
        raise UpliftError("\n\n".join(dict.fromkeys(failures)))


def run_outside(warehouse: Warehouse, experiment: str, step: Step) -> None:
    assert step.function
    resolve_name(step.function).build(warehouse, f"{experiment}_{step.name}", step.inputs(experiment))

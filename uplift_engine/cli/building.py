"""Sync, dbt and the closing summary in one go, with progress."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import duckdb
import typer
from rich.console import Console
from rich.text import Text

from uplift_engine.errors import UpliftError
from uplift_engine.files.exporting import export_after_dbt, withdraw_exported_list
from uplift_engine.project.connection import connect, open_warehouse
from uplift_engine.project.dbt import Project
from uplift_engine.project.direct import DirectBuild
from uplift_engine.project.install import require_package
from uplift_engine.project.porting import refusal
from uplift_engine.project.profile import engine_of, target_of
from uplift_engine.project.staging import build_in_stages
from uplift_engine.project.sync import Declarations, has_stubs, read_declarations, write_stubs
from uplift_engine.project.withdrawal import has_finished, withdraw_lists
from uplift_engine.report.findings import read_experiments
from uplift_engine.report.page import REPORT, ForeignFileError, write_report
from uplift_engine.report.summary import summarise
from uplift_engine.report.verdict import verdict_of

_ANNOUNCED = {
    "units": "Reading the assignments",
    "checks": "Checking",
    "model": "Training, if anything changed",
    "scores": "Scoring",
}


def build_project(project: Project, retrain: bool = False, select: Sequence[str] = ("+tag:uplift",)) -> None:
    declarations = _prepare(project)
    project.variables |= {"uplift_retrain": True} if retrain else {}
    try:
        with _progress(project):
            if engine_of(project).runs_python:
                project.run("--select", *select)
            else:
                build_in_stages(project, declarations.steps, select)
    except UpliftError:
        with suppress(UpliftError, duckdb.Error):  # the first failure is the one to tell
            _publish_the_rest(project, declarations)
        with suppress(UpliftError):
            export_after_dbt(project)
        raise
    export_after_dbt(project)
    _report(project)


def build_new_project(project: Project) -> None:
    """One that `uplift analyze` has just written, with one experiment and an empty warehouse."""
    declarations = read_declarations(project.declared)
    write_stubs(project, declarations)
    [plan] = declarations.plans.values()
    with connect(project) as warehouse, _progress(project):
        relations = DirectBuild(warehouse.connection, plan, target_of(project), project.on_model)
        try:
            relations.build()
        except UpliftError:
            with suppress(UpliftError):  # the first failure is the one to tell, and may point to `uplift_checks`
                relations.publish()
            raise
        relations.publish()
    _report(project)


def _prepare(project: Project) -> Declarations:
    """A build that fails before dbt runs has failed too, and leaves no list to send."""
    withdraw_exported_list(project)
    try:
        declarations = read_declarations(project.declared)
        if not declarations.is_buildable:
            raise declarations.error()
        declarations.require_experiment()
        for name, plan in declarations.plans.items():
            if cause := refusal(plan, engine_of(project)):
                raise UpliftError(f"{name}: {cause}")
        require_package(project)
        write_stubs(project, declarations)
        with _progress(project):
            project.parse()
    except UpliftError:
        with suppress(Exception):  # whatever keeps the warehouse shut, the first failure is the one to tell
            if has_stubs(project):
                withdraw_lists(project)
        raise
    return declarations


def _publish_the_rest(project: Project, declarations: Declarations) -> None:
    """A failed experiment holds back no other, and a sender finds an empty list, not a missing one."""
    if len(declarations.plans) == 1 and not any(plan.audience for plan in declarations.plans.values()):
        return
    with open_warehouse(project, read_only=True) as warehouse:
        built = (name for name in declarations.plans if warehouse.is_built(f"{name}_decisions"))
        has_results = len(declarations.plans) > 1 and any(has_finished(warehouse, name) for name in built)
        is_list_missing = not warehouse.is_built("uplift_decisions")
    if has_results or is_list_missing:
        project.run("--select", "package:uplift")
    if has_results:
        _report(project)


def _report(project: Project) -> None:
    with read_experiments(project) as experiments:
        for findings in experiments:
            typer.echo(summarise(verdict_of(findings)))
        try:
            write_report(project.folder / REPORT, experiments)
            typer.echo(f"\nReport: {project.folder / REPORT}")
        except ForeignFileError as error:  # the build itself succeeded
            typer.echo(f"\n{error}", err=True)


@contextmanager
def _progress(project: Project) -> Iterator[None]:
    """A line for each long step and, in a terminal, the model that is running."""
    console = Console(stderr=True, highlight=False, markup=False)
    announced: set[str] = set()  # a build in stages comes to a Python step twice
    with console.status("Reading the project") as status:

        def announce(model: str) -> None:
            experiment, _, step = model.rpartition("_")
            if step in _ANNOUNCED and experiment in project.declared["experiments"] and model not in announced:
                announced.add(model)
                console.print(f"{_ANNOUNCED[step]}: {experiment}")
            status.update(Text(model))

        project.on_model = announce
        yield

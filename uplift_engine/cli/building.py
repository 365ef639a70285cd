"""Sync, dbt and the closing summary in one go, with progress."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer
from rich.console import Console
from rich.text import Text

from uplift_engine.cli.summary import summarise
from uplift_engine.report.findings import read_experiments
from uplift_engine.report.page import REPORT, ForeignFileError, write_report
from uplift_engine.report.verdict import verdict_of
from uplift_engine.warehouse.engines.profile import warehouse_of
from uplift_engine.warehouse.engines.staging import build_in_stages
from uplift_engine.warehouse.install import require_package
from uplift_engine.warehouse.project import Project
from uplift_engine.warehouse.sync import read_declarations, write_stubs

_STAGES = {
    "logged": "Reading the assignments",
    "checks": "Checking",
    "model": "Training, if anything changed",
    "scores": "Scoring",
}


def build_project(project: Project, retrain: bool = False) -> None:
    declarations = read_declarations(project.declared)
    if not declarations.is_buildable:
        raise declarations.error()
    declarations.require_experiment()
    require_package(project)
    write_stubs(project, declarations)
    options = ["--vars", "uplift_retrain: true"] if retrain else []
    with progress(project):
        if (warehouse := warehouse_of(project)) == "duckdb":
            project.run("--select", "+tag:uplift", *options)
        else:
            build_in_stages(project, declarations.steps_on(warehouse), *options)
    with read_experiments(project) as experiments:
        for findings in experiments:
            typer.echo(summarise(verdict_of(findings)))
        try:
            write_report(project.folder / REPORT, experiments)
            typer.echo(f"\nReport: {project.folder / REPORT}")
        except ForeignFileError as error:  # the build itself succeeded
            typer.echo(f"\n{error}", err=True)


@contextmanager
def progress(project: Project) -> Iterator[None]:
    """A line for each long stage and, in a terminal, the model that is running."""
    console = Console(stderr=True, highlight=False, markup=False)
    with console.status("Reading the project") as status:

        def announce(model: str) -> None:
            experiment, _, step = model.rpartition("_")
            if step in _STAGES and experiment in project.declared["experiments"]:
                console.print(f"{_STAGES[step]}: {experiment}")
            status.update(Text(model))

        project.on_model = announce
        yield

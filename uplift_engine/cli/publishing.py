"""`uplift report`, `uplift status` and `uplift export`. Each imports what it needs, so that `--help` is instant."""

import json
from pathlib import Path
from typing import Annotated

import typer

from uplift_engine.cli.options import ProjectFolder, Target, Variables, opened
from uplift_engine.errors import UpliftError

OnlyExperiment = Annotated[str | None, typer.Option(help="Only this experiment. By default, all.")]


def report(
    folder: ProjectFolder = Path(),
    experiment: OnlyExperiment = None,
    output: Annotated[Path | None, typer.Option(dir_okay=False, help="By default, report.html in DIR.")] = None,
    target: Target = None,
    variables: Variables = None,
) -> None:
    """Write the report from the warehouse's views."""
    from uplift_engine.report.findings import read_experiments
    from uplift_engine.report.page import REPORT, write_report

    path = output or folder / REPORT
    with read_experiments(opened(folder, target, variables), experiment) as experiments:
        write_report(path, experiments)
    typer.echo(f"Report: {path}")


def status(
    folder: ProjectFolder = Path(),
    experiment: OnlyExperiment = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with the numbers behind the words.")] = False,
    target: Target = None,
    variables: Variables = None,
) -> None:
    """Print each experiment's state and decision, as last built."""
    from uplift_engine.report.findings import read_experiments
    from uplift_engine.report.summary import status_of, summarise
    from uplift_engine.report.verdict import verdict_of

    with read_experiments(opened(folder, target, variables), experiment) as experiments:
        if as_json:
            typer.echo(json.dumps({"experiments": list(map(status_of, experiments))}, indent=2, default=str))
            return
        for verdict in map(verdict_of, experiments):
            built = f", built {verdict.built_at} UTC" if verdict.built_at else ""
            typer.echo(f"{summarise(verdict)}\n  State: {verdict.state}{built}.")


def export(
    folder: ProjectFolder = Path(),
    to: Annotated[Path | None, typer.Option(file_okay=False, help="By default, export/ in DIR.")] = None,
    file_format: Annotated[str | None, typer.Option("--format", help="parquet, the default, or csv.")] = None,
    relation: Annotated[list[str] | None, typer.Option(help="Only this relation; repeat it for more.")] = None,
    target: Target = None,
    variables: Variables = None,
) -> None:
    """Publish the shared relations as files, for tools that must not hold the warehouse open.

    The project's `export` setting, where it has one, gives the defaults.
    """
    from uplift_engine.declaration.export import Export
    from uplift_engine.files.exporting import export_relations
    from uplift_engine.project.install import require_package
    from uplift_engine.project.sync import valid_declarations

    project = opened(folder, target, variables)
    valid_declarations(project)
    if file_format not in (None, "parquet", "csv"):
        raise UpliftError(f"--format {file_format!r} is no format. Choose parquet or csv.")
    require_package(project)
    given = {"folder": to and str(to.resolve()), "format": file_format, "relations": relation}
    settings = (project.declared.get("export") or {"folder": "export"}) | {k: v for k, v in given.items() if v}
    files = export_relations(project, Export.model_validate(settings))
    typer.echo(f"Exported {len(files)} relation{'s' * (len(files) != 1)} to {files[0].parent}")

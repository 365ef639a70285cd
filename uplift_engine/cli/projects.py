"""Commands that set up and build a dbt project. Each imports what it needs, so that `--help` is instant."""

from pathlib import Path
from typing import Annotated

import typer

from uplift_engine.cli.options import OutputFolder, ProjectFolder, Target, Variables, opened
from uplift_engine.errors import UpliftError


def demo(folder: OutputFolder = Path("uplift_demo")) -> None:
    """Build a shop's cart reminder campaign from raw events, and print the decision."""
    from uplift_engine.cli.building import build_project
    from uplift_engine.project.dbt import Project
    from uplift_engine.project.install import create_demo, install_package

    create_demo(folder)
    project = Project(folder)
    install_package(project)
    build_project(project)


def init(
    folder: ProjectFolder = Path(),
    side: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="For a warehouse that the engine cannot serve: a project there, on unloaded files."
        ),
    ] = None,
) -> None:
    """Add the uplift package to a dbt project, or create a project on DuckDB."""
    from uplift_engine.project.dbt import Project
    from uplift_engine.project.install import create_project, install_package, takes_package_from_git

    if side:
        return _init_side(folder, side)
    if not (folder / "dbt_project.yml").exists():
        create_project(folder, {}, mend="")
    project = Project(folder)
    install_package(project)
    sync(folder)
    where = "comes from git" if takes_package_from_git(project) else "is in uplift/; commit it"
    typer.echo(f"The package {where}. Declare experiments in dbt_project.yml, then run `uplift build`.")
    return None


def _init_side(folder: Path, side: Path) -> None:
    from uplift_engine.project.dbt import Project
    from uplift_engine.project.side import UNLOADED, create_side_project

    for table, need in create_side_project(Project(folder), side).items():
        since = f"whose {next(iter(need.times), '')} is from {need.days} days before the first assignment on"
        typer.echo(f"{side / UNLOADED / table}\n  columns: {', '.join(need.columns)}")
        typer.echo(f"  rows: {'all' if need.days is None else f'those {since}'}")
    typer.echo(
        f"Unload each table into its folder as Parquet, run `uplift build {side}`, and load {side / 'published'}."
    )


def sync(
    folder: ProjectFolder = Path(),
    check: Annotated[bool, typer.Option("--check", help="Write nothing, and fail if anything is out of date.")] = False,
    target: Target = None,
    variables: Variables = None,
) -> None:
    """Validate the declarations and write each experiment's model stubs."""
    from uplift_engine.project.install import require_package
    from uplift_engine.project.sync import pending_changes, valid_declarations, write_stubs

    project = opened(folder, target, variables)
    declarations = valid_declarations(project)
    require_package(project)
    if check and (stale := pending_changes(project, declarations)):
        names = ", ".join(path.name for path in stale[:5])
        raise UpliftError(f"{len(stale)} generated files are out of date, such as {names}. Run `uplift sync`.")
    changed = [] if check else write_stubs(project, declarations)
    names = ", ".join(declarations.plans) or "none yet"
    typer.echo(f"Experiments in sync: {names}. Files changed: {len(changed)}.")


def build(
    folder: ProjectFolder = Path(),
    target: Target = None,
    variables: Variables = None,
    retrain: Annotated[bool, typer.Option("--retrain", help="Train anew even if nothing has changed.")] = False,
    select: Annotated[
        list[str] | None, typer.Option("--select", "-s", help="Passed on to dbt. By default, +tag:uplift.")
    ] = None,
) -> None:
    """Sync, run dbt on the experiments and all that they read, and report."""
    from uplift_engine.cli.building import build_project

    build_project(opened(folder, target, variables), retrain, select or ["+tag:uplift"])

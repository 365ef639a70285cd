"""Arguments that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uplift_engine.errors import UpliftError

if TYPE_CHECKING:
    from uplift_engine.declaration.plan import Plan
    from uplift_engine.project.dbt import Project

ProjectFolder = Annotated[Path, typer.Argument(metavar="[DIR]", help="The dbt project.")]
OutputFolder = Annotated[Path, typer.Option("--dir", help="Where the project, warehouse and report are written.")]
Target = Annotated[str | None, typer.Option(help="The target of the dbt profile.")]
ExperimentName = Annotated[str | None, typer.Option(help="Needed where the project has several.")]
Variables = Annotated[str | None, typer.Option("--vars", metavar="YAML", help="Passed on to dbt.")]


def opened(folder: Path, target: str | None, variables: str | None) -> Project:
    import yaml

    from uplift_engine.project.dbt import Project

    try:
        given = dict(yaml.safe_load(variables or "{}"))
    except yaml.YAMLError, TypeError, ValueError:
        raise UpliftError(f"--vars {variables!r} is no mapping. Write it as --vars '{{day: 2026-03-01}}'.") from None
    return Project(folder, target, given)


def named_plan(plans: dict[str, Plan], experiment: str | None) -> Plan:
    if experiment not in plans and (experiment or len(plans) != 1):
        raise UpliftError(f"Name the experiment with --experiment. The project has: {', '.join(plans) or 'none'}.")
    return plans[experiment or next(iter(plans))]

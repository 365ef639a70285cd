"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ProjectFolder = Annotated[Path, typer.Argument(metavar="[DIR]", help="The dbt project.")]
OutputFolder = Annotated[Path, typer.Option("--dir", help="Where the project, warehouse and report are written.")]
Target = Annotated[str | None, typer.Option(help="The target of the dbt profile.")]

"""The dbt project that `uplift analyze` keeps for its files. Each file is a source table of its own experiment."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import duckdb
import yaml

from uplift_engine.errors import UpliftError
from uplift_engine.warehouse.flat_file import SCHEMA, Role, load_file
from uplift_engine.warehouse.generated_files import require_untouched, write_signed
from uplift_engine.warehouse.install import create_project, install_package
from uplift_engine.warehouse.paths import DEMO_PROJECT
from uplift_engine.warehouse.project import Project, read_yaml
from uplift_engine.warehouse.sync import read_declarations

_MEND = "Choose another folder with --dir, or run `uplift build` to build this one as it is."


def create_file_project(
    folder: Path, name: str, declared: dict[str, Any], file: Path, roles: Mapping[str, Role], decimal_comma: bool
) -> Project:
    settings, sources, profile = folder / "dbt_project.yml", folder / "models" / "files.yml", folder / "profiles.yml"
    if "\\" in folder.resolve().as_posix():
        raise UpliftError(f"DuckDB would read the backslash in {folder.resolve()} as a slash. Choose another --dir.")
    require_untouched([settings, sources], _MEND)
    earlier = Project(folder).declared["experiments"] if settings.exists() else {}
    experiments = earlier | {name: declared}
    is_other_profile = profile.exists() and read_yaml(profile) != read_yaml(DEMO_PROJECT / "profiles.yml")
    if is_other_profile or any("model" in each["assignments"] for each in earlier.values()):
        raise UpliftError(f"Nothing was written: {folder} holds another dbt project. Choose another folder with --dir.")
    if (declarations := read_declarations({"experiments": experiments})).problems:
        raise UpliftError("\n".join(declarations.problems))

    folder.mkdir(parents=True, exist_ok=True)
    with duckdb.connect(folder / "warehouse.duckdb") as connection:
        load_file(connection, file, name, roles, decimal_comma)
    create_project(folder, experiments, _MEND)
    tables = {"sources": [{"name": SCHEMA, "tables": [{"name": each} for each in experiments]}]}
    write_signed({sources: yaml.safe_dump(tables)}, _MEND)
    project = Project(folder)
    install_package(project)
    return project

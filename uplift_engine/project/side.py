"""A DuckDB project beside a warehouse that the engine cannot serve. It reads unloaded tables, and publishes files."""

import json
from pathlib import Path
from typing import Any

from uplift_engine.declaration.needs import Need, needs_of
from uplift_engine.errors import UpliftError
from uplift_engine.project.dbt import Project
from uplift_engine.project.generated_files import write_signed
from uplift_engine.project.install import create_project, install_package
from uplift_engine.project.sync import valid_declarations, write_stubs

UNLOADED = "unloaded"
_EXPORT = {"folder": "published", "store": "store"}
_MEND = "Declare experiments in the main project, and choose a folder of their own with --side."
_IGNORED = ("warehouse.duckdb*", f"{UNLOADED}/", "published/", "store/", "target/", "logs/", "dbt_packages/")


def create_side_project(main: Project, folder: Path) -> dict[str, Need]:
    """Copies the declarations, each time anew. Every table that they name becomes a model of its files."""
    declarations = valid_declarations(main)
    declarations.require_experiment()
    if folder.resolve() == main.folder:
        raise UpliftError(f"The side project cannot be the main one. {_MEND}")
    try:
        needs = needs_of(declarations.plans.values())
    except ValueError as error:
        raise UpliftError(f"{error}. The side project runs a `where` in DuckDB's SQL.") from None
    settings = {"contact_cap": main.declared.get("contact_cap"), "export": _EXPORT}
    create_project(folder, _with_models(main.declared["experiments"]), _MEND, **settings)
    write_signed({folder / "models" / UNLOADED / f"{_model_name(table)}.sql": _model(table) for table in needs}, _MEND)
    for table in needs:
        (folder / UNLOADED / table).mkdir(parents=True, exist_ok=True)
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text("".join(f"{name}\n" for name in _IGNORED), encoding="utf-8")
    install_package(side := Project(folder))
    write_stubs(side, valid_declarations(side))
    return needs


def _model_name(table: str) -> str:
    return table.replace(".", "__")


def _model(table: str) -> str:
    files = f"uplift.glob_literal(uplift.export_folder({json.dumps(f'{UNLOADED}/{table}')})) ~ '/**/*.parquet'"
    read = f"read_parquet({{{{ uplift.text({files}) }}}}, union_by_name = true)"
    return f"{{{{ config(materialized='table') }}}}\nselect * from {read}\n"


def _with_models(declared: Any) -> Any:
    """With a model in each source's place."""
    if isinstance(declared, list):
        return list(map(_with_models, declared))
    if not isinstance(declared, dict):
        return declared
    source = declared.get("source") if {"unit", "column"} & set(declared) else None
    settings = {key: _with_models(value) for key, value in declared.items() if not (source and key == "source")}
    return settings | (
        {"model": _model_name(source if isinstance(source, str) else ".".join(source))} if source else {}
    )

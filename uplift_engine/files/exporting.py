"""`uplift export`: the macro `uplift.export` writes a draft, which replaces the last export only once it is whole."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq

from uplift_engine.declaration.export import Export, export_problems
from uplift_engine.files.copying import on_duckdb
from uplift_engine.project.dbt import Project
from uplift_engine.project.generated_files import write_atomically
from uplift_engine.project.profile import engine_of, target_of

INDEX = "uplift_export.json"
_DRAFT = ".uplift_draft_"


def declared_export(project: Project) -> Export | None:
    """The project's `export`, if this target is to write it."""
    declared = project.declared.get("export") if isinstance(project.declared, dict) else None
    if not declared or export_problems(declared):
        return None
    settings = Export.model_validate(declared)
    return settings if not settings.targets or target_of(project) in settings.targets else None


def export_after_dbt(project: Project) -> None:
    """On DuckDB, a hook of the run has done this."""
    if not engine_of(project).runs_python and (settings := declared_export(project)):
        export_relations(project, settings)


def withdraw_exported_list(project: Project) -> None:
    """Leaves the exported list without rows, so that a command that dies cannot leave an outdated one."""
    if not (settings := declared_export(project)):
        return
    folder = project.folder / settings.folder
    try:
        index = json.loads((folder / INDEX).read_text(encoding="utf-8"))
        owned = index["owned_files"] if (index["written_by"], index["target"]) == ("uplift", target_of(project)) else []
    except FileNotFoundError, KeyError, TypeError, ValueError:  # no export of ours is there
        return
    files = [*folder.glob("uplift_decisions.*"), *folder.glob("uplift_verdict.*")]
    for path in (path for path in files if path.name in owned):
        draft = path.with_name(f".{path.name}.draft")
        if path.suffix == ".csv":
            with path.open("rb") as rows:
                draft.write_bytes(rows.readline())
        else:
            pq.write_table(pq.read_schema(path).empty_table(), draft)
        draft.replace(path)


def export_relations(project: Project, settings: Export) -> list[Path]:
    """Returns the files of the relations."""
    folder = project.folder / settings.folder
    folder.mkdir(parents=True, exist_ok=True)
    with on_duckdb(project, settings.relations) as source, TemporaryDirectory(prefix=_DRAFT, dir=folder) as draft:
        source.call(
            "uplift.export", folder=str(folder), format=settings.format, relations=settings.relations, draft=draft
        )
        index = json.loads((Path(draft) / INDEX).read_text(encoding="utf-8"))
        # If the moves are cut short, readers see that old and new files are mixed, and the next export knows its own.
        write_atomically(folder / INDEX, json.dumps(index | {"is_complete": False}))
        for name in [*index["files"], INDEX]:
            (Path(draft) / name).replace(folder / name)
    for abandoned in folder.glob(f"{_DRAFT}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    return [folder / name for name in index["files"]]

"""`uplift export`: the macro `uplift.export` writes a draft, which replaces the last export only once it is whole."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from uplift_engine.declaration.export import Export
from uplift_engine.errors import UpliftError
from uplift_engine.warehouse.engines.copying import on_duckdb
from uplift_engine.warehouse.generated_files import write_atomically
from uplift_engine.warehouse.project import Project

INDEX = "uplift_export.json"
_DRAFT = ".uplift_draft_"


class _Operator(Project):
    def call(self, macro: str, **arguments: Any) -> None:
        self.invoke("run-operation", macro, "--args", json.dumps(arguments, ensure_ascii=False))

    def _on_event(self, event: Any) -> None:
        # dbt keeps the cause of a failed operation only in this event.
        if event.info.name in ("RunningOperationCaughtError", "RunningOperationUncaughtError"):
            raise UpliftError(event.data.exc)


def export_relations(project: Project, settings: Export) -> list[Path]:
    """Returns the files of the relations."""
    folder = project.folder / settings.folder
    folder.mkdir(parents=True, exist_ok=True)
    with on_duckdb(project, settings.relations) as source, TemporaryDirectory(prefix=_DRAFT, dir=folder) as draft:
        _Operator(source.folder, source.target, manifest=source.manifest).call(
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

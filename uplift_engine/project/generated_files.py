"""Files that the engine writes into a user's project. Each is signed, so that an edited one is never overwritten."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from uplift_engine.declaration.plan import digest
from uplift_engine.errors import UpliftError

_SIGNATURE = re.compile(r"^\{?# Written by uplift, checksum (\w+)\.(?: #\})?\n\Z", re.MULTILINE)


def signed(path: Path, text: str) -> str:
    note = f"# Written by uplift, checksum {digest(text)[:12]}."
    return text + (f"{{{note} #}}\n" if path.suffix == ".sql" else f"{note}\n")


def is_untouched(path: Path) -> bool:
    """Whether the engine wrote this file and nobody has edited it since."""
    text = path.read_text(encoding="utf-8", errors="replace")
    found = _SIGNATURE.search(text)
    return found is not None and signed(path, text[: found.start()]) == text


def outdated(files: Mapping[Path, str]) -> list[Path]:
    return [
        path
        for path, text in files.items()
        if not path.exists() or path.read_text(encoding="utf-8", errors="replace") != signed(path, text)
    ]


def require_untouched(paths: list[Path], mend: str) -> None:
    if edited := [str(path) for path in paths if path.exists() and not is_untouched(path)]:
        raise UpliftError(f"Nothing was written: {', '.join(edited)} is not as uplift left it. {mend}")


def write_atomically(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_signed(files: Mapping[Path, str], mend: str) -> list[Path]:
    """Writes the files that differ, all or none, and returns them."""
    changed = outdated(files)
    require_untouched(changed, mend)
    for path in changed:
        write_atomically(path, signed(path, files[path]))
    return changed

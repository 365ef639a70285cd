"""A project's copy of the dbt package: as few files as dbt allows, with the checksums of its source and itself."""

import re
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from uplift_engine.declaration.plan import digest
from uplift_engine.errors import UpliftError
from uplift_engine.paths import PACKAGE
from uplift_engine.project.dbt import read_yaml

_SETTINGS = "dbt_project.yml"
_SIGNATURE = re.compile(r"# Written by uplift from (?P<source>\w+), checksum (?P<copy>\w+)\.\n")
_CHECKSUM_OF_0_2 = "checksum.txt"


def version_in(folder: Path) -> str | None:
    settings = read_yaml(folder / _SETTINGS) if (folder / _SETTINGS).exists() else {}
    return settings.get("version") if settings.get("name") == "uplift" else None


def is_stale(copy: Path) -> bool:
    """Whether another build of the engine wrote it. Two commits can have the same version."""
    signature = _signature(copy)
    return signature["source"] != _checksum(PACKAGE) if signature else (copy / _CHECKSUM_OF_0_2).exists()


def write_copy(copy: Path) -> None:
    """Whole or not at all, and never over an edit."""
    if _is_edited(copy):
        raise UpliftError(f"Nothing was written: {copy} is not as uplift left it. Move it away, then run this again.")
    with TemporaryDirectory(prefix=f".{copy.name}.draft", dir=copy.parent) as drafts:
        new = Path(drafts) / "new"
        for name, text in _merged_files().items():
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            (new / name).write_text(text, encoding="utf-8")
        signature = f"# Written by uplift from {_checksum(PACKAGE)}, checksum {_checksum(new)}.\n"
        (new / _SETTINGS).write_text(_read(new / _SETTINGS) + signature, encoding="utf-8")
        if copy.exists():
            copy.rename(Path(drafts) / "old")
        new.rename(copy)


def _merged_files() -> dict[Path, str]:
    """Each model needs a file. Macros and properties can share one."""
    texts: dict[Path, str] = defaultdict(str)
    for path in [PACKAGE / _SETTINGS, *PACKAGE.glob("models/**/*.sql")]:
        texts[path.relative_to(PACKAGE)] = _read(path)
    for path in sorted([*PACKAGE.glob("macros/**/*.sql"), *PACKAGE.glob("engines/**/*.sql")]):
        name = path.relative_to(PACKAGE)
        folder = Path(*name.parts[:2]) if name.parts[0] == "engines" else Path("macros")
        texts[folder / "uplift.sql"] += f"{{# {name.as_posix()} #}}\n{_read(path)}\n\n"
    models = [model for path in sorted(PACKAGE.glob("models/**/*.yml")) for model in read_yaml(path)["models"]]
    texts[Path("models/uplift.yml")] = yaml.dump(
        {"models": models}, Dumper=yaml.CSafeDumper, sort_keys=False, width=120
    )
    return texts


def _is_edited(copy: Path) -> bool:
    if signature := _signature(copy):
        return signature["copy"] != _checksum(copy)
    return (copy / _CHECKSUM_OF_0_2).exists() and _read(copy / _CHECKSUM_OF_0_2).strip() != _checksum(copy)


def _signature(copy: Path) -> re.Match[str] | None:
    return _SIGNATURE.search(_read(copy / _SETTINGS)) if (copy / _SETTINGS).exists() else None


def _checksum(package: Path) -> str:
    texts = (_read(path) for path in package.rglob("*") if path.suffix in (".sql", ".yml", ".py"))
    return digest("".join(sorted(digest(_SIGNATURE.sub("", text)) for text in texts)))


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")

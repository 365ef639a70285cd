"""Adds the dbt package to a project, and creates the project where there is none."""

import shutil
from io import StringIO
from os.path import relpath
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.util import load_yaml_guess_indent

from uplift_engine import __version__
from uplift_engine.declaration.plan import digest
from uplift_engine.errors import UpliftError
from uplift_engine.paths import DEMO_PROJECT, PACKAGE
from uplift_engine.project.dbt import Project, read_yaml
from uplift_engine.project.generated_files import write_atomically, write_signed

_PACKAGE_FOLDER = "uplift"
_CHECKSUM = "checksum.txt"
_DEMO_FILES = ("dbt_project.yml", "models/shop/*")


def project_file(experiments: dict[str, Any]) -> str:
    settings = {
        "name": "uplift_project",
        "profile": "uplift_project",
        "flags": {"send_anonymous_usage_stats": False},
        "vars": {"uplift": {"experiments": experiments}},
    }
    return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, width=120)


def create_project(folder: Path, experiments: dict[str, Any], mend: str) -> None:
    """A project on DuckDB. One that the engine made before, and that is unedited, takes the new declarations."""
    write_signed({folder / "dbt_project.yml": project_file(experiments)}, mend)
    _add_profile(folder)
    (folder / "models").mkdir(exist_ok=True)


def create_demo(folder: Path) -> None:
    files = {
        folder / path.relative_to(DEMO_PROJECT): path for pattern in _DEMO_FILES for path in DEMO_PROJECT.glob(pattern)
    }
    mend = "Choose an empty folder with --dir, or run `uplift build` to build this one as it is."
    write_signed({copy: path.read_text(encoding="utf-8") for copy, path in files.items()}, mend)
    _add_profile(folder)


def _add_profile(folder: Path) -> None:
    if not (folder / "profiles.yml").exists():
        write_atomically(folder / "profiles.yml", (DEMO_PROJECT / "profiles.yml").read_text(encoding="utf-8"))


def install_package(project: Project) -> None:
    """Copies the package into the project, lists it, and links it as `dbt deps` would, so that no network is needed."""
    copy = project.folder / _PACKAGE_FOLDER
    if copy.exists() and not _version_in(copy):
        raise UpliftError(f"{copy} is not the uplift package, which belongs there. Rename it, then run this again.")
    if _version_in(copy) != __version__:
        _replace_package(copy)
    _list_package(project.folder)
    link = _installed_package(project)
    if _version_in(link) != __version__:
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink() if link.is_symlink() else shutil.rmtree(link, ignore_errors=True)
        try:
            link.symlink_to(relpath(copy, link.parent), target_is_directory=True)
        except OSError:  # Windows allows links only to some users
            shutil.copytree(copy, link)


def _replace_package(copy: Path) -> None:
    if (copy / _CHECKSUM).exists() and (copy / _CHECKSUM).read_text(encoding="utf-8").strip() != _checksum(copy):
        raise UpliftError(f"Nothing was written: {copy} is not as uplift left it. Move it away, then run this again.")
    with TemporaryDirectory(prefix=f".{_PACKAGE_FOLDER}.draft", dir=copy.parent) as drafts:
        new = Path(shutil.copytree(PACKAGE, Path(drafts) / "new"))
        (new / _CHECKSUM).write_text(f"{_checksum(new)}\n", encoding="utf-8")
        if copy.exists():
            copy.rename(Path(drafts) / "old")
        new.rename(copy)


def _checksum(package: Path) -> str:
    sources = (path for path in package.rglob("*") if path.suffix in (".sql", ".yml", ".py"))
    return digest("".join(sorted(digest(path.read_text(encoding="utf-8", errors="replace")) for path in sources)))


def require_package(project: Project) -> None:
    version = _version_in(_installed_package(project)) or _version_in(project.folder / _PACKAGE_FOLDER)
    if version != __version__:
        state = f"has version {version} of" if version else "lacks"
        raise UpliftError(
            f"The project {state} the uplift dbt package; the engine is {__version__}. Run `uplift init`."
        )


def _installed_package(project: Project) -> Path:
    return project.path_setting("packages-install-path", "dbt_packages") / "uplift"


def _version_in(folder: Path) -> str | None:
    settings = read_yaml(folder / "dbt_project.yml") if (folder / "dbt_project.yml").exists() else {}
    return settings.get("version") if settings.get("name") == "uplift" else None


def _list_package(folder: Path) -> None:
    dependencies = folder / "dependencies.yml"
    path = dependencies if dependencies.exists() and "packages" in read_yaml(dependencies) else folder / "packages.yml"
    listed = (read_yaml(path).get("packages") or []) if path.exists() else []
    if any(Path(entry.get("local", "")) == Path(_PACKAGE_FOLDER) for entry in listed):
        return
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    editor, edited = YAML(), StringIO()
    editor.preserve_quotes, editor.width = True, 4096
    content, indent, offset = load_yaml_guess_indent(text, yaml=editor)
    comments = text if content is None else ""
    content = content or {}
    content["packages"] = content.get("packages") or []
    content["packages"].append({"local": _PACKAGE_FOLDER})
    editor.indent(mapping=2, sequence=indent or 4, offset=2 if offset is None else offset)
    editor.dump(content, edited)
    write_atomically(path, f"{comments.rstrip()}\n{edited.getvalue()}".lstrip())

"""Adds the dbt package to a project, and creates the project where there is none."""

import shutil
from io import StringIO
from os.path import relpath
from pathlib import Path
from typing import Any

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.util import load_yaml_guess_indent

from uplift_engine import __version__
from uplift_engine.errors import UpliftError
from uplift_engine.paths import DEMO_PROJECT
from uplift_engine.project.dbt import Project, read_yaml
from uplift_engine.project.generated_files import write_atomically, write_signed
from uplift_engine.project.package import is_stale, version_in, write_copy

_PACKAGE_FOLDER = "uplift"
_PACKAGE_IN_GIT = Path("dbt_project/uplift")
_DEMO_FILES = ("dbt_project.yml", "models/shop/*")


def project_file(experiments: dict[str, Any], **more: Any) -> str:
    settings = {
        "name": "uplift_project",
        "profile": "uplift_project",
        "flags": {"send_anonymous_usage_stats": False},
        "vars": {"uplift": {"experiments": experiments} | {key: value for key, value in more.items() if value}},
    }
    return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, width=120)


def create_project(folder: Path, experiments: dict[str, Any], mend: str, **more: Any) -> None:
    """A project on DuckDB. One that the engine made before, and that is unedited, takes the new declarations."""
    write_signed({folder / "dbt_project.yml": project_file(experiments, **more)}, mend)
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
    """Copies the package into the project and lists it, unless the project takes it from git."""
    if takes_package_from_git(project):
        project.invoke("deps")
        return
    copy = project.folder / _PACKAGE_FOLDER
    if copy.exists() and not version_in(copy):
        raise UpliftError(f"{copy} is not the uplift package, which belongs there. Rename it, then run this again.")
    if version_in(copy) != __version__ or is_stale(copy):
        write_copy(copy)
    path, listed = _listed_packages(project)
    if not _has_copy(listed):
        _list_copy(path)
    lock = project.folder / "package-lock.yml"
    if lock.exists() and not _has_copy(read_yaml(lock).get("packages") or []):
        _list_copy(lock, name="uplift")  # dbt refuses a package that is installed and not locked
    _link(copy, _installed_package(project))


def takes_package_from_git(project: Project) -> bool:
    _, listed = _listed_packages(project)
    return any(Path(entry.get("subdirectory") or "") == _PACKAGE_IN_GIT for entry in listed)


def require_package(project: Project) -> None:
    copy, is_from_git = project.folder / _PACKAGE_FOLDER, takes_package_from_git(project)
    version = version_in(_installed_package(project)) or (None if is_from_git else version_in(copy))
    if version != __version__ or (not is_from_git and is_stale(copy)):
        state = {None: "lacks", __version__: "has another build of"}.get(version, f"has version {version} of")
        mend = "Give the package the engine's `revision`, then run" if is_from_git and version else "Run"
        raise UpliftError(
            f"The project {state} the uplift dbt package; the engine is {__version__}. {mend} `uplift init`."
        )


def _installed_package(project: Project) -> Path:
    return project.path_setting("packages-install-path", "dbt_packages") / "uplift"


def _link(copy: Path, link: Path) -> None:
    """As `dbt deps` would. That cannot install one package alone, and would need the network for the user's others."""
    if link.resolve() == copy.resolve():
        return
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink() if link.is_symlink() else shutil.rmtree(link, ignore_errors=True)
    try:
        link.symlink_to(relpath(copy, link.parent), target_is_directory=True)
    except OSError:  # Windows allows links only to some users
        shutil.copytree(copy, link)


def _listed_packages(project: Project) -> tuple[Path, list[dict[str, Any]]]:
    """The file that lists them, which need not exist yet, and its entries."""
    for path in (project.folder / "dependencies.yml", project.folder / "packages.yml"):
        if path.exists() and "packages" in (settings := read_yaml(path)):
            return path, settings["packages"] or []
    return path, []


def _has_copy(listed: list[dict[str, Any]]) -> bool:
    return any(Path(entry.get("local", "")) == Path(_PACKAGE_FOLDER) for entry in listed)


def _list_copy(path: Path, **more: str) -> None:
    """Keeps the file's comments and layout."""
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    editor, edited = YAML(), StringIO()
    editor.preserve_quotes, editor.width = True, 4096
    content, indent, offset = load_yaml_guess_indent(text, yaml=editor)
    comments = text if content is None else ""
    content = content or {}
    content["packages"] = content.get("packages") or []
    content["packages"].append({"local": _PACKAGE_FOLDER, **more})
    editor.indent(mapping=2, sequence=indent or 4, offset=2 if offset is None else offset)
    editor.dump(content, edited)
    write_atomically(path, f"{comments.rstrip()}\n{edited.getvalue()}".lstrip())

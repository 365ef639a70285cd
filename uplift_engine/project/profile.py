"""Which warehouse a project's dbt profile names."""

import os
from argparse import Namespace
from importlib.util import find_spec
from typing import Any

from uplift_engine.engines.duckdb.connection import PlainFile
from uplift_engine.engines.engine import Engine, engines
from uplift_engine.errors import UpliftError
from uplift_engine.project.dbt import Project, dbt_setting, is_template, read_yaml

_PLAIN_KEYS = {"type", "path", "schema", "threads", "settings"}


def warehouse_of(project: Project) -> str:
    """The type of the target's adapter. It reads the profile without dbt, which is slow to load; with none, DuckDB."""
    target, output = target_of(project), _output(project)
    kind = project.rendered(output.get("type", "duckdb"))
    if not (engine := engines().get(kind)):
        titles = ", ".join(each.title for each in engines().values())
        raise UpliftError(
            f"The target {target!r} is on {kind}, but the engine runs on {titles}. Name a target on one of those "
            "with --target, or run it beside this warehouse with `uplift init --side DIR`."
        )
    if not engine.runs_python and not find_spec(f"dbt.adapters.{kind}"):
        raise UpliftError(f"The target {target!r} is on {engine.title}. Install 'uplift-engine[{kind}]'.")
    if output and (problem := engine.target_problem(output | {"method": project.rendered(output.get("method"))})):
        raise UpliftError(f"The target {target!r} on {engine.title} {problem}.")
    return kind


def engine_of(project: Project) -> Engine:
    return engines()[warehouse_of(project)]


def target_of(project: Project) -> str:
    profiles, name = _profiles(project)
    by_default = (profiles.get(name) or {}).get("target", "default")
    return project.target or dbt_setting("TARGET") or project.rendered(by_default)


def credentials_of(project: Project) -> Any:
    output = _output(project)
    file = project.folder / str(output.get("path"))
    if set(output) <= _PLAIN_KEYS and not is_template(output) and file.is_file():
        return PlainFile(str(file), file.stem, output.get("schema", "main"), output.get("settings") or {})

    from dbt.config.profile import Profile
    from dbt.config.renderer import ProfileRenderer
    from dbt.flags import get_flags, set_from_args
    from dbt_common.context import set_invocation_context

    set_invocation_context(os.environ)
    if not hasattr(get_flags(), "LOG_CACHE_EVENTS"):  # no dbt command has run in this process
        set_from_args(Namespace(), {})
    profiles, name = _profiles(project)
    return Profile.from_raw_profiles(profiles, name, ProfileRenderer(project.variables), target_of(project)).credentials


def _profiles(project: Project) -> tuple[dict[str, Any], str]:
    """All profiles, and the name of the project's."""
    path = project.profiles_folder / "profiles.yml"
    profiles = read_yaml(path) if path.exists() else {}
    return profiles, dbt_setting("PROFILE") or project.rendered(project.settings.get("profile"))


def _output(project: Project) -> dict[str, Any]:
    profiles, name = _profiles(project)
    return ((profiles.get(name) or {}).get("outputs") or {}).get(target_of(project)) or {}

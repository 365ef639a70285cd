"""Which warehouse a project's dbt profile names."""

import os
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from uplift_engine.errors import UpliftError
from uplift_engine.project.dbt import Project, read_yaml

NAMES = {"duckdb": "DuckDB", "postgres": "PostgreSQL", "spark": "Spark"}


def warehouse_of(project: Project) -> str:
    """A key of `NAMES`. It reads the profile without dbt, which is slow to load; with none, it is DuckDB."""
    profiles, name = _profiles(project)
    target = target_of(project)
    output = ((profiles.get(name) or {}).get("outputs") or {}).get(target) or {}
    kind = _rendered(output.get("type", "duckdb"))
    if kind not in NAMES:
        raise UpliftError(
            f"The target {target!r} is on {kind}, but the engine runs on DuckDB, PostgreSQL and Spark. "
            "Name a target on one of those with --target."
        )
    if kind != "duckdb" and not find_spec(f"dbt.adapters.{kind}"):
        raise UpliftError(f"The target {target!r} is on {NAMES[kind]}. Install 'uplift-engine[{kind}]'.")
    if kind == "spark" and _rendered(output.get("method")) != "session":
        raise UpliftError(
            f"The engine reaches Spark only through `method: session`. Set that for the target {target!r}."
        )
    return kind


def target_of(project: Project) -> str:
    profiles, name = _profiles(project)
    by_default = (profiles.get(name) or {}).get("target", "default")
    return project.target or dbt_setting("TARGET") or _rendered(by_default)


def credentials_of(project: Project) -> Any:
    """As dbt reads them."""
    from dbt.config.profile import Profile
    from dbt.config.renderer import ProfileRenderer
    from dbt.flags import get_flags, set_from_args
    from dbt_common.context import set_invocation_context

    if not hasattr(get_flags(), "LOG_CACHE_EVENTS"):  # no dbt command has run in this process
        set_invocation_context(os.environ)
        set_from_args(Namespace(), {})
    profiles, name = _profiles(project)
    return Profile.from_raw_profiles(profiles, name, ProfileRenderer({}), target_of(project)).credentials


def _profiles(project: Project) -> tuple[dict[str, Any], str]:
    """The profiles that `Project` has dbt read, and the name of the project's."""
    own = ["."] if project.settings.get("profile") == "uplift_project" else []
    folders = filter(None, [*own, dbt_setting("PROFILES_DIR"), ".", str(Path.home() / ".dbt")])
    paths = [project.folder / folder / "profiles.yml" for folder in folders]
    profiles = next((read_yaml(path) for path in paths if path.exists()), {})
    return profiles, dbt_setting("PROFILE") or _rendered(project.settings.get("profile"))


def dbt_setting(name: str) -> str | None:
    return os.environ.get(f"DBT_ENGINE_{name}") or os.environ.get(f"DBT_{name}")


def _rendered(value: Any) -> Any:
    if "{" not in str(value):
        return value
    from dbt.config.renderer import ProfileRenderer
    from dbt_common.context import set_invocation_context
    from dbt_common.exceptions import DbtBaseException

    set_invocation_context(os.environ)
    try:
        return ProfileRenderer({}).render_value(value)
    except DbtBaseException as error:
        raise UpliftError(f"The dbt profile cannot be read: {error}") from None

"""A dbt project on disk, and running dbt in it."""

import json
import os
import re
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from uplift_engine.errors import UpliftError

_READ_SETTINGS = ("name", "profile", "model-paths", "macro-paths", "target-path", "packages-install-path")
_NO_MEMORY = "DuckDB ran out of memory. Raise `memory_limit` in the profile, or pass `uplift analyze --memory 8GB`."


@dataclass
class Project:
    folder: Path
    target: str | None = None
    variables: dict[str, Any] = field(default_factory=dict)  # as `--vars` gives them
    on_model: Callable[[str], None] = lambda name: None  # told of each model as dbt starts it
    manifest: Any = None  # dbt's parse of the project, kept so that a second call skips it
    built: set[str] = field(default_factory=set)  # the ids of the nodes that dbt has finished

    def __post_init__(self) -> None:
        self.folder = self.folder.resolve()

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The contents of dbt_project.yml."""
        path = self.folder / "dbt_project.yml"
        if not path.exists():
            raise UpliftError(f"{self.folder} has no dbt_project.yml. Name a dbt project, or run `uplift init` there.")
        settings = read_yaml(path)
        _require_single_keys(yaml.compose(path.read_bytes(), yaml.CSafeLoader), path, within=("vars", "uplift"))
        return settings | {key: self.rendered(settings[key]) for key in _READ_SETTINGS if key in settings}

    def rendered(self, value: Any) -> Any:
        """A value of dbt_project.yml or of the profile, with its Jinja as dbt renders it."""
        if not is_template(value):
            return value
        from dbt.config.renderer import ProfileRenderer
        from dbt_common.context import set_invocation_context
        from dbt_common.exceptions import DbtBaseException

        set_invocation_context(os.environ)
        try:
            return ProfileRenderer(self.variables).render_data({"value": value})["value"]
        except DbtBaseException as error:
            raise UpliftError(f"{value!r}, in the dbt project or its profile, cannot be read: {error}") from None

    @property
    def declared(self) -> Any:
        variables = self.settings.get("vars") or {}
        if not isinstance(variables, dict):
            raise UpliftError(
                "`vars` in dbt_project.yml must be a mapping, as in `vars: {uplift: {experiments: ...}}`."
            )
        return variables.get("uplift") or {}

    @property
    def profiles_folder(self) -> Path:
        """Where dbt looks, except that a project made by the engine ignores DBT_PROFILES_DIR."""
        has_own, named = (self.folder / "profiles.yml").exists(), dbt_setting("PROFILES_DIR")
        if named and not (has_own and self.settings.get("profile") == "uplift_project"):
            return self.folder / named
        return self.folder if has_own else Path.home() / ".dbt"

    def path_setting(self, key: str, default: str) -> Path:
        value = self.settings.get(key) or default
        return self.folder / (value[0] if isinstance(value, list) else value)

    def parse(self) -> Any:
        self.manifest = self.manifest or self.invoke("parse")
        return self.manifest

    @property
    def models(self) -> list[Any]:
        return [node for node in self.parse().nodes.values() if node.resource_type == "model"]

    def run(self, *arguments: str, **variables: Any) -> None:
        """`dbt run`. Its failures become one error that holds their causes and nothing else."""
        self.parse()
        self.invoke("run", *arguments, **variables)

    def call(self, macro: str, **arguments: Any) -> None:
        self.invoke("run-operation", macro, "--args", json.dumps(arguments, ensure_ascii=False))

    def invoke(self, *arguments: str, **variables: Any) -> Any:
        """Any dbt command, and its result."""
        from dbt.adapters.duckdb import DuckDBConnectionManager
        from dbt.cli.main import dbtRunner

        options = ["--log-level=none", "--log-level-file=info", "--no-send-anonymous-usage-stats", "--no-write-json"]
        options += ["--project-dir", str(self.folder)]
        options += ["--profiles-dir", str(self.profiles_folder)] if self.profiles_folder.exists() else []
        options += ["--target", self.target] if self.target else []
        options += ["--vars", json.dumps(given, default=str)] if (given := self.variables | variables) else []
        with chdir(self.folder):  # a profile's path to its DuckDB file is relative to the working folder
            try:
                outcome = dbtRunner(self.manifest, callbacks=[self._on_event]).invoke([*arguments, *options])
            finally:
                DuckDBConnectionManager.close_all_connections()  # an open file would lock other processes out
        if isinstance(outcome.exception, KeyboardInterrupt):
            raise outcome.exception
        if not outcome.success:
            causes = [each.message for each in outcome.result or [] if each.status == "error"] or [outcome.exception]
            raise UpliftError("\n\n".join(dict.fromkeys(explain(str(cause)) for cause in causes)))
        return outcome.result

    def _on_event(self, event: Any) -> None:
        if event.info.name == "NodeStart":
            self.on_model(event.data.node_info.node_name)
        elif event.info.name == "NodeFinished" and event.data.node_info.node_status == "success":
            self.built.add(event.data.node_info.unique_id)
        elif event.info.name in ("RunningOperationCaughtError", "RunningOperationUncaughtError"):
            raise UpliftError(event.data.exc)  # dbt keeps the cause of a failed operation only in this event


def is_template(value: Any) -> bool:
    return "{{" in str(value) or "{%" in str(value)


def dbt_setting(name: str) -> str | None:
    return os.environ.get(f"DBT_ENGINE_{name}") or os.environ.get(f"DBT_{name}")


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = yaml.load(path.read_bytes(), yaml.CSafeLoader) or {}
    except yaml.YAMLError as error:
        raise UpliftError(f"{path} is not valid YAML. Mend it at:\n{error}") from None
    if not isinstance(content, dict):
        raise UpliftError(f"{path} must hold a YAML mapping of settings.")
    return content


def _require_single_keys(node: yaml.Node | None, path: Path, within: tuple[str, ...] = ()) -> None:
    """YAML keeps only the last of two equal keys, which would drop an experiment or its features unseen."""
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _require_single_keys(item, path, within)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if within and key.value != within[0]:
                continue
            if key.value in seen and key.value != "<<":
                raise UpliftError(
                    f"{path} has a second `{key.value}` on line {key.start_mark.line + 1}. Merge the two."
                )
            seen.add(key.value)
            _require_single_keys(value, path, within[1:])


def explain(message: str) -> str:
    """Rewords one of dbt's or DuckDB's messages for the user. Nothing but the wording depends on it."""
    if re.search("Could not set lock|being used by another process", message):  # the second is Windows's
        holder = re.search(r"(?:Conflicting lock is held in|File is already open in)\s+(.*?\(PID \d+\))", message)
        by = holder[1] if holder else "another process"
        return f"The warehouse file is held open by {by}. Close it or let it finish, then run this again."
    if re.search("No space left on device|Disk quota exceeded|not enough space on the disk", message):
        return "The disk is full. Nothing that was stored is lost: free some space, then run this again."
    if "Out of Memory Error" in message:
        return _NO_MEMORY
    if empty := re.search(r'No files found that match the pattern "(.*)/\*\*/\*.parquet"', message):
        return f"{empty[1]} holds no file that ends in .parquet. Unload the table there."
    if held := re.search(r"\[WinError (?:5|32)\].*'(.*)'", message):
        return f"{held[1]} cannot be replaced while another program has it open. Close it, then run this again."
    if moved := re.search(r'No files found that match the pattern "(.*)"', message):
        return f"{moved[1]} is read in place, and is no longer there. Put it back, or analyse it where it is now."
    if ours := re.search(r"(?:UpliftError:|\[uplift\]) (.*?)(?:\n\s*> in macro|\Z)", message, re.DOTALL):
        return re.sub(r"\n +(?=- )", "\n  ", ours[1].strip())
    return re.sub(r"\n\s*> (in macro|called by).*", "", message).strip()

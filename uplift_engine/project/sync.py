"""Turns the declarations of a project into its plans and model stubs."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from uplift_engine.declaration.experiment import validate
from uplift_engine.declaration.export import export_problems
from uplift_engine.declaration.plan import Plan
from uplift_engine.errors import UpliftError
from uplift_engine.project.dbt import Project, dbt_setting
from uplift_engine.project.generated_files import is_untouched, outdated, write_signed
from uplift_engine.project.porting import ported
from uplift_engine.steps import adjustment, decisions, doses, evaluation, learning, tables
from uplift_engine.steps.step import Step

_NAME = re.compile(r"(?!uplift(_|$))[a-z][a-z0-9_]{0,39}")
_SHOWN_IN_DOCS = ("frame", "audience", "model", "history", "decisions")  # the rest are working models


@dataclass
class Declarations:
    plans: dict[str, Plan] = field(default_factory=dict)
    steps: dict[str, list[Step]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    is_buildable: bool = True  # far enough for dbt to add the problems with columns to the others

    def require_experiment(self) -> None:
        if not self.plans:
            raise UpliftError(
                "No experiment is declared. Add one under `vars: uplift: experiments:` in dbt_project.yml."
            )

    def error(self) -> UpliftError:
        listed = "".join(f"\n  - {problem}" for problem in self.problems)
        return UpliftError(f"Mend the declaration under `vars: uplift:` in dbt_project.yml:{listed}")


def steps_of(experiment: Plan) -> list[Step]:
    topics = (doses,) if experiment.assignments.dose else (adjustment, learning, evaluation, decisions)
    return [step for topic in (tables, *topics) for step in topic.steps(experiment)]


def read_declarations(block: Any, loads_learners: bool = True) -> Declarations:
    """Validates the block `vars: uplift:`."""
    experiments = (block.get("experiments") or {}) if isinstance(block, dict) else None
    if not isinstance(experiments, dict) or set(block) - {"experiments", "export", "contact_cap"}:
        problem = (
            "it takes `experiments`, which maps each experiment's name to its declaration, `export` and `contact_cap`"
        )
        return Declarations(problems=[problem], is_buildable=False)
    found = Declarations(problems=export_problems(block.get("export")))
    if (cap := block.get("contact_cap")) is not None and (type(cap) is not int or cap < 1):
        found.problems.append(f"contact_cap: give a whole number of experiments from 1 up, not {cap!r}")
    found.is_buildable = not found.problems
    for name, declared in experiments.items():
        if isinstance(declared, dict) and declared.get("enabled") is False:
            continue
        experiment, problems = validate(declared, loads_learners)
        if not _NAME.fullmatch(str(name)):
            rule = "a name is up to 40 lower-case letters, digits and underscores, not starting with `uplift_`"
            experiment, problems = None, [rule, *problems]
        found.problems += [f"{name}: {problem}" for problem in problems]
        if experiment is None:
            found.is_buildable = False
            continue
        found.plans[name] = Plan.of(name, declared, experiment)
    for name, plan in found.plans.items():
        plan.contact_cap = cap
        plan.rivals = tuple(sorted(set(found.plans) - {name})) if type(cap) is int and cap < len(found.plans) else ()
        found.steps[name] = steps_of(plan)
    return found


def valid_declarations(project: Project, loads_learners: bool = True) -> Declarations:
    declarations = read_declarations(project.declared, loads_learners)
    if declarations.problems:
        raise declarations.error()
    return declarations


def pending_changes(project: Project, declarations: Declarations) -> list[Path]:
    files = _files(project, declarations)
    return outdated(files) + _orphans(project, files)


def write_stubs(project: Project, declarations: Declarations) -> list[Path]:
    files = _files(project, declarations)
    changed = write_signed(files, "Move your changes elsewhere, delete the file, and run `uplift sync` again.")
    for orphan in _orphans(project, files):
        orphan.unlink()
        changed.append(orphan)
        if not any(orphan.parent.iterdir()):
            orphan.parent.rmdir()
    if changed:
        # dbt would not notice that the package's models now read other plans.
        target = project.folder / (dbt_setting("TARGET_PATH") or project.path_setting("target-path", "target"))
        (target / "partial_parse.msgpack").unlink(missing_ok=True)
    return changed


def has_stubs(project: Project) -> bool:
    return _stub_folder(project).exists()


def _stub_folder(project: Project) -> Path:
    return project.path_setting("model-paths", "models") / "uplift"


def _orphans(project: Project, files: dict[Path, str]) -> list[Path]:
    present = _stub_folder(project).glob("*/*.*")
    return [path for path in present if path not in files and path.is_file() and is_untouched(path)]


def macro_plan(plan: Plan, steps: list[Step]) -> dict[str, Any]:
    """All that the macros know of an experiment."""
    return {
        **plan.for_macros(),
        **ported(plan, steps),
        "steps": [step.name for step in steps],
        "parts": {part: step.name for step in steps for part in step.parts},
        "problems": validate(plan.declared)[1],
    }


def _files(project: Project, declarations: Declarations) -> dict[Path, str]:
    plans = {name: macro_plan(plan, declarations.steps[name]) for name, plan in declarations.plans.items()}
    files = {project.path_setting("macro-paths", "macros") / "uplift_plans.sql": _plan_macros(plans)}
    for name, steps in declarations.steps.items():
        folder = _stub_folder(project) / name
        for step in steps:
            files[folder / step.file_name(name)] = step.stub(name)
        properties = {"version": 2, "models": [_properties(name, step) for step in steps]}
        files[folder / f"{name}.yml"] = yaml.safe_dump(properties, sort_keys=False, width=120)
    return files


def _properties(experiment: str, step: Step) -> dict[str, Any]:
    config: dict[str, Any] = {} if step.name in _SHOWN_IN_DOCS else {"docs": {"show": False}}
    if step.function:  # dbt 2 would refuse the package's materialization, even of a model that is not enabled
        config["materialized"] = "{{ 'uplift_python' if dbt_version.startswith('1.') else 'incremental' }}"
        config["enabled"] = "{{ dbt_version.startswith('1.') | as_bool }}"
    return step.properties(experiment) | {"config": config}


def _plan_macros(plans: dict[str, dict[str, Any]]) -> str:
    macros = {"uplift_plans": f"[{', '.join(f'uplift_plan_{name}()' for name in plans)}]"}
    macros |= {f"uplift_plan_{name}": f"uplift.synced({_jinja_mapping(plan)})" for name, plan in plans.items()}
    return "".join(
        f"{{% macro {name}() %}}\n{{{{ return({value}) }}}}\n{{% endmacro %}}\n\n" for name, value in macros.items()
    )


def _jinja_mapping(plan: dict[str, Any]) -> str:
    """JSON is a Jinja literal but for `null`. Braces in users' text are escaped, so that dbt sees no tags in it."""

    def rewrite(token: re.Match[str]) -> str:
        return "none" if token[0] == "null" else token[0].replace("{", r"\u007b").replace("}", r"\u007d")

    lines = ",\n".join(f'  "{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in plan.items())
    return re.sub(r'"(?:[^"\\]|\\.)*"|null', rewrite, f"{{\n{lines}\n}}")

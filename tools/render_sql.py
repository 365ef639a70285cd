"""Renders the hand-written SQL into target/sql, for sqlfluff: `python -m tools.render_sql`.

dbt compiles the demo and the experiments of `render_sql.yml`, without any data. The generated queries give way to
stand-ins that only read their inputs, since nobody writes that SQL and it would take minutes to parse.
"""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from uplift_engine.project.dbt import Project, read_yaml
from uplift_engine.project.install import create_demo, install_package
from uplift_engine.project.sync import read_declarations, write_stubs

RENDERED = Path(__file__).parent.parent / "target" / "sql"
_MACRO = re.compile(r"{% macro (\w+_(?:query|formula))\((.*?)\) -%}.*?{%- endmacro %}", re.DOTALL)


def stand_in(macro: re.Match[str]) -> str:
    name, arguments = macro.groups()
    inputs = [f"({{{{ {argument} }}}})" for argument in arguments.split(", ") if argument]
    tables = "".join(f" cross join {each} as input_{place}" for place, each in enumerate(inputs))
    body = f"{name}({', '.join(inputs)})" if name.endswith("_formula") else f"select * from {name}{tables}"
    return f"{{% macro {name}({arguments}) -%}}{body}{{%- endmacro %}}"


def render(folder: Path) -> Path:
    create_demo(folder)
    settings = read_yaml(folder / "dbt_project.yml")
    settings["vars"]["uplift"]["experiments"] |= read_yaml(Path(__file__).with_suffix(".yml"))
    (folder / "dbt_project.yml").write_text(yaml.safe_dump(settings))
    project = Project(folder)
    install_package(project)
    for file in (folder / "uplift" / "engines" / "duckdb").glob("*.sql"):
        file.write_text(_MACRO.sub(stand_in, file.read_text()))
    declarations = read_declarations(project.declared)
    if declarations.problems:
        raise declarations.error()
    write_stubs(project, declarations)
    project.invoke("compile", "--select", "resource_type:model")
    return folder / "target" / "compiled"


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        shutil.rmtree(RENDERED, ignore_errors=True)
        shutil.copytree(render(Path(scratch)), RENDERED)

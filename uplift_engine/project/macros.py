"""The dbt package's macros for DuckDB, called from Python without dbt."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NoReturn

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader

from uplift_engine.paths import PACKAGE

_FOLDERS = ("macros", "engines/duckdb")
_OPENING = "{% macro "


class _Returned(Exception):
    pass


def _return(value: Any) -> NoReturn:
    raise _Returned(value)


class Macros:
    """What the macros call `uplift`. `context` stands for what dbt would give them."""

    def __init__(self, context: Mapping[str, Any] = {}) -> None:
        self._context = {**context, "uplift": self, "return": _return}
        self._modules: dict[str, Any] = {}

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in _homes():
            raise AttributeError(name)
        macro = self.definition(name)

        def call(*arguments: Any, **named: Any) -> Any:
            try:
                return macro(*arguments, **named)
            except _Returned as returned:
                return returned.args[0]

        setattr(self, name, call)
        return call

    def definition(self, name: str) -> Any:
        if (file := _homes()[name]) not in self._modules:
            self._modules[file] = _environment().get_template(file).make_module(self._context)
        return getattr(self._modules[file], name)

    def render(self, file: str) -> str:
        return _environment().get_template(file).render(self._context)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(PACKAGE), extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"], auto_reload=False
    )
    environment.bytecode_cache = FileSystemBytecodeCache()  # compiling them all takes seconds
    return environment


@cache
def _homes() -> dict[str, str]:
    """The file of each macro, so that only those in use are compiled."""
    return {
        line.removeprefix(_OPENING).partition("(")[0]: path.relative_to(PACKAGE).as_posix()
        for folder in _FOLDERS
        for path in (PACKAGE / folder).rglob("*.sql")
        for line in path.read_text(encoding="utf-8").splitlines()
        if line.startswith(_OPENING)
    }

"""report.html: one file with its styles, scripts and numbers inside."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from uplift_engine import __version__
from uplift_engine.errors import UpliftError
from uplift_engine.project.generated_files import write_atomically
from uplift_engine.report.findings import Findings
from uplift_engine.report.sections import sections_of
from uplift_engine.report.verdict import verdict_of

REPORT = "report.html"
_SIGNATURE = '<meta name="generator" content="uplift-engine'


class ForeignFileError(UpliftError):
    """The report's place holds a file that the engine did not write."""


def write_report(path: Path, experiments: Sequence[Findings]) -> None:
    if path.exists() and not _is_ours(path):
        raise ForeignFileError(
            f"The report was not written: {path} is not uplift's. Move it, or run `uplift report --output FILE`."
        )
    write_atomically(path, render(experiments))


def render(experiments: Sequence[Findings]) -> str:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["with_code"] = _with_code
    return templates.get_template("page.html").render(
        experiments=[(verdict_of(findings), sections_of(findings)) for findings in experiments],
        signature=Markup(f'{_SIGNATURE} {__version__}">'),
        plotly=Markup((files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")),
    )


def _with_code(text: str) -> Markup:
    """Sets what stands between backticks as code."""
    parts = text.split("`") if text.count("`") % 2 == 0 else [text]
    return Markup().join(Markup("<code>{}</code>").format(part) if i % 2 else part for i, part in enumerate(parts))


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return _SIGNATURE.encode() in file.read(300)

"""Charts and tables as plain data. A figure is Plotly's JSON, since importing and validating its objects is slow."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from textwrap import wrap
from typing import Any

from uplift_engine.report.findings import Row
from uplift_engine.report.words import times, with_range

Trace = dict[str, Any]

# Okabe and Ito's palette, which colour-blind readers can tell apart. Lines differ in their dashes too.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9")
BLUE, RED = PALETTE[:2]
GREY, INK = "#6b7280", "#1f2937"
DASHES = ("solid", "dash", "dashdot", "longdash", "longdashdot", "dot")
SHARE_AXIS: dict[str, Any] = {"tickformat": ".0%", "hoverformat": ".0%", "range": [0, 1.005]}
BESIDE_LABELS = 22  # letters in a line of an axis title, where labels take half the width
_LONGEST_LABEL = 22


@dataclass(frozen=True)
class Chart:
    key: str
    title: str
    view: str
    figure: dict[str, Any]
    note: str = ""
    slider: dict[str, Any] | None = None  # what page.js needs to word any amount


@dataclass(frozen=True)
class Table:
    title: str
    view: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""


@dataclass(frozen=True)
class Section:
    title: str
    charts: list[Chart] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    answer: str = ""  # to the title's question


def inert(text: str) -> str:
    """Plotly reads tags, `%{fields}` and `$formulas$` in any label."""
    return escape(text, quote=False).replace("$", "&#36;").replace("%{", "%&#123;")


def short_label(text: str) -> str:
    return inert(text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…")


def values(rows: Sequence[Row], column: str, factor: float = 1) -> list[float | None]:
    scaled = (times(row[column], factor) for row in rows)
    return [None if value is None else float(f"{value:.6g}") + 0.0 for value in scaled]


def axis(title: str, letters: int = 36, **settings: Any) -> dict[str, Any]:
    """Plotly clips a long title, so it is broken into lines that fit a phone."""
    text = "<br>".join(map(inert, wrap(title, letters, max_lines=3, placeholder="…")))
    style = {"automargin": True, "fixedrange": True, "gridcolor": "#eceef1", "zerolinecolor": "#9ca3af"}
    return {"title": {"text": text, "standoff": 8, "font": {"size": 12}}, **style, **settings}


def label_axis(labels: Sequence[str]) -> dict[str, Any]:
    """Rows by position, from the top, so that labels that look like dates or repeat stay as they are."""
    ticks: dict[str, Any] = {"tickvals": list(range(len(labels))), "ticktext": list(map(short_label, labels))}
    return axis("", **ticks, range=[len(labels) - 0.5, -0.5], zeroline=False, showgrid=False)


def figure(traces: list[Trace], x: dict[str, Any], y: dict[str, Any], **layout: Any) -> dict[str, Any]:
    style = {
        "height": 380,
        "margin": {"l": 10, "r": 16, "t": 16, "b": 10},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "traceorder": "normal"},
        "showlegend": sum(trace.get("showlegend", True) for trace in traces) > 1,
        "hoverlabel": {"namelength": -1},
        "dragmode": False,
    }
    return {"data": traces, "layout": {"xaxis": x, "yaxis": y, **style, **layout}}


def line(name: str, x: Sequence[Any], y: Sequence[Any], colour: str, dash: str = "solid", width: float = 1.5) -> Trace:
    style = {"color": colour, "dash": dash, "width": width}
    hover = "%{y:,.4~r}"
    return {
        "type": "scatter",
        "mode": "lines",
        "name": inert(name),
        "x": x,
        "y": y,
        "line": style,
        "hovertemplate": hover,
    }


def banded(name: str, rows: Sequence[Row], x: str, y: str, factor: float = 1, colour: str = BLUE) -> list[Trace]:
    """A line in its 95% band."""
    known = [row for row in rows if row[f"{y}_low"] is not None and row[f"{y}_high"] is not None]
    red, green, blue = bytes.fromhex(colour[1:])
    band = {
        "type": "scatter",
        "mode": "lines",
        "x": values(known, x) + values(known[::-1], x),
        "y": values(known, f"{y}_high", factor) + values(known[::-1], f"{y}_low", factor),
        "fill": "toself",
        "fillcolor": f"rgba({red},{green},{blue},0.16)",
        "line": {"width": 0},
        "hoverinfo": "skip",
        "showlegend": False,
    }
    centre = line(name, values(rows, x), values(rows, y, factor), colour, width=2.5)
    return [band, centre | _hover(rows, y, factor)]


def with_errors(rows: Sequence[Row], column: str, factor: float, along: str = "y") -> Trace:
    """The values, 95% whiskers and hover text of markers or bars."""

    def gaps(end: str) -> list[float | None]:
        pairs = zip(values(rows, column, factor), values(rows, f"{column}_{end}", factor), strict=True)
        return [None if value is None or bound is None else abs(bound - value) for value, bound in pairs]

    whiskers = {"array": gaps("high"), "arrayminus": gaps("low"), "color": INK, "thickness": 1.2, "width": 3}
    return {along: values(rows, column, factor), f"error_{along}": whiskers, **_hover(rows, column, factor)}


def intervals(
    rows: Sequence[Row], labels: Sequence[str], column: str, factor: float, title: str, colours: Any = BLUE
) -> dict[str, Any]:
    """One labelled estimate a line."""
    points: Trace = {"type": "scatter", "mode": "markers", "name": "", "y": list(range(len(rows)))}
    points |= with_errors(rows, column, factor, "x") | {"marker": {"color": colours, "size": 11}}
    return figure(
        [points], axis(title, BESIDE_LABELS, rangemode="tozero"), label_axis(labels), height=100 + 34 * len(rows)
    )


def upright(x: float, label: str = "", colour: str = INK) -> dict[str, Any]:
    """A vertical line across the plot."""
    text = {"text": label, "textposition": "start", "textangle": 0, "xanchor": "right", "yanchor": "bottom"}
    ends = {"x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper"}
    return {"type": "line", **ends, "line": {"color": colour, "width": 1.5, "dash": "dot"}, "label": text}


def _hover(rows: Sequence[Row], column: str, factor: float) -> Trace:
    texts = [with_range(row, column, factor) for row in rows]
    return {"hovertext": texts, "hovertemplate": "%{hovertext}"}

"""The whole job from Python. It builds in memory what `uplift analyze` builds."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import numpy as np
import pyarrow.parquet as pq

from uplift_engine.api.analysis_results import Analysis
from uplift_engine.declaration.decisions import EVERY_ARM, Cost
from uplift_engine.errors import UpliftError
from uplift_engine.files.analysis import FileAnalysis
from uplift_engine.files.loading import load_files
from uplift_engine.files.notation import Notation
from uplift_engine.files.project import checked_plan
from uplift_engine.learners.features import is_text
from uplift_engine.project.direct import DirectBuild
from uplift_engine.tables import arm_label, column_name, column_names, to_arrow

_COLUMN = (
    *("outcome", "arm", "dose", "unit", "covariate", "cluster", "strata", "probability", "at", "placebo"),
    *("duration", "received", "weight"),
)
_COLUMNS = ("features", "score", "segments", "categories")


def analyze(
    data: Any,
    *,
    outcome: str,
    arm: str | None = None,
    control: object = None,
    dose: str | None = None,
    features: Sequence[str] = (),
    unit: str | None = None,
    value: float | None = None,
    cost: float | Mapping[Any, Any] | None = None,
    budget: float | None = None,
    audience: Any = None,
    **options: Any,
) -> Analysis:
    """Checks an experiment, learns and judges its effects, and says whom to treat.

    Args:
        data: A pandas, Polars, Arrow, DuckDB or Ibis table with one row per unit.
        control: The value of `arm` that the other arms are compared with.
        dose: In place of `arm` and `control`, the column with the amount that each unit got.
        features: Columns known before the assignment. Text is categorical.
        unit: The column of ids. By default, a unit's id is its row's number, from 1.
        value: What one unit of the outcome is worth.
        cost: What treating a unit costs: one amount, or one for each arm.
        budget: The most that treating may be expected to cost.
        audience: A table of the units to decide for, with the same id and features. By default, those of `data`.
        options: Those of `uplift analyze`, such as `learners=["t"]`, `observational=True` or `shares={"a": 0.5, ...}`.
    """
    given = dict(options, outcome=outcome, arm=arm, dose=dose, features=features, unit=unit, value=value, budget=budget)
    given["control"] = None if control is None else arm_label(control)
    given["cost"] = {} if cost is None else cost if _is_by_arm(cost) else {EVERY_ARM: cost}
    try:
        return Analysis(_built(FileAnalysis(file=Path("data"), **_normalised(given)), data, audience))
    except UpliftError as error:
        raise UpliftError(_with_keywords(str(error))) from None


def _is_by_arm(cost: Any) -> bool:
    return isinstance(cost, Mapping) and not set(cost) <= set(Cost.model_fields)


def _built(analysis: FileAnalysis, data: Any, audience: Any) -> DirectBuild:
    connection = duckdb.connect()
    with TemporaryDirectory(prefix="uplift_") as folder:  # the tables are read as the command reads Parquet files
        analysis = _saved(replace(analysis, file=Path(folder, "data")), data, audience)
        plan = checked_plan(analysis.name, analysis.declared(analysis.name))
        load_files(connection, analysis.files(Notation(None, None))._replace(is_lasting=False), analysis.name)
    relations = DirectBuild(connection, plan)
    relations.build()
    return relations


def _normalised(given: dict[str, Any]) -> dict[str, Any]:
    """Names as text, and nothing of NumPy's, which YAML could not hold."""
    given |= {key: column_name(given.get(key)) for key in _COLUMN}
    given |= {key: column_names(given.get(key)) for key in _COLUMNS}
    given |= {key: {arm_label(arm): each for arm, each in (given.get(key) or {}).items()} for key in ("cost", "shares")}
    given |= {key: [given[key]] for key in ("learners", "noun") if isinstance(given.get(key), str | Mapping)}
    if not isinstance(others := given.get("other_outcomes", {}), Mapping):
        given["other_outcomes"] = {name: {} for name in column_names(others)}
    return _plain(given)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return list(map(_plain, value))
    return value.item() if isinstance(value, np.generic) else value


def _saved(analysis: FileAnalysis, data: Any, audience: Any) -> FileAnalysis:
    """Writes the columns that are read. A table's text, unlike a file's, is never taken for numbers."""
    described, file = [*analysis.features, *analysis.segments], analysis.file.with_suffix(".parquet")
    table = to_arrow(
        data,
        [
            *described,
            *analysis.score,
            *analysis.later_columns,
            *filter(None, (getattr(analysis, key) for key in _COLUMN)),
        ],
    )
    pq.write_table(table, file)
    texts = [name for name in described if is_text(table[name].type)]
    analysis = replace(analysis, file=file, categories=[*analysis.categories, *texts])
    if audience is None:
        return analysis
    listed = file.with_stem("audience")
    pq.write_table(to_arrow(audience, [*analysis.features, *analysis.score, *filter(None, [analysis.unit])]), listed)
    return replace(analysis, audience=listed)


def _with_keywords(message: str) -> str:
    """Spells the command's options as Python's arguments."""
    option = r"(?<![\w-])--([a-z][a-z-]+)(?: (?=\w+`))?"
    return re.sub(option, lambda found: f"{found[1].replace('-', '_')}=", message)

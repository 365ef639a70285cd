"""A user's table, checked and loaded into DuckDB under fixed column names, so that none of their text enters SQL."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import isfinite, sqrt
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from uplift_engine.api.evaluation_stages import generated
from uplift_engine.errors import UpliftError
from uplift_engine.tables import arm_label, to_arrow

MOST_ARMS = 100
NO_NUMBER = "null::double"


@dataclass(frozen=True)
class Roles:
    arm: str
    control: object
    outcome: str
    scores: Sequence[str] = ()
    probability: str | None = None
    cluster: str | None = None
    covariate: str | None = None
    predictions: Mapping[Any, str] = field(default_factory=dict)
    segments: Sequence[str] = ()
    features: Sequence[str] = ()
    observational: bool = False

    @property
    def columns(self) -> list[str]:
        optional = [name for name in (self.probability, self.cluster, self.covariate) if name is not None]
        groups = (self.scores, self.predictions.values(), self.segments, self.features)
        return [self.arm, self.outcome, *optional, *(name for group in groups for name in group)]


class Study:
    """The table `data`, and SQL for the units of any comparison in it."""

    def __init__(self, data: Any, roles: Roles) -> None:
        if isinstance(data, duckdb.DuckDBPyRelation) and set(roles.columns) <= set(data.columns):
            data = data.select(", ".join('"{}"'.format(name.replace('"', '""')) for name in set(roles.columns)))
        self.roles = roles
        self.source = to_arrow(data, roles.columns)
        self.control = arm_label(roles.control)
        self._database = duckdb.connect()
        self._columns, names = self._typed_columns()
        self._survey(names)
        self.treated = sorted(set(self._codes) - {self.control})
        self._predictions = self._predicted_outcomes()

    def connect(self) -> duckdb.DuckDBPyConnection:
        connection = self._database.cursor()
        connection.register("data", pa.table(self._columns))
        return connection

    def add_column(self, values: Any) -> str:
        name = f"column_{len(self._columns)}"
        self._columns[name] = values
        return name

    def number_units(self) -> None:
        """Makes each independent unit a cluster of its own, so that two rankings of it can be paired."""
        if "cluster" not in self._columns:
            self._columns["cluster"] = pa.array(np.arange(self.source.num_rows))

    def units(self, ranking: int, arm: str, against: str, score: str | None = None, where: str = "true") -> str:
        treated, control = self._is_in(arm), self._is_in(against)
        side = treated if len(self._codes) == 2 else f"case when {treated} then 1 when {control} then 0 else 2 end"
        column = "0" if score is None else f"score_{self.roles.scores.index(score)}"
        conditions = [where, self._observed] + ([f"isfinite({column})"] if score and self.left_out.get(score) else [])
        absent = "".join(f"{NO_NUMBER} as {name}, " for name in ("probability", "cluster") if name not in self._columns)
        return f"""
            select {ranking} as ranking, ({side})::tinyint as side, {column}::double as score,
                outcome::double as outcome,
                {self._predictions.get(against, NO_NUMBER)} as outcome_control,
                {self._predictions.get(arm, NO_NUMBER)} as outcome_treated, {absent} data.* exclude (outcome)
            from data where {" and ".join(conditions)}"""

    @property
    def is_plain(self) -> bool:
        return self.roles.probability is None and not self._predictions

    def _is_in(self, arm: str) -> str:
        return f"arm in ({', '.join(map(str, self._codes[arm]))})"

    def _typed_columns(self) -> tuple[dict[str, Any], list[Any] | None]:
        """The columns, and the values that the arm's codes stand for; integers and booleans stand for themselves."""
        roles, arms = self.roles, self.source[self.roles.arm]
        names = None
        if not (pa.types.is_integer(arms.type) or pa.types.is_boolean(arms.type)):
            arms, names = encoded(arms)
        columns = {"arm": arms, "outcome": self._numbers(roles.outcome)}
        columns |= {f"score_{index}": self._numbers(name) for index, name in enumerate(roles.scores)}
        if roles.covariate:
            columns["covariate"] = finite_or_null(self._numbers(roles.covariate))
        if roles.probability:
            columns["probability"] = chance = self._complete(roles.probability)
            if len(chance) and not 0 < pc.min(chance).as_py() <= pc.max(chance).as_py() <= 1:
                raise UpliftError(f"{roles.probability!r} is a probability, so it must lie above 0 and at most at 1.")
        if roles.cluster:
            clusters = self.source[roles.cluster]
            if pc.any(pc.is_null(clusters, nan_is_null=True)).as_py():
                raise UpliftError(f"Some units have no {roles.cluster!r}. Give a lone unit a cluster of its own.")
            codes, values = encoded(clusters)
            columns["cluster"] = pc.take(pc.rank(pa.array(values), tiebreaker="dense").cast("int64"), codes)
        return columns, names

    def _numbers(self, name: str) -> pa.ChunkedArray:
        column = self.source[name]
        if not is_number(column):
            raise UpliftError(f"{name!r} holds {column.type} values. Cast it to numbers or booleans.")
        return column.cast("float64") if pa.types.is_decimal(column.type) or column.type == pa.float16() else column

    def _complete(self, name: str) -> pa.ChunkedArray:
        column = finite_or_null(self._numbers(name))
        if column.null_count:
            raise UpliftError(f"{name!r} is missing or infinite for {column.null_count:,} units. Give each a value.")
        return column

    def _survey(self, names: list[Any] | None) -> None:
        """One scan finds the arms, the outcome's range and what is missing."""
        roles = self.roles
        is_float = pa.types.is_floating(self._columns["outcome"].type)
        outcome = "nullif(outcome::double, 'nan'::double)" if is_float else "outcome::double"
        measures = {"units": "count(*)", "observed": "count(y)", "lowest": "min(y)", "highest": "max(y)"}
        measures["inside"] = "max(y * (1 - y))" if is_float else "0"
        measures |= {
            f"scored_{index}": f"coalesce(sum(isfinite(score_{index}::double)::int), 0)"
            for index in range(len(roles.scores))
        }
        if roles.probability:
            measures |= {"weight": "sum(1 / probability)", "squares": "sum(1 / probability ** 2)"}
        listed = ", ".join(f"({sql})::double as {name}" for name, sql in measures.items())
        select = f"select arm, {listed} from (select *, {outcome} as y from data) group by arm limit {MOST_ARMS + 2}"
        rows = self.connect().sql(select).to_arrow_table().to_pylist()
        if len(rows) > MOST_ARMS + 1:
            raise UpliftError(f"{roles.arm!r} has over {MOST_ARMS} values. Name the column that holds each unit's arm.")

        self._codes: dict[str, list[int]] = {}
        arms = []
        for row in rows:
            value = row["arm"] if names is None or row["arm"] is None else names[row["arm"]]
            if value is not None and value == value and row["observed"]:
                self._codes.setdefault(arm_label(value), []).append(row["arm"])
                arms.append(row)
        self._check_arms(arms)
        total, observed = self.source.num_rows, int(sum(row["observed"] for row in arms))
        no_outcome = total - int(sum(row["observed"] for row in rows))
        missing = {roles.outcome: no_outcome, roles.arm: total - observed - no_outcome}
        for index, name in enumerate(roles.scores):
            missing[name] = total - int(sum(row[f"scored_{index}"] for row in rows))
            if missing[name] == total:
                raise UpliftError(f"The score {name!r} is missing for every unit. Check the join that added it.")
        self.left_out = {name: units for name, units in missing.items() if units}
        known = ", ".join(str(row["arm"]) for row in arms)
        self._observed = "true" if observed == total else f"isfinite(outcome::double) and arm in ({known})"

        lowest, highest = min(row["lowest"] for row in arms), max(row["highest"] for row in arms)
        if not isfinite(highest - lowest):
            raise UpliftError(f"The outcome {roles.outcome!r} has infinite values. Mend them, or set them to NULL.")
        self.origin = generated("outcome_origin", lowest=literal(lowest), highest=literal(highest))
        self.is_binary = (lowest, highest) == (0, 1) and not any(row["inside"] for row in arms)

    def _check_arms(self, arms: list[dict[str, Any]]) -> None:
        roles, found = self.roles, sorted(self._codes)
        if not found:
            raise UpliftError(f"No unit has both {roles.arm!r} and {roles.outcome!r}. There is nothing to evaluate.")
        if self.control not in found:
            raise UpliftError(f"No unit with an outcome is in the control {self.control!r}. Choose from {found}.")
        if len(found) == 1:
            raise UpliftError(f"{roles.arm!r} holds only the control {self.control!r}. An effect needs a treated arm.")
        if roles.probability and not roles.observational:
            # Weighted by the right probabilities, every arm stands for the same population.
            light, heavy = min(arms, key=lambda row: row["weight"]), max(arms, key=lambda row: row["weight"])
            gap = heavy["weight"] - light["weight"]
            if gap > max(6 * sqrt(heavy["squares"] + light["squares"]), heavy["weight"] / 5):
                raise UpliftError(
                    f"{roles.probability!r} does not fit the arms' sizes. It must be each unit's chance of the arm "
                    "that it received: for a control unit of a two-arm test, 1 less its chance of treatment."
                )

    def _predicted_outcomes(self) -> dict[str, str]:
        roles = self.roles
        if roles.predictions:
            given = {arm_label(arm): name for arm, name in roles.predictions.items()}
            if absent := sorted(set(self._codes) - set(given)):
                raise UpliftError(f"`predictions` needs a column of predicted outcomes for every arm. Add {absent}.")
            return {arm: self.add_column(self._complete(name)) for arm, name in given.items()}
        if not roles.covariate:
            return {}
        labels = list(self._codes)
        numbered = " ".join(f"when {self._is_in(arm)} then {index}" for index, arm in enumerate(labels))
        rows = f"""select 0 as study, case {numbered} end as arm, outcome::double as outcome, covariate
            from data where {self._observed}"""
        lines = self.connect().sql(generated("covariate_lines", rows=rows)).to_arrow_table().to_pylist()
        if len(lines) < len(labels):
            raise UpliftError(f"The covariate {roles.covariate!r} is missing for a whole arm. Choose another.")
        return {
            labels[line["arm"]]: generated(
                "covariate_prediction",
                covariate="covariate",
                **{name: literal(line[name]) for name in ("centre", "level", "slope")},
            )
            for line in lines
        }


def literal(value: float) -> str:
    return f"'{value!r}'::double"


def is_number(column: pa.ChunkedArray) -> bool:
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal)
    return any(is_kind(column.type) for is_kind in kinds)


def finite_or_null(column: pa.ChunkedArray) -> pa.ChunkedArray:
    numbers = column.cast("float64", safe=False)
    return pc.if_else(pc.is_finite(numbers), numbers, None)


def encoded(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, list[Any]]:
    """Each row's position in a list of the distinct values, and that list."""
    column = pc.dictionary_encode(column).unify_dictionaries()
    values = column.chunk(0).dictionary.to_pylist() if column.num_chunks else []
    return pa.chunked_array([chunk.indices for chunk in column.chunks], column.type.index_type), values

"""A user's table, checked and handed to DuckDB under fixed column names, so that none of their text enters SQL."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import isfinite, sqrt
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from uplift_engine.api.evaluation_stages import shared_database
from uplift_engine.api.generated_sql import generated
from uplift_engine.conventions import MAX_ARMS
from uplift_engine.errors import UpliftError
from uplift_engine.tables import arm_label, require_one_spelling, to_arrow

SMALL_TABLE = 200_000
NO_NUMBER = "null::double"


@dataclass(frozen=True)
class Roles:
    arm: str
    control: object
    outcome: str
    scores: Sequence[str] = ()
    scores_by_arm: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # a model's columns among `scores`
    probability: str | None = None
    cluster: str | None = None
    weight: str | None = None
    covariate: str | None = None
    predictions: Mapping[Any, str] = field(default_factory=dict)
    segments: Sequence[str] = ()
    features: Sequence[str] = ()
    observational: bool = False

    def __post_init__(self) -> None:
        if self.arm == self.outcome:
            raise UpliftError(f"{self.arm!r} is both the arm and the outcome. Name two columns.")
        if self.observational and not (self.probability and self.predictions):
            raise UpliftError("Observational data needs `probability` and `predictions`, estimated on other units.")
        before = {*self.scores, *self.segments, self.covariate, *self.predictions.values()}
        if after := {self.arm, self.outcome} & before:
            raise UpliftError(
                f"{min(after)!r} is not known before the assignment, so is no score, segment, covariate or prediction."
            )

    @property
    def models(self) -> list[str]:
        """The scores' names in results."""
        owners = {column: model for model, columns in self.scores_by_arm.items() for column in columns.values()}
        return list(dict.fromkeys(owners.get(name, name) for name in self.scores))

    def score_column(self, model: str, arm: str) -> str:
        if arm not in (columns := self.scores_by_arm.get(model, {arm: model})):
            raise UpliftError(f"The model {model!r} knows the arms {list(columns)}. Leave out the units of {arm!r}.")
        return columns[arm]

    @property
    def columns(self) -> list[str]:
        optional = [name for name in (self.probability, self.cluster, self.weight, self.covariate) if name is not None]
        groups = (self.scores, self.predictions.values(), self.segments, self.features)
        return [self.arm, self.outcome, *optional, *(name for group in groups for name in group)]


class Study:
    """The units that have an arm and an outcome, and SQL for any comparison among them."""

    def __init__(self, data: Any, roles: Roles) -> None:
        self.roles = roles
        self.control = arm_label(roles.control)
        self.left_out: dict[str, int] = {}
        self.source = to_arrow(data, roles.columns)
        for name in (roles.outcome, roles.arm):
            missing = pc.is_null(self.source[name], nan_is_null=True)
            if self._leave_out(name, missing):
                self.source = self.source.filter(pc.invert(missing))
        if not self.source.num_rows:
            raise UpliftError(f"No unit has both {roles.arm!r} and {roles.outcome!r}. There is nothing to evaluate.")
        self.database = shared_database(is_small=self.source.num_rows <= SMALL_TABLE)
        self._columns = {"arm": self._arm_numbers(), "outcome": self._outcomes()}
        self._columns |= {f"score_{index}": self._scores(name) for index, name in enumerate(roles.scores)}
        if roles.weight:
            self._columns["sampling_weight"] = self._sampling_weights(roles.weight)
        if roles.probability:
            self._columns["probability"] = self._probabilities(roles.probability)
        if roles.cluster:
            self._columns["cluster"] = self._cluster_numbers(roles.cluster)
        elif roles.weight:
            self.number_units()
        self._predictions = self._predicted_outcomes()

    @property
    def treated(self) -> list[str]:
        return sorted(set(self._arms) - {self.control})

    @property
    def is_plain(self) -> bool:
        return not (self.roles.probability or self.roles.weight) and not self._predictions

    def table(self) -> pa.Table:
        """What the SQL reads as `data`."""
        return pa.table(self._columns)

    def add_column(self, values: Any) -> str:
        name = f"column_{len(self._columns)}"
        self._columns[name] = values
        return name

    def number_units(self) -> None:
        """Makes each independent unit a cluster of its own, so that two rankings of it can be paired."""
        if "cluster" not in self._columns:
            self._columns["cluster"] = pa.array(np.arange(self.source.num_rows))

    def units(self, ranking: int, arm: str, against: str, score: str | None = None, where: str = "true") -> str:
        treated, control = self._arms.index(arm), self._arms.index(against)
        side = f"case arm when {treated} then 1 when {control} then 0 else 2 end"
        if len(self._arms) == 2:
            side = f"arm = {treated}"
        score = score and self.roles.score_column(score, arm)
        column = "0" if score is None else f"score_{self.roles.scores.index(score)}"
        absent = "".join(f"{NO_NUMBER} as {name}, " for name in ("probability", "cluster") if name not in self._columns)
        absent += "" if self.roles.weight else "1e0 as sampling_weight, "
        return f"""
            select {ranking} as ranking, ({side})::tinyint as side, {column}::double as score,
                outcome::double as outcome, {self._predictions.get(against, NO_NUMBER)} as outcome_control,
                {self._predictions.get(arm, NO_NUMBER)} as outcome_treated, {absent} data.* exclude (outcome)
            from data where {where} and {f"isfinite({column}::double)" if score in self.left_out else "true"}"""

    def _leave_out(self, name: str, missing: pa.ChunkedArray) -> int:
        if units := pc.sum(missing, min_count=0).as_py():
            self.left_out[name] = units
        return units

    def _arm_numbers(self) -> pa.ChunkedArray:
        name, column = self.roles.arm, self.source[self.roles.arm]
        lowest, highest = _extremes(column) if pa.types.is_integer(column.type) else (0, 0)
        if highest - lowest == 1:  # the commonest case needs no hash table
            self._arms = [arm_label(lowest), arm_label(highest)]
            numbers = (pc.subtract(column, pa.scalar(lowest, column.type)) if lowest else column).cast(
                "int8", safe=False
            )
        else:
            codes, values = encoded(column)
            present = pc.unique(codes)
            if len(present) > MAX_ARMS:
                raise UpliftError(f"{name!r} has over {MAX_ARMS} values. Name the column with the arms.")
            self._arms = sorted({arm_label(values[code]) for code in present.to_pylist()})
            positions = pc.index_in(pa.array(map(arm_label, values)), pa.array(self._arms))
            numbers = pc.take(positions.cast("int8"), codes)
        require_one_spelling(self._arms)
        if self.control not in self._arms:
            raise UpliftError(f"No unit with an outcome is in the control {self.control!r}. Choose from {self._arms}.")
        if len(self._arms) == 1:
            raise UpliftError(f"{name!r} holds only the control {self.control!r}. An effect needs a treated arm.")
        return numbers

    def _outcomes(self) -> pa.ChunkedArray:
        column = self._numbers(self.roles.outcome)
        lowest, highest = map(float, _extremes(column))
        if not isfinite(highest - lowest):
            raise UpliftError(f"The outcome {self.roles.outcome!r} has infinite values. Mend them or set them to NULL.")
        self.origin = generated("outcome_origin", lowest=literal(lowest), highest=literal(highest))
        self.is_binary = (lowest, highest) == (0, 1) and (
            not pa.types.is_floating(column.type) or pc.all(pc.equal(column, pc.floor(column))).as_py()
        )
        return column

    def _scores(self, name: str) -> pa.ChunkedArray:
        column = self._numbers(name)
        is_known = pc.is_finite(column) if pa.types.is_floating(column.type) else pc.is_valid(column)
        if self._leave_out(name, pc.invert(pc.fill_null(is_known, False))) == len(column):
            raise UpliftError(f"The score {name!r} is missing for every unit. Check the join that added it.")
        return column

    def _sampling_weights(self, name: str) -> pa.ChunkedArray:
        column = self._complete(name)
        if (lowest := _extremes(column)[0]) <= 0:
            raise UpliftError(f"{name!r} is a sampling weight, so it must be above 0. Leave the other rows out.")
        return pc.divide(column, min(lowest, 1.0))  # no row stands for less than itself

    def _probabilities(self, name: str) -> pa.ChunkedArray:
        column = self._complete(name)
        lowest, highest = _extremes(column)
        if lowest <= 0 or highest > 1:
            raise UpliftError(f"{name!r} is a probability, so it must lie above 0 and at most at 1.")
        # Weighted by the right probabilities, every arm stands for the same population.
        arms, weights = self._columns["arm"].to_numpy(), 1 / column.to_numpy()
        weights *= self._columns["sampling_weight"].to_numpy() if self.roles.weight else 1
        sizes, squares = np.bincount(arms, weights), np.bincount(arms, weights**2)
        noise = sqrt(squares[sizes.argmin()] + squares[sizes.argmax()])
        if np.ptp(sizes) > max(6 * noise, sizes.max() / 5) and not self.roles.observational:
            raise UpliftError(
                f"{name!r} does not fit the arms' sizes. It must be each unit's chance of the arm that it received: "
                "for a control unit of a two-arm test, 1 less its chance of treatment."
            )
        return column

    def _cluster_numbers(self, name: str) -> pa.ChunkedArray:
        if pc.any(pc.is_null(self.source[name], nan_is_null=True)).as_py():
            raise UpliftError(f"Some units have no {name!r}. Give a lone unit a cluster of its own.")
        codes, values = encoded(self.source[name])
        return pc.take(pc.rank(pa.array(values), tiebreaker="dense").cast("int64"), codes)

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

    def _predicted_outcomes(self) -> dict[str, str]:
        roles = self.roles
        if roles.predictions:
            given = {arm_label(arm): name for arm, name in roles.predictions.items()}
            if absent := sorted(set(self._arms) - set(given)):
                raise UpliftError(f"`predictions` needs a column of predicted outcomes for every arm. Add {absent}.")
            return {arm: self.add_column(self._complete(name)) for arm, name in given.items()}
        if not roles.covariate:
            return {}
        covariate = self.add_column(finite_or_null(self._numbers(roles.covariate)))
        rows = f"select 0 as study, arm, outcome::double as outcome, {covariate} as covariate from data"
        connection = self.database.cursor().register("data", self.table())
        lines = connection.sql(generated("covariate_lines", rows=rows)).to_arrow_table().to_pylist()
        if len(lines) < len(self._arms):
            raise UpliftError(f"The covariate {roles.covariate!r} is missing for a whole arm. Choose another.")
        return {
            self._arms[line["arm"]]: generated(
                "covariate_prediction",
                covariate=covariate,
                **{name: literal(line[name]) for name in ("centre", "level", "slope")},
            )
            for line in lines
        }


def _extremes(column: pa.ChunkedArray) -> tuple[Any, Any]:
    if pa.types.is_floating(column.type):  # NumPy is five times as fast on these
        chunks = [chunk.to_numpy() for chunk in column.chunks if len(chunk)]
        return min(map(np.min, chunks)), max(map(np.max, chunks))
    found = pc.min_max(column).as_py()
    return found["min"], found["max"]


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

"""What `evaluate` returns for an experiment with arms."""

import warnings
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property
from itertools import combinations
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from uplift_engine.api.evaluation_data import Roles, Study, encoded, finite_or_null, is_number
from uplift_engine.api.evaluation_stages import CLUSTERED, WHOLE_RANGE, Stages
from uplift_engine.conventions import BOUNDS, MAX_LEVELS_REPORTED
from uplift_engine.errors import UpliftError
from uplift_engine.tables import arm_label

UNBINNED_UP_TO = 20_000

# For each ranking in turn, the columns that name it in results.
Labels = list[dict[str, Any]]


class Evaluation:
    """Arrow tables with the columns of the warehouse's `uplift_*` views."""

    def __init__(self, data: Any, roles: Roles, experiment: str) -> None:
        self._study = study = Study(data, roles)
        if study.left_out:
            counts = ", ".join(f"{units:,} without {name!r}" for name, units in study.left_out.items())
            warnings.warn(f"Units left out of the evaluation: {counts}.", stacklevel=3)
        self._experiment = experiment
        self._built_at = datetime.now(UTC)
        self._labels: Labels = [{"model": name, "arm": arm} for name in study.roles.models for arm in study.treated]
        if self._labels:
            variants = {}
            if study.is_plain:
                blocks = "binary_score_blocks" if study.is_binary else "plain_score_blocks"
                if study.source.num_rows <= UNBINNED_UP_TO:
                    blocks = "unbinned_score_blocks"
                variants = {"blocks": blocks, "losses": "plain_squared_errors"}
            self._ranked = self._stages(self._ranked_units(), variants)
            self._ranked.build("metrics", "gain_curve", "bucket_effects")

    @property
    def left_out(self) -> dict[str, int]:
        """For each column with missing values, the units that lack it. A missing score affects only that score."""
        return dict(self._study.left_out)

    def average_effects(self) -> pa.Table:
        study = self._study
        if self._labels and not set(study.roles.scores) & set(study.left_out):
            stages = self._ranked
        else:
            stages = self._grouped([study.units(*pair, study.control) for pair in enumerate(study.treated)])
        return self._table(stages, "overall_effects", [{"arm": arm} for arm in study.treated])

    def bucket_effects(self, buckets: int | None = 10) -> pa.Table:
        """Predicted against measured effect in equal buckets; None gives every number of buckets."""
        return with_buckets(self._of_scores("bucket_effects", "buckets", "bucket"), buckets)

    def gain_curve(self) -> pa.Table:
        return self._of_scores("gain_curve", "share")

    def metrics(self) -> pa.Table:
        return self._of_scores("metrics", "metric")

    def blp(self) -> pa.Table:
        """The best linear predictor of the effect from the score: is the variation real, is the score calibrated."""
        return self._of_scores("best_linear_predictor", "term")

    def gates(self) -> pa.Table:
        """The effect in each fifth of the ranking, and the top fifth's less the bottom fifth's."""
        return self._of_scores("sorted_group_effects", "sorted_group")

    def clan(self) -> pa.Table:
        """How the top and bottom fifths of the ranking differ in each of `features`."""
        self._require("features", self._study.roles.features)
        self._require("score", self._labels)
        bands = self._ranked.shared("extreme_groups")
        labels: Labels = []
        units = []
        for index, ranked in enumerate(self._ranked_units()):
            for feature, level, value in self._feature_values:
                units.append(f"""
                    select u.* replace ({len(labels)} as ranking, band.side as side, 0::double as score,
                        ({value})::double as outcome, band.probability as probability,
                        null::double as outcome_control, null::double as outcome_treated)
                    from ({ranked}) as u join {bands} as band
                        on u.ranking = band.ranking and u.score between band.low and band.high
                    where ({value}) is not null""")
                labels.append(self._labels[index] | {"feature": feature, "level": level})
        per_ranking = len(self._feature_values)
        families = [(index // per_ranking, index) for index in range(len(labels))]
        stages = self._grouped(units, families, rankings="0::double as origin, false as is_observational")
        return self._table(stages, "feature_contrasts", labels)

    def model_comparisons(self) -> pa.Table:
        """Each score's metrics less each other score's, paired on the units."""
        self._require("several columns as `score`", self._study.roles.models[1:])
        self._study.number_units()
        self._ranked.data = self._study.table()
        numbered = list(enumerate(self._labels))
        pairs = [(a, b) for (a, one), (b, other) in combinations(numbered, 2) if one["arm"] == other["arm"]]
        self._ranked.tables["units"] = " union all ".join(self._ranked_units())
        self._ranked.tables["pairs"] = _rows(pairs, "ranking, rival")
        table = self._of_scores("paired_differences", "rival", "metric")
        rivals = pc.take(pa.array([label["model"] for label in self._labels]), table["rival"])
        return table.set_column(table.column_names.index("rival"), "rival", rivals)

    def segment_effects(self) -> pa.Table:
        """The effect in each level of `segments`, and its gap to the other levels, corrected for multiple tests."""
        study = self._study
        self._require("segments", study.roles.segments)
        labels: Labels = []
        units, families = [], []
        for number, segment in enumerate(study.roles.segments):
            levels = self._levels(segment)
            for position, arm in enumerate(study.treated):
                for level, condition in levels.items():
                    units.append(study.units(len(labels), arm, study.control, where=condition))
                    labels.append({"arm": arm, "segment": segment, "level": level})
                    families.append((0, number * len(study.treated) + position))
        return self._table(self._grouped(units, families), "groups", labels)

    def arm_comparisons(self) -> pa.Table:
        """Each treated arm against each other one, which takes the control's place in the effect columns."""
        study = self._study
        pairs = list(combinations(study.treated, 2))
        self._require("data with two treated arms or more", pairs)
        units = [study.units(index, *pair) for index, pair in enumerate(pairs)]
        stages = self._grouped(units, [(0, index) for index in range(len(pairs))])
        return self._table(stages, "arm_contrasts", [{"arm": arm, "rival": rival} for arm, rival in pairs])

    def __repr__(self) -> str:
        from uplift_engine.report.words import with_range

        lines = [
            f"Effect of {row['arm']}: {with_range(row, 'effect', 1)}" for row in self.average_effects().to_pylist()
        ]
        areas = self.metrics().filter(pc.field("metric") == "rate_qini").to_pylist() if self._labels else []
        for row in areas:
            area = with_range({f"area{end}": row[end[1:] or "value"] for end in BOUNDS}, "area", 1)
            lines.append(f"rate_qini of {row['model']} for {row['arm']}: {area}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        from uplift_engine.api.charts import in_notebook, of_evaluation

        return in_notebook(repr(self), of_evaluation(self) if self._labels else [])

    def _ranked_units(self) -> list[str]:
        study = self._study
        return [study.units(i, label["arm"], study.control, label["model"]) for i, label in enumerate(self._labels)]

    def _stages(self, units: list[str], queries: dict[str, str], rankings: str | None = None) -> Stages:
        study = self._study
        rankings = rankings or f"{study.origin} as origin, {study.roles.observational} as is_observational"
        given = {
            "units": " union all ".join(units),
            "rankings": f"select range::int as ranking, {rankings}, 0::double as instability from range({len(units)})",
        }
        return Stages(
            study.database,
            study.table(),
            given,
            queries | (CLUSTERED if study.roles.cluster or study.roles.weight else {}),
        )

    def _grouped(
        self, units: list[str], families: Sequence[tuple[int, int]] = (), rankings: str | None = None
    ) -> Stages:
        stages = self._stages(units, {"blocks": "single_blocks"}, rankings)
        stages.tables["ranges"] = WHOLE_RANGE
        stages.tables["families"] = _rows([(i, *row) for i, row in enumerate(families)], "ranking, family, split")
        return stages

    @cached_property
    def _feature_values(self) -> list[tuple[str, str | None, str]]:
        """Each number to compare, as SQL: a numeric feature itself, or whether a unit is in a category."""
        study = self._study
        values: list[tuple[str, str | None, str]] = []
        for name in study.roles.features:
            if is_number(study.source[name]):
                values.append((name, None, study.add_column(finite_or_null(study.source[name]))))
            else:
                values += [(name, level, condition) for level, condition in self._levels(name).items()]
        return values

    def _levels(self, name: str) -> dict[str, str]:
        """A condition for each of a column's commonest levels; the rest are '(other)'."""
        codes, values = encoded(self._study.source[name])
        codes = pc.fill_null(codes.cast("int64"), len(values))
        names = ["(missing)" if value is None or value != value else arm_label(value) for value in [*values, None]]
        sizes: dict[str, int] = {}
        for found in pc.value_counts(codes).to_pylist():
            sizes[names[found["values"]]] = sizes.get(names[found["values"]], 0) + found["counts"]
        levels = sorted(sorted(sizes, key=lambda level: (-sizes[level], level))[:MAX_LEVELS_REPORTED])
        positions = pc.fill_null(pc.index_in(pa.array(names), pa.array(levels)), len(levels))
        column = self._study.add_column(pc.take(positions, codes))
        levels += ["(other)"] * (len(sizes) > MAX_LEVELS_REPORTED)
        return {level: f"{column} = {position}" for position, level in enumerate(levels)}

    def _of_scores(self, name: str, *order: str) -> pa.Table:
        self._require("score", self._labels)
        return self._table(self._ranked, name, self._labels, *order)

    def _table(self, stages: Stages, name: str, labels: Labels, *order: str) -> pa.Table:
        keys = ", ".join(("ranking", *order))
        table = stages.read(f"select * from ({stages[name]}) where ranking < {len(labels)} order by {keys}")
        names = pa.Table.from_pylist(
            [{"experiment": self._experiment, **label} for label in labels],
            pa.schema((name, pa.string()) for name in ("experiment", *labels[0])),
        ).take(table["ranking"])
        columns = {name: part[name] for part in (names, table) for name in part.column_names if name != "ranking"}
        if "model" in columns:
            columns["model_version"] = pa.nulls(len(table), pa.int32())
        return pa.table(columns | {"built_at": pa.repeat(self._built_at, len(table))})

    @staticmethod
    def _require(what: str, given: Sequence[Any]) -> None:
        if not given:
            raise UpliftError(f"This result needs {what}. Pass that to `evaluate`.")


def with_buckets(table: pa.Table, buckets: int | None) -> pa.Table:
    if (choices := pc.unique(table["buckets"]).to_pylist()) and buckets not in [*choices, None]:
        raise UpliftError(f"buckets is {buckets!r}. Choose from {choices}.")
    return table if buckets is None else table.filter(pc.field("buckets") == buckets)


def _rows(rows: Sequence[tuple[int, ...]], columns: str) -> str:
    return f"select * from (values {', '.join(map(str, rows))}) as given({columns})"

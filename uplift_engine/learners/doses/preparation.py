"""From a user's table with a dose to a checked training sample, whose two arms are the lower and the higher doses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from uplift_engine.errors import UpliftError
from uplift_engine.learners.doses.grid import OUTSIDE, dose_grid, level_shares, nearest_level
from uplift_engine.learners.features import numbers
from uplift_engine.learners.preparation import Roles, bounded, group_numbers, prepare
from uplift_engine.learners.sample import Sample
from uplift_engine.tables import require_columns

MIN_UNITS = 40
_DOSE, _STRATUM, _SIDE, _WEIGHT = "uplift_dose", "uplift_stratum_number", "uplift_side", "uplift_weight"


@dataclass(frozen=True)
class DoseRoles:
    dose: str
    outcome: str
    fold: str | None = None
    cluster: str | None = None
    weight: str | None = None  # in a sample, one over each row's chance of being in it
    strata: str | None = None

    @property
    def columns(self) -> list[str]:
        return [name for name in vars(self).values() if name is not None]


class DoseSample(NamedTuple):
    sample: Sample  # its weights also balance the strata
    dose: np.ndarray
    stratum: np.ndarray
    grid: np.ndarray
    sampling_weight: np.ndarray  # undoes the sampling alone, and averages 1


def prepare_doses(
    table: pa.Table,
    features: Sequence[str],
    roles: DoseRoles,
    *,
    observational: bool,
    seed: int,
    max_rows: int | None,
    grid: np.ndarray | None = None,
) -> DoseSample:
    """Units with no outcome, or in a thin tail, are left out. Past `max_rows`, rare responses stay whole."""
    require_columns(table.column_names, [*features, *roles.columns])
    if clashing := [name for name in features if name in (roles.dose, roles.outcome)]:
        raise UpliftError(f"{clashing[0]!r} is the dose or the outcome, so it cannot be a feature too. Remove it.")
    if roles.dose == roles.outcome:
        raise UpliftError(f"{roles.dose!r} is both the dose and the outcome. Name two columns.")
    if observational and (roles.strata or not features):
        raise UpliftError("An observational dose needs `features`, all that drove it and the outcome, and no `strata`.")
    table = table.filter(~np.isnan(numbers(roles.outcome, table[roles.outcome])))
    dose = numbers(roles.dose, table[roles.dose])
    if missing := int(np.isnan(dose).sum()):
        raise UpliftError(f"{missing:,} units have no dose in {roles.dose!r}. Write 0 for none, or leave them out.")
    if len(dose) < MIN_UNITS:
        raise UpliftError(f"{len(dose)} units have an outcome, and a response needs {MIN_UNITS}. Gather more.")
    given = bounded(table, roles.weight, "a weight above 0", np.inf)
    grid = dose_grid(dose, given) if grid is None else grid
    inside = nearest_level(grid, dose) != OUTSIDE
    table, dose = table.filter(inside), dose[inside]
    level = nearest_level(grid, dose)
    weight = np.ones(len(dose)) if given is None else given[inside]
    stratum = group_numbers(table[roles.strata]) if roles.strata else np.zeros(len(dose), int)
    sizes, total, within = np.bincount(level, weight), weight.sum(), level_shares(level, len(grid), stratum, weight)
    if roles.strata:  # weights that make the dose independent of the stratum
        weight = weight * sizes[level] / total / within[stratum, level]
    lower_half = np.abs(sizes.cumsum()[:-1] - total / 2).argmin()
    weight_name = roles.weight or _WEIGHT
    side = np.where(level > lower_half, "higher doses", "lower doses")
    added = {_DOSE: dose, _STRATUM: stratum, _SIDE: side, weight_name: weight}
    sample, _ = prepare(
        pa.table({name: table[name] for name in table.column_names} | added),
        [*features, _DOSE, _STRATUM],  # carried as features, to be sorted and thinned with them
        Roles(arm=_SIDE, outcome=roles.outcome, fold=roles.fold, cluster=roles.cluster, weight=weight_name),
        "lower doses",
        observational=observational,
        seed=seed,
        max_rows=max_rows,
        may_round=False,
    )
    dose, stratum = sample.x[:, -2], sample.x[:, -1].astype(int)
    level = nearest_level(grid, dose)
    sampling = sample.weight * within[stratum, level] / sizes[level] if roles.strata else sample.weight
    sample = replace(sample, columns=sample.columns[:-2], x=sample.x[:, :-2])
    return DoseSample(sample, dose, stratum, grid, sampling / sampling.mean())

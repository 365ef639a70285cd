"""Notices, in a file that names no unit, that a join has repeated its units.

Rows may look alike by chance, but then their arms and outcomes differ as often as any two rows' do. A unit's copies
agree in both. Rows are grouped by each column that the analysis does not read, as it may be an id, and by all features.
"""

from uplift_engine.errors import UpliftError
from uplift_engine.files.cells import Rows
from uplift_engine.sql import quote

_MOST_GROUPS = 1_000_000  # beyond that, whole groups are sampled
_HARMLESS_COPIES = 0.05  # as a share of the rows
_AGREEING_GROUPS = 0.9  # the least share among groups of several rows
_AGREEING_ROWS = 0.75  # the least share of all rows, which a column that is mostly blank lacks
_STANDARD_ERRORS = 4  # by which agreement must exceed chance, in the arm and in the outcome


def require_one_row_per_unit(cells: Rows, header: list[str], read: list[str], arm: str, outcome: str) -> None:
    columns = zip(map(quote, cells.columns), header, strict=True)
    keys: dict[str, str | None] = {column: name for column, name in columns if column not in read}
    if features := [column for column in read if column not in (arm, outcome)]:
        keys[", ".join(features)] = None
    if not keys:
        return
    cells = cells.filter(f"{arm} is not null")
    rows, chances = _chances(cells, arm, outcome)
    step = 1 + rows * len(keys) // _MOST_GROUPS
    hashes = ", ".join(f"hash({key})" for key in keys)
    groups = (
        cells.select(
            f"unnest(range({len(keys)})) as position, unnest([{hashes}]) as key, hash({arm}, {outcome}) as result"
        )
        .filter(f"key % {step} = 0")
        .aggregate("position, count(*) as n, min(result) = max(result) as agrees", "position, key")
    )
    excess = "sum(agrees::int - {0}) filter (n > 1) > {1} * sqrt(sum({0} * (1 - {0})) filter (n > 1))"
    beyond_chance = (excess.format(chance, _STANDARD_ERRORS) for chance in chances)
    found = groups.aggregate(
        f"""position, sum(n - 1) filter (agrees) / sum(n) as copies,
        avg(agrees::int) filter (n > 1) >= {_AGREEING_GROUPS}
            and {step} * sum(n) filter (agrees) >= {_AGREEING_ROWS * rows}
            and {" and ".join(beyond_chance)} as is_repeated""",
        "position",
    ).filter(f"is_repeated and copies > {_HARMLESS_COPIES}")
    if first := found.order("position").select("position, copies").fetchall():
        position, copies = first[0]
        name = list(keys.values())[position]
        alike = f"{name!r}" if name else "features"
        mend = f"Pass --unit {name}" if name else "Remove the copies, or name the column of ids with --unit"
        raise UpliftError(
            f"{copies:.0%} of the rows repeat another row's {alike}, arm and outcome, far beyond chance, as when a "
            f"join has copied units. Counted as units, copies would make chance look like an effect. {mend}."
        )


def _chances(cells: Rows, *columns: str) -> tuple[int, list[str]]:
    """The number of rows and, for each column, SQL for an upper bound on the chance that `n` rows agree in it."""
    values = ", ".join(f"hash({column})" for column in columns)
    counts = cells.select(f"unnest(range({len(columns)})) as position, unnest([{values}]) as value").aggregate(
        "position, count(*)::double as n", "position, value"
    )
    figures = counts.aggregate("position, sum(n), sum(n * n) / sum(n) ** 2, max(n) / sum(n)", "position").fetchall()
    chances = [f"({pair:e} * pow({commonest:e}, greatest(n - 2, 0)))" for _, _, pair, commonest in figures]
    return int(figures[0][1]) if figures else 0, chances or ["1"]

"""From units to blocks: runs of a ranking, best first, with their moments. Nothing here sorts the units.

With few distinct scores a block is one score. With many, a scan drops units into the cells of a smooth map of the
score; cells that turn out too coarse for their place in the ranking are read again, score by score; and the pieces
are merged along a grid of ranks that is finest at the top. So the map decides the speed, but not the accuracy.
"""

from collections.abc import Callable

import ibis
import ibis.expr.types as ir

from uplift_engine.expressions.evaluation.inputs import RANKINGS, UNITS, Output, at_least_zero, joined, ratio
from uplift_engine.expressions.evaluation.moments import (
    MOMENTS,
    SHAPE_MOMENTS,
    SIDES,
    add,
    multiply,
    sums,
    unit_letters,
)
from uplift_engine.expressions.query import query

EXACT_SAMPLE = 160  # about 57,000 distinct scores; 20,000 are at least nine standard deviations below it
CELLS = 2_500  # on each side of the centre, and as many again on each side of a point near the top
COARSEST_GRID = 1_000  # a cell may be as wide as one step of a grid with this many steps
GRID = 2_000
EXACT_CUTS_UP_TO = 2_000_000  # units; beyond, a whole percent may fall inside a cell
SUM_ROUNDING = 1e-10

RUNNING = ("all_n", "treated_w", "control_w", "treated_wy", "control_wy")

# Gives the letters to multiply for a moment, or None where the product is zero.
Simplify = Callable[[str], str | None]


@query(units=UNITS, rankings=RANKINGS)
def score_scales(units: ir.Table, rankings: ir.Table) -> ir.Table:
    """Where each ranking's scores lie, from a sample of distinct scores that does not depend on row order."""
    sample = units.filter(_is_sampled(units.score)).select("ranking", "score").distinct()
    found = sample.group_by("ranking").aggregate(
        sampled=sample.count(),
        centre=sample.score.quantile(0.6),
        width=sample.score.quantile(0.9) - sample.score.quantile(0.3),
        top=sample.score.quantile(0.99),
        top_width=sample.score.quantile(0.99) - sample.score.quantile(0.95),
    )
    t = joined(rankings, found, how="left")
    return t.select("ranking", "origin", *found.columns[2:], is_exact=t.sampled.fill_null(0) < EXACT_SAMPLE)


@query(units=UNITS, scales=Output(score_scales))
def score_blocks(units: ir.Table, scales: ir.Table) -> ir.Table:
    return _blocks(units, scales, _general)


@query(units=UNITS, scales=Output(score_scales))
def plain_score_blocks(units: ir.Table, scales: ir.Table) -> ir.Table:
    """The same from a third of the sums, for units without weights, probabilities or predictions."""
    return _blocks(units, scales, _plain)


@query(units=UNITS, scales=Output(score_scales))
def binary_score_blocks(units: ir.Table, scales: ir.Table) -> ir.Table:
    """The same from fewer still, where outcomes are also 0 or 1."""
    return _blocks(units, scales, _binary)


@query(units=UNITS, rankings=RANKINGS)
def unbinned_score_blocks(units: ir.Table, rankings: ir.Table) -> ir.Table:
    """The same with less to plan, for few units without probabilities or predictions."""
    rows = joined(units, rankings)
    rows = rows.select("ranking", "side", block=-rows.score, **unit_letters(rows))
    return _with_positions(_side_by_side(_sum_by(rows, ["ranking", "block"], _plain), _plain))


@query(units=UNITS, rankings=RANKINGS)
def single_blocks(units: ir.Table, rankings: ir.Table) -> ir.Table:
    """One block for each group of units that is not ranked, such as a whole experiment or a segment."""
    rows = joined(units, rankings)
    rows = rows.select("ranking", "side", **unit_letters(rows))
    blocks = _side_by_side(_sum_by(rows, ["ranking"], _general).mutate(block=0), _general)
    return blocks.mutate(**{f"above_{name}": blocks.all_n * 0 for name in RUNNING}, next_n=0.0, piece=0)


BLOCKS = Output(score_blocks)


@query(blocks=BLOCKS, rankings=RANKINGS)
def ranking_totals(blocks: ir.Table, rankings: ir.Table) -> ir.Table:
    """Each ranking's moments, and the shape of its outcomes (y) and residuals (r), which sparse intervals need."""
    t = joined(blocks.group_by("ranking").aggregate(**sums(blocks, MOMENTS + SHAPE_MOMENTS)), rankings)
    means = {f"{side}_{x}": ratio(t[f"{side}_ww{x}"], t[f"{side}_ww"]) for side in SIDES for x in "yr"}
    t = t.mutate(**means, units=t.treated_n + t.control_n)
    t = t.mutate(**{f"{x}_{power}": _central_moment(t, x, power) for x in "yr" for power in (2, 3)})
    event_rate = ratio(t.treated_e + t.control_e, t.units)
    excess = add((t[f"{side}_wwy"] - t[f"{side}_ww{x}"]).abs() for side in SIDES for x in ("yy", "yyy"))
    unevenness = add((ratio(t[f"{side}_ww"] * t[f"{side}_n"], t[f"{side}_w"] ** 2) - 1).abs() for side in SIDES)
    return t.select(
        *RANKINGS,
        **{f"total_{name}": t[name] for name in MOMENTS},
        **{f"{x}_size": ratio(at_least_zero(t[f"{x}_2"]), event_rate).fill_null(1.0) for x in "yr"},
        **{f"{x}_lean": ratio(t[f"{x}_3"], t[f"{x}_2"]).fill_null(0.0) for x in "yr"},
        is_binary=(excess <= 1e-12 * (t.treated_wwy + t.control_wwy)) & (t.origin == 0),
        is_evenly_weighted=unevenness < 1e-7,
    )


TOTALS = Output(ranking_totals)


def _central_moment(t: ir.Table, x: str, power: int) -> ir.Value:
    """Within arms, averaged over their units."""

    def of(side: str) -> ir.Value:
        mean, second, third = t[f"{side}_{x}"], *(ratio(t[f"{side}_ww{x * k}"], t[f"{side}_ww"]) for k in (2, 3))
        return second - mean * mean if power == 2 else third - mean * (second * 3 - mean * mean * 2)

    return ratio(add(of(side) * t[f"{side}_n"] for side in SIDES), t.units)


def _general(letters: str) -> str:
    return letters.replace("n", "")


def _plain(letters: str) -> str | None:
    return None if "d" in letters else _general(letters).replace("w", "").replace("r", "y")


def _binary(letters: str) -> str | None:
    plain = _plain(letters)
    return plain and plain[0].replace("e", "y")


def _blocks(units: ir.Table, scales: ir.Table, simplify: Simplify) -> ir.Table:
    cells = _sum_by(_in_cells(units, scales), ["ranking", "cell"], simplify)
    coarse = _too_coarse(cells)
    reread = _in_cells(units, scales, coarse)
    parts = ibis.union(
        joined(cells, coarse, on=["ranking", "cell"], how="anti").mutate(within=0.0),
        _sum_by(reread.mutate(within=reread.s), ["ranking", "cell", "within"], simplify),
    )
    placed = joined(_placed(parts, ["cell", "within"]), scales.select("ranking", "is_exact"))
    step = _crossings(placed.start, placed.end, lambda rank: _on_grid(rank, placed.total, GRID))
    percent = _crossings(placed.start, placed.end, lambda rank: rank * 100 / placed.total)
    numbered = placed.select(
        "ranking", "cell", "within", block=ibis.ifelse(placed.is_exact, placed.end, step + percent).cast("int64")
    )
    return _with_positions(_side_by_side(joined(parts, numbered, on=["ranking", "cell", "within"]), simplify))


def _in_cells(units: ir.Table, scales: ir.Table, only: ir.Table | None = None) -> ir.Table:
    if only is None:
        rows = joined(units, scales)
    else:
        # Coarse cells are mostly at the top, so one bound for all rankings skips most units as they are read.
        rows = joined(units.filter(units.score >= only.low.min().as_scalar()), scales)
    offset, height = rows.score - rows.centre, rows.score - rows.top
    squashed = offset / (offset.abs() + rows.width) + height / (height.abs() + rows.top_width)
    cell = ibis.ifelse(rows.is_exact, rows.score, _floor(squashed * CELLS))
    rows = rows.select("ranking", "side", cell=cell, **unit_letters(rows))
    return rows if only is None else joined(rows, only, on=["ranking", "cell"], how="semi")


@ibis.udf.scalar.builtin(name="floor")
def _floor(x: float) -> float:  # type: ignore[empty-body]
    """SQL's own function: Ibis's adds a cast that is slow on every unit."""


def _is_sampled(score: ir.Value) -> ir.Value:
    """True for one in 256 to 512 distinct scores, of any scale, and for the same ones on every warehouse.

    The two sums are less than 1/256 of their last digit apart, so they round apart only that often. Where they fall
    between two doubles is as good as random, and yet does not hang on the score's own last digits.
    """
    nudge = 0.6180339887498949 * 2.0**-29
    return score + score * nudge != score + score * (nudge + 2.0**-61)


def _sum_by(rows: ir.Table, keys: list[str], simplify: Simplify) -> ir.Table:
    products = sorted({found for name in MOMENTS + SHAPE_MOMENTS if (found := simplify(name.split("_")[1]))})
    times = "v" * (simplify is _general)  # the other sums are for units without weights
    return rows.group_by(*keys, "side").aggregate(
        low=rows.s.min(),
        high=rows.s.max(),
        sum_=rows.v.sum() if times else rows.count().cast("float64"),
        **{f"sum_{letters}": multiply(rows, times + letters).sum().cast("float64") for letters in products},
    )


def _placed(parts: ir.Table, keys: list[str]) -> ir.Table:
    """How many units rank above each part (`start`), and how many down to its last (`end`)."""
    t = parts.group_by("ranking", *keys).aggregate(units=parts.sum_.sum(), low=parts.low.min(), high=parts.high.max())
    downward = ibis.cumulative_window(group_by="ranking", order_by=[ibis.desc(key) for key in keys])
    t = t.mutate(end=t.units.sum().over(downward), total=t.units.sum().over(group_by="ranking"))
    return t.mutate(start=t.end - t.units)


def _too_coarse(cells: ir.Table) -> ir.Table:
    t = _placed(cells, ["cell"])
    too_wide = _on_grid(t.end, t.total, COARSEST_GRID) - _on_grid(t.start, t.total, COARSEST_GRID) > 1
    is_cut = ((t.end * 100 / t.total).ceil() - (t.start * 100 / t.total).floor() > 1) & (t.total <= EXACT_CUTS_UP_TO)
    return t.filter(t.low < t.high, too_wide | is_cut).select("ranking", "cell", "low")


def _on_grid(rank: ir.Value, total: ir.Value, steps: int) -> ir.Value:
    """Steps even in the cube root of the rank lose the least of AUTOC, whose weight is the rank's logarithm."""
    return (rank / total) ** (1 / 3) * steps


def _crossings(start: ir.Value, end: ir.Value, position: Callable[[ir.Value], ir.Value]) -> ir.Value:
    """A rising number that neighbours share only when no whole position lies within or between them."""
    return position(start).floor() + position(end).ceil()


def _side_by_side(parts: ir.Table, simplify: Simplify) -> ir.Table:
    def total(name: str) -> ir.Value:
        side, letters = name.split("_")
        if (product := simplify(letters)) is None:
            return ibis.literal(0.0)
        column = parts[f"sum_{product}"]
        return (column if side == "all" else ibis.ifelse(parts.side == SIDES[side], column, 0.0)).sum()

    moments = {name: total(name) for name in MOMENTS + SHAPE_MOMENTS}
    return parts.group_by("ranking", "block").aggregate(low=parts.low.min(), high=parts.high.max(), **moments)


def _with_positions(blocks: ir.Table) -> ir.Table:
    """Adds the sums above each block, and its `piece`: the blocks of a piece lie in the same ranges."""
    above = ibis.window(group_by="ranking", order_by="block", rows=(None, -1))
    t = blocks.mutate(
        **{f"above_{name}": blocks[name].sum().over(above).fill_null(0.0) for name in RUNNING},
        next_n=blocks.all_n.lead().over(group_by="ranking", order_by="block").fill_null(0.0),
        **{f"total_{name}": blocks[name].sum().over(group_by="ranking") for name in RUNNING[:3]},
    )

    def cuts(name: str, parts: int) -> ir.Value:
        """As `_crossings`, but a running sum of weights can fall back by its rounding, and a piece must not."""
        start, end = (ratio((t[f"above_{name}"] + own) * parts, t[f"total_{name}"]) for own in (0, t[name]))
        return ((start + SUM_ROUNDING).floor() + (end - SUM_ROUNDING).ceil()).fill_null(0)

    piece = cuts("all_n", 100) + cuts("treated_w", 10) + cuts("control_w", 10)
    return t.select(*blocks.columns, *(f"above_{name}" for name in RUNNING), "next_n", piece=piece)

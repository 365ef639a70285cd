"""Grows one tree from histograms. A criterion is a node's worth; a split gains its children's worth less its own."""

import numpy as np
from numba import njit

CRITERIA = {"kl": 0, "euclidean": 1, "chi_squared": 2, "cts": 3, "r_loss": 4}
_KL, _EUCLIDEAN, _CHI_SQUARED, _CTS, _R_LOSS = CRITERIA.values()
# A histogram's cell holds units, weight and weighted outcome, for the control and then for the treated.
_SUMS = 6
_STACK = 34  # enough for 2^32 units
_LEAST_SHARE = 0.05  # of a node's units, in either child
_TIE = 1e-9  # splits this close are equal, so that rounding, which depends on the unit of money, never chooses
_compiled = njit(cache=True, nogil=True, error_model="numpy")


@njit(cache=True, inline="always", error_model="numpy")
def _worth(criterion: int, w0: float, y0: float, w1: float, y1: float) -> float:
    if criterion == _R_LOSS:
        return (y0 + y1) ** 2 / (w0 + w1)
    if criterion == _EUCLIDEAN:
        return (w0 + w1) * (y1 / w1 - y0 / w0) ** 2
    if criterion == _CTS:
        return (w0 + w1) * max(y1 / w1, y0 / w0)
    p, q = (y1 + 0.5) / (w1 + 1), (y0 + 0.5) / (w0 + 1)  # smoothed, since both divergences divide by rates
    if criterion == _KL:
        return (w0 + w1) * (p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q)))
    return (w0 + w1) * (p - q) ** 2 / (q * (1 - q))


@_compiled
def _best_cut(
    cells: np.ndarray, order: np.ndarray, total: np.ndarray, criterion: int, min_leaf: float, min_arm: float
) -> tuple[float, int]:
    """The children's worth at the best cut through bins in this order, and how many bins go left."""
    best, place = -np.inf, 0
    n0 = w0 = y0 = n1 = w1 = y1 = 0.0
    for index in range(len(order) - 1):
        cell = order[index]
        if cells[cell, 0] + cells[cell, 3] == 0:
            continue
        n0, w0, y0 = n0 + cells[cell, 0], w0 + cells[cell, 1], y0 + cells[cell, 2]
        n1, w1, y1 = n1 + cells[cell, 3], w1 + cells[cell, 4], y1 + cells[cell, 5]
        m0, m1 = total[0] - n0, total[3] - n1
        if min(n0 + n1, m0 + m1) >= min_leaf and min(min(n0, n1), min(m0, m1)) >= min_arm:
            right = _worth(criterion, total[1] - w0, total[2] - y0, total[4] - w1, total[5] - y1)
            worth = _worth(criterion, w0, y0, w1, y1) + right
            if place == 0 or worth > best + _TIE * abs(best):
                best, place = worth, index + 1
    return best, place


@_compiled
def _order_levels(cells: np.ndarray, total: np.ndarray, criterion: int, order: np.ndarray) -> None:
    """By effect, shrunk towards the node's, so that rare and absent levels sit in the middle."""
    effects = np.empty(len(order))
    pull = 50 / (total[0] + total[3])
    for cell in range(len(order)):
        w0, y0 = cells[cell, 1] + pull * total[1], cells[cell, 2] + pull * total[2]
        w1, y1 = cells[cell, 4] + pull * total[4], cells[cell, 5] + pull * total[5]
        effect = (y0 + y1) / (w0 + w1) if criterion == _R_LOSS else y1 / w1 - y0 / w0
        place = cell
        while place > 0 and effects[place - 1] > effect + _TIE * abs(effect):
            effects[place], order[place] = effects[place - 1], order[place - 1]
            place -= 1
        effects[place], order[place] = effect, cell


@_compiled
def _best_split(
    histogram: np.ndarray,
    columns: np.ndarray,
    sizes: np.ndarray,
    is_category: np.ndarray,
    criterion: int,
    min_leaf: float,
    min_arm: int,
    goes_right: np.ndarray,
) -> int:
    """The feature to split on, or -1 where none gains. Marks the bins that go right."""
    total, order = np.zeros(_SUMS), np.arange(len(goes_right))
    for cell in range(sizes[0]):
        for index in range(_SUMS):
            total[index] += histogram[0, cell, index]
    if min(total[0], total[3]) < 2 * min_arm:
        return -1
    best, chosen = _worth(criterion, total[1], total[2], total[4], total[5]), -1
    for column in columns:
        cells, bins = histogram[column], order[: sizes[column]]
        for turn in range(2 if cells[0, 0] + cells[0, 3] > 0 and not is_category[column] else 1):
            if is_category[column]:
                _order_levels(cells, total, criterion, bins)
            else:  # missing values are tried below all numbers, then above
                for index in range(len(bins)):
                    bins[index] = index + turn if index + turn < len(bins) else 0
            worth, place = _best_cut(cells, bins, total, criterion, min_leaf, min_arm)
            if worth > best + _TIE * abs(best):
                best, chosen = worth, column
                for index in range(len(bins)):
                    goes_right[bins[index]] = index >= place
    return chosen


@_compiled
def _count(
    codes: np.ndarray, arm: np.ndarray, weight: np.ndarray, outcome: np.ndarray, rows: np.ndarray, histogram: np.ndarray
) -> None:
    histogram[:] = 0.0
    by_arm = histogram.reshape(len(histogram), -1, 2, 3)
    for row in rows:
        side, w, y = arm[row], weight[row], outcome[row]
        for column in range(len(histogram)):
            cell = codes[row, column]
            by_arm[column, cell, side, 0] += 1
            by_arm[column, cell, side, 1] += w
            by_arm[column, cell, side, 2] += y


@_compiled
def grow(
    codes: np.ndarray,
    arm: np.ndarray,
    weight: np.ndarray,
    outcome: np.ndarray,
    sizes: np.ndarray,
    is_category: np.ndarray,
    criterion: int,
    max_depth: int,
    min_leaf: int,
    min_arm: int,
    features_a_node: int,
    seed: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each node's feature, first child (0 in a leaf; the second follows it), and the bins that go to the second."""
    np.random.seed(seed)
    rows = np.arange(len(arm)).astype(np.uint32)  # unsigned indices spare a check on every look-up
    limit, width = 2 * (len(rows) // min_leaf) + 1, sizes.max()
    feature, child = np.zeros(limit, np.int32), np.zeros(limit, np.int32)
    goes_right = np.zeros((limit, width), np.uint8)
    start, stop, depth = np.zeros(limit, np.int64), np.zeros(limit, np.int64), np.zeros(limit, np.int64)
    # Nodes wait on a stack with their histograms. The smaller child goes first, so the stack stays low.
    waiting, histograms = np.zeros(_STACK, np.int64), np.empty((_STACK, len(sizes), width, _SUMS))
    tried, spare = np.arange(len(sizes)), rows.copy()
    _count(codes, arm, weight, outcome, rows, histograms[0])
    stop[0], count, top = len(rows), 1, 0
    while top >= 0:
        node, column = waiting[top], -1
        if depth[node] < max_depth and stop[node] - start[node] >= 2 * min_leaf:
            for slot in range(features_a_node):
                other = np.random.randint(slot, len(tried))
                tried[slot], tried[other] = tried[other], tried[slot]
            least = max(min_leaf, _LEAST_SHARE * (stop[node] - start[node]))
            columns, cells = tried[:features_a_node], histograms[top]
            column = _best_split(cells, columns, sizes, is_category, criterion, least, min_arm, goes_right[node])
        if column < 0:
            top -= 1
            continue
        middle, moved = start[node], 0
        for row in rows[start[node] : stop[node]]:
            right = goes_right[node, codes[row, column]]
            rows[middle], spare[moved] = row, row
            middle, moved = middle + 1 - right, moved + right
        for index in range(moved):
            rows[middle + index] = spare[index]
        feature[node], child[node] = column, count
        start[count], stop[count], start[count + 1], stop[count + 1] = start[node], middle, middle, stop[node]
        depth[count] = depth[count + 1] = depth[node] + 1
        smaller, larger = (count, count + 1) if middle - start[node] < moved else (count + 1, count)
        _count(codes, arm, weight, outcome, rows[start[smaller] : stop[smaller]], histograms[top + 1])
        whole, part = histograms[top].ravel(), histograms[top + 1].ravel()
        for index in range(len(whole)):
            whole[index] -= part[index]
        waiting[top], waiting[top + 1] = larger, smaller
        count, top = count + 2, top + 1
    return feature[:count].copy(), child[:count].copy(), goes_right[:count].copy()


@_compiled
def find_leaves(
    codes: np.ndarray, rows: np.ndarray, root: int, feature: np.ndarray, child: np.ndarray, goes_right: np.ndarray
) -> np.ndarray:
    """Rows descend a level at a time, so that the processor overlaps their look-ups."""
    nodes = np.full(len(rows), root, np.uint32)
    travelling, count = np.arange(len(rows)).astype(np.uint32), len(rows) if child[root] else 0
    while count:
        remaining = 0
        for index in travelling[:count]:
            node = nodes[index]
            nodes[index] = child[node] + goes_right[node, codes[np.uint64(rows[index]), np.uint32(feature[node])]]
            travelling[remaining] = index
            remaining += child[nodes[index]] > 0
        count = remaining
    return nodes

"""Statistics to intervals. Interval i of sorted `edges` is [edges[i - 1], edges[i])."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from simlab.errors import SimlabError
from simlab.sampling import direct
from simlab.sampling.arrays import Floats, Integers, Numbers, Unsigned
from simlab.sampling.jit import inline, kernel, template

TILE = 2 * direct.TILE
# Successive draws often fall in one interval, and would queue for one counter. So an interval
# has several codes, COPIES * (interval + 1) and up; the codes below COPIES mean "not yet known".
COPIES = 8
CODE_COPIES = 4  # the same for `add_codes`
NOT_A_NUMBER = "a simulated statistic is not a number: check the sizes of `effect` and `noise`"
LOW, HIGH, INNER_LOW, INNER_HIGH = range(4)  # the columns of the bounds of `first_exit`

Source = TypeVar("Source")
Output = TypeVar("Output")


@inline
def _slot(x: float, origin: float, density: float, lowest: float, highest: float) -> np.int32:
    """The slot that holds x, kept from `lowest` to `highest`."""
    position = (x - origin) * density
    position = position if position > lowest else lowest
    return np.int32(position if position < highest else highest)


@inline
def _guide(edges: Floats, slots: int) -> tuple[Unsigned, Unsigned, float, float]:
    """A guide table: equal slots over the edges.

    Returns each slot's code and first interval, where the slots start, and how many there are per unit.
    """
    first, last = 0, edges.size - 1
    while first < last and edges[first] == -np.inf:
        first += 1
    while first < last and edges[last] == np.inf:
        last -= 1
    # Remote edges, as a t test with one degree of freedom has, would make the slots too wide.
    inner = (last - first) // 16
    low, high = edges[first + inner], edges[last - inner]
    origin = max(edges[first], low - 2 * (high - low))
    span = min(edges[last], high + 2 * (high - low)) - origin
    density = (slots - 4 * COPIES) / span if 0 < span < np.inf else 1.0
    origin = origin - 2 * COPIES / density if abs(origin) < np.inf else 0.0

    codes, firsts = np.empty(slots, np.uint32), np.empty(slots, np.uint32)
    filled: int | np.int32 = 0
    for i in range(last + 2):
        if i < first or (i <= last and edges[i] == -np.inf):
            continue
        stop = slots if i > last else _slot(edges[i], origin, density, 0.0, slots - 1.0)
        for slot in range(filled, stop):
            codes[np.uint64(slot)] = COPIES * (i + 1) + (slot & (COPIES - 1))
        if filled <= stop < slots:
            codes[stop], firsts[stop], filled = stop & (COPIES - 1), i, stop + 1
    # Draws beyond the table are spread over its outer slots, which must then tell the same story.
    for outer in (0, slots - COPIES):
        doubtful = False
        for slot in range(outer, outer + COPIES):
            doubtful |= codes[slot] < COPIES
        if doubtful:
            for slot in range(outer, outer + COPIES):
                codes[slot], firsts[slot] = 0, max(codes[outer - 1] // COPIES - 1, 0) * (outer > 0)
    return codes, firsts, origin, density


@inline
def _stored_tile(x: Floats, start: int, stop: int) -> Floats:
    """A tile of x, which must hold no NaN."""
    tile, invalid = x[start:stop], False
    for j in range(tile.size):
        invalid |= tile[j] != tile[j]
    if invalid:
        raise SimlabError(NOT_A_NUMBER)
    return tile


@inline
def _checked_source(run: direct.NormalRun) -> direct.NormalSource:
    """The source of a run's tiles. They hold a NaN only if loc + scale or loc - scale is one."""
    if np.isnan(run.loc + run.scale) or np.isnan(run.loc - run.scale):
        raise SimlabError(NOT_A_NUMBER)
    return direct.normal_source(run)


@template
def _scan(
    tile_of: Callable[[Source, int, int], Floats],
    source: Source,
    size: int,
    edges: Floats,
    visit: Callable[[Output, int, np.uint32], None],
    out: Output,
) -> None:
    """Visit each x of a source with its code; again, after a short scan, if its slot holds an edge."""
    slots = min(max(size // 2, 256), 16384)
    codes, firsts, origin, density = _guide(edges, slots)
    slot_of, doubtful = np.empty(TILE, np.uint32), np.empty(TILE + 1, np.uint16)
    for start in range(0, size, TILE):
        tile, doubts = tile_of(source, start, min(start + TILE, size)), np.uint64(0)
        for j in range(tile.size):
            spread = np.float64(np.int32(j & (COPIES - 1)))
            slot_of[j] = _slot(tile[j], origin, density, spread, slots - 1 - spread)
        for j in range(tile.size):
            code = codes[slot_of[j]]
            visit(out, start + j, code)
            doubtful[doubts] = j
            doubts += np.uint64(code < COPIES)
        for place in doubtful[:doubts]:
            interval = np.uint64(firsts[slot_of[place]])
            interval += np.uint64(tile[place] >= edges[interval])
            while interval < np.uint64(edges.size) and tile[place] >= edges[interval]:
                interval += np.uint64(1)
            visit(out, start + place, np.uint32(COPIES * (np.int64(interval) + 1)))


@inline
def _count(counts: Unsigned, j: int, code: np.uint32) -> None:
    counts[code] += 1


@inline
def _record(intervals: Numbers, j: int, code: np.uint32) -> None:
    intervals[np.uint64(j)] = code // COPIES - 1


@inline
def _add_copies(copies: Unsigned, counts: Floats | Integers) -> None:
    for interval in range(copies.size // COPIES - 1):
        total = 0
        for copy in range(COPIES):
            total += copies[np.uint64(COPIES * (interval + 1) + copy)]
        counts[interval] += total


@kernel
def tally(x: Floats, edges: Floats, counts: Floats | Integers) -> None:
    """Add to `counts` the number of x in each interval."""
    copies = np.zeros(COPIES * (edges.size + 2), np.uint32)
    _scan(_stored_tile, x, x.size, edges, _count, copies)
    _add_copies(copies, counts)


@kernel
def tally_normals(run: direct.NormalRun, edges: Floats, counts: Floats | Integers) -> None:
    """`tally` for normal variates, each tile of which is drawn and counted while it is in the cache."""
    copies = np.zeros(COPIES * (edges.size + 2), np.uint32)
    _scan(direct.normal_tile, _checked_source(run), run.size, edges, _count, copies)
    _add_copies(copies, counts)


@kernel
def locate(x: Floats, edges: Floats, intervals: Numbers) -> None:
    """Write the interval of each x."""
    _scan(_stored_tile, x, x.size, edges, _record, intervals)


@kernel
def locate_in_rows(x: Floats, rows: Numbers, edges: Floats, intervals: Numbers) -> None:
    """Write the interval of each x among its own row of edges, by bisection without branches."""
    width, flat = edges.shape[1], edges.ravel()
    places = np.empty(256, np.uint64)  # a short tile keeps the edges that it touches in the cache
    for start in range(0, x.size, places.size):
        tile, left = x[start : start + places.size], width
        for j in range(tile.size):
            places[j] = rows[start + j] * width
        while left:
            half = np.uint64(left // 2)
            step = max(half, np.uint64(1))
            for j in range(tile.size):
                places[j] += step & (np.uint64(0) - np.uint64(tile[j] >= flat[places[j] + half]))
            left -= np.int64(step)
        for j in range(tile.size):
            intervals[start + j] = np.int64(places[j]) - rows[start + j] * width


@inline
def _compare_with_each(x: Floats, edges: Floats, counts: Floats | Integers) -> None:
    below = np.int32(0)
    for i in range(edges.size):
        edge, total = edges[i], np.int32(0)  # a vector holds twice as many 32-bit totals
        for j in range(x.size):
            total = np.int32(total + (x[j] < edge))
        counts[i] += total - below
        below = total
    counts[edges.size] += x.size - below


@kernel
def tally_window(x: Floats, edges: Floats, counts: Floats | Integers) -> None:
    """`tally` for a few edges, where comparing with each is faster than looking one up."""
    for start in range(0, x.size, TILE):
        _compare_with_each(_stored_tile(x, start, start + TILE), edges, counts)


@kernel
def tally_normals_window(run: direct.NormalRun, edges: Floats, counts: Floats | Integers) -> None:
    """`tally_normals` for a few edges."""
    source = _checked_source(run)
    for start in range(0, run.size, TILE):
        _compare_with_each(direct.normal_tile(source, start, min(start + TILE, run.size)), edges, counts)


@kernel
def first_exit(x: Floats, bounds: Floats, rows: Numbers) -> None:
    """For each column, the first row with x < low, x >= high or x in [inner low, inner high).

    `bounds[row]` holds those four in that order. A column with none gets the number of rows.
    """
    for start in range(0, rows.size, TILE):
        found = rows[start : start + TILE]
        found[:] = x.shape[0]
        for row in range(x.shape[0] - 1, -1, -1):
            low, high = bounds[row, LOW], bounds[row, HIGH]
            inner_low, inner_high = bounds[row, INNER_LOW], bounds[row, INNER_HIGH]
            tile = x[row, start : start + TILE]
            for j in range(tile.size):
                inside = (tile[j] >= low) & (tile[j] < high)
                settled = (tile[j] >= inner_low) & (tile[j] < inner_high)
                found[j] = min(found[j], row if settled | (not inside) else x.shape[0])


@kernel
def retire(
    rows: Numbers,
    first_look: int,
    looks: int,
    x: Floats,
    running: Integers,
    state: Floats,
    last_look: Numbers,
    last_x: Floats,
) -> tuple[Integers, Floats]:
    """Record the studies that stop in this block of looks, and return the others' numbers and state.

    Parameters
    ----------
    rows
        For each running study, the row of the block at which it stops; the number of rows if it goes on.
    first_look, looks
        The look of the block's first row, and its number of rows.
    x
        [part, row, study]: the statistics. It may have just one row, with those at the stops.
    running, state
        The running studies' numbers, and their state[row, study].
    last_look, last_x
        Receive the look and the statistic at which a study stops, under its number.
    """
    going, stopped = np.empty(rows.size + 1, np.uint32), np.empty(rows.size + 1, np.uint32)
    left = done = np.uint64(0)
    for j in range(rows.size):
        going[left] = stopped[done] = j
        left += np.uint64(rows[j] == looks)
        done += np.uint64(rows[j] != looks)
    for j in stopped[:done]:
        last_look[running[j]] = first_look + rows[j]
        for part in range(x.shape[0]):
            last_x[part, running[j]] = x[part, min(rows[j], x.shape[1] - 1), j]
    still_running, kept = np.empty(left, np.int64), np.empty((state.shape[0], np.int64(left)))
    for j in range(still_running.size):
        still_running[j] = running[going[j]]
    for row in range(state.shape[0]):
        for j in range(still_running.size):
            kept[row, j] = state[row, going[j]]
    return still_running, kept


@kernel
def add_codes(codes: Numbers, counts: Floats | Integers) -> None:
    """Add 1 to `counts` at each code."""
    copies = np.zeros((CODE_COPIES, counts.size), np.uint32)
    for j in range(codes.size):
        copies[j & (CODE_COPIES - 1), np.uint64(codes[j])] += 1
    for code in range(CODE_COPIES * counts.size):
        counts[code // CODE_COPIES] += copies[code % CODE_COPIES, code // CODE_COPIES]


@kernel
def count_below(counts: Floats, edges: Floats, own_edges: Floats, below: Floats) -> None:
    """From counts[truth, interval] between `edges`, those below[cell, truth] each of a cell's own edges."""
    for truth in range(counts.shape[0]):
        for interval in range(1, counts.shape[1]):
            counts[truth, interval] += counts[truth, interval - 1]
    place = 0
    for cell in range(own_edges.shape[0]):
        for i, edge in enumerate(own_edges[cell]):  # they mostly rise, so the search is short
            while edges[place] < edge:
                place += 1
            while place and edges[place - 1] >= edge:
                place -= 1
            for truth in range(counts.shape[0]):
                below[cell, truth, i] = counts[truth, place]

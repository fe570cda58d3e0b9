"""Most of a sample at once: an independent Poisson count for each entry of a table.

Given their total, such counts are multinomial, just as those of that many draws. So a sweep whose total
does not exceed the sample's size is an exact start of it, and one that does is dropped. A sweep reads the
table in order, which vector instructions do much faster than they look up random entries.
"""

import numpy as np

from simlab.sampling.arrays import Floats, Integers, Words
from simlab.sampling.elementary import GOLDEN, U, Word, mix, unit, word
from simlab.sampling.jit import inline, summing
from simlab.sampling.resampling.poisson_table import PER_PASS, PoissonTable, Shorts

CHUNK = 1024  # entries at a time; so few that what a pass adds to their counts fits in 16 bits
SEARCH = 128  # cells that are searched at a time for those that are left over
CELLS_PER_WORD = 4
ALL_BITS = U(2**64 - 1)


@inline
def fill_words(seed: Word, first: int, number: int, mask: Word, words: Words) -> None:
    """Write `number` words, `word(seed, first + i) & mask`. Stepping the state spares a multiplication."""
    state = seed + U(first) * GOLDEN
    for i in range(number):
        words[i] = mix(state) & mask
        state += GOLDEN


@inline
def _fill_counts(cells: Shorts, poisson: PoissonTable, counts: Shorts) -> np.int64:
    """Write the count that owns each cell, and return their total."""
    least, total = np.int16(poisson.least), np.int64(poisson.least * cells.size)
    for start in range(0, poisson.edges.size, PER_PASS):
        added = np.uint16(0)
        for i in range(cells.size):
            passed = np.int16(0)
            for k in range(PER_PASS):
                passed = np.int16(passed + (cells[i] > poisson.edges[U(start + k)]))
            counts[i] = (counts[i] if start else least) + passed
            added = np.uint16(added + passed)
        total += np.int64(added)
    return total


@inline
def _highest(cells: Shorts, start: int, stop: int) -> np.int16:
    """The highest of `cells[start:stop]`, in a loop that vectorises."""
    highest = cells[start]
    for i in range(start, stop):
        highest = cells[U(i)] if cells[U(i)] > highest else highest
    return np.int16(highest)


@inline
def _invert(cdf: Floats, uniform: float) -> int:
    """The first place at which `cdf` reaches `uniform`, by bisection."""
    low, high = 0, cdf.size - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if cdf[middle] < uniform else (low, middle)
    return low


@inline
def _redraw_left_over(seed: Word, first: int, cells: Shorts, poisson: PoissonTable, counts: Shorts) -> int:
    """Draw the counts of cells that no count owns, and return the change in the total.

    `first` is the number of the first cell's entry in the table.
    """
    change = 0
    for start in range(0, cells.size, SEARCH):
        stop = min(start + SEARCH, cells.size)
        if _highest(cells, start, stop) <= poisson.last_owned:
            continue
        for i in range(start, stop):
            if cells[i] > poisson.last_owned:
                count = _invert(poisson.remainder, unit(word(seed, first + i)))
                change += count - counts[i]
                counts[i] = count
    return change


@summing
def _weighted_sums(counts: Shorts, values: Floats) -> tuple[float, float]:
    """The sums of count x value and of count x value^2."""
    total = squares = 0.0
    for i in range(values.size):
        term = counts[i] * values[i]
        total += term
        squares += term * values[i]
    return total, squares


@inline
def sweep(
    key: Word,
    ids: Integers,
    table: Floats,
    poisson: PoissonTable,
    left: Floats,
    sums: Floats,
    squares: Floats,
) -> None:
    """Add a sweep of `table` to each replicate's sums, and take its total from the draws that are `left`."""
    words, counts = np.empty(CHUNK // CELLS_PER_WORD, np.uint64), np.empty(CHUNK, np.int16)
    cells = words.view(np.int16)
    draws, new_sums, new_squares = np.zeros(ids.size), np.zeros(ids.size), np.zeros(ids.size)
    for first in range(0, table.size, CHUNK):
        values = table[first : first + CHUNK]
        used_cells = cells[: values.size]
        for j in range(ids.size):
            cell_seed, remainder_seed = word(word(key, 0), ids[j]), word(word(key, 1), ids[j])
            fill_words(cell_seed, first // CELLS_PER_WORD, words.size, ALL_BITS, words)
            draws[j] += _fill_counts(used_cells, poisson, counts)
            if _highest(cells, 0, values.size) > poisson.last_owned:
                draws[j] += _redraw_left_over(remainder_seed, first, used_cells, poisson, counts)
            total, square = _weighted_sums(counts, values)
            new_sums[j] += total
            new_squares[j] += square
    for j in range(ids.size):
        if draws[j] <= left[j]:
            left[j] -= draws[j]
            sums[j] += new_sums[j]
            squares[j] += new_squares[j]

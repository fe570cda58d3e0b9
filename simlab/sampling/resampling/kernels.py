"""The sums of samples from a table. A sample depends on the key and its replicate's number alone."""

import numpy as np
from numpy.typing import NDArray

from simlab.sampling.arrays import Floats, Integers, Words
from simlab.sampling.elementary import U, Word, multiply_add, word
from simlab.sampling.jit import inline, kernel
from simlab.sampling.rejection import new_scratch
from simlab.sampling.resampling.counts import fill_share
from simlab.sampling.resampling.poisson_table import PoissonTable
from simlab.sampling.resampling.sweep import ALL_BITS, fill_words, sweep

Indices = NDArray[np.uint16]  # a view of random words, with four indices in each

TILE = 256  # replicates that pass through the bins together
WORDS = 512  # random words that are made at a time
PER_WORD = 4
VECTOR = 16  # words are made in multiples of this, as a whole vector costs less than a scalar remainder
_EACH_QUARTER = U(0x0001_0001_0001_0001)
_HALF, _LOW_HALF = U(32), U(0xFFFF_FFFF)


@inline
def _four(table: Floats, indices: Indices, first: np.uint64) -> tuple[float, float]:
    """The sum and sum of squares of four entries. Added together, they wait less for the totals."""
    a, b = table[indices[first]], table[indices[first + U(1)]]
    c, d = table[indices[first + U(2)]], table[indices[first + U(3)]]
    return (a + b) + (c + d), multiply_add(a, a, multiply_add(b, b, multiply_add(c, c, d * d)))


@inline
def _draw_from_block(
    seed: Word, draws: int, block: Floats, words: Words, indices: Indices
) -> tuple[float, float]:
    """The sum and sum of squares of draws from a block. Its size is a power of 2, so masks are fair."""
    mask = U(block.size - 1) * _EACH_QUARTER
    total = squares = 0.0
    for done in range(0, draws, PER_WORD * WORDS):
        wanted = min(draws - done, PER_WORD * WORDS)
        whole_words = wanted // PER_WORD
        fill_words(seed, done, min((whole_words // VECTOR + 1) * VECTOR, WORDS), mask, words)
        for i in range(whole_words):
            four, four_squares = _four(block, indices, U(PER_WORD * i))
            total += four
            squares += four_squares
        for i in range(PER_WORD * whole_words, wanted):
            value = block[indices[U(i)]]
            total += value
            squares = multiply_add(value, value, squares)
    return total, squares


@inline
def _index_below(bits: Word, size: Word) -> Word:
    """floor(bits x size / 2^64), for a size below 2^32. Chances are equal to within a factor size / 2^64."""
    return ((bits >> _HALF) * size + (((bits & _LOW_HALF) * size) >> _HALF)) >> _HALF


@inline
def _draw_scattered(seed: Word, draws: int, table: Floats, words: Words) -> tuple[float, float]:
    """The sum and sum of squares of draws from a table of any size."""
    total = squares = 0.0
    for done in range(0, draws, WORDS):
        wanted = min(draws - done, WORDS)
        fill_words(seed, done, wanted, ALL_BITS, words)
        for i in range(wanted):
            value = table[_index_below(words[i], U(table.size))]
            total += value
            squares += value * value
    return total, squares


@kernel
def add_samples(
    key: int,
    ids: Integers,
    size: float,
    table: Floats,
    edges: Integers,
    counted: int,
    blocked: int,
    poisson: PoissonTable,
    sums: Floats,
    squares: Floats,
) -> None:
    """Add the sum and sum of squares of `size` draws from `table` to each replicate's.

    Each bin takes a binomial share of the draws that the bins before it left, which makes the counts
    multinomial (Davis 1993, Comput. Stat. Data Anal. 16). `edges`, `counted`, `blocked` and `poisson`
    are as in `Bins`.
    """
    scratch, words = new_scratch(), np.empty(WORDS, np.uint64)
    indices = words.view(np.uint16)
    for start in range(0, ids.size, TILE):
        tile = slice(start, start + TILE)
        tile_ids, tile_sums, tile_squares = ids[tile], sums[tile], squares[tile]
        left, counts = np.full(tile_ids.size, size), np.empty(tile_ids.size)
        for number in range(edges.size - 1):
            first, stop = edges[number], edges[number + 1]
            if number == counted and poisson.edges.size:
                sweep(word(key, -1), tile_ids, table[first:], poisson, left, tile_sums, tile_squares)
            count_seed, draw_seed = word(key, 2 * number), word(key, 2 * number + 1)
            fill_share(count_seed, tile_ids, left, stop - first, table.size - first, counts, scratch)
            for j in range(counts.size):
                left[j] -= counts[j]
            if number < counted:
                value = table[first]
                for j in range(counts.size):
                    tile_sums[j] += counts[j] * value
                    tile_squares[j] += counts[j] * (value * value)
                continue
            values = table[first:stop]
            for j in range(counts.size):
                seed, draws = word(draw_seed, tile_ids[j]), int(counts[j])
                if number < counted + blocked:
                    total, square = _draw_from_block(seed, draws, values, words, indices)
                else:
                    total, square = _draw_scattered(seed, draws, values, words)
                tile_sums[j] += total
                tile_squares[j] += square

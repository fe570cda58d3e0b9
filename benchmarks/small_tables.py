"""How far Pearson's test on real tables departs from its large-sample level and power.

Run `python -m benchmarks.small_tables`. It prints the table in docs/linear-models.md.

Tables are multinomial with the total fixed. Under H1 the cells depart from independence by the w that
has a large-sample power of 0.8, in four ways: as a rising or a falling trend, and as an excess or a lack
in the rarest cell.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import optimize, stats

from simlab.numerics.arrays import Floats

ALPHA, POWER, DRAWS, SEED = 0.05, 0.8, 100_000, 1
SHAPES = ((2, 2), (3, 4), (5, 5))
LEAST_EXPECTED_COUNTS = (2, 5, 20, 100)
SKEW = 4  # the largest row or column over the smallest


class Rates(NamedTuple):
    """The shares of tables that Pearson's test rejects."""

    level: float
    powers: list[float]  # for each departure that leaves no cell with a negative chance


def shares(size: int, skew: float) -> Floats:
    """Shares that rise evenly, with the last `skew` times the first."""
    weights = np.linspace(1, skew, size)
    return np.asarray(weights / weights.sum())


def contrasts(margin: Floats) -> Iterator[Floats]:
    """Scores of the categories with mean 0 and variance 1: a trend, and the first against the rest."""
    places = np.arange(margin.size)
    for scores in (places, places == 0):
        centred = scores - margin @ scores
        yield centred / np.sqrt(margin @ centred**2)


def rejected_share(cells: Floats, n: int, draws: int, rng: np.random.Generator) -> float:
    """How often p <= ALPHA. An empty row or column adds nothing to the statistic."""
    counts = rng.multinomial(n, cells.ravel(), draws).reshape(draws, *cells.shape)
    expected = counts.sum(2, keepdims=True) * counts.sum(1, keepdims=True) / n
    statistic = np.sum((counts - expected) ** 2 / np.where(expected > 0, expected, 1), axis=(1, 2))
    df = (cells.shape[0] - 1) * (cells.shape[1] - 1)
    return float(np.mean(statistic >= stats.chi2.isf(ALPHA, df)))


def measure(shape: tuple[int, int], skew: float, least_expected: float, draws: int = DRAWS) -> Rates:
    """The true level and power of tables whose smallest cell expects `least_expected` under H0."""
    rng = np.random.default_rng(SEED)
    rows, columns = (shares(size, skew) for size in shape)
    independent = np.outer(rows, columns)
    n = round(least_expected / independent.min())
    df = (shape[0] - 1) * (shape[1] - 1)
    cut = stats.chi2.isf(ALPHA, df)
    noncentrality = optimize.brentq(lambda value: stats.ncx2.sf(cut, df, value) - POWER, 1, 100)
    w = np.sqrt(noncentrality / n)
    patterns = map(np.outer, contrasts(rows), contrasts(columns))
    alternatives = [independent * (1 + sign * w * pattern) for pattern in patterns for sign in (1, -1)]
    return Rates(
        rejected_share(independent, n, draws, rng),
        [rejected_share(cells, n, draws, rng) for cells in alternatives if cells.min() >= 0],
    )


def _in_words(rates: Rates) -> str:
    powers = sorted({f"{end(rates.powers):.2f}" for end in (min, max) if rates.powers})
    return f"{rates.level:.3f}; {' to '.join(powers) or 'none'}"


def table() -> Iterator[str]:
    """The lines of a table in Markdown, with the level and the power in each cell."""
    yield f"| table | margins | {' | '.join(map(str, LEAST_EXPECTED_COUNTS))} |"
    yield "| --- " * (2 + len(LEAST_EXPECTED_COUNTS)) + "|"
    for shape in SHAPES:
        for margins, skew in (("even", 1), ("skewed", SKEW)):
            cells = [_in_words(measure(shape, skew, least)) for least in LEAST_EXPECTED_COUNTS]
            yield f"| {shape[0]} x {shape[1]} | {margins} | {' | '.join(cells)} |"


if __name__ == "__main__":
    print("\n".join(table()))

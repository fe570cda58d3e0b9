"""Resampled sums against their exact laws, and whole studies against a naive bootstrap."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import stats

from simlab.sampling.resampling import population as resampling
from simlab.sampling.resampling.poisson_table import CELLS, PER_PASS, PoissonTable, poisson_table
from simlab.sampling.resampling.population import ROUNDING, Population
from simlab.sampling.stream import Stream
from tests.support import assert_counts_fit, errors_allowed

RNG = np.random.default_rng(1)
DENSE = RNG.lognormal(0, 1, 5003)
VALUES = {
    "dense": DENSE,
    "sparse": np.r_[np.zeros(20_000), DENSE[:900]],
    "few": RNG.choice([1.0, 2, 3, 4, 5], 700, p=[0.1, 0.02, 0.08, 0.2, 0.6]),
    "tied": np.round(DENSE, 3),
}


def draw(population, step, replicates):
    sums, squares = population.sums(Stream(b"test", replicates), np.array([[float(step)]]))
    return sums.ravel(), squares.ravel()


def assert_binomial(counts, n, chance):
    law = stats.binom(n, chance)
    edges = np.unique(law.ppf([1e-4, 1e-3, *np.linspace(0.01, 0.99, 25), 1 - 1e-3, 1 - 1e-4]))
    observed = np.bincount(np.searchsorted(edges, counts), minlength=edges.size + 1)
    assert_counts_fit(observed, np.diff(law.cdf(edges), prepend=0, append=1))


@pytest.mark.parametrize("zeros", [0, 3000])
@pytest.mark.parametrize("marked", [1, 2500])
@pytest.mark.parametrize(
    ("n", "studies"),
    [(1, 50_000), (30, 20_000), (4000, 4000), (15_000, 4000), (110_000, 4000), (3e7, 1000), (1e9, 400)],
)
def test_the_draws_from_any_part_of_the_values_are_binomial(n, studies, marked, zeros):
    """The values are distinct but all close to 0 or 1, so a sum tells how many of each were drawn."""
    values = np.r_[np.zeros(zeros), np.arange(1, 5004) * 1e-15]
    values[-marked:] += 1
    population = Population(values)
    sums, squares = draw(population, n, range(studies))

    ones = population.sd * sums + n * population.mean
    assert np.abs(ones - np.round(ones)).max() < 0.01  # which a sample of any other size would not give
    assert_binomial(np.round(ones), n, marked / values.size)
    raw_squares = population.sd**2 * squares + population.mean * (2 * ones - n * population.mean)
    assert np.abs(raw_squares - ones).max() < 0.01


@pytest.mark.parametrize("n", [2, 200, 3000, 40_000])
@pytest.mark.parametrize("kind", VALUES)
def test_the_sums_have_the_mean_and_variance_of_independent_draws(kind, n):
    values, studies = VALUES[kind], 5000
    z = stats.zscore(values)
    for sums, terms in zip(draw(Population(values), n, range(studies)), (z, z**2), strict=True):
        scores = (sums - n * terms.mean()) / np.sqrt(n * terms.var())
        assert abs(scores.mean()) < errors_allowed(64) / np.sqrt(studies)
        error = np.sqrt((2 + stats.kurtosis(terms) / n) / studies)
        assert abs(np.mean(scores**2) - 1) < errors_allowed(64) * error


@pytest.mark.parametrize("mean", [0.8, 1.96, 7.3, 11.2, 300, 8464])
def test_the_cells_and_their_remainder_make_up_the_poisson_distribution(mean):
    table = poisson_table(mean)
    owned = np.arange(-CELLS // 2, table.last_owned + 1)
    counts = table.least + np.searchsorted(table.edges, owned)
    remainder = (CELLS - owned.size) * np.diff(table.remainder, prepend=0)
    chances = (np.bincount(counts, minlength=remainder.size) + remainder) / CELLS
    assert chances == pytest.approx(stats.poisson.pmf(np.arange(chances.size), mean), rel=1e-9, abs=1e-18)


@pytest.mark.parametrize("n", [5, 3000, 40_000, 1e7])
@pytest.mark.parametrize("kind", VALUES)
def test_a_study_does_not_depend_on_its_neighbours_or_on_the_order_of_the_values(kind, n, monkeypatch):
    together = np.array(draw(Population(VALUES[kind]), n, range(300)))
    monkeypatch.setattr(resampling, "CALL_COST", 1)
    shipped = pickle.loads(pickle.dumps(Population(VALUES[kind][::-1])))
    for some in (np.array([299]), np.arange(299, 0, -7)):
        assert np.array_equal(draw(shipped, n, some), together[:, some])


@pytest.mark.parametrize("n", [2, 7, 23, 1000, 100_000])
def test_a_sample_of_equal_values_is_told_from_one_with_a_single_other(n):
    population = Population(np.r_[np.full(2 * n, 0.1), 0.7])
    sums, squares = draw(population, n, range(2000))
    others = np.round((population.sd * sums + n * (population.mean - 0.1)) / 0.6)
    is_constant = np.abs(squares - sums**2 / n) <= ROUNDING * squares
    assert 0.5 < is_constant.mean() < 0.8
    assert np.array_equal(is_constant, (others == 0) | (others == n))


@pytest.mark.parametrize(("offset", "unit"), [(0, 1e-300), (0, 1e300), (2.0**50, 1)])
def test_the_unit_and_origin_of_the_values_do_not_matter(offset, unit):
    moved = Population(offset + unit * VALUES["few"])
    assert moved.sd == pytest.approx(unit * VALUES["few"].std(), rel=1e-12, abs=0)
    expected = draw(Population(VALUES["few"]), 1e9, range(20))
    assert draw(moved, 1e9, range(20))[0] == pytest.approx(expected[0], abs=1e-4)


def test_memory_does_not_grow_with_n():
    population = Population(DENSE)
    draw(population, 10, range(1))
    tracemalloc.start()
    draw(population, 1e9, range(16))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * DENSE.nbytes


@pytest.mark.parametrize("values", [[], [2, 2], [0.0, -0.0], [1, np.nan], [1, np.inf]])
def test_values_with_no_finite_spread_are_refused(values):
    with pytest.raises(ValueError, match="not all equal"):
        Population(values)


def test_a_sweep_that_overshoots_is_dropped_without_bias(monkeypatch):
    monkeypatch.setattr(resampling, "SWEEP_MARGIN", -0.5)  # so that about half of them do
    values = np.arange(600) * 1e-15 + (np.arange(600) < 200)
    population = Population(values)
    sums, _ = draw(population, 1500, range(50_000))
    assert_binomial(np.round(population.sd * sums + 1500 * population.mean), 1500, 1 / 3)


def test_the_counts_of_cells_that_are_left_over_are_without_bias(monkeypatch):
    """A real table leaves too few cells over to show a fault. In this one, a single cell is owned."""

    def bare_table(mean):
        edges = np.full(PER_PASS, CELLS // 2 - 1, np.int16)
        shares = CELLS * stats.poisson.pmf(np.arange(40), mean)
        shares[0] -= 1
        return PoissonTable(0, edges, -CELLS // 2, np.cumsum(shares) / shares.sum())

    monkeypatch.setattr(resampling, "poisson_table", bare_table)
    population = Population(np.arange(2100) * 1e-15 + (np.arange(2100) < 700))
    sums, _ = draw(population, 6000, range(4000))
    assert_binomial(np.round(population.sd * sums + 6000 * population.mean), 6000, 1 / 3)

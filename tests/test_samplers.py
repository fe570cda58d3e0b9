import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from simlab.errors import SimlabError
from simlab.sampling import elementary, tally
from simlab.sampling.stream import Stream
from tests.support import assert_counts_fit, examples

SIZE = 4_000_000
QUANTILES = np.r_[np.geomspace(1e-6, 0.005, 12), np.linspace(0.01, 0.5, 50)]


def stream(size=SIZE, key=b"test"):
    return Stream(key, range(size))


def assert_follows(draws, law):
    edges = np.unique(np.r_[law.ppf(QUANTILES), law.isf(QUANTILES)])
    counts = np.bincount(np.searchsorted(edges, draws.ravel()), minlength=edges.size + 1)
    assert_counts_fit(counts, np.diff(law.cdf(edges), prepend=0, append=1))


def splitmix(seed, positions):
    z = np.uint64(seed % 2**64) + np.asarray(positions, np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


def test_the_twin_generator_gives_splitmix64s_published_outputs():
    assert splitmix(1234567, [1, 2, 3]).tolist() == [
        6457827717110365317,
        3203168211198807973,
        9817491932198370423,
    ]


def test_normals_are_numpys_box_muller_transform_of_splitmix64():
    radii, angles = (
        splitmix(int(seed), np.arange(50_000)) for seed in splitmix(stream().next_seed(), [0, 1])
    )
    u, v = (((words >> np.uint64(12)) + 0.5) / 2**52 for words in (radii, angles))
    radius = np.sqrt(-2 * np.log(u)) * np.where(angles & np.uint64(1), -1, 1)
    pair = radius * np.array([np.cos((v - 0.5) * np.pi / 2), np.sin((v - 0.5) * np.pi / 2)])
    expected = np.where(angles & np.uint64(2), pair[::-1], pair)
    np.testing.assert_allclose(stream(100_000).normal(), expected.T.ravel(), rtol=2e-15, atol=1e-16)
    np.testing.assert_allclose(stream(50_000).normals(2), expected, rtol=2e-15, atol=1e-16)


@pytest.mark.parametrize(
    ("name", "x"),
    [
        ("log", np.r_[np.geomspace(1e-300, 1e300, 9999), 1 + np.linspace(-0.4, 0.5, 9999), 1 - 2.0**-53]),
        ("log1p", np.r_[np.geomspace(1e-20, 1e5, 9999), -np.geomspace(1e-20, 0.99, 9999)]),
        ("exp", np.linspace(-690, 690, 99999)),
    ],
)
def test_elementary_functions_are_within_1e_15(name, x):
    function = getattr(elementary, name)
    ours = numba.njit(lambda x: np.array([function(value) for value in x]))(x)
    np.testing.assert_allclose(ours, getattr(np, name)(x), rtol=1e-15)


@pytest.mark.slow
def test_normal_tails_hold_to_six_sigma():
    edges = np.arange(-6, 6.1, 0.5)
    counts, size = np.zeros(edges.size + 1), 1 << 17
    for start in range(0, 3 * 10**9, size):
        tally.tally(Stream(b"tails", range(start, start + size)).normal(), edges, counts)
    assert counts[:2].sum() + counts[-2:].sum() > 60
    assert_counts_fit(counts, np.diff(stats.norm.cdf(edges), prepend=0, append=1))


def test_uniforms():
    assert_follows(stream().uniform(), stats.uniform())


@pytest.mark.parametrize("shape", [0.05, 0.5, 1, 1.5, 4, 199, 1e5])
def test_gamma(shape):
    assert_follows(stream().gamma(shape), stats.gamma(shape))


@pytest.mark.parametrize("shape", [0.5, 5, 97])
def test_one_gamma(shape):
    whole = stream().one_gamma(shape)
    assert_follows(whole, stats.gamma(shape))
    assert np.array_equal(Stream(b"test", range(333, 9001)).one_gamma(shape), whole[333:9001])


@pytest.mark.parametrize(
    ("n", "p"),
    [
        (1, 0.3),
        (19, 0.5),
        (20, 0.5),
        (33, 0.31),
        (50, 0.97),
        (400, 0.9),
        (1e6, 0.5015),
        (1e10, 0.03),
        (1e10, 4e-10),
        (1e10, 2e-9),
    ],
)
def test_binomial(n, p):
    assert_follows(stream().binomial(n, np.full(SIZE, p)), stats.binom(int(n), p))
    assert_follows(stream().one_binomial(n, p), stats.binom(int(n), p))


@pytest.mark.parametrize(
    ("n", "p"), [(1, 0.3), (20, 0.5), (100, 1 - 1e-9), (1e6, 0.5015), (2**22, 0.5), (1e7, 0.03), (1e10, 2e-9)]
)
def test_one_binomial_is_the_quantile_of_a_uniform(n, p):
    u, counts = stream(5000).uniform(), stream(5000).one_binomial(n, p)
    assert np.all(stats.binom.cdf(counts - 1, int(n), p) < u)
    assert np.all(u <= stats.binom.cdf(counts, int(n), p))


@pytest.mark.parametrize("mean", [1e-3, 1, 9.99, 10, 14.3, 300, 1e6])
def test_poisson(mean):
    assert_follows(stream().poisson(2, np.full(SIZE, mean / 2)), stats.poisson(mean))


def test_huge_shapes_and_means_give_the_normal_limit():
    assert_follows(stream().gamma(5e9), stats.norm(5e9, 5e9**0.5))
    assert_follows(stream().poisson(1e10, np.full(SIZE, 100.0)), stats.norm(1e12, 1e6))


def test_a_chance_for_each_replicate_gives_the_beta_binomial():
    assert_follows(stream().binomial(60, stream(key=b"chances").uniform()), stats.randint(0, 61))


def test_certain_outcomes():
    assert stream(2).binomial([0, 7, 1e10], np.array([0.0, 1.0])).tolist() == [[0, 0], [0, 7], [0, 1e10]]
    assert not stream(9).gamma(0).any()
    for n, p in [(0, 0.4), (7, 0), (7, 1), (1e10, 0), (1e10, 1)]:
        assert np.all(stream(9).one_binomial(n, p) == n * p)


@pytest.mark.parametrize("fault", [lambda z: z * 1.003, lambda z: z + 0.006, lambda z: np.clip(z, -4, 4)])
def test_the_check_catches_a_planted_fault(fault):
    with pytest.raises(AssertionError):
        assert_follows(fault(stream().normal()), stats.norm())


def test_draws_are_independent_across_replicates_rows_calls_and_keys():
    source = stream()
    z, rows = source.normal(), source.normals(3)
    others = [*(np.roll(z, lag) for lag in (1, 2, 8, 1024)), source.normal(), stream(key=b"tesu").normal()]
    for first, second in [*((z, other) for other in others), rows[:2], rows[1:]]:
        cells = (stats.norm.cdf([first, second]) * 16).astype(int)
        assert_counts_fit(np.bincount(16 * cells[0] + cells[1]), np.full(256, 1 / 256))


@examples(25)
@given(st.integers(0, 5000), st.integers(1, 3000))
def test_any_range_of_replicates_can_be_drawn_alone(start, size):
    def draw(replicates):
        source = Stream(b"range", replicates)
        chances = source.uniform()
        return np.vstack(
            [
                source.normal(),
                source.gamma([0.5, 2]),
                source.binomial(40, chances),
                source.one_binomial(40, 0.3),
                source.poisson(20, chances),
            ]
        )

    assert np.array_equal(draw(range(start, start + size)), draw(range(8000))[:, start : start + size])


@examples(300)
@given(
    st.lists(
        st.floats(-3, 3) | st.sampled_from([-np.inf, np.inf, 0, 1e-4, 495, -6e9, 1e-320]),
        min_size=1,
        max_size=60,
    ),
    st.integers(0, 5000),
)
def test_tallies_equal_a_sorted_search(edges, size):
    edges = np.sort(np.array(edges, float))
    finite = edges[np.isfinite(edges)]
    x = np.r_[
        np.random.default_rng(size).standard_cauchy(size),
        finite,
        np.nextafter(finite, -np.inf),
        1e300,
        -1e300,
    ]
    expected = np.searchsorted(edges, x, side="right")
    for add in (tally.tally, tally.tally_window):
        add(x, edges, counts := np.zeros(edges.size + 1))
        assert np.array_equal(counts, np.bincount(expected, minlength=counts.size))
    tally.locate(x, edges, found := np.empty(x.size, np.intp))
    assert np.array_equal(found, expected)
    tally.locate_in_rows(x, np.ones(x.size, np.intp), np.array([edges + 1, edges]), found)
    assert np.array_equal(found, expected)


@pytest.mark.parametrize("first", [0, 7, 2**40 + 1])
@pytest.mark.parametrize("size", [1, 2, 1023, 1024, 1025, 5000])
def test_normals_counted_as_they_are_drawn_are_those_of_the_stream(first, size):
    replicates = range(first, first + size)
    x = Stream(b"run", replicates).normal(0.3, 2.0)
    edges = np.sort(np.r_[x[:20], x[-20:], np.nextafter(x[::50], np.inf)])
    expected = np.bincount(np.searchsorted(edges, x, side="right"), minlength=edges.size + 1)
    for add in (tally.tally_normals, tally.tally_normals_window):
        add(Stream(b"run", replicates).normal_run(0.3, 2.0), edges, counts := np.zeros(edges.size + 1))
        assert np.array_equal(counts, expected)


def test_a_nan_is_an_error_and_never_a_verdict():
    for add in (tally.tally, tally.tally_window):
        with pytest.raises(SimlabError, match="not a number"):
            add(np.array([0.0, np.nan]), np.array([1.0]), np.zeros(2))
    for add in (tally.tally_normals, tally.tally_normals_window):
        for loc, scale in [(np.nan, 1), (0, np.nan), (np.inf, np.inf), (-np.inf, np.inf)]:
            with pytest.raises(SimlabError, match="not a number"):
                add(Stream(b"nan", range(10)).normal_run(loc, scale), np.array([1.0]), np.zeros(2))

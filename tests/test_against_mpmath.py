"""The models and priors that the reference key lacks, against direct integration."""

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

import simlab
from simlab.numerics.batch import ignore_fp_errors
from simlab.numerics.special import log_chi_tilt

mp.mp.dps = 20
CUT = {"low": 0.01, "high": 0.95}
PRIORS = {  # each with its density, up to a constant
    "normal": ({"loc": 0.3, "scale": 0.2, **CUT}, lambda x: mp.npdf(x, 0.3, 0.2)),
    "cauchy": ({"loc": 0.3, "scale": 0.02, **CUT}, lambda x: 1 / (1 + ((x - 0.3) / 0.02) ** 2)),
    "student-t": (
        {"loc": 0.3, "scale": 0.1, "df": 3, **CUT},
        lambda x: (1 + ((x - 0.3) / 0.1) ** 2 / 3) ** -2,
    ),
    "moment": ({"loc": 0.3, "scale": 0.1, **CUT}, lambda x: (x - 0.3) ** 2 * mp.npdf(x, 0.3, 0.1)),
    "uniform": (CUT, lambda x: 1),
    "beta": ({"a": 0.7, "b": 3, **CUT}, lambda x: (x - 0.01) ** -0.3 * (0.95 - x) ** 2),
    "gamma": ({"a": 2, "b": 5, **CUT}, lambda x: x * mp.exp(-5 * x)),
}


def t_likelihood(t, df, shift):
    a = shift * t / mp.sqrt(df + t * t)
    return mp.exp(a * a / 4 - shift * shift / 2) * mp.pcfd(-df - 1, -a)


def r_likelihood(r, n, rho):
    return (
        (1 - rho**2) ** ((n - 1) / 2)
        * (1 - rho * r) ** (1.5 - n)
        * mp.hyp2f1(0.5, 0.5, n - 0.5, (1 + rho * r) / 2)
    )


def ratio_likelihood(k, n, k2, n2, theta):
    """For theta >= 0: Euler's integral over the treated rate, under a flat prior on its log."""
    ratio = mp.exp(-theta)
    return ratio**k * mp.hyp2f1(k - n, k + k2, k + n2 + 1, ratio)


MODELS = {  # each with its likelihood, and theta under H0
    "z": ({"n": 40, "mean": 0.5, "theta0": 0.2}, lambda x: mp.npdf(0.5, x, 40**-0.5), 0.2),
    "t": ({"n": 7, "statistic": -1.5}, lambda x: t_likelihood(-1.5, 6, x * mp.sqrt(7)), 0),
    "two-sample-t": (
        {"n": 30, "n2": 20, "statistic": 2.5},
        lambda x: t_likelihood(2.5, 48, x * mp.sqrt(12)),
        0,
    ),
    "correlation": ({"n": 12, "r": 0.6}, lambda x: r_likelihood(0.6, 12, x), 0),
    "binomial": ({"n": 50, "successes": 9, "theta0": 0.3}, lambda x: x**9 * (1 - x) ** 41, 0.3),
    "poisson": ({"n": 25.5, "count": 17, "theta0": 0.4}, lambda x: x**17 * mp.exp(-25.5 * x), 0.4),
    "two-proportions": (
        {"n": 40, "n2": 30, "successes": 4, "successes2": 9},
        lambda x: ratio_likelihood(4, 40, 9, 30, x),
        0,
    ),
}


@pytest.mark.parametrize(
    ("model", "family"), [(m, f) for m in MODELS for f in PRIORS if (m, f) != ("two-proportions", "beta")]
)
def test_every_prior_on_every_model(model, family):
    (keys, likelihood, null), (prior, density) = MODELS[model], PRIORS[family]
    found = simlab.evidence(model, **keys, prior={"family": family, **prior}, margin=0.15)
    ends = sorted({0.01, 0.3, 0.95, max(null - 0.15, 0.01), null + 0.15})
    pieces = list(zip(ends, ends[1:]))  # noqa: B905, RUF007
    before = np.array([float(mp.quad(density, piece, maxdegree=5)) for piece in pieces])
    after = np.array(
        [
            float(
                mp.quad(lambda x: density(x) * likelihood(x) / likelihood(mp.mpf(null)), piece, maxdegree=4)
            )
            for piece in pieces
        ]
    )
    inside = np.array([abs(np.mean(piece) - null) < 0.15 for piece in pieces])
    assert found.log_bf10 == pytest.approx(np.log(after.sum() / before.sum()), abs=1e-7)
    odds = [masses[~inside].sum() / masses[inside].sum() for masses in (before, after)]
    assert found.log_bf10_interval == pytest.approx(np.log(odds[1] / odds[0]), abs=1e-7)


@pytest.mark.parametrize("k", [1, 2, 7, 39, 40, 41, 150])
def test_the_chi_moment_generating_function(k):
    a = np.array([-2000, -60, -5, -0.3, 0, 0.3, 5, 60])
    expected = [float(mp.log(mp.pcfd(-k, -v) / mp.pcfd(-k, 0)) - mp.mpf(v) ** 2 / 4) for v in a]
    np.testing.assert_allclose(ignore_fp_errors(log_chi_tilt)(a, float(k)), expected, rtol=1e-11, atol=2e-9)


@pytest.mark.parametrize(("n", "z"), [(30, -3), (1e6, -5), (1e10, -5), (1e10, 5), (1e10, -8)])
def test_poisson_tails_hold_at_large_means(n, z):
    count = round(n + z * n**0.5)
    with mp.workdps(30):
        span = mp.linspace(n, max(n - np.sign(z) * 12 * n**0.5, 0) if z > 0 else n + 14 * n**0.5, 13)
        shape = count + (z < 0)
        expected = abs(mp.quad(lambda y: mp.exp((shape - 1) * mp.log(y) - y - mp.loggamma(shape)), span))
    found = simlab.evidence(
        "poisson",
        n=n,
        count=count,
        theta0=1,
        prior={"family": "gamma", "a": 2, "b": 1},
        alternative="less" if z < 0 else "greater",
    )
    assert found.p_value == pytest.approx(float(expected), rel=1e-7)


def test_the_poisson_gamma_bayes_factor_is_the_negative_binomial_over_the_poisson():
    found = simlab.evidence(
        "poisson", n=4, count=[0, 9, 60], theta0=2, prior={"family": "gamma", "a": 3, "scale": 0.5}
    )
    expected = stats.nbinom.logpmf([0, 9, 60], 3, 2 / 6) - stats.poisson.logpmf([0, 9, 60], 8)
    np.testing.assert_allclose(found.log_bf10, expected, rtol=1e-12)


@pytest.mark.parametrize(("k", "k2"), [(3, 11), (0, 0), (20, 1)])
def test_two_rates_with_beta_priors(k, k2):
    keys = {"n": 20, "n2": 25, "successes": k, "successes2": k2, "prior": {"family": "beta", "a": 2, "b": 3}}
    apart = mp.beta(2 + k, 23 - k) * mp.beta(2 + k2, 28 - k2)
    both = apart / mp.beta(2, 3) / mp.beta(2 + k + k2, 48 - k - k2)
    above = (
        mp.quad(
            lambda p: p ** (1 + k) * (1 - p) ** (22 - k) * mp.betainc(28 - k2, 2 + k2, 0, 1 - p), [0, 0.5, 1]
        )
        / apart
    )
    assert simlab.evidence("two-proportions", **keys).bf10 == pytest.approx(float(both), rel=1e-10)
    assert simlab.evidence("two-proportions", **keys, alternative="greater").bf10 == pytest.approx(
        float(2 * both * above), rel=1e-7
    )
    if k:
        assert simlab.evidence("two-proportions", **keys).p_value == pytest.approx(
            stats.chi2_contingency([[k, 20 - k], [k2, 25 - k2]], correction=False).pvalue
        )

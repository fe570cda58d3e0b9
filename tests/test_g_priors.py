"""The priors `jzs`, `g` and `hyper-g`: their Bayes factors, and their laws as effects."""

import mpmath as mp
import numpy as np
import pytest
from scipy import integrate, stats

import simlab
from tests.support import cell, run

REGRESSION = {"model": "regression", "n": 60, "tested": 3, "kept": 2}
PRIORS = {
    "g": {"family": "g", "g": 12},
    "jzs": {"family": "jzs", "scale": 0.2},
    "hyper-g": {"family": "hyper-g", "a": 3.5},
}
# The law of g under each, in a study of 60 rows.
G_LAWS = {"jzs": stats.invgamma(0.5, scale=60 * 0.2**2 / 2), "hyper-g": stats.lomax(0.75)}


def mean_over_g(family, f):
    if family == "g":
        return f(12)
    law = G_LAWS[family]
    return integrate.quad(
        lambda t: f(np.exp(t)) * law.pdf(np.exp(t)) * np.exp(t), -40, 70, points=(-5, 0, 3, 8, 20), epsabs=0
    )[0]


def exact_log_bf10(wald, q, df, rows, prior):
    """The mean over g of the closed form, by mpmath. A fine grid finds where the integrand has its area."""

    def log_integrand(t, lib, wald, q, df):
        g = lib.exp(t)
        if df is None:
            fit = wald / 2 * g / (1 + g)
        else:
            fit = (df + q) / 2 * lib.log1p(g * wald / (wald + df + g * df))
        if prior["family"] == "jzs":
            s = rows * prior["scale"] ** 2 / 2
            weight = (lib.log(s / lib.pi) - t) / 2 - s / g
        else:
            weight = lib.log(prior["a"] / 2 - 1) + t - prior["a"] / 2 * lib.log1p(g)
        return fit - q / 2 * lib.log1p(g) + weight

    grid = np.arange(-90, 130, 0.002)
    logs = log_integrand(grid, np, wald, q, df)
    first, last = grid[logs > logs.max() * (1 - 1e-14 * np.sign(logs.max())) - 35][[0, -1]]
    with mp.workdps(30):
        numbers = mp.mpf(wald), mp.mpf(q), df and mp.mpf(df)
        peak = log_integrand(mp.mpf(grid[logs.argmax()]), mp, *numbers)
        area = mp.quad(
            lambda t: mp.exp(log_integrand(t, mp, *numbers) - peak),
            np.linspace(first - 0.002, last + 0.002, 25),
            method="gauss-legendre",
            maxdegree=3,
        )
        return float(peak + mp.log(area))


def random_study(rng):
    """Sizes to 1e12, from one residual degree of freedom up; statistics from 0 to 1e15."""
    q = round(10 ** rng.uniform(0, rng.choice([1, 4])))
    df = round(10 ** rng.uniform(0, rng.choice([0.1, 3, 11.9])))
    near_one = np.exp(rng.normal() * 3 * np.sqrt(2 / q + 2 / df))
    f = rng.choice([0, near_one, 10 ** rng.uniform(-3, 15)], p=[0.1, 0.5, 0.4])
    if rng.random() < 0.5:
        prior = {"family": "jzs", "scale": 10 ** rng.uniform(-5, 2)}
    else:
        prior = {"family": "hyper-g", "a": 2 + 10 ** rng.uniform(rng.choice([-11, -1]), 2)}
    rows = q + df + 1
    if rng.random() < 0.3:
        keys = {"model": "chi-square", "df": q, "statistic": min(q * f, 1e15)}
        return keys | {"n": rows, "prior": prior}, (keys["statistic"], q, None, rows, prior)
    keys = {"model": "regression", "tested": q, "statistic": f}
    return keys | {"n": rows, "prior": prior}, (q * f, q, df, rows, prior)


@pytest.mark.parametrize(("seed", "count"), [(1, 12), pytest.param(2, 200, marks=pytest.mark.slow)])
def test_bayes_factors_agree_with_mpmath(seed, count):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        keys, numbers = random_study(rng)
        expected = exact_log_bf10(*numbers)
        assert simlab.evidence(**keys).log_bf10 == pytest.approx(expected, rel=1e-9, abs=1e-8), keys


@pytest.mark.parametrize("family", PRIORS)
def test_a_batch_of_unlike_studies_gives_what_each_gives_alone(family):
    keys = {"n": [5, 40, 1e4, 1e9], "tested": [3, 1, 900, 40], "statistic": [1e6, 0, 1.1, 2]}
    together = simlab.evidence("regression", prior=PRIORS[family], **keys).log_bf10
    alone = [
        simlab.evidence("regression", prior=PRIORS[family], **dict(zip(keys, row, strict=True))).log_bf10
        for row in zip(*keys.values(), strict=True)
    ]
    assert together == pytest.approx(alone, rel=1e-10)


def test_the_default_priors():
    def log_bf10(model, **keys):
        return simlab.evidence(model, statistic=4, **keys).log_bf10

    medium = {"family": "jzs", "scale": 2**0.5 / 4}
    assert log_bf10("regression", n=50, tested=2) == log_bf10("regression", n=50, tested=2, prior=medium)
    t_test = simlab.evidence("two-sample-t", n=20, statistic=2).log_bf10
    assert log_bf10("anova", n=20, groups=2) == pytest.approx(t_test, abs=1e-4)  # its scale is rounded
    assert log_bf10("chi-square", n=99, df=3) == pytest.approx(99 * 4 / 200 - 1.5 * np.log(100))


@pytest.mark.parametrize("family", PRIORS)
@pytest.mark.parametrize("as_prior", [True, False])
def test_as_an_effect_each_gives_the_power_of_a_scaled_central_f(family, as_prior):
    effect = {"effect": "prior", "prior": PRIORS[family]} if as_prior else {"effect": PRIORS[family]}
    row = cell(REGRESSION | effect | {"replicates": 1e5})
    null = stats.f(3, 54)
    power = mean_over_g(family, lambda g: null.sf(null.isf(0.05) / (1 + g)))
    assert row["power_exact"] == pytest.approx(power, rel=1e-8)
    assert abs(row["power"] - power) < 4 * np.sqrt(power * (1 - power) / 1e5)


@pytest.mark.parametrize("family", PRIORS)
def test_the_interval_bayes_factor_is_that_of_the_noncentral_f(family):
    """Given g, the noncentrality is g times a chi-square."""
    f, margin = 3.2, 0.15
    nodes, weights = np.polynomial.legendre.leggauss(24)
    roots = (nodes + 1) / 2 * margin * 60**0.5
    ratios = stats.ncf.pdf(f, 3, 54, roots**2) / stats.f.pdf(f, 3, 54)
    prior_inside = mean_over_g(family, lambda g: stats.chi2.cdf(60 * margin**2 / g, 3))
    # The prior's mass is taken out, so that a narrow law of the noncentrality needs no nodes.
    edge = stats.ncf.pdf(f, 3, 54, 1e-12) / stats.f.pdf(f, 3, 54)
    inside = edge * prior_inside + mean_over_g(
        family,
        lambda g: weights @ ((ratios - edge) * stats.chi.pdf(roots, 3, scale=g**0.5)) * margin * 15**0.5,
    )
    whole = mean_over_g(family, lambda g: stats.f.pdf(f / (1 + g), 3, 54) / (1 + g)) / stats.f.pdf(f, 3, 54)
    expected = np.log((whole - inside) / (1 - prior_inside) / (inside / prior_inside))
    found = simlab.evidence(
        **REGRESSION, statistic=f, prior=PRIORS[family], margin=margin, bayesian="interval"
    )
    assert found.log_bf10_interval == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("low", "high"), [(0.1, 0.8), (0.01, 0.05), (1.5, 2)])
@pytest.mark.parametrize("family", ["g", "jzs"])
def test_a_truncated_effect_has_its_law(family, low, high):
    """The first range is drawn by rejection, and the others by inverting either tail."""
    square = stats.chi2(3, scale=12 / 60) if family == "g" else stats.f(3, 1, scale=3 * 0.2**2)
    effect = PRIORS[family] | {"low": low, "high": high}
    results = run(REGRESSION | {"effect": effect, "replicates": 2000, "keep": 2000})
    theta = results.draws.theta[results.draws.theta > 0]
    assert theta.size == 1000
    mass = square.cdf(high**2) - square.cdf(low**2)
    shares = (square.cdf(theta**2) - square.cdf(low**2)) / mass
    assert stats.kstest(shares, "uniform").pvalue > 1e-3
    cut = stats.f.isf(0.05, 3, 54)
    power, _ = integrate.quad(lambda s: stats.ncf.sf(cut, 3, 54, 60 * s) * square.pdf(s), low**2, high**2)
    assert results.summary.power_exact[0] == pytest.approx(power / mass, rel=1e-6)


@pytest.mark.parametrize("prior", [*PRIORS.values(), {"family": "g"}], ids=[*PRIORS, "unit information"])
def test_each_look_has_the_bayes_factor_of_its_own_size(prior):
    looks = {"looks": {"first": 15, "every": 15}, "stop_on": "bayesian", "bayesian": "bayes-factor"}
    keys = {"effect": 0.4, "prior": prior, "bf_threshold": 3, "replicates": 200, "keep": 200}
    draws = run(REGRESSION | looks | keys).draws
    assert draws.n.nunique() == 4
    alone = simlab.evidence(**REGRESSION | {"n": draws.n}, statistic=draws.statistic, prior=prior).log_bf10
    assert draws.log_bf10.to_numpy() == pytest.approx(alone)
    assert (np.abs(alone[draws.n < 60]) >= np.log(3)).all()


@pytest.mark.parametrize("family", PRIORS)
@pytest.mark.parametrize("key", ["prior", "effect"])
def test_a_model_of_one_signed_effect_refuses_them(family, key):
    with pytest.raises(simlab.InputError, match=f"`{family}` is for the effect size of an F"):
        run({"model": "t", "n": 20, "effect": 0.2} | {key: PRIORS[family]})


@pytest.mark.parametrize(
    ("prior", "key"),
    [
        ({"family": "hyper-g", "a": 2}, "prior.a"),
        ({"family": "hyper-g", "high": 1}, "prior.high"),
        ({"family": "hyper-g", "scale": 1}, "prior.scale"),
        ({"family": "g", "scale": 1}, "prior.scale"),
        ({"family": "jzs", "g": 10}, "prior.g"),
        ({"family": "jzs", "loc": 0.1}, "prior.loc"),
    ],
)
def test_a_key_without_a_meaning_is_refused_by_name(prior, key):
    with pytest.raises(simlab.InputError, match=key):
        simlab.evidence(**REGRESSION, statistic=2, prior=prior)

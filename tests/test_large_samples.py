"""Every number at the largest sample sizes, against mpmath and against the normal limit."""

from functools import cache

import mpmath as mp
import numpy as np
import pytest
from scipy import optimize, stats

import simlab
from tests.exact_models import DIGITS, MODELS, Binomial, Poisson, integral
from tests.support import assert_matches_exact, assert_near, cell, errors_allowed, run


@pytest.fixture(autouse=True)
def _enough_digits():
    with mp.workdps(DIGITS):
        yield


@pytest.fixture(
    params=[
        pytest.param(kind(n), id=f"{kind.__name__}-{n:g}", marks=[pytest.mark.slow] if n < 1e12 else [])
        for kind in MODELS
        for n in (2e10, 1e12)
    ]
)
def model(request):
    return request.param


def flat_prior(model):
    """From H0 - 0.4 w to H0 + w, for a w that is very many standard errors."""
    width = model.null or 0.5
    return {"family": "uniform", "low": model.null - 0.4 * width, "high": model.null + width}


def priors(centre, scale):
    """One prior of each family with a spread, and its density up to a constant."""
    low, high, loc = centre - 2 * scale, centre + 3 * scale, centre + scale / 2
    ends = {"low": low, "high": high}
    place = {"loc": loc, "scale": scale, **ends}
    yield {"family": "normal", **place}, lambda x: mp.npdf(x, loc, scale)
    yield {"family": "cauchy", **place}, lambda x: 1 / (1 + ((x - loc) / scale) ** 2)
    yield {"family": "student-t", "df": 3, **place}, lambda x: (3 + ((x - loc) / scale) ** 2) ** -2
    yield {"family": "moment", **place}, lambda x: (x - loc) ** 2 * mp.npdf(x, loc, scale)
    yield {"family": "uniform", **ends}, lambda x: 1
    yield {"family": "beta", "a": 2, "b": 3, **ends}, lambda x: (x - low) * (high - x) ** 2
    if centre:
        shape = (centre / scale) ** 2
        yield (
            {"family": "gamma", "a": shape, "scale": centre / shape, **ends},
            lambda x: mp.exp((shape - 1) * mp.log(x / centre) - (x - centre) / (centre / shape)),
        )


def likelihood_ratio(model, x):
    at_null = model.log_likelihood(x, mp.mpf(model.null))
    return cache(lambda theta: mp.exp(model.log_likelihood(x, theta) - at_null))


def area(model, x, function, low, high):
    """The integral from low to high of a function that falls off as the likelihood does."""
    marks = (model.estimate(x) + k * model.error for k in (-14, -5, 0, 5, 14))
    return integral(function, sorted({min(max(mark, mp.mpf(low)), mp.mpf(high)) for mark in marks}))


@pytest.mark.parametrize("errors", [0.3, -6, 30])
def test_p_values_and_intervals(model, errors):
    x, upward = model.statistic(errors), errors > 0
    keys = model.keys() | model.data(x) | {"prior": flat_prior(model)}
    found = simlab.evidence(**keys, alternative="greater" if upward else "less")
    assert found.p_value == pytest.approx(float(model.tail(x, model.null, upward)), rel=1e-8, abs=0)
    low, high = found.interval
    assert float(model.tail(x, low, True)) == pytest.approx(0.025, rel=1e-8)
    assert float(model.tail(x, high, False)) == pytest.approx(0.025, rel=1e-8)


@pytest.mark.parametrize("model", [Binomial(1e12), Poisson(1e12)], ids=["binomial", "poisson"])
@pytest.mark.parametrize("errors", [2, 20])
def test_two_sided_p_values_of_counts_add_the_counts_that_are_no_more_likely(model, errors):
    x = model.statistic(errors)
    limit = model.log_likelihood(x, model.null) + 1e-7
    opposite = model.statistic(-errors) + 200
    while model.log_likelihood(opposite, model.null) > limit:
        opposite -= 1
    assert opposite < model.statistic(-errors) + 200
    expected = model.tail(x, model.null, True) + model.tail(opposite, model.null, False)
    found = simlab.evidence(**model.keys(), **model.data(x), prior=flat_prior(model))
    assert found.p_value == pytest.approx(float(expected), rel=1e-8, abs=0)


@pytest.mark.parametrize(("errors", "narrow"), [(-2.5, True), (2.5, False), (1000, False)])
def test_bayes_factors_under_every_family(model, errors, narrow):
    x = model.statistic(errors)
    keys, ratio = model.keys() | model.data(x), likelihood_ratio(model, x)
    scale = float(3 * model.error) if narrow else (model.null or 0.3) / 2.5
    for prior, density in priors(model.null, scale):
        ends = prior["low"], prior["high"]
        marginal = area(model, x, lambda theta, density=density: density(theta) * ratio(theta), *ends)
        expected = float(mp.log(marginal / integral(density, mp.linspace(*ends, 3))))
        found = simlab.evidence(**keys, prior=prior)
        assert found.log_bf10 == pytest.approx(expected, rel=1e-8, abs=1e-8), prior
    point = model.null + scale
    found = simlab.evidence(**keys, prior={"family": "point", "loc": point})
    assert found.log_bf10 == pytest.approx(float(mp.log(ratio(mp.mpf(point)))), rel=1e-8)


CLOSED_FORMS = {
    "z": ({"family": "normal", "scale": 0.5}, lambda x: mp.npdf(x, 0.25, 0.5)),
    "t": ({"family": "cauchy", "scale": 1}, lambda x: 1 / (mp.pi * (1 + x * x))),
    "two-sample-t": ({"family": "cauchy", "scale": 1}, lambda x: 1 / (mp.pi * (1 + x * x))),
    "correlation": ({"family": "uniform"}, lambda x: 0.5),
    "binomial": ({"family": "beta", "a": 2, "b": 3}, lambda x: 12 * x * (1 - x) ** 2),
    "poisson": ({"family": "gamma", "a": 2, "b": 5}, lambda x: 25 * x * mp.exp(-5 * x)),
}


def usual_log_bf10(model, x):
    density, ratio = CLOSED_FORMS[model.keys()["model"]][1], likelihood_ratio(model, x)
    return float(mp.log(area(model, x, lambda theta: density(theta) * ratio(theta), -1, 1)))


@pytest.mark.parametrize("errors", [2.5, -300])
def test_bayes_factors_under_the_usual_priors(model, errors):
    x, prior = model.statistic(errors), CLOSED_FORMS[model.keys()["model"]][0]
    found = simlab.evidence(**model.keys(), **model.data(x), prior=prior)
    assert found.log_bf10 == pytest.approx(usual_log_bf10(model, x), rel=1e-8)


def test_the_interval_bayes_factor_at_the_edge_of_a_wide_margin(model):
    """It is the difference of two logs of up to 1e10, so it has fewer digits than the others."""
    prior = flat_prior(model)
    margin = 0.3 * (model.null or 0.5)
    x = model.statistic(float(margin / model.error))
    edge = float(model.estimate(x) - model.error)
    margin, ratio = edge - model.null, likelihood_ratio(model, x)
    odds = area(model, x, ratio, edge, prior["high"]) / area(model, x, ratio, model.null, edge)
    prior_odds = (prior["high"] - prior["low"] - 2 * margin) / (2 * margin)
    found = simlab.evidence(**model.keys(), **model.data(x), prior=prior, margin=margin)
    assert found.log_bf10_interval == pytest.approx(float(mp.log(odds / prior_odds)), abs=2e-5)


def first_rejected(model, excess, low, high):
    """The least x, from `low` to `high` standard errors, at which a rising function reaches 0."""
    root = optimize.brentq(excess, model.statistic(low), model.statistic(high), xtol=1e-10, rtol=1e-15)
    return int(np.ceil(root)) if isinstance(model, Poisson) else root


def test_exact_powers_are_the_tails_beyond_the_true_cut_points(model):
    prior = CLOSED_FORMS[model.keys()["model"]][0]
    effect = float(4 * model.error)
    theta = model.null + effect
    keys = model.keys() | {"prior": prior, "effect": effect, "replicates": 0}

    cut = first_rejected(model, lambda x: float(mp.log(1e-4 / model.tail(x, model.null, True))), 3.5, 4)
    found = cell(keys, alternative="greater", alpha=1e-4)
    assert found["type1_error_exact"] == pytest.approx(float(model.tail(cut, model.null, True)), rel=1e-8)
    assert found["power_exact"] == pytest.approx(float(model.tail(cut, theta, True)), rel=1e-8)

    cut = first_rejected(model, lambda x: usual_log_bf10(model, x), 4, 7)  # the lower tail is under 1e-16
    assert cell(keys)["bayes_power_exact"] == pytest.approx(float(model.tail(cut, theta, True)), rel=1e-8)


def test_simulated_counts_match_the_exact_values(model):
    error = float(model.error)
    effects = [3 * error, {"family": "normal", "scale": 4 * error}]
    assert_matches_exact(run(model.keys(), prior=flat_prior(model), effect=effects, replicates=400_000))


@pytest.mark.parametrize("stop_on", ["frequentist", "bayesian"])
def test_looks_match_the_normal_limit(model, stop_on):
    """With a normal prior of 2 standard errors, BF10 = N(z; 0, 1 + 4 t) / N(z; 0, 1) at fraction t."""
    fractions, error = np.array([1, 2, 3]) / 3, float(model.error)
    cuts = np.full(3, stats.norm.isf(0.025))
    if stop_on == "bayesian":
        cuts = np.sqrt(np.log(1 + 4 * fractions) * (1 + 1 / (4 * fractions)))
    correlations = np.sqrt(np.minimum.outer(fractions, fractions) / np.maximum.outer(fractions, fractions))
    found = cell(
        model.keys(),
        prior={"family": "normal", "scale": 2 * error},
        effect=2 * error,
        looks={"count": 3},
        stop_on=stop_on,
        stop_when="reject",
        replicates=400_000,
    )
    prefix = "bayes_" if stop_on == "bayesian" else ""
    for measure, drift in (("type1_error", 0), ("power", 2)):
        law = stats.multivariate_normal(drift * np.sqrt(fractions), correlations, seed=0)
        assert_near(found, prefix + measure, 1 - law.cdf(cuts, lower_limit=-cuts), errors=errors_allowed(56))


@pytest.mark.parametrize("name", list(CLOSED_FORMS))
def test_a_larger_sample_is_refused_with_the_limit(name):
    with pytest.raises(simlab.InputError, match="1e12"):
        cell(model=name, n=2e12, effect=0.1)


def test_a_null_value_whose_rounding_would_hide_the_effect_is_refused():
    keys = {"model": "z", "n": 1e12, "effect": 2e-6, "replicates": 0}
    power = stats.norm.sf(stats.norm.isf(0.025) - np.array([2, -2])).sum()
    assert cell(keys, theta0=1e6)["power_exact"] == pytest.approx(power, abs=1e-4)
    with pytest.raises(simlab.InputError, match="`theta0` is over 1e12 standard errors"):
        cell(keys, theta0=1e9)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [2e6, 1e12])
def test_effects_are_drawn_rightly_from_the_far_lower_tail_of_a_narrow_gamma(shape):
    """The effect is cut 5 of its sds below its mean, and the test's cut point lies just under that."""
    sd = shape**-0.5
    effect = {"family": "gamma", "a": shape, "scale": 1 / shape, "high": 1 - 5 * sd}
    keys = {"model": "z", "n": 1e12, "sigma": 1e5 * sd, "effect": effect, "replicates": 50_000}
    found = cell(keys, frequentist="overlap", margin=1 - 5.4 * sd)
    assert 0.2 < found["power_exact"] < 0.8
    assert_near(found, "power", found["power_exact"])

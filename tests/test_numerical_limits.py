"""A loop that reaches its limit gives an error, and valid inputs do not reach one."""

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

import simlab
from simlab.api import prepare
from simlab.errors import SimlabError
from simlab.numerics import quadrature, roots, special
from simlab.numerics.batch import ignore_fp_errors, no_nan
from simlab.numerics.t_tails import upper_quantile
from tests.support import cell

FAMILIES = ("normal", "cauchy", "student-t", "moment", "uniform", "beta", "gamma", "point")
SUPPORTS = {"correlation": (-1, 1), "binomial": (0, 1), "poisson": (0, np.inf)}
STUDY = {"model": "correlation", "n": 30, "r": 0.9}


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [
        (quadrature, "MAX_ROUNDS", "an integral did not reach"),
        (quadrature, "MAX_PANELS", "an integral did not reach"),
        (special, "_MAX_TERMS", "series did not converge"),
        (roots, "MAX_STEPS", "a cut point"),
    ],
)
def test_a_loop_that_is_cut_short_gives_an_error(monkeypatch, module, limit, message):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(SimlabError, match=message):
        simlab.evidence(**STUDY).to_dict()


def test_an_integrand_too_rough_for_the_integrator_gives_an_error():
    def rough(_, u):
        return np.sin(1e6 * u)

    with pytest.raises(SimlabError, match="an integral did not reach"):
        ignore_fp_errors(quadrature.log_integral)(rough, np.array([[0.0], [1.0]]), rough)


def test_a_search_that_cannot_move_ends_with_an_error():
    with pytest.raises(SimlabError, match="could not be bracketed"):
        roots.crossing(lambda _, x: x - 1, np.zeros(1), 0.0, -5.0, 5.0, 0.0)


def test_a_nan_is_an_error_for_the_user():
    with pytest.raises(SimlabError, match="a p-value could not be computed"):
        no_nan(np.array([0.5, np.nan]), "a p-value")


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def random_prior(rng, null, scale, support):
    family = str(rng.choice(FAMILIES))
    loc = float(np.clip(null + scale * rng.choice([0, rng.normal()]), *support))
    if family == "point":
        return {"family": family, "loc": loc}
    shapes = {"a": log_uniform(rng, 0.05, 100), "b": log_uniform(rng, 0.05, 100)}
    if family in ("uniform", "beta"):
        ends = {"low": max(support[0], loc - scale), "high": min(support[1], loc + scale)}
        return {"family": family, **ends, **(shapes if family == "beta" else {})}
    ends = {key: end for key, end in zip(("low", "high"), support, strict=True) if np.isfinite(end)}
    if family == "gamma":
        shape = log_uniform(rng, 0.05, rng.choice([100, 1e12]))
        return {"family": family, "a": shape, "scale": (abs(loc) or scale) / shape, **ends}
    df = {"df": log_uniform(rng, 0.5, 1000)} if family == "student-t" else {}
    return {"family": family, "loc": loc, "scale": scale, **df, **ends}


def random_study(seed):
    """The keys of a design, data for it, and its standard error."""
    rng = np.random.default_rng(seed)
    model = str(rng.choice(["z", "t", "two-sample-t", *SUPPORTS]))
    n = round(rng.choice([log_uniform(rng, 3, 100), log_uniform(rng, 3, 1e12), 1e12]))
    errors = rng.normal() * rng.choice([3, 20, 0.2 * n**0.5])
    keys, data, sd, width = {"model": model, "n": n}, {"statistic": errors}, 1.0, 1.0
    if model == "z":
        keys["theta0"] = float(rng.choice([0, 100]))
    if model in ("binomial", "poisson"):
        keys["theta0"] = width = log_uniform(rng, 1e-8, 0.9)
        sd = width**0.5
        count = int(np.clip(round(n * width + errors * sd * n**0.5), 0, n))
        data = {"successes" if model == "binomial" else "count": count}
    error = sd / n**0.5
    scale = rng.choice([width * log_uniform(rng, 0.01, 3), error * log_uniform(rng, 0.1, 30)])
    keys["prior"] = random_prior(rng, keys.get("theta0", 0), scale, SUPPORTS.get(model, (-np.inf, np.inf)))
    keys["alternative"] = str(rng.choice(["two-sided", "greater", "less"]))
    keys["margin"] = scale * log_uniform(rng, 0.05, 2)
    return keys, data, error


@pytest.mark.parametrize("seeds", [range(25), pytest.param(range(25, 200), marks=pytest.mark.slow)])
def test_random_valid_inputs_get_their_numbers(seeds):
    answered = 0
    for seed in seeds:
        keys, data, error = random_study(seed)
        try:
            found = simlab.evidence(**keys, **data)
            rule = ("posterior", "interval", "rope")[seed % 3]
            design = cell(keys, effect=error / 2, frequentist="tost", bayesian=rule, replicates=0)
        except simlab.InputError:  # such as a prior with no mass on the side of the alternative
            continue
        chances = [found.p_value, found.conflict_p_value, found.tost_p_value, design["bayes_power_exact"]]
        assert all(0 <= chance <= 1 + 1e-9 for chance in chances), keys
        assert found.interval[0] <= found.estimate <= found.interval[1], keys
        assert not found.prior_scale_flip <= 0, keys
        answered += 1
    assert answered > len(seeds) / 2


@pytest.mark.parametrize("half_width", [1e3, 1e12, 1e30])
def test_a_very_wide_uniform_prior_keeps_its_digits(half_width):
    """BF10 is the prior's density times the likelihood ratio's area, sqrt(2 pi / n) exp(z^2 / 2)."""
    prior = {"family": "uniform", "low": -half_width, "high": half_width}
    found = simlab.evidence("z", n=1e12, statistic=3, prior=prior)
    assert found.log_bf10 == pytest.approx(4.5 + np.log(np.sqrt(2 * np.pi / 1e12) / 2 / half_width), abs=1e-7)


def test_the_prior_predictive_tail_keeps_its_digits_where_the_prior_is_cut():
    """Near 0, the half of a moment prior has a distribution function of 2 theta^3 / (3 sqrt(2 pi))."""
    found = simlab.evidence(
        "z", n=1e12, statistic=-3, alternative="greater", prior={"family": "moment", "scale": 1}
    )
    cubes = mp.quad(lambda w: (w / 1e6) ** 3 * mp.npdf(w, -3) * 1e18, [0, 2, 10]) / 1e18
    assert found.conflict_p_value == pytest.approx(
        2 * 2 / 3 * stats.norm.pdf(0) * float(cubes), rel=1e-7, abs=0
    )


def test_an_integrand_as_coarse_as_the_doubles_of_theta_is_still_integrated():
    """Around 100, doubles lie 1e-8 standard errors apart, and this likelihood is very steep."""

    def log_bf10(null):
        prior = {"family": "beta", "a": 7, "b": 26, "low": null - 2**-20, "high": null + 2**-20}
        return simlab.evidence("z", n=1e12, theta0=null, statistic=-3e5, prior=prior).log_bf10

    assert log_bf10(100) == pytest.approx(log_bf10(0), rel=1e-7)


@pytest.mark.parametrize("df", [3, 7, 40])
@pytest.mark.parametrize("tail", [1e-60, 1e-170, 1e-280])
def test_a_far_quantile_of_t_has_its_tail(df, tail):
    quantile = mp.mpf(float(upper_quantile(tail, df)))
    true_tail = mp.betainc(df / 2, 0.5, 0, df / (df + quantile**2), regularized=True) / 2
    assert quantile > 0 and float(true_tail / tail) == pytest.approx(1, rel=1e-9)


@pytest.mark.parametrize("x", [-2e11, -7e12, 3e13, -1e100])
def test_the_far_tails_of_t_under_a_normal_effect(x):
    """With two degrees of freedom, P(T < -x) tends to E[min(Z + noncentrality, 0)^2] / x^2."""
    effect = {"family": "normal", "loc": 0.2, "scale": 0.3}
    (cells,) = prepare({"model": "t", "n": 3, "effect": effect})._experiment.batches
    world = cells.design.world
    mean, sd = np.sign(x) * 0.2 * np.sqrt(3), np.sqrt(1 + 3 * 0.3**2)
    moment = (mean**2 + sd**2) * stats.norm.cdf(mean / sd) + mean * sd * stats.norm.pdf(mean / sd)
    with np.errstate(all="ignore"):
        tail = min(world.model.tails(np.array([x]), world.effect))
    np.testing.assert_allclose(tail, moment / x**2, rtol=1e-6)

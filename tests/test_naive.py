"""Each model, protocol and noise against a simulation of raw data."""

import numpy as np
import pytest

from tests import naive
from tests.support import assert_near, cell, errors_allowed

STUDIES = 30_000
BAYES_FACTOR = {"bayesian": "bayes-factor", "replicates": 4e5}
NULL = np.arange(STUDIES) % 2 == 0


def raw(model, rng, effect, n, **noise):
    """The samples, and the test that judges them."""
    shape, effect = (len(effect), n), effect[:, None]
    wider = (len(effect), 3 * n // 2)
    if model in ("z", "t"):
        return [effect + naive.errors(rng, shape, **noise)], naive.z_test if model == "z" else naive.t_test
    if model == "two-sample-t":
        return [
            effect + naive.errors(rng, shape, **noise),
            naive.errors(rng, wider, **noise),
        ], naive.two_sample_test
    if model == "correlation":
        x = rng.standard_normal(shape)
        return [x, effect * x + np.sqrt(1 - effect**2) * rng.standard_normal(shape)], naive.correlation_test
    if model == "binomial":
        return [rng.random(shape) < 0.3 + effect], lambda trials: naive.binomial_test(trials, 0.3)
    if model == "poisson":
        return [rng.poisson(1.5 + effect, shape)], lambda counts: naive.poisson_test(counts, 1.5, 2, 1)
    arms = [rng.random(shape) < 0.4, rng.random(wider) < 0.4 * np.exp(effect)]
    return arms, lambda *arms: naive.proportions_test(*arms, 0.3 if model == "lift" else None)


DESIGNS = {
    "z": {"n": 40, "effect": 0.4},
    "t": {"n": 24, "effect": 0.5},
    "two-sample-t": {"n": 40, "n2": 60, "effect": 0.5},
    "correlation": {"n": 40, "effect": 0.35},
    "binomial": {"n": 48, "theta0": 0.3, "effect": 0.15},
    "poisson": {"n": 24, "theta0": 1.5, "effect": 0.5, "prior": {"family": "gamma", "a": 2, "b": 1}},
    "lift": {
        "model": "two-proportions",
        "n": 320,
        "n2": 480,
        "baseline": 0.4,
        "effect": 0.2,
        "prior": {"family": "normal", "scale": 0.3},
    },
    "rates": {"model": "two-proportions", "n": 40, "n2": 60, "baseline": 0.4, "effect": 0.4, "prior": "beta"},
}


def simulate(name, seed, effect=None, **noise):
    design = {"model": name, **DESIGNS[name], **BAYES_FACTOR}
    effect = design["effect"] * ~NULL if effect is None else effect
    return design, *raw(name, np.random.default_rng(seed), effect, design["n"], **noise)


def assert_agree(row, expected):
    for measure, (value, error) in expected.items():
        assert_near(row, measure, value, error, errors_allowed(len(expected)))


@pytest.mark.parametrize("name", DESIGNS)
def test_fixed_n(name):
    design, samples, test = simulate(name, 1)
    assert_agree(cell(design), naive.measures(NULL, *test(*samples)[:2]))


def test_the_comparison_catches_a_planted_fault():
    design, samples, test = simulate("t", 1)
    with pytest.raises(AssertionError):
        assert_agree(cell(design, n=22), naive.measures(NULL, *test(*samples)[:2]))


STOPS = {
    "frequentist": ({"stop_on": "frequentist"}, lambda p, log_bf: p <= 0.05),
    "decided": ({"stop_on": "bayesian"}, lambda p, log_bf: np.abs(log_bf) >= np.log(3)),
    "reject": ({"stop_on": "bayesian", "stop_when": "reject"}, lambda p, log_bf: log_bf >= np.log(3)),
}


def sequential(design, samples, test, looks, stop):
    keys, stops = STOPS[stop]
    p, log_bf, _, n = naive.until_stop(test, samples, looks, stops)
    sizes = {"mean_n_h0": naive.mean_and_error(n, NULL), "mean_n_h1": naive.mean_and_error(n, ~NULL)}
    return design | keys | {"looks": {"at": looks}}, naive.measures(NULL, p, log_bf) | sizes


@pytest.mark.parametrize("stop", STOPS)
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name == "lift")) for name in DESIGNS]
)
def test_looks(name, stop):
    design, samples, test = simulate(name, 2)
    n = design["n"]
    design, expected = sequential(design, samples, test, [n // 4, n // 4 + 2, n // 2, n], stop)
    assert_agree(cell(design), expected)


@pytest.mark.parametrize("name", ["t", "correlation", "binomial"])
def test_a_look_after_every_observation(name):
    design, samples, test = simulate(name, 3)
    design, expected = sequential(
        design | {"n": 20}, [sample[:, :20] for sample in samples], test, list(range(5, 21)), "frequentist"
    )
    assert_agree(cell(design, looks={"first": 5, "every": 1}), expected)


NOISES = [
    {"family": "ar1", "rho": 0.5},
    {"family": "ar1", "rho": -0.3, "share": 0.4},
    {"family": "student-t", "df": 3},
    {"family": "lognormal"},
    {"family": "contaminated"},
]


@pytest.mark.parametrize("noise", NOISES, ids=lambda noise: noise["family"])
@pytest.mark.parametrize("name", ["z", "t", "two-sample-t"])
def test_noise(name, noise):
    if name == "two-sample-t" and "share" in noise:
        noise = noise | {"share": 1}  # the naive errors would affect each group by itself
    design, samples, test = simulate(name, 4, **noise)
    assert_agree(cell(design, noise=noise, replicates=1e5), naive.measures(NULL, *test(*samples)[:2]))


@pytest.mark.parametrize("noise", NOISES[:2], ids=["all", "some"])
def test_dependent_errors_carry_on_from_look_to_look(noise):
    design, expected = sequential(*simulate("t", 5, **noise), [6, 7, 8, 12, 24], "decided")
    assert_agree(cell(design, noise=noise), expected)


@pytest.mark.parametrize("looks", [False, True])
@pytest.mark.parametrize("name", ["z", "binomial", "rates"])
def test_best_of(name, looks):
    nulls, studies = np.random.default_rng(6).random((3, STUDIES)) < 0.7, []
    for number, null in enumerate(nulls):
        design, samples, test = simulate(name, 7 + number, DESIGNS[name]["effect"] * ~null)
        sizes = [design["n"] // 2, design["n"]] if looks else [design["n"]]
        studies.append(naive.until_stop(test, samples, sizes, STOPS["decided"][1])[:2])
    p, log_bf = np.moveaxis(studies, 1, 0)
    best = p.argmin(axis=0), np.arange(STUDIES)
    expected = naive.measures(nulls[best], 3 * p[best], log_bf[best])
    expected["familywise_error"] = naive.mean_and_error((nulls & (3 * p <= 0.05)).any(axis=0))
    peeking = {"looks": {"count": 2}, "stop_on": "bayesian"} if looks else {}
    assert_agree(cell(design | peeking | {"lambda": 0.7}, best_of=3, correction="bonferroni"), expected)


@pytest.mark.parametrize("name", ["z", "t", "lift"])
def test_optional_measures(name):
    rng, scale = np.random.default_rng(10), 0.1 if name == "lift" else 0.25
    effect = np.where(NULL, rng.uniform(-0.02, 0.02, STUDIES), rng.normal(0, scale, STUDIES))
    design, samples, test = simulate(name, 11, effect)
    (p, log_bf, estimate), (p2, _, estimate2) = test(*samples), test(*simulate(name, 12, effect)[1])
    rejected = p <= 0.05
    ratio = np.abs(estimate[rejected]).mean() / np.abs(effect[rejected]).mean()
    residuals = (np.abs(estimate) - ratio * np.abs(effect)) / np.abs(effect[rejected]).mean()
    expected = {
        "wrong_sign_rate": naive.mean_and_error(estimate * effect < 0, rejected),
        "false_ship_rate": naive.mean_and_error(effect <= 0, rejected & (estimate > 0)),
        "bayes_false_ship_rate": naive.mean_and_error(effect <= 0, (log_bf >= np.log(3)) & (estimate > 0)),
        "replication_rate": naive.mean_and_error((p2 <= 0.05) & (estimate * estimate2 > 0), rejected),
        "exaggeration": (ratio, naive.mean_and_error(residuals, rejected)[1]),
    }
    world = {
        "effect": {"family": "normal", "scale": scale},
        "null_effect": {"family": "uniform", "low": -0.02, "high": 0.02},
    }
    assert_agree(cell(design | world, measures=list(expected)), expected)


def test_prior_conflict():
    design, samples, _ = simulate("z", 13)
    conflict = np.abs(samples[0].mean(axis=1) - 0.1) / np.hypot(0.05, 40**-0.5) >= 1.959964
    row = cell(design, prior={"loc": 0.1, "scale": 0.05}, measures=["prior_conflict_rate"])
    assert_agree(row, {"prior_conflict_rate": naive.mean_and_error(conflict)})


def test_margin_rules():
    design, (data,), _ = simulate("z", 14)
    mean, se = data.mean(axis=1), 40**-0.5
    centre, sd = mean / (1 + se**2), se / np.sqrt(1 + se**2)
    overlap = cell(design, frequentist="overlap", bayesian="directional", posterior_threshold=0.1, margin=0.1)
    tost = cell(design, frequentist="tost", bayesian="rope", margin=0.4, effect=0.4)
    assert_agree(overlap, {
        "power": naive.mean_and_error(np.abs(mean) - 1.959964 * se > 0.1, ~NULL),
        "bayes_type1_error": naive.mean_and_error(np.abs(centre) / sd >= 1.281552, NULL),
    })  # fmt: skip
    assert_agree(tost, {
        "power": naive.mean_and_error(np.abs(mean) - 1.644854 * se > 0.4, ~NULL),
        "bayes_accept_h0": naive.mean_and_error(np.abs(centre) + 1.959964 * sd < 0.4, NULL),
        "bayes_power": naive.mean_and_error(np.abs(centre) - 1.959964 * sd > 0.4, ~NULL),
    })  # fmt: skip

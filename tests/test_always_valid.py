"""`frequentist: always-valid`, against closed forms and naive simulations."""

import numpy as np
import pytest
from scipy import special, stats

import simlab

RULE = {"frequentist": "always-valid", "bayesian": "none"}
Z = {"model": "z", "n": 100, "effect": 0.3, "prior": {"family": "normal", "scale": 0.3}, **RULE}
PEEKING = {"looks": {"first": 10, "every": 10}, "stop_on": "frequentist"}
WELCH = {"model": "two-sample-t", "test": "welch", "effect": 0.5, **RULE}
RATES = {"model": "two-proportions", "n": 200, "baseline": 0.3, "effect": 0.2, **RULE}


def row(**keys):
    return simlab.run(keys).summary.iloc[0]


def critical_z(n, scale, alpha):
    """Where N(z; 0, 1 + v) / N(z; 0, 1) is 1 / alpha."""
    v = n * scale**2
    return np.sqrt((1 + 1 / v) * (np.log1p(v) - 2 * np.log(alpha)))


@pytest.mark.parametrize(
    ("keys", "level"), [({}, 0.05), ({"validity": 0.5}, 0.025), ({"bayesian": "posterior"}, 0.05)]
)
def test_a_fixed_n_has_the_closed_form(keys, level):
    found, cut = row(**Z | keys, replicates=0), critical_z(100, 0.3, level)
    assert found.type1_error_exact == pytest.approx(2 * stats.norm.sf(cut), rel=1e-9)
    assert found.power_exact == pytest.approx(stats.norm.sf(cut - 3) + stats.norm.cdf(-cut - 3), rel=1e-9)


@pytest.mark.slow
def test_best_of_corrects_the_threshold():
    found = row(**Z, alpha=0.5, best_of=3, correction="bonferroni", replicates=100_000, **{"lambda": 1})
    expected = 1 - (1 - 2 * stats.norm.sf(critical_z(100, 0.3, 0.5 / 3))) ** 3
    assert abs(found.familywise_error - expected) < 4 * found.familywise_error_mcse


def test_alpha_is_calibrated():
    found = row(**Z, replicates=0, calibrate={"solve": "alpha", "at_most": {"type1_error": 0.05}})
    assert critical_z(100, 0.3, found.alpha) == pytest.approx(stats.norm.isf(0.025), rel=1e-5)


def test_28_looks_at_the_usual_tuning_spend_a_third_of_alpha():
    """The prior of Waudby-Smith and others (2024) that is tightest at n = 5000, with 500 new users a day."""
    scale = np.sqrt((-2 * np.log(0.05) + np.log(1 - 2 * np.log(0.05))) / 5000)
    sizes = np.arange(1, 29) * 500
    keys = {"n": 14_000, "prior": {"family": "normal", "scale": float(scale)}, "stop_on": "frequentist"}
    found = row(**Z | keys, looks={"at": sizes.tolist()}, replicates=400_000)
    steps = np.random.default_rng(1).normal(size=(100_000, 28)) * np.sqrt(np.diff(sizes, prepend=0))
    naive = (np.abs(steps.cumsum(axis=1)) >= critical_z(sizes, scale, 0.05) * np.sqrt(sizes)).any(axis=1)
    assert abs(found.type1_error - naive.mean()) < 4 * np.hypot(found.type1_error_mcse, stats.sem(naive))
    assert abs(found.type1_error - 0.016) < 0.0005 + 4 * found.type1_error_mcse


@pytest.mark.slow
@pytest.mark.parametrize(
    "keys",
    [
        {"model": "t", "n": 300, "effect": 0.3},
        {"model": "t", "n": 300, "effect": 0.3, "alternative": "greater"},
        {"model": "correlation", "n": 300, "effect": 0.3},
        {"model": "binomial", "n": 300, "effect": 0.1},
        {
            "model": "poisson",
            "n": 300,
            "theta0": 1,
            "effect": 0.1,
            "prior": {"family": "gamma", "a": 4, "b": 4},
        },
        {**WELCH, "n": 60, "n2": 300, "sd_ratio": 2, "prior": {"family": "normal", "scale": 0.7}},
        {**RATES, "prior": {"family": "normal", "scale": 0.5}},
    ],
)
def test_peeking_stays_under_alpha(keys):
    found = row(**RULE | keys, **PEEKING, alpha=0.1, replicates=10_000)
    assert 0.01 < found.type1_error < 0.1


def test_evidence_gives_the_p_value_without_a_bayesian():
    successes = np.array([50, 66, 70])
    log_bf10 = special.betaln(successes + 1, 101 - successes) + 100 * np.log(2)
    found = simlab.evidence("binomial", n=100, successes=successes, best_of=2, **RULE)
    assert found.always_valid_p == pytest.approx(np.minimum(2 * np.exp(-log_bf10), 1))
    assert found.frequentist.tolist() == ["undecided", "undecided", "reject"]
    text = str(simlab.evidence("binomial", n=100, successes=70, **RULE))
    assert "always-valid p-value" in text
    assert "no prior" not in text


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({**RATES, "prior": {"family": "beta"}}, "under a beta prior: it needs a Bayes factor that is a"),
        ({**RATES, "theta0": -0.1, "prior": {"family": "normal", "scale": 0.1}}, "only if every look has m"),
        ({**WELCH, "n": 100, "n2": 9}, "at least 10 observations in each group"),
        ({**WELCH, "n": 100, "n2": 50, **PEEKING}, "at least 10 observations in each group"),
        ({**Z, **PEEKING, "boundary": "obrien-fleming"}, "does not combine with a stop on `always-valid`"),
        ({"model": "poisson", "n": 5, "theta0": 1, "effect": 1, **RULE}, "prior"),
    ],
)
def test_it_is_refused_where_its_level_would_not_hold(keys, message):
    with pytest.raises(simlab.InputError, match=message):
        simlab.run(keys)

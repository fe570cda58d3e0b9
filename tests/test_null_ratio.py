"""Two proportions against a ratio other than 1, as in a test of non-inferiority."""

import numpy as np
import pytest
from scipy import special, stats

import simlab
from tests import ratio_integral
from tests.support import assert_near, cell, run

NULL = np.log(0.8)
PRIOR = {"family": "normal", "scale": 0.3}
STUDY = {"model": "two-proportions", "theta0": "-20%", "baseline": 0.5, "effect": 0.25, "replicates": 4e4}


def restricted_rates(k, n, k2, n2, null):
    """The smaller root of the likelihood equation (Farrington and Manning 1990)."""
    ratio = np.exp(null)
    a, b, c = (n + n2) * ratio, n2 * ratio + k2 + n + k * ratio, k + k2
    rate = (b - np.sqrt(np.maximum(b * b - 4 * a * c, 0))) / (2 * a)
    return np.minimum(rate, 1), np.minimum(rate * ratio, 1)


def score(k, n, k2, n2, null):
    rate, rate2 = restricted_rates(k, n, k2, n2, null)
    variance = rate2 * (1 - rate2) / n2 + np.exp(2 * null) * rate * (1 - rate) / n
    return (k2 / n2 - np.exp(null) * k / n) / np.sqrt(np.maximum(variance, 1e-300))


def judged(k, n, k2, n2, **keys):
    return simlab.evidence("two-proportions", successes=k, n=n, successes2=k2, n2=n2, **keys)


def every_table(n, n2):
    return (counts.ravel() for counts in np.meshgrid(np.arange(n + 1), np.arange(n2 + 1)))


def test_the_score_uses_the_restricted_rates_in_every_table():
    k, k2 = every_table(12, 9)
    nulls = np.array([[-1.5], [NULL], [0], [0.4]])
    found = judged(k, 12, k2, 9, theta0=nulls, alternative="greater")
    assert found.statistic == pytest.approx(score(k, 12, k2, 9, nulls), abs=1e-7)
    assert found.p_value == pytest.approx(stats.norm.sf(found.statistic))
    low, high = found.interval
    assert np.array_equal((low > nulls) | (high < nulls), np.abs(found.statistic) > stats.norm.isf(0.025))


@pytest.mark.parametrize(
    ("counts", "null", "family", "alternative"),
    [
        ((300, 10_000, 310, 10_000), -0.05, "normal", "greater"),
        ((0, 7, 4, 9), 0.6, "cauchy", "two-sided"),
        ((20, 20, 29, 30), NULL, "normal", "less"),
    ],
)
def test_the_bayes_factor_is_a_double_integral(counts, null, family, alternative):
    found = judged(*counts, theta0=null, prior={"family": family, "scale": 0.3}, alternative=alternative)
    prior = {"normal": stats.norm, "cauchy": stats.cauchy}[family](null, 0.3)
    side = {"greater": (null, np.inf), "less": (-np.inf, null), "two-sided": (-np.inf, np.inf)}[alternative]
    expected = ratio_integral.log_bf10(*counts, prior, *side) - ratio_integral.log_bf10(*counts, float(null))
    assert found.log_bf10 == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("k", "n", "k2", "n2", "null"),
    [
        (3, 14, 2, 9, -0.9),
        (1, 6, 5, 20, 1.1),
        (30, 60, 20, 60, NULL),
        (9, 9, 12, 12, NULL),
        (9, 9, 7, 7, 0.3),
    ],
)
def test_the_level_of_a_margin_is_a_sum_over_all_tables(k, n, k2, n2, null):
    first, second = every_table(n, n2)
    rate, rate2 = restricted_rates(k, n, k2, n2, null)
    masses = stats.binom.pmf(first, n, rate) * stats.binom.pmf(second, n2, rate2)
    distance = judged(first, n, second, n2).estimate - null
    for alternative, beyond in (("greater", distance > 0.25), ("less", distance < -0.25)):
        found = judged(k, n, k2, n2, theta0=null, margin=0.25, alternative=alternative)
        assert found.margin_alpha == pytest.approx(masses[beyond].sum(), abs=1e-7)


SLOW = pytest.mark.slow


@pytest.mark.parametrize(
    "rules",
    [
        {"bayesian": "bayes-factor"},
        pytest.param({"alternative": "greater"}, marks=SLOW),
        pytest.param({"frequentist": "tost", "bayesian": "interval", "margin": 0.2}, marks=SLOW),
        pytest.param({"frequentist": "overlap", "bayesian": "rope", "margin": 0.05}, marks=SLOW),
        pytest.param({"bayesian": "directional", "posterior_threshold": 0.05}, marks=SLOW),
        pytest.param({"bayesian": "risk", "risk_threshold": 0.005, "alternative": "greater"}, marks=SLOW),
    ],
)
def test_a_sweep_matches_a_sum_over_all_tables(rules):
    n, n2 = 70, 60
    k, k2 = every_table(n, n2)
    masses = [stats.binom.pmf(k, n, 0.5) * stats.binom.pmf(k2, n2, 0.4 * np.exp(e)) for e in (0, 0.25)]
    likely = np.maximum(*masses) > 1e-7
    found = judged(k[likely], n, k2[likely], n2, theta0=NULL, prior=PRIOR, **rules)
    row = cell(STUDY, n=n, n2=n2, prior=PRIOR, **rules)
    for prefix, verdicts in (("", found.frequentist), ("bayes_", found.bayesian)):
        for measure, mass in zip(("type1_error", "power"), masses, strict=True):
            assert_near(row, prefix + measure, mass[likely][verdicts == "reject"].sum(), 1e-4)


@pytest.mark.parametrize(("n", "theta0"), [(2_000, NULL), pytest.param(1e8, -2.0, marks=SLOW)])
def test_each_kept_study_has_the_verdicts_of_its_own_evidence(n, theta0):
    keys = {"n": n, "theta0": theta0, "effect": 4 / np.sqrt(n), "prior": PRIOR, "bayesian": "bayes-factor"}
    results = run(STUDY | keys, replicates=3000, keep=3000)
    draws, summary = results.draws, results.summary.iloc[0]
    halves = draws[draws.truth == draws.truth.iloc[0]], draws[draws.truth != draws.truth.iloc[0]]
    for measure, is_rejected in (
        ("", lambda rows: rows.p_value <= 0.05),
        ("bayes_", lambda rows: rows.log_bf10 >= np.log(3)),
    ):
        rates = sorted(is_rejected(rows).mean() for rows in halves)
        assert [summary[measure + "type1_error"], summary[measure + "power"]] == pytest.approx(rates)


def test_looks_match_a_naive_simulation():
    rng, size, sizes = np.random.default_rng(1), 20_000, np.array([50, 100, 150, 200])
    row = cell(STUDY, n=200, looks={"count": 4}, stop_on="frequentist", alternative="greater")
    for measure, effect in (("type1_error", 0), ("power", 0.25)):
        k, k2 = (rng.binomial(50, rate, (size, 4)).cumsum(axis=1) for rate in (0.5, 0.4 * np.exp(effect)))
        rate = (score(k, sizes, k2, sizes, NULL) >= stats.norm.isf(0.05)).any(axis=1).mean()
        assert_near(row, measure, rate, np.sqrt(rate * (1 - rate) / size))


def test_rejection_sampling_finds_the_posterior():
    found = judged(30, 80, 33, 90, theta0=NULL, prior=PRIOR, replicates=2e5, window=0)
    error = found.sampled_posterior_null_mcse
    assert found.sampled_posterior_null == pytest.approx(found.posterior_null, abs=4 * error)
    assert found.to_dict()["sampled_posterior_null_exact"] == pytest.approx(found.posterior_null, abs=1e-4)


@SLOW
def test_calibration_finds_the_size_of_a_non_inferiority_trial():
    """Equal true rates, against the formula of Farrington and Manning (1990)."""
    keys = {"theta0": "-10%", "effect": float(-np.log(0.9)), "alternative": "greater", "replicates": 2e5}
    goal = {"solve": "n", "at_least": {"power": 0.8}}
    (n,) = simlab.calibrate(STUDY | keys | {"calibrate": goal}, jobs=1).summary.n
    rate, rate2 = restricted_rates(0.5, 1, 0.5, 1, np.log(0.9))
    under_h0, under_h1 = np.sqrt(rate2 * (1 - rate2) + 0.81 * rate * (1 - rate)), np.sqrt(1.81 * 0.25)
    expected = ((special.ndtri(0.95) * under_h0 + special.ndtri(0.8) * under_h1) / 0.05) ** 2
    assert n == pytest.approx(expected, rel=0.02)


def test_what_has_no_meaning_is_refused_by_name():
    with pytest.raises(simlab.InputError, match="`theta0` other than 0 does not combine with a `beta` prior"):
        judged(3, 10, 4, 10, theta0="-5%", prior="beta")
    with pytest.raises(simlab.InputError, match="`theta0` puts the treated rate above 1"):
        run(STUDY, n=10, theta0="150%", effect=-1)

"""Masses and losses of the log ratio of two beta rates, against sums and integrals by SciPy."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import simlab
from simlab.distributions.families import Beta
from simlab.models.two_proportions import LogRatio, inversion
from simlab.numerics.batch import ignore_fp_errors


def log_chance_that_second_is_higher(a1, b1, a2, b2):
    """The finite sum for a whole a2."""
    i = np.arange(a2)
    terms = special.betaln(a1 + i, b1 + b2) - np.log(b2 + i) - special.betaln(1 + i, b2)
    return special.logsumexp(terms) - special.betaln(a1, b1)


@pytest.mark.parametrize(
    "shapes",
    [
        (300, 700, 310, 690),
        (12, 5000, 20, 5000),
        (9000, 1000, 1000, 9000),
        (500, 20, 470, 45),
        (40, 900, 400, 500),
    ],
)
@ignore_fp_errors
def test_inversion_gives_the_finite_sum_however_far_out(shapes):
    a1, b1, a2, b2 = map(float, shapes)
    first, second = Beta(a=a1, b=b1), Beta(a=a2, b=b2)
    above, below = (
        inversion.log_mass(first, second, 0.0, np.inf),
        inversion.log_mass(first, second, -np.inf, 0.0),
    )
    assert above == pytest.approx(log_chance_that_second_is_higher(a1, b1, a2, b2), abs=1e-9)
    assert below == pytest.approx(log_chance_that_second_is_higher(a2, b2, a1, b1), abs=1e-9)


@pytest.mark.parametrize("n", [250, 3000, 200_000])
@ignore_fp_errors
def test_inversion_agrees_with_quadrature_on_random_ranges(n):
    random = np.random.default_rng(n)
    rates = random.beta(0.5, 0.5, 60)
    counts = random.binomial(n, rates, (2, rates.size))
    first, second = (Beta(a=count + 0.5, b=n - count + 0.5) for count in counts)
    low, high = np.sort(random.normal(size=counts.shape), axis=0) * 6 * np.sqrt((1 - rates) / first.a)
    found = inversion.log_mass(first, second, low, high)
    expected = LogRatio(first=first, second=second)._log_mass_by_quadrature(low, high)
    is_given = ~np.isnan(found)
    assert is_given.mean() > 0.5
    assert found[is_given] == pytest.approx(expected[is_given], abs=1e-7)


@pytest.mark.parametrize(("n", "k", "k2"), [(40, 8, 15), (2000, 100, 130), (2000, 130, 100), (30, 29, 30)])
def test_the_risk_is_the_integral_of_both_distribution_functions(n, k, k2):
    """The loss is the length of the range of log rates above the treated rate and below the control's."""
    control, treated = stats.beta(k + 1, n - k + 1), stats.beta(k2 + 1, n - k2 + 1)
    rates = np.linspace(treated.ppf(1e-15), control.isf(1e-15), 4001)
    expected = integrate.simpson(treated.cdf(rates) * control.sf(rates) / rates, x=rates)
    rule = {"prior": "beta", "bayesian": "risk", "risk_threshold": 0.01, "alternative": "greater"}
    found = simlab.evidence("two-proportions", n=n, n2=n, successes=k, successes2=k2, **rule)
    assert found.risk == pytest.approx(expected, rel=1e-7)


@ignore_fp_errors
def test_a_mass_that_underflows_beside_a_nearly_full_group_is_the_finite_sum():
    ratio = LogRatio(first=Beta(a=19_995.0, b=6.0), second=Beta(a=9000.0, b=11_001.0))
    expected = log_chance_that_second_is_higher(19_995, 6, 9000, 11_001)
    assert ratio.log_whole_mass(0.0, np.inf) == pytest.approx(expected, abs=1e-7)


def test_a_nearly_full_group_far_from_the_other_is_judged():
    counts = {"n": 2e5, "n2": 2e5, "successes": 88_463, "successes2": 199_997}
    found = simlab.evidence("two-proportions", **counts, prior="beta", bayesian="rope", margin=0.05)
    assert found.bayesian == "reject"


@pytest.mark.parametrize(("alternative", "expected"), [("greater", 1 / 12), ("less", 13 / 12)])
def test_the_risk_after_one_failure_and_one_success_is_that_worked_by_hand(alternative, expected):
    """With cdfs 2 r - r^2 and r^2, the losses are the integrals of r (1 - r)^2 and (2 - r)(1 - r^2)."""
    rule = {"prior": "beta", "bayesian": "risk", "risk_threshold": 0.01, "alternative": alternative}
    found = simlab.evidence("two-proportions", n=1, n2=1, successes=0, successes2=1, **rule)
    assert found.risk == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(("k", "k2"), [(100, 130), (130, 100)])
def test_the_risks_of_both_sides_differ_by_the_mean_of_the_log_ratio(k, k2):
    study = {"n": 2000, "n2": 2000, "successes": k, "successes2": k2, "prior": "beta"}
    below, above = (
        simlab.evidence("two-proportions", **study, bayesian="risk", risk_threshold=0.01, alternative=side)
        for side in ("greater", "less")
    )
    mean = special.digamma(k2 + 1) - special.digamma(k + 1)
    assert above.risk - below.risk == pytest.approx(mean, rel=1e-9)


@ignore_fp_errors
def test_inversion_is_right_or_declines_down_to_tiny_shapes():
    """A pole of the transform may then lie so near the path that a rule is too coarse."""
    a1, b1, a2, b2 = 10 ** np.random.default_rng(0).uniform(-1.5, 3.5, (4, 2000))
    a2 = np.ceil(a2)
    found = inversion.log_mass(Beta(a=a1, b=b1), Beta(a=a2, b=b2), 0.0, np.inf)
    expected = np.array(list(map(log_chance_that_second_is_higher, a1, b1, a2, b2)))
    is_given = ~np.isnan(found)
    assert is_given.sum() > 200  # most of these have too few counts for inversion
    assert found[is_given] == pytest.approx(expected[is_given], abs=1e-8)

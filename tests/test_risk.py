"""The rule on the expected loss, against closed forms, SciPy's integrals and plain draws."""

import numpy as np
import pytest
from scipy import integrate, optimize, stats

import simlab
from tests.support import assert_near, cell, run

NORMAL = {"family": "normal", "scale": 0.5}
RISK = {"bayesian": "risk", "alternative": "greater"}


def assert_risk_is(expected, model, within=1e-6, **keys):
    """The verdict turns where the threshold passes the risk."""
    thresholds = expected * np.array([1 - within, 1 + within])
    found = simlab.evidence(model, **(RISK | keys), risk_threshold=thresholds)
    assert found.bayesian.tolist() == ["undecided", "reject"]


def normal_risk(z, n, scale=0.5):
    """The posterior is normal(mean, sd), and the risk sd pdf(mean / sd) - mean sf(mean / sd)."""
    sd = (n + scale**-2) ** -0.5
    ratio = z * np.sqrt(n) * sd
    return sd * (stats.norm.pdf(ratio) - ratio * stats.norm.sf(ratio))


def integrated_risk(density, low, null, high):
    below, above = (integrate.quad(density, *ends, epsabs=0)[0] for ends in ((low, null), (null, high)))
    loss, _ = integrate.quad(lambda theta: (null - theta) * density(theta), low, null, epsabs=0)
    return loss / (below + above)


@pytest.mark.parametrize("n", [1, 100, 1e10])
@pytest.mark.parametrize("z", [-40, -1, 0, 2.5, 12])
def test_a_normal_posterior_on_both_sides(z, n):
    assert_risk_is(normal_risk(z, n), "z", n=n, statistic=z, prior=NORMAL)
    assert_risk_is(normal_risk(z, n), "z", n=n, statistic=-z, prior=NORMAL, alternative="less")


@pytest.mark.parametrize(("n", "t"), [(3, 2.0), (30, -1.0), (30, 2.5)])
def test_a_t_test_under_a_cauchy_prior(n, t):
    def density(d):
        return stats.nct.pdf(t, n - 1, d * np.sqrt(n)) * stats.cauchy.pdf(d, scale=0.7)

    reach = 12 / np.sqrt(n)
    expected = integrated_risk(density, -reach, 0, reach)
    assert_risk_is(expected, "t", n=n, statistic=t, prior={"family": "cauchy", "scale": 0.7})


@pytest.mark.parametrize("successes", [0, 7, 20])
def test_a_rate_under_a_beta_prior(successes):
    expected = integrated_risk(stats.beta(2 + successes, 23 - successes).pdf, 0, 0.3, 1)
    prior = {"family": "beta", "a": 2, "b": 3}
    assert_risk_is(expected, "binomial", n=20, successes=successes, theta0=0.3, prior=prior)


@pytest.mark.parametrize("alternative", ["greater", "less"])
@pytest.mark.parametrize("successes", [(30, 36), (3, 0), (0, 0)])
def test_two_independent_beta_rates(successes, alternative):
    rng = np.random.default_rng(1)
    control, treated = (rng.beta(1 + count, 201 - count, 400_000) for count in successes)
    losses = np.maximum(np.log(control / treated) * (1 if alternative == "greater" else -1), 0)
    counts = dict(zip(("successes", "successes2"), successes, strict=True))
    within = 4 * stats.sem(losses) / losses.mean()
    assert_risk_is(
        losses.mean(), "two-proportions", within, n=200, prior="beta", alternative=alternative, **counts
    )


def test_a_sweep_rejects_from_the_z_at_which_the_risk_meets_the_threshold():
    keys = {"model": "z", "n": [50, 5000], "effect": 0.1, "prior": NORMAL, "risk_threshold": [1e-3, 1e-5]}
    for row in run(keys | RISK).summary.to_dict("records"):
        cut = optimize.brentq(lambda z, r=row: normal_risk(z, r["n"]) - r["risk_threshold"], -9, 9)
        for name, shift in (("bayes_type1_error", 0), ("bayes_power", 0.1 * np.sqrt(row["n"]))):
            assert row[name + "_exact"] == pytest.approx(stats.norm.sf(cut - shift), rel=1e-6)
            assert_near(row, name, stats.norm.sf(cut - shift))


def test_the_threshold_is_calibrated():
    goal = {"solve": "risk_threshold", "at_most": {"bayes_type1_error": 0.05}}
    row = cell(RISK, model="z", n=100, effect=0.2, prior=NORMAL, calibrate=goal)
    assert row["risk_threshold"] == pytest.approx(normal_risk(stats.norm.isf(0.05), 100), rel=1e-5)


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"alternative": "two-sided"}, "one-sided"),
        ({"prior": {"family": "point", "loc": 0.3}}, "`point` prior"),
        ({"prior": {"family": "uniform", "low": 0, "high": 1}}, "both sides"),
    ],
)
def test_where_it_has_no_meaning_it_is_refused(keys, reason):
    keys = RISK | {"n": 50, "prior": NORMAL, "risk_threshold": 0.01} | keys
    with pytest.raises(simlab.InputError, match=reason):
        run(keys, model="z", effect=0.2)
    with pytest.raises(simlab.InputError, match=reason):
        simlab.evidence("z", statistic=1, **keys)


def test_an_infinite_risk_is_refused():
    keys = RISK | {"n": 200, "prior": {"family": "cauchy", "scale": 0.3}, "risk_threshold": 0.1}
    assert simlab.evidence("two-proportions", successes=0, successes2=4, **keys).bayesian == "reject"
    with pytest.raises(simlab.InputError, match="infinite"):
        simlab.evidence("two-proportions", successes=4, successes2=0, **keys).to_dict()

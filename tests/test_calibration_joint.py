"""A threshold and a size solved together, and sizes of designs with looks, against searches in SciPy."""

import numpy as np
import pytest
from scipy import optimize, stats

import simlab
from tests.support import command, errors_allowed, run

EFFECT, SCALE, LEVEL, POWER = 0.3, 0.4, 0.025, 0.9
Z_TEST = {"model": "z", "effect": EFFECT, "alternative": "greater", "replicates": 0}
BAYESIAN = Z_TEST | {"bayesian": "bayes-factor", "prior": {"family": "normal", "scale": SCALE}}
GOAL = {"at_most": {"type1_error": LEVEL}, "at_least": {"power": POWER}}
BAYESIAN_GOAL = {"at_most": {"bayes_type1_error": LEVEL}, "at_least": {"bayes_power": POWER}}
PEEKING = {"stop_on": "frequentist", "stop_when": "reject"}


def solved(design, keys, **goal):
    return simlab.calibrate(design, keys, jobs=1, **goal).summary


def bf10(z, n):
    """Under a half-normal prior."""
    spread = n * SCALE**2
    shrunk = z * np.sqrt(spread / (1 + spread))
    return 2 * stats.norm.cdf(shrunk) * np.exp(shrunk**2 / 2) / np.sqrt(1 + spread)


def z_at(threshold, n):
    return optimize.brentq(lambda z: np.log(bf10(z, n) / threshold), -5, 10)


def rejection_rate(cuts, sizes, effect):
    """For two looks, from the bivariate normal law of the two z statistics."""
    rho = np.sqrt(sizes[0] / sizes[1])
    return 1 - stats.multivariate_normal(effect * np.sqrt(sizes), [[1, rho], [rho, 1]]).cdf(cuts)


def test_at_a_fixed_n_the_bayes_factor_becomes_the_z_test_of_that_level():
    effects, cut = np.array([0.1, 0.2, 0.3]), stats.norm.isf(LEVEL)
    summary = solved(BAYESIAN | {"effect": effects}, ["bf_threshold", "n"], **BAYESIAN_GOAL)
    sizes = np.ceil(((cut + stats.norm.ppf(POWER)) / effects) ** 2)
    np.testing.assert_array_equal(summary.n, sizes)
    np.testing.assert_allclose(summary.bf_threshold, bf10(cut, sizes), rtol=1e-7)
    assert (summary[["n_mcse", "bf_threshold_mcse"]] == 0).all(axis=None)


def test_a_sequential_bayes_factor_gets_its_level_and_its_power():
    def threshold_and_power(n):
        sizes = np.array([np.floor(n / 2 + 0.5), n])

        def rate(threshold, effect):
            return rejection_rate([z_at(threshold, size) for size in sizes], sizes, effect)

        threshold = optimize.brentq(lambda k: rate(k, 0) - LEVEL, 1, 100)
        return threshold, rate(threshold, EFFECT)

    design = BAYESIAN | {"looks": {"count": 2}, "stop_on": "bayesian", "stop_when": "reject"}
    row = solved(design, ["n", "bf_threshold"], **BAYESIAN_GOAL).iloc[0]
    threshold, power = threshold_and_power(row.n)
    assert row.bf_threshold == pytest.approx(threshold, rel=1e-5)
    assert threshold_and_power(row.n - 1)[1] < POWER <= power


def test_a_discrete_test_gets_the_size_from_which_its_best_level_keeps_the_power():
    n = np.arange(5, 400)
    power = stats.binom.sf(stats.binom.isf(LEVEL, n, 0.2), n, 0.5)
    design = Z_TEST | {"model": "binomial", "theta0": 0.2, "bayesian": "none"}
    row = solved(design, ["alpha", "n"], **GOAL).iloc[0]
    assert row.n == n[power < POWER].max() + 1
    assert row.type1_error_exact == pytest.approx(
        stats.binom.sf(stats.binom.isf(LEVEL, row.n, 0.2), row.n, 0.2)
    )


@pytest.mark.parametrize("seeds", [3, pytest.param(20, marks=pytest.mark.slow)])
def test_simulated_solutions_scatter_around_the_exact_ones_as_stated(seeds):
    design = BAYESIAN | {"effect": 0.1, "prior": {"family": "normal", "scale": 0.1}}
    exact = solved(design, ["bf_threshold", "n"], **BAYESIAN_GOAL).iloc[0]
    drawn = design | {"exact": "no", "replicates": 5e4, "seed": range(seeds)}
    summary = solved(drawn, ["bf_threshold", "n"], **BAYESIAN_GOAL)
    for key in ("n", "bf_threshold"):
        distances = (summary[key] - exact[key]) / summary[key + "_mcse"]
        assert (distances.abs() < errors_allowed(2 * seeds)).all()
        assert distances.std() == pytest.approx(1, abs=4 / np.sqrt(2 * seeds))
    # n goes as (z_level + z_power)^2, and each z has the error of a quantile of half the draws.
    rates = np.array([LEVEL, 1 - POWER])
    z = stats.norm.isf(rates)
    errors = np.sqrt(rates * (1 - rates) / 2.5e4) / stats.norm.pdf(z)
    assert summary.n_mcse.mean() == pytest.approx(2 * exact.n * np.hypot(*errors) / z.sum(), rel=0.25)


@pytest.mark.parametrize("way", [{}, {"exact": "no", "replicates": 2e4}], ids=["exact", "simulated"])
@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"between": (10, 50)}, "No n from 10 to 50 gives"),
        ({"at_most": {"bayes_type1_error": 0.4}}, "Every bf_threshold from 1 to"),
    ],
)
def test_neither_key_is_given_unless_both_are_solved(way, changes, why):
    row = solved(BAYESIAN | way, ["bf_threshold", "n"], **BAYESIAN_GOAL | changes).iloc[0]
    assert row.calibration_status == "unreachable"
    assert row[["n", "bf_threshold"]].isna().all()
    assert why in row.calibration_note


def test_the_command_takes_two_keys():
    settings = [f"--set={key}={value}" for key, value in Z_TEST.items()]
    goal = ("--solve", "alpha,n", "--at-most", "type1_error=0.025", "--at-least", "power=0.9")
    lines = command("calibrate", *settings, *goal).stdout.splitlines()
    assert lines[0] == "The goal is met at n = 117 and alpha = 0.025."


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ({"solve": ["alpha", "effect"], **GOAL}, "just one must be a size"),
        ({"solve": ["n", "n"], **GOAL}, "just one must be a size"),
        ({"solve": ["alpha", "n", "lambda"], **GOAL}, "a threshold and n"),
        ({"solve": ["alpha", "n"], "at_least": {"power": 0.8}}, "give both `at_most`"),
        ({"solve": ["alpha", "n"], "minimize": "expected_loss"}, "give both `at_most`"),
        ({"solve": ["bf_threshold", "n"], **GOAL}, "`bf_threshold` cannot be solved for"),
    ],
)
def test_two_keys_that_cannot_be_solved_together_are_refused(block, message):
    with pytest.raises(simlab.InputError, match=message):
        run(Z_TEST, calibrate=block)


def test_a_size_lies_past_the_tooth_that_an_added_look_makes():
    """The false discovery rate falls with n, but rises at first after each new look."""
    design = Z_TEST | PEEKING | {"looks": {"every": 50}, "effect": 0.2}
    rates = run(design, n=range(1, 101)).summary.set_index("n").false_discovery_rate_exact
    top = rates.loc[51:].max()
    assert top > rates[50]
    for goal in np.linspace(rates[50], top, 5)[1:-1]:
        size = solved(design, "n", at_most={"false_discovery_rate": goal}, between=(1, 100)).n[0]
        assert size == rates[rates > goal].index.max() + 1


def test_a_spending_design_gets_its_textbook_size():
    """Five looks that spend 0.025 as O'Brien and Fleming do need 1.023 times the fixed size for 90% power."""
    design = Z_TEST | PEEKING | {"looks": {"count": 5}, "boundary": "spending-obrien-fleming"}
    design |= {"alpha": LEVEL, "effect": 0.001}
    fixed = ((stats.norm.isf(LEVEL) + stats.norm.ppf(POWER)) / 0.001) ** 2
    row = solved(design, "n", at_least={"power": POWER}).iloc[0]
    assert row.n / fixed == pytest.approx(1.023, abs=5e-4)
    # The level that the boundary meets by construction does not move the size, though it is an integral.
    assert solved(design, "n", **GOAL).n[0] == pytest.approx(row.n, rel=1e-6)


def test_a_binomial_size_with_looks_is_that_of_a_scan_of_every_size():
    def power(n):
        first = int(n / 2 + 0.5)
        early, late = stats.binom.isf(0.02, [first, n], 0.2)  # the largest counts that do not reject
        counts = np.arange(early + 1)
        return 1 - stats.binom.pmf(counts, first, 0.35) @ stats.binom.cdf(late - counts, n - first, 0.35)

    design = Z_TEST | PEEKING | {"model": "binomial", "theta0": 0.2, "effect": 0.15, "alpha": 0.02}
    last_miss = max(n for n in range(2, 200) if power(n) < POWER)
    assert solved(design | {"looks": {"count": 2}}, "n", at_least={"power": POWER}).n[0] == last_miss + 1


def test_a_cell_is_searched_on_draws_only_if_its_size_is_past_the_exact_values():
    design = Z_TEST | PEEKING | {"looks": {"every": 1}, "alpha": 0.001, "effect": [1, 0.2], "replicates": 2e4}
    summary = solved(design, "n", at_least={"power": 0.8})
    assert summary.n[0] < 200 < summary.n[1]
    assert summary.n_mcse[0] == 0 < summary.n_mcse[1]
    assert summary.power_exact[0] >= 0.8
    assert summary.power[1] == pytest.approx(0.8, abs=4 * np.sqrt(2) * summary.power_mcse[1])


def test_a_size_at_which_no_threshold_meets_its_goal_does_not_count():
    """The least mean of the two error rates is Phi(-effect sqrt(n) / 2); the power is there far sooner."""
    row = solved(Z_TEST, ["alpha", "n"], at_most={"expected_loss": 0.05}, at_least={"power": 0.6}).iloc[0]
    assert row.n == np.ceil((2 * stats.norm.isf(0.05) / EFFECT) ** 2)

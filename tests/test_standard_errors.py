"""Stated errors over many seeds, against truths from SciPy: they reach the truth, and are not too wide."""

from itertools import product

import numpy as np
import pytest
from scipy import integrate, stats

import simlab
from tests.support import assert_near, cell, run

SEEDS = 200
LAMBDAS = [0.5, 0.99, 0.9999, 0.999999]
N = 100  # z is 10 times the estimate
REJECT, ACCEPT, UNDECIDED = range(3)
FURTHER = ["wrong_sign_rate", "false_ship_rate", "bayes_false_ship_rate", "exaggeration", "replication_rate"]
Z_TEST = {"model": "z", "n": N, "prior": {"scale": 1}, "bayesian": "bayes-factor", "bf_threshold": 3}


def z_at_bayes_factor(bf10):
    """BF10 is the density of z under N(0, 1 + n) over that under N(0, 1)."""
    return np.sqrt(2 * (1 + N) / N * np.log(bf10 * np.sqrt(1 + N)))


def beyond(cut, shift):
    return stats.norm.sf(cut - shift) + stats.norm.sf(cut + shift)


def verdict_table(frequentist_cuts, beyond_by_truth):
    """P(verdicts | truth) as [truth, frequentist, Bayesian]. Cuts on |z| are (accept below, reject from)."""
    bayesian_cuts = z_at_bayes_factor(1 / 3), z_at_bayes_factor(3)
    edges = [*sorted([0, *frequentist_cuts, *bayesian_cuts]), np.inf]
    table = np.zeros((2, 3, 3))
    for truth, place in product(range(2), range(len(edges) - 1)):
        low, high = edges[place : place + 2]
        f, b = (
            REJECT if low >= reject else ACCEPT if low < accept else UNDECIDED
            for accept, reject in (frequentist_cuts, bayesian_cuts)
        )
        table[truth, f, b] += beyond_by_truth[truth](low) - beyond_by_truth[truth](high)
    return table


def measures_of(table, lambda_):
    joint = table * np.array([lambda_, 1 - lambda_])[:, None, None]
    truths = {}
    for prefix, axis in (("", 2), ("bayes_", 1)):
        given, both = table.sum(axis), joint.sum(axis)
        truths |= {
            prefix + "type1_error": given[0, REJECT],
            prefix + "power": given[1, REJECT],
            prefix + "rejection_rate": both[:, REJECT].sum(),
            prefix + "false_discovery_rate": both[0, REJECT] / both[:, REJECT].sum(),
            prefix + "expected_loss": both[0, REJECT] + both[1, ACCEPT] + both[1, UNDECIDED],
        }
        for truth in range(2):
            truths[f"{prefix}accept_h{truth}"] = given[truth, ACCEPT]
            truths[f"{prefix}undecided_h{truth}"] = given[truth, UNDECIDED]
    pairs = joint.sum(axis=0)
    lindley, reverse = pairs[REJECT, ACCEPT], pairs[1:, REJECT].sum()
    unsupported = pairs[REJECT, 1:].sum()
    return truths | {
        "lindley_rate": lindley,
        "reverse_rate": reverse,
        "disagreement_rate": lindley + reverse,
        "mismatch_rate": unsupported + reverse,
        "lindley_given_rejection": lindley / pairs[REJECT].sum(),
        "unsupported_given_rejection": unsupported / pairs[REJECT].sum(),
        "null_given_lindley": joint[0, REJECT, ACCEPT] / lindley if lindley else np.nan,
    }


def fixed_truths(cuts, effect, lambda_):
    tails = (lambda cut: beyond(cut, 0), lambda cut: beyond(cut, 10 * effect))
    return measures_of(verdict_table(cuts, tails), lambda_)


def p_cuts(alpha):
    return 0, stats.norm.isf(alpha / 2)


def further_truths(alpha, effects, lambda_):
    """For effects of 0 or more under H0 and H1."""
    weights, shifts, cut = np.array([lambda_, 1 - lambda_]), 10 * np.array(effects), p_cuts(alpha)[1]
    up, down = stats.norm.sf(cut - shifts), stats.norm.sf(cut + shifts)
    bayes_up = stats.norm.sf(z_at_bayes_factor(3) - shifts)
    sizes = shifts * (up - down) + stats.norm.pdf(cut - shifts) + stats.norm.pdf(cut + shifts)
    real = weights * (shifts > 0)
    return {
        "wrong_sign_rate": real @ down / (weights @ (up + down)),
        "false_ship_rate": (weights - real) @ up / (weights @ up),
        "bayes_false_ship_rate": (weights - real) @ bayes_up / (weights @ bayes_up),
        "exaggeration": real @ sizes / (real @ (shifts * (up + down))),
        "replication_rate": weights @ (up**2 + down**2) / (weights @ (up + down)),
    }


def over_seeds(design, lambdas=LAMBDAS, **keys):
    """Each lambda, with its summary of one row for each seed."""
    return run(design | {"lambda": lambdas}, seed=range(SEEDS), **keys).summary.groupby("lambda")


def assert_reaches(rows, truths):
    for name, truth in truths.items():
        assert rows[name].isna().equals(rows[name + "_mcse"].isna()), name
        missed = (rows[name] - truth).abs() > 4 * rows[name + "_mcse"]
        assert missed.mean() <= 0.01, name


def assert_not_too_wide(rows, names):
    for name in names:
        assert rows[name].notna().all(), name
        assert rows[name + "_mcse"].median() < 1.5 * rows[name].std(), name


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("alpha", "effect", "replicates"),
    [
        (1e-8, 0.3, 2000),
        (1e-3, 0.1, 6000),
        (0.2, 0.3, 40),
        *(slow(*case) for case in product([0.2, 1e-3, 1e-5, 1e-8], [0.05, 0.28, 0.6], [10, 600, 1e5])),
    ],
)
def test_errors_reach_the_truth_of_every_verdict_measure(alpha, effect, replicates):
    for lambda_, rows in over_seeds(Z_TEST, alpha=alpha, effect=effect, replicates=replicates):
        assert_reaches(rows, fixed_truths(p_cuts(alpha), effect, lambda_))


@pytest.mark.parametrize("replicates", [200, 2e4])
def test_errors_reach_the_truth_of_an_equivalence_test(replicates):
    cut = stats.norm.isf(0.05)
    for lambda_, rows in over_seeds(
        Z_TEST, frequentist="tost", margin=0.2, effect=0.3, replicates=replicates
    ):
        assert_reaches(rows, fixed_truths((2 - cut, 2 + cut), 0.3, lambda_))


@pytest.mark.parametrize(
    ("alpha", "effect", "precision"),
    [
        (1e-5, 0.28, {"relative": 0.1, "of": "false_discovery_rate"}),
        slow(1e-3, 0.1, {"relative": 0.3, "of": "false_discovery_rate"}),
        slow(1e-8, 0.3, {"relative": 0.5, "of": "unsupported_given_rejection"}),
        slow(1e-4, 0.3, {"relative": 0.5, "of": "rejection_rate"}),
        slow(1e-4, 0.3, 0.01),
    ],
)
def test_errors_reach_the_truth_after_stopping_at_a_precision(alpha, effect, precision):
    design = Z_TEST | {"alpha": alpha, "effect": effect, "precision": precision, "replicates": 1e5}
    for lambda_, rows in over_seeds(design, [0.999, 0.999999]):
        assert_reaches(rows, fixed_truths(p_cuts(alpha), effect, lambda_))


def test_one_lucky_false_discovery_does_not_meet_a_precision():
    design = {"model": "z", "n": N, "effect": 0.28, "alpha": 1e-5, "lambda": 0.999, "seed": 44}
    row = cell(design, precision={"relative": 0.1, "of": "false_discovery_rate"}, replicates=1e8)
    assert_near(row, "false_discovery_rate", 0.159)
    assert row["false_discovery_rate_mcse"] < 0.1 * row["false_discovery_rate"]


def test_a_false_discovery_rate_with_no_false_discovery_reaches_its_truth():
    row = cell({"lambda": 0.99999}, model="z", n=N, effect=0.3, alpha=5e-8)
    assert row["false_discovery_rate"] == 0
    assert_near(row, "false_discovery_rate", 0.413)


def test_errors_match_the_spread_from_100_events_on():
    """The rarest outcome, a Lindley disagreement under H1, is expected about 100 times."""
    design = Z_TEST | {"alpha": 0.14, "effect": 0.25, "replicates": 1e4}
    for lambda_, rows in over_seeds(design):
        truths = fixed_truths(p_cuts(0.14), 0.25, lambda_)
        assert_not_too_wide(rows, [name for name, truth in truths.items() if truth > 0])


def test_a_ratio_of_two_counts_of_100_has_an_error_near_its_spread():
    for _, rows in over_seeds(Z_TEST, alpha=0.01, effect=0.001, replicates=2e4):
        assert_not_too_wide(rows, ["type1_error", "rejection_rate", "false_discovery_rate"])


@pytest.mark.parametrize(
    ("alpha", "effects", "replicates"),
    [
        (1e-3, (0, 0.1), 1000),
        slow(1e-3, (0, 0.1), 400),
        slow(1e-3, (0, 0.1), 4000),
        slow(1e-8, (0, 0.4), 2000),
        slow(1e-3, (0.01, 0.3), 2000),
        slow(1e-3, (0.01, 0.3), 2e4),
        slow(0.05, (0, 0.02), 200),
    ],
)
def test_errors_reach_the_truth_of_the_further_measures(alpha, effects, replicates):
    design = Z_TEST | {"null_effect": effects[0], "effect": effects[1], "measures": FURTHER}
    for lambda_, rows in over_seeds(design, [0.5, 0.999999], alpha=alpha, replicates=replicates):
        assert_reaches(rows, further_truths(alpha, effects, lambda_))


@pytest.mark.slow
def test_errors_reach_the_truth_of_the_prior_conflict_rate():
    """Under a prior of scale 0.1, z is predicted to have variance 2."""
    design = Z_TEST | {"prior": {"scale": 0.1}, "effect": 0.3, "measures": ["prior_conflict_rate"]}
    conflicts = beyond(p_cuts(0.05)[1] * np.sqrt(2), np.array([0, 3]))
    for lambda_, rows in over_seeds(design, [0.5, 0.999999], replicates=1000):
        assert_reaches(rows, {"prior_conflict_rate": conflicts @ [lambda_, 1 - lambda_]})


def test_a_sharp_null_adds_no_doubt_about_events_that_it_cannot_have():
    for _, rows in over_seeds(Z_TEST, [0.999999], effect=0.02, measures=FURTHER, replicates=14000):
        assert_not_too_wide(rows, FURTHER)


@pytest.mark.parametrize("replicates", [40, slow(200), slow(1000)])
def test_exaggeration_of_counts_that_show_few_sizes(replicates):
    successes = np.array([0, 1, 9, 10])  # those that reject, of 10
    chances = stats.binom.pmf(successes, 10, 0.75)
    truth = chances @ np.abs(successes / 10 - 0.5) / (0.25 * chances.sum())
    design = {"model": "binomial", "n": 10, "effect": 0.25, "measures": ["exaggeration"]}
    for _, rows in over_seeds(design, [0.5], replicates=replicates):
        assert_reaches(rows, {"exaggeration": truth})


@pytest.mark.parametrize(("alpha", "replicates"), [(3e-3, 2000), slow(1e-8, 2000), slow(0.05, 4000)])
def test_errors_of_the_mean_sample_size(alpha, replicates):
    design = Z_TEST | {"effect": 0.3, "looks": {"count": 2}, "stop_on": "frequentist"}
    early = beyond(p_cuts(alpha)[1], np.array([0, 0.3]) * np.sqrt(N / 2))
    truths = dict(zip(("mean_n_h0", "mean_n_h1"), N - early * N / 2, strict=True))
    for _, rows in over_seeds(design, [0.999999], alpha=alpha, replicates=replicates):
        assert_reaches(rows, truths)
        assert_not_too_wide(
            rows, [name for name, p in zip(truths, early, strict=True) if p * replicates > 199]
        )


@pytest.mark.parametrize(("alpha", "lambda_"), [(1e-3, 0.99), slow(0.2, 0.5), slow(1e-8, 0.999999)])
def test_errors_of_the_best_of_three(alpha, lambda_):
    """The reported |z| has a study's own density, times the chance that the other two fall below it."""
    weights, shifts = np.array([lambda_, 1 - lambda_]), np.array([0, 3])

    def joint_beyond(cut, truth):
        def density(z):
            own = stats.norm.pdf(z - shifts[truth]) + stats.norm.pdf(z + shifts[truth])
            return 3 * weights[truth] * own * (1 - weights @ beyond(z, shifts)) ** 2

        return integrate.fixed_quad(np.vectorize(density), min(cut, 12), 12, n=40)[0]

    null_share = joint_beyond(0, 0)
    tails = (
        lambda cut: joint_beyond(cut, 0) / null_share,
        lambda cut: joint_beyond(cut, 1) / (1 - null_share),
    )
    truths = measures_of(verdict_table(p_cuts(alpha), tails), null_share)
    truths["familywise_error"] = 1 - (1 - lambda_ * alpha) ** 3
    for _, rows in over_seeds(Z_TEST, [lambda_], alpha=alpha, effect=0.3, best_of=3, replicates=1000):
        assert_reaches(rows, truths)


@pytest.mark.parametrize("z", [2, 3.5, 5])
def test_errors_reach_the_sampled_posterior(z):
    design = {"model": "z", "n": N, "prior": {"scale": 1}, "observed": {"statistic": z}, "window": 0.05}
    in_window = [np.diff(stats.norm.cdf([z - 0.05, z + 0.05], scale=sd))[0] for sd in (1, np.sqrt(1 + N))]
    for lambda_, rows in over_seeds(design, replicates=6e4):
        null, other = lambda_ * in_window[0], (1 - lambda_) * in_window[1]
        assert_reaches(rows, {"sampled_posterior_null": null / (null + other)})
        assert_not_too_wide(rows, ["sampled_posterior_null"] if z == 2 else [])


def test_a_sampled_posterior_with_no_null_in_its_window_reaches_the_true_one():
    found = simlab.evidence("z", n=N, statistic=5, replicates=1e6, **{"lambda": 0.99999})
    assert found.sampled_posterior_null == pytest.approx(0.809, abs=4 * found.sampled_posterior_null_mcse)

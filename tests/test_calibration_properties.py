"""Calibration of random designs, against searches that use SciPy alone."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy import optimize, stats

import simlab
from tests.support import errors_allowed

EXACT = {"replicates": 0}
SIMULATED = {"exact": "no", "replicates": 1e5}


def seeds(quick, slow):
    return [*range(quick), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, slow))]


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def calibrate(design, key, **goal):
    design = {name: value for name, value in design.items() if name != key}
    (row,) = simlab.calibrate(design, key, jobs=1, **goal).summary.to_dict("records")
    return row


@dataclass(frozen=True)
class ZStudy:
    """A two-sided z test beside a Bayes factor under a normal prior. Any one number may be an array."""

    n: float
    effect: float
    alpha: float
    bf_threshold: float
    null_share: float
    prior_scale: float

    @classmethod
    def random(cls, rng):
        n = round(log_uniform(rng, 10, 1e10))
        effect = rng.uniform(1, 4) / np.sqrt(n)
        alpha, threshold = log_uniform(rng, 1e-3, 0.1), log_uniform(rng, 2, 20)
        return cls(n, effect, alpha, threshold, rng.uniform(0.2, 0.9), effect * log_uniform(rng, 1, 10))

    def design(self):
        return {
            "model": "z",
            "n": self.n,
            "effect": self.effect,
            "alpha": self.alpha,
            "lambda": self.null_share,
            "prior": {"family": "normal", "scale": self.prior_scale},
            "bayesian": "bayes-factor",
            "bf_threshold": self.bf_threshold,
            "bf01_threshold": 3,
        }

    def z_at(self, bf10):
        """The |z| from which the Bayes factor is at least this."""
        spread = self.n * self.prior_scale**2
        return np.sqrt(np.maximum((2 * np.log(bf10) + np.log1p(spread)) * (1 + 1 / spread), 0))

    def measure(self, name):
        shift = self.effect * np.sqrt(self.n)

        def beyond(cut):
            """P(|z| >= cut and H0), and the same with H1."""
            under_h1 = stats.norm.sf(cut - shift) + stats.norm.sf(cut + shift)
            return self.null_share * 2 * stats.norm.sf(cut), (1 - self.null_share) * under_h1

        false, true = beyond(stats.norm.isf(self.alpha / 2))
        bayes_false, bayes_true = beyond(self.z_at(self.bf_threshold))
        accepted = 1 - sum(beyond(self.z_at(1 / 3)))
        formulas = {
            "power": lambda: true / (1 - self.null_share),
            "false_discovery_rate": lambda: false / (false + true),
            "bayes_power": lambda: bayes_true / (1 - self.null_share),
            "bayes_type1_error": lambda: bayes_false / self.null_share,
            "lindley_rate": lambda: np.maximum(false + true + accepted - 1, 0),
            "mismatch_rate": lambda: np.abs(false + true - bayes_false - bayes_true),
            "expected_loss": lambda: false + (1 - self.null_share) - true,
        }
        return formulas[name]()


RANGES = {"n": (1, 1e12), "alpha": (0.9999, 1e-15), "bf_threshold": (1, 1e12), "effect": (1e-9, 100)}
GOALS = [
    ("n", "at_least", "power", (0.3, 0.99)),
    ("n", "at_least", "bayes_power", (0.3, 0.99)),
    ("n", "at_most", "false_discovery_rate", (0.005, 0.3)),
    ("n", "at_most", "lindley_rate", (0.002, 0.1)),
    ("alpha", "at_most", "false_discovery_rate", (0.01, 0.15)),
    ("alpha", "at_least", "power", (0.3, 0.95)),
    ("alpha", "at_most", "expected_loss", (0.05, 0.3)),
    ("effect", "at_least", "power", (0.3, 0.99)),
    ("effect", "at_least", "bayes_power", (0.3, 0.99)),
    ("bf_threshold", "at_most", "bayes_type1_error", (0.001, 0.05)),
]


def random_goal(seed):
    """A study, a key and a goal; and the solution by a dense scan and Brent's method, or NaN."""
    rng = np.random.default_rng(seed)
    study = ZStudy.random(rng)
    key, side, measure, targets = GOALS[seed % len(GOALS)]
    target = log_uniform(rng, *targets)
    goal = {side: {measure: target}}

    def room(value):
        excess = replace(study, **{key: value}).measure(measure) - target
        return excess if side == "at_least" else -excess

    grid = np.geomspace(*RANGES[key], 20_000)
    met = room(grid) >= 0
    changes = np.flatnonzero(np.diff(met))
    if key == "n" and met.all():
        return study, key, goal, 1
    if not changes.size or (key == "n" and not met[-1]):
        return study, key, goal, np.nan
    change = changes[-1 if key == "n" else 0]
    root = optimize.brentq(room, *grid[change : change + 2], xtol=1e-300, rtol=1e-14)
    return study, key, goal, np.ceil(root) if key == "n" else root


@pytest.mark.parametrize("seed", seeds(20, 150))
def test_an_exact_solution_is_that_of_an_independent_search(seed):
    study, key, goal, expected = random_goal(seed)
    row = calibrate(study.design() | EXACT, key, **goal)
    assert row["calibration_status"] == ("unreachable" if np.isnan(expected) else "solved")
    assert row[key] == pytest.approx(expected, rel=1e-7, abs=0, nan_ok=True)


@pytest.mark.parametrize(("first_seed", "count"), [(0, 10), pytest.param(10, 80, marks=pytest.mark.slow)])
def test_simulated_solutions_are_within_their_errors_of_an_independent_search(first_seed, count):
    solvable = solved = 0
    for seed in range(first_seed, first_seed + count):
        study, key, goal, expected = random_goal(seed)
        row = calibrate(study.design() | SIMULATED | {"seed": seed}, key, **goal)
        solvable += not np.isnan(expected)
        if row["calibration_status"] == "solved":
            solved += 1
            allowed = errors_allowed(count) * row[key + "_mcse"] + (key == "n")
            assert row[key] == pytest.approx(expected, abs=allowed), seed
    assert solved >= 0.85 * solvable


@pytest.mark.parametrize("seed", seeds(6, 30))
def test_a_size_with_no_event_in_its_first_draws_is_not_taken_to_meet_the_goal(seed):
    """At this alpha, a few hundred small studies often hold no discovery. Half of those would be false."""
    study, key, goal, expected = random_goal(22)
    row = calibrate(study.design() | SIMULATED | {"seed": seed}, key, **goal)
    assert row["n"] == pytest.approx(expected, abs=errors_allowed(30) * row["n_mcse"])


@pytest.mark.parametrize("seed", seeds(3, 40))
@pytest.mark.parametrize("way", [EXACT, SIMULATED], ids=["exact", "simulated"])
def test_the_alpha_of_least_mismatch_is_that_of_the_bayes_factors_cut(seed, way):
    study = ZStudy.random(np.random.default_rng(seed))
    row = calibrate(study.design() | way | {"seed": seed}, "alpha", minimize="mismatch_rate")
    expected = 2 * stats.norm.sf(study.z_at(study.bf_threshold))
    assert row["alpha"] == pytest.approx(expected, rel=1e-4, abs=errors_allowed(40) * row["alpha_mcse"])


@pytest.mark.parametrize("seed", seeds(4, 20))
def test_an_exact_minimum_is_that_of_an_independent_search(seed):
    study = ZStudy.random(np.random.default_rng(seed))
    row = calibrate(study.design() | EXACT, "alpha", minimize="expected_loss")
    grid = np.geomspace(1e-15, 0.9999, 200_000)
    best = replace(study, alpha=grid).measure("expected_loss").argmin()
    expected = grid[best] if 0 < best < grid.size - 1 else np.nan
    assert row["alpha"] == pytest.approx(expected, rel=1e-3, nan_ok=True)


@pytest.mark.parametrize("seed", seeds(2, 20))
@pytest.mark.parametrize("way", [EXACT, SIMULATED], ids=["exact", "simulated"])
def test_the_schools_never_disagree_between_the_bayes_factors_two_cuts(seed, way):
    study = ZStudy.random(np.random.default_rng(seed))
    row = calibrate(study.design() | way | {"seed": seed}, "alpha", minimize="disagreement_rate")
    assert row["calibration_status"] == "unreachable"
    flat_range = row["calibration_note"].rstrip(".").rpartition(" from ")[2].split(" to ")
    cuts = study.z_at(np.array([study.bf_threshold, 1 / 3]))
    expected = np.minimum(2 * stats.norm.sf(cuts), 0.9999)
    assert [float(end) for end in flat_range] == pytest.approx(expected, rel=1e-3 if way is EXACT else 0.1)


def least_stable_exposure(theta0, theta1, alpha, target):
    """For the exact upper-tail test, whose power drops with each new critical count."""
    critical = np.arange(1, 100_000)
    ends = stats.gamma.ppf(alpha, critical) / theta0  # the largest exposure at which each count rejects
    starts = np.r_[0, ends[:-1]]
    enough = stats.gamma.ppf(target, critical) / theta1  # from here on, each count has the power
    last = np.flatnonzero(enough > starts)[-1]
    return min(enough[last], ends[last])


@pytest.mark.parametrize("seed", seeds(1, 20))
@pytest.mark.parametrize("way", [EXACT, SIMULATED], ids=["exact", "simulated"])
def test_a_poisson_exposure_is_continuous_and_past_the_last_tooth(seed, way):
    rng = np.random.default_rng(seed)
    theta0, lift = log_uniform(rng, 1e-4, 1e4), log_uniform(rng, 0.05, 10)
    alpha, target = log_uniform(rng, 0.005, 0.1), rng.uniform(0.6, 0.95)
    prior = {"family": "gamma", "a": 2, "b": 2 / theta0}
    design = {"model": "poisson", "theta0": theta0, "effect": lift * theta0, "prior": prior}
    design |= {"alternative": "greater", "alpha": alpha, "seed": seed}
    row = calibrate(design | way, "n", at_least={"power": target})
    expected = least_stable_exposure(theta0, theta0 * (1 + lift), alpha, target)
    assert row["n"] == pytest.approx(expected, rel=2e-5, abs=errors_allowed(20) * row["n_mcse"])


@pytest.mark.parametrize("seed", seeds(3, 40))
@pytest.mark.parametrize("way", [EXACT, SIMULATED], ids=["exact", "simulated"])
def test_a_binomial_size_is_that_of_a_scan_of_every_size(seed, way):
    rng = np.random.default_rng(seed)
    theta0, effect = rng.uniform(0.02, 0.7), rng.uniform(0.04, 0.25)
    alpha, target = log_uniform(rng, 0.005, 0.1), rng.uniform(0.6, 0.95)
    n = np.arange(1, 6000)
    power = stats.binom.sf(stats.binom.isf(alpha, n, theta0), n, theta0 + effect)
    design = {"model": "binomial", "theta0": theta0, "effect": effect, "alternative": "greater"}
    row = calibrate(design | way | {"alpha": alpha, "seed": seed}, "n", at_least={"power": target})
    assert row["n"] == pytest.approx(n[power < target].max() + 1, abs=errors_allowed(40) * row["n_mcse"])


@pytest.mark.parametrize("seed", seeds(2, 10))
def test_a_binomial_size_of_least_loss_is_that_of_a_scan_of_every_size(seed):
    """A fixed margin of error in H0 makes large studies reject it, so the loss has a saw-toothed valley."""
    rng = np.random.default_rng(seed)
    theta0, effect = rng.uniform(0.1, 0.6), rng.uniform(0.08, 0.25)
    null_effect = effect * rng.uniform(0.05, 0.3)
    n = np.arange(1, 6000)
    critical = stats.binom.isf(0.05, n, theta0)
    loss = stats.binom.sf(critical, n, theta0 + null_effect) + stats.binom.cdf(critical, n, theta0 + effect)
    design = {"model": "binomial", "theta0": theta0, "effect": effect, "null_effect": null_effect}
    row = calibrate(design | EXACT | {"alternative": "greater"}, "n", minimize="expected_loss")
    assert row["n"] == n[loss.argmin()]

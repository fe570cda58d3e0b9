"""What is shipped: the side of a rejection in every model, and the errors of the measures that rest on it."""

import numpy as np
import pytest
from scipy import integrate, stats

from tests.support import cell, run

SHIPPING = ["false_ship_rate", "missed_win_rate", "mean_gain"]
BAYES_SHIPPING = [f"bayes_{name}" for name in SHIPPING]
HOPEFUL = {"family": "normal", "loc": 0.15, "scale": 0.1}
MODELS = {
    "z": {"model": "z", "n": 30},
    "welch": {"model": "two-sample-t", "test": "welch", "n": 60},
    "two-proportions": {"model": "two-proportions", "baseline": 0.3, "n": 150},
}
NAMES = ["z", "two-proportions", pytest.param("welch", marks=pytest.mark.slow)]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "rule",
    [
        {"bayesian": "directional", "posterior_threshold": 0.15},
        {"bayesian": "directional", "posterior_threshold": 0.15, "alternative": "greater"},
        {"bayesian": "posterior", "posterior_threshold": 0.65},
    ],
)
def test_a_hopeful_prior_ships_changes_whose_estimate_is_negative(name, rule):
    """These rules reject downward only beyond 4 standard errors, so all their rejections here are upward."""
    row = cell(MODELS[name] | rule, prior=HOPEFUL, effect=0.05, measures=BAYES_SHIPPING, replicates=400)
    assert row["bayes_type1_error"] > 0.55  # under H0, only half of the estimates are positive
    assert row["bayes_false_ship_rate"] == pytest.approx(row["bayes_false_discovery_rate"])
    assert row["bayes_missed_win_rate"] == pytest.approx(1 - row["bayes_power"])
    assert row["bayes_mean_gain"] == pytest.approx(0.5 * 0.05 * row["bayes_power"])


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "rule",
    [
        {"bayesian": "directional", "posterior_threshold": 0.05},
        {"bayesian": "bayes-factor"},
        {"bayesian": "posterior", "posterior_threshold": 0.55},
        {"bayesian": "posterior", "assumed_lambda": 0.01},  # it rejects all data
        {"bayesian": "posterior", "assumed_lambda": 0},
    ],
)
def test_a_downward_rejection_ships_nothing(name, rule):
    keys = {"prior": HOPEFUL | {"scale": 0.5}, "effect": -1.2, "replicates": 100}
    row = cell(MODELS[name] | rule | keys, measures=["mean_gain", "bayes_mean_gain"])
    assert row["power"] > 0.9 and row["bayes_power"] > 0.9
    assert row["mean_gain"] == row["bayes_mean_gain"] == 0


@pytest.mark.parametrize(
    ("alpha", "scale", "replicates"), [(0.05, 0.2, 2000), (1e-4, 0.1, 200), (0.05, 2, 40)]
)
@pytest.mark.parametrize("lambda_", [0.2, 0.99])
def test_the_errors_reach_the_truth(alpha, scale, replicates, lambda_):
    def shipped(effect):
        return stats.norm.sf(stats.norm.isf(alpha / 2) - 10 * effect) * stats.norm.pdf(effect, 0, scale)

    truths = {
        "missed_win_rate": 1 - 2 * integrate.quad(shipped, 0, 10 * scale)[0],
        "mean_gain": (1 - lambda_) * integrate.quad(lambda d: d * shipped(d), -10 * scale, 10 * scale)[0],
    }
    design = {"model": "z", "n": 100, "effect": {"family": "normal", "scale": scale}, "lambda": lambda_}
    rows = run(design, alpha=alpha, measures=list(truths), replicates=replicates, seed=range(200)).summary
    for name, truth in truths.items():
        assert ((rows[name] - truth).abs() <= 4 * rows[name + "_mcse"]).mean() >= 0.99
        if replicates >= 2000:
            assert rows[name + "_mcse"].median() == pytest.approx(rows[name].std(), rel=0.25)


def test_a_gain_with_no_variance_has_no_estimate():
    design = {"model": "z", "n": 100, "measures": ["mean_gain"], "replicates": 100}
    assert np.isnan(cell(design, effect={"family": "cauchy", "scale": 0.1})["mean_gain"])
    assert cell(design, effect={"family": "cauchy", "scale": 0.1, "high": 3})["mean_gain"] > 0

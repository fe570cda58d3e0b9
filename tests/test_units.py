"""A value is taken in the units in which it was typed."""

import json

import numpy as np
import pytest
from scipy import stats

import simlab
from tests.support import assert_near, cell, command, run

AB = {"model": "two-proportions", "n": 1460, "baseline": "5%", "replicates": 2e4}
RATE = {"model": "poisson", "theta0": 1000, "effect": 500, "replicates": 0}


def test_a_percentage_of_a_ratio_is_a_lift():
    row = cell(AB, effect="50%", replicates=2e5)
    assert (row["effect"], row["effect_lift"]) == (pytest.approx(np.log(1.5)), 0.5)
    first, second = np.arange(250)[:, None], np.arange(250)
    pooled = np.maximum(first + second, 1) / 2920
    rejects = np.abs(second - first) / np.sqrt(2920 * pooled * (1 - pooled)) >= stats.norm.isf(0.025)
    chances = stats.binom.pmf(first, 1460, 0.05) * stats.binom.pmf(second, 1460, 0.075)
    assert_near(row, "power", chances[rejects].sum())


def test_the_n_for_a_lift_of_one_half():
    found = simlab.calibrate(
        AB | {"effect": "50%", "replicates": 2e5}, "n", at_least={"power": 0.8}, jobs=1
    ).summary
    assert found.n[0] == pytest.approx(1460, abs=15 + 4 * found.n_mcse[0])


@pytest.mark.parametrize(
    ("typed", "column", "theta"),
    [
        ({"prior": {"family": "normal", "scale": "10%"}}, "prior_scale", np.log(1.1)),
        ({"prior": {"family": "normal", "scale": 1, "loc": "-20%"}}, "prior_loc", np.log(0.8)),
        ({"frequentist": "tost", "margin": "25%"}, "margin", np.log(1.25)),
        ({"null_effect": "1%"}, "null_effect", np.log(1.01)),
        ({"effect": {"family": "uniform", "low": "-50%", "high": 0.3}}, "effect_low", np.log(0.5)),
        ({"effect": {"family": "uniform", "low": "-50%", "high": 0.3}}, "effect_high", 0.3),
    ],
)
def test_every_key_in_the_units_of_a_ratio_takes_a_lift(typed, column, theta):
    assert cell(AB | {"effect": 0.1, "replicates": 10} | typed)[column] == pytest.approx(theta)


def test_lists_and_ranges_of_lifts():
    mixed = run(AB, effect=[0.1, "10%"], replicates=10).summary
    assert mixed.effect.tolist() == pytest.approx([0.1, np.log(1.1)])
    assert mixed.effect_lift.isna().tolist() == [True, False]
    ranged = run(AB, effect={"from": 0, "to": "20%", "step": "10%"}, replicates=10)
    assert ranged.summary.effect.tolist() == pytest.approx(np.log([1, 1.1, 1.2]))
    assert ranged.manifest["swept"] == ["effect_lift"]
    with pytest.raises(simlab.InputError, match="mixes percentages"):
        run(AB, effect={"from": 0.1, "to": "20%", "step": "10%"})
    with pytest.raises(simlab.InputError, match="above -100%"):
        run(AB, effect="-100%")


def test_the_ends_of_a_search_are_lifts_too():
    goal = {"solve": "effect", "at_least": {"power": 0.999}, "between": ["10%", "50%"]}
    assert cell(AB, calibrate=goal)["calibration_best_at"] == pytest.approx(np.log(1.5), abs=1e-4)


def test_a_lift_and_a_plain_number_are_not_the_same_saved_run(tmp_path):
    effects = [simlab.run(AB | {"effect": typed}, tmp_path, 1).summary.effect[0] for typed in (0.5, "50%")]
    assert effects == pytest.approx([0.5, np.log(1.5)])


def test_evidence_takes_lifts():
    counts = ["--n", 1000, "--successes", 50, "--successes2", 70, "--prior", "normal", "--json"]
    done = command("evidence", "two-proportions", *counts, "--prior-scale", "20%", "--margin", "10%")
    inputs = json.loads(done.stdout)["inputs"]
    assert (inputs["prior_scale"], inputs["margin"]) == pytest.approx(np.log([1.2, 1.1]))


@pytest.mark.parametrize("model", [{"model": "t"}, {"model": "two-sample-t"}, RATE])
def test_a_percentage_with_two_readings_is_refused(model):
    with pytest.raises(simlab.InputError, match="write the plain number"):
        run(model, n=20, effect="50%")


def test_a_percentage_of_a_proportion_is_points():
    assert cell(model="binomial", n=20, theta0="10%", effect="5%", replicates=0)["effect"] == 0.05


def test_an_exposure_is_not_rounded_and_a_size_is():
    sizes = {"from": 0.5, "to": 2.5, "step": 0.5}
    assert run(RATE, n=sizes).summary.n.tolist() == [0.5, 1, 1.5, 2, 2.5]
    assert run(model="z", effect=1, n=sizes, replicates=0).summary.n.tolist() == [1, 2, 3]
    assert run(RATE, n=0.05, replicates=4, keep=4).draws.n.tolist() == [0.05] * 4


@pytest.mark.parametrize(
    "looks",
    [{"count": 3}, {"every": 0.01}, {"first": 0.01, "every": 0.01}, {"at": [0.01, 0.02]}],
    ids=str,
)
def test_looks_at_an_exposure_are_not_rounded(looks):
    results = run(RATE, n=0.03, looks=looks, stop_on="frequentist", alternative="greater", replicates=4e4)
    assert results.stopping.n.unique() == pytest.approx([0.01, 0.02, 0.03])
    totals = np.random.default_rng(1).poisson(15, (100_000, 3)).cumsum(axis=1)
    rejects = (stats.poisson.sf(totals - 1, [10, 20, 30]) <= 0.05).any(axis=1)
    assert_near(results.summary.iloc[0], "power", rejects.mean(), stats.sem(rejects))

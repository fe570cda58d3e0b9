"""The sentences that go with the numbers say what is so."""

import numpy as np
import pytest
from scipy import stats

import simlab

STUDY = {"model": "z", "n": 100, "effect": 0.3, "replicates": 100}


def one_line(found):
    return " ".join(str(found).split())


@pytest.mark.parametrize(("z", "order"), [(4.0, "H1 as under H0"), (0.5, "H0 as under H1")])
def test_the_explanation_names_the_hypothesis_that_the_data_favour(z, order):
    less, more = sorted(stats.norm.pdf(z, scale=[1, np.sqrt(101)]))
    text = one_line(simlab.evidence("z", n=100, statistic=z))
    assert f"the data are {more / less:.4g} times as likely under {order}" in text


def test_a_margin_in_d_is_also_given_in_the_units_of_the_data():
    text = one_line(simlab.evidence("t", n=40, mean=1.5, sd=4, margin=0.2))
    assert "0.2 in Cohen's d, which is 0.8 in the data's units" in text


def test_rows_with_no_group_are_counted(tmp_path):
    path = tmp_path / "scores.csv"
    path.write_text("group,score\na,1.5\na,2.5\n,9.5\na,4.5\nb,3.5\n,7.5\nb,6.5\nb,5.5\n")
    assert "Rows left out for a missing group: 2." in simlab.evidence("two-sample-t", data=path).notes


@pytest.mark.parametrize(("stop_when", "verb"), [("decided", "decides"), ("reject", "rejects")])
def test_check_says_what_stops_a_study(stop_when, verb):
    looks = {"looks": {"count": 2}, "stop_on": "bayesian", "stop_when": stop_when, "bayesian": "bayes-factor"}
    (world,) = simlab.check(STUDY | looks).world
    assert f"stops once the bayesian rule {verb};" in world


def test_check_keeps_the_analysts_belief_apart_from_the_world():
    found = simlab.check(STUDY | {"lambda": 0.8, "assumed_lambda": 0.3})
    assert "H0 is true with probability 0.8," in found.world[0]
    assert "P(H0) is taken as 0.3;" in found.analyst[0]


def test_check_gives_each_bound_of_a_goal_its_direction():
    goal = {"solve": "alpha", "at_most": {"type1_error": 0.05}, "at_least": {"power": 0.8}}
    found = simlab.check(STUDY | {"calibrate": goal})
    assert found.goal == "solve for alpha, to get type1_error <= 0.05 and power >= 0.8"


def test_a_prior_is_advised_only_to_one_who_did_not_leave_that_school_out():
    counts = {"n": 100, "successes": 30, "successes2": 45}
    assert "give a prior" in one_line(simlab.evidence("two-proportions", **counts))
    assert "give a prior" not in one_line(simlab.evidence("two-proportions", **counts, bayesian="none"))
    assert "give a prior" not in one_line(simlab.evidence("z", n=10, statistic=2, bayesian="none"))


def test_cautions_know_their_key_and_row():
    prior = {"family": "uniform", "low": -1, "high": 1}
    found = simlab.evidence("z", n=10, mean=[0.1, np.nan, 0.1, 0.1], prior=prior, margin=[0.1, 0.1, 0.1, 2])
    assert [(caution.key, caution.row) for caution in found.cautions] == [("mean", 1), ("margin", 3)]
    assert found.notes == [caution.text for caution in found.cautions]
    assert "`interval`: 3 (" in found.notes[1]
    (alone,) = simlab.evidence("z", n=10, mean=0.1, prior=prior, margin=2).cautions
    assert (alone.key, alone.row) == ("margin", None)

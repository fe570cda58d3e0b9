"""A case's own name and goal."""

import json

import numpy as np
import pytest
from scipy import stats

import simlab
from tests.support import command, run

STUDY = {"model": "z", "n": 100, "effect": 0.3, "alternative": "greater", "replicates": 0}
SIZE = {"solve": "n", "at_least": {"power": 0.9}}
LEVEL = {"solve": "bf_threshold", "at_most": {"bayes_type1_error": 0.01}}
MIXED = STUDY | {
    "cases": [
        {"name": "as planned"},
        {"name": "sized", "calibrate": SIZE},
        {"name": "Bayes factor", "bayesian": "bayes-factor", "calibrate": LEVEL},
    ]
}


def size_for(power):
    return np.ceil(((stats.norm.isf(0.05) + stats.norm.ppf(power)) / 0.3) ** 2)


def test_a_name_is_a_column_and_changes_no_count_and_no_id():
    study = STUDY | {"replicates": 1e4}
    plain = run(study, cases=[{"alpha": 0.05}, {"alpha": 0.01}, {"alpha": 0.1}]).summary
    cases = [{"name": "Usual, lax", "alpha": 0.05}, {"name": 2024, "alpha": 0.01}, {"alpha": 0.1}]
    named = run(study, cases=cases).summary
    assert list(named["name"]) == ["Usual, lax", "2024", "case 3"]
    assert named.drop(columns="name").equals(plain)


def test_cases_that_differ_in_name_alone_each_keep_their_row():
    summary = run(STUDY, cases=[{"name": "a"}, {"name": "b"}, {"name": "a"}]).summary
    assert list(summary["name"]) == ["a", "b"]
    assert summary.cell.is_unique


def test_each_case_is_solved_for_its_own_key_or_for_none(tmp_path):
    simlab.run(MIXED, tmp_path)
    results = simlab.load(tmp_path)
    summary = results.summary
    assert list(summary.n) == [100, size_for(0.9), 100]
    assert list(summary.calibration_status.fillna("")) == ["", "solved", "solved"]
    assert summary.bayes_type1_error_exact[2] == pytest.approx(0.01)
    assert list(summary.n_mcse.notna()) == [False, True, False]
    assert "unsolved" not in str(results)
    assert results.details.columns_with("solved") == ["n", "bf_threshold"]
    assert results.details.goal == simlab.check(MIXED).goal
    assert results.details.goal.startswith("for sized, solve for n, to get power >= 0.9; for Bayes factor,")


def test_a_cases_goal_replaces_the_experiments():
    cases = [
        {},
        {"calibrate": SIZE | {"at_least": {"power": 0.8}}},
        {"calibrate": "none", "n": 7},
        {"alpha": 0.05},
    ]
    study = {key: value for key, value in STUDY.items() if key != "n"}
    assert list(run(study, calibrate=SIZE, cases=cases).summary.n) == [
        size_for(0.9),
        size_for(0.8),
        7,
        size_for(0.9),
    ]


@pytest.mark.parametrize(("verb", "largest", "status"), [("run", 1000, 0), ("calibrate", 20, 3)])
def test_the_exit_status_is_that_of_the_cases_with_a_goal(tmp_path, verb, largest, status):
    file = tmp_path / "cases.yaml"
    file.write_text(json.dumps(STUDY | {"cases": [{}, {"calibrate": SIZE | {"between": [1, largest]}}]}))
    assert command(verb, file, "--out", tmp_path / "out").returncode == status


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"name": "a"}, "belongs in one of `cases`"),
        ({"cases": [{"name": ["a", "b"]}]}, "one line of text"),
        ({"cases": [{"n": 5, "calibrate": SIZE}]}, "is what `calibrate` solves for"),
        ({"cases": [{"calibrate": "off"}]}, "is a mapping"),
        ({"cases": [{"model": "mine", "its_key": 1}]}, "`model` cannot be 'mine'"),
    ],
)
def test_a_misplaced_name_or_goal_is_refused(keys, message):
    with pytest.raises(simlab.InputError, match=message):
        run(STUDY | keys)

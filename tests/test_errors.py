"""An error knows its key, its row and where the value was typed."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import simlab
from tests.in_process import status

STUDY = "model: z\neffect: 0.3\nn: 50\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("study.yaml").write_text(STUDY)


def place_of_error(call, *arguments, **options):
    with pytest.raises(simlab.InputError) as caught:
        call(*arguments, **options)
    error = pickle.loads(pickle.dumps(caught.value))  # as it would come from a worker
    assert str(error) == (f"{error.origin}: {error.message}" if error.origin else error.message)
    return error.key, error.row, error.origin


@pytest.mark.parametrize(
    ("lines", "key", "row", "line"),
    [
        ("alpha: 2", "alpha", None, 4),
        ("alhpa: 0.1", "alhpa", None, 4),
        ("margin: 0.1", "margin", None, 4),
        ("prior:\n  family: normal\n  scale: -1", "prior.scale", None, 6),
        ("alpha: [0.1, 0.2, 2, 3]", "alpha", 2, 4),
        ("alpha:\n  - 0.1\n  - 2\n  - 0.2", "alpha", 1, 6),
        ("lambda: [0.1, 2]\nalpha: [0.1, 0.2, 0.3]", "lambda", 3, 4),
        ("cases:\n  - {alpha: 0.1}\n  - {alpha: [0.2, 2]}", "alpha", 2, 6),
    ],
)
def test_in_a_file(lines, key, row, line):
    Path("study.yaml").write_text(STUDY + lines)
    assert place_of_error(simlab.run, "study.yaml") == (key, row, f"study.yaml:{line}")


def test_in_a_mapping():
    study = {"model": "z", "effect": 0.3, "n": [10, 20, 0.5]}
    assert place_of_error(simlab.check, study) == ("n", 2, "")


@pytest.mark.parametrize(
    ("options", "place"),
    [
        ("--set n=0", ("n", None, "--set n")),
        ("--set prior.scale=[1,-1]", ("prior.scale", 1, "--set prior.scale")),
        ("--set n", (None, None, "--set n")),
        ("--set n=1 --set n=2", ("n", None, "")),
    ],
)
def test_in_a_change(options, place):
    assert place_of_error(status, f"run study.yaml {options}") == place


def test_the_last_file_is_checked_before_the_first_is_run():
    Path("wrong.yaml").write_text(STUDY + "alpha: 2")
    assert place_of_error(status, "run study.yaml wrong.yaml") == ("alpha", None, "wrong.yaml:4")
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("given", "place"),
    [
        ({"n": 0}, ("n", None, "")),
        ({"n": [10, 20, 0]}, ("n", 2, "row 2")),
        ({"n": [np.nan, 20, 0]}, ("n", 2, "row 2")),
        ({"n": [[10], [20]], "prior_scale": [[1, 1, 1], [1, -1, 1]]}, ("prior.scale", 4, "row (1, 1)")),
        ({"n": []}, ("n", None, "")),
        ({"n": 10, "seed": 1}, ("seed", None, "")),
    ],
)
def test_in_the_arrays_of_evidence(given, place):
    assert place_of_error(simlab.evidence, "z", statistic=2, **given) == place


def test_in_the_history_of_a_fit():
    errors = [1] * 7 + [-1] + [1] * 4
    assert place_of_error(simlab.fit, range(12), errors) == (None, 7, "experiment 7")
    Path("past.csv").write_text("estimate,se\n" + "".join(f"0.5,{error}\n" for error in errors))
    assert place_of_error(simlab.fit, "past.csv") == (None, 7, "past.csv:9")

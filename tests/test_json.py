"""`--json` on the commands that take experiment files."""

import json

import pandas as pd
import pytest

import simlab
from tests.in_process import status
from tests.support import command

STUDY = """
model: z
n: 100
effect: 0.3
looks: {count: 2}
stop_on: frequentist
stop_when: reject
replicates: 1000
"""
TALKATIVE = """
import os
import simlab

print("loading")

def sample(rng, theta, n):
    os.write(1, b"drawing")
    return rng.normal(theta, 1, n)

def analyse(data):
    return {"p_value": 0.5, "log_bf10": 0.0}

simlab.register("talkative", sample, analyse)
"""


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.fixture(autouse=True)
def _in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study.yaml").write_text(STUDY)
    (tmp_path / "fixed.yaml").write_text("{model: z, n: 100, effect: 0.3, replicates: 0}")


def test_run_prints_every_table(capsys):
    assert status("run study.yaml --jobs 1 --json") == 0
    printed = strict(capsys.readouterr().out)
    stored = simlab.load(printed["path"])
    assert (printed["manifest"], printed["notes"]) == (stored.manifest, stored.notes)
    assert printed["summary"][0]["power"] == stored.summary.power[0]
    for name in ("verdicts", "pvalues", "stopping"):
        assert list(pd.DataFrame(printed[name]).probability) == list(getattr(stored, name).probability)
    assert [row["reject_from"] for row in printed["boundaries"]] == list(stored.boundaries.reject_from)


def test_several_files_give_a_list(capsys):
    assert status("check study.yaml fixed.yaml --json") == 0
    study, fixed = strict(capsys.readouterr().out)
    assert (study["title"], study["replicates"], fixed["boundaries"]) == ("study", 1000, [])
    assert [row["n"] for row in study["boundaries"]] == [50, 100]


def test_calibrate_prints_its_solution_and_keeps_its_status(capsys):
    line = "calibrate fixed.yaml --solve n --at-least power=0.8 --json"
    assert status(line) == 0
    assert strict(capsys.readouterr().out)["summary"][0]["n"] == 88  # ((1.96 + 0.8416) / 0.3)^2 = 87.2
    assert status(f"{line} --between 2 20") == 3
    assert strict(capsys.readouterr().out)["summary"][0]["n"] is None


def test_what_a_plugin_prints_goes_to_standard_error(tmp_path):
    (tmp_path / "talkative.py").write_text(TALKATIVE)
    line = "run fixed.yaml --plugin talkative.py --set model=talkative --set replicates=4 --jobs 1 --json"
    done = command(*line.split())
    assert strict(done.stdout)["summary"][0]["power"] == 0
    assert "loading" in done.stderr
    assert "drawing" in done.stderr

"""The manual's examples run, and its tables tell the truth.

Blocks marked sh, python and yaml are run. A block that starts with `# name.ext` is saved as that
file, and a text block must be part of the output before it.
"""

import itertools
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

import simlab
from simlab.experiment import keys
from simlab.experiment.experiment import read_experiment
from simlab.measures.definitions import ALL_MEASURES
from simlab.models.registration import registered
from tests.support import ROOT, command

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_run_and_links_lead_somewhere(page, tmp_path):
    shutil.copytree(ROOT / "experiments", tmp_path / "experiments")
    text, output = page.read_text(), ""
    for kind, block in BLOCK.findall(text):
        if named := re.match(r"# (\S+\.\w+)\n", block):
            (tmp_path / named[1]).write_text(block)
        elif kind == "yaml":
            (tmp_path / "example.yaml").write_text(block)
            assert len(simlab.run(tmp_path / "example.yaml", overrides={"replicates": 1e4}).summary)
        elif kind == "python":
            subprocess.run(
                [sys.executable, "-c", block],
                cwd=tmp_path,
                check=True,
                env=os.environ | {"MPLBACKEND": "agg"},
            )
        elif kind == "sh":
            for line in block.splitlines():
                done = command(*shlex.split(line)[1:], cwd=tmp_path)
                assert done.returncode == 0, done.stderr
                output = done.stdout
        elif kind == "text":
            assert set(block.splitlines()) <= set(output.splitlines())
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in target.read_text().lower()


def rows(page, heading):
    section = (ROOT / "docs" / page).read_text().partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return [
        [cell.strip(" `") for cell in line.split("|")[1:-1]]
        for line in section.splitlines()
        if line.startswith("|")
    ]


def test_the_answers_are_what_the_experiments_give():
    answers = rows("real-studies.md", "The answers")[2:]
    assert len(answers) > 10
    for name, own in itertools.groupby(answers, lambda row: row[0]):
        summary = simlab.run(ROOT / f"experiments/{name}.yaml").summary
        for _, where, measure, value in own:
            (found,) = summary.query(where.replace("lambda", "`lambda`"))[measure]
            assert f"{found:.{len(value.partition('.')[2])}f}" == value, (name, where)


def test_every_key_and_measure_is_in_the_reference():
    names = {
        *keys.top_level_keys(),
        *(name for nested in keys.NESTED.values() for name in nested if not name.endswith("2")),
    }
    assert names <= set(re.findall(r"\w+", (ROOT / "docs/keys.md").read_text()))
    assert set(ALL_MEASURES) <= set(re.findall(r"`(\w+)`", (ROOT / "docs/results.md").read_text()))


MODELS = {
    "z": ({"theta0": 1}, {"statistic": 2}),
    "t": ({}, {"statistic": 2}),
    "two-sample-t": ({}, {"statistic": 2}),
    "correlation": ({}, {"r": 0.1}),
    "binomial": ({}, {"successes": 100}),
    "poisson": ({"theta0": 1, "prior": {"family": "gamma", "a": 2, "b": 2}}, {"count": 200}),
    "two-proportions": (
        {"baseline": 0.4, "prior": {"family": "normal", "scale": 0.1}},
        {"successes": 80, "successes2": 90},
    ),
    "with a beta prior": (
        {"model": "two-proportions", "baseline": 0.4, "prior": "beta"},
        {"successes": 80, "successes2": 90},
    ),
    "a plugin": ({"model": "mine"}, {"statistic": 2}),
}
FEATURES = {
    "exact values": {"replicates": 0},
    "overlap`, `tost": {"frequentist": ["overlap", "tost"], "margin": 0.05},
    "interval`, `rope`, `directional": {
        "bayesian": ["interval", "rope", "directional"],
        "posterior_threshold": 0.1,
        "margin": 0.05,
    },
    "a relative `margin": {"frequentist": "overlap", "margin": {"relative": 0.05}},
    "looks": {"looks": {"count": 2}, "stop_on": "frequentist", "stop_when": "reject"},
    "best_of": {"best_of": 2},
    "noise": {"noise": "lognormal"},
    "null_effect": {"null_effect": 0.01},
    "prior_conflict_rate": {"measures": ["prior_conflict_rate"]},
    "other `measures": {
        "measures": ["replication_rate", "exaggeration", "wrong_sign_rate", "false_ship_rate"]
    },
    "observed": None,
    "keep": {"keep": 4},
    "calibrate": {"calibrate": {"solve": "alpha", "at_least": {"power": 0.5}}},
}


@pytest.mark.parametrize("model", MODELS)
def test_the_table_of_what_combines(model):
    header, _, *body = rows("keys.md", "What combines with what")
    said = {row[0]: row[header.index(model)] == "yes" for row in body}
    assert said.keys() == FEATURES.keys()
    simlab.register(
        "mine", lambda rng, theta: rng.normal(theta), lambda data: (2.0 ** -(data**2), data, data)
    )
    own, observed = MODELS[model]
    base, together = {"model": model, "n": 200, "replicates": 200} | own, {}
    for feature, combines in said.items():
        experiment = base | (
            {"observed": observed} if feature == "observed" else {"effect": 0.1} | FEATURES[feature]
        )
        if feature == "observed":
            experiment.pop("baseline", None)
        if combines:
            assert len(simlab.run(experiment, jobs=1).summary)
            together |= FEATURES[feature] if feature not in ("exact values", "observed", "calibrate") else {}
        else:
            with pytest.raises(simlab.InputError, match=r"does not combine|replicates: 0|margin\.relative"):
                read_experiment(experiment)
    assert len(simlab.run(base | {"effect": 0.1} | together, jobs=1).draws)
    registered.clear()

"""The manifest says what each column is and what each caution concerns, and readers go by that."""

import json
import shutil

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import simlab
from simlab.measures import FURTHER_MEASURES, MEASURES
from simlab.measures.base import StudyRate
from tests.support import DATA, run

STUDY = {"model": "z", "n": [10, 100], "effect": 0.3, "replicates": 200}


def headings(results):
    """The names in the first row of the first table shown."""
    row = results._repr_html_().partition("</tr>")[0]
    return [part.partition("<")[0] for part in row.split("<th>")[1:]]


def test_every_column_has_its_role(tmp_path):
    goal = {"solve": "alpha", "at_least": {"power": 0.5}}
    results = simlab.run(STUDY | {"keep": 2, "measures": ["exaggeration"], "calibrate": goal}, tmp_path)
    stored = json.loads((tmp_path / "manifest.json").read_text())
    assert stored["format_version"] == 2
    assert list(stored["roles"]) == list(results.summary.columns)
    expected = {
        "cell": {"role": "id"},
        "n": {"role": "swept", "key": "n"},
        "prior_scale": {"role": "parameter", "key": "prior.scale"},
        "keep": {"role": "effort", "key": "keep"},
        "alpha": {"role": "solved", "key": "alpha", "schools": ["frequentist"]},
        "alpha_mcse": {"role": "error", "of": "alpha"},
        "power_exact": {"role": "exact", "of": "power"},
        "power_if_effect_larger": {"role": "other_world", "of": "power"},
    }
    assert {name: stored["roles"][name] for name in expected} == expected
    assert stored["roles"]["power"]["is_rate"]
    assert "is_rate" not in stored["roles"]["exaggeration"]


def test_a_parameters_name_does_not_decide_how_it_is_shown():
    def analyse(data, bayes_if_threshold):
        return data * bayes_if_threshold, 0.0

    simlab.register("named", lambda rng: rng.random(), analyse, parameters={"bayes_if_threshold": 1.0})
    goal = {"solve": "bayes_if_threshold", "at_most": {"type1_error": 0.1}, "between": [0.1, 1]}
    results = run(STUDY, model="named", n=5, calibrate=goal)
    assert headings(results) == ["bayes_if_threshold", "type1_error", "power"]
    assert results._repr_html_().count("<th>bayes_if_threshold") == 1


def test_a_solved_key_of_the_bayesian_rule_shows_that_schools_errors():
    goal = {"solve": "bf_threshold", "at_most": {"reverse_rate": 0.01}}
    results = run(STUDY, bayesian="bayes-factor", replicates=0, calibrate=goal)
    assert headings(results) == ["n", "bf_threshold", "reverse_rate", "bayes_type1_error", "bayes_power"]


def test_a_new_measure_is_shown_under_its_own_label(monkeypatch):
    class Overshoot(StudyRate):
        name, label, meaning = "mean_n_overshoot", "P(too high)", "the estimate is above the effect"

        def event(self, studies):
            return studies.estimate > studies.effect

    for registry in (MEASURES, FURTHER_MEASURES):
        monkeypatch.setitem(registry, Overshoot.name, Overshoot())
    results = simlab.run(STUDY | {"measures": [Overshoot.name]}, jobs=1)
    assert Overshoot.name in headings(results)
    assert simlab.plot.rates(results, Overshoot.name, ax=Figure().subplots()).get_ylabel() == "P(too high)"
    names = simlab.plot.measures(results, ax=Figure().subplots()).get_yticklabels()
    assert names[-1].get_text() == Overshoot.label


def test_cautions_know_their_key_and_row(tmp_path):
    def analyse(data, n):
        return (np.nan if n == 100 and data < 0.5 else data), 0.0

    simlab.register("failing", lambda rng: rng.random(), analyse, version="1")
    with pytest.warns(UserWarning, match="replicates failed"):
        results = simlab.run(STUDY | {"model": "failing"}, tmp_path, jobs=1)
    assert (results.cautions[0].key, results.cautions[0].row) == ("failures", 1)
    assert results.notes == [caution.text for caution in results.cautions]

    goal = {"solve": "n", "at_least": {"power": 0.8}, "between": [2, 100]}
    simlab.run({"model": "z", "effect": [1, 0.5, 0.01], "replicates": 0, "calibrate": goal}, tmp_path)
    assert [(caution.key, caution.row) for caution in simlab.load(tmp_path).cautions] == [("n", 2)]

    imprecise, thin = run(STUDY, precision=1e-4).cautions
    assert (imprecise.key, imprecise.row) == ("precision", 0)
    assert (thin.key, thin.row) == ("type1_error", 0)


@pytest.mark.parametrize(
    "change",
    [
        {"format": "other"},
        {"format_version": "2"},
        {"title": 3},
        {"swept": "n"},
        {"measures": ["nothing"]},
        {"solved": "nothing"},
        {"roles": {}},
        {"roles": {"cell": {"role": "nothing"}}},
        {"cautions": [{"key": "n"}]},
        {"versions": None},
    ],
)
def test_a_manifest_with_a_wrong_field_gets_a_clear_error(tmp_path, change):
    fields = simlab.run(STUDY | {"replicates": 0}, tmp_path).manifest
    (tmp_path / "manifest.json").write_text(json.dumps(fields | change))
    with pytest.raises(simlab.InputError, match=r"manifest\.json is damaged"):
        simlab.load(tmp_path)


@pytest.mark.parametrize("name", ["format-1", "format-1-calibration"])
def test_the_roles_inferred_for_format_1_are_those_recorded_now(name):
    stored = simlab.load(DATA / name)
    now = simlab.run(stored.manifest["experiment"])
    assert headings(stored) == headings(now)
    assert [caution.text for caution in stored.cautions] == stored.notes
    shared = stored.details.roles.keys() & now.details.roles.keys()
    assert len(shared) > 70
    for column in shared:
        old, new = stored.details.roles[column], now.details.roles[column]
        for field in ("role", "of", "key", "is_rate", "is_standard"):
            assert getattr(old, field) == getattr(new, field), column


def test_a_stored_calibration_of_format_1_opens_whole(tmp_path):
    results = simlab.load(folder := shutil.copytree(DATA / "format-1-calibration", tmp_path / "old"))
    assert "<th>power_if_effect_smaller</th>" in results._repr_html_()
    drawn = simlab.plot.thresholds(results, ax=Figure().subplots()).lines[-1].get_ydata()
    shift = stats.norm.isf(0.025) + stats.norm.ppf(0.8)
    assert drawn.tolist() == np.ceil((shift / np.array([0.3, 0.5])) ** 2).tolist()
    assert "n was solved" in simlab.write_report(folder).read_text()

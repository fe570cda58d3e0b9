"""What is declared reaches the names of cells, the saved work and the columns, and nothing else does."""

import importlib
import struct
import sys
from dataclasses import dataclass
from hashlib import sha256

import numpy as np
import pytest
from scipy import stats

import simlab
from tests.support import DATA, assert_same_tables, cell, run
from tools import check_names, count_any

STUDY = {"model": "z", "n": 25, "effect": 0.3, "replicates": 2000}
OWN_RULE = """
import os
from dataclasses import dataclass

import simlab


@simlab.register
@dataclass(frozen=True, kw_only=True)
class Above(simlab.Rule):
    name, school, wording = "above", {school!r}, "rejects at a large z"
    version = os.environ.get("ABOVE_VERSION")

    def rejects(self):
        return [simlab.Condition(lambda rule, x: x, {cut}, "rising")]
"""


def names(row):
    return row["cell"], row["stream"]


def test_zero_has_one_name_whatever_its_sign():
    negative, positive = (cell(STUDY, effect=zero, replicates=0) for zero in (-0.0, 0.0))
    assert names(negative) == names(positive)


@pytest.mark.parametrize(("key", "values"), [("null_effect", [0, 1e-9]), ("sigma", [1, np.nextafter(1, 2)])])
def test_a_value_next_to_its_default_is_another_cell(key, values):
    summary = run(STUDY | {key: values}, replicates=0).summary
    assert (summary.cell.nunique(), summary.stream.nunique()) == (2, 2)


def test_an_effect_from_the_prior_is_part_of_the_name():
    heading = sha256(b"|effect.family='prior'|model='t'|n").digest()
    expected = sha256(heading + struct.pack("<d", 20)).hexdigest()[:16]
    assert names(cell(model="t", n=20, effect="prior", replicates=0)) == (expected, expected)


def test_a_key_whose_default_follows_another_names_its_cell_in_any_part_of_a_batch():
    design = STUDY | {"model": "two-sample-t", "replicates": 0}
    summary = run(design, n2=[25, 50, 50, 100]).summary
    alone = [names(cell(design, n2=n2)) for n2 in (25, 50, 100)]
    assert list(map(names, summary.to_dict("records"))) == alone
    assert summary.stream.nunique() == 3


@pytest.mark.parametrize(("school", "power"), [("frequentist", "power"), ("bayesian", "bayes_power")])
def test_the_work_of_ones_own_rule_is_reused_until_its_version_or_file_changes(
    tmp_path, monkeypatch, school, power
):
    def outcome(cut):
        """The rule's power, and whether any work was reused."""
        (tmp_path / "above.py").write_text(OWN_RULE.format(school=school, cut=cut))
        simlab.load_plugin(tmp_path / "above.py")
        results = simlab.run(STUDY | {school: "above"}, tmp_path / "out", jobs=1)
        return results.summary[power][0], bool(results.reused)

    assert outcome(cut=-9.0) == (1, False)
    assert outcome(cut=-9.0) == (1, False)
    monkeypatch.setenv("ABOVE_VERSION", "1")
    assert outcome(cut=-9.0) == (1, False)
    assert outcome(cut=-9.0) == (1, True)
    assert outcome(cut=12.0) == (0, False)
    monkeypatch.setenv("ABOVE_VERSION", "2")
    assert outcome(cut=12.0) == (0, False)


def test_the_tallies_of_one_measure_are_not_served_to_another(tmp_path):
    simlab.run(STUDY | {"measures": ["wrong_sign_rate"]}, tmp_path, jobs=1)
    other = STUDY | {"measures": ["replication_rate"]}
    assert_same_tables(simlab.run(other, tmp_path, jobs=1), run(other))


def test_a_calibration_gives_the_same_with_and_without_saved_work(tmp_path):
    """A search, its check and its other worlds draw cells of the same name, and may not share tallies."""
    design = STUDY | {"best_of": 2, "calibrate": {"solve": "alpha", "at_most": {"familywise_error": 0.05}}}
    assert_same_tables(simlab.run(design, tmp_path, jobs=1), run(design))


def test_drawn_effects_are_distances_from_the_null_value():
    """The mean is normal with sd 1 / sqrt(n) about theta, which is normal about the null value plus `loc`."""
    row = cell(
        STUDY,
        theta0=2,
        alternative="greater",
        effect={"family": "normal", "loc": 0.3, "scale": 0.1},
        null_effect={"family": "normal", "loc": 0, "scale": 0.05},
        replicates=0,
    )
    critical_mean = stats.norm.isf(0.05) * 0.2
    assert row["power_exact"] == pytest.approx(stats.norm.sf(critical_mean, 0.3, np.hypot(0.2, 0.1)))
    assert row["type1_error_exact"] == pytest.approx(stats.norm.sf(critical_mean, 0, np.hypot(0.2, 0.05)))


def test_a_bayes_factor_just_at_its_threshold_accepts():
    """With a uniform prior BF01 is (n + 1) times the chance of the data under H0: 4 * 3/8 for 1 of 3."""
    found = simlab.evidence(
        "binomial",
        n=3,
        successes=1,
        prior={"family": "beta", "a": 1, "b": 1},
        bayesian="bayes-factor",
        bf01_threshold=[1.5, 1.5001],
    )
    assert found.bayesian.tolist() == ["accept", "undecided"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_column_holds_the_values_of_every_case(order):
    cases = [{"model": "poisson", "theta0": 1, "n": 2.5}, {"model": "z", "n": 10}][::order]
    assert run(cases=cases, effect=0.3, replicates=0).summary.n.tolist() == [2.5, 10][::order]


def test_the_measures_of_format_1_belong_to_the_schools_that_they_do_now():
    stored = simlab.load(DATA / "format-1")
    old, new = stored.details.roles, simlab.run(stored.manifest["experiment"], jobs=1).details.roles
    measures = [name for name, role in old.items() if role.role == "estimate"]
    assert "unsupported_given_rejection" in measures
    assert {name: old[name].schools for name in measures} == {name: new[name].schools for name in measures}


@pytest.mark.parametrize("source", ['RULES["p"]', 'rule != "p"', 'match rule:\n case "p": ...'])
def test_an_everyday_word_is_a_name_wherever_it_decides(source):
    assert [word for _, word in check_names.mentions(source, {"p"}, set())] == ["p"]


def test_an_alias_of_an_alias_of_any_counts():
    sources = ["Table = list[Row]\ndef f(a: Table, b: int): ...", "Row = list[Cell]\nCell = Any"]
    assert count_any.count(sources) == (1, 2)


def test_two_rules_cannot_each_take_their_own_default_for_one_key():
    @simlab.register
    @dataclass(frozen=True, kw_only=True)
    class Strict(simlab.Rule):
        alpha: float

        name, school, wording = "strict", "bayesian", "rejects at a small p"
        keys = (simlab.Key("alpha", simlab.Domain(0, 1, "a probability"), 0.01),)

        def rejects(self):
            return [simlab.Condition(lambda rule, x: x, stats.norm.isf(self.alpha), "rising")]

    with pytest.raises(simlab.InputError, match="different defaults for `alpha`"):
        run(STUDY, bayesian="strict")
    row = cell(STUDY, bayesian="strict", alpha=0.01)
    assert [row["type1_error_exact"], row["bayes_type1_error_exact"]] == pytest.approx([0.01, 0.01])


def test_work_is_not_reused_after_an_edit_of_a_base_class_in_another_folder(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def outcome(cut):
        source = OWN_RULE.format(school="frequentist", cut=cut).replace("@simlab.register\n", "")
        (tmp_path / "far_away.py").write_text(source)
        importlib.invalidate_caches()
        monkeypatch.delitem(sys.modules, "far_away", raising=False)

        @simlab.register
        class Versioned(importlib.import_module("far_away").Above):
            version = "1"

        results = simlab.run(STUDY | {"frequentist": "above"}, tmp_path / "out", jobs=1)
        return results.summary.power[0], bool(results.reused)

    assert [outcome(cut) for cut in (-9.0, -9.0, 9.0)] == [(1, False), (1, True), (0, False)]


def test_a_model_that_was_not_loaded_is_named_before_its_keys():
    with pytest.raises(simlab.InputError, match="`model` cannot be 'mine'"):
        run(STUDY, model="mine", spread=2)

"""Models and rules from outside the package are built-ins in every respect, and contracts are held."""

import re
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

import simlab
from simlab.measures.base import StudyRate
from simlab.protocols.base import Protocol
from simlab.protocols.boundaries import Boundary
from tests.support import ROOT, assert_matches_exact, assert_near, assert_same_tables, cell, run
from tools import check_names, count_any, reference

OWN = {
    "model": "known-spread",
    "n": 25,
    "effect": 0.8,
    "prior": {"family": "cauchy", "scale": 1},
    "replicates": 2e4,
}
AS_Z = OWN | {"model": "z", "sigma": 2}


@pytest.fixture
def manual(tmp_path):
    """The manual's own model and rule, loaded from their files."""
    for name, source in re.findall(
        r"```python\n# (\w+\.py)\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.S
    ):
        (tmp_path / name).write_text(source)
        simlab.load_plugin(tmp_path / name)


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"frequentist": "tost", "bayesian": "rope", "margin": 0.9},
        {"alternative": "less", "bayesian": "bayes-factor"},
        {"looks": {"count": 5}, "stop_on": "frequentist", "boundary": "obrien-fleming"},
        {"best_of": 3, "measures": ["replication_rate", "prior_conflict_rate"]},
    ],
    ids=str,
)
def test_the_manuals_model_agrees_with_the_z_test(manual, keys):
    ours, theirs = run(OWN | keys), cell(AS_Z | keys)
    row = ours.summary.iloc[0]
    for measure in ours.manifest["measures"]:
        assert row[measure + "_exact"] == pytest.approx(theirs[measure + "_exact"], abs=1e-7, nan_ok=True)
        if not np.isnan(row[measure] + theirs[measure]):
            assert_near(row, measure, theirs[measure], theirs[measure + "_mcse"], errors=5)


def test_a_models_own_key_changes_the_draws_unless_it_says_not(manual):
    results = run(OWN, spread=[1, 2, 4], alpha=[0.05, 0.01])
    assert results.summary.stream.nunique() == 3
    assert_matches_exact(results)


def test_the_manuals_rule_works_in_every_command(manual, tmp_path):
    own = OWN | {"frequentist": "big-enough"}
    results = simlab.run(own | {"least": [0.4, 0.8]}, tmp_path / "out", jobs=1)
    assert results.summary.power_exact.tolist() == pytest.approx([stats.norm.cdf(1), 0.5])
    assert "rejects at an estimate of 0.4 or 0.8 or more" in simlab.write_report(results).read_text()
    assert "spread 2" in str(simlab.check(own))
    solved = simlab.calibrate(own, "least", at_most={"type1_error": 0.05}).summary
    assert solved.least[0] == pytest.approx(0.4 * stats.norm.isf(0.05))
    found = simlab.evidence(
        "known-spread", n=25, statistic=2, spread=3, frequentist="big-enough", least=[1, 1.3]
    )
    assert found.frequentist.tolist() == ["reject", "undecided"]
    assert found.p_value == pytest.approx(2 * stats.norm.sf(2))


def test_a_rule_of_ones_own_judges_two_proportions(manual):
    design = {"model": "two-proportions", "n": 3000, "baseline": 0.2, "effect": "10%", "replicates": 4000}
    results = run(design, frequentist="big-enough", least="10%", keep=4000)
    real = results.draws[results.draws.truth == "H1"]
    assert results.summary.power[0] == pytest.approx((real.estimate >= np.log(1.1) - 1e-12).mean())
    assert 0.4 < results.summary.power[0] < 0.6


def test_the_work_of_ones_own_class_is_not_reused_without_a_version(manual, tmp_path):
    first, second = (simlab.run(OWN, tmp_path / "out", jobs=1) for _ in range(2))
    assert not second.reused
    assert_same_tables(first, second)


@dataclass(frozen=True, kw_only=True)
class WrongShape(simlab.Rule):
    name, school, wording = "wrong-shape", "frequentist", "rejects far from 0"

    def rejects(self):
        return [simlab.Condition(lambda rule, x: np.abs(x), 2.0, "rising")]


def test_a_shape_that_the_verdicts_contradict_is_refused():
    simlab.register(WrongShape)
    with pytest.raises(simlab.InputError, match="`shape` of its conditions"):
        run(AS_Z, frequentist="wrong-shape")


@pytest.mark.parametrize(
    ("base", "missing"),
    [
        (simlab.Rule, "school, wording, rejects"),
        (simlab.Model, "theta_name, estimate, log_marginal, advance"),
        (simlab.ScalarModel, "confidence, estimate, log_likelihood_ratio, standard_error, advance"),
        (Boundary, "rule_at"),
        (Protocol, "simulator"),
        (StudyRate, "label, meaning, event"),
    ],
)
def test_a_part_that_leaves_out_a_method_fails_when_it_is_defined(base, missing):
    with pytest.raises(TypeError, match=missing):

        class Unfinished(base):
            name = "unfinished"


def test_a_capability_or_a_verdict_must_be_backed_by_its_methods():
    with pytest.raises(TypeError, match="predictive_tail"):

        class Boastful(simlab.Model):
            name, theta_name, estimate, log_marginal, draw = "boastful", "theta", abs, abs, abs
            capabilities = frozenset({simlab.Capability.PREDICTIONS})

    with pytest.raises(TypeError, match="accepts"):

        class ThreeWay(WrongShape):
            verdicts = ("reject", "accept", "undecided")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"name": "tost"}, "built-in rule"),
        ({"name": "Wrong Shape"}, "`wrong-shape`"),
        ({"school": "likelihoodist"}, "`school` is"),
        ({"keys": (simlab.Key("cut", simlab.Domain(0, 1, "a share")),)}, "no field for its key"),
    ],
)
def test_a_mistake_in_a_class_is_named_when_it_is_registered(changes, message):
    with pytest.raises(simlab.InputError, match=message):
        simlab.register(type(WrongShape)("Changed", (WrongShape,), changes))


def test_the_reference_is_what_the_parts_declare():
    assert reference.PAGE.read_text() == reference.page(), "run `make reference`"


def test_the_check_of_names_sees_logic_and_not_prose():
    source = 'if rule == "p" or kind in ("z",): Tost()\nhelp = "a z test", "p"'
    assert sorted(check_names.mentions(source, {"p", "z"}, {"Tost"})) == [(1, "Tost"), (1, "p"), (1, "z")]


def test_the_count_of_any_follows_aliases_and_skips_kernels():
    source = "Row = list[Any]\ndef f(a: Row, b: int) -> 'Row': ...\n@kernel\ndef g(a: Any): ..."
    assert count_any.count([source]) == (2, 3)

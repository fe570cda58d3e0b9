"""Models and rules from outside the package are built-ins in every respect, and contracts are held."""

import re
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import special, stats

import simlab
from simlab.measures import FURTHER_MEASURES, MEASURES
from simlab.measures.base import StudyRate
from simlab.models import MODELS
from simlab.protocols.base import Protocol
from simlab.protocols.boundaries import Boundary
from simlab.rules import RULES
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
        exact = np.nan if "looks" in keys else theirs[measure + "_exact"]  # it has no backward kernel
        assert row[measure + "_exact"] == pytest.approx(exact, abs=1e-7, nan_ok=True)
        if not np.isnan(row[measure] + theirs[measure]):
            assert_near(row, measure, theirs[measure], theirs[measure + "_mcse"], errors=5)


def test_a_models_own_key_changes_the_draws_unless_it_says_not(manual):
    results = run(OWN, spread=[1, 2, 4], alpha=[0.05, 0.01])
    assert results.summary.stream.nunique() == 3
    assert_matches_exact(results)


def test_a_sweep_of_a_models_own_key_combines_with_looks(manual):
    design = OWN | {"looks": {"count": 4}, "stop_on": "frequentist", "replicates": 2000}
    alone = [cell(design | {"spread": spread})["power"] for spread in (1, 3)]
    assert run(design, spread=[1, 3]).summary.power.tolist() == alone


def test_the_manuals_rule_works_in_every_command(manual, tmp_path):
    own = OWN | {"frequentist": "big-enough"}
    results = simlab.run(own | {"least": [0.4, 0.8]}, tmp_path / "out", jobs=1)
    assert results.summary.power_exact.tolist() == pytest.approx([stats.norm.cdf(1), 0.5])
    assert "rejects at an estimate of 0.4 or 0.8 or more" in simlab.write_report(results).read_text()
    assert "spread = 2" in str(simlab.check(own))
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
        (Boundary, "critical_z"),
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
        ({"keys": simlab.Key("cut", simlab.Domain(0, 1, "a share"))}, "must be a tuple"),
        ({"keys": (simlab.Key("cut", simlab.Domain(0, 1, "a share"), 2),)}, "must be a share, not 2"),
        ({"keys": (simlab.Key("cut", (0, 1)),)}, "must be a simlab.Domain"),
        ({"keys": (simlab.Key("Cut", simlab.Domain(0, 1, "a share")),)}, "lower case"),
        ({"verdicts": ("rejects", "undecided")}, "`verdicts` must hold"),
        ({"wording": "rejects at {cut}"}, "none of its `keys`"),
    ],
)
def test_a_mistake_in_a_class_is_named_when_it_is_registered(changes, message):
    with pytest.raises(simlab.InputError, match=message):
        simlab.register(type(WrongShape)("Changed", (WrongShape,), changes))


def variant(base, **changes):
    """Register a subclass with some attributes changed, under the name `variant`."""
    return simlab.register(
        type(base)("Variant", (base,), {"name": "variant", "__module__": __name__} | changes)
    )


def test_a_field_that_nothing_fills_or_that_hides_a_method_is_refused():
    @dataclass(frozen=True, kw_only=True)
    class WithLevel(WrongShape):
        level: float

    @dataclass(frozen=True, kw_only=True)
    class WithCut(WrongShape):
        cut: float

    with pytest.raises(simlab.InputError, match="nothing fills its field `cut`"):
        variant(WithCut)
    with pytest.raises(simlab.InputError, match=r"hides `simlab\.Rule\.level`"):
        variant(WithLevel, keys=(simlab.Key("level", simlab.Domain(0, 1, "a share")),))


def test_a_null_value_that_is_no_field_is_refused(manual):
    with pytest.raises(simlab.InputError, match="`null` would be ignored"):
        variant(MODELS["known-spread"], null=1.0)


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
def test_the_manuals_skewed_model_agrees_with_the_gamma_distribution(manual, alternative):
    keys = {"model": "waiting-times", "n": 5, "theta0": 2, "alternative": alternative}
    keys["prior"] = {"family": "gamma", "a": 2, "b": 1}
    results = run(keys, effect=1.5, replicates=2e4)
    assert_matches_exact(results)
    short, long = {"two-sided": (0.025, 0.025), "greater": (0.05, 0), "less": (0, 0.05)}[alternative]
    null, real = stats.gamma(5, scale=1 / 2), stats.gamma(5, scale=1 / 3.5)
    assert results.summary.power_exact[0] == pytest.approx(
        real.cdf(null.ppf(short)) + real.sf(null.isf(long))
    )
    if alternative == "two-sided":
        found = simlab.evidence(**keys, statistic=stats.norm.isf(null.cdf(4.5)))
        marginal = special.gammaln(7) - 7 * np.log(1 + 4.5)
        assert found.log_bf10 == pytest.approx(marginal - (5 * np.log(2) - 2 * 4.5))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"null_tail": lambda self, x: stats.gamma.sf(x + 4, 4)}, "symmetric about 0"),
        ({"null_tail": lambda self, x: stats.t.sf(x, 4)}, "inverse of `null_tail`"),
        ({"estimate": lambda self, x: -x}, "must rise"),
        ({"log_likelihood_ratio": lambda self, x, theta: -((x - theta) ** 2) / 2}, "must be 0"),
        ({"confidence": lambda self, x: stats.norm(x)}, "simlab.Distribution"),
    ],
)
def test_a_model_whose_methods_contradict_each_other_is_refused(manual, changes, message):
    variant(MODELS["known-spread"], **changes)
    with pytest.raises(simlab.InputError, match=message):
        simlab.check(OWN | {"model": "variant"})
    with pytest.raises(simlab.InputError, match=message):
        simlab.evidence("variant", n=25, statistic=2)


@pytest.mark.parametrize(
    ("advance", "looks", "message"),
    [
        (lambda good, model, *given: good(model, *given).T, None, r"\[look, replicate\]"),
        (lambda good, model, *given: good(model, *given)[-1:], 4, r"\[look, replicate\]"),
        (lambda good, model, stream, state, *rest: good(model, stream, state.copy(), *rest), 4, "in place"),
    ],
)
def test_draws_of_the_wrong_shape_or_with_no_memory_are_refused(manual, advance, looks, message):
    base = MODELS["known-spread"]
    variant(base, advance=lambda *given: advance(base.advance, *given))
    with pytest.raises(simlab.InputError, match=message):
        run(OWN | ({"looks": {"count": looks}, "stop_on": "frequentist"} if looks else {}), model="variant")


PROPORTIONS = {"model": "two-proportions", "n": 300, "baseline": 0.2, "effect": 0.3, "replicates": 500}


@pytest.mark.parametrize(
    ("design", "condition"),
    [
        (AS_Z, (lambda rule, x: -np.abs(x), -0.1, "valley")),
        (AS_Z, (lambda rule, x: np.abs(x - 0.03), 2.3, "valley", True)),
        (AS_Z, (lambda rule, x: x, 2, "increasing")),
        (PROPORTIONS, (lambda rule, x: np.abs(rule.analyst.model.estimate(x)), 0.3, "rising")),
    ],
)
def test_a_slightly_wrong_shape_is_refused_under_any_model(design, condition):
    variant(WrongShape, rejects=lambda self: [simlab.Condition(*condition)])
    with pytest.raises(simlab.InputError, match="`shape`"):
        run(design, frequentist="variant")


@pytest.mark.parametrize(
    "design", [PROPORTIONS, {"model": "binomial", "n": [3, 400], "effect": 0.1, "replicates": 500}], ids=str
)
def test_a_right_shape_is_not_refused_on_counts(design):
    variant(RULES["bayes-factor"])
    design = design | {"prior": {"family": "normal", "scale": 0.1}}
    ours, theirs = (run(design, bayesian=name).summary for name in ("variant", "bayes-factor"))
    assert ours.bayes_power.tolist() == theirs.bayes_power.tolist()


def test_there_is_no_bayes_factor_without_a_prior(monkeypatch):
    class Weak(StudyRate):
        name = label = meaning = "weak_rate"

        def event(self, studies):
            return studies.log_bf10 < 1

    for registry in (MEASURES, FURTHER_MEASURES):
        monkeypatch.setitem(registry, Weak.name, Weak())
    variant(
        WrongShape, rejects=lambda self: [simlab.Condition(lambda r, x: r.analyst.log_bf10(x), 1, "valley")]
    )
    design = {"model": "t", "n": 20, "effect": 0.5, "bayesian": "none", "replicates": 100}
    for keys in ({"measures": ["weak_rate"]}, {"frequentist": "variant"}):
        with pytest.raises(simlab.InputError, match="reads the Bayes factor"):
            run(design | keys)


def test_the_reference_is_what_the_parts_declare():
    assert reference.PAGE.read_text() == reference.page(), "run `make reference`"


def test_the_check_of_names_sees_logic_and_not_prose():
    source = 'if rule == "p" or kind in ("z",): Tost()\nhelp = "a z test", "p"'
    assert sorted(check_names.mentions(source, {"p", "z"}, {"Tost"})) == [(1, "Tost"), (1, "p"), (1, "z")]


def test_the_count_of_any_follows_aliases_and_skips_kernels():
    source = "Row = list[Any]\ndef f(a: Row, b: int) -> 'Row': ...\n@kernel\ndef g(a: Any): ..."
    assert count_any.count([source]) == (2, 3)

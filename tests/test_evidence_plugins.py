"""`evidence` with a user's own model and rule: their options, results and wording."""

import copy
import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import simlab
from tests.in_process import status

PLUGIN = """
from dataclasses import dataclass

import numpy as np

import simlab

POSITIVE = simlab.Domain(0, 1e9, "a positive number")


@simlab.register
@dataclass(frozen=True, kw_only=True)
class KnownError(simlab.ScalarModel):
    spread: float

    name = "known-error"
    theta_name = "the shift"
    keys = (simlab.Key("spread", POSITIVE, 2.0, "the sd of one reading", role="world"),)

    def standard_error(self, x):
        return self.spread / np.sqrt(self.n)

    def estimate(self, x):
        return x * self.standard_error(x)

    def log_likelihood_ratio(self, x, theta):
        shift = theta / self.standard_error(x)
        return shift * (x - shift / 2)

    def confidence(self, x):
        from simlab.distributions.families import Normal

        return Normal(loc=self.estimate(x), scale=self.standard_error(x))

    def advance(self, *arguments):
        raise NotImplementedError("it only judges data")


@simlab.register
@dataclass(frozen=True, kw_only=True)
class Large(simlab.Rule):
    least_size: float
    unit: str
    slack: float

    name = "large"
    school = "bayesian"
    keys = (
        simlab.Key("least.size", POSITIVE, 0.25, "the least estimate that matters"),
        simlab.Key("unit", simlab.Choices(("grams", "metres")), "grams"),
        simlab.Key("slack", POSITIVE, 0.2),
    )
    wording = "rejects from {least_size} {unit}, with slack {slack}"
    uses_lambda = True
    tests_sharp_null = True

    def excess(self, x):
        return self.analyst.model.estimate(x) - self.least_size

    def rejects(self):
        return [simlab.Condition(Large.excess, 0.0, "rising")]

    def further_results(self):
        return {"excess": Large.excess}
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(PLUGIN)


def one_line(text):
    return " ".join(str(text).split())


def test_the_keys_of_a_plugin_are_options(capsys):
    model = "known-error --n 100 --spread 4 --statistic -2.5 --prior normal --prior-scale 1"
    assert status(f"evidence {model} --bayesian large --least-size 0.5 --plugin mine.py --json") == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["estimate"] == pytest.approx(-1)
    assert printed["excess"] == pytest.approx(-1.5)
    assert printed["bf10"] == pytest.approx(
        stats.norm.pdf(1, scale=np.hypot(1, 0.4)) / stats.norm.pdf(1, scale=0.4)
    )
    assert printed["bayesian"] == "undecided"
    assert printed["inputs"]["slack"] == 0.2


def test_help_comes_from_the_keys(capsys):
    status("evidence --plugin mine.py --help")
    text = one_line(capsys.readouterr().out)
    assert "--spread X The sd of one reading. [default: 2]" in text
    assert "--unit WORD [one of: grams, metres] [default: grams]" in text
    assert "none, large]" in text


@pytest.mark.parametrize(
    ("options", "inputs"),
    [
        ("--prior cauchy --prior-scale 2", {"prior_family": "cauchy", "prior_scale": 2}),
        ("--prior-family cauchy", {"prior_family": "cauchy"}),
        ("--lambda 20%", {"lambda": 0.2, "assumed_lambda": 0.2}),
        ("--assumed-lambda 0.2", {"lambda": 0.2, "assumed_lambda": 0.2}),
        ("--alpha-sigma 5 --bf01-threshold=4", {"alpha_sigma": 5, "bf01_threshold": 4}),
        ("--theta0 2 --margin-relative 0.1", {"margin": 0.2}),
    ],
)
def test_each_spelling_reaches_its_key(options, inputs, capsys):
    status(f"evidence z --n 10 --statistic 2 --json {options}")
    assert inputs.items() <= json.loads(capsys.readouterr().out)["inputs"].items()


def test_a_further_result_is_an_attribute():
    simlab.load_plugin("mine.py")
    found = simlab.evidence("z", n=100, mean=[0.1, np.nan, 0.75], bayesian="large")
    np.testing.assert_allclose(found.excess, [-0.15, np.nan, 0.5])
    assert found.to_dict()["excess"] is found.excess
    assert "excess" in dir(found)
    assert not hasattr(simlab.evidence("z", n=100, mean=0.1), "excess")


def test_evidence_can_be_copied():
    found = simlab.evidence("t", n=30, statistic=2.5, margin=0.1)
    assert str(copy.copy(found)) == str(found)


def test_the_text_claims_no_more_than_a_rule_declares():
    simlab.load_plugin("mine.py")
    text = one_line(simlab.evidence("z", n=100, mean=0.22, bayesian="large", unit="metres", margin=0.1))
    assert "rule large, chosen undecided (rejects from 0.25 metres, with slack 0.2)" in text
    assert "(rejects at p <= 0.05)" in text
    assert "excess -0.03" in text
    assert "verdict flips at no prior width" in text
    assert "The schools differ: `p` says reject and `large` says undecided." in text


def test_a_model_with_no_intervals_gets_the_rest():
    no_intervals = "    capabilities = frozenset({simlab.Capability.PRIOR})\n    theta_name ="
    Path("mine.py").write_text(PLUGIN.replace("    theta_name =", no_intervals))
    simlab.load_plugin("mine.py")
    found = simlab.evidence("known-error", n=100, statistic=2, prior={"family": "normal", "scale": 1})
    assert (found.interval, found.prior_scale_flip, found.posterior_surface().widths) == (None, None, None)
    assert "shift 0.4 statistic 2 p-value 0.0455" in one_line(found)


def test_two_rules_with_one_key_each_show_their_own_value():
    text = one_line(simlab.evidence("z", n=10, statistic=2, bayesian="directional", posterior_threshold=0.05))
    assert "P(H0 | data) <= 0.5," in text
    assert "on the wrong side is <= 0.05)" in text


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"excess"', '"p_value"', "gives a result `p_value`"),
        ("unit", "group", "key `group` is already an option"),
    ],
)
def test_a_name_that_is_taken_is_refused(old, new, said):
    Path("mine.py").write_text(PLUGIN.replace(old, new))
    with pytest.raises(simlab.InputError, match=said):
        status("evidence z --n 10 --mean 1 --bayesian large --plugin mine.py")

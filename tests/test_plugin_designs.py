"""Plugins with one school, measures of their own, shared draws, looks and comparisons."""

import json
import subprocess
import sys
from collections import namedtuple

import numpy as np
import pytest
from scipy import special, stats

import simlab
from tests.support import assert_near, assert_same_tables, cell, run
from tests.test_resume import EAGER, wait_for

STUDY = {"model": "mine", "n": 12, "effect": 0.6, "replicates": 4096}
TINY = STUDY | {"replicates": 40}
ON_P = {"looks": {"count": 3}, "stop_on": "frequentist", "stop_when": "reject"}
ON_BF = {"looks": {"count": 3}, "stop_on": "bayesian", "bayesian": "bayes-factor"}
LONG_STUDY = STUDY | ON_P | {"boundary": "pocock", "trim": [0, 1], "replicates": 30_001, "keep": 20}
WITH_LOOKS = """
import math
import simlab

def analyse(data, n, trim):
    mean = data[trim:].mean()
    return {"p_value": math.erfc(abs(mean) * math.sqrt((n - trim) / 2)), "third": mean / 3}

def sample(rng, theta, n):
    return rng.normal(theta, 1, n)

simlab.register("mine", sample, analyse, parameters={"trim": 0}, version="1")
"""


def sample(rng, theta, n):
    return rng.normal(theta[:, None], 1, (theta.size, n))


def z_test(data, n, alternative):
    """The prior is standard normal, cut to the side of the alternative."""
    mean = data.mean(axis=-1)
    z, shrinkage = mean * np.sqrt(n), n / (1 + n)
    p_value, log_bf10 = 2 * special.ndtr(-np.abs(z)), z * z / 2 * shrinkage - np.log1p(n) / 2
    if alternative == "greater":
        p_value, log_bf10 = special.ndtr(-z), log_bf10 + np.log(2) + special.log_ndtr(z * np.sqrt(shrinkage))
    return {"p_value": p_value, "log_bf10": log_bf10, "estimate": mean}


def register(*kept, vectorised=True, **further):
    """The z test with some of its outputs, and with further ones that are functions of the mean and of n."""

    def analyse(data, n, alternative):
        results = z_test(data, n, alternative)
        own = {name: function(results["estimate"], n) for name, function in further.items()}
        return {name: results[name] for name in kept or results} | own

    draw = sample if vectorised else lambda rng, theta, n: rng.normal(theta, 1, n)
    simlab.register("mine", draw, analyse, vectorised=vectorised)


DESIGNS = {
    "boundary": ON_P | {"boundary": "obrien-fleming", "measures": ["exaggeration", "replication_rate"]},
    "futility": ON_P
    | {"stop_when": "decided", "alternative": "greater", "boundary": "pocock", "futility": {"z": 0.3}},
    "bayesian": ON_BF,
    "best_of": ON_P | {"best_of": 3, "correction": "sidak"},
    "decision": ON_BF | {"decision": "bayesian", "effect": {"family": "normal", "scale": 0.6}},
}


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("vectorised", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_the_z_test_as_a_plugin_agrees_with_the_built_in_one_with_looks(design, vectorised):
    register(vectorised=vectorised)
    study = STUDY | DESIGNS[design] | {"replicates": 40_000 if vectorised else 6000}
    results = run(study)
    (row,) = results.summary.to_dict("records")
    built_in = cell(study, model="z", prior={"family": "normal", "scale": 1}, exact=False)
    for name in results.manifest["measures"]:
        if not np.isnan(built_in[name] + row[name]):
            assert_near(row, name, built_in[name], built_in[name + "_mcse"], errors=4.5)
    assert row["mean_n_h1"] < STUDY["n"]


@pytest.mark.parametrize(
    ("kept", "design", "own", "other"),
    [("p_value", ON_P, "power", "bayes_power"), ("log_bf10", ON_BF, "bayes_power", "power")],
)
def test_one_school_alone_has_the_counts_that_it_has_beside_the_other(kept, design, own, other, tmp_path):
    register()
    both = cell(STUDY | design)
    register(kept)
    results = run(STUDY | design, keep=20)
    (row,) = results.summary.to_dict("records")
    assert (row[own], row["mean_n_h0"], row["failures"]) == (both[own], both["mean_n_h0"], 0)
    assert results.summary[[other, "lindley_rate"]].isna().all(axis=None)
    assert results.draws[["p_value", "log_bf10"]].notna().any().to_dict() == {
        name: name == kept for name in ("p_value", "log_bf10")
    }
    assert results.pvalues.empty == results.verdicts.frequentist.isna().all() == (kept == "log_bf10")
    assert results.verdicts["count"].sum() == STUDY["replicates"]
    assert own in str(results).split()


def test_with_no_p_value_the_best_study_has_the_largest_bayes_factor():
    register("log_bf10")
    study = STUDY | {"best_of": 3, "bayesian": "bayes-factor"}
    built_in = cell(study, model="z", prior={"family": "normal", "scale": 1}, replicates=0)
    assert_near(cell(study), "bayes_rejection_rate", built_in["bayes_rejection_rate_exact"])


@pytest.mark.parametrize(
    ("missing", "keys"),
    [
        ("p_value", {"alpha": 0.01}),
        ("p_value", {"validity": 0.9}),
        ("p_value", {"frequentist": "p"}),
        ("p_value", {"bayesian": "none"}),
        ("p_value", {"best_of": 2, "correction": "sidak"}),
        ("p_value", {"measures": ["exaggeration"]}),
        ("p_value", {"decision": "frequentist"}),
        ("p_value", {"precision": {"relative": 0.1, "of": "power"}}),
        ("p_value", ON_P),
        ("log_bf10", {"bf_threshold": 10}),
        ("log_bf10", {"bayesian": "posterior"}),
        ("log_bf10", {"looks": {"count": 2}, "stop_on": "bayesian"}),
        ("log_bf10", {"calibrate": {"solve": "effect", "at_least": {"bayes_power": 0.5}}, "effect": None}),
    ],
)
def test_what_needs_the_missing_school_is_refused_by_name(missing, keys):
    register(*{"p_value", "log_bf10", "estimate"} - {missing})
    with pytest.raises(simlab.InputError, match=f"needs the analysis of `mine` to return `{missing}`"):
        run({key: value for key, value in (TINY | keys).items() if value is not None})


def test_the_means_of_further_numbers_and_their_errors():
    register(Mean=lambda mean, n: mean, far=lambda mean, n: mean - 1e6, never=lambda mean, n: mean > 9)
    row = cell(STUDY, measures=["mean_Mean_h0"], **{"lambda": 1})
    error = 1 / np.sqrt(12 * 2048)
    for name, expected in {"mean_Mean_h0": 0, "mean_Mean_h1": 0.6, "mean_far_h1": 0.6 - 1e6}.items():
        assert_near(row, name, expected)
        assert row[name + "_mcse"] == pytest.approx(error, rel=0.1)
    assert row["mean_never_h0"] == 0
    assert 4 * row["mean_never_h0_mcse"] > 3 / 2048  # the rule of three


def test_a_further_number_is_taken_where_the_reported_study_stopped():
    register(size=lambda mean, n: np.full_like(mean, n))
    row = cell(STUDY | ON_P, best_of=2)
    for truth in ("h0", "h1"):
        assert row[f"mean_size_{truth}"] == pytest.approx(row[f"mean_n_{truth}"])
        assert row[f"mean_size_{truth}_mcse"] == pytest.approx(row[f"mean_n_{truth}_mcse"], rel=0.25)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_number_that_is_not_finite_leaves_its_mean_null_and_says_so(bad):
    register(width=lambda mean, n: np.where(mean > 5, bad, mean))
    results = run(STUDY, effect=4.5)
    (row,) = results.summary.to_dict("records")
    assert np.isnan([row["mean_width_h1"], row["mean_width_h1_mcse"]]).all()
    assert_near(row, "mean_width_h0", 0)
    assert (row["failures"], row["power"]) == (0, 1)
    assert any(note.startswith("`mean_width_h1` is null") for note in results.notes)


@pytest.mark.parametrize(
    ("kept", "name", "message"),
    [
        *(("log_bf10", name, "no `p_value`") for name in ("pvalue", "p", "P-value", "p_vlaue", "p_values")),
        *(("p_value", name, "no `log_bf10`") for name in ("bf10", "logBF10", "log_bf01")),
        ("p_value", "estimat", "no `estimate`"),
        ("p_value", "n", "`mean_n_h0` is in use"),
    ],
)
def test_a_slip_in_a_name_does_not_become_a_measure(kept, name, message):
    register(kept, **{name: lambda mean, n: mean})
    with pytest.raises(simlab.InputError, match=message):
        run(TINY)


def test_a_named_tuple_with_other_names_is_read_by_its_order():
    result = namedtuple("result", "p evidence")
    simlab.register("mine", lambda theta: theta, lambda: result(0.01, -9.0))
    assert cell(TINY)["lindley_rate"] == 1


def test_a_further_measure_sets_the_precision_and_the_goal():
    register(Loss=lambda mean, n: mean - 1)
    row = cell(STUDY, replicates=1e6, precision={"relative": 0.002, "of": "mean_Loss_h0"})
    assert row["replicates"] == 65536  # 2 / (12 x 0.002^2) = 41,667, and the next power of 2
    study = {"model": "mine", "n": 12, "replicates": 8192}
    goal = {"solve": "effect", "at_least": {"mean_Loss_h1": -0.25}, "between": [0.1, 2]}
    row = cell(study, calibrate=goal)
    assert_near(row, "effect", 0.75)
    assert_near(row, "mean_Loss_h1_if_effect_smaller", row["effect"] / 2 - 1)
    with pytest.raises(simlab.InputError, match="a plugin whose analysis returns `los`"):
        run(study, calibrate=goal | {"at_least": {"mean_los_h1": 1}})


@pytest.mark.parametrize("unit", [1e-9, 1e6])
def test_a_goal_of_zero_is_met_in_any_units(unit):
    register(bias=lambda mean, n: (mean - 0.5) * unit)
    goal = {"solve": "effect", "at_least": {"mean_bias_h1": 0}, "between": [0.1, 2]}
    assert_near(cell(model="mine", n=12, replicates=8192, calibrate=goal), "effect", 0.5)


def test_cells_that_differ_in_the_analysis_alone_see_the_same_draws():
    def analyse(data, shift, word):
        return {"p_value": special.ndtr(data - shift), "statistic": data}

    def draw(rng, theta, spread):
        return rng.normal(theta, spread)

    simlab.register("mine", draw, analyse, parameters={"spread": 1.0, "shift": 0.0, "word": "a"})
    results = run(TINY, spread=[1, 2], shift=[0, 1], word=["a", "b"], keep=40)
    draws = results.draws.groupby("cell", observed=True).statistic.apply(tuple)
    summary = results.summary.assign(draws=results.summary.cell.map(draws))
    assert summary.groupby("spread")[["stream", "draws"]].nunique().eq(1).all(axis=None)
    assert (summary.cell.nunique(), summary.stream.nunique()) == (8, 2)


def test_a_failure_at_an_interim_look_fails_the_study():
    def analyse(data, n):
        return {"p_value": np.where((n == 4) & (data[:, 0] > 1), np.nan, 0.5)}

    simlab.register("mine", sample, analyse, vectorised=True)
    with pytest.warns(UserWarning, match="replicates failed"):
        row = cell(STUDY | ON_P, effect=0)
    expected = 4096 * stats.norm.sf(1)
    assert row["failures"] == pytest.approx(expected, abs=4 * np.sqrt(expected))
    assert row["mean_n_h0"] == 12


def test_looks_are_refused_where_the_data_cannot_be_cut_short():
    simlab.register("mine", lambda rng, theta: rng.normal(theta), lambda data: {"p_value": data % 1})
    with pytest.raises(simlab.InputError, match="along the last axis"):
        run(TINY | ON_P)
    simlab.register("mine", lambda n: np.ones(n), lambda n2: {"p_value": 1 / n2}, parameters={"n2": 12})
    with pytest.raises(simlab.InputError, match="takes `n2`"):
        run(TINY | ON_P)


def test_shipping_needs_an_estimate_or_one_side():
    register("p_value")
    study = STUDY | {"decision": "frequentist"}
    (row,) = run(study).comparison.to_dict("records")
    assert row["power"] > 0.4
    assert np.isnan([row["false_ship_rate"], row["missed_win_rate"], row["mean_gain"]]).all()
    (row,) = run(study, alternative="greater").comparison.to_dict("records")
    assert row["missed_win_rate"] == pytest.approx(1 - row["power"])
    with pytest.raises(simlab.InputError, match="to return an `estimate`"):
        run(study, measures=["false_ship_rate"])


@pytest.mark.slow
@pytest.mark.parametrize("vectorised", [False, True])
def test_every_number_is_the_same_for_any_jobs(vectorised):
    register(vectorised=vectorised, third=lambda mean, n: mean / 3)
    study = STUDY | ON_P | {"effect": [0.2, 0.6], "replicates": 9001, "keep": 30}
    assert_same_tables(simlab.run(study, jobs=2), run(study))


@pytest.mark.slow
def test_every_number_is_the_same_after_a_kill(tmp_path):
    (tmp_path / "mine.py").write_text(WITH_LOOKS)
    (tmp_path / "study.yaml").write_text(json.dumps(LONG_STUDY))
    arguments = ["run", "study.yaml", "--plugin", "mine.py", "--out", "out", "--jobs", "1"]
    with subprocess.Popen([sys.executable, "-c", EAGER, *arguments], cwd=tmp_path) as process:
        wait_for(lambda: process.poll() is not None or any(tmp_path.glob("out/.simlab/tallies/*")))
        process.kill()
    assert process.returncode < 0
    simlab.load_plugin(tmp_path / "mine.py")
    resumed = simlab.run(tmp_path / "study.yaml", tmp_path / "out", jobs=1)
    assert resumed.reused
    assert_same_tables(resumed, run(LONG_STUDY))


@pytest.mark.slow
@pytest.mark.parametrize(("kept", "effect"), [("p_value", [0.2, 0.4]), ("log_bf10", 0.3)])
def test_a_report_draws_a_further_measure_under_its_name_as_typed(tmp_path, kept, effect):
    register(kept, **{"<b>$a_$": lambda mean, n: mean})
    results = simlab.run(STUDY | {"effect": effect}, tmp_path, jobs=1)
    page = simlab.write_report(results).read_text()
    assert "mean_&lt;b&gt;$a_$_h1" in page
    assert "<b>$" not in page

"""What a run prints: it fits a terminal, leads with true sentences, and shows what was asked for."""

import re
import unicodedata

import numpy as np
import pytest
from scipy.stats import norm

import simlab
from simlab.formatting import plus_minus
from simlab.results.findings import findings
from simlab.results.readings import Reading
from tests.support import ROOT, command

STUDY = {"model": "z", "n": 100, "effect": 0.2, "replicates": 2000, "seed": 1}
EXPERIMENTS = sorted((ROOT / "experiments").glob("*.yaml"))
NUMBER = r"-?\d[\d.]*(?:e[-+]?\d+)?"
CLAIM = re.compile(rf"(?:is|from|to|of|near|stays|at) (under |over )?({NUMBER})(?: ± ({NUMBER}))?")


def width(text):
    lines = text.splitlines()
    return max(sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in line) for line in lines)


def said(results):
    return " ".join(findings(results.details, results.arrow("summary")))


def words(results):
    return " ".join(str(results).split())


def half_a_digit(text):
    mantissa, _, exponent = text.partition("e")
    return 0.51 * 10.0 ** (int(exponent or 0) - len(mantissa.partition(".")[2]))


@pytest.mark.parametrize(
    ("reading", "text"),
    [
        (Reading(0.029234, 0.00031, True), "0.0292 ± 0.0003"),
        (Reading(0.029234, 0.00012, True), "0.02923 ± 0.00012"),
        (Reading(787337.0, 2845.0), "787000 ± 3000"),
        (Reading(3.217e-7, 2.1e-8, True), "3.2e-07 ± 2e-08"),
        (Reading(0.0, 1.41e-6, True), "<5.7e-06"),
        (Reading(1.0, 1.41e-6, True), ">0.9999943"),
        (Reading(0.0, 0.25, True), "too few"),
        (Reading(0.999999, 0.0, True), ">0.9999"),
        (Reading(-0.001, 0.3), "0.0 ± 0.3"),
    ],
)
def test_values_are_written_as_by_hand(reading, text):
    assert str(reading) == text


def test_rounding_is_small_beside_the_error():
    rng = np.random.default_rng(1)
    for value, ratio in 10 ** rng.uniform([-12, -6], [12, 0], (500, 2)):
        shown, error = map(float, plus_minus(value, value * ratio).split(" ± "))
        assert abs(shown - value) <= 0.26 * value * ratio
        assert error == pytest.approx(value * ratio, rel=0.26)


def test_a_rare_measure_that_was_asked_for_leads_with_its_exact_value():
    keys = {"alpha": {"sigma": 5}, "effect": 0.01, "bf_threshold": 1e9, "bayesian": "bayes-factor"}
    results = simlab.run(STUDY | keys | {"precision": {"of": "mismatch_rate", "relative": 0.1}})
    exact = results.summary.mismatch_rate_exact[0]
    assert results.summary.mismatch_rate[0] == 0 < exact
    assert said(results).startswith(f"The share of studies where only one school rejects is {exact:.4g}.")
    assert "mismatch_rate" in str(results)
    assert "Few events" not in str(results)


def test_the_caution_names_only_what_is_shown_as_a_bound():
    results = simlab.run(STUDY | {"effect": 1, "exact": False})
    assert "bayes_accept_h1" in results.notes[0]
    assert "bayes_accept_h1" not in str(results)
    assert "Few events lie behind some values of" in str(results)
    assert "The power is over 0.99" in said(results)


def test_a_large_sweep_is_a_slice_with_whole_lines_and_a_true_peak():
    results = simlab.run(ROOT / "experiments/lindley.yaml", overrides={"replicates": 0})
    text, summary = str(results), results.summary
    assert "18 of 108 cells: those with prior_scale = 1, lambda = 0.5." in words(results)
    first_table = text.split("\n\n")[2].splitlines()
    assert [int(line.split()[0]) for line in first_table[1:]] == [10**power for power in range(1, 7)] * 3
    line = summary.query("prior_scale == 1 and `lambda` == 0.5 and effect == 0.1").set_index("n")
    rates = line.lindley_rate_exact
    assert "(at lambda = 0.5, effect = 0.1, prior_scale = 1)" in said(results)
    assert f"to {rates[10**6]:.4g}, with a peak of {rates.max():.4g} at n = {rates.idxmax():,}." in said(
        results
    )


def test_wide_characters_and_long_names_fit():
    cases = [{"name": "固定" * count, "n": 10 * count} for count in (1, 12, 24)]
    experiment = {"title": "検定" * 70, "model": "z", "effect": 0.2, "cases": cases, "replicates": 100}
    assert width(str(simlab.run(experiment))) <= 100
    assert width(str(simlab.check(experiment))) <= 100


def test_a_calibration_shows_only_the_worlds_that_matter():
    goal = {"solve": "n", "at_least": {"power": 0.8}}
    results = simlab.run({"model": "z", "effect": 0.2, "replicates": 0, "calibrate": goal})
    n = int(np.ceil(((norm.isf(0.025) + norm.ppf(0.8)) / 0.2) ** 2))
    assert said(results).startswith(f"The goal is met at n = {n}.")
    assert "power_if_effect_smaller" in str(results)
    assert "power_if_lambda" not in str(results)


def test_a_comparison_shows_nothing_of_an_unsolved_case_or_of_shipping_downwards():
    goal = {"solve": "n", "at_least": {"power": 0.8}}
    cases = [{"name": "wide", "calibrate": goal}, {"name": "narrow", "calibrate": goal | {"between": [2, 9]}}]
    keys = {"model": "z", "effect": -0.2, "alternative": "less", "decision": "frequentist", "replicates": 0}
    results = simlab.run(keys | {"cases": cases})
    rows = [line.split() for line in str(results).splitlines() if line.lstrip().startswith("narrow")]
    assert {text for row in rows for text in row} == {"narrow", "unsolved"}
    assert "narrow" not in said(results)
    assert not re.search("false_ship_rate|missed_win_rate|mean_gain|shipped", str(results))


@pytest.mark.parametrize("folder", ["format-1", "format-1-calibration"])
def test_the_first_format_still_prints(folder):
    results = simlab.load(ROOT / "tests/data" / folder)
    assert width(str(results)) <= 100
    assert_numbers_are_the_summarys(results)


def assert_numbers_are_the_summarys(results):
    """Each value in the findings is, to its digits, one of the summary's or the comparison's."""
    tables = [results.summary, results.comparison]
    known = np.concatenate([table.select_dtypes("number").to_numpy(float).ravel() for table in tables])
    sentences = re.sub(r"(?<=\d),(?=\d{3})|\d+%|Nothing was found[^.]*", "", said(results))
    claims = [(value, error) for bound, value, error in CLAIM.findall(sentences) if not bound]
    assert claims or "Nothing was found" in said(results)
    for value, error in claims:
        value = value.rstrip(".")
        slack = max(half_a_digit(value), 0.26 * float(error.rstrip(".") or 0))
        assert np.nanmin(np.abs(known - float(value))) <= slack, (value, sentences)


@pytest.mark.slow
@pytest.mark.parametrize("file", EXPERIMENTS, ids=lambda file: file.stem)
def test_every_shipped_experiment_fits_and_says_what_the_summary_holds(file, tmp_path):
    if (plugin := file.with_suffix(".py")).exists():
        done = command(
            "run", file, "--plugin", plugin, "--set", "replicates=200", "--jobs", "1", "--out", tmp_path
        )
        assert done.returncode == 0, done.stderr
        results = simlab.load(tmp_path)
    else:
        results = simlab.run(file, jobs=1, overrides={"replicates": 1000})
    assert width(str(results)) <= 100
    assert not re.search(r"\d\(\d+\)", str(results))
    assert_numbers_are_the_summarys(results)

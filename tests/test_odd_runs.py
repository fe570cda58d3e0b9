"""What is said and drawn of odd runs: ragged cases, unsolved cells, large numbers and unusual names."""

import numpy as np
import pytest
from scipy.stats import norm

import simlab
from simlab.formatting import with_commas
from simlab.report.choice import draw, figures
from simlab.report.preregistration import planned_studies
from simlab.results.findings import findings

EXACT = {"model": "z", "effect": 0.2, "replicates": 0}
CASES = [
    {"name": "narrow", "n": [10, 100, 1000], "prior": {"family": "normal", "scale": 0.2}},
    {"name": "_wide", "n": [50, 5000], "alpha": 0.01},
]


def said(results):
    return " ".join(findings(results.details, results.arrow("summary")))


@pytest.fixture(scope="module")
def ragged():
    return simlab.run(EXACT | {"cases": CASES}, jobs=1)


def test_a_flat_line_does_not_hide_the_case_where_the_schools_disagree(ragged):
    assert "stays at 0" not in said(ragged)
    assert f"to {ragged.summary.lindley_rate_exact.max():.4g} (_wide" in said(ragged)


def test_a_name_that_starts_with_an_underscore_is_in_the_legend(ragged):
    for ax in (simlab.plot.rates(ragged, "power"), draw(next(figures(ragged))).axes[0]):
        assert [text.get_text().strip() for text in ax.get_legend().get_texts()] == ["narrow", "_wide"]


def test_the_lindley_curve_is_dashed_as_it_only_joins_the_cells(ragged):
    chosen = next(figures(ragged))
    assert chosen.name == "lindley_curve"
    assert draw(chosen).axes[0].lines[0].get_linestyle() == "--"


def test_a_heat_map_has_more_than_one_row(ragged):
    assert not [chosen for chosen in figures(ragged) if chosen.name.startswith("disagreement_by")]


def test_a_value_that_the_solved_cells_share_is_not_pinned_on_one():
    goal = {"solve": "n", "at_least": {"power": 0.8}}
    text = said(simlab.run(EXACT | {"effect": [0, 0.01, 0.5], "calibrate": goal}, jobs=1))
    assert "The type I error rate is 0.05 in 2 of the 3 cells." in text
    assert f"to {np.ceil(((norm.isf(0.025) + norm.ppf(0.8)) / 0.01) ** 2):,.0f} (effect = 0.01)" in text


def test_a_comparison_without_looks_speaks_of_no_stop():
    results = simlab.run(EXACT | {"n": 1e6, "decision": ["frequentist", "bayesian"]}, jobs=1)
    assert "The sample size is 1,000,000 throughout." in said(results)


def test_commas_go_only_before_the_point():
    assert (
        with_commas("787000 ± 3000, 12345.67891, 0.00012345") == "787,000 ± 3,000, 12,345.67891, 0.00012345"
    )


def test_the_posterior_and_its_sampled_estimate_have_labels_of_their_own():
    details = simlab.run({"model": "z", "n": 10, "observed": {"mean": 0.1}, "replicates": 0}, jobs=1).details
    assert details.label("posterior_null") == "P(H0 | data)"
    assert details.label("sampled_posterior_null") == "P(H0 | data), by sampling"
    assert all(details.label(name) != name for name in details.columns_with("observed"))


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"model": "z"}, "(the sample size), sigma = 1 (the known sd of one observation) and theta0 = 0"),
        ({"model": "two-sample-t"}, "(the size of the first group)"),
        ({"model": "anova", "groups": 3}, "(the size of each group) and groups = 3"),
    ],
)
def test_a_design_says_what_its_settings_mean(keys, words):
    (world,) = simlab.check(EXACT | {"n": 248} | keys).world
    assert world.startswith(f"The study uses the {keys['model']} model, with n = 248 {words}")


def test_the_boundary_qualifies_the_alpha_where_it_is_stated():
    looks = {"n": 200, "looks": {"count": 2}, "stop_on": "frequentist", "boundary": "obrien-fleming"}
    (study,) = planned_studies(simlab.run(EXACT | looks, jobs=1))
    assert "rejects at p <= 0.05. At each look the boundary's own level" in study.paragraph


@pytest.mark.parametrize(("sizes", "verb"), [([10, 20], "is"), ([10, 20, 40, 80], "stays")])
def test_bounds_on_one_side_make_no_trend(sizes, verb):
    results = simlab.run(EXACT | {"n": sizes, "replicates": 200, "exact": False}, jobs=1)
    bounds = results.summary.type1_error + 4 * results.summary.type1_error_mcse
    assert bounds.nunique() > 1
    assert f"type I error rate {verb} under {np.ceil(100 * bounds.max()) / 100:g}" in said(results)

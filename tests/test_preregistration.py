"""The report of a planned study, against numbers that are worked out apart from simlab."""

import html
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import simlab
from simlab.report.choice import draw, figures
from simlab.report.preregistration import planned_studies

ONE_SIDED = {"model": "z", "effect": 0.3, "alternative": "greater"}
PEEKING = ONE_SIDED | {
    "n": 120,
    "alpha": 0.02,
    "bayesian": "none",
    "looks": {"count": 3},
    "stop_on": "frequentist",
    "stop_when": "reject",
}
SIZES = np.array([40, 80, 120])
LEVELS = [0.1, 0.25, 0.5, 0.75, 0.9]


def rejected_by_each_look(effect):
    """The z values at the looks are jointly normal, with correlation sqrt(n_i / n_j)."""
    correlation = np.sqrt(np.minimum.outer(SIZES, SIZES) / np.maximum.outer(SIZES, SIZES))
    room = stats.norm.isf(0.02) - effect * np.sqrt(SIZES)
    laws = [stats.multivariate_normal(cov=correlation[:looks, :looks], seed=0) for looks in (1, 2, 3)]
    return np.array([1 - law.cdf(room[: law.dim]) for law in laws])


def numbers_after(words, text):
    return [float(found) for found in re.findall(rf"{words} (\d+(?:\.\d+)?)", text)]


@pytest.mark.parametrize("effort", [{"replicates": 0}, {"replicates": 4e4, "exact": False}])
def test_the_error_rates_and_the_quantiles_of_n(tmp_path, effort):
    (study,) = planned_studies(simlab.run(PEEKING | effort, tmp_path, jobs=1))
    null, real = rejected_by_each_look(0), rejected_by_each_look(0.3)
    errors = numbers_after("standard error", study.paragraph)
    assert len(errors) == (2 if effort["replicates"] else 0)
    stated = numbers_after("(?:probability|rate\\) and)", study.paragraph.partition("rule rejects H0")[2])
    assert (np.abs(np.subtract(stated, [null[-1], real[-1]])) < 4 * np.array(errors or 3e-5)).all()
    assert "analysed at n = 40, 80 and 120" in study.paragraph
    boundaries, sizes = study.tables
    assert {row[boundaries.header.index("reject from")] for row in boundaries.rows} == {"2.054"}
    for row, rejected in zip(sizes.rows, (null, real), strict=True):
        stopped = np.r_[rejected[:-1], 1]
        assert list(map(int, row[1:-1])) == SIZES[np.searchsorted(stopped, LEVELS)].tolist()
        mean = np.diff(stopped, prepend=0) @ SIZES
        assert float(row[-1].split()[0]) == pytest.approx(mean, abs=1 if errors else 0.06)
    assert numbers_after("median n at the stop is", study.paragraph) == [120, 80]


def test_a_calibration_states_its_solution_and_its_prior(tmp_path):
    goal = {"solve": "n", "at_least": {"power": 0.9}}
    keys = {"alpha": 0.025, "prior": {"family": "normal", "scale": 0.4}, "calibrate": goal, "replicates": 0}
    (study,) = planned_studies(simlab.run(ONE_SIDED | keys, tmp_path, jobs=1))
    n = int(np.ceil(((stats.norm.isf(0.025) + stats.norm.ppf(0.9)) / 0.3) ** 2))
    power = stats.norm.sf(stats.norm.isf(0.025) - 0.3 * np.sqrt(n))
    for words in (
        f"with n = {n} (the sample size),",
        f"solution is n = {n}.",
        "scale 0.4",
        f"{power:.4g} under H1 (the power)",
    ):
        assert words in study.paragraph


PATHS = {
    "z": PEEKING | {"looks": {"count": 20}},
    "t": {
        "model": "t",
        "n": 60,
        "effect": 0.4,
        "looks": {"count": 6},
        "stop_on": "bayesian",
        "bayesian": "bayes-factor",
        "bf_threshold": 3,
    },
    "welch": PEEKING | {"model": "two-sample-t", "test": "welch"},
    "binomial": PEEKING | {"model": "binomial", "effect": 0.1},
    "proportions": PEEKING | {"model": "two-proportions", "baseline": 0.3},
}


@pytest.mark.parametrize(
    "name", ["z", *(pytest.param(name, marks=pytest.mark.slow) for name in [*PATHS][1:])]
)
def test_paths_are_the_runs_own_studies_between_its_boundaries(tmp_path, name):
    results = simlab.run(PATHS[name] | {"replicates": 100, "keep": 16, "exact": False}, tmp_path, jobs=1)
    paths = results.of_cell("paths", results.summary.cell[0])
    ends, columns = paths.groupby("replicate").tail(1), ["replicate", "truth", "n", "statistic"]
    assert ends[columns].to_numpy().tolist() == results.draws[columns].to_numpy().tolist()
    assert (paths.look == paths.groupby("replicate").cumcount() + 1).all()
    going_on = paths.drop(ends.index).merge(results.boundaries, on="look")
    assert len(going_on)
    assert not (going_on.statistic >= going_on.reject_from).any()
    assert not going_on.statistic.between(going_on.accept_from, going_on.accept_below).any()
    rejected = ends[ends.verdict == "reject"].merge(results.boundaries, on="look")
    assert not rejected.statistic.between(rejected.reject_below, rejected.reject_from, "left").any()
    (chosen,) = (figure for figure in figures(results) if figure.name == "boundaries")
    drawn = [np.asarray(line.get_ydata()).tolist() for line in draw(chosen).axes[0].lines]
    assert all(path.statistic.tolist() in drawn for _, path in paths.groupby("replicate"))


def test_the_stopping_figure_is_of_a_solved_cell():
    goal = {"solve": "alpha", "at_least": {"power": 0.9}, "between": [0.001, 0.05]}
    effects = [0.2, 0.21, 0.22, 0.225, 0.23, 0.235, 0.24, 0.245, 0.35]
    design = {key: value for key, value in PEEKING.items() if key != "alpha"}
    results = simlab.run(design | {"effect": effects, "calibrate": goal, "replicates": 0}, jobs=1)
    assert results.summary.calibration_status.tolist() == 8 * ["unreachable"] + ["solved"]
    (stopping,) = (figure for figure in figures(results) if figure.name == "stopping")
    assert stopping.place.endswith("0.35")


def test_an_unsolved_case_is_marked_and_states_no_design(tmp_path):
    goal = {"solve": "n", "at_least": {"power": 0.9}}
    cases = [
        {"name": "<b>$a_$", "calibrate": goal},
        {"name": "too small", "calibrate": goal | {"between": [2, 20]}},
    ]
    keys = {"decision": "frequentist", "cases": cases, "replicates": 0}
    results = simlab.run(ONE_SIDED | keys, tmp_path, jobs=1)
    solved, unsolved = planned_studies(results)
    assert (solved.is_unsolved, unsolved.is_unsolved) == (False, True)
    assert "type I error" not in unsolved.paragraph
    (ax,) = draw(next(figures(results))).axes
    assert [text.get_text() for text in ax.get_legend().texts] == ["<b>$a_$", "(goal not met) too small"]
    points = [line.get_xydata()[0] for line in ax.get_legend_handles_labels()[0]]
    powers = stats.norm.sf(stats.norm.isf(0.05) - 0.3 * np.sqrt([96, 20]))
    np.testing.assert_allclose(points, np.c_[[0.05, 0.05], powers], rtol=1e-6)


def test_the_lindley_curve_is_the_posterior_of_a_just_significant_result():
    n, keys = np.array([10, 1000, 100000]), {"model": "z", "prior": {"family": "normal", "scale": 1}}
    results = simlab.run(keys | {"n": n.tolist(), "effect": [0.1, "prior"], "replicates": 0}, jobs=1)
    chosen = next(figures(results))
    assert (chosen.name, chosen.leads) == ("lindley_curve", True)
    edges = stats.norm.isf([[0.025], [0.02]])
    under_h1 = 2 * np.diff(stats.norm.cdf(edges / np.sqrt(1 + n)), axis=0)[0]
    np.testing.assert_allclose(draw(chosen).axes[0].lines[0].get_ydata(), 0.01 / (0.01 + under_h1), rtol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["trial", "lindley", "format-1"])
def test_a_page_leads_with_findings_and_says_nothing_twice(tmp_path, name):
    folder, tests = tmp_path / "out", Path(__file__).parent
    if name == "format-1":
        shutil.copytree(tests / "data" / name, folder)
    else:
        simlab.run(tests.parent / f"experiments/{name}.yaml", folder, jobs=1, overrides={"replicates": 2000})
    page = html.unescape(simlab.write_report(folder).read_text(encoding="utf-8"))
    assert re.findall("<h2>(.*?)</h2>", page)[0] == "Findings"
    captions = re.findall("<figcaption>(.*?)</figcaption>", page)
    assert len(set(captions)) == len(captions) > 3
    for chosen in figures(simlab.load(folder)):
        assert not re.search(r"_(rate|error|power)", f"{chosen.title} {chosen.place}")
    assert page.count('class="statement"') >= (3 if name == "trial" else 0)

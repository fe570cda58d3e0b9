"""`decision` and `results.comparison`, against a naive simulation of each rule."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import simlab
from simlab.report.choice import figures
from simlab.report.style import new_figure
from tests.support import DATA, ROOT, assert_near, errors_allowed, run, table_in_docs

MEASURES = ["type1_error", "power", "false_ship_rate", "missed_win_rate", "mean_n", "mean_gain"]
SIZES = np.array([50, 100, 150, 200])
WORLD = {
    "model": "z",
    "n": 200,
    "lambda": 0.7,
    "effect": {"family": "normal", "loc": 0.05, "scale": 0.2},
    "prior": {"family": "normal", "scale": 0.2},
    "replicates": 1e5,
}
LOOKS = {"looks": {"count": 4}, "stop_when": "reject"}
BAYES_FACTOR = {"bayesian": "bayes-factor", "bf_threshold": 4}
CASES = [
    {"name": "fixed p", "decision": "frequentist"},
    {"name": "fixed Bayes factor", "decision": "bayesian"} | BAYES_FACTOR,
    {"name": "peeking p", "decision": "frequentist"} | LOOKS,
    {"name": "peeking Bayes factor", "decision": "bayesian"} | LOOKS | BAYES_FACTOR,
]


@pytest.fixture(scope="module")
def results():
    return run(WORLD, cases=CASES)


def naive_measures(is_null, theta, sizes, z, rejects, accepts=False):
    """Each measure and its error, for studies [study, look] that stop at their first verdict."""
    stops, studies = rejects | accepts, np.arange(len(z))
    last = np.where(stops.any(axis=1), stops.argmax(axis=1), len(sizes) - 1)
    rejected = rejects[studies, last]
    ships = rejected & (z[studies, last] > 0)
    samples = rejected[is_null], rejected[~is_null], theta[ships] <= 0, ~ships[theta > 0]
    samples += sizes[last], theta * ships
    return {name: (own.mean(), stats.sem(own * 1.0)) for name, own in zip(MEASURES, samples, strict=True)}


def assert_measures(row, expected, rows):
    for name, (value, error) in expected.items():
        assert_near(row, name, value, error, errors_allowed(rows * len(MEASURES)))


def test_each_row_has_the_measures_of_its_own_rule(results):
    rng, studies = np.random.default_rng(1), 200_000
    is_null = rng.random(studies) < 0.7
    theta = np.where(is_null, 0, rng.normal(0.05, 0.2, studies))
    z = rng.normal(50 * theta[:, None], np.sqrt(50), (studies, 4)).cumsum(axis=1) / np.sqrt(SIZES)
    by_p = 2 * stats.norm.sf(np.abs(z)) <= 0.05
    by_factor = stats.norm.pdf(z, scale=np.sqrt(1 + SIZES * 0.04)) / stats.norm.pdf(z) >= 4
    at_end = SIZES == 200
    rules = by_p & at_end, by_factor & at_end, by_p, by_factor
    for row, rejects in zip(results.comparison.to_dict("records"), rules, strict=True):
        assert_measures(row, naive_measures(is_null, theta, SIZES, z, rejects), len(rules))


def test_its_columns_and_its_exact_values(results):
    table, summary = results.comparison, results.summary
    assert list(table)[:2] == ["cell", "name"]
    assert set(results.manifest["swept"]) <= set(table)
    assert list(table)[-12:] == [name + end for name in MEASURES for end in ("", "_mcse")]
    assert list(table.power) == [
        summary.iloc[row][name] for row, name in enumerate(["power_exact", "bayes_power_exact"] * 2)
    ]
    assert not table.power_mcse.any()
    assert list(summary.stop_on[2:]) == ["frequentist", "bayesian"]
    assert run(WORLD, replicates=0).comparison.empty


@pytest.mark.parametrize("selection", [{}, {"best_of": 2}])
def test_the_error_of_mean_n_is_its_spread_over_seeds(selection):
    keys = {"replicates": 2000, "exact": False, "seed": list(range(40))} | selection
    table = run(WORLD | LOOKS | keys, decision="frequentist").comparison
    assert table.mean_n.std() / table.mean_n_mcse.mean() == pytest.approx(1, abs=4 / np.sqrt(2 * 39))


def test_cases_with_the_same_world_and_looks_share_their_draws():
    results = run(WORLD, cases=CASES[2:], replicates=1000, keep=1000)
    first, second = (rows.reset_index() for _, rows in results.draws.groupby("cell"))
    assert first.theta.equals(second.theta)
    same_look = first.n == second.n
    assert 500 < same_look.sum() < 1000
    assert first.statistic[same_look].equals(second.statistic[same_look])


def test_one_rule_may_stop_the_study_and_the_other_decide():
    results = run(WORLD | LOOKS, decision="bayesian", stop_on="frequentist", exact=False)
    assert results.comparison.power[0] == results.summary.bayes_power[0] != results.summary.power[0]
    assert list(results.boundaries.p_value) == pytest.approx([0.05] * 4)


def test_each_case_may_be_solved_for_the_same_error():
    cases = [
        CASES[0] | {"calibrate": {"solve": "alpha", "at_most": {"type1_error": 0.02}}},
        {"name": "factor", "decision": "bayesian", "bayesian": "bayes-factor"}
        | {"calibrate": {"solve": "bf_threshold", "at_most": {"bayes_type1_error": 0.02}}},
    ]
    results = run(WORLD, cases=cases)
    table = results.comparison
    assert list(table.type1_error) == pytest.approx([0.02, 0.02], rel=1e-4)
    assert table.power[0] == pytest.approx(table.power[1], rel=1e-4)  # both are cuts on the size of z
    assert {"alpha", "bf_threshold"} <= set(table)
    assert max(map(len, str(results).splitlines())) <= 100
    assert str(results).split("\n\n")[3].split()[:6] == [
        "name",
        "alpha",
        "bf_threshold",
        "fixed",
        "p",
        "0.02",
    ]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"decision": "bayesian", "bayesian": "none"}, "`decision: bayesian` needs"),
        ({"cases": [CASES[0], {"name": "other", "alpha": 0.01}]}, "`decision` is missing"),
    ],
)
def test_a_decision_that_cannot_be_made_is_refused(keys, message):
    with pytest.raises(simlab.InputError, match=message) as error:
        run(WORLD, **keys)
    assert error.value.key == "decision"


def test_the_terminal_and_the_report_lead_with_it(results):
    heading, first, *_ = (line.split() for line in str(results).split("\n\n")[1].splitlines())
    assert (heading[:3], first[:3]) == (["name", "type1_error", "power"], ["fixed", "p", "0.05"])
    assert [figure.name for figure in figures(results) if figure.name in MEASURES] == MEASURES
    assert next(figures(results)).name == "trade_off"
    ax = simlab.plot.comparison(results, "power", ax=new_figure().subplots())
    assert [label.get_text() for label in ax.get_yticklabels()] == [case["name"] for case in CASES]
    assert list(ax.lines[0].get_xdata()) == list(results.comparison.power)


@pytest.mark.slow
def test_the_page_of_a_swept_comparison(tmp_path):
    results = simlab.run(WORLD | {"cases": CASES, "n": [100, 200], "replicates": 2000}, tmp_path, jobs=1)
    page = simlab.write_report(results).read_text(encoding="utf-8")
    assert page.index("peeking Bayes factor</td>") < page.index("<h2>The world")
    assert len(simlab.plot.comparison(results, ax=new_figure().subplots()).get_legend().texts) == len(CASES)


def test_a_study_that_stops_on_the_bayes_factor_shows_that_rules_own_rates():
    keys = {"stop_on": "bayesian", "bf_threshold": [3, 10], "measures": ["false_ship_rate"]}
    results = run(WORLD | LOOKS | BAYES_FACTOR | keys, exact=False)
    heading, _, shown = (
        re.split(" {2,}", line.strip()) for line in str(results).split("\n\n")[1].splitlines()
    )
    assert heading[1:] == ["bayes_false_ship_rate", "false_ship_rate", "bayes_type1_error", "bayes_power"]
    numbers = [float(text.partition(" ±")[0]) for text in shown]
    assert numbers == pytest.approx(list(results.summary.iloc[1][heading]), rel=0.05)
    names = [figure.name for figure in figures(results)]
    assert names[0] == "bayes_type1_error"
    assert not {"type1_error", "power", "false_discovery_rate"} & set(names)


def test_format_1_knows_who_stopped_its_studies():
    earlier = simlab.load(DATA / "format-1")
    assert earlier.details.stopping_schools == sorted(earlier.summary.stop_on.dropna().unique())


def assert_in_manual(results, heading):
    """The manual's table under this heading, to the digits that it gives."""
    names, _, *rows = table_in_docs("comparing.md", heading)
    assert [row[0] for row in rows] == list(results.comparison.name)
    for row, found in zip(rows, results.comparison.to_dict("records"), strict=True):
        for name, text in zip(names[1:], row[1:], strict=True):
            assert f"{found[name]:,.{len(text.partition('.')[2])}f}" == text, (row[0], name)


@pytest.mark.slow
def test_the_ship_rules():
    """With a thousand conversions a day in each arm, the estimate of the log ratio is as good as normal."""
    results = simlab.run(ROOT / "experiments/ship-rules.yaml", jobs=1)
    rng, studies = np.random.default_rng(2), 100_000
    sizes = np.round(np.arange(1, 29) * 1e6 / 28).astype(int)
    is_null = rng.random(studies) < 0.8122
    theta = np.where(is_null, 0, rng.normal(0.00586, 0.0334, studies))
    control, treated = (
        rng.binomial(np.diff(sizes, prepend=0), 0.03 * np.exp(lift)[:, None]).cumsum(axis=1)
        for lift in (0 * theta, theta)
    )
    error = np.sqrt(1 / control + 1 / treated - 2 / sizes)
    z = np.log(treated / control) / error
    shrinkage = 0.03**2 / (0.03**2 + error**2)
    sd, standardised = error * np.sqrt(shrinkage), z * np.sqrt(shrinkage)  # the posterior's sd; mean / sd
    chance = stats.norm.cdf(standardised)
    factor = 2 * chance * np.sqrt(1 - shrinkage) * np.exp(standardised**2 / 2)
    risk = sd * (stats.norm.pdf(standardised) - standardised * (1 - chance))
    significant = z >= stats.norm.isf(0.05)
    bounds = results.of_cell("boundaries", results.comparison.cell[2]).reject_from.to_numpy()
    rules = significant & (sizes == 1e6), significant, z >= bounds, factor >= 20, chance >= 0.95
    rules += risk <= 1e-4, factor >= 10
    for row, rejects in zip(results.comparison.to_dict("records"), rules, strict=True):
        assert_measures(row, naive_measures(is_null, theta, sizes, z, rejects), len(rules))
    assert_in_manual(results, "Which rule should ship a change")


@pytest.mark.slow
def test_the_trials_meet_their_goals_on_raw_data():
    results = simlab.run(ROOT / "experiments/trial.yaml", jobs=1)
    rng, studies = np.random.default_rng(3), 20_000
    is_null = rng.random(studies) < 0.5
    theta = np.where(is_null, 0, 0.3)
    for row in results.comparison.to_dict("records"):
        assert row["type1_error"] == pytest.approx(0.025, rel=1e-3)
        assert 0.9 <= row["power"] < 0.903
        cuts = results.of_cell("boundaries", row["cell"])
        if cuts.empty:
            cuts = pd.DataFrame(
                {"n": [row["n"]], "reject_from": stats.norm.isf(0.025), "accept_below": -np.inf}
            )
        sizes = cuts.n.to_numpy()
        control, treated = (rng.normal(mean[:, None], 1, (studies, row["n"])) for mean in (0 * theta, theta))
        z = (treated - control).cumsum(axis=1)[:, sizes - 1] / np.sqrt(2 * sizes)
        rejects, accepts = z >= cuts.reject_from.to_numpy(), z < cuts.accept_below.to_numpy()
        assert_measures(row, naive_measures(is_null, theta, sizes, z, rejects, accepts), 3)
    summary = results.summary[1:]
    assert summary[["mean_n_h0_exact", "mean_n_h1_exact"]].round().to_numpy().tolist() == [
        [148, 180],
        [182, 162],
    ]
    assert (round(summary.alpha[1], 4), round(summary.bf_threshold[2], 1)) == (0.0274, 7.7)
    assert_in_manual(results, "Which design needs fewest patients")

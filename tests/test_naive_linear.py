"""`regression`, `anova` and `chi-square` against simulations of raw data."""

import numpy as np
import pytest
from scipy import linalg, stats

import simlab
from simlab.measures.tallies import P_EDGES
from tests import naive, naive_linear
from tests.support import assert_counts_fit, assert_near, cell, errors_allowed, run

STUDIES = 20_000
NULL = np.arange(STUDIES) % 2 == 0
ANALYST = {"prior": "g", "bayesian": "bayes-factor", "replicates": 2e5}
STOPS = {
    "frequentist": lambda p, log_bf: p <= 0.05,
    "bayesian": lambda p, log_bf: np.abs(log_bf) >= np.log(3),
}
# Each has its looks; a regression's first number is also the rows after which its predictors repeat.
DESIGNS = {
    "one tested": ({"model": "regression", "tested": 1, "kept": 0, "effect": 0.6}, [2, 4, 6, 8, 20]),
    "many kept": ({"model": "regression", "tested": 2, "kept": 11, "effect": 0.4}, [15, 15, 30, 45]),
    "many tested": ({"model": "regression", "tested": 12, "kept": 1, "effect": 0.6}, [14, 28, 42, 70]),
    "two groups": ({"model": "anova", "groups": 2, "effect": 0.5}, [2, 3, 4, 12]),
    "five groups": ({"model": "anova", "groups": 5, "effect": 0.5}, [2, 3, 4, 5, 6, 7, 8, 12]),
    "2 x 2": ({"model": "chi-square", "df": 1, "effect": 0.002}, [200_000, 300_000, 1_000_000]),
    "3 x 4": ({"model": "chi-square", "df": 6, "effect": 0.004}, [200_000, 250_000, 300_000, 1_000_000]),
}
MARGINS = {1: ([0.3, 0.7], [0.6, 0.4]), 6: ([0.2, 0.3, 0.5], [0.1, 0.2, 0.3, 0.4])}


def fitted(rng, design, effect, rows_at_looks):
    outcomes = naive_linear.outcomes(rng, design, effect * ~NULL)
    return np.array([naive_linear.f_test(design.first(rows), outcomes[:rows]) for rows in rows_at_looks])


def tabled(rng, df, effect, looks):
    null, real = (naive_linear.cell_shares(*MARGINS[df], w) for w in (0, effect))
    shares = np.where(NULL[:, None], null.ravel(), real.ravel())
    counts = np.cumsum([rng.multinomial(step, shares) for step in np.diff(looks, prepend=0)], axis=0)
    return np.array([naive_linear.pearson_test(tables.reshape(-1, *null.shape)) for tables in counts])


def simulate(name):
    """The experiment, its looks, and the results [look, p or log BF10, study] of raw data."""
    (keys, looks), rng = DESIGNS[name], np.random.default_rng(1)
    if keys["model"] == "regression":
        block_rows, *looks = looks
        design = naive_linear.correlated_predictors(rng, keys["tested"], keys["kept"], block_rows, looks[-1])
        seen = fitted(rng, design, keys["effect"], looks)
    elif keys["model"] == "anova":
        design = naive_linear.equal_groups(keys["groups"], looks[-1])
        seen = fitted(rng, design, keys["effect"], keys["groups"] * np.array(looks))
    else:
        seen = tabled(rng, keys["df"], keys["effect"], looks)
    return keys | ANALYST | {"n": looks[-1]}, looks, seen


def at_stop(looks, seen, school):
    """The measures of studies that end at the first look where a school decides."""
    stopped = STOPS[school](seen[:, 0], seen[:, 1])
    stopped[-1] = True
    look = stopped.argmax(axis=0)
    n = np.array(looks)[look]
    sizes = {"mean_n_h0": naive.mean_and_error(n, NULL), "mean_n_h1": naive.mean_and_error(n, ~NULL)}
    return naive.measures(NULL, *seen[look, :, np.arange(STUDIES)].T) | sizes


def peeking(looks, school):
    return {"looks": {"at": looks}, "stop_on": school}


def assert_agree(row, expected):
    for measure, (value, error) in expected.items():
        assert_near(row, measure, value, error, errors_allowed(len(expected)))


@pytest.mark.parametrize("name", DESIGNS)
def test_at_one_size_and_with_looks(name):
    experiment, looks, seen = simulate(name)
    assert_agree(cell(experiment), naive.measures(NULL, *seen[-1]))
    for school in STOPS:
        assert_agree(cell(experiment | peeking(looks, school)), at_stop(looks, seen, school))


def test_the_comparison_catches_a_planted_fault():
    experiment, looks, seen = simulate("many kept")
    with pytest.raises(AssertionError):
        faulty = cell(experiment | peeking(looks, "frequentist"), kept=0)
        assert_agree(faulty, at_stop(looks, seen, "frequentist"))


def test_a_look_after_every_row_is_close_to_a_design_that_stays_nearly_balanced():
    looks = list(range(20, 41))
    design = naive_linear.repeated(linalg.hadamard(4).astype(float), kept=1, rows=40)
    seen = fitted(np.random.default_rng(2), design, 0.4, looks)
    experiment = {"model": "regression", "tested": 2, "kept": 1, "n": 40, "effect": 0.4} | ANALYST
    assert_agree(cell(experiment | peeking(looks, "frequentist")), at_stop(looks, seen, "frequentist"))


@pytest.mark.parametrize(
    "looks", [{"every": 1}, {"first": 39, "every": 7}, {"at": [10, 20, 30, 31]}, {"fractions": [0.2, 0.22]}]
)
def test_short_steps_among_few_rows_are_refused(looks):
    experiment = {"model": "regression", "tested": 3, "kept": [0, 4], "n": 100, "effect": 0.4}
    with pytest.raises(simlab.InputError, match=r"first look at (20|40) or later, or leave at least [48] "):
        run(experiment | {"looks": looks, "stop_on": "frequentist"})


@pytest.mark.parametrize("looks", [{"first": 40, "every": 1}, {"first": 9, "every": 8}, {"at": [10, 50, 51]}])
def test_a_later_start_or_longer_steps_will_do(looks):
    experiment = {"model": "regression", "tested": 3, "kept": 4, "n": 100, "effect": 0.4}
    summary = run(experiment | {"looks": looks, "stop_on": "frequentist"}, replicates=4000).summary
    assert summary["type1_error"].item() > 0.07


@pytest.mark.parametrize("every", [None, 1, 3, 12])
@pytest.mark.parametrize(("tested", "kept"), [(1, 0), (2, 9), (3, 1), (4, 0), (9, 2), (10, 0), (11, 12)])
def test_the_last_f_has_its_exact_law_whatever_the_steps(tested, kept, every):
    coefficients = tested + kept + 1
    n, df = 5 * coefficients + 12, 4 * coefficients + 12
    experiment = {"model": "regression", "tested": tested, "kept": kept, "n": n, "effect": 0.4} | ANALYST
    if every:
        never_stops = {"stop_on": "bayesian", "bf_threshold": 1e40}
        experiment |= {"looks": {"first": n - 12, "every": every}, **never_stops}
    counts = run(experiment, replicates=1e5).pvalues["count"].to_numpy().reshape(2, -1)
    cuts = stats.f.isf(P_EDGES, tested, df)
    assert_counts_fit(counts, [np.diff(P_EDGES), np.diff(stats.ncf.sf(cuts, tested, df, n * 0.4**2))])

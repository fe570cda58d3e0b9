"""The table of boundaries, against SciPy and against the studies that were drawn."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import simlab
from tests.support import DATA, assert_counts_fit, run

PEEKING = {
    "n": 90,
    "looks": {"count": 3},
    "stop_on": "frequentist",
    "stop_when": "reject",
    "replicates": 2000,
}
Z = PEEKING | {"model": "z", "effect": 0.3, "prior": {"family": "normal", "scale": 0.5}}
BAYES = {"stop_on": "bayesian", "stop_when": "decided", "bayesian": "bayes-factor", "bf_threshold": 3}
SIZES = np.array([30, 60, 90])
CUTS = ["reject_below", "reject_from", "accept_from", "accept_below"]


def test_the_cuts_of_a_z_test_and_the_evidence_there():
    table, z = run(Z).boundaries, stats.norm.isf(0.025)
    assert list(table) == ["cell", "look", "n", *CUTS, "p_value", "log_bf10", "estimate", "spent"]
    assert (list(table.look), list(table.n)) == ([1, 2, 3], [30, 60, 90])
    assert table[CUTS].to_numpy() == pytest.approx(np.tile([-z, z, np.inf, np.inf], (3, 1)))
    assert list(table.p_value) == pytest.approx([0.05] * 3)
    assert list(table.estimate) == pytest.approx(z / np.sqrt(SIZES))
    under_h1 = stats.norm.logpdf(z, scale=np.sqrt(1 + SIZES * 0.25))
    assert list(table.log_bf10) == pytest.approx(under_h1 - stats.norm.logpdf(z))


def test_a_test_of_less_has_the_evidence_of_the_highest_count_that_rejects():
    table = run(PEEKING, model="binomial", effect=-0.2, alternative="less").boundaries
    highest = stats.binom.ppf(0.05, SIZES, 0.5) - 1
    assert list(table.reject_below) == list(highest + 1)
    assert np.isposinf(table.reject_from).all()
    assert list(table.p_value) == pytest.approx(stats.binom.cdf(highest, SIZES, 0.5))
    assert list(table.estimate) == pytest.approx(highest / SIZES)


@pytest.mark.parametrize(
    "keys",
    [
        Z | BAYES,
        Z | BAYES | {"stop_when": "reject"},
        Z | {"frequentist": "tost", "margin": 0.3, "stop_when": "decided"},
        PEEKING | BAYES | {"model": "two-sample-t", "effect": 0.4, "alternative": "greater"},
        PEEKING | {"model": "binomial", "test": "normal", "effect": 0.1},
        PEEKING | {"model": "two-proportions", "baseline": 0.3, "effect": 0.4},
    ],
)
def test_each_study_stopped_where_the_table_says(keys):
    results = run(keys, keep=2000)
    ended = results.draws.merge(results.boundaries[["n", *CUTS]], on="n")
    rejects = (ended.statistic < ended.reject_below) | (ended.statistic >= ended.reject_from)
    accepts = (ended.statistic >= ended.accept_from) & (ended.statistic < ended.accept_below)
    assert (rejects | accepts)[ended.n < 90].all()
    counted = results.stopping.groupby(["verdict", "n"])["count"].sum()
    assert list(rejects.groupby(ended.n).sum()) == list(counted["reject"])
    assert list(accepts.groupby(ended.n).sum()) == list(counted["accept"])


def test_what_has_no_single_value_is_null():
    welch = run(PEEKING, model="two-sample-t", test="welch", effect=0.3, alternative="greater").boundaries
    assert welch[["reject_from", "estimate", "log_bf10"]].isna().all(axis=None)
    assert np.isneginf(welch.reject_below).all()
    assert list(welch.p_value) == pytest.approx([0.05] * 3)
    rates = run(PEEKING | BAYES, model="two-proportions", baseline=0.3, effect=0.4, prior="beta")
    assert rates.boundaries[CUTS].isna().all(axis=None)
    assert "oundaries" not in str(rates)


def test_a_sweep_has_the_rows_of_its_cells_alone():
    swept = run(Z | BAYES, looks={"count": [2, 5]}, n=[50, 90])
    alone = [run(Z | BAYES, looks={"count": row.looks_count}, n=row.n) for row in swept.summary.itertuples()]
    expected = pd.concat([each.boundaries for each in alone], ignore_index=True)
    pd.testing.assert_frame_equal(swept.boundaries, expected)
    assert "oundaries" not in str(swept)


def test_check_and_run_print_a_long_design_in_brief(tmp_path):
    design = Z | BAYES | {"n": 3000, "looks": {"every": 10}}
    results, checked = simlab.run(design, tmp_path, jobs=1), simlab.check(design, jobs=1)
    pd.testing.assert_frame_equal(checked.boundaries, simlab.load(tmp_path).boundaries)
    table = str(checked).split("\n\n")[1]
    assert table in str(results)
    looks = [int(line.split()[0]) for line in table.splitlines()[1:]]
    assert (looks[:3], looks[-1], len(looks)) == ([1, 2, 3], 300, 20)
    assert max(map(len, table.splitlines())) <= 100


def test_results_with_no_looks_or_of_format_1_have_no_rows():
    assert run(model="z", n=10, effect=1, replicates=0).boundaries.empty
    earlier = simlab.load(DATA / "format-1")
    assert earlier.boundaries.empty
    assert not earlier.stopping.empty


def test_spent_follows_the_spending_function():
    spending = {"boundary": "spending-pocock", "alternative": "greater", "effect": 0.3}
    planned = 0.05 * np.log1p((np.e - 1) * SIZES / 90)
    assert list(run(Z | spending).boundaries.spent) == pytest.approx(planned, rel=1e-6)
    rates = run(PEEKING | spending, model="two-proportions", baseline=0.3)
    assert list(rates.boundaries.spent) == pytest.approx(planned, rel=1e-6)
    assert run(Z | spending, noise={"family": "ar1", "rho": 0.5}).boundaries.spent.isna().all()


def test_exact_stops_agree_with_the_draws_and_add_up_to_spent():
    results = run(Z | BAYES, looks={"count": [2, 3]}, replicates=1e5)
    for cell, stops in results.stopping.groupby("cell"):
        assert_counts_fit(
            stops["count"].to_numpy().reshape(2, -1), 2 * stops.probability_exact.to_numpy().reshape(2, -1)
        )
        rejected = stops.query("truth == 'H0' and verdict == 'reject'").probability_exact
        assert list(results.of_cell("boundaries", cell).spent) == pytest.approx(list(2 * rejected.cumsum()))


def test_a_verdict_that_does_not_stop_the_study_has_a_cut_at_the_last_look_alone():
    table = run(Z | BAYES, stop_when="accept").boundaries
    assert list(np.isfinite(table.reject_from)) == [False, False, True]
    assert list(table.spent > 0) == [False, False, True]
    futile = run(Z, alternative="greater", futility={"z": 0.2}, stop_when="decided").boundaries
    assert list(futile.accept_below[:2]) == pytest.approx([0.2, 0.2])

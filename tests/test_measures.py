"""Every measure against tables written out by hand, and what a run says of measures with few events."""

import math

import numpy as np
import pyarrow as pa
import pytest
from scipy import special, stats

import simlab
from simlab.measures import MEASURES
from simlab.measures import tallies as column
from simlab.measures.tallies import Layout, Sample
from simlab.measures.verdict_rates import VERDICT_RATES
from simlab.results import overview
from simlab.results.headlines import headline_measures
from tests.support import assert_near, cell, run

# 1000 studies of each truth. Rows: the frequentist rejects, accepts, is undecided. Columns: the Bayesian.
UNDER_H0 = [[11, 23, 37], [5, 410, 130], [17, 290, 77]]
UNDER_H1 = [[520, 41, 89], [13, 61, 29], [47, 53, 147]]
# At lambda 0.8 a study under H0 weighs 4 and one under H1 weighs 1, of 5000 in all. The error cost is 3.
BY_HAND = {
    "type1_error": 71 / 1000,
    "power": 650 / 1000,
    "rejection_rate": (4 * 71 + 650) / 5000,
    "false_discovery_rate": 4 * 71 / 934,
    "accept_h0": 545 / 1000,
    "accept_h1": 103 / 1000,
    "undecided_h0": 384 / 1000,
    "undecided_h1": 247 / 1000,
    "bayes_type1_error": 33 / 1000,
    "bayes_power": 580 / 1000,
    "bayes_rejection_rate": (4 * 33 + 580) / 5000,
    "bayes_false_discovery_rate": 4 * 33 / 712,
    "bayes_accept_h0": 723 / 1000,
    "bayes_accept_h1": 155 / 1000,
    "bayes_undecided_h0": 244 / 1000,
    "bayes_undecided_h1": 265 / 1000,
    "lindley_rate": (4 * 23 + 41) / 5000,
    "reverse_rate": (4 * 22 + 60) / 5000,
    "disagreement_rate": (133 + 148) / 5000,
    "mismatch_rate": (4 * (60 + 22) + 130 + 60) / 5000,
    "lindley_given_rejection": 133 / 934,
    "unsupported_given_rejection": (4 * 60 + 130) / 934,
    "null_given_lindley": 4 * 23 / 133,
    "expected_loss": (3 * 4 * 71 + 350) / 13000,
    "bayes_expected_loss": (3 * 4 * 33 + 420) / 13000,
}
BATCH = 1024  # the studies that a vectorised plugin is given at once
FAILED = (np.nan, np.nan, np.nan)


def run_prescribed(under_h0, under_h1, **keys):
    """Run one batch of each truth, given as {(p-value, log BF10, estimate): studies}. The rest fail."""
    batches = [
        np.repeat([*studies, FAILED], [*studies.values(), BATCH - sum(studies.values())], axis=0)
        for studies in (under_h0, under_h1)
    ]

    def sample(rng, theta):
        return batches[int(theta[0] != 0)]

    simlab.register("prescribed", sample, lambda data: tuple(data.T), vectorised=True)
    design = {"model": "prescribed", "n": 1, "effect": 2, "bayesian": "bayes-factor", "lambda": 0.8}
    with pytest.warns(UserWarning, match="replicates failed"):
        return run(design, replicates=2 * BATCH, **keys)


@pytest.mark.parametrize("name", [rate.name for rate in VERDICT_RATES])
def test_each_measure_of_a_table_of_all_nine_pairs_of_verdicts(name):
    tallies = Layout().empty(1)
    tallies[0, :, column.VERDICT_PAIRS] = np.reshape([UNDER_H0, UNDER_H1], (2, 9))
    tallies[..., column.STUDIES] = 1000
    sample = Sample(tallies, Layout(), np.array([[0.8, 0.2]]), error_cost=3.0)
    assert MEASURES[name].estimate(sample)[0] == pytest.approx(BY_HAND[name], rel=1e-12)


def test_the_measures_that_have_tallies_of_their_own():
    totals = {
        "replication_rate.events": [3, 400],
        "replication_rate.given": [np.sum(UNDER_H0[0]), np.sum(UNDER_H1[0])],
        "prior_conflict_rate.events": [2, 90],
        "prior_conflict_rate.given": [1000, 1000],
        "in_window": [10, 60],
    }
    layout = Layout(tuple(totals), looks=2)
    tallies = layout.empty(1)
    tallies[0, :, column.VERDICT_PAIRS] = np.reshape([UNDER_H0, UNDER_H1], (2, 9))
    tallies[..., column.STUDIES] = 1000
    for name, total in totals.items():
        tallies[..., layout.column(name)] = total
    # Three verdicts at n = 40, then three at n = 100.
    tallies[..., layout.stops] = [[30, 70, 0, 41, 475, 384], [450, 50, 0, 200, 53, 247]]
    sample = Sample(tallies, layout, np.array([[0.8, 0.2]]), 1.0, np.array([[40.0, 100.0]]))
    expected = {
        "replication_rate": (4 * 3 + 400) / 934,
        "prior_conflict_rate": (4 * 2 + 90) / 5000,
        "sampled_posterior_null": 40 / (40 + 60),
        "mean_n_h0": 0.1 * 40 + 0.9 * 100,
        "mean_n_h1": 0.5 * 40 + 0.5 * 100,
    }
    assert {name: MEASURES[name].estimate(sample)[0] for name in expected} == pytest.approx(
        expected, rel=1e-12
    )


def test_a_run_reports_the_measures_of_a_prescribed_table():
    """A p-value never accepts, so the table's acceptances are undecided here."""
    p_values, log_bayes_factors = (0.01, 0.9, 0.3), (5, -5, 0)
    studies = [
        {(p_values[f], log_bayes_factors[b], 0): table[f][b] for f, b in np.ndindex(3, 3)}
        for table in (UNDER_H0, UNDER_H1)
    ]
    row = run_prescribed(*studies, error_cost=3).summary.iloc[0]
    expected = BY_HAND | {"accept_h0": 0, "accept_h1": 0, "undecided_h0": 0.929, "undecided_h1": 0.350}
    assert {name: row[name] for name in expected} == pytest.approx(expected, rel=1e-12)


def test_each_truth_is_weighted_by_its_surviving_share():
    """100 studies survive under H0 and 1000 under H1, which weigh 400 and 1000 at lambda 0.8."""
    under_h0 = {(0.01, 5, 1): 10, (0.01, -5, -1): 20, (0.3, 5, 1): 7, (0.3, 0, 1): 63}
    under_h1 = {(0.01, 5, 3): 500, (0.01, 0, 2.5): 200, (0.01, 5, -4): 50, (0.3, 0, 1): 250}
    further = ["wrong_sign_rate", "false_ship_rate", "bayes_false_ship_rate", "exaggeration"]
    results = run_prescribed(under_h0, under_h1, measures=further, best_of=1)
    expected = {
        "failures": 924 + 24,
        "type1_error": 30 / 100,
        "power": 750 / 1000,
        "rejection_rate": (120 + 750) / 1400,
        "false_discovery_rate": 120 / 870,
        "lindley_rate": 80 / 1400,
        "expected_loss": (120 + 250) / 1400,
        "familywise_error": 120 / 1400,
        "wrong_sign_rate": 50 / 870,
        "false_ship_rate": 40 / (40 + 700),
        "bayes_false_ship_rate": 68 / (68 + 500),
        "exaggeration": (1500 + 500 + 200) / (2 * 750),
    }
    assert {name: results.summary[name][0] for name in expected} == pytest.approx(expected, rel=1e-12)
    for table in (results.verdicts, results.pvalues):
        weights = np.where(table.truth == "H0", 4, 1)
        np.testing.assert_allclose(table.probability, table["count"] * weights / 1400)


def test_a_test_that_fails_on_small_statistics_keeps_its_false_discovery_rate():
    def sample(rng, theta, n):
        return rng.normal(theta * np.sqrt(n))

    def analyse(data):
        return np.where(data > 1, 2 * special.ndtr(-data), np.nan), data

    simlab.register("one-tailed", sample, analyse, vectorised=True)
    with pytest.warns(UserWarning, match="replicates failed"):
        row = cell(model="one-tailed", n=25, effect=0.56, replicates=1e5)
    power = stats.norm.sf(stats.norm.isf(0.025) - 2.8)
    assert_near(row, "false_discovery_rate", 0.025 / (0.025 + power))
    assert_near(row, "rejection_rate", (0.025 + power) / (stats.norm.sf(1) + stats.norm.sf(1 - 2.8)))
    assert row["false_discovery_rate_mcse"] < 0.001


NEVER_REJECTS = {
    "exact": False,
    "model": "z",
    "n": 100,
    "effect": 0.3,
    "alpha": 1e-15,
    "best_of": 2,
    "replicates": 1000,
}


def test_a_rate_with_no_events_and_no_exact_value_is_named_and_printed_as_a_bound():
    results = run(NEVER_REJECTS)
    assert " type1_error (" in results.notes[0]
    bound = math.ceil(4000 * results.summary.type1_error_mcse[0]) / 1000  # rounded up
    assert f"<{bound:g}" in repr(results)
    assert "< and > mark a bound" in " ".join(repr(results).split())


def test_a_rate_with_no_events_is_named_after_any_number_of_replicates(monkeypatch):
    from simlab.evaluation.scheduler import BlockScheduler

    complete = BlockScheduler.complete

    def a_million_times_over(drawing):
        complete(drawing)
        drawing.tallies *= 10**6
        drawing.drawn *= 10**6

    monkeypatch.setattr(BlockScheduler, "complete", a_million_times_over)
    assert " type1_error (4e10)" in run(NEVER_REJECTS).notes[0]


@pytest.mark.parametrize(
    ("keys", "named", "impossible"),
    [
        ({}, ["bayes_accept_h1"], ["accept_h0", "accept_h1", "bayes_undecided_h0"]),
        ({"frequentist": "overlap", "margin": 0.1}, ["accept_h1"], ["undecided_h0", "undecided_h1"]),
        ({"frequentist": "tost", "margin": 0.1}, ["accept_h1", "undecided_h1"], []),
        (
            {"bayesian": "directional", "posterior_threshold": 0.05},
            ["reverse_rate"],
            ["bayes_accept_h1", "null_given_lindley"],
        ),
        ({"bayesian": "bayes-factor"}, ["bayes_accept_h1", "bayes_undecided_h1"], []),
        ({"lambda": 0, "assumed_lambda": 0.5, "best_of": 1}, ["type1_error"], ["false_discovery_rate"]),
    ],
)
def test_cautions_name_only_measures_that_can_occur(keys, named, impossible):
    study = {"model": "z", "n": 100, "effect": 2, "best_of": 2, "replicates": 100, "exact": False}
    (note,) = run(study | keys).notes
    assert set(named) <= set(note.split())
    assert not set(impossible) & set(note.split())


def test_a_stored_value_without_an_error_does_not_print_as_exact():
    results = run(model="z", n=1, effect=1, measures=["exaggeration"], replicates=1000)
    summary = results.arrow("summary")
    place = summary.column_names.index("exaggeration_mcse")
    summary = summary.set_column(place, "exaggeration_mcse", pa.nulls(1, pa.float64()))
    assert f"{results.summary.exaggeration[0]:.3g} ± ?" in overview.as_text(
        results.details, {"summary": summary, "boundaries": results.arrow("boundaries")}.get
    )


def test_the_overview_needs_no_bayesian_measures():
    details = run(model="z", n=1, effect=1, measures=["exaggeration"], replicates=10).details
    details.measures = ["type1_error", "power", "accept_h0", "expected_loss", "exaggeration"]
    assert headline_measures(details) == ["type1_error", "power", "exaggeration"]

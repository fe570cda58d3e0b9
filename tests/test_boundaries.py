"""Boundaries, futility and the other keys that say when a study with looks ends."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats

import simlab
from simlab.models import MODELS
from simlab.protocols import stopping_bounds
from tests.support import DATA, assert_near, cell, examples, published, run

Z = {"model": "z", "n": 120, "effect": 0.3, "stop_on": "frequentist", "bayesian": "none", "replicates": 0}
TRIAL = Z | {"alternative": "greater", "alpha": 0.025, "looks": {"count": 3}}
SPENDING = TRIAL | {"boundary": "spending-obrien-fleming"}
BOUNDARIES = [
    {"boundary": "pocock"},
    {"boundary": "obrien-fleming"},
    {"boundary": "spending-obrien-fleming"},
    {"boundary": "spending-pocock"},
    {"boundary": "spending-power", "boundary_shape": 3},
    {"boundary": "spending-hwang-shih-decani", "boundary_shape": -4},
    {"boundary": "spending-hwang-shih-decani", "boundary_shape": 0},
]
FUTILITIES = [{"z": 0.3}, {"bounds": [-0.5, 0.5]}, {"conditional_power": 0.2}, {"beta": 0.1}]
REFERENCE = [json.loads(line) for line in (DATA / "sequential.jsonl").read_text().splitlines()]


def bounds(design, **keys):
    return simlab.check(design | keys).boundaries


@pytest.mark.parametrize("row", [row for row in REFERENCE if "reject_from" in row])
def test_reference_bounds(row):
    table = bounds(row["experiment"])
    for name in {"reject_from", "accept_below"} & set(row):
        assert table[name][: len(row[name])].tolist() == pytest.approx(row[name], abs=1e-6)


@pytest.mark.parametrize(
    ("source", "quantity", "boundary"),
    [("Pocock", "z_every_look", "pocock"), ("O'Brien", "z_final_look", "obrien-fleming")],
)
def test_published_constants(source, quantity, boundary):
    rows = published(source, quantity)
    table = run(Z, n=2520 * 100, boundary=boundary, looks={"count": [row["inputs"]["looks"] for row in rows]})
    last = table.boundaries.groupby("cell", sort=False).reject_from.last()
    assert last.tolist() == pytest.approx([row["value"] for row in rows], abs=1e-6)


@examples(15)
@given(
    st.sampled_from(BOUNDARIES),
    st.sampled_from(["greater", "less", "two-sided"]),
    st.floats(0.2, 6),
    st.sets(st.integers(1, 999), max_size=8),
)
def test_alpha_is_the_whole_studys_level(boundary, alternative, sigma, sizes):
    """The backward recursion that gives the level shares nothing with the search for the bounds."""
    design = {"n": 1000, "alternative": alternative, "looks": {"at": [*sorted(sizes), 1000]}}
    row = cell(Z | boundary | design, alpha={"sigma": sigma})
    assert row["type1_error_exact"] == pytest.approx(row["alpha"], rel=1e-6)


def test_bounds_hold_where_the_nominal_p_underflows():
    first, second, _ = bounds(SPENDING, n=1e7, looks={"at": [10000, 10002]}).reject_from
    log_spent = np.log(2) + special.log_ndtr(stats.norm.ppf(0.0125) / np.sqrt([1e-3, 1.0002e-3]))
    assert first > 70
    assert special.log_ndtr(-first) == pytest.approx(log_spent[0], abs=1e-7)

    def crosses_second_alone(z):
        rho = np.sqrt(10000 / 10002)
        went_on = stats.norm.cdf(first, rho * z, np.sqrt(1 - rho**2))
        return went_on * np.exp(stats.norm.logpdf(z) - log_spent[1])

    share = integrate.quad(crosses_second_alone, second, second + 0.5)[0]
    assert share == pytest.approx(-np.expm1(log_spent[0] - log_spent[1]), rel=1e-6)


def test_a_look_that_has_almost_nothing_to_spend_gets_just_that():
    design = TRIAL | {"boundary": "spending-hwang-shih-decani", "boundary_shape": 40, "n": 1000}
    first, second = bounds(design, looks={"at": [990]}).reject_from

    def crosses_second_alone(z):
        return stats.norm.cdf(first, np.sqrt(0.99) * z, 0.1) * stats.norm.pdf(z)

    chance = integrate.quad(crosses_second_alone, second, second + 1, epsabs=0)[0]
    assert chance == pytest.approx(0.025 * (np.exp(-39.6) - np.exp(-40)), rel=1e-5, abs=0)


@pytest.mark.slow
@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_alpha_can_be_solved_for_over_its_whole_range(boundary):
    design = Z | boundary | {"alternative": "greater", "looks": {"count": 4}}
    found = simlab.calibrate(design, "alpha", at_most={"type1_error": 0.9}).summary
    assert found.alpha[0] == pytest.approx(0.9, rel=1e-5)


def test_a_z_of_45_goes_on_where_the_bound_is_70():
    design = SPENDING | {"n": 1e5, "looks": {"at": [100]}, "effect": [4.5, 8], "replicates": 200}
    assert run(design).summary.mean_n_h1.tolist() == [1e5, 100]


@pytest.mark.parametrize("n", [300, 3000, 3e6])
def test_a_t_test_has_the_nominal_p_of_z_where_that_underflows(n):
    design = SPENDING | {"n": 1000 * n, "looks": {"at": [n]}, "replicates": 2, "exact": "no"}
    z, t = (bounds(design, model=model).reject_from[0] for model in ("z", "t"))

    def relative_density(log_ratio):
        return np.exp(stats.t.logpdf(t * np.exp(log_ratio), n - 1) - stats.t.logpdf(t, n - 1) + log_ratio)

    log_tail = np.log(t * integrate.quad(relative_density, 0, 0.2, points=[0.01])[0]) + stats.t.logpdf(
        t, n - 1
    )
    assert log_tail == pytest.approx(special.log_ndtr(-z), abs=1e-5)


def test_a_t_test_holds_the_smallest_levels():
    levels = 10.0 ** -np.arange(60, 300, 17)
    design = {"model": "t", "n": [4, 6, 8, 11, 40, 1e6], "effect": 1, "bayesian": "none", "replicates": 0}
    summary = run(design, alpha=levels.tolist()).summary
    assert summary.type1_error_exact.tolist() == pytest.approx(summary.alpha.tolist(), rel=1e-6, abs=0)


def test_a_t_test_runs_with_early_cuts_past_any_number():
    design = {"model": "t", "n": 3000, "effect": 0.1, "stop_on": "frequentist", "replicates": 4000}
    results = run(design, looks={"at": [2, 3, 8, 30, 1000]}, boundary="spending-obrien-fleming")
    assert (results.boundaries.reject_from[:3] > 1e50).all()
    assert_near(results.summary.iloc[0], "type1_error", 0.05)


@pytest.mark.parametrize("futility", FUTILITIES)
def test_futility_does_not_bind_and_is_mirrored_for_less(futility):
    up, down = (
        run(SPENDING, futility=futility, **side) for side in ({}, {"alternative": "less", "effect": -0.3})
    )
    assert up.boundaries.reject_from.equals(bounds(SPENDING).reject_from)
    assert (-down.boundaries.accept_from[:2]).tolist() == pytest.approx(
        up.boundaries.accept_below[:2].tolist()
    )
    for measure in ("type1_error", "power", "accept_h0", "accept_h1", "mean_n_h0"):
        assert down.summary[measure + "_exact"][0] == pytest.approx(up.summary[measure + "_exact"][0])


@pytest.mark.parametrize("boundary", BOUNDARIES[2:])
@pytest.mark.parametrize(("looks", "beta"), [(3, 0.2), pytest.param(40, 0.01, marks=pytest.mark.slow)])
def test_beta_spending_loses_beta_under_its_own_drift(boundary, looks, beta):
    design = TRIAL | boundary | {"looks": {"count": looks}, "futility": {"beta": beta}}
    first_due = stats.norm.sf(bounds(TRIAL | boundary, looks={"count": looks}, alpha=beta).reject_from[0])
    effect = (bounds(design).accept_below[0] + stats.norm.isf(first_due)) / np.sqrt(120 / looks)
    assert cell(design, effect=effect)["power_exact"] == pytest.approx(1 - beta, abs=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        {"model": "t"},
        {"model": "two-sample-t", "test": "welch", "sd_ratio": 2, "n2": 50},
        {"model": "two-proportions", "baseline": 0.3},
        {"model": "binomial", "theta0": 0.5, "effect": 0.1},
        {"model": "poisson", "theta0": 1},
    ],
    ids=lambda model: model["model"],
)
def test_every_model_stops_at_the_nominal_p_of_z(model):
    design = SPENDING | {"futility": {"bounds": [-0.5, 0.5]}}
    results = run(design | model, replicates=2000, keep=2000, exact="no")
    draws = results.draws
    look = (draws.n // 40 - 1).to_numpy(int)
    rejects = draws.p_value <= stats.norm.sf(bounds(design).reject_from)[look]
    accepts = draws.p_value > stats.norm.sf([-0.5, 0.5, -np.inf])[look]
    counts = results.stopping.groupby("verdict", observed=True)["count"].sum()
    assert (counts["reject"], counts["accept"]) == (rejects.sum(), accepts.sum())
    assert (rejects | accepts)[look < 2].all() and rejects[look == 1].any() and accepts[look == 1].any()


@pytest.mark.parametrize("alternative", ["greater", "less"])
def test_a_model_with_no_score_reaches_the_same_verdicts(monkeypatch, alternative):
    design = SPENDING | {
        "futility": {"z": -0.3},
        "alternative": alternative,
        "replicates": 2000,
        "exact": "no",
    }
    by_cuts = run(design).stopping["count"]
    monkeypatch.setattr(MODELS["z"], "has_score", False)
    assert run(design).stopping["count"].equals(by_cuts)


def test_a_correction_is_made_before_alpha_is_shared_between_the_looks():
    design = TRIAL | {"boundary": "pocock"}
    assert cell(design, validity=0.4)["type1_error_exact"] == pytest.approx(0.01)
    for correction, level in [("sidak", 1 - 0.975**0.1), ("bonferroni", 0.0025)]:
        corrected = bounds(design, best_of=10, correction=correction, replicates=2).reject_from
        assert corrected.tolist() == pytest.approx(bounds(design, alpha=level).reject_from.tolist())


@pytest.mark.parametrize(("rule", "level"), [("tost", 0.05), ("overlap", 0.025)])
def test_a_boundary_holds_the_level_of_a_margin_rule_at_the_margin(rule, level):
    design = Z | {"frequentist": rule, "margin": 1, "null_effect": 1, "looks": {"count": 4}}
    row = cell(design, boundary="spending-pocock", stop_when="reject")
    assert row["type1_error_exact"] == pytest.approx(level, rel=1e-5)  # the far end is out of reach


def test_rope_takes_no_correction_from_validity():
    design = Z | {"bayesian": "rope", "stop_on": "bayesian", "margin": 0.1, "looks": {"count": 2}}
    design |= {"prior": {"family": "normal", "scale": 1e4}, "boundary": "pocock", "validity": 0.5}
    assert bounds(design).reject_from[0] == pytest.approx(2.178272 + 0.1 * np.sqrt(60))


def test_stop_when_accept_goes_on_past_a_rejection():
    design = Z | {"frequentist": "tost", "margin": 0.3, "effect": 0.5, "looks": {"count": 2}}
    row = cell(design, stop_when="accept", replicates=2e4)
    inside = 0.3 * np.sqrt(60) - stats.norm.isf(0.05)
    for truth, mean in [("h0", 0), ("h1", 0.5 * np.sqrt(60))]:
        mean_n = 120 - 60 * (stats.norm.cdf(inside, mean) - stats.norm.cdf(-inside, mean))
        assert row[f"mean_n_{truth}_exact"] == pytest.approx(mean_n)
        assert_near(row, f"mean_n_{truth}", mean_n)


@pytest.mark.parametrize("model", [{"model": "z"}, {"model": "two-proportions", "baseline": 0.3}])
def test_stop_when_accept_stops_for_futility_alone(model):
    stops = run(TRIAL | model, futility={"z": 0}, stop_when="accept", replicates=2000).stopping
    assert set(stops.query("n < 120 and count > 0").verdict) == {"accept"}


@pytest.mark.parametrize("side", [1, -1])
def test_stopping_for_futility_alone_leaves_all_of_alpha_to_the_last_look(side):
    design = SPENDING | {"looks": {"count": 2}, "futility": {"beta": 0.1}, "stop_when": "accept"}
    table = bounds(design, alternative="greater" if side > 0 else "less")
    critical, futile = ("reject_from", "accept_below") if side > 0 else ("reject_below", "accept_from")
    assert (side * table[critical]).tolist() == pytest.approx([np.inf, stats.norm.isf(0.025)])
    # The first bound gives the drift at which beta is spent, and there the power must be 1 - beta.
    first_beta = 2 * stats.norm.cdf(stats.norm.ppf(0.05) * np.sqrt(2))
    drift = (side * table[futile][0] - stats.norm.ppf(first_beta)) * np.sqrt(2)
    assert cell(design, effect=drift / np.sqrt(120))["power_exact"] == pytest.approx(0.9, abs=1e-6)


def test_futility_is_checked_against_the_corrected_boundary():
    design = TRIAL | {"best_of": 100, "correction": "bonferroni", "replicates": 2}
    table = bounds(design, futility={"z": 2.5})
    assert table.accept_below[0] == pytest.approx(2.5)
    assert table.reject_from[0] == pytest.approx(stats.norm.isf(0.025 / 100))
    with pytest.raises(simlab.InputError, match=r"rejects from 3\.481"):
        bounds(design, futility={"z": 3.5})


def test_fractions_follow_n():
    table = run(SPENDING, n=[90, 1001], looks={"fractions": [0.35, 0.5, 1]}).boundaries
    assert table.n.tolist() == [32, 45, 90, 350, 501, 1001]
    design = SPENDING | {"looks": {"fractions": [0.3, 0.7]}, "futility": {"bounds": [0, 0.5]}}
    del design["n"]
    n = simlab.calibrate(design, "n", at_least={"power": 0.9}).summary.n[0]
    below, enough = run(design, n=[n - 1, n]).summary.power_exact
    assert below < 0.9 <= enough


def test_a_sweep_has_the_bounds_of_its_designs_and_solves_each_once():
    design = TRIAL | {"boundary": "spending-power", "n": [120, 240], "effect": [0.1, 0.2]}
    stopping_bounds.solve.cache_clear()
    results = run(design, boundary_shape=[1, 2], alpha=[0.01, 0.02], looks={"count": [2, 3]})
    assert stopping_bounds.solve.cache_info().misses == 8
    first = results.boundaries.query("look == 1").merge(results.summary, on="cell")
    due = first.alpha * first.looks_count**-first.boundary_shape
    assert first.reject_from.tolist() == pytest.approx(stats.norm.isf(due))


@pytest.mark.parametrize("model", ["z", "t"])
def test_a_futility_bound_of_zero_is_shown_as_zero(model):
    assert bounds(SPENDING, model=model, futility={"z": 0}).accept_below.tolist() == [0, 0, np.inf]


@pytest.mark.parametrize("keys", [{"futility": {"z": 0}}, {"futility": {"beta": 0.1}, "stop_when": "accept"}])
def test_a_model_with_no_exact_values_shows_what_z_would_spend(keys):
    design = SPENDING | keys
    proportions = bounds(design, model="two-proportions", baseline=0.3, replicates=2)
    assert proportions.spent.tolist() == pytest.approx(bounds(design).spent.tolist())


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"futility": {"bounds": [0]}}, "`futility.bounds` needs one z .* give 2, not 1"),
        ({"futility": {"bounds": [0, "high"]}}, "each of `futility.bounds`"),
        ({"futility": {"z": 2.6}}, "`futility.z` accepts under z = 2.6 at look 2"),
        ({"futility": {"conditional_power": 0.999}}, "`futility.conditional_power` accepts under"),
        ({"futility": {"z": 0}, "alternative": "two-sided"}, "`futility` needs a one-sided test"),
        ({"futility": {"z": 0}, "looks": {"count": 1}}, "`futility` acts at interim looks"),
        ({"futility": {"z": 0}, "stop_when": "reject"}, "`stop_when: reject` forbids"),
        ({"futility": {"z": 0}, "frequentist": "tost", "margin": 0.1}, "`futility` does not combine"),
        ({"futility": {"z": 0, "beta": 0.1}}, "write `futility` as one of"),
        ({"futility": 0}, "write `futility` as one of"),
        ({"futility": {"beta": 0.1}, "boundary": "pocock"}, "`boundary: pocock` has none"),
        ({"futility": {"beta": 0.1}, "boundary": "constant"}, "`boundary: constant` has none"),
        ({"futility": {"beta": 0.4}, "alpha": 0.7}, "`futility.beta` must leave"),
        ({"boundary_shape": 2}, "`boundary_shape`.*spending-power"),
        ({"boundary": "spending-power"}, "`boundary_shape` is missing"),
        ({"boundary": "spending-power", "boundary_shape": -1}, "`boundary_shape` must be from"),
        ({"stop_when": "accept", "futility": {"z": 0}}, "`boundary: .*` has nothing to share out"),
        ({"stop_when": "accept"}, "never accepts: give `futility`"),
        ({"looks": {"fractions": [0.5, 0.4]}}, "`looks.fractions` must list rising"),
        ({"looks": {"fractions": [50, 100]}}, "`looks.fractions` must list rising"),
        ({"looks": {"fractions": [0.5, 0.501]}}, "`looks.fractions` leaves no observation"),
        ({"looks": {"every": 1}, "n": 10001, "replicates": 2}, "at most 10,000 `looks`"),
        ({"looks": {"at": [1e11, 1e11 + 1, 2e11, 2e11 + 1]}, "n": 1e12}, "`looks` that all but coincide"),
    ],
)
def test_what_cannot_apply_is_refused_by_name(keys, message):
    with pytest.raises(simlab.InputError, match=message):
        run(SPENDING | keys)

import numpy as np
import pytest
from scipy import integrate, optimize, stats

import simlab
from simlab.measures.verdict_rates import VERDICT_RATES
from tests.support import ROOT, assert_near, assert_same_tables, cell, command, errors_allowed, published, run


def solved(experiment, key, **goal):
    (row,) = simlab.calibrate(experiment, key, jobs=1, **goal).summary.to_dict("records")
    return row


EXACT = {"replicates": 0}
SIMULATED = {"exact": "no", "replicates": 3e5}
PEEKING = {"model": "z", "n": 2520, "effect": 0.05, "looks": {"count": 5}, "stop_on": "frequentist"}


def test_the_textbook_sample_size():
    row = solved({"model": "two-sample-t", "effect": 0.5}, "n", at_least={"power": 0.8})
    assert (row["n"], row["n2"], row["calibration_status"]) == (64, 64, "solved")
    assert_near(row, "power", 0.8014596)
    assert row["power_if_effect_smaller"] == pytest.approx(
        cell(EXACT, model="two-sample-t", n=64, effect=0.25)["power_exact"]
    )


def test_the_sample_size_for_a_bayes_factor():
    design = {
        "model": "z",
        "sigma": 2**0.5,
        "effect": {"family": "normal", "loc": 0.5, "scale": 0.1},
        "prior": {"scale": 2**0.5},
    }
    assert (
        solved(design | {"bayesian": "bayes-factor", "bf_threshold": 6}, "n", at_least={"bayes_power": 0.85})[
            "n"
        ]
        == 149
    )


def test_group_sequential_constants():
    rows = published("Pocock", "z_every_look")
    design = PEEKING | {"looks": {"count": [row["inputs"]["looks"] for row in rows]}}
    summary = simlab.calibrate(design, "alpha", at_most={"type1_error": 0.05}).summary
    assert stats.norm.isf(summary.alpha / 2) == pytest.approx([row["value"] for row in rows], abs=1e-5)


def test_false_positive_rates_of_colquhoun_and_benjamin():
    for row in published("Benjamin", "false_positive_rate") + published(
        "Colquhoun 2014", "false_discovery_rate"
    ):
        given = row["inputs"]
        shift = stats.norm.isf(given["alpha"]) + stats.norm.ppf(min(given["power"], 1 - 1e-12))
        lambda_ = 1 - given["prior_h1"] if "prior_h1" in given else 1 / (1 + given["prior_odds_h1"])
        design = EXACT | {"model": "z", "n": 1, "effect": shift, "alternative": "greater", "lambda": lambda_}
        assert solved(design, "alpha", at_most={"false_discovery_rate": row["value"]})[
            "alpha"
        ] == pytest.approx(given["alpha"], rel=1e-6)
    (row,) = published("Benjamin", "sample_size_increase")
    sizes = simlab.calibrate(
        EXACT | {"model": "z", "effect": 0.001, "alpha": [0.05, 0.005]}, "n", at_least={"power": 0.8}
    ).summary.n
    assert sizes[1] / sizes[0] - 1 == pytest.approx(row["value"], rel=1e-4)


@pytest.mark.parametrize(
    ("key", "keys", "goal"),
    [
        ("alpha", {}, {"at_most": {"false_discovery_rate": 0.02}}),
        ("alpha", {}, {"at_least": {"power": 0.9}}),
        ("bf_threshold", {"bayesian": "bayes-factor"}, {"at_most": {"bayes_type1_error": 0.001}}),
        ("posterior_threshold", {}, {"at_most": {"bayes_false_discovery_rate": 0.01}}),
        ("margin", {"frequentist": "overlap"}, {"at_most": {"type1_error": 0.001}}),
        ("effect", {"effect": None, "alternative": "less"}, {"at_least": {"power": 0.8}}),
        ("prior.scale", {}, {"at_least": {"bayes_accept_h0": 0.99}}),
        ("lambda", {}, {"at_most": {"false_discovery_rate": 0.05}}),
    ],
)
def test_any_key_is_solved_onto_its_goal(key, keys, goal):
    design = {
        k: v for k, v in (EXACT | {"model": "t", "n": 60, "effect": 0.4} | keys).items() if v is not None
    }
    value = solved(design, key, **goal)[key.replace(".", "_")]
    ((side, bound),) = goal.items()
    ((measure, target),) = bound.items()
    reached = simlab.run(design, overrides={key: value}).summary[measure + "_exact"][0]
    assert reached == pytest.approx(target, rel=1e-6)
    assert (reached <= target) == (side == "at_most")


def test_the_alpha_of_least_loss_is_where_the_likelihood_ratio_equals_the_cost():
    design = EXACT | {"model": "z", "n": [10, 100], "effect": 0.4, "alternative": "greater", "error_cost": 4}
    summary = simlab.calibrate(design, "alpha", minimize="expected_loss").summary
    shift = 0.4 * np.sqrt(summary.n)
    np.testing.assert_allclose(summary.alpha, stats.norm.sf(np.log(4) / shift + shift / 2), rtol=1e-4)


def test_the_schools_agree_at_the_alpha_of_the_bayesian_cut():
    summary = simlab.calibrate(
        EXACT | {"model": "z", "n": [10, 1e4], "effect": "prior"}, "alpha", minimize="disagreement_rate"
    ).summary
    cut = np.sqrt(np.log1p(summary.n) * (1 + 1 / summary.n))
    np.testing.assert_allclose(summary.alpha, 2 * stats.norm.sf(cut), rtol=1e-4)


def test_a_discrete_test_gets_the_n_from_which_power_stays_met():
    n = np.arange(20, 800)
    power = stats.binom.sf(stats.binom.isf(0.05, n, 0.2), n, 0.3)
    lasting = n[power < 0.8].max() + 1
    assert n[power >= 0.8].min() < lasting
    design = EXACT | {"model": "binomial", "theta0": 0.2, "effect": 0.1, "alternative": "greater"}
    assert solved(design, "n", at_least={"power": 0.8})["n"] == lasting
    simulated = solved(design | SIMULATED, "n", at_least={"power": 0.8})
    assert simulated["n"] == pytest.approx(lasting, abs=4 * simulated["n_mcse"])


def test_a_discrete_test_gets_the_least_strict_alpha():
    row = solved(
        EXACT | {"model": "binomial", "n": 50, "effect": 0.1}, "alpha", at_most={"type1_error": 0.05}
    )
    assert 0 < stats.binomtest(32, 50).pvalue - row["alpha"] < 1e-6
    assert row["type1_error_exact"] == pytest.approx(stats.binomtest(33, 50).pvalue)


def test_a_one_sided_obrien_fleming_trial_needs_no_calibration():
    design = PEEKING | {"n": 240, "effect": 0.2, "alternative": "greater", "looks": {"count": 4}}
    row = solved(design | {"boundary": "obrien-fleming"}, "alpha", at_most={"type1_error": 0.025})
    assert row["alpha"] == pytest.approx(0.025, rel=1e-5)


def test_a_flat_minimum_is_no_solution_and_the_note_gives_its_range():
    def log_bf10(t):
        """Rouder et al. (2009), equation 1, for two groups of 100."""

        def given_g(g):
            ratio = stats.t.pdf(t, 198, scale=np.sqrt(1 + 50 * g)) / stats.t.pdf(t, 198)
            return ratio * stats.invgamma.pdf(g, 0.5, scale=0.25)

        return np.log(integrate.quad(given_g, 0, np.inf)[0])

    def p_at(bf10):
        return 2 * stats.t.sf(optimize.brentq(lambda t: log_bf10(t) - np.log(bf10), 0.5, 4), 198)

    design = EXACT | {"model": "two-sample-t", "n": 100, "effect": "prior", "bayesian": "bayes-factor"}
    flat = solved(design, "alpha", minimize="disagreement_rate")
    assert (flat["calibration_status"], flat["calibration_best"]) == ("unreachable", 0)
    assert f"from {p_at(3):.4g} to {p_at(1 / 3):.4g}" in flat["calibration_note"]
    assert solved(design, "alpha", minimize="mismatch_rate")["alpha"] == pytest.approx(p_at(3), rel=1e-4)


def test_a_discrete_test_has_its_least_loss_over_a_range_of_alpha():
    row = solved(EXACT | {"model": "binomial", "n": 50, "effect": 0.1}, "alpha", minimize="expected_loss")
    low, high = (stats.binomtest(successes, 50).pvalue for successes in (30, 29))
    assert f"from {low:.4g} to {high:.4g}" in row["calibration_note"]


EQUIVALENCE = EXACT | {"model": "two-sample-t", "effect": 0, "frequentist": "tost", "margin": 0.5}


def test_an_equivalence_test_is_sized_by_its_chance_to_accept():
    assert solved(EQUIVALENCE, "n", at_least={"accept_h1": 0.9})["n"] == 88


def test_the_alpha_of_an_equivalence_test_is_not_one_whose_interval_is_inside_out():
    row = solved(EQUIVALENCE | {"model": "z", "n": 44}, "alpha", at_least={"accept_h1": 0.9})
    assert row["alpha"] == pytest.approx(stats.norm.sf(0.5 * np.sqrt(44) - stats.norm.isf(0.05)))


@pytest.mark.parametrize("measure", [rate.name for rate in VERDICT_RATES])
@pytest.mark.slow
def test_the_search_sees_each_measure_as_a_run_does(measure):
    """The search drops the rules that a goal does not need."""
    design = EQUIVALENCE | {"model": "z", "n": 200, "effect": 0.15, "margin": 0.14, "null_effect": 0.01}
    design |= {"bayesian": "bayes-factor", "bf_threshold": 2}
    if "lindley" in measure or "given_rejection" in measure:
        design |= {"frequentist": "p", "alpha": 0.3}
        del design["margin"]
    design |= {"lambda": 0.3}
    row = solved(design, "error_cost", minimize=measure)
    in_a_run = cell(design, error_cost=row["calibration_best_at"])[measure + "_exact"]
    assert 0 < in_a_run < 1
    assert row["calibration_best"] == pytest.approx(in_a_run, rel=1e-9)


@pytest.mark.parametrize("protocol", [{"best_of": 3}, {"looks": {"count": 3}, "stop_on": "bayesian"}])
@pytest.mark.parametrize("measure", ["power", "bayes_power", "false_discovery_rate", "mismatch_rate"])
def test_a_goal_is_met_exactly_under_each_protocol(protocol, measure):
    design = EXACT | {"model": "z", "n": 50, "bayesian": "bayes-factor", "alpha": 0.1} | protocol
    target = cell(design, effect=0.02)[measure + "_exact"]
    row = solved(design, "effect", at_least={measure: target}, between=(0.01, 0.04))
    assert (row["effect"], row["effect_mcse"]) == (pytest.approx(0.02, rel=1e-4), 0)


def test_a_poisson_exposure_is_not_rounded():
    design = EXACT | {"model": "poisson", "theta0": 1000, "effect": 500}
    design |= {"prior": {"family": "gamma", "a": 2, "b": 0.002}}
    exposure = solved(design, "n", at_least={"power": 0.8})["n"]
    assert solved(design, "n", at_least={"power": 0.8}, between=(0.01, 0.5))["n"] == pytest.approx(exposure)
    power = run(design, n=list(exposure * np.r_[0.9999, np.linspace(1, 2, 500)])).summary.power_exact
    assert power[0] < 0.8 <= power[1:].min()
    assert exposure < 0.05


@pytest.mark.slow
def test_a_simulated_exposure_never_sits_in_a_dip_of_the_saw():
    seeds = 25
    design = {"model": "poisson", "theta0": 2, "effect": 0.6, "prior": {"family": "gamma", "a": 2, "b": 1}}
    design |= SIMULATED | {"replicates": 2e5, "seed": range(seeds)}
    summary = simlab.calibrate(design, "n", at_least={"power": 0.8}, jobs=1).summary
    assert (summary.calibration_status == "solved").all()
    assert (summary.power >= 0.8 - errors_allowed(seeds) * summary.power_mcse).all()


@pytest.mark.slow
def test_a_simulated_size_does_not_skip_the_last_tooth():
    seeds = 12
    n = np.arange(100, 400)
    critical = stats.binom.isf(0.025, n, 0.5)
    lasting = n[stats.binom.sf(critical, n, 0.6) < 0.8].max() + 1
    design = SIMULATED | {"model": "binomial", "effect": 0.1, "replicates": 2e5, "seed": range(seeds)}
    summary = simlab.calibrate(design, "n", at_least={"power": 0.8}, jobs=1).summary
    assert ((summary.n - lasting).abs() <= errors_allowed(seeds) * summary.n_mcse).all()


def test_a_size_past_ten_billion():
    row = solved(
        EXACT | {"model": "z", "effect": 4e-6, "alternative": "greater"}, "n", at_least={"power": 0.8}
    )
    assert row["n"] == pytest.approx(((stats.norm.isf(0.05) + stats.norm.ppf(0.8)) / 4e-6) ** 2, rel=1e-8)


@pytest.mark.parametrize("model", ["z", "t", "correlation"])
def test_a_bound_that_the_level_meets_exactly_does_not_move_the_size(model):
    design, power = EXACT | {"model": model, "effect": 0.3}, {"at_least": {"power": 0.8}}
    assert (
        solved(design, "n", at_most={"type1_error": 0.05}, **power)["n"] == solved(design, "n", **power)["n"]
    )


def test_two_bounds_that_leave_a_narrow_window():
    row = solved(
        EXACT | {"model": "z", "n": 32, "effect": 0.5},
        "alpha",
        at_most={"type1_error": 0.05},
        at_least={"power": 0.8},
    )
    assert row["alpha"] == pytest.approx(0.05)


@pytest.mark.parametrize(
    ("design", "key", "goal", "why", "best"),
    [
        (
            {"effect": 0.3},
            "n",
            {"at_most": {"false_discovery_rate": 0.01}},
            "No n from 1 to 1e+12",
            0.05 / 1.05,
        ),
        (
            {"effect": 0.3},
            "n",
            {"at_least": {"power": 0.8}, "between": (10, 50)},
            "No n from 10 to 50",
            0.564116,
        ),
        ({"effect": 0.3}, "n", {"at_least": {"power": 0.8}, "between": (500, 900)}, "Every n", 1),
        ({"effect": 0.3}, "n", {"at_most": {"lindley_rate": 0.01}}, "does not stay met", 0),
        ({"effect": 0.3, "n": 9}, "alpha", {"minimize": "type1_error"}, "no minimum", 0),
        ({"effect": 0.3}, "n", {"at_most": {"expected_loss": 0.025}}, "levelled off", 0.025),
        ({"effect": 0.3}, "n", {"minimize": "expected_loss"}, "flat, at 0.025", 0.025),
        (
            {"model": "binomial", "n": 50, "effect": 0.1},
            "alpha",
            {"at_most": {"false_discovery_rate": 0.6}},
            "stops being defined",
            1 / (1 + (1.2**50 + 0.8**50) / 2),  # only 0 or 50 successes still reject
        ),
    ],
)
def test_the_end_of_a_search_is_never_a_solution(design, key, goal, why, best):
    row = solved(EXACT | {"model": "z"} | design, key, **goal)
    assert row["calibration_status"] == "unreachable"
    assert np.isnan(row[key])
    assert why in row["calibration_note"]
    assert row["calibration_best"] == pytest.approx(best, abs=1e-5)


def test_the_best_of_a_simulated_search_is_not_the_luck_of_a_few_events():
    """With no effect, half of the discoveries are false at any alpha.

    Where alpha leaves one or two discoveries and none is false, the draws cannot rule the goal out.
    """
    seeds = 12
    design = PEEKING | SIMULATED | {"effect": 0, "replicates": 1e5, "seed": range(seeds)}
    summary = simlab.calibrate(design, "alpha", at_most={"false_discovery_rate": 0.05}, jobs=1).summary
    assert (summary.calibration_status == "unreachable").all()
    assert summary.alpha.isna().all()
    is_ruled_out = summary.calibration_note.str.startswith("No alpha")
    assert is_ruled_out.sum() > seeds / 2
    assert summary.calibration_note[~is_ruled_out].str.startswith("The draws cannot tell").all()
    np.testing.assert_allclose(summary.calibration_best[is_ruled_out], 0.5, atol=0.05)


def test_a_range_is_cut_to_the_values_that_its_key_may_take():
    design, goal = EXACT | {"model": "t", "effect": 0.1}, {"at_least": {"power": 0.8}}
    assert "No n from 2 to 50" in solved(design, "n", between=(0, 50), **goal)["calibration_note"]


def test_a_range_is_cut_where_its_key_is_tied_to_another():
    design = EXACT | {"model": "binomial", "n": 3, "theta0": 0.6}
    assert "to 0.4 gives" in solved(design, "effect", at_least={"power": 0.8})["calibration_note"]


@pytest.mark.parametrize(
    ("level", "replicates"), [(0.05, 5e4), pytest.param(0.001, 5e5, marks=pytest.mark.slow)]
)
def test_simulated_solutions_scatter_around_the_truth_as_stated(level, replicates):
    seeds = 60
    design = {
        "model": "z",
        "n": 9,
        "effect": 1,
        "best_of": 2,
        "exact": "no",
        "lambda": 1,
        "replicates": replicates,
        "seed": range(seeds),
    }
    summary = simlab.calibrate(design, "alpha", at_most={"familywise_error": level}, jobs=1).summary
    distances = (summary.alpha - (1 - np.sqrt(1 - level))) / summary.alpha_mcse
    assert abs(distances.mean(skipna=False)) < 4 / np.sqrt(seeds)
    assert distances.std() == pytest.approx(1, abs=4 / np.sqrt(2 * seeds))


@pytest.mark.parametrize(
    ("design", "key", "bound"),
    [
        ({"effect": 0.2}, "n", {"lindley_rate": 0.06}),
        ({"effect": 0.2}, "n", {"disagreement_rate": 0.03}),
        ({"effect": 0.3}, "n", {"false_discovery_rate": 0.06}),
        ({"effect": 0.3, "n": 50}, "alpha", {"false_discovery_rate": 0.02}),
    ],
)
def test_humps_plateaus_and_few_events_do_not_mislead_a_simulated_search(design, key, bound):
    seeds, design = 8, design | {"model": "z"}
    exact = solved(design | EXACT, key, at_most=bound)[key]
    found = simlab.calibrate(design | SIMULATED | {"seed": range(seeds)}, key, at_most=bound, jobs=1).summary
    allowed = errors_allowed(seeds) * found[key + "_mcse"] + (key == "n")
    assert ((found[key] - exact).abs() <= allowed).all()


def test_too_few_events_give_no_solution():
    design = SIMULATED | {"model": "z", "n": 50, "effect": 0.3, "replicates": 2000}
    assert "Raise `replicates`" in solved(design, "alpha", at_most={"type1_error": 1e-5})["calibration_note"]


def test_a_narrow_hump_above_the_goal_is_not_stepped_over():
    design = EXACT | {"model": "z", "effect": 0.2}
    rates = run(design, n=range(1, 1000)).summary.set_index("n").lindley_rate_exact
    goal = 0.999 * rates.max()
    assert solved(design, "n", at_most={"lindley_rate": goal})["n"] == rates[rates > goal].index.max() + 1


def test_a_cell_is_solved_alike_alone_and_in_a_grid_and_its_goal_is_part_of_its_id():
    design = AB | {"replicates": 2e4}
    alone = solved(design, "n", at_least={"power": 0.8})
    grid = simlab.calibrate(design | {"baseline": [1e-4, 0.03]}, "n", at_least={"power": 0.8}).summary
    assert (grid.cell[1], grid.n[1]) == (alone["cell"], alone["n"])
    assert solved(design, "n", at_least={"power": 0.9})["cell"] != alone["cell"]


def test_a_search_under_precision_costs_what_its_solution_needs():
    design = PEEKING | SIMULATED | {"precision": 0.002, "replicates": 1e12}
    row = solved(design, "alpha", at_most={"type1_error": 0.05})
    assert row["replicates"] < 1e6
    assert_near(row, "type1_error", 0.05, row["type1_error_mcse"])


SEQUENTIAL_BF = {
    "model": "two-sample-t",
    "n": 200,
    "effect": 0.5,
    "looks": {"first": 20, "every": 10},
    "bayesian": "bayes-factor",
    "stop_on": "bayesian",
}
AB = {
    "model": "two-proportions",
    "baseline": 0.03,
    "effect": 0.05,
    "prior": {"family": "normal", "scale": 0.05},
}


@pytest.mark.parametrize(
    ("design", "key", "side", "measure", "target"),
    [
        (SEQUENTIAL_BF, "bf_threshold", "at_most", "bayes_type1_error", 0.02),
        (PEEKING | {"n": None}, "n", "at_least", "power", 0.9),
        (PEEKING | {"model": "binomial", "n": 100, "effect": 0.1}, "alpha", "at_most", "type1_error", 0.05),
        (AB, "n", "at_least", "power", 0.8),
        (AB | {"n": 1e5, "effect": "prior", "lambda": 0.8}, "alpha", "at_most", "false_ship_rate", 0.1),
        (
            {"model": "t", "n": 30, "effect": 0.5, "noise": {"family": "ar1", "rho": 0.3}},
            "alpha",
            "at_most",
            "type1_error",
            0.05,
        ),
    ],
)
def test_a_solved_design_meets_its_goal_when_run_afresh(design, key, side, measure, target):
    design = (
        {k: v for k, v in design.items() if v is not None}
        | SIMULATED
        | {"replicates": 2e5, "measures": [measure]}
    )
    fresh = cell(design | {key: solved(design, key, **{side: {measure: target}})[key], "seed": 99})
    error = fresh[measure + "_mcse"] * np.sqrt(2)  # the search's and this run's
    shortfall = (fresh[measure] - target) * (1 if side == "at_most" else -1)
    assert -(0.01 if design["model"] == "binomial" else 4 * error) < shortfall < 4 * error


def test_a_simulated_minimum_finds_the_exact_one():
    design = {"model": "z", "n": 50, "effect": 0.3, "replicates": 2e5}
    row = solved(design | {"noise": {"family": "ar1", "rho": 0}}, "alpha", minimize="expected_loss")
    assert row["alpha"] == pytest.approx(
        solved(design, "alpha", minimize="expected_loss")["alpha"], abs=4 * row["alpha_mcse"]
    )
    assert row["alpha_mcse"] < 0.03


def test_a_users_model_can_be_calibrated():
    simlab.load_plugin(ROOT / "experiments/welch.py")
    row = solved({"model": "welch", "n": 30, "n2": 30, "replicates": 2e4}, "effect", at_least={"power": 0.8})
    expected = optimize.brentq(lambda d: stats.nct.sf(stats.t.isf(0.025, 58), 58, d * 15**0.5) - 0.8, 0.1, 1)
    assert row["effect"] == pytest.approx(expected, abs=4 * row["effect_mcse"])


def test_the_command_shows_the_solution_its_price_and_other_worlds():
    settings = ("--set", "model=two-sample-t", "--set", "effect=0.5", "--set", "replicates=0")
    lines = command("calibrate", *settings, "--solve", "n", "--at-least", "power=80%").stdout.splitlines()
    assert lines[0] == "The goal is met at n = 64."
    assert [line.split() for line in lines[4:6]] == [["n", "power", "type1_error"], ["64", "0.8015", "0.05"]]
    assert any("0.2893" in line for line in lines)


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ({"solve": "n", "at_least": {"power": 0.8}}, "remove it from the file"),
        ({"solve": "bf_threshold", "at_least": {"power": 0.8}}, "never used"),
        ({"solve": "alpha", "at_least": {"power": 80}}, "between 0 and 1"),
        ({"solve": "alpha", "at_least": {"powr": 0.8}}, "did you mean `power`"),
        ({"solve": "alpha", "at_most": {"mean_n_h0": 5}}, "needs `looks`"),
        ({"solve": "alpha", "at_most": {"familywise_error": 0.05}}, "needs `best_of`"),
        ({"solve": "alpha", "at_most": {"sampled_posterior_null": 0.5}}, "needs `observed`"),
        ({"solve": "alpha", "at_most": {"exaggeration": -1}}, "always above 0"),
        ({"solve": "alpha"}, "minimize"),
        ({"solve": "looks.at", "at_least": {"power": 0.8}}, "cannot be 'looks.at'"),
    ],
)
def test_a_goal_that_makes_no_sense_is_named(block, message):
    with pytest.raises(simlab.InputError, match=message):
        run(model="z", n=10, effect=1, calibrate=block)


def test_precision_stops_early_and_meets_its_target_whatever_the_jobs():
    design = {"model": "z", "n": [10, 100], "effect": 0.3, "precision": 0.001, "replicates": 1e9}
    results = run(design)
    assert (
        results.summary.filter(regex="^(power|type1_error|lindley_rate|bayes_power)_mcse").max(axis=None)
        <= 0.001
    )
    assert results.summary.replicates.max() < 2.2e6
    assert_same_tables(simlab.run(design, jobs=2), results)
    assert "before their `precision`" in run(design, replicates=1e4).notes[0]


@pytest.mark.parametrize("precision", [{"relative": 0.2, "of": "type1_error"}, 3e-5])
@pytest.mark.slow
def test_precision_is_unbiased_at_a_rare_rate_and_its_intervals_cover(precision):
    seeds = 1000
    design = {"model": "z", "n": 1e6, "effect": 1, "alpha": 1e-4, "posterior_threshold": 0.001}
    summary = run(design, precision=precision, replicates=1e9, seed=range(seeds)).summary
    assert summary.type1_error.mean() == pytest.approx(1e-4, abs=4 * summary.type1_error.sem())
    covered = ((summary.type1_error - 1e-4).abs() <= 1.96 * summary.type1_error_mcse).mean()
    assert covered == pytest.approx(0.95, abs=4 * np.sqrt(0.05 * 0.95 / seeds))


@pytest.mark.parametrize("measure", ["bayes_power", "lindley_rate", "mismatch_rate", "bayes_false_ship_rate"])
@pytest.mark.parametrize("keys", [{"model": "z", "bayesian": "none"}, {"model": "poisson", "theta0": 1}])
def test_a_goal_on_a_bayesian_measure_is_refused_without_a_bayesian(keys, measure):
    study = keys | {"n": 50, "effect": 0.3}
    for goal in ({"at_least": {measure: 0.5}}, {"minimize": measure}):
        with pytest.raises(simlab.InputError, match=f"`{measure}`.*needs a Bayesian rule"):
            simlab.calibrate(study, "alpha", **goal)

"""The F and chi-square models, against reference values, mpmath, and the t and z tests."""

import json

import mpmath as mp
import numpy as np
import pytest
from scipy import integrate, stats

import simlab
from tests.support import DATA, assert_matches_exact, assert_near, cell, run

ROWS = [json.loads(line) for line in (DATA / "linear.jsonl").read_text().splitlines()]
ROWS = [row for row in ROWS if "counts" not in row.get("inputs", ())]  # test_counts.py has the others
REGRESSION = {"model": "regression", "n": 60, "tested": 3, "kept": 2}
DESIGNS = [REGRESSION, {"model": "anova", "n": 15, "groups": 4}, {"model": "chi-square", "n": 60, "df": 3}]
GAMMA = {"family": "gamma", "a": 2, "b": 6}
LOOKS = {"looks": {"count": 3}, "stop_on": "frequentist"}


def model_name(design):
    return design["model"]


@pytest.mark.parametrize("row", ROWS)
def test_the_reference_values(row):
    if "experiment" in row:
        found = cell(row["experiment"], replicates=0, bayesian="none")
        assert found["power_exact"] == pytest.approx(row["exact"]["power"], rel=1e-9)
        return
    found = simlab.evidence(**row["inputs"])
    assert found.p_value == pytest.approx(row["p_value"], rel=1e-8, abs=0)
    assert found.log_bf10 == pytest.approx(row["log_bf10"], rel=1e-6, abs=1e-6)


# Far tails


def design_with(q, nu):
    """A design with these degrees of freedom, and its statistic for each unit of Wald's."""
    if nu == np.inf:
        return {"model": "chi-square", "n": 1e12, "df": q}, 1
    return {"model": "regression", "n": nu + q + 1, "tested": q}, 1 / q


def exact_tails(wald, q, nu, noncentrality):
    """Both tails: the Poisson mixture of central ones, each from the last by a recurrence that only adds."""
    with mp.workdps(40):
        half, b, mean = mp.mpf(wald) / 2, mp.mpf(q) / 2, mp.mpf(noncentrality) / 2
        r = mp.mpf(1e25 if nu == np.inf else nu) / 2
        share = half / (half + r)
        log_first = mp.loggamma(b + r) - mp.loggamma(b + 1) - mp.loggamma(r) + b * mp.log(share)
        step, chance = mp.exp(log_first - r * mp.log1p(half / r)), mp.exp(-mean)
        steps, chances = [], []
        for j in range(int(2 * max(mean, min(half, mp.sqrt(mean * half), 4 * mean))) + 400):
            steps.append(step)
            chances.append(chance)
            step *= share * (b + r + j) / (b + j + 1)
            chance *= mean / (j + 1)
        with mp.workdps(350):
            first = mp.gammainc(b, half, regularized=True) if nu == np.inf else exact_f_tail(half, b, r)
            last = 1 - first - mp.fsum(steps) if nu < 1e3 else 0  # else the steps have died out
        upper = np.dot(chances, first + np.cumsum([0, *steps[:-1]]))
        lower = np.dot(chances, last + np.cumsum(steps[::-1])[::-1])
        return float(lower if upper > 0.5 else 1 - upper), float(upper)


def exact_f_tail(half, b, r):
    """For an even q it is a finite sum (Abramowitz and Stegun 26.6.5)."""
    share, term, total = half / (half + r), mp.exp(-r * mp.log1p(half / r)), 0
    assert b == int(b)
    for k in range(int(b)):
        total += term
        term *= share * (r + k) / (k + 1)
    return total


def tails_at(design, statistic, noncentrality):
    """Both tails, as the p-values of the one-sided tests of a margin."""
    margin = np.sqrt(noncentrality / design["n"])
    found = simlab.evidence(**design, statistic=statistic, margin=margin, bayesian="none")
    model = found.analyst.model
    with np.errstate(all="ignore"):
        return found.tost_p_value, model.one_sided_p(np.array([statistic], float), margin, upward=True)[0]


@pytest.mark.parametrize(
    ("wald", "q", "nu", "noncentrality"),
    [
        (1500, 1, np.inf, 3),
        (1700, 5, np.inf, 30),
        (2, 3, np.inf, 1200),
        (16_000, 10_000, np.inf, 200),
        (7000, 10_000, np.inf, 1500),
        (1e-6, 4, 1e6, 1),
        (1350, 2, 1e11, 0.01),
        (9, 4, 1e9, 6),
        (1500, 4, 1e11, 20),
        (30, 6, 1e6, 1300),
        (1e9, 2, 3, 50),
        (1e16, 4, 40, 600),
        (15_000, 10_000, 1e5, 100),
        (900, 20, 5000, 700),
    ],
)
def test_both_tails_keep_their_digits(wald, q, nu, noncentrality):
    design, unit = design_with(q, nu)
    expected = exact_tails(wald, q, nu, noncentrality)
    assert min(expected) > 1e-300
    assert tails_at(design, wald * unit, noncentrality) == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("noncentrality", [1e5, 1e7, 1e12])
@pytest.mark.parametrize("z", [-30, -2, 0.5, 35])
def test_the_tails_at_a_huge_noncentrality_are_those_of_z(noncentrality, z):
    design, _ = design_with(1, np.inf)
    found = tails_at(design, (np.sqrt(noncentrality) + z) ** 2, noncentrality)
    assert found == pytest.approx((stats.norm.cdf(z), stats.norm.sf(z)), rel=1e-7, abs=0)


@pytest.mark.parametrize("q", [2, 10_000])
@pytest.mark.parametrize("nu", [60, 1e4, 1e11, np.inf])
def test_p_values_and_their_statistics_reach_1e_300(q, nu):
    design, unit = design_with(q, nu)
    p = np.array([0.999, 1e-3, 1e-150, 1e-250, 1e-300])
    found = simlab.evidence(**design, p=p, bayesian="none")
    with mp.workdps(40):
        half_nu = mp.mpf(min(nu, 1e25)) / 2
        exact = [float(exact_f_tail(mp.mpf(x / unit) / 2, q / 2, half_nu)) for x in found.statistic]
    assert exact == pytest.approx(p, rel=1e-9, abs=0)
    assert found.p_value == pytest.approx(p, rel=1e-9, abs=0)


def test_the_likelihood_ratio_against_mpmath():
    rng = np.random.default_rng(1)
    for nu in [np.inf, 1, 30, 1e4, 1e11] * 8:
        q, noncentrality = int(10 ** rng.uniform(0, 4)), 10 ** rng.uniform(-3, 3.5)
        wald = (q + noncentrality) * rng.lognormal(sigma=0.7)
        design, unit = design_with(q, nu)
        prior = {"family": "point", "loc": np.sqrt(noncentrality / design["n"])}
        with mp.workdps(30):
            mean, b = mp.mpf(noncentrality) / 2, mp.mpf(q) / 2
            if nu == np.inf:
                series = mp.hyp0f1(b, mean * wald / 2, maxterms=10**5)
            else:
                series = mp.hyp1f1(b + nu / 2, b, mean * wald / (mp.mpf(wald) + nu), maxterms=10**5)
            expected = float(mp.log(series) - mean)
        found = simlab.evidence(**design, statistic=wald * unit, prior=prior)
        assert found.log_bf10 == pytest.approx(expected, rel=1e-10, abs=1e-10)


# One degree of freedom

TWINS = [  # a design, its twin, and the twin's theta for each unit of f or w
    ({"model": "regression", "n": 40, "tested": 1}, {"model": "two-sample-t", "n": 20}, 2),
    ({"model": "regression", "n": 1e12, "tested": 1}, {"model": "two-sample-t", "n": 5e11}, 2),
    ({"model": "anova", "n": 2, "groups": 2}, {"model": "two-sample-t", "n": 2}, 2),
    ({"model": "regression", "n": 13, "tested": 1}, {"model": "t", "n": 12}, np.sqrt(13 / 12)),
    ({"model": "chi-square", "n": 50, "df": 1}, {"model": "z", "n": 50}, 1),
]


@pytest.mark.parametrize("family", ["normal", "cauchy"])
@pytest.mark.parametrize(("design", "twin", "ratio"), TWINS)
def test_one_degree_of_freedom_is_the_two_sided_t_or_z_test(design, twin, ratio, family):
    t, error = np.array([0, 0.3, 2.1, 9, 30]), design["n"] ** -0.5
    own = design | {"prior": {"family": family, "scale": 3 * error, "low": 0}}
    twin = twin | {"prior": {"family": family, "scale": 3 * error * ratio}}
    found, expected = simlab.evidence(**own, statistic=t**2), simlab.evidence(**twin, statistic=t)
    assert found.p_value == pytest.approx(expected.p_value, rel=1e-9, abs=0)
    assert found.log_bf10 == pytest.approx(expected.log_bf10, rel=1e-7, abs=1e-7)
    found = cell(own, effect=2 * error, replicates=0)
    expected = cell(twin, effect=2 * error * ratio, replicates=0)
    for name in ("power", "bayes_power", "bayes_type1_error", "lindley_rate"):
        assert found[f"{name}_exact"] == pytest.approx(expected[f"{name}_exact"], rel=1e-6), name


def test_a_boundary_gives_each_look_the_p_value_of_the_two_sided_z_test():
    shared = LOOKS | {"n": 1e6, "effect": 0.003, "boundary": "obrien-fleming", "bayesian": "none"}
    shared |= {"looks": {"at": [1000, 4000, 5e5]}, "replicates": 2e4}
    z, one, five = (
        run(shared | own) for own in ({"model": "z"}, *({"model": "chi-square", "df": df} for df in (1, 5)))
    )
    assert z.boundaries.reject_from[0] > 60  # where the p-value underflows
    assert one.boundaries.reject_from.to_numpy() == pytest.approx(z.boundaries.reject_from**2, rel=1e-9)
    assert one.boundaries.spent.to_numpy() == pytest.approx(z.boundaries.spent, rel=1e-4)
    assert_near(one.summary.iloc[0], "power", z.summary.power_exact[0])
    assert five.boundaries.p_value.to_numpy() == pytest.approx(z.boundaries.p_value, rel=1e-9, abs=0)
    assert "somewhat above" in str(five.manifest)
    assert "somewhat above" not in str(one.manifest)
    assert five.boundaries.spent.isna().all()  # it spends more than the z test


# Estimates, intervals and margins


def test_the_estimate_and_its_interval():
    found = simlab.evidence(**REGRESSION, statistic=6)
    omega_squared = 3 * 5 / (3 * 5 + 60)
    assert found.estimate == pytest.approx(np.sqrt(omega_squared / (1 - omega_squared)))
    assert stats.ncf.sf(6, 3, 54, 60 * np.square(found.interval)) == pytest.approx([0.025, 0.975])


def test_a_small_statistic_leaves_the_estimate_and_the_ends_at_zero():
    found = simlab.evidence(**REGRESSION, statistic=[0, 0.01, 0.5])
    low, high = found.interval
    assert [*found.estimate, *low, *high[:2]] == [0] * 8
    assert stats.ncf.cdf(0.5, 3, 54, 60 * high[2] ** 2) == pytest.approx(0.025)


def test_the_three_ways_to_give_the_data_agree():
    for data in ({"r_squared": 0.25}, {"p": stats.f.sf(6, 3, 54)}):
        assert simlab.evidence(**REGRESSION, **data).statistic == pytest.approx(6)


def test_the_rules_with_a_margin_use_its_upper_end():
    at_margin = REGRESSION | {"null_effect": 0.3, "effect": 0, "margin": 0.3, "replicates": 0}
    tost, overlap = (cell(at_margin, frequentist=rule) for rule in ("tost", "overlap"))
    assert [tost["type1_error_exact"], tost["accept_h0_exact"]] == pytest.approx([0.05, 0.05])
    assert tost["accept_h1_exact"] == pytest.approx(stats.f.cdf(stats.ncf.ppf(0.05, 3, 54, 5.4), 3, 54))
    assert overlap["type1_error_exact"] == pytest.approx(0.025)


def test_bayes_factors_and_power_under_another_prior():
    def over_prior(f, low=0, high=8):
        return integrate.quad(lambda at: f(60 * at**2) * stats.gamma.pdf(at, 2, scale=1 / 6), low, high)[0]

    inside, outside = (
        over_prior(lambda at: stats.ncf.pdf(3, 3, 54, at), *ends) for ends in ((0, 0.2), (0.2, 3))
    )
    found = simlab.evidence(**REGRESSION, statistic=3, prior=GAMMA, margin=0.2)
    prior_odds = 1 / stats.gamma.cdf(0.2, 2, scale=1 / 6) - 1
    assert found.bf10 == pytest.approx((inside + outside) / stats.f.pdf(3, 3, 54))
    assert found.log_bf10_interval == pytest.approx(np.log(outside / inside / prior_odds))
    cut = stats.f.isf(0.05, 3, 54)
    power = over_prior(lambda at: stats.ncf.sf(cut, 3, 54, at))
    assert cell(REGRESSION, effect=GAMMA, replicates=0)["power_exact"] == pytest.approx(power)


# Sweeps


@pytest.mark.parametrize(
    ("design", "keys"),
    [
        (DESIGNS[0], {"alpha": [0.05, 0.7], "measures": ["replication_rate", "exaggeration"]}),
        (DESIGNS[1], {"best_of": 3, "measures": ["prior_conflict_rate"]}),
        (DESIGNS[2], {"effect": GAMMA, "frequentist": "tost", "bayesian": "rope", "margin": 0.3}),
    ],
)
def test_simulated_values_match_the_exact_ones(design, keys):
    assert_matches_exact(run({"effect": 0.3, "replicates": 1e5} | design | keys))


def test_the_best_of_several_is_exact_at_a_huge_statistic():
    keys = {"frequentist": "tost", "margin": 0.3, "effect": 0.300001, "bayesian": "none", "lambda": 0}
    design = REGRESSION | keys | {"n": 1e12, "replicates": 0}
    one = cell(design)["power_exact"]
    assert cell(design, best_of=2)["power_exact"] == pytest.approx(1 - (1 - one) ** 2, rel=1e-5)


@pytest.mark.parametrize("data", [{"statistic": 3}, {"p": 0.03}, {"r_squared": 0.14}, {"r_squared": 0.001}])
def test_rejection_sampling_finds_the_posterior(data):
    row = cell(REGRESSION, observed=data, replicates=1e6)
    assert row["posterior_null"] == pytest.approx(simlab.evidence(**REGRESSION, **data).posterior_null)
    assert_near(row, "sampled_posterior_null", row["posterior_null"])


def test_calibration_finds_the_size_the_effect_and_the_thresholds():
    def power(n, effect=0.3, alpha=0.05):
        return stats.ncf.sf(stats.f.isf(alpha, 30, n - 33), 30, n - 33, n * effect**2)

    def solved(key, **goal):
        design = REGRESSION | {"tested": 30, "effect": 0.3, "replicates": 0, "bayesian": "bayes-factor"}
        design.pop(key, None)
        return cell(design, calibrate={"solve": key, **(goal or {"at_least": {"power": 0.8}})})

    n = solved("n")["n"]
    assert power(n - 1) < 0.8 <= power(n)
    assert power(60, effect=solved("effect")["effect"]) == pytest.approx(0.8)
    assert power(60, alpha=solved("alpha")["alpha"]) == pytest.approx(0.8)
    at_cut = simlab.evidence(**REGRESSION | {"tested": 30}, p=0.001)
    threshold = solved("bf_threshold", at_most={"bayes_type1_error": 0.001})["bf_threshold"]
    assert threshold == pytest.approx(at_cut.bf10, rel=1e-5)


def test_a_chi_square_sweep_says_that_its_power_is_for_large_samples():
    assert "large-sample" in repr(run(DESIGNS[2], effect=0.3, replicates=0))


@pytest.mark.parametrize("design", DESIGNS, ids=model_name)
@pytest.mark.parametrize(
    ("keys", "name"),
    [
        ({"alternative": "greater"}, "alternative"),
        ({"alternative": "two-sided"}, "alternative"),
        ({"theta0": 0.1}, "theta0"),
        ({"effect": -0.1}, "effect"),
        ({"null_effect": -0.1}, "null_effect"),
        ({"effect": "5%"}, "effect"),
        ({"frequentist": "tost", "margin": "5%"}, "margin"),
        ({"prior": {"family": "normal", "scale": 1}}, "prior"),
        ({"bayesian": "directional", "posterior_threshold": 0.05}, "directional"),
        ({"bayesian": "risk", "risk_threshold": 0.05}, "risk"),
        (LOOKS | {"futility": {"z": 0}}, "futility"),
        ({"noise": {"family": "ar1", "rho": 0.5}}, "noise"),
        ({"decision": "frequentist"}, "decision"),
        *(({"measures": [name]}, name) for name in ("wrong_sign_rate", "false_ship_rate", "bayes_mean_gain")),
    ],
)
def test_what_has_no_meaning_is_refused_by_name(design, keys, name):
    with pytest.raises(simlab.InputError, match=f"`{name}`"):
        run(design | {"effect": 0.3} | keys)


def test_every_look_leaves_a_degree_of_freedom_for_the_error():
    design = REGRESSION | {"effect": 0.3, "replicates": 100}
    with pytest.raises(simlab.InputError, match=r"`tested` \+ `kept` \+ 2 = 7"):
        run(design, n=6)
    with pytest.raises(simlab.InputError, match="first look needs at least 7"):
        run(design | LOOKS, looks={"count": 10})
    assert run(design | LOOKS, looks={"every": 6}).boundaries.n[0] == 7


@pytest.mark.parametrize(
    "data", [{"statistic": -1}, {"r_squared": 1}, {"r_squared": 0.2, "p": 0.1}, {"statistic": 2, "p": 0.1}]
)
def test_impossible_data_are_refused(data):
    with pytest.raises(simlab.InputError, match=f"`{list(data)[-1]}`"):
        simlab.evidence(**REGRESSION, **data)

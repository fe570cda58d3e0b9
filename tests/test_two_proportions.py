"""Two proportions at any counts: evidence against plain integrals and sums, and sweeps against evidence."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy import optimize, special, stats

import simlab
from simlab.evaluation.plan import Plan
from simlab.numerics.batch import ignore_fp_errors
from simlab.rules.base import Rule
from simlab.spec.experiment import read_experiment
from simlab.verdicts import SCHOOLS, VERDICTS
from tests import ratio_integral
from tests.support import assert_near, cell

NORMAL = {"family": "normal", "scale": 1}
CAUCHY = {"family": "cauchy", "loc": 0.2, "scale": 0.5}


def evidence(k, n, k2, n2, prior=NORMAL, **keys):
    return simlab.evidence("two-proportions", n=n, n2=n2, successes=k, successes2=k2, prior=prior, **keys)


def every_table(n, n2):
    return np.array(np.meshgrid(np.arange(n + 1.0), np.arange(n2 + 1.0))).reshape(2, -1)


def random_table(rng, most=1e12):
    """Empty, full, nearly so or in between; of like or unlike sizes; with like or unlike rates."""
    n = round(most ** rng.random())
    n2 = round(most ** rng.random()) if rng.random() < 0.6 else n
    rate, rate2 = special.expit(rng.uniform(-1, 0.7, 2) * np.log(3 * max(n, n2)))
    return rng.binomial(n, rate), n, rng.binomial(n2, rate if rng.random() < 0.7 else rate2), n2


class Moment(stats.rv_continuous):
    def _logpdf(self, z):
        return np.log(z * z) + stats.norm.logpdf(z)

    def _cdf(self, z):
        return stats.norm.cdf(z) - z * stats.norm.pdf(z)

    def _ppf(self, q):
        return np.sign(q - 0.5) * stats.chi.ppf(np.abs(2 * q - 1), 3)


def random_prior(rng, family):
    """The keys of a prior with mass on both sides of 0 (but for two families), and SciPy's version of it."""
    scale = 10 ** rng.uniform(-4, 0.5)
    loc = scale * rng.uniform(-0.9, 0.9)
    place = {"loc": loc, "scale": scale}
    keys, prior = {
        "normal": (place, stats.norm(loc, scale)),
        "cauchy": (place, stats.cauchy(loc, scale)),
        "student-t": (place | {"df": 3}, stats.t(3, loc, scale)),
        "moment": (place, Moment()(loc, scale)),
        "uniform": ({"low": loc - scale, "high": loc + scale}, stats.uniform(loc - scale, 2 * scale)),
        "gamma": ({"a": 2, "scale": scale}, stats.gamma(2, scale=scale)),
        "point": ({"loc": loc}, loc),
    }[family]
    return {"family": family, **keys}, prior


# Bayes factors


@pytest.mark.parametrize(
    ("table", "scale", "expected"),
    [
        ((30, 3000, 0, 3000), 1, 14.801),
        ((270, 300, 25_000, 30_000), 0.1, 3.490),
        ((30, 1000, 5000, 1e5), 0.5, 3.274),
        ((300, 1e4, 25_000, 1e6), 0.2, 3.106),
    ],
)
def test_bayes_factors_where_the_estimate_is_far_from_normal(table, scale, expected):
    assert evidence(*table, NORMAL | {"scale": scale}).log_bf10 == pytest.approx(expected, abs=6e-4)


@pytest.mark.parametrize("tables", [2, pytest.param(30, marks=pytest.mark.slow)])
@pytest.mark.parametrize("family", ["normal", "cauchy", "student-t", "moment", "uniform", "gamma", "point"])
def test_the_bayes_factor_is_the_double_integral(family, tables):
    rng = np.random.default_rng([tables, *family.encode()])
    sides = {"two-sided": (-np.inf, np.inf), "greater": (0, np.inf), "less": (-np.inf, 0)}
    for _ in range(tables):
        table, (keys, prior) = random_table(rng), random_prior(rng, family)
        side = "two-sided" if family in ("gamma", "point") else str(rng.choice(list(sides)))
        expected = ratio_integral.log_bf10(*table, prior, *sides[side]) if table[0] + table[2] else 0
        rounding = 1e-15 * (table[1] + table[3])  # of the reference
        found = evidence(*table, keys, alternative=side).log_bf10
        assert found == pytest.approx(expected, rel=1e-9, abs=2e-5 + rounding), (table, keys, side)


@pytest.mark.parametrize("prior", [NORMAL, CAUCHY, {"family": "point", "loc": 2}], ids=lambda p: p["family"])
def test_no_events_are_no_evidence(prior):
    found = evidence(0, 20, 0, 2000, prior, margin=0.1)
    assert (found.bf10, found.p_value, found.estimate, found.conflict_p_value) == (1, 1, 0, 1)


def test_full_groups_have_the_likelihood_worked_by_hand():
    """With no failures, the likelihood ratio is exp(-|theta|) for each trial of the lower group."""
    found = evidence(3, 3, 5, 5, {"family": "uniform", "low": -1, "high": 1})
    assert found.bf10 == pytest.approx((-np.expm1(-3) / 3 - np.expm1(-5) / 5) / 2, rel=1e-6)


# Score tests and intervals


def test_the_score_interval_is_koopmans_published_one():
    """Koopman (1984), Biometrics 40, 513-517: 36 of 40 against 16 of 80."""
    assert np.exp(evidence(16, 80, 36, 40).interval) == pytest.approx([2.94, 7.15], abs=0.005)


def test_each_end_of_the_interval_is_where_pearsons_chi_square_is_critical():
    rng = np.random.default_rng(1)
    for k, n, k2, n2 in (random_table(rng, 1e4) for _ in range(40)):
        counts = np.array([k, n - k, k2, n2 - k2])
        for theta in filter(np.isfinite, evidence(k, n, k2, n2).interval):

            def expected(log_top, n=n, n2=n2, theta=theta):
                rate, rate2 = np.exp(log_top - max(theta, 0)), np.exp(log_top + min(theta, 0))
                return np.array([n * rate, n * (1 - rate), n2 * rate2, n2 * (1 - rate2)])

            best = optimize.minimize_scalar(
                lambda log_top, counts=counts: -counts @ np.log(expected(log_top)),
                bounds=(-20, -1e-14),
                options={"xatol": 1e-13},
            )
            fitted = expected(best.x)
            assert np.sum((counts - fitted) ** 2 / fitted) == pytest.approx(stats.chi2.isf(0.05, 1), rel=2e-3)


def test_the_interval_and_the_estimate_never_contradict_the_p_value():
    rng = np.random.default_rng(2)
    k, n, k2, n2 = np.array([random_table(rng) for _ in range(3000)], float).T
    found = evidence(k, n, k2, n2, alpha=0.1)
    low, high = found.interval
    np.testing.assert_array_equal((low > 0) | (high < 0), found.p_value < 0.1)
    np.testing.assert_array_equal(np.sign(found.estimate), np.sign(found.statistic))
    np.testing.assert_array_equal([low == -np.inf, high == np.inf], [k2 == 0, k == 0])


def test_no_events_give_an_unbounded_interval_and_no_rejection():
    found = evidence(0, 20, 0, 2000, "beta", margin=0.1)
    assert found.interval == (-np.inf, np.inf)
    assert (found.verdicts["tost"], found.verdicts["overlap"]) == ("undecided", "accept")
    assert "-inf to inf" in str(found)


# Tails


@pytest.mark.parametrize(
    ("k", "n", "k2", "n2"), [(1, 6, 2, 9), (0, 200, 3, 15), (30, 30, 19, 20), (40, 400, 30, 500)]
)
@pytest.mark.parametrize("margin", [0.1, 1.5])
def test_the_level_of_a_margin_is_the_sum_over_all_tables(k, n, k2, n2, margin):
    counts, counts2 = every_table(n, n2)
    rate = (k + k2) / (n + n2)
    masses = np.outer(*(stats.binom.pmf(np.arange(size + 1), size, rate) for size in (n2, n))).ravel()
    estimates = evidence(counts, n, counts2, n2).estimate
    for side, outside in (("greater", estimates > margin), ("less", estimates < -margin)):
        found = evidence(k, n, k2, n2, margin=margin, alternative=side).margin_alpha
        assert found == pytest.approx(masses[outside].sum(), rel=1e-8, abs=1e-300)


def test_the_level_of_a_margin_meets_the_normal_law_at_large_counts():
    error = np.sqrt(0.9 / 1e10 + 0.9 / 1e11)
    found = evidence(1e10, 1e11, 1e11, 1e12, margin=2 * error).margin_alpha
    assert found == pytest.approx(2 * stats.norm.sf(2), rel=1e-3)


def test_under_a_prior_at_the_null_the_conflict_p_value_is_fishers():
    k, k2 = every_table(4, 7)
    at_most, at_least = (
        tail(at, 11, k + k2, 7) for tail, at in ((stats.hypergeom.cdf, k2), (stats.hypergeom.sf, k2 - 1))
    )
    for prior in ({"family": "point", "loc": 1e-9}, NORMAL | {"scale": 1e-9}):
        found = evidence(k, 4, k2, 7, prior).conflict_p_value
        np.testing.assert_allclose(found, np.minimum(2 * np.minimum(at_most, at_least), 1), rtol=1e-5)


@pytest.mark.parametrize(("k", "k2"), [(0, 9), (30, 0), (3, 5), (200, 700)])
def test_for_rare_events_the_conflict_p_value_is_the_predictive_tail_given_the_total(k, k2):
    theta = np.linspace(-4, 4, 4001)
    weights, share = stats.norm.pdf(theta, 0.1, 0.3) * 0.002, special.expit(theta + np.log(2))
    tails = weights @ stats.binom.cdf(k2, k + k2, share), weights @ stats.binom.sf(k2 - 1, k + k2, share)
    found = evidence(k, 1e11, k2, 2e11, {"family": "normal", "loc": 0.1, "scale": 0.3}).conflict_p_value
    assert found == pytest.approx(min(2 * min(tails), 1), rel=1e-5)


# The rejection sampler


@pytest.mark.parametrize(
    "table", [(3, 10, 9, 12), (0, 20, 6, 30), (8, 40, 0, 40), (5, 5, 7, 7), (0, 3, 4, 4)]
)
def test_the_rejection_sampler_finds_the_posterior_of_small_tables(table):
    k, n, k2, n2 = table
    observed = {"successes": k, "successes2": k2}
    row = cell(model="two-proportions", n=n, n2=n2, prior=CAUCHY, observed=observed, window=0, keep=10)
    posterior = special.expit(-ratio_integral.log_bf10(*table, stats.cauchy(0.2, 0.5)))
    assert_near(row, "sampled_posterior_null", posterior)
    assert (row["sampled_posterior_null_exact"], row["posterior_null"]) == pytest.approx(
        [posterior] * 2, rel=1e-5
    )


def test_the_window_is_in_the_log_ratio():
    """Under H0 the treated count is beta-binomial, and 50 exp(+-0.1) holds the counts from 46 to 55."""
    observed = {"successes": 40, "successes2": 50}
    row = cell(model="two-proportions", n=200, prior=NORMAL, observed=observed, window=0.1, replicates=1e6)
    under_h0 = stats.betabinom.pmf(np.arange(46, 56), 200, 40, 161).sum()
    expected = 1e6 * 0.5 * under_h0 / row["sampled_posterior_null_exact"]
    assert abs(row["accepted"] - expected) < 4 * np.sqrt(expected)


def test_the_rejection_sampler_refuses_a_table_with_no_events():
    with pytest.raises(simlab.InputError, match="no successes at all"):
        evidence(0, 10, 0, 10, replicates=100)


# Sweeps

RULES = [
    {"frequentist": "p", "bayesian": "posterior"},
    {"frequentist": "tost", "bayesian": "rope", "margin": 0.7},
    {"frequentist": "overlap", "bayesian": "interval", "margin": 0.3},
    {"bayesian": "bayes-factor", "bf01_threshold": 2},
    {"bayesian": "bayes-factor", "alternative": "less"},
    {"bayesian": "directional", "posterior_threshold": 0.05},
]


def judge_of(design):
    (cells,) = read_experiment({"model": "two-proportions", "baseline": 0.1, "effect": 0} | design).batches
    return Plan(cells.design, cells.streams().tolist()).replicate_counter(0).simulator.classifier


@ignore_fp_errors
def assert_judged_as_evidence_does(design, x):
    judge = judge_of(design)
    found = simlab.evidence("two-proportions", **design, successes=x[0], successes2=x[1])
    for school in SCHOOLS:
        swept = np.array(VERDICTS)[judge.verdicts(school, 0, x, judge.score(0, x))]
        direct = np.array(VERDICTS)[found.judgement.chosen.of(school).judge(x)]
        assert not x[:, swept != direct].size, (design, school)


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: "-".join(map(str, rule.values())))
@pytest.mark.parametrize(
    ("n", "n2", "prior"),
    [
        (2, 104, NORMAL),
        pytest.param(10, 120, "beta", marks=pytest.mark.slow),
        pytest.param(120, 5, CAUCHY, marks=pytest.mark.slow),
        pytest.param(35, 72, NORMAL, marks=pytest.mark.slow),
    ],
)
def test_a_sweep_gives_every_table_its_direct_verdict(n, n2, prior, rule):
    assert_judged_as_evidence_does({"n": n, "n2": n2, "prior": prior} | rule, every_table(n, n2))


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: "-".join(map(str, rule.values())))
def test_a_sweep_gives_direct_verdicts_on_both_sides_of_its_cuts(rule):
    n, prior = 40_000, {"family": "normal", "loc": 0.05, "scale": 0.3}
    x = np.array(np.meshgrid([301.0, 322.0, 347.0], np.arange(100.0, 850.0))).reshape(2, -1)
    assert_judged_as_evidence_does({"n": n, "n2": n, "prior": prior} | rule, x)


@pytest.mark.parametrize(
    "rule", [RULES[1], *(pytest.param(RULES[i], marks=pytest.mark.slow) for i in (0, 2, 4))]
)
def test_a_sweep_gives_direct_verdicts_up_to_empty_and_full_groups_under_a_beta_prior(rule):
    second = np.r_[0:12, 12:989:9, 989:1001]
    x = np.array(np.meshgrid([0.0, 3.0, 420.0, 1000.0], second)).reshape(2, -1)
    assert_judged_as_evidence_does({"n": 1000, "n2": 1000, "prior": "beta"} | rule, x)


@pytest.mark.parametrize(("n", "n2", "threshold"), [(1000, 4, 30), (10, 1000, 1e4), (20, 500, 100)])
def test_a_sweep_finds_rejections_that_lie_only_near_an_empty_or_full_group(n, n2, threshold):
    rule = {"prior": "beta", "bayesian": "bayes-factor", "bf_threshold": threshold}
    assert_judged_as_evidence_does({"n": n, "n2": n2} | rule, every_table(n, n2))


def test_a_worker_solves_a_table_once_for_all_its_tasks(monkeypatch):
    sent = pickle.dumps(judge_of({"n": 5000, "prior": NORMAL, "bayesian": "bayes-factor"}))
    x, searches, search = np.array([[500.0, 500.0], [510.0, 700.0]]), [], Rule.search_cuts
    monkeypatch.setattr(Rule, "search_cuts", lambda *given: searches.append(1) or search(*given))
    for _ in range(3):
        judge = pickle.loads(sent)
        with np.errstate(all="ignore"):
            verdicts = judge.verdicts("bayesian", 0, x, judge.score(0, x))
        assert [VERDICTS[code] for code in verdicts] == ["accept", "reject"]
    assert len(searches) == 1


def test_a_sweep_gives_direct_verdicts_between_the_cuts_of_neighbouring_rates():
    """One count moves the score by 0.001 here, which is less than the cuts move from node to node."""
    design = {"n": 1e7, "n2": 1e7, "prior": NORMAL | {"scale": 0.01}, "bayesian": "bayes-factor"}
    x = np.array(np.meshgrid([299_000.0, 301_000.0, 303_000.0], np.arange(296_500.0, 305_500.0)))
    assert_judged_as_evidence_does(design, x.reshape(2, -1))


@pytest.mark.parametrize(("n", "n2"), [pytest.param(4, 110, marks=pytest.mark.slow), (30_000, 20_000)])
def test_a_sweep_finds_the_conflicts_that_evidence_does(n, n2):
    design = {"n": n, "n2": n2, "prior": NORMAL | {"scale": 0.1}}
    x = every_table(n, n2) if n < 100 else every_table(2, 300) + np.array([[400], [130]])
    expected = evidence(x[0], n, x[1], n2, design["prior"]).conflict_p_value <= 0.05
    assert 0 < expected.mean() < 1
    judge = judge_of(design | {"measures": ["prior_conflict_rate"]})
    verdicts = ignore_fp_errors(judge.conflict.verdicts)(0, x, judge.score(0, x))
    np.testing.assert_array_equal(np.array(VERDICTS)[verdicts] == "reject", expected)


def test_the_power_of_a_small_lopsided_design_is_the_sum_over_its_tables():
    keys = {"prior": "beta", "frequentist": "overlap", "margin": 0.3}
    k, k2 = every_table(20, 200)
    masses = stats.binom.pmf(k, 20, 0.05) * stats.binom.pmf(k2, 200, 0.05 * np.exp(2.3026))
    k, k2, masses = (values[masses > 1e-9] for values in (k, k2, masses))
    row = cell(keys, model="two-proportions", n=20, n2=200, baseline=0.05, effect=2.3026, replicates=1e5)
    assert_near(row, "power", masses[evidence(k, 20, k2, 200, **keys).frequentist == "reject"].sum())


@pytest.mark.parametrize("effect", [-3, -5])
def test_an_effect_that_leaves_almost_no_events_is_found(effect):
    design = {"model": "two-proportions", "n": 3000, "baseline": 0.01, "prior": NORMAL, "replicates": 2e4}
    assert cell(design, effect=effect, bayesian="bayes-factor", bf_threshold=10)["bayes_power"] > 0.999


def test_evidence_on_two_proportions_does_not_load_their_kernels():
    program = (
        "import sys, simlab\n"
        "prior = {'family': 'normal', 'scale': 0.2}\n"
        "print(simlab.evidence('two-proportions', n=100, successes=10, successes2=20, prior=prior))\n"
        "print('numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).endswith("\nFalse\n")

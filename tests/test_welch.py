"""Two means with unequal variances: `test`, `sd_ratio` and `ratio`."""

import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import simlab
from simlab.models.two_sample_t.welch import Welch
from tests import naive, welch_integral
from tests.support import assert_near, cell, run

MODEL = "two-sample-t"
UNSOUND = {"n": 10, "n2": 60, "mean": 12.4, "mean2": 10, "sd": 6, "sd2": 2}
SWEEP = {"model": MODEL, "test": "welch", "n": 12, "n2": 40, "sd_ratio": 3, "effect": 0.8}
slow = pytest.mark.slow


def welch(**keys):
    return simlab.evidence(MODEL, test="welch", **keys)


def random_studies(count, largest, farthest_t, seed=1):
    rng = np.random.default_rng(seed)
    n, n2 = np.round(np.exp(rng.uniform(np.log(2), np.log(largest), (2, count))))
    sd, sd2 = np.exp(rng.uniform(-1.5, 1.5, (2, count)))
    mean = rng.uniform(-farthest_t, farthest_t, count) * np.sqrt(sd**2 / n + sd2**2 / n2)
    return {"n": n, "n2": n2, "mean": mean, "mean2": 0, "sd": sd, "sd2": sd2}


def raw_groups(rng, count, n, n2, sd_ratio, effect, **noise):
    first = sd_ratio * naive.errors(rng, (count, n), **noise) + effect * np.sqrt((sd_ratio**2 + 1) / 2)
    return first, naive.errors(rng, (count, n2), **noise)


# Data in hand


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
def test_p_value_is_scipys(alternative):
    data = random_studies(300, 1e6, 12)
    groups = data["mean"] - 0.1, data["sd"], data["n"], 0, data["sd2"], data["n2"]
    expected = stats.ttest_ind_from_stats(*groups, equal_var=False, alternative=alternative)
    found = welch(**data, alternative=alternative, theta0=0.1)
    assert found.statistic == pytest.approx(expected.statistic, rel=1e-10)
    assert found.p_value == pytest.approx(expected.pvalue, rel=1e-9, abs=1e-300)
    pooled = simlab.evidence(MODEL, **data, alternative=alternative, theta0=0.1)
    assert pooled.welch_p_value == pytest.approx(expected.pvalue, rel=1e-9, abs=1e-300)


def test_interval_of_the_difference_is_scipys():
    (first,), (second,) = raw_groups(np.random.default_rng(1), 1, 7, 30, 3, 0.5)
    expected = stats.ttest_ind(first, second, equal_var=False).confidence_interval(0.9)
    found = welch(data=first, data2=second, alpha=0.1)
    assert found.difference_interval == pytest.approx(tuple(expected), rel=1e-10)
    sd = np.sqrt((first.var(ddof=1) + second.var(ddof=1)) / 2)
    assert found.estimate == pytest.approx((first.mean() - second.mean()) / sd)


def test_interval_of_the_lift_reaches_0_at_welchs_p_value():
    low, _ = welch(**UNSOUND, alpha=welch(**UNSOUND).p_value).lift_interval
    assert low == pytest.approx(0, abs=1e-10)


def test_interval_of_d_leaves_out_0_just_when_the_test_rejects():
    found = welch(**random_studies(60, 300, 4))
    low, high = found.interval
    assert np.array_equal((low > 0) | (high < 0), found.p_value < 0.05)


@slow
@pytest.mark.parametrize(
    ("n", "n2", "sd_ratio", "effect"), [(10, 60, 3, 1), (10, 60, 0.4, 2), (8, 8, 3, 1), (40, 400, 1, 3)]
)
def test_interval_of_d_covers_the_truth(n, n2, sd_ratio, effect):
    first, second = raw_groups(np.random.default_rng(1), 3000, n, n2, sd_ratio, effect)
    sds = {"sd": first.std(axis=1, ddof=1), "sd2": second.std(axis=1, ddof=1)}
    low, high = welch(n=n, n2=n2, mean=first.mean(axis=1), mean2=second.mean(axis=1), **sds).interval
    assert np.mean((low < effect) & (effect < high)) == pytest.approx(0.95, abs=4 * np.sqrt(0.0475 / 3000))


@pytest.mark.parametrize("count", [6, pytest.param(100, marks=slow)])
def test_bayes_factor_is_the_integral_over_both_variances(count):
    data = random_studies(count, 400, 8)
    rows = list(zip(*(data[key] for key in ("n", "n2", "mean", "sd", "sd2")), strict=True))
    expected = [welch_integral.under_cauchy(*row) for row in rows]
    assert welch(**data).log_bf10 == pytest.approx(expected, abs=1e-5)
    expected = [welch_integral.under_normal(*row, loc=0.4, scale=0.3) for row in rows]
    found = welch(**data, prior={"family": "normal", "loc": 0.4, "scale": 0.3})
    assert found.log_bf10 == pytest.approx(expected, abs=1e-5)


def test_both_sides_average_to_the_two_sided_bayes_factor():
    data = random_studies(8, 400, 5)
    greater, less = (welch(**data, alternative=side).bf10 for side in ("greater", "less"))
    assert (greater + less) / 2 == pytest.approx(welch(**data).bf10, rel=1e-5)


@pytest.mark.parametrize("n", [1e7, 1e12])
def test_large_equal_groups_give_students_bayes_factor(n):
    data = {"n": n, "mean": np.array([0, 2, 30]) * np.sqrt(2 / n), "mean2": 0, "sd": 1, "sd2": 1}
    assert welch(**data).log_bf10 == pytest.approx(simlab.evidence(MODEL, **data).log_bf10, abs=1e-4)


def test_a_flat_group_leaves_a_test_of_the_other():
    found = welch(n=8, n2=5, mean=1, mean2=0, sd=2, sd2=0)
    alone = simlab.evidence("t", n=8, mean=1, sd=2, prior_scale=0.5)  # d is over sd / sqrt 2
    assert (found.p_value, found.log_bf10) == pytest.approx((alone.p_value, alone.log_bf10), abs=1e-5)


def test_a_single_study_asks_where_students_test_is_unsound():
    with pytest.raises(simlab.InputError, match=r"--test welch.*--test student"):
        simlab.evidence(MODEL, **UNSOUND)
    student = simlab.evidence(MODEL, **UNSOUND, test="student")
    assert (student.p_value, student.welch_p_value) == pytest.approx((0.0169, 0.2406), abs=1e-4)
    assert student.student_is_unsound is True
    assert "Welch's p-value" in repr(student)


@pytest.mark.parametrize("change", [{"n2": 10}, {"n2": 12}, {"sd": 2.2}, {"n": 45, "sd": 2.5}])
def test_near_equal_sizes_or_sds_are_not_asked_about(change):
    assert simlab.evidence(MODEL, **UNSOUND | change).student_is_unsound is False


def test_arrays_get_a_flag_for_each_row():
    found = simlab.evidence(MODEL, **UNSOUND | {"sd": [2, 6, 0.5]})
    assert found.student_is_unsound.tolist() == [False, True, True]
    assert [(caution.key, caution.row) for caution in found.cautions] == [("test", 1)]
    assert simlab.evidence(MODEL, **UNSOUND | {"sd": [6]}).student_is_unsound.tolist() == [True]
    assert simlab.evidence(MODEL, n=10, statistic=2).welch_p_value is None


def test_the_question_gives_the_real_level():
    first, second = raw_groups(np.random.default_rng(1), 20_000, 10, 60, 3, 0)
    level = np.mean(stats.ttest_ind(first, second, axis=1).pvalue <= 0.05)
    assert level == pytest.approx(0.32, abs=0.015)
    with pytest.raises(simlab.InputError, match="about 32%"):
        simlab.evidence(MODEL, **UNSOUND)


# Sweeps


def test_the_quick_score_has_welchs_p_value():
    rng = np.random.default_rng(1)
    n, n2 = np.round(np.exp(rng.uniform(np.log(2), np.log(1e9), (2, 20_000))))
    x = np.array([np.sinh(rng.uniform(-4, 4, n.size)), rng.normal(0, 3, n.size)])
    model = Welch(n=n, n2=n2)
    with np.errstate(all="ignore"):
        score = model.score_at(np.arange(n.size), x)
    expected = stats.t.isf(stats.norm.sf(np.abs(score)), model.df(x))
    assert np.copysign(expected, score) == pytest.approx(x[0], rel=1e-8)


@pytest.mark.parametrize("noise", [{}, {"family": "lognormal", "scale": 1.0}])
@pytest.mark.parametrize("test", ["student", "welch"])
def test_sweeps_match_raw_data(test, noise):
    row = cell(SWEEP, test=test, bayesian="none", replicates=60_000, **({"noise": noise} if noise else {}))
    rng = np.random.default_rng(1)
    for measure, effect in (("type1_error", 0), ("power", 0.8)):
        groups = raw_groups(rng, 20_000, 12, 40, 3, effect, **noise)
        rejected = stats.ttest_ind(*groups, axis=1, equal_var=test == "student").pvalue <= 0.05
        assert_near(row, measure, *naive.mean_and_error(rejected))
    assert np.isnan(row.get("power_exact", np.nan))


@pytest.mark.parametrize("test", ["student", "welch"])
def test_looks_match_raw_data(test):
    looks = {"looks": {"at": [6, 7, 12, 24]}, "stop_on": "frequentist"}
    row = cell(SWEEP | looks, test=test, n=24, n2=48, bayesian="none", replicates=60_000)
    first, second = raw_groups(np.random.default_rng(1), 20_000, 24, 48, 3, 0.8)
    ended, rejected = np.full(len(first), 24.0), np.zeros(len(first), bool)
    for n in (24, 12, 7, 6):
        p = stats.ttest_ind(first[:, :n], second[:, : 2 * n], axis=1, equal_var=test == "student").pvalue
        ended[p <= 0.05], rejected[p <= 0.05] = n, True
    assert_near(row, "power", *naive.mean_and_error(rejected))
    assert_near(row, "mean_n_h1", *naive.mean_and_error(ended))


@slow
def test_the_bayesian_side_matches_raw_data():
    row = cell(SWEEP, bayesian="bayes-factor", replicates=200_000)
    first, second = raw_groups(np.random.default_rng(1), 10_000, 12, 40, 3, 0.8)
    sds = {"sd": first.std(axis=1, ddof=1), "sd2": second.std(axis=1, ddof=1)}
    found = welch(n=12, n2=40, mean=first.mean(axis=1), mean2=second.mean(axis=1), **sds)
    assert_near(row, "bayes_power", *naive.mean_and_error(found.bf10 >= 3))


def test_only_equal_sds_have_exact_values():
    summary = run(SWEEP, test="student", sd_ratio=[1, 2], replicates=2000).summary
    assert summary.power_exact.isna().tolist() == [False, True]
    assert summary.power[0] == cell(model=MODEL, n=12, n2=40, effect=0.8, replicates=2000)["power"]


@pytest.mark.parametrize(
    ("keys", "threshold"),
    [
        ({"replicates": 3000}, 3),
        pytest.param({"n": 22, "n2": 26, "sd_ratio": 1, "replicates": 20_000}, 3.3, marks=slow),
        pytest.param({"best_of": 3, "looks": {"at": [6, 12]}, "stop_on": "bayesian"}, 2, marks=slow),
        # Here BF10 falls again at a large t.
        pytest.param(
            {"n": 3, "n2": 100, "sd_ratio": 0.1, "effect": 2.5, "prior": {"family": "normal", "scale": 0.3}},
            3,
            marks=slow,
        ),
    ],
)
def test_each_replicate_gets_its_direct_verdict(keys, threshold):
    experiment = SWEEP | {"bayesian": "bayes-factor", "bf_threshold": threshold, "replicates": 3000} | keys
    results = run(experiment, keep=experiment["replicates"])
    draws, counts = results.draws, results.verdicts.groupby("bayesian", observed=False)["count"].sum()
    assert counts["reject"] == np.sum(draws.log_bf10 >= np.log(threshold))
    assert counts["accept"] == np.sum(draws.log_bf10 <= -np.log(threshold))
    rejected = results.verdicts.query("frequentist == 'reject'")["count"].sum()
    assert rejected == np.sum(draws.p_value <= 0.05)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"replicates": 0}, "exact values"),
        ({"test": "student", "replicates": 0}, "exact values"),
        ({"measures": ["prior_conflict_rate"]}, "does not combine with .*test: welch"),
        ({"ratio": 2}, "`ratio` and `n2`"),
    ],
)
def test_what_does_not_combine_is_refused(keys, message):
    with pytest.raises(simlab.InputError, match=message):
        run(SWEEP | keys)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"n": 10, "statistic": 2}, "both sds"),
        (UNSOUND | {"sd_ratio": 2}, "sd_ratio"),
        (UNSOUND | {"replicates": 1000}, "does not combine with .*test: welch"),
    ],
)
def test_evidence_refuses_what_has_no_effect(keys, message):
    with pytest.raises(simlab.InputError, match=message):
        welch(**keys)


# The ratio of the sizes


@pytest.mark.parametrize(
    "data", [{"model": MODEL, "statistic": 1}, {"model": "two-proportions", "successes": 1, "successes2": 1}]
)
def test_ratio_is_rounded_up_as_in_decimal(data):
    sizes, hundredths = [10, 50, 100, 110, 12_345, 10**11], range(20, 400)
    found = simlab.evidence(**data, n=np.c_[sizes], ratio=np.array(hundredths) / 100, bayesian="none")
    expected = [[math.ceil(Fraction(k, 100) * n) for k in hundredths] for n in sizes]
    assert found.to_dict()["inputs"]["n2"].tolist() == expected


def test_ratio_holds_while_n_is_solved():
    goal = {"solve": "n", "at_least": {"power": 0.8}}
    row = cell(model=MODEL, ratio=0.4, effect=0.5, calibrate=goal, replicates=0)

    def power(n):
        n2 = math.ceil(Fraction(2, 5) * n)
        critical, law = stats.t.isf(0.025, n + n2 - 2), stats.nct(n + n2 - 2, 0.5 / np.sqrt(1 / n + 1 / n2))
        return law.sf(critical) + law.cdf(-critical)

    n = int(row["n"])
    assert row["n2"] == math.ceil(Fraction(2, 5) * n)
    assert power(n - 1) < 0.8 <= power(n)

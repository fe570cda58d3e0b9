"""`simlab.evidence` against the reference values, and its invariants."""

import json

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import special, stats

import simlab
from tests.support import DATA, command, examples, published, worked

KEY = [json.loads(line) for line in (DATA / "evidence.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("row", KEY, ids=lambda row: f"{row['inputs']['model']}-{row['inputs']['n']}")
def test_the_key(row):
    found, tolerance = simlab.evidence(**row["inputs"]), 1e-5 if row["inputs"]["n"] >= 1e8 else 1e-6
    assert found.p_value == pytest.approx(row["p_value"], rel=1e-6, abs=1e-300)
    assert found.log_bf10 == pytest.approx(row["log_bf10"], rel=tolerance, abs=tolerance)


def coin(given, **keys):
    return simlab.evidence("binomial", n=given["n"], successes=given["k"], theta0=given["p0"], **keys)


def normal_mean(given, **keys):
    data = (
        {"mean": given["xbar"]}
        if "xbar" in given
        else {"statistic": given["t"]}
        if "t" in given
        else {"p": given["p"]}
    )
    return simlab.evidence(
        "z",
        n=given["n"],
        prior={"scale": given.get("tau", 1)},
        lambda_=given.get("lambda", 0.5),
        **data,
        **keys,
    )


def textbook(given):
    return simlab.evidence(
        "t", n=given["n"], mean=given["xbar"], sd=given["s"], theta0=given["mu0"], alternative="greater"
    )


def letters(given, count):
    return 1 - simlab.evidence(
        "binomial", n=count, successes=count, theta0=given["false_positive"],
        prior={"family": "point", "loc": given["sensitivity"]}, lambda_=1 - given["prior"],
    ).posterior_null  # fmt: skip


def esp(given):
    return coin({"k": 52263471, "p0": 0.5} | given, margin=given["halfwidth"], alpha=0.01, test="normal")


def conflict(given):
    return simlab.evidence(
        "z", n=given["n"], mean=given["ybar"], prior={"scale": given["v"] ** 0.5}
    ).conflict_p_value


WORKED = {
    "p_two_sided_exact": lambda g: coin(g).p_value,
    "p_two_sided_normal": lambda g: coin(g, test="normal").p_value,
    "p_two_sided_exact_doubled": lambda g: 2 * coin(g, alternative="greater").p_value,
    "z": lambda g: coin(g, test="normal").statistic,
    "bf01_uniform": lambda g: coin(g).bf01,
    "posterior_h0_uniform": lambda g: coin(g).posterior_null,
    "ci99_lower": lambda g: coin(g, alpha=0.01).interval[0],
    "ci99_upper": lambda g: coin(g, alpha=0.01).interval[1],
    "alpha_at_range_edge": lambda g: esp(g).margin_alpha,
    "ci99_overlaps_range": lambda g: esp(g).verdicts["overlap"] == "accept",
    "ci99_inside_range": lambda g: esp(g).verdicts["tost"] == "accept",
    "bf01": lambda g: normal_mean(g).bf01,
    "posterior_h0": lambda g: normal_mean(g).posterior_null,
    "posterior_h0_point": lambda g: normal_mean(g).posterior_null,
    "p_two_sided": lambda g: normal_mean(g).p_value,
    "lambda_break_even": lambda g: normal_mean(g).lambda_flip,
    "t": lambda g: textbook(g).statistic,
    "p_one_sided_t": lambda g: textbook(g).p_value,
    "posterior_one_letter": lambda g: letters(g, 1),
    "posterior_two_letters": lambda g: letters(g, 2),
    "posterior_two_letters_rounded_prior": lambda g: letters(g, 1),
    "p_conflict_two_sided": conflict,
    "beta_binomial_upper_tail": lambda g: (
        coin(g | {"p0": 0.5}, prior={"a": g["a"], "b": g["b"]}).conflict_p_value / 2
    ),
}


@pytest.mark.parametrize("quantity", WORKED)
def test_worked_examples(quantity):
    for row in worked("", quantity):
        tolerance = 1e-5 if quantity == "alpha_at_range_edge" else 1e-8
        assert float(WORKED[quantity](row["inputs"])) == pytest.approx(row["value"], rel=tolerance, abs=0)


def test_the_esp_data_are_significant_and_yet_negligible():
    found = esp({"n": 104490000, "halfwidth": 0.0005})
    assert [found.verdicts[rule] for rule in ("p", "overlap", "tost")] == ["reject", "accept", "accept"]


def test_published_posteriors_and_bounds():
    for row in published("Berger & Sellke", "posterior_h0"):
        assert normal_mean(row["inputs"]).posterior_null == pytest.approx(row["value"], rel=1e-8)
    for row in published("Sellke, Bayarri", table="calibration"):
        found = normal_mean(row["inputs"] | {"n": 1})
        assert (
            found.min_bf01 if row["quantity"] == "min_bf01" else found.min_posterior_null
        ) == pytest.approx(row["value"])
    for row in published("Rouder"):
        given = row["inputs"]
        found = simlab.evidence("t", n=given["n"], statistic=given.get("t", row["value"]), prior={"scale": 1})
        assert found.bf01 == pytest.approx(given.get("bf01", row["value"]), rel=1e-7)
    for row in published("Lindley 1957"):
        flat = {"family": "uniform", "low": -50, "high": 50}  # of density 1 / 100
        found = simlab.evidence("z", n=row["inputs"]["n"], statistic=1.96, prior=flat)
        assert 1 / (1 + 100 * found.bf10) == pytest.approx(row["value"], rel=1e-8)


sizes = st.floats(np.log(3), np.log(1e10)).map(lambda v: float(np.floor(np.exp(v) + 1e-6))) | st.sampled_from(
    [3.0, 1e10]
)
statistics = st.floats(-1000, 1000) | st.floats(-6, 6)
scales = st.floats(-3, 2).map(lambda power: 10**power)
LAWS = {"normal": stats.norm, "cauchy": stats.cauchy, "student-t": stats.t(3).dist, "moment": None}


def assert_sides_average(keys, above):
    both, greater, less = (
        simlab.evidence(**keys, alternative=side) for side in ("two-sided", "greater", "less")
    )
    logs = [both.log_bf10, greater.log_bf10, less.log_bf10]
    assert np.isfinite([*logs, both.p_value, greater.p_value, less.p_value, both.posterior_null]).all()
    has_empty_group = keys["model"] == "two-proportions" and 0 in (keys["successes"], keys["successes2"])
    assert np.isfinite(both.interval).all() != has_empty_group
    assert 0 <= both.p_value <= 1
    assert special.logsumexp(logs[1:], b=[above, 1 - above]) == pytest.approx(logs[0], rel=1e-8, abs=1e-7)


@examples(120)
@given(
    st.sampled_from(["z", "t", "two-sample-t"]),
    sizes,
    statistics,
    st.sampled_from(list(LAWS)),
    scales,
    st.sampled_from([0, 0.7]),
)
@example("t", 3.0, 21.3, "moment", 19.4, 0.7)
@example("t", 3.0, 800.0, "moment", 5.5, 0)
def test_one_sided_bayes_factors_of_means_average_to_the_two_sided(model, n, statistic, family, scale, shift):
    prior = {"family": family, "scale": scale, "loc": shift * scale} | (
        {"df": 3} if family == "student-t" else {}
    )
    above = {"normal": stats.norm.cdf, "cauchy": stats.cauchy.cdf, "student-t": stats.t(3).cdf}.get(family)
    above = above(shift) if above else 0.5 + stats.maxwell.cdf(shift) / 2
    assert_sides_average({"model": model, "n": n - 1, "statistic": statistic, "prior": prior}, above)


@examples(40)
@given(sizes, statistics)
def test_one_sided_bayes_factors_of_a_correlation_average_to_the_two_sided(n, statistic):
    assert_sides_average({"model": "correlation", "n": n, "statistic": statistic}, 0.5)


@examples(60)
@given(sizes, statistics, st.floats(0.001, 0.999), st.sampled_from([0.5, 1, 4]), st.booleans())
def test_one_sided_bayes_factors_of_counts_average_to_the_two_sided(n, z, theta0, a, binomial):
    count = max(round(n * theta0 + z * np.sqrt(n * theta0)), 0)
    if binomial:
        keys, law = (
            {"model": "binomial", "successes": min(count, n), "prior": {"a": a, "b": 1}},
            stats.beta(a, 1),
        )
    else:
        keys, law = (
            {"model": "poisson", "count": count, "prior": {"family": "gamma", "a": a, "b": 2}},
            stats.gamma(a, scale=0.5),
        )
    if 1e-6 < law.sf(theta0) < 1 - 1e-6:
        assert_sides_average(keys | {"n": n, "theta0": theta0}, law.sf(theta0))


@examples(15)
@given(sizes, st.floats(0, 1), st.floats(-40, 40))
def test_one_sided_bayes_factors_of_two_rates_average_to_the_two_sided(n, rate, z):
    first = round(n * rate)
    second = np.clip(round(first + z * np.sqrt(first * (1 - rate) + 1)), 0, n)
    assert_sides_average(
        {"model": "two-proportions", "n": n, "successes": first, "successes2": second, "prior": "beta"}, 0.5
    )


@examples(60)
@given(
    st.integers(1, 3000),
    st.floats(0, 1),
    st.sampled_from([0.5, 0.2, 0.03, 0.999]),
    st.sampled_from(["two-sided", "less", "greater"]),
)
def test_exact_binomial_tests_and_intervals_follow_scipy(n, share, theta0, alternative):
    k = round(n * share)
    found = simlab.evidence("binomial", n=n, successes=k, theta0=theta0, alternative=alternative)
    assert found.p_value == pytest.approx(
        stats.binomtest(k, n, theta0, alternative).pvalue, rel=1e-9, abs=1e-280
    )
    assert found.interval == pytest.approx(stats.binomtest(k, n).proportion_ci(), abs=1e-10)


def test_the_interval_of_d_inverts_the_noncentral_t():
    low, high = simlab.evidence("t", n=9, statistic=2.5).interval
    assert [stats.nct.sf(2.5, 8, 3 * low), stats.nct.cdf(2.5, 8, 3 * high)] == pytest.approx([0.025, 0.025])


@pytest.mark.parametrize(
    "keys",
    [
        {"model": "z", "n": 10, "mean": 0.75},
        {"model": "t", "n": 400, "statistic": 2.2, "alternative": "greater"},
        {"model": "two-sample-t", "n": 50, "statistic": 3, "bayesian": "bayes-factor"},
    ],
)
def test_the_verdict_flips_where_it_is_said_to(keys):
    found = simlab.evidence(**keys)
    assert (
        len(
            set(
                simlab.evidence(
                    **keys, prior={"scale": found.prior_scale_flip * np.array([0.9999, 1.0001])}
                ).bayesian
            )
        )
        == 2
    )
    around = simlab.evidence(**keys, lambda_=found.lambda_flip + np.array([-1e-6, 1e-6]))
    assert around.verdicts["posterior"].tolist() == ["reject", "accept"]


def test_no_prior_scale_rescues_a_weak_result():
    assert np.isnan(simlab.evidence("t", n=30, statistic=0.5).prior_scale_flip)


def test_arrays_broadcast_and_equal_single_calls():
    n, t = np.array([[5], [500]]), np.array([-3, 0, 2.5])
    found = simlab.evidence(
        "t", n=n, statistic=t, alternative="less", prior={"scale": [0.5, 1, 2]}, margin=0.1
    )
    one = simlab.evidence("t", n=500, statistic=-3, alternative="less", prior={"scale": 0.5}, margin=0.1)
    for name in (
        "p_value",
        "log_bf10",
        "posterior_null",
        "conflict_p_value",
        "prior_scale_flip",
        "log_bf10_interval",
    ):
        assert getattr(found, name).shape == (2, 3)
        assert getattr(found, name)[1, 0] == pytest.approx(getattr(one, name), rel=1e-9)
    assert found.verdicts["rope"][1, 0] == one.verdicts["rope"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model": "t", "n": 1, "statistic": 2}, "from 2"),
        ({"model": "t", "n": 9, "mean": 2, "sd": 0}, "vary"),
        ({"model": "t", "n": 9, "mean": 2}, "`sd` is missing"),
        ({"model": "t", "n": 9, "statistic": [1, np.inf]}, "row 1: `statistic`"),
        ({"model": "t", "n": 9, "statistic": 2, "sigma": 2}, "never used"),
        ({"model": "z", "n": 9, "mean": 2, "statistic": 1}, "never used"),
        ({"model": "z", "n": 9, "p": 0.04, "prior": {"loc": 1}}, "which way"),
        ({"model": "z", "n": 9, "maen": 2}, "did you mean `mean`"),
        ({"model": "binomial", "n": 9, "successes": 10}, "more than the 9 trials"),
        ({"model": "correlation", "n": 9, "r": 1}, "ends excluded"),
        (
            {"model": "correlation", "n": 9, "r": 0.1, "prior": {"family": "cauchy", "scale": 1}},
            "past its limits",
        ),
    ],
)
def test_bad_input_is_named(keys, message):
    with pytest.raises(simlab.InputError, match=message):
        simlab.evidence(**keys)


def test_the_command_explains_the_paradox_and_serves_scripts():
    arguments = ("evidence", "z", "--n", "10", "--mean", "0.75", "--prior-scale", "10")
    text = command(*arguments).stdout
    assert "BF10 = 0.5248, BF01 = 1.905" in text
    assert "Jeffreys-Lindley paradox" in text
    found = json.loads(command(*arguments, "--lambda", "0.3", "--replicates", "1e7", "--json").stdout)
    assert found["posterior_null"] == pytest.approx(0.449519875698)
    assert found["sampled_posterior_null"] == pytest.approx(
        0.4495, abs=4 * found["sampled_posterior_null_mcse"]
    )


def test_a_huge_bayes_factor_is_printed_and_stays_valid_json():
    arguments = ("evidence", "t", "--n", "1e4", "--statistic", "60")
    assert "BF10 = 3.71e+665" in command(*arguments).stdout
    assert json.loads(command(*arguments, "--json").stdout, parse_constant=pytest.fail)["bf10"] is None

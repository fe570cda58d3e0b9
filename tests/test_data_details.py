"""Details of users' own data in which a slip would give a plausible number."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import simlab
from tests import ratio_integral

UNEQUAL = {"n": 12, "mean": 12.0, "sd": 4.5, "n2": 40, "mean2": 10.0, "sd2": 1.5}


@pytest.mark.parametrize(
    ("cells", "values", "options"),
    [
        (["\N{MINUS SIGN}1.5", "2.5", "7"], [-1.5, 2.5, 7], {}),
        (["-$1.50", "$2.50", "$-7.25", "$20.00"], [-1.5, 2.5, -7.25, 20], {}),
        (["1,5", "-99,00", "2,5", "7,25"], [1.5, 2.5, 7.25], {"missing": ["-99,0"]}),
        (["1,234,567", "2,500", "987"], [1_234_567, 2500, 987], {}),
        (["1.234.567", "2.500", "987"], [1_234_567, 2500, 987], {}),
    ],
)
def test_written_numbers_keep_their_sign_and_size(tmp_path, cells, values, options):
    path = tmp_path / "data.csv"
    path.write_text("who;x\n" + "".join(f"p{row};{cell}\n" for row, cell in enumerate(cells)), "utf-8")
    found = simlab.evidence("t", data=path, columns="x", **options)
    assert found.difference == pytest.approx(np.mean(values))
    assert found.statistic == pytest.approx(stats.ttest_1samp(values, 0).statistic)


def test_trials_whose_successes_are_missing_are_no_failures():
    days = pd.DataFrame(
        {"arm": list("AAABB"), "visitors": [400, 900, 100, 350, 250], "sales": [30, None, 10, 45, 27]}
    )
    found = simlab.evidence("two-proportions", data=days, columns="sales", group="arm", trials="visitors")
    assert (found.control_mean, found.treated_mean) == pytest.approx((40 / 500, 72 / 600))
    expected = stats.chi2_contingency([[40, 460], [72, 528]], correction=False)
    assert found.p_value == pytest.approx(expected.pvalue)


def test_the_lift_under_welchs_test_gives_each_mean_its_own_error():
    errors = 4.5**2 / 12, 1.5**2 / 40  # squared
    df = sum(errors) ** 2 / (errors[0] ** 2 / 11 + errors[1] ** 2 / 39)

    def beyond_critical(ratio):
        return abs(12 - ratio * 10) / np.sqrt(errors[0] + ratio**2 * errors[1]) - stats.t.isf(0.025, df)

    ends = [optimize.brentq(beyond_critical, 1.2, far) - 1 for far in (0, 5)]
    assert simlab.evidence("two-sample-t", **UNEQUAL, test="welch").lift_interval == pytest.approx(ends)


@pytest.mark.parametrize("test", ["student", "welch"])
def test_welchs_p_value_allows_for_many_tests(test):
    alone = stats.ttest_ind_from_stats(12, 4.5, 12, 10, 1.5, 40, equal_var=False).pvalue
    found = simlab.evidence("two-sample-t", **UNEQUAL, test=test, best_of=3)
    assert found.welch_p_value == pytest.approx(3 * alone)


def test_the_chance_of_non_inferiority_is_the_posterior_mass_above_the_null_ratio():
    null, prior = -0.2, stats.norm(-0.2, 0.3)
    above, below = (
        np.exp(ratio_integral.log_bf10(30, 80, 31, 90, prior, *side))
        for side in ((null, np.inf), (-np.inf, null))
    )
    counts = {"successes": 30, "n": 80, "successes2": 31, "n2": 90}
    found = simlab.evidence(
        "two-proportions", **counts, theta0=null, prior={"family": "normal", "scale": 0.3}
    )
    # Each side holds half of the prior, so their Bayes factors are in the ratio of their posterior masses.
    assert found.probability_greater == pytest.approx(above / (above + below), abs=1e-4)


@pytest.mark.parametrize("arms", [("A", "P"), ("F", "M"), ("exposed", "not_control")])
def test_the_control_is_not_guessed_from_initials_or_a_negation(arms):
    totals = pd.DataFrame({"arm": arms, "trials": 500, "wins": [80, 50]})
    layout = {"data": totals, "trials": "trials", "columns": "wins"}
    with pytest.raises(simlab.InputError, match="--control"):
        simlab.evidence("two-proportions", **layout)
    assert simlab.evidence("two-proportions", control=arms[1], **layout).lift == pytest.approx(0.6)


@pytest.mark.parametrize(
    "ends", [("5%", "95%"), ("q0.05", "q0.95"), ("lower_0.90", "upper_0.90"), ("90% CI lower", "upper")]
)
def test_the_names_of_the_ends_give_their_level(ends):
    rng = np.random.default_rng(4)
    errors = rng.uniform(0.05, 0.15, 40)
    estimates = rng.normal((np.arange(40) % 3 == 0) * rng.normal(0.4, 0.3, 40), errors)
    low, high = stats.norm.interval(0.9, estimates, errors)
    past = pd.DataFrame({"estimate": estimates, ends[0]: low, ends[1]: high})
    found, expected = simlab.fit(past, map={"low": ends[0], "high": ends[1]}), simlab.fit(estimates, errors)
    for name in ("lambda_", "loc", "scale"):
        assert getattr(found, name) == pytest.approx(getattr(expected, name), rel=1e-3)

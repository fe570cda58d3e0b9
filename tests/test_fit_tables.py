"""`fit` from what people export. Each form must give the fit of estimates and errors worked out here."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import optimize, stats

import simlab
from simlab.cli.main import app
from tests.support import DATA

RNG = np.random.default_rng(4)
ERRORS = RNG.uniform(0.05, 0.15, 40)
ESTIMATES = RNG.normal((np.arange(40) % 3 == 0) * RNG.normal(0.4, 0.3, 40), ERRORS)
Z95, Z90 = 1.959964, 1.644854
LOW, HIGH = ESTIMATES - Z95 * ERRORS, ESTIMATES + Z95 * ERRORS


@pytest.fixture(scope="module")
def expected():
    return simlab.fit(ESTIMATES, ERRORS)


@pytest.fixture
def saved(tmp_path):
    def save(columns):
        pd.DataFrame(columns).to_csv(tmp_path / "past.csv", index=False)
        return tmp_path / "past.csv"

    return save


def assert_same(found, expected, rel=1e-3):
    assert found.experiments == expected.experiments
    for name in ("lambda_", "loc", "scale"):
        assert getattr(found, name) == pytest.approx(getattr(expected, name), rel=rel)


def with_signs(shares):
    return [f"{100 * share:.6f}%" for share in shares]


def refusal(path, **keywords):
    with pytest.raises(simlab.InputError) as caught:
        simlab.fit(path, **keywords)
    return str(caught.value)


def printed_fit(capsys, path, options):
    app(["fit", str(path), *shlex.split(options)], standalone_mode=False)
    return yaml.safe_load(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("columns", "says"),
    [
        ({"yi": ESTIMATES, "vi": ERRORS**2}, "roots of the variances"),
        ({"yi": ESTIMATES, "vi": ERRORS**2, "sei": ERRORS}, "se from 'sei'"),
        (
            {"estimate": ESTIMATES, "conf.low": LOW, "conf.high": HIGH},
            "95% intervals. They are symmetric about",
        ),
        (
            {
                "effect": ESTIMATES,
                "lower 90%": ESTIMATES - Z90 * ERRORS,
                "upper 90%": ESTIMATES + Z90 * ERRORS,
            },
            "90% intervals",
        ),
        ({"estimate": np.exp(ESTIMATES), "low": np.exp(LOW), "high": np.exp(HIGH)}, "logs were fitted"),
        ({"lift": np.expm1(ESTIMATES), "ci.lb": np.expm1(LOW), "ci.ub": np.expm1(HIGH)}, "log(1 + lift)"),
        ({"lift (%)": 100 * ESTIMATES, "se": with_signs(ERRORS)}, "divided by 100"),
        ({"lift": ESTIMATES, "se_diff": 3 * ERRORS, "se_lift": ERRORS}, "se from 'se_lift'"),
    ],
)
def test_each_form_of_estimates_gives_the_same_fit(saved, expected, columns, says):
    found = simlab.fit(saved(columns))
    assert_same(found, expected)
    assert says in " ".join(found.data_read)


def test_a_data_frame_with_other_names_still_prints_valid_yaml(expected):
    names = {"estimate": "gain\nlambda: 0 \u2028\x1b[31m", "variance": "'v': {#"}
    found = simlab.fit(pd.DataFrame({names["estimate"]: ESTIMATES, names["variance"]: ERRORS**2}), map=names)
    assert_same(found, expected)
    assert yaml.safe_load(str(found)) == yaml.safe_load(expected.yaml)


def test_narrow_rounded_intervals_of_ratios_are_logged(saved, expected):
    columns = {"estimate": ESTIMATES, "low": LOW, "high": HIGH}
    found = simlab.fit(saved({key: np.exp(value / 20).round(3) for key, value in columns.items()}))
    assert found.loc == pytest.approx(expected.loc / 20, rel=0.1)


def test_positive_differences_are_not_taken_for_ratios(saved):
    found = simlab.fit(saved({"estimate": ESTIMATES + 1, "low": LOW + 1, "high": HIGH + 1}))
    assert "symmetric about" in found.data_read[-1]


def test_a_variance_is_never_a_standard_error(saved, capsys):
    path = DATA / "variances.csv"
    assert "--map variance=vi" in refusal(path, standard_errors="vi")
    assert printed_fit(capsys, path, "--map variance=vi")["lambda"] == 0.748
    assert "--map se=se" in refusal(saved({"yi": ESTIMATES, "se": ERRORS}), map={"variance": "se"})
    assert "not the square" in refusal(saved({"yi": ESTIMATES, "se": ERRORS**2, "vi": ERRORS**2}))
    assert "or variance (its square)" in refusal(saved({"yi": ESTIMATES, "spread": ERRORS**2}))


@pytest.mark.parametrize(
    ("columns", "option"),
    [
        ({"lift": with_signs(ESTIMATES), "se": 100 * ERRORS}, "--map se_percent=se"),
        ({"lift %": 100 * ESTIMATES, "se": ERRORS}, "--map se_plain=se"),
        ({"lift": with_signs(ESTIMATES), "variance": (100 * ERRORS) ** 2}, "--map variance_percent=variance"),
        (
            {"lift": 100 * ESTIMATES, "low": with_signs(LOW), "high": with_signs(HIGH)},
            "--map estimate_percent=lift",
        ),
    ],
)
def test_a_percentage_beside_a_plain_number_asks(saved, expected, capsys, columns, option):
    path = saved(columns)
    assert option in refusal(path)
    assert printed_fit(capsys, path, option) == yaml.safe_load(expected.yaml)


def test_counts_with_the_usual_names_of_arms():
    found = simlab.fit(DATA / "past-counts.csv")
    assert found.lambda_ == pytest.approx(0.758, abs=5e-4)
    assert found.loc == pytest.approx(np.log((757 + 733 + 733) / (612 + 624 + 636)), abs=0.003)


def test_arms_with_no_named_control_ask_and_each_answer_works(saved, capsys):
    counts = pd.read_csv(DATA / "past-counts.csv")
    path = saved(counts.set_axis(["test", "Users A", "Conv A", "Users B", "Conv B"], axis=1))
    answers = re.findall("--map.*", refusal(path))
    assert [printed_fit(capsys, path, answer)["effect"]["loc"] for answer in answers] == [0.171, -0.171]


def test_small_counts_agree_with_the_exact_conditional_likelihood(saved):
    """Given the total of two rare counts, the treated arm's share is binomial."""
    rng = np.random.default_rng(0)
    theta = (rng.random(300) > 0.7) * rng.normal(0.2, 0.8, 300)
    control, treated = rng.poisson(12, 300), rng.poisson(36 * np.exp(theta))
    control[:3], treated[:2] = 0, 0
    grid = np.linspace(-6, 6, 601)
    likelihoods = stats.binom.pmf(treated, control + treated, 1 / (1 + np.exp(-grid[:, None]) / 3))

    def cost(point):
        weights = stats.norm.pdf(grid, point[1], point[2])
        return -np.log(
            point[0] * likelihoods[300] + (1 - point[0]) * weights @ likelihoods / weights.sum()
        ).sum()

    exact = optimize.minimize(cost, [0.7, 0.2, 0.8], bounds=[(0, 1), (-2, 2), (0.1, 3)]).x
    found = simlab.fit(saved({"n": 10**5, "successes": control, "n2": 3 * 10**5, "successes2": treated}))
    assert (found.lambda_, found.loc, found.scale) == pytest.approx(exact, abs=0.05)
    assert found.experiments == 298
    assert "no successes" in found.notes[0]


def test_a_history_of_tiny_counts_is_not_relied_on(saved):
    treated = np.where(np.arange(60) % 4 == 0, 40, 2)
    found = simlab.fit(saved({"n": 1000, "successes": 2, "n2": 1000, "successes2": treated}))
    assert np.ptp(found.lambda_interval) < 0.5
    assert not found.identified
    assert "Do not rely" in found.notes[1]


@pytest.mark.parametrize(
    "names",
    [
        "n mean sd n2 mean2 sd2",
        "n1i m1i sd1i n2i m2i sd2i",
        "drug_n drug_mean drug_sd placebo_n placebo_mean placebo_sd",
    ],
)
def test_means_give_hedges_g_of_treated_minus_control(saved, names):
    summaries = [150, 50 + 8 * ESTIMATES, 9, 250, 50, 7]
    t = stats.ttest_ind_from_stats(50 + 8 * ESTIMATES, 9, 150, 50, 7, 250).statistic
    welch = stats.ttest_ind_from_stats(50 + 8 * ESTIMATES, 9, 150, 50, 7, 250, equal_var=False).statistic
    d = t * np.sqrt(1 / 150 + 1 / 250)
    g = d * 0.998114  # Gamma(199) / (sqrt(199) Gamma(198.5))
    found = simlab.fit(saved(dict(zip(names.split(), summaries, strict=True))))
    assert_same(found, simlab.fit(g, np.sqrt((d / welch) ** 2 + g**2 / 800)))
    assert "model: two-sample-t" in found.data_read[-1]


def test_mistakes_are_named_with_their_lines(saved):
    is_fourth = np.arange(40) == 3
    ends = {"estimate": np.where(np.arange(40) == 1, np.nan, ESTIMATES), "low": LOW}
    assert "past.csv:5: this interval is not symmetric" in refusal(saved(ends | {"high": HIGH + is_fourth}))
    assert "past.csv:5: `low` must be below" in refusal(saved(ends | {"high": HIGH - is_fourth}))
    assert "past.csv:5: a variance must be" in refusal(saved({"yi": ESTIMATES, "vi": 0.5 - is_fourth}))
    counts = saved({"n": 100, "successes": 5, "n2": 100, "successes2": 7 + 100 * is_fourth})
    assert "past.csv:5: `successes2`" in refusal(counts)
    assert "did you mean `variance`" in refusal(counts, map={"varience": "n"})
    assert "do not go together" in refusal(counts, map={"se": "n", "n2": "n2"})
    assert "two keys" in refusal(counts, map={"n2": "n"})
    assert "`sheet` is never used" in refusal(ESTIMATES, standard_errors=ERRORS, sheet="a")


def test_a_percent_sign_in_a_row_of_units_is_not_passed_over(tmp_path, expected):
    rows = [f"{100 * estimate},{error}" for estimate, error in zip(ESTIMATES, ERRORS, strict=True)]
    (path := tmp_path / "units.csv").write_text("\n".join(["lift,se", "%,", *rows]))
    assert "--map se_plain=se" in refusal(path)
    assert simlab.fit(path, map={"se_plain": "se"}).scale == pytest.approx(expected.scale, rel=1e-4)

"""Each cell and each look of an F or chi-square test has its own sizes and its own prior."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import simlab
from tests.support import run

SHARED = {"effect": 0.3, "bayesian": "bayes-factor", "replicates": 2000}
REGRESSION = {"model": "regression", "tested": 2, "kept": 1, "n": 30}
ANOVA = {"model": "anova", "groups": 3, "n": 20}
TABLE = {"model": "chi-square", "df": 3, "n": 60}
LOOKS = {"looks": {"first": 10, "every": 5}, "stop_on": "bayesian"}
FIXED_G = {"prior": {"family": "g", "g": 9}}


def assert_each_cell_is_as_alone(experiment_with, values):
    together = run(SHARED | experiment_with(values)).summary
    alone = pd.concat([run(SHARED | experiment_with(value)).summary for value in values], ignore_index=True)
    names = alone.select_dtypes("number").columns
    assert {"bayes_power", "power"} <= set(names)
    pd.testing.assert_frame_equal(together[names], alone[names], check_dtype=False, rtol=1e-7)


@pytest.mark.parametrize(
    ("design", "key", "values"),
    [
        (REGRESSION, "tested", [1, 12, 4]),
        (REGRESSION, "kept", [0, 20]),
        (REGRESSION | {"prior": "hyper-g", "effect": "prior"}, "n", [10, 100]),
        (REGRESSION | {"margin": 0.2, "frequentist": "tost", "bayesian": "interval"}, "kept", [0, 20]),
        (REGRESSION | LOOKS | {"looks": {"first": 10, "every": 10}}, "kept", [0, 6]),
        (REGRESSION | LOOKS | FIXED_G, "n", [15, 40]),
        (ANOVA | {"effect": "prior"}, "groups", [2, 7]),
        (ANOVA | LOOKS, "groups", [2, 6]),
        (TABLE, "n", [20, 200]),
        (TABLE | LOOKS, "df", [1, 11]),
    ],
)
def test_a_sweep_of_the_design(design, key, values):
    assert_each_cell_is_as_alone(lambda value: design | {key: value}, values)


@pytest.mark.parametrize("keys", [{"effect": "prior"}, LOOKS], ids=["as the effect", "with looks"])
@pytest.mark.parametrize(
    ("family", "key", "values"), [("g", "g", [2, 90]), ("jzs", "scale", [0.2, 1]), ("hyper-g", "a", [2.5, 6])]
)
def test_a_sweep_of_the_prior(family, key, values, keys):
    assert_each_cell_is_as_alone(
        lambda value: ANOVA | keys | {"prior": {"family": family, key: value}}, values
    )


def test_an_observed_p_stands_for_each_cells_own_f():
    groups, n, g = np.array([2, 7]), 20, 9
    found = run(ANOVA | FIXED_G, groups=groups.tolist(), observed={"p": 0.04}, replicates=2000).summary
    null = stats.f(groups - 1, groups * (n - 1))
    f = null.isf(0.04)
    bf10 = null.pdf(f / (1 + g)) / (1 + g) / null.pdf(f)
    assert found.posterior_null.to_numpy() == pytest.approx(1 / (1 + bf10))


def test_a_fixed_g_stays_fixed_at_each_look_of_an_anova():
    draws = run(SHARED | ANOVA | LOOKS | FIXED_G, replicates=200, keep=200).draws
    assert draws.n.nunique() == 3
    null, f = stats.f(2, 3 * (draws.n - 1)), draws.statistic
    assert draws.log_bf10.to_numpy() == pytest.approx(null.logpdf(f / 10) - np.log(10) - null.logpdf(f))


def test_the_effect_of_an_anova_is_measured_over_all_its_groups():
    found = simlab.evidence(**ANOVA, statistic=6, prior={"family": "point", "loc": 0.3})
    omega_squared = 2 * 5 / (2 * 5 + 60)
    assert found.estimate == pytest.approx(np.sqrt(omega_squared / (1 - omega_squared)))
    assert found.bf10 == pytest.approx(stats.ncf.pdf(6, 2, 57, 60 * 0.3**2) / stats.f.pdf(6, 2, 57))

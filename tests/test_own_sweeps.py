"""Resampled noise and plugins: a cell of a sweep is what it is alone, and its keys have their effect."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import simlab
from tests.support import assert_near, cell, run

VALUES = np.r_[np.zeros(400), np.random.default_rng(0).lognormal(5, 0.7, 100)]
METRIC = {"model": "two-sample-t", "n": 30, "effect": "50%", "bayesian": "none", "replicates": 2000}
PLUGIN = {"model": "mine", "n": 12, "effect": 0.6, "replicates": 600}
LOOKS = {"looks": {"count": 3}, "stop_on": "frequentist"}
SHOWN = ["cell", "stream", "type1_error", "power"]


@pytest.fixture
def noise(tmp_path):
    """Both columns hold the same distinct values, in other proportions."""
    columns = {"sparse": VALUES, "denser": np.r_[np.zeros(100), np.tile(VALUES[400:], 4)]}
    pd.DataFrame(columns).to_csv(tmp_path / "values.csv", index=False)
    return {"family": "resample", "file": str(tmp_path / "values.csv"), "column": "sparse"}


def assert_cells_are_as_alone(design, **swept):
    together = run(design, **swept).summary[SHOWN].itertuples(index=False, name=None)
    cells = [dict(zip(swept, values, strict=True)) for values in itertools.product(*swept.values())]
    alone = [run(design, **keys).summary[SHOWN].iloc[0] for keys in cells]
    assert sorted(together) == sorted(map(tuple, alone))
    assert len({row["cell"] for row in alone}) == len(cells)


@pytest.mark.parametrize(
    "swept",
    [
        {"effect": ["0%", "50%", "-50%"], "test": ["student", "welch"]},
        {"effect": [0.2, "20%"], "ratio": [1, 3]},
        {"null_effect": ["0%", "30%"], "alpha": [0.05, 0.2]},
    ],
)
def test_resampled_cells_are_as_alone(noise, swept):
    assert_cells_are_as_alone(METRIC | LOOKS | {"noise": noise}, **swept)


def test_each_column_of_a_sweep_is_read_for_itself(noise):
    design = METRIC | {"effect": 0.5}
    together = run(design, noise=noise | {"column": ["sparse", "denser"]}).summary
    alone = [cell(design, noise=noise | {"column": column}) for column in ("sparse", "denser")]
    assert together.stream.nunique() == 2
    assert together[SHOWN].to_numpy().tolist() == [[row[name] for name in SHOWN] for row in alone]


def test_a_lift_and_a_shift_of_the_same_theta_do_not_share_their_draws(noise):
    lifted = cell(METRIC, noise=noise)
    both = run(METRIC, noise=noise, effect=["50%", lifted["effect"]]).summary
    assert both.stream.nunique() == 2
    assert both.power[0] == lifted["power"]
    assert both.power[1] == cell(METRIC, noise=noise, effect=lifted["effect"])["power"]


@pytest.mark.parametrize("vectorised", [True, False])
def test_a_plugins_cells_are_as_alone(vectorised):
    """Both functions take `width`. A wide study draws so much that its batches are shorter."""

    def sample(rng, theta, n, width):
        errors = rng.normal(size=(width, *np.shape(theta), n))
        return np.asarray(theta)[..., None] + errors.mean(axis=0)

    def analyse(data, n, width, shift):
        return {"p_value": special.ndtr(shift - data.mean(axis=-1) * np.sqrt(n * width))}

    simlab.register("mine", sample, analyse, parameters={"width": 1, "shift": 0.0}, vectorised=vectorised)
    design = PLUGIN | LOOKS | {"effect": 0.1}
    assert_cells_are_as_alone(design, width=[1, 50], shift=[0, 1])
    assert run(design, width=[1, 50], shift=[0, 1]).summary.stream.nunique() == 2


def test_each_side_reaches_both_functions_of_a_plugin():
    def sample(rng, theta, alternative):
        return rng.normal(theta, 2 if alternative == "less" else 1)

    def analyse(data, alternative):
        tails = {"less": data, "greater": -data}
        p_value = special.ndtr(tails[alternative]) if alternative in tails else 2 * special.ndtr(-abs(data))
        return {"p_value": p_value}

    simlab.register("mine", sample, analyse, vectorised=True)
    design = PLUGIN | {"effect": -1, "replicates": 8000}
    assert_cells_are_as_alone(design, alternative=["two-sided", "greater", "less"])
    assert_near(cell(design, alternative="less"), "power", stats.norm.cdf(stats.norm.ppf(0.05), -1, 2))


def test_each_lift_has_its_own_stream(noise):
    assert run(METRIC, noise=noise, effect=["10%", "50%"], replicates=40).summary.stream.nunique() == 2


def test_a_large_lift_gives_the_t_of_multiplied_values(tmp_path):
    values, rng = np.arange(1.0, 101), np.random.default_rng(2)
    pd.DataFrame({"value": values}).to_csv(tmp_path / "values.csv", index=False)
    noise = {"family": "resample", "file": str(tmp_path / "values.csv")}
    draws = run(METRIC, noise=noise, effect="400%", test="welch", keep=2000).draws
    first, second = rng.choice(values, (2, 4000, 30))
    naive = stats.ttest_ind(5 * first, second, axis=1, equal_var=False).statistic
    assert stats.ks_2samp(draws.statistic[draws.theta > 0], naive).pvalue > 1e-4


def test_only_a_share_of_the_studies_is_resampled(noise):
    """A resampled study is often all zeros, and a normal one never is."""
    draws = run(METRIC, noise=noise | {"share": 0.3}, model="t", n=4, effect=0.5, keep=2000).draws
    assert stats.binomtest(int(draws.statistic.eq(0).sum()), 2000, 0.3 * 0.8**4).pvalue > 1e-4


@pytest.mark.parametrize("impossible", [-0.01, 1.01])
def test_a_p_value_outside_0_to_1_fails_its_study(impossible):
    def analyse(data):
        return {"p_value": np.where(data < 0.25, impossible, 0.5)}

    simlab.register("mine", lambda rng, theta: rng.random(theta.size), analyse, vectorised=True)
    with pytest.warns(UserWarning, match="replicates failed"):
        row = cell(PLUGIN)
    assert stats.binomtest(int(row["failures"]), 600, 0.25).pvalue > 1e-4


def test_the_mean_of_a_number_that_is_always_negative():
    def analyse(data):
        return {"p_value": np.full(data.size, 0.5), "loss": data}

    simlab.register("mine", lambda rng, theta: -1 - rng.random(theta.size), analyse, vectorised=True)
    assert_near(cell(PLUGIN), "mean_loss_h0", -1.5)


def test_work_is_not_reused_after_a_parameters_default_changes(tmp_path):
    def analyse(data, level):
        return {"p_value": level}

    for level, power in ((0.01, 1), (0.5, 0)):
        simlab.register("mine", lambda theta: theta, analyse, parameters={"level": level}, version="1")
        assert simlab.run(PLUGIN, out=tmp_path / "out", jobs=1).summary.power[0] == power


def test_a_side_that_the_sampler_takes_names_the_stream():
    def analyse(data, alternative):
        return {"p_value": data}

    def streams(name, sample):
        simlab.register(name, sample, analyse)
        design = {"model": name, "n": 5, "effect": 1, "alternative": ["greater", "less"], "replicates": 10}
        return simlab.run(design, jobs=1).summary.stream.nunique()

    assert streams("blind", lambda rng: rng.random()) == 1
    assert streams("sided", lambda rng, alternative: rng.random()) == 2

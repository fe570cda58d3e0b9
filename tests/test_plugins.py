import re

import numba
import numpy as np
import pytest
from scipy import special, stats

import simlab
from simlab.models.registration import registered
from tests.support import ROOT, assert_near, assert_same_tables, cell, command, run

FLAKY = """
import math
import simlab

def sample(rng, theta, n, spread):
    return rng.normal(theta, spread, n).mean() * math.sqrt(n) / spread

def analyse(data):
    if data > 2.5:
        raise ArithmeticError("too large")
    return math.erfc(abs(data) / math.sqrt(2)), data * data / 4 - math.log(2) / 2

simlab.register("flaky", sample, analyse, parameters={"spread": 1.0})
"""


@pytest.fixture(autouse=True)
def forget_models():
    yield
    registered.clear()


def sample(rng, theta, n, spread):
    return rng.normal(theta, spread, n)


def analyse(data, n, spread):
    z = data.mean() * np.sqrt(n) / spread
    return 2 * stats.norm.sf(abs(z)), z * z / 2 * n / (1 + n) - np.log1p(n) / 2, data.mean()


@numba.njit
def compiled_analyse(data, n, spread):
    z = data.mean() * np.sqrt(n) / spread
    return np.exp(-z * z), z


def test_a_users_z_test_agrees_with_the_built_in_one():
    simlab.register("mine", sample, analyse, parameters={"spread": None})
    shared = {
        "n": 20,
        "effect": {"family": "normal", "scale": 0.8},
        "measures": ["replication_rate", "exaggeration"],
    }
    for row in run(shared, model="mine", spread=[1, 2], replicates=4000).summary.to_dict("records"):
        built_in = cell(shared, model="z", sigma=row["spread"])
        for name in ("type1_error", "power", "bayes_power", "lindley_rate", *shared["measures"]):
            assert_near(row, name, built_in[name], built_in[name + "_mcse"])


def test_numba_functions_jobs_and_selection():
    simlab.register("mine", numba.njit(sample), compiled_analyse, parameters={"spread": 1.0})
    experiment = {"model": "mine", "n": 5, "effect": 1, "best_of": [1, 2], "replicates": 600, "keep": 7}
    assert_same_tables(simlab.run(experiment, jobs=2), run(experiment))


def test_failures_are_counted_and_can_be_replayed(tmp_path):
    (tmp_path / "flaky.py").write_text(FLAKY)
    (tmp_path / "study.yaml").write_text("model: flaky\nn: 4\neffect: 1\nreplicates: 2000\nkeep: 2000\n")
    arguments = ("run", "study.yaml", "--plugin", "flaky.py", "--jobs", "1")
    done = command(*arguments, cwd=tmp_path)
    results = simlab.load(tmp_path / "results/study")
    failures, expected = results.summary.failures[0], 1000 * (stats.norm.sf(2.5) + stats.norm.sf(0.5))
    assert failures == pytest.approx(expected, abs=4 * expected**0.5)
    assert failures == results.draws.p_value.isna().sum() == 2000 - results.verdicts["count"].sum()
    assert f"{failures} replicates failed" in done.stdout
    replayed = command(*arguments, *re.search(r"`(--replay \S+)`", done.stdout)[1].split(), cwd=tmp_path)
    assert "ArithmeticError: too large" in replayed.stderr
    assert 'flaky.py", line 10' in replayed.stderr

    simlab.load_plugin(tmp_path / "flaky.py")
    with pytest.warns(UserWarning, match="replicates failed"):
        simlab.run(tmp_path / "study.yaml", jobs=1)
    sound = results.draws.dropna(subset="p_value").iloc[-1]
    assert simlab.replay(tmp_path / "study.yaml", sound.cell, sound.replicate)["p_value"] == sound.p_value


def test_the_welch_example_agrees_with_scipy():
    assert len((ROOT / "experiments/welch.py").read_text().splitlines()) < 40
    simlab.load_plugin(ROOT / "experiments/welch.py")
    rng = np.random.default_rng(1)
    p = stats.ttest_ind(
        rng.normal(1, 3, (40_000, 10)), rng.normal(0, 1, (40_000, 30)), axis=1, equal_var=False
    ).pvalue
    assert_near(
        cell(model="welch", n=10, n2=30, sd_ratio=3, effect=1, replicates=8e4),
        "power",
        np.mean(p <= 0.05),
        0.0018,
    )


def test_mistakes_in_a_plugin_are_named(tmp_path):
    with pytest.raises(simlab.InputError, match="takes `spread`"):
        simlab.register("mine", sample, analyse)
    simlab.register("mine", sample, lambda data: 0.5, parameters={"spread": 1.0})
    with pytest.raises(simlab.InputError, match="must return `p_value` and `log_bf10`"):
        run(model="mine", n=5, effect=1)
    with pytest.raises(simlab.InputError, match="takes no `alternative`"):
        run(model="mine", n=5, effect=1, alternative="less")
    (tmp_path / "broken.py").write_text("import math\nmath.sqrt(-1)\n")
    with pytest.raises(simlab.InputError, match=r"broken\.py:2"):
        simlab.load_plugin(tmp_path / "broken.py")


def test_a_vectorised_analysis_must_give_a_value_for_each_study():
    simlab.register(
        "mine", lambda rng, theta: rng.normal(theta), lambda data: (data.mean() % 1, data), vectorised=True
    )
    with pytest.raises(simlab.InputError, match="1 values of `p_value` for 1024 studies"):
        run(model="mine", n=5, effect=1)


def test_a_vectorised_replication_is_the_same_however_the_run_is_split(tmp_path):
    def sample(rng, theta):
        return rng.normal(theta) + rng.poisson(np.abs(theta))  # the words that it takes depend on theta

    simlab.register("mine", sample, lambda data: (special.erfc(abs(data)), data, data), vectorised=True)
    study = {"model": "mine", "n": 1, "measures": ["replication_rate"]}
    study["effect"] = {"family": "normal", "scale": 2}
    simlab.run(study | {"replicates": 701}, tmp_path, jobs=1)
    study["replicates"] = 5000
    assert_same_tables(simlab.run(study, tmp_path, jobs=1), run(study))


def test_a_failed_second_study_fails_its_replicate():
    simlab.register("mine", lambda rng: rng.random(), lambda data: (data if data < 0.8 else np.nan, 0.0, 1.0))
    with pytest.warns(UserWarning, match="replicates failed"):
        row = cell(model="mine", n=1, effect=1, measures=["replication_rate"], replicates=4000)
    assert row["failures"] == pytest.approx(4000 * 0.36, abs=4 * np.sqrt(4000 * 0.36 * 0.64))


def test_a_sampler_that_ignores_its_generator_or_theta_is_pointed_out():
    simlab.register("mine", lambda rng, theta: np.random.random(), lambda data: (data, 0.0))
    notes = " ".join(run(model="mine", n=5, effect=1, replicates=10).notes)
    assert "never uses `rng`" in notes
    assert "never uses `theta`" in notes
    simlab.register(
        "mine", lambda rng, theta: sum(rng.random() + theta for _ in "ab") % 1, lambda data: (data, 0.0)
    )
    assert "never uses" not in " ".join(run(model="mine", n=5, effect=1, replicates=10).notes)


def test_a_plugin_that_always_fails_is_an_error(tmp_path):
    (tmp_path / "bad.py").write_text(FLAKY.replace("import math", ""))
    (tmp_path / "study.yaml").write_text("model: flaky\nn: 4\neffect: 1\nreplicates: 20\n")
    done = command("run", "study.yaml", "--plugin", "bad.py", "--jobs", "1", cwd=tmp_path)
    assert done.returncode == 1
    assert "NameError" in done.stdout

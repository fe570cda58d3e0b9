import re

import numba
import numpy as np
import pytest
from scipy import special, stats

import simlab
from simlab.spec.catalogue import catalogue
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
    simlab.register("mine", sample, analyse, parameters={"spread": 1.0})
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


@pytest.mark.parametrize("vectorised", [False, True])
def test_a_sampler_that_no_seed_repeats_or_that_lacks_theta_is_pointed_out(vectorised):
    def notes(sampler):
        simlab.register("mine", sampler, lambda data: (data % 1, data), vectorised=vectorised)
        return " ".join(run(model="mine", n=5, effect=1, replicates=10).notes)

    own, size = np.random.default_rng(0), 1024 if vectorised else None
    assert "no seed can repeat" in notes(lambda rng, theta: rng.normal(theta) + own.random())
    assert "takes no `theta`" in notes(lambda rng: rng.random(size))
    assert "`mine`" not in notes(lambda rng, theta: rng.normal(theta))


def test_what_a_plugin_gives_and_nothing_uses_is_refused_by_name():
    with pytest.raises(simlab.InputError, match="neither function takes the parameter `skew`"):
        simlab.register("mine", sample, analyse, parameters={"spread": 1.0, "skew": 0.0})
    with pytest.raises(simlab.InputError, match="`version` must be text"):
        simlab.register("mine", sample, analyse, parameters={"spread": 1.0}, version=False)


def test_a_list_that_is_too_short_is_not_spread_over_a_batch():
    simlab.register("mine", lambda theta: theta, lambda data: ([0.01], data), vectorised=True)
    with pytest.raises(simlab.InputError, match="1 values of `p_value` for 1024 studies"):
        run(model="mine", n=5, effect=1)


@pytest.mark.parametrize("replicates", [40, 80])
def test_without_a_version_a_changed_data_file_is_seen(tmp_path, replicates):
    data = tmp_path / "p.txt"
    simlab.register("mine", lambda theta: theta, lambda: (float(data.read_text()), 0.0))
    study = {"model": "mine", "n": 1, "effect": 1, "replicates": 40, "keep": 40}
    data.write_text("0.01")
    assert simlab.run(study, tmp_path / "out", jobs=1).summary.power[0] == 1
    data.write_text("0.5")
    results = simlab.run(study | {"replicates": replicates}, tmp_path / "out", jobs=1)
    assert results.summary.power[0] == 0
    assert set(results.draws.p_value) == {0.5}


def test_with_a_version_work_is_reused_until_the_version_or_a_file_changes(tmp_path):
    """The p-value comes from a file that the promise leaves out, which shows when each study was drawn."""

    def power(p_value, version="1", comment="", helper="", replicates=40):
        (tmp_path / "p.txt").write_text(str(p_value))
        (tmp_path / "helper.py").write_text(helper)
        (tmp_path / "model.py").write_text(
            f"import pathlib, simlab, helper  # {comment}\n"
            "P = float(pathlib.Path(__file__).with_name('p.txt').read_text())\n"
            f"simlab.register('mine', lambda theta: theta, lambda: (P, 0.0), version='{version}')\n"
        )
        simlab.load_plugin(tmp_path / "model.py")
        study = {"model": "mine", "n": 1, "effect": 1, "replicates": replicates}
        return simlab.run(study, tmp_path / "out", jobs=1).summary.power[0]

    assert power(0.01) == 1
    assert power(0.5) == 1
    assert power(0.5, replicates=80) == 0.5
    assert power(0.5, version="2") == 0
    assert power(0.5, comment="edited") == 0
    assert power(0.5, helper="EDITED = True") == 0


def register_with(key, default=1.0):
    simlab.register(
        "mine", eval(f"lambda theta, {key}: theta"), lambda: (0.5, 0.0), parameters={key: default}
    )


def test_no_column_of_a_summary_can_be_a_parameter():
    register_with("spread")
    study = {"model": "z", "n": 20, "effect": {"family": "normal", "scale": 1}, "replicates": 0}
    runs = [
        run(study, model="mine", replicates=2),
        run(study, calibrate={"solve": "alpha", "at_most": {"type1_error": 0.01}}),
        run(model="z", n=20, observed={"statistic": 2}, replicates=100),
    ]
    columns = {name for results in runs for name in results.summary} - {"spread", "sigma", "theta0"}
    assert {"failures", "prior_scale", "power_mcse", "calibration_note", "accepted"} < columns
    assert [name for name in (*columns, "effect_lift", "lambda_") if not catalogue().is_reserved(name)] == []
    assert not any(map(catalogue().is_reserved, ("df", "n2", "sd_ratio", "sd", "scale", "test", "use_exact")))
    with pytest.raises(simlab.InputError, match="parameter `failures` of model `mine`"):
        register_with("failures")


def test_a_parameter_does_not_change_the_keys_of_other_models():
    def results():
        found = simlab.evidence("t", n=20, statistic=2, prior_scale=2)
        study = {"model": "t", "n": 20, "effect": 1, "replicates": 0, "alternative": "Two Sided"}
        return found.log_bf10, simlab.run(study, overrides={"prior_scale": 2}).summary.to_json()

    before = results()
    for key in ("prior_scale", "model", "frequentist"):
        with pytest.raises(simlab.InputError, match="simlab's own names"):
            register_with(key)
        assert results() == before


def test_a_plugin_gets_a_word_as_it_was_typed():
    def analyse(test):
        return 0.01 if test == "Rank_Sum" else 0.5, 0.0

    simlab.register("mine", lambda theta: theta, analyse, parameters={"test": "sign"})
    results = run(model="mine", n=1, effect=1, test=["Rank_Sum", "rank-sum"], replicates=2)
    assert results.summary.power.tolist() == [1, 0]


def test_a_plugin_that_always_fails_is_an_error(tmp_path):
    (tmp_path / "bad.py").write_text(FLAKY.replace("import math", ""))
    (tmp_path / "study.yaml").write_text("model: flaky\nn: 4\neffect: 1\nreplicates: 20\n")
    done = command("run", "study.yaml", "--plugin", "bad.py", "--jobs", "1", cwd=tmp_path)
    assert done.returncode == 1
    assert "NameError" in done.stdout


def test_the_note_counts_the_failures_of_every_cell():
    def analyse(data):
        if data < 0.25:
            raise ValueError("no result")
        return data, 0.0

    simlab.register("fragile", lambda rng, label: rng.random(), analyse, parameters={"label": "a"})
    with pytest.warns(UserWarning, match="replicates failed"):
        results = simlab.run(
            {"model": "fragile", "n": 5, "label": ["a", "b"], "effect": 1, "replicates": 400}, jobs=1
        )
    failures = results.summary.failures
    assert failures.tolist() == pytest.approx([100, 100], abs=4 * (400 * 0.25 * 0.75) ** 0.5)
    assert results.notes[0].startswith(f"{failures.sum()} replicates failed")

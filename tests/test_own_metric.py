"""`noise: resample`: a user's own values, against a naive bootstrap of raw data."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import simlab
from simlab.distributions import metric_file
from simlab.evaluation import scheduler
from tests.support import ROOT, assert_near, assert_same_tables, cell, command, run, table_in_docs
from tests.test_resume import EAGER, start, wait_for

LARGEST = 987.654321
SPARSE = np.r_[np.zeros(400), np.random.default_rng(0).lognormal(5, 0.7, 99).clip(max=900), LARGEST]
PLAIN = {"model": "two-sample-t", "n": 30, "effect": "50%", "bayesian": "none", "replicates": 4000}
TESTS = {
    "z": {"model": "z", "sigma": 2, "theta0": 1},
    "t": {"model": "t"},
    "student": {"model": "two-sample-t", "ratio": 3},
    "welch": {"model": "two-sample-t", "ratio": 3, "test": "welch"},
}
STUDIES = 20_000


def write(path, values=SPARSE):
    pd.DataFrame({"revenue": values}).to_csv(path, index=False)
    return {"family": "resample", "file": str(path)}


@pytest.fixture
def noise(tmp_path):
    return write(tmp_path / "values.csv")


def naive_p(test, first, second):
    """SciPy's p-values, and 1 where the data have no variance."""
    if test == "z":
        return 2 * stats.norm.sf(np.abs(first.mean(1) - SPARSE.mean()) / SPARSE.std() * first.shape[1] ** 0.5)
    is_flat = np.ptp(first, axis=1) == 0
    with np.errstate(all="ignore"):
        if test == "t":
            t = (first.mean(1) - SPARSE.mean()) / stats.sem(first, axis=1)
            return np.where(is_flat, 1, 2 * stats.t.sf(np.abs(t), first.shape[1] - 1))
        summaries = [(group.mean(1), group.std(1, ddof=1), group.shape[1]) for group in (first, second)]
        found = stats.ttest_ind_from_stats(*summaries[0], *summaries[1], equal_var=test == "student")
    return np.where(is_flat & (np.ptp(second, axis=1) == 0), 1, found.pvalue)


@pytest.mark.parametrize("looks", [pytest.param([16], marks=pytest.mark.slow), [4, 8, 16]])
@pytest.mark.parametrize("effect", [0.4, "80%"])
@pytest.mark.parametrize("test", TESTS)
def test_rates_match_a_naive_bootstrap(noise, test, effect, looks):
    design = PLAIN | TESTS[test] | {"n": 16, "effect": effect, "noise": noise, "replicates": 2 * STUDIES}
    if len(looks) > 1:
        design |= {"looks": {"at": looks}, "stop_on": "frequentist"}
    row, rng = cell(design), np.random.default_rng(1)
    first, second = rng.choice(SPARSE, (STUDIES, 16)), rng.choice(SPARSE, (STUDIES, 48))
    changed = 1.8 * first if effect == "80%" else first + effect * SPARSE.std() / design.get("sigma", 1)
    for measure, group in {"type1_error": first, "power": changed}.items():
        rate = np.any([naive_p(test, group[:, :n], second[:, : 3 * n]) < 0.05 for n in looks], axis=0).mean()
        assert_near(row, measure, rate, np.sqrt(rate * (1 - rate) / STUDIES))


@pytest.mark.parametrize("test", TESTS)
def test_theta_is_the_d_that_a_lift_implies(noise, test):
    row, lifted = cell(PLAIN | TESTS[test], noise=noise, null_effect="1%"), 1.5 * SPARSE
    sd = {"z": SPARSE.std() / 2, "t": lifted.std()}.get(test, np.sqrt((lifted.var() + SPARSE.var()) / 2))
    assert row["effect"] == pytest.approx((lifted.mean() - SPARSE.mean()) / sd)
    assert (row["effect_lift"], row["null_effect_lift"]) == (0.5, 0.01)


def test_a_billion_observations_have_the_normal_power(noise):
    row = cell(PLAIN, n=1e9, effect="0.02%", noise=noise, test="welch")
    shift = 2e-4 * SPARSE.mean() / SPARSE.std() * np.sqrt(1e9 / 2)
    assert_near(row, "power", stats.norm.sf(1.96 - shift) + stats.norm.sf(1.96 + shift))
    assert_near(row, "type1_error", 0.05)


@pytest.mark.parametrize("test", ["t", "student", "welch"])
def test_data_with_no_variance_have_t_0(tmp_path, test):
    noise = write(tmp_path / "rare.csv", np.r_[np.full(2000, 0.1), np.arange(1, 11)])
    design = PLAIN | TESTS[test] | {"n": 5, "effect": 0.5, "bayesian": "bayes-factor", "noise": noise}
    draws = run(design, replicates=400, keep=400).draws
    assert np.isfinite(draws[["statistic", "p_value", "log_bf10", "estimate"]]).all(axis=None)
    flat = draws[draws.statistic == 0]
    assert len(flat) > 330
    assert flat.p_value.eq(1).all()
    assert flat.log_bf10.lt(0).all()


def test_a_lift_is_solved_for_on_one_reading_of_the_file(noise, monkeypatch):
    loads, load = [], metric_file._load
    monkeypatch.setattr(metric_file, "_load", lambda *source: loads.append(source) or load(*source))
    design = {"model": "t", "n": 300, "bayesian": "none", "replicates": 2e4, "noise": noise}
    row = cell(design, calibrate={"solve": "effect", "at_least": {"power": 0.8}, "between": ["1%", "200%"]})
    assert len(loads) == 1
    again = cell(design, effect=f"{100 * row['effect_lift']}%")
    assert again["effect"] == pytest.approx(row["effect"])
    assert_near(again, "power", 0.8, again["power_mcse"])


def test_no_lift_gives_a_theta_past_its_limit(noise):
    row = cell(PLAIN, effect="500%", noise=noise, calibrate={"solve": "alpha", "at_least": {"power": 0.8}})
    assert 0 < row["power_if_effect_smaller"] < 0.8
    assert np.isnan(row["power_if_effect_larger"])


def test_the_values_name_a_cell_and_the_path_does_not(tmp_path, noise):
    out = tmp_path / "out"
    first = simlab.run(PLAIN | {"noise": noise}, out=out)
    ids = first.summary.cell[0], first.summary.stream[0]
    moved = cell(PLAIN, noise=write(tmp_path / "other.csv", SPARSE[::-1]))
    assert (moved["cell"], moved["stream"]) == ids
    assert cell(PLAIN, noise=noise, effect=moved["effect"])["cell"] not in ids
    assert simlab.run(PLAIN | {"noise": noise}, out=out).reused
    write(tmp_path / "values.csv", SPARSE[1:])
    changed = simlab.run(PLAIN | {"noise": noise}, out=out)
    assert not changed.reused
    assert not {changed.summary.cell[0], changed.summary.stream[0]} & set(ids)


def test_a_path_is_relative_to_where_it_was_typed(tmp_path, monkeypatch):
    (tmp_path / "study").mkdir()
    write(tmp_path / "study/values.csv")
    write(tmp_path / "values.csv", SPARSE[100:])
    design = PLAIN | {"noise": {"family": "resample", "file": "values.csv"}}
    (tmp_path / "study/study.yaml").write_text(json.dumps(design))
    monkeypatch.chdir(tmp_path)
    assert "500 values" in str(simlab.check("study/study.yaml"))
    assert "400 values" in str(simlab.check(design))
    assert "400 values" in str(
        simlab.prepare("study/study.yaml", assignments=["noise.file=values.csv"]).check()
    )


def test_the_options_of_a_file_are_keys(tmp_path, noise):
    values, counts = np.unique(np.r_[SPARSE, -999, -999], return_counts=True)
    rows = [
        f"{value!r};{count}".replace(".", ",") for value, count in zip(values.tolist(), counts, strict=True)
    ]
    (tmp_path / "export.csv").write_text("\n".join(["Export", "2024;users", *rows]), encoding="utf-16")
    options = {"column": 2024, "frequency": "users", "header": 2, "encoding": "utf-16", "decimal": ","}
    results = run(PLAIN, noise=noise | options | {"file": tmp_path / "export.csv", "missing": -999})
    assert results.summary.cell[0] == cell(PLAIN, noise=noise)["cell"]
    assert "Left out 2 missing values" in results.manifest["world"][0]


@pytest.mark.parametrize(
    ("values", "keys", "message"),
    [
        (np.full(50, 2.5), {}, "no variance"),
        (np.r_[np.zeros(50), 1:10], {}, "too few values that differ: 9"),
        (np.r_[SPARSE, 1e15], {}, "so extreme"),
        (np.r_[SPARSE, -SPARSE], {}, "mean 0"),
        (SPARSE, {"noise": {"column": "profit"}}, "profit"),
        (SPARSE, {"noise": {"sheet": "a"}}, "`noise.sheet` has no effect"),
        (SPARSE, {"noise": {"file": "absent.csv"}}, "cannot be read"),
        (SPARSE, {"noise": {"family": "lognormal"}, "effect": 1}, "`noise.file` is never used"),
        (SPARSE, {"n": 2e9}, "at most 1,000,000,000"),
        (SPARSE, {"sd_ratio": 2}, "`sd_ratio` does not combine with a lift"),
        (SPARSE, {"null_effect": 0.1}, "both as percentages"),
        (SPARSE, {"null_effect": "1%", "effect": "prior"}, "both as percentages"),
        (SPARSE, {"effect": "-100%"}, "must be a lift"),
        (SPARSE, {"effect": {"family": "normal", "scale": "5%"}}, "`effect.scale` cannot be a percentage"),
        (SPARSE, {"model": "z", "frequentist": "tost", "margin": "5%"}, "write the plain number"),
    ],
)
def test_refusals(tmp_path, values, keys, message):
    noise = write(tmp_path / "values.csv", values) | keys.get("noise", {})
    with pytest.raises(simlab.InputError, match=message):
        simlab.check(PLAIN | keys | {"noise": noise})


def test_too_many_values_are_refused(tmp_path, noise):
    pd.DataFrame({"revenue": SPARSE, "users": 50_000}).to_csv(noise["file"], index=False)
    with pytest.raises(simlab.InputError, match="past the limit of 20,000,000"):
        simlab.check(PLAIN | {"noise": noise | {"column": "revenue", "frequency": "users"}})


def test_jobs_and_blocks_change_nothing(noise, monkeypatch):
    design = PLAIN | {"noise": noise | {"share": 0.5}, "looks": {"count": 3}, "stop_on": "frequentist"}
    alone = run(design)
    monkeypatch.setattr(scheduler, "TASK_NANOSECONDS", 2e5)
    assert_same_tables(simlab.run(design, jobs=2), alone)


@pytest.mark.slow
def test_a_killed_run_resumes_and_no_output_holds_the_values(tmp_path, noise):
    design = PLAIN | {"noise": noise, "replicates": 1e7}
    with start(tmp_path, design, [sys.executable, "-c", EAGER]) as process:
        wait_for(lambda: any(tmp_path.glob("out/.simlab/tallies/*.tallies")))
        process.kill()
    assert not (tmp_path / "out/summary.parquet").exists()
    outputs = [path.read_bytes() for path in tmp_path.glob("out/**/*") if path.is_file()]
    done = command("run", "study.yaml", "--out", "out", "--json", cwd=tmp_path)
    assert "Reused" in done.stderr
    assert_same_tables(simlab.load(tmp_path / "out"), simlab.run(design))
    assert command("report", "out", cwd=tmp_path).returncode == 0
    outputs += [path.read_bytes() for path in tmp_path.glob("out/**/*") if path.is_file()]
    for output in (*outputs, done.stdout.encode(), done.stderr.encode()):
        assert b"987.65" not in output
        assert np.float64(LARGEST).tobytes() not in output


@pytest.mark.slow
def test_the_answers_are_what_the_experiment_gives():
    summary = simlab.run(ROOT / "experiments/revenue.yaml").summary.set_index(["name", "test", "n"])
    for n, *shown in table_in_docs("own-metric.md", "From which n can the t tests be trusted?")[2:]:
        columns = [("at 5%", "student"), ("at 5%", "welch"), ("restored", "student"), ("restored", "welch")]
        for (name, test), text in zip(columns, shown, strict=True):
            if text:
                row = summary.loc[name, test, int(n.replace(",", ""))]
                assert (row.type1_error if name == "at 5%" else row.alpha) == pytest.approx(
                    float(text), abs=0.501 * 10.0 ** (2 - len(text))
                )

"""The same command, run again, does only what is missing and ends with the same tables."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock

import simlab
from simlab.evaluation import scheduler
from simlab.results import manifest
from tests.support import COMMAND, DATA, ROOT, assert_same_tables, command, run

STUDY = {"model": "z", "n": [10, 100], "effect": 0.3, "replicates": 1e4}
LONG = {
    "n": [20, 40],
    "effect": 0.3,
    "keep": 3e4,
    "cases": [
        {"model": "z", "replicates": 2e8},
        {
            "model": "t",
            "looks": {"count": 4},
            "stop_on": "frequentist",
            "measures": ["exaggeration"],
            "precision": 4e-4,
            "replicates": 1e8,
        },
    ],
}
EAGER = (
    "from simlab.evaluation import scheduler; scheduler.SAVE_SECONDS = 0.02; "
    "from simlab.cli.main import main; main()"
)


@pytest.fixture
def drawn(monkeypatch):
    """The replicates that are really drawn, task by task."""
    counts, timed = [], scheduler._timed

    def counting(counter, start, stop):
        tallies, seconds = timed(counter, start, stop)
        counts.append((stop - start) * len(tallies))
        return tallies, seconds

    monkeypatch.setattr(scheduler, "_timed", counting)
    return counts


def start(tmp_path, experiment, launcher=COMMAND):
    (tmp_path / "study.yaml").write_text(json.dumps(experiment))
    arguments = [*launcher, "run", "study.yaml", "--out", "out"]
    return subprocess.Popen(
        arguments, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def wait_until_working(process, marker):
    before = marker.stat().st_mtime_ns if marker.exists() else 0
    wait_for(lambda: process.poll() is not None or (marker.exists() and marker.stat().st_mtime_ns > before))


def assert_no_mixed_tables(folder):
    of_looks = ("stopping", "boundaries", "paths")
    tables = [path for path in folder.glob("*.parquet") if path.stem not in of_looks]
    cells = [set(pd.read_parquet(path).cell) for path in tables]
    assert all(found == cells[0] for found in cells)


@pytest.mark.parametrize("kills", [1, pytest.param(50, marks=pytest.mark.slow)])
def test_a_run_killed_at_random_moments_ends_with_the_same_tables(tmp_path, kills):
    expected, moments, folder = simlab.run(LONG), random.Random(1), tmp_path / "out"
    while kills:
        if not (folder / ".simlab/unfinished").exists():  # start afresh, over an older run's tables
            shutil.rmtree(folder, ignore_errors=True)
            simlab.run(STUDY, folder)
        with start(tmp_path, LONG, [sys.executable, "-c", EAGER]) as process:
            wait_until_working(process, folder / ".simlab/unfinished")
            time.sleep(moments.uniform(0.2, 1.1))
            process.kill()
        assert_no_mixed_tables(folder)
        if process.returncode == 0:
            assert_same_tables(simlab.load(folder), expected)
        kills -= process.returncode != 0
    assert_same_tables(simlab.run(tmp_path / "study.yaml", folder), expected)


def test_ctrl_c_ends_a_run_and_keeps_the_work_inside_a_cell(tmp_path, drawn):
    huge = STUDY | {"n": 10, "replicates": 1e12}
    with start(tmp_path, huge) as process:
        wait_for(lambda: any(tmp_path.glob("out/.simlab/tallies/*.tallies")))
        second = command("run", "study.yaml", "--out", "out", cwd=tmp_path)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=30)[1]
    assert (process.returncode, "Traceback" in said) == (130, False)
    assert (second.returncode, "another run is using this folder" in second.stderr) == (1, True)
    with pytest.raises(simlab.InputError, match="unfinished"):
        simlab.load(tmp_path / "out")

    def stop_at_once(share):
        assert share > 1e-5
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        simlab.run(huge, tmp_path / "out", progress=stop_at_once)
    assert not drawn


def test_only_what_is_new_is_drawn_and_nothing_finished_is_lost(tmp_path, drawn):
    steps = [
        ({}, 2e4),
        ({}, 0),
        ({"title": "renamed", "keep": 3}, 0),
        ({"n": [100, 10, 50]}, 1e4),
        ({"replicates": 15_001}, 2 * 5001),
        ({"alpha": 0.01}, 2e4),
        ({"replicates": 5000}, 1e4),
        ({}, 0),
        ({"replicates": 15_001}, 0),
    ]
    for changes, new in steps:
        expected = run(STUDY | changes)
        drawn.clear()
        assert_same_tables(simlab.run(STUDY | changes, tmp_path, jobs=1), expected)
        assert sum(drawn) == new, changes


def test_a_run_says_what_it_reused(tmp_path, caplog):
    study = STUDY | {"keep": 3}
    steps = [
        ({}, "nothing"),
        ({}, "the finished tables"),
        ({"title": "renamed"}, "20,000 saved replicates and 6 kept rows"),
        ({"n": [10, 50], "replicates": 3e4}, "10,000 saved replicates"),
        ({"seed": 1}, "nothing"),
    ]
    for changes, reused in steps:
        caplog.clear()
        assert str(simlab.run(study | changes, tmp_path).reused) == reused
        said = [
            record.message.partition(" in ")[0] for record in caplog.records if record.levelname != "INFO"
        ]
        assert said == ([] if reused == "nothing" else [f"Reused {reused}"])


def test_a_fresh_run_draws_everything_even_if_it_is_resumed(tmp_path, drawn):
    def interrupt(share):
        raise KeyboardInterrupt

    study = STUDY | {"keep": 3}
    simlab.run(study, tmp_path)
    drawn.clear()
    assert not simlab.run(study, tmp_path, fresh=True).reused
    assert sum(drawn) == 2e4
    with pytest.raises(KeyboardInterrupt):
        simlab.run(study, tmp_path, fresh=True, progress=interrupt)
    drawn.clear()
    assert not simlab.run(study, tmp_path).reused
    assert sum(drawn) == 2e4
    assert simlab.run(study, tmp_path).reused.tables


@pytest.mark.parametrize("library", ["numpy", "scipy", "numba", "llvmlite"])
def test_the_work_of_another_version_of_a_library_is_not_reused(tmp_path, drawn, monkeypatch, library):
    study = STUDY | {"keep": 3}
    simlab.run(study, tmp_path)
    drawn.clear()
    with monkeypatch.context() as patch:
        patch.setitem(manifest.versions(), library, "99.0")
        assert not simlab.run(study, tmp_path).reused
    assert sum(drawn) == 2e4
    assert simlab.run(study, tmp_path).reused.replicates == 2e4


@pytest.mark.slow
def test_an_edited_built_in_model_is_drawn_afresh(tmp_path):
    shutil.copytree(ROOT / "simlab", tmp_path / "simlab")
    (tmp_path / "study.yaml").write_text(json.dumps(STUDY | {"n": 10}))

    def run_the_copy():
        done = command("run", "study.yaml", cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)})
        assert done.returncode == 0
        return "Reused" in done.stderr, simlab.load(tmp_path / "results/study").summary.power[0]

    simlab.run(tmp_path / "study.yaml", tmp_path / "results/study")
    assert run_the_copy() == (True, pytest.approx(0.158, abs=0.021))  # 4 standard errors
    with open(tmp_path / "simlab/models/z.py", "a") as model:
        model.write("\nZTest.precision = property(lambda self: 100 * self.n**0.5)\n")
    assert run_the_copy() == (False, 1)


def test_a_simulated_calibration_resumes(tmp_path, drawn):
    design = STUDY | {"best_of": 2, "calibrate": {"solve": "alpha", "at_most": {"familywise_error": 0.05}}}
    first = simlab.run(design, tmp_path)
    assert not first.reused
    drawn.clear()
    assert simlab.run(design | {"title": "again"}, tmp_path).summary.equals(first.summary)
    assert not drawn


@pytest.mark.parametrize("version", [None, "1"])
def test_a_plugins_work_is_saved_only_if_it_can_be_reused(tmp_path, version):
    simlab.register("mine", lambda: 0, lambda: (0.5, 0.0), version=version)
    study = STUDY | {"model": "mine", "replicates": 10}
    simlab.run(study, tmp_path, jobs=1)
    again = simlab.run(study | {"replicates": 20}, tmp_path, jobs=1)
    assert any(tmp_path.glob(".simlab/tallies/*")) == bool(version)
    assert again.reused.replicates == (20 if version else 0)


def test_a_changed_plugin_is_drawn_again(tmp_path):
    def powers(source):
        (tmp_path / "model.py").write_text(
            f"import simlab\nP = {source}\nsimlab.register('mine', lambda: 0, lambda: (P, 0.0))\n"
        )
        simlab.load_plugin(tmp_path / "model.py")
        return set(
            simlab.run(STUDY | {"model": "mine", "replicates": 10}, tmp_path / "out", jobs=1).summary.power
        )

    def constant(p):
        return lambda: (p, 0.0)

    assert [powers("0.01"), powers("0.5")] == [{1}, {0}]
    for p, power in ((0.01, 1), (0.5, 0)):
        simlab.register("mine", lambda: 0, constant(p))
        assert (
            simlab.run(STUDY | {"model": "mine", "replicates": 10}, tmp_path / "out", jobs=1).summary.power[0]
            == power
        )


@pytest.mark.parametrize(
    "victim", ["summary.parquet", "pvalues.parquet", "manifest.json", "draws/*", ".simlab/tallies/*"]
)
@pytest.mark.parametrize("damage", ["truncated", "flipped"])
def test_a_damaged_file_is_rebuilt(tmp_path, victim, damage):
    study = STUDY | {"keep": 500}
    simlab.run(study, tmp_path)
    (path,) = tmp_path.glob(victim)
    content = bytearray(path.read_bytes())
    content[len(content) // (3 if "summary" not in victim else 400)] ^= 0xFF
    path.write_bytes(content[:50] if damage == "truncated" else content)
    study |= {"title": "again"} if "tallies" in victim else {}
    assert_same_tables(simlab.run(study, tmp_path), run(study))


def test_a_full_disk_is_reported_and_the_old_results_stay(tmp_path):
    simlab.run(STUDY, tmp_path / "out")
    bigger = STUDY | {"n": {"from": 1, "to": 60, "step": 1}}
    (tmp_path / "study.yaml").write_text(json.dumps(bigger))
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))  # noqa: E731
    done = command("run", "study.yaml", "--out", "out", cwd=tmp_path, preexec_fn=limit)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "cannot write (File too large)" in done.stderr
    with pytest.warns(UserWarning, match="unfinished"):
        assert_same_tables(simlab.load(tmp_path / "out"), run(STUDY))
    assert_same_tables(simlab.run(bigger, tmp_path / "out"), run(bigger))


def test_a_dead_worker_is_reported(tmp_path):
    (tmp_path / "model.py").write_text(
        "import os, simlab\nRUN = os.getpid()\n"
        "simlab.register('fatal', lambda: os.getpid() == RUN or os._exit(1), lambda: (0.5, 0.0))\n"
    )
    (tmp_path / "study.yaml").write_text(json.dumps(STUDY | {"model": "fatal"}))
    done = command("run", "study.yaml", "--plugin", "model.py", "--jobs", "2", cwd=tmp_path)
    assert done.returncode == 1
    assert "error: a worker process died" in done.stderr


def test_a_locked_folder_is_left_alone(tmp_path):
    simlab.run(STUDY, tmp_path)
    with FileLock(tmp_path / ".simlab/lock"), pytest.raises(simlab.SimlabError, match="another run"):
        simlab.run(STUDY | {"seed": 1}, tmp_path)
    assert_same_tables(simlab.load(tmp_path), run(STUDY))


def test_tables_of_two_runs_are_never_taken_as_one(tmp_path):
    earlier = simlab.run(STUDY, tmp_path / "a")
    simlab.run(STUDY | {"seed": 1}, tmp_path / "b")
    shutil.copy(tmp_path / "a/verdicts.parquet", tmp_path / "b")
    with pytest.raises(simlab.InputError, match="from another run"):
        simlab.load(tmp_path / "b")
    simlab.run(STUDY | {"seed": 2}, tmp_path / "a")
    assert_same_tables(earlier, run(STUDY))


def test_stored_results_of_format_1_open_whole(tmp_path):
    results = simlab.load(folder := shutil.copytree(DATA / "format-1", tmp_path / "old"))
    assert [
        len(getattr(results, name)) for name in ("summary", "verdicts", "pvalues", "stopping", "draws")
    ] == [2, 36, 436, 24, 8]
    assert results.verdicts["count"].sum() == 2000
    assert simlab.write_report(folder).exists()


def test_the_counts_of_version_1_are_statistically_the_same():
    stored = simlab.load(DATA / "format-1")
    before, now = stored.summary, simlab.run(stored.manifest["experiment"]).summary
    for measure in ("type1_error", "power", "lindley_rate"):
        errors = np.hypot(before[measure + "_mcse"], now[measure + "_mcse"])
        assert not (abs(before[measure] - now[measure]) > 4 * errors).any()
        assert now[measure].notna().equals(before[measure].notna())


def test_a_newer_format_is_neither_read_nor_overwritten(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format": "simlab", "format_version": 3}')
    for use in (simlab.load, lambda folder: simlab.run(STUDY, folder)):
        with pytest.raises(simlab.InputError, match=r"format version 3.*upgrade"):
            use(tmp_path)

"""A real Dask scheduler and workers on loopback, each in a folder of its own."""

import json
import os
import shutil
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from distributed import Client

import simlab
from simlab.evaluation.pools import DaskPool
from tests.support import ROOT, assert_same_tables, command, run
from tests.test_kept_rows import parts
from tests.test_own_metric import write
from tests.test_plugin_designs import LONG_STUDY, WITH_LOOKS
from tests.test_plugin_workers import PLUGINS, STUDY, write_plugin
from tests.test_resume import wait_for

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)


@pytest.fixture
def cluster(tmp_path_factory):
    folder, processes = tmp_path_factory.mktemp("cluster"), []

    def launch(*arguments, **options):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **options}
        processes.append(
            subprocess.Popen([sys.executable, "-m", "dask", *arguments, *LOOPBACK], cwd=folder, **quiet)
        )
        return processes[-1]

    try:
        launch("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        wait_for(
            lambda: (
                (folder / "scheduler.json").exists() and (folder / "scheduler.json").read_text().endswith("}")
            )
        )
        address = json.loads((folder / "scheduler.json").read_text())["address"]
        with Client(address, set_as_default=False) as client:
            yield (
                client,
                lambda threads=1, **options: launch(
                    "worker", address, "--nthreads", str(threads), "--no-nanny", **options
                ),
            )
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.slow
def test_resampled_values_are_sent_once_and_outlive_a_worker(cluster, tmp_path, monkeypatch):
    client, add_worker = cluster
    workers = [add_worker()]
    values = np.random.default_rng(0).lognormal(size=50_000)
    noise = write(tmp_path / "values.csv", values)
    study = {"model": "t", "n": [200, 400], "effect": "10%", "noise": noise, "replicates": 1e6}
    sizes, submit = [], client.submit

    def measuring(function, payload, *arguments, **options):
        sizes.append(len(payload))
        return submit(function, payload, *arguments, **options)

    def replace_the_worker(share):
        if share > 0.2 and len(workers) == 1:
            workers[0].kill()
            workers.append(add_worker())

    monkeypatch.setattr(client, "submit", measuring)
    assert_same_tables(simlab.run(study, scheduler=client, progress=replace_the_worker), simlab.run(study))
    assert len(workers) == 2
    assert len(sizes) > 10
    assert sum(size > values.nbytes for size in sizes) == 1


@pytest.mark.slow
def test_a_cluster_draws_the_same_files_of_kept_rows(cluster, tmp_path):
    client, add_worker = cluster
    add_worker()
    study = {"model": "z", "n": [20, 40], "effect": 0.3, "replicates": 2e5, "keep": 2e5}
    simlab.run(study, tmp_path / "here", jobs=1)
    simlab.run(study, tmp_path / "there", scheduler=client)
    assert len(parts(tmp_path / "here")) > 1
    assert parts(tmp_path / "there") == parts(tmp_path / "here")


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_local_counts(cluster, tmp_path):
    client, add_worker = cluster
    workers = [add_worker(), add_worker()]
    client.wait_for_workers(2)
    study = {
        "n": [20, 40],
        "effect": 0.3,
        "cases": [{"model": "z", "replicates": 3e8}, {"model": "t", "best_of": 2, "replicates": 1e5}],
    }
    expected = simlab.run(study)
    found = simlab.run(study, scheduler=client, progress=lambda share: share > 0.2 and workers[0].kill())
    assert workers[0].poll() is not None
    assert_same_tables(found, expected)

    plugin = (
        "run",
        ROOT / "experiments/welch.yaml",
        "--plugin",
        ROOT / "experiments/welch.py",
        "--set",
        "replicates=5000",
    )
    assert (
        command(*plugin, "--out", tmp_path / "there", "--scheduler", client.scheduler.address).returncode == 0
    )
    assert command(*plugin, "--out", tmp_path / "here", "--jobs", "1").returncode == 0
    assert_same_tables(simlab.load(tmp_path / "there"), simlab.load(tmp_path / "here"))


@pytest.mark.slow
def test_workers_that_keep_dying_are_an_error_and_not_a_hang(cluster, monkeypatch):
    client, add_worker = cluster
    fatal = {"model": "fatal", "n": 1, "effect": 1, "replicates": 2}
    on_workers = eval("lambda: os.getpid() == here or os._exit(1)", {"os": os, "here": os.getpid()})
    simlab.register("fatal", on_workers, eval("lambda: (0.5, 0.0)", {}))
    for _ in range(4):  # Dask gives a task four workers
        add_worker()
    with pytest.raises(simlab.SimlabError, match="keeps killing"):
        simlab.run(fatal, scheduler=client)
    monkeypatch.setattr(DaskPool, "PATIENCE", 0.5)
    with pytest.raises(simlab.SimlabError, match="no workers"):
        simlab.run(fatal, scheduler=client)


@pytest.mark.slow
def test_plugins_reach_workers_that_have_none_of_their_files(cluster, tmp_path):
    client, add_worker = cluster
    add_worker(threads=2)
    for place, files in enumerate(PLUGINS.values()):
        simlab.load_plugin(write_plugin(tmp_path / str(place), files))
        (tmp_path / str(place)).rename(tmp_path / "hidden")
        found = simlab.run(STUDY, scheduler=client)
        (tmp_path / "hidden").rename(tmp_path / str(place))
        assert_same_tables(found, run(STUDY))

    simlab.register("mine", partial(_normal, 2.0), partial(_tail, sides=2))
    for study in (STUDY, STUDY | {"model": "z"}):
        assert_same_tables(simlab.run(study, scheduler=client), run(study))


@pytest.mark.slow
def test_a_plugin_with_looks_and_its_own_measure_gives_the_local_numbers(cluster, tmp_path):
    client, add_worker = cluster
    add_worker(threads=2)
    (tmp_path / "mine.py").write_text(WITH_LOOKS)
    simlab.load_plugin(tmp_path / "mine.py")
    study = LONG_STUDY | {"replicates": 3001}
    assert_same_tables(simlab.run(study, scheduler=client), run(study))


def _normal(scale, rng, theta):
    return rng.normal(theta, scale)


def _tail(data, sides):
    return min(sides * 0.5 ** abs(data), 1.0), 0.0


def test_a_worker_with_other_code_of_the_same_version_is_refused(cluster, tmp_path):
    client, add_worker = cluster
    copy = shutil.copytree(ROOT / "simlab", tmp_path / "simlab")
    with open(copy / "models/z.py", "a") as file:
        file.write("EDITED = True\n")
    add_worker(env=os.environ | {"PYTHONPATH": str(tmp_path)})
    with pytest.raises(simlab.SimlabError, match="install the same on both"):
        simlab.run(STUDY | {"model": "z"}, scheduler=client)

import json
import os
import pty
import subprocess
import sys

import pandas as pd
import pyarrow.parquet as pq
import pytest

import simlab
from tests.support import COMMAND, ROOT, assert_same_tables, command

STUDY = {"model": "z", "n": [10, 100], "effect": [0.3, "prior"], "replicates": 1000, "keep": 5}


def test_run_writes_tables_that_pandas_reads_alone(tmp_path):
    (tmp_path / "study.yaml").write_text(json.dumps(STUDY))
    done = command("run", "study.yaml", cwd=tmp_path)
    folder = tmp_path / "results/study"
    assert done.returncode == 0
    assert "lindley" in done.stdout
    assert "results/study" in done.stdout
    assert "%" not in done.stderr
    loaded = simlab.load(folder)
    assert_same_tables(loaded, simlab.run(STUDY))
    assert pd.read_parquet(folder / "pvalues.parquet").equals(loaded.pvalues)
    assert pd.read_parquet(folder / "draws").equals(loaded.draws)
    assert pq.read_table(folder / "summary.parquet")["effect"].null_count == 2
    assert loaded.pvalues.groupby("cell").probability.sum().tolist() == pytest.approx([1] * 4)
    assert loaded.pvalues.p_high[:11].tolist() == [
        1e-10,
        1e-9,
        1e-8,
        1e-7,
        1e-6,
        1e-5,
        1e-4,
        1e-3,
        0.005,
        0.01,
        0.02,
    ]
    manifest = json.loads((folder / "manifest.json").read_text())
    assert manifest["versions"]["pandas"] == pd.__version__
    assert_same_tables(simlab.run(manifest["experiment"]), loaded)


@pytest.mark.parametrize("name", ["notes.txt", "manifest.json", "summary.parquet"])
def test_someone_elses_folder_is_never_written_to(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(simlab.InputError, match="did not write"):
        simlab.run(STUDY, tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "{}")]


def test_a_second_run_replaces_the_tables_and_leaves_other_files(tmp_path):
    simlab.run(STUDY | {"looks": {"count": 2}, "stop_on": "frequentist"}, tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    simlab.run(STUDY | {"keep": 0}, tmp_path)
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {
        ".simlab",
        "manifest.json",
        "notes.txt",
        "summary.parquet",
        "verdicts.parquet",
        "pvalues.parquet",
    }


def test_check_puts_the_experiment_in_words_and_writes_nothing(tmp_path):
    done = command("check", ROOT / "experiments/lindley.yaml", cwd=tmp_path)
    assert "drawn from the analyst's prior" in " ".join(done.stdout.split())
    assert "108 cells and 108,000,000 replicates" in done.stdout
    assert not any(tmp_path.iterdir())


def test_a_terminal_gets_a_progress_bar(tmp_path):
    reader, terminal = pty.openpty()
    arguments = [*COMMAND, "run", ROOT / "experiments/rejection.yaml", "--out", tmp_path]
    subprocess.run(
        arguments, stderr=terminal, stdout=subprocess.DEVNULL, env=os.environ | {"TERM": "xterm"}, check=True
    )
    assert b"remaining" in os.read(reader, 100_000)
    os.close(reader)
    os.close(terminal)


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], "numpy"),
        (["evidence", "t", "--n", "9", "--statistic", "2", "--alternative", "less"], "numba"),
    ],
)
def test_quick_commands_import_little(arguments, unwanted):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "simlab", *arguments],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "| simlab.cli.main" in done.stderr
    assert f" {unwanted}" not in done.stderr


def test_make_knows_every_experiment():
    listed = subprocess.run(["make", "help"], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    for path in (ROOT / "experiments").glob("*.yaml"):
        assert f"make {path.stem} " in listed

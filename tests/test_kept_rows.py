"""Kept rows are drawn in parts, on any number of cores."""

import time

import pytest

import simlab
from simlab.evaluation.pools import TASKS_AHEAD, LocalPool
from simlab.runner import kept

STUDY = {"model": "z", "n": [20, 30], "effect": "prior", "replicates": 6000, "keep": 5001}


def parts(folder):
    return {path.name: path.read_bytes() for path in (folder / "draws").iterdir()}


def test_the_files_are_the_same_for_any_jobs(tmp_path, monkeypatch):
    whole = simlab.run(STUDY, jobs=1).draws
    monkeypatch.setattr(kept, "PART_ROWS", 700)
    for jobs in (1, 3):
        assert simlab.run(STUDY, tmp_path / str(jobs), jobs=jobs).draws.equals(whole)
    assert len(parts(tmp_path / "1")) > 10
    assert parts(tmp_path / "3") == parts(tmp_path / "1")


def test_only_a_lost_part_is_drawn_again(tmp_path, monkeypatch):
    monkeypatch.setattr(kept, "PART_ROWS", 700)
    simlab.run(STUDY, tmp_path, jobs=2)
    before = parts(tmp_path)
    (tmp_path / "draws" / sorted(before)[2]).unlink()
    assert simlab.run(STUDY, tmp_path, jobs=2).reused.kept_rows == 2 * 5001 - 700
    assert parts(tmp_path) == before


@pytest.mark.parametrize("jobs", [2, 3])
def test_results_do_not_pile_up_behind_a_slow_reader(jobs):
    started = []
    tasks = (lambda number=number: started.append(number) or number for number in range(40))
    for read, number in enumerate(LocalPool(jobs).map(tasks, "compiled"), start=1):
        time.sleep(0.001)
        assert number == read - 1
        assert len(started) <= read + TASKS_AHEAD * jobs
    assert sorted(started) == list(range(40))

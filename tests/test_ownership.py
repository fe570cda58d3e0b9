"""Only what simlab wrote, unchanged since, is replaced unasked."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

import simlab
from simlab.report import page
from simlab.results import reading
from tests.in_process import status
from tests.support import DATA, assert_same_tables, run

STUDY = {"model": "z", "n": 50, "effect": 0.3, "replicates": 100, "keep": 4}
CHANGED = STUDY | {"seed": 1}


@pytest.fixture(autouse=True)
def quick_figures(monkeypatch):
    """One figure, whose files differ from run to run, stands for all."""
    figures = page.figures
    monkeypatch.setattr(page, "figures", lambda results: [next(figures(results))])
    monkeypatch.setattr(page, "render", lambda figure, kind: repr(figure.axes[0].dataLim).encode())


def contents(folder):
    """Every file but those of the working space."""
    files = (path for path in folder.rglob("*") if path.is_file() and ".simlab" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def rewrite_with_pandas(path):
    pd.read_parquet(path).assign(mine=1).to_parquet(path)


def rewrite_with_arrow(path):
    pq.write_table(pq.read_table(path).slice(1), path)


def retitle(path):
    path.write_text(path.read_text().replace('"title": ""', '"title": "mine"'))


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("summary.parquet", rewrite_with_pandas),
        ("pvalues.parquet", rewrite_with_arrow),
        ("draws/*", rewrite_with_pandas),
        ("draws/*", rewrite_with_arrow),
        ("manifest.json", retitle),
        ("stopping.parquet", lambda path: pd.DataFrame({"mine": [1]}).to_parquet(path)),
        ("draws/part-mine.parquet", lambda path: path.write_text("mine")),
        ("draws/notes", Path.mkdir),
    ],
)
@pytest.mark.parametrize("during_the_run", [False, True])
def test_a_users_table_stops_the_run_and_nothing_is_lost(tmp_path, name, edit, during_the_run):
    simlab.run(STUDY, tmp_path)
    path, before = next(tmp_path.glob(name), tmp_path / name), {}

    def edit_once(share=None):
        if not before:
            edit(path)
            before.update(contents(tmp_path))

    if not during_the_run:
        edit_once()
    with pytest.raises(simlab.InputError, match=path.name):
        simlab.run(CHANGED, tmp_path, progress=edit_once)
    assert contents(tmp_path) == before
    path.rename(tmp_path / "mine")
    assert_same_tables(simlab.run(CHANGED, tmp_path), run(CHANGED))


def test_a_hidden_file_among_the_draws_stays(tmp_path):
    simlab.run(STUDY, tmp_path)
    (tmp_path / "draws/.notes").write_text("mine")
    simlab.run(STUDY | {"keep": 0}, tmp_path)
    assert contents(tmp_path / "draws") == {".notes": b"mine"}


def test_an_unreadable_table_is_set_aside(tmp_path):
    simlab.run(STUDY, tmp_path)
    for number in (1, 2):
        (tmp_path / "summary.parquet").write_text(f"mine {number}")
        assert_same_tables(simlab.run(STUDY, tmp_path), run(STUDY))
    assert [(tmp_path / f"earlier-{n}/summary.parquet").read_text() for n in (1, 2)] == ["mine 1", "mine 2"]


@pytest.mark.parametrize("name", ["summary.csv", "report.html", "figures/measures.pdf"])
@pytest.mark.parametrize("after_a_report", [False, True])
def test_a_users_file_outlasts_reports_and_runs(tmp_path, name, after_a_report):
    simlab.run(STUDY, tmp_path)
    if after_a_report:
        simlab.write_report(tmp_path)
    (tmp_path / "figures").mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    for study in (STUDY, CHANGED):
        simlab.run(study, tmp_path)
        before = contents(tmp_path)
        with pytest.raises(simlab.InputError, match=name):
            simlab.write_report(tmp_path)
        assert contents(tmp_path) == before
    assert {file: text for file, text in before.items() if not file.endswith(("parquet", "json"))} == {
        name: b"mine"
    }
    (tmp_path / name).unlink()
    assert simlab.write_report(tmp_path).exists()


def test_the_working_space_may_be_deleted(tmp_path):
    simlab.run(STUDY, tmp_path)
    old_page = simlab.write_report(tmp_path).read_bytes()
    shutil.rmtree(tmp_path / ".simlab")
    assert_same_tables(simlab.run(CHANGED, tmp_path), run(CHANGED))
    assert "seed 1" in simlab.write_report(tmp_path).read_text()
    assert (tmp_path / "earlier-1/report.html").read_bytes() == old_page


def test_a_folder_without_checksums_is_usable_and_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = shutil.copytree(DATA / "format-1", tmp_path / "results/study")
    (folder / ".simlab").mkdir()
    (folder / ".simlab/report").write_text("summary.csv\nreport.html")
    (folder / "summary.csv").write_text("perhaps edited")
    before = contents(folder)
    Path("study.yaml").write_text(json.dumps(STUDY))
    assert status("run study.yaml") == status("report results/study") == 0
    assert contents(folder / "earlier-1") == before
    assert len(simlab.load(folder / "earlier-1").draws) == 8
    assert simlab.load(folder).summary.equals(run(STUDY).summary)


def test_a_folder_belongs_to_one_experiment_file(tmp_path, monkeypatch):
    for name, n in (("d1", 10), ("d2", 20)):
        (tmp_path / "project" / name).mkdir(parents=True)
        (tmp_path / "project" / name / "e.yaml").write_text(json.dumps(STUDY | {"n": n}))

    def n_after(line):
        assert status(line) == 0
        return simlab.load("results/e").summary.n[0]

    monkeypatch.chdir(tmp_path / "project")
    assert n_after("run d1/e.yaml") == 10
    assert n_after(f"run {tmp_path}/project/d2/../d1/e.yaml --set n=11") == 11
    assert tmp_path.name not in Path("results/e/manifest.json").read_text()
    monkeypatch.chdir(shutil.copytree(tmp_path / "project", tmp_path / "moved/clone"))
    Path("d1/e.yaml").write_text(json.dumps(STUDY | {"n": 12}))
    assert n_after("run d1/e.yaml") == 12

    Path("other.yaml").write_text(json.dumps(STUDY))
    before = contents(Path("results"))
    for line in ("run d2/e.yaml", "run other.yaml d2/e.yaml", "run other.yaml d2/e.yaml --out results"):
        with pytest.raises(simlab.InputError, match=r"another experiment.*--out"):
            status(line)
    assert contents(Path("results")) == before
    assert n_after("run d2/e.yaml --out results/e") == 20
    assert n_after("run d2/e.yaml --set n=21") == 21

    simlab.run(STUDY, "results/e")
    with pytest.raises(simlab.InputError, match="another experiment"):
        status("run d2/e.yaml")


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="needs a list of open files")
def test_results_hold_no_file_open_and_never_show_a_later_runs_rows(tmp_path, monkeypatch):
    """On Windows an open file can be neither deleted nor replaced."""
    monkeypatch.setattr(reading, "MAX_COPIED_BYTES", 0)
    earlier = simlab.run(STUDY, tmp_path)
    earlier.verify()
    assert not [link for link in Path("/proc/self/fd").iterdir() if tmp_path in link.resolve().parents]
    simlab.run(CHANGED, tmp_path)
    assert earlier.summary.equals(run(STUDY).summary)
    for name in ("pvalues", "draws"):
        with pytest.raises(simlab.InputError, match="from another run"):
            getattr(earlier, name)


def test_kept_rows_can_be_read_after_the_working_folder_changes(tmp_path, monkeypatch):
    study = STUDY | {"keep": 6}
    simlab.run(study, tmp_path / "results")
    monkeypatch.chdir(tmp_path)
    results = simlab.load("results")
    monkeypatch.chdir(tmp_path.parent)
    assert results.draws.equals(run(study).draws)

"""`simlab explore`, and the page of a run in a browser."""

import shutil
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import simlab
from tests.in_process import status
from tests.support import ROOT

MARKUP = "<b>a</b> &amp; </script><i>%{x}"
CASES = {
    "title": MARKUP,
    "model": "z",
    "cases": [
        {"name": MARKUP, "n": [10, 100, 1000], "effect": 0.1},
        {"name": "plain", "n": [20, 100], "effect": [0.2, 0.3]},
    ],
    "lambda": [0.3, 0.5],
    "replicates": 4000,
    "seed": 1,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    place = tmp_path_factory.mktemp("explore") / "run"
    simlab.explore(simlab.run(CASES, place, jobs=1))
    return place


def visit(page, path, address=""):
    page.goto(f"{path.as_uri()}#{address}")
    page.wait_for_selector("body[data-ready]")


def control(page, name):
    return page.locator(f'[name="{name}"]')


def number(text):
    return float(text.replace(",", ""))


def place(page):
    """The keys of the cell that the page reads out."""
    return dict(part.split(" = ") for part in page.inner_text("#place").split(", "))


def row_shown(page, summary):
    """The one row of the summary that has the keys which the page states."""
    for key, text in place(page).items():
        is_numeric = pd.api.types.is_numeric_dtype(summary[key])
        summary = summary[
            np.isclose(summary[key], number(text), 1e-5, 0) if is_numeric else summary[key] == text
        ]
    assert len(summary) == 1
    return summary.iloc[0]


def assert_reads(page, summary, measure):
    """The reading is the summary's, to the digits shown, and the ring is at the exact value."""
    row = row_shown(page, summary)
    simulated, _, exact = page.inner_text("#value strong").partition(", exact ")
    value, error = map(number, simulated.split(" ± "))
    assert value == pytest.approx(row[measure], abs=0.051 * row[f"{measure}_mcse"])
    assert error == pytest.approx(row[f"{measure}_mcse"], rel=0.05)
    assert number(exact) == pytest.approx(row[f"{measure}_exact"], rel=1e-5)
    assert traces(page)[-1]["y"] == pytest.approx([row[f"{measure}_exact"]], rel=1e-6)
    return row


def traces(page):
    return page.evaluate("document.getElementById('chart').data")


def test_the_page_of_a_ragged_run(folder, page):
    summary = simlab.load(folder).summary
    page.set_viewport_size({"width": 380, "height": 800})
    visit(page, folder / "explore.html", "measure=power&at.n=10&at.lambda=0.3")

    # Users' text stays text.
    assert page.title() == page.inner_text("h1") == place(page)["name"] == MARKUP
    assert MARKUP in page.locator(".legendtext").all_text_contents()
    assert page.locator("main b, main i").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 380

    # The keyboard reaches each control in turn, and each offers only what was run.
    for name in ("measure", "axis", "lines", "scale", "at.name", "at.lambda", "at.n"):
        page.keyboard.press("Tab")
        assert page.evaluate("document.activeElement.name") == name
    assert control(page, "at.effect").is_disabled()
    for n in (10, 100, 1000, 1000):
        assert assert_reads(page, summary, "power").n == n
        page.keyboard.press("ArrowRight")
    control(page, "at.name").press("ArrowDown")
    assert assert_reads(page, summary, "power")[["name", "n", "effect"]].tolist() == ["plain", 100, 0.2]
    control(page, "at.n").press("Home")
    control(page, "at.effect").press("End")
    control(page, "at.lambda").press("End")
    control(page, "measure").select_option(label="P(H0 | frequentist rejects)")
    row = assert_reads(page, summary, "false_discovery_rate")
    assert row[["n", "effect", "lambda"]].tolist() == [20, 0.3, 0.5]

    # The chart has the summary's numbers.
    control(page, "axis").select_option("lambda")
    control(page, "lines").select_option("effect")
    control(page, "scale").select_option("log")
    drawn = traces(page)
    assert len(drawn) == 5
    for effect, exact, points in zip((0.2, 0.3), drawn[0:4:2], drawn[1:4:2], strict=True):
        rows = summary[(summary.n == 20) & (summary.effect == effect)]
        assert points["x"] == exact["x"] == rows["lambda"].tolist()
        assert exact["y"] == pytest.approx(rows.false_discovery_rate_exact.tolist(), rel=1e-6)
        assert points["y"] == pytest.approx(rows.false_discovery_rate.tolist(), rel=1e-6)
        assert points["error_y"]["array"] == pytest.approx((2 * rows.false_discovery_rate_mcse).tolist())
    listed = map(number, page.locator("#line td:last-child").all_text_contents())
    assert list(listed) == pytest.approx(rows.false_discovery_rate_exact.tolist(), rel=1e-5)

    # The address brings the same view back.
    page.wait_for_url("**scale=log**")
    before = page.inner_text("main")
    page.reload()
    page.wait_for_selector("body[data-ready]")
    assert (page.inner_text("main"), traces(page)) == (before, drawn)
    assert page.evaluate("document.getElementById('chart').layout.yaxis.type") == "log"

    # A garbled one keeps what makes sense in it.
    page.goto(
        f"{page.url.partition('#')[0]}#measure=%E0%&axis=__proto__&lines=n&at.name=plain&at.n=1,000&=&&"
    )
    page.wait_for_selector("#subject:has-text('by n')")
    assert row_shown(page, summary)[["name", "n"]].tolist() == ["plain", 100]


def test_only_a_page_that_simlab_wrote_is_replaced(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    path = copy / "explore.html"
    assert status(f"explore {copy}") == 0
    for mine in (path.read_bytes().replace(b"<h1>", b"<h1>Mine: "), b"mine"):
        path.write_bytes(mine)
        with pytest.raises(simlab.InputError, match="--out"):
            simlab.explore(copy)
        assert path.read_bytes() == mine
    assert status(f"explore {copy} --out {path}") == 0
    assert path.read_bytes() == (folder / "explore.html").read_bytes()


def test_with_no_run_it_writes_the_lesson_and_spares_the_users_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lesson.html").write_text("mine")
    with pytest.raises(simlab.InputError, match="--out"):
        status("explore")
    assert status("explore --out new/page.html") == 0
    assert "Lindley" in (tmp_path / "new/page.html").read_text("utf-8")
    assert (tmp_path / "lesson.html").read_text() == "mine"


def test_a_new_run_removes_the_stale_page_but_not_the_users(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    simlab.run(CASES | {"seed": 2}, copy, jobs=1)
    assert not (copy / "explore.html").exists()
    (copy / "explore.html").write_text("mine")
    simlab.run(CASES, copy, jobs=1)
    assert (copy / "explore.html").read_text() == "mine"


def test_bad_input_gets_a_clear_error(folder, tmp_path):
    with pytest.raises(simlab.InputError, match="no simlab results"):
        simlab.explore(tmp_path)
    with pytest.raises(simlab.InputError, match="not a file"):
        simlab.explore(folder, tmp_path)
    with pytest.raises(simlab.InputError, match="did you mean `power`"):
        simlab.explore(folder, measures="powr")
    with pytest.raises(simlab.InputError, match="the run's folder too"):
        simlab.explore(measures="power")
    with pytest.raises(simlab.SimlabError, match="cannot write"):
        simlab.explore(folder, folder / "manifest.json/page.html")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["format-1", "format-1-calibration"])
def test_a_folder_of_format_1(name, page, tmp_path):
    results = simlab.load(ROOT / "tests/data" / name)
    measure = results.details.solved or "power"
    visit(page, simlab.explore(results, tmp_path / "page.html"), f"measure={measure}")
    row = row_shown(page, results.summary) if len(results.summary) > 1 else results.summary.iloc[0]
    value = number(page.inner_text("#value strong").split()[0].rstrip(","))
    assert value == pytest.approx(row[measure], rel=1e-5, abs=0.051 * row[f"{measure}_mcse"])


@pytest.mark.slow
def test_solved_keys_are_values_and_a_comparison_shows_the_rule_that_decides(page, tmp_path):
    goal = {"solve": "n", "at_least": {"power": 0.9}}
    cases = [
        {"name": "solved", "decision": "frequentist", "calibrate": goal},
        {"name": "given", "decision": "bayesian", "n": 50},
    ]
    results = simlab.run({"model": "z", "effect": [0.3, 0.5], "cases": cases, "replicates": 0})
    visit(page, simlab.explore(results, tmp_path / "page.html"), "measure=n&at.effect=0.5")
    assert control(page, "at.n").count() == 0
    assert page.inner_text("#value strong") == "43"  # (1.96 + 1.2816)^2 / 0.5^2 = 42.03
    control(page, "at.name").select_option("given")
    assert page.inner_text("#value strong") == "no value in this cell"
    control(page, "measure").select_option(label="P(the rule rejects | H1)")
    expected = row_shown(page, results.summary).bayes_power_exact
    assert number(page.inner_text("#value strong").removeprefix("exact ")) == pytest.approx(expected, 1e-5)


@pytest.mark.slow
def test_a_cell_that_misses_its_goal_is_marked(page, tmp_path):
    goal = {"solve": "alpha", "at_least": {"power": 0.9}, "at_most": {"type1_error": 0.01}}
    results = simlab.run({"model": "z", "n": [10, 10_000], "effect": 0.1, "calibrate": goal, "replicates": 0})
    visit(page, simlab.explore(results, tmp_path / "page.html"), "measure=power&at.n=10")
    assert [trace["x"] for trace in traces(page) if trace.get("name") == "goal not met"] == [[10]]
    assert "goal not met" in page.inner_text("#value")
    control(page, "at.n").press("End")
    assert "goal not met" not in page.inner_text("#value")


@pytest.mark.slow
def test_a_run_of_one_cell_lists_its_measures(page, tmp_path):
    results = simlab.run({"model": "z", "n": 100, "effect": 0.2, "replicates": 0})
    visit(page, simlab.explore(results, tmp_path / "page.html", ["power", "type1_error"]))
    assert page.locator("#cell td").all_inner_texts() == ["0.516005", "0.0500000"]


@pytest.mark.slow
def test_a_run_of_100_000_cells_gets_a_small_page_that_says_what_it_left_out(page, tmp_path):
    small = simlab.run({"model": "z", "n": [10, 20], "effect": [0.1, 0.2], "replicates": 4000}, jobs=1)
    cells = np.arange(100_000)
    summary = small.summary.iloc[cells % 4].assign(n=10 + cells // 20, effect=(1 + cells % 20) / 100)
    summary["power_exact"] = np.random.default_rng(1).random(cells.size)
    table = pa.Table.from_pandas(summary, small.arrow("summary").schema, preserve_index=False)
    path = simlab.explore(simlab.Results(small.details, {"summary": lambda: [table]}), tmp_path / "page.html")
    assert path.stat().st_size < 10e6
    visit(page, path, urlencode({"measure": "power", "at.n": "4,321", "at.effect": "0.07"}))
    control(page, "at.n").press("ArrowRight")
    assert assert_reads(page, summary, "power")[["n", "effect"]].tolist() == [4322, 0.07]
    assert "--measure" in page.text_content("#left-out")

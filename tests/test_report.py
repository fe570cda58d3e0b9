import base64
import csv
import io
import shutil

import numpy as np
import pytest
from matplotlib.text import Text

import simlab
from simlab.report.choice import figures
from simlab.report.style import new_figure
from tests.support import command, run

TITLE = "=<b>$x^{ & $y$"
SWEEP = {
    "title": TITLE,
    "model": "z",
    "n": [10, 100, 1000],
    "lambda": [0.3, 0.8],
    "effect": [0.2, "prior"],
    "replicates": 1e4,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    simlab.run(SWEEP, path := tmp_path_factory.mktemp("report"))
    assert command("report", path).returncode == 0
    return path


def test_the_report_has_each_figure_twice_and_its_methods(folder):
    page = (folder / "report.html").read_text()
    names = {path.stem for path in (folder / "figures").glob("*.png")}
    assert names >= {
        "lindley_rate",
        "who_was_right",
        "disagreement_by_lambda",
        "disagreement_by_effect",
        "pvalues",
        "posterior_against_p",
    }
    assert names == {path.stem for path in (folder / "figures").glob("*.pdf")}
    assert page.count("data:image/png") == len(names)
    assert "10,000 replicates in each of 12 conditions" in page
    assert "seed 0" in page


def test_a_formula_stays_text_in_the_csv(folder):
    rows = list(csv.DictReader(io.StringIO((folder / "summary.csv").read_text("utf-8-sig"))))
    assert {row["title"] for row in rows} == {"'" + TITLE}
    assert [float(row["power"]) for row in rows] == simlab.load(folder).summary.power.tolist()


def test_a_browser_opens_the_report_with_no_network(folder, page):
    page.goto((folder / "report.html").as_uri())
    assert page.title() == page.inner_text("h1") == TITLE
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert (
        base64.b64decode(page.get_attribute("a[download]", "href").partition(",")[2])
        == (folder / "summary.csv").read_bytes()
    )
    for width in (1400, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_new_run_removes_the_stale_report_and_nothing_else(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / "figures/mine.png").write_text("mine")
    simlab.run(SWEEP | {"seed": 1}, copy)
    assert not (copy / "report.html").exists()
    assert [path.name for path in (copy / "figures").iterdir()] == ["mine.png"]


@pytest.mark.parametrize("damage", ["folder", "manifest.json", "summary.parquet", "pvalues.parquet"])
def test_missing_or_damaged_results_get_a_clear_error(folder, tmp_path, damage):
    if damage != "folder":
        shutil.copytree(folder, tmp_path / "copy")
        (tmp_path / "copy" / damage).write_bytes((folder / damage).read_bytes()[:100])
    with pytest.raises(
        simlab.InputError, match="no simlab results" if damage == "folder" else f"{damage} is"
    ):
        simlab.write_report(tmp_path / "copy")


RUNS = {
    "one cell": ({"n": 30}, "measures"),
    "exact": ({"n": [30, 60], "replicates": 0}, "power"),
    "words": ({"n": 30, "model": ["z", "t"], "alternative": ["less", "greater"]}, "power"),
    "looks": ({"n": [30, 60], "looks": {"count": 3}, "stop_on": "frequentist"}, "stopping"),
    "calibrated": (
        {"n": [30, 600], "calibrate": {"solve": "alpha", "at_least": {"power": 0.5}}},
        "thresholds",
    ),
    "observed": ({"n": [3, 30], "effect": None, "observed": {"p": 0.05}}, "sampled_posterior_null"),
    "many": (
        {
            "n": {"from": 1, "to": 100, "step": 1},
            "lambda": {"from": 0.01, "to": 1, "step": 0.01},
            "replicates": 0,
        },
        "disagreement_by_lambda",
    ),
}


@pytest.mark.parametrize("name", RUNS)
@pytest.mark.slow
def test_figures_follow_what_was_swept_and_keep_their_text_inside(name):
    keys, expected = RUNS[name]
    results = run(
        {k: v for k, v in ({"model": "z", "effect": 0.3, "replicates": 2000} | keys).items() if v is not None}
    )
    chosen = {figure.name: figure for figure in figures(results)}
    for drawn in dict.fromkeys([expected, list(chosen)[-1]]):
        figure = new_figure()
        ax = figure.subplots()
        assert chosen[drawn].draw(ax=ax) is ax
        assert ax.get_xlabel()
        assert ax.get_ylabel()
        figure.draw_without_rendering()
        box = figure.get_tightbbox()
        assert (box.min > -0.01).all()
        assert (box.max < figure.get_size_inches() + 0.01).all()


def test_each_solved_key_has_a_figure():
    goal = {"solve": ["alpha", "n"], "at_most": {"type1_error": 0.02}, "at_least": {"power": 0.8}}
    results = run({"model": "z", "effect": [0.3, 0.5], "replicates": 0, "calibrate": goal})
    chosen = [figure for figure in figures(results) if "meets the goal" in figure.caption]
    assert len({figure.name for figure in chosen}) == 2
    drawn = [figure.draw(ax=new_figure().subplots()).lines[0].get_ydata().tolist() for figure in chosen]
    assert drawn == [results.summary.n.tolist(), results.summary.alpha.tolist()]
    with pytest.raises(simlab.InputError, match="`power` was not solved for"):
        simlab.plot.thresholds(results, key="power")


def test_plots_draw_the_numbers_in_the_tables():
    results = run(SWEEP)
    rows = results.summary.query("`lambda` == 0.8 and effect == 0.2")
    ax = simlab.plot.rates(results, "power", where={"lambda": 0.8, "effect": 0.2}, ax=new_figure().subplots())
    curve, points = ax.lines
    np.testing.assert_allclose(curve.get_ydata()[np.isin(curve.get_xdata(), rows.n)], rows.power_exact)
    assert points.get_ydata().tolist() == rows.power.tolist()
    assert ax.get_xscale() == "log"
    ax = simlab.plot.heatmap(results, where={"effect": 0.2}, ax=new_figure().subplots())
    assert ax.images[0].get_array()[1].tolist() == rows.disagreement_rate_exact.tolist()
    ax = simlab.plot.pvalues(results, rows.cell.iloc[0], ax=new_figure().subplots())
    np.testing.assert_allclose(ax.patches[1].get_data().values, 1)


def test_a_plugins_words_are_drawn_as_typed():

    simlab.register(
        "words", lambda rng, label: rng.random(), lambda data: (data, 0.0), parameters={"label": "a"}
    )
    results = run(model="words", n=[1, 2], label=["$x^{$", "_b"], effect=1, replicates=20)
    for x in ("n", "label"):
        ax = simlab.plot.rates(results, "power", x, ax=new_figure().subplots())
        ax.figure.draw_without_rendering()
        assert any("$x^{$" in text.get_text() for text in ax.findobj(Text))


def test_notebook_views_escape_text():
    assert "=&lt;b&gt;$x^{" in run(SWEEP)._repr_html_()
    assert "p &lt;= 0.05" in simlab.evidence("z", n=10, mean=0.75)._repr_html_()


@pytest.mark.parametrize(
    "keys",
    [
        {"model": "t", "n": 40, "statistic": 2.4},
        {"model": "binomial", "n": 1e6, "successes": 498800},
        {"model": "correlation", "n": 40, "r": 0.3, "alternative": "greater"},
        {"model": "two-proportions", "n": 40, "successes": 3, "successes2": 9, "prior": "beta"},
    ],
)
def test_the_evidence_plot(keys):
    found = simlab.evidence(**keys)
    lambdas, widths, posterior, _, (_, own_width) = found.posterior_surface()
    across = posterior[:, np.abs(lambdas - 0.5) < 0.01].mean(axis=1)
    at_own = across[0] if widths is None else np.interp(np.log(own_width), np.log(widths), across)
    assert at_own == pytest.approx(found.posterior_null, abs=0.01)
    assert "lambda" in simlab.plot.evidence(found, ax=new_figure().subplots()).get_xlabel()


def test_the_command_saves_the_evidence_plot(tmp_path):
    assert command("evidence", "z", "--n", "10", "--mean", "0.75", "--plot", cwd=tmp_path).returncode == 0
    assert (tmp_path / "evidence.png").read_bytes().startswith(b"\x89PNG")

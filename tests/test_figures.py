"""Figures for print: their legends, exact curves, style and fonts, and the plots of one set of data."""

import io

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import simlab
from simlab.evaluation.scheduler import BlockScheduler
from simlab.report import fonts
from tests.support import run

Z = {"model": "z", "n": [10, 100, 1000], "effect": 0.2, "replicates": 0}


def axes():
    return Figure().subplots()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_measures_share_an_axis_under_their_labels_and_the_names_of_the_cases():
    results = run(Z | {"cases": [{"name": "Strict", "alpha": 0.005}, {"name": "Usual", "alpha": 0.05}]})
    ax = simlab.plot.rates(results, ["power", "type1_error"], label=["Found", "False"], ax=axes())
    assert legend(ax) == ["Found, Strict", "Found, Usual", "False, Strict", "False, Usual"]
    np.testing.assert_allclose(ax.lines[4].get_ydata(), 0.005)
    with pytest.raises(simlab.InputError, match="a text for each measure"):
        simlab.plot.rates(results, ["power", "type1_error"], label=["one"], ax=axes())


def test_a_second_call_keeps_the_first_in_view_and_in_its_own_colour():
    results = run(Z)
    ax = simlab.plot.rates(results, "power", label="power", ax=axes())
    simlab.plot.rates(results, "type1_error", label="level", ax=ax)
    assert legend(ax) == ["power", "level"]
    assert len({line.get_color() for line in ax.lines}) == 2
    assert ax.get_ylim()[1] > 1
    assert ax.get_ylabel() == "probability"


def test_a_stored_sweep_gets_an_exact_curve_and_nothing_is_simulated(tmp_path, monkeypatch):
    simlab.run(Z | {"replicates": 100}, tmp_path, jobs=1)
    for drawing in ("complete", "reach"):
        monkeypatch.delattr(BlockScheduler, drawing)
    n, power = simlab.plot.rates(simlab.load(tmp_path), "power", ax=axes()).lines[0].get_data()
    shift, cut = 0.2 * np.sqrt(n), stats.norm.isf(0.025)
    assert len(n) > 60
    np.testing.assert_allclose(power, stats.norm.sf(cut - shift) + stats.norm.cdf(-cut - shift), rtol=1e-9)


def test_a_sawtooth_stays_one():
    results = run(model="binomial", n=[10, 60], effect=0.2, alternative="greater", replicates=0)
    n, level = simlab.plot.rates(results, "type1_error", ax=axes()).lines[0].get_data()
    assert n.tolist() == list(range(10, 61))
    np.testing.assert_allclose(level, stats.binom.sf(stats.binom.isf(0.05, n, 0.5), n, 0.5))


def test_a_curve_that_misses_the_stored_values_gives_way_to_dashes():
    results = run(Z)
    results.summary["power_exact"] *= 0.99
    line = simlab.plot.rates(results, "power", ax=axes()).lines[0]
    assert (line.get_linestyle(), line.get_ydata().tolist()) == ("--", results.summary.power_exact.tolist())


def test_the_users_style_is_followed():
    style = {"axes.prop_cycle": matplotlib.cycler(color=["red"]), "axes.titlesize": 20, "legend.fontsize": 15}
    with matplotlib.rc_context(style):
        ax = simlab.plot.rates(run(Z), ["power", "type1_error"], ax=axes())
    assert {line.get_color() for line in ax.lines} == {"red"}
    assert ax.get_legend().get_texts()[0].get_fontsize() == 15


def test_the_users_own_pdf_has_truetype_fonts_and_their_settings_stay():
    file = io.BytesIO()
    simlab.plot.rates(run(Z), "power", ax=axes()).figure.savefig(file, format="pdf")
    assert b"/FontFile2" in file.getvalue()
    assert b"/Type3" not in file.getvalue()
    assert matplotlib.rcParams["pdf.fonttype"] == 3


def test_chinese_is_drawn_in_a_font_that_has_it_or_else_gives_one_warning(monkeypatch):
    title = "林德利悖论"
    with monkeypatch.context() as patch:
        patch.setattr(fonts, "_family_with_most", lambda characters: None)
        ax = simlab.plot.rates(run(Z), "power", label=title, ax=axes())
        with pytest.warns(UserWarning, match="no installed font has") as warned:
            ax.figure.savefig(io.BytesIO(), format="png", dpi=30)
        assert len(warned) == 1
    if fonts.add_fallback_fonts(ax):
        pytest.skip("needs a Chinese font")
    ax.figure.draw_without_rendering()  # Matplotlib's own warning of a missing glyph would be an error


@pytest.mark.parametrize(
    ("keys", "prior", "posterior"),
    [
        (
            {"model": "z", "n": 24, "mean": 0.5, "prior": {"family": "normal", "scale": 1}},
            stats.norm(),
            stats.norm(0.48, 0.2),
        ),
        (  # a prior so far from the data that the posterior lies between them
            {"model": "z", "n": 100, "mean": 5, "prior": {"family": "normal", "scale": 0.1}},
            stats.norm(0, 0.1),
            stats.norm(2.5, 200**-0.5),
        ),
        (
            {"model": "binomial", "n": 1e6, "successes": 498800, "prior": {"family": "beta", "a": 2, "b": 3}},
            stats.beta(2, 3),
            stats.beta(498802, 501203),
        ),
    ],
)
def test_the_prior_and_the_posterior_are_the_conjugate_ones(keys, prior, posterior):
    ax = simlab.plot.prior_and_posterior(simlab.evidence(**keys), ax=axes())
    for line, law in zip(ax.lines, (prior, posterior), strict=False):
        theta, density = line.get_data()
        np.testing.assert_allclose(density, law.pdf(theta), atol=0.003 * density.max())
    assert np.trapezoid(density, theta) == pytest.approx(1, abs=0.002)


def test_the_bayes_factor_across_scales_is_that_of_the_closed_form():
    found = simlab.evidence("z", n=25, mean=0.5, prior={"family": "normal", "scale": 1})
    curve, own, _ = simlab.plot.bayes_factor_across_scales(found, ax=axes()).lines
    assert own.get_xdata() == pytest.approx(1)
    for line in (curve, own):
        scale, log10_bf10 = line.get_xydata().T
        expected = stats.norm.pdf(0.5, 0, np.hypot(scale, 0.2)) / stats.norm.pdf(0.5, 0, 0.2)
        np.testing.assert_allclose(10**log10_bf10, expected)


@pytest.mark.parametrize(
    "keys",
    [
        {"model": "z", "n": 10, "mean": 0.5, "prior": {"family": "point", "loc": 1}},
        {"model": "two-proportions", "n": 40, "successes": 3, "successes2": 9, "prior": "beta"},
    ],
)
def test_a_prior_that_is_no_density_of_the_effect_is_refused_by_name(keys):
    with pytest.raises(simlab.InputError, match="`prior` that is a density"):
        simlab.plot.prior_and_posterior(simlab.evidence(**keys), ax=axes())


def test_the_posterior_of_two_proportions_is_whole_with_no_events_in_one_group():
    prior = {"family": "normal", "scale": 1}
    found = simlab.evidence("two-proportions", n=40, successes=0, successes2=9, prior=prior).densities()
    assert np.trapezoid(found.posterior, found.theta) == pytest.approx(1, abs=0.002)

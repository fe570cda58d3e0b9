"""The figures draw the right numbers in the right places."""

import numpy as np
import pytest
from matplotlib.backend_bases import MouseEvent
from matplotlib.figure import Figure
from scipy import stats

import simlab
from tests.support import run

STUDY = {"model": "z", "n": 100, "effect": 0.2, "replicates": 2e4}


@pytest.fixture
def ax():
    return Figure().subplots()


def line(ax, label):
    (found,) = (drawn for drawn in ax.lines if drawn.get_label() == label)
    return found.get_xydata().T


def power(shift, alpha=0.05):
    return stats.norm.sf(stats.norm.isf(alpha / 2) - shift) + stats.norm.sf(stats.norm.isf(alpha / 2) + shift)


def test_the_posterior_against_p_is_the_share_of_true_nulls(ax):
    results = run(STUDY | {"lambda": 0.8})
    p, drawn = line(simlab.plot.posterior_against_p(results, ax=ax), "exact")
    bins = results.pvalues.query("truth == 'H0' and p_low >= 1e-6")
    low, high = bins.p_low.to_numpy(), bins.p_high.to_numpy()
    null, real = 0.8 * (high - low), 0.2 * (power(2, high) - power(2, low))
    assert ((low < p) & (p < high)).all()
    np.testing.assert_allclose(drawn, null / (null + real), rtol=1e-6)


@pytest.mark.parametrize(("truth", "shift"), [("H0", 0), ("H1", np.sqrt(2))])
def test_the_share_stopped_is_of_the_studies_under_one_truth(ax, truth, shift):
    results = run(STUDY, looks={"count": 2}, stop_on="frequentist")
    n, share = line(simlab.plot.stopping(results, ax=ax), f"reject, under {truth}")
    first = power(shift)
    assert n.tolist() == [50, 100]
    assert share[0] == pytest.approx(first, abs=4 * np.sqrt(first * (1 - first) / 1e4))
    assert share[1] == pytest.approx(results.summary["power" if shift else "type1_error"].item())


def test_the_band_is_two_standard_errors_to_each_side(ax):
    results = run(STUDY, n=[50, 100, 150])
    (band,) = simlab.plot.rates(results, "power", ax=ax).collections
    n, edge = band.get_paths()[0].vertices.T
    for row in results.summary.itertuples():
        reach = 2 * np.sqrt(row.power * (1 - row.power) / 1e4)
        assert edge[n == row.n].min() == pytest.approx(row.power - reach, abs=reach / 10)
        assert edge[n == row.n].max() == pytest.approx(row.power + reach, abs=reach / 10)


def test_each_colour_of_a_heatmap_lies_at_its_own_labels(ax):
    results = run(STUDY, n=[25, 100, 400], effect=[0.1, 0.2], replicates=0)
    (image,) = simlab.plot.heatmap(results, "power", "n", "effect", ax=ax).images
    ax.figure.draw_without_rendering()
    shown = {}
    for across in ax.get_xticklabels():
        for up in ax.get_yticklabels():
            x, y = ax.transData.transform((across.get_position()[0], up.get_position()[1]))
            pointer = MouseEvent("motion_notify_event", ax.figure.canvas, x, y)
            shown[float(across.get_text()), float(up.get_text())] = image.get_cursor_data(pointer)
    expected = {(n, effect): power(effect * np.sqrt(n)) for n in (25, 100, 400) for effect in (0.1, 0.2)}
    assert shown == pytest.approx(expected)

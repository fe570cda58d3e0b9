"""The lesson on the paradox, driven in Chromium with the network off."""

import re

import numpy as np
import pytest
from scipy.stats import norm

import simlab
from simlab.explorer.lesson_tables import lesson_tables, read_plan

PAIRS = ("neither", "bayesian-only", "frequentist-only", "both")
VERDICTS = ("both keep H0", "only the Bayesian rejects", "only the frequentist rejects", "both reject H0")
COINS = {"n": 1e6, "p_value": 0.016395, "scale": 0.8, "prior_null": 0.5, "margin": 0}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return simlab.explore(out=tmp_path_factory.mktemp("lesson") / "lesson.html")


def bf01_by_hand(n, z, scale):
    """z is standard normal under H0, and has the variance 1 + n scale^2 under H1."""
    return norm.pdf(z) / norm.pdf(z, scale=np.sqrt(1 + n * scale**2))


def posterior_by_hand(n, z, scale, prior_null):
    return 1 / (1 + (1 - prior_null) / prior_null / bf01_by_hand(n, z, scale))


def studies_by_hand(n, scale, prior_null, margin):
    """The expected counts by truth and pair of verdicts. Each school rejects beyond a cut on |z|."""
    variance = 1 + n * scale**2
    frequentist = norm.isf(0.025) + margin * np.sqrt(n)
    squared_cut = (np.log(variance) + 2 * np.log(prior_null / (1 - prior_null))) / (1 - 1 / variance)
    bayesian = np.sqrt(np.maximum(squared_cut, 0))
    rows = []
    for share, sd in ((prior_null, 1), (1 - prior_null, np.sqrt(variance))):
        first, second = 2 * norm.sf(frequentist / sd), 2 * norm.sf(bayesian / sd)
        both = np.minimum(first, second)
        cells = [1 - first - second + both, second - both, first - both, both]
        rows.append(np.stack([1000 * share * cell for cell in cells], axis=-1))
    return np.stack(rows, axis=-2)


def test_the_tables_match_formulas_at_every_stop():
    plan = read_plan()
    stops, tables = plan.stops, lesson_tables(plan)
    scores = norm.isf(np.array(stops.p_value) / 2)

    n, z, scale, prior_null = np.ix_(stops.n, scores, stops.scale, stops.prior_null)
    posterior = posterior_by_hand(n, z, scale, prior_null)
    np.testing.assert_allclose(tables["posteriorNull"], posterior, rtol=1e-5)
    np.testing.assert_allclose(tables["bf01"], bf01_by_hand(n, z, scale)[..., 0], rtol=1e-5)
    np.testing.assert_array_equal(tables["bayesianRejects"], posterior < 0.5)

    np.testing.assert_allclose(tables["estimate"], (z / np.sqrt(n))[..., 0, 0], rtol=1e-5)

    n, z, margin = np.ix_(stops.n, scores, stops.margin)
    np.testing.assert_array_equal(tables["frequentistRejects"], (z - norm.isf(0.025)) / np.sqrt(n) > margin)

    expected = studies_by_hand(*np.ix_(stops.n, stops.scale, stops.prior_null, stops.margin))
    assert np.abs(tables["studies"] - expected).max() < 1
    assert (np.sum(tables["studies"], axis=(-2, -1)) == 1000).all()


def open_lesson(page, address):
    page.goto(address)
    page.wait_for_selector("body[data-ready]")


def check_view(page, n, p_value, scale, prior_null, margin):
    """The sentence and the three panels show this view."""
    z, sd = norm.isf(p_value / 2), np.sqrt(1 + n * scale**2)
    rule = {"frequentist": "overlap", "margin": margin} if margin else {}
    found = simlab.evidence("z", n=n, mean=z / n**0.5, prior_scale=scale, assumed_lambda=prior_null, **rule)

    sentence = page.text_content("#finding")
    pair = 2 * (found.frequentist == "reject") + (found.bayesian == "reject")
    assert VERDICTS[pair] in sentence and f"{n:,.0f} observations" in sentence
    if max(found.bf01, found.bf10) < 1.005:
        assert sentence.endswith(f"which leaves the probability of H0 near {prior_null:.0%}.")
    else:
        ratio, better = re.search(r"([\d,.]+) times as likely under (H.)", sentence).groups()
        bayes_factor = found.bf01 if better == "H0" else found.bf10
        assert float(ratio.replace(",", "")) == float(f"{bayes_factor:.3g}") > 1
        assert sentence.endswith(f"from {prior_null:.0%} to {found.posterior_null:.1%}.")

    curve, dot = page.evaluate("document.getElementById('curve').data")
    assert curve["y"] == pytest.approx(posterior_by_hand(np.array(curve["x"]), z, scale, prior_null), 1e-5)
    assert dot["x"] + dot["y"] == pytest.approx([n, found.posterior_null], 1e-5)

    null, effect, heights = page.evaluate("document.getElementById('predictions').data")
    assert null["y"] == pytest.approx(norm.pdf(null["x"]), 1e-5)
    assert effect["y"] == pytest.approx(norm.pdf(effect["x"], scale=sd), 1e-5)
    assert heights["x"] + heights["y"] == pytest.approx([z, z, norm.pdf(z), norm.pdf(z, scale=sd)], 1e-5)

    counts = np.array(page.locator("#panels td").all_text_contents(), int).reshape(4, 2).T
    assert np.abs(counts - studies_by_hand(n, scale, prior_null, margin)).max() < 1
    outlines = page.eval_on_selector_all("#marks path", "paths => paths.map(path => path.getAttribute('d'))")
    assert [outline.count("M") for outline in outlines] == counts.ravel().tolist()
    assert page.get_attribute(".yours", "id") == f"row-{PAIRS[pair]}"
    if alike := counts[:, pair].sum():
        assert f"in {alike:,}, and H0 is true in {counts[0, pair]} of" in page.inner_text("#like-yours")


def test_data_that_favour_neither_hypothesis_are_said_to(file, page):
    open_lesson(page, file.as_uri())
    for slider in page.query_selector_all("input[type=range]"):
        slider.press("Home")
    page.wait_for_selector("#bayes-factor:has-text('for neither')")
    check_view(page, 10, 1e-5, 0.001, 0.1, 0)


def test_a_student_moves_each_slider_by_keyboard_and_shares_the_view(file, page):
    assert file.stat().st_size < 5e6
    page.set_viewport_size({"width": 1366, "height": 660})
    open_lesson(page, file.as_uri())
    for key in (
        "Tab",
        "Tab",
        "Enter",
        "Tab",
        "Tab",
        "Tab",
        "Tab",
    ):  # to the second step, then past the others
        page.keyboard.press(key)
    view = dict(COINS)
    check_view(page, **view)
    assert page.evaluate("document.getElementById('panels').getBoundingClientRect().bottom") <= 660

    for name, key, value in (
        ("n", "ArrowLeft", 5e5),
        ("p_value", "ArrowLeft", 0.01),
        ("scale", "Home", 0.001),
        ("prior_null", "ArrowLeft", 0.3),
        ("margin", "ArrowRight", 0.001),
    ):
        page.keyboard.press("Tab")
        page.keyboard.press(key)
        view[name] = value
        check_view(page, **view)

    page.wait_for_url(re.compile("margin=0.001"))
    page.set_viewport_size({"width": 380, "height": 700})
    page.reload()
    page.wait_for_selector("body[data-ready]")
    check_view(page, **view)
    assert page.inner_text("[aria-current=step]") == "2. A million flips" and page.is_visible("#moved")
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


@pytest.mark.slow
def test_the_steps_show_what_they_say(file, page):
    open_lesson(page, file.as_uri() + "#step=99&n=7&scale=&margin=wide")
    hundred, esp = COINS | {"n": 100}, COINS | {"n": 104_490_000, "p_value": 0.00030156}
    check_view(page, **hundred)
    # The figures are those of the binomial examples, worked out apart from simlab.
    steps = (
        (hundred, "both reject H0", ["p = 0.016"]),
        (COINS, "only the frequentist", ["p = 0.016", "98%", "45 times"]),
        (COINS | {"scale": 0.003}, "both reject H0", []),
        (esp, "only the frequentist", ["50.018%", "p = 0.0003", "12 times", "92%"]),
        (esp | {"margin": 0.001}, "both keep H0", ["50.008% to 50.027%"]),
        (hundred | {"margin": 0.1}, "only the Bayesian", []),
    )
    for button, (view, verdict, figures) in zip(page.locator("#steps button").all(), steps, strict=True):
        button.click()
        check_view(page, **view)
        assert verdict in page.inner_text("#verdict") and page.is_hidden("#moved")
        assert all(figure in page.inner_text("#step-text") for figure in figures)

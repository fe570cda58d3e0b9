"""Each number of the gallery against the reference files."""

import shutil
from functools import cache

import numpy as np
import pytest

import simlab
from simlab.gallery.build import build, section
from simlab.gallery.entries import ENTRIES
from simlab.gallery.numbers import NUMBERS, reproduce
from tests.support import ROOT, errors_allowed, published, worked


@cache
def results(name):
    return simlab.run(ROOT / f"experiments/{name}.yaml", jobs=1)


@pytest.mark.slow
def test_every_number_is_tied_to_the_reference():
    rows = {(row["quantity"], row["text"], row["source"]): row for row in published("") + worked("")}
    for number in NUMBERS:
        (row,) = [
            r
            for (q, text, source), r in rows.items()
            if (q, text) == (number["quantity"], number["inputs"]) and number["source"] in source
        ]
        value, error, exact = reproduce(number, results(number["experiment"]))
        assert number["printed"] == row["printed"]
        assert np.isfinite([value, exact]).any()
        if np.isfinite(exact):
            window_for_a_point = number["quantity"] == "false_positive_risk"
            allowed = 4 * row["inputs"].get("mcse", 0)  # some references are simulations
            relative = 1e-3 if window_for_a_point else 1e-6
            assert exact == pytest.approx(row["value"], rel=relative, abs=allowed), number
        if np.isfinite(value):
            allowed = errors_allowed(len(NUMBERS)) * np.hypot(error, row["inputs"].get("mcse", 0))
            assert value == pytest.approx(row["value"], abs=allowed), number

    page = (ROOT / "docs/gallery.md").read_text().replace("](gallery/", "](")
    for entry in ENTRIES:
        assert section(entry, results) in page, "run `make gallery`"
        assert (ROOT / f"docs/gallery/{entry.name}.png").exists()


def test_the_spread_of_a_million_draws_is_that_of_the_reference():
    for row in worked("Rolke", "mc_standard_error"):
        if row["inputs"]["lambda"] == 0.5:  # where strata change nothing
            estimates = (
                results("rejection-spread")
                .summary.query(f"n == {row['inputs']['n']} and `lambda` == 0.5")
                .sampled_posterior_null
            )
            assert estimates.std() == pytest.approx(row["value"], rel=4 / np.sqrt(2 * len(estimates)))


def test_a_second_build_redoes_only_what_changed(tmp_path):
    experiments = shutil.copytree(ROOT / "experiments", tmp_path / "experiments")
    entries = [entry for entry in ENTRIES if entry.name in ("rolke-densities", "conflict")]
    assert len(build(tmp_path, experiments, entries)) == 2
    assert build(tmp_path, experiments, entries) == []
    changed = experiments / "pvalues.yaml"
    changed.write_text(changed.read_text().replace("seed: 1", "seed: 2"))
    assert build(tmp_path, experiments, entries) == ["rolke-densities"]


def test_the_users_own_file_is_not_replaced(tmp_path):
    (tmp_path / "conflict.png").write_text("mine")
    with pytest.raises(simlab.InputError, match=r"conflict\.png was not written by simlab"):
        simlab.write_figures(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]

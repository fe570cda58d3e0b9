"""F and chi-square results as papers print them, and how `evidence` shows them."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import simlab
from benchmarks import small_tables
from tests.support import ROOT


@pytest.mark.parametrize(
    ("model", "published", "own"),
    [
        ("regression", {"df1": 2, "df2": 156, "n": 162}, {"tested": 2, "kept": 3, "n": 162}),
        ("regression", {"df1": 2, "df2": 156, "kept": 3}, {"tested": 2, "kept": 3, "n": 162}),
        ("regression", {"df1": 2, "df2": 156}, {"tested": 2, "n": 159}),
        ("anova", {"df1": 2, "df2": 87}, {"groups": 3, "n": 30}),
        ("anova", {"df1": 2, "df2": 87, "n": 90}, {"groups": 3, "n": 30}),
        ("anova", {"df1": 2, "df2": 87, "n": 30}, {"groups": 3, "n": 30}),
    ],
)
def test_degrees_of_freedom_stand_for_the_models_keys(model, published, own):
    found = simlab.evidence(model, f_ratio=3.4, **published)
    assert found.p_value == pytest.approx(stats.f.sf(3.4, published["df1"], published["df2"]), rel=1e-10)
    assert found.log_bf10 == simlab.evidence(model, statistic=3.4, **own).log_bf10
    assert f"F(2, {published['df2']}) = 3.4" in repr(found)
    is_assumed = model == "regression" and len(published) == 2
    assert any("taken as the only ones" in note for note in found.notes) == is_assumed


def test_a_one_way_f_may_come_from_unequal_groups():
    found = simlab.evidence("anova", df1=2, df2=88, statistic=3.4)
    as_regression = simlab.evidence("regression", n=91, tested=2, statistic=3.4, prior_scale=0.5 / 3**0.5)
    assert found.p_value == pytest.approx(stats.f.sf(3.4, 2, 88), rel=1e-10)
    assert found.log_bf10 == pytest.approx(as_regression.log_bf10, rel=1e-9)


@pytest.mark.parametrize(
    ("model", "given", "message"),
    [
        ("regression", {"df1": 2}, "`df2` is missing"),
        ("regression", {"df1": 2, "df2": 58, "n": 30}, "at least 61 observations"),
        ("regression", {"df1": 2, "df2": 58, "tested": 3}, "`tested` does not agree"),
        ("regression", {"df1": 2, "df2": 58, "n": 64, "kept": 1}, "`kept` does not agree"),
        ("regression", {"df1": 1.6, "df2": 46.4}, "`df1` must be a whole number"),
        ("regression", {"df1": 2, "df2": 58, "f_ratio": 3}, "set the same thing"),
        ("regression", {"df1": 2, "df2": 58, "chi2": 3}, "`chi2` is never used"),
        ("anova", {"df1": 2, "df2": 156, "n": 162}, "use model `regression`"),
        ("chi-square", {"df1": 2, "df2": 58, "n": 61}, "`df2` is never used"),
        ("t", {"df2": 58, "n": 59}, "`df2` is never used"),
    ],
)
def test_degrees_of_freedom_that_do_not_fit_are_refused(model, given, message):
    with pytest.raises(simlab.InputError, match=message):
        simlab.evidence(model, statistic=3.4, **given)


def test_a_table_mixes_f_and_chi_square_under_their_usual_headings():
    papers = pd.DataFrame(
        [
            {"model": "anova", "F": 4.2, "df1": 2, "df2": 87, "N": 90},
            {"model": "anova", "F": 4.2, "df1": 2, "df2": 87, "N": 95},
            {"model": "anova", "F": 2.2, "df1": 3, "df2": 41},
            {"model": "regression", "F": 3.1, "df1": 3, "df2": 4990, "N": 5000},
            {"model": "chi-square", "χ²": 14.2, "df": 6, "N": 300},
            {"model": "chi-square", "χ²": 5.0, "df1": 1, "N": 80},
            {"model": "t", "statistic": 2.2, "N": 30},
        ]
    )
    table = simlab.evidence_table(papers)
    assert not any("defaults" in note or "its default" in note for note in table.notes), table.notes
    frame = table.to_frame()
    f_tails = stats.f.sf([4.2, np.nan, 2.2, 3.1], [2, 2, 3, 3], [87, 87, 41, 4990])
    expected = [*f_tails, *stats.chi2.sf([14.2, 5], [6, 1]), 2 * stats.t.sf(2.2, 29)]
    assert frame.p_value.tolist() == pytest.approx(expected, rel=1e-9, nan_ok=True)
    assert frame.log_bf10[4] == pytest.approx(300 * 14.2 / 602 - 3 * np.log(301))  # Johnson (2005)
    assert "has 90 observations" in frame.status[1]


def test_columns_are_not_mistaken_for_the_keys_of_models_that_no_row_has():
    studies = pd.DataFrame({"group": ["a"], "F": [12], "n": [30], "statistic": [2.2]})
    assert set(simlab.evidence_table(studies, "t").columns_used) == {"n", "statistic"}


@pytest.mark.parametrize(
    ("model", "given"),
    [
        ("regression", {"tested": 2, "n": 90}),
        ("anova", {"groups": 3, "n": 30}),
        ("chi-square", {"df": 2, "n": 90}),
    ],
)
def test_the_read_out_has_no_sides(model, given):
    found = simlab.evidence(model, statistic=4.2, **given)
    assert not any(word in repr(found) for word in ("sided", "greater", "lift", "control"))
    assert found.to_dict()["probability_greater"] is None
    assert "alternative" not in found.to_dict()["inputs"]


@pytest.mark.parametrize(("family", "key"), [("jzs", "prior_scale"), ("g", "prior_g")])
def test_the_plot_and_the_flip_are_in_the_priors_own_key(family, key):
    study = {"groups": 3, "n": 30, "statistic": 4.2, "prior": family}
    found = simlab.evidence("anova", **study)
    surface = found.posterior_surface()
    others = simlab.evidence("anova", **study, **{key: surface.widths}, lambda_=surface.lambdas[30])
    assert surface.posterior[:, 30] == pytest.approx(others.posterior_null, rel=1e-7)
    assert simlab.evidence("anova", **study, **{key: found.prior_scale_flip}).bf10 == pytest.approx(1)


def test_a_running_study_takes_each_look_as_it_was_printed():
    looks = pd.DataFrame({"n": [60, 120], "df1": 2, "df2": [54, 114], "F": [2.0, 7.0]})
    study = simlab.evidence_table(looks, "regression", planned_n=180, bf_threshold=10, stop_on="bayesian")
    alone = simlab.evidence("regression", n=looks.n, tested=2, kept=3, statistic=looks.F)
    assert study.columns["bf10"] == pytest.approx(alone.bf10)
    assert study.stopped_at == 2


def test_a_running_study_gives_its_bounds_as_f():
    looks = pd.DataFrame({"n": [20, 40], "statistic": [2.0, 3.0]})
    study = simlab.evidence_table(looks, "anova", groups=3, planned_n=60, boundary="spending-pocock")
    expected = stats.f.isf(study.columns["level"], 2, 3 * looks.n - 3)
    assert study.columns["critical_statistic"] == pytest.approx(expected, rel=1e-8)
    assert "sided" not in repr(study)


@pytest.mark.parametrize(
    ("model", "df2", "message"),
    [("anova", [57, 117], "one group"), ("regression", [57, 114], "another `kept`")],
)
def test_a_running_study_refuses_degrees_of_freedom_that_change_its_design(model, df2, message):
    looks = pd.DataFrame({"N": [60, 120], "df1": 2, "df2": df2, "F": [2.0, 3.0]})
    with pytest.raises(simlab.InputError, match=message):
        simlab.evidence_table(looks, model, planned_n=180)


@pytest.mark.slow
def test_the_manual_has_the_measured_rates_of_small_tables():
    assert "\n".join(small_tables.table()) in (ROOT / "docs/linear-models.md").read_text()

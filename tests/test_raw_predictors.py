"""Regressions from raw data, against two least-squares fits with indicator columns."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import simlab
from simlab.errors import InputError
from tests.support import command


def study(rows=60, seed=0):
    """Unbalanced, and in 64ths, which stay exact beside a large offset."""
    random = np.random.default_rng(seed)
    x, z, error = np.round(64 * random.normal(size=(3, rows))) / 64
    sex, dose = random.choice(["f", "m"], rows), random.choice([1, 2, 4], rows)
    y = x / 2 + (sex == "f") * (dose == 2) + error
    return pd.DataFrame({"y": y, "x": x, "z": z + x, "sex": sex, "dose": dose})


def fit(table, terms):
    """The residual sum of squares and the rank, with an indicator for every level of `sex` and `dose`."""
    columns = [np.ones(len(table))]
    for term in filter(None, terms.split(",")):
        products = [1.0]
        for name in term.split(":"):
            own = pd.get_dummies(table[name], dtype=float) if name in ("sex", "dose") else table[[name]]
            products = [product * own[column].to_numpy() for product in products for column in own]
        columns += products
    design = np.column_stack(columns)
    coefficients, _, rank, _ = np.linalg.lstsq(design, table.y, rcond=1e-10)
    return np.sum((table.y - design @ coefficients) ** 2), rank


def expected(table, tested, kept):
    (small, small_rank), (full, rank) = fit(table, kept), fit(table, f"{kept},{tested}")
    statistic = (small - full) / (rank - small_rank) / (full / (len(table) - rank))
    return statistic, stats.f.sf(statistic, rank - small_rank, len(table) - rank)


def judge(table, tested, kept="", **options):
    return simlab.evidence("regression", data=table, columns="y", tested=tested, kept=kept or None, **options)


@pytest.mark.parametrize("rows", [60, 9000])
@pytest.mark.parametrize(
    ("tested", "kept"),
    [
        ("dose", ""),
        ("x,z", "dose"),
        ("z", "x,sex,dose"),
        ("sex:dose", "sex,dose"),
        ("x:dose,dose", "x"),
        ("x:z", "x,z,dose"),
        ("x:sex:dose", "x,sex,dose,x:sex,dose:x,sex:dose"),
    ],
)
def test_f_is_that_of_two_fits(tested, kept, rows):
    table = study(rows)
    found = judge(table, tested, kept, categorical="dose")
    assert (found.statistic, found.p_value) == pytest.approx(expected(table, tested, kept), rel=1e-8)


def test_a_main_effect_beside_its_interaction_compares_unweighted_means():
    table = study()
    cells = table.groupby(["sex", "dose"]).y
    contrast = cells.mean()["f"].sum() - cells.mean()["m"].sum()
    variance = (cells.var() * (cells.size() - 1)).sum() / (len(table) - 6)
    found = judge(table, "sex", "dose,sex:dose", categorical="dose")
    assert found.statistic == pytest.approx(contrast**2 / (variance * (1 / cells.size()).sum()), rel=1e-11)
    assert "type III" in " ".join(found.notes)


def test_codes_have_two_readings():
    table = study()
    with pytest.raises(InputError, match="`dose` could be codes"):
        judge(table, "dose")
    slope = judge(table, ["dose"], numeric=["dose"])
    assert slope.p_value == pytest.approx(stats.linregress(table.dose, table.y).pvalue, rel=1e-9)
    assert "numbers in `dose`" in " ".join(slope.notes)
    levels = judge(table.astype({"dose": "category"}), "dose")
    assert levels.p_value == pytest.approx(expected(table, "dose", "")[1], rel=1e-9)
    assert "categories in `dose`" in " ".join(levels.notes)


def test_rows_with_a_missing_value_are_left_out_aloud():
    table = study()
    table.loc[[0, 1], "x"] = table.loc[[1, 2], "sex"] = table.loc[3, "y"] = table.loc[4, "z"] = None
    found = judge(table, "x", "sex")
    assert found.statistic == pytest.approx(expected(table[4:], "x", "sex")[0], rel=1e-10)
    assert "Left out 4 rows with a missing value: 1 in `y`, 2 in `x`, 2 in `sex`." in found.notes


def test_offsets_and_scales_cost_no_digits():
    table = study()
    moved = table.assign(y=table.y + 1e9, x=(table.x - 1e9) * 2.0**-100, z=table.z * 1e30)
    found = judge(moved, "x:z", "x,z")
    assert found.statistic == pytest.approx(expected(table, "x:z", "x,z")[0], rel=1e-12)


def test_lists_of_keys_go_with_raw_data():
    table = study()
    found = simlab.evidence_grid(
        "regression", raw_data={"data": table, "columns": "y"}, tested=["x", "z"], alpha=[0.01, 0.05]
    )
    assert found.to_frame().p_value.tolist() == pytest.approx([expected(table, "x,z", "")[1]] * 2, rel=1e-9)


def test_the_command(tmp_path):
    table = study()
    table.to_csv(tmp_path / "study.csv", index=False)
    options = "--column y --tested sex:dose --kept sex,dose --categorical dose --json"
    done = command("evidence", "regression", "--data", tmp_path / "study.csv", *options.split())
    found = json.loads(done.stdout)
    assert found["p_value"] == pytest.approx(expected(table, "sex:dose", "sex,dose")[1], rel=1e-9)
    roles = [column["role"] for column in found["data_read"]["columns"]]
    assert roles == ["outcomes", None, None, "categories", "categories"]


TABLE = study()


@pytest.mark.parametrize(
    ("changes", "tested", "kept", "says"),
    [
        ({"w": TABLE.x / 3 + TABLE.z / 7}, "w", "sex,x,z", "`w` is collinear with `x`, `z`,"),
        ({"w": TABLE.x / 3 + 1e9}, "x", "z,w", "`x` is collinear with `w`,"),
        ({"w": TABLE.sex == "f"}, "x", "sex,w", "`w` is collinear with `sex`,"),
        (
            {"y": TABLE.x / 3 + 1e9},
            "x",
            "z",
            "the fit is perfect: the outcome `y` can be worked out from `x`,",
        ),
        ({"y": 0.1}, "x", "", "`y` is the same in every complete row"),
        ({"sex": "f"}, "sex", "", "`sex` is the same in every complete row"),
        ({"x": np.nan}, "x", "", "every row has a missing value"),
        ({"w": [f"p{row}" for row in range(60)]}, "w", "", "too few rows.*`w` has 60 levels"),
        (
            {"w": TABLE.sex.where(TABLE.x < 0, "all")},
            "sex:w",
            "sex,w",
            "no complete row has `f` in `sex` and",
        ),
        ({}, "x:sex", "x", "needs `sex` in the model too"),
        ({}, "sex", "x,x:sex", "depends on the value of `x`"),
        ({}, "x", "x", "named twice"),
        ({}, "y", "", "is the outcome"),
        ({}, 2, "", "--tested names columns"),
        ({}, None, "x", "the predictors to test in --tested"),
        ({"x:z": TABLE.x**2}, "x:z", "x,z", "could be that column"),
    ],
)
def test_what_cannot_be_fitted_is_refused(changes, tested, kept, says):
    with pytest.raises(InputError, match=says):
        judge(TABLE.assign(**changes), tested, kept)


def test_collinear_categories_are_found_among_a_million_rows():
    table = study(10**6).drop(columns="sex")
    with pytest.raises(InputError, match="`w` is collinear with `dose`,"):
        judge(table.assign(w=table.dose == 1), "w", "dose,x", categorical="dose")


def test_thousands_of_levels_are_refused():
    with pytest.raises(InputError, match="`w` has more than 1,000 different values"):
        judge(study(5000).assign(w=[f"p{row // 2}" for row in range(5000)]), "w")


def test_other_models_take_no_predictors():
    with pytest.raises(InputError, match="takes no --categorical"):
        simlab.evidence("t", data=TABLE, columns="y", categorical="dose")


def test_a_level_with_no_complete_row_costs_no_degree_of_freedom():
    table = study()
    table.loc[table.dose == 2, "x"] = np.nan
    found = judge(table, "dose", "x", categorical="dose")
    assert (found.statistic, found.p_value) == pytest.approx(expected(table.dropna(), "dose", "x"))

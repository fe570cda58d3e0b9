"""The chi-square test from counts, as numbers and in files, and the Dirichlet prior."""

import contextlib
import json
from pathlib import Path

import mpmath
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import simlab
from simlab.cli.main import main

TABLE = [[12, 25], [30, 14], [21, 22]]
ROW, WEIGHTS = [315, 108, 101, 32], [9, 3, 3, 1]
LINES = (Path(__file__).parent / "data" / "linear.jsonl").read_text().splitlines()
REFERENCE = [row for row in map(json.loads, LINES) if "counts" in row.get("inputs", ())]


def judge(**keys):
    return simlab.evidence("chi-square", **keys)


def from_text(tmp_path, text, **keys):
    path = tmp_path / "data.csv"
    path.write_text(text.replace("|", "\n") + "\n")
    return judge(data=path, prior="dirichlet", **keys)


def counts_of(found):
    return json.loads(found.to_dict()["inputs"]["counts"])


def exact_log_bf10(counts, a, weights=None):
    def log_beta(shapes):
        return sum(map(mpmath.loggamma, shapes)) - mpmath.loggamma(sum(shapes))

    def log_marginal(row, shape):
        return log_beta([int(count) + shape for count in row]) - log_beta([shape] * len(row))

    with mpmath.workdps(50):
        a = mpmath.mpf(a)
        if weights:
            logs = [mpmath.log(mpmath.mpf(weight) / sum(weights)) for weight in weights]
            return float(log_marginal(counts, a) - mpmath.fdot(map(int, counts), logs))
        common = log_marginal(np.sum(counts, axis=0), len(counts) * (a - 1) + 1)
        return float(sum(log_marginal(row, a) for row in counts) - common)


def test_reference_values():
    assert len(REFERENCE) > 10
    for row in REFERENCE:
        found = simlab.evidence(**row["inputs"])
        assert found.p_value == pytest.approx(row["p_value"], rel=1e-9, abs=1e-300)
        assert found.log_bf10 == pytest.approx(row["log_bf10"], rel=1e-11, abs=1e-11)


@pytest.mark.parametrize("size", [30, 1e4, 1e8, 1e12])
def test_random_counts_agree_with_scipy_and_mpmath(size):
    rng = np.random.default_rng(int(np.log10(size)))
    for _ in range(5):
        rows, columns = rng.integers(2, 6, 2)
        counts = 1 + rng.multinomial(int(size), rng.dirichlet([3] * columns), rows)
        shapes = [1 - 1 / rows + 1e-3, 1, 7.5]
        found = judge(counts=counts, prior="dirichlet", prior_a=shapes)
        assert found.p_value == pytest.approx(stats.chi2_contingency(counts, correction=False).pvalue, 1e-7)
        assert found.log_bf10 == pytest.approx([exact_log_bf10(counts, a) for a in shapes], abs=1e-7)
    row = rng.multinomial(int(size), np.divide(WEIGHTS, 16))
    found = judge(counts=row, expected=WEIGHTS, prior="dirichlet", prior_a=0.5)
    assert found.p_value == pytest.approx(stats.chisquare(row, np.multiply(WEIGHTS, size / 16)).pvalue)
    assert found.log_bf10 == pytest.approx(exact_log_bf10(row, 0.5, WEIGHTS), abs=1e-7)


def test_empty_cells_beside_huge_counts():
    counts = [[10**12, 0], [0, 3]]
    assert judge(counts=counts, prior="dirichlet").log_bf10 == pytest.approx(exact_log_bf10(counts, 1), 1e-12)


def test_counts_are_judged_as_their_statistic_is():
    statistic = stats.chi2_contingency(TABLE).statistic
    found, summary = judge(counts=TABLE, n=124, df=2), judge(statistic=statistic, n=124, df=2)
    assert found.log_bf10 == pytest.approx(124 * statistic / 250 - np.log(125))
    assert found.interval == pytest.approx(summary.interval)


def test_the_dirichlet_prior_leaves_out_what_needs_a_prior_on_theta():
    found = judge(counts=TABLE, prior="dirichlet", margin=0.2)
    for name in ("probability_greater", "conflict_p_value", "prior_scale_flip", "log_bf10_interval"):
        assert getattr(found, name) is None
    assert found.always_valid_p is None
    assert found.tost_p_value == judge(counts=TABLE, margin=0.2).tost_p_value
    assert "rows as groups of fixed sizes (37, 44, 43)" in str(found)


def test_small_expected_counts_are_named():
    assert "under 5 in 2 of the 4 cells, and the least is 2." in judge(counts=[[1, 9], [3, 7]]).notes[0]
    assert not any("under 5" in note for note in judge(counts=[[5, 5], [5, 5]]).notes)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"counts": TABLE, "n": 100}, "the counts give 124"),
        ({"counts": TABLE, "df": 1}, "the counts give 2"),
        ({"counts": TABLE, "statistic": 3}, "set the same thing"),
        ({"counts": TABLE, "expected": [1, 1]}, "not a table"),
        ({"counts": [[1, 2], [0, 0]]}, "row 2 .* no observations"),
        ({"counts": [[0, 2], [0, 3]]}, "column 1 .* no observations"),
        ({"counts": [[1, -2], [3, 4]]}, "negative"),
        ({"counts": [[0.2, 0.8], [0.5, 0.5]]}, "whole counts"),
        ({"counts": [[1, np.nan], [3, 4]]}, "missing"),
        ({"counts": [[1, 2], [3]]}, "one length"),
        ({"counts": "[20%, 80%]", "expected": [1, 1]}, "percentages"),
        ({"counts": "[1,500, 2,500]", "expected": [1, 1]}, "a thousand"),
        ({"counts": ROW}, "needs `expected`"),
        ({"counts": ROW, "expected": [1, 1]}, "4 weights"),
        ({"counts": ROW, "expected": [1, 1, 1, 0]}, "above 0"),
        ({"statistic": 3, "n": 50, "df": 1, "expected": [1, 1]}, "goes with"),
        ({"statistic": 3, "n": 50, "df": 1, "prior": "dirichlet"}, "`dirichlet`.*statistic alone"),
        ({"counts": TABLE, "prior": "dirichlet", "prior_a": 2 / 3}, "above 1 - 1/3"),
        ({"counts": TABLE, "prior": "dirichlet", "prior_scale": 1}, "prior.scale"),
        (
            {"counts": TABLE, "prior": "dirichlet", "replicates": 100},
            "`replicates` does not combine.*`dirichlet`",
        ),
        ({"counts": TABLE, "prior": "dirichlet", "bayesian": "rope", "margin": 0.1}, "`dirichlet` prior"),
    ],
)
def test_bad_counts_are_refused(keys, message):
    with pytest.raises(simlab.InputError, match=message):
        judge(**keys)


def test_a_sweep_refuses_the_dirichlet_prior(tmp_path):
    experiment = {"model": "chi-square", "n": 100, "df": 2, "effect": 0.2, "prior": "dirichlet"}
    with pytest.raises(simlab.InputError, match=r"`dirichlet`.*simulated"):
        simlab.run(experiment, out=tmp_path / "out")


def test_counts_under_observed(tmp_path):
    experiment = {
        "model": "chi-square",
        "observed": {"counts": TABLE},
        "lambda": [0.5, 0.9],
        "replicates": 1000,
    }
    summary = simlab.run(experiment, out=tmp_path / "out").summary
    assert list(summary["n"]) == [124, 124]
    assert list(summary["log_bf10"]) == pytest.approx([judge(counts=TABLE).log_bf10] * 2)


def test_a_list_of_counts_is_one_study_on_the_command_line(capsys, monkeypatch):
    options = ["--counts", str(ROW), "--expected", "9,3,3,1", "--json"]
    monkeypatch.setattr("sys.argv", ["simlab", "evidence", "chi-square", *options])
    with contextlib.suppress(SystemExit):
        main()
    assert json.loads(capsys.readouterr().out)["p_value"] == pytest.approx(0.925425895103616)
    grid = simlab.evidence_grid("chi-square", counts=TABLE, prior="dirichlet", prior_a=[1, 2])
    assert grid.columns["log_bf10"] == pytest.approx([exact_log_bf10(TABLE, a) for a in (1, 2)])


LONG = "a,no,12|a,yes,25|b,no,30|b,yes,14|c,no,21|c,yes,22"
SINGLE = "|".join(line.rpartition(",")[0] for line in LONG.split("|") for _ in range(int(line[-2:])))


@pytest.mark.parametrize(
    ("text", "keys", "note"),
    [
        (f"arm,cured|{SINGLE}|a,NA|,yes", {}, "Left out 2 observations"),
        (f"arm,cured|{SINGLE}", {"columns": ["arm", "cured"]}, "The rows are `arm`"),
        (f"arm,cured,count|{LONG}", {}, "frequencies in `count`"),
        (f"arm,cured,count|{LONG}|Total,,124", {"frequency": "count"}, "a total"),
        (f"arm,cured,count|{LONG}|All,no,63|All,yes,61", {}, "row `All`"),
        (",No,Yes|a,12,25|b,30,14|c,21,22", {}, "The rows are `a`, `b`, `c`"),
        ("No,Yes,arm|12,25,a|30,14,b|21,22,c", {}, "The rows are `arm`"),
        ("No,Yes|12,25|30,14|21,22", {}, "The columns are `No`, `Yes`"),
        ("arm,x,y|a,12,25|b,30,14|c,21,22", {"counts": "x,y"}, "The rows are `arm`"),
        ("arm,x,y|a,12,25|b,30,14|c,21,22", {"group": "arm"}, "The rows are `arm`"),
        (",x,y|a,12,25|b,30,14|c,21,22", {}, "The columns are `x`, `y`"),
        ("12,25|30,14|21,22", {}, "no header"),
        (",No,Yes,Total|a,12,25,37|b,30,14,44|c,21,22,43|Total,63,61,124", {}, "column `Total`"),
        ("arm,No,Yes,All|a,12,25,37|b,30,14,44|c,21,22,43|All,63,61,124", {}, "row `All`"),
        ("arm,No,Yes,Yht|a,12,25,37|b,30,14,44|c,21,22,43|Yht,63,61,124", {}, "row `Yht`"),
        ("arm,No,Yes|Total,63,61|a,12,25|b,30,14|c,21,22", {}, "row `Total`"),
        ("grade,No,Yes|Poor,12,25|Good,30,14|Average,21,22", {}, "`Average`"),
        ("dose,No,Yes|10,12,25|20,30,14|50,21,22", {"group": "dose"}, "The rows are `dose`"),
        ("dose,No,Yes|10,12,25|20,30,14|50,21,22", {"counts": "No,Yes"}, "Not used: `dose`"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_tables_as_people_save_them(tmp_path, text, keys, note):
    found = from_text(tmp_path, text, **keys)
    assert counts_of(found) == TABLE
    assert note in " ".join(found.notes)


def test_yes_and_no_on_both_sides(tmp_path):
    assert counts_of(from_text(tmp_path, ",Yes,No|Yes,10,20|No,30,45")) == [[10, 20], [30, 45]]


def test_the_first_column_named_is_the_rows(tmp_path):
    found = from_text(tmp_path, f"arm,cured|{SINGLE}", columns=["cured", "arm"])
    assert found.log_bf10 == pytest.approx(exact_log_bf10(np.transpose(TABLE), 1))


@pytest.mark.parametrize("margins", [False, True])
def test_a_table_from_pandas(margins):
    arm, cured = np.transpose([line.split(",") for line in SINGLE.split("|")])
    assert counts_of(judge(data=pd.crosstab(arm, cured == "yes", margins=margins))) == TABLE
    assert counts_of(judge(data=pd.DataFrame(TABLE, index=list("abc"), columns=["x", "y"]))) == TABLE


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("pea,count|round,315|green,108|wrinkled,101|both,32", WEIGHTS),
        ("pea,count|round,315|green,108|wrinkled,101|both,32|Total,556", "9,3,3,1"),
        ("pea,count,ratio|round,315,9|green,108,3|wrinkled,101,3|both,32,1", "ratio"),
        ("round,green,wrinkled,both|315,108,101,32", WEIGHTS),
        ("pea|" + "|".join(np.repeat(list("rgwb"), ROW)), dict(zip("rgwb", WEIGHTS, strict=True))),
        ("pea|" + "|".join(np.repeat(list("1234"), ROW)[::-1]), WEIGHTS),
    ],
    ids=lambda value: str(value)[:24],
)
def test_one_line_against_expected_weights(tmp_path, text, expected):
    found = from_text(tmp_path, text, expected=expected)
    assert found.log_bf10 == pytest.approx(exact_log_bf10(ROW, 1, WEIGHTS))


def test_a_category_that_never_occurs_counts_as_zero(tmp_path):
    assert counts_of(from_text(tmp_path, "pea|a|b|a|b|a", expected="a=1,b=1,c=2")) == [3, 2, 0]


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("dose,No,Yes|10,12,25|20,30,14|50,21,22", {}, "counts, or the codes"),
        ("name,sex,smokes|Al,1,1|Bo,2,1|Cy,1,2|Di,2,2|Ed,1,2", {}, "counts, or the codes"),
        ("arm,cured,age|a,no,31|a,no,45|b,yes,52|b,no,38", {}, "--frequency"),
        (f"arm,cured,count|{LONG}", {"columns": ["arm", "cured"]}, "give --frequency"),
        ("arm,x,y|a,10,20|b,5,12|c,15,32", {}, "total or a category"),
        ("arm,sales,total|a,12,250|b,30,240", {}, "named like a total"),
        ("arm,x,y|a,12,25|b,30,14|Total,42,40", {}, "named like a total"),
        ("arm,visitors,sales|a,250,12|b,240,30", {}, "count all the trials"),
        ("arm,sales,exposed|a,12,250|b,30,240|Total,42,490", {}, "`exposed` .* count all the trials"),
        (",sales,exposed|a,12,250|b,30,240", {}, "`exposed` .* count all the trials"),
        (",A,B|sales,12,30|exposed,250,24000", {}, "count all the trials"),
        (",A,B|exposed,250,240|sales,12,30", {}, "`exposed` .* count all the trials"),
        ("dose,dead,treated|1,2,20|2,9,20|4,17,20", {"group": "dose"}, "`treated` .* count all the trials"),
        ("pupil,maths,art|Al,61,70|Bo,82,55|Cy,47,66", {}, "or measurements.*--counts maths,art"),
        ("arm,x,y|a,20%,80%|b,30%,70%", {}, "percentages"),
        ("arm,x,y|a,20.5,79.5|b,30,70", {}, "data.csv:2.*fraction"),
        ("arm,x,y|a,2,7|b,-3,7", {}, "data.csv:3.*negative"),
        (f"arm,cured|{SINGLE}|a,yes.", {}, "one category or two"),
        ("arm,x,y|a,2,|b,3,7", {}, "write 0"),
        ("arm,x,y|a,2,5|b,0,0|c,3,7", {}, "row `b` has no observations"),
        ("pea|b|a|b|a|b", {"expected": [3, 1]}, "which weight"),
        ("pea|b|a|b|a|b", {"expected": {"a": 1, "c": 1}}, "no weight for `b`"),
        ("arm,x,y|a,2,5|b,3,7", {"paired": True}, "takes no --paired"),
    ],
)
def test_files_with_no_one_reading_are_refused(tmp_path, text, keys, message):
    with pytest.raises(simlab.InputError, match=message):
        from_text(tmp_path, text, **keys)


def test_the_caution_is_about_expected_counts_and_not_observed_ones():
    assert "under 5" not in repr(judge(counts=[[1, 30], [30, 2]]))
    assert "under 5" in repr(judge(counts=[[5, 5], [5, 200]]))


def test_a_missing_category_takes_its_own_frequency_with_it(tmp_path):
    text = "arm,result,count|a,up,12|,up,7|a,down,25|b,up,30|b,down,14"
    found = from_text(tmp_path, text, columns=["arm", "result"], frequency="count")
    assert sorted(map(sorted, counts_of(found))) == [[12, 25], [14, 30]]
    assert "Left out 7 observations" in repr(found)

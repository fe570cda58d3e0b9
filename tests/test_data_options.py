"""Each option that describes a file reaches the reader."""

import json
from pathlib import Path

import pandas as pd
import pytest
from scipy import stats

from tests.in_process import status

A, B = [1.5, 2.5, 4.0], [3.0, 4.5, 8.0]
UNPAIRED, PAIRED = stats.ttest_ind(A, B).pvalue, stats.ttest_rel(A, B).pvalue
LONG = "who,arm,y\np,a,1.5\nq,a,2.5\nr,a,4\nr,b,8\nq,b,4.5\np,b,3\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def printed(line, capsys):
    status(f"{line} --json")
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("text", "options", "p_value"),
    [
        (LONG + "s,c,9\n", "two-sample-t --column y --group arm --compare a,b", UNPAIRED),
        (LONG + "s,b,-99\n", "two-sample-t --column y --group arm --missing -99", UNPAIRED),
        (LONG, "t --column y --group arm --paired --id who", PAIRED),
        ("7,8\nx,y\n1.5,3\n2.5,4.5\n4,8\n", "t --paired --header 2", PAIRED),
        ("ž\n1.5\n2.5\n4\n", "t --column ž --encoding iso8859-2", stats.ttest_1samp(A, 0).pvalue),
        ("y\nup\nup\nup\ndown\n", "binomial --success up --alternative greater", 5 / 16),
        ("k,m\n2,2\n1,2\n", "binomial --column k --trials m --alternative greater", 5 / 16),
        ("y,m\n1,3\n0,1\n", "binomial --column y --frequency m --alternative greater", 5 / 16),
    ],
)
def test_options_of_evidence(text, options, p_value, capsys):
    Path("data.csv").write_text(text, encoding="iso8859-2")
    assert printed(f"evidence {options} --data data.csv", capsys)["p_value"] == pytest.approx(p_value)


@pytest.mark.parametrize("options", ["--data a.csv --data b.csv", "--data arms.xlsx --sheet a --sheet b"])
def test_a_file_or_a_sheet_for_each_arm(options, capsys):
    with pd.ExcelWriter("arms.xlsx") as workbook:
        for name, values in {"other": [0, 1], "a": A, "b": B}.items():
            pd.DataFrame({"y": values}).to_excel(workbook, sheet_name=name, index=False)
            pd.DataFrame({"y": values}).to_csv(f"{name}.csv", index=False)
    assert printed(f"evidence two-sample-t {options}", capsys)["p_value"] == pytest.approx(UNPAIRED)

"""Tables of studies, and lists and ranges."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import simlab
from tests.in_process import status

MIXED = """\
study,model,n,n2,mean,sd,mean2,sd2,successes,r,statistic
007,t,30,,0.5,1.1,,,,,
b,two-sample-t,10,60,12.4,6,10,2,,,
c,binomial,100,NA,,,,,61,,
d,correlation,50,,,,,,,0.3,
e,t,2000,,,,,,,,2.2
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mixed.csv").write_text(MIXED)


def judged(text, *model, **keywords):
    Path("studies.csv").write_text(text)
    return simlab.evidence_table("studies.csv", *model, **keywords)


def jzs_bf10(t, n):
    """Rouder and others (2009), equation 1."""

    def density(g):
        likelihood = stats.t.pdf(t, n - 1, scale=(1 + n * g) ** 0.5)
        return likelihood * stats.invgamma.pdf(g, 0.5, scale=0.25)

    return integrate.quad(density, 0, np.inf)[0] / stats.t.pdf(t, n - 1)


def test_mixed_models_match_scipy():
    frame = simlab.evidence_table("mixed.csv").to_frame()
    t, arms = 0.5 / 1.1 * 30**0.5, (12.4, 6, 10, 10, 2, 60)
    expected = [
        2 * stats.t.sf(t, 29),
        stats.ttest_ind_from_stats(*arms).pvalue,
        stats.binomtest(61, 100).pvalue,
        2 * stats.t.sf(0.3 * (48 / 0.91) ** 0.5, 48),
        2 * stats.t.sf(2.2, 1999),
    ]
    assert frame.p_value.tolist() == pytest.approx(expected, rel=1e-9)
    bf10 = [jzs_bf10(t, 30), 1 / 101 / stats.binom.pmf(61, 100, 0.5), jzs_bf10(2.2, 2000)]
    assert frame.bf10[[0, 2, 4]].tolist() == pytest.approx(bf10, rel=1e-6)
    assert frame.study[0] == "007"
    assert set(frame.status) == {"ok"}
    assert frame.welch_p_value[1] == pytest.approx(stats.ttest_ind_from_stats(*arms, equal_var=False).pvalue)
    assert frame.student_is_unsound.tolist() == [None, True, None, None, None]


def test_each_row_has_the_result_or_the_reason_of_a_single_call():
    rng, size = np.random.default_rng(5), 60
    studies = pd.DataFrame(
        {
            "model": rng.choice(["t", "z", "binomial", "tt"], size, p=[0.35, 0.3, 0.3, 0.05]),
            "n": rng.choice([-3, 2.5, 8, 20, 40, 300], size),
            "alternative": rng.choice(["greater", "two-sided", None], size),
            "alpha": rng.choice([0.01, 0.1, 0.1, 5, np.nan], size),
            "statistic": rng.normal(0, 2, size),
            "successes": rng.integers(0, 25, size),
        },
        index=rng.permutation(size),
    )
    studies["statistic"] = studies.statistic.mask(studies.model == "binomial")
    studies["successes"] = studies.successes.where(studies.model == "binomial")
    frame = simlab.evidence_table(studies).to_frame()
    assert 15 < sum(frame.status == "ok") < 45
    for index, study in studies.iterrows():
        row = frame.loc[index]
        try:
            alone = simlab.evidence(**study.dropna())
        except simlab.InputError as error:
            assert row.status == error.message
            assert np.isnan(row.p_value)
        else:
            assert [row.p_value, row.log_bf10] == pytest.approx([alone.p_value, alone.log_bf10], rel=1e-7)
            assert [row.frequentist_verdict, row.bayesian_verdict] == [alone.frequentist, alone.bayesian]


def test_a_table_of_one_row_is_flagged_and_not_asked_for_a_test():
    table = judged("n,n2,mean,sd,mean2,sd2\n10,60,12.4,6,10,2\n", "two-sample-t")
    assert table.columns["student_is_unsound"].tolist() == [True]
    assert any("studies.csv:2" in note for note in table.notes)


def test_other_columns_keep_their_values():
    studies = pd.DataFrame(
        {"id": pd.array([2**60 + 1, None]), "note": ["two\nlines", "NA"], "n": 9, "p": 0.1}
    )
    studies.to_parquet("in.parquet")
    simlab.evidence_table("in.parquet", "t").save("out.parquet")
    written = pd.read_parquet("out.parquet", dtype_backend="numpy_nullable")
    assert written.id[0] == 2**60 + 1
    assert written.note.tolist() == ["two\nlines", "NA"]


def test_unreadable_and_blank_cells():
    table = judged("n,n2,p,alpha\n9,9,0.03,\nten,9,0.03,0.01\n9,,0.03,0.01\n9,9,0.03,0.01\n", "two-sample-t")
    reasons = ["ok", "`n` must be a number, not 'ten'", "`n2` is blank: give this study's size", "ok"]
    assert table.columns["status"].tolist() == reasons
    assert table.columns["frequentist_verdict"].tolist() == ["reject", None, None, "undecided"]
    assert "Blank cells took their defaults: `alpha` in 1 row." in table.notes
    assert "studies.csv:3: `n` must be" in str(table)
    assert "No column gives `n2`" in str(judged("n,n_b,p\n9,30,0.03\n", "two-sample-t"))


def test_numbers_with_two_readings_are_not_guessed():
    text = "n;mean;sd\n987;0,5;2\n1.234;0,5;2\n"
    with pytest.raises(simlab.InputError, match=r"csv:3: .* decimal mark or a thousands mark.*--decimal"):
        judged(text, "t")
    reasons = judged("n,statistic\n9,1.5\n9,(0.31)\n9,0.31-\n", "t").columns["status"]
    assert reasons[1:].tolist() == [f"`statistic` must be a number, not {c!r}" for c in ("(0.31)", "0.31-")]
    assert judged(text, "t", decimal=",").columns["statistic"][1] == pytest.approx(0.25 * 1234**0.5)


def test_a_percentage_means_what_it_does_in_an_option():
    counts = {"n": 900, "successes": 90, "n2": 900, "successes2": 120}
    table = judged("id,prior_scale\na,50%\nb,20%\n", "two-proportions", prior="normal", **counts)
    alone = simlab.evidence("two-proportions", prior="normal", prior_scale=np.log([1.5, 1.2]), **counts)
    assert table.columns["bf10"] == pytest.approx(alone.bf10)
    with pytest.raises(simlab.InputError, match="only some of the means and sds are percentages"):
        judged("n,mean,sd\n30,5%,12\n40,6%,11\n", "t")


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [("alternatve", "alternative", "less"), ("alpah", "alpha", 0.2), ("theta_0", "theta0", 1)],
)
def test_a_near_miss_asks_and_both_answers_work(name, key, value):
    text, study = f"n,mean,sd,country,{name}\n30,0.3,1,UK,{value}\n", {"n": 30, "mean": 0.3, "sd": 1}
    with pytest.raises(simlab.InputError, match=f"--map '{key}={name}'.*--carry '{name}'"):
        judged(text, "t")
    for answer, meant in (({"map": {key: name}}, {key: value}), ({"carry": name}, {})):
        row, alone = judged(text, "t", **answer).to_frame().iloc[0], simlab.evidence("t", **study, **meant)
        assert [row.p_value, row.frequentist_verdict] == [pytest.approx(alone.p_value), alone.frequentist]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("t --table mixed.csv", "`model` is given for all rows, and by the column"),
        ("--table mixed.csv --n 5", "`n` is given for all rows"),
        ("--table mixed.csv --alpha [0.1,0.2]", "takes one value"),
        ("--table mixed.csv --alpha 7", "No row can be judged"),
        ("--table mixed.csv --replicates 10", "of one study"),
        ("--table mixed.csv --paired", "--paired is for raw data"),
        ("--table mixed.csv --data mixed.csv", "--data is for raw data"),
        ("--table mixed.csv --map nn=study", "no key 'nn'"),
        ("--table mixed.csv --map n", "KEY=COLUMN"),
        ("--table mixed.csv --result intervl", "did you mean `interval`"),
        ("--table mixed.csv --out ./mixed.csv", "holds the input"),
        ("--table mixed.csv --out out.xlsx", "ends in .csv or .parquet"),
        ("t --data mixed.csv --column n --out mixed.csv", "holds the input"),
        ("t --n 5 --p 0.1 --map n=size", "--table, which is missing"),
        ("--n 5 --p 0.1", "name a model"),
        ("t --n 1,500 --p 0.1", r"a list as \[1, 2\]"),
        ("t --n {from:1,to:5} --p 0.1", "write a range as"),
        ("t --n [] --p 0.1", "empty list"),
    ],
)
def test_refusals_lose_nothing(line, said):
    with pytest.raises(simlab.InputError, match=said):
        status(f"evidence {line}")
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"mixed.csv": MIXED}


def test_files_hold_every_digit_and_no_formulas(capsys):
    text = "n,statistic,=note,status\n30,-2.5,=1+1,x\n40,0.1,-4.5,y\n50,3,@a\x1b[2J,z\n"
    expected = judged(text, "t", results="interval").to_frame()
    for name in ("out.csv", "out.parquet"):
        status(f"evidence t --table studies.csv --result interval --out {name}")
    written = pd.read_csv("out.csv")
    assert written["'=note"].str[:3].tolist() == ["'=1", "-4.", "'@a"]
    assert written.status_given.tolist() == ["x", "y", "z"]
    assert written.statistic.tolist() == [-2.5, 0.1, 3]
    assert written.interval_low.tolist() == expected.interval_low.tolist()
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), expected, check_dtype=False)
    assert "\x1b" not in capsys.readouterr().out


def test_the_cross_table_and_the_plot(capsys):
    Path("t.csv").write_text("size,t\n30,4\n30,9\n5000,2.2\n30,0.1\n-1,3\n")
    command = "evidence t --table t.csv --map n=size --map statistic=t"
    status(f"{command} --json --plot")
    printed = json.loads(capsys.readouterr().out)
    assert printed["cross_table"]["reject"] == {"reject": 2, "accept": 1, "undecided": 0}
    assert printed["rows"][-1]["p_value"] is None
    assert Path("evidence.png").read_bytes().startswith(b"\x89PNG")
    status(command)
    assert [line.split()[-2:] for line in capsys.readouterr().out.splitlines()[-2:]] == [
        ["2", "1"],
        ["0", "1"],
    ]
    table = simlab.evidence_table("t.csv", "t", map={"n": "size", "statistic": "t"})
    lines = {line.get_label(): line for line in simlab.plot.p_against_bayes_factor(table).lines}
    paradox = lines["only the frequentist (1)"].get_xydata()[0]
    assert paradox == pytest.approx([jzs_bf10(2.2, 5000), 2 * stats.t.sf(2.2, 4999)], rel=1e-6)


def test_lists_and_ranges_are_crossed_in_the_order_typed(capsys):
    status("evidence z --statistic [1,2] --n [10,20,30] --json")
    rows = json.loads(capsys.readouterr().out)["rows"]
    assert [row["estimate"] for row in rows] == pytest.approx(
        [z / n**0.5 for z in (1, 2) for n in (10, 20, 30)]
    )
    sizes = "{from: 10, to: 100, points: 3, spacing: log}"
    frame = simlab.evidence_grid("t", n=sizes, statistic=2, alternative=["greater", "less"]).to_frame()
    assert frame.n.tolist() == [10, 10, 32, 32, 100, 100]
    assert frame.p_value.tolist() == pytest.approx(stats.t.sf([2, -2] * 3, frame.n - 1))
    with pytest.raises(simlab.InputError, match="would be two numbers"):
        simlab.evidence_grid("t", n="[1,500, 2,500]", statistic=2)


def test_lists_of_priors_and_of_percentages():
    counts = {"n": 900, "successes": 90, "n2": 900, "successes2": 120}
    priors = {"prior": ["normal", "cauchy"], "prior_scale": "[10%, 0.5]"}
    frame = simlab.evidence_grid("two-proportions", **counts, **priors).to_frame()
    assert frame.prior_scale.tolist() == ["10%", 0.5] * 2
    for row in frame.itertuples():
        prior = {"family": row.prior_family, "scale": row.prior_scale}
        assert row.bf10 == pytest.approx(simlab.evidence("two-proportions", **counts, prior=prior).bf10)


def test_a_list_goes_with_raw_data():
    sample = [5.1, 4.8, 6.0, 5.5]
    table = simlab.evidence_grid("t", raw_data={"data": sample}, theta0={"from": 4, "to": 5, "step": 1})
    assert table.columns["p_value"] == pytest.approx([stats.ttest_1samp(sample, m).pvalue for m in (4, 5)])


def test_evidence_gives_a_row_for_each_study():
    frame = simlab.evidence("z", n=[[4], [25]], mean=[0.5, np.nan, 1]).to_frame("interval")
    z = np.array([1, np.nan, 2, 2.5, np.nan, 5])
    assert frame.p_value.to_numpy() == pytest.approx(2 * stats.norm.sf(z), nan_ok=True)
    assert frame.interval_high[0] == pytest.approx(0.5 + stats.norm.isf(0.025) / 2)
    assert simlab.evidence("z", n=4, mean=0.5).to_frame().statistic.tolist() == [1]

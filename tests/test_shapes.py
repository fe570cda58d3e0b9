"""The shapes in which people keep raw data, against SciPy."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import simlab

FILES = Path(__file__).parent / "data" / "shapes"
CONTROL, OTHER = [4.1, 5.0, 4.4, 4.8, 3.9, 5.3], [5.9, 5.2, 6.3, 5.6, 4.7, 6.8]


def saved(name, model, **options):
    return simlab.evidence(model, data=FILES / f"{name}.csv", **options)


def long_form(labels, **more):
    return pd.DataFrame({"g": np.repeat(labels, 6), "x": CONTROL + OTHER, **more})


def pearson_p(table):
    return stats.chi2_contingency(table, correction=False).pvalue


@pytest.mark.parametrize(
    ("name", "model", "readings"),
    [
        ("group-as-flag", "two-proportions", "--group.*--column twice"),
        ("paired-binary", "two-proportions", "--column twice.*--paired"),
        ("dose", "two-sample-t", "--group, or --column twice"),
        ("pandas-index", "correlation", "could number the rows.*--column twice"),
        ("totals", "two-proportions", "--trials.*--frequency"),
        ("three-arms", "two-sample-t", "--compare"),
        ("word-outcomes", "binomial", "`Right`, `Wrong`: say with --success"),
    ],
)
def test_two_readings_are_asked_about(name, model, readings):
    with pytest.raises(simlab.InputError, match=readings):
        saved(name, model)


def test_the_option_in_each_question_gives_scipys_answer():
    flags, doses = pd.read_csv(FILES / "group-as-flag.csv"), pd.read_csv(FILES / "dose.csv")
    answers = [
        (
            saved("group-as-flag", "two-proportions", group="is_treatment"),
            pearson_p(pd.crosstab(flags.is_treatment, flags.converted)),
        ),
        (saved("dose", "two-sample-t", columns=["dose", "x"]), stats.ttest_ind(doses.dose, doses.x).pvalue),
        (
            saved("dose", "two-sample-t", group="dose", compare=[1, 3]),
            stats.ttest_ind([4.1, 5], [7, 8]).pvalue,
        ),
        (saved("totals", "two-proportions", trials="visitors"), pearson_p([[120, 3880], [160, 3940]])),
        (
            saved("three-arms", "two-sample-t", compare="a,b"),
            stats.ttest_ind([31, 35, 29], [38, 41, 36]).pvalue,
        ),
        (saved("word-outcomes", "binomial", success="right"), stats.binomtest(7, 10).pvalue),
        (
            saved("arm-a", "two-sample-t", data2=FILES / "arm-b.csv"),
            stats.ttest_ind([10.2, 11.5, 9.8, 10.9], [12.4, 13.1, 11.9, 12.8]).pvalue,
        ),
    ]
    for found, expected in answers:
        assert found.p_value == pytest.approx(expected)


def test_pairs_in_long_form_are_matched_by_their_id():
    table = pd.read_csv(FILES / "long-pairs.csv")
    wide = table.pivot(index="subject", columns="condition", values="score")
    expected = stats.ttest_rel(wide[2], wide[1]).statistic
    assert saved("long-pairs", "t", paired=True).statistic == pytest.approx(expected)

    shuffled = table.iloc[[7, 2, 11, 0, 5, 9, 3, 6, 10, 4, 8]]  # subject 2 lacks the first half
    found = simlab.evidence("t", data=shuffled, paired=True)
    assert found.statistic == pytest.approx(stats.ttest_rel(wide[2].drop(2), wide[1].drop(2)).statistic)
    assert "Left out 1 missing value, each with its pair." in found.notes

    first, second = table[:6].drop(columns="condition"), table[:5:-1].drop(columns="condition")
    found = simlab.evidence("t", data=second, data2=first, paired=True, id="subject")
    assert found.statistic == pytest.approx(expected)
    with pytest.raises(simlab.InputError, match="more than once"):
        simlab.evidence("t", data=pd.concat([table, table[:1]]), paired=True)


def test_mcnemars_test_is_the_binomial_test_on_the_pairs_that_disagree():
    found = saved("paired-binary", "two-proportions", paired=True)
    assert found.p_value == pytest.approx(stats.binomtest(8, 9).pvalue)
    assert found.bf10 == pytest.approx(stats.betabinom.pmf(8, 9, 1, 1) / stats.binom.pmf(8, 9, 0.5))
    assert "McNemar's exact test" in str(found)
    one_sided = saved(
        "paired-binary", "two-proportions", paired=True, control="before", alternative="greater"
    )
    assert one_sided.p_value == pytest.approx(stats.binom.sf(7, 9, 0.5))
    counted = pd.DataFrame({"before": [1, 1, 0, 0], "after": [1, 0, 1, 0], "people": [12, 1, 8, 9]})
    assert (
        simlab.evidence("two-proportions", data=counted, paired=True, frequency="people").bf10 == found.bf10
    )


@pytest.mark.parametrize(
    "keys",
    [{"theta0": 0.1}, {"margin": 0.1}, {"prior": "normal"}, {"prior": {"a": 3, "b": 97}}, {"test": "normal"}],
)
def test_mcnemars_test_refuses_the_keys_of_independent_groups(keys):
    with pytest.raises(simlab.InputError, match=r"McNemar.*binomial --n 9 --successes 8"):
        saved("paired-binary", "two-proportions", paired=True, **keys)


@pytest.mark.parametrize("model", ["two-sample-t", "two-proportions"])
def test_greater_means_that_the_other_group_beats_the_control(model):
    low, high = [1] * 10 + [0] * 30, [1] * 25 + [0] * 15
    long = pd.DataFrame({"arm": ["blue"] * 40 + ["red"] * 40, "won": high + low})
    for data, options in [
        (long, {"control": "red"}),
        (long, {"compare": "red,blue"}),
        (long.replace({"red": "Placebo"}), {}),
        (pd.DataFrame({"treatment": high, "control": low}), {}),
        (pd.DataFrame({"won": low}), {"data2": pd.DataFrame({"won": high}), "control": "data"}),
    ]:
        assert simlab.evidence(model, data=data, alternative="greater", **options).p_value < 0.001
    with pytest.raises(simlab.InputError, match="--control"):
        simlab.evidence(model, data=long, alternative="greater")


@pytest.mark.parametrize(
    "labels", [("EU", "NA"), ("average", "good"), ("None", "some"), (5, 10), ("pre", "post")]
)
def test_any_word_can_name_a_group(labels):
    found = simlab.evidence("two-sample-t", data=long_form(labels), group="g")
    assert found.statistic == pytest.approx(stats.ttest_ind(OTHER, CONTROL).statistic)


def test_a_sheet_for_each_group(tmp_path):
    with pd.ExcelWriter(tmp_path / "arms.xlsx") as book:
        pd.DataFrame({"x": OTHER}).to_excel(book, sheet_name="Drug", index=False)
        pd.DataFrame({"x": CONTROL}).to_excel(book, sheet_name="Control", index=False)
    found = simlab.evidence("two-sample-t", data=tmp_path / "arms.xlsx", sheet=["Drug", "Control"])
    assert found.statistic == pytest.approx(stats.ttest_ind(OTHER, CONTROL).statistic)


def test_frequencies_count_as_repeated_rows():
    table = pd.DataFrame({"x": [1.5, 2, 4, 7, 90], "y": [3, 1, 4, 9, 2], "k": [3, 1, 5, 2, 0]})
    x, y = np.repeat(table.x, table.k), np.repeat(table.y, table.k)
    found = simlab.evidence("t", data=table, columns="x", frequency="k")
    assert found.p_value == pytest.approx(stats.ttest_1samp(x, 0).pvalue)
    assert found.data_read.samples[0].maximum == 7
    found = simlab.evidence("correlation", data=table, frequency="k")
    assert found.p_value == pytest.approx(stats.pearsonr(x, y).pvalue)

    assert np.median(simlab.Sample(table.x.to_numpy(), table.k.to_numpy(float))) == np.median(x)

    too_many_to_expand = [3e10, 7e10, 3.00002e10, 7e10]
    table = pd.DataFrame({"arm": list("aabb"), "result": ["won", "lost"] * 2, "k": too_many_to_expand})
    found = simlab.evidence("two-proportions", data=table, success="won", frequency="k")
    assert found.p_value == pytest.approx(pearson_p(np.reshape(too_many_to_expand, (2, 2))))
    with pytest.raises(simlab.InputError, match="--frequency"):
        simlab.evidence("two-proportions", data=table, success="won")


def test_what_was_read_is_in_the_text_the_html_and_the_json():
    table = long_form(["a", "<b>"], remark="")
    table.loc[0, "x"] = np.nan
    found = simlab.evidence("two-sample-t", data=table, control="a")
    read = json.loads(json.dumps(found.to_dict()["data_read"]))
    assert {column["name"]: column["role"] for column in read["columns"] if column["role"]} == {
        "g": "groups",
        "x": "values",
    }
    kept = CONTROL[1:]
    expected = {"n": 5, "mean": np.mean(kept), "sd": np.std(kept, ddof=1), "minimum": 3.9, "maximum": 5.3}
    assert read["samples"][0] == pytest.approx(expected | {"label": "a", "unit": "", "missing": 1})
    for text in (str(found), found._repr_html_()):
        assert "`a`: n = 5, mean 4.68, sd 0.544977, from 3.9 to 5.3, 1 missing." in text
    assert "<b>" not in found._repr_html_()


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("t", {"group": "g"}, "takes no --group"),
        ("two-sample-t", {"success": "a"}, "takes no --success"),
        ("two-sample-t", {"id": "g"}, "needs --paired"),
        ("two-sample-t", {"control": "a", "compare": "a,b"}, "does not combine"),
        ("two-sample-t", {"columns": "x", "compare": "a,c"}, "none of `a`, `b`"),
        ("two-sample-t", {"columns": ["x", "x"]}, "named twice"),
        ("two-sample-t", {"columns": "k", "frequency": "x"}, "whole number"),
        ("two-proportions", {"columns": "x", "trials": "k"}, "at most the trials"),
        ("t", {"data": CONTROL, "frequency": "k"}, "describes a file"),
    ],
)
def test_an_option_that_cannot_hold_is_refused(model, options, message):
    with pytest.raises(simlab.InputError, match=message):
        simlab.evidence(model, **{"data": long_form(["a", "b"], k=3)} | options)


def test_codes_are_seen_in_a_long_table_that_is_sorted_by_them():
    table = pd.DataFrame(
        {"cond": np.repeat([1, 2], 15_000), "x": np.random.default_rng(1).normal(size=30_000)}
    )
    with pytest.raises(simlab.InputError, match="`cond` has 2 values only"):
        simlab.evidence("two-sample-t", data=table)


def random_long_table(rng, control, other, paired):
    """Two groups under ordinary headers and labels, in any order, perhaps beside row numbers."""
    size = len(control)
    labels = [(0, 1), (1, 2), (0.5, 2.5), ("a", "b"), ("pre", "post"), (False, True)][rng.integers(6)]
    group, person = rng.choice(["group", "time", "is_new", "treatment"]), rng.choice(["ID", "who", "pair"])
    table = pd.DataFrame({group: np.repeat(labels, size), "y": np.concatenate([control, other])})
    if paired:
        people = rng.permutation(size) + 101
        table[person] = np.tile(people if rng.random() < 0.5 else [f"p{i}" for i in people], 2)
    if rng.random() < 0.5:
        table = table.sample(frac=1, random_state=rng).reset_index(drop=True)
    if rng.random() < 0.5:
        table["line"] = np.arange(2 * size) + 1
    options = {"group": group, "columns": "y"} | ({"id": person} if paired else {})
    return table[rng.permutation(table.columns)], options, str(labels[0])


@pytest.mark.parametrize(
    ("model", "paired"),
    [("two-sample-t", False), ("t", True), ("two-proportions", False), ("two-proportions", True)],
)
def test_a_random_long_table_gives_the_right_answer_or_a_question(model, paired):
    rng = np.random.default_rng(13)
    for _ in range(25):
        if model == "two-proportions":
            control, other = rng.integers(2, size=(2, 24))
            gained, lost = np.sum(other > control), np.sum(other < control)
            table = [np.bincount(control), np.bincount(other)]
            expected = stats.binomtest(gained, gained + lost).pvalue if paired else pearson_p(table)
        else:
            control, other = rng.normal(4, 1.5, (2, 12)).round(rng.integers(3))
            expected = (stats.ttest_rel if paired else stats.ttest_ind)(other, control).pvalue
        table, options, label = random_long_table(rng, control, other, paired)
        try:
            found = simlab.evidence(model, data=table, paired=paired)
        except simlab.InputError:
            found = simlab.evidence(model, data=table, paired=paired, control=label, **options)
        assert found.p_value == pytest.approx(expected), table

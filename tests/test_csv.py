"""Raw data, as spreadsheets save them."""

import numpy as np
import pytest
from scipy import stats

import simlab

A, B = [1.5, 2.25, -0.5, 1003.125, 4.0], [0.5, 1.0, 0.25, 7.5, 2.0]
ONE = "score\n" + "".join(f"{a}\n" for a in A)
WIDE = "a,b\n" + "".join(f"{a},{b}\n" for a, b in zip(A, B, strict=True))
LONG = "group,score\n" + "".join(f"b,{b}\na,{a}\n" for a, b in zip(A, B, strict=True))


@pytest.fixture
def judge(tmp_path):
    def judge(content, model, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return simlab.evidence(model, data=path, **options)

    return judge


SAVED_AS = {
    "clean": lambda text: text,
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "byte-order mark and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n"),
    "title": lambda text: "Trial of 3 May\n\n" + text,
    "padded title": lambda text: "Trial of 3 May" + "," * text.split("\n")[0].count(",") + "\n" + text,
    "Windows text in the title": lambda text: ("Étude du 3 mai\n" + text).encode("cp1252"),
    "thousands": lambda text: text.replace("1003.125", '"1,003.125"'),
    "spaces, capitals and a real minus": lambda text: (
        text.upper().replace(",", " , ").replace("-", "\N{MINUS SIGN}")
    ),
}
LAYOUTS = {
    "one": (ONE, {"model": "t"}, stats.ttest_1samp(A, 0)),
    "paired": (WIDE, {"model": "t", "paired": True}, stats.ttest_rel(A, B)),
    "wide": (WIDE, {"model": "two-sample-t"}, stats.ttest_ind(B, A)),
    "long": (LONG, {"model": "two-sample-t"}, stats.ttest_ind(B, A)),
    "chosen": (WIDE, {"model": "t", "columns": "B"}, stats.ttest_1samp(B, 0)),
}


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_form_gives_scipys_answer(judge, layout, form):
    text, options, expected = LAYOUTS[layout]
    found = judge(SAVED_AS[form](text), **options)
    assert (found.statistic, found.p_value) == pytest.approx((expected.statistic, expected.pvalue))
    assert found.difference_interval == pytest.approx(expected.confidence_interval())


def test_other_models(judge):
    assert judge(WIDE, "correlation").p_value == pytest.approx(stats.pearsonr(A, B).pvalue)
    assert judge(ONE, "z", sigma=100).estimate == pytest.approx(np.mean(A))
    assert judge("won\nyes\nno\nYes\n1\n", "binomial").estimate == 0.75
    assert (
        judge("calls\n3\n0\n6\n", "poisson", theta0=1, prior={"family": "gamma", "a": 1, "b": 1}).estimate
        == 3
    )
    lift = judge(
        "user,arm,paid\n1,B,1\n2,control,1\n3,B,1\n4,control,0\n5,B,1\n6,B,0\n",
        "two-proportions",
        prior="beta",
    )
    assert lift.estimate == pytest.approx(np.log(0.75 / 0.5))
    assert simlab.evidence("two-sample-t", data=A, data2=[*B, np.nan]).p_value == pytest.approx(
        stats.ttest_ind(A, B).pvalue
    )


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("treatment,control\n1,1\n1,0\n", {}),
        ("arm,paid\nBlue Button,Y\nControl Group,Y\nBlue Button,Y\nControl Group,N\n", {}),
        ("arm,paid\ncoupon,1\nNone,1\ncoupon,1\nNone,0\n", {"control": "None"}),
    ],
)
def test_the_control_is_found_wherever_it_stands(judge, content, options):
    assert "0.5 (control) and 1" in str(judge(content, "two-proportions", prior="beta", **options))


def test_ids_money_dates_and_years_are_not_mistaken(judge):
    rows = "".join(
        f"{7 * i},a,${abs(a)}\n{7 * i + 3},b,{b} €\n" for i, (a, b) in enumerate(zip(A, B, strict=True))
    )
    found = judge("Exported,01.02.2026\ncustomer_id,variant,revenue\n" + rows, "two-sample-t")
    assert found.p_value == pytest.approx(stats.ttest_ind(np.abs(A), B).pvalue)
    assert judge(WIDE.replace("a,b", "2024,2025"), "t", paired=True).p_value == pytest.approx(
        stats.ttest_rel(A, B).pvalue
    )


def test_missing_values_are_counted_aloud(judge):
    found = judge(WIDE + "NA,3\n4,\n", "t", paired=True)
    assert "Left out 2 missing values, each with its pair." in str(found)
    assert found.p_value == pytest.approx(stats.ttest_rel(A, B).pvalue)
    assert not any("Left out" in note for note in judge(WIDE + "4,\n", "two-sample-t").notes)


@pytest.mark.parametrize(
    ("content", "model", "message"),
    [
        (ONE + "twelve\n", "t", "data.csv:7: 'twelve' in column `score` is not a number"),
        (LONG + "a,1.2.3\n", "two-sample-t", "data.csv:12"),
        (ONE.replace("1.5", "abc"), "t", "data.csv:2: 'abc' is not a number"),
        (LONG + "c,1\n", "two-sample-t", "names 3"),
        ("x\n0.1\n0.1\n0.1\n", "t", "no variance"),
        ("x,y\n1,2\n1,3\n1,5\n", "correlation", "no variance"),
        (WIDE, "t", "--paired"),
        ("g,x\n1,0.5\n2,0.7\n1,0.1\n2,0.9\n", "two-sample-t", "--group"),
        ("a;b\n1.234;2.345\n1.111;900\n2.000;1.500\n", "two-sample-t", "--decimal"),
        ("1,5\n2,25\n3,5\n", "t", "add a header"),
        ("g,x\na,1,5\nb,2,5\n", "two-sample-t", "more values than headers"),
        ("x\n2\n0\n", "binomial", "0 or 1"),
        ("", "t", "no numbers"),
        ("arm,won\nblue,1\nred,0\nblue,0\n", "two-proportions", "--control"),
        ("arm,won\na,1\nb,\na,\nb,1\n", "two-proportions", "write 0"),
        ("ticket,revenue\n7,12 EUR\n8,3 EUR\n9,5 EUR\n10,1 EUR\n", "t", "'12 EUR' in column `revenue`"),
    ],
)
def test_what_cannot_be_read_safely_is_named(judge, content, model, message):
    with pytest.raises(simlab.InputError, match=message):
        judge(content, model)


def test_an_accent_is_the_same_letter_however_it_is_encoded(judge):
    mixed = LONG.replace("\nb,", "\nbe\u0301,", 1).replace("\nb,", "\nb\u00e9,")
    assert judge(mixed, "two-sample-t").p_value == judge(LONG, "two-sample-t").p_value


def test_a_model_that_declares_no_raw_data_refuses_them_by_name():
    simlab.register("opaque", lambda rng, theta: rng.normal(theta), lambda data: (0.5, 0.0))
    with pytest.raises(simlab.InputError, match="model `opaque` takes no raw `data`"):
        simlab.evidence("opaque", data=A)

"""Known data, saved in many formats and layouts, give the known answer or a refusal."""

import csv
import io
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import stats

import simlab

SCORES = [4.1, 5.0, 4.4, 1250.75, -0.5]
GROUPS = pd.DataFrame({"group": list("aaabbb"), "score": [4.1, 5.0, 1.234, 5.9, 5.2, 6.3]})
P_OF_GROUPS = stats.ttest_ind(GROUPS.score[:3], GROUPS.score[3:]).pvalue


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.csv"


def assert_reads(path, values, **options):
    found = simlab.evidence("t", data=path, **options)
    assert found.statistic == pytest.approx(stats.ttest_1samp(values, 0).statistic, rel=1e-9)
    assert found.difference == pytest.approx(np.mean(values), rel=1e-9)
    return str(found)


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)


@pytest.mark.parametrize(
    ("text", "values", "options", "said"),
    [
        (",0\n0,2.5\n1,3.5\n2,7\n", [2.5, 3.5, 7], {}, "Line 1 is read as the header"),
        ("No,x\n1,2.5\n2,3.5\n3,7\n", [2.5, 3.5, 7], {"columns": "x"}, ""),
        ("yes,no\n1,0\n0,1\n1,0\n", [1, 0, 1], {"columns": "yes"}, ""),
        ("id,2024,2025\n1,4,5\n2,6,5\n3,9,1\n", [4, 6, 9], {"columns": "2024"}, ""),
        ("who,x\n,(cm)\nann,4\nbob,6\ncy,9\n", [4, 6, 9], {}, "line 2 as more of the header"),
        ('on,x\nDay,Sure?\n"{""Q"":1}",{Q1:a}\n2026-03-01,4\n2026-03-02,7\n', [4, 7], {}, "lines 2, 3"),
        ("Rows,3\nBy,Ann\n\nwho,x\nann,4\nbob,6\ncy,9\n", [4, 6, 9], {}, "lines 1, 2 as a title"),
        ("# x y\n1.5 2\n2.5 4\n4.5 3\n", [2, 4, 3], {"columns": "y"}, ""),
        ("id,x\n1,1.5\n#2,99\n3,2.5\n4,7\n", [1.5, 2.5, 7], {}, "line 3 as a comment"),
        ("order,x\n#11,1.5\n#12,2.5\n#13,7\n", [1.5, 2.5, 7], {}, ""),
        ("who,x\na,1.5\nb,2.5\nc,4\nd,7\nMean score,3.75\n", [1.5, 2.5, 4, 7], {}, "line 6 as a total"),
        ("who,x\na,1.5\nb,2.5\nc,7\nMean,3.67\nSD,2.93\n", [1.5, 2.5, 7], {}, "lines 5, 6 as a total"),
        ("id,x\n1,2\n2,3\n3,9\nSumme,14\n", [2, 3, 9], {}, "line 5 as a total"),
        ("who,x\na,1\nb,2\nTotal AB,3\nc,4\nd,7\nTotal CD,11\n", [1, 2, 4, 7], {}, "lines 4, 7 as a total"),
        ("who,x\na,1\nb,2\nc,7\nSource: our survey\n", [1, 2, 7], {}, "line 5 as text below"),
        ("who,x\na,1\nb,2\nwho,x\nc,7\n", [1, 2, 7], {}, "line 4 as the header again"),
        ("state,x\nND,1.5\nTX,4\nNY,7\nSD,2.5\n", [1.5, 4, 7, 2.5], {}, ""),
        ("x\n1\n0\n1\n1\n3\n", [1, 0, 1, 1, 3], {}, "is the sum of the rows above"),
        ('"x"\n"1" 4.5\n"2" 5\n"3" 7\n', [4.5, 5, 7], {}, "names of the rows"),
        ('"t","x"\n"a",3.1\n"the \\"red, green\\" task",4.5\n"b",2\n', [3.1, 4.5, 2], {}, ""),
        ('t,x\n"C:\\data\\",3.1\nb,4.5\nc,2\n', [3.1, 4.5, 2], {}, ""),
        ("x\n4.1\n-99\n5\n-99.0\nabsent\n7\n", [4.1, 5, 7], {"missing": [-99, "Absent"]}, "3 missing"),
        ("x\n1.234\n2.100\n", [1.234, 2.1], {}, "'.' is read as the decimal mark"),
        ("x\n$1\n€2\n$4\n", [1, 2, 4], {}, "are mixed"),
        ("who,x\nann,4\nbob,6.5\ncy,8.5\n,19\n", [4, 6.5, 8.5], {}, "line 5 as a total"),
        ("id,x\n1,2\n2,3\n3,9\n,14\n", [2, 3, 9], {}, "line 5 as a total"),
        ("site,x\nw,1\ns,2\ne,4\n\naverage,9\n", [1, 2, 4, 9], {}, "does not match"),
        ("x\n4%\n5.5 %\n7%\n", [0.04, 0.055, 0.07], {}, ""),
        ("x\n1 234,5\n987\n2 000\n", [1234.5, 987, 2000], {}, ""),
    ],
)
def test_what_is_no_observation_is_left_out_aloud(path, text, values, options, said):
    path.write_text(text, encoding="utf-8")
    assert said in assert_reads(path, values, **options)


@pytest.mark.parametrize(
    ("text", "option", "choice", "values"),
    [
        ("x\n1,234\n987\n2,100\n", "decimal", ".", [1234, 987, 2100]),
        ("x\n1,234\n987\n2,100\n", "decimal", ",", [1.234, 987, 2.1]),
        ("x\n1.234\n987\n2.100\n", "decimal", ",", [1234, 987, 2100]),
        ("x\n$1,234\n$2,100\n", "decimal", ".", [1234, 2100]),
        ("1,5\n2,25\n4,5\n", "decimal", ",", [1.5, 2.25, 4.5]),
        ("net pay\n1 234\n2 100\n", "decimal", ",", [1234, 2100]),
        ("0\n1.5\n2.5\n3.5\n7.5\n", "header", 1, [1.5, 2.5, 3.5, 7.5]),
        ("0\n1.5\n2.5\n3.5\n7.5\n", "header", 0, [0, 1.5, 2.5, 3.5, 7.5]),
        ("Trial\nx\n1\n2\n4\n", "header", 2, [1, 2, 4]),
        ("x\n1\nlost\n2\n4\n", "missing", "lost", [1, 2, 4]),
    ],
)
def test_two_readings_are_refused_and_the_option_chooses(path, text, option, choice, values):
    path.write_text(text, encoding="utf-8")
    with pytest.raises(simlab.InputError, match=f"--{option}"):
        simlab.evidence("t", data=path)
    assert_reads(path, values, **{option: choice})


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b'x,t\n1,a\n2,"b\n3,c\n4,d\n', {}, "data.csv:3: a quote is not closed"),
        (b't,x\n"a\nb",1\nc,2\n\nd,two\ne,4\n', {}, "data.csv:6: 'two'"),
        (b"x\n1\ninf\n2\n", {}, "data.csv:3: 'inf'"),
        (b"who,x\nann,#DIV/0!\nbob,1\ncy,2\n", {}, "data.csv:2: '#DIV/0!'"),
        (b"x\n1\n2\n\ny\n3\n4\n", {}, "data.csv:5: 'y'"),
        (b"g,x\na,1\na,2\n\nh,z\nb,3\nb,4\nb,5\n", {"columns": "x"}, "data.csv:5: 'z'"),
        (b"x\n1\n1,00,000\n2\n", {}, "data.csv:3"),
        (b"x\n1%\n2\n4%\n", {}, "no % sign"),
        (b"x\n1\n2\n", {"sheet": "A"}, "--sheet has no effect"),
        (b"x\n1\n2\n", {"header": 9}, "line 9"),
        (b"x\n1\n2\n", {"encoding": "klingon"}, "no encoding"),
        (b"\xe9\n1\n2\n", {"encoding": "utf-8"}, "not all in utf-8"),
        (b"PK\x03\x04 cut short", {}, "damaged"),
        (b"PAR1\x15 cut short", {}, "damaged"),
    ],
)
def test_the_reason_for_a_refusal_is_named(path, content, options, message):
    path.write_bytes(content)
    with pytest.raises(simlab.InputError, match=message):
        simlab.evidence("t", data=path, **options)


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("cp1252", "Größe"),
        ("utf-16", "Größe"),
        ("utf-16-be", "x"),
        ("cp1251", "итоговая оценка теста"),
        ("cp932", "点数"),
    ],
)
def test_an_encoding_is_found_and_named(path, encoding, name):
    path.write_bytes("\n".join(map(str, [name, *SCORES])).encode(encoding))
    assert f"read as {encoding}" in assert_reads(path, SCORES, columns=name)


def test_workbooks_parquet_and_frames_agree_with_scipy(tmp_path):
    book, parquet = tmp_path / "book.xlsx", tmp_path / "table.parquet"
    save_workbook(
        book, Trial=[["Trial 3"], [], *[[None, *row] for row in [list(GROUPS), *GROUPS.to_numpy()]]]
    )
    GROUPS.to_parquet(parquet)
    as_objects, by_group = GROUPS.astype(object), GROUPS.set_index("group")
    for data in (book, parquet, GROUPS, as_objects, by_group, GROUPS.astype({"group": "category"})):
        assert simlab.evidence("two-sample-t", data=data).p_value == pytest.approx(P_OF_GROUPS)
    with pytest.raises(simlab.InputError, match="--header has no effect on a Parquet file"):
        simlab.evidence("two-sample-t", data=parquet, header=1)


def test_a_sheet_is_chosen_and_its_numbers_keep_their_value_beside_text(tmp_path):
    book = tmp_path / "book.xlsx"
    save_workbook(book, Notes=[["see Data"]], Pilot=[["x"], [3]], Data=[["x"], ["4,5"], [1.234], [7]])
    with pytest.raises(simlab.InputError, match="Pilot, Data: choose with --sheet"):
        simlab.evidence("t", data=book)
    with pytest.raises(simlab.InputError, match="--decimal"):
        simlab.evidence("t", data=book, sheet="data")
    assert_reads(book, [4.5, 1.234, 7], sheet="data", decimal=",")


def test_a_file_of_many_blocks_is_read_to_its_end(path):
    values = np.random.default_rng(0).normal(0.1, 1, 120_000).round(6)
    rows = "".join(f"p{row},{value}\n" for row, value in enumerate(values))
    path.write_bytes(f"Our trial\nwho,x\n{rows}Zoë,€2\nTotal,{values.sum() + 2}\n".encode("cp1252"))
    assert_reads(path, [*values, 2], columns="x")


def write_in_a_random_layout(path: Path, rng: np.random.Generator) -> np.ndarray:
    """Write a column `score` as someone might, and return its values."""

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    size, decimals, separator = (
        int(rng.integers(4, 30)),
        pick(0, 1, 2, 3, 6),
        pick(",", ",", ";", "\t", "|", " "),
    )
    values = (rng.normal(1, 1, size) * pick(3, 100, 5000)).round(decimals)
    mark, grouping, sign = pick(".", ".", ","), pick("", "", ","), pick("", "", "", "€")
    if decimals == 0 and np.abs(values).min() >= 1000:
        values[0] = 987  # a column of nothing but 1.234 and the like is read as decimals, with a note

    def written(value):
        text = f"{value:{grouping}.{decimals}f}"
        return sign + (text.translate(str.maketrans(".,", ",.")) if mark == "," else text)

    others = {
        "id": lambda row: str(row + 1),
        "name": lambda row: f"{pick('Zoë', 'Li, Wei', 'Ann Lee')} {row}",
        "site": lambda row: pick("north", "NA", "average"),
        "day": lambda row: f"2026-03-{row + 1:02}",
        "order": lambda row: f"#{1000 + row}",
    }
    names = [*rng.permutation(list(others))[: rng.integers(4)]]
    names.insert(pick(0, len(names), len(names)), "score")
    rows = [
        [written(x) if name == "score" else others[name](row) for name in names]
        for row, x in enumerate(values)
    ]
    if rng.random() < 0.3:
        rows.insert(
            rng.integers(size), [pick("NA", "-") if name == "score" else others[name](50) for name in names]
        )
    if rng.random() < 0.2:
        rows.insert(rng.integers(size), [])
    if names[0] != "score" and rng.random() < 0.3:
        label, total = pick(("Total", values.sum()), ("Mean score", values.mean().round(decimals)))
        rows.append([label, *[""] * (len(names) - 2), written(total)])
    units = [["(points)" if name == "score" else "" for name in names]] if rng.random() < 0.15 else []
    title = pick([], [], [["Results of trial 3"]], [["Results"], []], [["# saved on 3 May"]])
    text = io.StringIO()
    quoting = pick(csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=pick("\n", "\r\n"))
    writer.writerows([*title, names, *units, *rows])
    path.write_bytes(text.getvalue().encode(pick("utf-8", "utf-8-sig", "cp1252", "utf-16")))
    return values


@pytest.mark.parametrize("files", [30, pytest.param(600, marks=pytest.mark.slow)])
def test_random_layouts_give_the_right_answer_or_a_refusal(path, files):
    rng, refusals = np.random.default_rng(files), 0
    for _ in range(files):
        values = write_in_a_random_layout(path, rng)
        try:
            assert_reads(path, values, columns="score")
        except simlab.InputError:
            refusals += 1
    assert refusals <= 0.1 * files + 1


def test_a_huge_number_is_not_blamed_on_the_decimal_mark(tmp_path):
    path = tmp_path / "huge.csv"
    path.write_text("x\n1.5\n1e300\n2\n")
    with pytest.raises(simlab.InputError, match=r"csv:3: '1e300' in column `x` is beyond 1e\+150"):
        simlab.evidence("t", data=path)
    assert simlab.evidence("t", data=path, missing="1e300").estimate > 0

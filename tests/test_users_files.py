"""Files as people export them give SciPy's numbers, or are refused."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import simlab

A, B = np.random.default_rng(1).normal([[10], [12]], 2, (2, 12)).round(2)
P_MEANS = pytest.approx(stats.ttest_ind(A, B).pvalue)
P_RATES = pytest.approx(stats.chi2_contingency([[120, 3880], [160, 3940]], correction=False)[1])
SEGMENTS = "mobile,A,1900,50\nmobile,B,2000,70\ndesktop,A,2100,70\ndesktop,B,2100,90\n"
TOTALS = {"trials": "users", "columns": ["sales"], "group": "arm"}


@pytest.fixture
def saved(tmp_path):
    def save(text, name="data.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


@pytest.mark.parametrize("prefix", ["", "S"])
@pytest.mark.parametrize(
    "footer",
    [
        {"Mittelwert": np.mean, "Stabw": stats.tstd},
        {"M": np.mean, "SEM": stats.sem, "95% CI": lambda x: 2.2 * stats.sem(x)},
        {"Mean": np.mean, "CV": stats.variation},
        {"Q1": lambda x: np.quantile(x, 0.25), "Median": np.median, "IQR": stats.iqr},
        {"": np.mean, " ": stats.tstd},
    ],
)
def test_a_block_of_statistics_below_the_table_is_left_out(saved, footer, prefix):
    rows = [f"{prefix}{row + 1},{a},{b}" for row, (a, b) in enumerate(zip(A, B, strict=True))]
    rows += [f"{name},{statistic(A):.3f},{statistic(B):.3f}" for name, statistic in footer.items()]
    path = saved("subject,A,B\n" + "\n".join(rows))
    assert simlab.evidence("two-sample-t", data=path, columns=["A", "B"]).p_value == P_MEANS


def test_an_odd_label_and_one_value_at_the_mean_make_no_summary(saved):
    path = saved("id,A,B\n1,4.0,5.5\n2,5.0,7.5\n3,6.0,6.5\n4,5.4,6.1\nlate,5.1,9.2\n")
    found = simlab.evidence("two-sample-t", data=path, columns=["A", "B"])
    assert [sample.n for sample in found.data_read.samples] == [5, 5]


def test_a_description_is_left_out_below_data_and_refused_alone(saved):
    frame = pd.DataFrame({"A": A, "B": B})
    path = saved(pd.concat([frame, frame.describe()]).to_csv())
    assert simlab.evidence("two-sample-t", data=path).p_value == P_MEANS
    with pytest.raises(simlab.InputError, match="are statistics"):
        simlab.evidence("two-sample-t", data=saved(frame.describe().to_csv()))


def test_each_groups_own_statistics_are_left_out(saved):
    text = "group,who,y\n"
    for group, values in (("A", A), ("B", B)):
        text += "".join(f"{group},{group}{row},{value}\n" for row, value in enumerate(values))
        text += f"{group},Mean,{values.mean():.2f}\n{group},SD,{values.std(ddof=1):.2f}\n"
    assert simlab.evidence("two-sample-t", data=saved(text)).p_value == P_MEANS


def test_a_person_called_max_is_counted(saved):
    found = simlab.evidence("t", data=saved("name,y\nAda,1.5\nMax,2.5\nBo,4.2\nCy,1.8\n"))
    assert found.p_value == pytest.approx(stats.ttest_1samp([1.5, 2.5, 4.2, 1.8], 0).pvalue)


@pytest.mark.parametrize("label", ["All Users", "Total", "(all)", ""])
@pytest.mark.parametrize("is_first", [True, False])
def test_each_arms_total_is_not_added_to_its_segments(saved, label, is_first):
    totals = f"{label},A,4000,120\n{label},B,4100,160\n"
    path = saved("device,arm,users,sales\n" + (totals + SEGMENTS if is_first else SEGMENTS + totals))
    assert simlab.evidence("two-proportions", data=path, **TOTALS).p_value == P_RATES


def test_totals_that_differ_from_their_segments_are_refused(saved):
    path = saved("device,arm,users,sales\nAll,A,3900,120\nAll,B,4000,160\n" + SEGMENTS)
    with pytest.raises(simlab.InputError, match="do not add up"):
        simlab.evidence("two-proportions", data=path, **TOTALS)


def test_a_segment_named_like_a_total_counts_if_it_does_not_add_up(saved):
    path = saved("device,arm,users,sales\n" + SEGMENTS.replace("desktop", "All others"))
    assert simlab.evidence("two-proportions", data=path, **TOTALS).p_value == P_RATES


@pytest.mark.parametrize("step", [1, -1])
def test_running_totals_are_not_added_up(saved, step):
    rows = ["Mon,A,2000,60", "Mon,B,2000,80", "Tue,A,4000,120", "Tue,B,4100,160"][::step]
    path = saved("day,arm,cumulative_users,sales\n" + "\n".join(rows))
    found = simlab.evidence("two-proportions", data=path, **TOTALS | {"trials": "cumulative_users"})
    assert found.p_value == P_RATES


def test_metrics_are_not_added_up(saved):
    path = saved("metric,arm,users,sales\nclick,A,400,90\nclick,B,410,95\nbuy,A,400,12\nbuy,B,410,16")
    with pytest.raises(simlab.InputError, match="cannot be added up"):
        simlab.evidence("two-proportions", data=path, **TOTALS)


def test_a_rate_beside_two_arms_names_no_groups(saved):
    path = saved("Variation,users,sales,rate\nOriginal,4000,120,3.0%\nBlue,4100,160,3.9%")
    assert simlab.evidence("two-proportions", data=path, trials="users", columns=["sales"]).p_value == P_RATES


def test_merged_cells_name_their_whole_block(tmp_path):
    frame = pd.DataFrame({"arm": np.repeat(["A", "B"], 12), "id": range(24), "y": [*A, *B]})
    frame.set_index(["arm", "id"]).to_excel(tmp_path / "merged.xlsx")
    assert simlab.evidence("two-sample-t", data=tmp_path / "merged.xlsx").p_value == P_MEANS


def test_two_files_of_pairs_are_matched_by_their_ids(saved):
    first, second = (pd.DataFrame({"id": range(12), "y": values}) for values in (A, B))
    second = second.sort_values("y")
    paths = saved(first.to_csv(index=False), "a.csv"), saved(second.to_csv(index=False), "b.csv")
    found = simlab.evidence("t", data=paths[0], data2=paths[1], paired=True)
    assert found.p_value == pytest.approx(stats.ttest_rel(A, B).pvalue)


def test_the_missing_value_of_spss(saved):
    path = saved("id,y\n" + "".join(f"{row},{value}\n" for row, value in enumerate(["#NULL!", *A])))
    assert simlab.evidence("t", data=path).p_value == pytest.approx(stats.ttest_1samp(A, 0).pvalue)


def test_pain_control_is_not_taken_for_the_control():
    frame = pd.DataFrame({"group": np.repeat(["Usual care", "Pain control"], 12), "y": [*A, *B]})
    with pytest.raises(simlab.InputError, match="--control"):
        simlab.evidence("two-sample-t", data=frame, alternative="greater")


@pytest.mark.parametrize("form", ["level in a column", "ratios beside the errors of their logs"])
def test_fit_reads_the_tables_of_r(form):
    random = np.random.default_rng(2)
    errors = random.uniform(0.01, 0.03, 100)
    logs = random.normal(0.05, 0.04, 100) * (random.random(100) < 0.5) + random.normal(0, errors)
    low, high = stats.norm.interval(0.9, logs, errors)
    frame = pd.DataFrame({"estimate": logs, "conf.low": low, "conf.high": high})
    if form != "level in a column":
        frame = np.exp(frame).assign(**{"std.error": errors})
    frame["conf.level"] = 0.9
    assert simlab.fit(frame).lambda_ == pytest.approx(simlab.fit(logs, errors).lambda_, abs=1e-4)


def test_a_null_difference_of_means_is_no_percentage():
    with pytest.raises(simlab.InputError, match="hundredths or a lift"):
        simlab.evidence("two-sample-t", data=A, data2=B, theta0="-5%")
    found = simlab.evidence("two-sample-t", data=A, data2=B, theta0=-0.05)
    assert found.p_value == pytest.approx(stats.ttest_ind(A + 0.05, B).pvalue)

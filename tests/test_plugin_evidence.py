"""Real data through a plugin's analysis."""

import json
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import simlab
from tests.support import ROOT, command, table_in_docs

RNG = np.random.default_rng(5)
TREATED, CONTROL = RNG.lognormal(0.6, 1, 25).round(1), RNG.lognormal(0, 1, 25).round(1)
LONG = pd.DataFrame({"arm": ["control"] * 25 + ["new"] * 20, "spend": [*CONTROL, *TREATED[:20]]})
WIDE = pd.DataFrame({"y": TREATED, "x": CONTROL, "z": TREATED[::-1]})


class Arms(NamedTuple):
    treated: np.ndarray
    control: np.ndarray


def register(sample, unpack=tuple, **options):
    """A model whose analysis is a one-sided t test of the first of what `unpack` gives."""

    def analyse(data):
        first, second = unpack(data)
        return {"p_value": greater(first, second)}

    simlab.register("mine", sample, analyse, **options)


def greater(first, second):
    return stats.ttest_ind(first, second, alternative="greater", axis=-1).pvalue


def two(rng, theta, n):
    return rng.normal(theta, 1, n), rng.normal(0, 1, n)


def rows(rng, theta, n):
    return rng.normal(theta[:, None], 1, (theta.size, n)), rng.normal(0, 1, (theta.size, n))


@pytest.mark.parametrize(
    ("sample", "unpack", "place"),
    [
        (two, tuple, "data[0]"),
        (lambda rng, theta, n: two(rng, theta, n)[::-1], reversed, "data[1]"),
        (
            lambda rng, theta, n: Arms(*two(rng, theta, n)),
            lambda data: (data.treated, data.control),
            "data[0]",
        ),
        (lambda rng, theta, n: Arms(*two(rng, theta, n))._asdict(), dict.values, "data['treated']"),
        (lambda rng, theta, n: np.array(two(rng, theta, n)), tuple, "data[0]"),
        (
            lambda rng, theta, n: np.column_stack(two(rng, theta, n)[::-1]),
            lambda data: data.T[::-1],
            "data[:, 1]",
        ),
        (lambda rng, theta, n: (rng.normal(-theta, 1, n), rng.normal(theta, 1, n)), reversed, "data[1]"),
        (rows, tuple, "data[0]"),
    ],
)
def test_the_treated_group_goes_where_the_sampler_puts_the_effect(sample, unpack, place):
    register(sample, unpack, vectorised=sample is rows)
    table = pd.DataFrame({"arm": ["control"] * 25 + ["new"] * 25, "spend": [*CONTROL, *TREATED]})
    found = simlab.evidence("mine", data=table)
    assert found.p_value == pytest.approx(greater(TREATED, CONTROL))
    assert f"`new` as {place}" in str(found)


def test_a_batch_of_stacked_groups_becomes_a_batch_of_one():
    register(
        lambda rng, theta, n: np.stack(rows(rng, theta, n), axis=1),
        lambda data: (data[:, 0], data[:, 1]),
        vectorised=True,
    )
    expected = pytest.approx(greater(TREATED, CONTROL))
    assert simlab.evidence("mine", data=TREATED, data2=CONTROL).p_value == expected
    assert simlab.evidence("mine", data=[TREATED, CONTROL]).p_value == expected
    assert simlab.evidence("mine", data=WIDE[["y", "x"]].to_numpy()).p_value == expected
    assert simlab.evidence("mine", data=WIDE, columns=["y", "x"]).p_value == expected
    with pytest.raises(simlab.InputError, match="have 20 and 25 values"):
        simlab.evidence("mine", data=LONG)


def test_an_order_that_matters_is_asked_for():
    table = LONG.replace({"control": "red", "new": "blue"})
    register(two)
    with pytest.raises(simlab.InputError, match="--control which of `blue` and `red`"):
        simlab.evidence("mine", data=table)
    found = simlab.evidence("mine", data=table, control="red")
    assert found.p_value == pytest.approx(greater(TREATED[:20], CONTROL))
    with pytest.raises(simlab.InputError, match="--control"):
        simlab.evidence("mine", data=WIDE.rename(columns={"x": "control"}), columns=["control", "y"])

    register(lambda rng, theta, n: (rng.normal(theta, 1, n), rng.normal(theta, 1, n)))
    with pytest.raises(simlab.InputError, match="--compare"):
        simlab.evidence("mine", data=LONG)
    found = simlab.evidence("mine", data=LONG, compare="new,control")
    assert found.p_value == pytest.approx(greater(TREATED[:20], CONTROL))


def test_counts_and_pairs_find_their_places():
    register(lambda rng, theta, n: (rng.poisson(3 + theta, n), rng.poisson(3, n)))
    table = pd.DataFrame({"before": CONTROL.round(), "after": TREATED.round()})
    expected = pytest.approx(greater(table.after, table.before))
    assert simlab.evidence("mine", data=table).p_value == expected
    assert simlab.evidence("mine", data=table, paired=True).p_value == expected
    with pytest.raises(simlab.InputError, match="sequence of numbers"):
        simlab.evidence("mine", data=[[1, [2]], [3]])


def test_named_arrays_get_the_samples_of_their_names():
    register(lambda rng, theta, n: dict(zip("xy", two(rng, theta, n), strict=True)), dict.values)
    expected = pytest.approx(greater(CONTROL, TREATED))
    assert simlab.evidence("mine", data=WIDE[["y", "x"]]).p_value == expected
    assert simlab.evidence("mine", data={"y": TREATED, "x": CONTROL}).p_value == expected


def test_gaps_are_never_guessed_to_be_in_rows_or_in_groups():
    register(two)
    table = WIDE.assign(x=WIDE.x.mask(WIDE.index == 3))
    with pytest.raises(simlab.InputError, match="--paired"):
        simlab.evidence("mine", data=table, columns=["y", "x"])
    in_rows = simlab.evidence("mine", data=table, columns=["y", "x"], paired=True)
    assert in_rows.p_value == pytest.approx(greater(np.delete(TREATED, 3), np.delete(CONTROL, 3)))
    in_groups = simlab.evidence("mine", data=table, columns=["y", "x"], control="x")
    assert in_groups.p_value == pytest.approx(greater(TREATED, np.delete(CONTROL, 3)))


def test_several_columns_go_in_the_order_that_is_typed():
    register(lambda rng, theta, n: rng.normal(theta, 1, (n, 3)), lambda data: (data[:, 2], data[:, 0]))
    found = simlab.evidence("mine", data=WIDE, columns=["x", "z", "y"])
    assert found.p_value == pytest.approx(greater(TREATED, CONTROL))
    with pytest.raises(simlab.InputError, match="--column 3 times"):
        simlab.evidence("mine", data=WIDE)


def test_values_beside_flags_are_never_taken_for_two_groups():
    register(
        lambda rng, theta, n: (rng.normal(theta, 1, n), rng.random(n) < 0.5),
        lambda data: (data[0][data[1]], data[0][~data[1]]),
    )
    table = LONG.assign(new=(LONG.arm == "new").astype(int))
    found = simlab.evidence("mine", data=table, columns=["spend", "new"])
    assert found.p_value == pytest.approx(greater(TREATED[:20], CONTROL))
    with pytest.raises(simlab.InputError, match="takes no --group"):
        simlab.evidence("mine", data=table, group="arm")
    with pytest.raises(simlab.InputError, match="type bool"):
        simlab.evidence("mine", data=table, columns=["new", "spend"])


def test_sizes_that_the_analysis_is_told_are_the_true_ones():
    def analyse(data, n, share):
        return {"p_value": 0.5, "log_bf10": 0.0, "total": n}

    def split(rng, theta, n, share):
        return rng.normal(theta, 1, round(share * n)), rng.normal(0, 1, n - round(share * n))

    simlab.register("mine", split, analyse, parameters={"share": 0.25})
    with pytest.raises(simlab.InputError, match=r"the data have \[20, 25\]"):
        simlab.evidence("mine", data=LONG)
    assert simlab.evidence("mine", data=LONG, share=20 / 45).further_numbers == {"total": 45}
    simlab.register("mine", two, analyse, parameters={"share": 0.25})
    with pytest.raises(simlab.InputError, match="takes one `n`"):
        simlab.evidence("mine", data=LONG)


def one(rng, theta, n, df):
    return theta + rng.standard_t(df, n)


def z_test(data, n, sd):
    z = data.mean() * np.sqrt(n) / sd
    return {"p_value": 2 * stats.norm.sf(abs(z)), "log_bf10": z / 2, "largest": data.max()}


def test_one_sample_with_parameters_and_further_numbers():
    simlab.register("mine", one, z_test, parameters={"df": 3.0, "sd": 1.0})
    found = simlab.evidence("mine", data=[1, 2, np.nan, 3, 6], sd=[3, 6])
    assert found.p_value == pytest.approx([0.0455003, 0.3173105], rel=1e-5)
    assert found.estimate is None
    assert found.to_frame().further_largest.tolist() == [6, 6]
    grid = simlab.evidence_grid("mine", raw_data={"data": [1, 2, 3, 6]}, sd=[3, 6], alpha=[0.01, 0.05])
    assert grid.columns["frequentist_verdict"].tolist().count("reject") == 1
    pairs = simlab.evidence("mine", data=WIDE, columns=["y", "x"], paired=True)
    assert pairs.further_numbers == {"largest": max(TREATED - CONTROL)}
    counted = pd.DataFrame({"value": [5, 1], "times": [1, 3]})
    assert simlab.evidence("mine", data=counted, frequency="times").log_bf10 == 2
    for keys, message in [
        ({"df": 5}, "`df` is never used"),
        ({"n": 5}, "comes from the data"),
        ({"replicates": 100}, "`replicates` does not combine"),
        ({"alternative": "less"}, "takes no `alternative`"),
        ({"data2": [1, 2]}, "needs 1 sample"),
    ]:
        with pytest.raises(simlab.InputError, match=message):
            simlab.evidence("mine", data=[1, 2, 3], **keys)
    with pytest.raises(simlab.InputError, match="give raw `data`"):
        simlab.evidence("mine", n=5)


def test_either_school_alone():
    simlab.register("mine", one, lambda data: {"p_value": 0.01}, parameters={"df": 3.0})
    found = simlab.evidence("mine", data=TREATED)
    assert (found.frequentist, found.bayesian, found.bf10) == ("reject", None, None)
    assert "Bayes" not in str(found)
    simlab.register("mine", one, lambda data: {"log_bf10": np.log(99)}, parameters={"df": 3.0})
    found = simlab.evidence("mine", data=TREATED)
    assert (found.frequentist, found.bayesian, found.p_value, found.min_bf01) == (None, "reject", None, None)
    assert found.posterior_null == pytest.approx(0.01)
    assert "p-value" not in str(found)
    simlab.register("mine", one, lambda data: {"log_bf10": np.inf}, parameters={"df": 3.0})
    assert "BF10 = inf, BF01 = 0" in str(simlab.evidence("mine", data=TREATED))
    assert "0 rows" not in str(simlab.evidence_grid("mine", raw_data={"data": TREATED}, lambda_=[0.1, 0.5]))


def test_failures_are_named():
    def fussy(data):
        return {"p_value": 1 / (len(data) - 3), "log_bf10": 0.0}

    simlab.register("mine", one, fussy, parameters={"df": 3.0})
    with pytest.raises(simlab.InputError, match=r"ZeroDivisionError at .*test_plugin_evidence.py:\d+"):
        simlab.evidence("mine", data=[1, 2, 4])
    with pytest.raises(simlab.InputError, match="returns -1 as `p_value`"):
        simlab.evidence("mine", data=[1, 2])
    simlab.register("mine", lambda rng, theta, n: rng.normal(theta, n**-0.5), fussy)
    with pytest.raises(simlab.InputError, match="return the observations"):
        simlab.evidence("mine", data=TREATED)


@pytest.mark.slow
def test_a_compiled_plugin():
    import numba

    def analyse(data, n):
        return 1 / n, data[0].mean() - data[1].mean()

    simlab.register("mine", numba.njit(two), numba.njit(analyse))
    found = simlab.evidence("mine", data=WIDE, columns=["y", "x"])
    assert (found.p_value, found.log_bf10) == pytest.approx((1 / 25, TREATED.mean() - CONTROL.mean()))


def test_the_welch_example_takes_unequal_groups_in_either_order():
    simlab.load_plugin(ROOT / "experiments/welch.py")
    expected = stats.ttest_ind(TREATED[:20], CONTROL, equal_var=False)
    found = simlab.evidence("welch", data=LONG)
    assert (found.statistic, found.p_value) == pytest.approx((expected.statistic, expected.pvalue))
    unnamed = simlab.evidence("welch", data=LONG.replace({"control": "red", "new": "blue"}))
    assert unnamed.p_value == pytest.approx(expected.pvalue)


@pytest.mark.parametrize("jitter", [0, 1e-3], ids=["ties", "no ties"])
def test_the_wilcoxon_example_agrees_with_scipy(jitter, tmp_path):
    table = LONG.assign(spend=LONG.spend + jitter * np.arange(45))
    table.to_csv(tmp_path / "spend.csv", index=False)
    control, treated = table.spend[:25], table.spend[25:]
    simlab.load_plugin(ROOT / "experiments/wilcoxon.py")
    for method, expected in [
        ("t", stats.ttest_ind(treated, control)),
        ("wilcoxon", stats.mannwhitneyu(treated, control, method="asymptotic")),
    ]:
        found = simlab.evidence("skewed", data=tmp_path / "spend.csv", method=method)
        assert (found.statistic, found.p_value) == pytest.approx((expected.statistic, expected.pvalue))


@pytest.mark.slow
def test_the_command_takes_parameters_and_shows_further_numbers(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import simlab\n"
        "def sample(rng, theta, n): return rng.normal(theta, 1, n)\n"
        "def analyse(data, cut): return {'p_value': 0.5, 'above': (data > cut).sum()}\n"
        "simlab.register('mine', sample, analyse, parameters={'cut': 0.0})\n"
    )
    WIDE.to_csv(tmp_path / "wide.csv", index=False)
    arguments = ["evidence", "mine", "--plugin", "mine.py", "--data", "wide.csv", "--column", "y", "--cut", 2]
    above = np.sum(TREATED > 2)
    assert json.loads(command(*arguments, "--json", cwd=tmp_path).stdout)["further_numbers"] == {
        "above": above
    }
    assert f"above {above}" in " ".join(command(*arguments, cwd=tmp_path).stdout.split())


@pytest.mark.slow
def test_the_manual_has_the_answer_of_the_wilcoxon_experiment():
    simlab.load_plugin(ROOT / "experiments/wilcoxon.py")
    found = simlab.run(ROOT / "experiments/wilcoxon.yaml", jobs=1).comparison.to_dict("records")
    answers = table_in_docs("comparing.md", "The t test beside the Wilcoxon test")[2:]
    for row, (sigma, skewness, method, *values) in zip(found, answers, strict=True):
        assert (row["sigma"], row["method"]) == (float(sigma), method)
        assert stats.lognorm(row["sigma"]).stats("s") == pytest.approx(float(skewness), abs=0.051)
        for name, value, rounding in zip(
            ("type1_error", "power", "mean_n"), values, (0.005, 0.005, 0.5), strict=True
        ):
            assert row[name] == pytest.approx(float(value), abs=rounding + 4 * row[f"{name}_mcse"])

"""One-way analyses of variance from raw data, against SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import simlab
from simlab.errors import InputError

GROUPS = {"a": [4.1, 5.0, 4.4, 6.2], "b": [5.9, 5.2, 6.3], "c": [7.0, 5.5, 6.1, 6.6, 8.25]}


def long(groups=GROUPS):
    rows = [(name, value) for name, values in groups.items() for value in values]
    return pd.DataFrame(rows, columns=["feed", "weight"])


def wide(groups=GROUPS):
    return pd.DataFrame({name: pd.Series(values) for name, values in groups.items()})


def assert_as_scipy(found, groups):
    expected = stats.f_oneway(*groups)
    assert found.statistic == pytest.approx(expected.statistic, rel=1e-10)
    assert found.p_value == pytest.approx(expected.pvalue, rel=1e-9)


@pytest.mark.parametrize("data", [long(), wide(), GROUPS, list(GROUPS.values())])
def test_each_shape_gives_scipys_test(data):
    found = simlab.evidence("anova", data=data)
    assert_as_scipy(found, GROUPS.values())
    assert [(sample.n, sample.missing) for sample in found.data_read.samples] == [(4, 0), (3, 0), (5, 0)]


@pytest.mark.parametrize("seed", range(6))
def test_random_groups_in_any_order(seed):
    random = np.random.default_rng(seed)
    sizes = random.integers(2, 30, random.integers(2, 16)) if seed else [7] * 3
    groups = {f"g{place}": random.normal(place / 10, 1, size) for place, size in enumerate(sizes)}
    assert_as_scipy(
        simlab.evidence("anova", data=long(groups).sample(frac=1, random_state=1)), groups.values()
    )


def test_bayes_factors_against_r():
    """BayesFactor 0.9.12-4.8: `anovaBF` for equal groups; `linearReg.R2stat` at 0.5 / sqrt(3) otherwise."""
    equal = {name: values[:3] for name, values in GROUPS.items()}
    assert simlab.evidence("anova", data=equal).log_bf10 == pytest.approx(1.016111527, abs=1e-5)
    unequal = simlab.evidence("anova", data=GROUPS)
    assert unequal.log_bf10 == pytest.approx(0.6577226165, abs=1e-5)
    assert "differ in size" in " ".join(unequal.notes)


def test_missing_values_and_groups_are_left_out_aloud(tmp_path):
    path = tmp_path / "feeds.csv"
    path.write_text(long().to_csv(index=False) + "b,NA\n,3.5\nNA,2.5\n")
    found = simlab.evidence("anova", data=path)
    assert_as_scipy(found, GROUPS.values())
    for words in ("Left out 1 missing value", "missing group: 2", "`NA` is taken as missing"):
        assert words in " ".join(found.notes)


def test_frequencies_stand_for_rows():
    table = long().assign(times=[1, 2, 0, 3] * 3)
    repeated = table.loc[table.index.repeat(table.times)]
    found = simlab.evidence("anova", data=table, frequency="times")
    assert_as_scipy(found, [rows.weight for _, rows in repeated.groupby("feed")])


@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (-1e12, 1), (0, 1e-40), (0, 1e40)])
def test_offsets_and_scales_cost_no_digits(offset, scale):
    groups = [np.round(np.array(values) * 8) / 8 for values in GROUPS.values()]  # exact beside the offset
    found = simlab.evidence("anova", data=[offset + scale * values for values in groups])
    assert found.statistic == pytest.approx(stats.f_oneway(*groups).statistic, rel=1e-13)


def test_codes_of_groups_are_asked_about():
    table = long().replace({"feed": {"a": "1", "b": "2", "c": "3"}})
    with pytest.raises(InputError, match="`feed` repeats its values, and could name groups or be one"):
        simlab.evidence("anova", data=table)
    assert_as_scipy(simlab.evidence("anova", data=table, group="feed"), GROUPS.values())


@pytest.mark.parametrize(
    ("data", "options", "says"),
    [
        (long({"a": [1.5, 2, 4]}), {}, "two groups or more, and there is only `a`"),
        (long(GROUPS | {"d": [np.nan]}), {}, "no usable value in `d`"),
        ([[1], [2], [4]], {}, "each of the 3 groups has a single value"),
        ([[1, 1], [2, 2]], {}, "all the values are the same"),
        ([[1, 1 + 1e-9], [2, 2]], {}, "all but perfectly"),
        (long(GROUPS | {"c.": [5.5]}), {}, "one category or two"),
        (wide().assign(total=wide().sum(axis=1)), {}, "`total` could hold a group or"),
        (wide({"yes": [3, 9, 4], "no": [8, 2, 5], "maybe": [7, 1, 6]}), {}, "`no` could hold a group or"),
        ([1.0, 2.0, 4.0], {}, "a list of samples"),
        (long().assign(sex=["f", "m"] * 6), {}, "each of `feed`, `sex` could name the groups"),
        (long().assign(age=np.sqrt(np.arange(12))), {}, "the columns are"),
        (long({"1.1": [1, 3], "1.10": [2, 5]}), {"group": "feed"}, "one category or two"),
        (long({f"g{i}": [i / 7, 0.5] for i in range(2000)}), {}, "more than 1,000 different values"),
        (long(), {"groups": 3}, "`groups` comes from the data"),
        (long(), {"total_n": 12}, "`total_n` comes from the data"),
        (wide({"a": [1.5, 3], "b": [2.5, 7]}), {"total_n": 12}, "`total_n` comes from the data"),
        (long(), {"paired": True}, "takes no --paired"),
        (long(), {"group": "feed", "columns": "feed"}, "named twice"),
    ],
)
def test_what_cannot_be_tested_is_refused(data, options, says):
    with pytest.raises(InputError, match=says):
        simlab.evidence("anova", data=data, **options)


@pytest.mark.parametrize(
    "sizes",
    [
        {"groups": 3, "total_n": 23},
        {"df1": 2, "df2": 20},
        {"df1": 2, "total_n": 23},
        {"groups": 3, "df2": 20},
    ],
)
def test_a_published_f_of_unequal_groups(sizes):
    found = simlab.evidence("anova", statistic=3.1, **sizes)
    assert found.p_value == pytest.approx(stats.f.sf(3.1, 2, 20), rel=1e-12)
    assert "differ in size" in " ".join(found.notes)


@pytest.mark.parametrize(
    ("sizes", "says"),
    [
        ({"groups": 3, "n": 7.67}, "for unequal groups give `total_n`"),
        ({"groups": 3, "total_n": 3}, "more observations than groups"),
        ({"df1": 2, "df2": 20, "total_n": 24}, "use model `regression`"),
    ],
)
def test_sizes_that_no_groups_have_are_refused(sizes, says):
    with pytest.raises(InputError, match=says):
        simlab.evidence("anova", statistic=3.1, **sizes)


def test_simulated_groups_are_equal():
    with pytest.raises(InputError, match="`n` must be a whole number"):
        simlab.run({"model": "anova", "groups": 2, "n": 7.5, "effect": 0.2})


def test_unequal_groups_have_whole_degrees_of_freedom():
    """In floating point, 7 x (61 / 7) is a little under 61."""
    assert "F(6, 54) = 2" in repr(simlab.evidence("anova", groups=7, total_n=61, statistic=2))


@pytest.mark.parametrize("sizes", [{"df1": 2, "df2": 28}, {"groups": 3, "total_n": 31}])
def test_a_published_eta_squared_of_unequal_groups(sizes):
    found = simlab.evidence("anova", **sizes, r_squared=0.2)
    assert (found.statistic, found.p_value) == pytest.approx((3.5, stats.f.sf(3.5, 2, 28)))

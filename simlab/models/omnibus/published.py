"""F(df1, df2) and chi-square(df, N), as papers print them, in the keys of each model."""

import numpy as np

from simlab.data.record import UNEQUAL_GROUPS
from simlab.keys.declaration import MAX_N, Domain, Key, whole
from simlab.keys.reader import Reader
from simlab.models.base import sample_size
from simlab.models.observation import FARTHEST
from simlab.models.omnibus.model import MAX_DF
from simlab.models.published import Published, Translation
from simlab.numerics.arrays import Real

NOT_NEGATIVE = Domain(0, FARTHEST, "a number from 0 to 1e9")
F_RATIO = Key("f_ratio", NOT_NEGATIVE, help="a published F, in place of `statistic`")
CHI2 = Key("chi2", NOT_NEGATIVE, help="a published chi-square, in place of `statistic`")
BOTH = "a published F has `df1` and `df2`"
DF1 = Key("df1", whole(1, MAX_DF), help="the first degrees of freedom of a published F(df1, df2)", hint=BOTH)
DF2 = Key("df2", whole(1, MAX_N), help="the second, which are those of the error", hint=BOTH)
TOTAL_N = Key(
    "total_n", whole(3, MAX_N), help="the observations in all groups together, which may differ in size"
)
SIZE = sample_size()
NOTHING_KEPT = (
    "Where F(df1, df2) comes without `n` or `kept`, the tested terms are taken as the only ones, so n is "
    "df1 + df2 + 1. If there were others, give `n`. For repeated measures only the p-value holds."
)


def _least_rows(reader: Reader) -> Real:
    """The observations behind F(df1, df2), if the model has only the tested terms and an intercept."""
    return reader.number(DF1) + reader.number(DF2) + 1


def _of_regression(reader: Reader) -> Translation:
    """df2 = n - 1 - kept - tested, so `n` gives `kept`, and `kept` gives `n`."""
    least, tested = _least_rows(reader), reader.number(DF1)
    if not reader.has(SIZE):
        if not reader.has("kept"):
            return Translation({"tested": tested, "n": least, "kept": 0.0}, (NOTHING_KEPT,))
        return Translation({"tested": tested, "n": least + reader.number(Key("kept", whole(0, MAX_N)))})
    n = reader.number(SIZE)
    reader.require(
        n >= least,
        SIZE,
        lambda at: (
            f"`df1` and `df2` need at least {at(least):.12g} observations, and `n` is {at(n):.12g}: "
            "`n` counts all groups together, and an F from repeated measures is not covered"
        ),
    )
    return Translation({"tested": tested, "n": n, "kept": n - least})


def _total_and_groups(reader: Reader) -> tuple[Real, Real]:
    """From the degrees of freedom, with `groups` or `total_n` in place of either."""
    is_counted = not reader.has(DF1) and (reader.has("groups") or reader.has(TOTAL_N))
    groups = reader.number(Key("groups", whole(2, MAX_DF))) if is_counted else reader.number(DF1) + 1
    if not reader.has(TOTAL_N):
        return groups + reader.number(DF2), groups
    total = reader.number(TOTAL_N)
    if reader.has(DF2):
        message = (
            "in a one-way ANOVA `total_n` is `df1` + `df2` + 1: for a larger design, use model `regression`"
        )
        reader.require(np.equal(total, groups + reader.number(DF2)), TOTAL_N, message)
    return total, groups


def _of_one_way(reader: Reader) -> Translation:
    """A paper's N counts all groups, and the model's `n` one. The degrees of freedom tell which was given."""
    total, groups = _total_and_groups(reader)
    if reader.has(SIZE):
        n = reader.number(SIZE)
        reader.require(
            np.equal(n, total) | np.equal(n * groups, total),
            SIZE,
            lambda at: (
                f"a one-way ANOVA with these degrees of freedom has {at(total):.12g} observations, and `n` "
                f"is {at(n):.12g}: for a term of a larger design, use model `regression`"
            ),
        )
    return Translation(
        {"groups": groups, "n": total / groups}, (UNEQUAL_GROUPS,) if np.any(total % groups) else ()
    )


def _of_counts(reader: Reader) -> Translation:
    """A table that mixes F and chi-square may keep the latter's degrees of freedom under `df1`."""
    return Translation({"df": reader.number(DF1)})


REGRESSION_F = Published(F_RATIO, ("F",), (DF1, DF2), _of_regression)
ONE_WAY_F = Published(F_RATIO, ("F",), (DF1, DF2, TOTAL_N), _of_one_way)
PEARSON = Published(CHI2, ("chisq", "Chisq", "X2", "χ2", "χ²", "chi-square"), (DF1,), _of_counts)

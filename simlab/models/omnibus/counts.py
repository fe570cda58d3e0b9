"""Observed counts: a table, or one row with expected weights; and Pearson's statistic."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from simlab.distributions.families.dirichlet import Dirichlet
from simlab.distributions.reading import PRIOR
from simlab.formatting import counted, number
from simlab.keys.declaration import MAX_N, Key, NumberArray
from simlab.keys.reader import Reader
from simlab.numerics.arrays import Floats, Real, floats

COUNTS = Key(
    "counts",
    NumberArray(),
    help="a table, as in `[[30, 70], [45, 55]]`, or one row; with raw data, the columns that hold counts",
)
EXPECTED = Key(
    "expected",
    NumberArray(),
    help="for one row of `counts`: the weight of each under H0, as in `[9, 3, 3, 1]`",
)
SMALL_EXPECTED = 5  # Cochran (1954)
LEAST_SHARE = 1e-15
MAX_LISTED = 6


@dataclass(frozen=True, eq=False)
class Counts:
    """Counts [row, column]. With `shares` under H0 there is one row; without, H0 is independence."""

    key: Key  # where they were given
    observed: Floats
    shares: Floats | None = None

    @property
    def total(self) -> float:
        return float(self.observed.sum())

    @property
    def df(self) -> float:
        rows, columns = self.observed.shape
        return float(max(rows - 1, 1) * (columns - 1))

    @property
    def expected(self) -> Floats:
        """The mean of each count under H0."""
        shares = self.observed.sum(axis=0) / self.total if self.shares is None else self.shares
        return np.outer(self.observed.sum(axis=1), shares)

    @property
    def statistic(self) -> float:
        """Pearson's: the sum of (observed - expected)^2 / expected, with no continuity correction."""
        expected = self.expected
        return float(np.sum((self.observed - expected) ** 2 / expected))

    def cautions(self, has_dirichlet_prior: bool) -> list[str]:
        """Say which totals are fixed, and where the counts are too few for the chi-square law."""
        expected, found = self.expected, []
        if has_dirichlet_prior and self.shares is None:
            totals = ", ".join(f"{total:.0f}" for total in self.observed.sum(axis=1)[:MAX_LISTED])
            more = " and so on" if len(expected) > MAX_LISTED else ""
            found.append(
                f"The Bayes factor takes the rows as groups of fixed sizes ({totals}{more}). With the rows "
                "and the columns swapped it would differ."
            )
        if small := np.count_nonzero(expected < SMALL_EXPECTED * (1 - 1e-12)):
            found.append(
                f"The expected count is under {SMALL_EXPECTED} in {small:,} of the {expected.size:,} cells, "
                f"and the least is {expected.min():.3g}. The p-value, and all else that follows from the "
                "chi-square statistic, may be far off: merge rare categories if you can. The Bayes factor "
                "of the `dirichlet` prior is exact at any size."
            )
        return found

    def describe(self) -> str:
        """Their shape, in words."""
        rows, columns = self.observed.shape
        if self.shares is not None:
            return f"one row of {columns:,}, against the expected weights"
        return f"{counted(rows, 'row')} by {counted(columns, 'column')}; no continuity correction"

    def read_implied(self, reader: Reader, key: Key, value: float) -> float:
        """A key that follows from the counts. It may be given as well, if it agrees."""
        if reader.has(key):
            given = reader.number(key)
            reader.require(
                given == value,
                key,
                lambda at: f"`{key.name}` is {at(given):.15g}, but the counts give {value:.15g}: remove it",
            )
        reader.record(key, value)
        return value

    def read_dirichlet(self, reader: Reader) -> Dirichlet:
        """The prior, whose shape under H0, rows x (a - 1) + 1, must be positive."""
        a, rows = reader.number(PRIOR.a, 1.0), len(self.observed)
        reader.word(PRIOR.family)
        message = f"with {rows} rows, `dirichlet` needs `prior.a` above 1 - 1/{rows} = {number(1 - 1 / rows)}"
        reader.require(rows * (a - 1) + 1 > 1e-12, PRIOR.a, message)
        return Dirichlet(a=a)

    def log_bf10(self, prior: Dirichlet) -> Real:
        """The log of Gunel and Dickey's Bayes factor."""
        if self.shares is None:
            return prior.log_bf10_of_table(self.observed)
        return prior.log_bf10_of_row(self.observed[0], self.shares)


def read_counts(reader: Reader, parent: str) -> Counts | None:
    """The counts that are nested in `parent`, or at the top if it is empty; None if there are none."""
    key, weights_key = COUNTS.under(parent), EXPECTED.under(parent)
    if not reader.has(key):
        if reader.has(weights_key):
            reader.fail(
                weights_key, f"`{weights_key.name}` goes with one row of `{key.name}`, which is missing"
            )
        return None
    observed = np.atleast_2d(reader.array(key))
    for is_wrong, problem in (
        (observed < 0, "a count cannot be negative"),
        (observed % 1 > 0, "the test needs whole counts, and not shares, percentages or means"),
        (observed > MAX_N, "a count can be at most 1e12"),
    ):
        if is_wrong.any():
            reader.fail(key, f"`{key.name}` holds {observed[is_wrong][0]:.15g}: {problem}")
    if observed.size < 2 or not observed.any():
        reader.fail(key, f"`{key.name}` needs two or more categories, and at least one observation")
    if min(observed.shape) == 1:
        return Counts(key, observed.reshape(1, -1), _read_shares(reader, weights_key, observed.size))
    if reader.has(weights_key):
        reader.fail(weights_key, f"`{weights_key.name}` is for one row of counts, and not a table: remove it")
    for kind, totals in (("row", observed.sum(axis=1)), ("column", observed.sum(axis=0))):
        if not totals.all():
            reader.fail(key, f"{kind} {totals.argmin() + 1} of `{key.name}` has no observations: remove it")
    return Counts(key, observed)


def _read_shares(reader: Reader, key: Key, size: int) -> Floats:
    """The expected weights, scaled to add up to 1."""
    if not reader.has(key):
        reader.fail(
            key,
            f"one row of counts needs `{key.name}`, a weight for each, such as [1, 1] for two equal shares; "
            "write a table as [[30, 70], [45, 55]]",
        )
    weights = reader.array(key)
    if weights.size != size or max(weights.shape) != size:
        reader.fail(key, f"`{key.name}` must be one row of {size} weights, one for each count")
    if np.any(weights <= LEAST_SHARE * np.abs(weights).max()):
        reader.fail(key, f"each weight of `{key.name}` must be above 0, and above 1e-15 of the largest")
    return floats(weights.ravel() / weights.sum())

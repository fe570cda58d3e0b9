"""Data already seen, as a user gives them in summaries."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from simlab.keys.declaration import REAL, Domain, Key
from simlab.models.arms import Arms
from simlab.numerics.arrays import Floats, Mask, Real, floats
from simlab.numerics.t_tails import upper_quantile

FARTHEST = 1e9  # the largest statistic at which a cut point is sought
WINDOW_ERRORS = 0.02  # the default window, in standard errors

STATISTIC = Key(
    "statistic", Domain(-FARTHEST, FARTHEST, "a number from -1e9 to 1e9"), help="z or t, in place of means"
)
P_VALUE = Key("p", Domain(1e-300, 1, "above 0 and at most 1"), help="the p-value, in place of means")
MEAN = Key("mean", REAL, help="the sample mean", in_data_units=True)
SD = Key(
    "sd",
    Domain(1e-50, 1e50, "above 0 (a t test needs data that vary)"),
    help="the sample sd",
    in_data_units=True,
)
WINDOW = Key(
    "window",
    Domain(1e-300, 1e50, "a positive number"),
    help="keep the draws this near the observed value, in its units; for two proportions, in theta",
    default_text=f"{WINDOW_ERRORS} standard errors",
    solvable=False,
)


class DataUnits(NamedTuple):
    """For a model whose theta is standardised: the estimate in the data's own units."""

    difference: Real
    standard_error: Real
    sd: Real  # what one unit of theta is
    df: Real  # of the standard error

    def half_width(self, alpha: Real) -> Floats:
        """That of the two-sided 1 - alpha confidence interval of the difference."""
        return upper_quantile(alpha / 2, self.df) * self.standard_error


class OpenChoice(NamedTuple):
    """A key that was left out, and whose default misleads for some data.

    `evidence` refuses a single study with the `question`. Among many, it names the rows in the `caution`.
    """

    key: Key
    matters: Callable[[], Mask]  # for each set of data
    question: Callable[[], str]
    caution: str  # with {rows} in it


FurtherResults = Mapping[str, Callable[[], Floats | Mask]]  # by name, each worked out on demand


class Observation(NamedTuple):
    """The value that was typed, its key, and the map from it to the model's x."""

    key: Key
    value: Real
    to_statistic: Callable[[Real], Real]
    is_unsigned: bool = False  # it does not say which way the data point
    data_units: DataUnits | None = None
    further_results: FurtherResults = MappingProxyType({})  # those that need more of the data than x
    open_choice: OpenChoice | None = None
    arms: Arms | None = None  # if the data give the mean or the rate of each of two groups
    further_numbers: Mapping[str, Floats] = MappingProxyType({})  # those of a user's analysis, by name
    left_out: frozenset[str] = frozenset()  # the usual results that it does not give

    @property
    def x(self) -> Real:
        """The data as the model's statistic."""
        return self.to_statistic(self.value)


def rounded_window(window: Real) -> Floats:
    """A default window, to four digits."""
    unit = 10 ** np.floor(np.log10(window) - 3)
    return floats(np.round(window / unit) * unit)

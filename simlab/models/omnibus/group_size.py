"""The size of each group of a one-way design; or for data in hand, their mean size."""

from dataclasses import replace

import numpy as np

from simlab.keys.declaration import MAX_N, Domain, Key
from simlab.keys.reader import Reader
from simlab.models.observation import P_VALUE, STATISTIC
from simlab.models.omnibus.f_test import R_SQUARED
from simlab.numerics.arrays import Real

MEAN_SIZE = Domain(1, MAX_N, "the size of each group, from 2 to 1e12")
KEYS_OF_DATA = (STATISTIC.name, P_VALUE.name, R_SQUARED.name, "observed")
ROUNDING = 1e-14


def read_group_size(reader: Reader, key: Key, groups: Real) -> Real:
    """`n`. The distribution of F depends on the sizes through their sum alone, so real groups may differ."""
    if not any(map(reader.has, KEYS_OF_DATA)):
        return reader.number(key)
    n = reader.number(replace(key, domain=MEAN_SIZE))
    total = groups * n
    reader.require(
        np.abs(total - np.round(total)) <= ROUNDING * total,
        key,
        "`n` is the size of each group: for unequal groups give `total_n`, or `df1` and `df2`",
    )
    reader.require(n > 1, key, "there must be more observations than groups")
    return n

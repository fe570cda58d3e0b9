"""What a column looks like: a measurement, a row number, or a label."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simlab.data.groups import label_key, read_labels
from simlab.data.sheet import Labels, Sheet
from simlab.numerics.arrays import Floats, Integers

ID_NAME = (
    r"(.*[_ .-]|user|customer|subject|participant|patient|session)?id"
    r"|index|row|no|nr|subject|participant|patient|user|unnamed: 0"
)
GROUP_NAMES = ("group", "arm", "variant", "condition", "treatment", "treated", "bucket")
ROWS_SEARCHED = 100_000
MIN_ROW_NUMBERS = 4  # fewer may count up by chance
MIN_RISING = 6  # whole numbers in a random order rise throughout once in 720 times
MAX_CODES = 12  # a column with more values than this, in unequal numbers, is no list of groups
MAX_NAMED_GROUPS = 3


@dataclass(eq=False)
class Column:
    """A column of a sheet. Each property is worked out on first use, and most from the top rows alone."""

    sheet: Sheet
    name: str
    missing: Sequence[str]

    @cached_property
    def is_numeric(self) -> bool:
        return self.sheet.is_numeric(self.name)

    @cached_property
    def labels(self) -> Labels:
        return read_labels(self.sheet, self.name, self.missing)

    @cached_property
    def top(self) -> Floats:
        """The numbers in the top rows; none if the column is text."""
        if not self.is_numeric:
            return np.empty(0)
        values = self.sheet.readable_numbers(self.name)[0][:ROWS_SEARCHED]
        return values[~np.isnan(values)]

    @cached_property
    def counts(self) -> Integers:
        """How often each of those numbers occurs."""
        return np.unique(self.top, return_counts=True)[1]

    @property
    def is_whole(self) -> bool:
        return bool(self.top.size and np.all(self.top == np.floor(self.top)))

    @property
    def is_binary(self) -> bool:
        return bool(self.top.size and np.isin(self.top, (0, 1)).all())

    @property
    def has_id_name(self) -> bool:
        """Whether its header says that it identifies rows or people, and its values could."""
        is_named = re.fullmatch(ID_NAME, label_key(self.name)) or re.search("[a-z](ID|Id)$", self.name)
        return bool(is_named) and (self.is_whole or not self.is_numeric)

    @property
    def counts_rows(self) -> bool:
        """Whether it goes up by 1 in each row."""
        if not self.is_whole or self.top.size < 2 or np.any(np.diff(self.top) != 1):
            return False
        return self.top.size >= MIN_ROW_NUMBERS - (self.top[0] in (0, 1))

    @property
    def is_id(self) -> bool:
        return self.has_id_name or self.counts_rows

    @property
    def rises(self) -> bool:
        """Whether it is whole numbers that only go up, as row numbers do after some rows are removed."""
        return self.is_whole and self.top.size >= MIN_RISING and bool(np.all(np.diff(self.top) > 0))

    @property
    def has_group_name(self) -> bool:
        """Whether its header says that it names groups, and its values could."""
        return label_key(self.name) in GROUP_NAMES and self.counts.size <= MAX_NAMED_GROUPS

    def holds(self, label: str) -> bool:
        """Whether a label is among its values."""
        if self.counts.size > MAX_CODES:
            return False
        return label_key(label) in map(label_key, self.labels.names)

    def looks_like_codes(self, beside: "Column") -> bool:
        """Whether it could label the rows of the column beside it, in place of measuring the same thing."""
        levels = self.counts.size
        if levels < 2 or self.top.size < 2 * levels - 1:
            return False
        is_balanced = self.is_whole and np.ptp(self.counts) == 0
        is_coarser = beside.counts.size > 2 * levels or (self.is_whole and not beside.is_whole)
        return bool(levels == 2 or is_balanced or (is_coarser and levels <= MAX_CODES))

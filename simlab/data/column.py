"""What a column looks like: a measurement, a row number, or a label."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from simlab.data.groups import label_key, read_labels
from simlab.data.sheet import Labels, Sheet
from simlab.numerics.arrays import Floats, Integers

ID_NAME = (
    r"(.*[_ .-]|user|customer|subject|participant|patient|session)?id"
    r"|index|row|no|nr|subject|participant|patient|user|unnamed: 0"
)
GROUP_NAMES = ("group", "arm", "variant", "condition", "treatment", "treated", "bucket")
TOP_ROWS = 10_000
MIN_ROW_NUMBERS = 4  # fewer may count up by chance
MIN_RISING = 6  # whole numbers in a random order rise throughout once in 720 times
MAX_CODES = 12  # a column with more values than this, in unequal numbers, is no list of groups
MAX_NAMED_GROUPS = 3
MIN_COMPLETE = 0.75  # the share of ids that must have all their rows, for a column to look like ids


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
        values = self.sheet.head(TOP_ROWS).readable_numbers(self.name)[0]
        return values[~np.isnan(values)]

    @cached_property
    def top_counts(self) -> Integers:
        """How often each value occurs in the top rows."""
        return self._count(self.sheet.head(TOP_ROWS))

    @cached_property
    def counts(self) -> Integers:
        """How often each value occurs: in the top rows if they are varied, and otherwise in all the rows."""
        is_enough = self.top_counts.size > MAX_CODES or self.sheet.size <= TOP_ROWS
        return self.top_counts if is_enough else self._count(self.sheet)

    def _count(self, sheet: Sheet) -> Integers:
        if self.is_numeric:
            values = pd.Series(sheet.readable_numbers(self.name)[0], copy=False)
            return np.asarray(values.value_counts(sort=False), np.int64)
        codes = sheet.labels(self.name).codes
        return np.bincount(codes[codes >= 0])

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
        is_outcome = (
            self.is_binary and self.top.size > MIN_ROW_NUMBERS
        )  # as under the header `no`, beside `yes`
        return bool(is_named) and (self.is_whole or not self.is_numeric) and not is_outcome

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
    def has_group_header(self) -> bool:
        return label_key(self.name) in GROUP_NAMES

    @property
    def has_group_name(self) -> bool:
        """Whether its header says that it names groups, and its values could."""
        return self.has_group_header and (not self.is_numeric or self.top_counts.size <= MAX_NAMED_GROUPS)

    @property
    def repeats_labels(self) -> bool:
        """Whether it has several values, and few enough to name groups."""
        return self.counts.size == 2 or 2 < self.counts.size <= self.counts.sum() / 2

    @cached_property
    def links_rows(self) -> bool:
        """Whether it could say whose each row is, where each person has several rows."""
        if self.is_numeric and not self.is_whole:
            return False
        counts = self._count(self.sheet)
        if counts.max(initial=0) < 2:
            return False
        is_even = counts.size > counts.max() and np.mean(counts == counts.max()) >= MIN_COMPLETE
        return bool(self.has_id_name or is_even)

    def holds(self, label: str) -> bool:
        """Whether it has few values, and a label is among them."""
        if self.top_counts.size > MAX_CODES:
            return False
        return label_key(label) in map(label_key, self.labels.names)

    def is_coarser_than(self, other: "Column") -> bool:
        """Whether it repeats a few values, where another column varies much more finely."""
        is_coarser = other.counts.size > 2 * self.counts.size or (self.is_whole and not other.is_whole)
        return self.repeats_labels and self.counts.size <= MAX_CODES and is_coarser

    def looks_like_codes(self, beside: "Column") -> bool:
        """Whether it could label the rows of the column beside it, in place of measuring the same thing."""
        is_balanced = self.is_whole and self.repeats_labels and np.ptp(self.counts) == 0
        return bool(self.counts.size == 2 < self.counts.sum() or is_balanced or self.is_coarser_than(beside))

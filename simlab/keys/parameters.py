"""The checked values of a batch of cells, defaults included. They are its columns in the summary."""

from typing import NamedTuple

from simlab.keys.declaration import Key, Role
from simlab.keys.settings import Value
from simlab.numerics.arrays import Index
from simlab.numerics.batch import pick


class Parameter(NamedTuple):
    """A key with its value in each cell of a batch."""

    key: Key
    value: Value
    default: Value | None  # what the value would be if the key were left out
    role: Role | None  # None if it only repeats what other keys say, or has no effect

    def take(self, index: Index) -> "Parameter":
        return Parameter(self.key, pick(self.value, index), pick(self.default, index), self.role)


Parameters = dict[str, Parameter]  # by dotted name, in the order in which they were read

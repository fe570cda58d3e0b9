"""Objects whose numbers may be arrays, so that one call serves many cells."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from simlab.errors import SimlabError

Real = Any  # one number for the whole batch, or an array with the batch along its last axis
Index = Any  # a member's position, or an array of positions

# Infinities are ordinary values in log space. NaN is not, and `no_nan` stops it at the exits.
quietly = np.errstate(all="ignore")


def pick(value: Any, index: Index) -> Any:
    """The part of a value that belongs to some members of the batch."""
    if isinstance(value, np.ndarray) and value.ndim:
        if value.ndim == 1:
            return value[index if value.size > 1 else 0]
        return value[..., np.atleast_1d(index)] if value.shape[-1] > 1 else value
    return value.take(index) if isinstance(value, Batch) else value


@dataclasses.dataclass(frozen=True)
class Batch:
    derived: ClassVar[tuple[str, ...]] = ()  # cached properties with a value for each member

    @cached_property
    def _varying(self) -> list[str]:
        """The fields that differ between members; the others need no work in `take`."""
        return [field.name for field in dataclasses.fields(self) if _varies(getattr(self, field.name))]

    def take(self, index: Index) -> Self:
        if not self._varying:
            return self
        part = object.__new__(type(self))
        own = vars(part)
        own.update(vars(self))
        for name in own.pop("_varying"):
            own[name] = pick(own[name], index)
        for name in self.derived:
            if name in own:
                own[name] = pick(own[name], index)
        return part

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)

    def contents(self) -> list[Any]:
        """The class name and every field that takes part in comparisons, nested ones too."""
        found: list[Any] = [type(self).__name__]
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if field.compare:
                found += value.contents() if isinstance(value, Batch) else [value]
        return found

    def batch_size(self) -> int:
        arrays = (value for value in self.contents() if isinstance(value, np.ndarray))
        return max((array.shape[-1] for array in arrays if array.ndim), default=1)


def _varies(value: Any) -> bool:
    return (
        bool(value._varying) if isinstance(value, Batch) else isinstance(value, np.ndarray) and value.ndim > 0
    )


def fill_gaps(values: Real, compute: Callable[[Index, Any], Real]) -> Real:
    """Replace each NaN, which marks where a shortcut does not hold, by the general method.

    `compute` gets the gaps' positions in the batch, and their mask.
    """
    gaps = np.isnan(values)
    if not gaps.any():
        return values
    filled = np.array(values, ndmin=1)
    gaps = np.atleast_1d(gaps)
    filled[gaps] = compute(np.nonzero(gaps)[-1], gaps)
    return filled.reshape(np.shape(values))


def masked(value: Real, mask: Any) -> Real:
    return np.broadcast_to(value, mask.shape)[mask]


class NumericalError(SimlabError):
    """A number could not be computed to its usual accuracy, so none is given."""

    def __str__(self) -> str:
        return (
            f"{super().__str__()}. Check the units of the data and of the prior; "
            "if they are right, this is a fault in simlab: please report it with your input"
        )


def no_nan(values: Real, what: str) -> Real:
    """Return the values, or raise `NumericalError`, naming `what` they are, if any is NaN."""
    if np.isnan(values).any():
        raise NumericalError(f"{what} could not be computed")
    return values

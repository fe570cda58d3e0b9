"""Objects whose numbers may be arrays, so that one call serves many cells."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np

from simlab.errors import SimlabError
from simlab.numerics.arrays import Floats, Index, Integers, Mask, Real

# Infinities are ordinary values in log space. NaN is not, and `no_nan` stops it at the exits.
ignore_fp_errors = np.errstate(all="ignore")


Member = TypeVar("Member")


def pick(value: Member, index: Index) -> Member:
    """The part of a value that belongs to some members of the batch. What they all share is left as it is."""
    part: object = value
    if isinstance(value, np.ndarray) and value.ndim == 1:
        part = value[index if value.size > 1 else 0]
    elif isinstance(value, np.ndarray) and value.ndim and value.shape[-1] > 1:
        part = value[..., index if isinstance(index, slice) else np.atleast_1d(index)]
    elif isinstance(value, Batch):
        part = value.take(index)
    return cast(Member, part)


@dataclasses.dataclass(frozen=True)
class Batch:
    """A frozen record in which each number is either shared, or an array with a value for each member."""

    derived: ClassVar[tuple[str, ...]] = ()  # cached properties with a value for each member

    @cached_property
    def _varying(self) -> list[str]:
        """The fields that differ between members; the others need no work in `take`."""
        return [field.name for field in dataclasses.fields(self) if _varies(getattr(self, field.name))]

    def take(self, index: Index) -> Self:
        """The batch of the members at `index`."""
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
        """A copy with some fields changed."""
        return dataclasses.replace(self, **changes)

    def batch_size(self) -> int:
        """How many members it has; 1 if every number is shared."""
        values = [getattr(self, name) for name in self._varying]
        return max((v.batch_size() if isinstance(v, Batch) else v.shape[-1] for v in values), default=1)

    def varying_numbers(self) -> Iterator[Floats]:
        """Its arrays with a value for each member, and those of the batches in it."""
        for name in self._varying:
            value = getattr(self, name)
            if isinstance(value, Batch):
                yield from value.varying_numbers()
            elif value.size > 1:
                yield value


def _varies(value: object) -> bool:
    if isinstance(value, Batch):
        return bool(value._varying)
    return isinstance(value, np.ndarray) and value.ndim > 0


def fill_gaps(values: Floats, compute: Callable[[Integers, Mask], Real]) -> Floats:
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


def masked(value: Real, mask: Mask) -> Floats:
    """The values where `mask` is true; a shared value is repeated."""
    return np.broadcast_to(value, mask.shape)[mask]


class NumericalError(SimlabError):
    """A number could not be computed to its usual accuracy, so none is given."""

    def __str__(self) -> str:
        return (
            f"{super().__str__()}. Check the units of the data and of the prior; "
            "if they are right, this is a fault in simlab: please report it with your input"
        )


def no_nan(values: Floats, what: str) -> Floats:
    """Return the values, or raise `NumericalError`, naming `what` they are, if any is NaN."""
    if np.isnan(values).any():
        raise NumericalError(f"{what} could not be computed")
    return values


def distinct_columns(cases: Floats) -> tuple[Floats, Integers]:
    """The distinct columns, and the place of each column among them.

    `np.unique(axis=1)` compares columns as bytes, which is many times slower.
    """
    varying = cases[(cases != cases[:, :1]).any(axis=1)]
    order = np.argsort(varying[0]) if len(varying) == 1 else np.lexsort(cases)  # `lexsort` is far slower
    ordered = cases.take(order, axis=1)
    is_first = np.ones(order.size, bool)
    is_first[1:] = (ordered[:, 1:] != ordered[:, :-1]).any(axis=0)
    places = np.empty(order.size, np.intp)
    places[order] = np.cumsum(is_first) - 1
    return ordered[:, is_first], places

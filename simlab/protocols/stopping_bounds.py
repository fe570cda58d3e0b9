"""The z bounds of a batch of designs at their looks. Each distinct design is solved once."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from simlab.keys.declaration import Key
from simlab.keys.reader import AtCell, Reader
from simlab.numerics.arrays import Floats, Integers, Real, Whole, floats
from simlab.numerics.batch import Batch
from simlab.protocols import walk
from simlab.protocols.boundaries import Boundary
from simlab.protocols.futility import Futility
from simlab.protocols.schedules import Schedule

REMEMBERED_DESIGNS = 4096
NEVER_CROSSED = 40.0  # stands in for an infinite z, which the walk cannot take; its tail underflows to 0


class ZBounds(NamedTuple):
    """A study rejects from `critical`, and accepts under `futility`, which is -inf where there is none."""

    critical: Floats
    futility: Floats


class ZDesign(NamedTuple):
    """All that one design's bounds depend on."""

    boundary: Boundary
    futility: Futility | None
    alpha: float
    tails: int
    packed_fractions: bytes  # an array cannot be the key of a cache
    rejects_early: bool = True  # if not, the last look has all of alpha

    @property
    def fractions(self) -> Floats:
        return np.frombuffer(self.packed_fractions)


@lru_cache(REMEMBERED_DESIGNS)
def solve(design: ZDesign) -> ZBounds:
    """The bounds at each look. They are shared between callers, who must not change them."""
    boundary, fractions = design.boundary, design.fractions
    futility = np.full(fractions.size, -np.inf)
    if design.futility is None and not design.rejects_early:
        critical = np.full(fractions.size, np.inf)
        critical[-1] = -special.ndtri(design.alpha / design.tails)
        return ZBounds(critical, futility)
    if design.futility is None:
        return ZBounds(boundary.critical_z(design.alpha, design.tails, fractions), futility)
    critical = solve(design._replace(futility=None)).critical
    futility[:-1] = design.futility.bounds(boundary, fractions, critical)
    return ZBounds(critical, futility)


def spent(design: ZDesign) -> Floats:
    """The chance under H0 that a z test has rejected by each look; NaN if the looks are too many."""
    fractions = design.fractions
    if not walk.is_within_reach(fractions):
        return np.full(fractions.size, np.nan)
    bounds = solve(design)
    critical = np.where(bounds.critical < np.inf, bounds.critical, NEVER_CROSSED)
    log_chances = walk.log_crossing_chances(fractions, critical, design.tails, bounds.futility)
    return floats(design.tails * np.cumsum(np.exp(log_chances)))


@dataclass(frozen=True, kw_only=True)
class ZDesigns(Batch):
    """A design for each member of a batch. Members that are the looks of one cell have the same one."""

    schedule: Schedule
    boundary: Boundary
    futility: Futility | None
    n: Real
    alpha: Real
    tails: int
    rejects_early: bool

    def bounds_at(self, look: Whole) -> ZBounds:
        """The bounds of each member at its look."""
        designs, rows = self._designs_and_rows(look)
        return ZBounds(*(np.concatenate(side)[rows] for side in zip(*map(solve, designs), strict=True)))

    def spent_at(self, look: Whole) -> Floats:
        """The chance under H0 that each member has rejected by its look."""
        designs, rows = self._designs_and_rows(look)
        return np.concatenate([spent(design) for design in designs])[rows]

    def require_room_to_go_on(self, reader: Reader, key: Key) -> None:
        """Refuse a futility bound at or above the critical z, as no study would pass that look."""
        size = reader.settings.size
        cells = np.arange(size) if reader.valid is None else np.flatnonzero(reader.valid)
        if not cells.size:
            return
        look, futility, critical = np.zeros(size), np.full(size, -np.inf), np.zeros(size)
        for cell, design in zip(cells, self.take(cells).each(cells.size), strict=True):
            bounds = solve(design)
            first = np.argmax(bounds.futility >= bounds.critical)
            look[cell], futility[cell], critical[cell] = first, bounds.futility[first], bounds.critical[first]

        def message(at: AtCell) -> str:
            return (
                f"`{key.name}` accepts under z = {at(futility):.4g} at look {at(look) + 1:.0f}, where the "
                f"boundary rejects from {at(critical):.4g}, so no study would go on: lower it"
            )

        reader.require(futility < critical, key, message)

    def each(self, size: int) -> list[ZDesign]:
        """The design of each of its `size` members."""
        looks = np.broadcast_to(self.schedule.counts(self.n), size)
        ends = np.cumsum(looks)
        starts, owner = ends - looks, np.repeat(np.arange(size), looks)
        at_looks = self.take(owner)
        sizes = at_looks.schedule.size_at(np.arange(owner.size) - starts[owner], at_looks.n)
        fractions = floats(sizes / at_looks.n)
        return [
            ZDesign(
                self.boundary.take(member),
                self.futility.take(member) if self.futility else None,
                alpha,
                self.tails,
                fractions[starts[member] : ends[member]].tobytes(),
                self.rejects_early,
            )
            for member, alpha in enumerate(np.broadcast_to(self.alpha, size).tolist())
        ]

    def _designs_and_rows(self, look: Whole) -> tuple[list[ZDesign], Integers]:
        """A design for each run of equal members, and each member's row among all the looks of those."""
        is_new = np.zeros(self.batch_size(), bool)
        is_new[0] = True
        for values in self.varying_numbers():
            is_new[1:] |= values[1:] != values[:-1]
        designs = self.take(np.flatnonzero(is_new)).each(int(is_new.sum()))
        starts = np.cumsum([0, *(design.fractions.size for design in designs)])
        return designs, starts[np.cumsum(is_new) - 1] + look

"""The three verdicts, and the cut points on a statistic that give them."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np

from simlab.numerics.arrays import Codes, Floats, Index

School = Literal["frequentist", "bayesian"]
SCHOOLS: tuple[School, School] = ("frequentist", "bayesian")
REJECT, ACCEPT, UNDECIDED = range(3)
VERDICTS = ("reject", "accept", "undecided")


class CutPoints(NamedTuple):
    """A rule as four values of the statistic, for each cell or look.

    It rejects where x < `reject_below` or x >= `reject_from`. Elsewhere it accepts if
    `accept_from` <= x < `accept_below`, and is otherwise undecided.
    """

    reject_below: Floats
    reject_from: Floats
    accept_from: Floats
    accept_below: Floats

    def take(self, index: Index) -> CutPoints:
        """The cut points of some cells or looks."""
        return CutPoints(*(cuts[index] for cuts in self))

    def as_rows(self) -> Floats:
        """An array [cell, cut], with the four in the order above."""
        return np.stack(self, axis=-1)

    def only(self, verdicts: tuple[int, ...]) -> CutPoints:
        """The cut points that give these verdicts where they were given, and are undecided elsewhere."""
        never = np.full_like(self.reject_from, np.inf)
        if ACCEPT not in verdicts:
            return self._replace(accept_from=never, accept_below=never)
        if REJECT in verdicts:
            return self
        accept_from = np.maximum(self.accept_from, self.reject_below)
        return CutPoints(-never, never, accept_from, np.minimum(self.accept_below, self.reject_from))

    def classify(self, x: Floats) -> Codes:
        """The verdict at each x."""
        rejected = (x < self.reject_below) | (x >= self.reject_from)
        accepted = (x >= self.accept_from) & (x < self.accept_below)
        # Arithmetic on the masks is several times as fast as np.where.
        unless_rejected = np.int8(UNDECIDED) + np.int8(ACCEPT - UNDECIDED) * accepted
        verdicts: Codes = ~rejected * unless_rejected + np.int8(REJECT)
        return verdicts

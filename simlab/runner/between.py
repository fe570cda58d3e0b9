"""Exact values between the cells of a finished sweep, for smooth curves. Nothing here draws a replicate."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from simlab.errors import SimlabError
from simlab.evaluation.evaluate import evaluate
from simlab.numerics.arrays import Floats
from simlab.results.schemas import Columns
from simlab.runner.tables import summary_columns
from simlab.spec.cells import CellBatch
from simlab.spec.experiment import read_experiment

SMOOTH_POINTS = 80
TOOTH_POINTS = 1000  # for counts, whose rates move in steps; a range of fewer whole numbers gets them all


class Between:
    """Works out more cells of an experiment, from the document that its manifest holds."""

    def __init__(self, document: Mapping[str, object]) -> None:
        self._batches: list[CellBatch] = []
        with suppress(SimlabError):  # it needs a plugin or a file that is not at hand
            self._batches = read_experiment(document).batches

    def along(self, cell: str, key: str, swept: Floats, is_log: bool) -> tuple[Floats, Columns] | None:
        """Close values of a key, and the summary's exact columns there; None if the design has none.

        Parameters
        ----------
        cell
            The id of a cell, which gives the other keys.
        key, swept
            A dotted key, and its values in the sweep in rising order. The result includes them.
        is_log
            Whether to space the values by their ratios.
        """
        own = self._find(cell)
        if own is None or not _has_quick_exact_values(own) or key not in own.settings.values:
            return None
        if key not in own.parameters or own.key(key).splits_batches:
            return None
        count = TOOTH_POINTS if own.design.world.model.step else SMOOTH_POINTS
        values = _filled(swept, count, is_log, own.key(key).is_whole)
        try:
            cells = CellBatch.read(own.settings.take(np.zeros(values.size, np.int64)).with_value(key, values))
            return values, summary_columns(cells, evaluate(cells, replicates=0, with_bins=False))
        except SimlabError:  # some value in between is not allowed
            return None

    def _find(self, cell: str) -> CellBatch | None:
        for batch in self._batches:
            if (index := np.flatnonzero(batch.ids == cell.encode())).size:
                return batch.take(index)
        return None


def _has_quick_exact_values(cell: CellBatch) -> bool:
    """A search, a recursion over looks or a user's code could take minutes for one curve."""
    is_plain = cell.goal is None and cell.design.protocol.stop_on is None
    return is_plain and all(part.is_built_in() for part in cell.parts)


def _filled(swept: Floats, count: int, is_log: bool, is_whole: bool) -> Floats:
    """The swept values, with about `count` more between the first and the last."""
    first, last = swept[0], swept[-1]
    if is_whole and last - first < count:
        return np.arange(first, last + 1)
    between = (np.geomspace if is_log else np.linspace)(first, last, count)
    return np.union1d(swept, between.round() if is_whole else between)

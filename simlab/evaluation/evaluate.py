"""The one way from cells to numbers. A run, a calibration and `evidence` all go through it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from simlab.errors import InputError
from simlab.evaluation.plan import Plan
from simlab.evaluation.precision import error_over_target
from simlab.evaluation.scheduler import BlockScheduler, RunContext
from simlab.measures.base import Measure
from simlab.measures.tallies import Sample
from simlab.numerics.arrays import Floats, Integers, Mask, Names, Real
from simlab.numerics.batch import ignore_fp_errors
from simlab.spec.cells import CellBatch


@dataclass(frozen=True)
class Evaluation:
    """What is known of some cells: the tallies of their first `drawn` replicates, and any exact values."""

    plan: Plan
    drawn: Integers
    sample: Sample

    @cached_property
    def exact(self) -> Sample | None:
        """The exact probabilities in the place of the tallies, worked out when first used.

        Where they prove to be out of reach, a cell with draws does without them, and any other is refused.
        """
        exact = self.plan.exact()
        is_needed = self.plan.design.exact_cells & (self.drawn == 0)
        if exact and np.any(is_needed & np.isnan(exact.studies).any(axis=1)):
            raise InputError(
                "this effect and this rule reach counts that are too large for exact values with `looks`: "
                "give `exact: false`, and some `replicates`",
                "exact",
            )
        return exact

    @ignore_fp_errors
    def estimate(self, measure: Measure) -> tuple[Floats, Floats]:
        """A measure's simulated value and standard error. Neither is given without the other."""
        value, error = measure.estimate(self.sample), measure.standard_error(self.sample)
        is_unknown = np.isnan(value) | np.isnan(error)
        return np.where(is_unknown, np.nan, value), np.where(is_unknown, np.nan, error)

    @ignore_fp_errors
    def exact_value(self, measure: Measure) -> Floats | None:
        """A measure's exact value; None if it has none."""
        if not self.plan.design.protocol.gives_exactly(measure) or self.exact is None:
            return None
        return np.minimum(measure.estimate(self.exact), 1 if measure.is_rate else np.inf)

    def is_precise(self) -> Mask:
        """Which cells have met their `precision`."""
        return error_over_target(self.plan.design, self.sample) <= 1


def evaluate(
    cells: CellBatch,
    context: RunContext | None = None,
    *,
    replicates: Real | None = None,
    streams: Names | None = None,
    purpose: str = "",
    with_bins: bool = True,
) -> Evaluation:
    """Draw and count some cells. The result depends on the cells and their streams alone.

    Parameters
    ----------
    cells
        What to evaluate.
    context
        Where the blocks run, where finished work is saved, and who is told of progress. None of these
        changes a count.
    replicates
        How many to draw, in place of the cells' own number and `precision`. 0 draws none.
    streams
        In place of the cells' own, so that the trials of a search see the same random numbers.
    purpose
        Tells this work from other work on the same cells, when it is saved.
    with_bins
        Whether to count the p-values in bins.
    """
    context = context or RunContext()
    is_drawn = replicates is None or bool(np.any(replicates))
    if streams is None:
        streams = cells.streams() if is_drawn else np.zeros(len(cells), "S1")
    if not cells.is_reusable:
        context = replace(context, work=None)
    plan = Plan(cells.design, streams.tolist(), with_bins)
    scheduler = BlockScheduler(plan, context, cells.work_keys(purpose) if context.work and is_drawn else None)
    if replicates is None:
        scheduler.complete()
    elif is_drawn:
        scheduler.reach(np.broadcast_to(replicates, len(cells)).astype(np.int64))
    return Evaluation(plan, scheduler.drawn, plan.sample(scheduler.tallies))

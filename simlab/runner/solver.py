"""What a run needs of calibration. The two lie side by side, and the public functions join them."""

from typing import Protocol

from simlab.errors import Caution
from simlab.evaluation.scheduler import RunContext
from simlab.results.roles import Fields
from simlab.results.schemas import Columns
from simlab.spec.cells import CellBatch
from simlab.spec.experiment import Experiment


class Solver(Protocol):
    """Finds the values that meet a goal, before the cells that have it are run."""

    def fields(self, experiment: Experiment) -> Fields:
        """The columns that it adds to the summary."""

    def solve(self, cells: CellBatch, context: RunContext) -> tuple[CellBatch, Columns, list[Caution]]:
        """The cells at their solutions, those columns, and the reason for each cell that has no solution."""

    def plain_runs(self, cells: CellBatch) -> int:
        """Roughly how many times the cells' replicates are drawn, the run itself included."""

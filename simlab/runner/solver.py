"""What a run needs of calibration. The two lie side by side, and the public functions join them."""

from typing import Protocol

import pyarrow as pa

from simlab.evaluation.scheduler import RunContext
from simlab.runner.tables import Columns
from simlab.spec.cells import CellBatch


class Solver(Protocol):
    """Finds the value of one key for each cell, before the cell is run."""

    def fields(self) -> dict[str, pa.DataType]:
        """The columns that it adds to the summary."""

    def solve(self, cells: CellBatch, context: RunContext) -> tuple[CellBatch, Columns]:
        """The cells at their solutions, and those columns."""

    def plain_runs(self, cells: CellBatch) -> int:
        """Roughly how many times the cells' replicates are drawn, the run itself included."""

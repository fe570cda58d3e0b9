"""What a report needs of a planned study beyond its numbers: each design in words, and a few paths."""

import numpy as np
import pyarrow as pa

from simlab.evaluation.evaluate import Evaluation
from simlab.evaluation.plan import Plan
from simlab.measures.tallies import TRUTHS
from simlab.numerics.arrays import Names
from simlab.numerics.batch import ignore_fp_errors, pick
from simlab.results.manifest import DesignInWords
from simlab.results.schemas import Columns, with_size_type
from simlab.runner.tables import as_table, words
from simlab.spec.cells import CellBatch
from simlab.spec.describe import describe_cell
from simlab.spec.goal import Goal
from simlab.verdicts import VERDICTS

PATHS = 16  # the first replicates of a cell, of which half are under each truth
MAX_LOOKS = 5000  # a path has a row for each


def designs_in_words(cells: CellBatch, goal: Goal | None) -> list[DesignInWords]:
    """Each of the cells as it was run, with any solved values in place."""
    in_words = goal.in_words if goal else None
    return [
        DesignInWords(cell_id.decode(), describe_cell(cells.take([index])), in_words)
        for index, cell_id in enumerate(cells.ids)
    ]


def path_tables(cells: CellBatch, found: Evaluation, size_type: pa.DataType) -> list[pa.Table]:
    """The rows of `paths`, for the cells that have looks and have drawn some replicates."""
    if not cells.design.protocol.stop_on:
        return []
    schema = with_size_type("paths", size_type)
    tables = (
        _path_table(found.plan, cell, cells.ids[[cell]], min(PATHS, int(found.drawn[cell])), schema)
        for cell in np.flatnonzero((found.drawn > 0) & (found.plan.looks <= MAX_LOOKS)).tolist()
    )
    return [table for table in tables if table.num_rows]


@ignore_fp_errors
def _path_table(plan: Plan, cell: int, own_id: Names, count: int, schema: pa.Schema) -> pa.Table:
    """A cell's first replicates, drawn again, at each look up to the one where they stop."""
    simulator, school = plan.replicate_counter(cell).simulator, plan.design.protocol.stop_on
    assert school
    steps = simulator.paths(count)
    if steps is None:
        return schema.empty_table()
    classifier, (replicate, look, x) = simulator.classifier, steps
    verdicts = classifier.verdicts(school, look, x, classifier.score(look, x))
    columns: Columns = {
        "cell": words(np.zeros(look.size), own_id),
        "truth": words(replicate % len(TRUTHS), TRUTHS),
        "replicate": replicate,
        "look": look + 1,
        "n": pick(classifier.analyst.model.n, look),
        "statistic": classifier.analyst.take(look).model.statistic(x),
        "verdict": words(verdicts, VERDICTS),
    }
    return as_table(columns, schema, look.size)

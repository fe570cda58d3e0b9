"""The replicates that `keep` stores row by row, in parts of bounded size."""

from collections.abc import Iterator
from functools import partial
from hashlib import sha256
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from simlab.evaluation.evaluate import Evaluation
from simlab.evaluation.plan import Plan
from simlab.measures.tallies import TRUTHS
from simlab.numerics.arrays import Integers, Names
from simlab.results.schemas import Columns, with_size_type
from simlab.results.writing import Memory
from simlab.runner.tables import as_table, words
from simlab.spec.cells import CellBatch

PART_ROWS = 1 << 19


class Piece(NamedTuple):
    """One cell's replicates from `start` up to `stop`, of the `kept` that it keeps in all."""

    cell: int
    start: int
    stop: int
    kept: int


def keep_rows(cells: CellBatch, found: Evaluation, sink: Memory, size_type: pa.DataType) -> None:
    """Give the sink each part of the kept rows, under a digest by which it may find the part ready made."""
    work_keys = cells.work_keys()
    for pieces in _parts(np.minimum(cells.design.keep, found.drawn).astype(np.int64)):
        contents = [(cells.ids[cell], work_keys[cell], *span) for cell, *span in pieces]
        digest = sha256(repr((contents, str(size_type))).encode()).hexdigest()[:16]
        sink.add_draws(digest, partial(_table, found.plan, cells.ids, pieces, size_type))


def _parts(kept: Integers) -> Iterator[list[Piece]]:
    """Split large cells and join small ones, so that a part has about PART_ROWS rows."""
    pieces: list[Piece] = []
    rows = 0
    for cell in np.flatnonzero(kept).tolist():
        total = int(kept[cell])
        for start in range(0, total, PART_ROWS):
            stop = min(start + PART_ROWS, total)
            pieces.append(Piece(cell, start, stop, total))
            rows += stop - start
            if rows >= PART_ROWS:
                yield pieces
                pieces, rows = [], 0
    if pieces:
        yield pieces


def _table(plan: Plan, ids: Names, pieces: list[Piece], size_type: pa.DataType) -> pa.Table:
    """Draw these replicates again, one by one."""
    parts = [
        plan.replicate_counter(cell).rows(start, stop, kept)._asdict() for cell, start, stop, kept in pieces
    ]
    drawn = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    piece_of_row = np.repeat(np.arange(len(pieces)), [piece.stop - piece.start for piece in pieces])
    columns: Columns = {
        **drawn,
        "cell": words(piece_of_row, ids[[piece.cell for piece in pieces]]),
        "truth": words(drawn["truth"], TRUTHS),
    }
    return as_table(columns, with_size_type("draws", size_type), piece_of_row.size)

"""The replicates that `keep` stores row by row, in parts of bounded size."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from hashlib import sha256
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from simlab.evaluation.evaluate import Evaluation
from simlab.evaluation.pools import LocalPool, Task
from simlab.evaluation.replicates import ReplicateCounter, Rows
from simlab.evaluation.scheduler import task_kind
from simlab.measures.tallies import TRUTHS
from simlab.numerics.arrays import Integers, Names
from simlab.results.schemas import Columns, with_size_type
from simlab.results.writing import Memory
from simlab.runner.tables import as_table, words
from simlab.spec.cells import CellBatch

# Each core holds one part while it draws it, so these bound the memory.
PART_ROWS, PART_PIECES = 1 << 16, 1024
TINY_ROWS = 2000  # cells that keep fewer are mostly Python's overhead

EncodedPart: TypeAlias = pa.Table | pa.Buffer


class Piece(NamedTuple):
    """One cell's replicates from `start` up to `stop`, of the `kept` that it keeps in all."""

    cell: int
    start: int
    stop: int
    kept: int


def keep_rows(
    cells: CellBatch, found: Evaluation, pool: LocalPool, sink: Memory, size_type: pa.DataType
) -> None:
    """Draw on the pool each part of the kept rows that the sink does not have ready made."""
    kept = np.minimum(cells.design.keep, found.drawn).astype(np.int64)
    work_keys = cells.work_keys()
    missing: dict[str, list[Piece]] = {}
    for pieces in _parts(kept):
        contents = [(cells.ids[cell], work_keys[cell], *span) for cell, *span in pieces]
        digest = sha256(repr((contents, str(size_type))).encode()).hexdigest()[:16]
        if sink.reserve_draws(digest):
            missing[digest] = pieces

    def task(pieces: list[Piece]) -> Task[EncodedPart]:
        counters = [found.plan.replicate_counter(piece.cell) for piece in pieces]
        ids = cells.ids[[piece.cell for piece in pieces]]
        return partial(_draw_part, counters, ids, pieces, size_type, sink.encode_draws)

    kind = task_kind(cells.design, is_tiny=bool(kept.mean() < TINY_ROWS))
    with closing(pool.map(map(task, missing.values()), kind)) as parts:
        for digest, part in zip(missing, parts, strict=True):
            sink.add_draws(digest, part)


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
            if rows >= PART_ROWS or len(pieces) == PART_PIECES:
                yield pieces
                pieces, rows = [], 0
    if pieces:
        yield pieces


def _draw_part(
    counters: list[ReplicateCounter],
    ids: Names,
    pieces: list[Piece],
    size_type: pa.DataType,
    encode: Callable[[pa.Table], EncodedPart],
) -> EncodedPart:
    """Draw these replicates again, one by one. Each piece has its own counter and cell id."""
    rows = Rows.joined(
        [
            counter.rows(piece.start, piece.stop, piece.kept)
            for counter, piece in zip(counters, pieces, strict=True)
        ]
    )
    lengths = [piece.stop - piece.start for piece in pieces]
    piece_of_row = np.repeat(np.arange(len(pieces), dtype=np.int32), lengths)
    columns: Columns = {
        **rows._asdict(),
        "cell": words(piece_of_row, ids),
        "truth": words(rows.truth, TRUTHS),
    }
    return encode(as_table(columns, with_size_type("draws", size_type), piece_of_row.size))

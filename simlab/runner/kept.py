"""The replicates that `keep` stores row by row, in parts of bounded size."""

from collections.abc import Iterator
from functools import partial
from hashlib import sha256
from typing import Any

import numpy as np
import pyarrow as pa

from simlab.evaluation.plan import Plan
from simlab.measures.tallies import TRUTHS
from simlab.results.schemas import with_size_type
from simlab.results.writing import Memory
from simlab.runner.tables import as_table, words

PART_ROWS = 1 << 19
Piece = tuple[int, int, int, int]  # the cell, its first and last replicates here, and how many it keeps


def keep_rows(plan: Plan, ids: Any, work_keys: Any, drawn: Any, sink: Memory, size_type: pa.DataType) -> None:
    for pieces in _parts(np.minimum(plan.design.keep, drawn).astype(np.int64)):
        contents = [(ids[cell], work_keys[cell], *span) for cell, *span in pieces]
        sink.add_draws(
            sha256(repr((contents, str(size_type))).encode()).hexdigest()[:16],
            partial(_table, plan, ids, pieces, size_type),
        )


def _parts(kept: Any) -> Iterator[list[Piece]]:
    pieces: list[Piece] = []
    rows = 0
    for cell in np.flatnonzero(kept).tolist():
        total = int(kept[cell])
        for start in range(0, total, PART_ROWS):
            pieces.append((cell, start, min(start + PART_ROWS, total), total))
            rows += pieces[-1][2] - start
            if rows >= PART_ROWS:
                yield pieces
                pieces, rows = [], 0
    if pieces:
        yield pieces


def _table(plan: Plan, ids: Any, pieces: list[Piece], size_type: pa.DataType) -> pa.Table:
    parts = [
        plan.replicate_counter(cell).rows(start, stop, kept)._asdict() for cell, start, stop, kept in pieces
    ]
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    cells = np.repeat(np.arange(len(pieces)), [stop - start for _, start, stop, _ in pieces])
    columns |= {
        "cell": words(cells, ids[[piece[0] for piece in pieces]]),
        "truth": words(columns["truth"], TRUTHS),
    }
    return as_table(columns, with_size_type("draws", size_type), cells.size)

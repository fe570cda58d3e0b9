"""Tallies saved as a run goes, so that the next run draws only what is missing.

A checkpoint is a Parquet file with a row for each of some cells: its `key`, the replicates `drawn`, and its
`tallies`, those under H0 first. The file's name starts with a checksum of all its bytes, as Parquet's own
cover only the pages. So a damaged checkpoint is noticed, and costs only its own cells.
"""

import logging
import uuid
import zlib
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from simlab.numerics.arrays import Floats, Integers, Names
from simlab.results.files import atomically, copy_to_memory, open_parquet

logger = logging.getLogger("simlab")

# Not ".parquet", so that a search of the results folder for tables passes them by.
FINISHED, PARTIAL = ".tallies", ".partial.tallies"
TRUTHS = 2
Progress = dict[bytes, int]  # the replicates drawn, for each cell's key


class SavedState(NamedTuple):
    """Where a cell's tallies after `drawn` replicates are."""

    drawn: int
    path: Path
    row: int


class SavedWork:
    """The checkpoints in a folder that carry `tag` in their names. Those with another tag are left alone."""

    def __init__(self, folder: Path, tag: str) -> None:
        self.folder, self.tag = folder, tag
        folder.mkdir(exist_ok=True)
        self._states: dict[bytes, list[SavedState]] = defaultdict(list)
        self._partial: dict[Path, Progress] = {}  # for each, the cells that later work has yet to pass
        self._earlier = set(folder.glob(f"*-{tag}*{FINISHED}"))
        self._reused: Progress = {}  # the most that each cell took from earlier runs
        for path in sorted(self._earlier):
            if (table := _read(path, ["key", "drawn"])) is not None:
                self._remember(path, table["key"].to_pylist(), table["drawn"].to_pylist())

    @property
    def reused_replicates(self) -> int:
        """How many replicates this run has taken from earlier ones."""
        return sum(self._reused.values())

    def restore(self, keys: Names, targets: Integers, drawn: Integers, tallies: Floats) -> None:
        """Move each cell on to its furthest saved state that does not pass its target.

        `drawn` and `tallies` [cell, truth, column] are overwritten.
        """
        for path, states in self._furthest_states(keys, targets, drawn).items():
            if (table := _read(path, ["tallies"])) is None:
                continue
            saved = table["tallies"].combine_chunks().flatten().to_numpy().reshape(len(table), TRUTHS, -1)
            cells, rows = list(states), [state.row for state in states.values()]
            width = min(saved.shape[2], tallies.shape[2])  # a batch is as wide as its cell with most looks
            tallies[cells, :, :width] = saved[rows, :, :width]
            drawn[cells] = [state.drawn for state in states.values()]
            if path in self._earlier:
                for key, state in zip(keys[cells].tolist(), states.values(), strict=True):
                    self._reused[key] = max(state.drawn, self._reused.get(key, 0))

    def save(self, keys: Names, drawn: Integers, tallies: Floats, finished: bool) -> None:
        """Write a checkpoint. One that is not `finished` is deleted once later ones have passed it."""
        key_list, counts = keys.tolist(), drawn.tolist()
        content = _encode(key_list, drawn, tallies)
        name = f"{_checksum(content)}{uuid.uuid4().hex[:8]}-{self.tag}{FINISHED if finished else PARTIAL}"
        with atomically(self.folder / name, self.folder.parent) as draft:
            draft.write_bytes(content)
        self._drop_superseded(dict(zip(key_list, counts, strict=True)))
        self._remember(self.folder / name, key_list, counts)

    def _furthest_states(
        self, keys: Names, targets: Integers, drawn: Integers
    ) -> dict[Path, dict[int, SavedState]]:
        """The best state of each cell that can move on, grouped by checkpoint."""
        found: dict[Path, dict[int, SavedState]] = defaultdict(dict)
        for cell, key in enumerate(keys.tolist() if self._states else ()):
            states = self._states.get(key, ())
            if usable := [state for state in states if drawn[cell] < state.drawn <= targets[cell]]:
                furthest = max(usable)
                found[furthest.path][cell] = furthest
        return found

    def _remember(self, path: Path, keys: list[bytes], counts: list[int]) -> None:
        for row, (key, drawn) in enumerate(zip(keys, counts, strict=True)):
            self._states[key].append(SavedState(drawn, path, row))
        if path.name.endswith(PARTIAL):
            self._partial[path] = dict(zip(keys, counts, strict=True))

    def _drop_superseded(self, reached: Progress) -> None:
        """Delete the partial checkpoints whose every cell has now been saved at least as far on."""
        for path, waiting in list(self._partial.items()):
            for key in waiting.keys() & reached.keys():
                if reached[key] >= waiting[key]:
                    del waiting[key]
                    self._states[key] = [state for state in self._states[key] if state.path != path]
            if not waiting:
                del self._partial[path]
                path.unlink(missing_ok=True)


def _checksum(content: pa.Buffer) -> str:
    return f"{zlib.crc32(content):08x}"


def _encode(keys: list[bytes], drawn: Integers, tallies: Floats) -> pa.Buffer:
    """The bytes of a checkpoint."""
    rows = pa.FixedSizeListArray.from_arrays(pa.array(tallies.ravel()), tallies[0].size)
    table = pa.table({"key": pa.array(keys, pa.binary()), "drawn": drawn, "tallies": rows})
    stream = pa.BufferOutputStream()
    pq.write_table(table, stream, compression="zstd", use_dictionary=False, write_statistics=False)
    return stream.getvalue()


def _read(path: Path, columns: list[str]) -> pa.Table | None:
    """Some columns of a checkpoint; None if it has gone. One that is damaged is deleted."""
    if not path.exists():
        return None
    content = copy_to_memory(path)
    if not path.name.startswith(_checksum(content)):
        logger.warning("%s was damaged; its replicates will be drawn again.", path)
        path.unlink()
        return None
    with open_parquet(content) as file:
        return file.read(columns, use_threads=False)

"""Tallies saved as a run goes, so that the next run draws only what is missing.

A part holds some cells' tallies after so many replicates. Its name carries a checksum, so a
damaged part is noticed and costs only its own cells.
"""

import logging
import uuid
import zlib
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from simlab.results.files import atomically

logger = logging.getLogger("simlab")
_CODEC = pa.Codec("zstd", 1)
_HEADER = np.dtype([("key", "S16"), ("drawn", "<i8")])


class SavedWork:
    """The parts in a folder that carry `tag` in their names. Those with another tag are left alone."""

    def __init__(self, folder: Path, tag: str) -> None:
        self.folder, self.tag = folder, tag
        folder.mkdir(exist_ok=True)
        self._index: dict[bytes, list[tuple[int, Path, int]]] = defaultdict(list)
        self._partial: dict[Path, Any] = {}  # the headers of parts that later work will supersede
        self._earlier = set(folder.glob(f"*-{tag}*.part"))
        self._reused: dict[bytes, int] = {}  # for each key, the most replicates taken from earlier runs
        for path in sorted(self._earlier):
            if (part := self._read(path)) is not None:
                self._remember(path, part[0])

    @property
    def reused_replicates(self) -> int:
        return sum(self._reused.values())

    def _read(self, path: Path) -> tuple[Any, Any, bytes] | None:
        content = path.read_bytes() if path.exists() else b""
        if f"{zlib.crc32(content):08x}" != path.name[:8]:
            if path.exists():
                logger.warning("%s was damaged; its replicates will be drawn again.", path)
                path.unlink()
            return None
        shape = np.frombuffer(content, "<i8", 3)
        header = np.frombuffer(content, _HEADER, int(shape[0]), shape.nbytes)
        return header.copy(), shape, content[shape.nbytes + header.nbytes :]

    def _remember(self, path: Path, header: Any) -> None:
        for row, (key, drawn) in enumerate(header.tolist()):
            self._index[key].append((drawn, path, row))
        if path.name.endswith(".partial.part"):
            self._partial[path] = header

    def restore(self, keys: Any, targets: Any, drawn: Any, tallies: Any) -> None:
        """Move each cell on to its furthest saved state that does not pass its target."""
        wanted = defaultdict(list)
        for cell, key in enumerate(keys.tolist() if self._index else ()):
            if usable := [
                state for state in self._index.get(key, ()) if drawn[cell] < state[0] <= targets[cell]
            ]:
                _, path, row = max(usable)
                wanted[path].append((cell, row))
        for path, pairs in wanted.items():
            if (part := self._read(path)) is None:
                continue
            header, shape, packed = part
            saved = np.frombuffer(_CODEC.decompress(packed, 8 * int(shape.prod())), "<f8").reshape(shape)
            (cells, rows), width = np.array(pairs).T, min(shape[2], tallies.shape[2])
            tallies[cells, :, :width], drawn[cells] = saved[rows, :, :width], header["drawn"][rows]
            if path in self._earlier:
                for key, replicates in header[rows].tolist():
                    self._reused[key] = max(replicates, self._reused.get(key, 0))

    def save(self, keys: Any, drawn: Any, tallies: Any, finished: bool) -> None:
        header: Any = np.empty(len(keys), _HEADER)
        header["key"], header["drawn"] = keys, drawn
        packed = _CODEC.compress(tallies.astype("<f8").tobytes(), asbytes=True)
        content = np.array(tallies.shape, "<i8").tobytes() + header.tobytes() + packed
        name = f"{zlib.crc32(content):08x}{uuid.uuid4().hex[:8]}-{self.tag}"
        path = self.folder / (f"{name}.part" if finished else f"{name}.partial.part")
        with atomically(path, self.folder.parent) as draft:
            draft.write_bytes(content)
        self._drop_superseded(dict(header.tolist()))
        self._remember(path, header)

    def _drop_superseded(self, reached: dict[bytes, int]) -> None:
        for path, header in list(self._partial.items()):
            behind = np.array([reached.get(key, -1) >= drawn for key, drawn in header.tolist()])
            self._partial[path] = header[~behind]
            if behind.all():
                for key in header["key"].tolist():
                    self._index[key] = [state for state in self._index[key] if state[1] != path]
                del self._partial[path]
                path.unlink(missing_ok=True)

"""Random streams in which a replicate's draws depend on the stream's key and its number alone.

Any set of replicates can therefore be drawn by itself, in any order, on any worker.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from hashlib import blake2b

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simlab.sampling import direct, paths, rejection

Floats = NDArray[np.float64]

# Freeing one large block raises glibc's threshold for handing memory back to the system.
# Otherwise every chunk's arrays are unmapped and faulted in again, which doubles the run time.
np.empty(30 << 20, np.uint8)


class Stream:
    """Variates for some replicates, one column each. Every call draws fresh ones."""

    # Models reach the compiled code through a stream, so that evidence never imports Numba.
    add_errors = staticmethod(paths.add_errors)
    walk_means = staticmethod(paths.walk_means)
    studentise = staticmethod(paths.studentise)

    def __init__(self, key: bytes, replicates: range | NDArray[np.int64], replaying: bool = False) -> None:
        self.key = key
        self.replaying = replaying  # an error in a user's model is then raised, not counted
        self.replicates = replicates
        self.size = len(replicates)
        self._calls = 0

    @cached_property
    def ids(self) -> NDArray[np.int64]:
        if isinstance(self.replicates, range):
            return np.arange(self.replicates.start, self.replicates.stop)
        return self.replicates

    def fork(self, label: str | int, columns: NDArray[np.intp] | None = None) -> Stream:
        """An independent stream, for all of these replicates or some."""
        replicates = self.replicates
        if columns is not None:
            replicates = columns + replicates.start if isinstance(replicates, range) else replicates[columns]
        return Stream(self.key + f"/{label}".encode(), replicates, self.replaying)

    def of(self, replicates: NDArray[np.int64]) -> Stream:
        """The same stream for other replicates."""
        return Stream(self.key, replicates, self.replaying)

    def generators(self) -> Callable[[int], np.random.Generator]:
        """For users' samplers: one NumPy generator, which each call moves to a part of its own."""
        bits = np.random.Philox(key=self.next_seed() % 2**64)
        generator, state = np.random.Generator(bits), bits.state

        def move_to(part: int) -> np.random.Generator:
            state["state"]["counter"][2] = part
            bits.state = state
            return generator

        return move_to

    def next_seed(self) -> int:
        self._calls += 1
        digest = blake2b(b"%s#%d" % (self.key, self._calls), digest_size=8).digest()
        return int.from_bytes(digest, "little", signed=True)

    def uniform(self) -> Floats:
        return self.uniforms(1).ravel()

    def uniforms(self, rows: int) -> Floats:
        out = np.empty((rows, self.size))
        direct.fill_uniform(self.next_seed(), self.ids, out)
        return out

    def normal(self, loc: float | Floats = 0.0, scale: float = 1.0) -> Floats:
        if isinstance(loc, np.ndarray) or not isinstance(self.replicates, range):
            return loc + scale * self.normals(1).ravel()
        first_pair, skipped = divmod(self.replicates.start, 2)
        out = np.empty((skipped + self.size + 1) // 2 * 2)
        direct.fill_normal_run(self.next_seed(), first_pair, float(loc), float(scale), out)
        return out[skipped : skipped + self.size]

    def normals(self, rows: int) -> Floats:
        out = np.empty((rows + rows % 2, self.size))
        direct.fill_normal_rows(self.next_seed(), self.ids, out)
        return out[:rows]

    def gamma(self, shapes: ArrayLike) -> Floats:
        """One row for each shape."""
        rows, out = self._rows(shapes)
        rejection.fill_gamma(self.next_seed(), self.ids, rows, out)
        return out

    def binomial(self, trials: ArrayLike, chances: Floats) -> Floats:
        """One row for each number of trials."""
        rows, out = self._rows(trials)
        rejection.fill_binomial(self.next_seed(), self.ids, rows, chances, out)
        return out

    def poisson(self, exposures: ArrayLike, rates: Floats) -> Floats:
        """One row for each exposure."""
        rows, out = self._rows(exposures)
        rejection.fill_poisson(self.next_seed(), self.ids, rows, rates, out)
        return out

    def _rows(self, values: ArrayLike) -> tuple[Floats, Floats]:
        rows = np.array(values, dtype=float, ndmin=1)
        return rows, np.empty((rows.size, self.size))

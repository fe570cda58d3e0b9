"""Random streams in which a replicate's draws depend on the stream's key and its number alone.

Any set of replicates can therefore be drawn by itself, in any order, on any worker.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from hashlib import blake2b

import numpy as np
from numpy.typing import ArrayLike

from simlab.sampling import direct, inversion, paths, rejection
from simlab.sampling.arrays import Floats, Integers

# Freeing one large block raises glibc's threshold for handing memory back to the system.
# Otherwise every chunk's arrays are unmapped and faulted in again, which doubles the run time.
np.empty(30 << 20, np.uint8)

LARGE_SHAPE = 5.0  # from here up, the squeeze settles 98% of gamma variates


class Stream:
    """Variates for some replicates, one column each. Every call draws fresh ones.

    A model is handed a stream, and takes all its randomness from it. A variate depends on the key, on
    how many calls came before, and on its replicate's number. So that results do not depend on how
    replicates are grouped, make the same calls in the same order whichever replicates the stream has,
    and use `fork` for draws that only some of them need.

    Parameters
    ----------
    key
        Names the stream. Streams with different keys are independent.
    replicates
        The numbers of the replicates.
    replaying
        Whether a failed replicate is being run again, so that its error is raised and not counted.

    Attributes
    ----------
    size
        The number of replicates, and so the length of the last axis of every result.
    """

    # Models reach the compiled code through a stream, so that evidence never imports Numba.
    add_errors = staticmethod(paths.add_errors)
    add_normal_errors = staticmethod(paths.add_normal_errors)
    walk_means = staticmethod(paths.walk_means)
    walk_to_exits = staticmethod(paths.walk_to_exits)
    studentise = staticmethod(paths.studentise)

    def __init__(self, key: bytes, replicates: range | Integers, replaying: bool = False) -> None:
        self.key = key
        self.replaying = replaying
        self.replicates = replicates
        self.size = len(replicates)
        self._calls = 0

    @cached_property
    def ids(self) -> Integers:
        """The replicates' numbers, as an array."""
        if isinstance(self.replicates, range):
            return np.arange(self.replicates.start, self.replicates.stop)
        return self.replicates

    def fork(self, label: str | int, columns: Integers | None = None) -> Stream:
        """An independent stream, for all of these replicates or some. It uses up no call of this one.

        Parameters
        ----------
        label
            Names the new stream. The same label gives the same variates again.
        columns
            The positions, in this stream, of the replicates to keep; by default, all.
        """
        replicates = self.replicates
        if columns is not None:
            replicates = columns + replicates.start if isinstance(replicates, range) else replicates[columns]
        return Stream(self.key + f"/{label}".encode(), replicates, self.replaying)

    def of(self, replicates: Integers) -> Stream:
        """The same stream, from its first call, for other replicates.

        Parameters
        ----------
        replicates
            Their numbers.
        """
        return Stream(self.key, replicates, self.replaying)

    def generators(self) -> Callable[[int], np.random.Generator]:
        """NumPy's generator, for distributions that a stream lacks.

        Returns a function from a whole number, such as a replicate's, to a generator whose draws depend on
        this stream and that number alone. It moves one generator about, so finish with each before the next.
        """
        bits = np.random.Philox(key=self.next_seed() % 2**64)
        generator, state = np.random.Generator(bits), bits.state

        def move_to(part: int) -> np.random.Generator:
            state["state"]["counter"][2] = part
            bits.state = state
            return generator

        return move_to

    def next_seed(self) -> int:
        """A signed 64-bit seed, which depends on the key and on how many calls came before."""
        self._calls += 1
        digest = blake2b(b"%s#%d" % (self.key, self._calls), digest_size=8).digest()
        return int.from_bytes(digest, "little", signed=True)

    def uniform(self) -> Floats:
        """One uniform number for each replicate, strictly between 0 and 1."""
        return self.uniforms(1).ravel()

    def uniforms(self, rows: int) -> Floats:
        """Uniform numbers strictly between 0 and 1, as an array [row, replicate].

        Parameters
        ----------
        rows
            How many each replicate gets.
        """
        out = np.empty((rows, self.size))
        direct.fill_uniform(self.next_seed(), self.ids, out)
        return out

    def normal(self, loc: float | Floats = 0.0, scale: float = 1.0) -> Floats:
        """One normal variate for each replicate.

        This is the fastest way to draw one, as neighbouring replicates share the work when `loc` is a number
        and the replicates are a range. Other cases give other values; `normals` gives the same in all.

        Parameters
        ----------
        loc
            The mean: one number, or one for each replicate.
        scale
            The standard deviation.
        """
        if isinstance(loc, np.ndarray) or not isinstance(self.replicates, range):
            return loc + scale * self.normals(1).ravel()
        first_pair, skipped = divmod(self.replicates.start, 2)
        out = np.empty((skipped + self.size + 1) // 2 * 2)
        direct.fill_normal_run(self.next_seed(), first_pair, float(loc), float(scale), out)
        return out[skipped : skipped + self.size]

    def normal_run(self, loc: float, scale: float) -> direct.NormalRun:
        """The variates of `normal`, left for simlab's own kernels to draw as they count them.

        The replicates must be a range.

        Parameters
        ----------
        loc
            The mean.
        scale
            The standard deviation.
        """
        if not isinstance(self.replicates, range):
            raise TypeError("a run of normals needs a range of replicates")
        return direct.NormalRun(self.next_seed(), self.replicates.start, self.size, float(loc), float(scale))

    def normals(self, rows: int) -> Floats:
        """Standard normal variates, as an array [row, replicate].

        Parameters
        ----------
        rows
            How many each replicate gets.
        """
        out = np.empty((rows + rows % 2, self.size))
        direct.fill_normal_rows(self.next_seed(), self.ids, out)
        return out[:rows]

    def gamma(self, shapes: ArrayLike) -> Floats:
        """Gamma variates of scale 1, as an array [row, replicate].

        A chi-square with k degrees of freedom is ``2 * stream.gamma(k / 2)[0]``.

        Parameters
        ----------
        shapes
            The shape of each row; one number gives one row. A shape of 0 gives 0.
        """
        rows, out = self._rows(shapes)
        rejection.fill_gamma(self.next_seed(), self.ids, rows, out)
        return out

    def one_gamma(self, shape: float) -> Floats:
        """One gamma variate of scale 1 for each replicate.

        It is faster than `gamma` for a large shape, as it starts from `normal`, whose values it depends on.

        Parameters
        ----------
        shape
            The shape of them all.
        """
        if shape < LARGE_SHAPE:
            return self.gamma(shape).ravel()
        out = self.normal()
        rejection.gamma_from_normals(self.next_seed(), self.ids, float(shape), out)
        return out

    def binomial(self, trials: ArrayLike, chances: Floats) -> Floats:
        """Numbers of successes, as an array [row, replicate] of floats.

        Parameters
        ----------
        trials
            The number of trials in each row; one number gives one row.
        chances
            The probability of success: an array of floats, with one for each replicate.
        """
        rows, out = self._rows(trials)
        rejection.fill_binomial(self.next_seed(), self.ids, rows, chances, out)
        return out

    def one_binomial(self, trials: float, chance: float) -> Floats:
        """One number of successes for each replicate, as a float.

        It is faster than `binomial` for many replicates, as they share a table of the cdf.

        Parameters
        ----------
        trials
            The number of trials of them all.
        chance
            The probability of success of them all.
        """
        variance = trials * chance * (1 - chance)
        if not (trials >= 0 and 0 <= chance <= 1 and variance <= inversion.MAX_VARIANCE):
            return self.binomial(trials, np.full(self.size, float(chance))).ravel()
        out = self.uniform()
        inversion.binomial_from_uniforms(float(trials), float(chance), out)
        return out

    def poisson(self, exposures: ArrayLike, rates: Floats) -> Floats:
        """Poisson counts of mean exposure x rate, as an array [row, replicate] of floats.

        Parameters
        ----------
        exposures
            The exposure of each row; one number gives one row.
        rates
            The events per unit of exposure: an array of floats, with one for each replicate.
        """
        rows, out = self._rows(exposures)
        rejection.fill_poisson(self.next_seed(), self.ids, rows, rates, out)
        return out

    def _rows(self, values: ArrayLike) -> tuple[Floats, Floats]:
        """A parameter for each row, and an empty array for the rows' variates."""
        rows = np.array(values, dtype=float, ndmin=1)
        return rows, np.empty((rows.size, self.size))

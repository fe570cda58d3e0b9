"""The generator that a plugin's sampler gets, started afresh for each study or vectorised batch."""

from __future__ import annotations

import ctypes
from typing import TYPE_CHECKING

import numpy as np
from numpy.random.bit_generator import ISeedSequence
from numpy.typing import DTypeLike, NDArray

from simlab.errors import SimlabError
from simlab.numerics.arrays import Integers

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

Words = NDArray[np.uint64]
STATE_WORDS = 5  # SFC64's three random words, its counter, and the unused half of its last output
COUNTER = 3


class _NoSeed(ISeedSequence):
    """A seed that cannot spawn: the children of `rng.spawn` would not follow a study's state."""

    def generate_state(self, n_words: int, dtype: DTypeLike = np.uint32) -> NDArray[np.uint32 | np.uint64]:
        return np.zeros(n_words, dtype)


class Source:
    """NumPy's SFC64 generator, with its state as an array.

    Writing a row of `starting_states` to `state` restarts `rng`. Compiled code can do that too, and in
    Python it is ten times as fast as NumPy's own setter.
    """

    def __init__(self) -> None:
        bits = np.random.SFC64(_NoSeed())  # type: ignore[arg-type]
        self.rng = np.random.Generator(bits)
        memory = (ctypes.c_uint64 * STATE_WORDS).from_address(bits.ctypes.state_address)
        self.state: Words = np.ctypeslib.as_array(memory)
        known = np.arange(1, 5, dtype=np.uint64)
        bits.state = {"bit_generator": "SFC64", "state": {"state": known}, "has_uint32": 1, "uinteger": 1}
        if self.state.tolist() != [1, 2, 3, 4, 2**32 + 1]:
            raise SimlabError(f"NumPy {np.__version__} keeps a generator's state where simlab cannot set it")

    @property
    def numbers_drawn(self) -> int:
        """How many random words `rng` has given since it was restarted."""
        return int(self.state[COUNTER])


def starting_states(stream: Stream, numbers: Integers) -> Words:
    """A state [number, word] for each of these numbers, which depends on it and on the stream alone.

    Each random word is that number's output of its own SplitMix64 (Steele, Lea and Flood, 2014).
    """
    seeds = np.array([stream.next_seed() for _ in range(COUNTER)]).view(np.uint64)
    words = seeds[:, None] + numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        words ^= words >> np.uint64(shift)
        words *= np.uint64(factor)
    words ^= words >> np.uint64(31)
    states = np.zeros((numbers.size, STATE_WORDS), np.uint64)
    states[:, :COUNTER] = words.T
    return states

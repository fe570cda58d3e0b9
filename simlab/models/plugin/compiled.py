"""Calling two functions that Numba has compiled from a loop that is compiled too, without the GIL."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple
from weakref import WeakSet

import numba
import numpy as np

from simlab.models.plugin.functions import Plugin, Values
from simlab.models.plugin.generators import Words
from simlab.models.plugin.kernels import Kernels, given, kernels_for, typed_call
from simlab.models.plugin.loops import Look, Loop, UnsupportedError
from simlab.numerics.arrays import Floats, Integers

_uncompilable: WeakSet[object] = WeakSet()  # loops that failed to compile, which is slow to find out again


class Held(NamedTuple):
    """The data of some studies."""

    data: object  # a Numba list
    slots: Integers  # each study's place in it, or -1 if its sampler raised


class CompiledLoop(Loop[Held]):
    """It gives what `PlainLoop` gives, or raises `UnsupportedError` so that `PlainLoop` can take over."""

    def __init__(self, plugin: Plugin, names: Sequence[str], replaying: bool) -> None:
        super().__init__(plugin, names, replaying)
        self._kernels: dict[tuple[type, ...], Kernels] = {}

    def sweep(
        self, cell: Values, states: Words, thetas: Floats, has_looks: bool, looks: Sequence[Look]
    ) -> Floats:
        if has_looks or len(looks) > 1:
            return super().sweep(cell, states, thetas, has_looks, looks)
        loop, outputs = self.kernels_of(cell).draw_and_analyse, self._failures(thetas.size)
        for_sample = given(self.plugin.sample_arguments, cell)
        for_analyse = given(self.plugin.analyse_arguments, looks[0].cell)
        with _compiling(loop):
            _require(
                loop(self.source.rng, self.source.state, states, thetas, for_sample, for_analyse, outputs)
            )
        return outputs[None]

    def draw(self, cell: Values, states: Words, thetas: Floats, has_looks: bool) -> Held:
        loop, slots = self.kernels_of(cell).draw, np.full(thetas.size, -1)
        for_sample, n = given(self.plugin.sample_arguments, cell), cell["n"] if has_looks else 0
        with _compiling(loop):
            data, is_regular = loop(self.source.rng, self.source.state, states, thetas, for_sample, n, slots)
        _require(is_regular)
        return Held(data, slots)

    def analyse(self, drawn: Held, studies: Integers, look: Look) -> Floats:
        loop, outputs = self.kernels_of(look.cell).analyse_held, self._failures(studies.size)
        for_analyse = given(self.plugin.analyse_arguments, look.cell)
        with _compiling(loop):
            _require(loop(drawn.data, drawn.slots[studies], for_analyse, look.first or 0, outputs))
        return outputs

    def kernels_of(self, cell: Values) -> Kernels:
        """The loops for the types of a cell's values: a parameter may be an int or a float."""
        key, plugin = tuple(map(type, cell.values())), self.plugin
        if key not in self._kernels:
            supplied = {"rng": numba.typeof(self.source.rng), "theta": numba.float64}
            try:
                sample = typed_call(self.functions.sample, plugin.sample_arguments, cell, **supplied)
                analyse = typed_call(
                    self.functions.analyse, plugin.analyse_arguments, cell, data=sample.returns
                )
                self._kernels[key] = kernels_for(sample, analyse, tuple(self.names))
            except Exception as error:  # compiling can raise anything
                raise UnsupportedError from error
        return self._kernels[key]


def can_share_threads(plugin: Plugin, cell: Values, names: Sequence[str]) -> bool:
    """Whether several threads can run a compiled plugin's loop at once."""
    loop = CompiledLoop(plugin, names, replaying=False)
    try:
        loop.kernels_of(cell)
    except UnsupportedError:
        return False
    try:
        return bool(numba.threading_layer() != "workqueue")  # which aborts if two threads enter a `prange`
    except ValueError:  # nothing has been compiled with `parallel=True`
        return True


def _require(is_regular: bool) -> None:
    if not is_regular:
        raise UnsupportedError


@contextmanager
def _compiling(loop: object) -> Iterator[None]:
    """A loop catches the user's exceptions, so any that leaves it is the compiler's."""
    _require(loop not in _uncompilable)
    try:
        yield
    except UnsupportedError:
        raise
    except Exception as error:
        _uncompilable.add(loop)
        raise UnsupportedError from error

"""Calling a plugin's two functions from Python: for one study at a time, or for a vectorised batch."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from simlab.errors import InputError
from simlab.models.plugin.data import check_observations, copy_of
from simlab.models.plugin.functions import Plugin, Values
from simlab.models.plugin.generators import Source, Words
from simlab.models.plugin.outputs import as_column, as_table
from simlab.numerics.arrays import Floats, Integers

Drawn = TypeVar("Drawn")
FAILED = object()  # in place of the data of a study whose sampler raised


class Look(NamedTuple):
    """One analysis of the data."""

    cell: Values  # its `n` is the look's
    first: int | None  # how many observations it gets; None for the data as they are
    is_last: bool  # nothing reads the data afterwards, so they need no copy


class Loop(ABC, Generic[Drawn]):
    """A way to call the functions for a group of studies. An exception fails a study, unless `replaying`."""

    def __init__(self, plugin: Plugin, names: Sequence[str], replaying: bool) -> None:
        self.plugin = plugin
        self.functions = plugin.code.open()
        self.names = names
        self.replaying = replaying
        self.source = Source()

    @abstractmethod
    def draw(self, cell: Values, states: Words, thetas: Floats, has_looks: bool) -> Drawn:
        """The data of some studies, each (or each batch) drawn from its own state of the generator."""

    @abstractmethod
    def analyse(self, drawn: Drawn, studies: Integers, look: Look) -> Floats:
        """The outputs [output, study] of the studies at these positions; NaN for those that fail."""

    def _failures(self, studies: Integers) -> Floats:
        return np.full((len(self.names), studies.size), np.nan)

    def _pass_on(self, error: Exception) -> None:
        if self.replaying or isinstance(error, InputError):
            raise error

    def _sample(self, cell: Values, states: Words, thetas: Sequence[object], has_looks: bool) -> list[object]:
        arguments = self.plugin.sample_arguments
        sample = arguments.fix(self.functions.sample, {**cell, "rng": self.source.rng}, "theta")
        state, drawn = self.source.state, []
        for start, theta in zip(states, thetas, strict=True):
            state[...] = start
            try:
                drawn.append(sample(theta))
            except Exception as error:
                self._pass_on(error)
                drawn.append(FAILED)
        if has_looks:
            for data in drawn:
                if data is not FAILED:
                    check_observations(self.plugin.name, data, int(cell["n"]))
        return drawn

    def _analysis(self, look: Look) -> Callable[[object], object]:
        analyse = self.plugin.analyse_arguments.fix(self.functions.analyse, look.cell, "data")
        if look.is_last and look.first is None:
            return analyse
        first = look.first
        return lambda data: analyse(copy_of(data, first))


class PlainLoop(Loop[list[object]]):
    """One call for each study."""

    def draw(self, cell: Values, states: Words, thetas: Floats, has_looks: bool) -> list[object]:
        return self._sample(cell, states, list(thetas), has_looks)

    def analyse(self, drawn: list[object], studies: Integers, look: Look) -> Floats:
        analyse, results, places = self._analysis(look), [], []
        for place, study in enumerate(studies.tolist()):
            data = drawn[study]
            if data is FAILED:
                continue
            try:
                result = analyse(data)
            except Exception as error:
                self._pass_on(error)
                continue
            results.append(_snapshot(result))
            places.append(place)
        outputs = self._failures(studies)
        if results:
            outputs[:, places] = as_table(self.plugin.name, results, self.names)
        return outputs


def _snapshot(result: object) -> object:
    """An analysis may fill and return the same dictionary every time."""
    return result if isinstance(result, tuple) or not hasattr(result, "items") else dict(result.items())


class Batch(NamedTuple):
    data: object
    length: int


class VectorisedLoop(Loop[Batch]):
    """One call for a whole batch, stopped studies included: only the user knows which axis holds them."""

    def draw(self, cell: Values, states: Words, thetas: Floats, has_looks: bool) -> Batch:
        (data,) = self._sample(cell, states, [thetas.copy()], has_looks)
        return Batch(data, thetas.size)

    def analyse(self, drawn: Batch, studies: Integers, look: Look) -> Floats:
        if drawn.data is FAILED:
            return self._failures(studies)
        try:
            result = self._analysis(look)(drawn.data)
        except Exception as error:
            self._pass_on(error)
            return self._failures(studies)
        return as_column(self.plugin.name, result, self.names, drawn.length)[:, studies]

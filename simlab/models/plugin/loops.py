"""Calling a plugin's two functions from Python: for one study at a time, or for a vectorised batch."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from simlab.errors import InputError
from simlab.models.plugin.data import check_observations, copy_of
from simlab.models.plugin.functions import Plugin, Values
from simlab.models.plugin.generators import Source, Words
from simlab.models.plugin.outputs import as_column, as_table
from simlab.numerics.arrays import Floats, Integers, floats

Drawn = TypeVar("Drawn")
MAPPINGS = (dict, Mapping)  # the first is much the quicker to test for
FAILED = object()  # in place of the data of a study whose sampler raised


class UnsupportedError(Exception):
    """The functions take or return something that only Python can pass on."""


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

    def sweep(
        self, cell: Values, states: Words, thetas: Floats, has_looks: bool, looks: Sequence[Look]
    ) -> Floats:
        """Draw some studies, and give the outputs [look, output, study] of them all at each look."""
        drawn, everyone = self.draw(cell, states, thetas, has_looks), np.arange(thetas.size)
        return np.array([self.analyse(drawn, everyone, look) for look in looks])

    def _failures(self, studies: int) -> Floats:
        return np.full((len(self.names), studies), np.nan)

    def _pass_on(self, error: Exception) -> None:
        if self.replaying or isinstance(error, InputError):
            raise error

    def _samples(
        self, cell: Values, states: Words, thetas: Sequence[object], has_looks: bool
    ) -> Iterator[object]:
        """The data from each state. A sampler may fill the same array again when the next is asked for."""
        arguments = self.plugin.sample_arguments
        sample = arguments.fix(self.functions.sample, {**cell, "rng": self.source.rng}, "theta")
        state, n = self.source.state, int(cell["n"])
        for start, theta in zip(states, thetas, strict=True):
            state[...] = start
            try:
                data = sample(theta)
            except Exception as error:
                self._pass_on(error)
                yield FAILED
                continue
            if has_looks:
                check_observations(self.plugin.name, data, n)
            yield data

    def _analysis(self, look: Look) -> Callable[[object], object]:
        analyse = self.plugin.analyse_arguments.fix(self.functions.analyse, look.cell, "data")
        if look.is_last and look.first is None:
            return analyse
        first = look.first
        return lambda data: analyse(copy_of(data, first))


class PlainLoop(Loop[list[object]]):
    """One call for each study."""

    def draw(self, cell: Values, states: Words, thetas: Floats, has_looks: bool) -> list[object]:
        samples = self._samples(cell, states, list(thetas), has_looks)
        return [data if data is FAILED else copy_of(data, None) for data in samples]

    def analyse(self, drawn: list[object], studies: Integers, look: Look) -> Floats:
        return floats(self._analyse_each((drawn[study] for study in studies.tolist()), [look])[0])

    def sweep(
        self, cell: Values, states: Words, thetas: Floats, has_looks: bool, looks: Sequence[Look]
    ) -> Floats:
        return self._analyse_each(self._samples(cell, states, list(thetas), has_looks), looks)

    def _analyse_each(self, samples: Iterable[object], looks: Sequence[Look]) -> Floats:
        """The outputs [look, output, study]. A study has all its analyses before the next is taken."""
        analyses = [self._analysis(look) for look in looks]
        results: list[object] = []
        for data in samples:
            for analyse in analyses:
                try:
                    result = FAILED if data is FAILED else analyse(data)
                except Exception as error:
                    self._pass_on(error)
                    result = FAILED
                results.append(result if isinstance(result, tuple) else _snapshot(result))
        succeeded = [result for result in results if result is not FAILED]
        outputs = self._failures(len(results))
        if succeeded:
            has_result = np.array([result is not FAILED for result in results])
            outputs[:, has_result] = as_table(self.plugin.name, succeeded, self.names)
        return outputs.reshape(len(self.names), -1, len(looks)).transpose(2, 0, 1)


def _snapshot(result: object) -> object:
    """An analysis may fill and return the same dictionary every time."""
    return {**result} if isinstance(result, MAPPINGS) else result


class Batch(NamedTuple):
    data: object
    length: int


class VectorisedLoop(Loop[Batch]):
    """One call for a whole batch, stopped studies included: only the user knows which axis holds them."""

    def draw(self, cell: Values, states: Words, thetas: Floats, has_looks: bool) -> Batch:
        (data,) = self._samples(cell, states, [thetas.copy()], has_looks)
        return Batch(data, thetas.size)

    def analyse(self, drawn: Batch, studies: Integers, look: Look) -> Floats:
        if drawn.data is FAILED:
            return self._failures(studies.size)
        try:
            result = self._analysis(look)(drawn.data)
        except Exception as error:
            self._pass_on(error)
            return self._failures(studies.size)
        return as_column(self.plugin.name, result, self.names, drawn.length).take(studies, axis=1)

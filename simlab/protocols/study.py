"""One cell's studies, replicate by replicate: to a fixed size or a stop, alone or the best of several."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from simlab.decisions.analyst import Analyst
from simlab.decisions.judge import Judge
from simlab.decisions.rules import REJECT
from simlab.distributions.base import Distribution
from simlab.distributions.families import Point
from simlab.models.plugin import BATCH, P_VALUE, PluginModel
from simlab.numerics.batch import Index, Real
from simlab.protocols.design import World
from simlab.protocols.strata import strata
from simlab.sampling import tally
from simlab.sampling.stream import Stream


class Outcomes(NamedTuple):
    """How some replicates ended. `truth` and `look` are one number if all have the same."""

    stream: Stream
    truth: Real
    theta: Real
    look: Real
    x: Real
    any_null_rejected: Real = None
    second_look: Real = None  # of an identical second study
    second_x: Real = None

    def take(self, places: Index) -> "Outcomes":
        parts = (value[..., places] if np.ndim(value) else value for value in self[1:])
        return Outcomes(self.stream.of(self.stream.ids[places]), *parts)


def _slabs(looks: int) -> Iterator[slice]:
    """Looks are drawn a few at a time: more of them later on, when studies stop more rarely."""
    start, length = 0, 1
    while start < looks:
        yield slice(start, min(start + length, looks))
        start += length
        length = 4 if start == 1 else min(max(start // 12 * 2, 8), 32)


class Study:
    def __init__(self, world: World, judge: Judge, key: bytes, twice: bool) -> None:
        self.world, self.judge, self.key, self.twice = world, judge, key, twice
        # Longer chunks spread Python's cost; noise and looks hold many rows for each replicate.
        self.chunk = 16384 if world.noise else 65536 if world.looks else 131072
        if world.looks:
            model = judge.analyst.model
            sizes = np.array(np.broadcast_arrays(*model.sizes), float).reshape(len(model.sizes), -1)
            steps = np.diff(sizes, prepend=0)
            self.slabs = [(slab, model.take(slab), steps[:, slab].copy()) for slab in _slabs(steps.shape[1])]

    def outcomes(
        self, start: int, stop: int, with_theta: bool, replaying: bool = False
    ) -> Iterator[Outcomes]:
        if not self.twice:
            yield from self._once(start, stop, with_theta, replaying)
            return
        # A user's vectorised sampler must see the thetas of a whole batch, wherever the run was split.
        model = self.world.model
        unit = 2 * BATCH if isinstance(model, PluginModel) and model.plugin.vectorised else 1
        for first in self._once(start // unit * unit, -(-stop // unit) * unit, True, replaying):
            _, look, x = self.run(first.stream.fork("replication"), Point(loc=first.theta), False)
            if (failed := self.failed(x)) is not None:
                first.x[P_VALUE, failed] = np.nan
            both = first._replace(second_look=look, second_x=x)
            if unit > 1:
                both = both.take(np.flatnonzero((self.numbers(both) >= start) & (self.numbers(both) < stop)))
            if both.stream.size:
                yield both

    def numbers(self, outcomes: Outcomes) -> Real:
        """The replicates' numbers within their cell."""
        return outcomes.stream.ids if self.world.best_of > 1 else 2 * outcomes.stream.ids + outcomes.truth

    def _once(self, start: int, stop: int, with_theta: bool, replaying: bool) -> Iterator[Outcomes]:
        world = self.world
        if world.best_of > 1:
            for at in range(start, stop, self.chunk):
                yield self._best(
                    Stream(self.key, range(at, min(at + self.chunk, stop)), replaying), with_theta
                )
            return
        for truth, stream in strata(self.key, start, stop, self.chunk, replaying):
            yield Outcomes(
                stream, truth, *self.run(stream, world.effect if truth else world.null, with_theta)
            )

    def run(self, stream: Stream, theta: Distribution, with_theta: bool) -> tuple[Real, Real, Real]:
        """theta, the last look and x there, for one study in each replicate."""
        model, noise, looks = self.world.model, self.world.noise, self.world.looks
        if looks is None:
            x, drawn = model.draw(stream, theta, noise, with_theta)
            return drawn, 0, x
        state = model.start(stream, theta, noise)
        drawn, running = state[0], np.arange(stream.size)
        last_look = np.empty(stream.size, np.intp)
        last_x = np.empty((1 if model.one_dimensional else 2, stream.size))
        for slab, model_there, steps in self.slabs:
            x = model_there.advance(stream.fork(slab.start, running), state, steps, noise)
            rows = self.judge.first_stop(looks.stop_on, looks.on_any_verdict, slab.start, x)
            if slab is self.slabs[-1][0]:
                rows = np.minimum(rows, steps.shape[1] - 1)
            x = x.reshape(len(last_x), -1, running.size)
            running, state = tally.retire(rows, slab.start, x, running, state, last_look, last_x)
            if not running.size:
                break
        return drawn, last_look, last_x[0] if model.one_dimensional else last_x

    def failed(self, x: Real) -> Real:
        """Which replicates of a user's model gave no result; None for the built-in models."""
        return np.isnan(x[P_VALUE]) if isinstance(self.world.model, PluginModel) else None

    def rejects(self, look: Real, x: Real) -> Real:
        if (failed := self.failed(x)) is not None:
            x = np.where(failed, 1.0, x)
        return self.judge.verdicts("frequentist", look, x, self.judge.score(look, x)) == REJECT

    def _best(self, stream: Stream, with_theta: bool) -> Outcomes:
        """The study with the smallest p-value; the first of equals. One failure fails the replicate."""
        world, analyst, size = self.world, self.judge.analyst, stream.size
        truths, thetas, looks = np.zeros(size, np.intp), np.zeros(size), np.zeros(size, np.intp)
        best, xs = np.full(size, -np.inf, complex if world.looks else float), None
        any_null_rejected = np.zeros(size, bool)
        for number in range(world.best_of):
            is_null = stream.fork(number).uniform() < world.drawn_lambda
            for truth, places in enumerate((is_null.nonzero()[0], (~is_null).nonzero()[0])):
                if not places.size:
                    continue
                part = stream.fork(f"{number}/H{truth}", places)
                theta, look, x = self.run(part, world.effect if truth else world.null, with_theta)
                if not truth:
                    any_null_rejected[places[self.rejects(look, x)]] = True
                merit = analyst.model.take(look).extremeness(x, analyst.alternative)
                if world.looks:  # complex numbers sort by real part first: p, unless it rounds to a tie
                    merit = 1j * merit - self.judge.evaluate(Analyst.raw_p_value, look, x)
                if (failed := self.failed(x)) is not None:
                    merit = np.where(failed, np.inf, merit)
                better = (merit > best[places]).nonzero()[0]
                xs, places = np.empty((*x.shape[:-1], size)) if xs is None else xs, places[better]
                best[places], truths[places], xs[..., places] = merit[better], truth, x[..., better]
                if world.looks:
                    looks[places] = look[better]
                if with_theta:
                    thetas[places] = theta[better]
        return Outcomes(stream, truths, thetas, looks if world.looks else 0, xs, any_null_rejected)

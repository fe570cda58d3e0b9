"""The goal's measures at trial values of the solved key, exactly or on fixed draws."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from simlab.evaluation.evaluate import evaluate
from simlab.evaluation.scheduler import RunContext
from simlab.measures.base import Measure
from simlab.measures.tallies import Sample
from simlab.numerics.arrays import Floats, Integers, Names, Real, Whole, floats
from simlab.parts import Capability
from simlab.protocols.design import Design
from simlab.spec.cells import CellBatch
from simlab.spec.goal import Bound, Goal
from simlab.verdicts import SCHOOLS

BATCH = 4096  # trials that are evaluated together
TINY, ROUNDING = 1e-300, 1e-16  # keep a value off 0, and a rate off 1
# Exact values this close, relatively, count as equal: a test at level 0.05 meets `type1_error <= 0.05`.
TIE = 1e-9
SEQUENTIAL_TIE = 1e-6  # with looks, exact values are integrals over many grids, and have fewer digits


class Reading(NamedTuple):
    """How well some trial values do. All but `value` are of the bound that is furthest from being met."""

    slack: Floats  # >= 0 where the goal is met, as a logit (or log); to minimise, minus the measure
    error: Floats  # of the slack
    z_score: Floats  # the slack in cautious standard errors
    value: Floats  # of the goal's first measure


def has_exact_values(cells: CellBatch, goal: Goal) -> bool:
    """Whether all the goal's measures are known without drawing, in these very cells."""
    measures = [measure for measure in cells.design.measures if measure.name in goal.measures]
    return all(cells.design.is_exact(measure) for measure in measures)


def with_values(cells: CellBatch, key: str, values: Floats) -> CellBatch:
    """The same cells, each with a key at its value."""
    return replace(CellBatch.read(cells.settings.with_value(key, values)), ids=cells.ids)


class Probe:
    """Reads a goal's measures in a batch of cells, at any values of the solved key.

    Parameters
    ----------
    cells
        The cells, at any valid value of the solved key.
    goal
        What to solve for.
    context
        Where the draws run and are saved.
    is_exact
        Whether to read exact values, which must then exist at every value that is tried.
    """

    def __init__(self, cells: CellBatch, goal: Goal, context: RunContext, is_exact: bool) -> None:
        self.cells, self.goal, self.context = cells, goal, context
        self.is_exact = is_exact
        self.has_looks = cells.design.protocol.stop_on is not None
        self.tie = SEQUENTIAL_TIE if is_exact and self.has_looks else TIE
        self.streams: Names = np.empty(0, "S1") if self.is_exact else cells.streams()
        self.is_size = cells.key(goal.solve).kind == "size"
        model = cells.design.world.model
        self.is_discrete = bool(model.step)  # its statistic is one count, so its measures move in steps
        noise = cells.design.world.noise
        can_jump = self.is_discrete or bool(noise and noise.has_ties)
        self.is_smooth = model.can(Capability.EXACT_LAW) and not can_jump  # its measures cannot jump

    @property
    def cost_grows(self) -> bool:
        """Whether a trial costs more, the larger the size that is solved for."""
        world, protocol = self.cells.design.world, self.cells.design.protocol
        sums_over_counts = self.is_exact and self.is_discrete and self.has_looks
        draws_raw_data = bool(world.noise) or world.model.runs_python
        return self.is_size and (protocol.looks_grow_with_n or sums_over_counts or draws_raw_data)

    def cells_at(self, index: Integers, values: Floats) -> CellBatch:
        """The cells `index`, each with the solved key at its value."""
        settings = self.cells.settings.take(index).with_value(self.goal.solve, values)
        return replace(CellBatch.read(settings), ids=self.cells.ids[index])

    def measure(self, name: str) -> Measure:
        """One of the goal's measures."""
        measure = self.cells.design.measure(name)
        assert measure
        return measure

    def sample(
        self, cells: CellBatch, index: Integers, replicates: Real, purpose: str, design: Design | None = None
    ) -> Sample:
        """The tallies of some trials, or their exact probabilities.

        Parameters
        ----------
        cells, index
            The trials, and the cell of the batch that each belongs to.
        replicates
            How many each draws.
        purpose
            Names the saved work. Every trial of a cell sees the same random numbers, but "check" has its own.
        design
            In place of the trials' own.
        """
        cells = replace(cells, design=self._lean(design or cells.design))
        if self.is_exact:
            exact = evaluate(cells, replicates=0, with_bins=False).exact
            assert exact
            return exact
        streams = np.char.add(b"check/" if purpose == "check" else b"search/", self.streams[index])
        purpose = repr((purpose, str(self.goal), np.unique(streams).tobytes().hex()))

        def drawn(cells: CellBatch, replicates: Real, streams: Names) -> Sample:
            return evaluate(
                cells, self.context, replicates=replicates, streams=streams, purpose=purpose, with_bins=False
            ).sample

        if not cells.design.counts_intervals:
            return drawn(cells, replicates, streams)
        # Cells of one stream would be counted on one set of draws, which is wrong if their worlds differ.
        plan, worlds = evaluate(cells, replicates=0).plan, cells.streams()
        tallies, counts = plan.layout.empty(len(cells)), np.broadcast_to(replicates, len(cells))
        for world in np.unique(worlds):
            own = np.flatnonzero(worlds == world)
            tallies[own] = drawn(cells.take(own), counts[own], streams[own]).tallies
        return plan.sample(tallies)

    def _lean(self, design: Design) -> Design:
        """The design without the measures, rules and verdicts that the goal ignores."""
        measures = tuple(map(self.measure, dict.fromkeys(self.goal.measures)))
        stop_on, rules = design.protocol.stop_on, design.rules
        needed = {stop_on, *(school for measure in measures for school in measure.schools)}
        tells_acceptance = bool(stop_on) or any(measure.tells_acceptance for measure in measures)
        for school in SCHOOLS:
            if school not in needed:
                rules = rules.without(school)
            elif not tells_acceptance:
                rules = rules.with_rule(school, rules.of(school).replace(seeks_acceptance=False))
        if not any(measure.checks_prior for measure in measures):
            rules = rules.replace(conflict=None)
        return design.replace(rules=rules, measures=measures)

    def replicates_needed(self, cell: int, value: float) -> float:
        """The replicates that meet the cell's `precision`, at this value of the solved key."""
        cells = self.cells_at(np.array([cell]), np.array([value]))
        streams = np.char.add(b"search/", self.streams[[cell]])
        found = evaluate(cells, RunContext(self.context.pool), streams=streams, with_bins=False)
        return float(found.drawn[0])

    def read(self, index: Whole, values: Real, replicates: Real = 0, purpose: str = "search") -> Reading:
        """How well the cells `index` do at these values of the key.

        `index` and `replicates` are broadcast to the shape of `values`, which the reading has too.
        `purpose` is that of `sample`.
        """
        owners, trials, counts = map(np.ravel, np.broadcast_arrays(index, values, replicates))
        readings = []
        for start in range(0, owners.size, BATCH):
            part = slice(start, start + BATCH)
            cells = self.cells_at(owners[part], trials[part])
            readings.append(self._judge(self.sample(cells, owners[part], counts[part], purpose)))
        fields = np.concatenate(readings, axis=1)
        return Reading(*fields.reshape(len(fields), *np.shape(values)))

    def _judge(self, sample: Sample) -> Reading:
        """Hold each trial against the whole goal."""
        if self.goal.minimize:
            value, error = self._estimate(self.measure(self.goal.minimize), sample)
            return Reading(_lowest_if_undefined(-value), error, np.zeros_like(value), value)
        readings = [self._judge_bound(bound, sample) for bound in self.goal.bounds]
        slack, error, z_score, value = np.stack(readings, axis=1)  # each is [bound, trial]
        worst = slack.argmin(axis=0), np.arange(slack.shape[1])
        return Reading(slack[worst], error[worst], z_score.min(axis=0), value[0])

    def _judge_bound(self, bound: Bound, sample: Sample) -> Reading:
        """Hold each trial against one bound: a rate on the logit scale, and a size on the log scale.

        A measure that may have either sign is taken in units of the bound, or of one study's spread if
        that is larger, so that its own units do not matter.
        """
        measure = self.measure(bound.measure)
        value, error = self._estimate(measure, sample)
        inner = np.maximum(value, error / 2 + TINY)
        if measure.is_rate:
            inner = np.minimum(inner, 1 - error / 2 - ROUNDING)
            distance = special.logit(bound.value) - special.logit(inner)
            slope = 1 / (inner * (1 - inner))
            # Few events understate the error, so it is at least what a rate at the goal would have.
            cautious_error = error * np.sqrt(np.maximum(bound.value * (1 - bound.value) * slope, 1))
        elif measure.is_signed:
            unit = np.fmax(error * np.sqrt(measure.events(sample)), abs(bound.value) + TINY)
            distance = (bound.value - value) / unit
            slope, cautious_error = 1 / unit, error
        else:
            distance = np.log(bound.value) - np.log(inner)
            slope, cautious_error = 1 / inner, error
        slack = _lowest_if_undefined(bound.sign * distance + self.tie)
        z_score = bound.sign * (bound.value - value) / np.maximum(cautious_error, TINY)
        return Reading(slack, error * slope, np.nan_to_num(z_score), value)

    def _estimate(self, measure: Measure, sample: Sample) -> tuple[Floats, Floats]:
        """A measure's value and its standard error."""
        value = floats(measure.estimate(sample))
        return value, np.zeros_like(value) if self.is_exact else measure.standard_error(sample)


def _lowest_if_undefined(slack: Floats) -> Floats:
    return np.where(np.isnan(slack), -np.inf, slack)

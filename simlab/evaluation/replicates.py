"""The general path: judge each replicate by itself, to tally it or to keep it as a row."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simlab import sampling
from simlab.evaluation.studies import JudgedStudies
from simlab.measures import tallies as column
from simlab.measures.tallies import Layout
from simlab.numerics.arrays import Codes, Floats, Integers, Mask, Whole
from simlab.numerics.batch import ignore_fp_errors, pick
from simlab.protocols.design import Design
from simlab.protocols.simulator import Outcomes, Simulator
from simlab.verdicts import VERDICTS


class Rows(NamedTuple):
    """Replicates one by one, as the columns of `draws/`. One that failed has NaN for its results."""

    replicate: Integers
    truth: Codes
    weight: Floats
    theta: Floats
    n: Floats
    estimate: Floats
    statistic: Floats
    p_value: Floats
    log_bf10: Floats
    posterior_null: Floats

    @property
    def failed(self) -> Mask:
        return np.isnan(self.p_value) & np.isnan(self.log_bf10)

    @classmethod
    def empty(cls, start: int, stop: int) -> "Rows":
        numbers = (np.full(stop - start, np.nan) for _ in cls._fields[2:])
        return cls(np.arange(start, stop), np.zeros(stop - start, np.int8), *numbers)

    @classmethod
    def joined(cls, parts: list["Rows"]) -> "Rows":
        """The parts' rows, one after another."""
        return parts[0] if len(parts) == 1 else cls._make(map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class ReplicateCounter:
    """Counts or lists the replicates of one cell."""

    design: Design
    simulator: Simulator
    layout: Layout
    with_bins: bool

    @ignore_fp_errors
    def count(self, start: int, stop: int, tallies: Floats) -> None:
        """Add these replicates to the cell's tallies [truth, column]."""
        with_theta = any(
            measure.judges_each_study and measure.needs_theta for measure in self.design.measures
        )
        for outcomes in self.simulator.outcomes(start, stop, with_theta):
            failed = self.design.world.model.failed(outcomes.reported.x)
            if failed is not None and failed.any():
                _add_sums(tallies, column.FAILURES, outcomes.truth, failed)
                outcomes = outcomes.take(np.flatnonzero(~failed))
            if outcomes.stream.size:
                self._add(self._judged(outcomes), outcomes.truth, tallies)
        tallies[:, column.STUDIES] = tallies[:, column.VERDICT_PAIRS].sum(axis=1)

    def _judged(self, outcomes: Outcomes) -> JudgedStudies:
        return JudgedStudies(outcomes, self.simulator.classifier, self.design.world.model.null)

    def _add(self, studies: JudgedStudies, truth: Whole, tallies: Floats) -> None:
        pairs = len(VERDICTS) * studies.verdicts("frequentist") + studies.verdicts("bayesian")
        _add_counts(tallies, column.VERDICT_PAIRS, truth, pairs)
        if self.with_bins:
            bins = self.simulator.classifier.p_bins(studies.look, studies.x, studies.score)
            _add_counts(tallies, column.P_BINS, truth, bins)
        if school := self.design.protocol.stop_on:
            first = self.layout.stops.start
            own_stops = slice(first, first + len(VERDICTS) * int(self.design.look_counts()))
            _add_counts(tallies, own_stops, truth, len(VERDICTS) * studies.look + studies.verdicts(school))
        # Measures that share their accumulators fill them once.
        for measure in {measure.accumulators: measure for measure in self.design.measures}.values():
            if measure.judges_each_study:
                for name, values in zip(measure.accumulators, measure.accumulate(studies), strict=True):
                    _add_sums(tallies, self.layout.column(name), truth, values)

    @ignore_fp_errors
    def rows(self, start: int, stop: int, kept: int = 2, replaying: bool = False) -> Rows:
        """These replicates in order. Their weights sum to 1 over the first `kept` of the cell."""
        rows, analyst = Rows.empty(start, stop), self.simulator.classifier.analyst
        for outcomes in self.simulator.outcomes(start, stop, True, replaying):
            places, (theta, look, x) = self.simulator.numbers(outcomes) - start, outcomes.reported
            rows.truth[places], rows.theta[places], rows.n[places] = (
                outcomes.truth,
                theta,
                pick(analyst.model.n, look),
            )
            if (failed := analyst.model.failed(x)) is not None:
                places, outcomes = places[~failed], outcomes.take(np.flatnonzero(~failed))
            studies = self._judged(outcomes)
            at_look = analyst.take(studies.look)
            rows.estimate[places] = at_look.model.estimate(studies.x)
            rows.statistic[places] = at_look.model.statistic(studies.x)
            if analyst.model.serves("frequentist"):
                rows.p_value[places] = studies.p_value
            if analyst.has_prior:
                rows.log_bf10[places] = studies.log_bf10
                rows.posterior_null[places] = at_look.posterior_null(studies.log_bf10)
        if (weights := self.design.weights(1)) is None:
            rows.weight[:] = 1 / max(kept, 1)
        else:
            rows.weight[:] = (weights[0] / np.maximum([(kept + 1) // 2, kept // 2], 1))[rows.truth]
        return rows


def _add_counts(tallies: Floats, columns: slice, truth: Whole, codes: Codes | Integers) -> None:
    """Add 1 for each study, in the one of `columns` that its code numbers."""
    counts = np.zeros((2, columns.stop - columns.start))
    if np.ndim(truth):
        sampling.tally.add_codes(codes + counts.shape[1] * truth, counts.ravel())
    else:
        sampling.tally.add_codes(codes, counts[truth])
    tallies[:, columns] += counts


def _add_sums(tallies: Floats, place: int, truth: Whole, values: Floats | Mask) -> None:
    """Add each study's value to one column."""
    if np.ndim(truth):
        tallies[:, place] += np.bincount(truth, values, 2)
    else:
        tallies[truth, place] += values.sum()


@dataclass(frozen=True)
class ReplicateCounters:
    """Several cells, one after another."""

    cells: list[ReplicateCounter]
    layout: Layout

    def count(self, start: int, stop: int) -> Floats:
        tallies = self.layout.empty(len(self.cells))
        for cell, own in zip(self.cells, tallies, strict=True):
            cell.count(start, stop, own)
        return tallies

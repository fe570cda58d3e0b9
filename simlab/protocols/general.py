"""The general path: judge each replicate's outcome, to tally it or to keep it as a row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from simlab.decisions.analyst import Analyst
from simlab.decisions.rules import REJECT, SCHOOLS
from simlab.errors import InputError
from simlab.measures import tallies as column
from simlab.numerics.batch import Real, pick, quietly
from simlab.protocols.design import Design
from simlab.protocols.study import Outcomes, Study
from simlab.sampling import tally

BINS = column.P_EDGES.size - 1


@dataclass(frozen=True)
class Cell:
    design: Design
    study: Study
    conflict_cuts: Real  # [look, 2]: prior-data conflict is x < low or x >= high; None if not known
    with_bins: bool

    @quietly
    def count(self, start: int, stop: int, tallies: Real) -> None:
        """Add these replicates to the cell's tallies [truth, column]."""
        for outcomes in self.study.outcomes(start, stop, bool(self.design.optional_measures)):
            self._add(outcomes, tallies)

    def _add(self, outcomes: Outcomes, tallies: Real) -> None:
        judge, looks = self.study.judge, self.design.world.looks
        if (failed := self.study.failed(outcomes.x)) is not None:
            _add_sums(tallies, column.FAILURES, outcomes.truth, failed)
            if failed.all():
                return
            outcomes = outcomes.take(np.flatnonzero(~failed))
        _, truth, _, look, x, any_null_rejected, *_ = outcomes

        def add_counts(first: int, size: int, codes: Real) -> None:
            counts = np.zeros((2, size))
            tally.add_codes(
                codes + size * truth if np.ndim(truth) else codes,
                counts.ravel() if np.ndim(truth) else counts[truth],
            )
            tallies[:, first : first + size] += counts

        score = judge.score(look, x)
        verdicts = {school: judge.verdicts(school, look, x, score) for school in SCHOOLS}
        add_counts(0, 9, 3 * verdicts["frequentist"] + verdicts["bayesian"])
        if self.with_bins:
            add_counts(column.P_BINS.start, BINS, judge.p_bins(look, x, score))
        if looks:
            add_counts(column.STOPS, 3 * int(self.design.look_counts()), 3 * look + verdicts[looks.stop_on])
        tallies[:, column.STUDIES] = tallies[:, column.VERDICT_PAIRS].sum(axis=1)
        if any_null_rejected is None:
            tallies[0, column.ANY_NULL_REJECTED] = tallies[0, :3].sum()
        else:
            _add_sums(tallies, column.ANY_NULL_REJECTED, truth, any_null_rejected)
        if self.design.optional_measures:
            for place, values in self._optional(
                outcomes, *(verdicts[school] == REJECT for school in SCHOOLS)
            ).items():
                _add_sums(tallies, place, truth, values)

    def _optional(self, outcomes: Outcomes, rejected: Real, bayes_rejected: Real) -> dict[int, Real]:
        _, _, theta, look, x, _, second_look, second_x = outcomes
        wanted, analyst = self.design.optional_measures, self.study.judge.analyst
        null = self.design.world.model.null
        effect, estimate = theta - null, analyst.model.take(look).estimate(x) - null
        if np.isnan(estimate).any():
            raise InputError(f"`measures: [{wanted[0]}]` needs the plugin's analysis to return an `estimate`")
        shipped, bayes_shipped = rejected & (estimate > 0), bayes_rejected & (estimate > 0)
        found = {
            column.WRONG_SIGN: rejected & (estimate * effect < 0),
            column.SHIPPED: shipped,
            column.FALSELY_SHIPPED: shipped & (effect <= 0),
            column.BAYES_SHIPPED: bayes_shipped,
            column.BAYES_FALSELY_SHIPPED: bayes_shipped & (effect <= 0),
        }
        if "exaggeration" in wanted:
            real = found[column.REAL_DISCOVERIES] = rejected & (effect != 0)
            y, d = np.abs(estimate) * real, np.abs(effect) * real
            found.update(enumerate((y, d, y * y, y * d, d * d), column.MAGNITUDES.start))
        if "replication_rate" in wanted:
            second_estimate = analyst.model.take(second_look).estimate(second_x) - null
            found[column.REPLICATED] = (
                rejected & self.study.rejects(second_look, second_x) & (estimate * second_estimate > 0)
            )
        if "prior_conflict_rate" in wanted and self.conflict_cuts is None:
            found[column.IN_CONFLICT] = analyst.take(look).conflict_p_value(x) <= self.design.analyst.alpha
        elif "prior_conflict_rate" in wanted:
            found[column.IN_CONFLICT] = (x < self.conflict_cuts[look, 0]) | (x >= self.conflict_cuts[look, 1])
        return found

    @quietly
    def rows(self, start: int, stop: int, kept: int = 2, replaying: bool = False) -> dict[str, Any]:
        """These replicates one by one, in order, as the columns of `draws/`; weights sum to 1 over `kept`."""
        design, judge, size = self.design, self.study.judge, stop - start
        names = ("theta", "n", "estimate", "statistic", "p_value", "log_bf10", "posterior_null")
        rows: dict[str, Any] = {name: np.full(size, np.nan) for name in names}
        truths, stratified = np.zeros(size, np.int8), design.world.best_of == 1
        for outcomes in self.study.outcomes(start, stop, True, replaying):
            (_, truth, theta, look, x, *_), places = outcomes, self.study.numbers(outcomes) - start
            truths[places], rows["theta"][places] = truth, theta
            rows["n"][places] = pick(judge.analyst.model.n, look)
            if (failed := self.study.failed(x)) is not None:
                places, x = places[~failed], x[:, ~failed]
            analyst = judge.analyst.take(look)
            has_prior = design.observed or analyst.bayesian != "none"
            log_bf10 = judge.evaluate(Analyst.log_bf10, look, x) if has_prior else np.nan
            values = (
                analyst.model.estimate(x),
                analyst.model.statistic(x),
                judge.evaluate(Analyst.p_value, look, x),
            )
            for name, value in zip(
                names[2:], (*values, log_bf10, analyst.posterior_null(log_bf10)), strict=True
            ):
                rows[name][places] = value
        shares = np.array([design.lambda_, 1 - design.lambda_]) / np.maximum([(kept + 1) // 2, kept // 2], 1)
        weights = shares[truths] if stratified else np.full(size, 1 / max(kept, 1))
        return {"replicate": np.arange(start, stop), "truth": truths, "weight": weights, **rows}


def _add_sums(tallies: Real, place: int, truth: Real, values: Real) -> None:
    if np.ndim(truth):
        tallies[:, place] += np.bincount(truth, values, 2)
    else:
        tallies[truth, place] += values.sum()


@dataclass(frozen=True)
class GeneralCounter:
    cells: list[Cell]
    width: int

    def count(self, start: int, stop: int) -> Real:
        tallies = np.zeros((len(self.cells), 2, self.width))
        for cell, own in zip(self.cells, tallies, strict=True):
            cell.count(start, stop, own)
        return tallies

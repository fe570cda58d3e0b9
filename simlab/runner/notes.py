"""What a user should know before trusting a run: thin measures, missed precision and failures."""

import numpy as np
from numpy.typing import NDArray

from simlab.evaluation.evaluate import Evaluation
from simlab.measures.estimator import FEW_EVENTS
from simlab.measures.tallies import Sample
from simlab.numerics.batch import ignore_fp_errors
from simlab.protocols.design import Design
from simlab.spec.cells import CellBatch

OUT_OF_REACH = 1e-9  # of a rate this rare, the exact value is the only useful one
MAX_REASONS = 5


class Notes:
    def __init__(self) -> None:
        self.thin_cells = 0
        self.needed: dict[str, float] = {}
        self.imprecise = 0
        self.cautions: dict[str, None] = {}
        self.failures = 0
        self.first_failure = ""
        self.unreachable: list[str] = []

    @ignore_fp_errors
    def add(self, cells: CellBatch, found: Evaluation) -> None:
        design, drawn = cells.design, found.drawn
        if drawn.any():
            self._add_thin_measures(design, drawn, found.sample, found.exact)
        self.cautions |= dict.fromkeys(caution for part in cells.parts for caution in part.cautions())
        if design.precision:
            self.imprecise += int(np.sum(~found.is_precise() & (drawn > 0)))
        failures = found.sample.failures.sum(axis=1)
        if failures.any() and not self.failures:
            self.first_failure = _first_failure(cells, found, int(np.argmax(failures)))
        self.failures += int(failures.sum())

    def _add_thin_measures(
        self, design: Design, drawn: NDArray[np.int64], sample: Sample, exact: Sample | None
    ) -> None:
        """Note the measures with few events, and the replicates that would give them enough."""
        verdicts = [
            rule.verdicts or ("undecided",) for rule in (design.rules.frequentist, design.rules.bayesian)
        ]
        has_results = sample.studies.any(axis=1)
        any_thin = np.zeros(len(drawn), bool)
        for measure in design.measures:
            if not measure.can_occur(*verdicts):
                continue
            name, events = measure.name, measure.events(sample)
            thin = (events < FEW_EVENTS) & has_results & measure.can_have_events(sample)
            if exact and not measure.judges_each_study:
                share = measure.events(exact) / 2
                thin &= share > OUT_OF_REACH
            else:
                share = np.maximum(events, 0.5) / drawn
            if thin.any():
                any_thin |= thin
                needed = np.maximum(FEW_EVENTS / share[thin], 2 * drawn[thin])
                self.needed[name] = max(self.needed.get(name, 0), float(needed.max()))
        self.thin_cells += int(any_thin.sum())

    def lines(self) -> list[str]:
        lines = [*self.cautions, *(f"Unsolved: {reason}" for reason in self.unreachable[:MAX_REASONS])]
        if more := self.unreachable[MAX_REASONS:]:
            lines.append(f"Unsolved: {len(more):,} more cells; `calibration_note` says why for each.")
        if self.failures:
            lines.insert(
                0,
                f"{self.failures:,} replicates failed. The `failures` column counts them, and the measures "
                "are of "
                f"the others alone. {self.first_failure}",
            )
        if self.imprecise:
            lines.append(
                f"{self.imprecise:,} cells reached `replicates` before their `precision`: raise `replicates`."
            )
        if self.needed:
            named = ", ".join(f"{name} ({_power(count)})" for name, count in self.needed.items())
            where = f"in {self.thin_cells:,} {'cell' if self.thin_cells == 1 else 'cells'}"
            lines.append(
                f"Resting on fewer than {FEW_EVENTS} events {where}, with the least replicates needed: "
                f"{named}."
            )
        return lines


def _power(count: float) -> str:
    return f"{count:.0e}".replace("e+0", "e").replace("e+", "e")


def _first_failure(cells: CellBatch, found: Evaluation, index: int) -> str:
    start, stop = 0, 2
    cell, drawn = found.plan.replicate_counter(index), int(found.drawn[index])
    while start < drawn:
        rows = cell.rows(start, min(stop, drawn))
        if (failed := rows.replicate[np.isnan(rows.p_value)]).size:
            replicate, cause = int(failed[0]), "its p-value or Bayes factor was not a valid number"
            try:
                cell.rows(replicate, replicate + 1, replaying=True)
            except Exception as error:
                cause = f"{type(error).__name__}: {error}"
            cell_id = cells.ids[index].decode()
            return (
                f"Replicate {replicate} of cell {cell_id} is one ({cause}). To replay it, give `simlab run` "
                f"the same file, --set and --plugin with `--replay {cell_id}:{replicate}`, or call "
                f'simlab.replay(experiment, "{cell_id}", {replicate}).'
            )
        start, stop = stop, stop + min(stop, 65536)
    return "They did not fail again on the same draws: take all randomness from `rng`."

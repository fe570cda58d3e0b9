"""What a user should know before trusting a run: thin measures, missed precision and failures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simlab.decisions.analyst import Analyst
from simlab.decisions.rules import ACCEPT, REJECT, RULES, SCHOOLS, UNDECIDED, School
from simlab.experiment.experiment import Cells
from simlab.measures import tallies as column
from simlab.measures.definitions import Sample, can_occur
from simlab.measures.estimator import FEW_EVENTS
from simlab.models.plugin import PluginModel
from simlab.numerics.batch import quietly
from simlab.protocols.design import Design
from simlab.runner.drawing import Drawing
from simlab.runner.precision import knowing_the_null

OUT_OF_REACH = 1e-9  # of a rate this rare, the exact value is the only useful one
MOST_REASONS = 5


class Notes:
    def __init__(self) -> None:
        self.thin_cells = 0
        self.needed: dict[str, float] = {}
        self.imprecise = 0
        self.cautions: dict[str, None] = {}
        self.failures = 0
        self.first_failure = ""
        self.unreachable: list[str] = []

    @quietly
    def add(self, cells: Cells, drawing: Drawing, sample: Sample, exact: Sample | None) -> None:
        design, drawn = cells.design, drawing.drawn
        if drawn.any():
            self._add_thin_measures(design, drawn, knowing_the_null(design, sample), exact)
        if isinstance(design.world.model, PluginModel):
            self.cautions |= dict.fromkeys(design.world.model.plugin.cautions())
        if design.precision:
            self.imprecise += int(np.sum(~drawing.is_precise() & (drawn > 0)))
        failures = sample.tallies[..., column.FAILURES].sum(axis=1)
        if failures.any() and not self.failures:
            self.first_failure = _first_failure(cells, drawing, int(np.argmax(failures)))
        self.failures += int(failures.sum())

    def _add_thin_measures(
        self, design: Design, drawn: NDArray[np.int64], sample: Sample, exact: Sample | None
    ) -> None:
        """Note the measures with few events, and the replicates that would give them enough."""
        verdicts = [_possible_verdicts(design.analyst, school) for school in SCHOOLS]
        has_results = sample.tallies[..., column.STUDIES].any(axis=1)
        any_thin = np.zeros(len(drawn), bool)
        for name in design.measures:
            if not can_occur(name, *verdicts):
                continue
            events = sample.events(name)
            thin = (events < FEW_EVENTS) & has_results & sample.can_have_events(name)
            if exact and name not in design.optional_measures:
                share = exact.events(name) / 2
                thin &= share > OUT_OF_REACH
            else:
                share = np.maximum(events, 0.5) / drawn
            if thin.any():
                any_thin |= thin
                needed = np.maximum(FEW_EVENTS / share[thin], 2 * drawn[thin])
                self.needed[name] = max(self.needed.get(name, 0), float(needed.max()))
        self.thin_cells += int(any_thin.sum())

    def lines(self) -> list[str]:
        lines = [*self.cautions, *(f"Unsolved: {reason}" for reason in self.unreachable[:MOST_REASONS])]
        if more := self.unreachable[MOST_REASONS:]:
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


def _possible_verdicts(analyst: Analyst, school: School) -> set[int]:
    rule = RULES[getattr(analyst, school)](analyst)
    verdicts = {REJECT} if rule.reject else set()
    if rule.bars_acceptance is None:
        return verdicts | {UNDECIDED}
    return verdicts | ({ACCEPT, UNDECIDED} if rule.bars_acceptance else {ACCEPT})


def _first_failure(cells: Cells, drawing: Drawing, index: int) -> str:
    start, stop = 0, 2
    cell, drawn = drawing.plan.cell(index), int(drawing.drawn[index])
    while start < drawn:
        rows: dict[str, Any] = cell.rows(start, min(stop, drawn))
        if (failed := rows["replicate"][np.isnan(rows["p_value"])]).size:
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

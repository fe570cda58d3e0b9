"""What a user should know before trusting a run: thin measures, missed precision and failures."""

from dataclasses import dataclass

import numpy as np

from simlab.errors import Caution
from simlab.evaluation.evaluate import Evaluation
from simlab.formatting import counted, scientific
from simlab.measures.estimator import FEW_EVENTS
from simlab.numerics.arrays import Integers
from simlab.numerics.batch import ignore_fp_errors
from simlab.results.manifest import FAILURES
from simlab.spec.cells import CellBatch

OUT_OF_REACH = 1e-9  # of a rate this rare, the exact value is the only useful one
MAX_REASONS = 5  # of unsolved cells
MAX_SEARCH_BLOCK = 65536  # replicates at a time, in the search for one that fails


@dataclass
class _Concerned:
    """How many cells a caution concerns, and the first of their rows in the summary."""

    count: int = 0
    first_row: int | None = None

    def add(self, rows: Integers) -> None:
        if rows.size:
            first = int(rows.min())
            self.first_row = first if self.first_row is None else min(first, self.first_row)
            self.count += rows.size


class CautionCollector:
    """Looks at each batch of a run as it ends, and words the cautions of the whole run."""

    def __init__(self) -> None:
        self.unsolved: list[Caution] = []  # the reason for each cell that a calibration could not solve
        self._of_parts: dict[str, Caution] = {}  # by their text
        self._imprecise = _Concerned()
        self._thin_cells = 0
        self._thin: dict[str, _Concerned] = {}  # by measure
        self._needed: dict[str, float] = {}  # the replicates that would give each thin measure enough events
        self._failures = 0
        self._failure_example = Caution("")

    @ignore_fp_errors
    def add(self, cells: CellBatch, found: Evaluation) -> None:
        """Take note of one batch."""
        if found.drawn.any():
            self._add_thin_measures(cells, found)
            self._add_unknown_measures(cells, found)
        self._add_parts(cells)
        if cells.design.precision:
            self._imprecise.add(cells.rows[~found.is_precise() & (found.drawn > 0)])
        failures = found.sample.failures.sum(axis=1)
        if failures.any() and not self._failures:
            index = int(np.argmax(failures))
            self._failure_example = Caution(_one_failure(cells, found, index), row=int(cells.rows[index]))
        self._failures += int(failures.sum())

    def cautions(self) -> list[Caution]:
        """All of them, the gravest first."""
        found = [self._failure_caution()] if self._failures else []
        found += self._of_parts.values()
        found += self._unsolved_cautions()
        if count := self._imprecise.count:
            text = f"{count:,} cells reached `replicates` before their `precision`: raise `replicates`."
            found.append(Caution(text, "precision", self._imprecise.first_row))
        if self._thin:
            found.append(self._thin_caution())
        return found

    def _add_parts(self, cells: CellBatch) -> None:
        """Note what the model and the rules say of themselves, under the key that chose each."""
        model, rules = cells.design.world.model, cells.design.rules
        for key, part in {
            "model": model,
            "frequentist": rules.frequentist,
            "bayesian": rules.bayesian,
        }.items():
            for text in map(str, part.cautions()):
                self._of_parts.setdefault(text, Caution(text, key, int(cells.rows[0])))
        if cells.design.protocol.reaches_verdicts:
            for text in model.approximations():
                self._of_parts.setdefault(text, Caution(text, "model", int(cells.rows[0])))

    def _add_unknown_measures(self, cells: CellBatch, found: Evaluation) -> None:
        """Note what the measures say of the cells in which they have no estimate."""
        for measure in cells.design.measures:
            is_unknown, text = measure.why_unknown(found.sample)
            if is_unknown.any():
                self._of_parts.setdefault(text, Caution(text, measure.name, int(cells.rows[is_unknown][0])))

    def _add_thin_measures(self, cells: CellBatch, found: Evaluation) -> None:
        """Note the measures with few events, and the replicates that would give them enough."""
        rules, sample, drawn = cells.design.rules, found.sample, found.drawn
        verdicts = [rule.verdicts or ("undecided",) for rule in (rules.frequentist, rules.bayesian)]
        has_results = sample.studies.any(axis=1)
        any_thin = np.zeros(len(cells), bool)
        for measure in cells.design.measures:
            if not measure.can_occur(*verdicts):
                continue
            name, events = measure.name, measure.events(sample)
            is_thin = (events < FEW_EVENTS) & has_results & measure.can_have_events(sample)
            if cells.design.is_exact(measure) and found.exact:
                share = measure.events(found.exact) / found.exact.studies.sum(axis=1)
                is_thin &= share > OUT_OF_REACH
            else:
                share = np.maximum(events, 0.5) / drawn
            if is_thin.any():
                any_thin |= is_thin
                needed = np.maximum(FEW_EVENTS / share[is_thin], 2 * drawn[is_thin])
                self._needed[name] = max(self._needed.get(name, 0), float(needed.max()))
                self._thin.setdefault(name, _Concerned()).add(cells.rows[is_thin])
        self._thin_cells += int(any_thin.sum())

    def _failure_caution(self) -> Caution:
        text = (
            f"{self._failures:,} replicates failed. The `{FAILURES}` column counts them, and the measures "
            f"are of the others alone. {self._failure_example}"
        )
        return Caution(text, FAILURES, self._failure_example.row)

    def _unsolved_cautions(self) -> list[Caution]:
        reasons = sorted(self.unsolved, key=lambda reason: reason.row or 0)
        shown, more = reasons[:MAX_REASONS], reasons[MAX_REASONS:]
        if more:
            text = f"{len(more):,} more cells; `calibration_note` says why for each."
            shown.append(Caution(text, more[0].key, more[0].row))
        return [Caution(f"Unsolved: {reason}", reason.key, reason.row) for reason in shown]

    def _thin_caution(self) -> Caution:
        """One caution names every thin measure. Its key and its row are those of the first."""
        named = ", ".join(f"{name} ({scientific(count, 1)})" for name, count in self._needed.items())
        text = (
            f"Resting on fewer than {FEW_EVENTS} events in {counted(self._thin_cells, 'cell')}, with the "
            f"least replicates needed: {named}."
        )
        first = next(iter(self._thin))
        return Caution(text, first, self._thin[first].first_row)


def _one_failure(cells: CellBatch, found: Evaluation, index: int) -> str:
    """Find the first replicate of a cell that fails, and say why it does and how to replay it."""
    counter, drawn = found.plan.replicate_counter(index), int(found.drawn[index])
    start, stop = 0, 2
    while start < drawn:
        rows = counter.rows(start, min(stop, drawn))
        if (failed := rows.replicate[rows.failed]).size:
            replicate, cause = int(failed[0]), "its p-value or Bayes factor was not a valid number"
            try:
                counter.rows(replicate, replicate + 1, replaying=True)
            except Exception as error:
                cause = f"{type(error).__name__}: {error}"
            cell_id = cells.ids[index].decode()
            return (
                f"Replicate {replicate} of cell {cell_id} is one ({cause}). To replay it, give `simlab run` "
                f"the same file, --set and --plugin with `--replay {cell_id}:{replicate}`, or call "
                f'simlab.replay(experiment, "{cell_id}", {replicate}).'
            )
        start, stop = stop, stop + min(stop, MAX_SEARCH_BLOCK)
    return "They did not fail again on the same draws: take all randomness from `rng`."

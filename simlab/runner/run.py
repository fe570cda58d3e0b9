"""One experiment from start to finish."""

from __future__ import annotations

import logging
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from simlab.errors import Caution, InputError
from simlab.evaluation.evaluate import evaluate
from simlab.evaluation.pools import open_pool
from simlab.evaluation.scheduler import RunContext
from simlab.measures.tallies import TRUTHS
from simlab.results.manifest import MAX_DESIGNS, DesignInWords, Manifest, numerics_digest, processor, versions
from simlab.results.ownership import source_id
from simlab.results.reading import Results
from simlab.results.roles import Fields
from simlab.results.schemas import Columns
from simlab.results.writing import Memory, destination
from simlab.runner import planned, schema, tables
from simlab.runner.cautions import CautionCollector
from simlab.runner.kept import keep_rows
from simlab.runner.solver import Solver
from simlab.spec.cells import CellBatch
from simlab.spec.describe import describe
from simlab.spec.experiment import Experiment
from simlab.spec.identity import STREAM_VERSION

Progress = Callable[[float], None]  # told the share of the work that is done


def run_experiment(
    experiment: Experiment,
    out: Path | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
    *,
    fresh: bool = False,
    file: Path | None = None,
    solver: Solver | None = None,
) -> Results:
    """Run or resume an experiment, and say what was reused.

    `file` is the one that the experiment was read from. The other parameters are those of `simlab.run`.
    """
    if jobs is not None and scheduler is not None:
        raise InputError(
            "--jobs is never used with --scheduler, whose workers have their own cores: give one"
        )
    parameters = schema.parameter_fields(experiment)
    fields = schema.summary_fields(experiment, parameters, solver.fields(experiment) if solver else {})
    manifest = _manifest(experiment, list(parameters), fields)
    manifest.source = source_id(file, out) if file and out else ""
    with open_pool(jobs, scheduler) as pool, destination(out, fresh) as sink:
        results = sink.finished(manifest.run)
        if results is None:
            context = RunContext(pool, sink.work, _meter(experiment, solver, progress))
            is_small = experiment.size <= MAX_DESIGNS
            run = _Run(solver, fields, context, sink, stores_plans=is_small and out is not None)
            manifest.cautions, manifest.designs = run.write_tables(experiment), run.designs
            manifest.notes = [caution.text for caution in manifest.cautions]
            results = sink.publish(manifest)
    if results.reused:
        # Python shows a logged warning even where logging has not been set up.
        logging.getLogger("simlab").warning(
            "Reused %s in %s; --fresh (in Python, fresh=True) draws everything anew.", results.reused, out
        )
    return results


class _Run:
    """Evaluates an experiment's cells, and sends their rows to the sink.

    With `stores_plans`, it also keeps what a report needs for the preregistration of each cell.
    """

    def __init__(
        self, solver: Solver | None, fields: Fields, context: RunContext, sink: Memory, stores_plans: bool
    ) -> None:
        self.stores_plans = stores_plans
        self.designs: list[DesignInWords] = []
        self.solver, self.context, self.sink = solver, context, sink
        self.schema = pa.schema({name: field.type for name, field in fields.items()})
        self.size_type = fields["n"].type
        self.collector = CautionCollector()

    def write_tables(self, experiment: Experiment) -> list[Caution]:
        """Run the cells a wave at a time, and return the run's cautions."""
        for wave in experiment.waves():
            summary = pa.concat_tables([self._run_batch(cells) for cells in wave])
            if len(wave) > 1:  # the batches' cells are interleaved in the grid
                summary = summary.take(np.argsort(np.concatenate([cells.rows for cells in wave])))
            self.sink.append("summary", summary)
        return self.collector.cautions()

    def _run_batch(self, cells: CellBatch) -> pa.Table:
        """Solve, draw and write one batch, and return its rows of the summary."""
        of_solver: Columns = {}
        goal = cells.goal  # the solved cells no longer have it
        if self.solver:
            cells, of_solver, unsolved = self.solver.solve(cells, self.context)
            self.collector.unsolved += unsolved
        found = evaluate(cells, self.context)
        self.collector.add(cells, found)
        for name, table in tables.long_tables(cells, found, self.size_type).items():
            self.sink.append(name, table)
        if self.stores_plans:
            self.designs += planned.designs_in_words(cells, goal)
            for table in planned.path_tables(cells, found, self.size_type):
                self.sink.append("paths", table)
        if np.any(cells.design.keep):
            keep_rows(cells, found, self.context.pool, self.sink, self.size_type)
        return tables.as_table(tables.summary_columns(cells, found) | of_solver, self.schema, len(cells))


def _meter(
    experiment: Experiment, solver: Solver | None, progress: Progress | None
) -> Callable[[float], None]:
    """A function that is told the nominal cost of each piece of work, and tells `progress` the share done."""
    total, done = 1.0, 0.0
    for group in experiment.batches:
        cost = np.broadcast_to(group.design.replicates * group.design.nanoseconds(), len(group))
        total += cost.sum() * (solver.plain_runs(group) if solver else 1)

    def advance(nanoseconds: float) -> None:
        nonlocal done
        done += nanoseconds
        if progress:
            progress(min(done / total, 1))

    return advance


def _manifest(experiment: Experiment, parameters: list[str], fields: Fields) -> Manifest:
    """All of the manifest that is known before the run."""
    code = sorted({group.code_version() for group in experiment.batches})
    noises = [group.design.world.noise for group in experiment.batches]
    data = [noise.fingerprint() for noise in noises if noise]
    decisive = experiment.title, experiment.document, code, data, numerics_digest()
    described = describe(experiment)
    return Manifest(
        stream_version=STREAM_VERSION,
        run=sha256(repr(decisive).encode()).hexdigest()[:16],
        title=experiment.title,
        experiment=experiment.document,
        world=described.world,
        analyst=described.analyst,
        columns=list(fields),
        roles={name: field.role for name, field in fields.items()},
        parameters=parameters,
        swept=[schema.column_name(key) for key in experiment.swept()],
        measures=schema.measure_names(experiment),
        goal=experiment.goal_in_words,
        solved=next(map(schema.column_name, experiment.solved_keys), None),
        stopping_schools=sorted(
            {school for cells in experiment.batches if (school := cells.design.protocol.stop_on)}
        ),
        versions=versions(),
        processor=processor(),
    )


def replay_replicate(experiment: Experiment, cell: str, replicate: int) -> dict[str, float | str]:
    """Draw one replicate of the cell with this id again, and let any error in a user's model through."""
    solved_ids = (group.ids for group in experiment.batches if group.goal)
    if replicate < 0 or any(cell.encode() in ids for ids in solved_ids):
        raise InputError(
            "replay takes a replicate from 0 up, and no `calibrate`: put the solved value in the file"
        )
    for group in experiment.batches:
        for index in np.flatnonzero(group.ids == cell.encode()):
            cells = group.take([int(index)])
            counter = evaluate(cells, replicates=0, streams=cells.streams()).plan.replicate_counter(0)
            rows = counter.rows(replicate, replicate + 1, replaying=True)._asdict()
            replayed = {name: values.item() for name, values in rows.items() if name != "weight"}
            return replayed | {"truth": TRUTHS[replayed["truth"]]}
    raise InputError(
        f"this experiment has no cell {cell!r}: use the same file and `--set` as the run, and an id from "
        "its `cell` column"
    )

"""One experiment from start to finish."""

from __future__ import annotations

import logging
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from simlab.errors import InputError
from simlab.evaluation.evaluate import evaluate
from simlab.evaluation.pools import open_pool
from simlab.evaluation.scheduler import RunContext
from simlab.results.manifest import Manifest, numerics_digest, processor, versions
from simlab.results.ownership import source_id
from simlab.results.reading import Results
from simlab.results.writing import Memory, destination
from simlab.runner import tables
from simlab.runner.kept import keep_rows
from simlab.runner.notes import Notes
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
    manifest = _manifest(experiment)
    manifest.source = source_id(file, out) if file and out else ""
    with open_pool(jobs, scheduler) as pool, destination(out, fresh) as sink:
        results = sink.finished(manifest.run)
        if results is None:
            context = RunContext(pool, sink.work, _meter(experiment, solver, progress))
            results = _run_waves(experiment, solver, manifest, context, sink)
    if results.reused:
        # Python shows a logged warning even where logging has not been set up.
        logging.getLogger("simlab").warning(
            "Reused %s in %s; --fresh (in Python, fresh=True) draws everything anew.", results.reused, out
        )
    return results


def _run_waves(
    experiment: Experiment, solver: Solver | None, manifest: Manifest, context: RunContext, sink: Memory
) -> Results:
    notes = Notes()
    schema = tables.summary_schema(experiment, solver.fields() if solver else {})
    for wave in experiment.waves():
        summaries = []
        for cells in wave:
            further: tables.Columns = {}
            if solver:
                cells, further = solver.solve(cells, context)
                notes.unreachable += filter(None, further["calibration_note"].to_pylist())
            summaries.append(
                tables.as_table(
                    _run_cells(cells, context, sink, notes, schema.field("n").type) | further,
                    schema,
                    len(cells),
                )
            )
        order = np.argsort(np.concatenate([cells.rows for cells in wave]))
        sink.append("summary", pa.concat_tables(summaries).take(order) if len(wave) > 1 else summaries[0])
    manifest.notes, manifest.columns = notes.lines(), schema.names
    return sink.publish(manifest)


def _run_cells(
    cells: CellBatch, context: RunContext, sink: Memory, notes: Notes, size_type: pa.DataType
) -> tables.Columns:
    found = evaluate(cells, context)
    notes.add(cells, found)
    for name, table in tables.long_tables(cells, found, size_type).items():
        sink.append(name, table)
    if np.any(cells.design.keep):
        keep_rows(found.plan, cells.ids, cells.work_keys(), found.drawn, sink, size_type)
    return tables.summary_columns(cells, found)


def _meter(
    experiment: Experiment, solver: Solver | None, progress: Progress | None
) -> Callable[[float], None]:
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


def _manifest(experiment: Experiment) -> Manifest:
    code = sorted({group.code_version() for group in experiment.batches})
    decisive = experiment.title, experiment.document, code, numerics_digest()
    described = describe(experiment)
    return Manifest(
        stream_version=STREAM_VERSION,
        run=sha256(repr(decisive).encode()).hexdigest()[:16],
        title=experiment.title,
        experiment=experiment.document,
        world=described.world,
        analyst=described.analyst,
        parameters=list(tables.parameter_fields(experiment)),
        swept=[tables.column_name(key) for key in experiment.swept()],
        measures=tables.measure_names(experiment),
        goal=experiment.goal.in_words if experiment.goal else None,
        solved=tables.column_name(experiment.goal.solve) if experiment.goal else None,
        versions=versions(),
        processor=processor(),
    )


def replay_replicate(experiment: Experiment, cell: str, replicate: int) -> dict[str, Any]:
    if experiment.goal or replicate < 0:
        raise InputError(
            "replay takes a replicate from 0 up, and no `calibrate`: put the solved value in the file"
        )
    for group in experiment.batches:
        for index in np.flatnonzero(group.ids == cell.encode()):
            cells = group.take([index])
            counter = evaluate(cells, replicates=0, streams=cells.streams()).plan.replicate_counter(0)
            rows = counter.rows(replicate, replicate + 1, replaying=True)._asdict()
            return {name: values.item() for name, values in rows.items() if name != "weight"} | {
                "truth": f"H{rows['truth'][0]}"
            }
    raise InputError(
        f"this experiment has no cell {cell!r}: use the same file and `--set` as the run, and an id from "
        "its `cell` column"
    )

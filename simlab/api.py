"""Running experiments from Python. Each takes a YAML file's path, or the same mapping."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack

from simlab.calibration.solver import solver_of
from simlab.errors import InputError, SimlabError
from simlab.paths import user_path
from simlab.results.manifest import FAILURES
from simlab.results.ownership import refuse_another_experiment, refuse_foreign
from simlab.results.reading import Results
from simlab.runner.run import Progress, replay_replicate, run_experiment
from simlab.spec.changes import read_changes
from simlab.spec.experiment import Experiment, Source, read_experiment

if TYPE_CHECKING:
    from distributed import Client

    from simlab.runner.estimate import Check

Overrides = Mapping[str, object]


class RunOptions(TypedDict, total=False):
    """The parameters of `run` that say where and how the work is done."""

    out: str | Path | None
    jobs: int | None
    scheduler: str | Client | None
    progress: Progress | None
    fresh: bool


class PreparedExperiment:
    """An experiment that has been read and found valid, but not yet run. `simlab.prepare` makes one."""

    def __init__(self, experiment: Experiment, file: Path | None) -> None:
        self._experiment = experiment
        self._file = file

    @property
    def has_goal(self) -> bool:
        """Whether any of its cases is a calibration."""
        return bool(self._experiment.goals)

    @property
    def is_resumable(self) -> bool:
        """Whether all its finished work is saved. That of a plugin with no `version` is not."""
        return all(batch.is_reusable for batch in self._experiment.batches)

    def check_folder(self, folder: str | Path) -> None:
        """Refuse a folder that holds another file's results, or files that simlab did not write.

        Parameters
        ----------
        folder
            Where the results would go. Nothing is written.
        """
        path = user_path(folder)
        if self._file:
            refuse_another_experiment(path, self._file, self._experiment.document)
        try:
            refuse_foreign(path)
        except OSError as error:
            raise SimlabError(f"{path}: cannot write ({error.strerror})") from error

    def run(
        self,
        out: str | Path | None = None,
        jobs: int | None = None,
        *,
        scheduler: str | Client | None = None,
        progress: Progress | None = None,
        fresh: bool = False,
    ) -> Results:
        """Run it, and return its tables. Failed replicates are in the results' notes, and give no warning.

        Parameters
        ----------
        out, jobs, scheduler, progress, fresh
            As for `simlab.run`.
        """
        return run_experiment(
            self._experiment,
            None if out is None else user_path(out),
            jobs,
            scheduler,
            progress,
            fresh=fresh,
            solver=solver_of(self._experiment),
            file=self._file,
        )

    def check(self, jobs: int | None = None) -> Check:
        """Describe it in words, and estimate its time and size.

        Parameters
        ----------
        jobs
            As for `simlab.check`.
        """
        from simlab.runner.estimate import check_experiment  # a run need not wait for its imports

        return check_experiment(self._experiment, jobs, solver_of(self._experiment))

    def replay(self, cell: str, replicate: int) -> dict[str, float | str]:
        """Draw one replicate again.

        Parameters
        ----------
        cell, replicate
            As for `simlab.replay`.
        """
        return replay_replicate(self._experiment, cell, replicate)


def prepare(
    experiment: Source,
    *,
    overrides: Overrides | None = None,
    assignments: Sequence[str] = (),
    goal: Mapping[str, object] | None = None,
) -> PreparedExperiment:
    """Read and validate an experiment, and draw nothing. Use it to check several before running any.

    Parameters
    ----------
    experiment
        A YAML file's path, or the same mapping.
    overrides
        Keys to replace, with their values.
    assignments
        More keys to replace, each as the text that follows ``--set``, such as ``"n=[10, 100]"``.
    goal
        Keys of a `calibrate` block. With `solve` among them, they replace the experiment's own goal.

    Returns
    -------
    PreparedExperiment
        Its methods `run`, `check` and `replay` do the work.
    """
    changes = read_changes(overrides or {}, assignments, goal or {})
    if isinstance(experiment, Mapping):
        return PreparedExperiment(read_experiment(experiment, changes), None)
    file = user_path(experiment)
    return PreparedExperiment(read_experiment(file, changes), file)


def run(
    experiment: Source,
    out: str | Path | None = None,
    jobs: int | None = None,
    *,
    overrides: Overrides | None = None,
    scheduler: str | Client | None = None,
    progress: Progress | None = None,
    fresh: bool = False,
) -> Results:
    """Run an experiment, and return its tables.

    Parameters
    ----------
    experiment
        A YAML file's path, or the same mapping.
    out
        A folder for the results; a run that was cut short resumes there. With None nothing is written.
    jobs
        How many cores to use; by default, all.
    overrides
        Keys to replace, as ``--set`` does: ``{"prior.scale": [1, 10]}``. None removes a key.
    scheduler
        The address of a Dask scheduler, or a client. Not with `jobs`.
    progress
        Called with the share of the work that is done, from 0 to 1.
    fresh
        Whether to delete the work saved in `out`, and draw everything anew.

    Returns
    -------
    Results
        The tables. Its `reused` says what was taken from earlier runs.

    Warns
    -----
    UserWarning
        If some replicates of a user's model failed.
    """
    prepared = prepare(experiment, overrides=overrides)
    results = prepared.run(out, jobs, scheduler=scheduler, progress=progress, fresh=fresh)
    _warn_of_failures(results)
    return results


def calibrate(
    experiment: Source,
    solve: str | Sequence[str] | None = None,
    *,
    at_most: Mapping[str, float] | None = None,
    at_least: Mapping[str, float] | None = None,
    minimize: str | None = None,
    between: tuple[float, float] | None = None,
    overrides: Overrides | None = None,
    **options: Unpack[RunOptions],
) -> Results:
    """Solve each cell for one key, so that its measures meet a goal.

    Parameters
    ----------
    experiment
        A YAML file's path, or the same mapping.
    solve
        The key to solve for, such as ``alpha`` or ``n``. Without it, the experiment's own `calibrate`
        block is used. With a threshold and a size, such as ``["alpha", "n"]``, the threshold meets
        `at_most` and the size meets `at_least`.
    at_most, at_least
        Bounds on measures, such as ``{"power": 0.8}``.
    minimize
        The measure to make least, in place of bounds.
    between
        The lowest and highest value to search.
    overrides
        Keys to replace, as for `run`.
    **options
        `out`, `jobs`, `scheduler`, `progress` and `fresh`, as for `run`.

    Returns
    -------
    Results
        The tables at each cell's solution. The summary's `calibration_status` says whether there is one.
    """
    goal = {
        "solve": solve,
        "at_most": at_most,
        "at_least": at_least,
        "minimize": minimize,
        "between": between,
    }
    prepared = prepare(experiment, overrides=overrides, goal=goal)
    if not prepared.has_goal:
        raise InputError("calibration needs a key to solve for, and a goal", "calibrate")
    results = prepared.run(**options)
    _warn_of_failures(results)
    return results


def check(experiment: Source, jobs: int | None = None, *, overrides: Overrides | None = None) -> Check:
    """Validate an experiment, describe it in words, and estimate its time and size.

    Parameters
    ----------
    experiment
        A YAML file's path, or the same mapping.
    jobs
        How many cores the run would use; by default, all.
    overrides
        Keys to replace, as for `run`.

    Returns
    -------
    Check
        Print it, or read its `world`, `analyst`, `goal`, `cells`, `replicates`, `seconds` and `bytes`, and
        the `boundaries` of a single design with looks.
    """
    return prepare(experiment, overrides=overrides).check(jobs)


def replay(
    experiment: Source, cell: str, replicate: int, *, overrides: Overrides | None = None
) -> dict[str, float | str]:
    """Draw one replicate again. An error in a user's model is raised, with its traceback.

    Parameters
    ----------
    experiment
        A YAML file's path, or the same mapping.
    cell
        An id from the `cell` column of its results.
    replicate
        The replicate's number in that cell, from 0.
    overrides
        The same as in the run.

    Returns
    -------
    dict
        The replicate's values, under the names of the columns of `draws`.
    """
    return prepare(experiment, overrides=overrides).replay(cell, replicate)


def _warn_of_failures(results: Results) -> None:
    """The warning points at the user's call of `run` or `calibrate`."""
    for caution in results.cautions:
        if caution.key == FAILURES:
            warnings.warn(str(caution), stacklevel=3)

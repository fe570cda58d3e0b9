"""Running experiments from Python. Each takes a YAML file's path, or the same mapping."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from simlab.calibration.solver import solver_of
from simlab.errors import InputError
from simlab.paths import user_path
from simlab.results.reading import Results
from simlab.runner.estimate import Check, check_experiment
from simlab.runner.run import Progress, replay_replicate, run_experiment
from simlab.spec.changes import changes_in, combine
from simlab.spec.experiment import Experiment, Source, read_experiment
from simlab.spec.goal import goal_changes

OVERRIDE = "`{key}` in `overrides`"


def _read(experiment: Source, overrides: Mapping[str, Any] | None) -> Experiment:
    source = experiment if isinstance(experiment, Mapping) else user_path(experiment)
    return read_experiment(source, combine(changes_in(overrides or {}, OVERRIDE)))


def run(
    experiment: Source,
    out: str | Path | None = None,
    jobs: int | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
    fresh: bool = False,
) -> Results:
    """Run an experiment, and return its tables.

    `out` is a folder for the results; a run that was cut short resumes there. With None nothing
    is written. `jobs` defaults to all cores. `overrides` replaces keys, as `--set` does.
    `scheduler` is the address of a Dask scheduler, or a client. `progress` is called with the
    share of the work that is done. `fresh` deletes the work saved in `out`, and draws everything
    anew; without it, the results' `reused` says what was taken from earlier runs.
    """
    read = _read(experiment, overrides)
    results = run_experiment(
        read,
        None if out is None else user_path(out),
        jobs,
        scheduler,
        progress,
        fresh=fresh,
        solver=solver_of(read),
        file=None if isinstance(experiment, Mapping) else user_path(experiment),
    )
    for note in results.notes:
        if "replicates failed" in note:
            warnings.warn(note, stacklevel=2)
    return results


def calibrate(
    experiment: Source,
    solve: str | None = None,
    *,
    at_most: Mapping[str, float] | None = None,
    at_least: Mapping[str, float] | None = None,
    minimize: str | None = None,
    between: tuple[float, float] | None = None,
    overrides: Mapping[str, Any] | None = None,
    **options: Any,
) -> Results:
    """Solve each cell for the key `solve`, so that its measures meet a goal.

    Without `solve`, the experiment's own `calibrate` block is used. `options` are those of `run`.
    """
    goal = {
        "solve": solve,
        "at_most": at_most,
        "at_least": at_least,
        "minimize": minimize,
        "between": between,
    }
    for_goal = goal_changes(goal)
    combine([*changes_in(overrides or {}, OVERRIDE), *changes_in(for_goal, "the goal given as arguments")])
    changes = {**(overrides or {}), **for_goal}
    if _read(experiment, changes).goal is None:
        raise InputError("calibration needs a key to solve for, and a goal")
    return run(experiment, overrides=changes, **options)


def check(
    experiment: Source, jobs: int | None = None, *, overrides: Mapping[str, Any] | None = None
) -> Check:
    """Validate an experiment, describe it in words, and estimate its time and size."""
    read = _read(experiment, overrides)
    return check_experiment(read, jobs, solver_of(read))


def replay(
    experiment: Source, cell: str, replicate: int, *, overrides: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """Draw one replicate again. An error in a user's model is raised, with its traceback."""
    return replay_replicate(_read(experiment, overrides), cell, replicate)

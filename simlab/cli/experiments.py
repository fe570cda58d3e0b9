"""The commands that take experiment files."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from simlab.cli.progress import progress_display
from simlab.errors import InputError, SimlabError

if TYPE_CHECKING:
    from simlab.experiment.experiment import Experiment

Files = Annotated[list[Path], Argument(metavar="FILE...", help="Experiment files (YAML).")]
Out = Annotated[
    Path | None, Option(metavar="DIR", help="The folder for the tables. [default: results/<file's stem>]")
]
Jobs = Annotated[int | None, Option(metavar="N", help="How many cores to use. [default: all]")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
Changes = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Replace a key, such as prior.scale=[1,10].")
]
Plugins = Annotated[
    list[Path] | None,
    Option("--plugin", metavar="FILE.py", help="Python that registers a model of your own."),
]
Pairs = Annotated[
    list[str] | None, Option(metavar="MEASURE=VALUE", help="A bound that the solution must meet.")
]


def _read(
    files: list[Path | None],
    changes: list[str] | None,
    plugins: list[Path] | None,
    goal: dict[str, Any] | None = None,
) -> list["Experiment"]:
    """Every file is checked before any is run."""
    from simlab.experiment.document import parse, read_document
    from simlab.experiment.experiment import read_experiment
    from simlab.experiment.goal import goal_changes
    from simlab.models.registration import load_plugin

    for plugin in plugins or ():
        load_plugin(plugin)
    overrides = {}
    for change in changes or ():
        key, equals, value = change.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set {change}: write KEY=VALUE, such as --set n=100")
        overrides[key] = parse(value, f"--set {key}", numbered=False)
    further = read_document(goal_changes(goal or {})).value
    assert isinstance(further, dict)
    return [read_experiment(file or {}, overrides | further) for file in files]


def _run(experiment: "Experiment", out: Path | None, jobs: int | None, scheduler: str | None) -> None:
    from simlab.runner.run import run_experiment

    try:
        with progress_display(out.name if out else "simlab") as progress:
            results = run_experiment(experiment, out, jobs, scheduler, progress)
    except KeyboardInterrupt:
        print(
            f"Interrupted.{' Finished work is saved; the same command resumes.' if out else ''}",
            file=sys.stderr,
        )
        raise Exit(130) from None
    print(results)
    if out:
        print(f"Results are in {out}; `simlab report {out}` draws them.\n")
    summary = results.arrow("summary")
    if "failures" in summary.column_names and summary["failures"].equals(summary["replicates"]):
        raise SimlabError("every replicate failed; the note above gives the cause")


def run(
    files: Files,
    out: Out = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    changes: Changes = None,
    plugins: Plugins = None,
    replay: Annotated[
        str | None, Option(metavar="CELL:REPLICATE", help="Draw this one replicate again, and show it.")
    ] = None,
) -> None:
    """Run experiments, or resume them, and write their tables."""
    experiments = _read([*files], changes, plugins)
    from simlab.results.writing import refuse_foreign
    from simlab.runner.run import replay_replicate

    if replay:
        cell, _, replicate = replay.partition(":")
        if not replicate.isdecimal():
            raise InputError(f"--replay {replay}: write CELL:REPLICATE, as the run's note does")
        for name, value in replay_replicate(experiments[0], cell, int(replicate)).items():
            print(f"{name}: {value}")
        return
    folders = [out] if out and len(files) == 1 else [(out or Path("results")) / file.stem for file in files]
    if len(set(folders)) < len(folders):
        raise InputError(
            "two of these files have the same name, and would share a folder: run them apart, with --out"
        )
    for folder in folders:
        refuse_foreign(folder)
    for experiment, folder in zip(experiments, folders, strict=True):
        _run(experiment, folder, jobs, scheduler)


def check(files: Files, jobs: Jobs = None, changes: Changes = None, plugins: Plugins = None) -> None:
    """Validate experiments, put them in words, and estimate their time and size."""
    experiments = _read([*files], changes, plugins)
    from simlab.runner.estimate import check_experiment

    for experiment in experiments:
        print(check_experiment(experiment, jobs), end="\n\n")


def calibrate(
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="The experiment; or give it all with --set.")
    ] = None,
    solve: Annotated[
        str | None, Option(metavar="KEY", help="The key to solve for, such as alpha or n.")
    ] = None,
    at_most: Pairs = None,
    at_least: Pairs = None,
    minimize: Annotated[str | None, Option(metavar="MEASURE", help="The measure to make least.")] = None,
    between: Annotated[
        tuple[float, float] | None, Option(metavar="LOW HIGH", help="Where to search.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Also write the tables to this folder.")] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    changes: Changes = None,
    plugins: Plugins = None,
) -> None:
    """Find the threshold or sample size that meets a goal, and show what it costs."""
    goal: dict[str, Any] = {"solve": solve, "minimize": minimize, "between": between}
    for name, pairs in (("at_most", at_most), ("at_least", at_least)):
        if any("=" not in pair for pair in pairs or ()):
            raise InputError("write a bound as MEASURE=VALUE, such as --at-least power=0.8")
        goal[name] = {key.strip(): value for key, _, value in (pair.partition("=") for pair in pairs or ())}
    (experiment,) = _read([file], changes, plugins, goal)
    if experiment.goal is None:
        raise InputError(
            "give --solve KEY with --at-most, --at-least or --minimize, or a `calibrate` block in the file"
        )
    _run(experiment, out, jobs, scheduler)

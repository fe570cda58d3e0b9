"""The commands that take experiment files."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Protocol

from typer import Argument, Exit, Option

import simlab
from simlab.cli.json_output import AsJson, json_text, printing_to_stderr
from simlab.cli.plugins import Plugins, load_plugins
from simlab.cli.progress import progress_display
from simlab.errors import InputError, SimlabError
from simlab.paths import user_path

UNSOLVED_STATUS = 3
INTERRUPTED_STATUS = 130

Files = Annotated[list[Path], Argument(metavar="FILE...", parser=user_path, help="Experiment files (YAML).")]
Out = Annotated[
    Path | None,
    Option(
        metavar="DIR", parser=user_path, help="The folder for the tables. [default: results/<file's stem>]"
    ),
]
Jobs = Annotated[int | None, Option(metavar="N", help="How many cores to use. [default: all]")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
Fresh = Annotated[bool, Option("--fresh", help="Draw everything anew, and reuse no saved work.")]
Changes = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Replace a key, such as prior.scale=[1,10].")
]
Pairs = Annotated[
    list[str] | None, Option(metavar="MEASURE=VALUE", help="A bound that the solution must meet.")
]


class Found(Protocol):
    """A result, which can be printed as text or as JSON."""

    def to_dict(self) -> dict[str, object]: ...


Show = Callable[[Found], None]


@contextmanager
def _output(as_json: bool, files: int = 1) -> Iterator[Show]:
    """A way to show each file's result: at once as text, or at the end as JSON, in a list if several."""
    if not as_json:
        yield lambda found: print(found, end="\n\n")
        return
    values: list[dict[str, object]] = []
    try:
        with printing_to_stderr():
            yield lambda found: values.append(found.to_dict())
    finally:  # an error may refer to a note of a run that has ended
        if values:
            print(json_text(values if files > 1 else values[0]))


def _prepare(
    files: list[Path], changes: list[str] | None, plugins: list[Path] | None
) -> list[simlab.PreparedExperiment]:
    """Every file is checked before any is run."""
    load_plugins(plugins or ())
    return [simlab.prepare(file, assignments=changes or ()) for file in files]


def _bounds(option: str, pairs: list[str]) -> dict[str, str]:
    """Each measure's bound, from the values of `--at-most` or `--at-least`."""
    bounds: dict[str, str] = {}
    for pair in pairs:
        measure, equals, value = pair.partition("=")
        if not equals:
            raise InputError("write a bound as MEASURE=VALUE, such as --at-least power=0.8")
        if measure.strip() in bounds:
            raise InputError(f"{option} is given twice for `{measure.strip()}`: keep one")
        bounds[measure.strip()] = value
    return bounds


def _run(
    experiment: simlab.PreparedExperiment,
    out: Path | None,
    jobs: int | None,
    scheduler: str | None,
    fresh: bool,
    show: Show,
) -> bool:
    """Run one experiment and show its results. Return whether every cell with a goal was solved."""
    try:
        with progress_display(out.name if out else "simlab") as progress:
            results = experiment.run(out, jobs, scheduler=scheduler, progress=progress, fresh=fresh)
    except KeyboardInterrupt:
        print(f"Interrupted. {_how_to_resume(experiment, fresh)}" if out else "Interrupted.", file=sys.stderr)
        raise Exit(INTERRUPTED_STATUS) from None
    show(results)
    if out:
        print(_where_results_are(out), end="\n\n")
    summary = results.arrow("summary")
    if "failures" in summary.column_names and summary["failures"].equals(summary["replicates"]):
        raise SimlabError("every replicate failed; the note above gives the cause")
    return not experiment.has_goal or "unreachable" not in summary["calibration_status"].to_pylist()


def _where_results_are(out: Path) -> str:
    """On two lines, so that a long path fits and the command can be copied."""
    return f"Results are in {out};\n`simlab report {out}` draws them."


def _how_to_resume(experiment: simlab.PreparedExperiment, fresh: bool) -> str:
    command = "the same command without --fresh" if fresh else "the same command"
    if experiment.is_resumable:
        return f"Finished work is saved; {command} resumes."
    return f"The work of a plugin with no `version` is not saved; {command} resumes any other."


@dataclass(frozen=True)
class _Replayed:
    """One replicate's values."""

    values: dict[str, float | str]

    def to_dict(self) -> dict[str, object]:
        return dict(self.values)

    def __str__(self) -> str:
        return "\n".join(f"{name}: {value}" for name, value in self.values.items())


def _replay(experiment: simlab.PreparedExperiment, which: str) -> _Replayed:
    """The replicate that `--replay` names."""
    cell, _, replicate = which.partition(":")
    if not replicate.isdecimal():
        raise InputError(f"--replay {which}: write CELL:REPLICATE, as the run's note does")
    return _Replayed(experiment.replay(cell, int(replicate)))


def _folders(files: list[Path], experiments: list[simlab.PreparedExperiment], out: Path | None) -> list[Path]:
    """The folder for each file's results. All are checked before any is written to."""
    if out and len(files) == 1:
        return [out]
    folders = [(out or Path("results")) / file.stem for file in files]
    if len(set(folders)) < len(folders):
        raise InputError(
            "two of these files have the same name, and would share a folder: run them apart, with --out"
        )
    for folder, experiment in zip(folders, experiments, strict=True):
        experiment.check_folder(folder)
    return folders


def run(
    files: Files,
    out: Out = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    changes: Changes = None,
    plugins: Plugins = None,
    fresh: Fresh = False,
    replay: Annotated[
        str | None, Option(metavar="CELL:REPLICATE", help="Draw this one replicate again, and show it.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run experiments, or resume them, and write their tables."""
    if replay is not None:
        unused = {
            "--out": out is not None,
            "--jobs": jobs not in (None, 1),
            "--scheduler": scheduler is not None,
            "--fresh": fresh,
            "a second file": len(files) > 1,
        }
        if names := [name for name, is_given in unused.items() if is_given]:
            raise InputError(
                f"--replay draws one replicate here, and saves nothing: remove {', '.join(names)}"
            )
    with _output(as_json, len(files)) as show:
        experiments = _prepare(files, changes, plugins)
        if replay is not None:
            show(_replay(experiments[0], replay))
            return
        folders = _folders(files, experiments, out)
        solved = [
            _run(experiment, folder, jobs, scheduler, fresh, show)
            for experiment, folder in zip(experiments, folders, strict=True)
        ]
    if not all(solved):
        raise Exit(UNSOLVED_STATUS)


def check(
    files: Files, jobs: Jobs = None, changes: Changes = None, plugins: Plugins = None, as_json: AsJson = False
) -> None:
    """Validate experiments, put them in words, and estimate their time and size."""
    with _output(as_json, len(files)) as show:
        for experiment in _prepare(files, changes, plugins):
            show(experiment.check(jobs))


def calibrate(
    file: Annotated[
        Path | None,
        Argument(metavar="[FILE]", parser=user_path, help="The experiment; or give it all with --set."),
    ] = None,
    solve: Annotated[
        str | None, Option(metavar="KEY", help="The key to solve for, such as alpha or n; or both: alpha,n.")
    ] = None,
    at_most: Pairs = None,
    at_least: Pairs = None,
    minimize: Annotated[str | None, Option(metavar="MEASURE", help="The measure to make least.")] = None,
    between: Annotated[
        tuple[float, float] | None, Option(metavar="LOW HIGH", help="Where to search.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", parser=user_path, help="Also write the tables to this folder.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    changes: Changes = None,
    plugins: Plugins = None,
    fresh: Fresh = False,
    as_json: AsJson = False,
) -> None:
    """Find the threshold or sample size that meets a goal, and show what it costs."""
    goal = {
        "solve": solve,
        "minimize": minimize,
        "between": between,
        "at_most": _bounds("--at-most", at_most or []),
        "at_least": _bounds("--at-least", at_least or []),
    }
    with _output(as_json) as show:
        load_plugins(plugins or ())
        experiment = simlab.prepare(file or {}, assignments=changes or (), goal=goal)
        if not experiment.has_goal:
            raise InputError(
                "give --solve KEY with --at-most, --at-least or --minimize, "
                "or a `calibrate` block in the file"
            )
        is_solved = _run(experiment, out, jobs, scheduler, fresh, show)
    if not is_solved:
        raise Exit(UNSOLVED_STATUS)

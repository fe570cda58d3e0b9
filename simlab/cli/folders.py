"""The commands that take a folder."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import simlab
from simlab.cli.progress import progress_display
from simlab.errors import InputError, SimlabError
from simlab.paths import examples_folder, user_path

FIGURES = Path("results/figures")


def report(
    folder: Annotated[Path, Argument(metavar="DIR", parser=user_path, help="The results of a run.")],
) -> None:
    """Write report.html, and each figure as PNG and PDF, from stored results."""
    print(f"The report is {simlab.write_report(folder)}, with figures/ and summary.csv beside it.")


def explore(
    results: Annotated[
        Path | None,
        Argument(metavar="[RESULTS]", parser=user_path, help="The folder of a run; none for the lesson."),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", parser=user_path, help="By default RESULTS/explore.html, or lesson.html."),
    ] = None,
    measure: Annotated[
        list[str] | None, Option(metavar="NAME", help="Keep only this measure of the run; may be repeated.")
    ] = None,
) -> None:
    """Write an offline page with sliders: of a run, or a lesson on the paradox."""
    print(f"Open {simlab.explore(results, out, measure or ())} in a browser. It needs no network.")


def figures(
    folder: Annotated[
        Path, Argument(metavar="[DIR]", parser=user_path, help="Where the figures go.")
    ] = FIGURES,
) -> None:
    """Draw the papers' figures as PNG and PDF, with a page of their printed and exact numbers."""
    with progress_display("figures") as progress:
        page = simlab.write_figures(folder, progress=progress)
    print(f"The figures are in {folder}, as PNG and PDF. {page} shows them with their numbers.")


def init(
    folder: Annotated[
        Path, Argument(metavar="[DIR]", parser=user_path, help="The project's folder.")
    ] = Path(),
) -> None:
    """Start a project, with the example experiments in DIR/experiments."""
    examples = examples_folder()
    copies = {
        folder / "experiments" / path.name: path.read_bytes() for path in examples.iterdir() if path.is_file()
    }
    try:
        for target, content in copies.items():
            if target.exists() and target.read_bytes() != content:
                raise InputError(f"{target} exists and differs from the example: choose a new folder")
        (folder / "experiments").mkdir(parents=True, exist_ok=True)
        for target, content in copies.items():
            target.write_bytes(content)
    except OSError as error:
        raise SimlabError(f"{folder}: cannot write ({error.strerror})") from error
    print(f"Wrote {len(copies)} files. Try: simlab run {folder / 'experiments' / 'lindley.yaml'}")

"""`simlab figures`: run the papers' experiments, then draw the figures that changed, and their page."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from hashlib import sha256
from pathlib import Path

import matplotlib

from simlab import api
from simlab.errors import SimlabError
from simlab.formatting import plain, plus_minus
from simlab.gallery import drawings, numbers
from simlab.gallery.entries import ENTRIES, Entry
from simlab.gallery.record import Record
from simlab.paths import examples_folder, user_path
from simlab.report.page import render
from simlab.results.reading import Results
from simlab.runner.run import Progress

PAGE, KINDS = "figures.md", ("png", "pdf")
INTRODUCTION = """# Gallery

`simlab figures` runs the experiments below and writes each figure, as PNG and PDF, into
`results/figures/`. A second call redoes only what changed. `simlab init` writes the experiments' files.

Points are simulated, with two standard errors. Solid lines are exact, and a dashed line through points joins
exact values. In the tables, a simulated value is followed by its standard error. A printed value was seen in
print, often in a secondary source; a row without one is recomputed by the source's method.
"""


def section(entry: Entry, run: Callable[[str], Results]) -> str:
    """An entry's part of the page, in Markdown. `run` gives an experiment's results by its name."""
    files = ", ".join(f"`experiments/{name}.yaml`" for name in entry.experiments)
    lines = [
        f"## {entry.heading}",
        "",
        f"![{entry.heading}]({entry.name}.png)",
        "",
        f"{entry.text} Data: {files}.",
        "",
    ]
    if own := numbers.of_figure(entry.name):
        lines += ["| quantity | printed | simulated | exact |", "| --- | --- | --- | --- |"]
        for number in own:
            value, error, exact = numbers.reproduce(number, run(number["experiment"]))
            texts = (
                "" if math.isnan(value) else plus_minus(value, error),
                "" if math.isnan(exact) else plain(exact, 4),
            )
            lines.append(f"| {number['label']} | {number['printed']} | {texts[0]} | {texts[1]} |")
        lines.append("")
    return "\n".join(
        [*lines, *(f"- Erratum: {text}" for text in entry.errata), *([""] if entry.errata else [])]
    )


def write_figures(folder: str | Path = "results/figures", *, progress: Progress | None = None) -> Path:
    """Draw the papers' figures as PNG and PDF, and return the path of the page that shows them.

    Parameters
    ----------
    folder
        Where they go. The experiments' results are kept in its `runs`, so a second call is quick.
    progress
        Called with the share of the figures that is done, from 0 to 1.
    """
    folder = user_path(folder)
    try:
        build(folder, examples_folder(), ENTRIES, progress)
    except OSError as error:
        raise SimlabError(f"{folder}: cannot write ({error.strerror})") from error
    return folder / PAGE


def build(
    folder: Path, experiments: Path, entries: Sequence[Entry], progress: Progress | None = None
) -> list[str]:
    """Write the figures and the page into a folder, and return the names of those that had to be drawn."""
    record, drawn = Record(folder), []
    for name in (PAGE, *(f"{entry.name}.{kind}" for entry in entries for kind in KINDS)):
        record.refuse_foreign(name)
    folder.mkdir(parents=True, exist_ok=True)

    @cache
    def run(name: str) -> Results:
        return api.run(experiments / f"{name}.yaml", folder / "runs" / name)

    look = _look()
    for done, entry in enumerate(entries, 1):
        runs = [run(name) for name in entry.experiments]
        source = sha256(look + "".join(own.details.run for own in runs).encode()).hexdigest()
        if not all(record.is_made_from(f"{entry.name}.{kind}", source) for kind in KINDS):
            figure = getattr(drawings, entry.name.replace("-", "_"))(*runs)
            for kind in KINDS:
                record.write(f"{entry.name}.{kind}", render(figure, kind), source)
            drawn.append(entry.name)
        if progress:
            progress(done / len(entries))
    record.write(PAGE, "\n".join([INTRODUCTION, *(section(entry, run) for entry in entries)]).encode())
    return drawn


def _look() -> bytes:
    """All that decides a figure but its results: the code that draws it, and the user's style."""
    here = Path(__file__).parent
    sources = [*here.glob("*.py"), here / "numbers.csv", *(here.parent / "report").glob("*.py")]
    style = [(name, matplotlib.rcParams[name]) for name in matplotlib.rcParams if name != "backend"]
    return b"".join(path.read_bytes() for path in sorted(sources)) + repr(style).encode()

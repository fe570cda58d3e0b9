"""`make figures`: run the papers' experiments, then draw the figures and the page that changed."""

import hashlib
import math
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import simlab
from docs.gallery import drawings, numbers
from docs.gallery.entries import ENTRIES, Entry
from simlab.formatting import plain, with_error
from simlab.report.page import render

ROOT = Path(__file__).parent.parent.parent
INTRODUCTION = """# Gallery

`make figures` runs the experiments below and writes each figure, as PNG and PDF, into
`results/figures/`. A second call redoes only what changed. `make gallery` then copies the figures
and this page into `docs/`.

Points are simulated, with two standard errors, and solid lines are exact. In the tables, brackets
hold the standard error of the last digits. A printed value was seen in print, often in a secondary
source; a row without one is recomputed by the source's method.
"""


def section(entry: Entry, run: Callable[[str], simlab.Results]) -> str:
    """An entry's part of the page, in Markdown. `run` gives an experiment's results by its name."""
    commands = " ".join(entry.experiments)
    lines = [
        f"## {entry.heading}",
        "",
        f"![{entry.heading}](gallery/{entry.name}.png)",
        "",
        f"{entry.text} Data: `make {commands}`.",
        "",
    ]
    if own := numbers.of_figure(entry.name):
        lines += ["| quantity | printed | simulated | exact |", "| --- | --- | --- | --- |"]
        for number in own:
            value, error, exact = numbers.reproduce(number, run(number["experiment"]))
            texts = (
                "" if math.isnan(value) else with_error(value, error),
                "" if math.isnan(exact) else plain(exact, 4),
            )
            lines.append(f"| {number['label']} | {number['printed']} | {texts[0]} | {texts[1]} |")
        lines.append("")
    return "\n".join(
        [*lines, *(f"- Erratum: {text}" for text in entry.errata), *([""] if entry.errata else [])]
    )


def build(
    results: Path, experiments: Path = ROOT / "experiments", entries: Sequence[Entry] = ENTRIES
) -> list[str]:
    """Write the figures and the page under `results`, and return the names of those that had to be drawn."""
    run = cache(lambda name: simlab.run(experiments / f"{name}.yaml", results / name))
    folder, drawn = results / "figures", []
    (folder / "gallery").mkdir(parents=True, exist_ok=True)
    sources = [
        *Path(__file__).parent.glob("*.py"),
        Path(__file__).with_name("numbers.csv"),
        *(ROOT / "simlab/report").glob("*.py"),
    ]
    code = b"".join(path.read_bytes() for path in sorted(sources))
    for entry in entries:
        runs = [run(name) for name in entry.experiments]
        digest = hashlib.sha256(code + "".join(own.manifest["run"] for own in runs).encode()).hexdigest()
        stamp = folder / f".{entry.name}"
        files = [folder / "gallery" / f"{entry.name}.{kind}" for kind in ("png", "pdf")]
        if stamp.exists() and stamp.read_text() == digest and all(path.exists() for path in files):
            continue
        figure = getattr(drawings, entry.name.replace("-", "_"))(*runs)
        for path in files:
            path.write_bytes(render(figure, path.suffix[1:]))
        stamp.write_text(digest)
        drawn.append(entry.name)
    (folder / "gallery.md").write_text(
        "\n".join([INTRODUCTION, *(section(entry, run) for entry in entries)]), encoding="utf-8"
    )
    return drawn


if __name__ == "__main__":
    names = build(ROOT / "results")
    print(f"Drew {len(names)} of {len(ENTRIES)} figures; all are in results/figures/gallery.")

"""`report.html`, with its figures and the summary as CSV."""

import base64
import io
import warnings
from pathlib import Path
from typing import NamedTuple

import jinja2
import pandas as pd
import pyarrow as pa
from matplotlib.figure import Figure

from simlab.errors import InputError, SimlabError
from simlab.formatting import counted
from simlab.paths import user_path
from simlab.report.choice import draw, figures
from simlab.report.preregistration import planned_studies
from simlab.results import overview
from simlab.results.comparison import MEASURES, is_comparison
from simlab.results.findings import findings
from simlab.results.manifest import MAX_DESIGNS
from simlab.results.ownership import replace_report
from simlab.results.reading import Results, load
from simlab.results.roles import error_column
from simlab.results.spreadsheets import without_formulas

MAX_ROWS, MAX_EMBEDDED_BYTES = 120, 20_000_000


class Shown(NamedTuple):
    """A figure as the page embeds it."""

    alt: str
    caption: str
    png: str  # in base 64
    leads: bool
    study: str | None


def summary_csv(results: Results) -> bytes:
    """The summary as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    summary = results.arrow("summary")
    table = summary.append_column("title", pa.repeat(results.details.title, summary.num_rows))
    return str(without_formulas(table).to_pandas().to_csv(index=False)).encode("utf-8-sig")


def methods(results: Results) -> str:
    """A paragraph for the methods section of a paper."""
    summary, details = results.summary, results.details

    def span(values: pd.Series) -> str:
        return f"{values.min():,}" if values.nunique() == 1 else f"{values.min():,} to {values.max():,}"

    versions = details.versions
    libraries = ", ".join(
        f"{name} {versions[name.lower()]}" for name in ("Python", "NumPy", "SciPy", "Numba")
    )
    conditions = counted(len(summary), "condition")
    if not summary.replicates.any():
        return (
            f"We computed exact probabilities for {conditions} with simlab {versions['simlab']} "
            f"({libraries})."
        )
    text = (
        f"We simulated {span(summary.replicates)} replicates in each of {conditions} with simlab "
        f"{versions['simlab']} "
        f"({libraries}; seed {span(summary.seed)}, stream version {details.stream_version}). "
        "Half the replicates were drawn under each hypothesis and weighted by its probability"
    )
    has_selection = any(role.is_familywise for role in details.roles.values())
    text += "; under selection, each study's hypothesis was drawn. " if has_selection else ". "
    text += "Monte Carlo standard errors are by the delta method for stratified ratios."
    if summary[details.columns_with("exact")].notna().any(axis=None):
        text += " Exact values are the probabilities of the same decision regions."
    if solved := details.solved_columns():
        text += f" {' and '.join(solved)} {'were' if len(solved) > 1 else 'was'}"
        text += " solved on exact values, or else on draws apart from those reported."
    return text


def render(figure: Figure, kind: str) -> bytes:
    """The bytes of a figure's file, of a kind such as "png". The same figure gives the same bytes."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the page itself has the text
        figure.savefig(
            buffer, format=kind, dpi=150, metadata={"CreationDate": None} if kind == "pdf" else None
        )
    figure.set_layout_engine("none")  # laid out once is enough
    return buffer.getvalue()


def write_report(folder: str | Path | Results) -> Path:
    """Write report.html, summary.csv and figures/ into a results folder, and return the page's path.

    Parameters
    ----------
    folder
        The folder of a run, or the results of a run that was given `out`.
    """
    if isinstance(folder, Results):
        if folder.path is None:
            raise InputError("a report goes beside the tables: run the experiment with `out`")
        folder = folder.path
    folder = user_path(folder)
    results = load(folder)
    files, shown = {"summary.csv": summary_csv(results)}, []
    for chosen in figures(results):
        figure = draw(chosen)
        png, pdf = render(figure, "png"), render(figure, "pdf")
        files[f"figures/{chosen.name}.png"], files[f"figures/{chosen.name}.pdf"] = png, pdf
        shown.append(
            Shown(chosen.title, chosen.caption, base64.b64encode(png).decode(), chosen.leads, chosen.study)
        )
    files["report.html"] = _page(results, shown, files["summary.csv"]).encode()
    try:
        replace_report(folder, files)
    except OSError as error:
        raise SimlabError(f"{folder}: cannot write the report ({error.strerror})") from error
    return folder / "report.html"


def _has_bands(results: Results) -> bool:
    """Whether the figures across the cells show any simulated value."""
    if is_comparison(results.details):
        return bool(results.comparison[list(map(error_column, MEASURES))].gt(0).any(axis=None))
    return len(results.summary) > 1 and bool(results.summary.replicates.any())


def _page(results: Results, shown: list[Shown], csv: bytes) -> str:
    """The HTML, which holds its figures and, unless that is large, the CSV."""
    is_small = len(csv) <= MAX_EMBEDDED_BYTES
    loader = jinja2.PackageLoader("simlab.report", ".")
    template = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True).get_template("page.html")
    return template.render(
        details=results.details,
        is_comparison=is_comparison(results.details),
        findings=findings(results.details, results.arrow("summary")),
        studies=planned_studies(results),
        has_too_many_studies=bool(results.details.solved) and len(results.summary) > MAX_DESIGNS,
        max_studies=MAX_DESIGNS,
        has_bands=_has_bands(results),
        figures=shown,
        notes=overview.shown_notes(results.details, results.arrow("summary"), MAX_ROWS),
        views=overview.views(results.details, results.arrow, MAX_ROWS),
        methods=methods(results),
        csv=f"data:text/csv;base64,{base64.b64encode(csv).decode()}" if is_small else "summary.csv",
    )

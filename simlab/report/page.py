"""`report.html`, with its figures and the summary as CSV."""

import base64
import io
import warnings
from pathlib import Path

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from simlab.errors import InputError, SimlabError
from simlab.paths import user_path
from simlab.report.choice import figures
from simlab.report.style import new_figure, wrapped
from simlab.results import overview
from simlab.results.ownership import replace_report
from simlab.results.reading import Results, load

MAX_ROWS, MAX_EMBEDDED_BYTES = 120, 20_000_000
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def summary_csv(results: Results) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    table = results.summary.assign(title=results.details.title)
    for name in table.columns[[pd.api.types.is_string_dtype(kind) for kind in table.dtypes]]:
        risky = table[name].str.lstrip(" ").str.startswith(FORMULA_STARTS, na=False)
        table[name] = table[name].mask(risky, "'" + table[name])
    return str(table.to_csv(index=False)).encode("utf-8-sig")


def methods(results: Results) -> str:
    summary, details = results.summary, results.details

    def span(values: pd.Series) -> str:
        return f"{values.min():,}" if values.nunique() == 1 else f"{values.min():,} to {values.max():,}"

    versions = details.versions
    libraries = ", ".join(
        f"{name} {versions[name.lower()]}" for name in ("Python", "NumPy", "SciPy", "Numba")
    )
    conditions = f"{len(summary):,} {'condition' if len(summary) == 1 else 'conditions'}"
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
    text += "; under selection, each study's hypothesis was drawn. " if "best_of" in summary else ". "
    text += "Monte Carlo standard errors are by the delta method for stratified ratios."
    if summary.filter(like="_exact").notna().any(axis=None):
        text += " Exact values are the probabilities of the same decision regions."
    if details.solved:
        text += f" {details.solved} was solved on exact values, or else on draws apart from those reported."
    return text


def render(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the page itself has the text
        figure.savefig(
            buffer, format=kind, dpi=150, metadata={"CreationDate": None} if kind == "pdf" else None
        )
    figure.set_layout_engine("none")  # laid out once is enough
    return buffer.getvalue()


def write_report(folder: str | Path | Results) -> Path:
    """Write report.html, summary.csv and figures/ into a results folder, and return the page's path."""
    if isinstance(folder, Results):
        if folder.path is None:
            raise InputError("a report goes beside the tables: run the experiment with `out`")
        folder = folder.path
    folder = user_path(folder)
    results = load(folder)
    details, files, shown = results.details, {"summary.csv": summary_csv(results)}, []
    for name, caption, draw in figures(results):
        figure = new_figure()
        described = draw(ax=figure.subplots()).get_title("left")
        if details.title:
            figure.suptitle(
                wrapped(details.title, 58, 2), fontweight="bold", fontsize="medium", parse_math=False
            )
        for kind in ("png", "pdf"):
            files[f"figures/{name}.{kind}"] = render(figure, kind)
        shown.append(
            {
                "alt": described or caption,
                "caption": caption,
                "png": base64.b64encode(files[f"figures/{name}.png"]).decode(),
            }
        )
    small = len(files["summary.csv"]) <= MAX_EMBEDDED_BYTES
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("simlab.report", "."), autoescape=True, trim_blocks=True
    )
    files["report.html"] = (
        environment.get_template("page.html")
        .render(
            details=details,
            figures=shown,
            views=overview.views(details, results.arrow("summary"), MAX_ROWS),
            methods=methods(results),
            csv=f"data:text/csv;base64,{base64.b64encode(files['summary.csv']).decode()}"
            if small
            else "summary.csv",
        )
        .encode()
    )
    try:
        replace_report(folder, files)
    except OSError as error:
        raise SimlabError(f"{folder}: cannot write the report ({error.strerror})") from error
    return folder / "report.html"

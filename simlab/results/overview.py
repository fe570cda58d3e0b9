"""A short view of a summary, for the terminal and for notebooks."""

import html
import math
import textwrap
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from simlab.formatting import plain, with_error
from simlab.results.boundary_view import boundary_view
from simlab.results.comparison import DECISION, comparison_manifest, comparison_table, is_comparison
from simlab.results.headlines import headline_measures, observed_columns
from simlab.results.manifest import FAILURES, Manifest
from simlab.results.text_tables import View, html_table, text_table, within_width

MAX_ROWS, WIDTH = 24, 120
BOUND_ERRORS = 4  # the truth lies within so many standard errors, even of a rate with no events
BRACKETS = "Brackets hold the Monte Carlo standard error of the last digits; values without them are exact."
OWN_MEASURES = "Each row has the measures of the rule that decides there. To ship is to reject upwards."
BAYESIAN_STOP = "Where the Bayesian rule stops the study, its own rates are those that start with bayes_."
OTHER_WORLDS = "The goal if the odds of H0 are half or twice those assumed, or the effect half or 1.5 times."


Tables = Callable[[str], pa.Table]  # gives a table of the results by its name


def views(manifest: Manifest, tables: Tables, max_rows: int = MAX_ROWS) -> list[View]:
    """The main columns of up to `max_rows` cells, and the boundaries of a single design."""
    summary = tables("summary")
    leading_views = _comparison_views if is_comparison(manifest) else _summary_views
    shown = leading_views(manifest, summary, max_rows)
    if summary.num_rows == 1 and (boundaries := boundary_view(tables("boundaries"))):
        shown.append(boundaries)
    return shown


def _summary_views(manifest: Manifest, summary: pa.Table, max_rows: int) -> list[View]:
    """The main columns of the summary; for a calibration, also its goal in other worlds."""
    shown, caption = _shown_cells(manifest, summary, max_rows)
    if "bayesian" in manifest.stopping_schools:
        caption = f"{BAYESIAN_STOP} {caption}"
    measures = headline_measures(manifest)
    if not manifest.solved:
        place = manifest.swept or [name for name in map(manifest.column_of, ("model", "n")) if name]
        return [_view(manifest, shown, [*place, *observed_columns(manifest), *measures], caption)]
    place = list(dict.fromkeys([*manifest.swept, manifest.solved, *manifest.columns_with("solved")]))
    return [
        _view(manifest, shown, [*place, *measures], caption),
        _view(manifest, shown, [*manifest.swept, *manifest.columns_with("other_world")], OTHER_WORLDS),
    ]


def _comparison_views(manifest: Manifest, summary: pa.Table, max_rows: int) -> list[View]:
    """The measures of each cell's deciding rule, and then what was solved for."""
    shown, caption = _shown_cells(manifest, summary, max_rows)
    compared, table = comparison_manifest(manifest, summary), comparison_table(manifest, shown)
    labels = compared.swept
    measures = _view(compared, table, [*labels, *compared.measures], f"{OWN_MEASURES} {caption}")
    shown_views = within_width(measures, len(labels))
    if set(compared.columns_with("solved")) - set(labels):
        shown_views += within_width(_solutions_view(compared, table), len(labels))
    return shown_views


def _solutions_view(compared: Manifest, table: pa.Table) -> View:
    """The keys of a comparison that were solved for, with a dash for those of the other school's rule."""
    solved = [name for name in compared.columns_with("solved") if name not in compared.swept]
    view = _view(compared, table, [*compared.swept, *solved], "")
    for row, school in zip(view.rows, table[DECISION].to_pylist(), strict=True):
        for name in solved:
            if (schools := compared.roles[name].schools) and school not in schools:
                row[view.header.index(name)] = plain(None)
    return view


def _shown_cells(manifest: Manifest, summary: pa.Table, max_rows: int) -> tuple[pa.Table, str]:
    """Up to `max_rows` of the cells, and a caption on how to read them."""
    chosen = np.unique(np.linspace(0, summary.num_rows - 1, max_rows).round().astype(int))
    caption = BRACKETS
    if familywise := [name for name in manifest.measures if manifest.roles[name].is_familywise]:
        caption += f" All but {', '.join(familywise)} are of the reported study, given its own truth."
    if chosen.size < summary.num_rows:
        caption = f"{chosen.size} of {summary.num_rows:,} cells, evenly spaced. {caption}"
    return summary.take(chosen), caption


def _view(manifest: Manifest, cells: pa.Table, names: list[str], caption: str) -> View:
    columns = [_column_texts(manifest, cells, name) for name in names]
    rows = [list(row) for row in zip(*columns, strict=True)]
    return View(names, rows, caption + _marks(rows))


def _column_texts(manifest: Manifest, summary: pa.Table, name: str) -> list[str]:
    """A column's values as text, each with its standard error if it has one."""
    values = summary[name].to_pylist()
    error_name, exact_name = manifest.companion("error", name), manifest.companion("exact", name)
    if error_name is None:
        return [plain(value) for value in values]
    errors = summary[error_name].to_pylist()
    if manifest.roles[name].role == "solved":
        return list(map(_solution_text, values, errors, summary["calibration_status"].to_pylist()))
    exact_values = summary[exact_name].to_pylist() if exact_name else [None] * len(values)
    return list(map(_estimate_text, values, errors, exact_values))


def _solution_text(value: float | None, error: float | None, status: str | None) -> str:
    if value is None and status == "unreachable":
        return status
    if value is None or not error:
        return plain(value)
    return f"{plain(value)}({math.ceil(error)})" if isinstance(value, int) else with_error(value, error)


def _estimate_text(value: float | None, error: float | None, exact: float | None) -> str:
    if value is None:
        return with_error(exact, 0)
    if value == 0 and error and exact is None:
        return f"<{BOUND_ERRORS * error:.2g}"
    return with_error(value, error)


def _marks(rows: list[list[str]]) -> str:
    """What the marks in a table mean, for those that it has."""
    texts = [text for row in rows for text in row]
    meaning = ""
    if any(text.startswith("<") for text in texts):
        meaning += " A rate after < had no events, and is an upper bound."
    if any(text.endswith("(?)") for text in texts):
        meaning += " (?) marks a simulated value whose error is unknown."
    return meaning


def as_text(manifest: Manifest, tables: Tables) -> str:
    """What printing the results shows: the title, the views and the cautions."""
    parts = [manifest.title] if manifest.title else []
    parts += map(text_table, views(manifest, tables))
    for caution in manifest.cautions:
        if caution.key == FAILURES:  # it holds a command to copy, which must stay on one line
            parts.append(caution.text)
        else:
            parts.append(textwrap.fill(caution.text, WIDTH, break_on_hyphens=False))
    return "\n\n".join(parts)


def as_html(manifest: Manifest, tables: Tables) -> str:
    """What a notebook shows for the results."""
    parts = [f"<strong>{html.escape(manifest.title)}</strong>"]
    parts += [
        f"{html_table(view.header, view.rows)}<p>{html.escape(view.caption)}</p>"
        for view in views(manifest, tables)
    ]
    parts += [f"<p>{html.escape(note)}</p>" for note in manifest.notes]
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

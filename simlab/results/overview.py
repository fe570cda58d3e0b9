"""A short view of a summary, for the terminal and for notebooks."""

import html
import re
from collections.abc import Callable

import pyarrow as pa

from simlab.formatting import counted
from simlab.results.boundary_view import boundary_view
from simlab.results.findings import findings
from simlab.results.manifest import Manifest
from simlab.results.slices import MAX_ROWS
from simlab.results.summary_views import summary_views
from simlab.results.text_tables import View, html_table, paragraph, text_table

THIN_CAUTION = "Resting on fewer than"  # how the note on few events starts, in every format
NEEDED_REPLICATES = re.compile(r"(\S+) \(([\d.]+e\+?\d+)\)")  # as that note lists them

Tables = Callable[[str], pa.Table]  # gives a table of the results by its name


def views(manifest: Manifest, tables: Tables, max_rows: int = MAX_ROWS) -> list[View]:
    """The main columns of up to `max_rows` cells, and the boundaries of a single design."""
    summary = tables("summary")
    shown = summary_views(manifest, summary, max_rows).views
    if summary.num_rows == 1 and (boundaries := boundary_view(tables("boundaries"))):
        shown.append(boundaries)
    return shown


def shown_notes(manifest: Manifest, summary: pa.Table, max_rows: int = MAX_ROWS) -> list[str]:
    """The run's notes. That on few events names only the measures that the views show as thin."""
    thin = summary_views(manifest, summary, max_rows).thin
    notes = []
    for note in dict.fromkeys(manifest.notes):
        if not note.startswith(THIN_CAUTION):
            notes.append(note)
        elif needed := {name: count for name, count in NEEDED_REPLICATES.findall(note) if name in thin}:
            most = counted(int(max(map(float, needed.values()))), "replicate")
            notes.append(f"Few events lie behind some values of {', '.join(needed)}: draw at least {most}.")
    return notes


def as_text(manifest: Manifest, tables: Tables) -> str:
    """What printing the results shows: the title, the findings, the views and the cautions."""
    summary = tables("summary")
    parts = [paragraph(manifest.title)] if manifest.title else []
    parts.append("\n".join(paragraph(sentence, "  ") for sentence in findings(manifest, summary)))
    parts += map(text_table, views(manifest, tables))
    parts += map(paragraph, shown_notes(manifest, summary))
    return "\n\n".join(parts)


def as_html(manifest: Manifest, tables: Tables) -> str:
    """What a notebook shows for the results."""
    summary = tables("summary")
    parts = [f"<strong>{html.escape(manifest.title)}</strong>"]
    parts.append(f"<p>{html.escape(' '.join(findings(manifest, summary)))}</p>")
    parts += [
        f"{html_table(view.header, view.rows)}<p>{html.escape(view.caption)}</p>"
        for view in views(manifest, tables)
    ]
    parts += [f"<p>{html.escape(note)}</p>" for note in shown_notes(manifest, summary)]
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

"""A short view of a summary, for the terminal and for notebooks."""

import html
import math
from typing import Any

import numpy as np
import pyarrow as pa

from simlab.results.manifest import Manifest

MOST_ROWS = 24
HEADLINES = (
    "type1_error",
    "power",
    "false_discovery_rate",
    "bayes_power",
    "lindley_rate",
    "null_given_lindley",
)
PRICES = ("type1_error", "power", "bayes_type1_error", "bayes_power")


def with_error(value: float | None, error: float | None) -> str:
    """0.02923(12): the standard error in units of the last digit."""
    if value is None:
        return "-"
    if not error:
        return plain(value, 4)
    decimals = max(1 - math.floor(math.log10(float(f"{error:.2g}"))), 0)
    return f"{value:.{decimals}f}({error * 10**decimals:.0f})"


def plain(value: Any, digits: int = 6) -> str:
    if isinstance(value, int | float):
        return f"{value:.0f}" if float(value).is_integer() and abs(value) < 1e12 else f"{value:.{digits}g}"
    return "-" if value is None else str(value)


def _columns(manifest: Manifest) -> tuple[list[str], list[str]]:
    parameters, measures = manifest.swept or ["model", "n"], manifest.measures
    further = measures[measures.index("bayes_expected_loss") + 1 :] if "power" in measures else []
    if manifest.solved:
        goal = manifest.experiment["calibrate"]
        aims = [*goal.get("at_most", ()), *goal.get("at_least", ()), goal.get("minimize")]
        bayesian = any("bayes" in str(aim) for aim in aims) or "threshold" in manifest.solved
        shown = [
            manifest.solved,
            "calibration_status",
            *aims,
            *(PRICES[2:] if bayesian else PRICES[:2]),
            *further,
        ]
        return manifest.swept, [name for name in dict.fromkeys(shown) if name in (*measures, *shown[:2])]
    shown = [name for name in HEADLINES[: max(len(HEADLINES) - len(further), 3)] if name in measures]
    if "sampled_posterior_null" in measures:
        shown += ["p_value", "posterior_null", "sampled_posterior_null", "accepted"]
    return parameters, list(dict.fromkeys([*shown, *further]))


def table(
    manifest: Manifest, summary: pa.Table, most_rows: int = MOST_ROWS
) -> tuple[list[str], list[list[str]], str]:
    """The header, the rows and a caption."""
    parameters, measures = _columns(manifest)
    chosen = np.unique(np.linspace(0, summary.num_rows - 1, most_rows).round().astype(int))
    rows = []
    for row in summary.take(chosen).to_pylist():
        cells = [plain(row[name]) for name in parameters]
        for name in measures:
            simulated = row[name] is not None or name + "_exact" not in row
            value = row[name] if simulated else row[name + "_exact"]
            cells.append(
                with_error(value, row.get(name + "_mcse")) if isinstance(value, float) else plain(value)
            )
        rows.append(cells)
    caption = (
        "Brackets hold the Monte Carlo standard error of the last digits; values without them are exact."
    )
    if chosen.size < summary.num_rows:
        caption = f"{chosen.size} of {summary.num_rows:,} cells, evenly spaced. {caption}"
    return [*parameters, *measures], rows, caption


def as_text(manifest: Manifest, summary: pa.Table) -> str:
    header, rows, caption = table(manifest, summary)
    # Long names are folded at their underscores, which keeps the table within a terminal.
    folded = [name.replace("_", "_ ").split() if len(name) > 11 else [name] for name in header]
    depth = max(map(len, folded))
    lines = [
        list(line) for line in zip(*([""] * (depth - len(parts)) + parts for parts in folded), strict=True)
    ] + rows
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    body = [
        "  ".join(text.rjust(width) for text, width in zip(line, widths, strict=True)).rstrip()
        for line in lines
    ]
    return "\n".join([*([manifest.title, ""] if manifest.title else []), *body, "", caption, *manifest.notes])


def as_html(manifest: Manifest, summary: pa.Table) -> str:
    header, rows, caption = table(manifest, summary)
    body = html_table(header, rows)
    notes = "".join(f"<p>{html.escape(note)}</p>" for note in (caption, *manifest.notes))
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><strong>{html.escape(manifest.title)}</strong>'
        f"{body}{notes}</div>"
    )


def html_table(header: list[str], rows: list[list[str]]) -> str:
    def line(tag: str, texts: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts) + "</tr>"

    return (
        f"<table><thead>{line('th', header)}</thead><tbody>"
        f"{''.join(line('td', row) for row in rows)}</tbody></table>"
    )

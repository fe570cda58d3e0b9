"""A short view of a summary, for the terminal and for notebooks."""

import html
import math
import textwrap
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from simlab.results.manifest import Manifest

MAX_ROWS, WIDTH = 24, 120
HEADLINES = (
    "type1_error",
    "power",
    "false_discovery_rate",
    "bayes_power",
    "lindley_rate",
    "null_given_lindley",
)
PRICES = ("type1_error", "power")
LOSSES = ("expected_loss", "bayes_expected_loss")  # the last of the measures that every design has
BOUND_ERRORS = 4  # the truth lies within so many standard errors, even of a rate with no events


def with_error(value: float | None, error: float | None) -> str:
    """0.02923(12): the standard error in units of the last digit. An error of 0 means exact."""
    if value is None:
        return "-"
    if error is None:
        return f"{value:.3g}(?)"
    if error == 0:
        return plain(value, 4)
    decimals = max(1 - math.floor(math.log10(float(f"{error:.2g}"))), 0)
    return f"{value:.{decimals}f}({error * 10**decimals:.0f})"


def plain(value: Any, digits: int = 6) -> str:
    if isinstance(value, int | float):
        return f"{value:.0f}" if float(value).is_integer() and abs(value) < 1e12 else f"{value:.{digits}g}"
    return "-" if value is None else str(value)


class View(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    caption: str


def goal_measures(manifest: Manifest) -> list[str]:
    return [
        name.removesuffix("_if_lambda_lower")
        for name in manifest.columns
        if name.endswith("_if_lambda_lower")
    ]


def headline_measures(manifest: Manifest) -> list[str]:
    measures = manifest.measures
    losses = [place for place, name in enumerate(measures) if name in LOSSES]
    further = measures[losses[-1] + 1 :] if losses else []
    if manifest.solved:
        aims = goal_measures(manifest)
        bayesian = any("bayes" in aim for aim in aims) or "threshold" in manifest.solved
        prices = [("bayes_" if bayesian else "") + name for name in PRICES]
        return list(dict.fromkeys([*aims, *(name for name in prices if name in measures), *further]))
    shown = [name for name in HEADLINES[: max(len(HEADLINES) - len(further), 4)] if name in measures]
    return list(dict.fromkeys([*shown, *further] if shown else measures))


def _text(row: dict[str, Any], name: str, solved: str | None) -> str:
    value, error = row[name], row.get(name + "_mcse")
    if name == solved and value is None:
        return "unreachable"
    if name == solved and (isinstance(value, int) or not error):
        return plain(value) + (f"({math.ceil(error)})" if error else "")
    if name + "_mcse" not in row:
        return plain(value)
    exact = row.get(name + "_exact")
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


def views(manifest: Manifest, summary: pa.Table, most_rows: int = MAX_ROWS) -> list[View]:
    chosen = np.unique(np.linspace(0, summary.num_rows - 1, most_rows).round().astype(int))
    rows = summary.take(chosen).to_pylist()

    def view(names: list[str], caption: str) -> View:
        texts = [[_text(row, name, manifest.solved) for name in names] for row in rows]
        return View(names, texts, caption + _marks(texts))

    caption = (
        "Brackets hold the Monte Carlo standard error of the last digits; values without them are exact."
    )
    if "familywise_error" in manifest.measures:
        caption += " All but familywise_error are of the reported study, given its own truth."
    if chosen.size < summary.num_rows:
        caption = f"{chosen.size} of {summary.num_rows:,} cells, evenly spaced. {caption}"
    if not manifest.solved:
        observed = ["p_value", "posterior_null", "accepted"] if "accepted" in manifest.columns else []
        return [view([*(manifest.swept or ["model", "n"]), *observed, *headline_measures(manifest)], caption)]
    others = [name for name in manifest.columns if "_if_" in name and not name.endswith("_mcse")]
    lift = ["effect_lift"] if "effect_lift_mcse" in manifest.columns else []
    return [
        view([*manifest.swept, manifest.solved, *lift, *headline_measures(manifest)], caption),
        view(
            [*manifest.swept, *others],
            "The goal if the odds of H0 are half or twice those assumed, or the effect half or 1.5 times.",
        ),
    ]


def _aligned(view: View) -> list[str]:
    # Long names are folded at their underscores, which keeps the table within a terminal.
    folded = [textwrap.wrap(name.replace("_", "_ "), 12) for name in view.header]
    depth = max(map(len, folded))
    columns = ([""] * (depth - len(parts)) + [part.replace(" ", "") for part in parts] for parts in folded)
    lines = [*map(list, zip(*columns, strict=True)), *view.rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ["  ".join(map(str.rjust, line, widths)).rstrip() for line in lines]


def as_text(manifest: Manifest, summary: pa.Table) -> str:
    parts = [manifest.title] if manifest.title else []
    parts += [
        "\n".join([*_aligned(view), "", textwrap.fill(view.caption, WIDTH)])
        for view in views(manifest, summary)
    ]
    return "\n\n".join(
        [
            *parts,
            *(
                textwrap.fill(note, WIDTH, break_on_hyphens=False) if "--replay" not in note else note
                for note in manifest.notes
            ),
        ]
    )


def as_html(manifest: Manifest, summary: pa.Table) -> str:
    parts = [f"<strong>{html.escape(manifest.title)}</strong>"]
    parts += [
        f"{html_table(view.header, view.rows)}<p>{html.escape(view.caption)}</p>"
        for view in views(manifest, summary)
    ]
    parts += [f"<p>{html.escape(note)}</p>" for note in manifest.notes]
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def html_table(header: list[str], rows: list[list[str]]) -> str:
    def line(tag: str, texts: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts) + "</tr>"

    return (
        f"<table><thead>{line('th', header)}</thead><tbody>"
        f"{''.join(line('td', row) for row in rows)}</tbody></table>"
    )

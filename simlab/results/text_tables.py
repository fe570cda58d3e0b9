"""Tables of text, laid out for a terminal or as HTML."""

import html
import textwrap
from typing import NamedTuple

HEADER_WIDTH, WIDTH = 12, 100


class View(NamedTuple):
    """A table of text."""

    header: list[str]
    rows: list[list[str]]
    caption: str
    header_width: int = HEADER_WIDTH  # a longer heading takes several lines


def _folded(name: str, width: int) -> list[str]:
    """A long name broken at its underscores, which keeps the table within a terminal."""
    if len(name) <= width:
        return [name]
    lines = textwrap.wrap(name.replace("_", "_ "), width)
    return [line.replace(" ", "") for line in lines]


def aligned(view: View) -> list[str]:
    """The lines of a table, with each column aligned to the right."""
    headings = [_folded(name, view.header_width) for name in view.header]
    depth = max(map(len, headings))
    padded = [[""] * (depth - len(heading)) + heading for heading in headings]
    lines = [*map(list, zip(*padded, strict=True)), *view.rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ["  ".join(map(str.rjust, line, widths)).rstrip() for line in lines]


def within_width(view: View, labels: int) -> list[View]:
    """The view as tables that fit a terminal. Each repeats the first `labels` columns."""

    def part(columns: list[int]) -> View:
        kept = [*range(labels), *columns]
        rows = [[row[column] for column in kept] for row in view.rows]
        return View([view.header[column] for column in kept], rows, "", view.header_width)

    groups = [[labels]]
    for column in range(labels + 1, len(view.header)):
        if max(map(len, aligned(part([*groups[-1], column])))) <= WIDTH:
            groups[-1].append(column)
        else:
            groups.append([column])
    *earlier, last = map(part, groups)
    return [*earlier, last._replace(caption=view.caption)]


def text_table(view: View) -> str:
    """The aligned table, and its caption below."""
    return "\n".join([*aligned(view), "", textwrap.fill(view.caption, WIDTH)]).rstrip()


def html_table(header: list[str], rows: list[list[str]]) -> str:
    """A table of escaped text."""

    def line(tag: str, texts: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts) + "</tr>"

    return (
        f"<table><thead>{line('th', header)}</thead><tbody>"
        f"{''.join(line('td', row) for row in rows)}</tbody></table>"
    )

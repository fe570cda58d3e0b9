"""Tables of text, laid out for a terminal or as HTML."""

import html
import textwrap
from typing import NamedTuple

HEADER_WIDTH, CAPTION_WIDTH = 12, 100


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


def text_table(view: View) -> str:
    """The aligned table, and its caption below."""
    return "\n".join([*aligned(view), "", textwrap.fill(view.caption, CAPTION_WIDTH)])


def html_table(header: list[str], rows: list[list[str]]) -> str:
    """A table of escaped text."""

    def line(tag: str, texts: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts) + "</tr>"

    return (
        f"<table><thead>{line('th', header)}</thead><tbody>"
        f"{''.join(line('td', row) for row in rows)}</tbody></table>"
    )

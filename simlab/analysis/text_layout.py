"""Sentences and tables that fit a terminal."""

import textwrap
from collections.abc import Sequence

TEXT_WIDTH = 100
GAP = "  "  # between columns

TextColumn = Sequence[str]  # a header, and then a cell for each row


def printable(text: str) -> str:
    """A user's text on one line, where it cannot steer the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def wrapped(text: str, indent: int = 0) -> list[str]:
    """The text in lines that fit, all but the first of them indented."""
    line = printable(text)
    if len(line) <= TEXT_WIDTH:
        return [line]
    return textwrap.wrap(line, TEXT_WIDTH, subsequent_indent=" " * indent, break_on_hyphens=False)


def paragraphs(*parts: Sequence[str]) -> str:
    """The lines of each part that has any, wrapped, with a blank line between the parts."""
    return "\n\n".join("\n".join(line for text in part for line in wrapped(text)) for part in parts if part)


def aligned(columns: Sequence[TextColumn]) -> list[str]:
    """The lines of a table, with each column set to the right."""
    widths = [max(map(len, column)) for column in columns]
    return [GAP.join(map(str.rjust, row, widths)) for row in zip(*columns, strict=True)]


def width_of(columns: Sequence[TextColumn]) -> int:
    """That of the table that `aligned` makes."""
    return sum(max(map(len, column)) for column in columns) + len(GAP) * (len(columns) - 1)


def in_blocks(labels: TextColumn, columns: Sequence[TextColumn]) -> list[str]:
    """A wide table as narrower ones, each of which starts with the rows' `labels`.

    The last is filled first, which keeps the verdicts beside the numbers that they rest on.
    """
    blocks: list[list[TextColumn]] = [[]]
    for column in reversed(columns):
        if width_of([labels, column, *blocks[0]]) > TEXT_WIDTH:
            blocks.insert(0, [])
        blocks[0].insert(0, column)
    return [line for block in blocks for line in ("", *aligned([labels, *block]))][1:]

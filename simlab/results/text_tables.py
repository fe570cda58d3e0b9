"""Tables and paragraphs of text, laid out for a terminal or as HTML."""

import html
import re
from typing import NamedTuple

from rich.cells import cell_len, chop_cells

WIDTH = 100  # in a terminal's columns, of which a wide character takes two
GAP = "  "
ROW_NUMBER = "row"
# What is never broken between lines: a word, a value with its error, and code that might be copied.
WORD = re.compile(r"(?:`[^`\n]{1,90}`|simlab\.\w+\([^()\n]{0,70}\)| [±=|] |\S)+")


class View(NamedTuple):
    """A table of text."""

    header: list[str]
    rows: list[list[str]]
    caption: str
    labels: int = 0  # how many of the first columns say which row it is


def paragraph(text: str, indent: str = "") -> str:
    """Text in lines that fit a terminal. All but the first start with `indent`."""
    lines: list[str] = []
    for word in WORD.findall(text):
        if lines and cell_len(f"{lines[-1]} {word}") <= WIDTH:
            lines[-1] += f" {word}"
            continue
        for piece in chop_cells(word, WIDTH - len(indent)):
            lines.append(indent + piece if lines else piece)
    return "\n".join(lines)


def text_table(view: View) -> str:
    """The table and its caption. A wide table comes in parts, each of which repeats the rows' labels."""
    columns = [_aligned(list(texts)) for texts in zip(view.header, *view.rows, strict=True)]
    labels, values = columns[: view.labels], columns[view.labels :]
    if _width(labels) + max((_width([column]) for column in values), default=0) + len(GAP) > WIDTH:
        numbers = [ROW_NUMBER, *(str(row + 1) for row in range(len(view.rows)))]
        labels, values = [_aligned(numbers)], columns
    parts: list[list[list[str]]] = [[]]
    for column in values:
        if parts[-1] and _width([*labels, *parts[-1], column]) > WIDTH:
            parts.append([])
        parts[-1].append(column)
    tables = ["\n".join(map(_line, zip(*labels, *part, strict=True))) for part in parts]
    return "\n\n".join([*tables, paragraph(view.caption)]).rstrip()


def _line(texts: tuple[str, ...]) -> str:
    """A row of a table. Only a single text that is wider than the terminal takes a second line."""
    return "\n".join(chop_cells(GAP.join(texts).rstrip(), WIDTH))


def _aligned(texts: list[str]) -> list[str]:
    """A column, aligned to the right."""
    texts = [" ".join(text.split()) for text in texts]
    width = max(map(cell_len, texts))
    return [" " * (width - cell_len(text)) + text for text in texts]


def _width(columns: list[list[str]]) -> int:
    return cell_len(GAP.join(column[0] for column in columns))


def html_table(header: list[str], rows: list[list[str]]) -> str:
    """A table of escaped text."""

    def line(tag: str, texts: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts) + "</tr>"

    return (
        f"<table><thead>{line('th', header)}</thead><tbody>"
        f"{''.join(line('td', row) for row in rows)}</tbody></table>"
    )

"""What simlab tells people: errors, which come without a traceback, and cautions."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass


class SimlabError(Exception):
    """Something outside the input stopped the work, such as a full disk."""


class InputError(SimlabError, ValueError):
    """The input is wrong. Its text says where, why and what to change.

    Parameters
    ----------
    message
        What is wrong, and what to change.
    key
        The dotted key at fault, if there is one.
    row
        The first row at fault, where the values are arrays or a sweep.
    origin
        Where the value was typed, such as ``sweep.yaml:3``.
    """

    def __init__(
        self, message: str, key: str | None = None, row: int | None = None, origin: str = ""
    ) -> None:
        super().__init__(message, key, row, origin)  # so that it survives the trip from a worker
        self.message, self.key, self.row, self.origin = message, key, row, origin

    def __str__(self) -> str:
        return f"{self.origin}: {self.message}" if self.origin else self.message


@dataclass(frozen=True)
class Caution:
    """Something to know before trusting a result.

    Parameters
    ----------
    text
        The caution, in words.
    key
        The key or measure that it concerns, if there is one.
    row
        The first row of the summary, or of the input, that it concerns.
    """

    text: str
    key: str | None = None
    row: int | None = None

    def __str__(self) -> str:
        return self.text


def suggestion(typed: str, known: Iterable[str]) -> str:
    """The nearest known word, or the whole list if none is near."""
    options = list(known)
    near = difflib.get_close_matches(typed, options, n=1)
    return f"did you mean `{near[0]}`?" if near else f"use one of: {', '.join(options)}"

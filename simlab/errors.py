"""The errors that simlab reports to people, without a traceback."""

import difflib
from collections.abc import Iterable


class SimlabError(Exception):
    """Something outside the input stopped the work, such as a full disk."""


class InputError(SimlabError, ValueError):
    """The input is wrong. The message says where, why and how to mend it."""


def suggestion(typed: str, known: Iterable[str]) -> str:
    """The nearest known word, or the whole list if none is near."""
    options = list(known)
    near = difflib.get_close_matches(typed, options, n=1)
    return f"did you mean `{near[0]}`?" if near else f"use one of: {', '.join(options)}"

"""What simlab tells people: errors, which come without a traceback, and cautions."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass

# Control characters but the tab and the line feed, marks that reorder text, and bytes that are no text.
UNSAFE_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
NEAR_SPELLING = 0.7  # difflib's ratio: `maen` is this near to `mean`, and `tails` is not to `title`
# What textbooks and other programs call things, and simlab's words for them.
OTHER_NAMES = {
    ("reps", "iterations", "simulations", "nsim", "n_sim", "n_sims", "runs"): ("replicates",),
    ("sample_size", "size", "samples"): ("n",),
    ("effect_size", "theta", "delta", "d"): ("effect",),
    ("tails", "sides", "sided"): ("alternative",),
    ("significance", "sig_level", "level"): ("alpha",),
    ("goal", "target", "solve"): ("calibrate",),
    ("peeking", "peeks", "interim", "protocol"): ("looks",),
    ("sd", "std", "sigma"): ("scale", "sigma", "sd"),
    ("mean", "mu"): ("loc", "theta0"),
    ("one_sided", "one_tailed"): ("greater", "less"),
    ("fdr",): ("false_discovery_rate",),
    ("type1", "type_1_error", "type_i_error"): ("type1_error",),
    ("k", "x", "heads"): ("successes",),
    ("p_value", "pvalue"): ("p",),
}


class SimlabError(Exception):
    """Something outside the input stopped the work, such as a full disk."""

    def __str__(self) -> str:
        return escaped(super().__str__())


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
        return escaped(f"{self.origin}: {self.message}" if self.origin else self.message)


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
        return escaped(self.text)


def escaped(text: str) -> str:
    """The text with each character that a terminal would obey spelt out, as Python does."""
    return UNSAFE_CHARACTERS.sub(lambda found: ascii(found[0])[1:-1], text)


def known_as(typed: str, known: Iterable[str]) -> list[str]:
    """The known words for what goes elsewhere by the name that was typed."""
    name = typed.lower().replace("-", "_")
    meant = {word for names, words in OTHER_NAMES.items() if name in names for word in words}
    test = name.removesuffix("test").rstrip("_ ") if name.endswith("test") else None  # as in `ttest`
    return [word for word in known if word in meant or word.rpartition("-")[2] == test]


def suggestion(typed: str, known: Iterable[str]) -> str:
    """The known word that means the same or is spelt nearly so, or else the whole list."""
    options = list(known)
    near = known_as(typed, options) or difflib.get_close_matches(typed, options, 1, NEAR_SPELLING)
    if not near:
        return f"use one of: {', '.join(options)}"
    return f"did you mean {' or '.join(f'`{word}`' for word in near)}?"

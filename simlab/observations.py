"""Raw data on their way from the readers of files to a model that takes them whole."""

from collections.abc import Mapping
from typing import NamedTuple


class Reading(NamedTuple):
    """Raw data in the form that a model takes, and the keys that their sizes give."""

    data: object
    sizes: Mapping[str, int]


class Observations(NamedTuple):
    """Raw data for a model that no summary would do for.

    If they have an `other` reading, it must give the same test; or else the user is asked the `question`.
    """

    reading: Reading
    other: Reading | None
    question: str

"""Raw data as a user supplied them, before anything is read. Importing this loads no pandas."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from simlab.data.layout import Layout
from simlab.data.options import FileOptions
from simlab.errors import InputError


class Supplied(NamedTuple):
    """What `Model.read_data` is given.

    Attributes
    ----------
    tables
        `data`, and any `data2`: paths, DataFrames or sequences of numbers.
    sheets, options
        How to read files.
    layout
        What the user said of the columns.
    named_columns
        What was given for each of the model's `column_keys`.
    keys
        The user's other keys, by dotted name.
    asker
        The model, in the words of an error message.
    """

    tables: Sequence[object]
    sheets: Sequence[str]
    options: FileOptions
    layout: Layout
    named_columns: Mapping[str, Sequence[str]]
    keys: Mapping[str, object]
    asker: str

    def accept_only(self, *options: str) -> None:
        """Refuse each option of the layout but these."""
        for name in self.layout.given:
            if name not in options:
                option = "column" if name == "columns" else name
                raise InputError(f"{self.asker} takes no --{option}: remove it", name)

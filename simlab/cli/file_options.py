"""The options that say how to read a user's file, which `evidence` and `fit` share."""

from collections.abc import Sequence
from typing import Annotated

from typer import Option

from simlab.errors import InputError

Text = str | None
Texts = list[str] | None

Header = Annotated[
    int | None, Option(metavar="LINE", min=0, help="The line that names the columns; 0 if there is none.")
]
Encoding = Annotated[Text, Option(metavar="NAME", help="The file's encoding, if it is ambiguous.")]
Missing = Annotated[
    Texts, Option(metavar="CODE", help="A further code for a missing value, such as -99. Repeat for more.")
]
Decimal = Annotated[Text, Option(metavar="MARK", help="The file's decimal mark, if it is ambiguous.")]
ColumnMap = Annotated[
    Texts,
    Option("--map", metavar="KEY=COLUMN", help="The column of the table that holds a key. Repeat for more."),
]


def read_column_map(pairs: Sequence[str] | None) -> dict[str, str]:
    """The column of each key, from the values of `--map`."""
    columns: dict[str, str] = {}
    for pair in pairs or ():
        key, _, column = (part.strip() for part in pair.partition("="))
        if not key or not column:
            raise InputError("write KEY=COLUMN, such as --map n=visitors", origin=f"--map {pair}")
        if key in columns:
            raise InputError(f"--map gives `{key}` twice: keep one", key)
        columns[key] = column
    return columns

"""What a user may say outright about a file. Importing this loads no pandas."""

from collections.abc import Sequence
from typing import NamedTuple


class FileOptions(NamedTuple):
    """How to read a file. Whatever is left at its default is worked out from the file, or asked for.

    Attributes
    ----------
    sheet
        The name of a workbook's sheet.
    header
        The line that names the columns, from 1; 0 if there is none.
    encoding
        The encoding of a text file.
    missing
        Codes of missing values, besides the usual ones.
    decimal
        The decimal mark, "." or ",".
    keeps_totals
        Whether rows that sum up others are kept. No user says this, but the reader of a table of counts.
    """

    sheet: str | None = None
    header: int | None = None
    encoding: str | None = None
    missing: Sequence[str | float] = ()
    decimal: str | None = None
    keeps_totals: bool | None = None

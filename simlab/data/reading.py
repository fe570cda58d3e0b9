"""A file or a DataFrame as a `Sheet`."""

from pathlib import Path

import pandas as pd

from simlab.data import spreadsheet
from simlab.data.options import FileOptions
from simlab.data.sheet import Sheet
from simlab.errors import InputError


def read_sheet(source: Path | pd.DataFrame, options: FileOptions, columns_wanted: int = 1) -> Sheet:
    """Read a table."""
    if isinstance(source, pd.DataFrame):
        raise InputError("give the path of a CSV file")
    return Sheet(spreadsheet.read_sheet(source, columns_wanted, options.decimal))


def sheet_names(path: Path) -> list[str]:
    """The names of a workbook's sheets; none for any other file."""
    from python_calamine import CalamineWorkbook

    return CalamineWorkbook.from_path(path).sheet_names if path.suffix == ".xlsx" else []

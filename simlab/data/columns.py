"""Which columns of a sheet hold the samples, and which names the groups."""

import re

import numpy as np

from simlab.data.shape import DataShape
from simlab.data.spreadsheet import Sheet, as_cell
from simlab.errors import InputError

ID_NAME = r"(.*[_ .-]|user|customer|subject|session)?id|index|row|no|nr|subject|participant|user"
GROUP_NAMES = ("group", "arm", "variant", "condition", "treatment", "treated", "bucket")
CONTROL_LABEL = r"\b(control|ctrl|baseline|placebo|holdout|original|old)\b"
ROWS_SEARCHED = 200  # for row numbers
MIN_ROW_NUMBERS = 4  # fewer may count up by chance
MAX_GROUP_LABELS = 3  # two groups, and a blank


def usable_columns(sheet: Sheet, wanted: int) -> list[str]:
    """The columns that are not identifiers, in a sheet that should hold `wanted` samples."""
    if len(sheet.names) == 1:
        return sheet.names
    return [name for name in sheet.names if not _is_id(sheet, name, wanted)]


def _is_id(sheet: Sheet, name: str, wanted: int) -> bool:
    """Whether a column identifies rows: by its name, or by counting up in a file with columns to spare."""
    if re.fullmatch(ID_NAME, name):
        return True
    top = sheet.cells[name].head(ROWS_SEARCHED)
    if len(sheet.names) <= wanted or len(top) < MIN_ROW_NUMBERS:
        return False
    return bool(top.str.fullmatch(r"[0-9]{1,15}").all() and (np.diff(top.astype(int)) == 1).all())


def control_first(sheet: Sheet, names: list[str], control: str | None) -> list[str] | None:
    """The names of two groups, the control first; None if neither `control` nor the names say which it is."""
    if control:
        if as_cell(control) not in names:
            raise InputError(f"{sheet.path}: --control must be one of the groups, {' and '.join(names)}")
        is_control = [name == as_cell(control) for name in names]
    else:
        is_control = [bool(re.search(CONTROL_LABEL, name.replace("_", " "))) for name in names]
    if sum(is_control) != 1:
        return None
    return names if is_control[0] else names[::-1]


def guess_group_column(sheet: Sheet, usable: list[str], chosen: list[str], shape: DataShape) -> str | None:
    """The column that names two groups; None if each group has a column of its own.

    Parameters
    ----------
    sheet
        The file.
    usable
        Its columns that are not identifiers.
    chosen
        The columns of values that the user named.
    shape
        What the model takes.
    """
    if len(chosen) == 2:
        return None
    others = [name for name in usable if name not in chosen]
    candidates = _named_as_groups(sheet, others)
    if not candidates:
        candidates = [name for name in others if not sheet.is_numeric(name)]
        is_beside_two_samples = not chosen and len(others) - len(candidates) == 2
        if is_beside_two_samples:
            candidates = [name for name in candidates if _has_two_labels_and_no_blank(sheet, name)]
    if len(candidates) == 1:
        return candidates[0]
    two_valued = [name for name in others if sheet.cells[name].nunique() == 2]
    if shape.values != "binary" and len(two_valued) == 1:
        raise InputError(
            f"{sheet.path}: column `{two_valued[0]}` has two values only, and could name the groups or be a "
            "sample: give --group, or --column twice"
        )
    return None


def _named_as_groups(sheet: Sheet, names: list[str]) -> list[str]:
    """The columns whose headers say that they name groups. Beside `control`, `treatment` is a sample."""
    if "control" in names:
        return []
    return [name for name in names if name in GROUP_NAMES and sheet.cells[name].nunique() <= MAX_GROUP_LABELS]


def _has_two_labels_and_no_blank(sheet: Sheet, name: str) -> bool:
    labels = set(sheet.cells[name])
    return len(labels) == 2 and "" not in labels

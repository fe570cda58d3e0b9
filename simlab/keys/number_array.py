"""A row or a table of numbers that is one value. It is kept as text, so that a batch shares it as a word."""

import json
import re

import numpy as np

from simlab.keys.declaration import LARGEST
from simlab.numerics.arrays import Floats, floats


def array_text(numbers: object) -> str:
    """Nested lists, an array or a DataFrame as text such as ``[[1, 2], [3, 4]]``. Text stays as it is."""
    if isinstance(numbers, str):
        return numbers
    items = np.ma.asarray(numbers, dtype=object).tolist()
    text = json.dumps(items, default=lambda item: item.tolist() if hasattr(item, "tolist") else str(item))
    return re.sub(r"\.0\b", "", text)


def parse_array(text: str) -> Floats:
    """The numbers in such a text, whose outer brackets may be left out. A `ValueError` says what is wrong."""
    if "%" in text:
        raise ValueError("it holds percentages")
    if re.search(r"\d, +\d", text) and re.search(r"\d,\d", text):
        raise ValueError("a comma separates values, so write a thousand as 1000 and a half as 0.5")
    bracketed = text if text.lstrip().startswith("[") else f"[{text}]"
    try:
        items = json.loads(re.sub(r"(?<=\d)_(?=\d)", "", bracketed), parse_int=float)
    except (ValueError, RecursionError):
        raise ValueError("it cannot be read as a list of numbers") from None
    cells = np.array(items, object)
    if cells.ndim > 2 or any(isinstance(cell, list) for cell in cells.flat):
        raise ValueError("its rows must be lists of numbers, all of one length")
    if not cells.size or not all(isinstance(cell, float) and abs(cell) <= LARGEST for cell in cells.flat):
        raise ValueError("a value is missing, or is not a finite number")
    return floats(cells.astype(float) + 0.0)

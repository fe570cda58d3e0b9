"""Numbers as people write them: either decimal mark, thousands marks, currency and percent signs."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simlab.numerics.arrays import Floats, Mask, floats

MISSING = (
    "",
    "na",
    "n/a",
    "#n/a",
    "#null!",
    "nan",
    "null",
    "none",
    ".",
    "-",
    "\N{EN DASH}",
    "\N{EM DASH}",
    "?",
)
TRUE_WORDS, FALSE_WORDS = ("true", "yes", "y"), ("false", "no", "n")
MINUS = "\N{MINUS SIGN}"
SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
GROUPING = f"'\N{RIGHT SINGLE QUOTATION MARK}{SPACES}"  # thousands marks that are never decimal marks
CURRENCIES = "$€£¥₹₩₽₺₪"
CURRENCY = f"[{SPACES}]?[{CURRENCIES}][{SPACES}]?"
EXPONENT = "(?:[eE][-+]?[0-9]+)?"
ANY_NUMBER = re.compile(
    f"[-+{MINUS}]?(?:{CURRENCY})?-?(?:[1-9][0-9]{{0,2}}(?:[.,{GROUPING}][0-9]{{3}})+|[0-9]+|(?=[.,][0-9]))"
    f"(?:[.,][0-9]*)?{EXPONENT}(?:[{SPACES}]?%|{CURRENCY})?"
)
NEARLY_A_NUMBER = re.compile(r"^\W*\d|(?<![^\W_])\d+\W?$")  # such as 12 kg, <5 and about 7
TWO_READINGS = "^[^0-9.,]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9.,eE]*$"  # 1.234 and $1,234
MAX_MAGNITUDE = 1e150  # the square of a larger number overflows
USUAL_SPELLINGS = pa.array(["", "NA", "N/A", "NaN", "null", "NULL", "None", "."])


class Numbers(NamedTuple):
    """A column as numbers. `values` is NaN where a cell is missing or unreadable."""

    values: Floats
    unreadable: Mask
    unit: str = ""
    problem: str = "is not a number"  # what is wrong with the first unreadable cell
    remarks: tuple[str, ...] = ()  # what the user should check


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return bool(ANY_NUMBER.fullmatch(cell))


def as_mask(flags: pa.Array | pa.ChunkedArray) -> Mask:
    """Arrow's truth values as NumPy's."""
    return np.asarray(flags, np.bool_)


def stored_bytes(chunk: pa.Array) -> bytes:
    """The text of all cells, run together. A search in it is far quicker than one in each cell.

    That of a slice holds the cells outside it too, so a search can only rule characters out.
    """
    return bytes(chunk.buffers()[-1] or b"")


def may_hold(cells: pa.ChunkedArray, characters: bytes) -> bool:
    """False if no cell of a column holds any of some ASCII characters."""
    return any(character in text for text in map(stored_bytes, cells.chunks) for character in characters)


def read_numbers(
    cells: pa.ChunkedArray, decimal: str | None, separator: str, codes: Sequence[str]
) -> Numbers:
    """Read a column of text as numbers.

    Parameters
    ----------
    cells
        The text, without spaces around it.
    decimal
        The decimal mark, if the user named it.
    separator
        What separates the file's columns, which hints at its decimal mark.
    codes
        The user's codes of missing values, in lower case.
    """
    mark, remarks = decimal or (_clear_mark(cells) if may_hold(cells, b".,") else "."), []
    if mark is None and _has_unclear_marks(cells):
        mark = _usual_mark(cells, separator)
        if mark and separator != ",":
            remarks.append(f"{mark!r} is read as the decimal mark; if it marks thousands, give --decimal")
    elif mark is None:
        mark = "."
    values, unreadable = np.empty(len(cells)), np.zeros(len(cells), np.bool_)
    percent, signs = np.zeros(len(cells), np.bool_), set[str]()
    is_written = False
    for rows, chunk in chunks_of(cells):
        plain = _plain_numbers(chunk, mark or ".")
        if plain is None:
            is_written = True
            values[rows], unreadable[rows] = _written_numbers(chunk, mark or ".", codes)
            percent[rows] = as_mask(pc.ends_with(chunk, "%"))
            signs |= {sign for sign in CURRENCIES if pc.any(pc.match_substring(chunk, sign)).as_py()}
        else:
            values[rows] = plain
    blank_out_codes(values, codes, mark or ".")
    if is_written and np.any((values != 0) & (values != 1) & ~np.isnan(values)):
        # Among measurements, a `y` or a `no` is a stray word.
        stray = as_mask(pc.is_in(pc.utf8_lower(cells), pa.array(TRUE_WORDS + FALSE_WORDS))) & ~np.isnan(
            values
        )
        values[stray], unreadable[stray] = np.nan, True
    given = ~np.isnan(values)
    percent &= given
    doubtful, problem = np.zeros(len(cells), np.bool_), ""
    if mark is None:
        doubtful = given & as_mask(pc.match_substring_regex(cells, TWO_READINGS))
        problem = "could have a decimal mark or a thousands mark: say which is the decimal with --decimal"
    elif percent.any():
        doubtful = given & ~percent & (values != 0)
        problem = "has no % sign, as others in its column do: write them alike"
    if len(signs) > 1:
        remarks.append(f"the currencies {' and '.join(sorted(signs))} are mixed, and none is converted")
    values[percent] /= 100
    unit = "%" if percent.any() else min(signs, default="")
    found = without_huge(Numbers(values, unreadable, unit, remarks=tuple(remarks)))
    if not doubtful.any():
        return found
    if not found.unreadable[: doubtful.argmax()].any():
        found = found._replace(problem=problem)
    values[doubtful] = np.nan
    return found._replace(unreadable=found.unreadable | doubtful)


def blank_out_codes(values: Floats, codes: Sequence[str], mark: str = ".") -> None:
    """Set to NaN the values that equal a code, so that -99 stands for -99.0 too."""
    for code in codes:
        with suppress(ValueError):
            values[values == float(code.replace(mark, "."))] = np.nan


def without_huge(numbers: Numbers) -> Numbers:
    """Mark as unreadable the values that are infinite, or as good as infinite."""
    huge = (numbers.values > MAX_MAGNITUDE) | (numbers.values < -MAX_MAGNITUDE)
    first = int(huge.argmax()) if huge.any() else None
    if first is not None and np.isfinite(numbers.values[first]) and not numbers.unreadable[:first].any():
        problem = (
            f"is beyond {MAX_MAGNITUDE:g} in size: rescale it, or name it with --missing to leave it out"
        )
        numbers = numbers._replace(problem=problem)
    numbers.values[huge] = np.nan
    return numbers._replace(unreadable=numbers.unreadable | huge)


def chunks_of(cells: pa.ChunkedArray) -> Iterator[tuple[slice, pa.Array]]:
    """A column piece by piece, which keeps the copies small."""
    start = 0
    for chunk in cells.chunks:
        yield slice(start, start + len(chunk)), chunk
        start += len(chunk)


def _marked(chunk: pa.Array) -> pa.Array:
    """The cells that hold a point or a comma."""
    return chunk.filter(pc.or_(pc.match_substring(chunk, "."), pc.match_substring(chunk, ",")))


def _clear_mark(cells: pa.ChunkedArray) -> str | None:
    """The decimal mark of the first number that has one reading only."""
    for chunk in cells.chunks:
        marked = _marked(chunk)
        for cell in marked.filter(pc.invert(pc.match_substring_regex(marked, TWO_READINGS))):
            if is_number(text := cell.as_py()):
                last = str(re.findall("[.,]", text)[-1])
                return last if text.count(last) == 1 else ".,".replace(last, "")
    return None


def _usual_mark(cells: pa.ChunkedArray, separator: str) -> str | None:
    """The decimal mark of a column whose every mark is as in 1.234; None if it may mark thousands.

    The separator's usual mark is taken, unless whole numbers stand among the others (987 beside 1.234),
    or they are money, which seldom has three decimals.
    """
    unclear = cells.filter(pc.match_substring_regex(cells, TWO_READINGS))
    usual = "," if separator == ";" else "."
    speaks_against = f"^[^0-9.,]*[1-9][0-9]{{1,2}}[^0-9.,]*$|[{CURRENCIES}]"
    is_doubtful = pc.any(pc.match_substring_regex(cells, speaks_against)).as_py()
    return usual if pc.all(pc.match_substring(unclear, usual)).as_py() and not is_doubtful else None


def _has_unclear_marks(cells: pa.ChunkedArray) -> bool:
    return any(
        pc.any(pc.match_substring_regex(_marked(chunk), TWO_READINGS)).as_py() for chunk in cells.chunks
    )


def _plain_numbers(chunk: pa.Array, mark: str) -> Floats | None:
    """The quick way, for cells that are all bare numbers or missing; None if any is not."""
    is_short = pc.min(pc.binary_length(chunk)).as_py() in (0, 1)  # as an empty cell and a lone point are
    if is_short or b"N" in (text := stored_bytes(chunk)) or b"n" in text:
        chunk = pc.if_else(pc.is_in(chunk, USUAL_SPELLINGS), None, chunk)
    if mark == ",":
        if b"." in stored_bytes(chunk):
            return None
        chunk = pc.replace_substring(chunk, ",", ".")
    try:
        return floats(chunk.cast(pa.float64()).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        return None


def _written_numbers(chunk: pa.Array, mark: str, codes: Sequence[str]) -> tuple[Floats, Mask]:
    """The values of cells in any accepted form, with percentages undivided, and which cells are in none."""
    encoded = chunk.dictionary_encode()
    text = pc.utf8_lower(encoded.dictionary)
    missing = pc.is_in(text, pa.array([*MISSING, *codes]))
    text = pc.if_else(pc.is_in(text, pa.array(TRUE_WORDS)), "1", text)
    text = pc.if_else(pc.is_in(text, pa.array(FALSE_WORDS)), "0", text)
    text = pc.replace_substring(text, MINUS, "-")
    text = pc.replace_substring_regex(text, f"^([-+]?){CURRENCY}|{CURRENCY}$", r"\1")
    grouping = f"[{'.,'.replace(mark, '')}{GROUPING}]"
    whole = f"(?:[1-9][0-9]{{0,2}}(?:{grouping}[0-9]{{3}})+|[0-9]+)"
    number = f"^[-+]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+){EXPONENT}(?:[{SPACES}]?%)?$"
    readable = pc.and_not(pc.match_substring_regex(text, number), missing)
    bare = pc.replace_substring(pc.replace_substring_regex(text, f"{grouping}|%", ""), ",", ".")
    values = floats(pc.if_else(readable, bare, "nan").cast(pa.float64()))
    rows = encoded.indices.to_numpy()
    return values[rows], ~as_mask(pc.or_(readable, missing))[rows]

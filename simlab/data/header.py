"""Which row names a table's columns, and where its data start, from the shape of its top rows."""

import re
from typing import NamedTuple

from simlab.data.grid import Row, skipped
from simlab.data.numerals import FALSE_WORDS, MISSING, NEARLY_A_NUMBER, TRUE_WORDS, is_number
from simlab.data.sheet import quoted
from simlab.errors import InputError

COMMENT = r"^(?:#|```)"
SPREADSHEET_ERROR = r"^#(?:[Nn]/[Aa]$|[A-Z/0]+[!?]$|#+$)"  # values, though they start as comments do
FAILED_CALCULATION = re.compile(rf"{SPREADSHEET_ERROR}|[-+]?(?:[Ii]nf(?:inity)?|∞)$")
DATE = re.compile(r"\d{1,4}([-./])\d{1,2}\1\d{1,4}(?:[ T].*)?")
YEAR = re.compile(r"(?:19|20)\d\d")
BRACKETED = re.compile(r"\(\D*\)|\[\D*\]")
MIN_TITLE_WORDS = 3
MIN_PATTERN = 4  # fewer rows may be alike by chance
MAX_LINES_OF_DETAILS = 40
MAX_DETAILS = 2  # lines such as `Rows,120` above a table that is no wider than they are


class Heading(NamedTuple):
    """The cells of the header (none if there is none), the line of the first data, and notes."""

    names: list[str]
    first_line: int
    notes: list[str]


def is_comment(cell: str) -> bool:
    """Whether a row that starts with this cell may be a comment."""
    return bool(re.match(COMMENT, cell)) and not re.match(SPREADSHEET_ERROR, cell)


def find_heading(origin: str, top: list[Row], header: int | None, codes: list[str]) -> Heading:
    """Find the header, and what else stands above the data.

    Parameters
    ----------
    origin
        What messages call the file.
    top
        Its first rows.
    header
        The header's line if the user gave it, or 0 for none.
    codes
        The user's codes of missing values, in lower case.
    """
    filled = [row for row in top if row.filled]
    if not filled:
        raise InputError(f"{origin}: the file is empty: it has no numbers")
    hashed = [row for row in filled if is_comment(row.cell(0))]
    labels_have_hashes = hashed[-1:] == filled[-1:] and sum(map(_has_number_beside, hashed)) > 1
    comments = {row.line for row in hashed if not (labels_have_hashes and _has_number_beside(row))}
    rows = [row for row in filled if row.line not in comments or row.line == header]
    if not rows:
        raise InputError(f"{origin}: there are only comments, and no numbers")
    if header:
        names = next((row for row in rows if row.line == header), None)
        if names is None:
            raise InputError(f"{origin}: --header names line {header}, where no row starts")
    elif header is None:
        rows_of_table = _below_details(rows)
        names = _header_row(origin, rows_of_table, codes) or _commented_header(filled, rows_of_table)
    else:
        names, rows_of_table = None, rows

    if names is None:
        data = [row for row in rows_of_table if header == 0 or not _is_title(row, rows_of_table)] or rows
        start, extra = data[0].line, []
    else:
        below = [row for row in rows if row.line > names.line]
        extra = _further_headers(below, codes)
        start = next((row.line for row in top if row.line > (extra or [names])[-1].line), top[-1].line + 1)
    above = [row.line for row in filled if row.line < (names.line if names else start)]
    notes = skipped([line for line in above if line not in comments], "a title")
    notes += skipped([line for line in above if line in comments], "a comment")
    notes += skipped([row.line for row in extra], "more of the header")
    if names is None:
        return Heading([], start, notes if header == 0 else [*notes, "There is no header line."])
    if header is None and any(map(is_number, names.cells)):
        notes.append(f"Line {names.line} is read as the header; if it holds data, give --header 0.")
    return Heading(_titles(names, extra), start, notes)


def _titles(names: Row, further: list[Row]) -> list[str]:
    """The header's cells. A % in a row of units changes what the numbers mean, so it joins the name."""
    titles = [re.sub(r"^# ", "", names.cells[0]), *names.cells[1 : names.width]]
    for place, title in enumerate(titles):
        if "%" not in title and any(row.cell(place).strip("()[] ") == "%" for row in further):
            titles[place] = f"{title} (%)"
    return titles


def _has_number_beside(row: Row) -> bool:
    return any(map(is_number, row.cells[1:])) and " " not in row.cells[0]


def _has_number(row: Row) -> bool:
    return any(map(is_number, row.cells))


def _is_title(row: Row, rows: list[Row]) -> bool:
    """Whether a row is one lone piece of text above a wider table."""
    is_lone_text = row.filled == 1 and not _has_number(row) and max(row.cells).lower() not in MISSING
    return is_lone_text and rows[-1].filled > 1


def _below_details(rows: list[Row]) -> list[Row]:
    """The rows from the header on, if details of the export such as `Rows,120` stand above it."""
    for place, row in enumerate(rows[1:-1][:MAX_LINES_OF_DETAILS], 1):
        above, below = rows[:place], rows[place + 1 :]
        if above[-1].filled > 2 or is_number(above[-1].cell(0)):
            break
        numbered = sum(map(_has_number, above))
        if not numbered or _has_number(row) or not _has_number(below[0]) or row.filled < below[0].filled:
            continue
        is_set_apart = row.line > above[-1].line + 1 and numbered <= MAX_DETAILS < len(below)
        is_new = not {detail.cell(0) for detail in above} & {other.cell(0) for other in below}
        is_a_table = above[0].filled == 2 and not _has_number(above[0]) and numbered == len(above) - 1
        if is_new and (row.filled > 2 or (is_set_apart and not is_a_table)):
            return rows[place:]
    return rows


def _is_value(cell: str, below: list[str]) -> bool:
    """Whether a cell is a number, a date, or a yes or no among others of its kind."""
    words = TRUE_WORDS + FALSE_WORDS
    if cell.lower() in words:
        return any(other.lower() in words and (len(other) == 1) == (len(cell) == 1) for other in below)
    return is_number(cell) or bool(DATE.fullmatch(cell))


def _text_above_values(row: Row, below: list[Row], codes: list[str]) -> tuple[list[str], int]:
    """A row's cells of text in the columns that hold values, and how many of its cells are values."""
    text, values = [], 0
    for place, cell in enumerate(row.cells):
        column = [other.cell(place) for other in below]
        if cell.lower() in MISSING or cell.lower() in codes:
            continue
        if _is_value(cell, column):
            values += 1
            continue
        given = [other for other in column if other.lower() not in MISSING and other.lower() not in codes]
        if given and 2 * sum(_is_value(other, [other]) for other in given) >= len(given):
            text.append(cell)
    return text, values


def _starts_data(row: Row, below: list[Row]) -> bool:
    """Whether a row holds a number, or a yes or no. A date does not count, as titles hold dates too."""
    cells = [(place, cell) for place, cell in enumerate(row.cells) if not DATE.fullmatch(cell)]
    return any(_is_value(cell, [other.cell(place) for other in below]) for place, cell in cells)


def _header_row(origin: str, rows: list[Row], codes: list[str]) -> Row | None:
    first = next((place for place, row in enumerate(rows) if _starts_data(row, rows[place + 1 :])), None)
    if first is None:
        return _header_of_words(rows)
    data = rows[first:]
    width = max(row.filled for row in data[: max(len(data) // 2, 2)])
    above = [row for row in rows[:first] if not all(_is_absent(cell, codes) for cell in row.cells)]
    if above and (width == 1 or len(data[0].cells) == len(above[-1].cells) == 1):
        return _header_of_one_column(origin, above)
    named = [row for row in above if not any(DATE.fullmatch(cell) for cell in row.cells)]
    full = [row for row in named if row.filled + (not row.cell(0)) >= width]
    full = [row for row in full if len(set(filter(None, row.cells))) == row.filled] or full
    full = full or [row for row in named if row.filled >= max(2, width - 1)]
    if full:
        last_block = [
            row for row in full if full[-1].line - row.line <= rows.index(full[-1]) - rows.index(row)
        ]
        is_data = not _text_above_values(last_block[0], data, codes)[0] and _recurs(last_block[0], data)
        return None if is_data else last_block[0]
    if _numbers_are_names(origin, data[0], data[1:], codes):
        return data[0]
    partial = [row for row in above if row.filled > 1]
    lacks_row_names = above and width == 2 and above[-1].line + 1 == data[0].line and _counts_up(data)
    return above[-1] if lacks_row_names else next(iter(partial), None)


def _is_absent(cell: str, codes: list[str]) -> bool:
    """Whether a cell is a missing value, and not a word that might head a column, as `None` might."""
    word = cell.lower()
    return word in codes or (word in MISSING and not (word.isalpha() and len(word) > len("nan")))


def _counts_up(rows: list[Row]) -> bool:
    return all(row.cell(0) == str(number) for number, row in enumerate(rows, 1))


def _recurs(row: Row, below: list[Row]) -> bool:
    """Whether any label of a row stands again in its column, as a group's name does and a header does not."""
    others = [other for other in below if other.cells != row.cells or row.filled == 1]
    return any(cell and other.cell(place) == cell for place, cell in enumerate(row.cells) for other in others)


def _header_of_words(rows: list[Row]) -> Row | None:
    """The header of a table that has no numbers: its first full row, unless that looks like the others."""
    width = max(row.filled for row in rows)
    first = next(place for place, row in enumerate(rows) if row.filled + (not row.cell(0)) >= width)
    row, below = rows[first], rows[first + 1 :]
    is_set_apart = len(below) > 1 and below[0].line - row.line > below[1].line - below[0].line
    if is_set_apart and not _recurs(below[0], below[1:]):  # a title, a blank line and then the header
        return below[0]
    again = [
        any(other.cell(place) == cell for other in below) for place, cell in enumerate(row.cells) if cell
    ]
    return None if all(again) or (_recurs(row, below) and again[-1]) else row


def _header_of_one_column(origin: str, above: list[Row]) -> Row:
    if len(above) > 1 and BRACKETED.fullmatch(max(above[-1].cells)):
        above = above[:-1]  # a unit
    if len(above) == 1 or above[-2].line < above[-1].line - 1:
        return above[-1]
    upper, lower = (" ".join(row.cells).strip() for row in above[-2:])
    if len(upper.split()) < MIN_TITLE_WORDS or re.search(r"\d", lower):
        line = above[-1].line
        raise InputError(
            f"{origin}:{line}: {quoted(lower)} is not a number: correct it, or name it with --missing; if it "
            f"is the header, give --header {line}"
        )
    return above[-1]


def _numbers_are_names(origin: str, row: Row, below: list[Row], codes: list[str]) -> bool:
    """Whether a first row that holds numbers is a header, such as `id,2024,2025` or pandas' `,0`."""
    places = [place for place, cell in enumerate(row.cells) if is_number(cell)]
    numbers = [row.cells[place] for place in places]
    under = [other.cell(place) for other in below for place in places if is_number(other.cell(place))]
    text, _ = _text_above_values(row, below, codes)
    if text and not any(map(NEARLY_A_NUMBER.search, text)):
        return True
    if not numbers or len(below) < 2:
        return False
    are_positions = numbers == [str(place) for place in range(len(numbers))]
    if are_positions and not row.cell(0) and all(other.cell(0) for other in below):
        return True
    are_years = all(map(YEAR.fullmatch, numbers)) and not any(map(YEAR.fullmatch, under))
    if are_years and len(numbers) > 1:
        return True
    alone_are_whole = all(map(str.isdecimal, numbers)) and not any(map(str.isdecimal, under))
    could_be_names = (are_positions or len(numbers) > 1) and alone_are_whole and len(under) >= MIN_PATTERN
    if text or are_years or could_be_names:
        raise InputError(
            f"{origin}:{row.line}: {quoted(', '.join(row.cells))} could be the header or the first row of "
            f"data: give --header {row.line} or --header 0"
        )
    return False


def _commented_header(filled: list[Row], rows: list[Row]) -> Row | None:
    """A comment just above the data that has a name for each column, as NumPy writes it."""
    for row in filled:
        if row.line == rows[0].line - 1 and not _has_number(row):
            for names in (row, Row(row.line, row.cells[row.cells[0] == "#" :])):
                if names.filled == rows[0].filled > 1:
                    return names
    return None


def _further_headers(below: list[Row], codes: list[str]) -> list[Row]:
    """The rows of units or descriptions below the header: text where the other rows hold values."""
    first = next((place for place, row in enumerate(below) if _starts_data(row, below[place + 1 :])), 0)
    data, found = below[first:], []
    for row in below[:first]:
        text, values = _text_above_values(row, data, codes)
        is_mistyped = len(text) == 1 and (
            NEARLY_A_NUMBER.search(text[0]) or FAILED_CALCULATION.match(text[0])
        )
        is_lone_word = data[0].filled == 1 and not all(map(BRACKETED.fullmatch, text))
        if values or not text or is_mistyped or is_lone_word or _recurs(row, data):
            break
        found.append(row)
    return found

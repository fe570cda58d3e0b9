"""Numbers as people read them: in sentences, in tables and on axes."""

import math
import re

MAX_IN_FULL, MAX_IN_FULL_IN_TABLES = 1e15, 1e12  # larger whole numbers get an exponent
MIN_IN_FULL = 1e-4  # a smaller value with an error gets an exponent
MAX_LOG = 700  # exp() of a little more is beyond a double
INFINITE_LOG = 1e298  # a larger log stands for an infinite one


def number(value: float) -> str:
    """For a sentence: six digits, with whole numbers in full, as in 12,000."""
    is_whole = float(value).is_integer() and abs(value) < MAX_IN_FULL
    return f"{value:,.0f}" if is_whole else f"{value:.6g}"


def plain(value: float | str | None, digits: int = 6) -> str:
    """For a table: whole numbers in full and without commas, text as it is, and a dash for a null."""
    if value is None:
        return "-"
    if isinstance(value, str):
        return value
    is_whole = float(value).is_integer() and abs(value) < MAX_IN_FULL_IN_TABLES
    return f"{value:.0f}" if is_whole else f"{value:.{digits}g}"


def _four_digits(value: float) -> str:
    """Four significant digits, or the nearest whole number if that has more."""
    return plain(round(value) if 1000 <= abs(value) < MAX_IN_FULL_IN_TABLES else value, 4)


def plus_minus(value: float, error: float | None) -> str:
    """0.0292 ± 0.0003: a value to the last digit of its standard error. An error of 0 means exact.

    The error has one digit, or two if the first is a 1, where rounding would change it most.
    """
    if error is None:
        return f"{value:.3g} ± ?"
    if error == 0 or not math.isfinite(value + error):
        return _four_digits(value) + (f" ± {error}" if error else "")
    if isinstance(value, int):
        return f"{value} ± {math.ceil(error)}"
    first_digit, _, exponent = f"{error:.1e}".partition("e")
    last_place = int(exponent) - first_digit.startswith("1")
    if 0 < abs(value) < MIN_IN_FULL or abs(value) >= MAX_IN_FULL_IN_TABLES:
        digits = max(math.floor(math.log10(abs(value))) - last_place, 0)
        return f"{value:.{digits}e} ± {round(error, -last_place):g}"
    decimals = max(-last_place, 0)
    return f"{round(value, -last_place):z.{decimals}f} ± {round(error, -last_place):.{decimals}f}"


def with_commas(text: str) -> str:
    """Numbers from a table, for a sentence: "787000 ± 3000" becomes "787,000 ± 3,000"."""
    return re.sub(r"(?<![\d.])\d{4,}", lambda digits: f"{int(digits[0]):,}", text)


def scientific(value: float, digits: int) -> str:
    """With an exponent and no padding, as in 4e4 or 2.5e-7."""
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    return f"{float(mantissa):g}e{int(exponent)}"


def short(value: float | str) -> str:
    """For an axis or a legend, where there is little room. Text stays as it is."""
    if isinstance(value, str):
        return value
    if value == 0 or 1e-3 <= abs(value) < 1e5 or not math.isfinite(value):
        return f"{value:.5g}"
    return scientific(value, 4)


def from_log(log_value: float) -> str:
    """exp(log_value) to four digits, even past the range of a double."""
    if abs(log_value) > INFINITE_LOG:
        return "inf" if log_value > 0 else "0"
    if abs(log_value) < MAX_LOG:
        return f"{math.exp(log_value):.4g}"
    exponent, fraction = divmod(log_value / math.log(10), 1)
    return f"{10**fraction:.3g}e{exponent:+.0f}"


def probability(value: float) -> str:
    """Four digits, but never a bare 0 or 1 for what has only been rounded to it."""
    if math.isnan(value):
        return "unknown"
    if value == 0:
        return "under 1e-300"
    rounds_to_one = 0.99995 < value < 1
    return f"1 - {1 - value:.2g}" if rounds_to_one else f"{value:.4g}"


def counted(count: int, noun: str) -> str:
    """A count with its noun, as in "1 cell" and "1,200 cells"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

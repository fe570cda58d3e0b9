"""Fonts for print: embedded as TrueType, and found for characters that the chosen font lacks."""

import os
import warnings
from contextlib import suppress
from functools import cache, partial
from typing import IO

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

TRUETYPE = 42  # PostScript's number for it; Matplotlib's default, Type 3, is refused by many journals
REGULAR_WEIGHT = 400
MAX_NAMED = 8  # characters, in a warning


def prepare_for_print(figure: Figure) -> None:
    """Make this figure's `savefig` embed TrueType fonts and find missing characters.

    Matplotlib reads the type of font from its global settings while it saves, and those are the user's.
    """
    vars(figure).setdefault("savefig", partial(_save, figure))


def _save(figure: Figure, fname: str | os.PathLike[str] | IO[bytes] | PdfPages, **options: object) -> None:
    if missing := add_fallback_fonts(figure):
        warnings.warn(
            f"no installed font has the characters {''.join(sorted(missing)[:MAX_NAMED])!r}, so figures show "
            "boxes in their place: install one that has, such as WenQuanYi Micro Hei for Chinese",
            stacklevel=2,
        )
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        if not isinstance(fname, PdfPages):  # it embeds fonts when it closes, by the settings of that time
            matplotlib.rcParams.update({"pdf.fonttype": TRUETYPE, "ps.fonttype": TRUETYPE})
        type(figure).savefig(figure, fname, **options)  # type: ignore[arg-type]


def add_fallback_fonts(drawing: Figure | Axes) -> set[str]:
    """Add installed fonts to each text whose own lack some of its characters. Returns those that none has."""
    unfound: set[str] = set()
    for text in drawing.findobj(Text):
        missing = {letter for letter in text.get_text() if letter.isprintable() and not letter.isascii()}
        for family in text.get_fontfamily():
            missing = missing and missing - _characters_of(family)
        while missing and (fallback := _family_with_most(frozenset(missing))):
            text.set_fontfamily([*text.get_fontfamily(), fallback])
            missing -= _characters_of(fallback)
        unfound |= missing
    return unfound


def _characters_of(family: str) -> frozenset[str]:
    return _characters_in(font_manager.findfont(font_manager.FontProperties(family=[family])))


@cache
def _characters_in(path: str) -> frozenset[str]:
    return frozenset(map(chr, FT2Font(path).get_charmap()))


@cache
def _family_with_most(characters: frozenset[str]) -> str | None:
    """The installed family that has the most of these characters; None if none has any."""
    best, most = None, 0
    for family in _installed_families():
        if (count := len(characters & _characters_of(family))) > most:
            best, most = family, count
        if most == len(characters):
            break
    return best


@cache
def _installed_families() -> list[str]:
    """The system's upright text fonts, with those installed since Matplotlib made its list."""
    manager, files = font_manager.fontManager, set(font_manager.findSystemFonts())
    for path in files - {font.fname for font in manager.ttflist}:
        with suppress(OSError, RuntimeError):  # a damaged font, or one of bitmaps
            manager.addfont(path)
    regular = [font for font in manager.ttflist if (font.style, font.weight) == ("normal", REGULAR_WEIGHT)]
    return ["DejaVu Sans", *sorted({font.name for font in regular if font.fname in files})]

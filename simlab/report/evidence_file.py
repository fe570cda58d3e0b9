"""The picture that `simlab evidence` saves."""

import io
import struct
import zlib
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

from simlab.errors import InputError, SimlabError
from simlab.paths import user_path
from simlab.report.evidence_plots import evidence_figure
from simlab.report.style import new_figure, styled
from simlab.results.files import atomically

DEFAULT_FILE = Path("evidence.png")
END_CHUNK_BYTES = 12  # every PNG ends with an empty IEND chunk


def _choose_file(named: Path | None) -> Path:
    """A file that was named may be replaced. The default may be only if it is simlab's, and unchanged."""
    if named is not None:
        if named.suffix.lower() not in (".png", ".pdf", ".svg"):
            raise InputError(f"{named}: a plot's file ends in .png, .pdf or .svg")
        return named
    if DEFAULT_FILE.exists() and not _has_valid_checksum(DEFAULT_FILE):
        raise InputError(
            f"{DEFAULT_FILE} was not written by simlab, or has been changed since: choose a file with "
            f"--plot-file. To replace this one, give --plot-file {DEFAULT_FILE}"
        )
    return DEFAULT_FILE


def save_evidence(
    found: Any, file: str | Path | None = None, draw: Callable[..., object] | None = None
) -> Path:
    """Draw the prior and posterior, the Bayes factor and P(H0 given data) into a file, and return its path.

    Parameters
    ----------
    found
        What `simlab.evidence` returned for one set of data.
    file
        A PNG, PDF or SVG, which is replaced if it exists. The default, ``evidence.png``, is replaced
        only if simlab wrote it and it is unchanged.
    draw
        One plot of `found` instead, such as `simlab.plot.p_against_bayes_factor` for a table of studies.
    """
    path = _choose_file(None if file is None else user_path(file))
    kind = path.suffix.lower().removeprefix(".")
    figure, buffer = new_figure() if draw else evidence_figure(found), io.BytesIO()
    if draw:
        draw(found, ax=figure.subplots())
    figure.savefig(buffer, format=kind, dpi=styled("savefig.dpi", 150))
    try:
        with atomically(path, path.parent) as draft:
            draft.write_bytes(_with_checksum(buffer.getvalue()) if kind == "png" else buffer.getvalue())
    except OSError as error:
        raise SimlabError(f"{path}: cannot write ({error.strerror})") from error
    return path


def _checksum_chunk(before: bytes) -> bytes:
    """A PNG text chunk (length, type, keyword, text, CRC) with the SHA-256 of all that comes before it."""
    kind, text = b"tEXt", b"simlab checksum\0" + sha256(before).hexdigest().encode()
    return struct.pack(">I", len(text)) + kind + text + struct.pack(">I", zlib.crc32(kind + text))


def _with_checksum(png: bytes) -> bytes:
    picture, end = png[:-END_CHUNK_BYTES], png[-END_CHUNK_BYTES:]
    return picture + _checksum_chunk(picture) + end


def _has_valid_checksum(path: Path) -> bool:
    try:
        png = path.read_bytes()
    except OSError:
        return False
    picture = png[: -END_CHUNK_BYTES - len(_checksum_chunk(b""))]
    return png == _with_checksum(picture + png[-END_CHUNK_BYTES:])

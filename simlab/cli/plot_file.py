"""The picture that `simlab evidence` saves."""

import io
import struct
import sys
import zlib
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from simlab.errors import InputError, SimlabError

if TYPE_CHECKING:
    from simlab.analysis.evidence import Evidence

DEFAULT_FILE = Path("evidence.png")
END_CHUNK_BYTES = 12  # every PNG ends with an empty IEND chunk


def choose_plot_file(named: Path | None) -> Path:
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


def save_plot(found: "Evidence", path: Path) -> None:
    from simlab.plot import evidence as draw
    from simlab.report.style import new_figure
    from simlab.results.files import atomically

    figure, buffer, kind = new_figure(), io.BytesIO(), path.suffix.lower().removeprefix(".")
    draw(found, ax=figure.subplots())
    figure.savefig(buffer, format=kind, dpi=150)
    try:
        with atomically(path, path.parent) as draft:
            draft.write_bytes(_with_checksum(buffer.getvalue()) if kind == "png" else buffer.getvalue())
    except OSError as error:
        raise SimlabError(f"{path}: cannot write ({error.strerror})") from error
    print(f"The plot is in {path}", file=sys.stderr)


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

"""`manifest.json`: what was run, with what, and which files hold the outcome."""

import json
import platform
from functools import cache
from hashlib import sha256
from importlib import metadata
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from simlab.errors import InputError
from simlab.version import __version__

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
NUMERICAL_LIBRARIES = ("numpy", "scipy", "numba", "llvmlite")
LIBRARIES = (*NUMERICAL_LIBRARIES, "pyarrow", "pandas", "joblib")


class _Stamp(BaseModel):
    model_config = ConfigDict(defer_build=True)
    format: str
    format_version: int


class Manifest(BaseModel):
    model_config = ConfigDict(defer_build=True)
    format: str = "simlab"
    format_version: int = FORMAT_VERSION
    stream_version: int
    run: str  # a digest of everything that decides the tables; each table carries it too
    source: str | None = None  # a digest that names the experiment file; empty if there was no file
    title: str
    experiment: dict[str, Any]
    world: list[str]
    analyst: list[str]
    columns: list[str] = []  # of the summary
    parameters: list[str]
    swept: list[str]
    measures: list[str]
    goal: str | None = None
    solved: str | None = None
    notes: list[str] = []
    tables: list[str] = []
    draws: list[str] = []
    versions: dict[str, str]
    processor: str


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        content = path.read_bytes()
        stamp = _Stamp.model_validate_json(content)
        if stamp.format == "simlab" and stamp.format_version > FORMAT_VERSION:
            raise NewerFormatError(
                f"{folder}: these results have format version {stamp.format_version}, and this simlab reads "
                f"up to {FORMAT_VERSION}: upgrade simlab"
            )
        return Manifest.model_validate_json(content)
    except OSError as error:
        raise InputError(
            f"{folder}: no simlab results here ({MANIFEST}: {error.strerror}); `simlab run` makes them"
        ) from None
    except ValidationError:
        raise InputError(f"{path} is damaged, or is not simlab's: run the experiment again") from None


def manifest_text(manifest: Manifest) -> str:
    """The JSON to store, with a checksum that shows later whether someone has edited it."""
    fields = json.loads(manifest.model_dump_json())
    return json.dumps(fields | {"checksum": _checksum(fields)}, indent=2, ensure_ascii=False)


def has_valid_checksum(folder: Path) -> bool | None:
    """Whether a readable manifest is as it was written; None if it has no checksum."""
    fields = json.loads((folder / MANIFEST).read_bytes())
    stored = fields.pop("checksum", None)
    return None if stored is None else bool(stored == _checksum(fields))


def _checksum(fields: dict[str, Any]) -> str:
    return sha256(json.dumps(fields).encode()).hexdigest()[:16]


class NewerFormatError(InputError):
    """A later release wrote these results."""


@cache
def versions() -> dict[str, str]:
    return {
        "simlab": __version__,
        "python": platform.python_version(),
        **{name: metadata.version(name) for name in LIBRARIES},
    }


def numerics_digest() -> str:
    """Names the versions of the libraries that decide the numbers, so that their work is never mixed."""
    return sha256(repr([versions()[name] for name in NUMERICAL_LIBRARIES]).encode()).hexdigest()[:8]


def processor() -> str:
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    name = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), "")
    return f"{name or platform.processor()} ({platform.machine()}, {platform.system()})".strip()

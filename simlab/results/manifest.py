"""`manifest.json`: what was run, with what, and which files hold the outcome."""

import json
import platform
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256
from importlib import metadata
from pathlib import Path
from typing import Any

from simlab.errors import Caution, InputError
from simlab.results import migration
from simlab.results.records import from_json, without_defaults
from simlab.results.roles import Role, RoleName
from simlab.version import __version__

FORMAT, FORMAT_VERSION = "simlab", 2
MANIFEST = "manifest.json"
OBSERVED_LABELS = {
    "accepted": "the number of draws that match the data",
    "p_value": "the p-value",
    "log_bf10": "log BF10",
    "posterior_null": "P(H0 | data)",
}
MAX_DESIGNS = 8  # a run with more cells is a sweep, and no plan of a study
FAILURES = "failures"  # the column that counts failed replicates, and the key of the caution about them
NUMERICAL_LIBRARIES = ("numpy", "scipy", "numba", "llvmlite")
LIBRARIES = (*NUMERICAL_LIBRARIES, "pyarrow", "pandas", "joblib")


class NewerFormatError(InputError):
    """A later release wrote these results."""


@dataclass
class _Stamp:
    """The fields that every format has."""

    format: str
    format_version: int


@dataclass
class DesignInWords:
    """One cell as it was run: its world and its analyst, with the solved values in place, and any goal."""

    cell: str
    text: str
    goal: str | None


@dataclass(kw_only=True)
class Manifest:
    """The record of one run. Its fields are those of `manifest.json`."""

    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    stream_version: int
    run: str  # a digest of everything that decides the tables; each table carries it too
    source: str | None = None  # a digest that names the experiment file; empty if there was no file
    title: str
    experiment: dict[str, Any]
    world: list[str]  # in words
    analyst: list[str]  # in words
    designs: list[DesignInWords] = field(default_factory=list)  # of a folder with few cells
    columns: list[str] = field(default_factory=list)  # of the summary
    parameters: list[str]
    swept: list[str]  # in the order of the experiment file
    measures: list[str]  # those that some cell has
    goal: str | None = None  # in words; case by case, if they differ
    solved: str | None = None  # the first column that is solved for; `roles` marks them all
    stopping_schools: list[str] = field(default_factory=list)  # the values of `stop_on` among the cells
    notes: list[str] = field(default_factory=list)  # the text of each caution
    cautions: list[Caution] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)
    draws: list[str] = field(default_factory=list)
    versions: dict[str, str]
    processor: str
    roles: dict[str, Role] = field(default_factory=dict)  # of each column

    def columns_with(self, role: RoleName) -> list[str]:
        """The summary's columns that have this role, in order."""
        return [name for name, own in self.roles.items() if own.role == role]

    def solved_columns(self) -> list[str]:
        """Those of the solved keys, without one that is another in other units, as `effect.lift` is."""
        keys = {name: str(self.roles[name].key) for name in self.columns_with("solved")}
        return [name for name, key in keys.items() if key.rpartition(".")[0] not in keys.values()]

    def companion(self, role: RoleName, of: str) -> str | None:
        """The column that holds the `error` or the `exact` value of another, if there is one."""
        return next((name for name, own in self.roles.items() if own.of == of and own.role == role), None)

    def column_of(self, key: str) -> str | None:
        """The column that holds a dotted key's values, if there is one."""
        return next((name for name, own in self.roles.items() if own.key == key), None)

    def label(self, column: str) -> str:
        """A few words for a column on a plot's axis."""
        role = self.roles.get(column)
        if role and role.role == "observed":
            return OBSERVED_LABELS.get(column, column)
        return (role.label if role else "") or column

    def as_json(self) -> dict[str, Any]:
        """A copy that holds nothing but JSON's own types."""
        fields = vars(self) | {
            "designs": [vars(design) for design in self.designs],
            "cautions": [vars(caution) for caution in self.cautions],
            "roles": {name: without_defaults(role) for name, role in self.roles.items()},
        }
        return dict(json.loads(json.dumps(fields)))


def read_manifest(folder: Path) -> Manifest:
    """The manifest in a folder, of this format or an earlier one."""
    path = folder / MANIFEST
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(
            f"{folder}: no simlab results here ({MANIFEST}: {error.strerror}); `simlab run` makes them"
        ) from None
    try:
        fields = json.loads(content)
        stamp = from_json(_Stamp, fields)
        if stamp.format != FORMAT or stamp.format_version <= FORMAT_VERSION:
            return _completed(from_json(Manifest, fields))
    except (TypeError, ValueError, RecursionError):
        raise InputError(f"{path} is damaged, or is not simlab's: run the experiment again") from None
    raise NewerFormatError(
        f"{folder}: these results have format version {stamp.format_version}, and this simlab reads "
        f"up to {FORMAT_VERSION}: upgrade simlab"
    )


def _completed(manifest: Manifest) -> Manifest:
    """Fill in what format 1 did not record. Raises ValueError if the fields do not agree."""
    if manifest.format_version == 1:
        manifest.roles = migration.infer_roles(
            manifest.columns, manifest.parameters, manifest.swept, manifest.solved
        )
        manifest.cautions = [Caution(note, migration.infer_caution_key(note)) for note in manifest.notes]
        manifest.stopping_schools = migration.infer_stopping_schools(manifest.experiment)
    named = {*manifest.measures, manifest.solved, *(role.of for role in manifest.roles.values())} - {None}
    columns = set(manifest.columns)
    if manifest.format != FORMAT or columns != manifest.roles.keys() or not named <= columns:
        raise ValueError("the fields do not agree")
    return manifest


def manifest_text(manifest: Manifest) -> str:
    """The JSON to store, with a checksum that shows later whether someone has edited it."""
    fields = manifest.as_json()
    return json.dumps(fields | {"checksum": _checksum(fields)}, indent=2, ensure_ascii=False)


def has_valid_checksum(folder: Path) -> bool | None:
    """Whether a readable manifest is as it was written; None if it has no checksum."""
    fields = json.loads((folder / MANIFEST).read_bytes())
    stored = fields.pop("checksum", None)
    return None if stored is None else bool(stored == _checksum(fields))


def _checksum(fields: dict[str, object]) -> str:
    return sha256(json.dumps(fields).encode()).hexdigest()[:16]


@cache
def versions() -> dict[str, str]:
    """The versions of simlab, of Python and of the main libraries."""
    return {
        "simlab": __version__,
        "python": platform.python_version(),
        **{name: metadata.version(name) for name in LIBRARIES},
    }


def numerics_digest() -> str:
    """Names the versions of the libraries that decide the numbers, so that their work is never mixed."""
    return sha256(repr([versions()[name] for name in NUMERICAL_LIBRARIES]).encode()).hexdigest()[:8]


def processor() -> str:
    """The name of this machine's processor, with its architecture and system."""
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    name = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), "")
    return f"{name or platform.processor()} ({platform.machine()}, {platform.system()})".strip()

"""Results, in memory or in a folder."""

from __future__ import annotations

import os
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from simlab.errors import Caution, InputError, escaped
from simlab.paths import user_path
from simlab.results import overview
from simlab.results.comparison import comparison_table
from simlab.results.files import RUN_KEY, WORK, copy_to_memory, open_parquet
from simlab.results.manifest import MANIFEST, Manifest, read_manifest
from simlab.results.schemas import SCHEMAS, with_plain_words

if TYPE_CHECKING:
    import pandas as pd

UNFINISHED = f"{WORK}/unfinished"
MAX_COPIED_BYTES = 16_000_000  # a larger table stays on the disk until it is asked for
Reader = Callable[[], Iterable[pa.Table]]  # a table, piece by piece


@dataclass(frozen=True)
class Reuse:
    """What a run took from earlier runs in its folder. It is false if that was nothing."""

    tables: bool = False  # the finished tables, so that nothing was drawn or worked out
    replicates: int = 0  # those of a calibration's search included
    kept_rows: int = 0

    def __bool__(self) -> bool:
        return bool(self.tables or self.replicates or self.kept_rows)

    def __str__(self) -> str:
        if self.tables:
            return "the finished tables"
        amounts = {"saved replicates": self.replicates, "kept rows": self.kept_rows}
        return " and ".join(f"{amount:,} {name}" for name, amount in amounts.items() if amount) or "nothing"


class Results:
    """A run's tables, as pandas DataFrames that are built when first asked for.

    `simlab.run`, `simlab.calibrate` and `simlab.load` return these.

    Attributes
    ----------
    path
        Their folder; None if they are only in memory.
    details
        The manifest, as an object.
    reused
        What the run took from earlier runs in its folder.
    """

    def __init__(self, manifest: Manifest, readers: dict[str, Reader], path: Path | None = None) -> None:
        self.path = path
        self.details = manifest
        self.reused = Reuse()
        self._readers = readers

    @property
    def manifest(self) -> dict[str, Any]:
        """The fields of `manifest.json`."""
        return self.details.as_json()

    @property
    def notes(self) -> list[str]:
        """What to know before trusting the numbers: thin measures, failures, unreachable goals."""
        return self.details.notes

    @property
    def cautions(self) -> list[Caution]:
        """The same as `notes`, each with the key or measure and the row of the summary that it concerns."""
        return self.details.cautions

    def arrow(self, name: str) -> pa.Table:
        """A table in Arrow's form, which needs no pandas.

        Parameters
        ----------
        name
            "summary", "comparison", "verdicts", "pvalues", "stopping", "boundaries", "paths" or "draws".
        """
        if name == "comparison":
            return comparison_table(self.details, self.arrow("summary"))
        pieces = list(self._readers[name]()) if name in self._readers else []
        return pa.concat_tables(pieces) if pieces else SCHEMAS[name].empty_table()

    def of_cell(self, name: str, cell: str | list[str]) -> pd.DataFrame:
        """One cell's rows of a table, without holding the whole table in memory.

        Parameters
        ----------
        name
            "verdicts", "pvalues", "stopping", "boundaries", "paths" or "draws".
        cell
            An id from the summary's `cell` column, or a list of them.
        """
        from pyarrow.compute import field

        pieces = self._readers[name]() if name in self._readers else ()
        is_wanted = field("cell").isin([cell] if isinstance(cell, str) else cell)
        found = [piece.filter(is_wanted) for piece in pieces]
        return with_plain_words(pa.concat_tables(found or [SCHEMAS[name].empty_table()])).to_pandas()

    def _frame(self, name: str) -> pd.DataFrame:
        return with_plain_words(self.arrow(name)).to_pandas()

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each cell: its parameters and its measures."""
        return self._frame("summary")

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """With `decision`: a row for each cell, with the measures of the rule whose verdict is acted on."""
        return self._frame("comparison")

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """A row for each cell, truth and pair of verdicts."""
        return self._frame("verdicts")

    @cached_property
    def pvalues(self) -> pd.DataFrame:
        """A row for each cell, truth and bin of the p-value."""
        return self._frame("pvalues")

    @cached_property
    def stopping(self) -> pd.DataFrame:
        """With `looks`: a row for each cell, truth, n and verdict."""
        return self._frame("stopping")

    @cached_property
    def boundaries(self) -> pd.DataFrame:
        """With `looks`: a row for each cell and look, with the cuts of the rule that stops the study."""
        return self._frame("boundaries")

    @cached_property
    def draws(self) -> pd.DataFrame:
        """With `keep`: a row for each kept replicate."""
        return self._frame("draws")

    def to_dict(self) -> dict[str, object]:
        """Everything but the draws and paths, as `--json` prints it. Each table is a list of rows."""
        names = ["summary", "comparison", *(name for name in SCHEMAS if name not in ("draws", "paths"))]
        return {
            "path": self.path and str(self.path),
            "manifest": self.manifest,
            "notes": self.notes,
            **{name: with_plain_words(self.arrow(name)).to_pylist() for name in names},
        }

    def verify(self) -> None:
        """Read every table through, so that a damaged page raises its error now."""
        for read in self._readers.values():
            deque(read(), maxlen=0)

    def __repr__(self) -> str:
        return escaped(overview.as_text(self.details, self.arrow))

    def _repr_html_(self) -> str:
        return overview.as_html(self.details, self.arrow)


def _damaged(path: Path) -> InputError:
    return InputError(
        f"{path} is missing, damaged or from another run: run the experiment again to rebuild it"
    )


@contextmanager
def _open(path: Path, run: str | None, copy: pa.Buffer | None = None) -> Iterator[pq.ParquetFile]:
    """Open a table, and refuse it if it is damaged or does not carry the digest `run`."""
    try:
        with open_parquet(path if copy is None else copy) as file:
            if run and (file.metadata.metadata or {}).get(RUN_KEY) != run.encode():
                raise _damaged(path)
            yield file
    except (OSError, pa.ArrowException):
        raise _damaged(path) from None


def _read(path: Path, run: str | None, copy: pa.Buffer | None) -> Iterator[pa.Table]:
    with _open(path, run, copy) as file:
        yield from map(file.read_row_group, range(file.num_row_groups))


def _reader(path: Path, run: str | None, max_copied_bytes: float) -> Reader:
    """Check a file's footer now, and return a way to read its rows later."""
    try:
        copy = copy_to_memory(path) if path.stat().st_size <= max_copied_bytes else None
    except OSError:
        raise _damaged(path) from None
    with _open(path, run, copy):
        return partial(_read, path, run, copy)


def open_results(folder: Path) -> Results:
    """Open the results in a folder.

    No file stays open, since on Windows that would block the next run in the folder.

    The summary and the smaller tables are copied to memory, and so outlast that run. The others are
    checked whenever they are read, so that a later run's rows are never taken for this one's.
    """
    manifest = read_manifest(folder)
    place = folder.absolute()  # the working folder may change before a table is read
    readers = {"summary": _reader(place / "summary.parquet", manifest.run, float("inf"))}
    for name in SCHEMAS:
        if name in manifest.tables:
            readers[name] = _reader(place / f"{name}.parquet", manifest.run, MAX_COPIED_BYTES)
    if parts := [_reader(place / "draws" / Path(name).name, None, 0) for name in manifest.draws]:
        readers["draws"] = lambda: chain.from_iterable(read() for read in parts)
    return Results(manifest, readers, folder)


def load(folder: str | Path) -> Results:
    """The results that `simlab run` left in a folder.

    Parameters
    ----------
    folder
        The run's folder. It may have been written by any release up to this one.
    """
    folder = user_path(folder)
    if os.path.exists(folder / UNFINISHED):
        message = (
            f"{folder}: the latest run here is unfinished; if it has stopped, the same command resumes it"
        )
        if not (folder / MANIFEST).exists():
            raise InputError(message)
        warnings.warn(f"{message}. These are the results of the run before it.", stacklevel=2)
    return open_results(folder)

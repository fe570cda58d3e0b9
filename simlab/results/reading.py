"""Results, in memory or in a folder."""

from __future__ import annotations

import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from simlab.errors import InputError
from simlab.results import overview
from simlab.results.files import RUN_KEY
from simlab.results.manifest import MANIFEST, Manifest, read_manifest
from simlab.results.schemas import SCHEMAS, with_plain_words

if TYPE_CHECKING:
    import pandas as pd

WORK, UNFINISHED = ".simlab", ".simlab/unfinished"
DERIVED = ".simlab/report"  # lists the files of the report, which go when the tables change
Reader = Callable[[], Iterable[pa.Table]]  # a table, piece by piece


class Results:
    """A run's tables, as pandas DataFrames that are built when first asked for."""

    def __init__(self, manifest: Manifest, readers: dict[str, Reader], path: Path | None = None) -> None:
        self.path = path
        self.details = manifest
        self._readers = readers

    @property
    def manifest(self) -> dict[str, Any]:
        return self.details.model_dump()

    @property
    def notes(self) -> list[str]:
        """What to know before trusting the numbers: thin measures, failures, unreachable goals."""
        return self.details.notes

    def arrow(self, name: str) -> pa.Table:
        pieces = list(self._readers[name]()) if name in self._readers else []
        return pa.concat_tables(pieces) if pieces else SCHEMAS[name].empty_table()

    def of_cell(self, name: str, cell: str) -> pd.DataFrame:
        """One cell's rows of a table, without holding the whole table in memory."""
        from pyarrow.compute import field

        pieces = self._readers[name]() if name in self._readers else ()
        found = [piece.filter(field("cell") == cell) for piece in pieces]
        return with_plain_words(pa.concat_tables(found or [SCHEMAS[name].empty_table()])).to_pandas()

    def _frame(self, name: str) -> pd.DataFrame:
        return with_plain_words(self.arrow(name)).to_pandas()

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self._frame("summary")

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        return self._frame("verdicts")

    @cached_property
    def pvalues(self) -> pd.DataFrame:
        return self._frame("pvalues")

    @cached_property
    def stopping(self) -> pd.DataFrame:
        return self._frame("stopping")

    @cached_property
    def draws(self) -> pd.DataFrame:
        return self._frame("draws")

    def verify(self) -> None:
        """Read every table through, so that a damaged page raises its error now."""
        for read in self._readers.values():
            deque(read(), maxlen=0)

    def __repr__(self) -> str:
        return overview.as_text(self.details, self.arrow("summary"))

    def _repr_html_(self) -> str:
        return overview.as_html(self.details, self.arrow("summary"))


def _damaged(path: Path) -> InputError:
    return InputError(
        f"{path} is missing, damaged or from another run: run the experiment again to rebuild it"
    )


def _open(path: Path, run: str | None) -> pq.ParquetFile:
    try:
        file = pq.ParquetFile(path, page_checksum_verification=True)
    except (OSError, pa.ArrowException):
        raise _damaged(path) from None
    if run and (file.metadata.metadata or {}).get(RUN_KEY) != run.encode():
        raise _damaged(path)
    return file


def _read(path: Path, file: pq.ParquetFile | None = None) -> Iterator[pa.Table]:
    file = file or _open(path, None)
    try:
        yield from map(file.read_row_group, range(file.num_row_groups))
    except (OSError, pa.ArrowException):
        raise _damaged(path) from None


def open_results(folder: Path) -> Results:
    """The tables are opened at once, so a later run on the folder cannot swap some of them."""
    manifest = read_manifest(folder)
    readers: dict[str, Reader] = {}
    for name in ("summary", *(name for name in SCHEMAS if name in manifest.tables)):
        path = folder / f"{name}.parquet"
        readers[name] = partial(_read, path, _open(path, manifest.run))
    if parts := [folder / "draws" / Path(name).name for name in manifest.draws]:
        for part in parts:
            _open(part, None).close()
        readers["draws"] = lambda: chain.from_iterable(map(_read, parts))
    return Results(manifest, readers, folder)


def load(folder: str | Path) -> Results:
    """The results that `simlab run` left in a folder."""
    folder = Path(folder)
    if (folder / UNFINISHED).exists():
        message = (
            f"{folder}: the latest run here is unfinished; if it has stopped, the same command resumes it"
        )
        if not (folder / MANIFEST).exists():
            raise InputError(message)
        warnings.warn(f"{message}. These are the results of the run before it.", stacklevel=2)
    return open_results(folder)

"""Files that appear whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

RUN_KEY = b"simlab.run"


def temporary(folder: Path) -> Path:
    """pandas and DuckDB both skip a name with a leading dot and this suffix."""
    return folder / f".{uuid.uuid4().hex}.tmp"


def flush(path: Path) -> None:
    with open(path, "rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def atomically(path: Path, scratch: Path) -> Iterator[Path]:
    """Write to the path given; it takes the real name once it is complete and on the disk."""
    draft = temporary(scratch)
    try:
        yield draft
        flush(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def parquet_writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    """Readers see plain strings where a dictionary is held in memory, as no Arrow schema is stored."""
    repeating = [
        f.name
        for f in schema
        if pa.types.is_dictionary(f.type) or f.name in ("p_low", "p_high", "weight", "n")
    ]
    return pq.ParquetWriter(
        path,
        schema,
        store_schema=False,
        use_dictionary=repeating,
        write_statistics=["cell"],
        write_page_checksum=True,
    )

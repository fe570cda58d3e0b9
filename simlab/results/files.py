"""Files that appear whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

RUN_KEY = b"simlab.run"
WORK = ".simlab"  # the private working space in a results folder


def temporary(folder: Path) -> Path:
    """A new name for a draft. pandas and DuckDB both skip a leading dot with this suffix."""
    return folder / f".{uuid.uuid4().hex}.tmp"


def flush(path: Path) -> None:
    """Wait until a file is on the disk."""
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


def _local_file(path: Path, mode: str) -> pa.OSFile:
    """Open a file for Arrow. Given a name, it would take one with a colon for an address."""
    return pa.OSFile(os.fsencode(path), mode)


def copy_to_memory(path: Path) -> pa.Buffer:
    """A file's bytes in Arrow's own memory. In Python's, Arrow's threads could abort the program's exit."""
    with _local_file(path, "rb") as stream:
        return stream.read_buffer()


@contextmanager
def open_parquet(source: Path | pa.Buffer) -> Iterator[pq.ParquetFile]:
    """Open a file, or a copy of one in memory. Each page is checked as it is read."""
    with _local_file(source, "rb") if isinstance(source, Path) else pa.BufferReader(source) as stream:
        yield pq.ParquetFile(stream, page_checksum_verification=True)


@contextmanager
def parquet_writer(path: Path, schema: pa.Schema) -> Iterator[pq.ParquetWriter]:
    """A writer of one table to a file."""
    with _local_file(path, "wb") as stream, _stream_writer(stream, schema) as writer:
        yield writer


def parquet_bytes(table: pa.Table) -> pa.Buffer:
    """The contents of a table's file."""
    stream = pa.BufferOutputStream()
    with _stream_writer(stream, table.schema) as writer:
        writer.write_table(table)
    return stream.getvalue()


@contextmanager
def _stream_writer(stream: pa.NativeFile, schema: pa.Schema) -> Iterator[pq.ParquetWriter]:
    """No Arrow schema is stored, so readers see strings in place of dictionaries."""
    repeating = [
        f.name
        for f in schema
        if pa.types.is_dictionary(f.type) or f.name in ("p_low", "p_high", "weight", "n")
    ]
    writer = pq.ParquetWriter(
        stream,
        schema,
        store_schema=False,
        use_dictionary=repeating,
        write_statistics=["cell"],
        write_page_checksum=True,
    )
    try:
        yield writer
        writer.close()
    finally:
        with suppress(OSError, pa.ArrowException):  # after a failure, such as a full disk
            writer.close()
        writer.is_open = False

"""Where a run's tables go: to memory, or to a folder in which readers never see a mixed set."""

from __future__ import annotations

import logging
import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from simlab.errors import InputError, SimlabError
from simlab.results import files
from simlab.results.manifest import MANIFEST, Manifest, NewerFormatError, read_manifest
from simlab.results.reading import DERIVED, UNFINISHED, WORK, Results, open_results
from simlab.results.schemas import SCHEMAS
from simlab.results.work import SavedWork

TABLE_FILES = [f"{name}.parquet" for name in ("summary", *SCHEMAS) if name != "draws"]


class Memory:
    work: SavedWork | None = None

    def __init__(self) -> None:
        self.tables: dict[str, list[pa.Table]] = defaultdict(list)

    def finished(self, run: str) -> Results | None:
        """The results, if this very run has been done already."""
        return None

    def append(self, name: str, table: pa.Table) -> None:
        self.tables[name].append(table)

    def add_draws(self, digest: str, draw: Callable[[], pa.Table]) -> None:
        self.append("draws", draw())

    def publish(self, manifest: Manifest) -> Results:
        manifest.tables = [name for name in self.tables if name != "draws"]
        return Results(manifest, {name: parts.copy for name, parts in self.tables.items()})


class Folder(Memory):
    def __init__(self, path: Path, cleanup: ExitStack) -> None:
        self.path, self.scratch, self.cleanup = path, path / WORK, cleanup
        self.writers: dict[str, tuple[Path, pq.ParquetWriter]] = {}
        self.parts: dict[str, Path] = {}  # of draws: the name to come, and where it is now
        for leftover in self.scratch.glob(".*.tmp"):
            shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()

    def finished(self, run: str) -> Results | None:
        with suppress(InputError):
            if read_manifest(self.path).run == run:
                results = open_results(self.path)
                results.verify()
                (self.path / UNFINISHED).unlink(missing_ok=True)
                return results
        if (self.path / MANIFEST).exists():
            logging.getLogger("simlab").info(
                "This run will replace the tables, and any report, in %s.", self.path
            )
        (self.path / UNFINISHED).touch()
        self.work = SavedWork(self.scratch / "tallies")
        return None

    def append(self, name: str, table: pa.Table) -> None:
        if name not in self.writers:
            draft = files.temporary(self.scratch)
            self.cleanup.callback(draft.unlink, missing_ok=True)
            self.writers[name] = draft, files.parquet_writer(draft, table.schema)
            self.cleanup.callback(_abandon, self.writers[name][1])
        self.writers[name][1].write_table(table)

    def add_draws(self, digest: str, draw: Callable[[], pa.Table]) -> None:
        name = f"part-{len(self.parts):06d}-{digest}.parquet"
        staged = self.scratch / f"{digest}.draws"
        found = next(filter(_is_whole, (staged, self.path / "draws" / name)), None)
        if found is None:
            table = draw()
            with (
                files.atomically(staged, self.scratch) as draft,
                files.parquet_writer(draft, table.schema) as writer,
            ):
                writer.write_table(table)
        self.parts[name] = found or staged

    def publish(self, manifest: Manifest) -> Results:
        """The old set goes before the new one comes, and the manifest comes last."""
        manifest.tables, manifest.draws = list(self.writers), list(self.parts)
        for draft, writer in self.writers.values():
            writer.add_key_value_metadata({files.RUN_KEY: manifest.run})
            writer.close()
            files.flush(draft)
        with files.atomically(self.path / MANIFEST, self.scratch) as manifest_draft:
            manifest_draft.write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
            remove_derived(self.path)
            for name in (MANIFEST, *TABLE_FILES):
                (self.path / name).unlink(missing_ok=True)
            self._replace_draws()
            for name, (draft, _) in sorted(self.writers.items(), key=lambda item: item[0] == "summary"):
                draft.replace(self.path / f"{name}.parquet")
        (self.path / UNFINISHED).unlink()
        for unused in self.scratch.glob("*.draws"):
            unused.unlink()
        return open_results(self.path)

    def _replace_draws(self) -> None:
        draws, old, new = self.path / "draws", files.temporary(self.scratch), files.temporary(self.scratch)
        if draws.exists():
            draws.rename(old)
        if self.parts:
            new.mkdir()
            for name, source in self.parts.items():
                (old / name if source.parent == draws else source).rename(new / name)
            new.rename(draws)
        shutil.rmtree(old, ignore_errors=True)


def remove_derived(folder: Path) -> None:
    """Only what a report wrote: the list cannot name anything outside the folder."""
    listed = (
        (folder / DERIVED).read_text(encoding="utf-8").splitlines() if (folder / DERIVED).exists() else []
    )
    for path in (folder / "report.html", folder / "summary.csv", *folder.glob("figures/*")):
        if path.relative_to(folder).as_posix() in listed:
            path.unlink(missing_ok=True)
    (folder / DERIVED).unlink(missing_ok=True)


def _abandon(writer: pq.ParquetWriter) -> None:
    with suppress(OSError, pa.ArrowException):  # the disk may be full, and the draft is deleted anyway
        writer.close()
    writer.is_open = False


def _is_whole(path: Path) -> bool:
    try:
        return bool(path.exists() and pq.read_table(path, page_checksum_verification=True).num_rows)
    except (OSError, pa.ArrowException):
        return False


def refuse_foreign(path: Path) -> None:
    """Only an empty folder, or one that simlab made, may be written to."""
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file: give a folder for the results")
    others = sorted(name for name in os.listdir(path) if not name.startswith(".")) if path.exists() else []
    try:
        read_manifest(path)
    except NewerFormatError:
        raise
    except InputError:
        if others and not (path / WORK).is_dir():
            raise InputError(
                f"{path} holds files that simlab did not write, such as {others[0]}: choose another folder"
            ) from None
    for entry in (path / "draws").glob("*"):
        if not entry.match("part-*.parquet") and not entry.name.startswith("."):
            raise InputError(
                f"{entry} was not written by simlab, which replaces that folder: move it elsewhere"
            )


@contextmanager
def destination(out: str | Path | None) -> Iterator[Memory]:
    if out is None:
        yield Memory()
        return
    from filelock import FileLock, Timeout

    path = Path(out)
    try:
        refuse_foreign(path)
        (path / WORK).mkdir(parents=True, exist_ok=True)
        with FileLock(path / WORK / "lock", timeout=0), ExitStack() as cleanup:
            yield Folder(path, cleanup)
    except Timeout:
        raise SimlabError(
            f"{path}: another run is using this folder; wait for it, or choose another"
        ) from None
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise SimlabError(
            f"{path}: cannot write ({reason}). Saved work is safe: mend that, and run the same command again"
        ) from error

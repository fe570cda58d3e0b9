"""Where a run's tables go: to memory, or to a folder in which readers never see a mixed set."""

from __future__ import annotations

import logging
import os
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from simlab.errors import InputError, SimlabError
from simlab.results import files, ownership
from simlab.results.files import WORK
from simlab.results.manifest import MANIFEST, Manifest, manifest_text, numerics_digest, read_manifest
from simlab.results.reading import UNFINISHED, Results, Reuse, open_results
from simlab.results.work import SavedWork

FRESH = b"fresh"  # in the mark of an unfinished run: what the folder shows must not be reused


class Memory:
    """Collects a run's tables, piece by piece, and makes results of them."""

    work: SavedWork | None = None

    def __init__(self) -> None:
        self.tables: dict[str, list[pa.Table]] = defaultdict(list)

    def finished(self, run: str) -> Results | None:
        """The results, if this very run has been done already."""
        return None

    def append(self, name: str, table: pa.Table) -> None:
        """Add rows to a table."""
        self.tables[name].append(table)

    def reserve_draws(self, digest: str) -> bool:
        """Make a place for the next part of the kept rows, and say whether it has to be drawn.

        `digest` names the part's contents.
        """
        return True

    @staticmethod
    def encode_draws(table: pa.Table) -> pa.Table | pa.Buffer:
        """A part as `add_draws` takes it. This runs in the worker that drew the part."""
        return table

    def add_draws(self, digest: str, part: pa.Table | pa.Buffer) -> None:
        """Add a part that had to be drawn. Parts come in the order in which they were reserved."""
        self.append("draws", part)

    def publish(self, manifest: Manifest) -> Results:
        """Finish the tables, and record them in the manifest."""
        manifest.tables = [name for name in self.tables if name != "draws"]
        return Results(manifest, {name: parts.copy for name, parts in self.tables.items()})


class Folder(Memory):
    """Writes the tables as drafts in a folder's working space, and puts them in place at the end."""

    def __init__(self, path: Path, cleanup: ExitStack, fresh: bool) -> None:
        self.path, self.scratch, self.cleanup = path, path / WORK, cleanup
        self.drafts: dict[str, Path] = {}
        self.writers: dict[str, pq.ParquetWriter] = {}
        self.open_files = ExitStack()
        self.parts: dict[str, Path] = {}  # of draws: the name to come, and where it is now
        self.reused_rows = 0
        for leftover in self.scratch.glob(".*.tmp"):
            if leftover.is_dir():
                shutil.rmtree(leftover)
            else:
                leftover.unlink()
        mark = path / UNFINISHED
        if fresh:
            mark.write_bytes(FRESH)  # it lasts, so that a fresh run that is resumed stays fresh
            for saved in (*self.scratch.glob("tallies/*"), *self.scratch.glob("*.draws")):
                saved.unlink()
        self.is_fresh = mark.exists() and mark.read_bytes() == FRESH

    def finished(self, run: str) -> Results | None:
        """The results, if the folder holds this very run whole. If not, get the folder ready for it."""
        with suppress(InputError):
            if not self.is_fresh and read_manifest(self.path).run == run:
                results = open_results(self.path)
                results.verify()
                results.reused = Reuse(tables=True)
                (self.path / UNFINISHED).unlink(missing_ok=True)
                return results
        if (self.path / MANIFEST).exists():
            logging.getLogger("simlab").info(
                "This run will replace the tables, and any report, in %s.", self.path
            )
        (self.path / UNFINISHED).touch()
        self.work = SavedWork(self.scratch / "tallies", numerics_digest())
        return None

    def append(self, name: str, table: pa.Table) -> None:
        if name not in self.writers:
            draft = self.drafts[name] = files.temporary(self.scratch)
            self.cleanup.callback(self._abandon, draft)
            self.writers[name] = self.open_files.enter_context(files.parquet_writer(draft, table.schema))
        self.writers[name].write_table(table)

    def _abandon(self, draft: Path) -> None:
        with suppress(OSError, pa.ArrowException):  # the disk may be full, and the draft is deleted anyway
            self.open_files.close()
        draft.unlink(missing_ok=True)

    def reserve_draws(self, digest: str) -> bool:
        staged = self._staged(digest)
        name = f"part-{len(self.parts):06d}-{staged.stem}.parquet"
        for earlier in [staged] if self.is_fresh else [staged, self.path / "draws" / name]:
            if rows := _readable_rows(earlier):
                self.parts[name] = earlier
                self.reused_rows += rows
                return False
        self.parts[name] = staged
        return True

    @staticmethod
    def encode_draws(table: pa.Table) -> pa.Buffer:
        return files.parquet_bytes(table)

    def add_draws(self, digest: str, part: pa.Buffer) -> None:
        with files.atomically(self._staged(digest), self.scratch) as draft:
            draft.write_bytes(part)

    def _staged(self, digest: str) -> Path:
        """Where a part waits until the run is published."""
        digest = sha256((digest + numerics_digest()).encode()).hexdigest()[:16]
        return self.scratch / f"{digest}.draws"

    def publish(self, manifest: Manifest) -> Results:
        """The old set goes before the new one comes, and the manifest comes last."""
        manifest.tables, manifest.draws = list(self.writers), list(self.parts)
        for writer in self.writers.values():
            writer.add_key_value_metadata({files.RUN_KEY: manifest.run})
        self.open_files.close()
        for draft in self.drafts.values():
            files.flush(draft)
        with files.atomically(self.path / MANIFEST, self.scratch) as manifest_draft:
            manifest_draft.write_text(manifest_text(manifest), encoding="utf-8")
            self._remove_old_set()
            self._place_draws()
            others = [name for name in self.drafts if name != "summary"]
            for name in (*others, "summary"):
                self.drafts[name].replace(self.path / f"{name}.parquet")
        (self.path / UNFINISHED).unlink()
        for unused in self.scratch.glob("*.draws"):
            unused.unlink()
        results = open_results(self.path)
        replicates = self.work.reused_replicates if self.work else 0
        results.reused = Reuse(replicates=replicates, kept_rows=self.reused_rows)
        return results

    def _remove_old_set(self) -> None:
        """Clear the earlier run's tables and report, but for the kept rows that this run reuses."""
        tables = ownership.table_owners(self.path)
        ownership.refuse_users_files(tables)  # someone may have saved a file here while the run went on
        for reused in self.parts.values():
            tables.pop(reused, None)
        ownership.clear(
            self.path, ownership.report_owners(self.path) | ownership.own_page(self.path) | tables
        )

    def _place_draws(self) -> None:
        draws = self.path / "draws"
        draws.mkdir(exist_ok=True)
        for name, source in self.parts.items():
            if source != draws / name:
                shutil.move(source, draws / name)
        if not draws.is_symlink() and not any(draws.iterdir()):
            draws.rmdir()


def _readable_rows(path: Path) -> int:
    """How many rows a file has; 0 if it is missing or damaged."""
    try:
        with files.open_parquet(path) as file:
            return int(file.read().num_rows)
    except (OSError, pa.ArrowException):
        return 0


@contextmanager
def destination(path: Path | None, fresh: bool = False) -> Iterator[Memory]:
    """Memory, or else the folder, locked against other runs. With `fresh`, its saved work is deleted."""
    if path is None:
        yield Memory()
        return
    from filelock import FileLock, Timeout

    try:
        ownership.refuse_foreign(path)
        (path / WORK).mkdir(parents=True, exist_ok=True)
        with FileLock(path / WORK / "lock", timeout=0), ExitStack() as cleanup:
            yield Folder(path, cleanup, fresh)
    except Timeout:
        raise SimlabError(
            f"{path}: another run is using this folder; wait for it, or choose another"
        ) from None
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise SimlabError(
            f"{path}: cannot write ({reason}). Saved work is safe: mend that, and run the same command again"
        ) from error

"""Whose each file in a results folder is. Only what simlab wrote, unchanged since, is ever deleted.

Someone else's file that is in the way stops the command. A file that may or may not be simlab's,
because it is damaged or because nothing records how it was written, is set aside.
"""

import logging
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from enum import Enum, auto
from hashlib import sha256
from itertools import count
from pathlib import Path

import pyarrow as pa

from simlab.errors import InputError
from simlab.results import files
from simlab.results.manifest import MANIFEST, Manifest, NewerFormatError, has_valid_checksum, read_manifest
from simlab.results.schemas import SCHEMAS

logger = logging.getLogger("simlab")
TABLE_FILES = [f"{name}.parquet" for name in ("summary", *SCHEMAS) if name != "draws"]
PART_NAME = re.compile(r"part-\d{6,}-[0-9a-f]{16}\.parquet")
REPORT_RECORD = f"{files.WORK}/report"  # a line for each file of the report: its name, a tab, its SHA-256
EXPLORE_PAGE = "explore.html"
SIGNATURE = b"<!-- SHA-256 of all above: "  # starts the last line of a page, which can so be kept anywhere


class Owner(Enum):
    SIMLAB = auto()
    USER = auto()
    UNKNOWN = auto()


Owners = dict[Path, Owner]


def refuse_foreign(folder: Path) -> None:
    """A run may write to an empty folder, or to one that simlab made where no user's file is in the way."""
    if not os.path.exists(folder):
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file: give a folder for the results")
    others = sorted(name for name in os.listdir(folder) if not name.startswith("."))
    if others and _manifest_in(folder) is None and not (folder / files.WORK).is_dir():
        raise InputError(
            f"{folder} holds files that simlab did not write, such as {others[0]}: choose another folder"
        )
    refuse_users_files(table_owners(folder))


def refuse_users_files(owners: Owners) -> None:
    """Stop the command if any of these files is the user's."""
    if theirs := [str(path) for path, owner in owners.items() if owner is Owner.USER]:
        raise InputError(
            f"simlab would replace what it did not write, or what has been changed since: "
            f"{', '.join(theirs)}. Move, rename or delete that, and give the same command again"
        )


def source_id(file: Path, folder: Path) -> str:
    """Names an experiment file by the way to it from its results, which moving the project leaves as it is.

    It is a digest, so that a shared manifest shows no one's folders.
    """
    try:
        way = Path(os.path.relpath(file.resolve(), folder))
    except ValueError:  # they are on different drives
        way = file.resolve()
    return sha256(os.fsencode(way.as_posix())).hexdigest()[:16]


def refuse_another_experiment(folder: Path, file: Path, document: Mapping[str, object]) -> None:
    """A folder that simlab chose by a file's name must not hold the results of a different file."""
    held = _manifest_in(folder)
    if held and held.source not in (None, source_id(file, folder)) and held.experiment != document:
        raise InputError(
            f"{folder} holds the results of another experiment than {file}: choose a folder with --out. "
            f"To replace those results, run this file alone with --out {folder}"
        )


def _manifest_in(folder: Path) -> Manifest | None:
    """The folder's manifest; None if it is missing or damaged."""
    try:
        return read_manifest(folder)
    except NewerFormatError:
        raise
    except InputError:
        return None


def table_owners(folder: Path) -> Owners:
    """The owner of the manifest, of each table and of all that a reader of `draws/` would take for draws."""
    draws = folder / "draws"
    owners = {
        folder / name: _parquet_owner(folder / name, {files.RUN_KEY})
        for name in TABLE_FILES
        if (folder / name).exists()
    }
    if draws.is_file():
        owners[draws] = Owner.USER
    for path in sorted(draws.glob("[!.]*")):
        owners[path] = _parquet_owner(path, set()) if PART_NAME.fullmatch(path.name) else Owner.USER
    if not (folder / MANIFEST).exists():
        return owners
    if _manifest_in(folder) is None:
        return {folder / MANIFEST: Owner.UNKNOWN} | owners
    valid = has_valid_checksum(folder)
    if valid is None:  # such a manifest does not say which experiment file these results are of, either
        owners = {path: Owner.UNKNOWN if owner is Owner.SIMLAB else owner for path, owner in owners.items()}
        return {folder / MANIFEST: Owner.UNKNOWN} | owners
    return {folder / MANIFEST: Owner.SIMLAB if valid else Owner.USER} | owners


def _parquet_owner(path: Path, own_keys: set[bytes]) -> Owner:
    """A Parquet file cannot be edited in place, and a program that rewrites it leaves its own footer."""
    if not path.is_file():
        return Owner.USER
    try:
        with files.open_parquet(path) as file:
            footer = file.metadata
    except (OSError, pa.ArrowException):
        return Owner.UNKNOWN
    is_own = set(footer.metadata or ()) == own_keys and footer.created_by.startswith("parquet-cpp-arrow")
    return Owner.SIMLAB if is_own else Owner.USER


def report_owners(folder: Path) -> Owners:
    """The owner of each file that the last report wrote. The record cannot name a file elsewhere."""
    record = folder / REPORT_RECORD
    lines = record.read_text(encoding="utf-8", errors="replace").splitlines() if record.exists() else []
    digests = {name: digest for name, _, digest in (line.partition("\t") for line in lines)}
    owners: Owners = {}
    for path in (folder / "report.html", folder / "summary.csv", *sorted(folder.glob("figures/*"))):
        digest = digests.get(path.relative_to(folder).as_posix())
        if digest is None or not path.is_file():
            continue
        if not digest:
            owners[path] = Owner.UNKNOWN
        else:
            owners[path] = Owner.SIMLAB if sha256(path.read_bytes()).hexdigest() == digest else Owner.USER
    return owners


def signed_page(html: bytes) -> bytes:
    """A page with a last line that shows later whether someone has edited it."""
    return html + SIGNATURE + sha256(html).hexdigest().encode() + b" -->\n"


def page_owner(path: Path) -> Owner:
    """Whose a file is that may be a page of `simlab explore`."""
    try:
        content = path.read_bytes() if path.is_file() else b""
    except OSError:
        return Owner.USER
    return Owner.SIMLAB if content == signed_page(content.rpartition(SIGNATURE)[0]) else Owner.USER


def own_page(folder: Path) -> Owners:
    """The folder's explore.html, if it is simlab's. It must not outlast the tables that it shows."""
    page = folder / EXPLORE_PAGE
    return {page: Owner.SIMLAB} if page_owner(page) is Owner.SIMLAB else {}


def replace_report(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Put these files, by their names in the folder, in place of the last report."""
    owners = report_owners(folder)
    unrecorded = Owner.UNKNOWN if _has_report_without_record(folder) else Owner.USER
    in_the_way: Owners = {}
    for name, content in contents.items():
        path = folder / name
        if path.is_file() and path.read_bytes() == content:
            in_the_way[path] = Owner.SIMLAB
        elif path.exists():
            in_the_way[path] = owners.get(path, unrecorded)
    refuse_users_files(in_the_way)
    for place in (files.WORK, "figures"):
        (folder / place).mkdir(exist_ok=True)
    clear(folder, owners | in_the_way)
    record = "".join(f"{name}\t{sha256(content).hexdigest()}\n" for name, content in contents.items())
    for name, content in {REPORT_RECORD: record.encode(), **contents}.items():
        with files.atomically(folder / name, folder / files.WORK) as draft:
            draft.write_bytes(content)


def _has_report_without_record(folder: Path) -> bool:
    """The record goes with `.simlab/`, which may be deleted at any time."""
    page = folder / "report.html"
    return not (folder / REPORT_RECORD).exists() and page.is_file() and b" with simlab " in page.read_bytes()


def clear(folder: Path, owners: Owners) -> None:
    """Delete simlab's files, set aside those of unknown owner, and leave the user's, in the order given."""
    _set_aside(folder, (path for path, owner in owners.items() if owner is Owner.UNKNOWN))
    for path, owner in owners.items():
        if owner is Owner.SIMLAB:
            path.unlink(missing_ok=True)
        elif owner is Owner.USER:
            logger.warning("%s has been changed, so it stays; it belongs to the earlier report.", path)


def _set_aside(folder: Path, paths: Iterable[Path]) -> None:
    """Move files into a new subfolder, `earlier-1` or the next that is free."""
    names = [path.relative_to(folder) for path in paths]
    if not names:
        return
    aside = next(path for number in count(1) if not (path := folder / f"earlier-{number}").exists())
    for name in names:
        (aside / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(folder / name, aside / name)
    logger.warning("Files that simlab could not confirm as its own and unchanged are now in %s.", aside)

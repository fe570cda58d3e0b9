"""`simlab.explore`: which page to write, and where."""

import os
from collections.abc import Sequence
from pathlib import Path

from simlab.errors import InputError, SimlabError
from simlab.explorer.lesson import lesson_page
from simlab.explorer.run import run_page
from simlab.paths import user_path
from simlab.results import files
from simlab.results.ownership import EXPLORE_PAGE, Owner, page_owner, signed_page
from simlab.results.reading import Results, load

LESSON_PAGE = "lesson.html"


def explore(
    results: str | Path | Results | None = None,
    out: str | Path | None = None,
    measures: str | Sequence[str] = (),
) -> Path:
    """Write one HTML file with sliders, which works offline, and return its path.

    Parameters
    ----------
    results
        The folder of a run, or what `simlab.run` returns. Without it, the page is the lesson on the paradox.
    out
        The file to write, in place of any that is there. By default it is explore.html in the run's folder,
        or lesson.html in the working folder, and replaces only a page that simlab wrote.
    measures
        The measures for a run's page. By default it has all, or the leading ones of a very large run.
    """
    names = [measures] if isinstance(measures, str) else list(measures)
    if results is None:
        if names:
            raise InputError("--measure chooses among the measures of a run: give the run's folder too")
        path = _destination(out, Path(LESSON_PAGE))
        return _write(path, lesson_page())
    if not isinstance(results, Results):
        results = load(results)
    path = _destination(out, (results.path or Path()) / EXPLORE_PAGE)
    return _write(path, run_page(results, names))


def _destination(out: str | Path | None, default: Path) -> Path:
    """The file that was named, or else the default one if nothing of the user's is there."""
    if out is not None:
        path = user_path(out)
        if os.path.exists(path) and not os.path.isfile(path):
            raise InputError(f"{path} is not a file: give --out a file's name, such as {default.name}")
        return path
    if os.path.lexists(default) and page_owner(default) is not Owner.SIMLAB:
        raise InputError(
            f"simlab did not write {default}, or it has been changed since: "
            f"name a file with --out. To replace this one, give --out {default}"
        )
    return default


def _write(path: Path, html: str) -> Path:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with files.atomically(path, path.parent) as draft:
            draft.write_bytes(signed_page(html.encode()))
    except OSError as error:
        raise SimlabError(f"{path}: cannot write the page ({error.strerror})") from error
    return path

"""Progress on standard error: a bar on a terminal, and elsewhere a line at long intervals."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from simlab.cli.escaping import escape_output
from simlab.errors import escaped

LOG_SECONDS = 30


@contextmanager
def progress_display(label: str) -> Iterator[Callable[[float], None]]:
    if not sys.stderr.isatty():
        yield _log_lines(label)
        return
    from rich import progress
    from rich.console import Console

    columns = progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn()
    name = progress.TextColumn("{task.description}", markup=False)
    # The bar alone may steer the terminal. Rich puts in its own streams while it shows, to print above it.
    console = Console(file=sys.__stderr__, markup=False, emoji=False, highlight=False)
    with progress.Progress(name, *columns, "remaining", console=console, transient=True) as bar:
        streams = sys.stdout, sys.stderr
        escape_output()
        task = bar.add_task(escaped(label), total=1)
        try:
            yield lambda share: bar.update(task, completed=share)
        finally:
            sys.stdout, sys.stderr = streams


def _log_lines(label: str) -> Callable[[float], None]:
    last_time, last_share = time.monotonic(), 0.0

    def log(share: float) -> None:
        nonlocal last_time, last_share
        if (waited := time.monotonic() - last_time) > LOG_SECONDS and share > last_share:
            remaining = timedelta(seconds=round(waited * (1 - share) / (share - last_share)))
            print(f"{label}: {share:.0%}, {remaining} remaining", file=sys.stderr)
            last_time, last_share = time.monotonic(), share

    return log

"""Progress on standard error: a bar on a terminal, and elsewhere a line at long intervals."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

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
    with progress.Progress(name, *columns, "remaining", console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=1)
        yield lambda share: bar.update(task, completed=share)


def _log_lines(label: str) -> Callable[[float], None]:
    last_time, last_share = time.monotonic(), 0.0

    def log(share: float) -> None:
        nonlocal last_time, last_share
        if (waited := time.monotonic() - last_time) > LOG_SECONDS and share > last_share:
            remaining = timedelta(seconds=round(waited * (1 - share) / (share - last_share)))
            print(f"{label}: {share:.0%}, {remaining} remaining", file=sys.stderr)
            last_time, last_share = time.monotonic(), share

    return log

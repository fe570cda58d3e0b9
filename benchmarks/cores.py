"""What a second core gains on each workload."""

import time
from statistics import median

from benchmarks.timing import running, table
from benchmarks.workloads import WORKLOADS

RUN_SECONDS, TURNS = 1.0, 3


def elapsed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def cores():
    """Median seconds of a whole run, with one core and two taking turns."""
    row = table("workload", "replicates", "one core, s", "two cores, s", "ratio")
    for name, experiment in WORKLOADS.items():
        running(experiment, jobs=2, replicates=experiment["replicates"] // 4)()  # compiles
        replicates = round(experiment["replicates"] * RUN_SECONDS / elapsed(running(experiment)))
        works = [running(experiment, jobs, replicates=replicates) for jobs in (1, 2)]
        turns = [[elapsed(work) for work in works] for _ in range(TURNS)]
        one, two = map(median, zip(*turns, strict=True))
        row(name, replicates, one, two, one / two)

"""Timing, and tables of the results."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import simlab

SIMLAB = str(Path(sys.executable).with_name("simlab"))


def seconds(*works, rounds=3, clock=time.perf_counter):
    """The best time of each, after a warm-up, taking turns so that all meet the same conditions."""
    best = [float("inf")] * len(works)
    for turn in range(rounds + 1):
        for place, work in enumerate(works):
            started = clock()
            work()
            if turn:
                best[place] = min(best[place], clock() - started)
    return best


def running(experiment, jobs=1, **changes):
    """A whole run through Python, tables included."""

    def work():
        results = simlab.run(experiment | changes, jobs=jobs)
        return results.summary, results.verdicts, results.pvalues

    return work


def process(*arguments, folder=None, **environment):
    """Runs a command, and returns its peak memory in MB."""
    # A child of this large process would start with its peak, so a small one stands between.
    measure = (
        "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, capture_output=True); "
        "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    )
    done = subprocess.run(
        [sys.executable, "-S", "-c", measure, *map(str, arguments)],
        cwd=folder,
        env=os.environ | environment,
        check=True,
        capture_output=True,
    )
    return int(done.stdout) / (1e6 if sys.platform == "darwin" else 1e3)


def commanding(experiment, *options, then=(), **environment):
    """A whole run through the command line, into a new folder."""

    def work():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "study.yaml").write_text(json.dumps(experiment))
            peak = process(SIMLAB, "run", "study.yaml", *options, folder=folder, **environment)
            return process(SIMLAB, *then, folder=folder) if then else peak

    return work


def figure(value):
    return value if isinstance(value, str) else f"{float(f'{value:.3g}'):,.10g}"


def table(*header):
    """Prints the header, and returns what prints a row."""

    def row(*values):
        print(f"| {' | '.join(map(figure, values))} |", flush=True)

    print()
    row(*header)
    row(*["---"] * len(header))
    return row

"""python -m benchmarks [SECTION...] prints the tables of docs/performance.md."""

import sys

from benchmarks import (
    combinations,
    cores,
    files,
    kept,
    lesson,
    plugins,
    resampling,
    scaling,
    sequential,
    tables,
    walk,
    workloads,
)
from simlab.results.manifest import processor

SECTIONS = {
    section.__name__: section
    for section in (
        workloads.workloads, workloads.peers, scaling.growth, scaling.memory, scaling.start_up,
        scaling.calibration, scaling.commands, combinations.combinations, files.large_files, tables.tables,
        sequential.sequential_designs, plugins.plugins, resampling.resampling, lesson.lesson,
        cores.cores, kept.kept_rows,
        walk.walk,
    )
}  # fmt: skip

if unknown := set(sys.argv[1:]) - set(SECTIONS):
    sys.exit(f"There is no section {unknown.pop()}; the sections are {', '.join(SECTIONS)}.")
print(f"Measured on {processor()}.")
for name in sys.argv[1:] or SECTIONS:
    print(f"\n### {name}\n\n{SECTIONS[name].__doc__}")
    SECTIONS[name]()

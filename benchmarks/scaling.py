"""How time and memory grow, and what start-up, saving and the other commands cost."""

import sys
import tempfile
from pathlib import Path

import numpy as np

import simlab
from benchmarks.timing import SIMLAB, commanding, process, running, seconds, table
from benchmarks.workloads import WORKLOADS

EXPERIMENTS = Path(__file__).parent.parent / "experiments"
Z = WORKLOADS["z"]
IMPORTS = "import numba, pandas, pyarrow.parquet, scipy.special"
KERNEL = "\n@numba.njit(cache=True)\ndef double(x):\n    return 2 * x\n\ndouble(1.0)\n"


def sizes(cells):
    return {"from": 10, "to": 9 + cells, "step": 1}


def comparing():
    row = table("comparison", "first, s", "second, s", "ratio")

    def compare(name, first, second, rounds=3):
        times = seconds(first, second, rounds=rounds)
        row(name, *times, times[0] / times[1])

    return compare


def growth():
    """Cells, n and saving."""
    compare = comparing()
    for model in ("z", "two-sample-t"):
        many = {"model": model, "n": sizes(10_000), "effect": 0.3, "replicates": 1e4}
        few = many | {"n": {"from": 10, "to": 10_009, "points": 10}, "replicates": 1e7}
        compare(f"{model}: 1e8 replicates in 10,000 cells, in 10", running(many), running(few), 7)
        compare(
            "the same through the command line",
            commanding(many, "--jobs", "1"),
            commanding(few, "--jobs", "1"),
            1,
        )
    small = Z | {"replicates": 1e4}
    compare(
        "100,000 cells, 10,000", *(commanding(small | {"n": sizes(cells)}) for cells in (100_000, 10_000)), 1
    )

    def ab_test(n):
        return lambda: simlab.run(
            EXPERIMENTS / "ab-test.yaml", jobs=1, overrides={"n": n, "stop_on": "bayesian", "replicates": 1e6}
        )

    compare("the A/B experiment at n = 1e7, at 1e5", ab_test(1e7), ab_test(1e5), 1)

    def saving():
        with tempfile.TemporaryDirectory() as folder:
            simlab.run(Z | {"n": sizes(20), "replicates": 2e8}, folder, jobs=1)

    compare("4e9 replicates saved and written, in memory", saving, running(Z, n=sizes(20), replicates=2e8), 5)


def memory():
    """Peak resident memory of the command."""
    row = table("run", "MB")
    row("1e6 replicates", commanding(Z | {"replicates": 1e6})())
    row("1e10 replicates", commanding(Z | {"replicates": 1e10})())
    row("100,000 cells", commanding(Z | {"n": sizes(100_000), "replicates": 1e4})())
    row("1e8 kept rows", commanding(Z | {"replicates": 1e8, "keep": 1e8})())


def start_up():
    """Through the command line, against importing the libraries and calling one cached kernel."""
    compare, small = comparing(), Z | {"replicates": 1e4}
    with tempfile.TemporaryDirectory() as folder:
        (script := Path(folder, "floor.py")).write_text(IMPORTS + KERNEL)

        def cold():
            with tempfile.TemporaryDirectory() as cache:
                commanding(small, NUMBA_CACHE_DIR=cache)()

        def imports():
            process(sys.executable, "-c", IMPORTS)

        compare(
            "a small run, imports and a kernel", commanding(small), lambda: process(sys.executable, script), 7
        )
        compare("a first run, which compiles; a later one", cold, commanding(small), 1)
        compare("--help, imports", lambda: process(SIMLAB, "--help"), imports, 7)
        compare(
            "evidence, imports",
            lambda: process(SIMLAB, "evidence", "t", "--n", 30, "--statistic", 2.5),
            imports,
        )


def calibration():
    """Exact searches against 1e8 z replicates; simulated ones against a plain run at the solution."""
    compare, hundred = comparing(), {"from": 20, "to": 1e5, "points": 100, "spacing": "log"}
    searches = {
        "alpha": ({"n": hundred, "effect": "prior"}, {"at_most": {"false_discovery_rate": 0.02}}),
        "n": (
            {"effect": {"from": 0.1, "to": 1, "points": 100}, "bayesian": "bayes-factor"},
            {"at_least": {"bayes_power": 0.85}},
        ),
    }
    for model in ("z", "two-sample-t"):
        for key, (cells, goal) in searches.items():
            search = running(cells, model=model, replicates=0, calibrate={"solve": key, **goal})
            compare(f"{model}: {key} for 100 cells, 1e8 z replicates", search, running(Z, replicates=1e8))
    peeking = {"model": "z", "n": 100, "effect": 0.3, "looks": {"count": 5}, "stop_on": "frequentist"}
    sequential = {k: v for k, v in WORKLOADS["sequential"].items() if k not in ("bf_threshold", "replicates")}
    for design, key, measure in (
        (peeking, "alpha", "type1_error"),
        (sequential, "bf_threshold", "bayes_type1_error"),
    ):
        drawn = design | {"exact": False}
        search = running(drawn, calibrate={"solve": key, "at_most": {measure: 0.05}})
        plain = running(drawn | {key: search()[0][key][0]})
        compare(f"{key} with looks, simulated; one plain run", search, plain, 2)


def commands():
    """The other commands, small and large."""
    row, rng = table("job", "Python, s", "command line, s"), np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")

        def both(name, work, *arguments):
            row(name, *seconds(work, lambda: process(SIMLAB, *arguments), rounds=1))

        for size in (100, 100_000):
            effects = rng.normal(0, 3, size) * (rng.random(size) < 0.3)
            np.savetxt(
                path,
                np.c_[rng.normal(effects), np.ones(size)],
                "%.5f",
                ",",
                header="estimate,se",
                comments="",
            )
            both(f"fit, {size:,} experiments", lambda: simlab.fit(path), "fit", path)
        for size in (100, 1_000_000):
            np.savetxt(path, rng.normal(size=(size, 2)), "%.5f", ",", header="a,b", comments="")
            both(
                f"evidence, {size:,} rows",
                lambda: str(simlab.evidence("two-sample-t", data=path)),
                "evidence",
                "two-sample-t",
                "--data",
                path,
            )
        by_n = EXPERIMENTS / "alpha-by-n.yaml"
        both("calibrate, alpha-by-n.yaml", lambda: simlab.calibrate(by_n), "calibrate", by_n)
        for cells in (1, 10_000):
            simlab.run(Z | {"n": sizes(cells), "replicates": 1e4}, results := Path(folder, "results"))
            both(
                f"report, {cells:,} {'cell' if cells == 1 else 'cells'}",
                lambda results=results: simlab.write_report(results),
                "report",
                results,
            )

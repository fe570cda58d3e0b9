"""A search for slow corners among random experiments, and `simlab check` against real runs."""

import json
import random
import signal
import statistics
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from numba.core.event import install_recorder

import simlab
from benchmarks.random_experiments import random_experiment
from benchmarks.timing import table
from simlab.api import prepare
from simlab.runner.estimate import START_UP_SECONDS

EXPERIMENTS, SEED, SHOWN = 500, 0, 5
CAP_SECONDS = 10.0
TIMES_THE_MEDIAN, ALWAYS_ALLOWED_SECONDS = 20, 3.0

T = {"model": "t", "n": 50, "effect": 0.4}
LOOKS = {"looks": {"count": 10}, "stop_on": "bayesian", "bayesian": "bayes-factor"}
SKEWED = {"noise": {"family": "lognormal"}}
POWER = {"at_least": {"power": 0.8}}
LEVEL = {"at_most": {"bayes_type1_error": 0.02}}


def sizes(count):
    return {"from": 20, "to": 19 + count, "step": 1}


CHECKED = {
    "many replicates": T | {"replicates": 8e8},
    "many cells": T | {"n": sizes(4000), "effect": [0.1, 0.2, 0.3], "replicates": 1e4},
    "many batches": T | {"best_of": {"from": 1, "to": 60, "step": 1}, "replicates": 1e4},
    "exact values with looks": T | LOOKS | {"n": sizes(400), "replicates": 0},
    "counts with looks": LOOKS | {"model": "binomial", "n": sizes(330), "effect": 0.1, "replicates": 1e4},
    "two proportions": LOOKS
    | {"model": "two-proportions", "n": [2000, 5000], "baseline": 0.1, "effect": 0.2, "prior": "beta"}
    | {"replicates": 8e6},
    "kept rows": T | {"replicates": 6e6, "keep": 6e6},
    "precision": T | {"precision": 2.2e-5, "replicates": 1e12},
    "precision, with noise": T | SKEWED | {"precision": 1e-4, "replicates": 1e12},
    "exact calibration": {"model": "t", "effect": {"from": 0.1, "to": 1, "points": 1200}, "replicates": 0}
    | {"calibrate": {"solve": "n"} | POWER},
    "simulated threshold": T
    | SKEWED
    | LOOKS
    | {"replicates": 3.5e6, "calibrate": {"solve": "bf_threshold"} | LEVEL},
    "simulated n": {"model": "t", "effect": 0.15, "replicates": 1e6, "calibrate": {"solve": "n"} | POWER}
    | SKEWED,
    "joint calibration": {"model": "t", "effect": 0.4, "bayesian": "bayes-factor", "replicates": 4e5}
    | {"calibrate": {"solve": ["bf_threshold", "n"], "at_least": {"bayes_power": 0.8}} | LEVEL}
    | SKEWED,
}


class Step(NamedTuple):
    seconds: float
    failure: str  # empty if there was none
    keys: dict


class CapReached(BaseException):
    """Not an `Exception`, so that nothing in a run catches it."""


def valid_experiments():
    rng = random.Random(SEED)
    while True:
        keys = random_experiment(rng)
        try:
            prepare(keys)
        except simlab.InputError:
            continue
        yield keys


def capped_run(keys):
    """One run on one core, in processor time. It is repeated if it had to compile."""

    def stop(*_):
        raise CapReached

    signal.signal(signal.SIGPROF, stop)
    failure, started = "", time.process_time()
    with install_recorder("numba:compile") as compiled:
        signal.setitimer(signal.ITIMER_PROF, CAP_SECONDS)
        try:
            simlab.run(keys, jobs=1)
        except CapReached:
            pass
        except Exception as error:
            failure = repr(error)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    return capped_run(keys) if compiled.buffer else Step(time.process_time() - started, failure, keys)


def random_walk():
    experiments = valid_experiments()
    steps = [capped_run(next(experiments)) for _ in range(EXPERIMENTS)]
    steps.sort(key=lambda step: -step.seconds)
    median = statistics.median(step.seconds for step in steps)
    limit = max(TIMES_THE_MEDIAN * median, ALWAYS_ALLOWED_SECONDS)
    failed = [step for step in steps if step.failure]
    row = table("experiments", "median, s", "slowest, s", "limit, s", "over it", "failed")
    row(len(steps), median, steps[0].seconds, limit, sum(step.seconds > limit for step in steps), len(failed))
    row = table("s", "the slowest, and any that failed", "error")
    for step in steps[:SHOWN] + failed:
        row(step.seconds, f"`{json.dumps(step.keys)}`", step.failure)


def checks():
    row = table("run", "check, s", "run, s", "estimate over run", "the same for bytes")
    for name, keys in CHECKED.items():
        simlab.check(keys, jobs=1)  # loads the kernels
        started = time.perf_counter()
        estimate = simlab.check(keys, jobs=1)
        checked = time.perf_counter()
        with tempfile.TemporaryDirectory() as folder:
            simlab.run(keys, folder, jobs=1)
            seconds = time.perf_counter() - checked
            size = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
        foretold = estimate.seconds - START_UP_SECONDS
        row(name, checked - started, seconds, foretold / seconds, estimate.bytes / size)


def walk():
    """Random valid experiments at 1e4 replicates, each cut off at 10 s; then `check`, without start-up."""
    random_walk()
    checks()

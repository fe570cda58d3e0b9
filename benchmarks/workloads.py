"""simlab against hand-written code and against its peers, on one core."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np

import simlab
from benchmarks import baselines
from benchmarks.timing import running, seconds, table

SEQUENTIAL = {
    "looks": {"first": 20, "every": 1},
    "bayesian": "bayes-factor",
    "bf_threshold": 6,
    "stop_on": "bayesian",
}
WORKLOADS = {
    "rejection": {
        "model": "z",
        "n": 10,
        "prior": {"scale": 10},
        "observed": {"mean": 0.75},
        "window": 0.005,
        "replicates": 2**28,
    },
    "z": {"model": "z", "n": 1000, "effect": "prior", "replicates": 2**28},
    "t": {"model": "two-sample-t", "n": 200, "effect": 0.3, "replicates": 2**26},
    "welch": {
        "model": "two-sample-t",
        "test": "welch",
        "n": 200,
        "n2": 800,
        "sd_ratio": 2,
        "effect": 0.3,
        "replicates": 2**24,
    },
    "binomial": {"model": "binomial", "n": 1e6, "effect": 0.0015, "replicates": 2**26},
    "sequential": {"model": "two-sample-t", "n": 500, "effect": 0.5, **SEQUENTIAL, "replicates": 2_000_000},
    "dependent": {
        "model": "t",
        "n": 100,
        "effect": 0,
        "noise": {"family": "ar1", "rho": 0.3},
        "replicates": 2_000_000,
    },
    "proportions": {
        "model": "two-proportions",
        "n": 1e7,
        "baseline": 0.03,
        "effect": 0.005,
        "prior": {"family": "normal", "scale": 0.02},
        "replicates": 2**24,
    },
    "f": {"model": "regression", "n": 200, "tested": 3, "kept": 2, "effect": 0.25, "replicates": 2**26},
}
IN_THE_MEAN = ("rejection", "z", "t", "binomial", "sequential", "dependent")
ESTIMATES = {
    "rejection": ["sampled_posterior_null"],
    "sequential": ["mean_n_h0", "mean_n_h1"],
    "dependent": ["rejection_rate"],
}


def workloads():
    """Nanoseconds for a replicate. simlab's time has its set-up, exact values and tables in it."""
    row, ratios = (
        table("workload", "NumPy", "tuned", "simlab", "times the best", "estimates: theirs, simlab's"),
        [],
    )
    for name, experiment in WORKLOADS.items():
        replicates, fewer = experiment["replicates"], experiment["replicates"] // 8
        theirs = {
            style: make()
            for style in ("numpy", "tuned")
            if (make := getattr(baselines, f"{name}_{style}", None))
        }
        ours, *others = seconds(
            running(experiment), *(lambda run=run, fewer=fewer: run(fewer) for run in theirs.values())
        )
        ours, others = 1e9 * ours / replicates, dict(zip(theirs, 1e9 * np.array(others) / fewer, strict=True))
        estimate = running(experiment)()[0][ESTIMATES.get(name, ["lindley_rate"])].to_numpy().mean()
        ratios += [others["tuned"] / ours] if name in IN_THE_MEAN else []
        estimates = f"{list(theirs.values())[-1](fewer):.3g}, {estimate:.3g}"
        row(
            name,
            others.get("numpy", ""),
            others.get("tuned", ""),
            ours,
            min(others.values()) / ours,
            estimates,
        )
    row("geometric mean of the six tuned, without f", "", "", "", np.exp(np.mean(np.log(ratios))), "")


def peers():
    """Microseconds for a Bayes factor or a replicate."""
    import pingouin

    row, t = table("job", "peer", "theirs", "simlab", "times"), np.random.default_rng(1).normal(0, 2, 100_000)
    theirs, ours = seconds(
        lambda: [pingouin.bayesfactor_ttest(float(value), 50) for value in t[:1000]],
        lambda: simlab.evidence("t", n=50, statistic=t).log_bf10,
    )
    row("1e5 JZS Bayes factors", "pingouin", theirs * 1e3, ours * 10, 100 * theirs / ours)
    if not (rscript := os.environ.get("RSCRIPT") or shutil.which("Rscript")):
        return
    done = subprocess.run(
        [rscript, Path(__file__).with_name("peers.R")], capture_output=True, text=True, check=False
    )
    for name, peer, microseconds in (line.split() for line in done.stdout.splitlines()):
        if name == "jzs-from-f":
            job, ours = "1e5 JZS Bayes factors from F", 1e6 * _seconds_for_jzs_from_f()
        else:
            job = name
            ours = 1e6 * seconds(running(WORKLOADS[name]), rounds=1)[0] / WORKLOADS[name]["replicates"]
        row(job, f"R {peer}", float(microseconds), ours, float(microseconds) / ours)


def _seconds_for_jzs_from_f():
    f = 2 * np.random.default_rng(1).f(3, 96, 100_000)
    (total,) = seconds(lambda: simlab.evidence("regression", n=100, tested=3, statistic=f).log_bf10)
    return total / f.size

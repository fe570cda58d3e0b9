"""Exact values of sequential designs, against gsDesign and a recursion written by hand."""

import os
import shutil
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

import simlab
from benchmarks.timing import running, seconds, table
from benchmarks.workloads import WORKLOADS

N, EFFECT = 1000, 0.1
ALPHAS = np.linspace(0.005, 0.05, 100).round(6).tolist()
SPENDING = {
    "model": "z",
    "effect": EFFECT,
    "alternative": "greater",
    "bayesian": "none",
    "stop_on": "frequentist",
    "boundary": "spending-obrien-fleming",
    "replicates": 0,
}
NODES, WEIGHTS = np.polynomial.legendre.leggauss(12)


def spending(looks, alpha):
    fractions = np.arange(1, looks + 1) / looks
    return np.diff(2 * ndtr(ndtri(alpha / 2) / np.sqrt(fractions)), prepend=0)


def next_bound(means, masses, due, look):
    """The sum above which the masses spend what is due. Sums are in units of one step's sd."""

    def excess(bound):
        return np.log(max(masses @ ndtr(means - bound), 1e-300) / due)

    return brentq(excess, 0, (0.01 - ndtri(due)) * np.sqrt(look + 1), xtol=1e-9)


def advance(means, masses, low, high, width):
    """One step of the recursion of Armitage, McPherson and Rowe, on panels of Gauss's nodes."""
    ends = np.linspace(low, high, int((high - low) / width) + 2)
    half = (ends[1] - ends[0]) / 2
    sums = (ends[:-1, None] + half * (1 + NODES)).ravel()
    kernel = np.subtract.outer(sums, means)
    kernel *= kernel
    np.minimum(kernel, 1000, out=kernel)
    kernel *= -0.5
    densities = np.exp(kernel, out=kernel) @ masses / np.sqrt(2 * np.pi)
    return sums, np.tile(WEIGHTS * half, ends.size - 1) * densities


def plain(looks, alpha):
    """The power, both mean sizes and the boundaries: a walk for the boundaries, and one for each truth."""
    bounds, mean_sizes = [], []
    for drift in (0, 0, EFFECT * np.sqrt(N / looks)):
        sums, masses, rejected, steps = np.zeros(1), np.ones(1), 0.0, 0.0
        for look, due in enumerate(spending(looks, alpha)):
            if len(bounds) == look:
                bounds.append(next_bound(sums, masses, due, look))
            rejected += masses @ ndtr(sums + drift - bounds[look])
            steps += masses.sum()
            if look + 1 < looks:
                low = (look + 1) * drift - 9 * np.sqrt(look + 1)
                sums, masses = advance(sums + drift, masses, low, bounds[look], width=2)
        mean_sizes.append(steps * N / looks)
    return rejected, mean_sizes[1:], bounds


def tuned(looks, alpha):
    """The same from one walk under H0, weighted by the likelihood ratio, on a grid just fine enough."""
    drift = EFFECT * np.sqrt(N / looks)
    sums, masses, bounds, power, steps = np.zeros(1), np.ones(1), [], 0.0, np.zeros(2)
    for look, due in enumerate(spending(looks, alpha)):
        bounds.append(next_bound(sums, masses, due, look))
        under_effect = masses * np.exp(drift * sums - look * drift**2 / 2)
        power += under_effect @ ndtr(sums + drift - bounds[look])
        steps += masses.sum(), under_effect.sum()
        if look + 1 < looks:
            sums, masses = advance(sums, masses, -7 * np.sqrt(look + 1), bounds[look], width=4)
    return power, steps * N / looks, bounds


def sweep(design, looks):
    return [design(looks, alpha) for alpha in ALPHAS]


def by_simlab(looks):
    schedule = {"first": N // looks, "every": N // looks}
    results = simlab.run({**SPENDING, "n": N, "alpha": ALPHAS, "looks": schedule}, jobs=1)
    return results.summary, results.boundaries


def by_gsdesign(looks):
    """Milliseconds for a design, and the last one's power; NaN without R."""
    if not (rscript := os.environ.get("RSCRIPT") or shutil.which("Rscript")):
        return np.nan, np.nan
    arguments = map(str, [looks, EFFECT * N**0.5, *ALPHAS])
    script = Path(__file__).with_name("sequential.R")
    done = subprocess.run([rscript, script, *arguments], capture_output=True, text=True, check=False)
    return tuple(map(float, done.stdout.split())) or (np.nan, np.nan)


def sequential_designs():
    """Milliseconds for the boundaries, power and mean n of each of 100 designs; then two single designs."""
    row = table(
        "looks", "gsDesign", "NumPy", "tuned", "simlab", "times gsDesign or NumPy", "times tuned",
        "a power, in the same order",
    )  # fmt: skip
    for looks in (5, 20, 50):
        works = partial(sweep, plain, looks), partial(sweep, tuned, looks), partial(by_simlab, looks)
        numpy, best_numpy, ours = (1000 * time / len(ALPHAS) for time in seconds(*works, rounds=2))
        peer, peer_power = by_gsdesign(looks)
        by_hand = (design(looks, ALPHAS[-1])[0] for design in (plain, tuned))
        powers = peer_power, *by_hand, by_simlab(looks)[0].power_exact.iloc[-1]
        ratios = np.fmin(peer, numpy) / ours, best_numpy / ours
        row(looks, peer, numpy, best_numpy, ours, *ratios, ", ".join(f"{power:.7f}" for power in powers))

    row = table("comparison", "first, s", "second, s", "ratio")
    jzs = WORKLOADS["sequential"]
    solving = {
        **SPENDING,
        "alpha": 0.025,
        "looks": {"fractions": [0.2, 0.4, 0.6, 0.8]},
        "calibrate": {"solve": "n", "at_least": {"power": 0.9}},
    }
    comparisons = {
        "the JZS design of 481 looks: exact, 1e7 studies": (
            running(jzs, replicates=0),
            running(jzs, replicates=1e7),
        ),
        "n for a spending design of 5 looks, 1e8 z replicates": (
            running(solving),
            running(WORKLOADS["z"], replicates=1e8),
        ),
    }
    for name, works in comparisons.items():
        first, second = seconds(*works)
        row(name, first, second, first / second)

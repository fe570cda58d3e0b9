"""Plugins against their user's own loop over the same two functions."""

import math
import time

import numba
import numpy as np
from scipy import special

import simlab
from benchmarks.timing import running, seconds, table

EFFECT, ALPHA = 0.2, 0.01
BATCH_VALUES = 2**17  # the user's vectorised batches fit the processor's cache
LOOKS = 5


def sample(rng, theta, n):
    return rng.normal(theta, 1.0, n)


def analyse(data, n):
    """A large-sample test of the mean, and the Bayes factor of a unit-information prior."""
    z = data.mean() * math.sqrt(n) / data.std()
    return math.erfc(abs(z) / math.sqrt(2)), (z * z * n / (n + 1) - math.log1p(n)) / 2


def sample_batch(rng, theta, n):
    return theta[:, None] + rng.standard_normal((theta.size, n))


def analyse_batch(data, n):
    z = data.mean(axis=1) * math.sqrt(n) / data.std(axis=1)
    return special.erfc(abs(z) / math.sqrt(2)), (z * z * n / (n + 1) - math.log1p(n)) / 2


def one_by_one(sample, analyse):
    """A loop that counts rejections, and leaves a study at its first."""

    def count(rng, theta, looks, studies):
        rejections = 0
        for _ in range(studies):
            data = sample(rng, theta, looks[-1])
            for n in looks:
                p_value, _ = analyse(data[:n], n)
                if p_value <= ALPHA:
                    rejections += 1
                    break
        return rejections

    return count


def count_in_batches(rng, theta, looks, studies):
    rejections, length = 0, max(BATCH_VALUES // looks[-1], 1)
    for start in range(0, studies, length):
        data = sample_batch(rng, np.full(min(length, studies - start), theta), looks[-1])
        rejected = False
        for n in looks:
            p_values, _ = analyse_batch(data[:, :n], n)
            rejected = rejected | (p_values <= ALPHA)
        rejections += np.count_nonzero(rejected)
    return rejections


def compare(name, own_loop, n, looks, studies):
    """CPU seconds of simlab and of the user's loop, and simlab's gain from a second core."""
    sizes = tuple(range(n // looks, n + 1, n // looks))
    effect = EFFECT * math.sqrt(100 / n)
    experiment = {"model": name, "n": n, "effect": effect, "alpha": ALPHA, "replicates": studies}
    if looks > 1:
        experiment |= {"looks": {"count": looks}, "stop_on": "frequentist"}

    def own():
        rng = np.random.Generator(np.random.SFC64(1))  # NumPy's fastest
        return [own_loop(rng, theta, sizes, studies // 2) for theta in (0.0, effect)]

    ours, theirs = seconds(running(experiment), own, clock=time.process_time)
    one_core, two_cores = seconds(running(experiment), running(experiment, jobs=2), rounds=2)
    return ours, theirs, one_core / two_cores


def plugins(scale=1.0):
    """Microseconds for a study on one core, and how many times as fast two cores are."""
    compiled = numba.njit(sample), numba.njit(analyse)
    simlab.register("plain", sample, analyse)
    simlab.register("vectorised", sample_batch, analyse_batch, vectorised=True)
    simlab.register("compiled", *compiled)
    # Each with about what a call of its analysis costs, in observations, to make the runs equally long.
    kinds = (
        ("compiled", numba.njit(one_by_one(*compiled)), 10),
        ("vectorised", count_in_batches, 10),
        ("plain", one_by_one(sample, analyse), 2000),
    )
    row = table("functions", "n", "looks", "simlab", "own loop", "ratio", "two cores")
    for name, own_loop, overhead in kinds:
        for n, looks in ((20, 1), (10_000, 1), (100, LOOKS), (10_000, LOOKS)):
            studies = int(scale * 2e8 / (n + overhead * looks) / (1 + looks / 4))
            ours, theirs, gain = compare(name, own_loop, n, looks, studies)
            row(name, n, looks, 1e6 * ours / studies, 1e6 * theirs / studies, ours / theirs, gain)

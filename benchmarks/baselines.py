"""What a skilled person writes for one cell, without simlab.

"numpy" works out each replicate's p-value in bulk. "tuned" draws the statistic's marginal from
NumPy's fastest generator and only counts between cut points. Each function does its set-up, which
is not timed, and returns a function from a number of replicates to its estimate.
"""

import numba
import numpy as np
from scipy import optimize, special, stats

BULK = 1 << 15
SLOTS_PER_UNIT, SLOTS = 1024, 8192
P_LEVELS = np.arange(1, 100) / 100
compiled = numba.njit(nogil=True, error_model="numpy")


def fresh():
    return np.random.Generator(np.random.SFC64(2))


def jzs_root(n, log_bf10):
    """The t of two groups of n at which the JZS Bayes factor has this log; 0 if it is always above."""
    log_g, df = np.arange(-6, 35, 0.25), 2 * n - 2
    variance = 1 + n / 4 * np.exp(log_g)
    log_weights = np.log(0.25 / np.sqrt(2 * np.pi * variance)) - (log_g + np.exp(-log_g)) / 2

    def excess(t):
        gain = np.log((df + t * t) / (df + t * t / variance))
        return np.logaddexp.reduce(log_weights + (df + 1) / 2 * gain) - log_bf10

    return optimize.brentq(excess, 0, 15) if excess(0) < 0 else 0.0


@compiled
def interval_of(size, cuts, guide):
    below = guide[np.uint32(min(size * SLOTS_PER_UNIT, SLOTS - 1.0))]
    return below + np.uint32(size >= cuts[below])


def by_cut_points(count, p_cuts, bayes_cut):
    """The Lindley rate, from `count(rng, replicates, cuts, guide)`."""
    cuts = np.sort(np.r_[p_cuts, bayes_cut, np.inf])
    guide = cuts.searchsorted(np.arange(SLOTS) / SLOTS_PER_UNIT).astype(np.uint32)
    disagree = (cuts > p_cuts[4]) & (cuts <= bayes_cut)
    return lambda replicates: count(fresh(), replicates, cuts, guide)[:, disagree].sum() / replicates


def in_bulk(judge):
    """The Lindley rate, from `judge(rng, truth)`, which gives p-values and whether the Bayesian accepts."""

    def run(replicates):
        rng, histograms, lindley = fresh(), np.zeros((2, 101), int), 0
        for batch in range(replicates // BULK):
            p, accepts = judge(rng, batch & 1)
            histograms[batch & 1] += np.bincount((100 * p).astype(np.intp), minlength=101)
            lindley += np.count_nonzero(accepts & (p <= 0.05))
        return lindley / histograms.sum()

    return run


def rejection_numpy():
    def run(replicates):
        rng, kept = fresh(), np.zeros(2)
        for batch in range(replicates // BULK):
            means = rng.normal(0, np.sqrt(0.1 + 100 * (batch & 1)), BULK)
            kept[batch & 1] += np.count_nonzero(np.abs(means - 0.75) < 0.005)
        return kept[0] / kept.sum()

    return run


def rejection_tuned():
    @compiled
    def posterior(rng, pairs):
        nulls = reals = 0
        for _ in range(pairs):
            nulls += abs(np.sqrt(0.1) * rng.standard_normal() - 0.75) < 0.005
            reals += abs(np.sqrt(100.1) * rng.standard_normal() - 0.75) < 0.005
        return nulls / (nulls + reals)

    return lambda replicates: posterior(fresh(), replicates // 2)


Z_BAYES_CUT = np.sqrt(np.log(1001) * 1.001)


def z_numpy():
    def judge(rng, truth):
        size = np.abs(rng.standard_normal(BULK)) * np.sqrt(1 + 1000 * truth)
        return special.erfc(size / np.sqrt(2)), size < Z_BAYES_CUT

    return in_bulk(judge)


def z_tuned():
    @compiled
    def count(rng, replicates, cuts, guide):
        counts = np.zeros((2, cuts.size), np.int64)
        for _ in range(replicates // 2):
            counts[0, interval_of(abs(rng.standard_normal()), cuts, guide)] += 1
            counts[1, interval_of(abs(rng.standard_normal() * np.sqrt(1001.0)), cuts, guide)] += 1
        return counts

    return by_cut_points(count, stats.norm.isf(P_LEVELS / 2), Z_BAYES_CUT)


def t_numpy():
    bayes_cut = jzs_root(200, 0)

    def judge(rng, truth):
        size = np.abs(rng.standard_normal(BULK) + 3 * truth) * np.sqrt(398 / rng.chisquare(398, BULK))
        return 2 * special.stdtr(398, -size), size < bayes_cut

    return in_bulk(judge)


def t_tuned():
    @compiled
    def add(counts, normals, shift, squares, cuts, guide):
        for i in range(normals.size):
            counts[interval_of(abs(normals[i] + shift) * np.sqrt(398 / squares[i]), cuts, guide)] += 1

    def count(rng, replicates, cuts, guide):
        counts = np.zeros((2, cuts.size), np.int64)
        for batch in range(replicates // BULK):
            add(
                counts[batch & 1],
                rng.standard_normal(BULK),
                3.0 * (batch & 1),
                rng.chisquare(398, BULK),
                cuts,
                guide,
            )
        return counts

    return by_cut_points(count, stats.t.isf(P_LEVELS / 2, 398), jzs_root(200, 0))


def f_bayes_cut(n, tested, df):
    """The F at which the JZS Bayes factor of a regression is 1."""
    log_ratio = np.arange(-6, 35, 0.25)
    g = n / 8 * np.exp(log_ratio)
    log_weights = np.log(0.25 / np.sqrt(2 * np.pi)) - (log_ratio + np.exp(-log_ratio)) / 2

    def log_bf10(f):
        gain = np.log((df + tested * f) / (df + tested * f / (1 + g)))
        return np.logaddexp.reduce(log_weights + (df + tested) / 2 * gain - tested / 2 * np.log1p(g))

    return optimize.brentq(log_bf10, 0, 50)


def f_tuned():
    """Marsaglia and Tsang's gamma is written out, which halves the time of drawing from NumPy in bulk."""
    n, df = 200, 194
    d = df / 2 - 1 / 3
    c = 1 / np.sqrt(9 * d)

    @compiled
    def count(rng, replicates, cuts, guide):
        counts, statistics = np.zeros((2, cuts.size), np.int64), np.empty(1024)
        for batch in range(replicates // statistics.size):
            shift = 0.25 * np.sqrt(n) * (batch & 1)
            for i in range(statistics.size):
                wald = (rng.standard_normal() + shift) ** 2 + 2 * rng.standard_exponential()
                while True:
                    z, u = rng.standard_normal(), rng.random()
                    cube = (1 + c * z) ** 3
                    if u < 1 - 0.0331 * z**4:
                        break
                    if cube > 0 and np.log(u) < z * z / 2 + d * (1 - cube + np.log(cube)):
                        break
                statistics[i] = wald * (df / 6 / d) / cube
            for f in statistics:
                counts[batch & 1, interval_of(f, cuts, guide)] += 1
        return counts

    return by_cut_points(count, stats.f.isf(P_LEVELS, 3, df), f_bayes_cut(n, 3, df))


def welch_bayes_cut(share, n, n2):
    """The t at which BF10 is 1, where the first mean has this share of the squared standard error."""
    log_g, log_ratio = np.arange(-6, 25, 0.4)[:, None], np.linspace(-1, 1, 41)
    ratio, df = np.exp(log_ratio), n + n2 - 2
    error = share * ratio + 1 - share
    mean_variance = (n * share * ratio + n2 * (1 - share)) / 2

    def density(t, variance):
        squares = (n - 1) / ratio + n2 - 1 + t * t / variance
        return np.exp(-((n - 1) * log_ratio + np.log(variance) + (df + 1) * np.log(squares / df)) / 2)

    def excess(t):
        weights = 0.4 / np.sqrt(2 * np.pi) * np.exp(-(log_g + np.exp(-log_g)) / 2)
        return (weights * density(t, error + mean_variance * np.exp(log_g) / 2)).sum() - density(
            t, error
        ).sum()

    return optimize.brentq(excess, 0, 15)


def welch_numpy():
    n, n2, variance, variance2 = 200, 800, 1.6, 0.4
    shares = np.linspace(0.85, 1, 61)
    bayes_cuts = [welch_bayes_cut(share, n, n2) for share in shares]

    def judge(rng, truth):
        difference = rng.normal(0.3 * truth, np.sqrt(variance / n + variance2 / n2), BULK)
        first = rng.chisquare(n - 1, BULK) * (variance / n / (n - 1))
        error = first + rng.chisquare(n2 - 1, BULK) * (variance2 / n2 / (n2 - 1))
        size, share = np.abs(difference) / np.sqrt(error), first / error
        df = 1 / (share**2 / (n - 1) + (1 - share) ** 2 / (n2 - 1))
        return 2 * special.stdtr(df, -size), size < np.interp(share, shares, bayes_cuts)

    return in_bulk(judge)


def binomial_evidence(heads):
    fewer = np.minimum(heads, 10**6 - heads)
    return np.minimum(2 * stats.binom.cdf(fewer, 10**6, 0.5), 1), stats.binom.pmf(fewer, 10**6, 0.5) > 1 / (
        10**6 + 1
    )


def binomial_numpy():
    p, accepts = binomial_evidence(np.arange(490_000, 510_000))

    def judge(rng, truth):
        heads = rng.binomial(10**6, 0.5 + 0.0015 * truth, BULK) - 490_000
        return p[heads], accepts[heads]

    return in_bulk(judge)


def binomial_tuned():
    p, accepts = binomial_evidence(np.arange(490_000, 510_000))

    def run(replicates):
        rng, counts = fresh(), np.zeros((2, p.size), int)
        for batch in range(replicates // BULK):
            heads = rng.binomial(10**6, 0.5 + 0.0015 * (batch & 1), BULK) - 490_000
            counts[batch & 1] += np.bincount(heads, minlength=p.size)
        return counts[:, accepts & (p <= 0.05)].sum() / counts.sum()

    return run


def sequential_tuned():
    """The mean n of both truths together."""
    bounds = np.array(
        [[jzs_root(n, sign * np.log(6)) ** 2 if n >= 20 else 0 for n in range(501)] for sign in (-1, 1)]
    )

    @compiled
    def mean_n(rng, replicates, accept_below, reject_from):
        sizes = 0
        for replicate in range(replicates):
            effect, treated, control, squares = 0.5 * (replicate & 1), 0.0, 0.0, 0.0
            for n in range(1, 501):
                a, b = effect + rng.standard_normal(), rng.standard_normal()
                treated, control, squares = treated + a, control + b, squares + a * a + b * b
                if n >= 20:
                    between, within = (
                        (n - 1) * (treated - control) ** 2,
                        n * squares - treated**2 - control**2,
                    )
                    if not accept_below[n] * within <= between < reject_from[n] * within:
                        break
            sizes += n
        return sizes / replicates

    return lambda replicates: mean_n(fresh(), replicates, *bounds)


def dependent_tuned():
    @compiled
    def level(rng, replicates, critical):
        rejections = 0
        for _ in range(replicates):
            total = error = rng.standard_normal()
            squares = error * error
            for _ in range(99):
                error = 0.3 * error + np.sqrt(0.91) * rng.standard_normal()
                total, squares = total + error, squares + error * error
            rejections += 99 * total**2 >= critical**2 * (100 * squares - total**2)
        return rejections / replicates

    critical = stats.t.isf(0.025, 99)
    return lambda replicates: level(fresh(), replicates, critical)


def proportions_numpy():
    def judge(rng, truth):
        n = 10**7
        control, treated = rng.binomial(n, 0.03, BULK), rng.binomial(n, 0.03 * np.exp(0.005 * truth), BULK)
        total = control + treated
        p = special.erfc(np.abs(treated - control) / np.sqrt(total * (2 - total / n)))
        variance = 1 / control + 1 / treated - 2 / n
        weight = 0.02**2 / (0.02**2 + variance)
        return p, weight * np.log(treated / control) ** 2 / variance < -np.log(1 - weight)

    return in_bulk(judge)

"""Slow, plain simulations from raw data, with SciPy's tests. Nothing here comes from simlab."""

import functools

import numpy as np
from scipy import integrate, special, stats

JZS = stats.cauchy(0, np.sqrt(0.5))


def z_test(data, scale=1.0):
    n = data.shape[1]
    mean, se = data.mean(axis=1), 1 / np.sqrt(n)
    log_bf = stats.norm.logpdf(mean, 0, np.hypot(scale, se)) - stats.norm.logpdf(mean, 0, se)
    return 2 * stats.norm.sf(np.abs(mean) / se), log_bf, mean


def _jzs(t, size, df):
    """Rouder et al. (2009), eq. 1, on a grid of t."""
    grid = np.linspace(0, np.arcsinh(np.abs(t).max()), 400)
    square, g = np.sinh(grid)[:, None] ** 2, np.exp(np.linspace(-8, 30, 500))
    ratio = (df + 1) / 2 * (np.log1p(square / df) - np.log1p(square / ((1 + size * g) * df)))
    weight = stats.invgamma.logpdf(g, 0.5, scale=0.25) + np.log(g * 38 / 499) - np.log1p(size * g) / 2
    return np.interp(np.arcsinh(np.abs(t)), grid, special.logsumexp(ratio + weight, axis=1))


def t_test(data):
    n, test = data.shape[1], stats.ttest_1samp(data, 0, axis=1)
    return test.pvalue, _jzs(test.statistic, n, n - 1), test.statistic / np.sqrt(n)


def two_sample_test(first, second):
    n, n2, test = first.shape[1], second.shape[1], stats.ttest_ind(first, second, axis=1)
    size = n * n2 / (n + n2)
    return test.pvalue, _jzs(test.statistic, size, n + n2 - 2), test.statistic / np.sqrt(size)


def correlation_test(x, y):
    n, test = x.shape[1], stats.pearsonr(x, y, axis=1)
    r, rho = np.linspace(-0.9999, 0.9999, 801)[:, None], np.linspace(-1, 1, 601)

    def likelihood(rho):
        series = special.hyp2f1(0.5, 0.5, n - 0.5, (1 + r * rho) / 2)
        return (1 - rho**2) ** ((n - 1) / 2) * (1 - r * rho) ** (1.5 - n) * series

    log_bf = np.log(integrate.trapezoid(likelihood(rho) / likelihood(0.0) / 2, rho))
    return test.pvalue, np.interp(test.statistic, r[:, 0], log_bf), test.statistic


def binomial_test(trials, theta0=0.5):
    n, k = trials.shape[1], trials.sum(axis=1)
    p = np.array([stats.binomtest(i, n, theta0).pvalue for i in range(n + 1)])
    return p[k], -np.log(n + 1) - stats.binom.logpmf(k, n, theta0), k / n - theta0


def poisson_test(counts, theta0, shape, rate):
    n, k = counts.shape[1], counts.sum(axis=1)
    mass = stats.poisson.pmf(np.arange(k.max() + 300), n * theta0)
    p = np.array([mass[mass <= m * (1 + 1e-7)].sum() for m in mass])
    log_bf = stats.nbinom.logpmf(k, shape, rate / (rate + n)) - stats.poisson.logpmf(k, n * theta0)
    return p[k], log_bf, k / n - theta0


def proportions_test(control, treated, scale=None):
    """With a normal prior of this scale on the log ratio, or with uniform rates."""
    n, n2, k, k2 = control.shape[1], treated.shape[1], control.sum(axis=1), treated.sum(axis=1)
    pooled = (k + k2) / (n + n2)
    z = (k2 / n2 - k / n) / np.sqrt(np.maximum(pooled * (1 - pooled), 1e-12) * (1 / n + 1 / n2))
    if scale is None:
        apart = special.betaln(1 + k, 1 + n - k) + special.betaln(1 + k2, 1 + n2 - k2)
        return 2 * stats.norm.sf(np.abs(z)), apart - special.betaln(1 + k + k2, 1 + n + n2 - k - k2), z
    cases, places = np.unique(np.c_[k, k2], axis=0, return_inverse=True)
    log_bf = np.array([_log_bf_of_ratio(*case, n, n2, scale) for case in cases])
    return 2 * stats.norm.sf(np.abs(z)), log_bf[places.ravel()], np.log(k2 / n2 * n / k)


def _log_bf_of_ratio(k, k2, n, n2, scale):
    """Sums over a grid of both log rates, for rates around 0.4; H0 is its diagonal."""
    logs, step = np.linspace(-3, -0.01, 150, retstep=True)
    control, treated = (
        np.exp(c * logs + (m - c) * np.log1p(-np.exp(logs)) + m / 2) for c, m in ((k, n), (k2, n2))
    )
    return np.log(control @ _normal_gaps(step, scale) @ treated / (control @ treated))


@functools.cache
def _normal_gaps(step, scale):
    return step * stats.norm.pdf(step * np.subtract.outer(np.arange(150), np.arange(150)), 0, scale)


def errors(rng, shape, family="normal", share=1.0, **own):
    drawn = rng.standard_normal(shape)
    if family == "ar1":
        for i in range(1, shape[1]):
            drawn[:, i] = own["rho"] * drawn[:, i - 1] + np.sqrt(1 - own["rho"] ** 2) * drawn[:, i]
    elif family == "student-t":
        drawn = rng.standard_t(own["df"], shape) / stats.t.std(own["df"])
    elif family == "lognormal":
        drawn = (np.exp(drawn) - stats.lognorm.mean(1)) / stats.lognorm.std(1)
    elif family == "contaminated":
        drawn *= np.where(rng.random(shape) < 0.1, 3, 1) / np.sqrt(0.9 + 0.1 * 9)
    return np.where(rng.random((shape[0], 1)) < share, drawn, rng.standard_normal(shape))


def until_stop(test, samples, looks, stops):
    """Test the first n of each sample at each look; the results and n at the first that stops."""
    whole = samples[0].shape[1]
    seen = np.array(
        [test(*(sample[:, : round(n * sample.shape[1] / whole)] for sample in samples)) for n in looks]
    )
    stopped = stops(seen[:, 0], seen[:, 1])
    stopped[-1] = True
    look = stopped.argmax(axis=0)
    return (*seen[look, :, np.arange(look.size)].T, np.array(looks)[look])


def mean_and_error(values, given=None):
    values = np.asarray(values, float) if given is None else np.asarray(values, float)[given]
    return values.mean(), np.sqrt((values.var() + 1 / values.size) / values.size)


def measures(null, p, log_bf, threshold=3):
    """Under the `bayes-factor` rule."""
    rejects, bayes_rejects, accepts = p <= 0.05, log_bf >= np.log(threshold), log_bf <= -np.log(threshold)
    return {
        "type1_error": mean_and_error(rejects, null),
        "power": mean_and_error(rejects, ~null),
        "false_discovery_rate": mean_and_error(null, rejects),
        "bayes_type1_error": mean_and_error(bayes_rejects, null),
        "bayes_power": mean_and_error(bayes_rejects, ~null),
        "bayes_accept_h0": mean_and_error(accepts, null),
        "bayes_undecided_h1": mean_and_error(~accepts & ~bayes_rejects, ~null),
        "disagreement_rate": mean_and_error((rejects & accepts) | (bayes_rejects & ~rejects)),
        "unsupported_given_rejection": mean_and_error(~bayes_rejects, rejects),
    }

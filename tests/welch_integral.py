"""The Bayes factor for unequal variances as a plain integral over both variances and the effect."""

import numpy as np
from scipy import special, stats


def log_bf10(n, n2, difference, sd, sd2, prior_variances, prior_log_weights, prior_mean=0.0):
    """For a prior on d that is a mixture of normals, and flat priors on the mean and on each log variance."""

    def grid(size, own_sd):
        """Values of a group's variance, and the log of its sample variance's density at each."""
        step = min(0.25, 0.4 * np.sqrt(2 / (size - 1)))
        reach = 2 * np.log1p(abs(difference) / own_sd) + 36 / (size - 1) + 9 * np.sqrt(2 / (size - 1))
        variance = own_sd**2 * np.exp(np.arange(-min(5, reach), reach, step))
        return variance, stats.gamma.logpdf(own_sd**2, (size - 1) / 2, scale=2 * variance / (size - 1))

    (first, log_first), (second, log_second) = grid(n, sd), grid(n2, sd2)
    error, mean_variance = first[:, None] / n + second / n2, (first[:, None] + second) / 2

    def log_marginal(mean, variance):
        total = error + variance * mean_variance
        log_density = -(np.log(total) + (difference - mean * np.sqrt(mean_variance)) ** 2 / total) / 2
        return special.logsumexp(log_first[:, None] + log_second + log_density)

    under_h1 = [log_marginal(prior_mean, variance) for variance in prior_variances]
    return special.logsumexp(np.add(under_h1, prior_log_weights)) - log_marginal(0.0, 0.0)


def under_cauchy(*data, scale=0.5**0.5):
    """A Cauchy is a normal whose variance is scale^2 over a chi-square."""
    log_g = np.arange(-4.5, 24, 0.45)
    log_weights = np.log(0.45) + stats.invgamma.logpdf(np.exp(log_g), 0.5, scale=0.5) + log_g
    return log_bf10(*data, scale**2 * np.exp(log_g), log_weights)


def under_normal(*data, loc, scale):
    return log_bf10(*data, [scale**2], [0.0], loc)

"""The Bayes factor of two proportions as a plain double integral. Nothing here comes from simlab."""

import numpy as np
from scipy import special

NODES, WEIGHTS = np.polynomial.legendre.leggauss(8)


def _rule(breaks):
    """Gauss-Legendre nodes and log weights on the panels between rising breaks, along the first axis."""
    start, half = breaks[:-1], np.diff(breaks, axis=0) / 2
    nodes = np.concatenate([start + half * (1 + node) for node in NODES])
    return nodes, np.log(np.concatenate([half * weight for weight in WEIGHTS]))


def log_likelihood(k, n, k2, n2, theta):
    """Over the log of the higher rate, which at a given theta is the mean log rate shifted."""

    def log_integrand(top):
        logs = top - np.maximum(theta, 0), top + np.minimum(theta, 0)
        return sum(
            count * log + special.xlogy(size - count, -np.expm1(log))
            for count, size, log in zip((k, k2), (n, n2), logs, strict=True)
        )

    # The integrand is log-concave, so bisection on its slope finds the mode.
    low, high = np.full(theta.shape, -40.0), np.full(theta.shape, 5.0)
    for _ in range(40):
        middle = (low + high) / 2
        depth = np.exp(middle)
        odds = 1 / np.expm1(depth + np.maximum(theta, 0)), 1 / np.expm1(depth - np.minimum(theta, 0))
        past = k + k2 > (n - k) * odds[0] + (n2 - k2) * odds[1]
        low, high = np.where(past, low, middle), np.where(past, middle, high)
    mode = -np.exp(low)
    steps = np.geomspace(0.05 / (n + n2), 60, int(np.log(1200 * (n + n2)) / 0.9))
    breaks = np.minimum(mode + np.r_[-steps[::-1], steps][:, None], 0)
    nodes, log_weights = _rule(breaks)
    return special.logsumexp(log_integrand(nodes) + log_weights, axis=0)


@np.errstate(all="ignore")
def log_bf10(k, n, k2, n2, prior, low=-np.inf, high=np.inf):
    """`prior` is a frozen SciPy distribution, to be cut to [low, high], or the number of a point prior."""
    null = log_likelihood(k, n, k2, n2, np.zeros(1))[0]
    if isinstance(prior, float):
        return log_likelihood(k, n, k2, n2, np.array([prior]))[0] - null
    low, high = max(low, prior.ppf(0), -1e9), min(high, prior.ppf(1), 1e9)
    scale = prior.ppf(0.75) - prior.ppf(0.25)
    least = min(scale, np.hypot(np.sqrt(n - k + 1) / n, np.sqrt(n2 - k2 + 1) / n2)) / 100

    def around(centre, last):
        steps = np.geomspace(least, last, int(np.log(last / least) / 0.8) + 2)
        return np.r_[centre - steps, centre, centre + steps]

    def log_integrand(theta):
        return log_likelihood(k, n, k2, n2, theta) + prior.logpdf(theta)

    # The posterior may peak far from both the prior and the data, so its mode is sought first.
    observed = np.log(max(k2, 0.5) / n2 * n / max(k, 0.5))
    kinks = [0, -np.log(max(k, 0.5) / n), np.log(max(k2, 0.5) / n2)]  # where a rate can reach 1
    breaks = np.r_[around(observed, 2e9), prior.median() + scale * np.linspace(-4, 4, 9), kinks]
    grid = np.unique(np.clip(breaks, low, high))
    for _ in range(12):
        best = np.argmax(log_integrand(grid))
        grid = np.linspace(grid[max(best - 1, 0)], grid[min(best + 1, grid.size - 1)], 17)
    least = min(least, 0.1 / (n + n2))
    breaks = np.unique(np.clip(np.r_[breaks, around(grid[8], 100 * scale)], low, high))
    nodes, log_weights = _rule(breaks)
    kept = np.log(prior.cdf(high) - prior.cdf(low))
    return special.logsumexp(log_integrand(nodes) + log_weights) - null - kept

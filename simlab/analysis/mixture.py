"""The marginal likelihood of past experiments, and its maximum and profile intervals.

Estimate i is N(theta_i, se_i^2); theta_i is 0 with probability lambda, else drawn from the effect
distribution. The likelihood is the product of lambda + (1 - lambda) BF10_i, over that of H0.
"""

from typing import Any

import numpy as np
from scipy import optimize, special

from simlab.numerics.batch import Real

LAMBDA, LOC, LOG_SCALE = range(3)
DROP = special.chdtri(1, 0.05) / 2  # of the log-likelihood, at the ends of a 95% interval
CHUNK = 4096


class Mixture:
    """Parameters are (lambda, loc, log scale), in units of the median standard error."""

    def __init__(self, estimates: Real, errors: Real, df: float, centred: bool) -> None:
        self.unit = float(np.median(errors))
        self.y, self.variance = estimates / self.unit, (errors / self.unit) ** 2
        self.log_null = -0.5 * (self.y**2 / self.variance + np.log(self.variance))
        reach = np.abs(self.y).max() + 10
        self.bounds = [
            (0.0, 1.0),
            (0.0, 0.0) if centred else (-reach, reach),
            (np.log(1e-3), np.log(10 * reach)),
        ]
        # A Student t is a normal whose variance is multiplied by g, an inverse gamma.
        log_g = np.zeros(1) if np.isinf(df) else np.arange(-3.5, 36 / (df + 1) + 2 * np.log(reach), 0.5)
        weights = np.zeros(1) if np.isinf(df) else -df / 2 * (log_g + np.exp(-log_g))
        self.g, self.log_weights = np.exp(log_g)[:, None], (weights - special.logsumexp(weights))[:, None]

    def _minus_log_likelihood(self, point: Real) -> tuple[float, Real]:
        lambda_, total, gradient = np.clip(point[LAMBDA], 1e-12, 1 - 1e-12), 0.0, np.zeros(3)
        added = self.g * np.exp(2 * point[LOG_SCALE])
        for start in range(0, self.y.size, CHUNK):
            part = slice(start, start + CHUNK)
            gap, precision = self.y[part] - point[LOC], 1 / (self.variance[part] + added)
            logs = self.log_weights + 0.5 * (np.log(precision) - gap * gap * precision)
            peak = np.maximum(logs.max(axis=0), self.log_null[part])
            real, null = np.exp(np.maximum(logs - peak, -600)), np.exp(self.log_null[part] - peak)
            density = lambda_ * null + (1 - lambda_) * real.sum(axis=0)
            share = (1 - lambda_) * real * precision / density
            total += np.sum(np.log(density) + peak - self.log_null[part])
            gradient += [
                np.sum((null - real.sum(axis=0)) / density),
                np.sum(share * gap),
                np.sum(share * added * (gap * gap * precision - 1)),
            ]
        return -total, -gradient

    def _climb(self, start: Real, fixed: int | None = None) -> tuple[float, Real]:
        bounds = [(start[i], start[i]) if i == fixed else ends for i, ends in enumerate(self.bounds)]
        start = np.clip(start, *np.transpose(bounds))
        shift, size = self._minus_log_likelihood(start)[0], self.y.size

        def per_experiment(point: Real) -> tuple[float, Real]:
            value, gradient = self._minus_log_likelihood(point)
            return (value - shift) / size, gradient / size

        found: Any = optimize.minimize(
            per_experiment,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            options={"ftol": 1e-6 / size, "gtol": 1e-9},
        )
        return -(found.fun * size + shift), found.x

    def maximum(self) -> tuple[float, Real]:
        """The greatest log-likelihood over that of lambda = 1, and where. There may be several peaks."""
        spread = np.log(max(np.sqrt(np.mean(self.y**2)), 0.1))
        starts = [(0.1, np.mean(self.y), spread - 1), (0.5, 0.0, spread), (0.9, 0.0, spread + 1)]
        starts += [(0.9, np.quantile(self.y, q), spread - 1) for q in (0.03, 0.97)]
        return max((self._climb(np.array(start)) for start in starts), key=lambda found: found[0])

    def interval(self, which: int, height: float, best: Real) -> tuple[float, float]:
        """The 95% profile-likelihood interval. An end is a bound if the likelihood never falls so far."""
        ends = []
        for limit in self.bounds[which]:
            inner = best

            def fall(value: float) -> float:
                nonlocal inner
                starts = (
                    [inner]
                    if self.y.size > 3000
                    else [inner, (0.9, 0.0, best[LOG_SCALE] + 1), (0.1, np.mean(self.y), best[LOG_SCALE] - 1)]
                )
                level, point = max(
                    (self._climb(np.where(np.arange(3) == which, value, s), which) for s in starts),
                    key=lambda found: found[0],
                )
                inner = point if height - level < DROP else inner
                return float(np.sqrt(max(height - level, 0)) - np.sqrt(DROP))

            near, step = best[which], np.copysign(2 / np.sqrt(self.y.size), limit - best[which])
            while near != limit:
                far = near + step if abs(step) < abs(limit - near) else limit
                if fall(far) > 0:
                    near = optimize.brentq(fall, near, far, xtol=abs(step) * 2e-3) if fall(near) < 0 else near
                    break
                near, step = far, 2.5 * step
            ends.append(float(near))
        return ends[0], ends[1]

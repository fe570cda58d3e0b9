"""The marginal likelihood of past experiments, and its maximum and profile intervals.

Estimate i is N(theta_i, se_i^2); theta_i is 0 with probability lambda, else drawn from the effect
distribution. The likelihood is the product of lambda + (1 - lambda) BF10_i, over that of H0.

It often has several peaks: a few large effects, many small ones, or one effect with no spread. A
coarse grid over all three parameters therefore chooses where each climb starts.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage, optimize, special

from simlab.numerics.arrays import Floats

LAMBDA, LOC, LOG_SCALE = range(3)
DROP = special.chdtri(1, 0.05) / 2  # of the log-likelihood, at the ends of a 95% interval
CHUNK = 4096
MAX_PEAKS, MAX_PEAKS_IN_A_SLICE = 8, 3
GRID_SHORTFALL = 3.0  # how far the grid's best point on a peak may lie below the top, in a small history
CLOSE = 2e-3  # log-likelihoods that differ by less are the same


class Summit(NamedTuple):
    """Where a climb ended."""

    height: float  # the log-likelihood, over that of lambda = 1
    point: Floats


class Grid(NamedTuple):
    """The log-likelihood at each combination of a few values of the three parameters."""

    axes: tuple[Floats, Floats, Floats]
    heights: Floats  # [lambda, loc, log scale]

    def peaks(self, most: int, fixed: int | None = None, value: float = 0.0) -> list[Summit]:
        """The highest local maxima; with `fixed`, of the slice nearest to that parameter's `value`."""
        axes, heights = list(self.axes), self.heights
        if fixed is not None:
            heights = heights.take([np.abs(axes[fixed] - value).argmin()], axis=fixed)
            axes[fixed] = np.array([value])
        # The likelihood is concave in lambda, so only its best lambda can be a peak.
        plane, lambdas = heights.max(axis=LAMBDA), axes[LAMBDA][heights.argmax(axis=LAMBDA)]
        locs, scales = np.nonzero(plane == ndimage.maximum_filter(plane, 3, mode="nearest"))
        order = np.argsort(-plane[locs, scales])[:most]
        return [
            Summit(plane[i, j], np.array([lambdas[i, j], axes[LOC][i], axes[LOG_SCALE][j]]))
            for i, j in zip(locs[order], scales[order], strict=True)
        ]


class Mixture:
    """Parameters are (lambda, loc, log scale), in units of the median standard error."""

    def __init__(self, estimates: Floats, errors: Floats, df: float, centred: bool) -> None:
        self.unit = float(np.median(errors))
        self.y, self.variance = estimates / self.unit, (errors / self.unit) ** 2
        self.log_null = -0.5 * (self.y**2 / self.variance + np.log(self.variance))
        self.small_variance = float(np.quantile(self.variance, 0.1))
        reach = np.abs(self.y).max() + 10
        self.bounds = [
            (0.0, 1.0),
            (0.0, 0.0) if centred else (-reach, reach),
            (np.log(min(1e-3, 0.01 * np.sqrt(self.variance.min()))), np.log(10 * reach)),
        ]
        # A Student t is a normal whose variance is multiplied by g, an inverse gamma.
        log_g = np.zeros(1) if np.isinf(df) else np.arange(-3.5, 36 / (df + 1) + 2 * np.log(reach), 0.5)
        weights = np.zeros(1) if np.isinf(df) else -df / 2 * (log_g + np.exp(-log_g))
        self.g, self.log_weights = np.exp(log_g)[:, None], (weights - special.logsumexp(weights))[:, None]

    def _log_likelihood(self, point: Floats) -> tuple[float, Floats]:
        """Its value and its gradient."""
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
        return total, gradient

    def _binned(self) -> tuple[Floats, Floats, Floats]:
        """Estimates, variances and counts of groups of like experiments, which keep the mean of z^2."""
        z = self.y / np.sqrt(self.variance)
        z_bins = np.floor(12 * np.arcsinh(z / 3)).astype(int)
        variance_bins = np.floor(2 * np.log(self.variance)).astype(int)
        codes = z_bins * (np.ptp(variance_bins) + 1) + variance_bins
        _, first, group, counts = np.unique(codes, return_index=True, return_inverse=True, return_counts=True)
        variances = np.bincount(group, self.variance) / counts
        mean_squares = np.bincount(group, z * z) / counts
        return np.copysign(np.sqrt(mean_squares * variances), z[first]), variances, counts.astype(float)

    def _grid_axes(self) -> tuple[Floats, Floats, Floats]:
        """The lambdas, locs and log scales at which to look for peaks."""
        rare = np.geomspace(0.3 / self.y.size, 0.3, 9)  # values of 1 - lambda
        lambdas = np.r_[0.0, 0.2, 0.4, 0.55, 1 - rare[::-1]]
        # Each of the most significant estimates may have a narrow peak to itself.
        significant = self.y[np.argsort(-np.abs(self.y) / np.sqrt(self.variance))[:10]]
        small = 0.3 * np.sqrt(self.small_variance)
        first, last = np.arcsinh(self.y.min() / small), np.arcsinh(self.y.max() / small)
        spaced = small * np.sinh(np.linspace(first, last, 25))
        locs = np.unique(np.clip(np.r_[spaced, significant, np.mean(self.y)], *self.bounds[LOC]))
        least, most = self.bounds[LOG_SCALE]
        return lambdas, locs, np.r_[least, np.linspace(np.log(small), most - 2, 11), most]

    @cached_property
    def _grid(self) -> Grid:
        """The log-likelihood of the binned experiments, which is near enough to choose where to climb."""
        y, variance, counts = self._binned()
        lambdas, locs, log_scales = axes = self._grid_axes()
        log_null = -0.5 * (y * y / variance + np.log(variance))
        gaps = (y - locs[:, None, None]) ** 2  # [loc, g, group]
        heights = np.empty([axis.size for axis in axes])
        weights = lambdas[:, None, None]
        for column, log_scale in enumerate(log_scales):
            total = variance + self.g * np.exp(2 * log_scale)
            logs = self.log_weights - 0.5 * np.log(total) - gaps * (0.5 / total)
            peak = np.maximum(logs.max(axis=1), log_null)
            real = np.exp(np.maximum(logs - peak[:, None], -600)).sum(axis=1)
            density = weights * np.exp(log_null - peak) + (1 - weights) * real
            heights[:, :, column] = (np.log(density) + (peak - log_null)) @ counts
        return Grid(axes, heights)

    def _climb(self, start: Floats, fixed: int | None = None) -> Summit:
        """The local maximum above `start`, with one parameter held if `fixed` names it.

        The slope in log scale vanishes as the scale does, which would hold a climb there. So it moves
        in log(scale^2 + a small variance), and likewise in log(1 - lambda + 1 / the number of experiments).
        """
        size = self.y.size
        lows, highs = np.transpose(self.bounds)
        start = np.clip(start, lows, highs)
        if fixed is not None:
            lows[fixed] = highs[fixed] = start[fixed]

        def to_steps(point: Floats) -> Floats:
            spread = 0.5 * np.log1p(np.exp(2 * point[LOG_SCALE]) / self.small_variance)
            return np.array([-np.log1p(size * (1 - point[LAMBDA])), point[LOC], spread])

        def to_point(steps: Floats) -> Floats:
            log_scale = 0.5 * np.log(self.small_variance * np.expm1(2 * steps[LOG_SCALE]))
            point: Floats = np.array([1 - np.expm1(-steps[LAMBDA]) / size, steps[LOC], log_scale])
            return point.clip(lows, highs)

        base = self._log_likelihood(start)[0]

        def loss(steps: Floats) -> tuple[float, Floats]:
            point = to_point(steps)
            value, gradient = self._log_likelihood(point)
            gradient[LAMBDA] *= 1 - point[LAMBDA] + 1 / size
            gradient[LOG_SCALE] *= 1 + self.small_variance * np.exp(-2 * point[LOG_SCALE])
            return (base - value) / size, -gradient / size

        found = optimize.minimize(
            loss,
            to_steps(start),
            jac=True,
            method="L-BFGS-B",
            bounds=list(zip(to_steps(lows), to_steps(highs), strict=True)),
            options={"ftol": 1e-7 / size, "gtol": 1e-9},
        )
        return Summit(base - found.fun * size, to_point(found.x))

    def _climb_from(self, peaks: list[Summit], fixed: int | None = None) -> list[Summit]:
        """Climb from the grid's peaks, but for those far below its highest."""
        shortfall = GRID_SHORTFALL + self.y.size / 100
        lowest = peaks[0].height - DROP - shortfall
        return [self._climb(peak.point, fixed) for peak in peaks if peak.height > lowest]

    @cached_property
    def _summits(self) -> list[Summit]:
        # A ridge of ever smaller and commoner effects may rise again at lambda = 0, too gently for the grid.
        return self._climb_from([*self._grid.peaks(MAX_PEAKS), *self._grid.peaks(1, LAMBDA, 0.0)])

    def maximum(self) -> Summit:
        """The greatest log-likelihood over that of lambda = 1, and where."""
        return max(self._summits, key=lambda summit: summit.height)

    def interval(self, which: int) -> tuple[float, float]:
        """The least and greatest values of a parameter whose profile likelihood is within DROP of the top.

        This is the 95% profile-likelihood interval, with any gaps filled. An end is a bound if the
        likelihood never falls so far.
        """
        level = self.maximum().height - DROP
        inside = sorted((s.point for s in self._summits if s.height > level), key=lambda point: point[which])
        low, high = self.bounds[which]
        return self._end(which, inside[0], low), self._end(which, inside[-1], high)

    def _end(self, which: int, inner: Floats, limit: float) -> float:
        """Follow one ridge towards the limit until it falls too low; go on if another is higher there."""
        level = self.maximum().height - DROP
        while (end := self._follow_ridge(which, inner, limit)) != limit:
            others = self._climb_from(self._grid.peaks(MAX_PEAKS_IN_A_SLICE, which, end), which)
            highest = max(others, key=lambda summit: summit.height)
            if highest.height < level + CLOSE or end == inner[which]:
                break
            inner = highest.point
        return end

    def _follow_ridge(self, which: int, inner: Floats, limit: float) -> float:
        """The value at which the ridge through `inner` has fallen by DROP, or the limit."""
        top = self.maximum().height

        def fall(value: float) -> float:
            """Negative inside the interval. Square roots make it nearly a straight line."""
            nonlocal inner
            height, point = self._climb(np.where(np.arange(3) == which, value, inner), which)
            if top - height < DROP:
                inner = point
            return float(np.sqrt(max(top - height, 0)) - np.sqrt(DROP))

        near = float(inner[which])
        step = np.copysign(2 / np.sqrt(self.y.size), limit - near)
        while near != limit:
            far = near + step if abs(step) < abs(limit - near) else limit
            if fall(far) > 0:
                root = optimize.brentq(fall, near, far, xtol=abs(step) * 1e-4) if fall(near) < 0 else near
                return float(root)
            near, step = far, 2.5 * step
        return limit

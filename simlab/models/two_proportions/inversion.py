"""Tails of theta, the log ratio of two beta rates, by inverting its moment generating function M.

For any tilt > 0 at which M exists, with s = tilt + i t,

    P(theta > c)        = 1 / pi x the integral over t > 0 of Re M(s) exp(-s c) / s,
    E max(theta - c, 0) = the same with s^2 in the place of s.

M is a ratio of gamma functions. With the tilt near the saddle point the integrand is a smooth bell however
far out c lies, so a short trapezoid rule has a small relative error (Rice 1980, SIAM J. Sci. Stat. Comput.
1, 438-448). Each result is checked, and is NaN where it is in doubt.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from simlab.distributions.families import Beta
from simlab.numerics.arrays import Floats, Mask, Real, floats
from simlab.numerics.batch import Batch

Complexes = NDArray[np.complexfloating]


class Trapezoids(NamedTuple):
    """A rule over t. Its step is in widths of the bell."""

    step: float
    nodes: int


class Quantity(NamedTuple):
    """What is asked of a tail, and how long inversion is quicker than integrating over the rates."""

    power: int  # of s
    rules: tuple[Trapezoids, ...]  # tried in turn; few counts need the longer ones
    least_size: float  # of both groups together


SHORT, LONG, LONGEST = Trapezoids(0.28, 32), Trapezoids(0.15, 128), Trapezoids(0.06, 1024)
MASS, LOSS = Quantity(1, (SHORT, LONG), 400), Quantity(2, (SHORT, LONG, LONGEST), 0)
# Where tails underflow, integrating over the rates is nested, and so slower than any rule.
TINY_MASS = Quantity(1, (LONG, Trapezoids(0.15, 2048)), 0)
POINTS_AT_ONCE = 8192  # so that the arrays stay in the cache
LEAST_TILT = 2.5  # in widths of the bell; it keeps the path clear of the pole at s = 0
COARSE_ERROR = 3e-6  # allowed to the rule with every other node; halving the step squares it
LEFT_OUT, MAX_ROUNDING = 1e-10, 1e-9  # relative errors allowed from the end of the rule, and from rounding
LEAST_SHARE = 0.01  # a difference of tails that is a smaller share of them has too few digits
STIRLING_FROM = 15.0  # from here on, the series below is within 3e-14
STIRLING = (-1 / 1680, 1 / 1260, -1 / 360, 1 / 12)


@dataclass(frozen=True)
class Tail(Batch):
    """theta > `cut`, where rate k is beta(`a{k}`, `size{k}` - `a{k}`). Every field is an array."""

    a1: Floats
    size1: Floats
    a2: Floats
    size2: Floats
    cut: Floats

    def tilted(self, tilt: Floats) -> Tail:
        """With the density times exp(tilt theta), under which the rates are still beta."""
        return Tail(self.a1 - tilt, self.size1 - tilt, self.a2 + tilt, self.size2 + tilt, self.cut)

    def variance(self) -> Floats:
        """Of theta, roughly."""
        return 1 / self.a1 - 1 / self.size1 + 1 / self.a2 - 1 / self.size2

    def tilt(self) -> Floats:
        """Near the s at which the tilted means of the rates have the ratio exp(cut): a quadratic's root."""
        ratio = np.exp(self.cut)
        linear = self.size1 - self.a2 + ratio * (self.size2 - self.a1)
        constant = ratio * self.a1 * self.size2 - self.a2 * self.size1
        saddle = 2 * constant / (linear + np.sqrt(linear**2 + 4 * (ratio - 1) * constant))
        clear_of_zero = np.sqrt(saddle**2 + LEAST_TILT**2 / self.tilted(saddle).variance())
        before_pole = np.maximum(self.a1 / 2, self.a1 - np.maximum((self.a1 - saddle) / 2, 1))
        return floats(np.minimum(clear_of_zero, before_pole))

    def log_transform(self, s: Complexes) -> Complexes:
        """log M(s) - s cut."""
        first = _log_gamma_ratio(self.a1, -s) - _log_gamma_ratio(self.size1, -s)
        second = _log_gamma_ratio(self.a2, s) - _log_gamma_ratio(self.size2, s)
        return first + second - s * self.cut

    def log_integral(self, quantity: Quantity) -> Floats:
        """The log of the tail's mass or loss, by the shortest rule that passes its checks."""
        logs, tilt = np.full(self.cut.size, np.nan), self.tilt()
        logs[self.cut == np.inf] = -np.inf
        is_suited = (tilt > 0) & (self.size1 + self.size2 >= quantity.least_size)
        for rule in quantity.rules:
            wanted, chunk = np.flatnonzero(np.isnan(logs) & is_suited), POINTS_AT_ONCE // rule.nodes
            for start in range(0, wanted.size, chunk):
                members = wanted[start : start + chunk]
                logs[members] = self.take(members)._by_rule(rule, tilt[members], quantity.power)
        return logs

    def _by_rule(self, rule: Trapezoids, tilt: Floats, power: int) -> Floats:
        tilted = self.tilted(tilt)
        step = rule.step / np.sqrt(tilted.variance())
        up = 1j * step * np.arange(rule.nodes)[:, None]
        terms = np.exp(tilted.log_transform(up)) / (1 + up / tilt) ** power
        total = terms.real.sum(axis=0) - 0.5
        coarse = 2 * terms.real[::2].sum(axis=0) - 1
        log_top = self.log_transform(tilt + 0j).real - power * np.log(tilt)
        logs = log_top + np.log(total * step / np.pi)

        is_resolved = np.abs(coarse - total) < COARSE_ERROR * total
        is_covered = np.abs(terms[-1]) * rule.nodes < LEFT_OUT * total  # the terms only fall in size
        rounding = np.finfo(float).eps * tilt * np.log(2 + self.size1 + self.size2)
        has_digits = rounding < MAX_ROUNDING * (1 + np.abs(logs))
        return np.where(is_resolved & is_covered & has_digits, logs, np.nan)


def _log_gamma_ratio(a: Floats, s: Complexes) -> Complexes:
    """log gamma(a + s) - log gamma(a). Stirling's series keeps the digits that the difference would lose."""
    x, y = s.real / a, s.imag / a
    log_growth = np.log1p(x) + 0.5 * np.log1p((y / (1 + x)) ** 2) + 1j * np.arctan(y / (1 + x))
    z = a + s
    logs: Complexes = (z - 0.5) * log_growth + s * (np.log(a) - 1) + (_stirling(z) - _stirling(a + 0j))
    if (small := np.broadcast_to(np.minimum(a, z.real) < STIRLING_FROM, z.shape)).any():
        logs[small] = special.loggamma(z[small]) - np.broadcast_to(special.gammaln(a), z.shape)[small]
    return logs


def _stirling(z: Complexes) -> Complexes:
    """log gamma(z) less Stirling's formula."""
    inverse = 1 / z
    square = inverse * inverse
    return inverse * (((STIRLING[0] * square + STIRLING[1]) * square + STIRLING[2]) * square + STIRLING[3])


def _outer_tail(first: Beta, second: Beta, cut: Real) -> tuple[Tail, Mask]:
    """The tail beyond `cut` that lies away from the centre, and whether that is the upper one."""
    a1, size1, a2, size2, cut = np.broadcast_arrays(
        first.a, first.a + first.b, second.a, second.a + second.b, np.atleast_1d(cut)
    )
    is_upper = cut >= np.log(a2 / size2) - np.log(a1 / size1)
    return Tail(*np.where(is_upper, [a1, size1, a2, size2, cut], [a2, size2, a1, size1, -cut])), is_upper


def log_mass(first: Beta, second: Beta, low: Real, high: Real, mass: Quantity = MASS) -> Floats:
    """log P(low <= theta <= high), for theta the log of the second rate over the first; NaN if in doubt."""
    (low_tail, low_is_upper), (high_tail, high_is_upper) = (
        _outer_tail(first, second, end) for end in (low, high)
    )
    at_low, at_high = low_tail.log_integral(mass), high_tail.log_integral(mass)
    # The range is one tail less another, or else the whole less both.
    log_whole = np.where(low_is_upper, at_low, np.where(high_is_upper, 0.0, at_high))
    log_rest = np.where(low_is_upper, at_high, np.where(high_is_upper, np.logaddexp(at_low, at_high), at_low))
    share = -np.expm1(log_rest - log_whole)
    logs = np.where(share > LEAST_SHARE, log_whole + np.log(share), np.nan)
    return np.where(high > low, logs, -np.inf)


def log_loss(first: Beta, second: Beta) -> Floats:
    """log E max(theta, 0); NaN if in doubt. It is E max(-theta, 0) + E theta, if that tail is the outer."""
    tail, is_upper = _outer_tail(first, second, 0.0)
    log_outer = tail.log_integral(LOSS)
    return floats(
        np.where(is_upper, log_outer, np.log(np.exp(log_outer) + _mean_log(second) - _mean_log(first)))
    )


def _mean_log(rate: Beta) -> Real:
    return floats(special.digamma(rate.a) - special.digamma(rate.a + rate.b))

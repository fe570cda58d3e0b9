"""What every distribution can do: masses, expectations in log space, truncation and draws."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np

from simlab.numerics.arrays import Flags, Floats, Integers, Mask, Real, floats
from simlab.numerics.batch import Batch, fill_gaps, masked, pick
from simlab.numerics.quadrature import log_integral

if TYPE_CHECKING:
    from simlab.distributions.reading import Defaults, DistributionKeys
    from simlab.keys.reader import Reader
    from simlab.sampling.stream import Stream

LogFunction = Callable[[Integers, Floats], Floats]  # (which members of the batch, theta) -> log f

LOG_NO_MASS = -500.0  # a smaller log of a mass counts as no mass
MIN_SHAPE = 0.05  # of a beta or a gamma
CANCELLED = 1e-6  # a difference of two tails that is this small a share of them has too few digits
SMALLEST_NORMAL = np.finfo(float).tiny  # smaller doubles have too few digits for their logs to be integrated
TINY_MASS = 1e-250  # a difference of tails gives a log mass only above this,
TINY_SHARE = 1e-4  # and above this share of the larger tail
NUDGE = 2.0**-16  # the step in u of a numerical derivative
MIN_ACCEPTANCE = 0.1  # if truncation keeps less, draws are made by inversion and not by rejection
_GAUSS_NODES, _GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(3)


class Tails(NamedTuple):
    """The masses on the two sides of a point."""

    below: Floats
    above: Floats


@dataclass(frozen=True, kw_only=True)
class Distribution(Batch):
    """theta = loc + scale z, restricted to [low, high].

    A family describes z through a coordinate u, centred near 0, in which its density is smooth
    and has light tails. All integration happens in u.

    Parameters
    ----------
    loc, scale
        The shift and the stretch from the family's standard form, z, to theta.
    low, high
        Where it is truncated.
    """

    loc: Real = 0.0
    scale: Real = 1.0
    low: Real = -np.inf
    high: Real = np.inf

    derived = ("log_kept", "_log_peak")
    family: ClassVar[str]
    standard_support: ClassVar[tuple[float, float]] = (-np.inf, np.inf)
    symmetric_family: ClassVar[bool] = True
    has_spread: ClassVar[bool] = True  # false for a point
    is_on_theta: ClassVar[bool] = True  # false for a prior on other parameters, which has no width
    can_be_rescaled: ClassVar[bool] = True  # by changing `loc` and `scale`
    width_name: ClassVar[str] = "scale"  # what `stated_width` is, in words

    @classmethod
    def read(cls, reader: Reader, keys: DistributionKeys, defaults: Defaults) -> Self:
        """A member of this family, from its keys. Only the families that a user can name have this."""
        raise NotImplementedError

    def _warp(self, u: Real) -> Real:
        """z at u."""
        return u

    def _unwarp(self, z: Real) -> Real:
        """u at z."""
        return z

    def _to_theta(self, u: Real) -> Real:
        return self.loc + self.scale * self._warp(u)

    def _to_u(self, theta: Real) -> Real:
        return self._unwarp(np.clip((theta - self.loc) / self.scale, *self.standard_support))

    def _log_weight(self, u: Floats) -> Floats:
        """The log density of u."""
        raise NotImplementedError

    def _landmarks(self) -> Sequence[Real]:
        """Rising values of u that frame the density; outside them lies under 1e-17."""
        return (-9.0, -3.0, 0.0, 3.0, 9.0)

    def _outer_tail(self, z: Floats, upper: Mask) -> Floats:
        """The mass beyond z, on the side away from the centre; NaN asks for integration."""
        return np.full(np.shape(z), np.nan)

    def _outer_quantile(self, mass: Floats, upper: bool) -> Floats:
        """The z with this mass above it, or below it."""
        raise NotImplementedError

    def _draw(self, stream: Stream) -> Floats:
        """Values of z."""
        raise NotImplementedError

    def _shape_text(self) -> str:
        """The parameters, for `describe`."""
        return f"{self.loc:.6g}, scale {self.scale:.6g}"

    def describe(self) -> str:
        """The distribution in words, such as ``normal(0, scale 1)``."""
        limits = f" cut to [{self.low:.6g}, {self.high:.6g}]" if self.is_truncated else ""
        return f"{self.family}({self._shape_text()}){limits}"

    @property
    def is_truncated(self) -> Flags:
        return (self.low > -np.inf) | (self.high < np.inf)

    @property
    def support(self) -> tuple[Real, Real]:
        """The least and the greatest value of theta."""
        low, high = (self.loc + self.scale * end for end in self.standard_support)
        return np.maximum(low, self.low), np.minimum(high, self.high)

    @property
    def centre(self) -> Real:
        """theta at u = 0, a typical value, moved inside the limits."""
        return np.clip(self.loc + self.scale * self._warp(0.0), self.low, self.high)

    @property
    def width(self) -> Real:
        """How wide it is before truncation, in the units of theta."""
        return self.scale

    @property
    def stated_width(self) -> Real:
        """The number by which its users say how wide it is."""
        return self.width

    def tail_index(self, upper: bool) -> Real:
        """The order from which the moments of the upper tail, or of the lower, are infinite."""
        return np.inf

    def widened(self, factor: Real) -> Self:
        """The same distribution about `factor` times as wide, around the same centre."""
        return self.replace(scale=self.scale * factor)

    def for_rows(self, rows: Real) -> Self:
        """The prior that the same keys give in a study of so many observations."""
        return self

    def is_symmetric_about(self, theta: Real) -> Flags:
        """Whether the density is the same on both sides of `theta`."""
        balanced = ~np.asarray(self.is_truncated) | (self.high - theta == theta - self.low)
        symmetric: Flags = self.symmetric_family & (self.centre == theta) & balanced
        return symmetric

    def landmarks(self) -> list[Real]:
        """Values of theta around which the distribution function changes."""
        return [*(self._to_theta(u) for u in self._landmarks()[1:-1]), *self.support]

    def truncate(self, low: Real, high: Real) -> Self:
        """The same distribution restricted to [low, high], as well as to its own limits."""
        return self.replace(low=np.maximum(low, self.low), high=np.minimum(high, self.high))

    def kept_within(self, low: Real, high: Real) -> Self:
        """`truncate`, but only on the sides where its support reaches past the limit."""
        first, last = self.support
        if np.all((first >= low) & (last <= high)):
            return self
        return self.truncate(np.where(first < low, low, -np.inf), np.where(last > high, high, np.inf))

    def shift(self, by: Real) -> Self:
        """The distribution of theta + `by`."""
        return self.replace(loc=self.loc + by, low=self.low + by, high=self.high + by)

    @cached_property
    def log_kept(self) -> Real:
        """The log of the mass that truncation keeps."""
        return self.log_whole_mass(self.low, self.high)

    def log_density(self, theta: Floats) -> Floats:
        """The log density at theta, to about 1e-10. A point has none."""
        u, (first, last) = self._to_u(theta), self.support
        stretch = self.scale * (self._warp(u + NUDGE) - self._warp(u - NUDGE)) / (2 * NUDGE)
        logs = self._log_weight(floats(u)) - np.log(stretch) - self.log_kept
        return np.where((first < theta) & (theta < last), logs, -np.inf)

    def log_mass(self, low: Real, high: Real) -> Real:
        """log P(low <= theta <= high)."""
        limits = np.maximum(low, self.low), np.minimum(high, self.high)
        return self.log_whole_mass(*limits) - self.log_kept

    def log_whole_mass(self, low: Real, high: Real) -> Real:
        """`log_mass` before truncation. It is integrated where tails underflow or cancel."""
        if np.all(low == -np.inf) and np.all(high == np.inf):
            return 0.0
        mass, larger = self.mass_by_tails(low, high)
        logs = np.where(mass > TINY_MASS + TINY_SHARE * larger, np.log(mass), np.nan)
        return fill_gaps(
            np.where(high > low, logs, -np.inf),
            lambda i, gaps: self.take(i)._log_integral(None, [], masked(low, gaps), masked(high, gaps)),
        )

    def mass_by_tails(self, low: Real, high: Real) -> tuple[Floats, Floats]:
        """The mass before truncation as a difference of two tails, and the larger of those."""
        return _difference(self._whole_tails(low), self._whole_tails(high))

    def tails(self, theta: Real) -> Tails:
        """The masses below and above theta, each with its own relative accuracy."""
        if not np.any(self.is_truncated):
            return self._whole_tails(theta)
        theta, kept = np.clip(theta, self.low, self.high), np.exp(self.log_kept)
        at_low, at_theta, at_high = (self._whole_tails(end) for end in (self.low, theta, self.high))
        below = self._whole_mass(self.low, theta, at_low, at_theta)
        above = self._whole_mass(theta, self.high, at_theta, at_high)
        return Tails(np.minimum(below / kept, 1), np.minimum(above / kept, 1))

    def _whole_mass(self, low: Real, high: Real, at_low: Tails, at_high: Tails) -> Floats:
        """The mass before truncation, from the tails at both ends, for use inside integrands.

        Where the two tails cancel, the interval is so short that Gauss's three-point rule is exact.
        """
        mass, larger = _difference(at_low, at_high)

        def by_gauss(index: Integers, gaps: Mask) -> Floats:
            part = self.take(index)
            first, last = part._to_u(masked(low, gaps)), part._to_u(masked(high, gaps))
            half = (last - first) / 2
            heights = np.exp(part._log_weight(first + half * (1 + _GAUSS_NODES[:, None])))
            return np.where(last > first, half * (_GAUSS_WEIGHTS @ heights), 0.0)

        return fill_gaps(np.where((mass < CANCELLED * larger) & (high > low), np.nan, mass), by_gauss)

    def _whole_tails(self, theta: Real) -> Tails:
        """`tails` before truncation. The outer one is computed, and the other is its complement."""
        if np.ndim(theta) == 0 and np.isinf(theta):
            return Tails(floats(theta > 0), floats(theta < 0))
        first, last = self.standard_support
        z = np.clip((theta - self.loc) / self.scale, first, last) + np.zeros(self.batch_size())
        upper = z > self._warp(0.0)

        def integrate(i: Integers, gaps: Mask) -> Floats:
            at, up = masked(theta, gaps), masked(upper, gaps)
            limits = np.where(up, at, -np.inf), np.where(up, np.inf, at)
            return np.exp(self.take(i)._log_integral(None, [], *limits))

        tail = np.where((z == first) | (z == last), 0.0, self._outer_tail(z, upper))
        tail = fill_gaps(tail, integrate)
        tail = np.where(tail < SMALLEST_NORMAL, 0.0, tail)
        return Tails(np.where(upper, 1 - tail, tail), np.where(upper, tail, 1 - tail))

    def log_expectation(
        self, log_f: LogFunction, landmarks: Sequence[Real], low: Real = -np.inf, high: Real = np.inf
    ) -> Floats:
        """log E[f(theta); low <= theta <= high], for each member of the batch.

        Parameters
        ----------
        log_f
            log f, given which members are meant and the values of theta.
        landmarks
            Values of theta that frame the features of f, with at most one peak between two of them.
        low, high
            The range outside which f counts as 0.
        """
        limits = np.maximum(low, self.low), np.minimum(high, self.high)
        return self._log_integral(log_f, landmarks, *limits) - self.log_kept

    def _log_integral(
        self, log_f: LogFunction | None, landmarks: Sequence[Real], low: Real, high: Real
    ) -> Floats:
        """log of the integral of f(theta) over [low, high], against the density before truncation.

        Without `log_f`, f is 1.
        """

        def integrand(index: Integers, u: Floats, nudged: bool = False) -> Floats:
            part = self.take(index)
            if log_f is None:
                return part._log_weight(u)
            theta = np.nextafter(part._to_theta(u), np.inf) if nudged else part._to_theta(u)
            inside = np.clip(theta, pick(low, index), pick(high, index))
            return part._log_weight(u) + log_f(index, inside)

        return log_integral(integrand, self._breaks(landmarks, low, high), partial(integrand, nudged=True))

    def _breaks(self, landmarks: Sequence[Real], low: Real, high: Real) -> Floats:
        """The values of u at which an integral over [low, high] is split; all 0 if that range is empty."""
        own = self._landmarks()
        given = [self._to_u(theta) for theta in (low, high, *landmarks)]
        each_member = np.zeros(self.batch_size())
        u = np.array(np.broadcast_arrays(each_member, *given, *own)[1:])
        u_low, u_high = u[:2]
        finite = np.where(np.isfinite(u), u, 0.0)
        # The range reaches a whole tail's length past every landmark and limit.
        first = np.maximum(u_low, finite.min(axis=0) + own[0])
        last = np.maximum(np.minimum(u_high, finite.max(axis=0) + own[-1]), first)
        return np.where(u_low < u_high, np.clip([first, last, *finite[2:]], first, last), 0.0)

    def draw(self, stream: Stream) -> Floats:
        """One theta for each replicate of the stream. The batch has one member."""
        if not self.is_truncated:
            return self.loc + self.scale * self._draw(stream.fork("theta"))
        if self.log_kept < np.log(MIN_ACCEPTANCE):
            return self._draw_by_inversion(stream.fork("theta"))
        return self._draw_by_rejection(stream)

    def _draw_by_rejection(self, stream: Stream) -> Floats:
        """Draw from the whole distribution, and again for each value that falls outside the limits."""
        theta, missing, attempt = np.empty(stream.size), np.arange(stream.size), 0
        while missing.size:
            drawn = self.loc + self.scale * self._draw(stream.fork(f"theta{attempt}", missing))
            theta[missing] = drawn
            missing = missing[(drawn < self.low) | (drawn > self.high)]
            attempt += 1
        return theta

    def _draw_by_inversion(self, stream: Stream) -> Floats:
        """Invert the tail on the side where the kept range lies, which keeps its digits."""
        upper = bool(np.all(self._whole_tails(self.low).below > 0.5))
        ends = self._whole_tails(self.low), self._whole_tails(self.high)
        start, stop = (end.above if upper else end.below for end in ends)
        z = self._outer_quantile(start + (stop - start) * stream.uniform(), upper)
        return np.clip(self.loc + self.scale * z, self.low, self.high)


def _difference(at_low: Tails, at_high: Tails) -> tuple[Floats, Floats]:
    """The mass between two points from their tails on the smaller side, and the larger of those two."""
    upper = at_low.below > 0.5
    larger = np.where(upper, at_low.above, at_high.below)
    smaller = np.where(upper, at_high.above, at_low.below)
    return np.maximum(larger - smaller, 0), larger

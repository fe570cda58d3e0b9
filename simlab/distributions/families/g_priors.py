"""Zellner's g-prior on several coefficients and its mixtures, as distributions of one effect size.

Given g, the noncentrality rows x theta^2 is g times a chi-square on the q tested degrees of freedom. So
theta = scale sqrt(V chi-square), with g = rows x scale^2 x V, and the families differ in the law of V.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy import special

from simlab.distributions.base import Distribution, LogFunction, Tails
from simlab.distributions.families.bounded import Beta, Gamma
from simlab.keys.declaration import Domain
from simlab.numerics.arrays import Floats, Integers, Mask, Real, floats
from simlab.numerics.batch import pick
from simlab.numerics.quadrature import log_integral
from simlab.numerics.special import LOG_ROOT_TWO_PI

if TYPE_CHECKING:
    from simlab.distributions.reading import Defaults, DistributionKeys, TestedTerms
    from simlab.keys.reader import Reader
    from simlab.sampling.stream import Stream

HYPER_G_SHAPE = Domain(2 + 1e-12, 1e3, "above 2 and at most 1000, for `hyper-g`")
DEFAULT_HYPER_G_SHAPE = 3.0
REACH = 80.0  # in log V: this far past its last landmark, an integrand has fallen by 1e-17 or is constant
FARTHEST_U = 200.0  # a larger effect counts as this one, over 1e43 scales, so that its square is finite


@dataclass(frozen=True, kw_only=True)
class GMixture(Distribution):
    """theta = scale z, with z^2 = V x chi-square(`tested_df`); u is log(z^2 / `tested_df`).

    Parameters
    ----------
    tested_df
        How many coefficients are tested.
    rows
        The number of observations for which `scale` holds.
    """

    tested_df: Real
    rows: Real

    standard_support = (0.0, np.inf)
    symmetric_family = False

    @classmethod
    def _terms(cls, reader: Reader, keys: DistributionKeys, defaults: Defaults) -> TestedTerms:
        """What the model tests. A model of one signed parameter is refused."""
        if defaults.terms is None:
            reader.fail(
                keys.family,
                f"the family `{cls.family}` is for the effect size of an F or chi-square test, and does not "
                "combine with this `model`: give another, such as `normal` or `cauchy`",
            )
        return defaults.terms

    @property
    def depends_on_size(self) -> bool:
        """Whether g keeps its law as the study grows, so that theta does not."""
        return False

    def for_rows(self, rows: Real) -> Self:
        if not self.depends_on_size:
            return self
        return self.replace(scale=self.scale * np.sqrt(self.rows / rows), rows=rows)

    def _warp(self, u: Real) -> Real:
        return floats(np.sqrt(self.tested_df) * np.exp(u / 2))

    def _unwarp(self, z: Real) -> Real:
        return floats(2 * np.log(z) - np.log(self.tested_df))

    @property
    def _half_chi_square(self) -> Gamma:
        """Its u is log(chi-square / `tested_df`)."""
        return Gamma(a=self.tested_df / 2)

    def _draw(self, stream: Stream) -> Floats:
        chi_square = 2 * stream.gamma(self.tested_df / 2)[0]
        return floats(np.sqrt(chi_square * self._draw_v(stream)))

    def _draw_v(self, stream: Stream) -> Real:
        raise NotImplementedError

    def _log_v_density(self, log_v: Floats) -> Floats:
        """The log density of log V."""
        raise NotImplementedError

    def _v_landmarks(self) -> Sequence[Real]:
        """Values of log V that frame its density."""
        raise NotImplementedError

    def _log_v_survival(self, log_v: Floats) -> Floats:
        """log P(log V > `log_v`)."""
        raise NotImplementedError

    def log_mean_over_v(self, log_f: LogFunction, landmarks: Sequence[Real]) -> Floats:
        """log E f(log V), for each member of the batch. Truncation plays no part.

        Parameters
        ----------
        log_f
            log f, given which members are meant and the values of log V.
        landmarks
            Finite values of log V that frame the features of f. Above them it falls, or levels off.
        """
        each_member = np.zeros(self.batch_size())
        marks = np.array(np.broadcast_arrays(each_member, *landmarks, *self._v_landmarks())[1:])
        first, last = marks.min(axis=0), marks.max(axis=0)
        breaks = np.array([first - REACH, first - REACH / 4, *marks, last + REACH / 4, last + REACH])
        within = log_integral(lambda i, log_v: self.take(i)._log_v_density(log_v) + log_f(i, log_v), breaks)
        beyond = self._log_v_survival(breaks[-1]) + log_f(np.arange(last.size), breaks[-1])
        return floats(np.logaddexp(within, beyond))


@dataclass(frozen=True, kw_only=True)
class ZellnerG(GMixture):
    """Zellner's (1986) prior: V is 1. If g is not given it is the number of rows, at every size."""

    has_fixed_g: bool

    family = "g"
    width_name = "g"

    @classmethod
    def read(cls, reader: Reader, keys: DistributionKeys, defaults: Defaults) -> Self:
        terms, has_fixed_g = cls._terms(reader, keys, defaults), reader.has(keys.g)
        g = reader.number(keys.g) if has_fixed_g else terms.rows
        if not has_fixed_g:
            reader.show(keys.g, g)
        whole = cls(
            scale=np.sqrt(g / terms.rows), tested_df=terms.df, rows=terms.rows, has_fixed_g=has_fixed_g
        )
        return keys.read_truncation(reader, whole)

    @property
    def depends_on_size(self) -> bool:
        return self.has_fixed_g

    @property
    def width(self) -> Real:
        return self.scale * np.sqrt(self.tested_df)

    @property
    def stated_width(self) -> Real:
        return self.rows * self.scale**2

    def _log_weight(self, u: Floats) -> Floats:
        return self._half_chi_square._log_weight(u)

    def _landmarks(self) -> Sequence[Real]:
        return self._half_chi_square._landmarks()

    def _outer_tail(self, z: Floats, upper: Mask) -> Floats:
        return self._half_chi_square._outer_tail(z * z / 2, upper)

    def _outer_quantile(self, mass: Floats, upper: bool) -> Floats:
        return np.sqrt(2 * self._half_chi_square._outer_quantile(mass, upper))

    def _draw_v(self, stream: Stream) -> Real:
        return 1.0

    def log_mean_over_v(self, log_f: LogFunction, landmarks: Sequence[Real]) -> Floats:
        size = np.broadcast(np.zeros(self.batch_size()), *landmarks).size
        return log_f(np.arange(size), np.zeros(size))

    def _shape_text(self) -> str:
        return f"g {self.stated_width:.6g}"


@dataclass(frozen=True, kw_only=True)
class Jzs(GMixture):
    """Zellner and Siow's (1980) multivariate Cauchy: 1 / V is chi-square on one degree of freedom.

    z^2 / (1 + z^2) is then Beta(`tested_df` / 2, 1 / 2).

    Parameters
    ----------
    unit
        The `scale` of theta when the key `scale` is 1.
    """

    unit: Real = 1.0

    family = "jzs"

    @classmethod
    def read(cls, reader: Reader, keys: DistributionKeys, defaults: Defaults) -> Self:
        terms = cls._terms(reader, keys, defaults)
        scale = reader.number(keys.scale, terms.jzs_scale) * terms.jzs_unit
        whole = cls(scale=scale, unit=terms.jzs_unit, tested_df=terms.df, rows=terms.rows)
        return keys.read_truncation(reader, whole)

    @property
    def width(self) -> Real:
        return self.scale / self.unit

    def tail_index(self, upper: bool) -> Real:
        return np.where(upper & np.isinf(self.high), 1.0, np.inf)

    @property
    def _share(self) -> Beta:
        """The law of z^2 / (1 + z^2), which has the same u."""
        return Beta(a=self.tested_df / 2, b=0.5)

    def _log_weight(self, u: Floats) -> Floats:
        return self._share._log_weight(u)

    def _landmarks(self) -> Sequence[Real]:
        return self._share._landmarks()

    def _outer_tail(self, z: Floats, upper: Mask) -> Floats:
        half_df, share, rest = self.tested_df / 2, 1 / (1 + 1 / (z * z)), 1 / (1 + z * z)
        a, b = np.where(upper, 0.5, half_df), np.where(upper, half_df, 0.5)
        tail = floats(special.betainc(a, b, np.where(upper, rest, share)))
        is_lossy = ~upper & (rest < 1e-3)  # `share` drops digits; betaincc keeps them but is slow
        return np.where(is_lossy, special.betaincc(0.5, half_df, rest), tail) if is_lossy.any() else tail

    def _outer_quantile(self, mass: Floats, upper: bool) -> Floats:
        half_df = self.tested_df / 2
        if upper:
            share, rest = special.betainccinv(half_df, 0.5, mass), special.betaincinv(0.5, half_df, mass)
        else:
            share, rest = special.betaincinv(half_df, 0.5, mass), special.betainccinv(0.5, half_df, mass)
        return floats(np.sqrt(share / rest))

    def _draw_v(self, stream: Stream) -> Real:
        return 1 / stream.normal() ** 2

    def _log_v_density(self, log_v: Floats) -> Floats:
        return -(log_v + np.exp(-log_v)) / 2 - LOG_ROOT_TWO_PI

    def _v_landmarks(self) -> Sequence[Real]:
        return (-4.5, -2.0, 0.0, 4.0)

    def _log_v_survival(self, log_v: Floats) -> Floats:
        return floats(np.log(special.erf(np.exp(-log_v / 2) / np.sqrt(2))))

    def _shape_text(self) -> str:
        return f"scale {self.width:.6g}"


@dataclass(frozen=True, kw_only=True)
class HyperG(GMixture):
    """The hyper-g prior of Liang and others (2008): g is V, with density (a - 2) / 2 (1 + g)^(-a / 2).

    Neither the density of theta nor its tails are elementary, so both are means over g.
    """

    a: Real

    family = "hyper-g"
    can_be_rescaled = False

    @classmethod
    def read(cls, reader: Reader, keys: DistributionKeys, defaults: Defaults) -> Self:
        terms = cls._terms(reader, keys, defaults)
        for key in filter(reader.has, (keys.low, keys.high)):
            reader.fail(key, f"`{cls.family}` cannot be cut off with `{key.name}`; `jzs` and `g` can")
        a = reader.number(replace(keys.a, domain=HYPER_G_SHAPE), DEFAULT_HYPER_G_SHAPE)
        return cls(scale=1 / np.sqrt(terms.rows), a=a, tested_df=terms.df, rows=terms.rows)

    @property
    def depends_on_size(self) -> bool:
        return True

    @property
    def _decay(self) -> Real:
        """P(g > y) is (1 + y) to the power of minus this."""
        return self.a / 2 - 1

    def tail_index(self, upper: bool) -> Real:
        return np.where(upper & np.isinf(self.high), 2 * self._decay, np.inf)

    def _warp(self, u: Real) -> Real:
        return super()._warp(np.minimum(u, FARTHEST_U))

    def _log_weight(self, u: Floats) -> Floats:
        """Past `FARTHEST_U` the density is exponential."""
        near = np.minimum(u, FARTHEST_U)
        density = self._log_mean_at(near, lambda gamma, w: gamma._log_weight(w))
        return density - self._decay * (u - near)

    def _whole_tails(self, theta: Real) -> Tails:
        """Each side has its own integral, as with `a` near 2 the lower is tiny far above the centre."""
        if np.ndim(theta) == 0 and np.isinf(theta):
            return super()._whole_tails(theta)
        u = floats(self._to_u(theta)) + np.zeros(self.batch_size())
        is_inside = np.isfinite(u)
        inside = np.where(is_inside, u, 0.0)
        below = self._log_mean_at(inside, lambda gamma, w: np.log(gamma.tails(gamma._warp(w)).below))
        above = self._log_mean_at(inside, lambda gamma, w: np.log(gamma.tails(gamma._warp(w)).above))
        smaller = np.where(is_inside, np.exp(np.minimum(below, above)), 0.0)
        upper = np.where(is_inside, above < below, u > 0)
        return Tails(np.where(upper, 1 - smaller, smaller), np.where(upper, smaller, 1 - smaller))

    def _log_mean_at(self, u: Floats, log_f: Callable[[Gamma, Floats], Floats]) -> Floats:
        """The log of the mean over g of f(`_half_chi_square`, u - log g), for an array [..., member] of u."""
        u = u + np.zeros(self.batch_size())
        members = np.broadcast_to(np.arange(u.shape[-1]), u.shape).ravel()
        each, flat = self.take(members), u.ravel()
        gamma = each._half_chi_square

        def at_log_g(i: Integers, log_g: Floats) -> Floats:
            return log_f(gamma.take(i), pick(flat, i) - log_g)

        return each.log_mean_over_v(at_log_g, [flat - w for w in gamma._landmarks()[1:]]).reshape(u.shape)

    def _landmarks(self) -> Sequence[Real]:
        middle = -np.log1p(self._decay)
        return (middle - 100, middle - 4, middle, middle + 4, 10 + 40 / self._decay)

    def _draw_v(self, stream: Stream) -> Real:
        return np.expm1(np.minimum(-np.log(stream.uniform()) / self._decay, FARTHEST_U))

    def _log_v_density(self, log_v: Floats) -> Floats:
        return floats(np.log(self._decay) + log_v - self.a / 2 * np.logaddexp(0, log_v))

    def _v_landmarks(self) -> Sequence[Real]:
        middle = -np.log1p(self._decay)
        return (middle - 3, middle, middle + 3)

    def _log_v_survival(self, log_v: Floats) -> Floats:
        return floats(-self._decay * np.logaddexp(0, log_v))

    def _shape_text(self) -> str:
        return f"a {self.a:.6g}"

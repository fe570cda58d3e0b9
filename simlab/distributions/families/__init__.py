"""The families of priors and effects. A new one is a subclass of `Distribution` and an entry here."""

from simlab.distributions.base import Distribution
from simlab.distributions.families.bounded import Beta, Gamma, Uniform
from simlab.distributions.families.dirichlet import Dirichlet
from simlab.distributions.families.g_priors import HyperG, Jzs, ZellnerG
from simlab.distributions.families.point import Point
from simlab.distributions.families.unbounded import Cauchy, Moment, Normal, StudentT

__all__ = ["FAMILIES", "Beta", "Cauchy", "Gamma", "Moment", "Normal", "Point", "StudentT", "Uniform"]

FAMILIES: dict[str, type[Distribution]] = {
    kind.family: kind
    for kind in (
        Normal,
        Cauchy,
        StudentT,
        Moment,
        Uniform,
        Beta,
        Gamma,
        Point,
        Jzs,
        ZellnerG,
        HyperG,
        Dirichlet,
    )
}

"""The A/B test: two binomial groups, compared by the log of the ratio of their rates."""

from simlab.models.two_proportions.beta_rates import LogRatio
from simlab.models.two_proportions.model import TwoProportions
from simlab.models.two_proportions.one_count import OneCount

__all__ = ["LogRatio", "OneCount", "TwoProportions"]

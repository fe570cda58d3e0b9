"""The decision rules of both schools, one file each."""

from simlab.parts import by_name
from simlab.rules import (
    always_valid,
    bayes_factor,
    directional,
    interval,
    no_rule,
    overlap,
    p_value,
    posterior,
    risk,
    rope,
    tost,
)
from simlab.rules.base import Rule

RULES: dict[str, type[Rule]] = by_name(
    p_value.PValue,
    overlap.Overlap,
    tost.Tost,
    always_valid.AlwaysValid,
    posterior.Posterior,
    bayes_factor.BayesFactor,
    interval.IntervalBayesFactor,
    rope.Rope,
    directional.Directional,
    risk.Risk,
    no_rule.NoRule,
)

"""How a model declares the summaries of two-arm studies from which `fit` can estimate its theta."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from simlab.numerics.arrays import Floats, Mask

Arm = Mapping[str, Floats]  # by quantity, such as "n" or "mean": a value for each study


class StudyEstimates(NamedTuple):
    """Each study's likelihood of theta, as a normal curve."""

    estimates: Floats
    errors: Floats  # infinite where a study says nothing of theta
    is_rough: Mask  # the study is too small for that curve to be close


class PastStudies(NamedTuple):
    """The summaries of a study, and what they say of theta.

    Attributes
    ----------
    control, treated
        The model's key for each quantity of that arm.
    estimate
        From the control arm and the treated arm, whose values the model has checked.
    theta
        What is estimated, in words.
    rough
        What makes a study too small, in words.
    """

    control: Mapping[str, str]
    treated: Mapping[str, str]
    estimate: Callable[[Arm, Arm], StudyEstimates]
    theta: str
    rough: str

    @property
    def keys(self) -> list[str]:
        """Those of both arms, the first group's first."""
        first, second = sorted([list(self.control.values()), list(self.treated.values())])
        return first + second

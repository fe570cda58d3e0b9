"""What the numbers of `evidence` share: each is worked out when it is first asked for."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, wraps
from typing import TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from simlab.analysis.judgement import Judgement
from simlab.analysis.rows import Rows, spread
from simlab.analysis.sampled_posterior import SampledPosterior
from simlab.errors import Caution
from simlab.numerics.arrays import Floats, Real
from simlab.numerics.batch import ignore_fp_errors
from simlab.rules.base import Rule

Interval = tuple[Real, Real]
Result = TypeVar("Result", bound=Real | Interval | None)
Element = TypeVar("Element", bound=np.generic)
Owner = TypeVar("Owner", bound="LazyQuantities")


def quantity(compute: Callable[[Owner], Result]) -> cached_property[Result]:
    """A property that is worked out on first use, and shaped as the inputs were."""

    @wraps(compute)
    @ignore_fp_errors
    def shaped(self: Owner) -> Result:
        is_left_out = compute.__name__ in self.judgement.observation.left_out
        value = None if is_left_out else compute(self)
        if value is None:
            return cast(Result, None)
        if isinstance(value, tuple):
            return cast(Result, tuple(map(self.rows.shaped, value)))
        return cast(Result, self.rows.shaped(value))

    return cached_property(shaped)


class LazyQuantities:
    """The judgement from which the numbers come, and the rows that give them their shape."""

    def __init__(
        self, judgement: Judgement, rows: Rows, cautions: list[Caution], sampled: SampledPosterior | None
    ) -> None:
        self.judgement = judgement
        self.rows = rows
        self.cautions = cautions
        self.sampled = sampled
        self.shape = rows.shape
        self.analyst = judgement.chosen.analyst
        meaningless = [name for name, gap in judgement.gaps.items() if gap.all()]
        self.rules = {name: rule for name, rule in judgement.rules.items() if name not in meaningless}
        self._x = judgement.x
        self._further_results: dict[str, Real | None] = {}

    @property
    def notes(self) -> list[str]:
        """The text of each of the `cautions`."""
        return [caution.text for caution in self.cautions]

    def _applies(self, values: Floats) -> bool:
        """False for one set of data with no such value. Arrays keep their NaN."""
        return bool(self.shape) or not np.isnan(values).all()

    def _where_it_applies(
        self, rule: Rule, compute: Callable[[Rule, Floats], NDArray[Element]]
    ) -> NDArray[Element]:
        """A result for each complete row, which is missing where the rule has no meaning."""
        gap = self.judgement.gaps.get(rule.name)
        if gap is None:
            return compute(rule, self._x)
        places = np.flatnonzero(~gap)
        return spread(compute(rule.take(places), self._x[..., places]), places, gap.size)

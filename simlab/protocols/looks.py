"""Interim analyses: when they happen, and what ends a study."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import cast

import numpy as np
from scipy import special

from simlab.decisions.analyst import Analyst
from simlab.decisions.rules import NEVER_UNDECIDED, SCHOOLS, School
from simlab.models.base import MOST_N, Model
from simlab.numerics.batch import Batch, Real
from simlab.settings import Settings, whole

MOST_LOOKS = 100_000
MOST_LOOKS_AT_TWO_PROPORTIONS = 2_000
TAILS_OF_ALPHA = {"tost": 1, "overlap": 2, "rope": 2}  # whatever the `alternative`
RULES_WITH_A_LEVEL = ("p", *TAILS_OF_ALPHA)
ROUNDING = 1e-12  # relative: 3 x 0.1 is a look at 0.3, and not one just past it


@dataclass(frozen=True, kw_only=True)
class Looks(Batch):
    """Looks at `first`, `first + every`, ..., or `count` of them, or `at` given sizes; always at n too."""

    first: Real = 0.0
    every: Real = 0.0
    count: Real = 0.0
    at: tuple[float, ...] = ()
    stop_on: School = field(compare=False)
    on_any_verdict: bool = field(compare=False)
    obrien_fleming: bool = field(compare=False)
    whole_sizes: bool = field(compare=False)

    def counts(self, n: Real) -> Real:
        if self.at:
            return np.searchsorted(self.at, n) + 1
        if np.any(self.count):
            return np.minimum(self.count, n if self.whole_sizes else np.inf + n).astype(int)
        last = n if self.whole_sizes else n * (1 - ROUNDING)
        return np.maximum(np.ceil((last - self.first) / self.every), 0).astype(int) + 1

    def size_at(self, look: Real, n: Real) -> Real:
        counts = self.counts(n)
        if self.at:
            size = np.take(self.at, look, mode="clip")
        elif np.any(self.count):
            size = n * (look + 1) / counts
            size = np.floor(size + 0.5) if self.whole_sizes else size
        else:
            size = self.first + look * self.every
        return np.where(look >= counts - 1, n, size)

    def analyst_at(self, look: Real, analyst: Analyst) -> Analyst:
        """The analyst at a look. A boundary moves the level of the rule that stops the study, and no other.

        O'Brien and Fleming's (1979) critical z is the last look's times sqrt(n / n at the look).
        """
        n = analyst.model.n
        size = self.size_at(look, n)
        analyst = analyst.replace(model=analyst.model.at(size))
        if not self.obrien_fleming:
            return analyst
        sides = TAILS_OF_ALPHA.get(
            getattr(analyst, self.stop_on), 2 if analyst.alternative == "two-sided" else 1
        )
        z = special.ndtri(analyst.alpha / sides) * np.sqrt(n / size)
        level = np.clip(sides * special.ndtr(z), 1e-300, 1 - 1e-15)
        if self.stop_on == "bayesian":
            return analyst.replace(credible_alpha=level)
        return analyst.replace(alpha=level)


def read_looks(settings: Settings, analyst: Analyst) -> Looks:
    model = analyst.model
    stop_on = cast(School, settings.choice("stop_on", SCHOOLS))
    on_any_verdict = settings.choice("stop_when", ("decided", "reject"), "decided") == "decided"
    rule = getattr(analyst, stop_on)
    if rule == "none":
        settings.fail(
            "stop_on", "`stop_on: bayesian` needs a `prior`, and a `bayesian` rule other than `none`"
        )
    if on_any_verdict and rule in NEVER_UNDECIDED:
        settings.fail(
            "stop_when" if settings.has("stop_when") else "stop_on",
            f"`stop_when: decided` does not combine with the rule `{rule}`, which is never undecided, so "
            "every "
            "study would stop at its first look: write `stop_when: reject`, or choose another rule",
        )
    obrien_fleming = settings.choice("boundary", ("constant", "obrien-fleming"), "constant") != "constant"
    if obrien_fleming and rule not in RULES_WITH_A_LEVEL:
        settings.fail(
            "boundary",
            f"`boundary: obrien-fleming` does not combine with a stop on `{rule}`, which has no level to "
            f"move: remove it, or stop on one of: {', '.join(RULES_WITH_A_LEVEL)}",
        )
    looks = Looks(
        stop_on=stop_on,
        on_any_verdict=on_any_verdict,
        obrien_fleming=obrien_fleming,
        whole_sizes=model.whole_sizes,
    )
    looks = _read_schedule(settings, looks, model)

    most = MOST_LOOKS if model.one_dimensional else MOST_LOOKS_AT_TWO_PROPORTIONS
    counts = looks.counts(model.n)
    settings.require(
        counts <= most,
        "looks",
        lambda at: f"{at(counts):,} looks are past the limit of {most:,}: look less often",
    )
    smallest = np.minimum.reduce(np.broadcast_arrays(*model.at(looks.size_at(0, model.n)).sizes))
    settings.require(
        (smallest >= model.least_n) | (counts == 1) | (not model.whole_sizes),
        "looks",
        f"the first look needs at least {model.least_n} observations in each group: start later",
    )
    return looks


def _read_schedule(settings: Settings, looks: Looks, model: Model) -> Looks:
    size = whole(1, MOST_N) if model.whole_sizes else settings.domains["n"]
    if "looks" in settings.values:
        settings.fail("looks", "write `looks` as {count: 5}, {first: 20, every: 10} or {at: [20, 50, 100]}")
    if settings.has("looks.at"):
        at = settings.sequence("looks.at")
        is_sizes = all(
            isinstance(n, float) and n >= size.low and (n.is_integer() or not size.whole) for n in at
        )
        message = f"`looks.at` must list rising {'whole' if size.whole else 'positive'} numbers"
        settings.require(is_sizes and np.all(np.diff(at) > 0), "looks.at", message)
        if settings.solving != "n":
            settings.require(
                at[-1] <= model.n, "looks.at", "`looks.at` goes past `n`, which is the last look"
            )
        return looks.replace(at=at)
    if settings.has("looks.count"):
        count = settings.number("looks.count", whole(1, MOST_N))
        if settings.solving != "n" and model.whole_sizes:
            settings.require(count <= model.n, "looks.count", "`looks.count` cannot be more than `n`")
        return looks.replace(count=count)
    every = settings.number("looks.every", size, why="give `looks` as {first, every}, {count} or {at: [...]}")
    first = settings.number("looks.first", size, np.maximum(every, model.least_n * model.whole_sizes))
    if settings.has("looks.first") and settings.solving != "n":
        settings.require(first <= model.n, "looks.first", "`looks.first` is past `n`, which is the last look")
    return looks.replace(first=first, every=every)

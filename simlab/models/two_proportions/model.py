"""The A/B test. x holds the successes of the control (first) and the treated (second) group.

theta is the log of the second rate over the first.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from simlab.data.sample import Sample
from simlab.data.shape import DataShape, Summaries
from simlab.distributions.base import Distribution
from simlab.distributions.families import Beta, Point
from simlab.distributions.noise import Noise
from simlab.distributions.reading import PRIOR, read_distribution
from simlab.keys.declaration import Domain, Key
from simlab.keys.reader import Reader
from simlab.models.arms import TwoRates
from simlab.models.base import SIZE_RATIO, Matching, Model, read_second_size, second_size
from simlab.models.binomial import PROPORTION, SUCCESSES, read_successes
from simlab.models.generator import THETA, Draws, running_totals
from simlab.models.observation import WINDOW, WINDOW_ERRORS, Observation, rounded_window
from simlab.models.test import NUDGE, JudgeDirectly, SearchCuts, VerdictLookup
from simlab.models.two_proportions.beta_rates import LogRatio
from simlab.models.two_proportions.mcnemar import mcnemar
from simlab.models.two_proportions.one_count import OneCount
from simlab.models.two_proportions.past_counts import PAST_COUNTS
from simlab.models.two_proportions.ratio_test import MODEL_NAME, THETA_NAME, RatioTest
from simlab.models.two_proportions.table import CONTROL, TREATED
from simlab.numerics.arrays import Flags, Floats, Real, Whole, floats
from simlab.numerics.batch import pick
from simlab.parts import Capability

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

SECOND_SIZE = second_size()
BASELINE = Key(
    "baseline",
    PROPORTION,
    help="the control's true rate",
    role="world",
    hint="give the control rate, such as 0.03",
    simulation_only=True,
)
NULL_RATIO = Key(
    "theta0",
    Domain(-5, 5, "a log ratio from -5 to 5"),
    0.0,
    "the log ratio under H0; `-5%` is a lift",
    role="world",
    kind="theta",
)
SECOND_SUCCESSES = replace(
    SUCCESSES, name="successes2", help="the successes of the treated group", out_of=SECOND_SIZE.name
)
RATIO_WINDOW = replace(WINDOW, domain=Domain(0, 1e50, "0 or more"), kind="theta")
WIDEST_WINDOW = 100  # it keeps every count but 0 already, and a wider one could overflow
MARTINGALE_FACTOR = 25  # measured: see "The always-valid test" in docs/methods.md
NEED_A_PRIOR_ON_THETA = (Capability.MARTINGALE, Capability.PREDICTIONS, Capability.REJECTION_SAMPLING)

# The rows of the state after THETA
CONTROL_RATE, TREATED_RATE, CONTROL_SUCCESSES, TREATED_SUCCESSES = 1, 2, 3, 4


@dataclass(frozen=True, kw_only=True)
class TwoProportions(RatioTest, Model):
    """Two binomial groups: their keys and their draws. `RatioTest` judges them."""

    baseline: Real = np.nan  # the control rate of the simulated world
    drawn_rates: Beta | None = None  # in place of the baseline, when the world follows a beta prior
    beta_prior: bool = False  # on each rate, in place of a prior on theta

    name = MODEL_NAME
    percentages = "lift"
    theta_name = THETA_NAME
    size_name = "the size of the control group"
    theta_order = "second over first"
    keys = (SECOND_SIZE, SIZE_RATIO, BASELINE, NULL_RATIO)
    data_keys = (SUCCESSES, SECOND_SUCCESSES)
    data_shape = DataShape(samples=2, control_first=True, paired_test=mcnemar, values="binary")
    capabilities = frozenset(Capability) - {Capability.EXACT_LAW, Capability.NOISE}
    martingale_sizes = (
        f"m^2 (exp|theta0| - 1) >= {MARTINGALE_FACTOR} k, where m is the size of the group whose rate is "
        "the higher under H0, and k is the other's"
    )
    past_studies = PAST_COUNTS
    statistic_rows = 2
    state_rows = 5
    nanoseconds = 20.0
    max_looks = 2_000

    @classmethod
    def read(cls, reader: Reader) -> Self:
        """The `baseline` is read only for simulated studies that do not draw it from the prior."""
        n = reader.number(cls.size_key)
        beta_prior = reader.settings.says(PRIOR.family.name, Beta.family)
        model = cls(
            n=n,
            n2=read_second_size(reader, SECOND_SIZE, n),
            null=reader.number(NULL_RATIO),
            beta_prior=beta_prior,
        )
        if beta_prior:
            message = (
                "`theta0` other than 0 does not combine with a `beta` prior, whose H0 gives both groups one "
                "rate: give a prior on the log ratio, such as `normal`"
            )
            reader.require(model.null == 0, NULL_RATIO, message)
        if beta_prior and reader.settings.says("effect", "prior"):
            if reader.has("null_effect"):
                reader.fail(
                    "null_effect", "`null_effect` does not combine with `effect: prior` under a beta prior"
                )
            reader.show(BASELINE, np.nan)
            reader.ignore(BASELINE, "an `effect` other than `prior`, which draws the control rate too")
            return model.replace(drawn_rates=_read_rates(reader))
        if reader.has("effect") and not reader.has("observed"):
            baseline = reader.number(BASELINE)
            message = "`theta0` puts the treated rate above 1 under H0: lower it, or the `baseline`"
            reader.require(model.null <= -np.log(baseline), NULL_RATIO, message)
            return model.replace(baseline=baseline)
        return model

    @classmethod
    def summarise(cls, samples: Sequence[Sample]) -> Summaries:
        control, treated = samples
        return {
            "n": control.size,
            SUCCESSES.name: control.sum(),
            SECOND_SIZE.name: treated.size,
            SECOND_SUCCESSES.name: treated.sum(),
        }

    def can(self, capability: Capability) -> bool:
        """Beta rates are no prior on theta alone, and rates that are drawn cannot be had again from theta."""
        if self.beta_prior and capability in NEED_A_PRIOR_ON_THETA:
            return False
        return super().can(capability) and not (self.drawn_rates and capability is Capability.REPLICATION)

    def has_martingale_sizes(self) -> Flags:
        """If the higher rate can be within the other group's error of 1, that limit costs H0 some mass."""
        higher = np.where(self.null > 0, self.n2, self.n)
        lower = np.where(self.null > 0, self.n, self.n2)
        is_large = higher**2 * np.expm1(np.abs(self.null)) >= MARTINGALE_FACTOR * lower
        holds: Flags = is_large | (self.null == 0)
        return holds

    def in_words(self) -> str:
        if self.drawn_rates:
            return f"{super().in_words()} with both rates drawn from a beta prior"
        return super().in_words() + (" under a beta prior" if self.beta_prior else "")

    def describe_world(self) -> list[str]:
        return ["The control rate is drawn from that prior too."] if self.drawn_rates else []

    def read_prior(self, reader: Reader) -> Distribution:
        if not self.beta_prior:
            return read_distribution(reader, PRIOR, self.prior_defaults())
        rates = _read_rates(reader)
        return LogRatio(first=rates, second=rates)

    def observe(self, reader: Reader, parent: str, alternative: str) -> Observation:
        key = SUCCESSES.under(parent)
        counts = (
            read_successes(reader, key, self.n),
            read_successes(reader, SECOND_SUCCESSES.under(parent), self.n2),
        )
        x = np.array([np.broadcast_to(count, reader.settings.size) for count in counts])
        return Observation(key, x, lambda x: x, arms=TwoRates(x[CONTROL] / self.n, x[TREATED] / self.n2))

    def matching_draws(self, reader: Reader, observation: Observation) -> Matching:
        """One group's count is held. The other's is kept if it moves the log ratio by at most `window`."""
        reader.require(
            np.sum(observation.x, axis=0) > 0,
            observation.key,
            "with no successes at all there is no rate to draw from: BF10 is 1, and P(H0) stays as it was",
        )
        reader.add_to_world(observation.key.parent)
        model, x = OneCount.given(self, floats(observation.x))
        window = reader.number(RATIO_WINDOW, rounded_window(WINDOW_ERRORS * model.standard_error(x)))
        factor = np.exp(np.minimum(window, WIDEST_WINDOW))
        first_kept = np.ceil(x / factor)
        last_kept = np.minimum(np.floor(x * factor), model.trials)
        return Matching(model, x, np.array([first_kept, last_kept + 1]))

    @property
    def bounded_name(self) -> str:
        return "a rate"

    @property
    def support(self) -> tuple[Real, Real]:
        return -np.inf, np.inf if self.drawn_rates else -np.log(self.baseline)

    @property
    def sizes(self) -> Sequence[Real]:
        return [self.n, self.n2]

    def at(self, n: Real) -> Self:
        return self.replace(n=n, n2=np.maximum(np.round(n * self.n2 / self.n), 1))

    def score_at(self, look: Whole, x: Floats) -> Floats:
        from simlab.models.two_proportions import pooled  # it loads Numba

        if np.count_nonzero(self.null):
            return self.take(look).score(x)
        return pooled.scores(x, pick(self.n, look), pick(self.n2, look))

    def nudged_up(self, x: Floats) -> Floats:
        """A few successes are moved from the control to the treated group."""
        control, treated = x
        rate = (control + treated + 0.5) / (self.n + self.n2 + 1)
        moved = NUDGE * np.sqrt(rate * (1 - rate) * self.n * self.n2 / (self.n + self.n2))
        return np.array([np.maximum(control - moved, 0), np.minimum(treated + moved, self.n2)])

    def verdict_table(self, looks: int, search: SearchCuts, judge: JudgeDirectly) -> VerdictLookup:
        from simlab.models.two_proportions.verdict_table import VerdictTable  # it loads Numba

        return VerdictTable(self, looks, search, judge)

    def start(self, stream: Stream, theta: Distribution, noise: Noise | None) -> Floats:
        """Each replicate's two true rates, and no successes yet."""
        state = np.zeros((self.state_rows, stream.size))
        control = self.drawn_rates.draw(stream.fork("control")) if self.drawn_rates else self.baseline
        if isinstance(theta, LogRatio):
            treated = theta.second.draw(stream)
            if theta.is_truncated:  # to one side of 0, which only puts the rates in order
                lower, higher = np.minimum(control, treated), np.maximum(control, treated)
                control, treated = (lower, higher) if theta.low == 0 else (higher, lower)
            state[THETA] = np.log(treated / control)
        else:
            log_ratio = theta.loc if isinstance(theta, Point) else theta.draw(stream)
            treated = np.minimum(control * np.exp(log_ratio), 1)
            state[THETA] = log_ratio
        state[CONTROL_RATE], state[TREATED_RATE] = control, treated
        return state

    def advance(self, stream: Stream, state: Floats, steps: Floats, noise: Noise | None) -> Floats:
        """The successes so far [group, look, replicate]."""
        control = stream.binomial(steps[CONTROL], state[CONTROL_RATE])
        control = running_totals(control, state[CONTROL_SUCCESSES])
        treated = stream.binomial(steps[TREATED], state[TREATED_RATE])
        treated = running_totals(treated, state[TREATED_SUCCESSES])
        return np.array([control, treated])

    def draw(self, stream: Stream, theta: Distribution, noise: Noise | None, with_theta: bool) -> Draws:
        """At one pair of rates, the replicates share a table of each group's cdf."""
        if self.drawn_rates or not isinstance(theta, Point) or np.ndim(theta.loc):
            return super().draw(stream, theta, noise, with_theta)
        data = stream.fork("data")
        treated_rate = np.minimum(self.baseline * np.exp(theta.loc), 1)
        control = data.one_binomial(float(self.n), float(self.baseline))
        treated = data.one_binomial(float(self.n2), float(treated_rate))
        return Draws(np.array([control, treated]), theta.draw(stream) if with_theta else None)


def _read_rates(reader: Reader) -> Beta:
    """The beta prior of each rate."""
    reader.word(PRIOR.family)
    return Beta(a=reader.number(PRIOR.a, 1.0), b=reader.number(PRIOR.b, 1.0))

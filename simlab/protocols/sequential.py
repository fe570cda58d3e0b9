"""Interim looks: a study grows until one school's verdict ends it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from simlab import sampling
from simlab.distributions.base import Distribution
from simlab.errors import InputError
from simlab.keys.declaration import Choices, Key
from simlab.keys.reader import Reader
from simlab.measures.base import Measure
from simlab.measures.protocol_measures import MEAN_SIZES
from simlab.models.base import Model
from simlab.models.generator import Exits
from simlab.numerics.arrays import Flags, Floats, Real, Whole, floats
from simlab.parts import Capability, Show
from simlab.protocols import walk
from simlab.protocols.base import ExactQuestion, Protocol
from simlab.protocols.boundaries import BOUNDARY, Boundary, read_boundary
from simlab.protocols.decision import read_decision
from simlab.protocols.futility import FUTILITY, FUTILITY_KEYS, Futility, read_futility
from simlab.protocols.recursion import EXACT_WITH_LOOKS, sequential_tallies
from simlab.protocols.schedules import SCHEDULE_KEYS, Schedule, read_schedule
from simlab.protocols.simulator import Endings, Paths, Simulator, strata
from simlab.protocols.stopping_bounds import ZDesigns
from simlab.protocols.whole_studies import WholeStudySimulator
from simlab.protocols.world import World
from simlab.rules.base import Rule
from simlab.rules.choice import Rules
from simlab.rules.classifier import Classifier
from simlab.verdicts import ACCEPT, REJECT, SCHOOLS, UNDECIDED, VERDICTS, CutPoints, School

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

MAX_CHUNK = 65536  # each replicate holds a row for every look of a block
EARLY_STEPS = 5  # once a study is this many exact steps long, shorter steps make little error

STOP_ON = Key(
    "stop_on",
    Choices(SCHOOLS),
    help="whose verdict ends the study",
    default_text="`decision`",
    hint="with `looks`, say whose verdict ends the study early: frequentist or bayesian",
)
ENDINGS = {"decided": (REJECT, ACCEPT), "reject": (REJECT,), "accept": (ACCEPT,)}
STOP_WHEN = Key(
    "stop_when",
    Choices(ENDINGS),
    "decided",
    "which verdicts end it; a rule that is never undecided needs `reject` or `accept`",
)


@dataclass(frozen=True, kw_only=True)
class Sequential(Protocol):
    """Both schools' verdicts are read at the look where the study stops."""

    schedule: Schedule
    boundary: Boundary
    futility: Futility | None
    school: School
    stops_on: tuple[int, ...]  # the verdicts that end a study

    name = "looks"
    keys = (*SCHEDULE_KEYS, STOP_ON, STOP_WHEN, BOUNDARY, *FUTILITY_KEYS)
    needs = frozenset({Capability.LOOKS})

    @classmethod
    def read(cls, reader: Reader, inner: Protocol, rules: Rules, lambda_: Real) -> Self:
        """It takes the place of `inner`, the study of a fixed size."""
        school = read_stopping_school(reader, rules, read_decision(reader, rules))
        model, rule = rules.analyst.model, rules.of(school)
        boundary, schedule = read_boundary(reader, rule), read_schedule(reader, model)
        _check_sizes(reader, schedule, model)
        _check_early_steps(reader, schedule, model)
        if boundary.moves_level:
            reader.require(schedule.counts(model.n) <= walk.MAX_LOOKS, cls.name, walk.TOO_MUCH_WORK)
        futility = read_futility(reader, rule, boundary, schedule.counts(model.n))
        return cls(
            measures=(*inner.measures, *MEAN_SIZES),
            schedule=schedule,
            boundary=boundary,
            futility=futility,
            school=school,
            stops_on=read_endings(reader, rule, boundary, futility),
        )

    def check_rules(self, reader: Reader, rules: Rules) -> None:
        if self.futility:
            self._z_designs(rules.of(self.school)).require_room_to_go_on(reader, self.futility.key)

    @property
    def _saves_alpha(self) -> bool:
        """A study that stops for futility alone spends nothing early, and its boundary spends only beta."""
        return self.futility is not None and self.boundary.moves_level and REJECT not in self.stops_on

    def describe(self, show: Show) -> list[str]:
        ending = "decides" if len(self.stops_on) > 1 else f"{VERDICTS[self.stops_on[0]]}s"
        sentences = [
            f"A study has looks {show(self.name)} and stops once the {self.school} rule {ending}; the "
            f"boundary is {show(BOUNDARY.name)}."
        ]
        if self._saves_alpha:
            sentences.append("The last look has all of that rule's alpha, and the boundary spends beta.")
        elif self.boundary.moves_level:
            sentences.append("That rule's alpha is the whole study's, and the boundary sets each look's.")
        if self.futility:
            sentences.append(f"At an interim look it accepts for futility {show(FUTILITY)}.")
        return sentences

    @property
    def stop_on(self) -> School:
        return self.school

    def look_counts(self, n: Real) -> Whole:
        return self.schedule.counts(n)

    def size_at(self, look: Whole, n: Real) -> Real:
        return self.schedule.size_at(look, n)

    @property
    def looks_grow_with_n(self) -> bool:
        return self.schedule.grows_with_n

    def rules_at(self, look: Whole, rules: Rules) -> Rules:
        """The boundary moves the rule that stops the study, and no other."""
        full, planned = rules.analyst.model, rules.of(self.school)
        rules = rules.with_analyst(rules.analyst.at(self.size_at(look, full.n)))
        if not self.boundary.moves_level and not self.futility:
            return rules
        rule, bounds = rules.of(self.school), self._z_designs(planned).bounds_at(look)
        if self.boundary.moves_level:
            rule = rule.at_critical_z(bounds.critical)
        if self.futility:
            rule = rule.with_futility(bounds.futility)
        return rules.with_rule(self.school, rule)

    @property
    def plans_spending(self) -> bool:
        return self.boundary.moves_level

    def spent_at(self, look: Whole, rules: Rules) -> Real:
        """It is known for a test of the null value that stops when it rejects, or cannot reject early."""
        rule = rules.of(self.school)
        if rule.level() and rule.tests_sharp_null and (REJECT in self.stops_on or self._saves_alpha):
            return self._z_designs(rule).spent_at(look)
        return np.nan

    def _z_designs(self, rule: Rule) -> ZDesigns:
        level = rule.raw_level()
        return ZDesigns(
            schedule=self.schedule,
            boundary=self.boundary,
            futility=self.futility,
            n=rule.analyst.model.n,
            alpha=level.alpha,
            tails=level.tails,
            rejects_early=not self._saves_alpha,
        )

    def stopping_cuts(self, cuts: CutPoints) -> CutPoints:
        """The stopping rule's cuts, changed so that a study goes on just where they leave it undecided."""
        return cuts.only(self.stops_on)

    def has_exact_values(self, world: World) -> Flags:
        return world.has_exact_law and world.model.has_backward_kernel()

    def why_not_exact(self, world: World) -> str:
        if world.has_exact_law and (limit := world.model.backward_kernel_limit):
            return f"with `{self.name}`, `{world.model.name}` has them only if {limit}"
        return super().why_not_exact(world)

    def gives_exactly(self, measure: Measure) -> bool:
        return super().gives_exactly(measure) or measure.exact_from in EXACT_WITH_LOOKS

    def exact_tallies(self, question: ExactQuestion) -> Floats:
        cuts = question.cuts.of(self.school)
        assert cuts
        return sequential_tallies(question, self.school, self.stopping_cuts(cuts))

    def simulator(self, world: World, classifier: Classifier, key: bytes) -> Simulator:
        if world.model.draws_whole_studies:
            return WholeStudySimulator(world, classifier, key, self.school, self.stops_on)
        return SequentialSimulator(world, classifier, key, self.school, self.stops_on)


def read_stopping_school(reader: Reader, rules: Rules, default: School | None) -> School:
    """The school whose verdict ends a study. It must take part."""
    school = SCHOOLS[SCHOOLS.index(reader.word(STOP_ON, default))]
    rules.require_applied(reader, STOP_ON, school)
    return school


def read_endings(
    reader: Reader, rule: Rule, boundary: Boundary, futility: Futility | None
) -> tuple[int, ...]:
    """The verdicts that end a study. A choice is refused if all would stop at once, or none early."""
    word = reader.word(STOP_WHEN)
    if word == "decided" and not rule.gives(UNDECIDED):
        reader.fail(
            STOP_WHEN if reader.has(STOP_WHEN) else STOP_ON,
            f"`stop_when: decided` does not combine with the rule `{rule.name}`, which is never undecided, "
            "so every study would stop at its first look: write `stop_when: reject`, or choose another rule",
        )
    if word == "accept" and not rule.gives(ACCEPT) and not futility:
        remedy = "give `futility`, or choose" if rule.takes_futility else "choose"
        reader.fail(
            STOP_WHEN,
            f"`stop_when: accept` does not combine with the rule `{rule.name}`, which never accepts: "
            f"{remedy} another rule",
        )
    if word == "accept" and futility and boundary.moves_level and not futility.spends:
        reader.fail(
            BOUNDARY,
            f"`boundary: {boundary.name}` has nothing to share out under `stop_when: accept`, as only the "
            "last look can reject: remove one of them",
        )
    if word == "reject" and futility:
        reader.fail(
            STOP_WHEN,
            "`futility` stops a study by accepting, which `stop_when: reject` forbids: remove one of them",
        )
    return ENDINGS[word]


def _check_sizes(reader: Reader, schedule: Schedule, model: Model) -> None:
    counts = schedule.counts(model.n)
    reader.require(
        counts <= model.max_looks,
        Sequential.name,
        lambda at: (
            f"{at(floats(counts)):,.0f} looks are past the limit of {model.max_looks:,}: look less often"
        ),
    )
    smallest_group = np.minimum.reduce(np.broadcast_arrays(*model.at(schedule.size_at(0, model.n)).sizes))
    reader.require(
        (smallest_group >= model.least_size) | (counts == 1),
        Sequential.name,
        lambda at: (
            f"the first look needs at least {at(model.least_size):g} observations in each group: start later"
        ),
    )


def _check_early_steps(reader: Reader, schedule: Schedule, model: Model) -> None:
    """Refuse short steps between interim looks while the study is small, where their error is large.

    The step to the last look is let be: it is only one, and its length jumps about while `n` is solved for.
    """
    least_step, counts = model.least_exact_step, schedule.counts(model.n)
    if not np.any(least_step):
        return
    safe_size = EARLY_STEPS * least_step
    is_sound: Flags = True
    for look in range(EARLY_STEPS):  # so many steps that are not short reach the safe size
        size, next_size = schedule.size_at(look, model.n), schedule.size_at(look + 1, model.n)
        is_sound = is_sound & ((look + 2 >= counts) | (size >= safe_size) | (next_size - size >= least_step))
    reader.require(
        is_sound,
        Sequential.name,
        lambda at: (
            f"these `looks` come too early and too often for model `{model.name}`, whose error rates would "
            f"then depend on the actual design: put the first look at {at(safe_size):.0f} or later, or "
            f"leave at least {at(least_step):.0f} observations between looks"
        ),
    )


class LookBlock(NamedTuple):
    """Some neighbouring looks, which are drawn together."""

    first: int
    model: Model  # with a member for each of them
    steps: Floats  # [group, look]: the observations that each adds


def _look_slices(looks: int) -> Iterator[slice]:
    """Looks are drawn a few at a time: more of them later on, when studies stop more rarely."""
    start, length = 0, 1
    while start < looks:
        yield slice(start, min(start + length, looks))
        start += length
        length = 4 if start == 1 else min(max(start // 12 * 2, 8), 32)


def _require_memory(model: Model, before: Floats, after: Floats, x: Floats) -> None:
    """Studies whose data differ must differ in their state, or later looks would forget those data."""
    if np.array_equal(before, after) and np.ptp(x, axis=-1).any():
        raise InputError(
            f"model `{model.name}`: `advance` must update `state` in place, as `simlab.running_totals` "
            "does, since it is called again for later looks",
            "model",
        )


class SequentialSimulator(Simulator):
    """Draws the increments between looks, and only for the studies that are still running."""

    def __init__(
        self, world: World, classifier: Classifier, key: bytes, school: School, stops_on: tuple[int, ...]
    ) -> None:
        super().__init__(world, classifier, key)
        self.school, self.stops_on = school, stops_on
        self.chunk = min(self.chunk, MAX_CHUNK)
        # Only the sizes differ between looks. In the analyst's model, any swept key is an array too.
        at_looks = world.model.at(classifier.analyst.model.n)
        sizes = np.array(np.broadcast_arrays(*at_looks.sizes), float).reshape(len(at_looks.sizes), -1)
        steps = np.diff(sizes, prepend=0)
        self.blocks = [
            LookBlock(looks.start, at_looks.take(looks), steps[:, looks].copy())
            for looks in _look_slices(steps.shape[1])
        ]
        self.bounds: Floats | None = None  # [look, cut], for a model that finds the exits as it draws
        if (cuts := classifier.schools[school].cuts) and world.model.finds_exits(world.noise):
            self.bounds = cuts.only(stops_on).as_rows()

    def run(self, stream: Stream, theta: Distribution, with_theta: bool) -> Endings:
        model, noise = self.world.model, self.world.noise
        state = model.start(stream, theta, noise)
        drawn_theta, running = state[0], np.arange(stream.size)
        last_look, last_x = np.empty(stream.size, np.intp), np.empty((model.statistic_rows, stream.size))
        for block in self.blocks:
            looks = block.steps.shape[1]
            stops, x = self._advance(block, stream.fork(block.first, running), state)
            if block is self.blocks[-1]:  # every study ends at the last look
                stops = np.minimum(stops, looks - 1)
            x = x.reshape(model.statistic_rows, -1, running.size)
            running, state = sampling.tally.retire(
                stops, block.first, looks, x, running, state, last_look, last_x
            )
            if not running.size:
                break
        return Endings(drawn_theta, last_look, last_x[0] if model.statistic_rows == 1 else last_x)

    def _advance(self, block: LookBlock, stream: Stream, state: Floats) -> Exits:
        """Take the running studies through a block of looks, and find where each stops."""
        model, noise = block.model, self.world.noise
        if self.bounds is not None:
            bounds = self.bounds[block.first : block.first + block.steps.shape[1]]
            return model.advance_to_exits(stream, state, block.steps, bounds)
        before = state.copy() if block.first == 0 and not model.is_built_in() else None
        x = model.checked_advance(stream, state, block.steps, noise)
        if before is not None and len(self.blocks) > 1:
            _require_memory(model, before, state, x)
        return Exits(self.classifier.first_stop(self.school, self.stops_on, block.first, x), x)

    def paths(self, count: int) -> Paths:
        parts = []
        for truth, stream in strata(self.key, 0, count, self.chunk):
            study, look, x = self._follow(stream, self.world.theta(truth))
            parts.append(Paths(2 * stream.ids[study] + truth, look, x))
        replicate, look, x = (np.concatenate(columns, axis=-1) for columns in zip(*parts, strict=True))
        order = np.lexsort((look, replicate))
        return Paths(replicate[order], look[order], x[..., order])

    def _follow(self, stream: Stream, theta: Distribution) -> Paths:
        """The same studies as `run` draws, numbered within the stream, with every look that they reach."""
        model, noise = self.world.model, self.world.noise
        state, running = model.start(stream, theta, noise), np.arange(stream.size)
        parts = []
        for block in self.blocks:
            looks = block.steps.shape[1]
            x = block.model.checked_advance(stream.fork(block.first, running), state, block.steps, noise)
            stops = self.classifier.first_stop(self.school, self.stops_on, block.first, x)
            row, study = np.nonzero(np.arange(looks)[:, None] <= stops)
            reached = x.reshape(model.statistic_rows, looks, running.size)[:, row, study]
            parts.append(Paths(running[study], block.first + row, reached))
            goes_on = stops == looks
            running, state = running[goes_on], np.ascontiguousarray(state[:, goes_on])
            if not running.size:
                break
        study, look, x = (np.concatenate(columns, axis=-1) for columns in zip(*parts, strict=True))
        return Paths(study, look, x[0] if model.statistic_rows == 1 else x)

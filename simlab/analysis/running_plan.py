"""The rule by which a running study stops, applied at the sizes at which its looks fell."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from simlab.analysis.judgement import Judgement
from simlab.errors import InputError
from simlab.formatting import number
from simlab.keys.declaration import MAX_N, Domain, Key
from simlab.keys.reader import Reader
from simlab.keys.settings import Settings
from simlab.models.base import SIZE_RATIO, read_second_size
from simlab.numerics.arrays import Codes, Floats, Real, floats
from simlab.numerics.batch import ignore_fp_errors
from simlab.parts import Capability
from simlab.protocols import futility as futilities
from simlab.protocols import stopping_bounds
from simlab.protocols.boundaries import BOUNDARIES, BOUNDARY, Boundary, read_boundary
from simlab.protocols.futility import FUTILITY_KEYS, Futility, read_futility
from simlab.protocols.sequential import STOP_ON, STOP_WHEN, read_endings, read_stopping_school
from simlab.rules.base import Rule
from simlab.rules.choice import BAYESIAN
from simlab.spec.cells import unused_key_error, unused_keys
from simlab.verdicts import REJECT, VERDICTS, School

# Groups that differ by more than both of these were hardly meant to be equal.
CHANCE_IMBALANCE = 5.0  # in standard errors of an allocation by a fair coin
SLIGHT_IMBALANCE = 0.1  # the difference of the sizes over their sum

PLANNED_N = Key(
    "planned_n",
    Domain(1e-10, MAX_N, "a size above 0 and at most 1e12"),
    help="with --table: the rows are the cumulative looks of one study, which ends when `n` reaches this",
)
PLANNED_N2 = replace(
    PLANNED_N, name="planned_n2", help="the second group's planned size", default_text="`planned_n`"
)
STOPPING_SCHOOL = replace(STOP_ON, default_text="`frequentist`, unless a Bayesian rule is given")
ANYWHERE = [name for name, boundary in BOUNDARIES.items() if not boundary.needs_planned_looks]
PLAN_KEYS = (
    PLANNED_N,
    PLANNED_N2,
    STOPPING_SCHOOL,
    STOP_WHEN,
    BOUNDARY,
    *(key for boundary in BOUNDARIES.values() for key in boundary.keys),
    *FUTILITY_KEYS,
)
PLAN_NAMES = frozenset(key.name for key in PLAN_KEYS)


def refuse_plan(names: Collection[str]) -> None:
    """Refuse the keys of a running study where there is none."""
    for name in sorted(PLAN_NAMES.intersection(names), reverse=True):
        needs = "--table" if name == PLANNED_N.name else "--table and `planned_n`"
        message = f"`{name}` is for a running study, and needs {needs} (in Python, `simlab.evidence_table`)"
        raise InputError(message, name)


def refuse_scheduled_futility(names: Collection[str]) -> None:
    """Refuse the forms of futility that have a meaning only for looks that fall as planned."""
    for key in (futilities.BOUNDS, futilities.BETA):
        if key.name in names:
            raise InputError(f"`{key.name}` {_needs_schedule(f'`{futilities.Z.name}`')}", key.name)


def _needs_schedule(remedy: str) -> str:
    return f"needs the whole schedule of looks, and a running study's may fall anywhere: use {remedy}"


def split_plan(settings: Settings) -> tuple[Settings, Settings | None]:
    """The keys that judge each row; and those of a running study, if it is one."""
    of_plan = {name: value for name, value in settings.values.items() if name in PLAN_NAMES}
    if PLANNED_N.name not in of_plan:
        refuse_plan(of_plan)
        return settings, None
    of_rows = {name: value for name, value in settings.values.items() if name not in PLAN_NAMES}
    return replace(settings, values=of_rows), replace(settings, values=of_plan)


class Looks(NamedTuple):
    """The looks up to the one that stops the study, or all of them if it goes on."""

    verdicts: Codes
    columns: dict[str, Floats]  # the information and the bounds at each
    has_stopped: bool
    last_n: float

    @property
    def taken(self) -> int:
        return self.verdicts.size


@dataclass(frozen=True, kw_only=True)
class StudyPlan:
    """A design with no schedule of looks.

    Attributes
    ----------
    sizes
        The planned size of each group.
    rule
        The one that stops the study, with a member for each look in the table.
    stops_on
        Its verdicts that end the study.
    thresholds
        Its numeric keys, by the names of their columns.
    """

    sizes: tuple[float, ...]
    rule: Rule
    boundary: Boundary
    futility: Futility | None
    stops_on: tuple[int, ...]
    thresholds: dict[str, float]

    @classmethod
    def read(cls, settings: Settings, judgement: Judgement) -> Self:
        """Check the keys of the plan against the model and the rules that judge the looks."""
        reader, rules = Reader(settings), judgement.chosen
        model = rules.analyst.model
        model.require(reader, {Capability.LOOKS}, PLANNED_N.name, f"`{PLANNED_N.name}`")
        sizes = _read_sizes(reader, judgement)
        rule = rules.of(read_stopping_school(reader, rules, _default_school(reader, judgement)))
        if BOUNDARIES[word := reader.word(BOUNDARY)].needs_planned_looks:
            reader.fail(BOUNDARY, f"`boundary: {word}` {_needs_schedule('one of ' + ', '.join(ANYWHERE))}")
        boundary = read_boundary(reader, rule)
        futility = read_futility(reader, rule, boundary, looks=2)  # any number with an interim look
        if boundary.spends and reader.has(futilities.CONDITIONAL_POWER):  # it needs the last look's bound
            key, remedy = futilities.CONDITIONAL_POWER, f"`{futilities.Z.name}`"
            reader.fail(key, f"under a spending boundary `{key.name}` {_needs_schedule(remedy)}")
        stops_on = read_endings(reader, rule, boundary, futility)
        for name in unused_keys(settings, reader.parameters, reader.ignored):
            raise unused_key_error(name, settings, judgement.parameters | reader.parameters, reader.ignored)
        values = {key.column: judgement.value_for(rule, key) for key in rule.keys}
        thresholds = {name: value for name, value in values.items() if isinstance(value, float)}
        return cls(
            sizes=sizes,
            rule=rule,
            boundary=boundary,
            futility=futility,
            stops_on=stops_on,
            thresholds=thresholds,
        )

    @ignore_fp_errors
    def follow(self, x: Floats) -> Looks:
        """Judge each look's statistic in turn, until one stops the study.

        The first look that reaches the planned n, or the planned information, is the final one.
        """
        sizes = [np.broadcast_to(size, x.shape[-1]) for size in self.rule.analyst.model.sizes]
        shares = floats(_information(sizes) / _information(self.sizes))
        is_final = (sizes[0] >= self.sizes[0]) | (shares >= 1)
        planned = np.arange(np.argmax(is_final) + 1 if is_final.any() else is_final.size)
        rule, bounds = self._rule_at(self.rule.take(planned), shares[planned], bool(is_final.any()))
        verdicts = rule.judge(x[..., planned])
        stops = np.isin(verdicts, self.stops_on) | is_final[planned]
        taken = int(np.argmax(stops)) + 1 if stops.any() else stops.size
        columns = {name: values[:taken] for name, values in {"information": shares, **bounds}.items()}
        return Looks(verdicts[:taken], columns, bool(stops.any()), float(sizes[0][taken - 1]))

    def _rule_at(self, rule: Rule, shares: Floats, has_ended: bool) -> tuple[Rule, dict[str, Floats]]:
        """The rule at each look, and its bounds by the names of their columns."""
        if rule.level() is None:
            return rule, {name: np.full(shares.size, value) for name, value in self.thresholds.items()}
        # No bound depends on the later looks, so any look past the end stands in for those to come.
        fractions = shares if has_ended else np.append(shares, 2.0)
        level = rule.raw_level()
        alpha = float(np.ravel(level.alpha)[0])
        design = stopping_bounds.ZDesign(
            self.boundary, self.futility, alpha, level.tails, fractions.tobytes()
        )
        critical_z, futility_z = (bounds[: shares.size] for bounds in stopping_bounds.solve(design))
        if self.boundary.moves_level:
            rule = rule.at_critical_z(critical_z)
        nominal = rule.level()
        assert nominal
        columns = {"level": np.full(shares.size, nominal.alpha), "critical_z": critical_z}
        if (model := rule.analyst.model).reported_degrees():  # such a statistic is on another scale than z
            columns["critical_statistic"] = model.statistic(model.z_cuts(critical_z, "two-sided")[1])
        if self.futility:
            if np.any(futility_z >= critical_z):
                name = self.futility.key.name
                raise InputError(f"`{name}` reaches the critical z, so no study could go on: lower it", name)
            rule = rule.with_futility(futility_z)
            columns["futility_z"] = np.where(futility_z > -np.inf, futility_z, np.nan)
        if rule.tests_sharp_null and REJECT in self.stops_on:
            columns["spent"] = stopping_bounds.spent(design)
        return rule, columns

    @property
    def school(self) -> School:
        return self.rule.school

    def describe(self, what_the_rule_does: str) -> str:
        """The plan in words."""
        sizes = " and ".join(
            f"{name} = {number(size)}" for name, size in zip(("n", "n2"), self.sizes, strict=False)
        )
        ending = "decides" if len(self.stops_on) > 1 else f"{VERDICTS[self.stops_on[0]]}s"
        sentences = [
            f"The study is planned for {sizes}, and stops sooner once the {self.school} rule "
            f"`{self.rule.name}` {ending}. That rule {what_the_rule_does}."
        ]
        if self.boundary.moves_level:
            sentences.append(
                f"That alpha is the whole study's; `{self.boundary.name}` sets each look's level."
            )
        elif self.rule.level():
            sentences.append(
                "Each look has the whole of that alpha; a spending `boundary` would share it out."
            )
        if self.futility:
            sentences.append("At an interim look it accepts under `futility_z`.")
        return " ".join(sentences)


def _information(sizes: Sequence[Real]) -> Real:
    """One over the variance of a mean, or of a difference of means, where observations have variance 1."""
    return sizes[0] if len(sizes) == 1 else 1 / sum(1 / size for size in sizes)


def _read_sizes(reader: Reader, judgement: Judgement) -> tuple[float, ...]:
    """The planned size of each group. Groups that are plainly unequal are not taken to be planned alike."""
    model = judgement.chosen.analyst.model
    n = float(reader.number(replace(PLANNED_N, domain=model.size_key.domain)))
    if len(model.sizes) == 1:
        reader.ignore(PLANNED_N2, "a model with two groups")
        return (n,)
    if ratio := judgement.parameters.get(SIZE_RATIO.name):
        reader.ignore(PLANNED_N2, f"a column `n2` in place of `{SIZE_RATIO.name}`")
        return n, float(read_second_size(Reader(Settings({SIZE_RATIO.name: ratio.value})), PLANNED_N2, n))
    first, second = np.broadcast_arrays(*map(np.ravel, model.sizes))
    total = first + second
    is_unequal = abs(first - second) > np.maximum(CHANCE_IMBALANCE * np.sqrt(total), SLIGHT_IMBALANCE * total)
    if is_unequal.any() and not reader.has(PLANNED_N2):
        look = np.argmax(is_unequal)
        reader.fail(
            PLANNED_N2,
            f"look {look + 1} has groups of {number(first[look])} and {number(second[look])}, and "
            "`planned_n` counts the first group alone: give `planned_n2` too",
        )
    return n, float(reader.number(replace(PLANNED_N2, domain=model.size_key.domain), n))


def _default_school(reader: Reader, judgement: Judgement) -> School:
    """The frequentist. Whoever has set a Bayesian rule may mean to stop by it, and so is asked."""
    bayesian = judgement.chosen.bayesian
    own_keys = [key for key in bayesian.keys if key not in judgement.chosen.frequentist.keys]
    is_set = any(judgement.settings.has(key.name) for key in (BAYESIAN, *own_keys))
    if is_set and bayesian.is_applied and not reader.has(STOP_ON):
        reader.fail(
            STOP_ON, "`stop_on` is missing: say whose verdict ends the study, frequentist or bayesian"
        )
    return "frequentist"

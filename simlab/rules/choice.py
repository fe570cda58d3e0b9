"""Choosing each school's rule, and refusing one that does not suit the model or the prior."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from simlab.keys.declaration import Choices, Key
from simlab.keys.reader import Reader
from simlab.models.base import Model
from simlab.numerics.batch import Batch
from simlab.rules import RULES
from simlab.rules.analyst import VALIDITY, Analyst
from simlab.rules.base import Rule
from simlab.rules.bayes_factor import BayesFactor
from simlab.rules.conflict import PriorConflict
from simlab.rules.no_rule import NoRule
from simlab.rules.p_value import PValue
from simlab.rules.posterior import Posterior
from simlab.verdicts import SCHOOLS, School


@dataclass(frozen=True)
class _NamesOfSchool(Collection[str]):
    """The names of one school's rules, with those that are registered later."""

    school: School

    def __iter__(self) -> Iterator[str]:
        return (name for name, rule in RULES.items() if rule.school == self.school)

    def __contains__(self, name: object) -> bool:
        return name in RULES and RULES[str(name)].school == self.school

    def __len__(self) -> int:
        return len(list(iter(self)))


FREQUENTIST = Key(
    "frequentist", Choices(_NamesOfSchool("frequentist")), PValue.name, "the frequentist's rule"
)
BAYESIAN = Key(
    "bayesian",
    Choices(_NamesOfSchool("bayesian")),
    help="the Bayesian's rule; `none` leaves that school out, and its columns null",
    default_text=f"`{Posterior.name}`; `{NoRule.name}` if there is no prior",
)


@dataclass(frozen=True)
class Rules(Batch):
    """The rule of each school, and any check of the prior. All have the same analyst."""

    frequentist: Rule
    bayesian: Rule
    conflict: Rule | None = None

    @classmethod
    def none(cls, analyst: Analyst) -> Rules:
        """For cells that reach no verdicts."""
        return cls(NoRule(analyst=analyst), NoRule(analyst=analyst))

    @property
    def analyst(self) -> Analyst:
        return self.frequentist.analyst

    def of(self, school: School) -> Rule:
        return self.frequentist if school == "frequentist" else self.bayesian

    def require_applied(self, reader: Reader, key: Key, school: School) -> None:
        """Refuse a key that names a school which takes no part."""
        rule, model = self.of(school), self.analyst.model
        if not model.serves(school):
            reader.fail(key, f"`{key.name}: {school}` needs {model.evidence_needed_by(school)}")
        if not rule.is_applied:
            reader.fail(key, f"`{key.name}: {school}` needs a `prior`, and a rule other than `{rule.name}`")

    def with_rule(self, school: School, rule: Rule) -> Rules:
        return self.replace(**{school: rule})

    def without(self, school: School) -> Rules:
        """The same with one school left out, which saves finding its cut points."""
        return self.with_rule(school, NoRule(analyst=self.analyst))

    def with_analyst(self, analyst: Analyst) -> Rules:
        conflict = self.conflict.replace(analyst=analyst) if self.conflict else None
        return Rules(
            self.frequentist.replace(analyst=analyst), self.bayesian.replace(analyst=analyst), conflict
        )


def choose_bayesian(reader: Reader, model: Model, by_threshold: bool = False) -> type[Rule]:
    """The Bayesian's rule. With `by_threshold`, whoever sets a Bayes factor's threshold means that rule."""
    if not model.serves("bayesian"):
        return _left_out(reader, model, "bayesian")
    default: type[Rule] = Posterior if reader.has("prior") or model.has_default_prior() else NoRule
    if by_threshold and any(map(reader.has, BayesFactor.keys)):
        default = BayesFactor
    return RULES[reader.word(BAYESIAN, default.name)]


def choose_frequentist(reader: Reader, model: Model) -> type[Rule]:
    """The frequentist's rule. One that the model cannot serve is refused before any prior is asked for."""
    if not model.serves("frequentist"):
        return _left_out(reader, model, "frequentist")
    rule = RULES[reader.word(FREQUENTIST)]
    model.require(reader, rule.needs, rule.school, f"the rule `{rule.name}`")
    return rule


def _left_out(reader: Reader, model: Model, school: School) -> type[Rule]:
    """The stand-in for a school whose evidence the model lacks. That school's rules are refused."""
    key = FREQUENTIST if school == "frequentist" else BAYESIAN
    if reader.has(key) and not reader.settings.says(key.name, NoRule.name):
        reader.fail(key, f"the rule `{reader.word(key)}` needs {model.evidence_needed_by(school)}")
    reader.show(key, NoRule.name)
    return NoRule


def read_rules(reader: Reader, analyst: Analyst, bayesian: type[Rule]) -> Rules:
    """Both schools' rules, with their thresholds."""
    chosen = choose_frequentist(reader, analyst.model), bayesian
    if not chosen[0].verdicts and not bayesian.verdicts:
        needed = analyst.model.evidence_needed_by("frequentist")
        reader.fail(
            BAYESIAN, f"`bayesian: {bayesian.name}` leaves no rule at all: a frequentist needs {needed}"
        )
    for rule in chosen:
        analyst.model.require(reader, rule.needs, rule.school, f"the rule `{rule.name}`")
        if rule.divides_prior and not analyst.whole_prior.has_spread:
            message = f"the rule `{rule.name}` does not combine with a `{analyst.whole_prior.family}` prior"
            reader.fail(rule.school, f"{message}: give one with a spread of theta")
    _require_shared_keys(reader, *chosen)
    rules = Rules(chosen[0].read(reader, analyst), chosen[1].read(reader, analyst))
    for school in SCHOOLS:
        if not analyst.model.serves(school):
            _ignore_keys_of(reader, school, rules)
    return rules


def _ignore_keys_of(reader: Reader, school: School, rules: Rules) -> None:
    """Say why the keys of a school whose evidence the model lacks have no effect."""
    keys = [key for rule in RULES.values() if rule.school == school for key in rule.keys]
    in_use = {key.name for key in (*rules.frequentist.keys, *rules.bayesian.keys)}
    for key in [*keys, VALIDITY] if school == "frequentist" else keys:
        if key.name not in in_use:
            reader.ignore(key, rules.analyst.model.evidence_needed_by(school))


def _require_shared_keys(reader: Reader, frequentist: type[Rule], bayesian: type[Rule]) -> None:
    """A key has one value in a cell, so two rules cannot each take a default of their own for it."""
    defaults = {key.name: key.default for key in frequentist.keys}
    for key in bayesian.keys:
        if defaults.get(key.name, key.default) != key.default and not reader.has(key):
            reader.fail(key, f"the two rules have different defaults for `{key.name}`: give it a value")


def with_conflict_check(reader: Reader, rules: Rules) -> Rules:
    """The rules, and the check of the prior against the data."""
    return rules.replace(conflict=PriorConflict.read(reader, rules.analyst))


def read_every_rule(reader: Reader, chosen: Rules) -> dict[str, Rule]:
    """The chosen rules, and each other that can judge the same data with no further keys."""
    analyst, found = chosen.analyst, {}
    for name, rule in RULES.items():
        own = chosen.of(rule.school)
        suits = all(map(analyst.model.can, rule.needs)) and (
            analyst.whole_prior.has_spread or not rule.divides_prior
        )
        if name == own.name and own.is_applied:
            found[name] = own
        elif own.is_applied and suits and rule.is_shown_unasked(reader):
            found[name] = _read_beside(reader, rule, own)
    return found


def _read_beside(reader: Reader, rule: type[Rule], chosen: Rule) -> Rule:
    """A key that means something else to the chosen rule is not borrowed: this one takes its default."""
    taken = {key.name for key in chosen.keys if key not in rule.keys} & {key.name for key in rule.keys}
    if not taken:
        return rule.read(reader, chosen.analyst)
    values = {name: value for name, value in reader.settings.values.items() if name not in taken}
    return rule.read(Reader(replace(reader.settings, values=values)), chosen.analyst)

"""What `evidence` reads from its keys: the data, the analyst, and every rule that can judge them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from simlab.analysis.published import in_own_keys
from simlab.analysis.rows import Rows
from simlab.errors import Caution
from simlab.keys.declaration import REAL, Choices, Key
from simlab.keys.parameters import Parameters
from simlab.keys.reader import Reader
from simlab.keys.settings import Settings, Value
from simlab.models.base import Model
from simlab.models.observation import Observation
from simlab.numerics.arrays import Floats, Mask, Real
from simlab.numerics.batch import ignore_fp_errors
from simlab.protocols.best_of import CORRECTION, STUDIES
from simlab.protocols.rejection import read_observation
from simlab.rules.analyst import ASSUMED_LAMBDA, LAMBDA, Analyst, read_analyst, read_lambda_as_belief
from simlab.rules.base import Rule
from simlab.rules.choice import Rules, choose_bayesian, choose_frequentist, read_every_rule, read_rules
from simlab.rules.levels import read_alpha
from simlab.spec.cells import unused_key_error, unused_keys
from simlab.spec.design import MODEL, choose_model

MAX_STATISTIC = 1e50

# For data in hand the number of tests matters only through a correction, so there is always one.
TESTS = replace(
    STUDIES,
    help="how many tests were tried; p-values, the frequentist's verdicts and intervals allow for them",
)
TESTS_CORRECTION = replace(
    CORRECTION,
    domain=Choices(("bonferroni", "sidak")),
    default="bonferroni",
    help="how they allow for `best_of` tests; `sidak` assumes that the tests are independent",
)
REPORTED_DF = Key("df", REAL, help="the degrees of freedom of a t")
SELECTION_KEYS = (TESTS, TESTS_CORRECTION)


@dataclass(frozen=True)
class Judgement:
    """Some sets of data, one for each complete row, with all that is needed to judge them.

    Attributes
    ----------
    settings, parameters
        The values that were given, and those that were read, defaults included.
    chosen
        The rule of each school.
    rules
        By name: the chosen rules, and each other that needs no further keys.
    alpha
        The chance that the confidence interval of any of the `best_of` tests misses.
    observation, x
        The data as they were given, and as the model's statistic.
    assumptions
        What was taken for granted in reading a published result.
    """

    settings: Settings
    parameters: Parameters
    chosen: Rules
    rules: dict[str, Rule]
    alpha: Real
    observation: Observation
    x: Floats
    assumptions: tuple[str, ...]

    @classmethod
    @ignore_fp_errors
    def read(cls, settings: Settings) -> Self:
        """Check every key, and refuse any that has no effect."""
        settings, published, assumptions = in_own_keys(settings)
        reader = Reader(settings)
        chosen = _read_chosen_rules(reader, choose_model(reader).read(reader))
        of_chosen_rules = dict(reader.parameters)  # other rules may have other defaults for the same names
        rules = read_every_rule(reader, chosen)
        alpha = read_alpha(reader, chosen.analyst)
        observation = read_observation(reader, chosen.analyst, "")
        x = observation.x + np.zeros(settings.size)
        if settings.observations is None:  # the results of a user's analysis are in no known units
            message = "the data are too many standard errors from H0: check their units"
            reader.require(np.all(np.abs(np.atleast_2d(x)) < MAX_STATISTIC, axis=0), observation.key, message)
        _check_reported_df(reader, chosen.analyst.model)
        for name in unused_keys(settings, reader.parameters, reader.ignored):
            raise unused_key_error(name, settings, reader.parameters, reader.ignored)
        parameters = reader.parameters | of_chosen_rules | published
        return cls(settings, parameters, chosen, rules, alpha, observation, x, assumptions)

    @property
    def interval_alpha(self) -> Real:
        """What each confidence interval leaves out: `alpha`, corrected for the number of tests."""
        return self.chosen.analyst.replace(validity=1.0).raw_level(self.alpha)

    @cached_property
    @ignore_fp_errors
    def gaps(self) -> dict[str, Mask]:
        """The sets of data for which a rule has no meaning, by the name of each rule that has any."""
        applies = {name: np.asarray(rule.applies()) for name, rule in self.rules.items()}
        size = self.settings.size
        return {name: ~np.broadcast_to(where, size) for name, where in applies.items() if not where.all()}

    def value_for(self, rule: Rule, key: Key) -> Value | None:
        """The value of one of a rule's keys; None if it was not read.

        Where another rule declares the same name in its own way, the rule's own field has the value.
        """
        parameter = self.parameters.get(key.name)
        if parameter and parameter.key == key:
            return parameter.value
        return getattr(rule, key.column, key.default)

    def cautions(self, rows: Rows) -> list[Caution]:
        """Those of the model and the rules, and one for each rule that has no meaning in some of the rows."""
        of_model = list(self.assumptions)
        if self.settings.observations is None:  # those of a plugin are about its simulated studies
            of_model += self.chosen.analyst.model.cautions()
        cautions = [Caution(text, MODEL.name) for text in of_model]
        cautions += self._open_choices(rows)
        for name, rule in self.rules.items():
            cautions += [Caution(text, rule.school) for text in rule.cautions()]
            if name not in self.gaps:
                continue
            positions = rows.complete[self.gaps[name]]
            key, reason = rule.why_not()
            if rows.shape:
                text = f"Rows with no verdict from the rule `{name}`: {rows.listed(positions)} ({reason})."
                cautions.append(Caution(text, key, int(positions[0])))
            else:
                cautions.append(Caution(f"The rule `{name}` gives no verdict: {reason}.", key))
        return cautions

    @ignore_fp_errors
    def _open_choices(self, rows: Rows) -> list[Caution]:
        """Name the rows for which a default would mislead. For a single study, ask for the key."""
        choice = self.observation.open_choice
        if not choice or not np.any(matters := choice.matters()):
            return []
        if not rows.shape:
            self.settings.fail(choice.key.name, choice.question())
        positions = rows.complete[np.broadcast_to(matters, self.settings.size)]
        return [
            Caution(choice.caution.format(rows=rows.listed(positions)), choice.key.name, int(positions[0]))
        ]


def _read_chosen_rules(reader: Reader, model: Model) -> Rules:
    """Each school's rule. One is refused only if it applies nowhere: among many rows, one fails alone."""
    bayesian = choose_bayesian(reader, model, by_threshold=True)
    is_applied = bool(bayesian.verdicts)
    analyst = read_analyst(reader, model, is_applied or choose_frequentist(reader, model).uses_prior)
    analyst = _with_belief(reader, analyst.replace(has_prior=is_applied))
    chosen = read_rules(reader, _with_selection(reader, analyst), bayesian)
    for rule in (chosen.frequentist, chosen.bayesian):
        reader.require(np.any(rule.applies()), *rule.why_not())
    return chosen


def _check_reported_df(reader: Reader, model: Model) -> None:
    """Papers print a t with its degrees of freedom. They add nothing to the sizes, but must fit them."""
    if REPORTED_DF.name in reader.parameters or not reader.has(REPORTED_DF):
        return
    if (expected := model.degrees_of_t()) is None:
        reader.ignore(REPORTED_DF, "a t test whose degrees of freedom follow from the sample size alone")
        return
    given = reader.number(REPORTED_DF)
    reader.require(
        np.asarray(given == expected),
        REPORTED_DF,
        lambda at: (
            f"`df` is {at(given):.12g}, but the sample size gives {at(expected):.12g}: correct one of them, "
            "or leave `df` out"
        ),
    )


def _with_selection(reader: Reader, analyst: Analyst) -> Analyst:
    """The analyst who allows for the other tests that were tried."""
    if not reader.has(TESTS):
        reader.ignore(TESTS_CORRECTION, f"`{TESTS.name}`, the number of tests")
        return analyst
    return analyst.replace(tests=reader.number(TESTS), correction=reader.word(TESTS_CORRECTION))


def _with_belief(reader: Reader, analyst: Analyst) -> Analyst:
    """The analyst with P(H0), which has no use without a prior."""
    if analyst.has_prior:
        return analyst.replace(assumed_lambda=read_lambda_as_belief(reader))
    for key in (LAMBDA, ASSUMED_LAMBDA):
        reader.ignore(key, "a `prior` and a Bayesian rule")
    return analyst

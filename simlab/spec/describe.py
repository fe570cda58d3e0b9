"""The world and the analyst in words, so that a mistyped experiment is seen before it is believed."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from simlab.distributions.reading import PRIOR
from simlab.formatting import number
from simlab.keys.declaration import Key
from simlab.protocols.boundaries import SPENDS_MORE
from simlab.protocols.decision import DECISION
from simlab.rules.analyst import ASSUMED_LAMBDA, LAMBDA, VALIDITY
from simlab.spec.cells import CellBatch
from simlab.spec.design import EFFECT, FROM_PRIOR, NULL_EFFECT
from simlab.spec.experiment import Experiment
from simlab.spec.lifts import lift_column
from simlab.verdicts import SCHOOLS, School

MAX_BATCHES, MAX_DESCRIBED, MAX_LISTED = 200, 6, 4
PEOPLE = {"frequentist": "frequentist", "bayesian": "Bayesian"}


class Description(NamedTuple):
    """The distinct worlds and analysts of an experiment, up to a few of each."""

    world: list[str]
    analyst: list[str]


def describe(experiment: Experiment) -> Description:
    writers = [_Writer(batch) for batch in experiment.batches[:MAX_BATCHES]]
    return Description(
        _few([writer.world() for writer in writers]), _few([writer.analyst() for writer in writers])
    )


def describe_cell(cell: CellBatch) -> str:
    """One cell as it is run: with any solved values in place, and without a rule that decides nothing."""
    writer = _Writer(cell, is_solved=True)
    decision = cell.parameters.get(DECISION.name)
    schools = [school for school in SCHOOLS if not decision or decision.value == school]
    return f"{writer.world()} {writer.analyst(schools)}"


def _few(texts: list[str]) -> list[str]:
    distinct = list(dict.fromkeys(texts))
    more = ["And more; the summary has every cell's parameters."] if len(distinct) > MAX_DESCRIBED else []
    return distinct[:MAX_DESCRIBED] + more


def _gloss(key: Key) -> str:
    """The first clause of a key's help; nothing if that speaks of other keys, or lists choices."""
    clause = re.split("[;:]", key.help)[0]
    return "" if "`" in clause else clause


class _Writer:
    """Puts one batch in words. Each part words itself, and is given `show` for the values of its keys."""

    def __init__(self, cells: CellBatch, is_solved: bool = False) -> None:
        self.solving = () if is_solved else cells.settings.solving
        self.settings, self.parameters, self.design = cells.settings, cells.parameters, cells.design
        self.ignored = cells.ignored

    def show(self, name: str) -> str:
        """A key's values in the batch; or, for a parent, the values of the keys nested in it."""
        if name not in self.parameters:
            return self._nested(name)
        key, value, _, _ = self.parameters[name]
        if self._is_solved(key):
            return "[solved for]"
        if isinstance(value, str):
            return value
        values = np.unique(value)
        if values.size > MAX_LISTED:
            return f"{number(values[0])} to {number(values[-1])} ({values.size:,} values)"
        *others, last = map(number, values)
        return f"{', '.join(others)} or {last}" if others else last

    def _is_solved(self, key: Key) -> bool:
        """A key that is left out is solved for too, if its default is the solved key."""
        return any(
            key.name == solved or (key.default_text == f"`{solved}`" and key.name not in self.settings.values)
            for solved in self.solving
        )

    def _nested(self, parent: str) -> str:
        family = f"{parent}.family"
        names = [name for name in self.parameters if name.startswith(parent + ".") and name != family]
        parts = ", ".join(f"{name.removeprefix(parent + '.')} {self.show(name)}" for name in names)
        return f"{self.show(family) if family in self.parameters else ''}({parts})"

    def _effect(self, key: Key) -> str:
        if (lift := lift_column(key).name) in self.parameters and not self._is_solved(key):
            return f"{self.show(key.name)}, which multiplies by 1 + {self.show(lift)}"
        if f"{key.name}.family" not in self.parameters:
            return self.show(key.name)
        is_prior = self.show(f"{key.name}.family") == FROM_PRIOR
        return "drawn from the analyst's prior" if is_prior else f"drawn from {self._nested(key.name)}"

    def _model(self) -> str:
        """The model, and each of its keys with what it means."""
        model = self.design.world.model
        meanings = {key.name: _gloss(key) for key in model.keys} | {model.size_key.name: model.size_name}
        settings = [
            f"{name} = {self.show(name)}" + (f" ({meanings[name]})" if meanings[name] else "")
            for name in dict.fromkeys([model.size_key.name, *meanings])
            if name in self.parameters.keys() - self.ignored
        ]
        listed = " and ".join(filter(None, [", ".join(settings[:-1]), *settings[-1:]]))
        return f"The study uses the {model.name} model" + (f", with {listed}." if listed else ".")

    def world(self) -> str:
        model = self.design.world.model
        sentences = [self._model()]
        if EFFECT.name in self.parameters:
            sentences.append(
                f"H0 is true with probability {self.show(LAMBDA.name)}, and the effect on "
                f"{model.theta_name} is "
                f"then {self._effect(NULL_EFFECT)}; otherwise it is {self._effect(EFFECT)}."
            )
        sentences += [*model.describe_world(), *model.approximations()]
        if noise := self.design.world.noise:
            sentences += noise.describe(self.show("noise"))
        sentences += self.design.protocol.describe(self.show)
        if self.design.protocol.plans_spending and not np.all(model.spends_as_z()):
            sentences.append(SPENDS_MORE)
        return " ".join(sentences)

    def analyst(self, schools: Sequence[School] = SCHOOLS) -> str:
        analyst, rules, beliefs = self.design.analyst, self.design.rules, []
        if PRIOR.family.name in self.parameters:
            beliefs.append(f"under H1 the prior on {analyst.model.theta_name} is {self.show(PRIOR.parent)}")
        elif analyst.has_prior:
            beliefs.append("the prior is the model's own")
        if ASSUMED_LAMBDA.name not in self.ignored:
            beliefs.append(f"P(H0) is taken as {self.show(ASSUMED_LAMBDA.name)}")
        side = analyst.alternative if analyst.tails == 2 else f"one-sided ({analyst.alternative})"
        beliefs.append(f"the test is {side if analyst.model.has_sides else 'of effects in any direction'}.")
        opening = "; ".join(beliefs)
        sentences = [opening[0].upper() + opening[1:]]
        if self.design.protocol.reaches_verdicts:
            for school in schools:
                sentences.append(f"The {PEOPLE[school]} {rules.of(school).describe(self.show)}.")
                if self.design.protocol.plans_spending and school == self.design.protocol.stop_on:
                    sentences.append("At each look the boundary's own level takes the place of that alpha.")
        if np.any(analyst.validity < 1):
            sentences.append(f"The frequentist's p-values are divided by {self.show(VALIDITY.name)}.")
        return " ".join(sentences)

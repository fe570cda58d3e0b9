"""Whose verdict is acted on, and the measures of that rule which a cell gets without asking."""

from collections.abc import Sequence

from simlab.keys.declaration import Choices, Key
from simlab.keys.reader import Reader
from simlab.measures import FURTHER_MEASURES
from simlab.measures.base import Measure
from simlab.measures.protocol_measures import MEAN_SIZE
from simlab.parts import Capability
from simlab.rules.analyst import Analyst
from simlab.rules.choice import Rules
from simlab.verdicts import SCHOOLS, School

DECISION = Key(
    "decision",
    Choices(SCHOOLS),
    help="whose verdict is acted on; the experiment is then a comparison of those rules",
    default_text="none",
    simulation_only=True,
)
COMPARED = ("false_ship_rate", "missed_win_rate", "mean_gain")  # beside the measures that all cells have


def read_decision(reader: Reader, rules: Rules) -> School | None:
    """The school that decides; None if the experiment is no comparison."""
    if not reader.has(DECISION):
        return None
    rules.analyst.model.require(reader, [Capability.SIDES], DECISION.name, "`decision`, which ships gains,")
    school = SCHOOLS[SCHOOLS.index(reader.word(DECISION))]
    rules.require_applied(reader, DECISION, school)
    return school


def with_own_measures(
    wanted: Sequence[Measure], decision: School | None, stop_on: School | None, analyst: Analyst
) -> list[Measure]:
    """The further measures that were asked for, and those of the rule that decides or stops the study.

    A rule that stops the study has its own version of each measure that was asked for. Those of
    shipping are left out where nothing tells the side of a rejection.
    """
    names = {measure.name for measure in wanted}
    if stop_on:
        names |= {_own_name(name, stop_on) for name in names}
    if decision and (analyst.model.has_estimate or analyst.tails == 1):
        names |= {_own_name(name, decision) for name in COMPARED}
    further = [measure for name, measure in FURTHER_MEASURES.items() if name in names]
    return [MEAN_SIZE, *further] if decision and stop_on else further


def _own_name(measure: str, school: School) -> str:
    return f"bayes_{measure}" if school == "bayesian" else measure

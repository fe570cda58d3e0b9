"""A running study: the rows of a table are its looks so far, judged by the rule that was designed."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simlab.analysis import running_rows, table_reading
from simlab.analysis.judgement import Judgement
from simlab.analysis.running_plan import Looks, StudyPlan
from simlab.analysis.running_rows import Place
from simlab.analysis.table_columns import VERDICT_COLUMNS, Column, fill
from simlab.analysis.table_judging import Outcomes
from simlab.analysis.wording import prior_in_words, rule_in_words
from simlab.errors import InputError
from simlab.keys.reader import Reader
from simlab.keys.settings import Settings
from simlab.models.base import Model
from simlab.numerics.arrays import Integers
from simlab.parts import Capability
from simlab.protocols.boundaries import SPENDS_MORE
from simlab.protocols.sequential import STOP_ON
from simlab.rules.choice import choose_frequentist
from simlab.spec.design import MODEL, choose_model
from simlab.verdicts import VERDICTS

LOOK, DECISION, ALWAYS_VALID_P = "look", "decision", "always_valid_p"
GO_ON, STOP, AFTER_THE_STOP = "go on", "stop", "after the stop"


class Course(NamedTuple):
    """How a study has gone so far."""

    plan: StudyPlan
    looks: Looks  # up to the one that stops it
    rows: Integers  # of every look in the table, with those after the stop
    design: str


def judge_looks(
    columns: Mapping[str, table_reading.KeyColumn],
    shared: Settings,
    of_plan: Settings,
    outcomes: Outcomes,
    place: Place,
) -> Course:
    """Fill `outcomes` with each look's results, its bounds and its decision.

    Parameters
    ----------
    columns, shared
        The keys that have a column, and those that were given for all rows.
    of_plan
        The keys that say when the study stops.
    outcomes
        In which any rows with unreadable cells have been refused.
    place
        Where each row is in its file.
    """
    _require_sound_rows(outcomes, np.arange(outcomes.size), place)
    rows = _find_looks(columns, shared, of_plan, outcomes, place)
    of_looks = {key: column.take(rows) for key, column in columns.items()}
    batch, *others = table_reading.batches(of_looks, shared, rows.size)
    for part in (batch, *others):
        assert part.rows is not None
        outcomes.judge(replace(part, rows=rows[part.rows]))
    _require_sound_rows(outcomes, rows, place)
    if others:
        row = int(rows[max(part.rows[0] for part in (batch, *others) if part.rows is not None)])
        message = "this look leaves other cells blank than the first: fill the same columns at every look"
        raise InputError(message, row=row, origin=place(row))

    judgement = Judgement.read(batch)
    _require_one_published_design(batch, judgement, rows, place)
    plan = StudyPlan.read(of_plan, judgement)
    course = Course(plan, plan.follow(judgement.x), rows, _design_in_words(plan, judgement))
    _record(course, outcomes)
    return course


def _find_looks(
    columns: Mapping[str, table_reading.KeyColumn],
    shared: Settings,
    of_plan: Settings,
    outcomes: Outcomes,
    place: Place,
) -> Integers:
    """The rows that are looks, once the table is known to be one study's. Other rows get their reason."""
    of_model = {MODEL.name: columns[MODEL.name]} if MODEL.name in columns else {}
    running_rows.require_one_design(of_model, place)
    model = choose_model(Reader(next(table_reading.batches(of_model, shared, outcomes.size))))
    totals = running_rows.read_totals(model, columns, shared)
    growing = {key.name for key in (*totals.sizes, *totals.data)}
    running_rows.require_one_design({key: columns[key] for key in columns if key not in growing}, place)
    for reason, holds in running_rows.rows_that_are_no_looks(totals).items():
        outcomes.refuse(np.flatnonzero(holds), reason)
    running_rows.require_cumulative(totals, outcomes.is_ok, place)
    if outcomes.is_ok.any() and Reader(of_plan).word(STOP_ON, "frequentist") == "frequentist":
        _pass_over_early_rows(model, columns, shared, outcomes)
    if not outcomes.is_ok.any():
        raise InputError("no row has enough observations for the test yet: go on", "n")
    return np.flatnonzero(outcomes.is_ok)


def _pass_over_early_rows(
    model: type[Model], columns: Mapping[str, table_reading.KeyColumn], shared: Settings, outcomes: Outcomes
) -> None:
    """A rule that rests on a martingale starts to look at the sizes from which its level holds."""
    rows = np.flatnonzero(outcomes.is_ok)
    of_rows = {key: column.take(rows) for key, column in columns.items()}
    for batch in table_reading.batches(of_rows, shared, rows.size):
        assert batch.rows is not None
        reader = Reader(batch)
        with suppress(InputError):  # it is raised again, with its line, when the rows are judged
            test = model.read(reader)
            if Capability.MARTINGALE in choose_frequentist(reader, test).needs:
                is_early = ~np.broadcast_to(test.has_martingale_sizes(), batch.size)
                reason = f"{running_rows.TOO_EARLY}, which needs {test.martingale_sizes}"
                outcomes.refuse(rows[batch.rows[is_early]], reason)


def _require_sound_rows(outcomes: Outcomes, rows: Integers, place: Place) -> None:
    """A bad look cannot be passed over, as the study may have stopped there."""
    bad_rows = rows[~outcomes.is_ok[rows]]
    if bad_rows.size:
        row = int(bad_rows[0])
        advice = ". Each look counts towards the next: correct this row, or remove it if it was no look"
        reason = str(outcomes.status[row]) + (advice if bad_rows.size < rows.size else "")
        raise InputError(reason, row=row, origin=place(row))


def _require_one_published_design(
    typed: Settings, judgement: Judgement, rows: Integers, place: Place
) -> None:
    """Degrees of freedom imply the model's keys. Those must stay put, and `n` must be what is planned."""
    model, implied = judgement.chosen.analyst.model, judgement.settings.values
    if np.any(implied[model.size_key.name] != typed.values[model.size_key.name]):
        raise InputError(
            "with `planned_n`, both it and `n` are the size of one group, and not the total", "n"
        )
    for key in model.keys:
        values = np.ravel(np.asarray(implied.get(key.name, 0)))
        if key.kind != "size" and (differs := values != values[0]).any():
            row = int(rows[np.argmax(differs)])
            message = f"these degrees of freedom imply another `{key.name}` than those of the first look"
            raise InputError(message, key.name, row, place(row))


def _design_in_words(plan: StudyPlan, judgement: Judgement) -> str:
    analyst = judgement.chosen.analyst
    side = f", {analyst.alternative}" if analyst.model.has_sides else ""
    text = f"The test is {analyst.model.name}{side}. "
    if plan.school == "bayesian" or plan.rule.uses_prior:
        text += f"The prior under H1 is {prior_in_words(analyst)}. "
    text += plan.describe(rule_in_words(judgement, plan.rule))
    if plan.boundary.moves_level and not np.all(analyst.model.spends_as_z()):
        text += f" {SPENDS_MORE}"
    return text


def _record(course: Course, outcomes: Outcomes) -> None:
    """Add the columns of a running study. Rows after the stop keep their numbers, and have no verdicts."""
    looks, rows, results = course.looks, course.rows, outcomes.results
    judged, later = rows[: looks.taken], rows[looks.taken :]
    if ALWAYS_VALID_P in results:
        results[ALWAYS_VALID_P][rows] = np.fmin.accumulate(results[ALWAYS_VALID_P][rows])
    results[VERDICT_COLUMNS[course.plan.school]][judged] = np.array(VERDICTS)[looks.verdicts].tolist()
    for name in VERDICT_COLUMNS.values():
        results[name][later] = None

    decisions: Column = np.full(rows.size, AFTER_THE_STOP, object)
    decisions[: looks.taken] = GO_ON
    if looks.has_stopped:
        decisions[looks.taken - 1] = STOP
    fill(results, outcomes.size, rows, {LOOK: np.arange(1, rows.size + 1).astype(object)})
    bounds: dict[str, Column] = {
        name: values for name, values in looks.columns.items() if name not in outcomes.in_columns
    }
    fill(results, outcomes.size, judged, bounds)
    fill(results, outcomes.size, rows, {DECISION: decisions})

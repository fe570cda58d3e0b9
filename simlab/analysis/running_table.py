"""The table of a running study's looks, and its wording."""

from __future__ import annotations

from collections.abc import Sequence

from simlab.analysis import table_wording
from simlab.analysis.running import DECISION, LOOK, Course
from simlab.analysis.table import EvidenceTable, GivenRows
from simlab.analysis.table_columns import EVERY_RESULT, VERDICT_COLUMNS
from simlab.analysis.table_judging import STATUS, Outcomes
from simlab.analysis.text_layout import paragraphs
from simlab.formatting import counted, number
from simlab.verdicts import ACCEPT, REJECT

LAST_ROWS_OF_A_LONG_TABLE = 10


class RunningStudy(EvidenceTable):
    """What `simlab.evidence_table` returns with `planned_n`. Print it for the looks and the decision.

    Its `columns` also have each row's `look`, `information`, bounds and `decision`.

    Attributes
    ----------
    stopped_at
        The number of the look, from 1, at which the study stops; None if it goes on.
    verdict
        That of the rule that stops the study, at that look or else at the latest.
    design, conclusion
        The rule, and what to do now, in words.
    """

    def __init__(self, given: GivenRows, outcomes: Outcomes, course: Course, wanted: Sequence[str]) -> None:
        super().__init__(given, outcomes)
        looks = course.looks
        self._course = course
        self._last_row = int(course.rows[looks.taken - 1])
        self._asked_for = [name for name in outcomes.results if _is_wanted(name, wanted)]
        self.stopped_at = looks.taken if looks.has_stopped else None
        self.verdict = str(self.columns[VERDICT_COLUMNS[course.plan.school]][self._last_row])
        self.design = course.design
        self.conclusion = _conclusion(course, self._place(self._last_row))

    def to_dict(self) -> dict[str, object]:
        """Everything, as `--json` prints it: a table's entries, and the four attributes of a study."""
        names = ("design", "stopped_at", "verdict", "conclusion")
        return super().to_dict() | {name: getattr(self, name) for name in names}

    def __repr__(self) -> str:
        return paragraphs(
            [self.conclusion],
            [*self.notes, self.design],
            self._rows_in_words(),
            table_wording.reasons(self.columns[STATUS], self._place),
        )

    def _rows_in_words(self) -> list[str]:
        """The inputs, and what bears on the decision. Of a long table, the rows that lead up to it."""
        plan, looks = self._course.plan, self._course.looks
        evidence = ["bf10", "posterior_null"]
        if plan.school == "frequentist":
            evidence = ["p_value", *plan.rule.further_results()]
        results = ["estimate", "statistic", *evidence, *self._asked_for, *looks.columns]
        names = [LOOK, *self._input_names.values(), *results, VERDICT_COLUMNS[plan.school], DECISION]
        rows = slice(0, self.size)
        if self.size > table_wording.MAX_ROWS:
            rows = slice(max(self._last_row + 1 - LAST_ROWS_OF_A_LONG_TABLE, 0), self._last_row + 1)
        lines = table_wording.aligned_rows(
            self.columns, [name for name in names if name in self.columns], rows, LOOK
        )
        if left_out := self.size - (rows.stop - rows.start):
            lines.append(f"... and {counted(left_out, 'other row')}; --out FILE writes them all.")
        return lines


def _is_wanted(column: str, wanted: Sequence[str]) -> bool:
    return EVERY_RESULT in wanted or column.removesuffix("_low").removesuffix("_high") in wanted


def _conclusion(course: Course, place: str) -> str:
    """One sentence: stop, and why; or go on."""
    plan, looks = course.plan, course.looks
    where = f"look {looks.taken:,} ({place}, n = {number(looks.last_n)})"
    if not looks.has_stopped:
        return f"Go on: nothing stops the study up to {where}, of the planned n = {number(plan.sizes[0])}."
    if looks.verdicts[-1] == REJECT:
        reason = f"the rule `{plan.rule.name}` rejects H0"
    elif looks.verdicts[-1] == ACCEPT and plan.futility:
        reason = "the study is futile, and H0 is not rejected"
    elif looks.verdicts[-1] == ACCEPT:
        reason = f"the rule `{plan.rule.name}` accepts H0"
    else:
        reason = "the study has reached its planned size, and H0 is not rejected"
    ignored = "; later rows cannot change that" if course.rows.size > looks.taken else ""
    return f"Stop at {where}: {reason}{ignored}."

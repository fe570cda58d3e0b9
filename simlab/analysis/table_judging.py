"""Judging batches of studies, so that a bad row gets its reason and the others go on."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from simlab.analysis.evidence import Evidence
from simlab.analysis.judgement import Judgement
from simlab.analysis.rows import Rows
from simlab.analysis.table_columns import VERDICT_COLUMNS, Column, as_column, fill, result_columns
from simlab.errors import InputError
from simlab.keys.settings import Reason, Settings
from simlab.numerics.arrays import Integers, Mask

OK = "ok"
STATUS = "status"


class Outcomes:
    """The results and the status of each row of a table, which fill up as its batches are judged.

    Parameters
    ----------
    size
        The number of rows.
    wanted
        The results to give besides the usual ones.
    in_columns
        The keys that have a column. Where a batch lacks one of them, its cells were blank.
    """

    def __init__(self, size: int, wanted: Sequence[str], in_columns: Collection[str] = ()) -> None:
        self.size, self.wanted, self.in_columns = size, wanted, in_columns
        self.status = np.full(size, OK, object)
        self.is_ok: Mask = np.ones(size, bool)
        self.results: dict[str, Column] = {}
        self.rounded: dict[str, Column] = {}  # the values of ranges, as they were used
        self.defaults_taken: Counter[str] = Counter()  # blank cells, by key
        self.sizes_assumed: dict[str, str] = {}  # those with no column, and their defaults in words
        self.cautions: list[str] = []
        self.open_choices: dict[str, list[int]] = {}  # the rows that a default misleads, by their caution
        self.results_of_rules: set[str] = set()

    def refuse(self, rows: Integers, reason: Reason) -> None:
        """Give rows a reason in place of results. A callable is given each position in `rows`."""
        self.status[rows] = reason if isinstance(reason, str) else list(map(reason, range(rows.size)))
        self.is_ok[rows] = False

    def judge(self, batch: Settings) -> None:
        """Judge a batch at once. A check sets aside all the rows that fail it, so few tries are needed."""
        assert batch.rows is not None
        while (left := np.flatnonzero(self.is_ok[batch.rows])).size:
            rows = batch.rows[left]
            try:
                self._judge_all(replace(batch.take(left), on_failure=self.refuse), rows)
            except InputError as error:
                if self.is_ok[rows].all():  # it came from no check of single rows
                    self.refuse(rows if error.row is None else np.array([error.row]), error.message)
            else:
                return

    def columns(self) -> dict[str, Column]:
        """The results, then the verdicts, then the status."""
        verdicts = VERDICT_COLUMNS.values()
        names = sorted(self.results, key=lambda name: name in verdicts)
        return {name: self.results[name] for name in names} | {STATUS: self.status}

    def _judge_all(self, settings: Settings, rows: Integers) -> None:
        judgement = Judgement.read(settings)
        _require_verdicts(judgement)
        defaulted = self._blank_but_read(judgement)
        every_row = Rows((rows.size,), np.arange(rows.size))
        found = Evidence(judgement, every_row, [], None)
        fill(self.results, self.size, rows, result_columns(found, self.wanted))

        ranges = settings.ranges - settings.percentages
        used = {name: as_column(judgement.parameters[name].value, rows.size) for name in ranges}
        fill(self.rounded, self.size, rows, used)
        self.defaults_taken.update(dict.fromkeys(defaulted, rows.size))
        for name, parameter in judgement.parameters.items():
            key = parameter.key
            has_default = key.default_text or key.default is not None  # or else other keys gave the size
            if key.kind == "size" and parameter.role and has_default and name not in settings.values:
                self.sizes_assumed[name] = key.default_text or str(key.default)
        self.results_of_rules.update(found.givers)
        self.cautions += [caution.text for caution in judgement.cautions(every_row) if caution.row is None]
        if choice := judgement.observation.open_choice:
            matters = np.broadcast_to(choice.matters(), rows.size)
            self.open_choices.setdefault(choice.caution, []).extend(rows[matters].tolist())

    def _blank_but_read(self, judgement: Judgement) -> list[str]:
        """The keys whose blank cells took a default. A size takes none: it is data, and is missing."""
        settings, parameters = judgement.settings, judgement.parameters
        blank = [name for name in self.in_columns if name in parameters and name not in settings.values]
        defaulted = [name for name in blank if parameters[name].role is not None]
        for name in defaulted:
            if parameters[name].key.kind == "size":
                settings.fail(name, f"`{name}` is blank: give this study's size")
        return defaulted


def _require_verdicts(judgement: Judgement) -> None:
    """Refuse the rows in which a chosen rule has no meaning, as a single study would be refused."""
    for rule in (judgement.chosen.frequentist, judgement.chosen.bayesian):
        if rule.name in judgement.gaps:
            key, reason = rule.why_not()
            judgement.settings.fail_where(judgement.gaps[rule.name], key, reason)

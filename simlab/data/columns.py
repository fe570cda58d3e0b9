"""The role of each column of a sheet: taken from the options or from the table's shape, or else asked for."""

from itertools import permutations
from typing import NoReturn

from simlab.data.column import MAX_CODES, Column
from simlab.data.groups import (
    CONTROL_WORDS,
    TREATED_WORDS,
    has_word,
    in_sequence,
    label_key,
    listed,
    quoted,
)
from simlab.data.layout import Layout
from simlab.data.roles import Roles
from simlab.data.shape import DataRequest
from simlab.data.sheet import Sheet
from simlab.errors import InputError


class RoleFinder:
    """Gives the columns of a sheet their roles.

    Parameters
    ----------
    sheet, request, layout
        The table, what the model takes, and what the user said.
    wanted
        How many samples this sheet should hold.
    missing
        The user's codes for a missing value.
    """

    def __init__(self, sheet: Sheet, request: DataRequest, layout: Layout, wanted: int, missing: list[str]):
        self.sheet, self.request, self.layout, self.wanted = sheet, request, layout, wanted
        self.columns = {name: Column(sheet, name, missing) for name in sheet.names}
        self.compares = wanted == 2 and layout.compares(request)
        self.is_binary = request.shape.values == "binary"
        self.roles = Roles(
            [self.columns[sheet.find(typed)] for typed in layout.columns],
            *(
                self.columns[sheet.find(typed)] if typed else None
                for typed in (layout.group, layout.id, layout.trials, layout.frequency)
            ),
        )

    def find(self) -> Roles:
        """The roles. Where the table has two readings, the error names them and the option that chooses."""
        roles = self.roles
        if self.compares and not roles.group and not roles.values:
            roles.values = self._named_by_options()
        if self.compares and not roles.group and len(roles.values) < 2:
            roles.group = self._find_group()
        if roles.group and self.layout.paired and not roles.id:
            roles.id = self._find_id(roles.group)
        needed = 1 if roles.group else self.wanted
        if not roles.values:
            roles.values = self._find_values(needed)
        if len(roles.values) != needed:
            self._ask_for_columns()
        roles.check_each_has_one()
        if self.is_binary and not self.layout.columns:
            self._check_no_frequencies()
        if self.wanted == 2 and not roles.group and (roles.id or roles.trials):
            option = "--id" if roles.id else "--trials"
            self._refuse(f"{option} needs a column that names the groups: give --group")
        return roles

    def _refuse(self, message: str) -> NoReturn:
        raise InputError(f"{self.sheet.origin}: {message}", "data")

    def on(self, sheet: Sheet) -> "RoleFinder":
        """The roles that were found, on a sheet with the same columns."""
        named = {
            option: column.name
            for option in ("group", "id", "trials", "frequency")
            if (column := getattr(self.roles, option))
        }
        layout = self.layout._replace(columns=[column.name for column in self.roles.values], **named)
        return RoleFinder(sheet, self.request, layout, self.wanted, list(self.roles.values[0].missing))

    def unused(self) -> list[Column]:
        """The columns that have no role yet."""
        return self.roles.unused(self.columns)

    def _candidates(self) -> list[Column]:
        """The unused columns that are no identifiers. A sheet's only column is always its data."""
        return [column for column in self.unused() if len(self.columns) == 1 or not column.is_id]

    def _measurements(self) -> list[Column]:
        """The unused columns that could hold the values."""
        candidates = self._candidates()
        if success := self.layout.success:
            return [column for column in candidates if column.holds(success)]
        return [column for column in candidates if column.is_numeric]

    def _named_by_options(self) -> list[Column]:
        """The two columns that --compare names, or the two of which --control names one; or none."""
        by_key = {label_key(name): column for name, column in self.columns.items()}
        typed = [label_key(label) for label in self._typed_groups()]
        if not typed or not all(key in by_key for key in typed):
            return []
        if any(not column.is_numeric and column.holds(typed[0]) for column in self._candidates()):
            return []
        columns = [by_key[key] for key in typed] if self.layout.compare else self._measurements()
        return columns if len(columns) == 2 else []

    def _typed_groups(self) -> list[str]:
        return [self.layout.control] if self.layout.control else list(self.layout.compare)

    def _find_group(self) -> Column | None:
        """The column that names the groups; None if each has a column of its own."""
        candidates, measurements = self._candidates(), self._measurements()
        if typed := self._typed_groups():
            holders = [column for column in candidates if all(map(column.holds, typed))]
            if len(holders) == 1:
                return holders[0]
        groups = self._possible_groups(candidates, measurements)
        if not self.roles.values and not self.roles.id and len(set(measurements) - set(groups)) == 2:
            if self.layout.paired and not self._links_rows() and not any(c.is_numeric for c in groups):
                return None
            groups = [c for c in groups if c.has_group_name or (c.repeats_labels and self._is_full(c))]
        if len(groups) > 1:
            groups = [column for column in groups if column.repeats_labels] or groups
        if len(groups) > 1 and self.sheet.size == 2:  # any column has two values
            groups = [column for column in groups if not column.is_numeric] or groups
        if len(groups) > 1 and self.layout.paired:
            groups = [column for column in groups if not column.links_rows] or groups
        if len(groups) > 1:
            names = listed([column.name for column in groups])
            self._refuse(f"each of {names} could name the groups: give --group, or --column twice")
        return groups[0] if groups else None

    def _possible_groups(self, candidates: list[Column], measurements: list[Column]) -> list[Column]:
        """The columns whose headers say so; or else those of text, and any flags beside the chosen values."""
        outcomes = [*self.roles.values, *measurements]
        # Beside `control`, `treatment` is a sample.
        arms = {c for pair in permutations(outcomes, 2) if self._are_named_as_arms(*pair) for c in pair}
        candidates = [column for column in candidates if column not in arms]
        if named := [column for column in candidates if column.has_group_name]:
            return named
        if self.roles.values:
            return [column for column in candidates if not column.is_numeric or column.counts.size == 2]
        return [column for column in candidates if not column.is_numeric and column not in measurements]

    def _is_full(self, column: Column) -> bool:
        """A column of remarks is mostly blank, and one of groups is not."""
        return bool(self.sheet.is_blank(column.name).mean() < 0.5)

    def _links_rows(self) -> bool:
        """Whether some column suggests that each pair has two rows."""
        return any(column.links_rows for column in self.unused())

    def _find_id(self, group: Column) -> Column:
        """The one column that could say which two rows are a pair."""
        named = [column for column in self.unused() if column.has_id_name and column.links_rows]
        if len(named) != 1:
            self._refuse(
                f"{quoted(group.name)} seems to name the two halves of the pairs: say with --id which column "
                "says whose each row is; or, if each row is a pair, give --column twice"
            )
        return named[0]

    def _find_values(self, needed: int) -> list[Column]:
        """The columns of values, if there are just enough and each can only be a measurement."""
        candidates = self._candidates()
        found = self._measurements()
        if len(found) < needed:  # words for outcomes, or numbers that cannot be read: reading will say which
            found = candidates
        if len(found) > needed and self.is_binary and self.roles.trials:
            found = [column for column in found if column.is_whole]
        if len(found) != needed:
            return found
        if needed == 2 and self.compares:
            self._check_two_samples(*found)
        for column in found:
            if len(self.columns) > 1 and column.rises and not self.roles.trials:
                self._ask_if_measured(column, "only goes up, and could number the rows")
            if len(self.columns) > 1 and not self.compares and column.is_numeric and column.has_group_name:
                self._ask_if_measured(column, "could name groups")
        return found

    def _ask_if_measured(self, column: Column, doubt: str) -> NoReturn:
        self._refuse(f"column {quoted(column.name)} {doubt}, or be a measurement; {self._needs()}")

    def _check_two_samples(self, first: Column, second: Column) -> None:
        """Ask, if two columns could as well be a label and a value, or pairs, as two samples."""
        if not (first.is_numeric and second.is_numeric) or self._are_named_as_arms(first, second):
            return
        if self.is_binary:
            self._check_two_binary_samples(first, second)
            return
        for column, beside in permutations((first, second)):
            if column.looks_like_codes(beside) or (self.layout.paired and column.links_rows):
                self._refuse(
                    f"column {quoted(column.name)} has {column.counts.size} values only, and could name the "
                    f"groups or be a sample: give --group{self._and_id()}, or --column twice"
                )

    def _are_named_as_arms(self, first: Column, second: Column) -> bool:
        return any(
            has_word(control.name, CONTROL_WORDS)
            and has_word(other.name, TREATED_WORDS)
            and not control.is_coarser_than(other)
            and not other.is_coarser_than(control)
            for control, other in permutations((first, second))
        )

    def _check_two_binary_samples(self, first: Column, second: Column) -> None:
        has_id = any(column.has_id_name for column in self.unused())
        if not (first.is_binary and second.is_binary) and not self.layout.success:
            self._ask_for_columns()
        if self.layout.paired:
            is_clear = not self._links_rows()
        else:
            is_lettered = in_sequence(*sorted((first.name, second.name), key=label_key))
            is_clear = (is_lettered and not has_id) or self._end_apart(first, second)
        if not is_clear:
            pairs = "" if self.layout.paired else "; or --paired, if each row is one unit measured twice"
            self._refuse(
                f"{quoted(first.name)} and {quoted(second.name)} could be a group and an outcome, "
                f"or two samples: give --group{self._and_id()} with the group's column; "
                f"or --column twice{pairs}"
            )

    def _end_apart(self, first: Column, second: Column) -> bool:
        """Whether just one of two columns stops before the last two rows, as a smaller sample does."""
        stops = [self.sheet.is_blank(column.name)[-2:].all() for column in (first, second)]
        return bool(stops[0] != stops[1])

    def _check_no_frequencies(self) -> None:
        """Ask, if each group has one row for each outcome, and a column could say how often it occurred."""
        if column := self.likely_frequencies():
            self._refuse(
                f"each row could be one trial, or stand for as many as {quoted(column.name)} says: "
                "give --frequency, or name the outcomes with --column"
            )

    def likely_frequencies(self) -> Column | None:
        """An unused column of counts, in a table that has just one row for each group and outcome."""
        roles = self.roles
        used = [column for column, _ in roles.assigned()]
        if roles.trials or roles.frequency or self.sheet.size > 2 * MAX_CODES:
            return None
        if len(set(zip(*(column.labels.codes for column in used), strict=True))) < self.sheet.size:
            return None
        return next((column for column in self._candidates() if column.is_whole), None)

    def _and_id(self) -> str:
        return " and --id" if self.layout.paired else ""

    def _ask_for_columns(self) -> NoReturn:
        ids = [column.name for column in self.unused() if column.is_id]
        passed_over = f" ({listed(ids)} could number the rows, or be a measurement)" if ids else ""
        self._refuse(f"the columns are {listed(self.sheet.names)}{passed_over}; {self._needs()}")

    def _needs(self) -> str:
        """How to name the columns, for an error message."""
        shape, roles = self.request.shape, self.roles
        needs_two = self.wanted == 2 and not roles.group
        ways = "two columns, with --column twice" if needs_two else "one column, with --column"
        if shape.takes_differences and not self.layout.paired:
            ways += ", or --paired for the differences of two"
        if self.compares and not roles.group:
            ways += f", or one with --group{self._and_id()}"
        if self.is_binary and not (roles.trials or roles.frequency):
            ways += (
                ". If the rows are totals, name the successes with --column and the trials with --trials; "
                "if a column says how often each row occurred, name it with --frequency"
            )
        return f"{self.request.asker} needs {ways}"

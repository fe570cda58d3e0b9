"""The columns of a table that are used, by role."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from simlab.data.column import Column
from simlab.data.groups import quoted
from simlab.errors import InputError


@dataclass
class Roles:
    """The columns that are used. With a `group` there is one of `values`; otherwise one for each sample."""

    values: list[Column] = field(default_factory=list)
    group: Column | None = None
    id: Column | None = None
    trials: Column | None = None
    frequency: Column | None = None

    def assigned(self) -> list[tuple[Column, str]]:
        """Each used column with its role."""
        others = {
            "groups": self.group,
            "pairs": self.id,
            "trials": self.trials,
            "frequencies": self.frequency,
        }
        of_values = [(column, "successes" if self.trials else "values") for column in self.values]
        return of_values + [(column, role) for role, column in others.items() if column]

    def unused(self, columns: Mapping[str, Column]) -> list[Column]:
        """Those of some columns that have no role."""
        used = [column for column, _ in self.assigned()]
        return [column for column in columns.values() if column not in used]

    def among(self, columns: Mapping[str, Column]) -> "Roles":
        """The same roles, for other columns of the same names."""
        others = (self.group, self.id, self.trials, self.frequency)
        values = [columns[column.name] for column in self.values]
        return Roles(values, *(columns[column.name] if column else None for column in others))

    def check_each_has_one(self) -> None:
        """Refuse a column that has two roles."""
        used = [column for column, _ in self.assigned()]
        for column in used:
            if used.count(column) > 1:
                twice = f"column {quoted(column.name)} is named twice: give each column one role"
                raise InputError(f"{column.sheet.origin}: {twice}", "data")

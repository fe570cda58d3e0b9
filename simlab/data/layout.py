"""What a user says of the shape of their data, checked against what the model takes."""

from collections.abc import Sequence
from typing import NamedTuple

from simlab.data.shape import DataRequest
from simlab.errors import InputError

# Options that cannot both hold of one table
CONFLICTS = (
    ("control", "compare"),
    ("trials", "frequency"),
    ("trials", "success"),
    ("trials", "paired"),
    ("id", "frequency"),
)


class Layout(NamedTuple):
    """The keywords of `simlab.evidence` that give columns their roles."""

    columns: Sequence[str] = ()
    group: str | None = None
    control: str | None = None
    compare: Sequence[str] = ()
    id: str | None = None
    success: str | None = None
    trials: str | None = None
    frequency: str | None = None
    paired: bool = False
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()

    @property
    def given(self) -> list[str]:
        """The names of the keywords that were given."""
        return [name for name, value in self._asdict().items() if value]

    def compares(self, request: DataRequest) -> bool:
        """Whether one sample is set against another, as groups or as pairs."""
        return self.paired or request.shape.has_groups

    def check(self, request: DataRequest) -> None:
        """Refuse each option that could have no effect."""
        shape = request.shape
        if self.paired and not (shape.takes_differences or shape.paired_test):
            raise InputError(request.pairs_refusal, "paired")
        applies = dict.fromkeys(("group", "control", "compare"), self.compares(request))
        applies |= dict.fromkeys(("success", "trials"), shape.values == "binary")
        applies |= dict.fromkeys(("categorical", "numeric"), False)
        for name in self.given:
            if not applies.get(name, True):
                needs_pairs = shape.takes_differences and name in ("group", "control", "compare")
                advice = ", or add --paired" if needs_pairs else ""
                raise InputError(f"{request.asker} takes no --{name}: remove it{advice}", name)
        if self.id and not self.paired:
            raise InputError("--id matches the two rows of each pair, so it needs --paired", "id")
        for first, second in CONFLICTS:
            if first in self.given and second in self.given:
                raise InputError(f"--{first} does not combine with --{second}: remove one", first)
        if self.compare and len(self.compare) != 2:
            raise InputError("--compare takes two groups, the control first, as in --compare A,B", "compare")

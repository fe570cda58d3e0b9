"""A batch of cells that differ only in numbers: what was typed, what was read, and their names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from simlab.errors import InputError
from simlab.keys.declaration import Key, Role
from simlab.keys.parameters import Parameters
from simlab.keys.reader import Reader
from simlab.keys.settings import Settings
from simlab.numerics.arrays import Integers, Names
from simlab.parts import Part
from simlab.protocols.design import Design
from simlab.source import source_digest
from simlab.spec.catalogue import catalogue
from simlab.spec.design import read_design
from simlab.spec.goal import Goal
from simlab.spec.identity import STREAM_VERSION, digests


@dataclass(frozen=True)
class CellBatch:
    """`ids` is empty until the whole experiment is known, as cells that repeat one another are run once.

    Where there is a `goal`, the cells hold trial values of the keys that it solves for.
    """

    settings: Settings
    parameters: Parameters
    ignored: Mapping[str, str]  # the keys without effect, and what each would need
    design: Design
    ids: Names = field(default_factory=lambda: np.empty(0, "S16"))
    goal: Goal | None = None

    @classmethod
    def read(cls, settings: Settings) -> CellBatch:
        reader = Reader(settings)
        design = read_design(reader)
        return cls(settings, reader.parameters, reader.ignored, design)

    def __len__(self) -> int:
        return self.settings.size

    @property
    def rows(self) -> Integers:
        """Each cell's row in the summary."""
        return np.arange(len(self)) if self.settings.rows is None else self.settings.rows

    def take(self, index: Integers | Sequence[int]) -> CellBatch:
        """Some of the cells."""
        cells = np.asarray(index, np.int64)
        return replace(
            self,
            settings=self.settings.take(cells),
            parameters={name: parameter.take(cells) for name, parameter in self.parameters.items()},
            design=self.design.take(cells),
            ids=self.ids[cells] if self.ids.size else self.ids,
        )

    def key(self, name: str) -> Key:
        """The declaration by which these cells read a key."""
        return self.parameters[name].key

    @property
    def solved_keys(self) -> tuple[str, ...]:
        """The keys that their goal solves for."""
        return self.goal.keys if self.goal else ()

    def streams(self) -> Names:
        """Cells with the same world and seed have the same stream, and so see the same draws."""
        return digests(self.parameters, ["world"], len(self))

    def digest(self, context: str = "", with_effort: bool = False) -> Names:
        """Without the effort, this names a cell whatever its number of replicates."""
        roles: list[Role] = ["world", "analyst", "effort"] if with_effort else ["world", "analyst"]
        return digests(self.parameters, roles, len(self), context)

    @property
    def parts(self) -> tuple[Part, ...]:
        """Those that may come from outside the package."""
        return self.design.world.model, self.design.rules.frequentist, self.design.rules.bayesian

    @property
    def is_reusable(self) -> bool:
        """Whether their work may be saved, and served to a later run."""
        return all(part.is_reusable for part in self.parts)

    def code_version(self) -> str:
        """What else decides the counts: simlab's code, and that of any part from outside it."""
        return " ".join([str(STREAM_VERSION), source_digest(), *(part.fingerprint() for part in self.parts)])

    def work_keys(self, purpose: str = "") -> Names:
        """The names under which tallies are saved."""
        accumulators = [name for measure in self.design.measures for name in measure.accumulators]
        return self.digest(repr((self.code_version(), accumulators, purpose)))


def unused_keys(settings: Settings, parameters: Parameters, ignored: Mapping[str, str]) -> list[str]:
    """The keys that were given, and that have no effect on these cells."""
    return [name for name in settings.values if name not in parameters or name in ignored]


def unused_key_error(
    name: str, settings: Settings, parameters: Parameters, ignored: Mapping[str, str]
) -> InputError:
    """The error for one of `unused_keys`, with the likeliest cause."""
    reason = why_unused(name, parameters, ignored)
    message = f"`{name}` is never used: {reason}. Remove it, or change what it depends on"
    return settings.error(name, message)


def why_unused(name: str, parameters: Parameters, ignored: Mapping[str, str]) -> str:
    """Why some cells did not read a key."""
    known, (parent, _, child) = catalogue(), name.partition(".")
    sections = {declaration.section for declaration in known.by_name.get(name, ())}
    siblings = [own for own in known.children(parent) if f"{parent}.{own}" in parameters]
    if name in ignored:
        return f"it needs {ignored[name]}"
    if name not in known.by_name and known.children(name):
        return f"it takes a mapping of {', '.join(known.children(name))}, written `{name}: {{KEY: VALUE}}`"
    if sections & {"rule", "analyst", "measure"} and "frequentist" not in parameters:
        return "with `observed` no rule is applied; `simlab evidence` gives the verdicts"
    if child and (family := parameters.get(f"{parent}.family")):
        return f"the family `{family.value}` takes only {', '.join(siblings)}"
    if parent == "prior" and "bayesian" in parameters and not siblings:
        return "it needs a Bayesian rule, and a model whose prior is not inside its analysis"
    if not sections & {"model", "data"} and not siblings and (owners := known.owners(name)):
        return f"it needs {' or '.join(owners)}"
    return f"model `{parameters['model'].value}` does not read it beside the other keys"

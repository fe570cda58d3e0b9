"""What models, rules, protocols, boundaries and measures have in common: each declares itself."""

from __future__ import annotations

import uuid
from abc import ABCMeta
from collections.abc import Callable, Iterable
from enum import Enum
from typing import Any, ClassVar, TypeVar, cast

from simlab.keys.declaration import Key
from simlab.keys.reader import Reader

Show = Callable[[str], str]  # a key's value or values, in words


class Capability(Enum):
    """What a model may be able to do, and what other parts may need of it. Each value is its description."""

    EXACT_LAW = "a model whose test statistic has a known distribution"
    INTERVALS = "a model that gives confidence intervals"
    PRIOR = "a model that takes its prior from the key `prior`"
    MARTINGALE = "a Bayes factor that is a martingale under H0, and so stays valid however often you look"
    PREDICTIONS = "a model that can work out which data its prior predicts"
    LOOKS = "a model whose sample can be analysed as it grows"
    NOISE = "a model of measurements with errors, such as `z` or `t`"
    REJECTION_SAMPLING = "a model whose data come down to one number, such as `z`, `t` or `binomial`"
    SIDES = "an effect that has a sign, so that it can be positive or negative"
    REPLICATION = "a model that can repeat a study with the same true effect"


class _CheckedWhenDefined(ABCMeta):
    """Raises as soon as a class statement leaves out something that its base requires."""

    def __new__(
        mcs, name: str, bases: tuple[type, ...], namespace: dict[str, object], abstract: bool = False
    ) -> type:
        defined = super().__new__(mcs, name, bases, namespace)
        # Only a class statement has a __qualname__. A class that arrives at a worker starts out empty.
        if (
            not abstract
            and "__qualname__" in namespace
            and (missing := cast("type[Part]", defined).missing_members())
        ):
            raise TypeError(f"{name} must define: {', '.join(missing)}")
        return defined


class Part(metaclass=_CheckedWhenDefined, abstract=True):
    """A piece that plugs in. Its class says what it is called, which keys it reads, and what it needs.

    A subclass that leaves out a required method or attribute fails when it is defined. One that is only
    a base for others says so: ``class Base(Part, abstract=True)``.

    Attributes
    ----------
    keys
        The keys that it may read.
    needs
        What the model must be able to do for it.
    version
        For a part from outside the package: a promise that its results depend on nothing but its file
        and this text. Only then is saved work reused.
    """

    keys: ClassVar[tuple[Key, ...]] = ()
    needs: ClassVar[frozenset[Capability]] = frozenset()
    version: ClassVar[str | None] = None
    required_attributes: ClassVar[tuple[str, ...]] = ()
    files_digest: ClassVar[str] = ""  # of the user's files that define it; `simlab.register` sets it

    @classmethod
    def missing_members(cls) -> list[str]:
        """The required attributes and methods that this class lacks."""
        attributes = [name for name in cls.required_attributes if not hasattr(cls, name)]
        return attributes + sorted(cls.__abstractmethods__)

    @property
    def is_reusable(self) -> bool:
        """Whether its work may be saved and reused. Only its author can know all that outside code reads."""
        return self.is_built_in() or self.version is not None

    def fingerprint(self) -> str:
        """A name for its code, beyond simlab's own. Without a version, no two runs have the same."""
        if self.is_built_in():
            return ""
        return f"{self.version} {self.files_digest}" if self.is_reusable else uuid.uuid4().hex

    def cautions(self) -> list[str]:
        """What a reader of its results should know."""
        return []

    @classmethod
    def is_built_in(cls) -> bool:
        """Whether it comes with simlab, whose own code is known by its digest."""
        return cls.__module__.partition(".")[0] == "simlab"


PartType = TypeVar("PartType", bound=Part)


def by_name(*parts: type[PartType]) -> dict[str, type[PartType]]:
    """A registry of parts."""
    return {part.name: part for part in parts}  # type: ignore[attr-defined]


def read_fields(reader: Reader, keys: Iterable[Key]) -> dict[str, Any]:
    """The value of each key, under the name of the field that holds it."""
    return {key.column: reader.value(key) for key in keys}

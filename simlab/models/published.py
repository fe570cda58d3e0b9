"""A result in the terms in which papers print it, where those are not the model's own keys."""

from collections.abc import Callable
from typing import NamedTuple

from simlab.keys.declaration import Key
from simlab.keys.reader import Reader
from simlab.numerics.arrays import Real


class Translation(NamedTuple):
    """The values of a model's own keys that a published result implies, and what had to be assumed."""

    values: dict[str, Real]
    assumptions: tuple[str, ...] = ()


class Published(NamedTuple):
    """Further keys that `evidence` takes for a model. Experiments do not have them.

    Attributes
    ----------
    statistic
        The key `statistic` under its usual name, so that a table can have a column for each kind.
    headings
        Other names of that column, each exactly as it is typed.
    degrees
        The degrees of freedom: those of what is tested, and then any of the error.
    translate
        Reads the `degrees`. It is called if any is given.
    """

    statistic: Key
    headings: tuple[str, ...]
    degrees: tuple[Key, ...]
    translate: Callable[[Reader], Translation]

    @property
    def keys(self) -> tuple[Key, ...]:
        return self.statistic, *self.degrees

    @property
    def growing(self) -> tuple[Key, ...]:
        """The keys that change from one look at a study to the next."""
        return self.statistic, *self.degrees[1:]

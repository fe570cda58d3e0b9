"""A plugin's sampler and analysis: which arguments they take, and what names their results."""

from __future__ import annotations

import inspect
import uuid
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import sha256
from typing import NamedTuple

from simlab.errors import InputError
from simlab.models.plugin.neighbours import Sources
from simlab.models.plugin.parcel import Code

SUPPLIED = ("rng", "theta", "data", "n", "alternative")
OUTPUTS = ("p_value", "log_bf10", "estimate", "statistic")
BATCH = 1024  # the most replicates in one call of a vectorised model

Values = Mapping[str, float | str]  # a cell's `n`, `alternative` and parameters


class Arguments(NamedTuple):
    """The names that one of a plugin's functions is given."""

    positional: tuple[str, ...]
    keywords: tuple[str, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return self.positional + self.keywords

    def fix(
        self, function: Callable[..., object], values: Mapping[str, object], free: str
    ) -> Callable[[object], object]:
        """The function of its argument `free` alone, with the others taken from `values`."""
        positional = [values.get(name) for name in self.positional]
        keywords = {name: values[name] for name in self.keywords if name != free}
        if free in self.keywords:
            return lambda value: function(*positional, **keywords, **{free: value})
        if keywords:
            function = partial(function, **keywords)
        if free not in self.positional:
            return lambda value: function(*positional)
        place = self.positional.index(free)

        def call(value: object) -> object:
            positional[place] = value
            return function(*positional)

        return call


@dataclass(frozen=True)
class Plugin:
    """A registered model. Each reading of an experiment works with its own copy, from `for_run`."""

    name: str
    code: Code
    sample_arguments: Arguments
    analyse_arguments: Arguments
    parameters: Mapping[str, float | str | None]
    vectorised: bool
    version: str | None
    files_digest: str  # of the file that registered it, and of the modules that it imports from beside it
    run_token: str = ""
    example: Values = field(default_factory=dict)  # one cell of the run, with its `theta` under H0
    # How many studies are drawn at once, by the cell's values. Each copy finds them out for itself.
    batch_lengths: dict[tuple[object, ...], int] = field(default_factory=dict, init=False, compare=False)

    def for_run(self, example: Values) -> Plugin:
        """A copy for one run, of which `example` is a cell."""
        return replace(self, code=self.code.renewed(), run_token=uuid.uuid4().hex, example=example)

    @property
    def is_reusable(self) -> bool:
        """Whether its work may be saved and reused: only the user can know all that it reads."""
        return self.version is not None

    @property
    def is_compiled(self) -> bool:
        """Whether Numba compiles both functions, for one study at a time, with no need of Python."""
        options = [getattr(function, "targetoptions", {}) for function in self.code.open()]
        return not self.vectorised and all(its.get("nopython") for its in options)

    def fingerprint(self) -> str:
        """A name for its results. Without a version, no two runs have the same."""
        if not self.is_reusable:
            return self.run_token
        promise = (self.version, self.files_digest, self.vectorised, sorted(self.parameters.items()))
        return sha256(repr(promise).encode()).hexdigest()


def arguments_of(model: str, function: Callable[..., object], offered: Collection[str]) -> Arguments:
    """Which of the `offered` names a function of `model` takes. Any other that it needs is refused."""
    try:
        signature = inspect.signature(getattr(function, "py_func", function))
    except (TypeError, ValueError):
        raise InputError(f"model `{model}`: {function!r} is not a function with named arguments") from None
    positional: list[str] = []
    keywords: list[str] = []
    for place, (key, argument) in enumerate(signature.parameters.items()):
        if key in offered:
            by_place = place == len(positional) and argument.kind != argument.KEYWORD_ONLY
            (positional if by_place else keywords).append(key)
        elif argument.default is argument.empty:
            raise InputError(
                f"model `{model}`: a function takes `{key}`, which simlab cannot supply; "
                f"add it to `parameters`, or use: {', '.join(offered)}"
            )
    return Arguments(tuple(positional), tuple(keywords))


def sources_digest(sources: Sources) -> str:
    """The SHA-256 of some files and their paths."""
    return sha256(repr(sorted(sources.items())).encode()).hexdigest()

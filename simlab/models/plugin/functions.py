"""A plugin's sampler and analysis: which arguments they take, and how one study is run."""

from __future__ import annotations

import inspect
import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from hashlib import sha256
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simlab.errors import InputError
from simlab.models.plugin.neighbours import Sources
from simlab.models.plugin.parcel import Code

SUPPLIED = ("rng", "theta", "data", "n", "alternative")
OUTPUTS = ("p_value", "log_bf10", "estimate", "statistic")
BATCH = 1024  # replicates in one call of a vectorised model
REPEATED_STUDIES = 8  # drawn twice, to see that the seed decides them

Values = Mapping[str, float | str]  # a cell's `n`, `alternative` and parameters
Study = Callable[[np.random.Generator, ArrayLike], Sequence[ArrayLike]]  # from `rng` and `theta` to OUTPUTS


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

    def bind(self, function: Callable[..., object]) -> Callable[[Mapping[str, object]], object]:
        """The function, taking its arguments from a mapping."""
        positional, keywords = self
        if not keywords:  # this is called for every replicate
            return lambda values: function(*[values[key] for key in positional])
        return lambda values: function(
            *[values[key] for key in positional], **{key: values[key] for key in keywords}
        )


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
    # How many numbers a study holds, by the sampler's arguments. Each copy finds them out for itself.
    study_sizes: dict[tuple[object, ...], int] = field(default_factory=dict, init=False, compare=False)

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

    def study(self, cell: Values) -> Study:
        """A function that draws and analyses one study of a cell, or a batch if vectorised."""
        functions = self.code.open()
        sample = self.sample_arguments.bind(functions.sample)
        analyse = self.analyse_arguments.bind(functions.analyse)
        values: dict[str, object] = dict(cell)

        def study(rng: np.random.Generator, theta: ArrayLike) -> Sequence[ArrayLike]:
            values["rng"], values["theta"] = rng, theta
            values["data"] = sample(values)
            return self._outputs(analyse(values))

        return study

    def _outputs(self, result: object) -> Sequence[ArrayLike]:
        """What an analysis returned, in the order of OUTPUTS."""
        if isinstance(result, tuple) and 2 <= len(result) <= len(OUTPUTS):
            return result
        if not (isinstance(result, Mapping) and "p_value" in result and "log_bf10" in result):
            raise InputError(
                f"model `{self.name}`: the analysis must return `p_value` and `log_bf10`, and may add "
                "`estimate` and `statistic`, as a mapping or as a tuple in that order"
            )
        for key in result:
            if key not in OUTPUTS:
                raise InputError(
                    f"model `{self.name}`: the analysis returns `{key}`, which is never used: "
                    f"remove it, or use one of: {', '.join(OUTPUTS)}"
                )
        return [result.get(key, np.nan) for key in OUTPUTS]

    def cautions(self) -> list[str]:
        """What a reader of its results should know."""
        cautions = []
        if not self._is_repeatable:
            cautions.append(
                f"Model `{self.name}` gave different results on the same draws, so no seed can repeat this "
                "run: take all randomness from `rng`."
            )
        if "theta" not in self.sample_arguments.names:
            cautions.append(
                f"The sampler of `{self.name}` takes no `theta`, so `effect` does nothing, and H1 is drawn "
                "as H0 is."
            )
        return cautions

    @cached_property
    def _is_repeatable(self) -> bool:
        """Whether the same seed gives the same outputs."""
        study, null = self.study(self.example), np.float64(self.example["theta"])

        def outputs(seed: int) -> list[bytes] | None:
            rng = np.random.Generator(np.random.Philox(seed))
            try:
                found = study(rng, np.full(BATCH, null) if self.vectorised else null)
                return [np.asarray(value, float).tobytes() for value in found]
            except Exception:  # the run counts failures
                return None

        seeds = range(1 if self.vectorised else REPEATED_STUDIES)
        return all(outputs(seed) == outputs(seed) for seed in seeds)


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

"""The models that users register."""

from __future__ import annotations

import inspect
import traceback
import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from simlab.errors import InputError, SimlabError
from simlab.models import BUILT_IN
from simlab.models.neighbours import Neighbours, Sources, find_imports
from simlab.models.parcel import Code, Functions, LocalCode

SUPPLIED = ("rng", "theta", "data", "n", "alternative")
OUTPUTS = ("p_value", "log_bf10", "estimate", "statistic")
BATCH = 1024  # replicates in one call of a vectorised model
REPEATED_STUDIES = 8  # drawn twice, to see that the seed decides them

Values = Mapping[str, float | str]  # a cell's `n`, `alternative` and parameters
Study = Callable[[np.random.Generator, ArrayLike], Sequence[Any]]  # from `rng` and `theta` to OUTPUTS
registered: dict[str, Plugin] = {}


class Arguments(NamedTuple):
    """The names that one of a plugin's functions is given."""

    positional: tuple[str, ...]
    keywords: tuple[str, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return self.positional + self.keywords

    def bind(self, function: Callable[..., Any]) -> Callable[[Mapping[str, Any]], Any]:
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

    def for_run(self, example: Values) -> Plugin:
        return replace(self, code=self.code.renewed(), run_token=uuid.uuid4().hex, example=example)

    @property
    def is_reusable(self) -> bool:
        """Whether its work may be saved and reused: only the user can know all that it reads."""
        return self.version is not None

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
        values: dict[str, Any] = dict(cell)

        def study(rng: np.random.Generator, theta: ArrayLike) -> Sequence[Any]:
            values["rng"], values["theta"] = rng, theta
            values["data"] = sample(values)
            return self._outputs(analyse(values))

        return study

    def _outputs(self, result: object) -> Sequence[Any]:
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


def register(
    name: str,
    sample: Callable[..., Any],
    analyse: Callable[..., Any],
    *,
    parameters: Mapping[str, float | str | None] | None = None,
    vectorised: bool = False,
    version: str | None = None,
) -> None:
    """Make a model available to experiments as `model: name`.

    Each function is given the arguments that it names. Any other argument needs a default.

    Parameters
    ----------
    name
        What experiments call the model.
    sample
        Returns one study's data. It may name `rng`, `theta`, `n`, `alternative` and any of
        `parameters`.
    analyse
        May name `data` in place of `rng` and `theta`. It returns `p_value`, `log_bf10` and
        optionally `estimate` and `statistic`, as a mapping or as a tuple in that order.
    parameters
        Each of the model's own keys with its default, or with None if it is required.
    vectorised
        Whether `theta` is an array with one entry for each study, and so is each result.
    version
        Your promise that the results depend only on the calling file, `parameters` and this
        text. Only then is work saved and reused, so that a long run can resume.
    """
    name, parameters = name.lower().replace("_", "-"), dict(parameters or {})
    if name in BUILT_IN:
        raise InputError(f"`{name}` is a built-in model: register yours under another name")
    if version is not None and not (isinstance(version, str) and version):
        raise InputError(f'model `{name}`: `version` must be text, such as "1", not {version!r}')
    for key in parameters:
        if key in SUPPLIED or key != key.lower() or not key.isidentifier():
            raise InputError(f"model `{name}` cannot have a parameter `{key}`: use a new lower-case name")
    for_sample = _arguments(name, sample, ("rng", "theta", "n", "alternative", *parameters))
    for_analyse = _arguments(name, analyse, ("data", "n", "alternative", *parameters))
    for key in parameters:
        if key not in for_sample.names + for_analyse.names:
            raise InputError(f"model `{name}`: neither function takes the parameter `{key}`: remove it")

    file = Path(inspect.stack(0)[1].filename).absolute()
    imports = find_imports(file)
    folder = file.parent if imports.sources else Path.cwd()  # a notebook has no file
    code = LocalCode(Functions(sample, analyse), folder, imports, Neighbours(None))
    digest = _digest(imports.sources)
    registered[name] = Plugin(name, code, for_sample, for_analyse, parameters, vectorised, version, digest)


def _arguments(model: str, function: Callable[..., Any], offered: Collection[str]) -> Arguments:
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


def _digest(sources: Sources) -> str:
    return sha256(repr(sorted(sources.items())).encode()).hexdigest()


def load_plugin(path: str | Path) -> None:
    """Run a Python file that calls `simlab.register`.

    Parameters
    ----------
    path
        The file. It may import the modules beside it; loading it again reads those again too.
    """
    file = Path(path).expanduser().absolute()
    neighbours = Neighbours(file.parent)
    try:
        imports = find_imports(file)
        plugins = _plugins_of(file, neighbours)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(file)]
        where = f"{path}:{lines[-1]}" if lines else path
        raise InputError(f"{where}: the plugin failed to load: {type(error).__name__}: {error}") from error
    if not plugins:
        raise InputError(
            f"{path}: the plugin registers no model; call simlab.register(name, sample, analyse)"
        )
    for name, plugin in plugins.items():
        reload = partial(_reload, file.name, name)
        code = LocalCode(_functions(plugin), file.parent, imports, neighbours, reload)
        registered[name] = replace(plugin, code=code, files_digest=_digest(imports.sources))


def _plugins_of(file: Path, neighbours: Neighbours) -> dict[str, Plugin]:
    """The models that a file registers. `registered` is left as it was."""
    before = dict(registered)
    try:
        neighbours.run(file)
        return {name: plugin for name, plugin in registered.items() if before.get(name) is not plugin}
    finally:
        registered.clear()
        registered.update(before)


def _reload(file_name: str, model: str, neighbours: Neighbours) -> Functions:
    """A model's functions, from running its file on a worker."""
    assert neighbours.folder
    plugins = _plugins_of(neighbours.folder / file_name, neighbours)
    if model not in plugins:
        raise SimlabError(f"{file_name} did not register `{model}` there")
    return _functions(plugins[model])


def _functions(plugin: Plugin) -> Functions:
    """Those of a model that this process has just registered."""
    return cast(LocalCode, plugin.code).functions

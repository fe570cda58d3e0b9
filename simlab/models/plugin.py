"""Users' own models: a sampler and an analysis, in plain NumPy or Numba."""

from __future__ import annotations

import hashlib
import inspect
import runpy
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from simlab.distributions.base import Distribution
from simlab.distributions.families import Point
from simlab.distributions.noise import Noise
from simlab.errors import InputError
from simlab.models import BUILT_IN
from simlab.models.base import Model
from simlab.numerics.batch import Real
from simlab.settings import REAL, Settings

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

P_VALUE, LOG_BF10, ESTIMATE, STATISTIC = range(4)  # the rows of x
OUTPUTS = ("p_value", "log_bf10", "estimate", "statistic")
SUPPLIED = ("rng", "theta", "data", "n", "alternative")
BATCH = 1024  # replicates in one call of a vectorised model
registered: dict[str, Plugin] = {}


@dataclass(frozen=True)
class Plugin:
    name: str
    sample: Callable[..., Any]
    analyse: Callable[..., Any]
    parameters: Mapping[str, float | str | None]
    vectorised: bool
    source: bytes  # of the file that registered it, if any

    def fingerprint(self) -> str:
        """Changes with the code, and with the values that the code reads from outside itself."""
        import joblib

        seen: set[int] = set()
        parts = [self.source, self.vectorised, _essence(self.sample, seen), _essence(self.analyse, seen)]
        return hashlib.sha256(str(joblib.hash(parts)).encode()).hexdigest()


def _essence(value: Any, seen: set[int]) -> Any:
    value = getattr(value, "py_func", value)
    if isinstance(value, ModuleType):
        return value.__name__, _file_bytes(getattr(value, "__file__", ""))
    if inspect.iscode(value):
        return value.co_code, value.co_names, [_essence(constant, seen) for constant in value.co_consts]
    if not inspect.isfunction(value):
        plain = isinstance(value, int | float | str | bytes | tuple | list | dict | np.ndarray | np.generic)
        return value if plain else repr(value)  # an address in a repr only costs a reuse
    if id(value) in seen:
        return value.__name__
    seen.add(id(value))
    names, codes = set(), [value.__code__]
    for code in codes:
        names |= set(code.co_names)
        codes += filter(inspect.iscode, code.co_consts)
    read = [value.__globals__[name] for name in sorted(names & value.__globals__.keys())]
    closed = [cell.cell_contents for cell in value.__closure__ or ()]
    return [_essence(item, seen) for item in (value.__code__, value.__defaults__, *read, *closed)]


def _file_bytes(path: str | None) -> bytes:
    return Path(path).read_bytes() if path and Path(path).is_file() else b""


def _argument_names(function: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(getattr(function, "py_func", function)).parameters)


def register(
    name: str,
    sample: Callable[..., Any],
    analyse: Callable[..., Any],
    *,
    parameters: Mapping[str, float | str | None] | None = None,
    vectorised: bool = False,
) -> None:
    """Make a model available to experiments as `model: name`.

    Each function is given the arguments that it names. `sample` may name `rng`, `theta`, `n`,
    `alternative` and any of `parameters`, and returns one study's data. `analyse` may name `data`
    in place of `rng` and `theta`, and returns `p_value`, `log_bf10` and optionally `estimate` and
    `statistic`, as a mapping or a tuple. `parameters` maps each of the model's own keys to its
    default, or to None if it is required. If `vectorised`, `theta` is an array with one entry for
    each study, and so is each result.
    """
    name, parameters = name.lower().replace("_", "-"), dict(parameters or {})
    if name in BUILT_IN:
        raise InputError(f"`{name}` is a built-in model: register yours under another name")
    for key in parameters:
        if key in SUPPLIED or key != key.lower() or not key.isidentifier():
            raise InputError(f"model `{name}` cannot have a parameter `{key}`: use a new lower-case name")
    for function, hidden in ((sample, {"data"}), (analyse, {"rng", "theta"})):
        allowed = [key for key in (*SUPPLIED, *parameters) if key not in hidden]
        if unknown := [key for key in _argument_names(function) if key not in allowed]:
            raise InputError(
                f"model `{name}`: a function takes `{unknown[0]}`, which simlab cannot supply; "
                f"add it to `parameters`, or use: {', '.join(allowed)}"
            )
    file = getattr(getattr(getattr(analyse, "py_func", analyse), "__code__", None), "co_filename", "")
    registered[name] = Plugin(name, sample, analyse, parameters, vectorised, _file_bytes(file))


def load_plugin(path: str | Path) -> None:
    """Run a Python file that calls `simlab.register`."""
    before = dict(registered)
    try:
        runpy.run_path(str(path), run_name="simlab_plugin")
    except Exception as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        where = f"{path}:{lines[-1]}" if lines else path
        raise InputError(f"{where}: the plugin failed to load: {type(error).__name__}: {error}") from error
    if all(before.get(name) is plugin for name, plugin in registered.items()):
        raise InputError(
            f"{path}: the plugin registers no model; call simlab.register(name, sample, analyse)"
        )


@dataclass(frozen=True, kw_only=True)
class PluginModel(Model):
    """x holds the results of the user's analysis. A replicate that failed has NaN as its p-value."""

    label: str
    words: tuple[tuple[str, str], ...]
    names: tuple[str, ...]
    numbers: Real  # [name, cell]
    plugin: Plugin = field(compare=False)
    alternative: str = field(compare=False)

    name = "plugin"
    theta_name = "theta"
    one_dimensional = False
    nanoseconds = 1e4

    @classmethod
    def of(cls, plugin: Plugin, settings: Settings) -> Self:
        words, numbers = {}, {}
        for key, default in plugin.parameters.items():
            if isinstance(given := settings.values.get(key, default), str) and not isinstance(
                default, int | float
            ):
                words[key] = settings.used[key] = given
            else:
                numbers[key] = settings.number(key, REAL, default)
        columns = np.array([np.broadcast_to(value, settings.size) for value in numbers.values()])
        return cls(
            n=cls.read_n(settings),
            label=plugin.name,
            words=tuple(words.items()),
            names=tuple(numbers),
            numbers=columns.reshape(len(numbers), settings.size),
            plugin=plugin,
            alternative=str(settings.values.get("alternative", "two-sided")),
        )

    @property
    def reads_alternative(self) -> bool:
        return "alternative" in _argument_names(self.plugin.analyse)

    def read_prior(self, settings: Settings) -> Distribution:
        """The analysis has its own prior; nothing reads this one."""
        if settings.says("effect", "prior"):
            settings.fail(
                "effect", "a plugin's prior is inside its analysis: give `effect` as a distribution"
            )
        return Point()

    def p_value(self, x: Real, alternative: str) -> Real:
        return x[P_VALUE]

    def extremeness(self, x: Real, alternative: str) -> Real:
        return -x[P_VALUE]

    def log_marginal(self, x: Real, prior: Distribution, low: Real = -np.inf, high: Real = np.inf) -> Real:
        return np.clip(x[LOG_BF10], -1e299, 1e299)

    def estimate(self, x: Real) -> Real:
        return x[ESTIMATE]

    def statistic(self, x: Real) -> Real:
        return x[STATISTIC]

    def draw(
        self, stream: Stream, theta: Distribution, noise: Noise | None, with_theta: bool
    ) -> tuple[Real, Real]:
        size = BATCH if self.plugin.vectorised else 1
        batches, places = np.unique(stream.ids // size, return_inverse=True)
        everyone = (batches[:, None] * size + np.arange(size)).ravel()
        wanted = places * size + stream.ids % size
        if np.ndim(theta.loc):  # a second study repeats the first one's theta
            thetas = np.zeros(everyone.size)
            thetas[wanted] = theta.loc
        else:
            thetas = theta.draw(stream.of(everyone))
        x = np.full((len(OUTPUTS), everyone.size), np.nan)
        study, generator_for = self._study(), stream.generators()
        for place, batch in enumerate(batches.tolist()):
            part = slice(place * size, (place + 1) * size) if self.plugin.vectorised else place
            try:
                for row, value in enumerate(study(generator_for(batch), thetas[part])):
                    x[row, part] = value
            except InputError:
                raise
            except Exception:
                if stream.replaying:
                    raise
                x[:, part] = np.nan
        x = x[:, wanted]
        x[P_VALUE, ~((x[P_VALUE] >= 0) & (x[P_VALUE] <= 1)) | np.isnan(x[LOG_BF10])] = np.nan
        return x, thetas[wanted]

    def _study(self) -> Callable[[np.random.Generator, Real], Any]:
        plugin = self.plugin
        values: dict[str, Any] = {"n": int(self.n), "alternative": self.alternative, **dict(self.words)}
        for key, number in zip(self.names, self.numbers.ravel().tolist(), strict=True):
            counts = isinstance(plugin.parameters[key], int) and number.is_integer()
            values[key] = int(number) if counts else number
        sample_names, analyse_names = _argument_names(plugin.sample), _argument_names(plugin.analyse)

        def study(rng: np.random.Generator, theta: Real) -> Any:
            values["rng"], values["theta"] = rng, theta
            values["data"] = plugin.sample(*[values[key] for key in sample_names])
            result = plugin.analyse(*[values[key] for key in analyse_names])
            if isinstance(result, tuple) and 2 <= len(result) <= len(OUTPUTS):
                return result
            if isinstance(result, Mapping) and "p_value" in result and "log_bf10" in result:
                return [result.get(key, np.nan) for key in OUTPUTS]
            raise InputError(
                f"model `{plugin.name}`: the analysis must return `p_value` and `log_bf10`, and may add "
                "`estimate` and `statistic`, as a mapping or as a tuple in that order"
            )

        return study

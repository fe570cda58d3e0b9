"""Users' own models: a sampler and an analysis, in plain NumPy or Numba."""

from __future__ import annotations

import types
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from simlab.distributions.base import Distribution
from simlab.distributions.noise import Noise
from simlab.errors import InputError
from simlab.keys.declaration import REAL, Choices, Key
from simlab.keys.reader import Reader
from simlab.models.base import Model, second_size
from simlab.models.generator import Draws
from simlab.models.plugin.functions import BATCH, OUTPUTS, Plugin, Values
from simlab.numerics.arrays import Floats, Integers, Real, floats
from simlab.parts import Capability

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

P_VALUE, LOG_BF10, ESTIMATE, STATISTIC = range(len(OUTPUTS))  # the rows of x
MAX_LOG_BF = 1e299  # an infinite one is made finite, so that differences are not NaN

# By name. They are kept apart from their classes, which are copied to workers with every task.
PLUGINS: dict[str, Plugin] = {}


@dataclass(frozen=True, kw_only=True)
class PluginModel(Model, abstract=True):
    """x holds the results of the user's analysis. A replicate that failed has NaN as its p-value."""

    words: tuple[tuple[str, str], ...]
    names: tuple[str, ...]
    numbers: Floats  # [name, cell]
    plugin: Plugin
    alternative: str

    theta_name = "theta"
    capabilities = frozenset({Capability.REPLICATION})
    statistic_rows = len(OUTPUTS)
    has_score = False
    runs_python = True
    can_fail = True
    nanoseconds = 1e4

    @classmethod
    def declare(cls, plugin: Plugin) -> type[Model]:
        """A model with the plugin's name, whose keys are its parameters."""
        PLUGINS[plugin.name] = plugin
        keys = tuple(_parameter_key(name, default) for name, default in plugin.parameters.items())
        members = {"name": plugin.name, "keys": keys, "__module__": __name__}
        return types.new_class(cls.__name__, (cls,), exec_body=lambda namespace: namespace.update(members))

    @classmethod
    def read(cls, reader: Reader) -> Self:
        plugin, given = PLUGINS[cls.name], reader.settings.values
        words, numbers = {}, {}
        for key in cls.keys:
            if isinstance(given.get(key.name, key.default), str) and not isinstance(key.default, float):
                words[key.name] = reader.word(replace(key, domain=Choices(None)))
            else:
                numbers[key.name] = np.broadcast_to(reader.number(key), reader.settings.size)
        model = cls(
            n=reader.number(cls.size_key),
            words=tuple(words.items()),
            names=tuple(numbers),
            numbers=np.array(list(numbers.values())).reshape(len(numbers), reader.settings.size),
            plugin=plugin,
            alternative=_alternative(reader),
        )
        null = given.get("null_effect")
        theta = float(np.ravel(null)[0]) if isinstance(null, float | np.ndarray) else 0.0
        return model.replace(plugin=plugin.for_run({**model._first_cell(), "theta": theta}))

    @classmethod
    def is_built_in(cls) -> bool:
        return False

    @property
    def is_reusable(self) -> bool:
        return self.plugin.is_reusable

    def fingerprint(self) -> str:
        return self.plugin.fingerprint()

    def cautions(self) -> list[str]:
        return self.plugin.cautions()

    def in_words(self) -> str:
        return f"the plugin `{self.name}`, which gives only p and BF10"

    def has_default_prior(self) -> bool:
        """It is inside the analysis."""
        return True

    def check_alternative(self, reader: Reader, alternative: str) -> None:
        if alternative != "two-sided" and "alternative" not in self.plugin.analyse_arguments.names:
            reader.fail(
                "alternative", f"the analysis of `{self.name}` takes no `alternative`: add that argument"
            )

    @property
    def batch_length(self) -> int:
        return BATCH if self.plugin.vectorised else 1

    def p_value(self, x: Floats, alternative: str) -> Floats:
        return floats(x[P_VALUE])

    def extremeness(self, x: Floats, alternative: str) -> Floats:
        return -floats(x[P_VALUE])

    def log_marginal(
        self, x: Floats, prior: Distribution, low: Real = -np.inf, high: Real = np.inf
    ) -> Floats:
        return np.clip(floats(x[LOG_BF10]), -MAX_LOG_BF, MAX_LOG_BF)

    def estimate(self, x: Floats) -> Floats:
        return floats(x[ESTIMATE])

    def statistic(self, x: Floats) -> Floats:
        return floats(x[STATISTIC])

    def draw(self, stream: Stream, theta: Distribution, noise: Noise | None, with_theta: bool) -> Draws:
        """Draw every batch that holds one of these replicates, whole, and keep the ones that are wanted."""
        size = self.batch_length
        batches, places = np.unique(stream.ids // size, return_inverse=True)
        everyone = (batches[:, None] * size + np.arange(size)).ravel()
        wanted = places * size + stream.ids % size
        if np.ndim(theta.loc):  # a second study repeats the first one's theta
            thetas: Floats = np.zeros(everyone.size)
            thetas[wanted] = theta.loc
        else:
            thetas = theta.draw(stream.of(everyone))
        x = self._run_batches(stream, batches, thetas)[:, wanted]
        is_valid = (x[P_VALUE] >= 0) & (x[P_VALUE] <= 1) & ~np.isnan(x[LOG_BF10])
        x[P_VALUE, ~is_valid] = np.nan
        return Draws(x, thetas[wanted])

    def _run_batches(self, stream: Stream, batches: Integers, thetas: Floats) -> Floats:
        """The outputs [output, replicate] of the user's functions; NaN for a batch in which they raise."""
        size = self.batch_length
        x = np.full((len(OUTPUTS), thetas.size), np.nan)
        study, generator_for = self.plugin.study(self._first_cell()), stream.generators()
        for place, batch in enumerate(batches.tolist()):
            part = slice(place * size, (place + 1) * size) if self.plugin.vectorised else place
            try:
                for row, value in enumerate(study(generator_for(batch), thetas[part])):
                    count = len(value) if isinstance(value, list) else getattr(value, "size", 1)
                    if count != size and value is not np.nan:
                        raise self._wrong_count(OUTPUTS[row], count)
                    x[row, part] = value
            except InputError:
                raise
            except Exception:
                if stream.replaying:
                    raise
                x[:, part] = np.nan
        return x

    def _wrong_count(self, output: str, count: int) -> InputError:
        """The error for an output that does not have one value for each study."""
        size = self.batch_length
        hint = "studies; reduce along axis 1" if size > 1 else "study; pass vectorised=True"
        return InputError(
            f"model `{self.name}`: the analysis returned {count} values of `{output}` for {size} {hint}"
        )

    def _first_cell(self) -> Values:
        """What the user's functions may name. A parameter is an int if its default is one."""
        values: dict[str, float | str] = {"n": int(np.ravel(self.n)[0]), "alternative": self.alternative}
        for key, row in zip(self.names, self.numbers, strict=True):
            number = float(np.ravel(row)[0])
            counts = isinstance(self.plugin.parameters[key], int) and number.is_integer()
            values[key] = int(number) if counts else number
        return values | dict(self.words)


def _alternative(reader: Reader) -> str:
    """The side that was asked for. The analyst reads the key later, and refuses any other word."""
    for side in ("greater", "less"):
        if reader.settings.says("alternative", side):
            return side
    return "two-sided"


def _parameter_key(name: str, default: float | str | None) -> Key:
    """A parameter is a number, unless it is given as a word. `n2` is a size, as in every model."""
    size = second_size()
    if name == size.name and not isinstance(default, str):
        return replace(size, default=None if default is None else float(default), default_text="")
    return Key(
        name, REAL, default if default is None or isinstance(default, str) else float(default), role="world"
    )

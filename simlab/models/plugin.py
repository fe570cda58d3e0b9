"""Users' own models: a sampler and an analysis, in plain NumPy or Numba."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import numpy as np

from simlab.distributions.base import Distribution
from simlab.distributions.families import Point
from simlab.distributions.noise import Noise
from simlab.errors import InputError
from simlab.models.base import Model
from simlab.models.registration import BATCH as BATCH
from simlab.models.registration import OUTPUTS, Plugin, Values
from simlab.numerics.batch import Real
from simlab.settings import REAL, Settings

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

P_VALUE, LOG_BF10, ESTIMATE, STATISTIC = range(4)  # the rows of x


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
        model = cls(
            n=cls.read_n(settings),
            label=plugin.name,
            words=tuple(words.items()),
            names=tuple(numbers),
            numbers=columns.reshape(len(numbers), settings.size),
            plugin=plugin,
            alternative=str(settings.values.get("alternative", "two-sided")),
        )
        null = settings.values.get("null_effect")
        theta = float(np.ravel(null)[0]) if isinstance(null, float | np.ndarray) else 0.0
        return model.replace(plugin=plugin.for_run({**model._first_cell(), "theta": theta}))

    @property
    def reads_alternative(self) -> bool:
        return "alternative" in self.plugin.analyse_arguments.names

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
        study, generator_for = self.plugin.study(self._first_cell()), stream.generators()
        for place, batch in enumerate(batches.tolist()):
            part = slice(place * size, (place + 1) * size) if self.plugin.vectorised else place
            try:
                for row, value in enumerate(study(generator_for(batch), thetas[part])):
                    count = len(value) if isinstance(value, list) else getattr(value, "size", 1)
                    if count != size and value is not np.nan:
                        hint = "studies; reduce along axis 1" if size > 1 else "study; pass vectorised=True"
                        raise InputError(
                            f"model `{self.label}`: the analysis returned {count} values of "
                            f"`{OUTPUTS[row]}` for {size} {hint}"
                        )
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

    def _first_cell(self) -> Values:
        """What the user's functions may name. A parameter is an int if its default is one."""
        values: dict[str, float | str] = {"n": int(np.ravel(self.n)[0]), "alternative": self.alternative}
        for key, row in zip(self.names, self.numbers, strict=True):
            number = float(np.ravel(row)[0])
            counts = isinstance(self.plugin.parameters[key], int) and number.is_integer()
            values[key] = int(number) if counts else number
        return values | dict(self.words)

"""Users' own models: a sampler and an analysis, in plain NumPy or Numba."""

from __future__ import annotations

import types
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from simlab.data.record import Summary
from simlab.data.supplied import Supplied
from simlab.distributions.base import Distribution
from simlab.distributions.noise import Noise
from simlab.errors import InputError
from simlab.keys.declaration import REAL, Choices, Key, Role
from simlab.keys.reader import Reader
from simlab.models.base import Model, second_size
from simlab.models.generator import Draws, Followed, StopRule
from simlab.models.observation import Observation
from simlab.models.plugin.batches import full_batch_error, needs_full_batch
from simlab.models.plugin.calling import output_names, simulate
from simlab.models.plugin.cautions import cautions_of
from simlab.models.plugin.form import trial_settings
from simlab.models.plugin.functions import BATCH, OUTPUTS, Plugin, Values
from simlab.models.plugin.names import further_names
from simlab.numerics.arrays import Floats, Integers, Mask, Real, floats
from simlab.parts import Capability
from simlab.verdicts import School

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

P_VALUE, LOG_BF10, ESTIMATE, STATISTIC = range(len(OUTPUTS))  # the first rows of x
EVIDENCE = {"frequentist": OUTPUTS[P_VALUE], "bayesian": OUTPUTS[LOG_BF10]}
MAX_TRIAL_N = 10_000
MAX_LOG_BF = 1e299  # an infinite one is made finite, so that differences are not NaN

# By name. They are kept apart from their classes, which are copied to workers with every task.
PLUGINS: dict[str, Plugin] = {}


@dataclass(frozen=True, kw_only=True)
class PluginModel(Model, abstract=True):
    """x holds the results of the user's analysis. A replicate that failed has NaN for all of them."""

    words: tuple[tuple[str, str], ...]
    names: tuple[str, ...]
    numbers: Floats  # [name, cell]
    plugin: Plugin
    alternative: str
    returned: tuple[str, ...] = OUTPUTS  # the names that the analysis returns
    further: tuple[str, ...] = ()  # those of them that give measures

    known_outputs: ClassVar[dict[object, tuple[str, ...]]]  # the last `returned` of each variant
    theta_name = "theta"
    capabilities = frozenset({Capability.REPLICATION, Capability.LOOKS})
    has_score = False
    runs_python = True
    can_fail = True
    draws_whole_studies = True
    draws_as_assumed = False  # only its author knows
    max_looks = 10_000
    nanoseconds = 1e4

    @classmethod
    def declare(cls, plugin: Plugin) -> type[Model]:
        """A model with the plugin's name, whose keys are its parameters."""
        PLUGINS[plugin.name] = plugin
        # Only the keys of the world name the stream, so cells that differ in the others share their draws.
        keys = tuple(
            _parameter_key(name, default, "world" if name in plugin.sample_arguments.names else "analyst")
            for name, default in plugin.parameters.items()
        )
        members = {"name": plugin.name, "keys": keys, "known_outputs": {}, "__module__": __name__}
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
        if reader.has("looks") and second_size().name in plugin.analyse_arguments.names:
            reader.fail(
                "looks",
                f"`looks` does not combine with an analysis that takes `n2`, as `{cls.name}` does: at a "
                "look it gets the first `n` observations of every group",
            )
        cell = {**model._first_cell(), "theta": _first_number(reader, "null_effect")}
        model = model.replace(plugin=plugin.for_run(cell))
        returned = model._find_outputs(reader, cell)
        return model.replace(returned=returned, further=further_names(cls.name, returned, plugin.parameters))

    @classmethod
    def is_built_in(cls) -> bool:
        return False

    @property
    def is_reusable(self) -> bool:
        return self.plugin.is_reusable

    def fingerprint(self) -> str:
        return self.plugin.fingerprint()

    def cautions(self) -> list[str]:
        return cautions_of(self.plugin)

    @property
    def needs_processes(self) -> bool:
        if not self.plugin.is_compiled:
            return True
        from simlab.models.plugin.compiled import can_share_threads

        return not can_share_threads(self.plugin, self._first_cell(), self._rows)

    def in_words(self) -> str:
        return f"the plugin `{self.name}`, which gives only its own results"

    def serves(self, school: School) -> bool:
        return EVIDENCE[school] in self.returned

    def evidence_needed_by(self, school: School) -> str:
        return f"the analysis of `{self.name}` to return `{EVIDENCE[school]}`"

    @property
    def has_estimate(self) -> bool:
        return OUTPUTS[ESTIMATE] in self.returned

    @property
    def further_outputs(self) -> tuple[str, ...]:
        return self.further

    @property
    def _rows(self) -> tuple[str, ...]:
        return OUTPUTS + self.further

    @property
    def statistic_rows(self) -> int:  # type: ignore[override]
        return len(self._rows)

    def has_default_prior(self) -> bool:
        """It is inside the analysis."""
        return True

    def check_alternative(self, reader: Reader, alternative: str) -> None:
        if alternative != "two-sided" and "alternative" not in self.plugin.analyse_arguments.names:
            reader.fail(
                "alternative", f"the analysis of `{self.name}` takes no `alternative`: add that argument"
            )
        if "alternative" in self.plugin.sample_arguments.names:
            reader.add_to_world("alternative")

    @property
    def batch_length(self) -> int:
        return BATCH if self.plugin.vectorised else 1

    def p_value(self, x: Floats, alternative: str) -> Floats:
        return floats(x[P_VALUE])

    def extremeness(self, x: Floats, alternative: str) -> Floats:
        """With no p-value, the most significant study is that with the largest Bayes factor."""
        return -floats(x[P_VALUE]) if self.serves("frequentist") else _finite(x[LOG_BF10])

    def log_marginal(
        self, x: Floats, prior: Distribution, low: Real = -np.inf, high: Real = np.inf
    ) -> Floats:
        return _finite(x[LOG_BF10])

    def estimate(self, x: Floats) -> Floats:
        return floats(x[ESTIMATE])

    def statistic(self, x: Floats) -> Floats:
        return floats(x[STATISTIC])

    def further_output(self, x: Floats, name: str) -> Floats:
        return floats(x[self._rows.index(name)])

    def failed(self, x: Floats) -> Mask:
        has_no_evidence: Mask = np.isnan(x[P_VALUE]) & np.isnan(x[LOG_BF10])
        return has_no_evidence

    def draw(self, stream: Stream, theta: Distribution, noise: Noise | None, with_theta: bool) -> Draws:
        outputs, thetas = simulate(self.plugin, stream, theta, [self._first_cell()], self._rows)
        return Draws(self._checked(outputs[0, 0]), thetas)

    def follow(self, stream: Stream, theta: Distribution, sizes: Sequence[int], stops: StopRule) -> Followed:
        """A study whose analysis fails at some look ends there, and fails."""
        last_look = np.zeros(stream.size, np.intp)

        def continues(analysis: int, look: int, outputs: Floats, studies: Integers) -> Mask:
            x = self._checked(outputs)
            goes_on = ~self.failed(x)
            if goes_on.any():
                goes_on[goes_on] = ~stops(look, x[:, goes_on])
            last_look[studies[goes_on]] = look + 1
            return goes_on

        cells = [self._first_cell()]
        outputs, thetas = simulate(self.plugin, stream, theta, cells, self._rows, sizes, continues)
        at_the_end = outputs[0, last_look, :, np.arange(stream.size)].T
        return Followed(thetas, last_look, self._checked(at_the_end))

    def _checked(self, x: Floats) -> Floats:
        """The outputs, with NaN throughout for each study whose evidence is not valid."""
        is_valid = np.ones(x.shape[-1], bool)
        checks = (x[P_VALUE] >= 0) & (x[P_VALUE] <= 1), ~np.isnan(x[LOG_BF10])
        for row, passes in zip((P_VALUE, LOG_BF10), checks, strict=True):
            if OUTPUTS[row] in self.returned:
                is_valid &= passes
            elif not np.isnan(x[row]).all():
                raise InputError(
                    f"model `{self.name}`: the analysis returns `{OUTPUTS[row]}` for some studies only: "
                    "return the same outputs every time, with NaN where there is no value"
                )
        return x if is_valid.all() else np.where(is_valid, x, np.nan)

    def _find_outputs(self, reader: Reader, cell: Values) -> tuple[str, ...]:
        """The names that the analysis returns for a trial study; both schools' if every trial fails.

        A calibration reads its cells again at many values, some of them absurd, so it keeps the first answer.
        """
        is_solving, variant = bool(reader.settings.solving), (self.words, self.alternative)
        if is_solving and variant in self.known_outputs:
            return self.known_outputs[variant]
        if is_solving:
            cell = {**cell, "n": min(int(cell["n"]), MAX_TRIAL_N)}
        defaults = {name: value for name, value in self.plugin.parameters.items() if value is not None}
        at_defaults = {name: defaults[name] for name in reader.settings.solving if name in defaults}
        for trial in (cell, {**cell, **at_defaults, "theta": _first_number(reader, "effect")}):
            if returned := output_names(self.plugin, trial):
                self.known_outputs[variant] = returned
                return returned
        return OUTPUTS

    @classmethod
    def read_data(cls, supplied: Supplied) -> Summary:
        from simlab.models.plugin.real_data import read_for_analysis  # it imports pandas

        model = cls.read(Reader(trial_settings(PLUGINS[cls.name], supplied.keys)))
        if model.plugin.vectorised and needs_full_batch(model.plugin, model._first_cell()):
            raise full_batch_error(model.plugin, "and real data are one study")
        return read_for_analysis(model.plugin, model._first_cell(), supplied)

    def observe(self, reader: Reader, parent: str, alternative: str) -> Observation:
        from simlab.models.plugin.real_data import observe  # it imports pandas

        cells = [self.take(np.array([place]))._first_cell() for place in range(reader.settings.size)]
        return observe(self.plugin, reader, cells, self._rows, self.returned)

    def _first_cell(self) -> Values:
        """What the user's functions may name. A parameter is an int if its default is one."""
        values: dict[str, float | str] = {"n": int(np.ravel(self.n)[0]), "alternative": self.alternative}
        for key, row in zip(self.names, self.numbers, strict=True):
            number = float(np.ravel(row)[0])
            counts = isinstance(self.plugin.parameters[key], int) and number.is_integer()
            values[key] = int(number) if counts else number
        return values | dict(self.words)


def _finite(log_bf10: Floats) -> Floats:
    return np.clip(floats(log_bf10), -MAX_LOG_BF, MAX_LOG_BF)


def _first_number(reader: Reader, key: str) -> float:
    """A key's value in the first cell, if it is given as a number; else 0."""
    value = reader.settings.values.get(key)
    return float(np.ravel(value)[0]) if isinstance(value, float | np.ndarray) else 0.0


def _alternative(reader: Reader) -> str:
    """The side that was asked for. The analyst reads the key later, and refuses any other word."""
    for side in ("greater", "less"):
        if reader.settings.says("alternative", side):
            return side
    return "two-sided"


def _parameter_key(name: str, default: float | str | None, role: Role) -> Key:
    """A parameter is a number, unless it is given as a word. `n2` is a size, as in every model."""
    size = second_size()
    if name == size.name and not isinstance(default, str):
        return replace(size, default=None if default is None else float(default), default_text="", role=role)
    return Key(
        name, REAL, default if default is None or isinstance(default, str) else float(default), role=role
    )

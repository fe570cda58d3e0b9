"""The form in which a plugin's sampler returns data: learnt from trial draws, and filled with real data."""

from __future__ import annotations

import traceback
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simlab.errors import InputError
from simlab.keys.settings import Settings, Value
from simlab.models.plugin.functions import BATCH, Plugin, Values
from simlab.models.plugin.neighbours import is_library
from simlab.numerics.arrays import Floats, floats

# Sizes that few other axes have. `n` and `n2` divide evenly among a few groups.
TRIAL_SIZES = {"n": 120, "n2": 168}
TRIAL_STUDIES = 31
TRIAL_EFFECTS = (0.25, 1.0)
LARGE_SCALE = 20  # times the trial sizes, to see which sample an effect moves
CHANCE_Z, SURE_Z = 3, 8
TRIAL_SEEDS = 8  # a sampler may fail for some

Array = NDArray[np.generic]


class Slot(NamedTuple):
    """One of the arrays that a sampler returns. It holds one sample, or several side by side.

    Attributes
    ----------
    trial
        The array of a trial draw.
    observations, columns, studies
        The axes along which those run, where there are any.
    size
        What gives the number of observations: `n`, a parameter, or nothing that is known.
    """

    trial: Array
    observations: int
    columns: int | None
    studies: int | None
    size: str

    @property
    def width(self) -> int:
        """How many samples it holds."""
        return 1 if self.columns is None else self.trial.shape[self.columns]

    @property
    def _axes(self) -> list[int]:
        return [axis for axis in (self.columns, self.studies, self.observations) if axis is not None]

    def samples_of(self, array: Array) -> list[Array]:
        """Each sample of such an array, with all the studies in a row."""
        return list(np.transpose(array, self._axes).reshape(self.width, -1))

    def holding(self, samples: Sequence[Floats]) -> Array:
        """Such an array for one study, with these samples."""
        shape = [self.width if axis == self.columns else 1 for axis in self._axes[:-1]]
        in_order = np.reshape(samples, (*shape, -1))
        return np.array(in_order.transpose(np.argsort(self._axes)), self.trial.dtype, order="C")

    def place(self, column: int) -> str:
        """The index that picks one of its samples, such as [:, 0]; nothing if it has only one."""
        if self.columns is None:
            return ""
        return f"[{':, ' * self.columns}{column}]"


class Form(NamedTuple):
    """A trial draw, and what each of its arrays holds."""

    trial: object
    slots: list[Slot]

    @property
    def slot_of_each(self) -> list[Slot]:
        """For each sample, the array that holds it."""
        return [slot for slot in self.slots for _ in range(slot.width)]

    @property
    def names(self) -> list[str]:
        """Each sample's name in a mapping or a named tuple, or else an empty word."""
        keys = self.trial if isinstance(self.trial, Mapping) else getattr(self.trial, "_fields", ())
        is_named = len(keys) == len(self.slot_of_each)
        return list(map(str, keys)) if is_named else [""] * len(self.slot_of_each)

    @property
    def places(self) -> list[str]:
        """Where the analysis finds each sample, as in data[0]."""
        if isinstance(self.trial, Mapping):
            indices = [f"[{key!r}]" for key in self.trial]
        elif _is_sequence_of_parts(self.trial):
            indices = [f"[{place}]" for place in range(len(self.slots))]
        else:
            indices = [""]
        return [
            f"data{index}{slot.place(column)}"
            for index, slot in zip(indices, self.slots, strict=True)
            for column in range(slot.width)
        ]

    @property
    def has_one_length(self) -> bool:
        """Whether all the samples are drawn with the same size."""
        return len({(slot.size, slot.trial.shape[slot.observations]) for slot in self.slots}) == 1

    @property
    def splits_n(self) -> bool:
        """Whether `n` is the size of all the samples together."""
        return sum(slot.trial.shape[slot.observations] for slot in self.slot_of_each) == TRIAL_SIZES["n"]

    def samples_of(self, data: object) -> list[Array]:
        """Each sample of data that have this form."""
        arrays = zip(self.slots, parts_of(data), strict=True)
        return [sample for slot, array in arrays for sample in slot.samples_of(array)]

    def holding(self, samples: Sequence[Floats]) -> object:
        """One study in this form."""
        left = iter(samples)
        arrays = [slot.holding([next(left) for _ in range(slot.width)]) for slot in self.slots]
        trial = self.trial
        if isinstance(trial, Mapping):
            return dict(zip(trial, arrays, strict=True))
        if not _is_sequence_of_parts(trial):
            return arrays[0].tolist() if isinstance(trial, list) else arrays[0]
        if hasattr(trial, "_make"):
            return trial._make(arrays)
        return arrays if isinstance(trial, list) else tuple(arrays)


def _is_sequence_of_parts(data: object) -> bool:
    """A list of numbers is one sample, and a list of arrays is several."""
    return isinstance(data, tuple) or (isinstance(data, list) and not all(map(np.isscalar, data)))


def parts_of(data: object) -> list[Array]:
    """The arrays that a sampler returned."""
    if isinstance(data, Mapping):
        return [np.asarray(part) for part in data.values()]
    if isinstance(data, tuple | list) and _is_sequence_of_parts(data):
        return [np.asarray(part) for part in data]
    return [np.asarray(data)]


def failure_in_words(error: Exception) -> str:
    """An exception, with the last line of the user's own code that it passed."""
    frames = traceback.extract_tb(error.__traceback__)
    package = __file__.rpartition("models")[0]
    own = [
        frame for frame in frames if not (is_library(frame.filename) or frame.filename.startswith(package))
    ]
    where = f" at {own[-1].filename}:{own[-1].lineno}" if own else ""
    return f"{type(error).__name__}{where}: {error}"


def _studies(plugin: Plugin) -> int:
    return TRIAL_STUDIES if "theta" in plugin.sample_arguments.names else BATCH


def trial_draw(plugin: Plugin, cell: Values, theta: float = 0.0) -> object:
    """What the sampler returns for a cell, from a fixed seed."""
    thetas = np.full(_studies(plugin), theta) if plugin.vectorised else np.float64(theta)
    for seed in range(TRIAL_SEEDS):
        values = {**cell, "rng": np.random.default_rng(seed)}
        try:
            return plugin.sample_arguments.fix(plugin.code.open().sample, values, "theta")(thetas.copy())
        except Exception as error:
            failure = error
    raise InputError(
        f"model `{plugin.name}`: a trial draw with n = {cell['n']} shows what form the data should have, and "
        f"in it `sample` raised {failure_in_words(failure)}",
        "model",
    ) from failure


def trial_settings(plugin: Plugin, given: Mapping[str, object]) -> Settings:
    """The first value of each parameter that was `given` beside some data, at the trial sizes."""
    values: dict[str, Value] = {}
    for name in given.keys() & {"alternative", *plugin.parameters}:
        value = given[name]
        if isinstance(value, str):
            values[name] = value
        else:
            numbers = np.asarray(value, float).ravel()
            values[name] = float(numbers[np.argmin(np.isnan(numbers))])
    sizes = {name: float(size) for name, size in TRIAL_SIZES.items() if name in ("n", *plugin.parameters)}
    return Settings(values | sizes)


def trial_cell(cell: Values, scale: int = 1) -> Values:
    """A cell at the trial sizes, or at a multiple of them."""
    return {**cell, **{name: scale * size for name, size in TRIAL_SIZES.items() if name in cell}}


def learn_form(plugin: Plugin, cell: Values) -> Form:
    """Draw at two sizes: the axes that grow are those of the observations."""
    small = trial_cell(cell)
    trial, doubled = trial_draw(plugin, small), parts_of(trial_draw(plugin, trial_cell(cell, 2)))
    arrays = parts_of(trial)
    studies = _studies(plugin) if plugin.vectorised else None
    sizes = {name: value for name, value in small.items() if name in plugin.sample_arguments.names}
    slots = [_slot(array, larger, studies, sizes) for array, larger in zip(arrays, doubled, strict=False)]
    is_plain = isinstance(trial, np.ndarray | Mapping | tuple | list)
    if not (is_plain and len(arrays) == len(doubled) and all(slots)) or _shapes(arrays) == _shapes(doubled):
        found = f"the shapes {', '.join(map(str, _shapes(arrays)))}" if is_plain else type(trial).__name__
        raise InputError(
            f"model `{plugin.name}` takes no raw `data`: with n = {small['n']} its `sample` returns {found}. "
            "Have it return the observations, as an array or a tuple of arrays, and summarise them in "
            "`analyse`",
            "data",
        )
    return Form(trial, [slot for slot in slots if slot])


def _shapes(arrays: Sequence[Array]) -> list[tuple[int, ...]]:
    return [array.shape for array in arrays]


def _slot(array: Array, larger: Array, studies: int | None, sizes: Values) -> Slot | None:
    """What each axis of an array holds; None if it is not one or several samples of numbers."""
    if array.dtype.kind not in "biuf" or array.ndim != larger.ndim:
        return None
    axes = list(range(array.ndim))
    growing = [axis for axis in axes if array.shape[axis] != larger.shape[axis]]
    of_studies = next((axis for axis in axes if array.shape[axis] == studies and axis not in growing), None)
    fixed = [axis for axis in axes if axis != of_studies and axis not in growing]
    observations, columns = (growing, fixed) if growing else (fixed, [])
    if len(observations) != 1 or len(columns) > 1 or (studies and of_studies is None):
        return None
    given_by = [
        name
        for name, value in sizes.items()
        if value == array.shape[observations[0]] and (name in TRIAL_SIZES) == bool(growing)
    ]
    if not growing and len(given_by) != 1:
        return None
    return Slot(array, observations[0], next(iter(columns), None), of_studies, next(iter(given_by), ""))


def treated_place(plugin: Plugin, cell: Values, form: Form) -> int | None:
    """Of two samples, the place of the one that theta moves; None if the draws do not show it.

    If theta moves both, it is the one that rises, provided that the other falls.
    """
    if len(form.slot_of_each) != 2:
        return None
    large = trial_cell(cell, LARGE_SCALE)
    with suppress(InputError):  # the sampler may refuse a theta
        before = form.samples_of(trial_draw(plugin, large))
        for effect in TRIAL_EFFECTS:
            after = form.samples_of(trial_draw(plugin, large, effect))
            is_same = [np.array_equal(old, new) for old, new in zip(before, after, strict=True)]
            if sum(is_same) == 1:
                return is_same.index(False)
            moves = [_move(old, new) for old, new in zip(before, after, strict=True)]
            for place, (own, other) in enumerate((moves, moves[::-1])):
                if (own and other == 0) or (own, other) == (1, -1):
                    return place
    return None


def _move(before: Array, after: Array) -> int | None:
    """1 if a sample rose between two draws from one seed, -1 if it fell, 0 if it stayed; None if in doubt.

    A sampler of counts uses more random numbers at one theta than at another, so a sample can change by
    chance alone. Ranks then tell a move from chance, whatever the tails.
    """
    old, new = np.sort(floats(before)), floats(after)
    ranks = (old.searchsorted(new, "left") + old.searchsorted(new, "right")) / (2 * old.size)
    z = (ranks.mean() - 0.5) / np.sqrt((1 / old.size + 1 / new.size) / 12)  # Mann and Whitney (1947)
    if abs(z) < CHANCE_Z:
        return 0
    return int(np.sign(z)) if abs(z) > SURE_Z else None

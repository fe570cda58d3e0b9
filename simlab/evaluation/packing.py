"""Tasks as bytes for a cluster, without the populations in them, which are large and are sent once."""

import io
import pickle
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cloudpickle

from simlab.sampling.resampling.population import Population


class Packed(NamedTuple):
    """A pickle, and the populations that it refers to by their place."""

    payload: bytes
    populations: list[Population]


def pack(task: object) -> Packed:
    """Pickle a task, and set its populations aside."""
    populations: list[Population] = []

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, value: object) -> int | None:
            if not isinstance(value, Population):
                return None
            if value not in populations:
                populations.append(value)
            return populations.index(value)

    file = io.BytesIO()
    Pickler(file).dump(task)
    return Packed(file.getvalue(), populations)


def unpack(payload: bytes, populations: Sequence[Population]) -> Callable[[], object]:
    """The task that was packed, with its populations put back."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, place: int) -> Population:
            return populations[place]

    task: Callable[[], object] = Unpickler(io.BytesIO(payload)).load()
    return task

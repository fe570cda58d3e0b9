"""A plugin's two functions, and how they reach a worker that may share no files with this process."""

from __future__ import annotations

import functools
import io
import pickle
import sys
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from simlab.errors import SimlabError
from simlab.models.plugin.neighbours import PLUGIN_MODULE, Imports, Neighbours, Sources, is_library, top_level

_opening = threading.Lock()  # a worker's threads share its imports
_opened = threading.local()  # each has its own functions, which may write to their globals


class Functions(NamedTuple):
    sample: Callable[..., object]
    analyse: Callable[..., object]


class Code(Protocol):
    """A plugin's functions, in this process or on their way to another."""

    def open(self) -> Functions:
        """The functions, ready to be called in this process."""

    def renewed(self) -> Code:
        """The same code for another run, which takes its own copy of what the functions read."""


class UnsendableError(SimlabError):
    """A plugin holds something that cannot be copied to another process."""


@dataclass(frozen=True)
class LocalCode:
    """The functions in the process that registered them. Pickling gives a `Parcel`."""

    functions: Functions
    folder: Path
    imports: Imports
    neighbours: Neighbours
    reload: Callable[[Neighbours], Functions] | None = None  # runs the plugin's file again
    registration: str = field(default_factory=lambda: uuid.uuid4().hex)

    def open(self) -> Functions:
        self.neighbours.activate()
        return self.functions

    def renewed(self) -> LocalCode:
        return replace(self)  # without what `_packed` has cached

    def __reduce__(self) -> tuple[object, ...]:
        return Parcel, (*self._packed, self.folder, self.imports.sources)

    @functools.cached_property
    def _packed(self) -> tuple[str, NDArray[np.uint8]]:
        """A parcel's key and payload.

        A copy of the functions and of all that they read gives workers just what this process has.
        Some things have no copy, such as a ctypes pointer: workers then run the user's files.
        """
        self.neighbours.activate()
        modules = _users_modules()
        deferred = {name: modules[name] for name in modules if top_level(name) in self.imports.deferred}
        with suppress(Exception), _by_value(modules):  # pickling can raise anything
            return uuid.uuid4().hex, _dump(functools.partial(_with_modules, self.functions, deferred))
        unpack = self.reload or functools.partial(_with_modules, self.functions, {})
        try:
            return self.registration, _dump(unpack)
        except Exception as error:
            raise UnsendableError(f"{type(error).__name__}: {error}") from error


@dataclass(frozen=True)
class Parcel:
    """The functions as they arrive at a worker."""

    key: str  # tasks with the same key share one unpacking
    payload: NDArray[np.uint8]  # as an array, since joblib sends a large one only once
    folder: Path
    sources: Sources

    def open(self) -> Functions:
        with _opening:
            if getattr(_opened, "key", None) != self.key:
                _opened.functions, _opened.neighbours = self._unpack()
                _opened.key = self.key
            _opened.neighbours.activate()
        functions: Functions = _opened.functions
        return functions

    def renewed(self) -> Parcel:
        return self

    def _unpack(self) -> tuple[Functions, Neighbours]:
        neighbours = _shared_neighbours(self.key, self.folder, tuple(self.sources.items()))
        neighbours.activate()
        try:
            return pickle.loads(self.payload.data)(neighbours), neighbours
        except Exception as error:
            raise SimlabError(
                f"a worker could not load the plugin ({type(error).__name__}: {error}): every worker needs "
                "the libraries that it imports and the files that it opens"
            ) from error


@functools.lru_cache(maxsize=1)
def _shared_neighbours(key: str, folder: Path, sources: tuple[tuple[str, bytes], ...]) -> Neighbours:
    """One for each key, whichever of a worker's threads asks."""
    return Neighbours.holding(dict(sources), folder)


def _with_modules(functions: Functions, modules: dict[str, ModuleType], neighbours: Neighbours) -> Functions:
    neighbours.adopt(modules)
    return functions


def _users_modules() -> dict[str, ModuleType]:
    """The imported Python files that belong neither to an installed library nor to simlab."""
    modules = {}
    for name, module in list(sys.modules.items()):
        file = str(getattr(module, "__dict__", {}).get("__file__"))
        is_users = file.endswith(".py") and not is_library(file) and top_level(name) != "simlab"
        if is_users and module.__name__ == name:
            modules[name] = module
    return modules


@contextmanager
def _by_value(modules: dict[str, ModuleType]) -> Iterator[None]:
    """Have cloudpickle copy these modules' contents, where it would send their names."""
    import cloudpickle

    already = cloudpickle.list_registry_pickle_by_value()
    added = [module for name, module in modules.items() if name not in already]
    for module in added:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)


def _dump(value: object) -> NDArray[np.uint8]:
    """A value as pickled bytes."""
    import cloudpickle

    copied = {"__main__", PLUGIN_MODULE, *cloudpickle.list_registry_pickle_by_value()}

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, item: object) -> object:
            # cloudpickle sends a function under `functools.cache` by name, even from a copied module.
            if isinstance(item, functools._lru_cache_wrapper) and item.__module__ in copied:
                return _cached, (item.__wrapped__, item.cache_parameters()["maxsize"])
            return super().reducer_override(item)

    file = io.BytesIO()
    Pickler(file).dump(value)
    return np.frombuffer(file.getvalue(), np.uint8)


def _cached(function: Callable[..., object], size: int | None) -> Callable[..., object]:
    return functools.lru_cache(size, typed=True)(function)

"""The models that users register, and the fingerprints that tell when one has changed."""

from __future__ import annotations

import hashlib
import inspect
import runpy
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from simlab.errors import InputError
from simlab.models import BUILT_IN

SUPPLIED = ("rng", "theta", "data", "n", "alternative")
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


def argument_names(function: Callable[..., Any]) -> list[str]:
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
        if unknown := [key for key in argument_names(function) if key not in allowed]:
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

"""The models that users register."""

from __future__ import annotations

import dis
import inspect
import runpy
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simlab.errors import InputError
from simlab.models import BUILT_IN
from simlab.models.fingerprint import file_bytes, fingerprint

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

    def cautions(self) -> list[str]:
        code = getattr(getattr(self.sample, "py_func", self.sample), "__code__", None)
        costs = {
            "rng": "no seed can repeat these results",
            "theta": "`effect` does nothing, and H1 is drawn as H0 is",
        }
        read = (
            [*(step.argval for step in dis.get_instructions(code)), *code.co_cellvars]
            if code
            else list(costs)
        )
        names = {
            name
            for item in read
            for name in (item if isinstance(item, tuple) else [item])
            if isinstance(name, str)
        }
        return [
            f"The sampler of `{self.name}` never uses `{name}`, so {cost}."
            for name, cost in costs.items()
            if name not in names
        ]

    def fingerprint(self) -> str:
        return fingerprint(self.source, self.vectorised, self.parameters, self.sample, self.analyse)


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
    source = file_bytes(inspect.stack(0)[1].filename)
    registered[name] = Plugin(name, sample, analyse, parameters, vectorised, source)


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

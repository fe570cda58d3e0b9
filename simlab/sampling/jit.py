"""Numba's options, set in one place: no GIL, no fast-math, and a cache that cannot go stale."""

import hashlib
import logging
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])
_numba: Any = numba
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def _cache_folder() -> str:
    """Numba checks only a kernel's own file for edits, so the folder is named for all of them."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    base = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("simlab")
    return str(Path(base, hashlib.sha256(sources).hexdigest()[:16]))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, on first use."""
    users_folder, _numba.config.CACHE_DIR = _numba.config.CACHE_DIR, _cache_folder()
    try:
        return cast(Function, _numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # no folder can be written
        return cast(Function, _numba.njit(**_OPTIONS)(function))
    finally:
        _numba.config.CACHE_DIR = users_folder


def inline(function: Function) -> Function:
    """Compile a helper into its callers, so that their loops can be vectorised."""
    options = {"forceinline": True, "no_cpython_wrapper": True, **_OPTIONS}
    return cast(Function, _numba.njit(**options)(function))


def template(function: Function) -> Function:
    """Paste in a helper that takes functions as arguments, which would defeat the cache."""
    return cast(Function, _numba.njit(inline="always", **_OPTIONS)(function))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    announced = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if module.startswith(__package__) and not self.announced:
            self.announced = True
            logging.getLogger("simlab").info("Compiling samplers; later runs reuse them.")

    def on_end(self, ended: Any) -> None:
        """Nothing to add: one notice covers every kernel."""


cast(Any, event).register("numba:compile", _CompileNotice())

"""Numba's options, set in one place: no GIL, strict arithmetic, and a cache that cannot go stale."""

import hashlib
import inspect
import logging
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import caching, event

Function = TypeVar("Function", bound=Callable[..., object])
_numba: Any = numba
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def _cache_folder(source_folder: Path) -> Path | None:
    """Where the compiled kernels of a folder of source files are kept, or None if it cannot be written.

    Numba checks only a kernel's own file for edits. So the name is a digest of all that may feed the
    kernel: the files beside it, and those beside this one. A kernel must use no code or constant of others.
    """
    paths = sorted({*Path(__file__).parent.glob("*.py"), *source_folder.glob("*.py")})
    sources = b"".join(path.read_bytes() for path in paths)
    base = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("simlab")
    folder = Path(base, hashlib.sha256(sources).hexdigest()[:16])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder


class _TolerantCache(caching.FunctionCache):  # type: ignore[misc]
    """A cache whose damaged files, or full disk, cost a compilation and nothing more."""

    def load_overload(self, sig: object, target_context: object) -> object:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            self._forget()
            return None

    def save_overload(self, sig: object, data: object) -> None:
        try:
            super().save_overload(sig, data)
        except Exception:  # the index is written first, and may now name a file with other code
            self._forget()

    def _forget(self) -> None:
        with suppress(OSError):
            self.flush()


def _cache_for(function: Callable[..., object]) -> object:
    """A cache in simlab's own folder, or none: any other folder that Numba falls back on goes stale."""
    if folder := _cache_folder(Path(inspect.getfile(function)).parent):
        users_folder, _numba.config.CACHE_DIR = _numba.config.CACHE_DIR, str(folder)
        try:
            found = _TolerantCache(function)
            if Path(found.cache_path).is_relative_to(folder):
                return found
        except RuntimeError:  # Numba found no folder
            pass
        finally:
            _numba.config.CACHE_DIR = users_folder
    return caching.NullCache()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, on first use."""
    dispatcher = _numba.njit(**_OPTIONS)(function)
    dispatcher._cache = _cache_for(function)  # where `cache=True` puts Numba's own
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Compile a helper into its callers, so that their loops can be vectorised."""
    options = {"forceinline": True, "no_cpython_wrapper": True, **_OPTIONS}
    return cast(Function, _numba.njit(**options)(function))


def summing(function: Function) -> Function:
    """Compile a helper whose sums may be taken in any order, so that they can be vectorised.

    The order is fixed by the compiler, so on one kind of processor the same input gives the same result.
    """
    options = {"forceinline": True, "no_cpython_wrapper": True, **_OPTIONS}
    return cast(Function, _numba.njit(fastmath={"reassoc", "contract"}, **options)(function))


def template(function: Function) -> Function:
    """Paste in a helper that takes functions as arguments, which would defeat the cache."""
    return cast(Function, _numba.njit(inline="always", **_OPTIONS)(function))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Says once that simlab's kernels are being compiled, since that takes seconds."""

    announced = False

    def on_start(self, started: event.Event) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("simlab.") and not self.announced:
            self.announced = True
            logging.getLogger("simlab").info("Compiling samplers; later runs reuse them.")

    def on_end(self, ended: event.Event) -> None:
        """Nothing to add: one notice covers every kernel."""


event.register("numba:compile", _CompileNotice())

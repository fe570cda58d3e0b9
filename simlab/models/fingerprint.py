"""A digest of a user's code and of everything that it reads from outside itself."""

import hashlib
import inspect
import os
import sys
import sysconfig
from pathlib import Path
from types import MappingProxyType, ModuleType
from typing import Any

import numpy as np

LIBRARIES = (sysconfig.get_path("stdlib") + os.sep, f"{Path(__file__).parents[1]}{os.sep}", "<frozen")


def fingerprint(*roots: Any) -> str:
    digest, waiting = hashlib.sha256(), list(roots)
    seen: dict[int, tuple[int, Any]] = {}  # holding each value keeps its id from being used again
    while waiting:
        value = waiting.pop()
        if value is None or type(value) in (bool, int, float, complex, str):
            digest.update(repr(value).encode(errors="replace") + b",")
        elif type(value) is bytes:
            digest.update(hashlib.sha256(value).digest())
        elif id(value) in seen and type(value) is not tuple:
            digest.update(b"@%d" % seen[id(value)][0])
        else:
            if type(value) is not tuple:  # equal tuples are shared in some processes and not in others
                seen[id(value)] = len(seen), value
            parts = _parts(value)
            digest.update(f"{type(value).__name__}[{len(parts)}]".encode())
            waiting += parts
    return digest.hexdigest()


def file_bytes(path: str | None) -> bytes:
    return Path(path).read_bytes() if path and Path(path).is_file() else b""


def _is_library(path: str | None) -> bool:
    """A library is known by its file and its version. Only the user's own code is followed inwards."""
    return not path or path.startswith(LIBRARIES) or "site-packages" in path or "dist-packages" in path


def _parts(value: Any) -> list[Any]:
    if type(value) in (list, tuple):
        return list(value)
    if type(value) in (dict, MappingProxyType):
        return list(value.items())
    if type(value) in (set, frozenset):
        return sorted(value, key=repr)
    if type(value) is np.ndarray and not value.dtype.hasobject:
        return [str(value.dtype), value.shape, value.tobytes()]
    if inspect.iscode(value):
        return [value.co_code, value.co_names, value.co_consts]
    if isinstance(value, ModuleType):
        path, package = getattr(value, "__file__", None), sys.modules.get(value.__name__.partition(".")[0])
        own = getattr(package, "__version__", None) if _is_library(path) else _members(value)
        return [value.__name__, file_bytes(path), own]
    if inspect.isclass(value):
        home = sys.modules.get(value.__module__)
        if home and value.__module__ != "__main__" and _is_library(getattr(home, "__file__", None)):
            return [value.__qualname__, home]
        return [value.__qualname__, value.__bases__, _members(value)]
    if inspect.isfunction(value):
        closed = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, closed, _globals_read(value)]
    for wrapped in ("py_func", "__wrapped__", "__func__", "fget"):  # Numba, caches, methods, properties
        if inspect.isfunction(inner := getattr(value, wrapped, None)):
            return [inner, getattr(value, "__self__", None)]
    try:
        return [type(value), value.__reduce_ex__(4)]
    except TypeError:  # it cannot be pickled; an address in its repr only costs a reuse
        return [repr(value)]


def _members(owner: Any) -> list[tuple[str, Any]]:
    """Without the interpreter's own entries, which hold paths and caches."""
    return [
        (name, member)
        for name, member in vars(owner).items()
        if inspect.isfunction(member) or not name.startswith(("__", "_abc_"))
    ]


def _globals_read(function: Any) -> list[Any]:
    if _is_library(function.__code__.co_filename):
        return []
    names, codes = set(), [function.__code__]
    for code in codes:
        names |= set(code.co_names)
        codes += filter(inspect.iscode, code.co_consts)
    return [function.__globals__[name] for name in sorted(names & function.__globals__.keys())]

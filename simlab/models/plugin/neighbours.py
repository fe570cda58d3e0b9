"""The modules beside a plugin's file: finding them, importing them, and copying them to a worker."""

from __future__ import annotations

import ast
import runpy
import shutil
import site
import sys
import sysconfig
import tempfile
import weakref
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

Sources = Mapping[str, bytes]  # Python files, by their paths within a folder
PLUGIN_MODULE = "simlab_plugin"  # a plugin file's `__name__`
LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages())


class Imports(NamedTuple):
    """What a file imports from its own folder, directly or through other files there."""

    sources: Sources  # the file itself too
    deferred: frozenset[str]  # the top-level names that are imported inside functions


def find_imports(file: Path) -> Imports:
    """Follow the `import` statements of a file. A package is taken whole."""
    sources: dict[str, bytes] = {}
    deferred: set[str] = set()
    waiting = [file] if file.is_file() else []
    while waiting:
        path = waiting.pop()
        place = path.relative_to(file.parent).as_posix()
        if place in sources:
            continue
        sources[place] = path.read_bytes()
        try:
            tree = ast.parse(sources[place])
        except (SyntaxError, ValueError):  # Python reports it, if the file is ever imported
            continue
        for name in set(_imported_names(tree)):
            waiting += _files_of(name, file.parent)
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef):
                deferred.update(name for name in _imported_names(node) if _files_of(name, file.parent))
    return Imports(sources, frozenset(deferred))


def _imported_names(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (top_level(alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield top_level(node.module)


def _files_of(name: str, folder: Path) -> list[Path]:
    if name == "simlab":
        return []
    return [*folder.glob(f"{name}.py"), *folder.glob(f"{name}/**/*.py")]


def top_level(module_name: str) -> str:
    return module_name.partition(".")[0]


def is_library(file: str) -> bool:
    """Whether a file belongs to Python or to an installed package."""
    return file.startswith(LIBRARIES) or "site-packages" in file


class Neighbours:
    """An import finder for one loading of a plugin's folder.

    One is active at a time, and each keeps the modules that it found. So two plugins can each have
    a `helper.py`, and loading a plugin again reads its modules again. Installed libraries come
    first, since simlab's own imports pass through here too.
    """

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder  # None finds nothing
        self._found: set[str] = set()
        self._modules: dict[str, ModuleType] = {}

    @classmethod
    def holding(cls, sources: Sources, folder: Path) -> Neighbours:
        """The folder itself if this machine has these very files there, or else a temporary copy."""
        neighbours = cls(folder)
        paths = {folder / place: source for place, source in sources.items()}
        if all(path.is_file() and path.read_bytes() == source for path, source in paths.items()):
            return neighbours
        neighbours.folder = neighbours._scratch / "sources"
        for place, source in sources.items():
            path = neighbours.folder / place
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(source)
        return neighbours

    @cached_property
    def _scratch(self) -> Path:
        folder = tempfile.mkdtemp(prefix="simlab-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if self.folder is None or path is not None or name in sys.stdlib_module_names:
            return None
        spec = PathFinder.find_spec(name, [str(self.folder)])
        if spec is None:
            return None
        is_plain_folder = spec.origin is None  # it may hold modules, or be any folder of that name
        other = PathFinder.find_spec(name)
        if other and other.origin and (is_plain_folder or is_library(other.origin)):
            return None
        if is_plain_folder:
            spec.submodule_search_locations = [str(self.folder / name)]
        self._found.add(name)
        return spec

    def activate(self) -> None:
        """Let `import` see this folder's modules, in place of any other plugin's."""
        if self in sys.meta_path:
            return
        for finder in list(sys.meta_path):
            if isinstance(finder, Neighbours):
                finder._deactivate()
        sys.modules.update(self._modules)
        sys.meta_path.insert(0, self)
        invalidate_caches()

    def adopt(self, modules: Mapping[str, ModuleType]) -> None:
        """Let `import` give these modules, which another process imported from the folder."""
        self._found.update(map(top_level, modules))
        sys.modules.update(modules)

    def _deactivate(self) -> None:
        sys.meta_path.remove(self)
        names = [name for name in list(sys.modules) if top_level(name) in self._found]
        self._modules = {name: sys.modules.pop(name) for name in names}

    def run(self, file: Path) -> None:
        """Run a plugin's file.

        Its `njit(cache=True)` functions get an empty cache: Numba would otherwise serve code with
        the old values of any global, or the old functions of any other module, compiled into it.
        """
        import numba

        config: Any = numba.config
        self.activate()
        users_folder, config.CACHE_DIR = config.CACHE_DIR, str(self._scratch / "numba")
        try:
            runpy.run_path(str(file), run_name=PLUGIN_MODULE)
        finally:
            config.CACHE_DIR = users_folder

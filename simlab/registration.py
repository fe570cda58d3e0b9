"""Adding models and rules from outside the package."""

from __future__ import annotations

import dataclasses
import inspect
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast, overload

from simlab.class_checks import check_declarations
from simlab.errors import InputError, SimlabError
from simlab.keys.settings import normal_word
from simlab.models import MODELS
from simlab.models.base import Model
from simlab.models.plugin.functions import SUPPLIED, Plugin, arguments_of, sources_digest
from simlab.models.plugin.model import PLUGINS, PluginModel
from simlab.models.plugin.neighbours import Neighbours, find_imports
from simlab.models.plugin.parcel import Functions, LocalCode
from simlab.paths import user_path
from simlab.rules import RULES
from simlab.rules.base import Rule
from simlab.spec.catalogue import catalogue

Registrable = TypeVar("Registrable", bound=type[Model] | type[Rule])
Function = Callable[..., Any]


@overload
def register(name: Registrable) -> Registrable: ...
@overload
def register(
    name: str,
    sample: Function,
    analyse: Function,
    *,
    parameters: Mapping[str, float | str | None] | None = None,
    vectorised: bool = False,
    version: str | None = None,
) -> None: ...
def register(
    name: str | Registrable,
    sample: Function | None = None,
    analyse: Function | None = None,
    *,
    parameters: Mapping[str, float | str | None] | None = None,
    vectorised: bool = False,
    version: str | None = None,
) -> Registrable | None:
    """Make a model or a rule available to experiments.

    Give it a subclass of `simlab.Model` or `simlab.Rule`, alone or as a decorator. Or give it a name
    and two functions, each of which gets the arguments that it names.

    Parameters
    ----------
    name
        The class; or, with two functions, what experiments call the model.
    sample
        Returns one study's data. It may name `rng`, `theta`, `n`, `alternative` and any of
        `parameters`.
    analyse
        May name `data` in place of `rng` and `theta`. It returns `p_value` or `log_bf10` or both, and
        optionally `estimate` and `statistic`, as a mapping or as a tuple in that order. Any further
        number X in a mapping gives the measures `mean_X_h0` and `mean_X_h1`.
    parameters
        Each of the model's own keys with its default, or with None if it is required.
    vectorised
        Whether `theta` is an array with one entry for each study, and so is each result.
    version
        Your promise that the results depend only on the calling file, `parameters` and this
        text. Only then is work saved and reused, so that a long run can resume.
    """
    file = Path(inspect.stack(0)[1].filename).absolute()
    if not isinstance(name, str):
        if sample or analyse or parameters or vectorised or version:
            raise InputError("a class is registered by itself: give it `keys` and `version` as attributes")
        _register_class(name, file)
        return name
    if sample is None or analyse is None:
        raise InputError(f"model `{name}` needs two functions: simlab.register(name, sample, analyse)")
    functions = Functions(sample, analyse)
    _register_functions(normal_word(name), functions, dict(parameters or {}), vectorised, version, file)
    return None


def _register_class(part: type[Model] | type[Rule], file: Path) -> None:
    if not (isinstance(part, type) and issubclass(part, Model | Rule)):
        raise InputError(f"{part!r} is not a subclass of simlab.Model or simlab.Rule")
    if missing := part.missing_members():
        raise InputError(f"{part.__name__} must define: {', '.join(missing)}")
    if part.name != normal_word(part.name):
        raise InputError(f"{part.__name__}: write its name as `{normal_word(part.name)}`")
    check_declarations(part)
    part.files_digest = " ".join(sources_digest(find_imports(own).sources) for own in _files_of(part, file))
    if issubclass(part, Model):
        _check_model(part.name, [key.name for key in part.keys])
        MODELS[part.name] = part
        return
    _check_rule(part.name, [key.name for key in part.keys])
    RULES[part.name] = part


def _files_of(part: type[Model] | type[Rule], registering: Path) -> list[Path]:
    """The file that registers a class, and those that define it and its bases outside simlab and Python."""
    not_the_users = {"simlab", *sys.stdlib_module_names}
    own_bases = [base for base in part.__mro__ if base.__module__.partition(".")[0] not in not_the_users]
    files = [getattr(sys.modules.get(base.__module__), "__file__", None) for base in own_bases]
    return list(dict.fromkeys([registering, *(Path(file).absolute() for file in files if file)]))


def _check_model(name: str, keys: list[str]) -> None:
    if name in MODELS and MODELS[name].is_built_in():
        raise InputError(f"`{name}` is a built-in model: register yours under another name")
    for key in filter(catalogue().is_reserved, keys):
        raise InputError(f"the parameter `{key}` of model `{name}` is one of simlab's own names: rename it")


def _check_rule(name: str, keys: list[str]) -> None:
    """A rule may share a key, such as `alpha`, with other rules."""
    if name in RULES and RULES[name].is_built_in():
        raise InputError(f"`{name}` is a built-in rule: register yours under another name")
    shared = {key.name for rule in RULES.values() for key in rule.keys}
    of_models = {key.name for model in MODELS.values() for key in (*model.keys, *model.data_keys)}
    for key in keys:
        if key not in shared and (key in of_models or catalogue().is_reserved(key)):
            raise InputError(f"the key `{key}` of rule `{name}` is already in use: rename it")


def _register_functions(
    name: str,
    functions: Functions,
    parameters: dict[str, float | str | None],
    vectorised: bool,
    version: str | None,
    file: Path,
) -> None:
    if version is not None and not (isinstance(version, str) and version):
        raise InputError(f'model `{name}`: `version` must be text, such as "1", not {version!r}')
    for key in parameters:
        if key in SUPPLIED or key != key.lower() or not key.isidentifier():
            raise InputError(f"model `{name}` cannot have a parameter `{key}`: use a new lower-case name")
    _check_model(name, list(parameters))
    for_sample = arguments_of(name, functions.sample, ("rng", "theta", "n", "alternative", *parameters))
    for_analyse = arguments_of(name, functions.analyse, ("data", "n", "alternative", *parameters))
    for key in parameters:
        if key not in for_sample.names + for_analyse.names:
            raise InputError(f"model `{name}`: neither function takes the parameter `{key}`: remove it")

    imports = find_imports(file)
    folder = file.parent if imports.sources else Path.cwd()  # a notebook has no file
    code, digest = LocalCode(functions, folder, imports, Neighbours(None)), sources_digest(imports.sources)
    MODELS[name] = PluginModel.declare(
        Plugin(name, code, for_sample, for_analyse, parameters, vectorised, version, digest)
    )


def registered_parts() -> dict[str, type[Model] | type[Rule]]:
    """The models and rules from outside the package, each under words that name it."""
    parts = {f"model `{name}`": model for name, model in MODELS.items()}
    rules = {f"rule `{name}`": rule for name, rule in RULES.items()}
    return {words: part for words, part in (parts | rules).items() if not part.is_built_in()}


def load_plugin(path: str | Path) -> None:
    """Run a Python file that calls `simlab.register`.

    Parameters
    ----------
    path
        The file. It may import the modules beside it; loading it again reads those again too.
    """
    file = user_path(path).absolute()
    neighbours, parts_before, plugins_before = Neighbours(file.parent), registered_parts(), dict(PLUGINS)
    try:
        imports = find_imports(file)
        with _undone(unless_it_succeeds=True):
            neighbours.run(file)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(file)]
        where = f"{path}:{lines[-1]}" if lines else path
        raise InputError(f"{where}: the plugin failed to load: {type(error).__name__}: {error}") from error
    if registered_parts() == parts_before:
        raise InputError(f"{path}: the plugin registers no model or rule; call simlab.register")
    for name, plugin in PLUGINS.items():
        if plugins_before.get(name) is not plugin:
            reload = partial(_reload, file.name, name)
            code = LocalCode(_functions(plugin), file.parent, imports, neighbours, reload)
            PLUGINS[name] = dataclasses.replace(
                plugin, code=code, files_digest=sources_digest(imports.sources)
            )


@contextmanager
def _undone(unless_it_succeeds: bool = False) -> Iterator[None]:
    """Leave the registries as they were."""
    registries: list[dict[str, Any]] = [MODELS, RULES, PLUGINS]
    before = [dict(registry) for registry in registries]
    try:
        yield
        before = [dict(registry) for registry in registries] if unless_it_succeeds else before
    finally:
        for registry, entries in zip(registries, before, strict=True):
            registry.clear()
            registry.update(entries)


def _reload(file_name: str, model: str, neighbours: Neighbours) -> Functions:
    """A model's functions, from running its file on a worker."""
    assert neighbours.folder
    before = PLUGINS.get(model)
    with _undone():
        neighbours.run(neighbours.folder / file_name)
        if PLUGINS.get(model) is before:
            raise SimlabError(f"{file_name} did not register `{model}` there")
        return _functions(PLUGINS[model])


def _functions(plugin: Plugin) -> Functions:
    """Those of a model that this process has just registered."""
    return cast(LocalCode, plugin.code).functions

"""The keys that `simlab.evidence` takes, and the reading of their values from keywords."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from simlab.analysis.judgement import SELECTION_KEYS
from simlab.analysis.published import published_keys
from simlab.analysis.running_plan import PLAN_KEYS
from simlab.distributions.reading import PRIOR
from simlab.errors import InputError, suggestion
from simlab.keys.declaration import Key
from simlab.keys.number_array import array_text
from simlab.keys.settings import Value
from simlab.models.observation import WINDOW
from simlab.protocols.rejection import RejectionSampling
from simlab.rules.analyst import LAMBDA
from simlab.spec.catalogue import Catalogue, catalogue
from simlab.spec.design import MODEL, REPLICATES, SEED
from simlab.spec.document import normal_key, scalar

# For data in hand, `replicates` has a meaning of its own, and no default.
POSTERIOR_DRAWS = replace(
    REPLICATES, default=None, help="also estimate the posterior by rejection sampling, from so many draws"
)
SAMPLING_KEYS = (POSTERIOR_DRAWS, WINDOW, SEED)


def evidence_keys() -> dict[str, list[Key]]:
    """The keys that `simlab.evidence` takes, with those of the models and rules that are registered now.

    Returns
    -------
    dict
        Each dotted name with its declarations: several models or rules may declare one name. The
        summaries of data are at the top, and not nested in `observed`.
    """
    return {name: list(keys) for name, keys in _keys_for_evidence(catalogue()).items()}


@lru_cache(maxsize=1)
def _keys_for_evidence(known: Catalogue) -> Mapping[str, Sequence[Key]]:
    """Those of the models, of the data, of the analyst, of a running study and of sampling, in that order."""
    of_models, of_data, of_analyst = [], [], []
    for key, section, _ in known.declarations:
        if key.simulation_only:
            continue
        if section == "model":
            of_models.append(key)
        elif section == "data":
            of_data.append(replace(key, name=key.name.removeprefix(RejectionSampling.name + ".")))
        elif section in ("analyst", "rule") or key.parent == PRIOR.parent or key == LAMBDA:
            of_analyst.append(key)
    of_data += published_keys()
    keys: dict[str, list[Key]] = {}
    for key in (*of_models, *of_data, *of_analyst, *SELECTION_KEYS, *PLAN_KEYS, *SAMPLING_KEYS):
        keys.setdefault(key.name, []).append(key)
    return keys


def is_array_key(name: str) -> bool:
    """Whether a summary of data is a row or a table, which is one value and not many studies."""
    return catalogue().is_array(f"{RejectionSampling.name}.{name}")


def data_names() -> list[str]:
    """The keys that summarise data, in any model."""
    return catalogue().children(RejectionSampling.name)


def typed_values(given: Mapping[str, object], known: Collection[str]) -> Iterator[tuple[str, object]]:
    """Each dotted key with the value that was given for it."""
    for typed, value in given.items():
        name = catalogue().dotted(normal_key(typed))
        if isinstance(value, Mapping) and not is_array_key(name):
            yield from typed_values({f"{name}.{child}": item for child, item in value.items()}, known)
        elif name not in known and name != PRIOR.parent:
            raise InputError(f"unknown key {typed!r}: {suggestion(name, known)}", name)
        elif value is not None:
            yield PRIOR.family.name if name == PRIOR.parent and isinstance(value, str) else name, value


def _read_value(key: str, value: object) -> Value:
    """A word, a number that was typed as text, or an array of doubles with NaN where it was masked."""
    if is_array_key(key):
        return array_text(value)
    if isinstance(value, str):
        read = scalar(value, "").value
        return read if isinstance(read, float) else value
    array = np.asanyarray(value)
    if array.dtype.kind not in "iuf" or not array.size:
        mapping = "a mapping such as {'family': 'cauchy', 'scale': 1}" if key == "prior" else ""
        raise InputError(
            f"`{key}` must be {mapping or 'a number, or an array of numbers that is not empty'}", key
        )
    return np.where(np.ma.getmask(array), np.nan, np.asarray(array, float))


def read_keywords(model: str, given: Mapping[str, object]) -> tuple[dict[str, Value], frozenset[str]]:
    """The values by dotted key, and the keys that were typed as percentages."""
    values: dict[str, Value] = {MODEL.name: str(model)}
    percentages = set()
    for name, value in typed_values(given, _keys_for_evidence(catalogue())):
        if name in values:
            raise InputError(f"`{name}` is given twice: keep one", name)
        values[name] = _read_value(name, value)
        if isinstance(value, str) and scalar(value, "").is_percentage:
            percentages.add(name)
    return values, frozenset(percentages)

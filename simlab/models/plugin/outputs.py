"""What a plugin's analysis returns: a mapping, a named tuple, or a tuple in the order of OUTPUTS."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from simlab.errors import InputError
from simlab.models.plugin.functions import OUTPUTS
from simlab.numerics.arrays import Floats


def by_name(model: str, result: object) -> dict[str, ArrayLike]:
    """An analysis' result as a dictionary. An output that is None is left out.

    A named tuple that names neither school's evidence is read by its order, as a plain one is.
    """
    fields = getattr(result, "_fields", ())
    if isinstance(result, tuple) and ("p_value" in fields or "log_bf10" in fields):
        result = dict(zip(fields, result, strict=True))
    elif isinstance(result, tuple) and len(result) <= len(OUTPUTS):
        result = dict(zip(OUTPUTS, result, strict=False))
    if not (isinstance(result, Mapping) and ("p_value" in result or "log_bf10" in result)):
        raise InputError(
            f"model `{model}`: the analysis must return `p_value` and `log_bf10`, or one of them, in a "
            f"mapping, a named tuple, or a tuple in the order {', '.join(OUTPUTS)}"
        )
    return {name: value for name, value in result.items() if value is not None}


def as_column(model: str, result: object, names: Sequence[str], studies: int | None) -> Floats:
    """One result as an array [output, study], with NaN for what it leaves out.

    `studies` is the length of a vectorised batch, and None for a single study.
    """
    column = np.full((len(names), studies or 1), np.nan)
    for name, value in by_name(model, result).items():
        if name not in names:
            raise InputError(
                f"model `{model}`: the analysis returns `{name}` for some studies only: return the same "
                "outputs every time, with NaN where there is no value"
            )
        try:
            numbers = np.asarray(value).astype(float, casting="same_kind", copy=False)
        except (TypeError, ValueError):
            numbers = _as_real(model, name, value)
        if numbers.size != (studies or 1) and not (numbers.ndim == 0 and np.isnan(numbers)):
            hint = f"{studies} studies; reduce along axis 1" if studies else "1 study; pass vectorised=True"
            raise InputError(
                f"model `{model}`: the analysis returned {numbers.size} values of `{name}` for {hint}"
            )
        column[names.index(name)] = numbers.ravel()
    return column


def _as_real(model: str, name: str, value: ArrayLike) -> Floats:
    """Numbers of types that NumPy lacks, such as fractions. A complex one is no valid result."""
    if np.asarray(value).dtype.kind in "cO":
        try:
            return np.asarray(value, object).astype(float)
        except (TypeError, ValueError, OverflowError):
            return np.full(np.shape(value), np.nan)
    raise InputError(f"model `{model}`: the analysis returns `{name}` as {value!r}, which is not a number")


def as_table(model: str, results: Sequence[object], names: Sequence[str]) -> Floats:
    """The results of single studies as an array [output, study]."""
    first = results[0]
    table = np.full((len(names), len(results)), np.nan)
    given = list(by_name(model, first))
    if _are_alike(results, len(given)) and set(given) <= set(names):
        keys = range(len(given)) if isinstance(first, tuple) else given
        try:
            for name, key in zip(given, keys, strict=True):
                row = np.array([result[key] for result in results])  # type: ignore[index]
                np.copyto(table[names.index(name)], row.reshape(len(results)))
        except (KeyError, TypeError, ValueError):
            pass  # taking them one by one finds what is wrong
        else:
            return table
    return np.hstack([as_column(model, result, names, None) for result in results])


def _are_alike(results: Sequence[object], length: int) -> bool:
    return len(set(map(type, results))) == 1 and set(map(len, results)) == {length}  # type: ignore[arg-type]

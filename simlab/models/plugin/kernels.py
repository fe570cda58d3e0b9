"""Loops around two functions that Numba has compiled.

Numba cannot pass arguments by a list of names, so each loop is written out for its functions' arguments
and types. The loops hold the user's code, and are never cached on disk.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple, cast

import numba
from numba import types
from numba.core.dispatcher import Dispatcher
from numba.typed import List

from simlab.models.plugin.functions import OUTPUTS, Arguments, Values
from simlab.models.plugin.loops import UnsupportedError

# `given` holds a function's arguments from the cell. `slots` says where in `held` each study's data are.
# A loop returns False on meeting data or a result that it cannot take.
# The calls are functions of their own, since inside a `try` Numba passes keywords as if by position.
SOURCE = """
@njit
def call_sample(rng, theta, given_sample):
    return {sample}

@njit
def call_analyse(data, given_analyse):
    return {analyse}

def draw_and_analyse(rng, state, states, thetas, given_sample, given_analyse, outputs):
    for place in range(thetas.size):
        for word in range(state.size):
            state[word] = states[place, word]
        theta = thetas[place]
        try:
            data = call_sample(rng, theta, given_sample)
            result = call_analyse(data, given_analyse)
        except Exception:
            continue
        {store}
    return True

def draw(rng, state, states, thetas, given_sample, n, slots):
    held = List.empty_list(DATA)
    for place in range(thetas.size):
        for word in range(state.size):
            state[word] = states[place, word]
        theta = thetas[place]
        try:
            data = call_sample(rng, theta, given_sample)
        except Exception:
            continue
        if n and not ({has_n_observations}):
            return held, False
        slots[place] = len(held)
        held.append(data)
    return held, True

def analyse_held(held, slots, given_analyse, n, outputs):
    for place in range(slots.size):
        if slots[place] < 0:
            continue
        whole = held.getitem_unchecked(slots[place])
        data = {copy}
        try:
            result = call_analyse(data, given_analyse)
        except Exception:
            continue
        {store}
    return True
"""
NEXT_LINE = "\n" + " " * 8
SUPPLIED_BY_LOOP = ("rng", "theta", "data")
NUMBERS = (types.Float, types.Integer, types.Boolean)


class Call(NamedTuple):
    """One function, as compiled for its arguments."""

    function: Callable[..., object]
    arguments: Arguments
    returns: types.Type
    machine_code: object  # another after `recompile`, so that a loop around the old one is not reused

    def source(self, name: str) -> str:
        from_cell = [key for key in self.arguments.names if key not in SUPPLIED_BY_LOOP]
        text = {key: key for key in SUPPLIED_BY_LOOP}
        text |= {key: f"given_{name}[{place}]" for place, key in enumerate(from_cell)}
        positional = [text[key] for key in self.arguments.positional]
        keywords = [f"{key}={text[key]}" for key in self.arguments.keywords]
        return f"{name}({', '.join(positional + keywords)})"


class Kernels(NamedTuple):
    """The loops of SOURCE. Each is compiled when it is first called."""

    draw_and_analyse: Callable[..., bool]
    draw: Callable[..., tuple[object, bool]]
    analyse_held: Callable[..., bool]


def given(arguments: Arguments, cell: Values) -> tuple[float | str, ...]:
    """A function's arguments that come from the cell."""
    return tuple(cell[key] for key in arguments.names if key not in SUPPLIED_BY_LOOP)


def typed_call(
    function: Callable[..., object], arguments: Arguments, cell: Values, **supplied: types.Type
) -> Call:
    """Compile a function for a cell's values and for the types of what the loop supplies."""
    kinds = {key: supplied[key] if key in supplied else numba.typeof(cell[key]) for key in arguments.names}
    dispatcher = cast("Dispatcher[Callable[..., object]]", function)
    signature = dispatcher.typingctx.resolve_function_type(
        numba.typeof(function),
        tuple(kinds[key] for key in arguments.positional),
        {key: kinds[key] for key in arguments.keywords},
    )
    return Call(function, arguments, signature.return_type, dispatcher.get_overload(signature.args))


@lru_cache(maxsize=16)
def kernels_for(sample: Call, analyse: Call, names: tuple[str, ...]) -> Kernels:
    """The loops around two functions, whose outputs go to the rows with these names."""
    parts = sample.returns.types if isinstance(sample.returns, types.BaseTuple) else None
    places = [""] if parts is None else [f"[{place}]" for place in range(len(parts))]
    kinds = dict(zip(places, [sample.returns] if parts is None else parts, strict=True))
    copies = "".join(f"{_copy(f'whole{place}', kind)}, " for place, kind in kinds.items())
    source = SOURCE.format(
        sample=sample.source("sample"),
        analyse=analyse.source("analyse"),
        store=NEXT_LINE.join(_store(analyse.returns, names)),
        has_n_observations=" and ".join(_has_n(f"data{place}", kind) for place, kind in kinds.items()),
        copy=copies.removesuffix(", ") if parts is None else f"{_tuple_maker(sample.returns)}({copies})",
    )
    namespace = {
        "__name__": __name__.rpartition(".")[2],  # outside simlab's, whose compiling is announced as cached
        "sample": sample.function,
        "analyse": analyse.function,
        "List": List,
        "DATA": sample.returns,
        "NamedData": getattr(sample.returns, "instance_class", None),
        "njit": numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True),
    }
    exec(source, namespace)
    return Kernels(*(numba.njit(nogil=True)(namespace[name]) for name in Kernels._fields))


def _tuple_maker(data: types.Type) -> str:
    return "NamedData" if isinstance(data, types.BaseNamedTuple) else ""


def _is_series(kind: types.Type) -> bool:
    return isinstance(kind, types.Array) and kind.ndim > 0


def _has_n(part: str, kind: types.Type) -> str:
    return f"{part}.shape[-1] == n" if _is_series(kind) else "False"


def _copy(part: str, kind: types.Type) -> str:
    """Source for a copy of the first n observations, or of all if n is 0."""
    if _is_series(kind):
        return f"{part}[{':, ' * (kind.ndim - 1)}: n or {part}.shape[-1]].copy()"
    return part if isinstance(kind, NUMBERS) else "no_copy_is_known"  # which fails to compile


def _store(result: types.Type, names: Sequence[str]) -> list[str]:
    """Lines that write a result to its rows of `outputs`."""
    if isinstance(result, types.DictType) and isinstance(result.value_type, NUMBERS):
        lines = ["stored = 0"]
        for row, name in enumerate(names):
            lines += [
                f"if {name!r} in result:",
                f"    outputs[{row}, place] = result[{name!r}]",
                "    stored += 1",
            ]
        is_regular = "stored == len(result) and ('p_value' in result or 'log_bf10' in result)"
        return [*lines, f"if not ({is_regular}):", "    return False"]
    if not isinstance(result, types.BaseTuple):
        raise UnsupportedError
    fields = getattr(result, "fields", OUTPUTS[: len(result)])
    kinds = dict(zip(fields, result.types, strict=True))
    returned = [name for name in fields if kinds[name] != types.none]
    are_numbers = all(name in names and isinstance(kinds[name], NUMBERS) for name in returned)
    if not (are_numbers and {"p_value", "log_bf10"} & set(returned)):
        raise UnsupportedError
    return [f"outputs[{names.index(name)}, place] = result[{fields.index(name)}]" for name in returned]

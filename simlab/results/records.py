"""Dataclasses to and from JSON values. What is read is checked against the fields' annotations."""

import dataclasses
import types
import typing
from collections.abc import Callable
from functools import cache
from typing import Any, Literal, TypeVar

Record = TypeVar("Record")
_field_types: Callable[[type], dict[str, object]] = cache(typing.get_type_hints)


def from_json(record: type[Record], value: object) -> Record:
    """Build a dataclass from a JSON object, whose unknown fields are ignored.

    Raises TypeError if a field is missing or is of another type.
    """
    if not isinstance(value, dict):
        raise TypeError(f"{value!r} is not an object")
    known = _field_types(record)
    return record(**{name: _checked(known[name], item) for name, item in value.items() if name in known})


def _checked(annotation: Any, value: object) -> object:
    if annotation is Any or type(value) is annotation:
        return value
    if isinstance(annotation, type) and dataclasses.is_dataclass(annotation):
        return from_json(annotation, value)
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is types.UnionType and type(value) in arguments:
        return value
    if origin is Literal and value in arguments:
        return value
    if origin in (list, tuple) and isinstance(value, list):
        return origin(_checked(arguments[0], item) for item in value)
    if origin is dict and isinstance(value, dict):
        return {name: _checked(arguments[1], item) for name, item in value.items()}
    raise TypeError(f"{value!r} is not a {annotation}")


def without_defaults(record: Any) -> dict[str, object]:
    """The fields of a dataclass that differ from their defaults."""
    values = ((field, getattr(record, field.name)) for field in dataclasses.fields(record))
    return {field.name: value for field, value in values if value != field.default}

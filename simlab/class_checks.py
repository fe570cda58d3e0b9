"""The mistakes in a user's model or rule that its class alone shows."""

import dataclasses
import inspect
from collections.abc import Iterator
from string import Formatter

from simlab.errors import InputError
from simlab.keys.declaration import Choices, Domain, Key, PlainList
from simlab.models.base import Model
from simlab.rules.base import Rule
from simlab.verdicts import SCHOOLS, VERDICTS

DECORATOR = "@dataclass(frozen=True, kw_only=True)"


def check_declarations(part: type[Model] | type[Rule]) -> None:
    """Raise `InputError` at the first mistake in a class's keys, fields and attributes."""
    for fault in _faults(part):
        raise InputError(f"{part.__name__}: {fault}")


def _faults(part: type[Model] | type[Rule]) -> Iterator[str]:
    """Each check may assume that those before it found nothing."""
    if not isinstance(part.keys, tuple | list) or not all(isinstance(key, Key) for key in part.keys):
        yield "`keys` must be a tuple of simlab.Key; one key is written `(KEY,)`"
    for key in part.keys:
        yield from _key_faults(key)
    yield from _field_faults(part)
    if issubclass(part, Rule):
        yield from _rule_faults(part)


def _key_faults(key: Key) -> Iterator[str]:
    domain, default = key.domain, key.default
    if key.name != key.name.lower() or not key.column.isidentifier():
        yield f"write the key `{key.name}` in lower case, with `_` between its words"
    if not isinstance(domain, Domain | Choices | PlainList):
        yield f"the domain of the key `{key.name}` must be a simlab.Domain or simlab.Choices"
    if (
        isinstance(domain, Domain)
        and isinstance(default, int | float)
        and not domain.low <= default <= domain.high
    ):
        yield f"the default of the key `{key.name}` must be {domain.text}, not {default!r}"


def _field_faults(part: type[Model] | type[Rule]) -> Iterator[str]:
    fields = {field.name: field for field in dataclasses.fields(part)}
    base = Model if issubclass(part, Model) else Rule
    if next(owner for owner in part.__mro__ if "read" in vars(owner)) is base:
        supplied = {key.column for key in part.keys} | {field.name for field in dataclasses.fields(base)}
        for key in part.keys:
            if key.column not in fields:
                yield (
                    f"it has no field for its key `{key.name}`: add `{key.column}: float` to the class, and "
                    f"decorate it with {DECORATOR}"
                )
        for name, field in fields.items():
            has_default = not (field.default is field.default_factory is dataclasses.MISSING)
            if field.init and not has_default and name not in supplied:
                yield f"nothing fills its field `{name}`: list a key of that name in `keys`"
    taken = {*dir(base), *base.required_attributes} - set(base.__dataclass_fields__)
    for name in taken & set(fields) & {key.column for key in part.keys}:
        yield f"its field `{name}` hides `simlab.{base.__name__}.{name}`: rename it, and its key"
    for name, field in fields.items():
        # An attribute that is not declared as a field is overwritten by the inherited field's default.
        if inspect.getattr_static(part, name, field.default) is not field.default:
            yield (
                f"its value of `{name}` would be ignored: write `{name}: float = ...`, and decorate the "
                f"class with {DECORATOR}"
            )


def _rule_faults(rule: type[Rule]) -> Iterator[str]:
    if rule.school not in SCHOOLS:
        yield f"`school` is `frequentist` or `bayesian`, not {rule.school!r}"
    if "reject" not in rule.verdicts or not set(rule.verdicts) <= set(VERDICTS):
        yield f'`verdicts` must hold "reject", and may hold "accept" and "undecided"; not {rule.verdicts!r}'
    if inspect.getattr_static(rule, "describe") is vars(Rule)["describe"]:
        known = [key.column for key in rule.keys]
        for _, name, _, _ in Formatter().parse(rule.wording):
            if name is not None and name not in known:
                yield f"its `wording` names {{{name}}}, which is none of its `keys`"

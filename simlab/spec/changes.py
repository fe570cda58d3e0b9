"""Changes to an experiment that come from outside its file: `--set`, `overrides` and a goal's options."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from simlab.errors import InputError
from simlab.spec.catalogue import catalogue
from simlab.spec.document import Node, normal_key, override, parse, read_document
from simlab.spec.goal import goal_changes


class Change(NamedTuple):
    """A new value for one key."""

    key: str
    value: Node
    typed: str  # how a message names it, such as `--set n=100`


def read_changes(
    overrides: Mapping[str, object], assignments: Sequence[str], goal: Mapping[str, object]
) -> dict[str, Node]:
    """The new value of each key, from the arguments of `simlab.prepare` in their order."""
    goal_typed = "the goal given as arguments"
    if assignments:  # a clash with `--set` is put in the words of the command line
        goal_typed = "--solve" if goal.get("solve") else "the goal given as options"
    return _combine(
        [
            *_changes_in(overrides, "`{key}` in `overrides`"),
            *map(_read_assignment, assignments),
            *_changes_in(goal_changes(goal), goal_typed),
        ]
    )


def _read_assignment(text: str) -> Change:
    """The change that `--set KEY=VALUE` asks for. The value is YAML."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError("write KEY=VALUE, such as --set n=100", origin=f"--set {text}")
    return Change(key, parse(value, f"--set {key}", numbered=False), f"--set {text}")


def _changes_in(values: Mapping[str, object], typed: str) -> list[Change]:
    """A change for each key. In `typed`, `{key}` stands for that key."""
    nodes = read_document(values).value
    assert isinstance(nodes, dict)
    return [Change(key, node, typed.format(key=key)) for key, node in nodes.items()]


def _combine(changes: Iterable[Change]) -> dict[str, Node]:
    """The changes as overrides, in order. One that would undo an earlier one is refused.

    They are tried on an empty experiment, where each value that was given must remain. So
    `prior=cauchy` may be followed by `prior.scale=1`, but `prior.scale=1` not by `prior=cauchy`.
    """
    overrides: dict[str, Node] = {}
    document = Node({}, "")
    applied: list[Change] = []
    for change in changes:
        key = catalogue().dotted(normal_key(change.key.strip()))
        document = override(document, key, change.value)
        remaining = set(_value_ids(document))
        for earlier in applied:
            if not remaining.issuperset(_value_ids(earlier.value)):
                raise InputError(f"{change.typed} would undo {earlier.typed}: give one of them", key)
        applied.append(change)
        overrides.pop(key, None)
        overrides[key] = change.value
    return overrides


def _value_ids(node: Node) -> Iterator[int]:
    """The identity of each number and word under a node."""
    if isinstance(node.value, dict | list):
        for child in node.value.values() if isinstance(node.value, dict) else node.value:
            yield from _value_ids(child)
    elif node.value is not None:
        yield id(node)

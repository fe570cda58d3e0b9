"""The `cases` of a document. Each replaces some top-level keys, and may have its own name and goal."""

from typing import NamedTuple

from simlab.keys.settings import normal_word
from simlab.spec.catalogue import FILE_KEYS
from simlab.spec.design import NAME
from simlab.spec.document import Node
from simlab.spec.goal import read_goal

CALIBRATE, NO_GOAL = "calibrate", "none"


class Case(NamedTuple):
    """All the keys of one case, and the `calibrate` block that applies to it, if any does."""

    keys: Node
    calibrate: Node | None


def shared_keys(root: Node) -> dict[str, Node]:
    """The top-level keys that describe cells."""
    assert isinstance(root.value, dict)
    return {name: node for name, node in root.value.items() if name not in FILE_KEYS}


def read_cases(root: Node) -> list[Case]:
    """The cases of a document; one, if it lists none.

    Once any case has a name or a goal of its own, those without a name are called `case 1`, `case 2`
    and so on, as their keys may not tell them apart.
    """
    assert isinstance(root.value, dict)
    shared, shared_goal = shared_keys(root), root.value.get(CALIBRATE)
    if NAME.name in shared:
        shared[NAME.name].fail("`name` belongs in one of `cases`; `title` names the experiment", NAME.name)
    if shared_goal:
        read_goal(shared_goal)  # it is checked even if every case replaces it
    listed = root.value.get("cases", Node([Node({}, root.origin)], root.origin))
    if not isinstance(listed.value, list) or not listed.value:
        listed.fail("`cases` is a list of mappings, such as [{n: 10}, {n: 20, lambda: 0.3}]", "cases")
    are_named = any({NAME.name, CALIBRATE} & _entries(case).keys() for case in listed.value)

    cases = []
    for number, case in enumerate(listed.value, 1):
        own, inherited = _entries(case), shared
        block = _own_goal(own.pop(CALIBRATE)) if CALIBRATE in own else shared_goal
        if block and block is not shared_goal:  # to solve for a key is to replace it
            solved = read_goal(block).keys
            inherited = {name: node for name, node in shared.items() if name not in solved}
        if are_named:
            own[NAME.name] = _as_text(own.get(NAME.name, Node("", case.origin, f"case {number}")))
        cases.append(Case(Node(inherited | own, case.origin), block))
    return cases


def _entries(case: Node) -> dict[str, Node]:
    if not isinstance(case.value, dict):
        case.fail("each of `cases` is a mapping, such as {n: 10, lambda: 0.3}", "cases")
    return dict(case.value)


def _own_goal(block: Node) -> Node | None:
    """A case's `calibrate` block; None if it says that the case has no goal."""
    is_none = block.value is None or (isinstance(block.value, str) and normal_word(block.value) == NO_GOAL)
    return None if is_none else block


def _as_text(name: Node) -> Node:
    """A name as it was typed, even if it looks like a number."""
    if not isinstance(name.value, str | float):
        name.fail("`name` is one line of text: put it in quotes", NAME.name)
    return Node(" ".join(name.text.encode(errors="replace").decode().split()), name.origin)

"""YAML, or the same mapping in Python, as a tree that remembers where each value was typed.

The tree is built from the parser's nodes, so no tag can run code and no scalar is guessed at.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

import numpy as np

from simlab.errors import InputError
from simlab.keys.settings import Settings

if TYPE_CHECKING:
    from ruamel.yaml.nodes import Node as YamlNode

MAX_BYTES, MAX_NODES, MAX_DEPTH = 500_000, 200_000, 20
NUMBER = re.compile(r"[-+]?(\d+(_\d+)*\.?(\d+(_\d+)*)?|\.\d+)(e[-+]?\d+)? ?%?", re.ASCII | re.IGNORECASE)
SYNONYMS = {
    "λ": "lambda",
    "lambda_": "lambda",
    "assumed_λ": "assumed_lambda",
    "\N{GREEK SMALL LETTER ALPHA}": "alpha",
    "\N{GREEK SMALL LETTER SIGMA}": "sigma",
    "θ0": "theta0",
}
THOUSANDS = "a comma separates values: write 1000 or 1_000 for a thousand, and 0.5 for a half"

Plain: TypeAlias = "dict[str, Plain] | list[Plain] | int | float | str | None"


@dataclass(frozen=True)
class Node:
    value: dict[str, Node] | list[Node] | float | str | None
    origin: str
    text: str = ""  # a scalar as it was typed

    def fail(self, message: str, key: str | None = None) -> NoReturn:
        raise InputError(message, key, origin=self.origin)

    def as_settings(self) -> Settings:
        """A mapping's numbers and words. Anything else under it becomes text, which no domain takes."""
        assert isinstance(self.value, dict)
        values = {
            name: node.value if isinstance(node.value, float | str) else str(node.plain())
            for name, node in self.value.items()
        }
        return Settings(values, {"": self.origin} | {name: node.origin for name, node in self.value.items()})

    @property
    def is_percentage(self) -> bool:
        return isinstance(self.value, float) and unicodedata.normalize("NFKC", self.text).strip().endswith(
            "%"
        )

    def plain(self, as_typed: bool = False) -> Plain:
        """The tree as Python values. `as_typed` keeps percentages as text, since one may be a lift."""
        if isinstance(self.value, dict):
            return {key: node.plain(as_typed) for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.plain(as_typed) for node in self.value]
        if as_typed and self.is_percentage:
            return self.text.strip()
        if isinstance(self.value, float) and self.value.is_integer() and abs(self.value) < 1e15:
            return int(self.value)
        return self.value


def normal_key(key: object) -> str:
    name = unicodedata.normalize("NFKC", str(key)).lower().replace("-", "_")
    return SYNONYMS.get(name, name)


def scalar(text: str, origin: str) -> Node:
    tidy = unicodedata.normalize("NFKC", text).strip().replace("\N{MINUS SIGN}", "-")
    if not NUMBER.fullmatch(tidy) or re.match(r"0\d", tidy):  # 007 is a name
        return Node(tidy or None, origin, text)
    return Node(float(f"{float(tidy[:-1]) / 100:.15g}") if tidy.endswith("%") else float(tidy), origin, text)


class _Builder:
    """One walk that copies what aliases share, within a budget, so that they cannot explode."""

    def __init__(self, name: str, numbered: bool = True) -> None:
        self.name, self.numbered, self.nodes = name, numbered, 0

    def enter(self, origin: str, depth: int) -> None:
        self.nodes += 1
        if self.nodes > MAX_NODES:
            Node(None, origin).fail(f"there are over {MAX_NODES:,} values, aliases included: use ranges")
        if depth > MAX_DEPTH:
            Node(None, origin).fail(f"values are nested over {MAX_DEPTH} deep, or contain themselves")

    def origin(self, node: YamlNode) -> str:
        return f"{self.name}:{node.start_mark.line + 1}" if self.numbered else self.name

    def from_yaml(self, node: YamlNode, depth: int = 0, origin: str = "") -> Node:
        from ruamel.yaml import MappingNode, SequenceNode

        origin = origin or self.origin(node)
        self.enter(origin, depth)
        if not re.fullmatch(r"tag:yaml.org,2002:\w+", str(node.tag)):
            Node(None, origin).fail(f"the tag {node.tag} is not allowed: an experiment is plain data")
        if isinstance(node, SequenceNode):
            self._refuse_commas_in_numbers(node.value, origin)
            return Node([self.from_yaml(item, depth + 1) for item in node.value], origin)
        if not isinstance(node, MappingNode):
            return Node(None, origin) if str(node.tag).endswith(":null") else scalar(node.value, origin)
        merged: dict[str, Node] = {}
        own: dict[str, Node] = {}
        for key, value in node.value:
            child = self.from_yaml(value, depth + 1, self.origin(key))
            if not isinstance(key.value, str):
                child.fail("a key must be a word")
            if key.value != "<<":
                _add(own, key.value, child)
                continue
            for source in reversed(child.value if isinstance(child.value, list) else [child]):
                merged |= (
                    source.value if isinstance(source.value, dict) else source.fail("`<<` takes a mapping")
                )
        return Node(merged | own, origin)

    def _refuse_commas_in_numbers(self, items: list[YamlNode], origin: str) -> None:
        """[1,500, 2,500] and [0,1, 0,5] are spaced as two numbers each, but would be read as four."""
        pairs = [(a, b) for a, b in pairwise(items) if isinstance(a.value, str) and isinstance(b.value, str)]
        for _, item in pairs:
            if re.fullmatch(r"0\d+", item.value):
                Node(None, origin).fail(f"{item.value!r} starts with a zero; {THOUSANDS}")
        tight = [(a.value, b.value) for a, b in pairs if b.start_mark.index == a.end_mark.index + 1]
        for left, right in tight if len(tight) < len(pairs) else []:
            if re.fullmatch(r"-?0,\d+|-?\d{1,3},\d{3}", f"{left},{right}"):
                Node(None, origin).fail(f"{left},{right} would be two numbers; {THOUSANDS}")

    def from_python(self, value: Any, depth: int = 0) -> Node:
        self.enter(self.name, depth)
        if isinstance(value, Mapping):
            entries: dict[str, Node] = {}
            for key, item in value.items():
                _add(entries, key, self.from_python(item, depth + 1))
            return Node(entries, self.name)
        if isinstance(value, list | tuple | range) or np.ndim(value):
            return Node([self.from_python(item, depth + 1) for item in value], self.name)
        if isinstance(value, Real) and not isinstance(value, bool):
            fits = -1e308 < value < 1e308  # type: ignore[operator]
            return Node(float(value) if fits else str(value)[:20], self.name, str(value)[:400])
        return Node(None, self.name) if value is None else scalar(str(value), self.name)


def _add(entries: dict[str, Node], key: object, node: Node) -> None:
    name = normal_key(key)
    if name.isdigit():
        node.fail(f"{key!r} is not a key; {THOUSANDS}")
    if name in entries:
        first = f" (first at {entries[name].origin})" if node.origin else ""
        node.fail(f"`{name}` is given twice{first}: keep one, or sweep both as a list [a, b]")
    entries[name] = node


def parse(source: bytes | str, name: str, numbered: bool = True) -> Node:
    from ruamel.yaml import YAML  # `evidence` reads no YAML, and starts sooner without it
    from ruamel.yaml.error import YAMLError

    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MAX_DEPTH + 2
    try:
        root = yaml.compose(source)
    except (YAMLError, ValueError, AssertionError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = str(getattr(error, "problem", None) or error).splitlines()[0]
        mend = (
            "check the brackets, the indentation and the space after each colon; quote text that has a colon"
        )
        if "'\\t'" in problem:
            problem, mend = "a tab", "use spaces"
        elif "another document" in problem:
            problem = "`---` starts a second experiment"
            mend = "give each its own file, or list them under `cases`"
        elif "<stream end>" in problem:
            problem, mend = "the text ends before a bracket is closed", "add the missing ] or }"
        elif "mapping values are not allowed" in problem:
            problem = "a colon is out of place"
            mend = "line up the indentation, put a space after each colon, and quote text that has a colon"
        elif "Depth" in type(error).__name__:
            problem, mend = f"values are nested over {MAX_DEPTH} deep", "flatten them"
        elif isinstance(source, bytes) and ":\N{NO-BREAK SPACE}".encode() in source:
            mend = "a colon is followed by a no-break space; retype it as a plain one"
        elif hasattr(error, "encoding"):
            mend = "save the file as UTF-8"
        raise InputError(
            f"{name}{f':{mark.line + 1}' if mark and numbered else ''}: {problem}: {mend}"
        ) from None
    return Node(None, name) if root is None else _Builder(name, numbered).from_yaml(root)


def read_document(source: str | Path | Mapping[str, object]) -> Node:
    if isinstance(source, Mapping):
        return _Builder("").from_python(source)
    try:
        with open(source, "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{source}: cannot be read: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise InputError(
            f"{source}: the file is past the limit of {MAX_BYTES:,} bytes: use ranges for long lists"
        )
    root = parse(content, str(source))
    if not isinstance(root.value, dict):
        root.fail("an experiment is lines of `key: value`, with a space after each colon, such as `model: z`")
    return root


def override(root: Node, key: str, value: Node) -> Node:
    """Set a dotted key at the top, and wherever a case would replace it."""
    assert isinstance(root.value, dict)
    path = [normal_key(part) for part in key.strip().split(".")]
    entries, cases = dict(root.value), root.value.get("cases")
    shadowing = []
    if cases and isinstance(cases.value, list):
        shadowing = [isinstance(case.value, dict) and path[0] in case.value for case in cases.value]
        changed = [
            _set(case, path, value) if own else case for case, own in zip(cases.value, shadowing, strict=True)
        ]
        entries["cases"] = Node(changed, cases.origin)
    root = Node(entries, root.origin)
    return root if shadowing and all(shadowing) else _set(root, path, value)


def _set(node: Node | None, path: list[str], value: Node) -> Node:
    if not path:
        return value
    if node and isinstance(node.value, list) and all(isinstance(item.value, dict) for item in node.value):
        return Node([_set(item, path, value) for item in node.value], node.origin)
    entries = dict(node.value) if node and isinstance(node.value, dict) else {}
    if node and isinstance(node.value, str) and node.value != "prior":
        entries["family"] = node
    entries[path[0]] = _set(entries.get(path[0]), path[1:], value)
    if entries[path[0]].value in (None, {}):
        del entries[path[0]]
    return Node(entries, node.origin if node else value.origin)

"""Fails if a model's or a rule's name or class appears in the logic of any folder but its own.

A string counts if it is exactly such a name. A few names are everyday words too, and count only where
something is compared with them or looked up by them.
"""

import ast
import inspect
import sys
from pathlib import Path

import simlab
from simlab.models import MODELS
from simlab.models.base import Model
from simlab.rules import RULES
from simlab.rules.base import Rule

PACKAGE = Path(simlab.__file__).parent
EVERYDAY_WORDS = {"none", "p", "interval"}
# Registration makes a model of a plugin's two functions.
ALLOWED = {("registration.py", "PluginModel")}


def concrete_classes(base):
    """The names of the package's subclasses, but for the public bases that users build on."""
    found = {part for child in base.__subclasses__() for part in (child, *concrete_classes(child))}
    return {part for part in found if part.__module__.startswith("simlab.")}


def forbidden_words():
    """For each of the two folders: its parts' names, and their classes' names."""
    inspect.getmodule(simlab.register)  # imports every part
    return {
        folder: (set(registry), {part.__name__ for part in concrete_classes(base)} - set(simlab.__all__))
        for folder, registry, base in (("models", MODELS, Model), ("rules", RULES, Rule))
    }


def mentions(source, names, classes):
    """The line and the word of each mention in some Python source."""
    nodes = list(ast.walk(ast.parse(source)))
    deciding = [node for node in nodes if isinstance(node, ast.Compare | ast.Subscript | ast.MatchValue)]
    in_decisions = {inner for node in deciding for inner in ast.walk(node)}
    for node in nodes:
        is_name = isinstance(node, ast.Constant) and node.value in names
        if is_name and (node.value not in EVERYDAY_WORDS or node in in_decisions):
            yield node.lineno, node.value
        word = getattr(
            node, {ast.Name: "id", ast.Attribute: "attr", ast.alias: "name"}.get(type(node), ""), None
        )
        if word in classes:
            yield node.lineno, word


def main():
    found = []
    for folder, (names, classes) in forbidden_words().items():
        for path in sorted(PACKAGE.rglob("*.py")):
            place = path.relative_to(PACKAGE)
            if place.parts[0] != folder:
                words = mentions(path.read_text(encoding="utf-8"), names, classes)
                found += [
                    f"simlab/{place}:{line}: `{word}` belongs in simlab/{folder}; ask the part instead"
                    for line, word in words
                    if (place.as_posix(), word) not in ALLOWED
                ]
    sys.exit("\n".join(found) or None)


if __name__ == "__main__":
    main()

"""Fails if 10% or more of the package's annotations are or contain `Any`, aliases of it included.

Compiled kernels are left out, as Numba infers their types.
"""

import ast
import sys
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "simlab"
KERNEL_DECORATORS = {"kernel", "inline", "template", "_intrinsic"}
LIMIT = 0.1


def names_in(node):
    """The names that an annotation uses, also inside quotes."""
    for part in ast.walk(node):
        if isinstance(part, ast.Name):
            yield part.id
        elif isinstance(part, ast.Attribute):
            yield part.attr
        elif isinstance(part, ast.Constant) and isinstance(part.value, str):
            yield from part.value.replace("[", " ").replace("]", " ").replace(",", " ").split()


def aliases_of_any(trees):
    """`Any`, and every top-level name whose definition leads to it."""
    definitions = [
        (target.id, set(names_in(statement.value)))
        for tree in trees
        for statement in tree.body
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value
        if not isinstance(statement.value, ast.Call)
        for target in (statement.targets if isinstance(statement, ast.Assign) else [statement.target])
        if isinstance(target, ast.Name)
    ]
    aliases = {"Any"}
    while new := {name for name, used in definitions if used & aliases} - aliases:
        aliases |= new
    return aliases


def annotations(node):
    """Those of arguments, results and variables, outside the kernels."""
    if isinstance(node, ast.FunctionDef):
        if {name for decorator in node.decorator_list for name in names_in(decorator)} & KERNEL_DECORATORS:
            return
        yield from [node.returns] if node.returns else []
    elif isinstance(node, ast.arg | ast.AnnAssign) and node.annotation:
        yield node.annotation
    for child in ast.iter_child_nodes(node):
        yield from annotations(child)


def count(sources):
    """How many annotations involve `Any`, and how many there are."""
    trees = [ast.parse(source) for source in sources]
    aliases = aliases_of_any(trees)
    found = [bool(set(names_in(annotation)) & aliases) for tree in trees for annotation in annotations(tree)]
    return sum(found), len(found)


if __name__ == "__main__":
    vague, total = count(path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py"))
    print(f"{vague} of {total} annotations ({vague / total:.1%}) are or contain Any.")
    sys.exit(vague >= LIMIT * total)

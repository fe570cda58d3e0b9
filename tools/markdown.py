"""The Markdown that the generated pages share."""

import re

MARKED = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(cell.replace("|", "given") for cell in line) + " |\n" for line in lines)


def filled(path, parts):
    """The page's text, with each of `parts` between its lines `<!-- NAME -->` and `<!-- end -->`."""
    return MARKED.sub(
        lambda found: f"<!-- {found[1]} -->\n\n{parts[found[1]]}\n<!-- end -->", path.read_text("utf-8")
    )

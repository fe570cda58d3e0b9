"""Turns the docstrings of the public functions and classes into the Markdown of docs/python.md."""

import inspect
import re
import textwrap
from enum import Enum
from functools import cached_property

import simlab
from tools.markdown import table

# Every public name, by what it is for. Those of `simlab.plot` follow them.
TOPICS = {
    "Experiments": "run calibrate check replay prepare PreparedExperiment load Results",
    "Data in hand": "evidence evidence_keys Evidence evidence_table evidence_grid EvidenceTable RunningStudy "
    "fit Fit",
    "Pages": "write_report explore write_figures",
    "Errors and cautions": "InputError SimlabError Caution",
    "Plugins": "register load_plugin registered_parts",
    "Models and rules": "Model ScalarModel Rule Condition Key Domain Choices Capability DataShape Sample "
    "Distribution Normal Beta Gamma running_totals",
}
# Most methods of these classes serve simlab itself, so only those that a user writes are listed.
CHOSEN_MEMBERS = {
    simlab.Model: "estimate log_marginal advance draw read prior_defaults summarise",
    simlab.ScalarModel: "estimate standard_error log_likelihood_ratio confidence advance conjugate",
    simlab.Rule: "rejects accepts further_results",
    **dict.fromkeys(
        (simlab.Key, simlab.DataShape, simlab.Distribution, simlab.Normal, simlab.Beta, simlab.Gamma), ""
    ),
}
SECTION = re.compile(r"^(\w+)\n-+\n", re.MULTILINE)
ENTRY = re.compile(r"^(\S.*)\n((?: +.*\n?)+)", re.MULTILINE)
COLUMN_OF_SECTION = {"Parameters": "parameter", "Attributes": "attribute"}


def one_line(text):
    return " ".join(text.split())


def docstring(thing):
    return inspect.getdoc(thing).replace("``", "`")


def signature(name, function):
    """The call, with its defaults. The types are left to the words of each parameter."""
    parameters = [
        parameter.replace(annotation=inspect.Parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    return f"{name}{inspect.Signature(parameters)}"


def section(title, text):
    """One section of a NumPy-style docstring: a table of names, or a sentence."""
    entries = [(names, one_line(meaning)) for names, meaning in ENTRY.findall(text)]
    if title not in COLUMN_OF_SECTION:
        return "".join(f"{title} `{kind}`: {meaning[0].lower()}{meaning[1:]}\n" for kind, meaning in entries)
    rows = [["`" + names.replace(", ", "`, `") + "`", meaning] for names, meaning in entries]
    return table([COLUMN_OF_SECTION[title], "meaning"], rows)


def member_rows(owner):
    """The public methods and properties of a class, each with the first paragraph of its docstring."""
    if issubclass(owner, Enum):
        return [[f"`{member.name}`", member.value] for member in owner]
    if owner in CHOSEN_MEMBERS:
        names = CHOSEN_MEMBERS[owner].split()
    else:
        names = [name for name in vars(owner) if not name.startswith("_")]
    rows = []
    for name in names:
        member = getattr(owner, name)
        is_property = isinstance(member, (property, cached_property))
        if is_property or inspect.isroutine(member):
            shown = name if is_property else signature(name, member)
            rows.append([f"`{shown}`", one_line(docstring(member).partition("\n\n")[0])])
    return rows


def heading(name, thing):
    """Anchors ignore case, so the word "class" keeps `Fit` apart from `fit`."""
    return f"class `{name}`" if inspect.isclass(thing) else f"`{name}`"


def link(name, thing):
    anchor = re.sub(r"[`.]", "", heading(name, thing)).replace(" ", "-").lower()
    return f"[`{name.rpartition('.')[2]}`](#{anchor})"


def entry(name, thing):
    """The heading, the call, the description and the tables of one function or class."""
    description, *sections = SECTION.split(docstring(thing))
    blocks = [f"### {heading(name, thing)}\n"]
    if inspect.isfunction(thing):
        call = textwrap.fill(signature(name, thing), 100, subsequent_indent="    ")
        blocks.append(f"```\n{call}\n```\n")
    blocks.append(description.strip() + "\n")
    blocks += [section(title, text) for title, text in zip(sections[::2], sections[1::2], strict=True)]
    if inspect.isclass(thing) and (rows := member_rows(thing)):
        blocks.append(table(["member", "meaning"], rows))
    return "\n".join(blocks)


def public_api():
    """An index by topic, and then an entry for each public name."""
    topics = {
        topic: {f"simlab.{name}": getattr(simlab, name) for name in names.split()}
        for topic, names in TOPICS.items()
    }
    topics["Plots"] = {f"simlab.plot.{name}": getattr(simlab.plot, name) for name in simlab.plot.__all__}
    index = [[topic, ", ".join(link(*named) for named in things.items())] for topic, things in topics.items()]
    blocks = [table(["topic", "names"], index)]
    for topic, things in topics.items():
        blocks += [f"## {topic}\n", *(entry(name, thing) for name, thing in things.items())]
    return "\n".join(blocks)

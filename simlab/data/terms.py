"""The terms of a regression as a user names them: columns, and interactions such as `a:b`."""

from collections.abc import Collection, Sequence
from itertools import combinations

from simlab.data.groups import listed, quoted
from simlab.data.sheet import Sheet, printable
from simlab.errors import InputError

Term = tuple[str, ...]  # the names of the columns whose product it is, in the table's order


def term_name(term: Term) -> str:
    """As it is typed."""
    return ":".join(term)


def read_names(sheet: Sheet, typed: Sequence[str], option: str) -> list[str]:
    """The columns that an option lists."""
    return [_find(sheet, name, option) for text in typed for name in _parts(sheet, text, ",", option)]


def read_terms(sheet: Sheet, typed: Sequence[str], option: str) -> list[Term]:
    """The terms that an option lists, with those of fewer columns first."""
    terms = []
    for text in (term for entry in typed for term in _parts(sheet, entry, ",", option)):
        names = [_find(sheet, name, option) for name in _parts(sheet, text, ":", option)]
        if len(set(names)) < len(names):
            raise InputError(
                f"--{option} has {quoted(text)}, with one column twice: add a column of its squares",
                option,
            )
        terms.append(tuple(sorted(names, key=sheet.names.index)))
    return sorted(terms, key=len)


def _is_header(sheet: Sheet, text: str) -> bool:
    return printable(text).casefold() in map(str.casefold, sheet.names)


def _parts(sheet: Sheet, text: str, separator: str, option: str) -> list[str]:
    """A header may itself hold a comma or a colon."""
    parts = [part.strip() for part in text.split(separator)]
    if len(parts) == 1 or not _is_header(sheet, text):
        return parts
    if all(_is_header(sheet, part) for part in parts):
        raise InputError(
            f"--{option} has {quoted(text)}, which could be that column, or {listed(parts)}: rename it",
            option,
        )
    return [text]


def _find(sheet: Sheet, name: str, option: str) -> str:
    """By its header alone, as a number could be a position or a count of predictors."""
    if not _is_header(sheet, name) and (name.replace(".", "").isdecimal() or "*" in name or "+" in name):
        raise InputError(
            f"with `data`, --{option} names columns, as in a,b,a:b, and {quoted(name)} is none of "
            f"{listed(sheet.names)}",
            option,
        )
    return sheet.find(name)


def check_terms(outcome: str, tested: Sequence[Term], kept: Sequence[Term]) -> None:
    """Each term comes once, and an interaction with its parts: otherwise F would depend on the coding."""
    terms = [*kept, *tested]
    present = set(map(frozenset, terms))
    for term in terms:
        name = quoted(term_name(term))
        if outcome in term:
            raise InputError(f"{quoted(outcome)} is the outcome, so it cannot be a predictor too", "tested")
        if terms.count(term) > 1:
            raise InputError(f"{name} is named twice: give it once, in --tested or in --kept", "tested")
        parts = combinations(term, len(term) - 1)
        if absent := [term_name(part) for part in parts if part and frozenset(part) not in present]:
            raise InputError(
                f"the interaction {name} needs {listed(absent)} in the model too: to test the interaction "
                "alone, add to --kept; to test them together, add to --tested",
                "kept",
            )


def describe_averaging(tested: Sequence[Term], kept: Sequence[Term], numeric: Collection[str]) -> list[str]:
    """What it means to test a term while its interaction is kept. With a number in it, that is refused."""
    notes = []
    for term in tested:
        for interaction in (other for other in kept if set(term) < set(other)):
            name, whole = quoted(term_name(term)), quoted(term_name(interaction))
            others = [column for column in interaction if column not in term]
            if slopes := [column for column in others if column in numeric]:
                raise InputError(
                    f"with {whole} kept, the effect of {name} depends on the value of {listed(slopes)} at "
                    f"which it is taken: test {whole} too, leave it out, or give --categorical for codes",
                    "kept",
                )
            notes.append(
                f"With {whole} kept, {name} is tested on average over the levels of {listed(others)}, "
                "each with the same weight (type III sums of squares)."
            )
    return notes

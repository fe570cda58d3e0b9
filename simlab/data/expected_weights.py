"""Which expected weight belongs to which category of a file."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from simlab.data.column import Column
from simlab.data.count_layout import CountRoles
from simlab.data.count_table import LabelledCounts
from simlab.data.groups import label_key, listed, quoted
from simlab.errors import InputError


class Weights(NamedTuple):
    """The weights as they were given, and the category of each; no labels if they were given in order."""

    values: list[float]
    labels: list[str]


class MatchedCounts(NamedTuple):
    """Each category with its count and its weight."""

    labels: list[str]
    counts: list[float]
    weights: list[float]


def read_weights(given: Column | Sequence[str], roles: CountRoles) -> Weights:
    """The weights in a column, or those that were typed: each as `9`, or each as `yellow=9`."""
    if isinstance(given, Column):
        values = given.sheet.numbers(given.name).tolist()
        if not roles.categories:
            return Weights(values, [])
        codes, names = roles.categories[0].labels
        return Weights(values, [names[code] if code >= 0 else "" for code in codes])
    labels, _, numbers = zip(*(item.rpartition("=") for item in given), strict=True)
    try:
        values = [float(number.removesuffix("%")) for number in numbers]
    except ValueError:
        message = "`expected` must be a column, or a weight for each category, as in 3,1 or yellow=3,green=1"
        raise InputError(message, "expected") from None
    return Weights(values, [label.strip() for label in labels] if any(labels) else [])


def match_weights(row: LabelledCounts, weights: Weights, roles: CountRoles, origin: str) -> MatchedCounts:
    """Match by label, or else by an order that is beyond doubt. A category that never occurs counts 0."""
    labels, counts = row.column_labels, row.counts[0].tolist()
    example = ",".join(f"{label}=1" for label in labels[:2]) + ",..." * (len(labels) > 2)
    if weights.labels:
        return _by_label(labels, counts, weights, origin)
    if len(weights.values) != len(labels):
        raise InputError(
            f"{origin}: `expected` has {len(weights.values)} weights, for the {len(labels)} categories "
            f"{listed(labels)}. To include one that never occurs, name each, as in --expected {example}",
            "expected",
        )
    if not roles.categories or len(set(weights.values)) == 1:
        return MatchedCounts(labels, counts, weights.values)
    column = roles.categories[0]
    codes, names = column.labels
    _, first_rows = np.unique(codes[codes >= 0], return_index=True)
    as_they_come = [names[code] for code in np.argsort(first_rows) if names[code] in labels]
    is_listed_once = codes.size == len(names)
    are_numbered = all(map(str.isdecimal, labels))
    if is_listed_once:
        return _by_label(labels, counts, weights._replace(labels=as_they_come), origin)
    if are_numbered:
        return MatchedCounts(labels, counts, weights.values)
    raise InputError(
        f"{origin}: nothing says which weight of `expected` belongs to which of {listed(labels)}: name each, "
        f"as in --expected {example}",
        "expected",
    )


def _by_label(labels: list[str], counts: list[float], weights: Weights, origin: str) -> MatchedCounts:
    keys = [label_key(label) for label in weights.labels]
    if len(set(keys)) < len(keys) or not all(keys) or len(set(map(label_key, labels))) < len(labels):
        raise InputError(f"{origin}: `expected` must name each category just once", "expected")
    for label in labels:
        if label_key(label) not in keys:
            raise InputError(f"{origin}: `expected` has no weight for {quoted(label)}", "expected")
    count_of = dict(zip(map(label_key, labels), counts, strict=True))
    return MatchedCounts(weights.labels, [count_of.get(key, 0.0) for key in keys], weights.values)

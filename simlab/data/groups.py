"""The labels of groups and outcomes, and which of two groups is the control."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from simlab.data.layout import Layout
from simlab.data.sheet import Labels, Sheet, printable
from simlab.errors import InputError

# Words only ever decide the order of two groups, or spare a question. They never drop a group.
CONTROL_WORDS = {"control", "ctrl", "baseline", "placebo", "holdout", "original", "old", "untreated"}
TREATED_WORDS = {"treatment", "treated", "test", "variant", "new", "exposed", "experimental", "drug"}
NEGATIONS = {"no", "non", "not"}
KINDS_OF_CONTROL = {"active", "healthy", "list", "waitlist", "vehicle", "sham", "group", "arm", "variant"}
ORDERED_WORDS = (["no", "yes"], ["false", "true"], ["before", "after"], ["pre", "post"])
NO_LABEL = {"na", "n/a", "#n/a", "nan", "null", ".", "-", "\N{EN DASH}", "\N{EM DASH}", "?"}
MAX_LISTED = 6  # labels in a message


class Order(NamedTuple):
    """The positions of two groups among some labels, and whether anything says which is the control."""

    control: int
    other: int
    is_known: bool


def label_key(label: str) -> str:
    """What labels are matched by: `Control` is `control`, and 1.0 is 1."""
    key = normalize("NFC", label).strip().casefold()
    return re.sub(r"^(-?\d+)\.0$", r"\1", key)


def quoted(label: str) -> str:
    """A user's label for a message, with nothing in it that a terminal would obey."""
    return f"`{printable(label)}`"


def listed(labels: Sequence[str]) -> str:
    """The first few of some labels, for a message."""
    more = f" and {len(labels) - MAX_LISTED:,} more" if len(labels) > MAX_LISTED else ""
    return ", ".join(map(quoted, labels[:MAX_LISTED])) + more


def read_labels(sheet: Sheet, name: str, missing: Sequence[str]) -> Labels:
    """A column's labels in order, with one for all spellings of each. A code in `missing` counts as blank."""
    codes, typed = sheet.labels(name)
    spellings = {label_key(label): label for label in reversed(typed)}
    keys = sorted(spellings.keys() - set(map(label_key, missing)), key=_numbers_in_order)
    places = {key: place for place, key in enumerate(keys)}
    new_codes = [places.get(label_key(label), -1) for label in typed]
    renumber = np.array([*new_codes, -1], np.min_scalar_type(-len(keys) - 1))
    return Labels(renumber[codes], [spellings[key] for key in keys])


def _numbers_in_order(key: str) -> tuple[int, str]:
    """A sort key that puts 5 before 10, both before words, and an accented letter beside its plain one."""
    return (len(key) if key.isdecimal() else np.iinfo(np.int64).max), normalize("NFKD", key)


def real_labels(labels: Sequence[str]) -> list[str]:
    """Without those such as `NA`, unless they are needed to make two groups."""
    real = [label for label in labels if label_key(label) not in NO_LABEL]
    return real if len(real) >= 2 else list(labels)


def has_word(label: str, words: set[str]) -> bool:
    """Whether one of `words` is a word of a label."""
    return not words.isdisjoint(re.findall(r"[^\W_]+", label_key(label)))


def in_sequence(first: str, second: str) -> bool:
    """Whether two labels follow each other as A and B, or arm 1 and arm 2, do."""
    first, second = label_key(first), label_key(second)
    if not first or first[:-1] != second[:-1] or first >= second:
        return False
    return second[-1].isdecimal() or ord(second[-1]) - ord(first[-1]) == 1  # A and P are initials


def find_label(typed: str, labels: Sequence[str], option: str, origin: str) -> int:
    """The position of the label that an option names."""
    keys = [label_key(label) for label in labels]
    if label_key(typed) not in keys:
        raise InputError(
            f"{origin}: --{option} has {quoted(typed)}, which is none of {listed(labels)}", option
        )
    return keys.index(label_key(typed))


def _is_control_of_something(label: str) -> bool:
    """Whether a label may name a treatment, as `pain control` and `self-control` do."""
    before = re.search(r"([^\W\d_]{2,})[ _-]control", label_key(label))
    return bool(before and before[1] not in KINDS_OF_CONTROL | CONTROL_WORDS)


def order_groups(labels: Sequence[str], layout: Layout, origin: str) -> Order:
    """The two groups to compare. There are just two `labels`, unless `layout.compare` picks them."""
    if layout.compare:
        control, other = (find_label(typed, labels, "compare", origin) for typed in layout.compare)
        if control == other:
            raise InputError(f"--compare has {quoted(labels[control])} twice: name two groups", "compare")
        return Order(control, other, True)
    if layout.control:
        control = find_label(layout.control, labels, "control", origin)
        return Order(control, 1 - control, True)
    is_control = [has_word(label, CONTROL_WORDS) and not has_word(label, NEGATIONS) for label in labels]
    if sum(is_control) == 1:
        control = is_control.index(True)
        return Order(control, 1 - control, not _is_control_of_something(labels[control]))
    keys = [label_key(label) for label in labels]
    if keys[::-1] in ORDERED_WORDS:
        return Order(1, 0, True)
    return Order(0, 1, keys in ORDERED_WORDS or in_sequence(*labels))

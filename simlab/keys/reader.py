"""Reading declared keys from settings: defaults, units and checks, in one place."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple, NoReturn

import numpy as np

from simlab.errors import suggestion
from simlab.keys.declaration import Choices, Domain, Key, Role
from simlab.keys.number_array import array_text, parse_array
from simlab.keys.parameters import Parameter, Parameters
from simlab.keys.settings import Items, Settings, Value, normal_word
from simlab.numerics.arrays import Flags, Floats, Mask, Real
from simlab.numerics.batch import pick

Percentages = Literal["hundredths", "lift", "refused"]
AtCell = Callable[[Real], Real]  # gives a batch's value in the cell at fault
Message = str | Callable[[AtCell], str]


class ThetaUnits(NamedTuple):
    """What theta is called in a model, and what a percentage of it means."""

    name: str
    percentages: Percentages


class Reader:
    """Reads the keys that each part asks for, and keeps what was read as the cells' parameters.

    Parameters
    ----------
    settings
        The values that were given.
    lenient
        If true, a check that fails only clears its cells in `valid`, and raises nothing.
    """

    def __init__(self, settings: Settings, lenient: bool = False) -> None:
        self.settings = settings
        self.parameters: Parameters = {}
        self.ignored: dict[str, str] = {}  # keys without effect on these cells, and what each would need
        self.valid: Mask | None = np.ones(settings.size, bool) if lenient else None
        self.default_role: Role = "analyst"
        self.theta_units = ThetaUnits("theta", "hundredths")

    # What was given

    def has(self, key: Key | str) -> bool:
        """Whether a key, or any key nested in it, is given."""
        return self.settings.has(key if isinstance(key, str) else key.name)

    def is_solving(self, key: Key) -> bool:
        """Whether calibration supplies this key, so that its value is only a trial."""
        return key.name in self.settings.solving

    # Reading

    def value(self, key: Key) -> Value:
        """The checked value of a key of any domain."""
        if isinstance(key.domain, Domain):
            return self.number(key)
        return self.word(key) if isinstance(key.domain, Choices) else self.items(key)

    def number(self, key: Key, default: Real | None = None) -> Real:
        """The checked value of a numeric key. `default` is for one that depends on other keys."""
        domain = key.domain
        assert isinstance(domain, Domain)
        if default is None and not isinstance(key.default, str):
            default = key.default
        given = self.settings.values.get(key.name, default)
        if given is None:
            self.fail(key, f"`{key.name}` is missing: {key.hint or _what_to_give(key, domain)}")
        if isinstance(given, str | tuple):
            self.fail(key, f"`{key.name}` must be {domain.text}, not {given!r}{_hint_for_text(str(given))}")
        value: Real = np.add(given, 0.0)  # also turns -0.0 into 0.0, which would hash differently
        if key.name in self.settings.values:
            value = self._in_its_units(key, value)
            self._check_domain(key, domain, value)
        self.parameters[key.name] = Parameter(key, value, default, key.role or self.default_role)
        return value

    def word(self, key: Key, default: str | None = None) -> str:
        """The checked value of a key that takes a word. `default` is for one that depends on other keys."""
        assert isinstance(key.domain, Choices)
        options = key.domain.options
        if default is None and isinstance(key.default, str):
            default = key.default
        word = self.settings.values.get(key.name, default)
        if not isinstance(word, str):
            hint = key.hint or (f"use one of: {', '.join(options)}" if options else "give a word")
            self.fail(key, f"`{key.name}` {'is missing' if word is None else 'must be a word'}: {hint}")
        if options is not None:
            word = word if word in options else normal_word(word)
            word = word if word in options else word.replace("-", "_")
            if word not in options:
                typed = normal_word(word)
                advice = suggestion(typed, options)
                if key.name == "model" and not advice.endswith("?"):
                    advice += ". A model of your own must be loaded first, with --plugin FILE"
                self.fail(key, f"`{key.name}` cannot be {typed!r}: {advice}")
        self.parameters[key.name] = Parameter(key, word, default, key.role or self.default_role)
        return word

    def items(self, key: Key, whole: bool = False) -> Items:
        """A plain list, which is empty if it is left out. `whole` rounds one that was typed as a range."""
        given = self.settings.values.get(key.name, ())
        assert isinstance(given, tuple)
        if whole and key.name in self.settings.ranges:
            given = tuple(dict.fromkeys(_round_to_whole(np.array(given, float)).tolist()))
        self.parameters[key.name] = Parameter(key, given, (), key.role or self.default_role)
        return given

    def array(self, key: Key) -> Floats:
        """The row or the table of a `NumberArray` that is given."""
        try:
            numbers = parse_array(array_text(self.settings.values[key.name]))
        except ValueError as error:
            self.fail(key, f"`{key.name}` must be numbers, as in [1, 2] or [[1, 2], [3, 4]]: {error}")
        self.record(key, array_text(numbers))
        return numbers

    def _in_its_units(self, key: Key, value: Real) -> Real:
        if key.is_whole and key.name in self.settings.ranges:
            return _round_to_whole(value)
        if key.kind == "theta" and key.name in self.settings.percentages:
            return self.percentage_as_theta(key, value)
        return value

    def percentage_as_theta(self, key: Key, share: Real) -> Real:
        """A percentage, given as a share of 1, in the units of theta: on a log ratio, 50% is log 1.5."""
        if self.theta_units.percentages == "refused":
            self.fail(
                key,
                f"`{key.name}` is in the units of {self.theta_units.name}, of which a percentage could mean "
                "hundredths or a lift: write the plain number",
            )
        if self.theta_units.percentages == "hundredths":
            return share
        self.require(share > -1, key, f"`{key.name}` as a percentage is a lift, which must be above -100%")
        return np.log1p(share)

    def _check_domain(self, key: Key, domain: Domain, value: Real) -> None:
        fits = (value >= domain.low) & (value <= domain.high)
        if domain.whole:
            fits = fits & (value == np.floor(value))
        self.require(
            fits, key, lambda at: f"`{key.name}` must be {domain.text}, not {_with_hint(at(value), domain)}"
        )

    # What follows from other keys

    def show(self, key: Key, value: Value) -> None:
        """Give a key a column that was worked out from other keys. It does not name the cell."""
        self.parameters[key.name] = Parameter(key, value, None, None)

    def record(self, key: Key, value: Value) -> None:
        """Keep a value that was checked in another way. It names the cell as any other does."""
        self.parameters[key.name] = Parameter(key, value, None, key.role or self.default_role)

    def ignore(self, key: Key, needs: str) -> None:
        """Say that a key has no effect on these cells. It is refused unless another cell uses it."""
        self.ignored[key.name] = needs

    def add_to_world(self, *parents: str) -> None:
        """Let keys that were read as the analyst's name the stream too, as the data are drawn from them."""
        for name, parameter in self.parameters.items():
            if parameter.key.parent in parents and parameter.role == "analyst":
                self.parameters[name] = parameter._replace(role="world")

    # Errors

    def require(self, holds: Flags, key: Key | str, message: Message) -> None:
        """Fail at the first cell where `holds` is false. A callable message can look at that cell."""
        if self.valid is not None:
            self.valid &= holds
        elif not np.asarray(holds).all():

            def reason(cell: int) -> str:
                return message if isinstance(message, str) else message(lambda value: pick(value, cell))

            self.settings.fail_where(np.logical_not(np.ravel(holds)), _name(key), reason)

    def refuse_both(self, key: Key, other: Key) -> None:
        """Refuse two keys that say the same thing, as one would overrule the other."""
        if key.name in self.settings.values and other.name in self.settings.values:
            self.fail(key, f"`{key.name}` and `{other.name}` set the same thing: give one of them")

    def fail(self, key: Key | str, message: str) -> NoReturn:
        """Raise an error about a key, with the place where it was typed."""
        self.settings.fail(_name(key), message)


def _name(key: Key | str) -> str:
    return key if isinstance(key, str) else key.name


def _what_to_give(key: Key, domain: Domain) -> str:
    return f"it must be {domain.text}" + (f". Its meaning: {key.help}" if key.help else "")


def _round_to_whole(values: Real) -> Floats:
    """The nearest whole numbers, with halves rounded up."""
    return np.floor(values + 0.5)


def _with_hint(value: Real, domain: Domain) -> str:
    is_percentage = domain.high <= 1 < value <= 100
    return f"{value:.12g}" + (f"; for {value:g}%, write {value / 100:g}" if is_percentage else "")


def _hint_for_text(text: str) -> str:
    if "," in text or re.match(r"0\d", text):
        return "; write 1000 or 1_000 for a thousand, 0.5 for a half, and a list as [1, 2]"
    if re.fullmatch(r"[\d.]+ ?(\.\.|-|:|to) ?[\d.]+", text):
        return "; write a range as {from: 10, to: 100, step: 10}"
    if text.startswith(("<", ">")):
        return "; a bound is not enough, so give the value itself"
    return ""

"""The `calibrate` block: which key to solve for, and what it must achieve."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from simlab.errors import suggestion
from simlab.experiment import keys
from simlab.experiment.document import Node, normal_key
from simlab.measures.definitions import ALL_MEASURES, MEANS, OPTIONAL


class Bound(NamedTuple):
    measure: str
    value: float
    sign: float  # 1 for at most, -1 for at least

    def __str__(self) -> str:
        return f"{self.measure} {'<=' if self.sign > 0 else '>='} {self.value:g}"


class Goal(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)
    solve: str
    at_most: dict[str, float] = {}
    at_least: dict[str, float] = {}
    minimize: str | None = None
    between: tuple[float, float] | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        self.solve = keys.dotted(normal_key(self.solve))
        self.minimize = self.minimize and normal_key(self.minimize)
        if bool(self.minimize) == bool(self.bounds):
            raise ValueError(
                "give `at_most: {MEASURE: VALUE}` or `at_least: {...}`, or else `minimize: MEASURE`"
            )
        for name in self.measures:
            if name not in ALL_MEASURES:
                raise ValueError(f"there is no measure {name!r}: {suggestion(name, ALL_MEASURES)}")
        for bound in self.bounds:
            if bound.measure not in MEANS and not 0 < bound.value < 1:
                raise ValueError(
                    f"`{bound.measure}` is a rate: its goal must be between 0 and 1, such as 0.05 for 5%"
                )
            if bound.value <= 0:
                raise ValueError(f"`{bound.measure}` is always above 0, so its goal must be too")
        if self.between and self.between[0] >= self.between[1]:
            raise ValueError("`between` is [low, high], with low below high")
        return self

    @property
    def bounds(self) -> list[Bound]:
        return [
            Bound(*pair, sign)
            for sign, given in ((1, self.at_most), (-1, self.at_least))
            for pair in given.items()
        ]

    @property
    def measures(self) -> list[str]:
        return [self.minimize] if self.minimize else [bound.measure for bound in self.bounds]

    @property
    def optional_measures(self) -> tuple[str, ...]:
        return tuple(name for name in self.measures if name in OPTIONAL)

    @property
    def in_words(self) -> str:
        return f"solve for {self.solve}, to get {self}"

    def __str__(self) -> str:
        return f"the least {self.minimize}" if self.minimize else " and ".join(map(str, self.bounds))


def read_goal(node: Node) -> Goal:
    if not isinstance(node.value, dict):
        node.fail("`calibrate` is a mapping, such as {solve: alpha, at_most: {false_discovery_rate: 0.05}}")
    for name, child in node.value.items():
        if name not in Goal.model_fields:
            child.fail(f"unknown key {name!r} in `calibrate`: {suggestion(name, Goal.model_fields)}")
    try:
        return Goal.model_validate(node.plain())
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, ("calibrate", *first["loc"])))
        at = node.value.get(str(first["loc"][0]), node) if first["loc"] else node
        message = (
            "write a measure and its bound, such as {power: 0.8}"
            if first["type"] == "dict_type"
            else first["msg"]
        )
        at.fail(f"`{place}`: {message.removeprefix('Value error, ')}")


def goal_changes(goal: Mapping[str, Any]) -> dict[str, Any]:
    """The overrides for a goal given as arguments. With `solve`, it replaces the file's goal and that key."""
    given = {key: value for key, value in goal.items() if value}
    if "solve" in given:
        return {given["solve"]: None, "calibrate": given}
    return {f"calibrate.{key}": value for key, value in given.items()}

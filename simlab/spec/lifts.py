"""Effects that multiply a user's own values, as `effect: 10%` does with resampled noise."""

import numpy as np

from simlab.distributions.base import Distribution
from simlab.distributions.families import Point
from simlab.distributions.noise import FAMILIES, FAMILY, Noise
from simlab.keys.declaration import Domain, Key
from simlab.keys.reader import Reader
from simlab.models.base import Model
from simlab.numerics.arrays import Real
from simlab.protocols.world import World

# Beyond these, theta no longer tells one lift from another.
LIFTS = Domain(-0.9999, 1e4, "a lift from -99.99% to 1e6%")
LEAST_MEAN = 1e-9  # in sds


def lift_column(key: Key) -> Key:
    """The column that holds an effect as it was typed."""
    return Key(f"{key.name}.lift", LIFTS, role="world")


def takes_lifts(reader: Reader) -> bool:
    """Whether the cells' noise is of a family whose values an effect can multiply."""
    return reader.has(FAMILY) and FAMILIES[reader.word(FAMILY)].takes_lifts


def is_lift(reader: Reader, key: Key) -> bool:
    """Whether an effect is typed as a percentage."""
    return key.name in reader.settings.percentages


def refuse_drawn_lifts(reader: Reader, key: Key) -> None:
    """The d that a lift implies would not have the distribution that was named."""
    for name in sorted(reader.settings.percentages):
        if name.startswith(f"{key.name}."):
            reader.fail(
                name,
                f"`{name}` cannot be a percentage: a distribution of effects is one of shifts, in plain "
                f"numbers. For several lifts, list them, as in `{key.name}: [5%, 10%]`",
            )


def reachable_thetas(world: World) -> tuple[Real, Real]:
    """The least and the greatest true theta. Where effects are lifts, those that some lift gives."""
    model = world.model
    if not world.noise or (mean := world.noise.lifted_mean) is None:
        return model.support
    first, last = (model.null + model.effect_of_lift(lift, mean) for lift in (LIFTS.low, LIFTS.high))
    return np.minimum(first, last), np.maximum(first, last)


def read_lift(reader: Reader, key: Key, model: Model, noise: Noise) -> Distribution:
    """The theta that an effect implies, in a world whose effects multiply the values."""
    if not is_lift(reader, key):
        is_drawn = reader.has(f"{key.name}.family") or isinstance(reader.settings.values.get(key.name), str)
        message = f"`{key.name}` shifts the values, and the other effect is a lift: write both as percentages"
        if is_drawn:
            reader.fail(key, message)
        reader.require(reader.number(key) == 0, key, message)
        return Point(loc=model.null)
    mean = noise.lifted_mean
    assert mean is not None
    if abs(mean) < LEAST_MEAN:
        reader.fail(key, f"the values have mean 0, which no lift moves: give `{key.name}` as a plain number")
    lift = np.add(np.asarray(reader.settings.values[key.name], float), 0.0)
    reader.require((lift >= LIFTS.low) & (lift <= LIFTS.high), key, f"`{key.name}` must be {LIFTS.text}")
    model.check_lift(reader)
    effect = model.effect_of_lift(lift, mean)
    reader.show(key, effect)
    reader.record(lift_column(key), lift)
    return Point(loc=model.null + effect)

"""Every key that an experiment can have, gathered from the parts that declare them."""

from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from simlab.distributions.noise import NOISE_KEYS
from simlab.distributions.reading import PRIOR
from simlab.keys.declaration import Key, PlainList
from simlab.measures import MEASURES
from simlab.models import MODELS
from simlab.models.base import SIZE_RATIO, Model
from simlab.protocols.boundaries import BOUNDARIES, Boundary
from simlab.protocols.decision import DECISION
from simlab.protocols.rejection import OBSERVED_COLUMNS, RejectionSampling
from simlab.rules import RULES
from simlab.rules.analyst import ANALYST_KEYS, LAMBDA
from simlab.rules.base import Rule
from simlab.rules.choice import BAYESIAN, FREQUENTIST
from simlab.spec import design
from simlab.spec.document import normal_key
from simlab.spec.lifts import lift_column

FILE_KEYS = ("title", "cases", "calibrate")  # they belong to the file or a case, and to no cell
LIFT_COLUMNS = tuple(lift_column(key).column for key in (design.EFFECT, design.NULL_EFFECT))
# The columns of a summary that are neither keys nor measures.
OTHER_COLUMNS = ("cell", "stream", "failures", *LIFT_COLUMNS, *OBSERVED_COLUMNS)


class Declaration(NamedTuple):
    """A key, where the reference lists it, and what must be chosen for it to be read."""

    key: Key
    section: str
    owner: str = ""  # such as `model: z`; empty if every experiment reads it


class Catalogue:
    """The keys of some models, rules and boundaries, and of all the other parts, in the summary's order."""

    def __init__(
        self, models: Iterable[type[Model]], rules: Iterable[type[Rule]], boundaries: Iterable[type[Boundary]]
    ) -> None:
        self.declarations = tuple(_declarations(tuple(models), tuple(rules), tuple(boundaries)))
        self.by_name: dict[str, list[Declaration]] = {}
        for declaration in self.declarations:
            self.by_name.setdefault(declaration.key.name, []).append(declaration)

    def keys_named(self, name: str) -> list[Key]:
        """Several parts may declare one name, each with its own domain and default."""
        return [declaration.key for declaration in self.by_name.get(name, ())]

    @cached_property
    def top_level(self) -> list[str]:
        return list(dict.fromkeys(name.partition(".")[0] for name in self.by_name))

    def children(self, parent: str) -> list[str]:
        """The names that can be nested in a key; the top-level ones, if it is empty."""
        if not parent:
            return self.top_level
        return [name.removeprefix(parent + ".") for name in self.by_name if name.startswith(parent + ".")]

    def is_plain_list(self, name: str) -> bool:
        return any(isinstance(key.domain, PlainList) for key in self.keys_named(name))

    def is_array(self, name: str) -> bool:
        return any(key.is_array for key in self.keys_named(name))

    def splits_batches(self, name: str) -> bool:
        return any(key.splits_batches for key in self.keys_named(name))

    def dotted(self, name: str) -> str:
        """`prior_scale`, as a column of the results has it, is the key `prior.scale`."""
        return self._nested_by_column.get(name, name)

    @cached_property
    def _nested_by_column(self) -> dict[str, str]:
        return {name.replace(".", "_"): name for name in self.by_name if "." in name}

    def owners(self, name: str) -> list[str]:
        """What can be chosen so that a key is read; nothing if it always is."""
        owners = [declaration.owner for declaration in self.by_name.get(name, ())]
        return list(dict.fromkeys(owners)) if all(owners) else []

    def is_reserved(self, name: str) -> bool:
        """Whether a name, in any spelling, is a column of the summary or a key that is not a model's own."""
        is_shared = any(d.key.parent == name and d.section != "model" for d in self.declarations)
        return (
            is_shared
            or name in (design.MODEL.name, Model.size_key.name, SIZE_RATIO.name, *FILE_KEYS, *OTHER_COLUMNS)
            or name != self.dotted(normal_key(name))
            or name.removesuffix("_exact").partition("_if_")[0] in MEASURES
            or name.endswith("_mcse")
            or name.startswith("calibration_")
        )


def _declarations(
    models: tuple[type[Model], ...], rules: tuple[type[Rule], ...], boundaries: tuple[type[Boundary], ...]
) -> Iterator[Declaration]:
    def declare(keys: Iterable[Key], section: str, owner: str = "") -> list[Declaration]:
        return [Declaration(key, section, owner) for key in keys]

    yield Declaration(design.NAME, "run")
    yield Declaration(design.MODEL, "model")
    for model in models:
        yield from declare((model.size_key, *model.keys), "model", f"`model: {model.name}`")
    yield from declare((LAMBDA, design.EFFECT), "world")
    yield from declare(design.DRAWN_EFFECT, "distribution")
    yield Declaration(design.NULL_EFFECT, "world")
    yield from declare(design.DRAWN_NULL_EFFECT, "distribution")
    yield from declare(NOISE_KEYS, "world")
    for protocol in design.STUDY_PROTOCOLS:
        yield from declare(protocol.keys, "protocol", f"`{protocol.name}`")
    for boundary in boundaries:
        yield from declare(boundary.keys, "protocol", f"`boundary: {boundary.name}`")
    yield from declare(PRIOR, "distribution")
    yield from declare((*ANALYST_KEYS, FREQUENTIST, BAYESIAN, DECISION), "analyst")
    for rule in rules:
        yield from declare(rule.keys, "rule", f"`{rule.school}: {rule.name}`")
    yield from declare(dict.fromkeys(key for measure in MEASURES.values() for key in measure.keys), "measure")
    yield from declare(
        (design.REPLICATES, design.EXACT, design.PRECISION, design.RELATIVE_PRECISION, design.PRECISION_OF),
        "run",
    )
    observed = RejectionSampling.name
    for model in models:
        yield from declare((key.under(observed) for key in model.data_keys), "data", f"`model: {model.name}`")
    yield from declare(RejectionSampling.keys, "run", f"`{observed}`")
    yield from declare((design.WANTED_MEASURES, design.KEEP, design.SEED), "run")


_cached_catalogue = lru_cache(maxsize=1)(Catalogue)


def catalogue() -> Catalogue:
    """The keys of the parts that are registered now."""
    return _cached_catalogue(tuple(MODELS.values()), tuple(RULES.values()), tuple(BOUNDARIES.values()))

"""When the looks happen. The last is always at the study's full size."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from simlab.keys.declaration import MAX_N, Domain, Key, PlainList, whole
from simlab.keys.reader import Reader
from simlab.models.base import Model
from simlab.numerics.arrays import Mask, Real, Whole
from simlab.numerics.batch import Batch

ROUNDING = 1e-12  # relative: 3 x 0.1 is a look at 0.3, and not one just past it
SHARE_ROUNDING = 1e-15  # relative: 0.35 x 90 is 31.5, and so rounds up
SMALLER_SIZES_TRIED = 1000
FORMS = "{count: 5}, {first: 20, every: 10}, {at: [20, 50, 100]} or {fractions: [0.5, 0.75]}"

COUNT = Key("looks.count", whole(1, MAX_N), help="so many looks, evenly spaced", role="world")
EVERY = Key(
    "looks.every",
    whole(1, MAX_N),
    help="a look after every so many",
    role="world",
    hint=f"give `looks` as {FORMS}",
)
FIRST = Key(
    "looks.first",
    whole(1, MAX_N),
    help="the size at the first of those",
    role="world",
    default_text="`every`",
)
AT = Key("looks.at", PlainList(), help="the sizes at the looks; `n` is always the last", role="world")
FRACTIONS = Key(
    "looks.fractions", PlainList(), help="or their shares of `n`, also while it is solved for", role="world"
)
SCHEDULE_KEYS = (COUNT, EVERY, FIRST, AT, FRACTIONS)


@dataclass(frozen=True, kw_only=True)
class Schedule(Batch, ABC):
    """`whole_sizes` is false where the size is a continuous exposure."""

    whole_sizes: bool

    @abstractmethod
    def counts(self, n: Real) -> Whole:
        """How many looks a study of this full size has."""

    @abstractmethod
    def _interim_size(self, look: Whole, n: Real) -> Real:
        """The size at a look before the last."""

    def size_at(self, look: Whole, n: Real) -> Real:
        """The size at each look, counted from 0."""
        return np.where(look >= self.counts(n) - 1, n, self._interim_size(look, n))

    @property
    def grows_with_n(self) -> bool:
        return False


@dataclass(frozen=True, kw_only=True)
class EvenLooks(Schedule):
    count: Real

    def counts(self, n: Real) -> Whole:
        return np.minimum(self.count, n if self.whole_sizes else np.full(np.shape(n), np.inf)).astype(
            np.int64
        )

    def _interim_size(self, look: Whole, n: Real) -> Real:
        size = n * (look + 1) / self.counts(n)
        return np.floor(size + 0.5) if self.whole_sizes else size


@dataclass(frozen=True, kw_only=True)
class RegularLooks(Schedule):
    first: Real
    every: Real

    def counts(self, n: Real) -> Whole:
        last = n if self.whole_sizes else n * (1 - ROUNDING)
        return np.maximum(np.ceil((last - self.first) / self.every), 0).astype(np.int64) + 1

    def _interim_size(self, look: Whole, n: Real) -> Real:
        return self.first + look * self.every

    @property
    def grows_with_n(self) -> bool:
        return True


@dataclass(frozen=True, kw_only=True)
class ListedLooks(Schedule):
    at: tuple[float, ...]

    def counts(self, n: Real) -> Whole:
        return np.searchsorted(self.at, n) + 1

    def _interim_size(self, look: Whole, n: Real) -> Real:
        return np.take(np.array(self.at), look, mode="clip")


@dataclass(frozen=True, kw_only=True)
class FractionLooks(Schedule):
    """`interim` holds the shares of the full size at the looks before the last."""

    interim: tuple[float, ...]

    def counts(self, n: Real) -> Whole:
        return np.full(np.shape(n), len(self.interim) + 1)

    def _interim_size(self, look: Whole, n: Real) -> Real:
        size: Real = n * np.take(np.array([*self.interim, 1.0]), look, mode="clip")
        return np.floor(size * (1 + SHARE_ROUNDING) + 0.5) if self.whole_sizes else size


def read_schedule(reader: Reader, model: Model) -> Schedule:
    """The schedule, in the units of the model's size. While n is solved for, looks past it are dropped."""
    if "looks" in reader.settings.values:
        reader.fail("looks", f"write `looks` as {FORMS}")
    size_domain, n_is_given = model.size_key.domain, not reader.is_solving(model.size_key)
    assert isinstance(size_domain, Domain)
    if reader.has(AT):
        at = _read_sizes(reader, size_domain)
        reader.require(
            not n_is_given or at[-1] <= model.n, AT, "`looks.at` goes past `n`, which is the last look"
        )
        return ListedLooks(at=at, whole_sizes=size_domain.whole)
    if reader.has(FRACTIONS):
        schedule = FractionLooks(interim=_read_interim_shares(reader), whole_sizes=size_domain.whole)
        if size_domain.whole:
            _require_distinct_sizes(reader, schedule, model.n, n_is_given)
        return schedule
    if reader.has(COUNT):
        count = reader.number(COUNT)
        if n_is_given and size_domain.whole:
            reader.require(count <= model.n, COUNT, "`looks.count` cannot be more than `n`")
        return EvenLooks(count=count, whole_sizes=size_domain.whole)
    every_key, first_key = (
        key if size_domain.whole else replace(key, domain=size_domain) for key in (EVERY, FIRST)
    )
    every = reader.number(every_key)
    first = reader.number(first_key, np.maximum(every, model.least_size))
    if reader.has(FIRST) and n_is_given:
        reader.require(first <= model.n, FIRST, "`looks.first` is past `n`, which is the last look")
    return RegularLooks(first=first, every=every, whole_sizes=size_domain.whole)


def _read_interim_shares(reader: Reader) -> tuple[float, ...]:
    """The last look may be listed as 1, or left out."""
    given = reader.items(FRACTIONS)
    shares = [share for share in given if isinstance(share, float) and 0 < share <= 1]
    if not shares or len(shares) < len(given) or np.any(np.diff(shares) <= 0):
        reader.fail(FRACTIONS, "`looks.fractions` must list rising shares of `n`, above 0 and at most 1")
    return tuple(share for share in shares if share < 1)


def _have_distinct_sizes(schedule: FractionLooks, n: Real) -> Mask:
    sizes = schedule.size_at(np.arange(len(schedule.interim) + 1)[:, None], n)
    return np.asarray((np.diff(sizes, axis=0, prepend=0) > 0).all(axis=0))


@lru_cache
def _least_size(interim: tuple[float, ...]) -> float:
    """The n from which on the looks always have distinct sizes, as a search for n needs."""
    surely_enough = np.ceil(1 / np.diff([0.0, *interim, 1.0]).min())
    smaller = surely_enough - np.arange(1, min(surely_enough, SMALLER_SIZES_TRIED) + 1)
    are_distinct = _have_distinct_sizes(FractionLooks(interim=interim, whole_sizes=True), smaller)
    return float(surely_enough - np.cumprod(are_distinct).sum())


def _require_distinct_sizes(reader: Reader, schedule: FractionLooks, n: Real, n_is_given: bool) -> None:
    are_distinct = _have_distinct_sizes(schedule, n) if n_is_given else n >= _least_size(schedule.interim)
    message = "`looks.fractions` leaves no observation between two looks: raise `n`, or look less often"
    reader.require(are_distinct, FRACTIONS, message)


def _read_sizes(reader: Reader, domain: Domain) -> tuple[float, ...]:
    given = reader.items(AT, domain.whole)
    sizes = [
        size
        for size in given
        if isinstance(size, float) and size > 0 and (size.is_integer() or not domain.whole)
    ]
    if not sizes or len(sizes) < len(given) or np.any(np.diff(sizes) <= 0):
        reader.fail(AT, f"`looks.at` must list rising {'whole' if domain.whole else 'positive'} numbers")
    return tuple(sizes)

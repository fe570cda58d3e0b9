"""What a model is: a named generator and test, with the keys that they read."""

from __future__ import annotations

import inspect
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np

from simlab.data.record import Summary
from simlab.data.sample import Sample
from simlab.data.shape import DataRequest, DataShape, Summaries
from simlab.data.supplied import Supplied
from simlab.distributions.base import Distribution
from simlab.distributions.noise import Noise
from simlab.distributions.reading import PRIOR, Defaults, fit_to_support, read_distribution
from simlab.errors import InputError
from simlab.keys.declaration import MAX_N, Domain, Key, whole
from simlab.keys.reader import Percentages, Reader
from simlab.models.backward import Looks, Reach
from simlab.models.generator import THETA, Draws, Generator
from simlab.models.observation import Observation
from simlab.models.past_studies import PastStudies
from simlab.models.published import Published
from simlab.models.test import Test
from simlab.numerics.arrays import Flags, Floats, Real
from simlab.numerics.batch import Batch
from simlab.parts import Capability, Part, read_fields
from simlab.verdicts import School

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

METHODS_REQUIRED_BY = {
    Capability.EXACT_LAW: ("axis", "tails"),
    Capability.INTERVALS: ("standard_error", "one_sided_p", "interval", "margin_tails"),
    Capability.PREDICTIONS: ("predictive_tail",),
    Capability.LOOKS: ("advance",),
    Capability.REJECTION_SAMPLING: ("observe", "matching_draws"),
}

SIZE_RATIO = Key(
    "ratio",
    Domain(1 / MAX_N, MAX_N, "a positive number, up to 1e12"),
    help="in place of `n2`, which is then this times `n`, rounded up",
    role="world",
    default_text="none",
    solvable=False,
)
ROUNDING = 2 * np.finfo(float).eps  # of a product of typed numbers: 1.1 x 50 is a little over 55 in doubles


def sample_size(least: int = 1) -> Key:
    """The key `n`, for a test that needs at least so many observations."""
    text = "the sample size; of the first group, if there are two"
    return Key("n", whole(least, MAX_N), help=text, role="world", kind="size", hint="give the sample size")


def second_size(least: int = 1) -> Key:
    """The key `n2`."""
    return Key(
        "n2",
        whole(least, MAX_N),
        help="the second group's size",
        role="world",
        kind="size",
        default_text="`n`",
    )


def read_second_size(reader: Reader, key: Key, n: Real) -> Real:
    """`n2`, as it is given; or `ratio` times `n`, rounded up; or else `n`."""
    if not reader.has(SIZE_RATIO):
        return reader.number(key, n)
    if reader.has(key):
        reader.fail(SIZE_RATIO, f"`ratio` and `{key.name}` set the same thing: give one of them")
    n2, domain = np.ceil(reader.number(SIZE_RATIO) * n * (1 - ROUNDING)), key.domain
    assert isinstance(domain, Domain)
    reader.require(
        (n2 >= domain.low) & (n2 <= domain.high),
        SIZE_RATIO,
        lambda at: f"`ratio` times `n` gives `{key.name}` = {at(n2):g}, which must be {domain.text}",
    )
    reader.show(key, n2)
    return n2


class Matching(NamedTuple):
    """How rejection sampling matches draws with observed data."""

    model: Model  # what is drawn from
    x: Real  # the data, as that model's statistic
    edges: Floats  # rising [edge, cell]; every second interval is kept


@dataclass(frozen=True, kw_only=True)
class Model(Generator, Test, Part, Batch, abstract=True):
    """A family of tests of one parameter, theta. Subclass it as a frozen dataclass.

    Each field holds one number, or an array with one for each cell of a batch. Most models have one
    statistic, and are far shorter as a `ScalarModel`. A subclass of this class must define `name`,
    `theta_name`, `estimate`, `log_marginal`, either `advance` or `draw`, and the methods of each of its
    `capabilities`.

    Attributes
    ----------
    name
        Its word in an experiment.
    theta_name
        What theta is, such as "the mean".
    theta_order
        For two groups, which way round they are compared.
    size_key
        The key `n`.
    keys
        Its further keys.
    data_keys
        The keys that `observe` may read.
    data_shape
        The raw data that `summarise` takes. A model that declares none refuses raw data, unless it
        has a `read_data` of its own.
    column_keys
        The names of those of its keys that name columns, in place of a number, where there are raw data.
    past_studies
        The summaries of past studies from which `fit` can estimate its theta, if there are any.
    published
        The keys in which papers print its result, if those are not its own.
    capabilities
        What it can do. A rule, protocol or measure that needs more is refused by name.
    backward_kernel_limit
        In words, where `has_backward_kernel`, if that depends on its size.
    martingale_sizes
        In words, the sizes at which `has_martingale_sizes`.
    size_name
        What `n` is, in the description of a study.
    percentages
        What 5% means in the units of theta: ``hundredths``, a ``lift``, or ``refused``.
    n
        The size of the study, or of the look.
    null
        theta under H0.
    """

    n: Real
    null: Real = 0.0

    name: ClassVar[str]
    theta_name: ClassVar[str]
    theta_order: ClassVar[str] = ""
    size_key: ClassVar[Key] = sample_size()
    size_name: ClassVar[str] = "the sample size"
    data_keys: ClassVar[tuple[Key, ...]] = ()
    data_shape: ClassVar[DataShape | None] = None
    column_keys: ClassVar[tuple[str, ...]] = ()
    past_studies: ClassVar[PastStudies | None] = None
    published: ClassVar[Published | None] = None
    capabilities: ClassVar[frozenset[Capability]] = frozenset({Capability.PRIOR, Capability.REPLICATION})
    backward_kernel_limit: ClassVar[str] = ""
    martingale_sizes: ClassVar[str] = "any size"
    percentages: ClassVar[Percentages] = "hundredths"
    required_attributes = ("name", "theta_name")

    @classmethod
    def missing_members(cls) -> list[str]:
        promised = [
            name for capability in cls.capabilities for name in METHODS_REQUIRED_BY.get(capability, ())
        ]
        if cls.draw is Model.draw:
            promised.append("advance")
        if cls.draws_whole_studies:
            promised = [name for name in promised if name != "advance"] + ["follow"]
        if cls.data_shape:
            promised.append("summarise")
        inherited = [
            name
            for name in promised
            if inspect.getattr_static(cls, name) is inspect.getattr_static(Model, name)
        ]
        return super().missing_members() + sorted(set(inherited))

    # Reading

    @classmethod
    def read(cls, reader: Reader) -> Model:
        """The model of some cells. By default each key is read into the field of the same name.

        Parameters
        ----------
        reader
            The keys of a batch of cells.
        """
        return cls(**read_fields(reader, (cls.size_key, *cls.keys)))

    def prior_defaults(self) -> Defaults:
        """What the keys of `prior` mean when they are left out."""
        return Defaults(loc=self.null)

    def has_default_prior(self) -> bool:
        """Whether `prior` may be left out."""
        return self.prior_defaults().family is not None

    def read_prior(self, reader: Reader) -> Distribution:
        """The prior on theta under H1, before any cut to one side."""
        prior = read_distribution(reader, PRIOR, self.prior_defaults())
        return fit_to_support(reader, PRIOR.parent, prior, self.support, self.bounded_name)

    def resize_prior(self, prior: Distribution) -> Distribution:
        """What `read_prior` would give at this size. Most priors are the same at every size.

        Parameters
        ----------
        prior
            What it gave for the same study at another size.
        """
        return prior

    def check_lift(self, reader: Reader) -> None:
        """Refuse an effect that multiplies the values, if it has no meaning here."""
        if type(self).effect_of_lift is Model.effect_of_lift:
            reader.fail("effect", f"{self.in_words()} takes no lift: write the plain number")

    def effect_of_lift(self, lift: Real, mean: float) -> Real:
        """theta less `null`, when the first group's values are multiplied by 1 + `lift`.

        Parameters
        ----------
        lift
            0.1 for 10%.
        mean
            The mean of the values before the lift, over their sd.
        """
        raise NotImplementedError

    def check_alternative(self, reader: Reader, alternative: str) -> None:
        """Refuse a side that the test does not have."""

    def check_contract(self, reader: Reader) -> None:
        """Refuse methods that contradict each other. It is asked of models from outside the package."""

    def observe(self, reader: Reader, parent: str, alternative: str) -> Observation:
        """Read summaries of data from the `data_keys`, which are nested in `parent` unless that is empty.

        Parameters
        ----------
        reader
            The keys of a batch of cells.
        parent
            The key in which the data are nested, or nothing.
        alternative
            ``two-sided``, ``greater`` or ``less``.
        """
        reader.fail("model", f"model `{self.name}` takes no summaries of data")

    def matching_draws(self, reader: Reader, observation: Observation) -> Matching:
        """Read `window`, and say which draws count as the observed data.

        Parameters
        ----------
        reader
            The keys of a batch of cells.
        observation
            What `observe` gave.
        """
        raise NotImplementedError

    # Raw data

    @classmethod
    def read_data(cls, supplied: Supplied) -> Summary:
        """Raw data as its keys. By default they are one or two samples of its `data_shape`.

        Parameters
        ----------
        supplied
            The files, DataFrames or arrays, and what the user said of them.
        """
        from simlab.data.summary import summarise  # it imports pandas

        return summarise(supplied, cls.data_request())

    @classmethod
    def summarise(cls, samples: Sequence[Sample]) -> Summaries:
        """The sizes and the `data_keys` of raw data, by name. A `data_shape` requires this.

        Parameters
        ----------
        samples
            One or two, which have that shape and no missing values.
        """
        raise NotImplementedError

    @classmethod
    def data_request(cls) -> DataRequest:
        """What the readers of raw data need to know. It raises if the model declares no `data_shape`."""
        asker = f"model `{cls.name}`"
        if cls.data_shape is None:
            advice = ": give summaries in its place" if cls.data_keys else ""
            raise InputError(f"{asker} takes no raw `data`{advice}")
        pairs_refusal = "paired data take model `t`, which tests their differences"
        return DataRequest(cls.data_shape, cls.summarise, asker, pairs_refusal)

    # What it can do

    @classmethod
    def declares(cls, capability: Capability) -> bool:
        """Whether it has a capability, unless its keys take that away."""
        return cls.has_sides if capability is Capability.SIDES else capability in cls.capabilities

    def can(self, capability: Capability) -> bool:
        """Whether it has a capability, with the keys that it was given."""
        return self.declares(capability)

    def require(self, reader: Reader, needs: Collection[Capability], key: str, what: str) -> None:
        """Refuse `what`, which was asked for by `key`, if it needs something that this model cannot do.

        Parameters
        ----------
        reader
            The keys of a batch of cells.
        needs
            The capabilities that are needed.
        key
            The key at which the error points.
        what
            The part that needs them, in words.
        """
        for capability in needs:
            if not self.can(capability):
                reader.fail(
                    key, f"{what} does not combine with {self.in_words()}: it needs {capability.value}"
                )

    def degrees_of_t(self) -> Real | None:
        """The degrees of freedom of the test's t; None if it has no t, or if the sizes do not fix them."""
        return None

    def serves(self, school: School) -> bool:
        """Whether it has that school's evidence: a p-value, or a Bayes factor."""
        return True

    def evidence_needed_by(self, school: School) -> str:
        """In words, what a school that it does not serve would need."""
        raise NotImplementedError

    @property
    def has_estimate(self) -> bool:
        """Whether `estimate` gives numbers."""
        return True

    @property
    def further_outputs(self) -> tuple[str, ...]:
        """The names of the numbers in x whose means are measures."""
        return ()

    def further_output(self, x: Floats, name: str) -> Floats:
        """One of `further_outputs`.

        Parameters
        ----------
        x
            The statistic of each member of the batch.
        name
            Which one.
        """
        raise NotImplementedError

    def has_martingale_sizes(self) -> Flags:
        """Where BF10 is a martingale in large samples alone: whether its level holds from these sizes on."""
        return True

    def spends_as_z(self) -> Flags:
        """Where, in large samples, its p-values from look to look have the joint law of a z test's."""
        return True

    def in_words(self) -> str:
        """The model, and any variant of it that changes what it can do."""
        return f"model `{self.name}`"

    def approximations(self) -> list[str]:
        """Sentences on where the rates of its simulated studies only approximate those of real ones."""
        return []

    def describe_world(self) -> list[str]:
        """Sentences on what it adds to the usual world."""
        return []

    def describe_data(self, x: Floats) -> list[tuple[str, str]]:
        """Labelled lines on one set of data, for `evidence`."""
        return []

    # Its sizes and its theta

    @property
    def support(self) -> tuple[Real, Real]:
        """Where theta can be."""
        return -np.inf, np.inf

    @property
    def bounded_name(self) -> str:
        """What would leave its range if theta left its `support`."""
        return self.theta_name

    @property
    def sizes(self) -> Sequence[Real]:
        """The size of each group."""
        return [self.n]

    @property
    def least_size(self) -> Real:
        """The least size of a group with which there is a test."""
        assert isinstance(self.size_key.domain, Domain)
        return self.size_key.domain.low

    @property
    def least_exact_step(self) -> Real:
        """A step between two looks that adds less than this to `n` is simulated only approximately."""
        return 0.0

    def at(self, n: Real) -> Self:
        """The same study at an interim look."""
        return self.replace(n=n)

    def has_backward_kernel(self) -> Flags:
        """The cells, at their full size, for which `reach` gives exact values with looks."""
        return False

    def reach(self, looks: Looks) -> Reach:
        """The chance of reaching each look, given x there. The model has a member for each row of `looks`.

        Parameters
        ----------
        looks
            Where the studies of some designs go on.
        """
        raise NotImplementedError

    def typical_error(self) -> Real:
        """Roughly the standard error of the estimate under H0."""
        return 1 / np.sqrt(self.n)

    def draw(self, stream: Stream, theta: Distribution, noise: Noise | None, with_theta: bool) -> Draws:
        """By default, one step from no data to the full size."""
        state = self.start(stream, theta, noise)
        steps = np.array(self.sizes, float).reshape(-1, 1)
        x = self.checked_advance(stream.fork("data"), state, steps, noise)
        return Draws(x[..., 0, :], state[THETA])

    def checked_draw(
        self, stream: Stream, theta: Distribution, noise: Noise | None, with_theta: bool
    ) -> Draws:
        """`draw`, with its shape checked, as the kernels that count it check no bounds."""
        draws = self.draw(stream, theta, noise, with_theta)
        self._require_shape("draw", draws.x, "[replicate]", (stream.size,))
        return draws

    def checked_advance(self, stream: Stream, state: Floats, steps: Floats, noise: Noise | None) -> Floats:
        """`advance`, with its shape checked, as the kernels that count it check no bounds."""
        x = self.advance(stream, state, steps, noise)
        self._require_shape("advance", x, "[look, replicate]", (steps.shape[1], stream.size))
        return x

    def checked_estimate(self, x: Floats) -> Floats:
        """`estimate`, for a measure that reads it. A plugin's analysis may have given none."""
        estimate = self.estimate(x)
        if self.can_fail and np.isnan(estimate).any():
            raise InputError(
                f"these `measures` need the analysis of `{self.name}` to return an `estimate`", "measures"
            )
        return estimate

    def _require_shape(self, method: str, x: Floats, axes: str, shape: tuple[int, ...]) -> None:
        shape = shape if self.statistic_rows == 1 else (self.statistic_rows, *shape)
        if np.shape(x) != shape:
            raise InputError(
                f"model `{self.name}`: `{method}` must give x as an array {axes}, here of shape {shape}, "
                f"and not {np.shape(x)}",
                "model",
            )

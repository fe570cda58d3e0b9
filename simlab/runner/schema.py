"""The summary's columns for an experiment, each with its type and its role."""

import pyarrow as pa

from simlab.keys.declaration import Key
from simlab.keys.parameters import Parameter
from simlab.measures import MEASURES
from simlab.measures.base import Measure
from simlab.measures.protocol_measures import FAMILYWISE_ERROR
from simlab.measures.verdict_rates import VERDICT_RATES
from simlab.protocols.rejection import OBSERVED_COLUMNS
from simlab.results.manifest import FAILURES
from simlab.results.roles import Field, Fields, Role, RoleName, exact_column, with_error_field
from simlab.spec.catalogue import catalogue
from simlab.spec.design import REPLICATES, WANTED_MEASURES
from simlab.spec.experiment import Experiment
from simlab.verdicts import SCHOOLS

WIDENING = (pa.int64(), pa.float64(), pa.string())  # each can hold the values of those before it


def column_name(key: str) -> str:
    """The column of a dotted key."""
    return key.replace(".", "_")


def parameter_fields(experiment: Experiment) -> Fields:
    """A column for each key that any cell reads, in the order of the key reference."""
    keys: dict[str, Key] = {}
    types: dict[str, pa.DataType] = {}
    for batch in experiment.batches:
        for name, parameter in batch.parameters.items():
            own_type = _type_of(parameter)
            keys[name] = parameter.key
            types[name] = max(own_type, types.get(name, own_type), key=WIDENING.index)

    roles: dict[str, RoleName] = dict.fromkeys(experiment.swept(), "swept")
    for name in experiment.solved_keys:
        roles[name] = "solved"
    schools, order = _schools_of_keys(experiment), catalogue().top_level
    fields = {}
    for name in sorted(keys, key=lambda name: order.index(keys[name].parent)):
        if name not in (REPLICATES.name, WANTED_MEASURES.name):
            role = roles.get(name, "effort" if keys[name].role == "effort" else "parameter")
            fields[column_name(name)] = Field(
                types[name], Role(role, key=name, schools=schools.get(name, ()))
            )
    return fields


def measure_names(experiment: Experiment) -> list[str]:
    """The measures that some cell has, in the order of their columns."""
    present = {measure.name for batch in experiment.batches for measure in batch.design.measures}
    return [name for name in _known_measures(experiment) if name in present]


def _known_measures(experiment: Experiment) -> dict[str, Measure]:
    """simlab's own measures, and then those that the cells' plugins add."""
    measures = (measure for batch in experiment.batches for measure in batch.design.measures)
    return MEASURES | {measure.name: measure for measure in measures if measure.name not in MEASURES}


def summary_fields(experiment: Experiment, parameters: Fields, of_solver: Fields) -> Fields:
    """All the summary's columns: the ids, the parameters, a solver's, the effort and the measures."""
    designs = [batch.design for batch in experiment.batches]
    fields = dict.fromkeys(["cell", "stream"], Field(pa.string(), Role("id"))) | parameters | of_solver
    effort: RoleName = "swept" if REPLICATES.name in experiment.swept() else "effort"
    fields[REPLICATES.column] = Field(pa.int64(), Role(effort, key=REPLICATES.name))
    if any(design.world.model.can_fail for design in designs):
        fields[FAILURES] = Field(pa.int64(), Role("failures"))
    if not all(design.protocol.reaches_verdicts for design in designs):
        count, *numbers = OBSERVED_COLUMNS
        fields[count] = Field(pa.int64(), Role("observed"))
        fields |= dict.fromkeys(numbers, Field(pa.float64(), Role("observed")))
    # Where a school takes no part, its columns are there, and null.
    present = {
        measure.name for design in designs for measure in (*design.protocol.measures, *design.measures)
    }
    for measure in _known_measures(experiment).values():
        if measure.name in present:
            fields |= _measure_fields(measure)
    return fields


def _type_of(parameter: Parameter) -> pa.DataType:
    if isinstance(parameter.value, str | tuple):
        return pa.string()
    return pa.int64() if parameter.key.is_whole else pa.float64()


def _schools_of_keys(experiment: Experiment) -> dict[str, tuple[str, ...]]:
    """For each key of a chosen rule, the schools whose rules declare it."""
    schools: dict[str, set[str]] = {}
    for batch in experiment.batches:
        for school in SCHOOLS:
            for key in batch.design.rules.of(school).keys:
                schools.setdefault(key.name, set()).add(school)
    return {name: tuple(sorted(own)) for name, own in schools.items()}


def _measure_fields(measure: Measure) -> Fields:
    """The columns of a measure's estimate, standard error and exact value."""
    role = Role(
        "estimate",
        label=measure.label,
        schools=tuple(sorted(measure.schools)),
        is_rate=measure.is_rate,
        is_standard=measure in VERDICT_RATES,
        is_familywise=measure is FAMILYWISE_ERROR,
    )
    exact = Field(pa.float64(), Role("exact", of=measure.name))
    return with_error_field(measure.name, role) | {exact_column(measure.name): exact}

"""The measures: what each one counts, and how its estimate and standard error follow."""

from simlab.measures import further, protocol_measures, verdict_rates
from simlab.measures.base import Measure
from simlab.measures.output_means import OutputMean, output_in

# Those that an experiment asks for with `measures`.
FURTHER_MEASURES: dict[str, Measure] = {
    measure.name: measure
    for measure in (
        further.WrongSignRate(),
        further.FalseShipRate(),
        further.BayesFalseShipRate(),
        further.MissedWinRate(),
        further.BayesMissedWinRate(),
        further.MeanGain(),
        further.BayesMeanGain(),
        further.Exaggeration(),
        further.ReplicationRate(),
        further.PriorConflictRate(),
    )
}

# Every measure, in the order of the summary's columns.
MEASURES: dict[str, Measure] = {
    measure.name: measure
    for measure in (
        *verdict_rates.VERDICT_RATES,
        *protocol_measures.MEAN_SIZES,
        protocol_measures.MEAN_SIZE,
        protocol_measures.FAMILYWISE_ERROR,
        *FURTHER_MEASURES.values(),
        protocol_measures.SAMPLED_POSTERIOR,
    )
}


def find_measure(name: str) -> Measure | None:
    """The measure of this name, which may be the mean of a plugin's number; None if no cell could have it."""
    if name in MEASURES:
        return MEASURES[name]
    output = output_in(name)
    return OutputMean(output, truth=int(name[-1])) if output else None

"""P(H0 given data) by rejection sampling, for `evidence` with `replicates`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simlab.analysis.judgement import SELECTION_KEYS, Judgement
from simlab.analysis.keywords import data_names
from simlab.errors import InputError
from simlab.keys.reader import Reader
from simlab.keys.settings import Value
from simlab.measures.protocol_measures import SAMPLED_POSTERIOR
from simlab.models.observation import WINDOW
from simlab.parts import Capability
from simlab.protocols.rejection import RejectionSampling
from simlab.spec.cells import CellBatch
from simlab.spec.design import REPLICATES


class SampledPosterior(NamedTuple):
    """P(H0 given data) by rejection sampling. The estimate and its error are None if no draw was kept."""

    window: float
    replicates: int
    accepted: int
    estimate: float | None
    error: float | None
    exact: float | None  # within the same window, where that is known


def sample_posterior(
    judgement: Judgement, is_one_set: bool, options: Mapping[str, Value]
) -> SampledPosterior:
    """Rejection sampling, on the same data as a cell with `observed`."""
    from simlab.evaluation.evaluate import evaluate  # it imports Numba

    needs = [Capability.REJECTION_SAMPLING]
    judgement.chosen.analyst.model.require(Reader(judgement.settings), needs, REPLICATES.name, "`replicates`")
    if not is_one_set or any(map(np.ndim, options.values())):
        raise InputError(
            "`replicates` takes one set of data; for many, sweep `observed` in an experiment", REPLICATES.name
        )
    if not judgement.chosen.analyst.has_prior:
        raise InputError(
            "`replicates` samples the posterior, so it needs a `prior` and a Bayesian rule", REPLICATES.name
        )
    values = {
        f"{RejectionSampling.name}.{name}" if name in data_names() else name: value
        for name, value in judgement.settings.values.items()
        if all(name != key.name for key in SELECTION_KEYS)  # they leave the posterior as it is
    }
    cells = CellBatch.read(replace(judgement.settings, values={**values, **options}))
    evaluation = evaluate(cells)
    (estimate,), (error,) = evaluation.estimate(SAMPLED_POSTERIOR)
    exact = evaluation.exact_value(SAMPLED_POSTERIOR)
    is_known = not np.isnan(estimate)
    return SampledPosterior(
        window=np.ravel(cells.parameters[WINDOW.name].value).item(),
        replicates=evaluation.drawn.item(),
        accepted=int(evaluation.sample.total(*SAMPLED_POSTERIOR.accumulators).sum()),
        estimate=float(estimate) if is_known else None,
        error=float(error) if is_known else None,
        exact=None if exact is None or np.isnan(exact[0]) else float(exact[0]),
    )

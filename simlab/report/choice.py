"""Which figures a run gets, from what it swept."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from matplotlib.axes import Axes

from simlab.report import cell_plots, sweep_plots
from simlab.report.sweep import Sweep
from simlab.results.overview import goal_measures, headline_measures
from simlab.results.reading import Results

BANDS = "Points are simulated, within two standard errors. Solid lines and dashes are exact."


class Chosen(NamedTuple):
    name: str
    caption: str
    draw: Callable[..., Axes]  # takes `ax`


def _heat_axes(sweep: Sweep, x: str) -> list[str]:
    others = [name for name in sweep.dimensions if name not in (x, "seed")]
    usual = [name for name in others if name == "lambda" or name.startswith("effect")]
    return (usual or [name for name in others if sweep.is_numeric(name)][:1])[:2]


def figures(results: Results) -> Iterator[Chosen]:
    details, sweep = results.details, Sweep(results)
    x = sweep.main_axis()

    def known(measure: str) -> bool:
        return measure in details.measures and bool(
            sweep.table[[measure, measure + "_exact"]].notna().any(axis=None)
        )

    if x is None:
        yield Chosen(
            "measures", "The main rates, with two standard errors.", partial(sweep_plots.measures, results)
        )
    else:
        if details.solved and sweep.table[details.solved].notna().any():
            yield Chosen(
                "thresholds",
                f"The {details.solved} that meets the goal.",
                partial(sweep_plots.thresholds, results),
            )
        usual = ["type1_error", "power", "false_discovery_rate", "bayes_power"]
        usual.insert(0 if known("null_given_lindley") else len(usual), "lindley_rate")  # last if never seen
        for measure in filter(
            known, dict.fromkeys([*goal_measures(details), *usual, *headline_measures(details)])
        ):
            if measure != "null_given_lindley":
                yield Chosen(measure, BANDS, partial(sweep_plots.rates, results, measure))
        if known("null_given_lindley"):
            caption = "Who was right when the frequentist rejected and the Bayesian accepted."
            yield Chosen("who_was_right", caption, partial(sweep_plots.who_was_right, results))
        for y in _heat_axes(sweep, x) if known("disagreement_rate") else ():
            draw = partial(sweep_plots.heatmap, results, "disagreement_rate", x.strip(), y.strip())
            yield Chosen(
                f"disagreement_by_{y.strip()}",
                "How often the schools disagree; exact where that is known.",
                draw,
            )

    cell = sweep.one_cell(None)[0]["cell"]
    if not results.of_cell("pvalues", cell).empty:
        caption = "In bins of 0.01, under each truth."
        yield Chosen("pvalues", caption, partial(cell_plots.pvalues, results, cell))
        caption = "The share of true nulls among studies with about this p."
        yield Chosen("posterior_against_p", caption, partial(cell_plots.posterior_against_p, results, cell))
    if "stop_on" in sweep.table:
        cell = Sweep(results, {"stop_on": sweep.table.stop_on.dropna().iloc[-1]}).one_cell(None)[0]["cell"]
        yield Chosen(
            "stopping",
            "The verdicts are those of the rule that stops the study.",
            partial(cell_plots.stopping, results, cell),
        )

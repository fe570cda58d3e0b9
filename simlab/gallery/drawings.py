"""One function for each figure. Each is given its experiments' results, in order."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simlab import plot
from simlab.gallery.numbers import of_figure, reproduce
from simlab.report.curves import exact_curve
from simlab.report.style import COLOURS, MARKERS, add_grid, finish, new_figure, set_title
from simlab.results.reading import Results

WIDE = (10.0, 4.2)


def panels(
    count: tuple[int, int], size: tuple[float, float] = WIDE, sharey: bool = False
) -> tuple[Figure, list[Axes]]:
    """A figure with so many rows and columns, and its axes row by row."""
    figure = new_figure(size)
    return figure, list(figure.subplots(*count, sharey=sharey, squeeze=False).flat)


def draw_exact(
    ax: Axes, results: Results, rows: pd.DataFrame, x: str, column: str, colour: str, label: str | None = None
) -> None:
    """Draw the curve of an exact column, or else join its stored values with dashes."""
    if curve := exact_curve(results, rows, x, column, ax.get_xscale() == "log"):
        ax.plot(*curve, color=colour, label=label)
    else:
        ax.plot(rows[x], rows[column], "--", color=colour, label=label)


def points_and_curve(
    ax: Axes,
    results: Results,
    rows: pd.DataFrame,
    x: str,
    number: int,
    label: str,
    simulated: str = "sampled_posterior_null",
    exact: str = "posterior_null",
) -> None:
    """Draw a simulated column with two standard errors, over the curve of an exact one."""
    draw_exact(ax, results, rows, x, exact, COLOURS[number])
    errors, marker = 2 * rows[simulated + "_mcse"], MARKERS[number]
    ax.errorbar(
        rows[x], rows[simulated], errors, fmt=marker, color=COLOURS[number], markersize=4.5, label=label
    )
    add_grid(ax)


def reword(ax: Axes, xlabel: str, title: str, legend: Sequence[str] = ()) -> None:
    """Put plain words in the place of the names of keys. `legend` has a text for each entry, in order."""
    if legend:
        for handle, text in zip(ax.get_legend_handles_labels()[0], legend, strict=True):
            handle.set_label(text)
    finish(ax, xlabel, ax.get_ylabel(), title)


def printed_marks(ax: Axes, name: str, results: Results, x: str) -> None:
    """Circle the values that the source of the figure `name` printed."""
    known = [number for number in of_figure(name) if number["printed"]]
    places = [results.summary.query(number["where"])[x].iloc[0] for number in known]
    values = [float(number["printed"]) for number in known]
    ax.plot(
        places, values, "o", color="black", markersize=10, fillstyle="none", label="printed in the source"
    )


def rolke_histograms(pvalues: Results) -> Figure:
    figure, axes = panels((2, 2), (10.0, 7.0))
    for ax, row in zip(axes, pvalues.summary.itertuples(), strict=False):
        plot.pvalues(pvalues, row.cell, truths=("H1",), ax=ax)
        title = f"One-sided p-values of one N({row.effect:g}, 1) draw"
        if ax.get_yscale() == "log":
            ax.set_ylabel("density, on a log scale")
        reword(ax, "p-value", title, ["simulated", "exact"])
    return figure


def rolke_densities(pvalues: Results) -> Figure:
    figure, (ax,) = panels((1, 1), (6.5, 4.4))
    for number, row in enumerate(pvalues.summary.query("effect >= 1").itertuples()):
        bins = pvalues.of_cell("pvalues", row.cell).query("truth == 'H1' and p_low >= 0.01")
        middle, unit = (bins.p_low + bins.p_high) / 2, 0.5 * (bins.p_high - bins.p_low)
        ax.plot(middle, bins.probability_exact / unit, color=COLOURS[number])
        ax.plot(
            middle,
            bins.probability / unit,
            MARKERS[number],
            color=COLOURS[number],
            markersize=4,
            markevery=3,
            label=f"mean {row.effect:g}",
        )
    ax.set_xlim(0, 1)
    finish(ax, "p-value", "density", "The density of the one-sided p-value, above p = 0.01")
    return figure


def rolke_posteriors(rejection: Results, spread: Results) -> Figure:
    figure, axes = panels((1, 3), (10.0, 3.8), sharey=True)
    for ax, number in zip(axes, of_figure("rolke-posteriors"), strict=False):
        rows = spread.summary.query(number["where"])
        ax.hist(
            rows.sampled_posterior_null, 18, color=COLOURS[5], label=f"{len(rows)} runs of a million draws"
        )
        ax.axvline(reproduce(number, rejection)[2], color=COLOURS[1], label="exact")
        ax.axvline(float(number["printed"]), color="black", linestyle="--", label="printed in the source")
        finish(ax, "estimate of P(H0 | data)", "runs", number["label"].partition(", ")[2], legend_columns=1)
    return figure


def lindley_curve(curve: Results) -> Figure:
    figure, axes = panels((1, 2), sharey=True)
    for number, (ax, key) in enumerate(zip(axes, ("observed_statistic", "observed_mean"), strict=True)):
        rows = curve.summary.dropna(subset=key)
        ax.set(xscale="log", ylim=(-0.03, 1.03))
        points_and_curve(ax, curve, rows, "n", 0, "P(H0 | data): simulated and exact")
        draw_exact(ax, curve, rows, "n", "p_value", COLOURS[1], "p-value")
        titles = "At a fixed z of {:g}, H0 becomes certain", "At a fixed mean of {:g}, both schools reject"
        finish(ax, "n", "probability", titles[number].format(rows[key].iloc[0]))
    return figure


def regression_priors(results: Results) -> Figure:
    figure, (ax,) = panels((1, 1), (7.0, 4.4))
    ax.set(xscale="log", ylim=(-0.03, 1.03))
    for number, (family, rows) in enumerate(results.summary.groupby("prior_family", sort=False)):
        points_and_curve(ax, results, rows, "n", number, str(family))
    ax.plot(rows.n, rows.p_value, "--", color="grey", label="p-value")
    finish(ax, "n", "P(H0 | data)", "At a fixed p, jzs and g turn to H0, and hyper-g does not")
    return figure


def examples(results: Results) -> Figure:
    figure, (ax,) = panels((1, 1), (8.0, 4.4))
    names = [
        "Coin flips",
        "Coin flips, point alternative",
        "ESP trials",
        "Collisions",
        "One letter",
        "Two letters",
        "New textbook",
    ]
    rows, places = results.summary, -np.arange(len(names))
    ax.hlines(places, rows.p_value, rows.posterior_null, color="lightgrey")
    ax.plot(rows.p_value, places, "s", color=COLOURS[1], label="p-value")
    ax.plot(rows.posterior_null, places, "|", color=COLOURS[0], markersize=16, label="P(H0 | data), exact")
    errors = 2 * rows.sampled_posterior_null_mcse
    ax.errorbar(
        rows.sampled_posterior_null,
        places,
        xerr=errors,
        fmt="o",
        color=COLOURS[0],
        markersize=4,
        label="simulated",
    )
    ax.set_yticks(places, names)
    ax.set_xscale("log")
    finish(ax, "probability", "example", "Small p-values beside large posteriors", legend_columns=3)
    return figure


def margin(remedy: Results, level: Results) -> Figure:
    figure, (left, right) = panels((1, 2), (11.0, 4.6))
    plot.rates(remedy, "lindley_rate", ax=left)
    rules = ["both test a sharp null", "both allow a margin (overlap)", "both allow a margin (TOST)"]
    reword(left, "n", "The paradox needs a sharp null", rules)
    right.set(xscale="log", yscale="log", ylim=(1e-30, 10))
    for number, (width, rows) in enumerate(level.summary.groupby("margin")):
        draw_exact(right, level, rows, "n", "type1_error_exact", COLOURS[number], f"margin {width:g}")
    add_grid(right)
    finish(
        right,
        "n, the number of flips",
        "P(reject | the coin is fair)",
        "The level that a margin around a fair coin implies",
    )
    return figure


def assumptions(noise: Results, replication: Results) -> Figure:
    figure, (left, right) = panels((1, 2))
    plot.rates(noise, "type1_error", "noise_rho", ax=left)
    left.axhline(noise.summary.alpha[0], color="grey", linestyle="--", linewidth=1, label="alpha")
    legend = [*(f"p divided by {share:g}" for share in noise.summary.validity.unique()), "the level aimed at"]
    reword(
        left,
        "correlation of neighbours, in a fifth of the studies",
        "Dividing p does not restore the level",
        legend,
    )
    plot.rates(replication, "replication_rate", ax=right)
    set_title(right, "Significant results often fail to replicate")
    return figure


def selection(results: Results) -> Figure:
    figure, (left, right) = panels((1, 2))
    plot.rates(results, "familywise_error", "best_of", where={"lambda": 1}, ax=left)
    tried = "studies run, of which the best is reported"
    reword(left, tried, "Every null is true, and alpha is 0.01", ["no correction", "Sidak's correction"])
    plot.rates(results, "bayes_false_discovery_rate", "best_of", where={"lambda": 0.9}, ax=right)
    reword(right, tried, "With the right prior, the Bayesian is not misled")
    return figure


def conflict(results: Results, _cases: Results) -> Figure:
    figure, (ax,) = panels((1, 1), (6.5, 4.4))
    plot.rates(results, "prior_conflict_rate", "effect", ax=ax)
    legend = [f"prior scale {scale:g}" for scale in results.summary.prior_scale.unique()]
    reword(ax, "true effect", "A narrow prior is contradicted by large effects", legend)
    return figure


def berger_sellke(results: Results) -> Figure:
    figure, (ax,) = panels((1, 1), (6.5, 4.6))
    ax.set(xscale="log", ylim=(0, 1))
    for number, (p, rows) in enumerate(results.summary.groupby("observed_p", sort=False)):
        points_and_curve(ax, results, rows, "n", number, f"p = {p:g}")
    printed_marks(ax, "berger-sellke", results, "n")
    finish(
        ax, "n", "P(H0 | data)", "The posterior of H0 at a given p, with a N(0, 1) prior", legend_columns=5
    )
    return figure


def sellke(results: Results) -> Figure:
    figure, (ax,) = panels((1, 1), (6.5, 4.4))
    for number, (key, label) in enumerate(
        (("prior_scale", "normal, by its sd"), ("prior_high", "uniform, by its half-width"))
    ):
        points_and_curve(
            ax,
            results,
            results.summary.dropna(subset=key),
            key,
            number,
            label,
            exact="sampled_posterior_null_exact",
        )
    ax.set_ylim(0, 0.6)
    finish(
        ax,
        "spread of the effects, in standard errors",
        "share of true nulls",
        "Among studies with p between 0.049 and 0.05",
    )
    return figure


def colquhoun(results: Results, _tree: Results) -> Figure:
    figure, axes = panels((1, 2), sharey=True)
    for ax, row in zip(axes, results.summary.query("alpha == 0.05").to_dict("records"), strict=True):
        plot.posterior_against_p(results, row["cell"], ax=ax)
        set_title(
            ax, f"False positive risk: {row['n']} a group, d = {row['effect']:g}, P(H0) = {row['lambda']:g}"
        )
    return figure


def armitage(results: Results) -> Figure:
    figure, (ax,) = panels((1, 1), (6.5, 4.4))
    plot.rates(results, "type1_error", label="simulated", ax=ax)
    printed_marks(ax, "armitage", results, "looks_count")
    finish(
        ax,
        "number of looks at the data",
        "P(reject at some look | H0)",
        "Repeated z tests at a level of 0.05",
    )
    return figure


def sequential_bayes(results: Results) -> Figure:
    figure, (ax,) = panels((1, 1), (6.5, 4.6))
    plot.stopping(results, results.summary.cell.iloc[-1], ax=ax)
    set_title(ax, "Stopping at a Bayes factor of 10 either way; H1 has d = 0.5")
    return figure

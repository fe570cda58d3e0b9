"""The commands that take users' data."""

import json
import math
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from simlab.cli.plot_file import choose_plot_file, save_plot
from simlab.paths import user_path

# Numbers arrive as text, so that they are read as an experiment file's are: 1e6, 1_000, 5%.
Text = str | None
AsJson = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]
Decimal = Annotated[Text, Option(metavar="MARK", help="The file's decimal mark, if it is ambiguous.")]


def _option(text: str, *names: str, metavar: str = "X") -> Any:
    return Option(*names, metavar=metavar, help=text)


def print_json(value: Any) -> None:
    """JSON has no NaN or infinity; they become null."""

    def finite(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: finite(part) for key, part in item.items()}
        if isinstance(item, list | tuple):
            return [finite(part) for part in item]
        return None if isinstance(item, float) and not math.isfinite(item) else item

    print(json.dumps(finite(value), indent=2))


def evidence(
    context: Context,
    model: Annotated[
        str, Argument(help="z, t, two-sample-t, correlation, binomial, two-proportions or poisson.")
    ],
    n: Annotated[Text, _option("The sample size; of the first group, if there are two.", "--n")] = None,
    n2: Annotated[Text, _option("The size of the second group. [default: n]")] = None,
    mean: Annotated[Text, _option("The sample mean.")] = None,
    sd: Annotated[Text, _option("The sample sd.")] = None,
    mean2: Annotated[Text, _option("The second group's mean.")] = None,
    sd2: Annotated[Text, _option("The second group's sd.")] = None,
    statistic: Annotated[Text, _option("z or t, in place of means.")] = None,
    p: Annotated[Text, _option("The p-value, in place of means.", "--p")] = None,
    r: Annotated[Text, _option("Pearson's r.", "--r")] = None,
    successes: Annotated[Text, _option("Successes; of the control, in an A/B test.")] = None,
    successes2: Annotated[Text, _option("Successes of the treated group.")] = None,
    count: Annotated[Text, _option("The Poisson count.")] = None,
    data: Annotated[
        Path | None, Option(metavar="FILE.csv", parser=user_path, help="Raw data, in place of summaries.")
    ] = None,
    columns: Annotated[
        list[str] | None, _option("A column of the file to use.", "--column", metavar="NAME")
    ] = None,
    group: Annotated[Text, _option("The column that names the two groups.", metavar="NAME")] = None,
    control: Annotated[Text, _option("The control group of an A/B test.", metavar="NAME")] = None,
    paired: Annotated[bool, Option("--paired", help="Test the differences of two columns.")] = False,
    decimal: Decimal = None,
    theta0: Annotated[Text, _option("The null value.")] = None,
    sigma: Annotated[Text, _option("The known sd of the z test. [default: 1]")] = None,
    test: Annotated[Text, _option("For binomial: exact or normal.", metavar="WORD")] = None,
    alternative: Annotated[Text, _option("two-sided, greater or less.", metavar="WORD")] = None,
    lambda_: Annotated[
        Text, _option("P(H0) before the data. [default: 0.5]", "--lambda", "--assumed-lambda")
    ] = None,
    prior_family: Annotated[
        Text, _option("The prior under H1.", "--prior-family", "--prior", metavar="WORD")
    ] = None,
    prior_loc: Annotated[Text, _option("Its centre. [default: the null value]")] = None,
    prior_scale: Annotated[Text, _option("Its scale; never a variance.")] = None,
    prior_df: Annotated[Text, _option("Its degrees of freedom.")] = None,
    prior_low: Annotated[Text, _option("Its lower end.")] = None,
    prior_high: Annotated[Text, _option("Its upper end.")] = None,
    prior_a: Annotated[Text, _option("The first shape of a beta, or the shape of a gamma.")] = None,
    prior_b: Annotated[Text, _option("The second shape of a beta, or the rate of a gamma.")] = None,
    frequentist: Annotated[Text, _option("p, overlap or tost.", metavar="RULE")] = None,
    bayesian: Annotated[
        Text, _option("posterior, bayes-factor, interval, rope or directional.", metavar="RULE")
    ] = None,
    alpha: Annotated[Text, _option("The level. [default: 0.05]")] = None,
    alpha_sigma: Annotated[Text, _option("The level, in standard deviations.")] = None,
    posterior_threshold: Annotated[Text, _option("Reject at P(H0 | data) up to this. [default: 0.5]")] = None,
    bf_threshold: Annotated[Text, _option("Reject from this BF10. [default: 3]")] = None,
    bf01_threshold: Annotated[Text, _option("Accept from this BF01. [default: the same]")] = None,
    margin: Annotated[Text, _option("The half-width of no effect.")] = None,
    margin_relative: Annotated[Text, _option("The same, as a share of theta0.")] = None,
    validity: Annotated[Text, _option("The probability that the assumptions hold.")] = None,
    replicates: Annotated[Text, _option("Also estimate the posterior by rejection sampling.")] = None,
    window: Annotated[Text, _option("Keep draws this near the data.")] = None,
    seed: Annotated[Text, _option("The seed of those draws.")] = None,
    as_json: AsJson = False,
    plot: Annotated[
        bool, Option("--plot", help="Draw the posterior across lambda and the prior's scale.")
    ] = False,
    plot_file: Annotated[
        Path | None,
        Option(
            metavar="FILE", parser=user_path, help="Draw it in this PNG, PDF or SVG. [default: evidence.png]"
        ),
    ] = None,
) -> None:
    """Judge your own data by both schools, from summaries or a CSV file."""
    from simlab.analysis.inputs import evidence as judge

    plot_path = choose_plot_file(plot_file) if plot or plot_file else None
    given = {key: value for key, value in context.params.items() if value is not None}
    found = judge(
        **{key: value for key, value in given.items() if key not in ("as_json", "plot", "plot_file")}
    )
    print_json(found.to_dict()) if as_json else print(found)
    if plot_path:
        save_plot(found, plot_path)


def fit(
    file: Annotated[
        Path, Argument(metavar="PAST.csv", parser=user_path, help="One row for each past experiment.")
    ],
    estimate: Annotated[Text, _option("The column of estimates.", metavar="NAME")] = None,
    standard_error: Annotated[Text, _option("The column of standard errors.", "--se", metavar="NAME")] = None,
    family: Annotated[
        str, _option("Of the effects: normal, student-t or cauchy.", metavar="WORD")
    ] = "normal",
    centred: Annotated[bool, Option("--centred", help="Fix the centre of the effects at 0.")] = False,
    decimal: Decimal = None,
    as_json: AsJson = False,
) -> None:
    """Fit lambda and the distribution of effects to past experiments."""
    from simlab.analysis.fit import fit as fit_history

    found = fit_history(
        file, standard_error, estimate=estimate, family=family, centred=centred, decimal=decimal
    )
    print_json(found.to_dict()) if as_json else print(found)

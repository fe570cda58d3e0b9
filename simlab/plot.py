"""The report's figures, for Python. Each takes `ax`, or makes axes of its own, and returns them."""

from simlab.report.cell_plots import evidence, measures, posterior_against_p, pvalues, stopping
from simlab.report.comparison_plot import comparison
from simlab.report.evidence_file import save_evidence
from simlab.report.evidence_plots import bayes_factor_across_scales, prior_and_posterior
from simlab.report.sweep_plots import heatmap, rates, thresholds, who_was_right
from simlab.report.table_plot import p_against_bayes_factor

__all__ = [
    "bayes_factor_across_scales",
    "comparison",
    "evidence",
    "heatmap",
    "measures",
    "p_against_bayes_factor",
    "posterior_against_p",
    "prior_and_posterior",
    "pvalues",
    "rates",
    "save_evidence",
    "stopping",
    "thresholds",
    "who_was_right",
]

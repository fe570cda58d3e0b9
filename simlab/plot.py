"""The report's figures, for Python. Each takes `ax`, or makes axes of its own, and returns them."""

from simlab.report.cell_plots import evidence, measures, posterior_against_p, pvalues, stopping
from simlab.report.evidence_file import save_evidence
from simlab.report.sweep_plots import heatmap, rates, thresholds, who_was_right

__all__ = [
    "evidence",
    "heatmap",
    "measures",
    "posterior_against_p",
    "pvalues",
    "rates",
    "save_evidence",
    "stopping",
    "thresholds",
    "who_was_right",
]

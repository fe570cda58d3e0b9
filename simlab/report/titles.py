"""Measures in words: as the title of a figure, and as a noun in a sentence."""

from simlab.results.findings import WORDS
from simlab.results.manifest import Manifest

QUESTIONS = {
    "type1_error": "How often is a true H0 rejected?",
    "power": "How often is a real effect found?",
    "false_discovery_rate": "How many of the rejections are false?",
    "bayes_type1_error": "How often does the Bayesian reject a true H0?",
    "bayes_power": "How often does the Bayesian find a real effect?",
    "bayes_false_discovery_rate": "How many of the Bayesian's rejections are false?",
    "lindley_rate": "How often does the frequentist reject H0 while the Bayesian accepts it?",
    "mismatch_rate": "How often does only one school reject?",
    "false_ship_rate": "How many of the shipped changes bring no gain?",
    "missed_win_rate": "How many of the real gains are missed?",
    "mean_gain": "How much is gained, on average?",
    "mean_n": "How large is a study, on average?",
    "mean_n_h0": "How large is a study on average, if H0 is true?",
    "mean_n_h1": "How large is a study on average, if the effect is real?",
    "sampled_posterior_null": "How often is H0 true among studies that match the data?",
}


def in_words(manifest: Manifest, measure: str) -> str:
    """A measure as a sentence names it."""
    return WORDS.get(measure, manifest.label(measure))


def question(manifest: Manifest, measure: str) -> str:
    """The title of a measure's figure."""
    return QUESTIONS.get(measure, f"How large is {in_words(manifest, measure)}?")

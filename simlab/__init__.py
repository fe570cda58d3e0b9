"""simlab: when p-values and Bayes factors disagree, who is right, and which threshold to use."""

from importlib import import_module
from typing import TYPE_CHECKING

from simlab.version import __version__ as __version__

# Names are imported on first use, so that `simlab --help` does not wait for NumPy.
_HOMES = {
    "run": "api",
    "calibrate": "api",
    "check": "api",
    "replay": "api",
    "prepare": "api",
    "PreparedExperiment": "api",
    "evidence": "analysis.inputs",
    "evidence_keys": "analysis.keywords",
    "Evidence": "analysis.evidence",
    "evidence_table": "analysis.table_inputs",
    "evidence_grid": "analysis.table_inputs",
    "EvidenceTable": "analysis.table",
    "RunningStudy": "analysis.running_table",
    "fit": "analysis.fit",
    "Fit": "analysis.fit",
    "load": "results.reading",
    "Results": "results.reading",
    "register": "registration",
    "load_plugin": "registration",
    "registered_parts": "registration",
    "Model": "models.base",
    "ScalarModel": "models.scalar",
    "Rule": "rules.base",
    "Condition": "rules.base",
    "Key": "keys.declaration",
    "Domain": "keys.declaration",
    "Choices": "keys.declaration",
    "Capability": "parts",
    "DataShape": "data.shape",
    "Sample": "data.sample",
    "Distribution": "distributions.base",
    "Normal": "distributions.families",
    "Beta": "distributions.families",
    "Gamma": "distributions.families",
    "running_totals": "models.generator",
    "Caution": "errors",
    "write_report": "report.page",
    "explore": "explorer.writing",
    "write_figures": "gallery.build",
    "InputError": "errors",
    "SimlabError": "errors",
}
__all__ = [*_HOMES, "plot"]

if TYPE_CHECKING:
    from simlab import plot as plot
    from simlab.analysis.evidence import Evidence as Evidence
    from simlab.analysis.fit import Fit as Fit
    from simlab.analysis.fit import fit as fit
    from simlab.analysis.inputs import evidence as evidence
    from simlab.analysis.keywords import evidence_keys as evidence_keys
    from simlab.analysis.running_table import RunningStudy as RunningStudy
    from simlab.analysis.table import EvidenceTable as EvidenceTable
    from simlab.analysis.table_inputs import evidence_grid as evidence_grid
    from simlab.analysis.table_inputs import evidence_table as evidence_table
    from simlab.api import PreparedExperiment as PreparedExperiment
    from simlab.api import calibrate as calibrate
    from simlab.api import check as check
    from simlab.api import prepare as prepare
    from simlab.api import replay as replay
    from simlab.api import run as run
    from simlab.data.sample import Sample as Sample
    from simlab.data.shape import DataShape as DataShape
    from simlab.distributions.base import Distribution as Distribution
    from simlab.distributions.families import Beta as Beta
    from simlab.distributions.families import Gamma as Gamma
    from simlab.distributions.families import Normal as Normal
    from simlab.errors import Caution as Caution
    from simlab.errors import InputError as InputError
    from simlab.errors import SimlabError as SimlabError
    from simlab.explorer.writing import explore as explore
    from simlab.gallery.build import write_figures as write_figures
    from simlab.keys.declaration import Choices as Choices
    from simlab.keys.declaration import Domain as Domain
    from simlab.keys.declaration import Key as Key
    from simlab.models.base import Model as Model
    from simlab.models.generator import running_totals as running_totals
    from simlab.models.scalar import ScalarModel as ScalarModel
    from simlab.parts import Capability as Capability
    from simlab.registration import load_plugin as load_plugin
    from simlab.registration import register as register
    from simlab.registration import registered_parts as registered_parts
    from simlab.report.page import write_report as write_report
    from simlab.results.reading import Results as Results
    from simlab.results.reading import load as load
    from simlab.rules.base import Condition as Condition
    from simlab.rules.base import Rule as Rule


def __getattr__(name: str) -> object:
    if name == "plot":
        return import_module("simlab.plot")
    if name not in _HOMES:
        raise AttributeError(f"module 'simlab' has no attribute {name!r}")
    return getattr(import_module(f"simlab.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

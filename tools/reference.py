"""Writes the tables of docs/keys.md from what the parts declare, and docs/python.md from the docstrings."""

from pathlib import Path

from simlab.keys.declaration import Choices
from simlab.measures import FURTHER_MEASURES
from simlab.models import MODELS
from simlab.models.plugin.model import PluginModel
from simlab.parts import Capability
from simlab.protocols.rejection import RejectionSampling
from simlab.rules import RULES
from simlab.spec.catalogue import catalogue
from simlab.spec.design import STUDY_PROTOCOLS
from tools.docstrings import public_api
from tools.markdown import filled, table

PAGE = Path(__file__).parent.parent / "docs" / "keys.md"
PYTHON_PAGE = PAGE.with_name("python.md")


def quoted(names):
    return ", ".join(f"`{name}`" for name in names)


def default(key):
    if key.default_text or key.default is None:
        return key.default_text
    return f"`{key.default}`" if isinstance(key.default, str) else f"{key.default:g}".replace("e+0", "e")


def meaning(key):
    options = key.domain.options if isinstance(key.domain, Choices) else None
    is_listed = options and len(options) < 10 and not all(f"`{word}`" in key.help for word in options)
    return f"{key.help}: {quoted(options)}" if is_listed else key.help


def keys_of(*sections):
    keys = dict.fromkeys(key for key, section, _ in catalogue().declarations if section in sections)
    return table(
        ["key", "meaning", "default"], [[f"`{key.name}`", meaning(key), default(key)] for key in keys]
    )


def models():
    rows = [
        [
            f"`{name}`",
            ", ".join(filter(None, (model.theta_name, model.theta_order))),
            "; ".join(
                f"`{key.name}`, {key.help}" + (f" ({default(key)})" if default(key) else "")
                for key in model.keys
            ),
            quoted(key.name for key in model.data_keys),
        ]
        for name, model in MODELS.items()
    ]
    return table(["`model`", "theta", "its own keys (and defaults)", "its `observed` data"], rows)


def rules():
    rows = [[f"`{name}`", rule.school, rule.describe(lambda key: f"`{key}`")] for name, rule in RULES.items()]
    return table(["rule", "school", "it"], rows)


def features():
    """Each row of the table of what combines, with what it needs of a model."""
    yield "exact values", {Capability.EXACT_LAW}
    yield from ((f"`{name}`", rule.needs) for name, rule in RULES.items())
    yield from ((f"`{protocol.name}`", protocol.needs) for protocol in (*STUDY_PROTOCOLS, RejectionSampling))
    yield "`noise`", {Capability.NOISE}
    yield from ((f"`{name}`", measure.needs) for name, measure in FURTHER_MEASURES.items())


def combinations():
    abilities = {f"`{name}`": model.declares for name, model in MODELS.items()}
    abilities["with a beta prior"] = MODELS["two-proportions"](n=1.0, n2=1.0, beta_prior=True).can
    abilities["a plugin"] = PluginModel.declares
    rows = [
        [name, *("yes" if all(map(can, needs)) else "no" for can in abilities.values())]
        for name, needs in features()
    ]
    return table(["", *abilities], [row for row in rows if "no" in row])


def page():
    """The page, with its tables brought up to date."""
    tables = {
        "models": models(),
        "world": keys_of("world"),
        "protocol": keys_of("protocol"),
        "analyst": keys_of("analyst", "measure"),
        "rules": rules(),
        "thresholds": keys_of("rule"),
        "run": keys_of("run"),
        "combinations": combinations(),
    }
    return filled(PAGE, tables)


def python_page():
    """The Python reference, brought up to date."""
    return filled(PYTHON_PAGE, {"api": public_api()})


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
    PYTHON_PAGE.write_text(python_page(), "utf-8")

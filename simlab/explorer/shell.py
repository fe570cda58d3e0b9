"""What every page shares: one HTML file that holds its style, its scripts, its data and Plotly.

A page NAME is two files in this folder. NAME.html extends shell.html, and NAME.js calls `Shell.start`.
Scripts look numbers up and draw them. They work out no statistic.
"""

import base64
import gzip
import json
from collections.abc import Mapping
from functools import cache
from importlib import metadata, resources
from pathlib import Path

import jinja2
import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from simlab.version import __version__

PLOTLY = "plotly/package_data/plotly.min.js"


def render_page(name: str, data: Mapping[str, object], **context: object) -> str:
    """The HTML of a page. Its script gets `data`, which must hold no NaN; its template gets `context`."""
    loader = jinja2.PackageLoader(__package__, ".")
    templates = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    return templates.get_template(f"{name}.html").render(
        **context,
        name=name,
        source=_source,
        version=__version__,
        packed_data=_packed(json.dumps(data, allow_nan=False, separators=(",", ":")).encode()),
        packed_plotly=_packed_plotly(),
    )


def rounded(values: ArrayLike, digits: int = 7) -> list[float | None]:
    """Numbers for a page's data: so many significant digits, whole ones in full, and None if not finite."""
    numbers = np.asarray(values, float).ravel()
    return [
        None if not is_finite else value if value.is_integer() else float(f"{value:.{digits}g}")
        for value, is_finite in zip(numbers.tolist(), np.isfinite(numbers).tolist(), strict=True)
    ]


def _source(file: str) -> Markup:
    """One of the package's own scripts or style sheets."""
    return Markup(resources.files(__package__).joinpath(file).read_text(encoding="utf-8"))


def _packed(content: bytes) -> str:
    """Gzipped and in base 64, which is small and has no character that could close a tag."""
    return base64.b64encode(gzip.compress(content, compresslevel=6, mtime=0)).decode()


@cache
def _packed_plotly() -> str:
    """Plotly's JavaScript, found without importing its Python, which is slow and not needed."""
    return _packed(Path(str(metadata.distribution("plotly").locate_file(PLOTLY))).read_bytes())

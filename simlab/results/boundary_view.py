"""One design's boundaries, as a table of text."""

import numpy as np
import pyarrow as pa

from simlab.formatting import plain
from simlab.results.text_tables import View

MAX_LOOKS, FIRST_LOOKS = 20, 5  # shown in all; and of those, from the start, where boundaries move fastest
DIGITS = {"p_value": 4, "log_bf10": 4, "estimate": 4, "spent": 4}
CUT_DIGITS = 5
EVIDENCE = ("p_value", "log_bf10", "estimate")


def boundary_view(boundaries: pa.Table) -> View | None:
    """The boundaries of one cell, without the columns that hold no finite number; None if all are so."""
    looks = boundaries.num_rows
    if not looks:
        return None
    rows = boundaries.drop_columns(["cell"]).take(shown_looks(looks)).to_pydict()
    columns = {name: values for name, values in rows.items() if np.isfinite(np.array(values, float)).any()}
    if columns.keys() <= {"look", "n"}:
        return None
    texts = [
        [plain(value, DIGITS.get(name, CUT_DIGITS)) for value in values] for name, values in columns.items()
    ]
    return View(
        list(columns),
        [list(row) for row in zip(*texts, strict=True)],
        _caption(list(columns), looks),
        labels=2,
    )


def shown_looks(looks: int) -> list[int]:
    """All of a few looks. Of many, the first ones and then some evenly spaced, up to the last."""
    if looks <= MAX_LOOKS:
        return list(range(looks))
    later = np.linspace(FIRST_LOOKS, looks - 1, MAX_LOOKS - FIRST_LOOKS).round().astype(int)
    return [*range(FIRST_LOOKS), *later.tolist()]


def _caption(columns: list[str], looks: int) -> str:
    sentences = ["The boundaries of the rule that stops the study, on the scale of the test statistic."]
    if looks > MAX_LOOKS:
        sentences.append(f"These are {MAX_LOOKS} of {looks:,} looks.")
    if evidence := [name for name in EVIDENCE if name in columns]:
        edge = "reject_from" if "reject_from" in columns else "the edge of rejection"
        sentences.append(f"At {edge}: {', '.join(evidence)}.")
    if "spent" in columns:
        sentences.append("`spent` is the chance under H0 of having rejected so far.")
    return " ".join(sentences)

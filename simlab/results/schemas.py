"""The columns of each table. Those of `summary` follow from the experiment."""

import pyarrow as pa
from numpy.typing import ArrayLike

Columns = dict[str, ArrayLike | pa.Array | None]  # by name: one value for all rows, or one for each

WORD = pa.dictionary(pa.int32(), pa.string())  # a string, in files and in pandas
_CELL = [("cell", WORD), ("truth", WORD)]
_MASS = [("count", pa.int64()), ("probability", pa.float64())]
_EXACT = [("probability_exact", pa.float64())]
_CUTS = ("reject_below", "reject_from", "accept_from", "accept_below")
_AT_LOOK = (*_CUTS, "p_value", "log_bf10", "estimate", "spent")
DRAWN = ("weight", "theta", "n", "estimate", "statistic", "p_value", "log_bf10", "posterior_null")

SCHEMAS = {
    "verdicts": pa.schema([*_CELL, ("frequentist", WORD), ("bayesian", WORD), *_MASS, *_EXACT]),
    "pvalues": pa.schema([*_CELL, ("p_low", pa.float64()), ("p_high", pa.float64()), *_MASS, *_EXACT]),
    "stopping": pa.schema([*_CELL, ("n", pa.int64()), ("verdict", WORD), *_MASS, *_EXACT]),
    "boundaries": pa.schema(
        [
            ("cell", WORD),
            ("look", pa.int64()),
            ("n", pa.int64()),
            *((name, pa.float64()) for name in _AT_LOOK),
        ]
    ),
    "paths": pa.schema(
        [
            *_CELL,
            *((name, pa.int64()) for name in ("replicate", "look", "n")),
            ("statistic", pa.float64()),
            ("verdict", WORD),
        ]
    ),
    "draws": pa.schema(
        [
            *_CELL,
            ("replicate", pa.int64()),
            *((name, pa.int64() if name == "n" else pa.float64()) for name in DRAWN),
        ]
    ),
}


def with_plain_words(table: pa.Table) -> pa.Table:
    """The table with strings in place of its dictionaries, which pandas would make categories."""
    return table.cast(
        pa.schema([f.with_type(pa.large_string()) if f.type == WORD else f for f in table.schema])
    )


def with_size_type(table: str, size_type: pa.DataType) -> pa.Schema:
    """A table's schema, with `n` of the summary's type: whole, unless it is a Poisson exposure."""
    schema = SCHEMAS[table]
    return schema.set(schema.get_field_index("n"), pa.field("n", size_type))

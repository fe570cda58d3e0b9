"""Text that is safe to open in a spreadsheet."""

import pyarrow as pa
import pyarrow.compute as pc

FORMULA = r"^ *[-=+@\t\r]"
SIGNED_NUMBER = r"^ *[-+][\d.,]*([eE][-+]?\d+)? ?%?$"  # it starts as a formula does, but runs nothing


def without_formulas(table: pa.Table) -> pa.Table:
    """The table, with a leading apostrophe on any text or heading that would be run as a formula."""
    columns = [_guarded(column) if column.type == pa.string() else column for column in table]
    return pa.table(columns, names=_guarded(pa.array(table.column_names)).to_pylist())


def _guarded(text: pa.Array) -> pa.Array:
    is_formula = pc.match_substring_regex(text, FORMULA)
    if not pc.any(is_formula).as_py():
        return text
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(text, SIGNED_NUMBER))
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text)

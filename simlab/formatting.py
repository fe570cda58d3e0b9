"""Numbers as people read them."""


def number(value: float) -> str:
    """Six digits, with whole numbers in full."""
    return f"{value:,.0f}" if float(value).is_integer() and abs(value) < 1e15 else f"{value:.6g}"

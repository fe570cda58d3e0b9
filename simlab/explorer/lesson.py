"""The lesson on the paradox, which `simlab explore` writes when it is given no results."""

from simlab.explorer.lesson_tables import lesson_tables, read_plan
from simlab.explorer.shell import render_page


def lesson_page() -> str:
    """The HTML of the lesson. Its steps quote simlab's own results for the worked examples."""
    plan = read_plan()
    steps = [{**step, "text": step["text"].format(**plan.examples)} for step in plan.steps]
    return render_page(
        "lesson", {"stops": plan.stops._asdict(), "steps": steps, "tables": lesson_tables(plan)}
    )

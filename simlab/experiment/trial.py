"""The key that calibration solves for: where to look, and a first value that lets the cells be checked."""

from simlab.errors import InputError, suggestion
from simlab.experiment import keys
from simlab.experiment.cells import read_design
from simlab.experiment.document import Node
from simlab.experiment.goal import Goal
from simlab.settings import Settings

NOT_SOLVED = ("replicates", "keep", "seed", "best_of", "precision", "window", "observed", "model", "measures")


def try_solved_key(settings: Settings, goal: Goal, block: Node) -> Settings:
    """The settings with a valid value of the solved key, and with the measures that the goal needs."""
    key, parent = goal.solve, goal.solve.partition(".")[0]
    known = [
        *keys.top_level_keys(),
        *(f"{p}.{child}" for p, children in keys.NESTED.items() for child in children),
    ]
    if key not in known or parent in (*NOT_SOLVED, *keys.FILE):
        options = [name for name in known if name.partition(".")[0] not in (*NOT_SOLVED, *keys.FILE)]
        block.fail(f"`solve` cannot be {key!r}: {suggestion(key, options)}")
    if settings.has(key):
        settings.fail(key, f"`{key}` is what `calibrate` solves for: remove it from the file")
    if settings.has("observed"):
        block.fail(
            "`calibrate` does not combine with `observed`: `simlab evidence` gives the values at which a "
            "verdict flips"
        )
    measures = tuple(dict.fromkeys((*settings.values.get("measures", ()), *goal.optional_measures)))
    values = settings.values | ({"measures": measures} if measures else {})
    settings = Settings(
        values, {"measures": block.origin} | settings.origins | {key: block.origin}, settings.size, key
    )

    given = (*goal.between[::-1], sum(goal.between) / 2) if goal.between else ()
    errors = []
    for value in given or (
        (1e3, 1e5, 1e7, 1e9, 10.0) if parent in ("n", "n2") else (0.01, 3.0, 1e-6, 100.0, -1.0)
    ):
        trial = settings.replace(key, value)
        try:
            design = read_design(trial)
        except InputError as error:
            errors.append(error)
            continue
        if key not in trial.domains:
            needs = keys.NEEDS.get(parent, "a model, rule or family that reads it")
            block.fail(f"`{key}` cannot be solved for, because it is never used: it needs {needs}")
        for name in set(goal.measures) - set(design.measures):
            block.fail(
                f"these cells have no measure `{name}`: it needs "
                f"{'`looks`' if 'mean_n' in name else '`best_of`'}"
            )
        return settings.replace(key, value)
    raise next((error for error in errors if f"`{key}` must" not in str(error)), errors[0])

from typing import Any


def calibrated_fields(experiment: Any) -> Any:
    return {}


def solve(*arguments: Any) -> Any:
    raise NotImplementedError

"""Paths as people type them."""

import os
from pathlib import Path


def user_path(typed: str | os.PathLike[str]) -> Path:
    """The path, with a leading `~` as the home folder. A shell leaves it alone in `--out=~/results`."""
    return Path(os.path.expanduser(typed))


def examples_folder() -> Path:
    """Where the example experiments are: in the package, or beside it in a checkout."""
    package = Path(__file__).parent
    return package / "examples" if (package / "examples").is_dir() else package.parent / "experiments"

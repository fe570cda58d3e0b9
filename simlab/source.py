"""A name for the code that is running, so that the work of different code is never mixed."""

import hashlib
from functools import cache
from pathlib import Path


@cache
def source_digest() -> str:
    """16 hex digits of the SHA-256 of the package's Python files, whatever their line ends."""
    package, digest = Path(__file__).parent, hashlib.sha256()
    for name in sorted(path.relative_to(package).as_posix() for path in package.rglob("*.py")):
        if not name.startswith("examples/"):  # only an installed package has them
            digest.update(name.encode() + (package / name).read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]

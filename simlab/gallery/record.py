"""Which files in the gallery's folder are simlab's own, and what each was made from."""

import json
from hashlib import sha256
from pathlib import Path

from simlab.errors import InputError
from simlab.results.files import atomically

RECORD = ".simlab-figures.json"


class Record:
    """For each file that simlab wrote in a folder: its checksum, and a digest of what it was made from."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._files: dict[str, tuple[str, str]]
        try:
            stored = dict(json.loads((folder / RECORD).read_bytes()))
            self._files = {name: (checksum, source) for name, (checksum, source) in stored.items()}
        except (OSError, TypeError, ValueError):  # with no record, no file is taken for simlab's
            self._files = {}

    def refuse_foreign(self, name: str) -> None:
        """Refuse a file that the user made or changed."""
        if (self.folder / name).exists() and not self._is_unchanged(name):
            raise InputError(
                f"{self.folder / name} was not written by simlab, or has been changed since: "
                "move it, or choose another folder"
            )

    def is_made_from(self, name: str, source: str) -> bool:
        """Whether a file is there, and is what this source gives."""
        return self._is_unchanged(name) and self._files[name][1] == source

    def write(self, name: str, content: bytes, source: str = "") -> None:
        """Write a file, and record it."""
        self._files[name] = sha256(content).hexdigest(), source
        with (
            atomically(self.folder / RECORD, self.folder) as record,
            atomically(self.folder / name, self.folder) as draft,
        ):
            draft.write_bytes(content)
            record.write_text(json.dumps(self._files))

    def _is_unchanged(self, name: str) -> bool:
        path = self.folder / name
        is_known = name in self._files and path.is_file()
        return is_known and sha256(path.read_bytes()).hexdigest() == self._files[name][0]

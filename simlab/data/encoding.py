"""The encoding of a text file."""

import codecs
import math
import re
from pathlib import Path

import charset_normalizer

from simlab.errors import InputError

BLOCK_BYTES = 1 << 20
WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]  # digits and separators hold zero bytes in these
LATIN = ["cp1252", "cp1250", "cp1254", "cp1257"]
OTHER_SCRIPTS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "cp949", "cp950", "gb18030"]
BEYOND_ASCII = re.compile(rb"[\x81-\x9f\xa1-\xff]+")  # but for the euro sign and the no-break space
MAX_ACCENTS = 4  # in a row; Latin letters with accents mostly stand alone, and other scripts' never do
# A table has few words to judge by, and they fit many encodings, so the commonest get a head start on
# charset-normalizer's measure of disorder. Text is hardly ever valid UTF-8 by chance.
HEAD_START = {"utf_8": math.inf, "cp1252": 0.25}


def usual_name(encoding: str) -> str:
    """One name for each encoding."""
    try:
        "".encode(encoding)
    except (LookupError, UnicodeError):
        raise InputError(f"there is no encoding {encoding!r}: give one such as utf-8 or cp1252") from None
    return codecs.lookup(encoding).name.removesuffix("-sig")


def detect_encoding(path: Path) -> str:
    """The likeliest encoding of the first part of a file that is not plain ASCII."""
    with path.open("rb") as file:
        block = file.read(BLOCK_BYTES)
        is_wide = 8 * block.count(0) > len(block)
        while block and block.isascii() and not is_wide:
            block = file.read(BLOCK_BYTES)
        sample = block if is_wide else block + file.readline()  # so as not to end within a character
    longest = max(map(len, BEYOND_ASCII.findall(sample)), default=0)
    narrow = ["utf_8", *(LATIN if longest <= MAX_ACCENTS else []), *(OTHER_SCRIPTS if longest > 1 else [])]
    matches = charset_normalizer.from_bytes(
        sample, cp_isolation=WIDE if is_wide else narrow, threshold=math.inf, preemptive_behaviour=False
    )
    ranked = [
        (match.chaos - HEAD_START.get(name, 0), rank, name)
        for rank, match in enumerate(matches)
        for name in match.could_be_from_charset
    ]
    if not ranked:
        raise InputError(f"{path}: this is not text in a usual encoding: name its encoding with --encoding")
    return min(ranked)[-1]

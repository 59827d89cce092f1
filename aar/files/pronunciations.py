"""Read a user's pronunciation list."""

import re
from pathlib import Path

from aar.errors import AarError
from aar.files.text import read_lines


def read_pronunciations(path: Path) -> list[tuple[str, list[str]]]:
    """Each line's word and phones. `#` and `;;;` start comment lines; `word(2)` is `word`."""
    entries = []
    for number, line in enumerate(read_lines(path), 1):
        fields = re.sub(r'[,;"]', " ", line).split()
        if not fields or line.lstrip().startswith(("#", ";;;")):
            continue
        if not any(field.strip(".") for field in fields[1:]):
            raise AarError(f"{path}: line {number} has no sounds; write the word, then its sounds")
        entries.append((re.sub(r"\(\d+\)$", "", fields[0]), fields[1:]))
    if not entries:
        raise AarError(f"{path}: the file lists no words; write a word and its sounds on each line")
    return entries

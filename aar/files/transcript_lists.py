"""Read references and hypotheses for scoring: trn, Kaldi `text`, and tables."""

import re
from dataclasses import dataclass
from pathlib import Path

from aar.errors import AarError
from aar.files.plain import read_lines
from aar.files.tables import read_table

_TRN_LINE = re.compile(r"(?s)(.*)\(\s*([^()\s][^()]*?)\s*\)[\s,;]*")
_CHOICE = re.compile(r"\{([^{}]*)\}")


@dataclass(frozen=True)
class Entry:
    name: str
    speaker: str
    parts: list[str | list[str]]  # text, and trn's choices between texts


def read_transcript_list(path: Path) -> list[Entry]:
    """The form is told from the content. An id may occur once, in either letter case."""
    lines = read_lines(path)
    if (rows := read_table(lines, path)) is not None:
        numbered = [
            (n, Entry(row["path"], row.get("speaker", ""), [row["text"]])) for n, row in rows
        ]
    else:
        filled = [(n, line.strip()) for n, line in enumerate(lines, 1) if not _is_blank(line)]
        # A Kaldi line may end in a bracketed word, but then its bracket is not unique to it.
        ids = {found[2] for _, line in filled if (found := _TRN_LINE.fullmatch(line))}
        is_trn = path.suffix.lower() == ".trn" or 2 * len(ids) > len(filled)
        numbered = [(n, _trn(line, n, path) if is_trn else _keyed(line)) for n, line in filled]
    seen: dict[str, int] = {}
    for number, entry in numbered:
        if (first := seen.setdefault(entry.name.casefold(), number)) != number:
            raise AarError(
                f"{path}: lines {first} and {number} have the id `{entry.name}`; "
                "give each line its own id"
            )
    if not numbered:
        raise AarError(f"{path}: the file holds no utterances; check the path")
    return [entry for _, entry in numbered]


def _is_blank(line: str) -> bool:
    return not line.strip().strip(",;") or line.lstrip().startswith((";;", "# "))


def _trn(line: str, number: int, path: Path) -> Entry:
    found = _TRN_LINE.fullmatch(line)
    if not found:
        raise AarError(f"{path}: line {number} does not end in an id; write it as `words (id)`")
    pieces = _CHOICE.split(found[1])
    if any("{" in text or "}" in text for text in pieces):
        raise AarError(f"{path}: line {number} has unpaired or nested braces; write `{{ a / b }}`")
    parts = [text.split("/") if index % 2 else text for index, text in enumerate(pieces)]
    return Entry(found[2], _speaker(found[2]), parts)


def _keyed(line: str) -> Entry:
    """An id, then its words. A tab, if there is one, ends an id that has spaces in it."""
    name, *text = line.split("\t" if re.match(r"[^\t]+\.\w{2,4}\t", line) else None, 1)
    return Entry(name, _speaker(name), list(text))


def _speaker(name: str) -> str:
    """By custom, an id starts with its speaker and a hyphen or an underscore."""
    found = re.match(r"([^-_/]+)[-_]", name)
    return found[1].casefold() if found else ""

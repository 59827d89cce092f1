"""Read references and hypotheses for scoring: trn, Kaldi `text`, and tables."""

import re
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path

from aar.errors import AarError
from aar.files.plain import read_lines
from aar.files.tables import find_columns, read_table

_TRN_LINE = re.compile(r"(?s)(.*)\(\s*([^()\s][^()]*?)\s*\)[\s,;]*")
_MOST_TITLE_LINES = 50
_FORMS = "give lines of `id words` or `words (id)`, or a table with the headings `id` and `text`"

_Line = tuple[int, str]  # its number, and its text


@dataclass(frozen=True)
class Entry:
    name: str
    speaker: str
    text: str
    line: int
    is_trn: bool = False


def read_transcript_list(path: Path) -> dict[str, Entry]:
    """The entries in order, under keys that are equal for an id in any case or Unicode form."""
    entries: dict[str, Entry] = {}
    for entry in _read_entries(path):
        if not (key := _fold(entry.name)):
            raise AarError(f"{path}: line {entry.line} has no id; give each line its own id")
        if (first := entries.setdefault(key, entry)) is not entry:
            raise AarError(
                f"{path}: lines {first.line} and {entry.line} have the id `{entry.name}`; "
                "give each line its own id"
            )
    if not entries:
        raise AarError(f"{path}: the file holds no utterances; check the path")
    speakers = {_fold(entry.speaker): entry.speaker for entry in reversed(entries.values())}
    return {key: replace(own, speaker=speakers[_fold(own.speaker)]) for key, own in entries.items()}


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name.casefold())


def _read_entries(path: Path) -> list[Entry]:
    """The form is told from the content."""
    lines = read_lines(path)
    if (rows := read_table(lines, path)) is not None:
        return [Entry(row["path"], row.get("speaker", ""), row["text"], n) for n, row in rows]
    filled = [(n, line.strip()) for n, line in enumerate(lines, 1) if not _is_blank(line)]
    # A Kaldi line may end in a bracketed word, but then its bracket is not unique to it.
    ids = {found[2] for _, line in filled if (found := _TRN_LINE.fullmatch(line))}
    if path.suffix.lower() == ".trn" or 2 * len(ids) > len(filled):
        return [_trn(line, number, path) for number, line in filled]
    if filled and _is_header(filled[0][1].split()):
        del filled[0]
    _refuse_other_forms(filled, path)
    return [_keyed(line, number) for number, line in filled]


def _is_blank(line: str) -> bool:
    return not line.strip().strip(",;") or line.lstrip().startswith((";;", "# "))


def _is_header(words: list[str]) -> bool:
    return len(words) == 2 and find_columns(words) == {"path": 0, "text": 1}


def _refuse_other_forms(lines: list[_Line], path: Path) -> None:
    """Any lines can be read as `id words`, so name what would give wrong or empty texts."""
    if not lines:
        return
    if re.match(r'\[?\s*\{\s*"|[\[{]$', lines[0][1]):
        raise AarError(f"{path}: this is JSON; {_FORMS}")
    for number, line in lines[:_MOST_TITLE_LINES]:
        cells = [cell.strip().strip('"') for cell in re.split(r"[\t,;|]", line)]
        # Below the first line, a later cell may be a word of someone's text.
        columns = find_columns(cells if number == lines[0][0] and " " not in line else cells[:1])
        if "path" in columns:
            raise AarError(
                f"{path}: the header on line {number} has no text column; head one `text`"
            )
        if columns.get("text") == 0:
            raise AarError(f"{path}: the header on line {number} has no id column; head one `id`")
    if all(re.search(r"[,;|]", _keyed(line, number).name) for number, line in lines):
        raise AarError(f"{path}: this is a table with no known header; {_FORMS}")


def _trn(line: str, number: int, path: Path) -> Entry:
    found = _TRN_LINE.fullmatch(line)
    if not found:
        raise AarError(f"{path}: line {number} does not end in an id; write it as `words (id)`")
    return Entry(found[2], _speaker(found[2]), found[1], number, is_trn=True)


def _keyed(line: str, number: int) -> Entry:
    """An id, then its words. A tab, if there is one, ends an id that has spaces in it."""
    name, *text = line.split("\t" if re.match(r"[^\t]+\.\w{2,4}\t", line) else None, 1)
    return Entry(name, _speaker(name), "".join(text), number)


def _speaker(name: str) -> str:
    """By custom, an id starts with its speaker and a hyphen or an underscore."""
    found = re.match(r"([^-_/]+)[-_]", name)
    return _fold(found[1]) if found else ""

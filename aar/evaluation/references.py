"""Read references and hypotheses for scoring: trn, Kaldi `text`, and tables."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from aar.corpus.annotations.intervals import fold
from aar.corpus.delimited import SEPARATORS, find_columns, find_row, read_table
from aar.errors import AarError
from aar.files.text import read_lines

_TRN_LINE = re.compile(r"(?s)(.*)\(\s*([^()\s][^()]*?)\s*\)[\s,;]*")
_NEEDED = ("path", "text")
_FORMS = "give lines of `id words` or `words (id)`, or a table with the headings `id` and `text`"

_Line = tuple[int, str]  # its number, and its text


@dataclass(frozen=True)
class Entry:
    name: str
    speaker: str
    text: str
    line: int
    is_trn: bool = False


def read_transcript_list(path: Path, text_heading: str = "") -> dict[str, Entry]:
    """The entries in order, under keys that are equal for an id in any case or Unicode form.

    Of a table's several columns of text, `text_heading` names the one to prefer.
    """
    entries: dict[str, Entry] = {}
    for entry in _read_entries(path, text_heading):
        if not (key := fold(entry.name)):
            raise AarError(f"{path}: line {entry.line} has no id; give each line its own id")
        if (first := entries.setdefault(key, entry)) is not entry:
            raise AarError(
                f"{path}: lines {first.line} and {entry.line} have the id `{entry.name}`; "
                "give each line its own id"
            )
    if not entries:
        raise AarError(f"{path}: the file holds no utterances; check the path")
    speakers = {fold(entry.speaker): entry.speaker for entry in reversed(entries.values())}
    for key, entry in entries.items():
        entries[key] = replace(entry, speaker=speakers[fold(entry.speaker)])
    return entries


def _read_entries(path: Path, text_heading: str) -> list[Entry]:
    """The form is told from the content."""
    lines = read_lines(path)
    if (rows := read_table(lines, path, text_heading)) is not None:
        return [Entry(row["path"], row.get("speaker", ""), row["text"], n) for n, row in rows]
    filled = [(n, line.strip()) for n, line in enumerate(lines, 1) if not _is_blank(line)]
    # A Kaldi line may end in a bracketed word, but then its bracket is not unique to it.
    ids = {found[2] for _, line in filled if (found := _TRN_LINE.fullmatch(line))}
    if path.suffix.lower() == ".trn" or 2 * len(ids) > len(filled):
        return [_trn_entry(line, number, path) for number, line in filled]
    if filled and _is_header(filled[0][1].split()):
        del filled[0]
    _refuse_other_forms(filled, path)
    return [_kaldi_entry(line, number) for number, line in filled]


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
    texts = [line for _, line in lines]
    # Only the first cell tells a header from `id words`, unless the line has no words at all.
    found = find_row(texts, lambda cells: not find_columns(cells[:1]).keys().isdisjoint(_NEEDED))
    if " " not in texts[0]:
        found = find_row(texts[:1], lambda cells: "path" in find_columns(cells)) or found
    if found:
        number, line = lines[found[0]]
        has_id = "path" in find_columns(re.split(f"[{SEPARATORS}]", line.replace('"', "")))
        absent = "text" if has_id else "id"
        raise AarError(
            f"{path}: the header on line {number} has no {absent} column; head one `{absent}`"
        )
    if all(re.search(r"[,;|]", _kaldi_entry(line, number).name) for number, line in lines):
        raise AarError(f"{path}: this is a table with no known header; {_FORMS}")


def _trn_entry(line: str, number: int, path: Path) -> Entry:
    found = _TRN_LINE.fullmatch(line)
    if not found:
        raise AarError(f"{path}: line {number} does not end in an id; write it as `words (id)`")
    return Entry(found[2], _speaker(found[2]), found[1], number, is_trn=True)


def _kaldi_entry(line: str, number: int) -> Entry:
    """An id, then its words. A tab, if there is one, ends an id that has spaces in it."""
    name, *text = line.split("\t" if re.match(r"[^\t]+\.\w{2,4}\t", line) else None, 1)
    return Entry(name, _speaker(name), "".join(text), number)


def _speaker(name: str) -> str:
    """By custom, an id starts with its speaker and a hyphen or an underscore."""
    found = re.match(r"([^-_/]+)[-_]", name)
    return fold(found[1]) if found else ""

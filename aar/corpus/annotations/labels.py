"""Read lines of start, end and text: Audacity's labels, in seconds, and HTK's."""

import re
from pathlib import Path
from statistics import median

from aar.corpus.annotations.intervals import Annotations, Mark, Tier
from aar.corpus.annotations.silence_labels import may_be_silence
from aar.errors import AarError

_NUMBER = r"-?\d++(?:[.,]\d++)?(?:[eE][-+]?\d+)?"
_TIME = rf'"?({_NUMBER})"?'
_LABEL = re.compile(rf"{_TIME}(\s*[\t;]\s*| +){_TIME}(?:\s*[\t; ]\s*(.*))?")
_COMMA_LABEL = re.compile(rf"{_TIME},(\s*){_TIME}(?:,(.*))?".replace("[.,]", "[.]"))
_ONE_TIME = re.compile(rf' *(?:(?:"")?[\t;,] *{_TIME}|{_TIME})(?:[\t;]|, *[^\d\s]|,,| +\D)')
_HTK_UNIT = 1e-7  # seconds
_HTK_ALTERNATIVE = "///"
_HTK_OCTAL = re.compile(rb"\\([0-3][0-7][0-7])")  # how HTK writes a byte that is not ASCII
_LONGEST_PHONE = 0.35  # seconds, for the median of a file


def read_labels(lines: list[str], path: Path) -> Annotations | None:
    """None if the lines are a plain transcript, some of whose lines may open with numerals."""
    rows: list[re.Match[str]] = []
    half_timed: list[int] = []  # line numbers
    strays: list[int] = []
    for number, line in enumerate(lines, 1):
        bare = line.strip()
        if bare == _HTK_ALTERNATIVE:  # the first transcription is the best
            break
        if row := _LABEL.fullmatch(bare) or _COMMA_LABEL.fullmatch(bare):
            rows.append(row)
        elif bare.startswith(("\\", "# ")) or not re.search(r"\w", bare):  # \ opens a band in Hz
            continue
        elif _ONE_TIME.match(line):
            half_timed.append(number)
        elif rows or re.search(r"^\t\t|\t[\d.,]+\t", line):  # otherwise a title
            strays.append(number)
    marks = [
        Mark(float(row[1].replace(",", ".")), float(row[3].replace(",", ".")), row[4] or "")
        for row in rows
    ]
    is_whole = all(row[1].isdigit() and row[3].isdigit() for row in rows)
    is_long = any(mark.end >= 1e5 for mark in marks)
    is_tabbed = all("\t" in row[2] for row in rows)
    is_htk = is_whole and is_long and (path.suffix.lower() in (".lab", ".rec") or _is_htk(marks))
    has_times = is_htk or is_tabbed or (len(rows) > 1 and not is_whole)
    if not has_times or len(rows) < max(len(strays) + len(half_timed), 1):
        return None
    if strays:
        raise AarError(f"{path}: line {strays[0]} has no start and end; write both before its text")
    marks = _htk(marks) if is_htk else [mark._replace(text=mark.text.strip('"')) for mark in marks]
    faults = [f"{path}: line {n} lacks its start or its end; write both" for n in half_timed]
    return Annotations([Tier("", marks, is_speech=True)], faults)


def _is_htk(marks: list[Mark]) -> bool:
    """Whether the lengths make sense in HTK's unit alone, and not in samples or milliseconds."""
    return len(marks) > 1 and median(mark.end - mark.start for mark in marks) * _HTK_UNIT >= 0.05


def _htk(raw: list[Mark]) -> list[Mark]:
    """HTK's lines are `start end name [score] {name [score]}`, with a name for each level.

    The highest level holds the words. People also put a whole sentence after the times.
    """
    marks = [Mark(m.start * _HTK_UNIT, m.end * _HTK_UNIT, _unescape(m.text)) for m in raw]
    fields = [mark.text.split() for mark in marks]
    seconds = [line[1] for line in fields if len(line) > 1]
    scores = [field for field in seconds if re.fullmatch(_NUMBER, field)]
    is_brief = median(mark.end - mark.start for mark in marks) < _LONGEST_PHONE
    has_scores = any(re.match(r"-|\d+\.", score) for score in scores) or (
        len(scores) == len(seconds) > 1
    )
    if not has_scores and not is_brief:
        return [mark._replace(text=mark.text.strip('"')) for mark in marks]
    names = [
        [
            _unquote(field)
            for place, field in enumerate(line)
            if place == 0 or not (has_scores and re.fullmatch(_NUMBER, field))
        ]
        for line in fields
    ]
    levels = max(map(len, names))
    if not has_scores and levels > 1 and not _are_phones(names):
        return marks
    words: list[Mark] = []
    for mark, own in zip(marks, names, strict=True):
        if len(own) == levels:
            words.append(mark._replace(text=own[-1] if own else ""))
        elif own and (may_be_silence(own[-1]) or not words):
            words.append(mark._replace(text="" if may_be_silence(own[-1]) else own[-1]))
        elif words:
            words[-1] = words[-1]._replace(end=mark.end)
    return words


def _are_phones(names: list[list[str]]) -> bool:
    """Whether lines of several names are levels, and not phrases among single words."""
    lowest = [re.sub(r"^.*-|\+.*$", "", own[0]) for own in names if own]  # a-b+c is b in context
    return all(len(name) <= 3 for name in lowest) or 2 * sum(len(own) > 1 for own in names) >= len(
        names
    )


def _unescape(text: str) -> str:
    data = _HTK_OCTAL.sub(lambda found: bytes([int(found[1], 8)]), text.encode())
    return data.decode(errors="backslashreplace")


def _unquote(name: str) -> str:
    if len(name) > 2 and name[0] == name[-1] and name[0] in "\"'":
        name = name[1:-1]
    return re.sub(r"\\([\"'\\])", r"\1", name)

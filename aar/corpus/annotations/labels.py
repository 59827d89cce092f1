"""Read lines of start, end and text: Audacity's labels, in seconds, and HTK's."""

import re
from pathlib import Path
from statistics import median

from aar.corpus.annotations.intervals import Annotations, Interval, Tier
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
    intervals = [
        Interval(float(row[1].replace(",", ".")), float(row[3].replace(",", ".")), row[4] or "")
        for row in rows
    ]
    is_whole = all(row[1].isdigit() and row[3].isdigit() for row in rows)
    is_long = any(interval.end >= 1e5 for interval in intervals)
    is_tabbed = all("\t" in row[2] for row in rows)
    has_htk_suffix = path.suffix.lower() in (".lab", ".rec")
    is_htk = is_whole and is_long and (has_htk_suffix or _has_htk_lengths(intervals))
    has_times = is_htk or is_tabbed or (len(rows) > 1 and not is_whole)
    if not has_times or len(rows) < max(len(strays) + len(half_timed), 1):
        return None
    if strays:
        raise AarError(f"{path}: line {strays[0]} has no start and end; write both before its text")
    intervals = _htk_words(intervals) if is_htk else _without_quotes(intervals)
    faults = [f"{path}: line {n} lacks its start or its end; write both" for n in half_timed]
    return Annotations([Tier("", intervals, is_speech=True)], faults)


def _without_quotes(intervals: list[Interval]) -> list[Interval]:
    return [interval._replace(text=interval.text.strip('"')) for interval in intervals]


def _has_htk_lengths(intervals: list[Interval]) -> bool:
    """Whether the lengths make sense in HTK's unit alone, and not in samples or milliseconds."""
    return len(intervals) > 1 and median(i.duration for i in intervals) * _HTK_UNIT >= 0.05


def _htk_words(raw: list[Interval]) -> list[Interval]:
    """HTK's lines are `start end name [score] {name [score]}`, with a name for each level.

    The highest level holds the words. People also put a whole sentence after the times.
    """
    intervals = [Interval(i.start * _HTK_UNIT, i.end * _HTK_UNIT, _unescape(i.text)) for i in raw]
    lines = [interval.text.split() for interval in intervals]
    second_fields = [line[1] for line in lines if len(line) > 1]
    scores = [field for field in second_fields if re.fullmatch(_NUMBER, field)]
    are_all_numbers = len(scores) == len(second_fields) > 1
    has_scores = are_all_numbers or any(re.match(r"-|\d+\.", score) for score in scores)
    is_brief = median(interval.duration for interval in intervals) < _LONGEST_PHONE
    if not has_scores and not is_brief:
        return _without_quotes(intervals)
    if has_scores:
        lines = [line[:1] + [f for f in line[1:] if not re.fullmatch(_NUMBER, f)] for line in lines]
    lines = [list(map(_unquote, line)) for line in lines]
    levels = max(map(len, lines))
    if not has_scores and levels > 1 and not _are_phones(lines):
        return intervals
    words: list[Interval] = []
    for interval, names in zip(intervals, lines, strict=True):
        if len(names) == levels:
            words.append(interval._replace(text=names[-1] if names else ""))
        elif names and (may_be_silence(names[-1]) or not words):
            words.append(interval._replace(text="" if may_be_silence(names[-1]) else names[-1]))
        elif words:
            words[-1] = words[-1]._replace(end=interval.end)
    return words


def _are_phones(lines: list[list[str]]) -> bool:
    """Whether lines of several names are levels, and not phrases among single words."""
    lowest = [re.sub(r"^.*-|\+.*$", "", line[0]) for line in lines if line]  # a-b+c is b in context
    with_levels = sum(len(line) > 1 for line in lines)
    return all(len(name) <= 3 for name in lowest) or 2 * with_levels >= len(lines)


def _unescape(text: str) -> str:
    data = _HTK_OCTAL.sub(lambda match: bytes([int(match[1], 8)]), text.encode())
    return data.decode(errors="backslashreplace")


def _unquote(name: str) -> str:
    if len(name) > 2 and name[0] == name[-1] and name[0] in "\"'":
        name = name[1:-1]
    return re.sub(r"\\([\"'\\])", r"\1", name)

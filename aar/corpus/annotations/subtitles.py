"""Read SRT and WebVTT subtitles: what is said in each cue, once, with a tier per speaker."""

import html
import re
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from aar.corpus.annotations.intervals import Annotations, Interval, Tier
from aar.errors import AarError

_CLOCK = r"(?:(\d{1,3}):)?(\d{1,2}):(\d{1,2})(?:[.,](\d{1,3})\d*)?"
_FULL_CLOCK = "{:0>2}:{:0>2}:{:0>2}.{:0<3}"
_TIMING = re.compile(rf"\s*{_CLOCK}\s*-+>\s*{_CLOCK}(?![\w:.,])")
# The library's plain text would lose <unk> as a tag, and keep a ruby's reading as speech.
_READING = re.compile(r"<r[tp]\b[^<>]*>[^<]*(?:<(?!/?ruby|/?r[tp])[^<]*)*", re.IGNORECASE)
_MARKUP = re.compile(
    r"<(?:[ibusc]|v|lang|ruby|font|span|em|strong)(?:[.\s][^<>]*)?>|</[^<>]*>|<[\d:.]+>"
    r"|\{\\[^{}]*\}|\{/?[ibu]\}",
    re.IGNORECASE,
)
_LINE_BREAK = re.compile(r"\n|<br\s*/?>|\\N", re.IGNORECASE)
_VOICE_TAG = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]*)>")
_INSTANT = 0.05  # seconds: too short for a word, or for a pause between cues


class _Cue(NamedTuple):
    start: float
    end: float
    lines: list[str]
    speaker: str
    marked_up: str


def read_subtitles(lines: list[str], path: Path, form: str) -> Annotations:
    """`form` is srt or vtt."""
    cues, faults = _parse(lines, path, form)
    speakers = defaultdict[str, list[Interval]](list)
    for cue in _end_at_next(_unroll(_merge_redrawn(cues))):
        speakers[cue.speaker].append(Interval(cue.start, cue.end, " ".join(cue.lines)))
    tiers = [Tier(name, said, speaker=name, is_speech=True) for name, said in speakers.items()]
    return Annotations(tiers, faults)


def _parse(lines: list[str], path: Path, form: str) -> tuple[list[_Cue], list[str]]:
    import webvtt

    first = next((n for n, line in enumerate(lines) if "-->" in line or _TIMING.match(line)), None)
    if first is None:
        raise AarError(
            f"{path}: it holds no subtitle; write times as 00:01:02,500 --> 00:01:04,000"
        )
    # The library wants the header and the times just as the specification has them.
    header = ["WEBVTT", ""] if form == "vtt" else ["0", "00:00:00.000 --> 00:00:00.000", "", "1"]
    document = webvtt.from_buffer(header + _tidy(lines[first:]), format=form)
    faults = []
    for issue in document.parse_issues:
        number = issue.line - len(header) + first
        arrows = [(n, line) for n, line in enumerate(issue.lines, number) if "-->" in line]
        if not arrows:
            if re.search(r"[^\W\d]", "".join(issue.lines)) and issue.lines[0] != "STYLE":
                faults.append(f"{path}: line {number} is in no subtitle; give it times")
        elif not _TIMING.match(arrows[0][1]) or not issue.message.startswith("Cue without text"):
            faults.append(
                f"{path}: line {arrows[0][0]} has unreadable times; write them as 00:01:02,500"
            )
    cues = []
    for caption in document.captions:
        # From SRT, the library escapes whatever it does not know as a tag.
        raw = html.unescape(caption.raw_text) if form == "srt" else caption.raw_text
        names = {" ".join(html.unescape(name).split()) for name in _VOICE_TAG.findall(raw)}
        plain = _MARKUP.sub("", _VOICE_TAG.sub(" ", _READING.sub("", raw)))
        shown = [" ".join(html.unescape(line).split()) for line in _LINE_BREAK.split(plain)]
        start = caption.start_time.in_milliseconds() / 1000
        end = caption.end_time.in_milliseconds() / 1000
        speaker = names.pop() if len(names) == 1 else ""  # nothing times the turns within a cue
        cues.append(_Cue(start, end, list(filter(None, shown)), speaker, raw))
    return sorted((cue for cue in cues if cue.lines), key=lambda cue: cue.start), faults


def _tidy(lines: list[str]) -> list[str]:
    """Times in full, and a line of spaces made empty unless it opens a cue, as YouTube's do."""
    tidy: list[str] = []
    for line in lines:
        if timing := _TIMING.match(line):
            line = f"{_FULL_CLOCK} --> {_FULL_CLOCK}".format(*timing.groups("0"))
        elif not line.strip() and "-->" not in tidy[-1]:
            line = ""
        tidy.append(line)
    return tidy


def _follows_at_once(before: _Cue, cue: _Cue) -> bool:
    return cue.start - before.end < _INSTANT


def _adds_words(before: _Cue, cue: _Cue) -> bool:
    opening = " ".join(before.lines) + " "
    return len(cue.lines) == len(before.lines) and " ".join(cue.lines).startswith(opening)


def _merge_redrawn(cues: list[_Cue]) -> list[_Cue]:
    """One cue for a text that is drawn again for each word, to add that word or to highlight it."""
    growing = sum(_adds_words(*pair) and _follows_at_once(*pair) for pair in pairwise(cues))
    is_painted = growing >= max(3, len(cues) / 2)
    merged = cues[:1]
    for before, cue in pairwise(cues):
        is_restyled = cue.lines == before.lines and cue.marked_up != before.marked_up
        highlights = is_restyled and re.search(r"<u>|<c\.color", cue.marked_up + before.marked_up)
        redrawn = highlights or (is_painted and _adds_words(before, cue))
        if redrawn and cue.speaker == before.speaker and _follows_at_once(before, cue):
            merged[-1] = cue._replace(start=merged[-1].start)
        else:
            merged.append(cue)
    return merged


def _unroll(cues: list[_Cue]) -> list[_Cue]:
    """Rolling captions show old lines above each new one. In other files, a repeat was said."""
    carried = [0, *(_carried_lines(*pair) for pair in pairwise(cues))][: len(cues)]
    repeats = [cue for cue, count in zip(cues, carried, strict=True) if count]
    scrolls = sum(len(cue.lines) > 1 for cue in repeats)
    mostly_scrolls = scrolls >= 2 and 2 * scrolls > sum(len(cue.lines) > 1 for cue in cues)
    if not mostly_scrolls and not any(cue.end - cue.start < _INSTANT for cue in repeats):
        return cues
    new = (cue._replace(lines=cue.lines[count:]) for cue, count in zip(cues, carried, strict=True))
    return [cue for cue in new if cue.lines]


def _carried_lines(before: _Cue, cue: _Cue) -> int:
    """How many of the cue's first lines were the last ones on the screen."""
    if not _follows_at_once(before, cue):
        return 0
    may_add_nothing = cue.end - cue.start < _INSTANT or len(cue.lines) < len(before.lines)
    most = min(len(cue.lines) if may_add_nothing else len(cue.lines) - 1, len(before.lines))
    return next((n for n in range(most, 0, -1) if cue.lines[:n] == before.lines[-n:]), 0)


def _end_at_next(cues: list[_Cue]) -> list[_Cue]:
    """Where most cues stay on the screen into the next, that is display and not overlap."""
    lingers = [a.speaker == b.speaker and a.start < b.start < a.end for a, b in pairwise(cues)]
    if sum(lingers) < max(2, len(lingers) / 2):
        return cues
    return [
        cue._replace(end=after.start) if lingering else cue
        for (cue, after), lingering in zip(pairwise(cues), lingers, strict=True)
    ] + cues[-1:]

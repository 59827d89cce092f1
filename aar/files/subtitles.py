"""Write SRT and WebVTT: a cue for each sentence, or for each part of a long one."""

import html
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from aar.cutting import cut_to_fit
from aar.transcript import TimedWord, Transcript

_LINE_LETTERS, _CUE_SECONDS = 42, 7.0  # a cue has one line or two
_SHORTEST_PAUSE = 0.1  # seconds; any shorter gap is as bad a place to cut as another
_PUNCTUATION_PAUSE = 0.5  # a comma is as good a place as a pause of this length


class _Cue(NamedTuple):
    start: float
    end: float
    speaker: str | None
    text: str


def srt(transcript: Transcript) -> str:
    blocks = []
    for number, cue in enumerate(_cues(transcript), 1):
        # SRT has no escapes, so an invisible word joiner breaks up what would be markup.
        inert = re.sub(r"<|\{|--(?=>)", "\\g<0>\u2060", cue.text)
        blocks.append(f"{number}\n{_times(cue, ',')}\n{inert}\n\n")
    return "".join(blocks)


def vtt(transcript: Transcript) -> str:
    cues, blocks = list(_cues(transcript)), ["WEBVTT\n\n"]
    has_voices = len({cue.speaker for cue in cues}) > 1
    for cue in cues:
        voice = f"<v {html.escape(cue.speaker)}>" if has_voices and cue.speaker else ""
        blocks.append(f"{_times(cue, '.')}\n{voice}{html.escape(cue.text, quote=False)}\n\n")
    return "".join(blocks)


def _cues(transcript: Transcript) -> Iterator[_Cue]:
    sentences = [(s.speaker, s.words) for s in transcript.segments] or [(None, transcript.words)]
    for speaker, words in sentences:
        for part in _parts([word for word in words if word.end > word.start]):
            yield _Cue(part[0].start, part[-1].end, speaker, "\n".join(_lines(part)))


def _parts(words: list[TimedWord]) -> list[list[TimedWord]]:
    def fits(span: slice) -> bool:
        part = words[span]
        if part[-1].end - part[0].start > _CUE_SECONDS or len(part) > 2 * _LINE_LETTERS:
            return False
        return max(map(len, _lines(part))) <= _LINE_LETTERS

    strengths = [0.0]
    for word, following in pairwise(words):
        is_punctuated = unicodedata.category(word.word[-1])[0] == "P"
        pause = max(following.start - word.end, _SHORTEST_PAUSE)
        strengths.append(pause + _PUNCTUATION_PAUSE * is_punctuated)
    spans = cut_to_fit(slice(0, len(words)), fits, strengths) if words else []
    return [words[span] for span in spans]


def _lines(words: Sequence[TimedWord]) -> list[str]:
    """One line if it fits, and else two of about equal length."""
    texts = [word.word for word in words]
    if len(whole := " ".join(texts)) <= _LINE_LETTERS or len(texts) == 1:
        return [whole]
    halves = ([" ".join(texts[:cut]), " ".join(texts[cut:])] for cut in range(1, len(texts)))
    return min(halves, key=lambda lines: max(map(len, lines)))


def _times(cue: _Cue, point: str) -> str:
    return f"{_clock(cue.start, point)} --> {_clock(cue.end, point)}"


def _clock(seconds: float, point: str) -> str:
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{milliseconds:03}"

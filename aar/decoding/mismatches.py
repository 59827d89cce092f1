"""From a long alignment, find where the transcript matches the audio and where it does not."""

import heapq
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from aar.decoding.long_alignment import UNTRANSCRIBED_FRAMES, WordAlignment
from aar.ragged import starts_of
from aar.text.written import WrittenText
from aar.transcript import Doubtful

Reason = Literal["sound not in the text", "text not heard", "poor match"]

_POOR = -30.0  # a word's margin times its frames
_SLOWEST = 100  # frames for a syllable
_ISLAND_FRAMES = 60  # a shorter match between two mismatches may be chance
_USUAL_MARGIN, _PRIOR_WORDS = 0.8, 5  # stands in for a short recording's median
_LOWEST_USUAL = 0.5  # a median margin below this is that of wrong words
_OUTLIER = 2.5  # the gap to the usual margin, times the root of the frames, of a mismatched word
_BESIDE_WORSE = 1.6  # times that, where a neighbour fits worse still


class Mismatch(NamedTuple):
    reason: Reason
    first: int  # words first:last of the transcript
    last: int
    start: int  # frames
    end: int


def find_mismatches(
    alignments: Sequence[WordAlignment | None], speech: np.ndarray
) -> list[Mismatch]:
    """The mismatches, in order. `speech` (frames,) marks the frames in segments."""
    speech_before = starts_of(speech)
    mismatches: list[Mismatch] = []

    def add(mismatch: Mismatch) -> None:
        prior = mismatches[-1] if mismatches else None
        if prior and mismatch.first > prior.last and mismatch.start - prior.end < _ISLAND_FRAMES:
            add(Mismatch("poor match", prior.last, mismatch.first, prior.end, mismatch.start))
            prior = mismatches[-1]
        if prior and prior.last == mismatch.first and prior.reason == mismatch.reason:
            mismatches[-1] = prior._replace(last=mismatch.last, end=mismatch.end)
        else:
            mismatches.append(mismatch)

    word = frame = 0
    at_end = np.full((1, 2), len(speech))
    sentinel = WordAlignment(at_end, 0, at_end)
    for index, aligned in enumerate([*alignments, sentinel]):
        if aligned is None:
            continue
        low, high = speech_before[frame], speech_before[aligned.start]
        if high - low >= UNTRANSCRIBED_FRAMES:
            start, end = speech_before.searchsorted([low + 1, high]).tolist()
            add(Mismatch("sound not in the text", word, word, start - 1, end))
        if word < index:
            add(Mismatch("text not heard", word, index, frame, aligned.start))
        word, frame = index + 1, aligned.end
        length = aligned.end - aligned.start
        if aligned.margin * length < _POOR or length > _SLOWEST * (1 + len(aligned.syllables)):
            add(Mismatch("poor match", index, word, aligned.start, aligned.end))
    return mismatches


def with_outliers(
    mismatches: Sequence[Mismatch], alignments: Sequence[WordAlignment | None], spoken: np.ndarray
) -> list[Mismatch]:
    """These mismatches, and one for each other word that fits far worse than the rest.

    `spoken` (words,) is false for notes and numerals, which have no fit. The spread of a mean
    margin falls with the root of the frames, so a long word needs less of a gap than a short one.
    """
    mismatched = mismatched_words(mismatches)
    judged = {n: w for n, w in enumerate(alignments) if w and spoken[n] and n not in mismatched}
    margins = [word.margin for word in judged.values()]
    usual = float(np.median(margins + [_USUAL_MARGIN] * _PRIOR_WORDS))
    if usual < _LOWEST_USUAL:  # most of the text is wrong, so it is no guide
        usual = _USUAL_MARGIN
    limit = _OUTLIER * max((1 - usual) / (1 - _USUAL_MARGIN), 1)  # a worse fit varies more
    gaps = dict.fromkeys(mismatched, np.inf)
    gaps |= {n: (usual - w.margin) * (w.end - w.start) ** 0.5 for n, w in judged.items()}
    outliers = []
    for index, word in judged.items():
        # A wrong word takes frames from its neighbours, or leaves them some.
        beside_worse = max(gaps.get(index - 1, 0), gaps.get(index + 1, 0)) > gaps[index]
        if gaps[index] > limit * (_BESIDE_WORSE if beside_worse else 1):
            outliers.append(Mismatch("poor match", index, index + 1, word.start, word.end))
    return list(heapq.merge(mismatches, outliers, key=lambda mismatch: mismatch.first))


def mismatched_words(mismatches: Sequence[Mismatch]) -> set[int]:
    return {index for mismatch in mismatches for index in range(mismatch.first, mismatch.last)}


def matched_runs(count: int, mismatches: Sequence[Mismatch]) -> list[range]:
    """The runs of a transcript's `count` words that no mismatch touches or parts."""
    firsts = [0, *(mismatch.last for mismatch in mismatches)]
    lasts = [*(mismatch.first for mismatch in mismatches), count]
    return [range(first, last) for first, last in zip(firsts, lasts, strict=True) if first < last]


def describe(
    mismatch: Mismatch, seconds: Callable[[np.ndarray], np.ndarray], transcript: WrittenText
) -> Doubtful:
    """The mismatch in the user's terms. `seconds` turns (n, 2) frames into times."""
    start, end = seconds(np.array([[mismatch.start, mismatch.end]]))[0].tolist()
    return Doubtful(start, end, mismatch.reason, transcript.quote(mismatch.first, mismatch.last))

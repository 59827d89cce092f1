"""From where a script's words were placed, find the sound stretches and the doubtful ones."""

import heapq
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from aar.ragged import starts_of
from aar.search.long_alignment import UNSCRIPTED_FRAMES, WordAlignment
from aar.text.written import WrittenText
from aar.transcript import Doubtful

Reason = Literal["sound not in the text", "text not heard", "poor match"]

_POOR = -30.0  # a word's margin times its frames
_SLOWEST = 100  # frames for a syllable
_ISLAND_FRAMES = 60  # a shorter match between two doubts may be chance
_USUAL_MARGIN, _PRIOR_WORDS = 0.8, 5  # stands in for a short recording's own median
_LOWEST_USUAL = 0.5  # a median margin below this is that of wrong words
_OUTLIER = 2.5  # the gap to the usual margin, times the root of the frames, of a doubtful word
_BESIDE_WORSE = 1.6  # times that, where a neighbour fits worse still


class Mismatch(NamedTuple):
    reason: Reason
    first: int  # words first:last of the script
    last: int
    start: int  # frames
    end: int


def find_mismatches(
    placements: Sequence[WordAlignment | None], speech: np.ndarray
) -> list[Mismatch]:
    """The doubtful stretches, in order. `speech` (frames,) marks the frames in segments."""
    heard, doubts = starts_of(speech), list[Mismatch]()

    def add(doubt: Mismatch) -> None:
        last = doubts[-1] if doubts else None
        if last and doubt.first > last.last and doubt.start - last.end < _ISLAND_FRAMES:
            add(Mismatch("poor match", last.last, doubt.first, last.end, doubt.start))
        if doubts and doubts[-1].last == doubt.first and doubts[-1].reason == doubt.reason:
            doubts[-1] = doubts[-1]._replace(last=doubt.last, end=doubt.end)
        else:
            doubts.append(doubt)

    word = frame = 0
    for place, placement in enumerate(
        [*placements, WordAlignment(np.full((1, 2), len(speech)), 0)]
    ):
        if placement is None:
            continue
        if heard[placement.start] - heard[frame] >= UNSCRIPTED_FRAMES:
            start, end = heard.searchsorted([heard[frame] + 1, heard[placement.start]]).tolist()
            add(Mismatch("sound not in the text", word, word, start - 1, end))
        if word < place:
            add(Mismatch("text not heard", word, place, frame, placement.start))
        word, frame = place + 1, placement.end
        length = placement.end - placement.start
        if placement.margin * length < _POOR or length > _SLOWEST * (1 + len(placement.syllables)):
            add(Mismatch("poor match", place, word, placement.start, placement.end))
    return doubts


def with_outliers(
    doubts: Sequence[Mismatch], placements: Sequence[WordAlignment | None], spoken: np.ndarray
) -> list[Mismatch]:
    """These doubts, and one for each other word that fits far worse than the recording's rest.

    `spoken` (words,) is false for notes and numerals, which have no fit. The spread of a mean
    margin falls with the root of the frames, so a long word needs less of a gap than a short one.
    """
    doubted = mismatched_words(doubts)
    judged = {n: own for n, own in enumerate(placements) if own and spoken[n] and n not in doubted}
    margins = [own.margin for own in judged.values()]
    usual = float(np.median(margins + [_USUAL_MARGIN] * _PRIOR_WORDS))
    if usual < _LOWEST_USUAL:  # most of the text is wrong, so it is no guide
        usual = _USUAL_MARGIN
    limit = _OUTLIER * max((1 - usual) / (1 - _USUAL_MARGIN), 1)  # a worse fit varies more
    gaps = dict.fromkeys(doubted, np.inf)
    gaps |= {n: (usual - own.margin) * (own.end - own.start) ** 0.5 for n, own in judged.items()}
    outliers = []
    for place, own in judged.items():
        # A wrong word takes frames from its neighbours, or leaves them its own.
        beside_worse = max(gaps.get(place - 1, 0), gaps.get(place + 1, 0)) > gaps[place]
        if gaps[place] > limit * (_BESIDE_WORSE if beside_worse else 1):
            outliers.append(Mismatch("poor match", place, place + 1, own.start, own.end))
    return list(heapq.merge(doubts, outliers, key=lambda doubt: doubt.first))


def mismatched_words(doubts: Sequence[Mismatch]) -> set[int]:
    return {place for doubt in doubts for place in range(doubt.first, doubt.last)}


def matched_runs(count: int, doubts: Sequence[Mismatch]) -> list[range]:
    """The runs of a script's `count` words that no doubt touches or parts."""
    firsts, lasts = (
        [0, *(doubt.last for doubt in doubts)],
        [*(doubt.first for doubt in doubts), count],
    )
    return [range(first, last) for first, last in zip(firsts, lasts, strict=True) if first < last]


def describe(
    doubt: Mismatch, seconds: Callable[[np.ndarray], np.ndarray], script: WrittenText
) -> Doubtful:
    """The doubt in the user's terms. `seconds` turns (n, 2) frames into times."""
    start, end = seconds(np.array([[doubt.start, doubt.end]]))[0].tolist()
    return Doubtful(start, end, doubt.reason, script.quote(doubt.first, doubt.last))

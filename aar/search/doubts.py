"""From where a script's words were placed, find the sound stretches and the doubtful ones."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from aar.files.transcript import Doubtful
from aar.ragged import starts_of
from aar.search.following import UNSCRIPTED_FRAMES, Placement
from aar.text.script import Script

Reason = Literal["sound not in the text", "text not heard", "poor match"]

_POOR = -30.0  # a word's margin times its frames
_SLOWEST = 100  # frames for a syllable
_ISLAND_FRAMES = 60  # a shorter match between two doubts may be chance


class Doubt(NamedTuple):
    reason: Reason
    first: int  # words first:last of the script
    last: int
    start: int  # frames
    end: int


def find_doubts(placements: Sequence[Placement | None], speech: np.ndarray) -> list[Doubt]:
    """The doubtful stretches, in order. `speech` (frames,) marks the frames in segments."""
    heard, doubts = starts_of(speech), list[Doubt]()

    def add(doubt: Doubt) -> None:
        last = doubts[-1] if doubts else None
        if last and doubt.first > last.last and doubt.start - last.end < _ISLAND_FRAMES:
            add(Doubt("poor match", last.last, doubt.first, last.end, doubt.start))
        if doubts and doubts[-1].last == doubt.first and doubts[-1].reason == doubt.reason:
            doubts[-1] = doubts[-1]._replace(last=doubt.last, end=doubt.end)
        else:
            doubts.append(doubt)

    word = frame = 0
    for place, placement in enumerate([*placements, Placement(np.full((1, 2), len(speech)), 0)]):
        if placement is None:
            continue
        if heard[placement.start] - heard[frame] >= UNSCRIPTED_FRAMES:
            start, end = heard.searchsorted([heard[frame] + 1, heard[placement.start]]).tolist()
            add(Doubt("sound not in the text", word, word, start - 1, end))
        if word < place:
            add(Doubt("text not heard", word, place, frame, placement.start))
        word, frame = place + 1, placement.end
        length = placement.end - placement.start
        if placement.margin * length < _POOR or length > _SLOWEST * (1 + len(placement.syllables)):
            add(Doubt("poor match", place, word, placement.start, placement.end))
    return doubts


def sound_runs(count: int, doubts: Sequence[Doubt]) -> list[range]:
    """The runs of a script's `count` words that no doubt touches or parts."""
    firsts, lasts = (
        [0, *(doubt.last for doubt in doubts)],
        [*(doubt.first for doubt in doubts), count],
    )
    return [range(first, last) for first, last in zip(firsts, lasts, strict=True) if first < last]


def describe(doubt: Doubt, seconds: Callable[[np.ndarray], np.ndarray], script: Script) -> Doubtful:
    """The doubt in the user's terms. `seconds` turns (n, 2) frames into times."""
    start, end = seconds(np.array([[doubt.start, doubt.end]]))[0].tolist()
    return Doubtful(start, end, doubt.reason, script.quote(doubt.first, doubt.last))

"""What every annotation reader gives: tiers of timed text. Also, how times overlap."""

import math
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from aar.files.notes import spoken_text


class Interval(NamedTuple):
    start: float  # seconds
    end: float
    text: str
    parts: int = 1  # annotations in it, where the boundaries between them have no time

    @property
    def duration(self) -> float:
        return self.end - self.start

    @property
    def problem(self) -> str:
        """What is wrong with its times, if anything."""
        if not math.isfinite(self.duration):
            return "has no end"
        if self.end < self.start:
            return "ends before it starts"
        if self.end == self.start:
            return "has no length"
        return "is before the audio starts" if self.end <= 0 else ""


@dataclass(frozen=True, eq=False)
class Tier:
    name: str  # empty in a format that has no tiers
    intervals: list[Interval]
    speaker: str = ""
    faults: list[str] = field(default_factory=list)  # they matter only if the tier is used
    is_speech: bool = False  # the format says so, as for subtitles
    has_points: bool = False  # and so no intervals
    is_guess: bool = False  # a recognizer wrote it, and people correct another tier
    # The rest is ELAN's.
    kind: str = ""  # the name of its linguistic type
    parent: str = ""
    subdivides: bool = False  # its annotations are parts of its parent's
    has_vocabulary: bool = False  # its values come from a controlled vocabulary


@dataclass(frozen=True)
class Annotations:
    tiers: list[Tier]
    faults: list[str] = field(default_factory=list)
    media: list[str] = field(default_factory=list)  # names of the recordings that the file links
    origin: float = 0.0  # seconds that were added to the file's times, to give the audio's


def letters(text: str) -> str:
    """The letters and digits of what is said, by which two texts are compared."""
    folded = unicodedata.normalize("NFD", spoken_text(text).lower())
    return "".join(char for char in folded if unicodedata.category(char)[0] in "LMN")


def fold(name: str) -> str:
    """A name without the differences that file systems and typists bring in."""
    return unicodedata.normalize("NFC", name).casefold().strip()


def spans_of(intervals: Iterable[Interval]) -> np.ndarray:
    """(intervals, 2) seconds."""
    return np.array([(i.start, i.end) for i in intervals]).reshape(-1, 2)


def covered_seconds(spans: np.ndarray, others: np.ndarray, depth: int = 1) -> np.ndarray:
    """For each of (spans, 2), the seconds in which at least `depth` of (others, 2) go on."""
    if not len(others):
        return np.zeros(len(spans))
    order = np.argsort(others.ravel(), kind="stable")
    times = others.ravel()[order]
    going_on = np.cumsum(np.tile([1, -1], len(others))[order])
    covered = np.append(0, np.cumsum(np.where(going_on[:-1] >= depth, np.diff(times), 0)))
    return np.diff(np.interp(spans, times, covered), axis=1).ravel()

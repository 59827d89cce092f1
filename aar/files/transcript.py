"""What recognition and segmentation return. Times are in seconds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Segment:
    start: float
    end: float


@dataclass(frozen=True)
class TimedSyllable:
    syllable: str
    start: float
    end: float


@dataclass(frozen=True)
class TimedWord:
    word: str
    start: float
    end: float
    confidence: float  # the word's posterior in the lattice, from 0 to 1
    syllables: list[TimedSyllable]


@dataclass(frozen=True)
class Transcript:
    path: str | None  # None for an array
    seconds: float  # the recording's length
    words: list[TimedWord]

    @property
    def text(self) -> str:
        return " ".join(word.word for word in self.words)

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
    confidence: float  # from 0 to 1
    syllables: list[TimedSyllable]
    doubtful: bool | None = None  # only alignment says


@dataclass(frozen=True)
class Doubtful:
    """A stretch where a recording and its text disagree."""

    start: float
    end: float
    reason: str
    text: str


@dataclass(frozen=True)
class Transcript:
    path: str | None  # None for an array
    seconds: float  # the recording's length
    words: list[TimedWord]
    doubtful: list[Doubtful] | None = None  # only alignment looks for these

    @property
    def text(self) -> str:
        return " ".join(word.word for word in self.words)

"""What recognition and segmentation return. Times are in seconds."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple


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
class TimedPhone:
    phone: str
    start: float
    end: float


@dataclass(frozen=True)
class TimedWord:
    word: str
    start: float
    end: float
    confidence: float  # from 0 to 1
    syllables: list[TimedSyllable]
    doubtful: bool | None = None  # only alignment gives these two
    phones: list[TimedPhone] | None = None


@dataclass(frozen=True)
class Turn:
    """A stretch in which one person speaks."""

    start: float
    end: float
    speaker: str  # S1, S2 and so on, within one recording


@dataclass(frozen=True)
class Sentence:
    """One of a transcript's `segments`."""

    words: list[TimedWord]  # in written form
    speaker: str | None = None  # alignment and live input do not tell speakers apart

    @property
    def start(self) -> float:
        return self.words[0].start

    @property
    def end(self) -> float:
        return self.words[-1].end

    @property
    def text(self) -> str:
        return " ".join(word.word for word in self.words)


@dataclass(frozen=True)
class Doubtful:
    """A stretch where a recording and its text disagree."""

    start: float
    end: float
    reason: str
    text: str


@dataclass(frozen=True)
class Alternative:
    text: str
    score: float  # its log probability, less the best text's


class Arc(NamedTuple):
    source: int
    target: int
    word: str | None  # a word or a subword; None for silence
    acoustic: float  # natural logs
    language: float
    posterior: float


@dataclass(frozen=True)
class WordLattice:
    """Paths run from the first node to the last.

    A path's score is its arcs' `acoustic` + `language_weight` × `language`, less `word_penalty`
    for each that has a word.
    """

    times: list[float]  # of each node
    arcs: list[Arc]
    language_weight: float
    word_penalty: float


@dataclass(frozen=True)
class Transcript:
    path: str | None  # None for an array, bytes or an open file
    seconds: float  # the recording's length
    words: list[TimedWord]
    doubtful: list[Doubtful] | None = None  # only alignment looks for these
    alternatives: list[Alternative] | None = None  # these two are made on request
    lattice: WordLattice | None = None
    id: str | None = None  # in CTM, RTTM and SLF, if not the file's stem
    turns: list[Turn] = field(default_factory=list)
    segments: list[Sentence] = field(default_factory=list)

    def shifted(self, seconds: float) -> Transcript:
        """An alignment of a part of a recording, in the times of the whole."""

        def later[Timed: (TimedWord, TimedSyllable, TimedPhone, Doubtful)](item: Timed) -> Timed:
            start, end = (round(time + seconds, 3) for time in (item.start, item.end))
            return replace(item, start=start, end=end)

        def later_word(word: TimedWord) -> TimedWord:
            syllables, phones = map(later, word.syllables), map(later, word.phones or [])
            return replace(later(word), syllables=list(syllables), phones=list(phones))

        return replace(
            self,
            words=list(map(later_word, self.words)),
            doubtful=list(map(later, self.doubtful or [])),
            segments=[Sentence(list(map(later_word, s.words))) for s in self.segments],
        )

    def in_written_form(self) -> Transcript:
        """With the segments' words in place of those that were spoken."""
        return replace(self, words=[word for segment in self.segments for word in segment.words])

    @property
    def text(self) -> str:
        return " ".join(word.word for word in self.words)


def join_alignments(parts: list[Transcript], path: str, seconds: float) -> Transcript:
    """The parts of one recording, in time order."""
    return Transcript(
        path,
        seconds,
        [word for part in parts for word in part.words],
        [doubt for part in parts for doubt in part.doubtful or []],
        segments=[sentence for part in parts for sentence in part.segments],
    )

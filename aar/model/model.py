"""Everything that training makes and recognition needs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aar.acoustic.stream import Stream
from aar.acoustic.stream_weights import StreamEvidence
from aar.acoustic.topology import Topology
from aar.acoustic.tying import Tying
from aar.files.config import Config, Settings
from aar.files.transcript import TimedSyllable
from aar.language.lexicon import Lexicon
from aar.language.ngrams import Ngrams
from aar.signal.features import FrontEnd
from aar.text.rules import Rules
from aar.text.syllables import Syllabifier


class Summary(Settings, frozen=True):
    """What a model was trained on."""

    recordings: int
    left_out: int
    speakers: int  # 0 where the corpus names none
    hours: float
    recorded_rate: int  # Hz, of the typical recording
    held_back_words: int = 0
    held_back_wer: float | None = None


@dataclass(frozen=True)
class Acoustics:
    tying: Tying
    loops: np.ndarray  # (states,) the chance of staying for one more frame
    streams: dict[str, Stream]
    evidence: StreamEvidence
    boundary_ratios: np.ndarray  # see `acoustic.boundaries`


@dataclass(frozen=True)
class Model:
    preset: str
    config: Config  # with the tuned weights
    summary: Summary
    rules: Rules
    pronunciations: list[str]  # the user's list: a word and its sounds on each line
    mel_filters: np.ndarray
    feature_mean: np.ndarray  # over the training speech
    lexicon: Lexicon
    ngrams: Ngrams
    acoustics: Acoustics

    @cached_property
    def front_end(self) -> FrontEnd:
        return FrontEnd(self.config.features, self.mel_filters)

    @cached_property
    def topology(self) -> Topology:
        return Topology(self.lexicon, self.config.units)

    @cached_property
    def syllabifier(self) -> Syllabifier:
        entries = map(str.split, self.pronunciations)
        return Syllabifier(self.rules, {word: sounds for word, *sounds in entries})

    @cached_property
    def recognizable(self) -> np.ndarray:
        """(words,) which of the lexicon's words can come out."""
        unigrams = self.ngrams.log_prob[1 : 1 + len(self.lexicon.words)]
        lexicon, known = self.lexicon, self.lexicon.spoken & (unigrams > -np.inf)
        if self.config.units.tied:
            return known
        heard = self.acoustics.evidence.examples[lexicon.word_syllables] > 0  # or it has no model
        return known & np.logical_and.reduceat(heard, lexicon.word_starts[:-1])

    def timed_syllables(self, word: str, times: np.ndarray) -> list[TimedSyllable]:
        """The word's syllables as written, at `times` (syllables, 2). A numeral stays whole."""
        spans, parts = times.round(3).tolist(), self.syllabifier(word)
        if not parts:
            return [TimedSyllable(word, spans[0][0], spans[-1][1])]
        return [TimedSyllable(part.text, *span) for part, span in zip(parts, spans, strict=True)]

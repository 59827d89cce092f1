"""How likely a sentence is to end at each pause: from its length, the prosody and the words.

The weights are a logistic model's. docs/written-form.md says what they were set on.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from aar.language.kneser_ney import join_sentences
from aar.language.ngrams import score_words
from aar.model.model import Model
from aar.signal import pitch
from aar.text.conventions import ANY, NO_MARK, Table, outcome_chances
from aar.transcript import TimedWord

_SHORTEST_PAUSE = 0.05  # seconds; no sentence ends at a shorter gap
_BIAS, _LOG_PAUSE, _TEXT = -3.6, 1.1, 0.5
_USUAL_PAUSE, _PER_SECOND_MORE = 0.8, 4.0  # few pauses inside a sentence are longer
# A voice falls, fades and loses its voicing at a sentence's end, and starts the next high and loud.
_PROSODY = np.array([-3.1, -1.9, -1.9, -1.7, 2.7, 2.1, 2.3])  # of `_prosodic_features`
_NARROWEST_RANGES = (2.0, 2.0)  # semitones, dB
_MOST_DEVIATION = 1.5  # interquartile ranges
_WORD_EVIDENCE = 0.6  # the words on the two sides say much the same
_NGRAM_ODDS = (-8, 4)  # the least and the most


def pauses_in(words: Sequence[TimedWord]) -> list[int]:
    """The words that have a pause before them."""
    gaps = range(1, len(words))
    return [n for n in gaps if words[n].start - words[n - 1].end >= _SHORTEST_PAUSE]


class SentenceEnds:
    def __init__(self, model: Model):
        self._model = model

    def log_odds(
        self, words: Sequence[TimedWord], speakers: Sequence[str | None], track: np.ndarray
    ) -> np.ndarray:
        """(words,) of an end before each. `track` is from `track_prosody`, and may be empty."""
        odds, relative = np.full(len(words), -np.inf), _normalised(track, words, speakers)
        text_odds = self._by_marks if ANY in self._model.conventions.endings else self._by_ngrams
        for n in pauses_in(words):
            end, start = words[n - 1].end, words[n].start
            odds[n] = (
                _BIAS
                + _LOG_PAUSE * np.log(start - end)
                + _PER_SECOND_MORE * max(start - end - _USUAL_PAUSE, 0)
                + (_PROSODY @ _prosodic_features(relative, end, start) if len(track) else 0)
                + _TEXT * text_odds([word.word for word in words[max(n - 2, 0) : n]], words[n].word)
            )
        return odds

    def _by_marks(self, before: list[str], after: str) -> float:
        conventions = self._model.conventions
        prior = _mark_odds(conventions.endings, ANY)
        sides = _mark_odds(conventions.endings, before[-1]), _mark_odds(conventions.openings, after)
        return prior + _WORD_EVIDENCE * (sum(sides) - 2 * prior)

    def _by_ngrams(self, before: list[str], after: str) -> float:
        """The words as two sentences, against the words as one."""
        left, right = [s for word in before for s in self._subwords(word)], self._subwords(after)
        parted, joined = (
            score_words(self._model.ngrams, join_sentences(sentences)[:-1]).sum()
            for sentences in ([left, right], [left + right])
        )
        return float(np.clip(parted - joined, *_NGRAM_ODDS)) if joined > -np.inf else 0.0

    @cached_property
    def _subwords(self) -> Callable[[str], list[int]]:
        return self._model.lexicon.subword_encoder(self._model.recognizable)


def _mark_odds(table: Table, word: str) -> float:
    unmarked = np.clip(outcome_chances(table, word)[NO_MARK], 1e-4, 1 - 1e-4)
    return float(np.log((1 - unmarked) / unmarked))


def _normalised(
    track: np.ndarray, words: Sequence[TimedWord], speakers: Sequence[str | None]
) -> np.ndarray:
    """(frames, 2) in interquartile ranges from the speaker's medians; NaN outside voiced speech."""
    numbers = {speaker: number for number, speaker in enumerate(set(speakers))}
    owners, relative = np.full(len(track), -1), np.full(track.shape, np.nan)
    for word, speaker in zip(words, speakers, strict=True):
        owners[_frames(word.start, word.end)] = numbers[speaker]
    owners[np.isnan(track[:, 0])] = -1
    for number in np.unique(owners[owners >= 0]):
        own = track[owners == number]
        low, median, high = np.percentile(own, [25, 50, 75], axis=0)
        relative[owners == number] = (own - median) / np.maximum(high - low, _NARROWEST_RANGES)
    return relative


def _prosodic_features(relative: np.ndarray, end: float, start: float) -> np.ndarray:
    """Four of the speech before a pause, and three of that after it. Spans are in seconds."""

    def voiced(first: float, last: float) -> np.ndarray:
        frames = relative[_frames(first, last)]
        return frames[~np.isnan(frames[:, 0])].T

    def quantile(values: np.ndarray, share: float) -> float:
        return np.sort(values)[round(share * (len(values) - 1))] if len(values) else 0.0

    pitch_before, loudness_before = voiced(end - 1.2, end)
    pitch_after, loudness_after = voiced(start, start + 0.8)
    features = [
        quantile(pitch_before[-8:], 0.2),  # the floor of the last vowel or two
        quantile(pitch_before, 0.5),
        quantile(loudness_before, 0.5),
        voiced(end - 0.3, end).shape[1] * pitch.STEP / 0.3 - 0.5,  # the share that is voiced
        quantile(pitch_after, 0.8),
        quantile(voiced(start, start + 2)[0], 0.2),
        quantile(loudness_after, 0.8),
    ]
    return np.clip(features, -_MOST_DEVIATION, _MOST_DEVIATION)


def _frames(start: float, end: float) -> slice:
    return slice(max(round(start / pitch.STEP), 0), round(end / pitch.STEP))

"""Group timed words into sentences, none of which spans two speakers or a long pause."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from aar.cutting import cut_to_fit
from aar.files.audio import Source, read_blocks
from aar.model.model import Model
from aar.recognition.sentence_ends import SentenceEnds, pauses_in
from aar.signal import pitch
from aar.text.written_form import write_sentence
from aar.transcript import Sentence, TimedWord, Turn

_LONG_PAUSE, _LONGEST_SENTENCE = 1.5, 20.0  # seconds


class SentenceWriter:
    """Turns a model's recognized words into sentences in written form."""

    def __init__(self, model: Model):
        self._model, self._ends = model, SentenceEnds(model)

    def __call__(
        self, words: list[TimedWord], turns: Sequence[Turn] = (), source: Source | None = None
    ) -> list[Sentence]:
        """`source` is the recording, whose pitch tells most about where sentences end."""
        speakers, model = _speakers(words, turns), self._model
        blocks = read_blocks(source, pitch.RATE) if source and pauses_in(words) else []
        odds = self._ends.log_odds(words, speakers, pitch.track_prosody(blocks))
        return [
            Sentence(
                write_sentence(words[span], model.conventions, model.rules), speakers[span.start]
            )
            for span in sentence_spans(words, odds, speakers)
        ]


def sentence_spans(
    words: Sequence[TimedWord], odds: np.ndarray, speakers: Sequence[str | None] = ()
) -> Iterator[slice]:
    """`odds` (words,) has the log odds of an end before each word."""

    def fits(span: slice) -> bool:
        return words[span.stop - 1].end - words[span.start].start <= _LONGEST_SENTENCE

    cuts = {0, len(words), *np.flatnonzero(odds > 0).tolist()}
    cuts.update(n for n, (a, b) in enumerate(pairwise(words), 1) if b.start - a.end >= _LONG_PAUSE)
    cuts.update(n for n, (a, b) in enumerate(pairwise(speakers), 1) if a != b)
    strengths = odds.tolist()
    for first, last in pairwise(sorted(cuts)):
        yield from cut_to_fit(slice(first, last), fits, strengths)


def _speakers(words: Sequence[TimedWord], turns: Sequence[Turn]) -> list[str | None]:
    """For each word, that of the turn nearest to its middle."""
    if not turns:
        return [None] * len(words)
    changes = [(turn.end + following.start) / 2 for turn, following in pairwise(turns)]
    return [turns[bisect_left(changes, (word.start + word.end) / 2)].speaker for word in words]

"""Tell the user of what a transcript does not show: sounds left out, and recordings too hard."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from aar.model.model import Model
from aar.progress import log
from aar.signal.bandwidth import NARROW_RATE
from aar.signal.non_speech import Span
from aar.transcript import TimedWord

_LONGEST_PAUSE = 3  # seconds; less, beside speech, is the ordinary noise between sentences
_FEWEST_WORDS = 5  # to judge a recording by
_BEYOND = 0.5  # of the share of its held-back words that the model got right
_UNKNOWN_WER = 0.5  # where nothing was held back
_MOST_NAMED = 3  # recordings in a batch, for each kind of advice


class Adviser:
    """For one batch of recordings."""

    def __init__(self, model: Model):
        wer = model.tuning.held_back_wer
        self._least_confidence = _BEYOND * (1 - (_UNKNOWN_WER if wer is None else wer))
        self._warns_of_narrow = (
            min(model.summary.recorded_rate, model.config.features.rate) > NARROW_RATE
        )
        self._counts = Counter[str]()

    def of_narrow_band(self, name: object) -> None:
        if self._warns_of_narrow:
            self._warns_of_narrow = False
            log.warning(
                "%s: telephone-band audio, but the model learned from fuller sound; "
                "expect more errors on it and its like, or train on such audio",
                name,
            )

    def of_non_speech(self, name: object, spans: Sequence[Span], has_words: bool) -> None:
        is_notable = any(end - start > _LONGEST_PAUSE or not has_words for start, end in spans)
        if is_notable and self._is_named("had music or other sounds left out"):
            log.warning(
                "%s: %.0f s of music or other sounds, the first at %.0f s, gave no words; "
                "if that is speech or song, set `segmentation.detect_speech` to false in --config",
                name,
                sum(end - start for start, end in spans),
                spans[0][0],
            )

    def of_words(self, name: object, words: Sequence[TimedWord]) -> None:
        if len(words) < _FEWEST_WORDS:
            return
        confidence = np.mean([word.confidence for word in words])
        if confidence < self._least_confidence and self._is_named("are beyond this model"):
            log.warning(
                "%s: it is beyond this model, and only about %.0f%% of the words will be right; "
                "check its language, or transcribe some minutes of such audio for `aar adapt`",
                name,
                100 * confidence,
            )

    def conclude(self) -> None:
        for kind, count in self._counts.items():
            if count > _MOST_NAMED:
                log.warning("In all, %d recordings %s", count, kind)

    def _is_named(self, kind: str) -> bool:
        self._counts[kind] += 1
        return self._counts[kind] <= _MOST_NAMED

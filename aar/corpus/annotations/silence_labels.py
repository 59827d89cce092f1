"""Tell a tier's labels for silence from words that are spelled like them."""

from collections.abc import Iterable
from itertools import pairwise

from aar.corpus.annotations.intervals import Interval, letters

_NEVER_WORDS = {"h#", "<eps>", "<p:>", "<p>", "<sil>", "!sil", "sent-start", "sent-end"}
_SELDOM_WORDS = {"sil", "sp", "spn"}
_OFTEN_WORDS = {"pau", "silb", "sile", "pause", "silence", "silent"}
_GAP = 0.05  # seconds between intervals that show a pause with no label


def may_be_silence(text: str) -> bool:
    return text.lower() in _NEVER_WORDS | _SELDOM_WORDS | _OFTEN_WORDS


def words_like_silence(texts: Iterable[str]) -> set[str]:
    """The labels that running text has as words."""
    sentences = (words for text in texts if len(words := text.split()) > 1)
    vocabulary = {word.strip(".,;:!?").lower() for words in sentences for word in words}
    return vocabulary & {"sil", *_OFTEN_WORDS}


def silence_labels(intervals: list[Interval], words: set[str]) -> set[str]:
    """The labels, in lower case, by which these intervals, in time order, mean silence.

    `pau` is one where it stands at both ends, or where pauses are shown in no other way.
    """
    labels = [interval.text.lower() for interval in intervals]
    certain = set(labels) & (_NEVER_WORDS | (_SELDOM_WORDS - words))
    doubtful = (set(labels) & _OFTEN_WORDS) - words
    if not doubtful:
        return certain
    filled = [label for label in labels if letters(label)]
    ends = {filled[0], filled[-1]}
    if len(filled) > 2 and ends <= doubtful:
        return certain | ends
    has_gaps = any(after.start - before.end > _GAP for before, after in pairwise(intervals))
    if certain or has_gaps or len(filled) < len(labels) or intervals[0].start > _GAP:
        return certain
    is_among_sentences = any(" " in label for label in labels)
    return doubtful if is_among_sentences else doubtful & ends

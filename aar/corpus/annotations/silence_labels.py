"""Tell a tier's labels for silence from words that are spelled like them."""

from collections.abc import Iterable
from itertools import pairwise

from aar.corpus.annotations.intervals import Mark, letters

_NEVER_WORDS = {"h#", "<eps>", "<p:>", "<p>", "<sil>", "!sil", "sent-start", "sent-end"}
_SELDOM_WORDS = {"sil", "sp", "spn"}
_OFTEN_WORDS = {"pau", "silb", "sile", "pause", "silence", "silent"}
_GAP = 0.05  # seconds between marks that show a pause with no label


def may_be_silence(text: str) -> bool:
    label = text.lower()
    return label in _NEVER_WORDS or label in _SELDOM_WORDS or label in _OFTEN_WORDS


def words_like_silence(texts: Iterable[str]) -> set[str]:
    """The labels that running text has as words."""
    sentences = (words for text in texts if len(words := text.split()) > 1)
    return {
        label
        for words in sentences
        for word in words
        if (label := word.strip(".,;:!?").lower()) == "sil" or label in _OFTEN_WORDS
    }


def silence_labels(marks: list[Mark], words: set[str]) -> set[str]:
    """The labels, in lower case, by which these marks, in time order, mean silence.

    `pau` is one where it stands at both ends, or where pauses are shown in no other way.
    """
    labels = [mark.text.lower() for mark in marks]
    found = set(labels) & (_NEVER_WORDS | (_SELDOM_WORDS - words))
    doubtful = (set(labels) & _OFTEN_WORDS) - words
    if not doubtful:
        return found
    filled = [label for label in labels if letters(label)]
    ends = {filled[0], filled[-1]}
    if len(filled) > 2 and ends <= doubtful:
        return found | ends
    has_gaps = any(after.start - mark.end > _GAP for mark, after in pairwise(marks))
    if found or has_gaps or len(filled) < len(labels) or marks[0].start > _GAP:
        return found
    is_among_sentences = any(" " in label for label in labels)
    return doubtful if is_among_sentences else doubtful & ends

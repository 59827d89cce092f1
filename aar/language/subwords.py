"""Subwords of whole syllables, learnt by byte-pair encoding (BPE), to build OOV words from.

A subword is named by its syllables, with the word-boundary mark `+` on each side where its word
goes on: `ka-ra+`, `+ta`. A word that stays whole keeps its name.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np

from aar.ragged import starts_of
from aar.text.characters import PLUS, as_written
from aar.text.syllables import Syllable

BOUNDARY_MARK = "+"
_BETWEEN, _VARIANT = "-", "~"
# Where these three are letters, a subword's name has their wide forms.
_ESCAPE = str.maketrans("+-~", PLUS + "－～")
_UNESCAPE = {wide: plain for plain, wide in _ESCAPE.items()}
_ROUND = 1.5  # each round merges pairs down to this many times rarer than the commonest

Pronunciations = Mapping[str, Sequence[Syllable]]


class Vocabulary:
    """Names the words and subwords that a language model is made of."""

    def __init__(self) -> None:
        self.pronunciations: dict[str, Sequence[Syllable]] = {}
        self._names: dict[tuple, str] = {}
        self._uses = Counter[str]()

    def add(self, word: str, parts: Sequence[Sequence[Syllable]]) -> list[str]:
        """The names of a word's subwords, given each one's syllables."""
        if len(parts) == 1:
            self.pronunciations.setdefault(word, parts[0])
            return [word]
        last = len(parts) - 1
        return [self.add_subword(part, n > 0, n < last) for n, part in enumerate(parts)]

    def add_subword(
        self, syllables: Sequence[Syllable], joins_left: bool, joins_right: bool
    ) -> str:
        if (key := (joins_left, joins_right, *syllables)) not in self._names:
            before, after = (BOUNDARY_MARK if joins else "" for joins in key[:2])
            text = _BETWEEN.join(syllable.text.translate(_ESCAPE) for syllable in syllables)
            self._uses[plain := before + text + after] += 1
            if self._uses[plain] > 1:  # written alike, but pronounced differently
                text += f"{_VARIANT}{self._uses[plain]}"
            self._names[key] = before + text + after
            self.pronunciations[self._names[key]] = syllables
        return self._names[key]


def learn_bpe(
    words: Pronunciations, counts: Mapping[str, int], min_count: int, vocabulary: Vocabulary
) -> dict[str, list[str]]:
    """Each word's subwords. Join neighbours that meet `min_count` times, commonest first."""
    units: dict[tuple[Syllable, bool, bool], int] = {}
    coded = [
        units.setdefault((syllable, index == 0, index == len(parts) - 1), len(units))
        for parts in words.values()
        for index, syllable in enumerate(parts)
    ]
    limits = starts_of(np.array([len(parts) for parts in words.values()]))
    word_of = np.repeat(np.arange(len(words)), np.diff(limits))
    weights = np.array([counts.get(word, 0) for word in words])
    firsts = _merge(np.array(coded, np.int64), word_of, weights, min_count)

    offsets = (firsts - limits[word_of[firsts]]).tolist()
    groups, segmentations = pairwise(firsts.searchsorted(limits).tolist()), {}
    for (word, syllables), (low, high) in zip(words.items(), groups, strict=True):
        cuts = pairwise([*offsets[low:high], len(syllables)])
        segmentations[word] = vocabulary.add(word, [syllables[first:last] for first, last in cuts])
    return segmentations


def written_syllables(subword: str) -> list[str]:
    """A whole word's name does not show its syllables, so it gives one text."""
    if BOUNDARY_MARK not in subword:
        return [as_written(subword)]
    texts = subword.strip(BOUNDARY_MARK).partition(_VARIANT)[0].split(_BETWEEN)
    return [text.translate(_UNESCAPE) for text in texts]


def join_subwords(subwords: Iterable[str]) -> str:
    """The word that these subwords make."""
    return "".join(text for subword in subwords for text in written_syllables(subword))


def _merge(
    units: np.ndarray, word_of: np.ndarray, weights: np.ndarray, min_count: int
) -> np.ndarray:
    """Where each merged unit starts. A round merges every pair that beats those beside it."""
    firsts = np.arange(len(units))
    while len(inner := np.flatnonzero(word_of[1:] == word_of[:-1])):
        size = units.max() + 1
        _, pairs = np.unique(units[inner] * size + units[inner + 1], return_inverse=True)
        counts = np.bincount(pairs, weights[word_of[inner]])
        if counts.max() < min_count:
            break
        rank = np.zeros(len(units) + 1)  # of the pair that ends at each unit; ties are broken
        rank[inner + 1] = (counts + np.arange(len(counts)) / len(counts))[pairs]
        pair_rank = rank[inner + 1]
        chosen = (pair_rank >= max(min_count, counts.max() / _ROUND)) & (pair_rank > rank[inner])
        chosen &= pair_rank >= rank[inner + 2]
        units[inner[chosen]] = size + pairs[chosen]
        units, word_of, firsts = (np.delete(a, inner[chosen] + 1) for a in (units, word_of, firsts))
    return firsts

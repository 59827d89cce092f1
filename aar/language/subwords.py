"""Cut words into pieces made of whole syllables, from which unseen words can be built.

A piece is named by its syllables, with `+` on each side where its word goes on: `ka-ra+`, `+ta`.
A word that stays whole keeps its own name.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from aar.ragged import starts_of
from aar.text.characters import PLUS, as_written
from aar.text.syllables import Syllable

BOUNDARY_MARK = "+"
_BETWEEN, _VARIANT = "-", "~"
# Where these three are letters, a piece's name has their wide forms.
_ESCAPE = str.maketrans("+-~", PLUS + "－～")
_UNESCAPE = {wide: plain for plain, wide in _ESCAPE.items()}
_ROUND = 1.5  # each round merges pairs down to this many times rarer than the commonest

Pronunciations = Mapping[str, Sequence[Syllable]]


class Vocabulary(NamedTuple):
    segmentations: dict[str, list[str]]  # each word's pieces
    pronunciations: dict[str, Sequence[Syllable]]  # each piece's syllables


def learn_bpe(words: Pronunciations, counts: Mapping[str, int], fewest: int) -> Vocabulary:
    """Join neighbours that meet at least `fewest` times, commonest first (byte-pair encoding)."""
    units: dict[tuple[Syllable, bool, bool], int] = {}
    coded = [
        units.setdefault((syllable, place == 0, place == len(parts) - 1), len(units))
        for parts in words.values()
        for place, syllable in enumerate(parts)
    ]
    limits = starts_of(np.array([len(parts) for parts in words.values()]))
    owners = np.repeat(np.arange(len(words)), np.diff(limits))
    weights = np.array([counts.get(word, 0) for word in words])
    firsts = _merge(np.array(coded, np.int64), owners, weights, fewest)

    offsets, groups = (firsts - limits[owners[firsts]]).tolist(), firsts.searchsorted(limits)
    vocabulary, names, uses = Vocabulary({}, {}), dict[tuple, str](), Counter[str]()
    for (word, parts), (low, high) in zip(words.items(), pairwise(groups.tolist()), strict=True):
        vocabulary.segmentations[word] = []
        for first, last in pairwise([*offsets[low:high], len(parts)]):
            before, after = BOUNDARY_MARK * (first > 0), BOUNDARY_MARK * (last < len(parts))
            if (key := (before, after, *parts[first:last])) not in names:
                text = _BETWEEN.join(part.text.translate(_ESCAPE) for part in parts[first:last])
                uses[plain := before + text + after] += 1
                text += f"{_VARIANT}{uses[plain]}" * (uses[plain] > 1)  # the same but in sound
                names[key] = before + text + after if before or after else word
                vocabulary.pronunciations[names[key]] = parts[first:last]
            vocabulary.segmentations[word].append(names[key])
    return vocabulary


def written_syllables(piece: str) -> list[str]:
    """A whole word's name does not show its syllables, so it gives one text."""
    if BOUNDARY_MARK not in piece:
        return [as_written(piece)]
    texts = piece.strip(BOUNDARY_MARK).partition(_VARIANT)[0].split(_BETWEEN)
    return [text.translate(_UNESCAPE) for text in texts]


def join_subwords(pieces: Iterable[str]) -> str:
    """The word that these pieces make."""
    return "".join(text for piece in pieces for text in written_syllables(piece))


def _merge(units: np.ndarray, owners: np.ndarray, weights: np.ndarray, fewest: int) -> np.ndarray:
    """Where each merged unit starts. A round merges every pair that beats those beside it."""
    firsts = np.arange(len(units))
    while len(inner := np.flatnonzero(owners[1:] == owners[:-1])):
        size = units.max() + 1
        _, pairs = np.unique(units[inner] * size + units[inner + 1], return_inverse=True)
        counts = np.bincount(pairs, weights[owners[inner]])
        if counts.max() < fewest:
            break
        rank = np.zeros(len(units) + 1)  # of the pair that ends at each unit; ties are broken
        rank[inner + 1] = (counts + np.arange(len(counts)) / len(counts))[pairs]
        own = rank[inner + 1]
        chosen = (own >= max(fewest, counts.max() / _ROUND)) & (own > rank[inner])
        chosen &= own >= rank[inner + 2]
        units[inner[chosen]] = size + pairs[chosen]
        units, owners, firsts = (np.delete(a, inner[chosen] + 1) for a in (units, owners, firsts))
    return firsts

"""Estimate interpolated modified Kneser-Ney n-grams (Chen and Goodman, 1998) from mixed texts."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from aar.language.lexicon import END, START, UNKNOWN
from aar.language.ngrams import Ngrams, backoff_weights, link_ngrams, score_words

_FALLBACK_DISCOUNTS = np.array([0.0, 0.5, 1.0, 1.5])  # for texts too small to estimate them
_PRIVATE_WORDS = 3


def join_sentences(sentences: Iterable[Iterable[int]]) -> np.ndarray:
    """One run of word numbers, with START before and END after each sentence."""
    return np.fromiter(chain.from_iterable((START, *s, END) for s in sentences), np.int32)


class NgramEstimator:
    """A Kneser-Ney model of each text, over the n-grams of them all, ready to be mixed.

    `joins` is the lexicon's: (vocabulary, 2) whether a piece joins the one before, and after.
    With it, an n-gram that occurs once in all the texts and touches three or more words is
    pruned, since a chain of such n-grams would spell out the sentence that they came from.
    """

    def __init__(
        self,
        texts: Sequence[np.ndarray],
        vocabulary_size: int,
        order: int,
        joins: np.ndarray | None = None,
    ):
        words = np.concatenate(texts).astype(np.int64)
        text_of = np.repeat(np.arange(len(texts)), [len(text) for text in texts])
        self._grow_tree(words, vocabulary_size, order)
        self._known = np.bincount(words, minlength=vocabulary_size) > 0
        self._known[[START, UNKNOWN]] = False, True
        pruned = np.zeros(len(self._word), bool) if joins is None else self._find_private(joins)
        self._probabilities = np.stack(
            [self._smooth(self._count(text_of == number), pruned) for number in range(len(texts))]
        )
        self._keep(~pruned)

    def mix(self, shares: Sequence[float] | np.ndarray) -> Ngrams:
        """One back-off model: exact for the listed n-grams, and normalised for the rest.

        A text counts for more after a history that is likelier in it.
        """
        likeness = np.sqrt(np.where(self._probabilities > 0, self._probabilities, 1))
        for order in self._orders[1:-1]:
            likeness[:, order] *= likeness[:, self._parent[order]]
        weights = np.asarray(shares)[:, None] * likeness[:, self._parent]
        return self._link(np.average(self._probabilities, axis=0, weights=weights))

    def _link(self, probability: np.ndarray) -> Ngrams:
        with np.errstate(divide="ignore"):
            log_prob = np.log(probability)
        backoff = backoff_weights(self._parent, self._suffix, probability)
        return link_ngrams(self._parent, self._word, self._suffix, log_prob, backoff)

    def best_shares(self, held_back: np.ndarray) -> list[float]:
        """The mix of the texts that predicts `held_back` best."""
        scored = self._known[held_back] & (held_back != UNKNOWN)
        alone = [score_words(self._link(own), held_back)[scored] for own in self._probabilities]
        return likeliest_mix(np.exp(alone))

    def _grow_tree(self, words: np.ndarray, size: int, order: int) -> None:
        """Number the n-grams by order, then history, then last word."""
        parents, lasts = [np.zeros(1 + size, np.int64)], [np.arange(-1, size)]
        suffixes = [parents[0]]
        self._orders = [slice(1, 1 + size)]
        self._ending = [1 + words]  # for each order, the node that ends at each place, or 0
        for _ in range(1, order):
            shorter, first = self._ending[-1], self._orders[-1].stop
            places = 1 + np.flatnonzero((shorter[:-1] > 0) & (words[1:] != START))
            keys, example, numbers = np.unique(
                shorter[places - 1] * size + words[places], return_index=True, return_inverse=True
            )
            parents.append(keys // size)
            lasts.append(keys % size)
            suffixes.append(shorter[places[example]])
            self._ending.append(np.zeros_like(words))
            self._ending[-1][places] = first + numbers
            self._orders.append(slice(first, first + len(keys)))
        self._parent, self._word, self._suffix = map(np.concatenate, (parents, lasts, suffixes))

    def _find_private(self, joins: np.ndarray) -> np.ndarray:
        """(nodes,) which n-grams occur once and touch too many words."""
        is_word = ~np.isin(self._word, (START, END))
        opens_word = is_word & ~joins[self._word, 0]
        touched = is_word.astype(np.int32)
        for order in self._orders[1:]:
            touched[order] = touched[self._parent[order]] + opens_word[order]
        return (touched >= _PRIVATE_WORDS) & (self._occurrences(slice(None)) == 1)

    def _keep(self, kept: np.ndarray) -> None:
        """Renumber the tree. The parts of a kept n-gram are kept: they are no rarer or longer."""
        numbers = np.append(0, np.cumsum(kept))
        self._parent = numbers[self._parent[kept]]
        self._suffix = numbers[self._suffix[kept]]
        self._word = self._word[kept]
        self._probabilities = self._probabilities[:, kept]
        self._orders = [slice(numbers[own.start], numbers[own.stop]) for own in self._orders]
        del self._ending

    def _occurrences(self, places: np.ndarray | slice) -> np.ndarray:
        """(nodes,) how often each n-gram ends at these places."""
        counts = np.zeros(len(self._word), np.int64)
        for ending in self._ending:
            counts += np.bincount(ending[places], minlength=len(counts))
        return counts

    def _count(self, places: np.ndarray) -> np.ndarray:
        """Kneser-Ney counts: how many words precede an n-gram, or else how often it occurs."""
        plain = self._occurrences(places)
        preceded = np.bincount(self._suffix, plain > 0, len(plain)).astype(np.int64)
        counts = np.where(preceded > 0, preceded, plain)
        counts[1 + START] = 0
        return counts

    def _smooth(self, counts: np.ndarray, pruned: np.ndarray) -> np.ndarray:
        """A pruned n-gram gives its whole count to the order below, as in KenLM's `--prune`."""
        probability = np.zeros(len(counts))
        for order in self._orders:
            count, parent = counts[order], self._parent[order]
            discount = np.where(pruned[order], count, _discounts(count)[np.minimum(count, 3)])
            total, spare = (np.bincount(parent, values)[parent] for values in (count, discount))
            unigrams = order.start == 1
            lower = (
                self._known / self._known.sum() if unigrams else probability[self._suffix[order]]
            )
            smoothed = (count - discount + spare * lower) / np.maximum(total, 1)
            probability[order] = np.where(total > 0, smoothed, lower)
        return probability


def likeliest_mix(probabilities: np.ndarray) -> list[float]:
    """Each model's share, by expectation-maximisation on their (models, words) probabilities."""
    count, words = probabilities.shape
    shares = np.full(count, 1 / count)
    for _ in range(30):
        parts = shares[:, None] * probabilities
        shares = (1 + (parts / parts.sum(axis=0)).sum(axis=1)) / (count + words)
    return shares.tolist()


def _discounts(counts: np.ndarray) -> np.ndarray:
    """What is taken from n-grams that occur 0, 1, 2 and more times."""
    times = np.bincount(np.minimum(counts, 5), minlength=6)[1:5]
    if not times.all():
        return _FALLBACK_DISCOUNTS
    ranks = np.arange(1, 4)
    discounts = ranks - (ranks + 1) * times[0] / (times[0] + 2 * times[1]) * times[1:] / times[:3]
    return np.append(0.0, discounts) if (discounts > 0).all() else _FALLBACK_DISCOUNTS

"""Estimate interpolated modified Kneser-Ney n-grams (Chen and Goodman, 1998) from mixed texts."""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import chain

import numpy as np

from aar.language.lexicon import END, START, UNKNOWN
from aar.language.ngrams import Ngrams, NgramTree, build_ngram_tree, score_words

_FALLBACK_DISCOUNTS = np.array([0.0, 0.5, 1.0, 1.5])  # for texts too small to estimate them
_PRIVATE_WORDS = 3


def join_sentences(sentences: Iterable[Iterable[int]]) -> np.ndarray:
    """One run of word numbers, with START before and END after each sentence."""
    return np.fromiter(chain.from_iterable((START, *s, END) for s in sentences), np.int32)


class NgramEstimator:
    """A Kneser-Ney model of each text, over the n-grams of them all, ready to be mixed.

    With the lexicon's `boundary_marks` (vocabulary, 2), an n-gram that occurs once in all the
    texts and touches three or more words is pruned, since a chain of such n-grams would give away
    the sentence that they came from. Where the texts are the same sentences cut in several ways,
    `per_cut` is the number in each, so that a phrase does not count once for each way.
    """

    def __init__(
        self,
        texts: Sequence[np.ndarray],
        vocabulary_size: int,
        order: int,
        boundary_marks: np.ndarray | None = None,
        per_cut: int | None = None,
    ):
        words = np.concatenate(texts)
        starts = np.flatnonzero(words == START)
        self._tree, longest = build_ngram_tree(words, starts, vocabulary_size, order)
        self._known = np.bincount(words, minlength=vocabulary_size) > 0
        self._known[[START, UNKNOWN]] = False, True
        limits = np.cumsum([len(text) for text in texts])[:-1]
        by_text, pruned = np.split(longest, limits), np.zeros(len(self._tree.word), bool)
        if boundary_marks is not None:
            step = per_cut or len(texts)
            pruned = self._find_private(np.split(longest, limits[step - 1 :: step]), boundary_marks)
        self._probabilities = np.stack([self._smooth(self._count(n), pruned) for n in by_text])
        self._keep(~pruned)

    def mix(self, weights: Sequence[float] | np.ndarray) -> Ngrams:
        """One back-off model: exact for the listed n-grams, and normalised for the rest.

        A text counts for more after a history that is likelier in it.
        """
        tree = self._tree
        likeness = np.sqrt(np.where(self._probabilities > 0, self._probabilities, 1))
        for order in tree.orders[1:-1]:
            likeness[:, order] *= likeness[:, tree.parent[order]]
        by_node = np.asarray(weights)[:, None] * likeness[:, tree.parent]
        return tree.normalised(np.average(self._probabilities, axis=0, weights=by_node))

    def best_weights(self, dev_text: np.ndarray, texts: int | None = None) -> list[float]:
        """The first `texts` texts' interpolation weights that predict `dev_text` best."""
        scored = self._known[dev_text] & (dev_text != UNKNOWN)
        models = map(self._tree.normalised, self._probabilities[:texts])
        return estimate_mix_weights(
            np.exp([score_words(model, dev_text)[scored] for model in models])
        )

    def _find_private(self, by_cut: list[np.ndarray], boundary_marks: np.ndarray) -> np.ndarray:
        """(nodes,) which n-grams occur once and touch too many words."""
        tree = self._tree
        is_word = ~np.isin(tree.word, (START, END))
        new_words = (is_word & ~boundary_marks[tree.word, 0]).astype(np.int32)
        touched = is_word.astype(np.int32)
        for order in tree.orders[1:]:
            touched[order] = touched[tree.parent[order]] + new_words[order]
        occurrences = reduce(np.maximum, map(self._occurrences, by_cut))
        return (touched >= _PRIVATE_WORDS) & (occurrences == 1)

    def _keep(self, kept: np.ndarray) -> None:
        """Renumber the tree. The parts of a kept n-gram are kept: they are no rarer or longer."""
        self._probabilities = self._probabilities[:, kept]
        parent, word, suffix, orders = self._tree
        numbers = np.append(0, np.cumsum(kept))
        orders = [slice(numbers[order.start], numbers[order.stop]) for order in orders]
        self._tree = NgramTree(numbers[parent[kept]], word[kept], numbers[suffix[kept]], orders)

    def _occurrences(self, longest: np.ndarray) -> np.ndarray:
        """(nodes,) how often each n-gram occurs: as one of the `longest`, or as a suffix of one."""
        counts = np.bincount(longest, minlength=len(self._tree.word))
        for order in self._tree.orders[:0:-1]:
            np.add.at(counts, self._tree.suffix[order], counts[order].copy())
        return counts

    def _count(self, longest: np.ndarray) -> np.ndarray:
        """Kneser-Ney counts: how many words precede an n-gram, or else how often it occurs."""
        plain = self._occurrences(longest)
        preceded = np.bincount(self._tree.suffix, plain > 0, len(plain)).astype(np.int64)
        counts = np.where(preceded > 0, preceded, plain)
        counts[1 + START] = 0
        return counts

    def _smooth(self, counts: np.ndarray, pruned: np.ndarray) -> np.ndarray:
        """A pruned n-gram gives its whole count to the order below, as in KenLM's `--prune`."""
        probability = np.zeros(len(counts))
        for order in self._tree.orders:
            count, parent = counts[order], self._tree.parent[order]
            discount = np.where(pruned[order], count, _discounts(count)[np.minimum(count, 3)])
            total, freed = (np.bincount(parent, values)[parent] for values in (count, discount))
            if order.start == 1:
                lower = self._known / self._known.sum()
            else:
                lower = probability[self._tree.suffix[order]]
            smoothed = (count - discount + freed * lower) / np.maximum(total, 1)
            probability[order] = np.where(total > 0, smoothed, lower)
        return probability


def estimate_mix_weights(probabilities: np.ndarray) -> list[float]:
    """Each model's weight, by expectation-maximisation on their (models, words) probabilities."""
    count, words = probabilities.shape
    weights = np.full(count, 1 / count)
    for _ in range(30):
        parts = weights[:, None] * probabilities
        weights = (1 + (parts / parts.sum(axis=0)).sum(axis=1)) / (count + words)
    return weights.tolist()


def _discounts(counts: np.ndarray) -> np.ndarray:
    """What is taken from n-grams that occur 0, 1, 2 and more times."""
    times = np.bincount(np.minimum(counts, 5), minlength=6)[1:5]
    if not times.all():
        return _FALLBACK_DISCOUNTS
    ranks = np.arange(1, 4)
    discounts = ranks - (ranks + 1) * times[0] / (times[0] + 2 * times[1]) * times[1:] / times[:3]
    return np.append(0.0, discounts) if (discounts > 0).all() else _FALLBACK_DISCOUNTS

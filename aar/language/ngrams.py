"""A back-off n-gram model, stored as a tree of word sequences."""

from typing import NamedTuple

import numpy as np

from aar.kernel import as_int, kernel
from aar.language.lexicon import END


class Ngrams(NamedTuple):
    """Node 0 is the empty history and node 1 + w is word w. Logs are natural."""

    word: np.ndarray  # (nodes,) the last word of each n-gram
    log_prob: np.ndarray  # (nodes,) of that word, given the others; -inf if it never occurs
    backoff: np.ndarray  # (nodes,) log weight of using a shorter history after this one
    suffix: np.ndarray  # (nodes,) the node of the n-gram without its first word
    children: np.ndarray  # (nodes + 1,) a node's extensions are children[n]:children[n + 1]


class NgramTree(NamedTuple):
    """The nodes of `Ngrams`, without probabilities: by order, then history, then last word."""

    parent: np.ndarray  # (nodes,) the node of the n-gram without its last word; ascending
    word: np.ndarray
    suffix: np.ndarray
    orders: list[slice]  # the nodes of each order

    def to_ngrams(self, log_prob: np.ndarray, backoff: np.ndarray) -> Ngrams:
        children = 1 + np.searchsorted(self.parent[1:], np.arange(len(self.parent) + 1))
        return Ngrams(
            self.word.astype(np.int32),
            log_prob.astype(np.float32),
            backoff.astype(np.float32),
            self.suffix.astype(np.int32),
            children.astype(np.int32),
        )

    def normalised(self, probability: np.ndarray) -> Ngrams:
        """The model whose back-off weights make each history's probabilities sum to one."""
        longer = self.parent > 0
        left_over, left_over_below = (
            np.maximum(1 - np.bincount(self.parent[longer], listed, len(self.parent)), 1e-12)
            for listed in (probability[longer], probability[self.suffix[longer]])
        )
        with np.errstate(divide="ignore"):
            log_prob = np.log(probability)
        return self.to_ngrams(log_prob, np.log(left_over / left_over_below))


def build_ngram_tree(
    words: np.ndarray, starts: np.ndarray, size: int, order: int
) -> tuple[NgramTree, np.ndarray]:
    """The tree of `size` unigrams and of all n-grams in runs of `words` that begin at `starts`.

    Also returns, for each position in `words`, the node of the longest n-gram that ends there.
    """
    continues = np.ones(len(words), bool)
    continues[starts] = False
    keys = [np.arange(-1, size)]  # parent × size + word
    suffixes = [np.zeros(1 + size, np.int64)]
    orders = [slice(1, 1 + size)]
    longest = 1 + words.astype(np.int64)
    ends = np.ones(len(words), bool)  # where an n-gram of the order in hand ends
    for _ in range(1, order):
        ends = np.roll(ends, 1) & continues
        before = np.roll(ends, -1)
        distinct, numbers = np.unique(longest[before] * size + words[ends], return_inverse=True)
        keys.append(distinct)
        suffixes.append(np.empty_like(distinct))
        suffixes[-1][numbers] = longest[ends]
        first = orders[-1].stop
        longest[ends] = first + numbers
        orders.append(slice(first, first + len(distinct)))
    parent, word = np.divmod(np.concatenate(keys), size)
    parent[0], word[0] = 0, -1
    return NgramTree(parent, word, np.concatenate(suffixes), orders), longest


@kernel
def advance(ngrams: Ngrams, history: int, word: int) -> tuple[float, int]:
    """log P(word | history), and the history for the next word."""
    score, node = 0.0, -1
    while history and node < 0:
        low, high = ngrams.children[history], ngrams.children[history + 1]
        index = low + lower_bound(ngrams.word[low:high], word)
        if index < high and ngrams.word[index] == word:
            node = index
        else:
            score += ngrams.backoff[history]
            history = ngrams.suffix[history]
    if node < 0:
        node = 1 + word
    score += ngrams.log_prob[node]
    # A history matters only if an n-gram extends it or it has a back-off weight.
    while node and ngrams.children[node] == ngrams.children[node + 1] and not ngrams.backoff[node]:
        node = ngrams.suffix[node]
    return score, node


@kernel
def lower_bound(ordered: np.ndarray, value: int) -> int:
    """`np.searchsorted` for one value; it compiles and runs faster than numba's."""
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) // 2
        if ordered[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def score_words(ngrams: Ngrams, words: np.ndarray) -> np.ndarray:
    """Log probabilities of a run of sentences, each of which opens with word 0."""
    scores = np.zeros(len(words))
    history = 1
    for index in range(len(words)):
        if words[index]:
            scores[index], history = advance(ngrams, history, words[index])
        else:
            history = 1
    return scores


@kernel
def sample_words(ngrams: Ngrams, uniforms: np.ndarray) -> np.ndarray:
    """A word for each uniform number, drawn among those listed after the history so far."""
    words, history = np.empty(len(uniforms), np.int32), 1
    totals = np.cumsum(np.exp(ngrams.log_prob.astype(np.float64)))
    for index in range(len(words)):
        while ngrams.children[history] == ngrams.children[history + 1]:
            history = ngrams.suffix[history]
        low, high = ngrams.children[history], ngrams.children[history + 1]
        target = totals[low - 1] + uniforms[index] * (totals[high - 1] - totals[low - 1])
        words[index] = ngrams.word[min(low + np.searchsorted(totals[low:high], target), high - 1)]
        history = 1 if words[index] == END else advance(ngrams, history, as_int(words[index]))[1]
    return words

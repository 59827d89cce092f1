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


def link_ngrams(
    parent: np.ndarray,
    word: np.ndarray,
    suffix: np.ndarray,
    log_prob: np.ndarray,
    backoff: np.ndarray,
) -> Ngrams:
    """From each node's parent, in ascending order."""
    children = 1 + np.searchsorted(parent[1:], np.arange(len(parent) + 1))
    return Ngrams(
        word.astype(np.int32),
        log_prob.astype(np.float32),
        backoff.astype(np.float32),
        suffix.astype(np.int32),
        children.astype(np.int32),
    )


def backoff_weights(parent: np.ndarray, suffix: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """The log weights that make the probabilities after each history sum to one."""
    longer = parent > 0
    left, left_below = (
        np.maximum(1 - np.bincount(parent[longer], own, len(parent)), 1e-12)
        for own in (probability[longer], probability[suffix[longer]])
    )
    return np.log(left / left_below)


@kernel
def advance(ngrams: Ngrams, history: int, word: int) -> tuple[float, int]:
    """log P(word | history), and the history for the next word."""
    score, node = 0.0, -1
    while history and node < 0:
        low, high = ngrams.children[history], ngrams.children[history + 1]
        place = low + lower_bound(ngrams.word[low:high], word)
        if place < high and ngrams.word[place] == word:
            node = place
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
    for place in range(len(words)):
        if words[place]:
            scores[place], history = advance(ngrams, history, words[place])
        else:
            history = 1
    return scores


@kernel
def sample_words(ngrams: Ngrams, chances: np.ndarray) -> np.ndarray:
    """A word for each uniform number, drawn among those listed after the history so far."""
    words, history = np.empty(len(chances), np.int32), 1
    totals = np.cumsum(np.exp(ngrams.log_prob.astype(np.float64)))
    for place in range(len(words)):
        while ngrams.children[history] == ngrams.children[history + 1]:
            history = ngrams.suffix[history]
        low, high = ngrams.children[history], ngrams.children[history + 1]
        target = totals[low - 1] + chances[place] * (totals[high - 1] - totals[low - 1])
        words[place] = ngrams.word[min(low + np.searchsorted(totals[low:high], target), high - 1)]
        history = 1 if words[place] == END else advance(ngrams, history, as_int(words[place]))[1]
    return words

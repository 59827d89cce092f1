"""A back-off n-gram model, stored as a tree of word sequences."""

from typing import NamedTuple

import numpy as np

from aar.kernel import kernel


class Ngrams(NamedTuple):
    """Node 0 is the empty history and node 1 + w is word w. Logs are natural."""

    word: np.ndarray  # (nodes,) the last word of each n-gram
    log_prob: np.ndarray  # (nodes,) of that word, given the others; -inf if it never occurs
    backoff: np.ndarray  # (nodes,) log weight of using a shorter history after this one
    suffix: np.ndarray  # (nodes,) the node of the n-gram without its first word
    children: np.ndarray  # (nodes + 1,) a node's extensions are children[n]:children[n + 1]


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
    while node and ngrams.children[node] == ngrams.children[node + 1]:  # nothing extends it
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

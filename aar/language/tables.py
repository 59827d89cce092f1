"""N-grams as plain tables, one for each order: to mix finished models, and for ARPA files."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aar.kernel import kernel
from aar.language.ngrams import Ngrams, advance, backoff_weights, link_ngrams


class Table(NamedTuple):
    grams: np.ndarray  # (n-grams, order) word numbers
    log_prob: np.ndarray
    backoff: np.ndarray


def to_tables(ngrams: Ngrams) -> list[Table]:
    """The first table has a row for every word, in order."""
    tables, grams, nodes = [], np.zeros((1, 0), np.int32), slice(0, 1)
    while len(grams):
        limits = ngrams.children[nodes.start : nodes.stop + 1]
        nodes = slice(limits[0], limits[-1])
        grams = np.column_stack([np.repeat(grams, np.diff(limits), axis=0), ngrams.word[nodes]])
        tables.append(Table(grams, ngrams.log_prob[nodes], ngrams.backoff[nodes]))
    return tables[:-1]


def from_tables(tables: Sequence[Table], size: int) -> Ngrams:
    """A model of `size` words. An n-gram is dropped if a shorter one inside it is not listed."""
    tree = _Tree([table.grams for table in tables], size)
    log_prob, backoff = np.full(len(tree.word), -np.inf), np.zeros(len(tree.word))
    for table in tables:
        nodes = tree.find(table.grams)
        log_prob[nodes[nodes > 0]] = table.log_prob[nodes > 0]
        backoff[nodes[nodes > 0]] = table.backoff[nodes > 0]
    return link_ngrams(tree.parent, tree.word, tree.suffix, log_prob, backoff)


def renumber(ngrams: Ngrams, numbers: np.ndarray, size: int) -> Ngrams:
    """The same model over `size` words, in which word w is now `numbers[w]`."""
    return from_tables([t._replace(grams=numbers[t.grams]) for t in to_tables(ngrams)], size)


def interpolate(models: Sequence[Ngrams], shares: Sequence[float]) -> Ngrams:
    """One back-off model for a weighted sum of models of the same words."""
    tables, size = [to_tables(model) for model in models], models[0].children[1] - 1
    orders = range(max(map(len, tables)))
    tree = _Tree([np.vstack([own[n].grams for own in tables if own[n:]]) for n in orders], size)
    probability = np.zeros(len(tree.word))
    for model, share in zip(models, shares, strict=True):
        probability += share * np.exp(_score_tree(model, tree.parent, tree.word))
    with np.errstate(divide="ignore"):
        log_prob = np.log(probability)
    backoff = backoff_weights(tree.parent, tree.suffix, probability)
    return link_ngrams(tree.parent, tree.word, tree.suffix, log_prob, backoff)


class _Tree:
    """Numbers n-grams by order, then history, then last word, as `Ngrams` does."""

    def __init__(self, grams: Sequence[np.ndarray], size: int):
        self._size, self._keys = size, np.arange(-1, size)  # parent × size + word, ascending
        self.suffix = np.zeros(1 + size, np.int64)
        for own in grams[1:]:
            parents, suffixes = self.find(own[:, :-1]), self.find(own[:, 1:])
            whole = (parents > 0) & (suffixes > 0)
            keys, first = np.unique((parents * size + own[:, -1])[whole], return_index=True)
            self._keys = np.append(self._keys, keys)
            self.suffix = np.append(self.suffix, suffixes[whole][first])
        self.parent, self.word = np.divmod(self._keys, size)
        self.parent[0], self.word[0] = 0, -1

    def find(self, grams: np.ndarray) -> np.ndarray:
        """Each one's node, or 0."""
        nodes = 1 + grams[:, 0].astype(np.int64)
        for words in grams.T[1:]:
            keys = nodes * self._size + words
            places = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
            nodes = np.where((nodes > 0) & (self._keys[places] == keys), places, 0)
        return nodes


@kernel
def _score_tree(ngrams: Ngrams, parents: np.ndarray, words: np.ndarray) -> np.ndarray:
    """The log probability of each node of another tree."""
    scores, histories = np.full(len(words), -np.inf), np.zeros(len(words), np.int64)
    for node in range(1, len(words)):
        scores[node], histories[node] = advance(ngrams, histories[parents[node]], words[node])
    return scores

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
    """A model of `size` words. Of rows for the same n-gram, the last counts.

    A pruned model may list an n-gram without the shorter ones inside it. The tree needs those,
    so they get the probability that backing off gives them, and no back-off weight.
    """
    tree = _Tree([table.grams for table in tables], size)
    log_prob, backoff = np.full(len(tree.word), -np.inf), np.zeros(len(tree.word))
    for table, order, nodes in zip(tables, tree.orders, tree.listed, strict=True):
        log_prob[order] = backoff[tree.parent[order]] + log_prob[tree.suffix[order]]
        log_prob[nodes] = table.log_prob
        backoff[nodes] = table.backoff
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
    """Numbers n-grams, and all inside them, by order, history and last word, as `Ngrams` does."""

    def __init__(self, grams: Sequence[np.ndarray], size: int):
        keys = [np.arange(-1, size)]  # parent × size + word, ascending
        suffixes = [np.zeros(1 + size, np.int64)]
        # For each table, (rows, places): the node of the order in hand that starts at each place.
        inside = [1 + own.astype(np.int64) for own in grams]
        self.orders = [slice(1, 1 + size)]
        for length in range(1, len(grams)):
            longer = range(length, len(grams))
            wanted = [inside[n][:, :-1] * size + grams[n][:, length:] for n in longer]
            flat = np.concatenate([own.ravel() for own in wanted])
            distinct, numbers = np.unique(flat, return_inverse=True)
            keys.append(distinct)
            suffixes.append(np.zeros_like(distinct))
            first, ends = self.orders[-1].stop, np.cumsum([own.size for own in wanted])
            for n, own in zip(longer, np.split(numbers, ends[:-1]), strict=True):
                suffixes[-1][own] = inside[n][:, 1:].ravel()
                inside[n] = first + own.reshape(inside[n][:, 1:].shape)
            self.orders.append(slice(first, first + len(distinct)))
        self.listed = [nodes[:, 0] for nodes in inside]  # for each table, its rows' nodes
        self.suffix = np.concatenate(suffixes)
        self.parent, self.word = np.divmod(np.concatenate(keys), size)
        self.parent[0], self.word[0] = 0, -1


@kernel
def _score_tree(ngrams: Ngrams, parents: np.ndarray, words: np.ndarray) -> np.ndarray:
    """The log probability of each node of another tree."""
    scores, histories = np.full(len(words), -np.inf), np.zeros(len(words), np.int64)
    for node in range(1, len(words)):
        scores[node], histories[node] = advance(ngrams, histories[parents[node]], words[node])
    return scores

"""N-grams as plain tables, one for each order: to interpolate models, and for ARPA files."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aar.kernel import kernel
from aar.language.ngrams import Ngrams, NgramTree, advance, build_ngram_tree
from aar.ragged import starts_of


class Table(NamedTuple):
    grams: np.ndarray  # (n-grams, order) word numbers
    log_prob: np.ndarray
    backoff: np.ndarray


def to_tables(ngrams: Ngrams) -> list[Table]:
    """The first table has a row for every word, in order."""
    tables = []
    grams, nodes = np.zeros((1, 0), np.int32), slice(0, 1)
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
    tree, listed = _tree_of([table.grams for table in tables], size)
    log_prob, backoff = np.full(len(tree.word), -np.inf), np.zeros(len(tree.word))
    for table, order, nodes in zip(tables, tree.orders, listed, strict=True):
        log_prob[order] = backoff[tree.parent[order]] + log_prob[tree.suffix[order]]
        log_prob[nodes] = table.log_prob
        backoff[nodes] = table.backoff
    return tree.to_ngrams(log_prob, backoff)


def renumber(ngrams: Ngrams, numbers: np.ndarray, size: int) -> Ngrams:
    """The same model over `size` words, in which word w is now `numbers[w]`."""
    return from_tables([t._replace(grams=numbers[t.grams]) for t in to_tables(ngrams)], size)


def interpolate(models: Sequence[Ngrams], weights: Sequence[float]) -> Ngrams:
    """One back-off model for a weighted sum of models of the same words."""
    size = models[0].children[1] - 1
    tree, _ = _tree_of([table.grams for model in models for table in to_tables(model)], size)
    probability = np.zeros(len(tree.word))
    for model, weight in zip(models, weights, strict=True):
        probability += weight * np.exp(_score_tree(model, tree.parent, tree.word))
    return tree.normalised(probability)


def _tree_of(tables: Sequence[np.ndarray], size: int) -> tuple[NgramTree, list[np.ndarray]]:
    """The tree of these (n-grams, order) arrays and all inside them, and each array's nodes."""
    rows, orders = np.transpose([grams.shape for grams in tables])
    starts = starts_of(np.repeat(orders, rows))
    words = np.concatenate([grams.ravel() for grams in tables])
    tree, longest = build_ngram_tree(words, starts[:-1], size, orders.max())
    return tree, np.split(longest[starts[1:] - 1], np.cumsum(rows)[:-1])


@kernel
def _score_tree(ngrams: Ngrams, parents: np.ndarray, words: np.ndarray) -> np.ndarray:
    """The log probability of each node of another tree."""
    scores, histories = np.full(len(words), -np.inf), np.zeros(len(words), np.int64)
    for node in range(1, len(words)):
        scores[node], histories[node] = advance(ngrams, histories[parents[node]], words[node])
    return scores

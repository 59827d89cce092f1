"""The network's kernels against brute force."""

from itertools import pairwise, product

import numpy as np
import pytest
from scipy.special import logsumexp

from aar.neural import lf_mmi
from aar.neural.denominator import backward_viterbi, best_path, estimate_denominator
from aar.neural.muon import orthogonalise
from aar.neural.tdnn import Layers, Tdnn, TdnnScorer, backward, forward

RANDOM = np.random.default_rng(0)
BIGRAM = estimate_denominator(np.array([0, 1, 2, 0, 2, 1, 2, 0, 1]), np.array([0.5, 0.3, 0.2]))


def links():
    table = np.eye(3)
    table[np.repeat(range(3), np.diff(BIGRAM.starts)), BIGRAM.targets] = BIGRAM.probabilities
    return table


def slopes(loss, values, step=1e-5):
    def at(place, change):
        moved = values.copy()
        moved[place] += change
        return loss(moved)

    found = [(at(p, step) - at(p, -step)) / (2 * step) for p in np.ndindex(values.shape)]
    return np.reshape(found, values.shape)


def test_backpropagation_equals_finite_differences():
    layers = Layers(*(RANDOM.normal(size=s) / 2 for s in ((4, 2), (3, 7, 2), (3, 5))))
    inputs, slope = RANDOM.normal(size=(9, 3)), RANDOM.normal(size=(9, 5))
    found = backward(layers, forward(layers, inputs)[1], slope)
    for name in Layers._fields:

        def loss(values, name=name):
            return (forward(layers._replace(**{name: values}), inputs)[0] * slope).sum()

        np.testing.assert_allclose(
            getattr(found, name), slopes(loss, getattr(layers, name)), atol=1e-5
        )


def test_the_sequence_gradient_equals_listing_every_path(monkeypatch):
    monkeypatch.setattr(lf_mmi, "TOLERANCE", 1)
    labels, runs, states = [0, 0, 1, 1, 1, 2], np.array([0, 0, 1, 1, 1, 2]), np.array([0, 1, 2])
    every, frames = np.array(list(product(range(3), repeat=6))), np.arange(6)
    moves = np.log(links() + 0.01 * BIGRAM.prior)[every[:, :-1], every[:, 1:]].sum(axis=1)
    near = (every >= runs[(frames - 1).clip(0)]) & (every <= runs[(frames + 1).clip(max=5)])
    annotated = near.all(axis=1) & np.isin(np.diff(every), (0, 1)).all(axis=1)

    def loss(scores):
        heard = scores[frames // 2, states[every]].sum(axis=1)
        return logsumexp(heard + moves + np.log(BIGRAM.prior[every[:, 0]])) - logsumexp(
            heard[annotated]
        )

    scores = RANDOM.normal(size=(3, 3))
    found = lf_mmi.mmi_gradient(np.float32([scores, -scores]), np.int32([labels] * 2), BIGRAM)
    np.testing.assert_allclose(found, [slopes(loss, scores), slopes(loss, -scores)], atol=1e-4)


def test_the_best_path_through_the_bigram_equals_listing_every_path():
    scores = RANDOM.normal(size=(7, 3)).astype(np.float32)
    with np.errstate(divide="ignore"):
        table = np.log(links())
    best = max(
        product(range(3), repeat=7),
        key=lambda path: scores[range(7), path].sum() + sum(table[pair] for pair in pairwise(path)),
    )
    assert tuple(best_path(scores, backward_viterbi(scores, BIGRAM.reversed()), BIGRAM)) == best


@pytest.mark.parametrize("shape", [(30, 8), (8, 30)])
def test_orthogonalising_keeps_the_directions_and_levels_their_sizes(shape):
    matrix = RANDOM.normal(size=shape).astype(np.float32)
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    np.testing.assert_allclose(left.T @ orthogonalise(matrix) @ right.T, np.eye(8), atol=0.35)


def test_a_pause_may_stay_in_any_silence_state():
    shapes = ((4, 2), (3, 7, 2), (3, 5))
    layers = Layers(*(RANDOM.normal(size=shape).astype(np.float32) for shape in shapes))
    graph = estimate_denominator(np.arange(5), np.full(5, 0.2))
    tdnn, rows = (
        Tdnn(np.zeros(3), np.ones(3), layers, graph, np.zeros(0)),
        RANDOM.normal(size=(9, 3)),
    )
    scores, logits = TdnnScorer(tdnn, rows, 18, 1).scores()[::2], forward(layers, rows)[0]
    wanted = np.column_stack([logits[:, :3].max(axis=1)] * 3 + [logits[:, 3:]])
    np.testing.assert_allclose(scores, wanted - np.log(0.2), atol=1e-4)

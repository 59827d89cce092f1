"""Speaker diarization: who speaks when, with one label for each speaker in a whole recording.

A phrase's embedding is its mean spectrum, whitened by the covariance of frames within phrases, so
that what changes from sound to sound counts for little. Ward's method clusters the embeddings, and
a Viterbi pass resegments. The count is the largest at which nearly all clusters stand well apart.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from aar.signal.level_tracking import viterbi

MOST_SPEAKERS = 30
_PAUSE = 0.2  # seconds that part two phrases
_SHORTEST, _LONGEST = 0.6, 6.0  # seconds of speech in a phrase, where its pauses allow
# An embedding's variance is _CORRELATED / frames + _DRIFT: neighbouring frames are alike, and a
# voice changes a little from phrase to phrase.
_CORRELATED, _DRIFT = 10, 0.02
_CHANGE_COST = 8  # nats, for a change of speaker
_APART = 4.0  # d′ between two speakers at the least; the halves of one reach 2 to 4
_LEAST_APART = 0.86  # share of the clusters; among many, some two will always be close
_SPREAD_PRIOR = 4  # phrases' worth of trust in that variance
_DOUBTFUL = 0.5  # of the median confidence; a phrase below that is only given to a cluster
_MOST_CLUSTERED = 2000  # phrases, since Ward's method takes memory by their square


class Phrases(NamedTuple):
    """All that diarization needs of some speech. It is small, so a long recording's add up."""

    times: np.ndarray  # (phrases, 2) seconds
    frames: np.ndarray  # (phrases,)
    confidences: np.ndarray  # (phrases,) the mean of their words'
    means: np.ndarray  # (phrases, size)
    scatter: np.ndarray  # (size, size) of the frames about their phrases' means

    @classmethod
    def measure(cls, spectra: np.ndarray, start: float, step: float, words: np.ndarray) -> Phrases:
        """`spectra` (frames, size) begin at `start`. A word is its start, end and confidence."""
        spans = np.rint((words[:, :2] - start) / step).astype(int)
        groups = list(_phrases(words, np.arange(len(words))))
        parts = [np.concatenate([spectra[a:b] for a, b in spans[group]]) for group in groups]
        means = np.array([part.mean(axis=0) for part in parts])
        centred = np.concatenate([part - mean for part, mean in zip(parts, means, strict=True)])
        times = np.array([(words[group[0], 0], words[group[-1], 1]) for group in groups])
        confidences = np.array([words[group, 2].mean() for group in groups])
        return cls(times, np.array([*map(len, parts)]), confidences, means, centred.T @ centred)

    @classmethod
    def joined(cls, parts: Sequence[Phrases]) -> Phrases:
        *by_phrase, scatters = zip(*parts, strict=True)
        return cls._make([*map(np.concatenate, by_phrase), np.sum(scatters, axis=0)])


def diarize(phrases: Phrases, count: int | None = None) -> np.ndarray:
    """(phrases,) speakers, numbered from 0 as they first speak. There are at most `count`."""
    covariance = phrases.scatter / phrases.frames.sum() + 1e-6 * np.eye(len(phrases.scatter))
    embeddings = np.linalg.solve(np.linalg.cholesky(covariance), phrases.means.T).T
    precisions = 1 / (_CORRELATED / phrases.frames + _DRIFT)
    # A cry that came out as words is far from every voice, and would take a cluster from one.
    trusted = phrases.confidences >= _DOUBTFUL * np.median(phrases.confidences)
    longest = np.lexsort((-phrases.frames, ~trusted))
    chosen = np.sort(longest[: min(max(trusted.sum(), count or 1), _MOST_CLUSTERED)])
    labels = _cluster(embeddings[chosen], precisions[chosen], count)
    centres = _centres(embeddings[chosen], precisions[chosen], labels)
    return _resegment(embeddings, precisions, centres, rounds=1)


def _cluster(embeddings: np.ndarray, precisions: np.ndarray, count: int | None) -> np.ndarray:
    total = len(embeddings)
    most = min(count, total) if count else min(MOST_SPEAKERS, total // 2)
    if most < 2:
        return np.zeros(total, int)
    from scipy.cluster.hierarchy import fcluster, linkage  # slow to import, and short files skip it
    from scipy.sparse.csgraph import connected_components

    tree = linkage(embeddings, "ward")
    for clusters in range(most, 0, -1):
        labels = _renumbered(fcluster(tree, clusters, "maxclust"))
        labels = _resegment(embeddings, precisions, _centres(embeddings, precisions, labels), 3)
        if count:
            return labels
        alike = _separations(embeddings, precisions, labels) <= _APART
        apart, groups = connected_components(alike, directed=False)
        if apart > _LEAST_APART * len(groups):
            break
    return groups[labels]


def _phrases(words: np.ndarray, group: np.ndarray) -> Iterator[np.ndarray]:
    """These words, cut at the widest gap that leaves enough on each side, and so on."""
    gaps = words[group[1:], 0] - words[group[:-1], 1]
    spoken = np.cumsum(words[group, 1] - words[group, 0])
    shorter = np.minimum(spoken, spoken[-1] - spoken)[:-1]
    wanted = (shorter >= _SHORTEST) & ((gaps >= _PAUSE) | (spoken[-1] > _LONGEST))
    if not wanted.any():
        yield group
        return
    cut = 1 + np.where(wanted, gaps + 1e-3 * shorter, -np.inf).argmax()  # a tie goes to the middle
    yield from _phrases(words, group[:cut])
    yield from _phrases(words, group[cut:])


def _resegment(
    embeddings: np.ndarray, precisions: np.ndarray, centres: np.ndarray, rounds: int
) -> np.ndarray:
    changes = np.full(len(embeddings), _CHANGE_COST)
    for _ in range(rounds):
        costs = precisions[:, None] / 2 * _squared_distances(embeddings, centres)
        labels = _renumbered(viterbi(costs, changes))
        centres = _centres(embeddings, precisions, labels)
    return labels


def _separations(embeddings: np.ndarray, precisions: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(clusters, clusters) d′ of each two, along the line between them.

    Each phrase is left out of its own cluster's centre, or small clusters would always look apart.
    """
    centres, members = _centres(embeddings, precisions, labels), np.eye(labels.max() + 1)[labels]
    sizes, weights = members.sum(axis=0), precisions @ members
    share = precisions / np.maximum(weights[labels] - precisions, 1e-9)
    without = centres[labels] + share[:, None] * (centres[labels] - embeddings)
    # (phrases, clusters) how far each lies on its own side of the plane halfway to another cluster
    margins = _squared_distances(embeddings, centres)
    margins -= np.square(embeddings - without).sum(axis=1, keepdims=True)
    margins /= 2 * np.sqrt(_squared_distances(without, centres)) + 1e-9
    means = _centres(margins, precisions, labels)
    scatter = members.T @ (precisions[:, None] * np.square(margins - means[labels]))
    pooled, total = sizes + sizes[:, None], weights + weights[:, None]
    variances = (scatter + scatter.T + _SPREAD_PRIOR) / (pooled - 2 + _SPREAD_PRIOR)
    separations = (means + means.T) / np.sqrt(variances * pooled / total)
    alone = np.flatnonzero(sizes == 1)  # one phrase shows no spread, and joins the nearest
    distances = _squared_distances(centres, centres) + np.diag(np.full(len(centres), np.inf))
    separations[alone] = separations[:, alone] = np.inf
    separations[alone, distances[alone].argmin(axis=1)] = 0
    return separations


def _centres(values: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
    members = np.eye(labels.max() + 1)[labels] * weights[:, None]
    return members.T @ values / members.sum(axis=0)[:, None]


def _squared_distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    squares = np.square(points).sum(axis=1, keepdims=True) + np.square(centres).sum(axis=1)
    return (squares - 2 * points @ centres.T).clip(0)


def _renumbered(labels: np.ndarray) -> np.ndarray:
    """From 0, in the order of first appearance."""
    _, firsts, places = np.unique(labels, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[places]

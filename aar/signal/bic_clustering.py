"""Cluster speech before it is decoded, so that each cluster can be adapted to as one speaker.

Turns between pauses are clustered by the Bayesian information criterion (BIC; Chen and
Gopalakrishnan, 1998), with one full Gaussian for each cluster's cepstra. Unlike
`diarization`, it can part two single sentences, and often splits a speaker, which costs little.
"""

from itertools import pairwise

import numpy as np

from aar.signal.chunks import Timeline

_PAUSE, _SHORTEST_TURN = 25, 60  # frames: of quiet between turns, and of speech in one
_PENALTY = 1.6  # the criterion's λ; higher gives fewer speakers


def cluster_speakers(timeline: Timeline, cepstra: np.ndarray) -> list[np.ndarray]:
    """The frames of each speaker. Every frame has one."""
    turns = [np.arange(*pair) for pair in pairwise(_turn_edges(timeline))]
    terms = np.column_stack([np.ones(len(cepstra)), cepstra])
    spoken = (turn[timeline.speech[turn]] for turn in turns)
    moments = np.array([terms[frames].T @ terms[frames] for frames in spoken])
    costs, apart = _cost(moments), np.ones(len(turns), bool)
    penalty = _PENALTY * (terms.shape[1] * (terms.shape[1] + 1) / 2 - 1) / 2

    def losses_with(turn: int) -> np.ndarray:
        joined = moments + moments[turn]
        losses = _cost(joined) - costs - costs[turn] - penalty * np.log(joined[:, 0, 0])
        return np.where(apart & (np.arange(len(turns)) != turn), losses, np.inf)

    losses = np.array([losses_with(turn) for turn in range(len(turns))])
    while losses.min() <= 0:
        first, second = sorted(divmod(int(losses.argmin()), len(turns)))
        turns[first], apart[second] = np.append(turns[first], turns[second]), False
        moments[first] += moments[second]
        costs[first] = _cost(moments[first, None])[0]
        losses[second] = losses[:, second] = np.inf
        losses[first] = losses[:, first] = losses_with(first)
    return [frames for frames, kept in zip(turns, apart, strict=True) if kept]


def _turn_edges(timeline: Timeline) -> list[int]:
    segments, edges, reached = timeline.segments, [0], 0
    spoken = np.cumsum(np.diff(segments)[:, 0])
    for place in np.flatnonzero(segments[1:, 0] - segments[:-1, 1] >= _PAUSE):
        if reached + _SHORTEST_TURN <= spoken[place] <= spoken[-1] - _SHORTEST_TURN:
            edges.append((segments[place, 1] + segments[place + 1, 0]) // 2)
            reached = spoken[place]
    return [*edges, timeline.frames]


def _cost(moments: np.ndarray) -> np.ndarray:
    """Less the log likelihood of frames under their own Gaussian, from sums of [1, x] [1, x]ᵀ."""
    counts = moments[:, :1, :1]
    ridge = 1e-4 * np.eye(moments.shape[1])
    return counts.ravel() / 2 * np.linalg.slogdet(moments / counts + ridge)[1]

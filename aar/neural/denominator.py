"""A bigram of states: a rough stand-in for the lexicon and the language model, and far quicker."""

from typing import NamedTuple

import numpy as np

from aar.kernel import kernel
from aar.ragged import starts_of

FRAME_WEIGHT = 0.15  # of a network's score, in a path's log probability
_JUMP = np.float32(12)  # nats; at this cost a path may go to any state


class DenominatorGraph(NamedTuple):
    starts: np.ndarray  # (states + 1,) into the next two
    followers: np.ndarray
    chances: np.ndarray
    prior: np.ndarray  # (states,) each one's share of the frames

    def backwards(self) -> "DenominatorGraph":
        """The same links, each turned round."""
        order = self.followers.argsort(kind="stable")
        sources = np.repeat(np.arange(len(self.prior)), np.diff(self.starts))
        starts = starts_of(np.bincount(self.followers, minlength=len(self.prior)))
        return DenominatorGraph(starts, sources[order], self.chances[order], self.prior)


def estimate_denominator(labels: np.ndarray, prior: np.ndarray) -> DenominatorGraph:
    size, changes = len(prior), np.flatnonzero(labels[1:] != labels[:-1])
    keys = labels[changes].astype(np.int64) * size + labels[changes + 1]
    pairs, counts = np.unique(keys, return_counts=True)
    sources, followers = np.divmod(pairs, size)
    chances = counts / np.bincount(sources, counts)[sources]
    starts = starts_of(np.bincount(sources, minlength=size))
    return DenominatorGraph(starts, followers, chances.astype(np.float32), prior.astype(np.float32))


@kernel
def backward_viterbi(scores: np.ndarray, backwards: DenominatorGraph) -> np.ndarray:
    """(frames, states) the best score of the frames after each, against the best state's."""
    frames, states = scores.shape
    starts, sources, links = backwards.starts, backwards.followers, np.log(backwards.chances)
    futures, onward = np.zeros((frames, states), np.float32), np.empty(states, np.float32)
    for frame in range(frames - 2, -1, -1):
        now, later, heard = futures[frame], futures[frame + 1], scores[frame + 1]
        for state in range(states):
            onward[state] = later[state] + heard[state]
        best = _highest(onward)
        for state in range(states):
            onward[state] -= best
            now[state] = onward[state] if onward[state] > -_JUMP else -_JUMP
        for state in range(states):
            if onward[state] > -_JUMP / 2:
                for arc in range(starts[state], starts[state + 1]):
                    now[sources[arc]] = max(now[sources[arc]], onward[state] + links[arc])
    return futures


@kernel
def best_path(scores: np.ndarray, futures: np.ndarray, bigram: DenominatorGraph) -> np.ndarray:
    """The likeliest state of each frame."""
    path = np.empty(len(scores), np.int32)
    for frame in range(len(scores)):
        onward = scores[frame] + futures[frame]
        path[frame] = onward.argmax()
        if frame:
            state, best = path[frame - 1], onward[path[frame]] - _JUMP
            if onward[state] > best:
                path[frame], best = state, onward[state]
            for arc in range(bigram.starts[state], bigram.starts[state + 1]):
                score = onward[bigram.followers[arc]] + np.log(bigram.chances[arc])
                if score > best:
                    path[frame], best = bigram.followers[arc], score
    return path


@kernel
def _highest(values: np.ndarray) -> np.float32:
    highest = values[0]
    for value in values:
        highest = value if value > highest else highest
    return highest

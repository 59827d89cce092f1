"""The denominator graph: a state bigram, a rough and quick stand-in for the lexicon and the LM."""

from typing import NamedTuple

import numpy as np

from aar.kernel import kernel
from aar.ragged import starts_of

FRAME_WEIGHT = 0.15  # the acoustic scale: of a TDNN's score, in a path's log probability
_JUMP = np.float32(12)  # nats; at this cost a path may go to any state


class DenominatorGraph(NamedTuple):
    starts: np.ndarray  # (states + 1,) into the next two
    targets: np.ndarray  # (arcs,) each one's target state
    probabilities: np.ndarray  # (arcs,) transition probabilities
    prior: np.ndarray  # (states,) each one's share of the frames

    def reversed(self) -> DenominatorGraph:
        """The same arcs, each reversed."""
        order = self.targets.argsort(kind="stable")
        sources = np.repeat(np.arange(len(self.prior)), np.diff(self.starts))
        starts = starts_of(np.bincount(self.targets, minlength=len(self.prior)))
        return DenominatorGraph(starts, sources[order], self.probabilities[order], self.prior)


def estimate_denominator(labels: np.ndarray, prior: np.ndarray) -> DenominatorGraph:
    states = len(prior)
    changes = np.flatnonzero(labels[1:] != labels[:-1])
    keys = labels[changes].astype(np.int64) * states + labels[changes + 1]
    pairs, counts = np.unique(keys, return_counts=True)
    sources, targets = np.divmod(pairs, states)
    probabilities = (counts / np.bincount(sources, counts)[sources]).astype(np.float32)
    starts = starts_of(np.bincount(sources, minlength=states))
    return DenominatorGraph(starts, targets, probabilities, prior.astype(np.float32))


@kernel
def backward_viterbi(scores: np.ndarray, backwards: DenominatorGraph) -> np.ndarray:
    """(frames, states) the best score of the frames after each, against the best state's."""
    frames, states = scores.shape
    starts, sources = backwards.starts, backwards.targets
    log_probs = np.log(backwards.probabilities)
    look_ahead, onward = np.zeros((frames, states), np.float32), np.empty(states, np.float32)
    for frame in range(frames - 2, -1, -1):
        now, later, later_scores = look_ahead[frame], look_ahead[frame + 1], scores[frame + 1]
        for state in range(states):
            onward[state] = later[state] + later_scores[state]
        best = _maximum(onward)
        for state in range(states):
            onward[state] -= best
            now[state] = onward[state] if onward[state] > -_JUMP else -_JUMP
        for state in range(states):
            if onward[state] > -_JUMP / 2:
                for arc in range(starts[state], starts[state + 1]):
                    now[sources[arc]] = max(now[sources[arc]], onward[state] + log_probs[arc])
    return look_ahead


@kernel
def best_path(scores: np.ndarray, look_ahead: np.ndarray, graph: DenominatorGraph) -> np.ndarray:
    """The likeliest state of each frame. `look_ahead` is from `backward_viterbi`."""
    path = np.empty(len(scores), np.int32)
    for frame in range(len(scores)):
        onward = scores[frame] + look_ahead[frame]
        path[frame] = onward.argmax()
        if frame:
            state, best = path[frame - 1], onward[path[frame]] - _JUMP
            if onward[state] > best:
                path[frame], best = state, onward[state]
            for arc in range(graph.starts[state], graph.starts[state + 1]):
                score = onward[graph.targets[arc]] + np.log(graph.probabilities[arc])
                if score > best:
                    path[frame], best = graph.targets[arc], score
    return path


@kernel
def _maximum(values: np.ndarray) -> np.float32:
    highest = values[0]
    for value in values:
        highest = value if value > highest else highest
    return highest

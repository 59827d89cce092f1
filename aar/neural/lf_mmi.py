"""Lattice-free maximum mutual information (Povey and others, 2016) on short chunks of frames.

The gradient is the states' occupancy among paths that follow the annotation, less that among all
paths through a bigram of states. A network output covers two frames.
"""

import numpy as np

from aar.kernel import kernel
from aar.neural.denominator import DenominatorGraph

_LEAK = np.float32(0.01)  # the chance of a jump to any state; it keeps every path possible
TOLERANCE = 4  # frames by which a state's edges may move from the annotation


def mmi_gradient(scores: np.ndarray, labels: np.ndarray, bigram: DenominatorGraph) -> np.ndarray:
    """Of the loss, by `scores` (chunks, outputs, states), which count in each of their frames.

    `labels` is (chunks, frames).
    """
    likelihoods = scores - scores.max(axis=2, keepdims=True)
    np.exp(np.maximum(likelihoods, -15, out=likelihoods), out=likelihoods)
    gradient = _all_paths(np.ascontiguousarray(likelihoods.transpose(1, 2, 0)), bigram)
    gradient = np.ascontiguousarray(gradient.transpose(2, 0, 1))
    _take_annotated(gradient, likelihoods, labels, TOLERANCE)
    return gradient


@kernel
def _all_paths(likelihoods: np.ndarray, bigram: DenominatorGraph) -> np.ndarray:
    """Occupancy, summed over each output's two frames. Chunks run side by side, to vectorise."""
    outputs, states, chunks = likelihoods.shape
    starts, followers, chances, prior = bigram
    forward = np.empty((2 * outputs, states, chunks), np.float32)
    scales = np.empty((2 * outputs, chunks), np.float32)
    for frame in range(2 * outputs):
        now, before, heard = forward[frame], forward[max(frame - 1, 0)], likelihoods[frame // 2]
        for state in range(states):
            for c in range(chunks):
                now[state, c] = before[state, c] + _LEAK * prior[state] if frame else prior[state]
        for state in range(states if frame else 0):
            source = before[state]
            for arc in range(starts[state], starts[state + 1]):
                target, chance = now[followers[arc]], chances[arc]
                for c in range(chunks):
                    target[c] += chance * source[c]
        total = np.zeros(chunks, np.float32)
        for state in range(states):
            for c in range(chunks):
                now[state, c] *= heard[state, c]
                total[c] += now[state, c]
        scale = scales[frame]
        for c in range(chunks):
            scale[c] = 1 / total[c]
        for state in range(states):
            for c in range(chunks):
                now[state, c] *= scale[c]

    occupancy = np.zeros_like(likelihoods)
    backward, onward = np.ones((states, chunks), np.float32), np.empty((states, chunks), np.float32)
    for frame in range(2 * outputs - 1, -1, -1):
        now, heard, own = forward[frame], likelihoods[frame // 2], occupancy[frame // 2]
        leaked, scale = np.zeros(chunks, np.float32), scales[frame]
        for state in range(states):
            for c in range(chunks):
                own[state, c] += now[state, c] * backward[state, c]
            for c in range(chunks):
                onward[state, c] = backward[state, c] * heard[state, c] * scale[c]
                leaked[c] += _LEAK * prior[state] * onward[state, c]
        for state in range(states):
            source = backward[state]
            for c in range(chunks):
                source[c] = onward[state, c] + leaked[c]
            for arc in range(starts[state], starts[state + 1]):
                target, chance = onward[followers[arc]], chances[arc]
                for c in range(chunks):
                    source[c] += chance * target[c]
    return occupancy


@kernel
def _take_annotated(
    gradient: np.ndarray, likelihoods: np.ndarray, labels: np.ndarray, tolerance: int
) -> None:
    """Subtract the occupancy of paths through each chunk's runs of equal labels, in order."""
    frames = labels.shape[1]
    for chunk in range(len(labels)):
        run_of, states = np.zeros(frames, np.int64), labels[chunk].copy()
        for frame in range(1, frames):
            run_of[frame] = run_of[frame - 1] + (labels[chunk, frame] != labels[chunk, frame - 1])
            states[run_of[frame]] = labels[chunk, frame]
        forward = np.zeros((frames, frames + 1))  # the extra column stands for run -1
        backward = np.zeros((frames, frames + 1))
        for frame in range(frames):
            low, high = max(frame - tolerance, 0), min(frame + tolerance, frames - 1)
            for run in range(run_of[low], run_of[high] + 1):
                reached = forward[frame - 1, run] + forward[frame - 1, run - 1] if frame else 1.0
                forward[frame, run] = reached * likelihoods[chunk, frame // 2, states[run]]
            forward[frame] /= forward[frame].sum()
        for frame in range(frames - 1, -1, -1):
            low, high = max(frame - tolerance, 0), min(frame + tolerance, frames - 1)
            runs, total = range(run_of[low], run_of[high] + 1), 0.0
            for run in runs:
                rest = backward[frame + 1, run : run + 2].sum() if frame + 1 < frames else 1.0
                backward[frame, run] = rest
                total += forward[frame, run] * rest
            for run in runs:
                backward[frame, run] /= total
                gradient[chunk, frame // 2, states[run]] -= (
                    forward[frame, run] * backward[frame, run]
                )
                backward[frame, run] *= likelihoods[chunk, frame // 2, states[run]]

"""LF-MMI, lattice-free maximum mutual information (Povey and others, 2016), on short examples.

The gradient is the states' denominator posteriors (over all paths through the denominator graph)
less their numerator posteriors (over paths that follow the alignment). An output covers two frames.
"""

import numpy as np

from aar.kernel import kernel
from aar.neural.denominator import DenominatorGraph

_LEAK = np.float32(0.01)  # leaky HMM: the probability of a jump to any state, so all paths exist
TOLERANCE = 4  # frames by which a state's edges may move from the alignment


def mmi_gradient(scores: np.ndarray, labels: np.ndarray, graph: DenominatorGraph) -> np.ndarray:
    """Of the loss, by `scores` (examples, outputs, states), which count in each of their frames.

    `labels` is (examples, frames) aligned states.
    """
    likelihoods = scores - scores.max(axis=2, keepdims=True)
    np.exp(np.maximum(likelihoods, -15, out=likelihoods), out=likelihoods)
    by_state = np.ascontiguousarray(likelihoods.transpose(1, 2, 0))
    gradient = np.ascontiguousarray(_denominator_posteriors(by_state, graph).transpose(2, 0, 1))
    _subtract_numerator(gradient, likelihoods, labels, TOLERANCE)
    return gradient


@kernel
def _denominator_posteriors(likelihoods: np.ndarray, graph: DenominatorGraph) -> np.ndarray:
    """Summed over each output's two frames. Examples run side by side, to vectorise."""
    outputs, states, examples = likelihoods.shape
    starts, targets, probabilities, prior = graph
    forward = np.empty((2 * outputs, states, examples), np.float32)
    scales = np.empty((2 * outputs, examples), np.float32)
    for frame in range(2 * outputs):
        now, before, emission = forward[frame], forward[max(frame - 1, 0)], likelihoods[frame // 2]
        for state in range(states):
            for e in range(examples):
                now[state, e] = before[state, e] + _LEAK * prior[state] if frame else prior[state]
        for state in range(states if frame else 0):
            source = before[state]
            for arc in range(starts[state], starts[state + 1]):
                target, probability = now[targets[arc]], probabilities[arc]
                for e in range(examples):
                    target[e] += probability * source[e]
        total = np.zeros(examples, np.float32)
        for state in range(states):
            for e in range(examples):
                now[state, e] *= emission[state, e]
                total[e] += now[state, e]
        scale = scales[frame]
        for e in range(examples):
            scale[e] = 1 / total[e]
        for state in range(states):
            for e in range(examples):
                now[state, e] *= scale[e]

    posteriors = np.zeros_like(likelihoods)
    backward = np.ones((states, examples), np.float32)
    onward = np.empty((states, examples), np.float32)
    for frame in range(2 * outputs - 1, -1, -1):
        now, emission, summed = forward[frame], likelihoods[frame // 2], posteriors[frame // 2]
        leaked, scale = np.zeros(examples, np.float32), scales[frame]
        for state in range(states):
            for e in range(examples):
                summed[state, e] += now[state, e] * backward[state, e]
            for e in range(examples):
                onward[state, e] = backward[state, e] * emission[state, e] * scale[e]
                leaked[e] += _LEAK * prior[state] * onward[state, e]
        for state in range(states):
            source = backward[state]
            for e in range(examples):
                source[e] = onward[state, e] + leaked[e]
            for arc in range(starts[state], starts[state + 1]):
                target, probability = onward[targets[arc]], probabilities[arc]
                for e in range(examples):
                    source[e] += probability * target[e]
    return posteriors


@kernel
def _subtract_numerator(
    gradient: np.ndarray, likelihoods: np.ndarray, labels: np.ndarray, tolerance: int
) -> None:
    """Subtract the posteriors of paths through each example's runs of equal labels, in order."""
    frames = labels.shape[1]
    for example in range(len(labels)):
        run_of, states = np.zeros(frames, np.int64), labels[example].copy()
        for frame in range(1, frames):
            same = labels[example, frame] == labels[example, frame - 1]
            run_of[frame] = run_of[frame - 1] if same else run_of[frame - 1] + 1
            states[run_of[frame]] = labels[example, frame]
        forward = np.zeros((frames, frames + 1))  # the extra column stands for run -1
        backward = np.zeros((frames, frames + 1))
        for frame in range(frames):
            low, high = max(frame - tolerance, 0), min(frame + tolerance, frames - 1)
            for run in range(run_of[low], run_of[high] + 1):
                reached = forward[frame - 1, run] + forward[frame - 1, run - 1] if frame else 1.0
                forward[frame, run] = reached * likelihoods[example, frame // 2, states[run]]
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
                posterior = forward[frame, run] * backward[frame, run]
                gradient[example, frame // 2, states[run]] -= posterior
                backward[frame, run] *= likelihoods[example, frame // 2, states[run]]

"""A small time-delay network that scores the tied states, one output for every two frames."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aar.neural.denominator import FRAME_WEIGHT, DenominatorGraph, backward_viterbi, best_path

SUBSAMPLING = 2  # frames for each output
DILATIONS = (1, 2, 3)  # how many outputs before and after each hidden layer looks


class Layers(NamedTuple):
    """Weights, or their gradients. Each matrix's last row is its bias."""

    first: np.ndarray  # (inputs + 1, width)
    hidden: np.ndarray  # (layers, 3 width + 1, width)
    last: np.ndarray  # (width + 1, states)

    @property
    def matrices(self) -> list[np.ndarray]:
        return [self.first, *self.hidden, self.last]


@dataclass(frozen=True)
class Tdnn:
    mean: np.ndarray  # (inputs,) of the training rows
    std: np.ndarray  # (inputs,) their standard deviation
    layers: Layers
    denominator: (
        DenominatorGraph  # what it was trained against; its prior turns posteriors into scores
    )
    curve: np.ndarray  # the share of training frames that it got wrong, as it learned

    @cached_property
    def backwards(self) -> DenominatorGraph:
        return self.denominator.backwards()

    def logits(self, rows: np.ndarray) -> np.ndarray:
        """(outputs, states) log posteriors less a constant, from (outputs, inputs)."""
        return forward(self.layers, (rows - self.mean) / self.std)[0]


@dataclass(frozen=True)
class TdnnScorer:
    """Scores one clip."""

    network: Tdnn
    rows: np.ndarray
    frames: int
    scale: float  # puts its scores on the footing of the Gaussians'

    @cached_property
    def _ratios(self) -> np.ndarray:
        """(outputs, states) log posterior over prior, less a constant for each output."""
        return self.network.logits(self.rows) - np.log(self.network.denominator.prior)

    def scores(self, states: np.ndarray | None = None) -> np.ndarray:
        chosen = self._ratios if states is None else self._ratios.take(states, axis=1)
        return self._by_frame(chosen, self.scale)

    @cached_property
    def likeliest_states(self) -> np.ndarray:
        weighted = self._by_frame(self._ratios, FRAME_WEIGHT)
        return best_path(
            weighted, backward_viterbi(weighted, self.network.backwards), self.network.denominator
        )

    def goodness_of_pronunciation(self, states: np.ndarray) -> np.ndarray:
        """(frames,) the score of each frame's own state, less that of the best."""
        outputs = np.arange(self.frames) // SUBSAMPLING
        return self.scale * (self._ratios[outputs, states] - self._ratios.max(axis=1)[outputs])

    def look_ahead(self) -> np.ndarray:
        """(frames, states) a guess, in nats, at how well a path can go on from each."""
        return backward_viterbi(self._by_frame(self._ratios, FRAME_WEIGHT), self.network.backwards)

    def _by_frame(self, outputs: np.ndarray, scale: float) -> np.ndarray:
        frames = np.repeat(outputs, SUBSAMPLING, axis=0)[: self.frames]
        frames *= np.float32(scale)
        return frames


def stack_frames(frames: np.ndarray) -> np.ndarray:
    """(outputs, STRIDE × size): the frames of each output side by side."""
    padded = np.concatenate([frames, *[frames[-1:]] * (-len(frames) % SUBSAMPLING)])
    return padded.reshape(len(padded) // SUBSAMPLING, -1)


def forward(
    layers: Layers, inputs: np.ndarray, mask: Callable[[np.ndarray], np.ndarray] | None = None
) -> tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
    """The logits, and each layer's input and output. `mask` gives dropout's 0s and 1s."""
    state = np.maximum(_affine(inputs, layers.first), 0)
    trace, width = [(inputs, state)], state.shape[1]
    for matrix, reach in zip(layers.hidden, DILATIONS, strict=True):
        stacked = np.zeros((len(state), 3, width), state.dtype)
        stacked[reach:, 0], stacked[:, 1], stacked[:-reach, 2] = (
            state[:-reach],
            state,
            state[reach:],
        )
        stacked = stacked.reshape(len(state), -1)
        added = _affine(stacked, matrix)
        np.maximum(added, 0, out=added)
        if mask:
            added *= mask(added)
        trace.append((stacked, added))
        state = state + added
    logits = _affine(state, layers.last)
    return logits, [*trace, (state, logits)]


def backward(
    layers: Layers, trace: list[tuple[np.ndarray, np.ndarray]], slope: np.ndarray
) -> Layers:
    """The loss's gradient by the weights, from `slope`, its gradient by the logits."""
    gradient = Layers(*map(np.empty_like, layers))
    _affine_gradient(trace[-1][0], slope, gradient.last)
    slope = slope @ layers.last[:-1].T
    for number, reach in reversed(list(enumerate(DILATIONS))):
        stacked, added = trace[1 + number]
        own = slope * (added > 0)
        _affine_gradient(stacked, own, gradient.hidden[number])
        parts = (own @ layers.hidden[number, :-1].T).reshape(len(own), 3, -1)
        slope += parts[:, 1]
        slope[:-reach] += parts[reach:, 0]
        slope[reach:] += parts[:-reach, 2]
    _affine_gradient(trace[0][0], slope * (trace[0][1] > 0), gradient.first)
    return gradient


def _affine(inputs: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    outputs = inputs @ matrix[:-1]
    outputs += matrix[-1]
    return outputs


def _affine_gradient(inputs: np.ndarray, slope: np.ndarray, gradient: np.ndarray) -> None:
    np.matmul(inputs.T, slope, out=gradient[:-1])
    slope.sum(axis=0, out=gradient[-1])

"""A small time-delay neural network (TDNN) that scores the tied states, once every two frames."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from aar.acoustic.topology import SILENCE_STATES
from aar.neural.denominator import FRAME_WEIGHT, DenominatorGraph, backward_viterbi, best_path

SUBSAMPLING = 2  # frames for each output
# How many outputs before and after each hidden layer looks. A TDNN may have fewer layers.
DILATIONS = (1, 2, 3, 6)


class Layers(NamedTuple):
    """Weights, or their gradients. Each matrix's last row is its bias."""

    first: np.ndarray  # (inputs + 1, width)
    hidden: np.ndarray  # (layers, 3 width + 1, width)
    last: np.ndarray  # (width + 1, states + CTC labels); a TDNN trained without CTC has no labels

    @property
    def matrices(self) -> list[np.ndarray]:
        return [self.first, *self.hidden, self.last]


@dataclass(frozen=True)
class Tdnn:
    mean: np.ndarray  # (inputs,) of the training rows
    std: np.ndarray  # (inputs,)
    layers: Layers
    denominator: DenominatorGraph  # from training; its prior turns posteriors into scores
    curve: np.ndarray  # the frame error rate in training, as it went on

    @cached_property
    def reversed_denominator(self) -> DenominatorGraph:
        return self.denominator.reversed()

    @property
    def states(self) -> int:
        return len(self.denominator.prior)

    @property
    def has_ctc(self) -> bool:
        return self.layers.last.shape[1] > self.states

    def logits(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(outputs, states) and (outputs, CTC labels) log posteriors less a constant."""
        logits = forward(self.layers, (rows - self.mean) / self.std)[0]
        return logits[:, : self.states], logits[:, self.states :]


@dataclass(frozen=True)
class TdnnScorer:
    """Scores one chunk."""

    tdnn: Tdnn
    rows: np.ndarray
    frames: int
    scale: float  # the acoustic scale, which puts its scores on the footing of the GMMs'

    @property
    def ctc_logits(self) -> np.ndarray:
        return self._outputs[1]

    @property
    def _log_ratios(self) -> np.ndarray:
        """(outputs, states) log posterior over prior, less a constant for each output."""
        return self._outputs[0]

    @cached_property
    def _outputs(self) -> tuple[np.ndarray, np.ndarray]:
        state_logits, ctc_logits = self.tdnn.logits(self.rows)
        ratios = state_logits - np.log(self.tdnn.denominator.prior)
        # It learns which silence state ends an utterance and which starts one. A pause between two
        # would need the states twice over, and the search would put a word in it to get them.
        ratios[:, :SILENCE_STATES] = ratios[:, :SILENCE_STATES].max(axis=1, keepdims=True)
        return ratios, ctc_logits.copy()

    def scores(self, states: np.ndarray | None = None) -> np.ndarray:
        chosen = self._log_ratios if states is None else self._log_ratios.take(states, axis=1)
        return self._by_frame(chosen, self.scale)

    @cached_property
    def likeliest_states(self) -> np.ndarray:
        weighted = self._by_frame(self._log_ratios, FRAME_WEIGHT)
        look_ahead = backward_viterbi(weighted, self.tdnn.reversed_denominator)
        return best_path(weighted, look_ahead, self.tdnn.denominator)

    def goodness_of_pronunciation(self, states: np.ndarray) -> np.ndarray:
        """(frames,) the score of each frame's aligned state, less that of the best."""
        outputs = np.arange(self.frames) // SUBSAMPLING
        best = self._log_ratios.max(axis=1)
        return self.scale * (self._log_ratios[outputs, states] - best[outputs])

    def log_posteriors(self, frames: np.ndarray) -> np.ndarray:
        """(frames, states) at these frames."""
        logits = self._log_ratios[frames // SUBSAMPLING] + np.log(self.tdnn.denominator.prior)
        return log_softmax(logits, axis=1)

    def look_ahead(self) -> np.ndarray:
        """(frames, states) acoustic look-ahead: how well a path can go on from each, in nats."""
        weighted = self._by_frame(self._log_ratios, FRAME_WEIGHT)
        return backward_viterbi(weighted, self.tdnn.reversed_denominator)

    def _by_frame(self, outputs: np.ndarray, scale: float) -> np.ndarray:
        frames = np.repeat(outputs, SUBSAMPLING, axis=0)[: self.frames]
        frames *= np.float32(scale)
        return frames


def stack_frames(frames: np.ndarray) -> np.ndarray:
    """(outputs, SUBSAMPLING × size): the frames of each output side by side."""
    padding = np.repeat(frames[-1:], -len(frames) % SUBSAMPLING, axis=0)
    padded = np.concatenate([frames, padding])
    return padded.reshape(len(padded) // SUBSAMPLING, -1)


def forward(
    layers: Layers, inputs: np.ndarray, mask: Callable[[np.ndarray], np.ndarray] | None = None
) -> tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
    """The logits, and each layer's input and output. `mask` gives dropout's 0s and 1s."""
    hidden = np.maximum(_affine(inputs, layers.first), 0)
    trace = [(inputs, hidden)]
    for matrix, dilation in zip(layers.hidden, DILATIONS, strict=False):
        spliced = np.zeros((len(hidden), 3, hidden.shape[1]), hidden.dtype)
        spliced[dilation:, 0] = hidden[:-dilation]
        spliced[:, 1] = hidden
        spliced[:-dilation, 2] = hidden[dilation:]
        spliced = spliced.reshape(len(hidden), -1)
        residual = _affine(spliced, matrix)
        np.maximum(residual, 0, out=residual)
        if mask:
            residual *= mask(residual)
        trace.append((spliced, residual))
        hidden = hidden + residual
    logits = _affine(hidden, layers.last)
    return logits, [*trace, (hidden, logits)]


def backward(
    layers: Layers, trace: list[tuple[np.ndarray, np.ndarray]], d_logits: np.ndarray
) -> Layers:
    """The loss's gradient by the weights. Each `d_x` is its gradient by x."""
    gradient = Layers(*map(np.empty_like, layers))
    _affine_gradient(trace[-1][0], d_logits, gradient.last)
    d_hidden = d_logits @ layers.last[:-1].T
    for layer, dilation in reversed(list(enumerate(DILATIONS[: len(layers.hidden)]))):
        spliced, residual = trace[1 + layer]
        d_affine = d_hidden * (residual > 0)
        _affine_gradient(spliced, d_affine, gradient.hidden[layer])
        d_spliced = (d_affine @ layers.hidden[layer, :-1].T).reshape(len(spliced), 3, -1)
        d_hidden += d_spliced[:, 1]
        d_hidden[:-dilation] += d_spliced[dilation:, 0]
        d_hidden[dilation:] += d_spliced[:-dilation, 2]
    inputs, hidden = trace[0]
    _affine_gradient(inputs, d_hidden * (hidden > 0), gradient.first)
    return gradient


def _affine(inputs: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    outputs = inputs @ matrix[:-1]
    outputs += matrix[-1]
    return outputs


def _affine_gradient(inputs: np.ndarray, d_outputs: np.ndarray, gradient: np.ndarray) -> None:
    np.matmul(inputs.T, d_outputs, out=gradient[:-1])
    d_outputs.sum(axis=0, out=gradient[-1])

"""A diagonal-covariance GMM for each state, and its likelihoods."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from aar.kernel import kernel
from aar.ragged import ranges, starts_of

_BLOCK_FRAMES, _BLOCK_GAUSSIANS = 256, 512  # a block of scores stays in the cache


@dataclass(frozen=True)
class DiagGmm:
    starts: np.ndarray  # (states + 1,) where each state's Gaussians start
    weights: np.ndarray  # (gaussians,)
    means: np.ndarray  # (gaussians, size)
    variances: np.ndarray  # (gaussians, size)

    @cached_property
    def natural_parameters(self) -> np.ndarray:
        """(gaussians, 1 + 2 size): a row times [1, x, x²] is log(weight × density)."""
        precisions = 1 / self.variances
        normaliser = np.log(2 * np.pi * self.variances) + self.means**2 * precisions
        constant = np.log(self.weights) - 0.5 * normaliser.sum(axis=1)
        terms = [constant[:, None], self.means * precisions, -0.5 * precisions]
        return np.concatenate(terms, axis=1, dtype=np.float32)

    def score(self, features: np.ndarray, states: np.ndarray | None = None) -> np.ndarray:
        """Log likelihoods (frames, states) of every frame, in these states or in all."""
        parameters, starts = self.natural_parameters, self.starts
        if states is not None:
            counts = starts[states + 1] - starts[states]
            parameters = parameters[ranges(starts[states], counts)]
            starts = starts_of(counts)
        count = len(starts) - 1
        block_starts = starts.searchsorted(range(0, len(parameters), _BLOCK_GAUSSIANS))
        cuts = np.unique(np.append(block_starts, count))
        scores = np.empty((len(features), count), np.float32)
        terms = expand(features)
        for frame in range(0, len(features), _BLOCK_FRAMES):
            block = terms[frame : frame + _BLOCK_FRAMES].T
            peaks, sums = np.empty((2, count, block.shape[1]), np.float32)
            for first, last in pairwise(cuts):
                gaussians = parameters[starts[first] : starts[last]] @ block
                _sum_mixtures(gaussians, starts[first : last + 1], peaks[first:], sums[first:])
            peaks += np.log(sums, out=sums)
            scores[frame : frame + _BLOCK_FRAMES] = peaks.T
        return scores

    def score_pairs(self, terms: np.ndarray, frames: np.ndarray, states: np.ndarray) -> np.ndarray:
        """The log likelihood of each listed frame in its listed state. `terms` is from `expand`."""
        return _score_pairs(self.natural_parameters, self.starts, terms, frames, states)


def expand(features: np.ndarray) -> np.ndarray:
    """[1, x, x²] for each frame: what a Gaussian's log density and its statistics are linear in."""
    ones = np.ones((len(features), 1), np.float32)
    return np.concatenate([ones, features, features**2], axis=1, dtype=np.float32)


@kernel
def component_posteriors(
    parameters: np.ndarray, first: int, last: int, terms: np.ndarray, posteriors: np.ndarray
) -> float:
    """Fill `posteriors` for Gaussians first:last, and return the frame's log likelihood."""
    peak = np.float32(-np.inf)
    for index in range(last - first):
        score = np.float32(0)
        for column in range(len(terms)):
            score += parameters[first + index, column] * terms[column]
        posteriors[index] = score
        peak = max(peak, score)
    total = np.float32(0)
    for index in range(last - first):
        posteriors[index] = _exp_below_zero(posteriors[index] - peak)
        total += posteriors[index]
    for index in range(last - first):
        posteriors[index] /= total
    return float(peak + np.log(total))


@kernel
def _score_pairs(
    parameters: np.ndarray,
    starts: np.ndarray,
    terms: np.ndarray,
    frames: np.ndarray,
    states: np.ndarray,
) -> np.ndarray:
    scores = np.empty(len(frames))
    posteriors = np.empty(len(parameters), np.float32)
    for pair in range(len(frames)):
        first, last = starts[states[pair]], starts[states[pair] + 1]
        frame = terms[frames[pair]]
        scores[pair] = component_posteriors(parameters, first, last, frame, posteriors)
    return scores


@kernel
def _sum_mixtures(
    gaussians: np.ndarray, starts: np.ndarray, peaks: np.ndarray, sums: np.ndarray
) -> None:
    """For each state and frame, the top Gaussian's score and the sum of exp(score - top)."""
    frames = gaussians.shape[1]
    for state in range(len(starts) - 1):
        first, last = starts[state] - starts[0], starts[state + 1] - starts[0]
        peak, total = peaks[state], sums[state]
        for frame in range(frames):
            peak[frame], total[frame] = gaussians[first, frame], 0
        for index in range(first + 1, last):
            row = gaussians[index]
            for frame in range(frames):
                peak[frame] = row[frame] if row[frame] > peak[frame] else peak[frame]
        for index in range(first, last):
            row = gaussians[index]
            for frame in range(frames):
                total[frame] += _exp_below_zero(row[frame] - peak[frame])


@kernel
def _exp_below_zero(x: np.float32) -> np.float32:
    """exp(x) to within 1e-5, as a series for exp(x / 16) squared four times, which vectorises."""
    one = np.float32(1)
    x = (x if x > np.float32(-20) else np.float32(-20)) * np.float32(1 / 16)
    y = one + x * (one + x * (np.float32(1 / 2) + x * (np.float32(1 / 6) + x * np.float32(1 / 25))))
    y *= y
    y *= y
    y *= y
    return y * y

"""Re-estimate GMMs: accumulate statistics that add up, update once, and split to grow."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from aar.acoustic.gmm import DiagGmm, component_posteriors
from aar.kernel import kernel
from aar.ragged import ranges, starts_of, sum_by

_VARIANCE_FLOOR = 0.02  # fraction of the pooled variance
_WEIGHT_FLOOR = 1e-4
_SPLIT_SHIFT = 0.25  # standard deviations


class Occupancy(NamedTuple):
    """How much of each listed frame belongs to each listed state."""

    frames: np.ndarray
    states: np.ndarray
    weights: np.ndarray


def flat_gmm(states: int, size: int) -> DiagGmm:
    """One standard Gaussian for each state: a start from which one update gives real ones."""
    ones = np.ones((states, size), np.float32)
    return DiagGmm(np.arange(states + 1), np.ones(states, np.float32), 0 * ones, ones)


def accumulate(stats: np.ndarray, gmm: DiagGmm, terms: np.ndarray, occupancy: Occupancy) -> None:
    """Add each frame's `terms` [1, x, x²] to `stats` (gaussians, 1 + 2 size), by posterior."""
    _accumulate(stats, gmm.natural_parameters, gmm.starts, terms, *occupancy)


def update(gmm: DiagGmm, stats: np.ndarray, variance_prior: float) -> DiagGmm:
    """The maximum-likelihood GMMs, with variances drawn toward the pooled one.

    A state with no frames becomes the Gaussian of all the frames.
    """
    sizes = np.diff(gmm.starts)
    state_of = np.repeat(np.arange(len(sizes)), sizes)
    everything = stats.sum(axis=0) / stats[:, 0].sum()
    by_state = sum_by(state_of, stats, len(sizes))
    # A trace of the state's frames keeps a starved Gaussian where it can find some again.
    typical = (by_state + 1e-9 * everything) / (by_state[:, :1] + 1e-9)
    stats = stats + 1e-6 * typical[state_of]
    counts = stats[:, :1]
    means, squares = np.split(stats[:, 1:] / counts, 2, axis=1)
    variances = squares - means**2
    pooled = (counts * variances).sum(axis=0) / counts.sum()
    prior = np.where(by_state[state_of, :1] > 0, variance_prior, 0)
    variances = (counts * variances + prior * pooled) / (counts + prior)
    variances = np.maximum(variances, _VARIANCE_FLOOR * pooled + 1e-8)
    state_counts = np.bincount(state_of, counts[:, 0])
    weights = np.maximum(counts[:, 0] / state_counts[state_of], _WEIGHT_FLOOR)
    weights /= np.bincount(state_of, weights)[state_of]
    return DiagGmm(gmm.starts, *(a.astype(np.float32) for a in (weights, means, variances)))


def map_adapt_means(gmm: DiagGmm, stats: np.ndarray, prior_frames: float) -> DiagGmm:
    """Maximum a posteriori means, for a little new speech."""
    sums = stats[:, 1 : 1 + gmm.means.shape[1]] + prior_frames * gmm.means
    return replace(gmm, means=(sums / (stats[:, :1] + prior_frames)).astype(np.float32))


def split(gmm: DiagGmm, targets: np.ndarray) -> DiagGmm:
    """Halve each state's heaviest Gaussians, toward `targets` (states,), at most doubling."""
    sizes = np.diff(gmm.starts)
    extra = np.clip(targets - sizes, 0, sizes)
    state_of = np.repeat(np.arange(len(sizes)), sizes)
    heaviest = np.lexsort((-gmm.weights, state_of))[ranges(gmm.starts[:-1], extra)]
    copies = 1 + np.bincount(heaviest, minlength=len(state_of))
    weights = np.repeat((gmm.weights / copies).astype(np.float32), copies)
    means = np.repeat(gmm.means, copies, axis=0)
    variances = np.repeat(gmm.variances, copies, axis=0)
    first = starts_of(copies)[heaviest]
    signs = np.random.default_rng(len(state_of)).choice([-1, 1], means.shape[1])
    shift = _SPLIT_SHIFT * np.sqrt(variances[first]) * signs
    means[first] += shift
    means[first + 1] -= shift
    return DiagGmm(starts_of(sizes + extra), weights, means, variances)


@kernel
def _accumulate(
    stats: np.ndarray,
    parameters: np.ndarray,
    starts: np.ndarray,
    terms: np.ndarray,
    frames: np.ndarray,
    states: np.ndarray,
    weights: np.ndarray,
) -> None:
    posteriors = np.empty(len(parameters), np.float32)
    for pair in range(len(frames)):
        first, last = starts[states[pair]], starts[states[pair] + 1]
        frame = terms[frames[pair]]
        component_posteriors(parameters, first, last, frame, posteriors)
        for index in range(last - first):
            weight = posteriors[index] * weights[pair]
            if weight > 1e-4:
                for column in range(len(frame)):
                    stats[first + index, column] += weight * frame[column]

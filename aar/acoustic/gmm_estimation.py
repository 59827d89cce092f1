"""Re-estimate mixtures: gather statistics that add up, update once, and split to grow."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from aar.acoustic.gmm import DiagGmm, component_posteriors
from aar.kernel import kernel
from aar.ragged import ranges, starts_of, sum_by

_VARIANCE_FLOOR = 0.02  # share of the pooled variance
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


def accumulate(moments: np.ndarray, gmm: DiagGmm, terms: np.ndarray, occupancy: Occupancy) -> None:
    """Add each frame's `terms` [1, x, x²] to `moments` (gaussians, 1 + 2 size), by posterior."""
    _accumulate(moments, gmm.natural_parameters, gmm.starts, terms, *occupancy)


def update(gmm: DiagGmm, moments: np.ndarray, variance_prior: float) -> DiagGmm:
    """The maximum-likelihood mixtures, with variances drawn toward the pooled one.

    A state with no frames becomes the Gaussian of all the frames.
    """
    sizes = np.diff(gmm.starts)
    owner = np.repeat(np.arange(len(sizes)), sizes)
    everything = moments.sum(axis=0) / moments[:, 0].sum()
    by_state = sum_by(owner, moments, len(sizes))
    # A trace of the state's own frames keeps a starved Gaussian where it can find some again.
    typical = (by_state + 1e-9 * everything) / (by_state[:, :1] + 1e-9)
    moments = moments + 1e-6 * typical[owner]
    counts = moments[:, :1]
    means, squares = np.split(moments[:, 1:] / counts, 2, axis=1)
    variances = squares - means**2
    pooled = (counts * variances).sum(axis=0) / counts.sum()
    prior = np.where(by_state[owner, :1] > 0, variance_prior, 0)
    variances = (counts * variances + prior * pooled) / (counts + prior)
    variances = np.maximum(variances, _VARIANCE_FLOOR * pooled + 1e-8)
    weights = np.maximum(counts[:, 0] / np.bincount(owner, counts[:, 0])[owner], _WEIGHT_FLOOR)
    weights /= np.bincount(owner, weights)[owner]
    return DiagGmm(gmm.starts, *(a.astype(np.float32) for a in (weights, means, variances)))


def map_adapt_means(gmm: DiagGmm, moments: np.ndarray, prior_frames: float) -> DiagGmm:
    """Maximum a posteriori means, for a little new speech."""
    sums = moments[:, 1 : 1 + gmm.means.shape[1]] + prior_frames * gmm.means
    return replace(gmm, means=(sums / (moments[:, :1] + prior_frames)).astype(np.float32))


def split(gmm: DiagGmm, targets: np.ndarray) -> DiagGmm:
    """Halve each state's heaviest Gaussians, toward `targets` (states,), at most doubling."""
    sizes = np.diff(gmm.starts)
    extra = np.clip(targets - sizes, 0, sizes)
    owner = np.repeat(np.arange(len(sizes)), sizes)
    heaviest = np.lexsort((-gmm.weights, owner))[ranges(gmm.starts[:-1], extra)]
    copies = 1 + np.bincount(heaviest, minlength=len(owner))
    weights, means, variances = (
        np.repeat(values, copies, axis=0)
        for values in (
            (gmm.weights / copies).astype(np.float32),
            gmm.means,
            gmm.variances,
        )
    )
    first = starts_of(copies)[heaviest]
    signs = np.random.default_rng(len(owner)).choice([-1, 1], means.shape[1])
    shift = _SPLIT_SHIFT * np.sqrt(variances[first]) * signs
    means[first] += shift
    means[first + 1] -= shift
    return DiagGmm(starts_of(sizes + extra), weights, means, variances)


@kernel
def _accumulate(
    moments: np.ndarray,
    linear: np.ndarray,
    starts: np.ndarray,
    terms: np.ndarray,
    frames: np.ndarray,
    states: np.ndarray,
    weights: np.ndarray,
) -> None:
    shares = np.empty(len(linear), np.float32)
    for pair in range(len(frames)):
        first, last = starts[states[pair]], starts[states[pair] + 1]
        frame = terms[frames[pair]]
        component_posteriors(linear, first, last, frame, shares)
        for index in range(last - first):
            weight = shares[index] * weights[pair]
            if weight > 1e-4:
                for column in range(len(frame)):
                    moments[first + index, column] += weight * frame[column]

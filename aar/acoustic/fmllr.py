"""fMLLR, or constrained MLLR (Gales, 1998): an affine transform of one speaker's features.

It maximises frames × log|A| - Σ_i (½ w_i G_i w_i - k_i w_i), one row w_i at a time, as MLLT does.
"""

from typing import NamedTuple

import numpy as np

from aar.acoustic.gmm import DiagGmm, component_posteriors, expand
from aar.acoustic.gmm_estimation import Occupancy
from aar.kernel import kernel


class TransformStatistics(NamedTuple):
    frames: float
    quadratic: np.ndarray  # G: (size, columns, columns)
    linear: np.ndarray  # k: (size, columns)


def fmllr_prior(gmm: DiagGmm, state_frames: np.ndarray) -> TransformStatistics:
    """What one frame drawn from the model adds to the statistics. Alone it gives no change."""
    weights = gmm.weights * np.repeat(state_frames, np.diff(gmm.starts))
    weights = (weights / weights.sum())[:, None]
    precisions = weights / gmm.variances
    prior = _accumulate(gmm.means, precisions, precisions * gmm.means, 1.0)
    size = gmm.means.shape[1]
    prior.quadratic[:, range(size), range(size)] += precisions.T @ gmm.variances
    return prior


def estimate_fmllr(
    gmm: DiagGmm,
    features: np.ndarray,
    current: np.ndarray | None,
    occupancy: Occupancy,
    prior: TransformStatistics,
    prior_frames: float,
) -> np.ndarray:
    """The affine transform (size, size + 1) that makes one speaker's frames most likely.

    Gaussian posteriors come from the frames as transformed by `current`. The prior keeps the
    transform near the identity while there is little speech.
    """
    scaled_means, precisions = frame_targets(gmm, apply_fmllr(current, features), occupancy)
    frames = occupancy.weights.sum()
    observed = _accumulate(features[occupancy.frames], precisions, scaled_means, frames)
    smoothed = TransformStatistics(
        observed.frames + prior_frames,
        observed.quadratic + prior_frames * prior.quadratic,
        observed.linear + prior_frames * prior.linear,
    )
    size = features.shape[1]
    return maximise_rows(np.eye(size, size + 1), smoothed, sweeps=15).astype(np.float32)


def frame_targets(
    gmm: DiagGmm, features: np.ndarray, occupancy: Occupancy
) -> tuple[np.ndarray, np.ndarray]:
    """Mean / variance and 1 / variance for each listed frame, averaged by Gaussian posteriors."""
    expected = _expected_terms(gmm.natural_parameters, gmm.starts, expand(features), *occupancy)
    scaled_means, halves = np.split(expected, 2, axis=1)
    return scaled_means, -2 * halves


def apply_fmllr(transform: np.ndarray | None, features: np.ndarray) -> np.ndarray:
    return features if transform is None else features @ transform[:, :-1].T + transform[:, -1]


def _accumulate(
    features: np.ndarray, precisions: np.ndarray, scaled_means: np.ndarray, frames: float
) -> TransformStatistics:
    inputs = np.column_stack([features, np.ones(len(features), np.float32)])
    size, columns = features.shape[1], inputs.shape[1]
    packed = np.zeros((size, columns * (columns + 1) // 2))
    for start in range(0, len(inputs), 128):
        block = slice(start, start + 128)
        packed += precisions[block].T.astype(np.float32) @ _upper_products(inputs[block])
    quadratic = np.empty((size, columns, columns))
    rows, cols = np.triu_indices(columns)
    quadratic[:, rows, cols] = quadratic[:, cols, rows] = packed
    return TransformStatistics(frames, quadratic, (scaled_means.T @ inputs).astype(np.float64))


def maximise_rows(start: np.ndarray, statistics: TransformStatistics, sweeps: int) -> np.ndarray:
    transform, size = start.copy(), len(start)
    inverses = np.linalg.inv(statistics.quadratic)
    unconstrained = np.einsum("ijk,ik->ij", inverses, statistics.linear)
    for _ in range(sweeps):
        cofactors = np.ascontiguousarray(np.linalg.inv(transform[:, :size]).T)
        _sweep(transform, cofactors, inverses, unconstrained, float(statistics.frames))
    return transform


@kernel
def _sweep(
    transform: np.ndarray,
    cofactors: np.ndarray,
    inverses: np.ndarray,
    unconstrained: np.ndarray,
    frames: float,
) -> None:
    size, columns = transform.shape
    direction = np.empty(columns)
    for row in range(size):
        for j in range(columns):
            direction[j] = _dot(cofactors[row], inverses[row, j])
        a, b = _dot(cofactors[row], direction), _dot(cofactors[row], unconstrained[row])
        step = (np.sqrt(b * b + 4 * a * frames) - b) / (2 * a)  # the root that keeps |A| > 0
        for j in range(columns):
            transform[row, j] = step * direction[j] + unconstrained[row, j]
        pivot = _dot(cofactors[row], transform[row])  # a rank-one update of the inverse
        for other in range(size):
            if other != row:
                factor = _dot(cofactors[other], transform[row]) / pivot
                for j in range(size):
                    cofactors[other, j] -= factor * cofactors[row, j]
        for j in range(size):
            cofactors[row, j] /= pivot


@kernel
def _dot(short: np.ndarray, other: np.ndarray) -> float:
    total = 0.0
    for index in range(len(short)):
        total += short[index] * other[index]
    return total


@kernel
def _upper_products(inputs: np.ndarray) -> np.ndarray:
    """The upper triangle of x xᵀ for each row x."""
    count, columns = inputs.shape
    products = np.empty((count, columns * (columns + 1) // 2), np.float32)
    for frame in range(count):
        start = 0
        for i in range(columns):
            tail, target = inputs[frame, i:], products[frame, start:]
            for j in range(len(tail)):
                target[j] = tail[0] * tail[j]
            start += len(tail)
    return products


@kernel
def _expected_terms(
    parameters: np.ndarray,
    starts: np.ndarray,
    terms: np.ndarray,
    frames: np.ndarray,
    states: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """[mean / variance, -0.5 / variance] for each frame, averaged by Gaussian posteriors."""
    expected = np.zeros((len(frames), parameters.shape[1] - 1), np.float32)
    posteriors = np.empty(len(parameters), np.float32)
    for pair in range(len(frames)):
        first, last = starts[states[pair]], starts[states[pair] + 1]
        component_posteriors(parameters, first, last, terms[frames[pair]], posteriors)
        for index in range(last - first):
            weight = np.float32(posteriors[index] * weights[pair])
            if weight > 1e-3:
                for column in range(expected.shape[1]):
                    expected[pair, column] += weight * parameters[first + index, 1 + column]
    return expected

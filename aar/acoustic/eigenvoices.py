"""Eigenvoices: adapt to a second or two of speech, along the training speakers' principal axes.

A full fMLLR transform has too many values for so little speech, and learns recognition errors.
"""

import numpy as np

from aar.acoustic.fmllr import apply_fmllr, frame_targets
from aar.acoustic.gmm import DiagGmm
from aar.acoustic.gmm_estimation import Occupancy

_DIRECTIONS = 16
_FRAME_WEIGHT = 0.25  # neighbouring frames are far from independent
_MAX_FRAMES = 2000


def estimate_eigenvoices(transforms: np.ndarray) -> np.ndarray:
    """(1 + directions, size, size + 1): the mean transform, then one deviation along each axis."""
    mean = transforms.mean(axis=0, keepdims=True)
    deviations = (transforms - mean).reshape(len(transforms), -1) / np.sqrt(len(transforms))
    _, stds, axes = np.linalg.svd(deviations, full_matrices=False)
    directions = (stds[:, None] * axes)[:_DIRECTIONS].reshape(-1, *mean.shape[1:])
    return np.concatenate([mean, directions], dtype=np.float32)


def fit_eigenvoice(
    eigenvoices: np.ndarray, gmm: DiagGmm, features: np.ndarray, occupancy: Occupancy
) -> np.ndarray:
    """The most probable transform in their span. log|A| is taken to the second order."""
    mean, directions = eigenvoices[0], eigenvoices[1:]
    size = len(mean)
    stride = 1 + len(occupancy.frames) // _MAX_FRAMES
    occupancy = Occupancy(*(part[::stride].copy() for part in occupancy))
    centred = apply_fmllr(mean, features)
    scaled_means, precisions = frame_targets(gmm, centred, occupancy)
    frames = len(occupancy.frames)
    inputs = np.column_stack([features[occupancy.frames], np.ones(frames, np.float32)])
    moves = (inputs @ directions.transpose(0, 2, 1)).reshape(len(directions), frames * size)
    relative = np.linalg.inv(mean[:, :size]) @ directions[:, :, :size]
    gradient = moves @ (scaled_means - precisions * centred[occupancy.frames]).ravel()
    gradient += frames * np.einsum("kii->k", relative)
    curvature = moves * precisions.ravel() @ moves.T
    curvature += frames * np.einsum("kij,lji->kl", relative, relative)
    coefficients = np.linalg.solve(curvature + np.eye(len(gradient)) / _FRAME_WEIGHT, gradient)
    return (mean + np.tensordot(coefficients, directions, 1)).astype(np.float32)

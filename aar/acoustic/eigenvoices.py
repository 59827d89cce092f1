"""Adapt from a second or two of speech, along the main ways in which training speakers differ.

A whole transform has too many values for so little speech, and learns the recognition errors.
"""

import numpy as np

from aar.acoustic.fmllr import apply_fmllr, frame_targets
from aar.acoustic.gmm import DiagGmm
from aar.acoustic.gmm_estimation import Occupancy

_DIRECTIONS = 16
_FRAME_WEIGHT = 0.25  # neighbouring frames are far from independent
_MOST_FRAMES = 2000


def estimate_eigenvoices(transforms: np.ndarray) -> np.ndarray:
    """(1 + directions, size, size + 1): the mean transform, then one deviation along each axis."""
    mean = transforms.mean(axis=0, keepdims=True)
    deviations = (transforms - mean).reshape(len(transforms), -1) / np.sqrt(len(transforms))
    _, spreads, axes = np.linalg.svd(deviations, full_matrices=False)
    directions = (spreads[:, None] * axes)[:_DIRECTIONS].reshape(-1, *mean.shape[1:])
    return np.concatenate([mean, directions], dtype=np.float32)


def fit_eigenvoice(
    eigenvoices: np.ndarray, gmm: DiagGmm, features: np.ndarray, occupancy: Occupancy
) -> np.ndarray:
    """The most probable transform in their span. log|A| is taken to the second order."""
    mean, directions = eigenvoices[0], eigenvoices[1:]
    stride, size = 1 + len(occupancy.frames) // _MOST_FRAMES, len(mean)
    occupancy = Occupancy(*(part[::stride].copy() for part in occupancy))
    centred = apply_fmllr(mean, features)
    scaled_means, precisions = frame_targets(gmm, centred, occupancy)
    frames = len(occupancy.frames)
    inputs = np.column_stack([features[occupancy.frames], np.ones(frames, np.float32)])
    moves = (inputs @ directions.transpose(0, 2, 1)).reshape(len(directions), frames * size)
    relative = np.linalg.inv(mean[:, :size]) @ directions[:, :, :size]
    slope = moves @ (scaled_means - precisions * centred[occupancy.frames]).ravel()
    slope += frames * np.einsum("kii->k", relative)
    curvature = moves * precisions.ravel() @ moves.T
    curvature += frames * np.einsum("kij,lji->kl", relative, relative)
    steps = np.linalg.solve(curvature + np.eye(len(slope)) / _FRAME_WEIGHT, slope)
    return (mean + np.tensordot(steps, directions, 1)).astype(np.float32)

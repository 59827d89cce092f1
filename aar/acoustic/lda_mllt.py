"""LDA, and the rotation that suits diagonal Gaussians best (MLLT; Gales, 1999)."""

import numpy as np

from aar.acoustic.fmllr import TransformStatistics, maximise_rows
from aar.kernel import kernel


def estimate_lda(
    counts: np.ndarray, sums: np.ndarray, scatter: np.ndarray, size: int
) -> np.ndarray:
    """LDA (inputs, size), from each class's count and sum and the sum of all x xᵀ."""
    counts, sums = counts[counts > 0], sums[counts > 0]
    explained = sums.T @ (sums / counts[:, None])
    mean = sums.sum(axis=0) / counts.sum()
    within = (scatter - explained) / counts.sum()
    between = explained / counts.sum() - np.outer(mean, mean)
    scale = np.sqrt(np.diag(within)) + 1e-10
    variances, axes = np.linalg.eigh(within / np.outer(scale, scale))
    kept = variances > 1e-5  # both streams carry the same energy, so some axes are empty
    whiten = axes[:, kept] / np.sqrt(variances[kept]) / scale[:, None]
    _, directions = np.linalg.eigh(whiten.T @ between @ whiten)
    projection = whiten @ directions[:, ::-1][:, :size]
    largest = np.abs(projection).argmax(axis=0)  # an eigenvector's sign is arbitrary
    return projection * np.sign(projection[largest, range(projection.shape[1])])


def estimate_mllt(counts: np.ndarray, sums: np.ndarray, products: np.ndarray) -> np.ndarray:
    """The matrix A under which each class's covariance is nearest to diagonal.

    The features come from LDA, so a class with few frames is drawn toward unit covariance.
    """
    classes, size, _ = products.shape
    scatter = products - sums[:, :, None] * (sums / np.maximum(counts, 1)[:, None])[:, None, :]
    covariances = (scatter + size * np.eye(size)) / (counts + size)[:, None, None]
    flat = covariances.reshape(classes, -1)
    rotation = np.eye(size)
    for _ in range(20):
        variances = flat @ np.einsum("ij,ik->jki", rotation, rotation).reshape(-1, size)
        quadratic = ((counts[:, None] / variances).T @ flat).reshape(size, size, size)
        statistics = TransformStatistics(counts.sum(), quadratic, np.zeros((size, size)))
        rotation = maximise_rows(rotation, statistics, sweeps=3)
    return rotation


@kernel
def add_products(products: np.ndarray, classes: np.ndarray, features: np.ndarray) -> None:
    """Add x xᵀ of each frame to its class's entry of `products` (classes, size, size)."""
    for frame in range(len(classes)):
        total, values = products[classes[frame]], features[frame]
        for i in range(len(values)):
            for j in range(len(values)):
                total[i, j] += values[i] * values[j]

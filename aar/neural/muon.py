"""The optimiser: Muon (Jordan and others, 2024), with Adam for the biases and the last layer.

Muon makes each step's singular values nearly equal. It learns far more from a few epochs.
"""

import numpy as np

_MOMENTUM, _SQUARE_MOMENTUM = np.float32(0.9), np.float32(0.98)
_WEIGHT_DECAY = 0.05
_QUINTIC = (3.4445, -4.775, 2.0315)  # Muon's Newton-Schulz coefficients


class Muon:
    """Updates `matrix` in place. Adam takes its last row, a bias, or all unless `orthogonal`."""

    def __init__(self, matrix: np.ndarray, orthogonal: bool):
        self._matrix = matrix
        self._steps = 0
        self._muon_rows = len(matrix) - 1 if orthogonal else 0
        self._mean = np.zeros_like(matrix)
        self._square = np.zeros_like(matrix[self._muon_rows :])

    def step(self, gradient: np.ndarray, learning_rate: float) -> None:
        rows = self._muon_rows
        self._steps += 1
        self._mean += (1 - _MOMENTUM) * (gradient - self._mean)
        self._square += (1 - _SQUARE_MOMENTUM) * (gradient[rows:] ** 2 - self._square)
        self._matrix *= np.float32(1 - learning_rate * _WEIGHT_DECAY)
        unbias = np.sqrt(1 - _SQUARE_MOMENTUM**self._steps) / (1 - _MOMENTUM**self._steps)
        adam = self._mean[rows:] / (np.sqrt(self._square) + np.float32(1e-6))
        self._matrix[rows:] -= np.float32(learning_rate * unbias) * adam
        if rows:
            nesterov = _MOMENTUM * self._mean[:rows] + (1 - _MOMENTUM) * gradient[:rows]
            size = learning_rate * 0.27 * max(nesterov.shape) ** 0.5  # as large as a step of Adam's
            self._matrix[:rows] -= np.float32(size) * orthogonalise(nesterov)


def orthogonalise(matrix: np.ndarray) -> np.ndarray:
    """The same singular vectors with values near 1. It works on the smaller Gram matrix."""
    if len(matrix) < matrix.shape[1]:
        return orthogonalise(matrix.T).T
    matrix = matrix / (np.linalg.norm(matrix) + np.float32(1e-7))
    gram, total = matrix.T @ matrix, None
    for remaining in reversed(range(4)):
        factor = _QUINTIC[1] * gram + _QUINTIC[2] * (gram @ gram.T)
        factor.flat[:: len(gram) + 1] += _QUINTIC[0]
        total = factor if total is None else total @ factor
        gram = factor @ gram @ factor if remaining else gram
    return matrix @ total

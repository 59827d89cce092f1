"""Find maximum entropy weights for many points at once, by Newton's method on the dual.

With Z the neighbours less the point and q their prior, the weights w ≥ 0, Σw = 1 minimise
Σ w log(w / q) + ½ ‖γ Zᵀw‖². The dual is logsumexp(Zλ + log q) + ‖λ‖² / 2γ², and w its softmax.
"""

from typing import NamedTuple

import numpy as np

from aar.kernel import kernel

RESIDUAL_TOLERANCE = 1e-6  # a residual this small, beside the neighbours' distance, counts as none
_STIFFEST = 1e5  # γ × distance that stands for the exact problem


class Neighbours(NamedTuple):
    starts: np.ndarray  # (queries + 1,) into `indices`; every query has at least one
    indices: np.ndarray  # rows of the training points


def solve_newton(
    points: np.ndarray,
    prior: np.ndarray,
    queries: np.ndarray,
    neighbours: Neighbours,
    gamma: float,
    tolerance: float = 1e-14,
) -> np.ndarray:
    """A weight for each entry of `neighbours.indices`.

    γ = 0 gives the prior. γ = inf rebuilds each query exactly, or gives the prior if none can.
    """
    points, queries = (np.ascontiguousarray(a, np.float64) for a in (points, queries))
    starts, indices = (np.ascontiguousarray(a, np.int64) for a in neighbours)
    log_prior = np.log(prior, dtype=np.float64)
    return _solve_all(points, log_prior, queries, starts, indices, float(gamma), tolerance)


@kernel
def _solve_all(
    points: np.ndarray,
    log_prior: np.ndarray,
    queries: np.ndarray,
    starts: np.ndarray,
    indices: np.ndarray,
    gamma: float,
    tolerance: float,
) -> np.ndarray:
    weights = np.empty(len(indices))
    for query in range(len(queries)):
        near = indices[starts[query] : starts[query + 1]]
        offsets, logs = np.empty((len(near), points.shape[1])), np.empty(len(near))
        radius = 0.0
        for i in range(len(near)):
            logs[i] = log_prior[near[i]]
            for j in range(points.shape[1]):
                offsets[i, j] = points[near[i], j] - queries[query, j]
            radius = max(radius, np.sqrt(np.dot(offsets[i], offsets[i])))
        found = weights[starts[query] : starts[query + 1]]
        _softmax(logs, found)
        if gamma > 0 and radius > 0 and len(near) > 1:
            solved = _solve(_in_span(offsets / radius), logs, gamma * radius, tolerance, found)
            if not solved:
                _softmax(logs, found)
    return weights


@kernel
def _in_span(offsets: np.ndarray) -> np.ndarray:
    """The same geometry in no more dimensions than there are neighbours."""
    if len(offsets) >= offsets.shape[1]:
        return offsets
    gram = np.dot(offsets, offsets.T)
    _cholesky(gram)
    return gram


@kernel
def _solve(
    offsets: np.ndarray, logs: np.ndarray, gamma: float, tolerance: float, weights: np.ndarray
) -> bool:
    """Stiffen the penalty by steps, since Newton crawls from a cold start on a stiff one."""
    count, size = offsets.shape
    dual, scaled = np.zeros(size), np.empty((count, size))
    goal = min(gamma, _STIFFEST)
    stiffness = min(goal, 8.0)
    while True:
        ridge = stiffness**-2
        value = _dual_value(offsets, logs, dual, ridge, weights)
        for _ in range(100):
            residual = np.dot(weights, offsets)
            for i in range(count):
                root = np.sqrt(weights[i])
                for j in range(size):
                    scaled[i, j] = root * (offsets[i, j] - residual[j])
            hessian = np.dot(scaled.T, scaled)
            gradient = residual + ridge * dual
            for j in range(size):
                hessian[j, j] += ridge
            step = _solve_positive(hessian, gradient)
            decrement = np.dot(gradient, step)
            length = 1.0
            trial = _dual_value(offsets, logs, dual - step, ridge, weights)
            while decrement > 1e-9 and trial > value - 0.1 * length * decrement and length > 1e-12:
                length /= 2
                trial = _dual_value(offsets, logs, dual - length * step, ridge, weights)
            dual, value = dual - length * step, trial
            if decrement < (tolerance if stiffness == goal else 1e-2):
                break
        if stiffness == goal:
            residual = np.dot(weights, offsets)
            return gamma < np.inf or np.dot(residual, residual) < RESIDUAL_TOLERANCE**2
        if gamma == np.inf and np.dot(offsets, dual).max() < -1e-9:
            return False  # a plane separates the neighbours from the query
        stiffness = min(goal, 4 * stiffness)


@kernel
def _dual_value(
    offsets: np.ndarray, logs: np.ndarray, dual: np.ndarray, ridge: float, weights: np.ndarray
) -> float:
    return _softmax(np.dot(offsets, dual) + logs, weights) + 0.5 * ridge * np.dot(dual, dual)


@kernel
def _softmax(logits: np.ndarray, weights: np.ndarray) -> float:
    """Fill `weights`, and return logsumexp."""
    peak, total = logits.max(), 0.0
    for i in range(len(logits)):
        weights[i] = np.exp(logits[i] - peak)
        total += weights[i]
    weights /= total
    return peak + np.log(total)


@kernel
def _cholesky(matrix: np.ndarray) -> None:
    """Factor a positive semi-definite matrix as L Lᵀ in place. LAPACK refuses singular ones."""
    for j in range(len(matrix)):
        negligible = 1e-13 * matrix[j, j]
        for i in range(j, len(matrix)):
            rest = matrix[i, j]
            for k in range(j):
                rest -= matrix[i, k] * matrix[j, k]
            if i == j:
                matrix[j, j] = np.sqrt(rest) if rest > negligible else 0.0
            else:
                matrix[i, j] = rest / matrix[j, j] if matrix[j, j] else 0.0
                matrix[j, i] = 0.0


@kernel
def _solve_positive(matrix: np.ndarray, target: np.ndarray) -> np.ndarray:
    _cholesky(matrix)
    result = target.copy()
    for i in range(len(result)):
        for k in range(i):
            result[i] -= matrix[i, k] * result[k]
        result[i] = result[i] / matrix[i, i] if matrix[i, i] else 0.0
    for i in range(len(result) - 1, -1, -1):
        result[i] = result[i] / matrix[i, i] if matrix[i, i] else 0.0
        for k in range(i):
            result[k] -= matrix[i, k] * result[i]
    return result

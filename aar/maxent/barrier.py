"""The published kind of solver for the problem in `newton`: a primal-dual log-barrier method."""

from itertools import pairwise

import numpy as np

from aar.maxent.newton import RESIDUAL_TOLERANCE, Neighbours

_MOST_STEPS = 200


def solve_barrier(
    points: np.ndarray, prior: np.ndarray, queries: np.ndarray, neighbours: Neighbours, gamma: float
) -> np.ndarray:
    """The same weights as `solve_newton`, one query at a time."""
    weights = []
    for query, (first, last) in zip(queries, pairwise(neighbours.starts), strict=True):
        near = neighbours.indices[first:last]
        weights.append(_solve(points[near] - query, prior[near] / prior[near].sum(), gamma))
    return np.concatenate(weights)


def _solve(offsets: np.ndarray, prior: np.ndarray, gamma: float) -> np.ndarray:
    """Follow the central path of

    log(w / q) + 1 - Aᵀy - z = 0,   A w + R y = b,   w z = μ,

    where A stacks Zᵀ on a row of ones, b = (0, 1), and R is 1 / γ² for Zᵀ and 0 for the ones.
    """
    radius = np.linalg.norm(offsets, axis=1).max()
    if not gamma or not radius:
        return prior
    rows = np.vstack([offsets.T / radius, np.ones(len(prior))])
    target = np.eye(len(rows))[-1]
    ridge = (1 - target) / (gamma * radius) ** 2
    weights, multipliers, bounds = prior.copy(), np.zeros(len(rows)), np.ones(len(prior))  # w, y, z
    for _ in range(_MOST_STEPS):
        gradient = np.log(weights / prior) + 1 - multipliers @ rows - bounds
        residual = rows @ weights + ridge * multipliers - target
        gap = weights @ bounds / len(weights)
        if max(np.abs(residual).max(), np.abs(weights * gradient).max(), gap) < 1e-11 or gap > 1e30:
            break
        centring = 0.1 * gap - weights * bounds
        inverse_hessian = weights / (1 + bounds)  # the Hessian is 1 / w plus z / w
        descent = centring / weights - gradient
        system = (rows * inverse_hessian) @ rows.T + np.diag(ridge + 1e-14)
        multiplier_step = np.linalg.solve(system, -residual - rows @ (inverse_hessian * descent))
        weight_step = inverse_hessian * (descent + multiplier_step @ rows)
        bound_step = (centring - bounds * weight_step) / weights
        length = 0.99 / max(0.99, (-weight_step / weights).max(), (-bound_step / bounds).max())
        if length < 1e-12:
            break
        weights += length * weight_step
        bounds += length * bound_step
        multipliers += length * multiplier_step
    if np.isinf(gamma) and np.linalg.norm(rows @ weights - target) > RESIDUAL_TOLERANCE:
        return prior
    return weights / weights.sum()

"""The published kind of solver for the problem in `newton`: a primal-dual log-barrier method."""

from itertools import pairwise

import numpy as np

from aar.maxent.newton import REBUILT, Neighbours

_MOST_STEPS = 200


def solve_barrier(
    points: np.ndarray, prior: np.ndarray, queries: np.ndarray, neighbours: Neighbours, gamma: float
) -> np.ndarray:
    """The same weights as `solve_newton`, one query at a time."""
    owns = (neighbours.indices[first:last] for first, last in pairwise(neighbours.starts))
    return np.concatenate(
        [
            _solve(points[own] - query, prior[own] / prior[own].sum(), gamma)
            for query, own in zip(queries, owns, strict=True)
        ]
    )


def _solve(offsets: np.ndarray, prior: np.ndarray, gamma: float) -> np.ndarray:
    """Follow the central path of

    log(w / q) + 1 - Aᵀy - z = 0,   A w + R y = b,   w z = μ,

    where A stacks Zᵀ on a row of ones, b = (0, 1), and R is 1 / γ² for Zᵀ and 0 for the ones.
    """
    reach = np.linalg.norm(offsets, axis=1).max()
    if not gamma or not reach:
        return prior
    rows = np.vstack([offsets.T / reach, np.ones(len(prior))])
    target = np.eye(len(rows))[-1]
    softness = (1 - target) / (gamma * reach) ** 2
    weights, multipliers, bounds = prior.copy(), np.zeros(len(rows)), np.ones(len(prior))
    for _ in range(_MOST_STEPS):
        slope = np.log(weights / prior) + 1 - multipliers @ rows - bounds
        miss = rows @ weights + softness * multipliers - target
        gap = weights @ bounds / len(weights)
        if max(np.abs(miss).max(), np.abs(weights * slope).max(), gap) < 1e-11 or gap > 1e30:
            break
        centring = 0.1 * gap - weights * bounds
        ease = weights / (1 + bounds)  # the inverse of the Hessian 1 / w plus z / w
        push = centring / weights - slope
        system = (rows * ease) @ rows.T + np.diag(softness + 1e-14)
        multiplier_step = np.linalg.solve(system, -miss - rows @ (ease * push))
        weight_step = ease * (push + multiplier_step @ rows)
        bound_step = (centring - bounds * weight_step) / weights
        length = 0.99 / max(0.99, (-weight_step / weights).max(), (-bound_step / bounds).max())
        if length < 1e-12:
            break
        weights += length * weight_step
        bounds += length * bound_step
        multipliers += length * multiplier_step
    if np.isinf(gamma) and np.linalg.norm(rows @ weights - target) > REBUILT:
        return prior
    return weights / weights.sum()

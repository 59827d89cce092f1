"""Measure how intervals of time overlap."""

import numpy as np


def covered_seconds(spans: np.ndarray, others: np.ndarray, depth: int = 1) -> np.ndarray:
    """For each of (spans, 2), the seconds in which at least `depth` of (others, 2) go on."""
    if not len(others):
        return np.zeros(len(spans))
    order = np.argsort(others.ravel(), kind="stable")
    times = others.ravel()[order]
    going_on = np.cumsum(np.tile([1, -1], len(others))[order])
    covered = np.append(0, np.cumsum(np.where(going_on[:-1] >= depth, np.diff(times), 0)))
    return np.diff(np.interp(spans, times, covered), axis=1).ravel()


def covered_share(spans: np.ndarray, others: np.ndarray, depth: int = 1) -> float:
    """The same, as a share of all the time in `spans`."""
    total = np.diff(spans).sum()
    return float(covered_seconds(spans, others, depth).sum() / total) if total else 0.0

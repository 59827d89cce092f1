"""Two ways to shrink one class's training points. Each gives the points kept, and their prior."""

import numpy as np
from scipy.optimize import linprog
from sklearn.cluster import KMeans


def cluster(points: np.ndarray, prior: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """At most `count` k-means centroids, each with the summed prior of its points."""
    count = min(count, len(np.unique(points, axis=0)))
    found = KMeans(count, n_init=3, random_state=0).fit(points, sample_weight=prior)
    summed = np.bincount(found.labels_, prior, count)
    return found.cluster_centers_[summed > 0], summed[summed > 0]


def weed(points: np.ndarray, prior: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Drop each point that lies in the convex hull of the others, found by a linear program."""
    spread = np.ptp(points, axis=0)
    scaled = (points - points.mean(axis=0)) / np.where(spread > 0, spread, 1)  # for its tolerance
    affine, kept = np.column_stack([scaled, np.ones(len(points))]), np.ones(len(points), bool)
    for index in range(len(points)):
        kept[index] = False
        others = affine[kept]
        kept[index] = (
            not len(others)
            or not linprog(np.zeros(len(others)), A_eq=others.T, b_eq=affine[index]).success
        )
    return points[kept], prior[kept]

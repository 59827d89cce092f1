"""Two ways to shrink one class's training points. Each gives the points kept, and their prior."""

import numpy as np
from scipy.optimize import linprog
from sklearn.cluster import KMeans


def cluster(points: np.ndarray, prior: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """At most `count` k-means centroids, each with the summed prior of its points."""
    count = min(count, len(np.unique(points, axis=0)))
    kmeans = KMeans(count, n_init=3, random_state=0).fit(points, sample_weight=prior)
    summed = np.bincount(kmeans.labels_, prior, count)
    return kmeans.cluster_centers_[summed > 0], summed[summed > 0]


def weed(points: np.ndarray, prior: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Drop each point that lies in the convex hull of the others, kmeans by a linear program."""
    extent = np.ptp(points, axis=0)
    scaled = (points - points.mean(axis=0)) / np.where(extent > 0, extent, 1)  # for its tolerance
    affine = np.column_stack([scaled, np.ones(len(points))])
    kept = np.ones(len(points), bool)
    for index in range(len(points)):
        kept[index] = False
        others = affine[kept]
        costs = np.zeros(len(others))  # only feasibility matters
        inside = len(others) > 0 and linprog(costs, A_eq=others.T, b_eq=affine[index]).success
        kept[index] = not inside
    return points[kept], prior[kept]

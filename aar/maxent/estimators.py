"""Maximum entropy classification and regression, as scikit-learn estimators."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import chain
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.spatial import KDTree
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.utils import check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from aar.maxent import reduction
from aar.maxent.barrier import solve_barrier
from aar.maxent.newton import Neighbours, solve_newton
from aar.ragged import starts_of

_SOLVERS = {"newton": solve_newton, "barrier": solve_barrier}
_SIZE_PARAMETER = {"ratio": "alpha", "nearest": "n_neighbors", "radius": "radius"}
_BATCH_CELLS = 2**22  # queries × training points handled at once


@dataclass(eq=False, repr=False)  # scikit-learn hashes estimators, and has a repr for them
class _MaxEnt(BaseEstimator):
    alpha: float = 0.26
    _: KW_ONLY
    neighborhood: str = "ratio"
    n_neighbors: int = 10
    radius: float = 1.0
    gamma: float = 10.0
    solver: str = "newton"

    def weights(self, X: Any) -> csr_array:
        """Each row's weights over `points_`, the training points that were kept."""
        check_is_fitted(self)
        queries = validate_data(self, X, dtype=np.float64, reset=False)
        batches = min(len(queries), 1 + len(queries) * len(self.points_) // _BATCH_CELLS)
        parts = []
        for batch in np.array_split(queries, batches):
            near = self._neighbours(batch)
            values = _SOLVERS[self.solver](self.points_, self.prior_, batch, near, self.gamma)
            shape = (len(batch), len(self.points_))
            parts.append(csr_array((values, near.indices, near.starts), shape))
        return vstack(parts, "csr")

    def _check(self, prior: Any, count: int) -> np.ndarray:
        """Check the parameters, and return the prior as an array."""
        for name, choices in (("neighborhood", _SIZE_PARAMETER), ("solver", _SOLVERS)):
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} is {getattr(self, name)!r}; use one of {list(choices)}")
        for name in ("alpha", "radius", "gamma"):
            if np.isnan(check_scalar(getattr(self, name), name, Real, min_val=0)):
                raise ValueError(f"{name} is NaN; give a number from 0 up")
        check_scalar(self.n_neighbors, "n_neighbors", Integral, min_val=1)
        values = np.ones(count) if prior is None else np.asarray(prior, float)
        if values.shape != (count,) or not (np.isfinite(values) & (values > 0)).all():
            raise ValueError(f"prior must hold a positive number for each of the {count} points")
        return values

    def _keep(self, points: np.ndarray, prior: np.ndarray) -> Self:
        self.points_, self.prior_, self.tree_ = points, prior, KDTree(points)
        return self

    def _neighbours(self, queries: np.ndarray) -> Neighbours:
        if self.neighborhood == "nearest":
            count = min(self.n_neighbors, len(self.points_))
            _, indices = self.tree_.query(queries, count)
            return Neighbours(count * np.arange(len(queries) + 1), np.ravel(indices))
        nearest, _ = self.tree_.query(queries)
        if self.neighborhood == "ratio":
            radii = (1 + self.alpha) * nearest
        else:
            radii = np.maximum(self.radius, nearest)
        found = self.tree_.query_ball_point(queries, radii * (1 + 1e-12), return_sorted=True)
        counts = np.array([len(indices) for indices in found])
        return Neighbours(starts_of(counts), np.fromiter(chain(*found), np.int64))


@dataclass(eq=False, repr=False, kw_only=True)
class MaxEntClassifier(ClassifierMixin, _MaxEnt):
    """Weighs a point's neighbours as evenly as rebuilding it allows; the heaviest class wins.

    neighborhood: "ratio" takes all within (1 + `alpha`) times the nearest distance, "nearest" the
        `n_neighbors` nearest, and "radius" all within `radius`, or else the nearest.
    gamma: the penalty ½‖γr‖² on the residual. 0 is the equal-weight control. `inf` is the exact
        problem, with equal weights for a point that cannot be rebuilt.
    solver: "newton", or the slower published "barrier".
    n_clusters: replace each class by at most this many k-means centroids.
    weed: drop the points inside their class's convex hull.
    """

    n_clusters: int | None = None
    weed: bool = False

    def fit(self, X: Any, y: Any, prior: Any = None) -> Self:
        """`prior` (points,) is what the weights stay near, in place of equal weights."""
        points, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        prior = self._check(prior, len(points))
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        groups = [(points[numbers == n], prior[numbers == n]) for n in range(len(self.classes_))]
        if self.n_clusters is not None:
            check_scalar(self.n_clusters, "n_clusters", Integral, min_val=1)
            groups = [reduction.cluster(*group, self.n_clusters) for group in groups]
        if self.weed:
            groups = [reduction.weed(*group) for group in groups]
        class_points, class_priors = zip(*groups, strict=True)
        self.labels_ = np.repeat(np.arange(len(groups)), list(map(len, class_points)))
        return self._keep(np.concatenate(class_points), np.concatenate(class_priors))

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, classes) the weight of each class."""
        weights = self.weights(X)
        count = len(self.labels_)
        one_hot = csr_array((np.ones(count), (np.arange(count), self.labels_)))
        return (weights @ one_hot).toarray()

    def predict(self, X: Any) -> np.ndarray:
        """The heaviest class; of equals, the first."""
        best = self.predict_proba(X).round(12).argmax(axis=1)
        return self.classes_[best]


class MaxEntRegressor(RegressorMixin, _MaxEnt):
    """The mean of the neighbours' targets, under the weights of `MaxEntClassifier`."""

    def fit(self, X: Any, y: Any, prior: Any = None) -> Self:
        points, targets = validate_data(
            self, X, y, dtype=np.float64, copy=True, multi_output=True, y_numeric=True
        )
        self.targets_ = np.array(targets, float)
        return self._keep(points, self._check(prior, len(points)))

    def predict(self, X: Any) -> np.ndarray:
        return self.weights(X) @ self.targets_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def leave_one_speaker_out(
    estimator: MaxEntClassifier | MaxEntRegressor,
    X: Any,
    y: Any,
    speakers: Any,
    grid: Mapping[str, Sequence[Any]] | None = None,
) -> GridSearchCV:
    """Choose the neighbourhood's size and the penalty, and refit on everything.

    The default grid is scaled by the usual distance from a point to its nearest neighbour.
    """
    if grid is None:
        distinct = np.unique(np.asarray(X, float), axis=0)
        spacing = 1.0
        if len(distinct) > 1:
            spacing = np.median(KDTree(distinct).query(distinct, 2)[0][:, 1])
        sizes = {
            "alpha": np.arange(0.02, 0.6, 0.04).round(2).tolist(),
            "n_neighbors": [1, 2, 3, 5, 8, 12, 20, 30, 50],
            "radius": (spacing * 1.3 ** np.arange(10)).tolist(),
        }
        name = _SIZE_PARAMETER.get(estimator.neighborhood, "alpha")
        grid = {name: sizes[name], "gamma": (np.array([0.1, 0.3, 1, 3, 10]) / spacing).tolist()}
    scoring = "accuracy" if is_classifier(estimator) else "neg_mean_squared_error"
    search = GridSearchCV(
        estimator, dict(grid), scoring=scoring, cv=LeaveOneGroupOut(), error_score="raise"
    )
    return search.fit(X, y, groups=speakers)

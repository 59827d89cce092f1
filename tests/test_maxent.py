import json

import numpy as np
import pytest
from conftest import SAID
from scipy.optimize import minimize
from scipy.special import rel_entr
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import aar
from aar import MaxEntClassifier, MaxEntRegressor

SOLVERS = ["newton", "barrier"]


def all_weights(points, query, prior=None, **options):
    estimator = MaxEntRegressor(neighborhood="nearest", n_neighbors=len(points), **options)
    return estimator.fit(points, np.zeros(len(points)), prior).weights([query]).toarray()[0]


def blobs(count=40, seed=0):
    random, labels = np.random.default_rng(seed), np.arange(3 * count) % 3
    return random.normal(size=(3 * count, 2)) + np.array([[0, 0], [5, 0], [0, 5]])[labels], labels


@pytest.mark.parametrize(("count", "size"), [(12, 3), (4, 10), (6, 6)])
@pytest.mark.parametrize("gamma", [0.5, 10, np.inf])
def test_both_solvers_agree_with_a_general_optimiser(count, size, gamma):
    random = np.random.default_rng(count)
    points, prior = random.normal(size=(count, size)), random.dirichlet(np.full(count, 4))
    exact = np.isinf(gamma)
    query = random.dirichlet(np.full(count, 3)) @ points if exact else random.normal(size=size)
    rows, target = np.ones((1, count)), np.ones(1)
    if exact:  # the optimiser wants independent constraints
        left, _, _ = np.linalg.svd(np.vstack([points.T, rows]), full_matrices=False)
        rows, target = left.T @ np.vstack([points.T, rows]), left.T @ np.append(query, 1)

    def cost(w):
        return rel_entr(w, prior).sum() + (
            0 if exact else 0.5 * gamma**2 * ((w @ points - query) ** 2).sum()
        )

    constraint = {"type": "eq", "fun": lambda w: rows @ w - target}
    wanted = minimize(
        cost,
        prior,
        method="SLSQP",
        bounds=[(1e-12, 1)] * count,
        constraints=constraint,
        tol=1e-12,
        options={"maxiter": 999},
    ).x
    newton, barrier = (all_weights(points, query, prior, gamma=gamma, solver=s) for s in SOLVERS)
    np.testing.assert_allclose(newton, barrier, atol=1e-6)
    np.testing.assert_allclose(newton, wanted, atol=2e-4)


@pytest.mark.parametrize("solver", SOLVERS)
def test_known_weights(solver):
    line = [[0.0], [1.0]]
    assert all_weights(line, [0.25], gamma=np.inf, solver=solver) == pytest.approx([0.75, 0.25])
    assert all_weights(line, [1.0], gamma=np.inf, solver=solver) == pytest.approx([0, 1], abs=1e-6)
    assert all_weights(line, [3.0], gamma=np.inf, solver=solver) == pytest.approx([0.5, 0.5])
    assert all_weights(line, [3.0], gamma=1e4, solver=solver) == pytest.approx([0, 1], abs=1e-6)
    assert all_weights(line, [0.25], [1, 3], gamma=0, solver=solver) == pytest.approx([0.25, 0.75])


@pytest.mark.parametrize(
    ("options", "chosen"),
    [
        ({"alpha": 0.26}, [0, 1]),
        ({"neighborhood": "nearest", "n_neighbors": 3}, [0, 1, 2]),
        ({"neighborhood": "nearest", "n_neighbors": 99}, [0, 1, 2, 3]),
        ({"neighborhood": "radius", "radius": 1.3}, [0, 1, 2]),
        ({"neighborhood": "radius", "radius": 0.1}, [0]),
    ],
)
def test_neighbourhoods(options, chosen):
    fitted = MaxEntRegressor(gamma=0, **options).fit([[1.0], [-1.26], [1.3], [4.0]], np.zeros(4))
    assert np.flatnonzero(fitted.weights([[0.0]]).toarray()).tolist() == chosen


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("gamma", [0, 10, np.inf])
def test_one_neighbour_duplicates_and_a_constant_feature(solver, gamma):
    def fitted(points, labels, **options):
        return MaxEntClassifier(gamma=gamma, solver=solver, **options).fit(points, labels)

    assert fitted([[1.0, 2]], ["a"]).predict([[5, 5]]).tolist() == ["a"]
    twins = fitted([[1.0], [1], [1], [9]], list("abbc"))
    np.testing.assert_allclose(twins.predict_proba([[1], [2]]), [[1 / 3, 2 / 3, 0]] * 2, atol=1e-6)
    (points, labels), queries = blobs(), blobs(5, seed=1)[0]
    plain = fitted(points, labels, alpha=2).predict_proba(queries)
    padded = fitted(np.insert(points, 1, 7, axis=1), labels, alpha=2)
    np.testing.assert_allclose(
        padded.predict_proba(np.insert(queries, 1, 7, axis=1)), plain, atol=1e-6
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MaxEntClassifier().fit([[np.nan], [1]], [0, 1]), "NaN"),
        (lambda: MaxEntClassifier().fit([[0], [1]], [0, 1]).predict([[np.nan]]), "NaN"),
        (lambda: MaxEntClassifier(alpha=-1).fit([[0], [1]], [0, 1]), "alpha"),
        (lambda: MaxEntClassifier(gamma=np.nan).fit([[0], [1]], [0, 1]), "gamma"),
        (lambda: MaxEntClassifier(neighborhood="ball").fit([[0], [1]], [0, 1]), "radius"),
        (lambda: MaxEntClassifier().fit([[0], [1]], [0, 1], prior=[1, 0]), "prior"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_exact_regression_reproduces_a_plane():
    points = np.random.default_rng(0).uniform(size=(400, 2))
    regressor = MaxEntRegressor(neighborhood="nearest", n_neighbors=25, gamma=np.inf)
    assert regressor.fit(points, points @ [2, -3] + 1).predict([[0.4, 0.6]]) == pytest.approx(
        [0], abs=1e-6
    )


def test_weeding_keeps_the_corners_and_clustering_bounds_the_points():
    square = [[0, 0], [0.5, 0.5], [0, 1], [1, 0], [1, 1], [1, 1], [0.5, 0], [0.4, 0.4]]
    weeded = MaxEntClassifier(weed=True).fit(square, [0] * 7 + [1])
    assert weeded.points_.tolist() == [[0, 0], [0, 1], [1, 0], [1, 1], [0.4, 0.4]]
    clustered = MaxEntClassifier(n_clusters=4).fit(*blobs())
    assert len(clustered.points_) == 12 and clustered.prior_.sum() == 120
    assert clustered.score(*blobs(seed=1)) > 0.95


def test_leaving_a_speaker_out_is_not_fooled_by_a_speakers_repeats():
    points, labels = blobs()
    noisy = np.where(np.random.default_rng(0).random(120) < 0.3, (labels + 1) % 3, labels)
    repeated = [np.tile(values.T, 2).T for values in (points, noisy, np.arange(120) // 30)]
    search = aar.leave_one_speaker_out(MaxEntClassifier(neighborhood="nearest"), *repeated)
    assert search.best_params_["n_neighbors"] > 5 and search.score(*blobs(seed=1)) > 0.9


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [MaxEntClassifier(), MaxEntRegressor()])
def test_scikit_learn_accepts_the_estimators(estimator):
    check_estimator(estimator)
    assert cross_val_score(make_pipeline(StandardScaler(), estimator), *blobs()).min() > 0.7


def test_mec_recognizes_with_a_default_model(cli, model_path, test_corpus):
    run = cli("score", test_corpus, "--model", model_path, "--scorer", "mec", "--json")
    assert "mec scorer" in run.err and json.loads(run.out)["wer"] < 0.1


def test_a_model_trained_for_mec_uses_it(brief, cli, corpus, wav, tmp_path):
    assert cli("train", corpus, "-o", tmp_path / "model", "--scorer", "mec", *brief).status == 0
    run = cli("recognize", wav, "--model", tmp_path / "model")
    assert "mec scorer" in run.err and run.out.split() == SAID

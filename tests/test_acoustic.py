from itertools import combinations

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.special import logsumexp
from scipy.stats import norm

import aar
from aar.acoustic import fmllr, gmm_estimation, lda_mllt
from aar.acoustic.build_tree import build_tree, context_questions
from aar.acoustic.forward_backward import SyllableExamples, forward_backward
from aar.acoustic.gmm import DiagGmm, expand
from aar.acoustic.gmm_estimation import Occupancy
from aar.acoustic.stream_weights import WEIGHT_GRID, StreamStatistics
from aar.acoustic.topology import COLUMNS, LEFT, PHONE
from aar.config import load_config
from aar.language.lexicon import Lexicon
from aar.model.export import chain_hmm
from aar.ragged import starts_of, sum_by


def random_gmm(sizes, size=4, seed=0, spacing=0.0):
    random, count = np.random.default_rng(seed), sum(sizes)
    weights = np.concatenate([random.dirichlet(np.full(n, 5)) for n in sizes])
    offsets = spacing * np.repeat(np.arange(len(sizes)), sizes)
    means = random.normal(size=(count, size)) + offsets[:, None]
    arrays = weights, means, random.uniform(0.5, 2, (count, size))
    return DiagGmm(starts_of(np.array(sizes)), *(a.astype(np.float32) for a in arrays))


def plain_scores(gmm, frames):
    each = norm.logpdf(frames[:, None], gmm.means, np.sqrt(gmm.variances)).sum(axis=2)
    parts = np.split(each + np.log(gmm.weights), gmm.starts[1:-1], axis=1)
    return np.column_stack([logsumexp(part, axis=1) for part in parts])


def as_examples(lengths, size):
    lengths, count = np.array(lengths), len(lengths)
    return SyllableExamples(
        starts_of(lengths)[:-1], lengths, np.full(count, size), np.tile(np.arange(size), count)
    )


def test_likelihoods_equal_the_densities_across_blocks():
    gmm = random_gmm(np.random.default_rng(1).integers(1, 12, 200).tolist())
    frames = np.random.default_rng(2).normal(0, 2, (300, 4)).astype(np.float32)
    wanted, some = plain_scores(gmm, frames), np.array([7, 199, 3])
    np.testing.assert_allclose(gmm.score(frames), wanted, atol=1e-3)
    np.testing.assert_allclose(gmm.score(frames, some), wanted[:, some], atol=1e-3)
    np.testing.assert_allclose(
        gmm.score_pairs(expand(frames), some, some), wanted[some, some], atol=1e-3
    )


def test_likelihood_and_one_baum_welch_step_equal_hmmlearn():
    pytest.importorskip("hmmlearn")
    gmm, self_loops = random_gmm([3] * 5, spacing=1.5), np.array([0.6, 0.7, 0.5, 0.8, 0.6])
    hmm = chain_hmm(gmm, self_loops, np.arange(5))
    # hmmlearn may stop in any state. Ending far out on the last state's side makes it stop there.
    tail = np.full((4, 4), 9.0)
    examples = [np.vstack([hmm.sample(20, random_state=seed)[0], tail]) for seed in range(30)]
    frames, lengths = np.concatenate(examples).astype(np.float32), [len(e) for e in examples]
    self_loops[-1] = 1 - 1e-9  # and its last state is never left
    terms = expand(frames)
    found = forward_backward(gmm, self_loops, terms, as_examples(lengths, 5))
    exits = np.log1p(-self_loops[-1])
    assert found.log_likelihoods - exits == pytest.approx(
        [hmm.score(e) for e in examples], abs=0.01
    )

    stats = np.zeros(gmm.natural_parameters.shape)
    gmm_estimation.accumulate(stats, gmm, terms, found.occupancy)
    ours = gmm_estimation.update(gmm, stats, variance_prior=0)
    hmm.set_params(n_iter=1, min_covar=0).fit(frames.astype(float), lengths)
    np.testing.assert_allclose(ours.weights, hmm.weights_.ravel(), atol=1e-3)
    np.testing.assert_allclose(ours.means, hmm.means_.reshape(-1, 4), atol=2e-3)
    # hmmlearn measures the spread about the old means, not the new ones.
    about_old = ours.variances + (ours.means - gmm.means) ** 2
    np.testing.assert_allclose(about_old, hmm.covars_.reshape(-1, 4), rtol=5e-3)
    frames_in = np.bincount(found.occupancy.states, found.occupancy.weights)
    np.testing.assert_allclose(
        1 - len(lengths) / frames_in[:4], hmm.transmat_.diagonal()[:4], atol=1e-3
    )


@pytest.mark.parametrize("length", [5, 6, 11])
def test_entropy_equals_brute_force(length):
    gmm, random = random_gmm([3] * 5), np.random.default_rng(length)
    self_loops = random.uniform(0.3, 0.8, 5)
    frames = random.normal(size=(2 * length, 4)).astype(np.float32)
    found = forward_backward(gmm, self_loops, expand(frames), as_examples([length, length], 5))
    for example, scores in enumerate(np.split(plain_scores(gmm, frames), 2)):
        joint = []
        for cuts in combinations(range(1, length), 4):
            stays = np.diff([0, *cuts, length])
            path = np.repeat(np.arange(5), stays)
            joint.append(
                scores[range(length), path].sum()
                + (stays - 1) @ np.log(self_loops)
                + np.log1p(-self_loops).sum()
            )
        posterior = np.array(joint) - logsumexp(joint)
        assert found.log_likelihoods[example] == pytest.approx(logsumexp(joint), abs=1e-3)
        assert found.entropies[example] == pytest.approx(-np.exp(posterior) @ posterior, abs=1e-3)


def test_the_stream_nearer_the_joint_entropy_weighs_more_and_rare_syllables_shift_less():
    per_example = np.array([[2, 5, 1], [5, 2, 1], [2, 5, 1], [0, 0, 0]])
    counts = np.array([100.0, 100, 1, 0])
    statistics = StreamStatistics(counts, per_example * counts[:, None], np.zeros((4, 12)))
    assert statistics.entropy_weights == pytest.approx([0.8, 0.2, 0.8, 0.5], abs=0.01)
    mfcc = statistics.mfcc_weights("entropy", replace(load_config().weights, mfcc=0.7, entropy=0.5))
    assert mfcc[0] > mfcc[2] > mfcc[3] == pytest.approx(0.7) and mfcc[1] < 0.7


def test_line_search_and_switching_follow_each_syllables_best_weight():
    peaked = [1000 * (0.8 - (WEIGHT_GRID - best) ** 2) for best in (0.2, 0.9, 0.9)]
    line_search = np.vstack([np.column_stack([np.full(3, 1000), peaked]), np.zeros(12)])
    statistics = StreamStatistics(np.ones(4), np.zeros((4, 3)), line_search)
    weights = load_config().weights
    assert statistics.mfcc_weights("line-search", weights) == pytest.approx([0.2, 0.9, 0.9, 0.7])
    assert statistics.mfcc_weights("switch", weights).tolist() == [0, 1, 1, 1]


def test_splitting_and_reestimating_finds_planted_clusters():
    random = np.random.default_rng(0)
    centres = np.repeat([[-6, -6], [0, 5], [7, -4]], 300, axis=0)
    frames = (random.normal(size=(900, 2)) + centres).astype(np.float32)
    occupancy = Occupancy(np.arange(900), np.zeros(900, int), np.ones(900))
    gmm = gmm_estimation.flat_gmm(2, 2)
    for step in range(60):
        stats = np.zeros(gmm.natural_parameters.shape)
        gmm_estimation.accumulate(stats, gmm, expand(frames), occupancy)
        gaussians = min(2 + step // 20, 3) if step else 1
        gmm = gmm_estimation.split(gmm_estimation.update(gmm, stats, 0), np.array([gaussians, 1]))
    np.testing.assert_allclose(
        sorted(gmm.means[:3].tolist()), [[-6, -6], [0, 5], [7, -4]], atol=0.3
    )
    np.testing.assert_allclose(gmm.variances[3], frames.var(axis=0), rtol=1e-3)  # the unseen state


def lexicon_of(phones, vowels):
    return Lexicon([], *[np.zeros(0, int)] * 5, phones, vowels)


def test_tones_share_their_vowels_tree_and_are_told_apart_where_there_are_frames():
    phones = ["<silence>", "<garbage>", "ñ", "n", "a", "á", "a˥˩", "ai"]
    lexicon = lexicon_of(phones, np.arange(8) > 3)
    bases = lexicon.bases_and_marks[0]
    assert bases[4] == bases[5] == bases[6] and len(set(bases)) == 6
    contexts = np.zeros((6, COLUMNS), np.int32)
    contexts[:, PHONE], contexts[:, LEFT] = [4, 4, 5, 5, 6, 6], [2, 3] * 3
    kinds = np.repeat(np.arange(6), [200, 200, 30, 30, 3, 0])
    frames = np.random.default_rng(0).normal(size=(len(kinds), 3)) + 4 * (kinds[:, None] % 2)
    stats = sum_by(kinds, expand(frames), 6)  # the context moves the frames, and the tone does not
    questions = context_questions(contexts, stats, lexicon)
    states = build_tree(contexts, stats, questions, bases, 5, 50).states(contexts)
    assert len(set(states[:4])) == 4
    assert states[4] in states[[0, 2]] and states[5] in states[[1, 3]]


def test_the_tree_finds_the_context_that_matters_and_serves_unseen_ones():
    random, contexts = np.random.default_rng(0), np.zeros((4, COLUMNS), np.int32)
    contexts[:, PHONE], contexts[:, LEFT] = 2, [2, 3, 4, 5]
    vowels, kinds = np.array([0, 0, 0, 1, 0, 1, 1], bool), np.repeat(np.arange(4), 200)
    frames = random.normal(size=(800, 3)) + 4 * vowels[contexts[kinds, LEFT], None]
    stats = sum_by(kinds, expand(frames), 4)
    lexicon = lexicon_of(["<silence>", "<garbage>", "k", "a", "t", "i", "u"], vowels)
    tree = build_tree(
        contexts, stats, context_questions(contexts, stats, lexicon), np.arange(7), 6, 50
    )
    states = tree.states(contexts)
    assert states[0] == states[2] != states[1] == states[3]
    contexts[0, LEFT] = 6  # a vowel that was never seen here
    assert tree.states(contexts)[0] == states[1]


def test_fmllr_undoes_a_planted_distortion_and_stays_put_without_data():
    gmm, random = random_gmm([1] * 30), np.random.default_rng(0)
    states = random.integers(0, 30, 20_000)
    clean = gmm.means[states] + np.sqrt(gmm.variances[states]) * random.normal(size=(20_000, 4))
    distorted = (clean @ (np.eye(4) + 0.2 * random.normal(size=(4, 4))) + 0.5).astype(np.float32)
    prior = fmllr.fmllr_prior(gmm, np.ones(30))

    def fit(count):
        occupancy = Occupancy(np.arange(count), states[:count], np.ones(count))
        return fmllr.estimate_fmllr(gmm, distorted, None, occupancy, prior, 10)

    assert np.abs(fmllr.apply_fmllr(fit(20_000), distorted) - clean).mean() < 0.05
    np.testing.assert_allclose(fit(0), np.eye(4, 5), atol=1e-3)


def test_lda_keeps_the_telling_direction_and_mllt_decorrelates():
    random = np.random.default_rng(0)
    classes = random.integers(0, 6, 60_000)
    hidden = random.normal(size=(60_000, 3)) * random.uniform(0.3, 3, (6, 3))[classes]
    hidden[:, 0] += 3 * classes
    frames = hidden @ random.normal(size=(3, 3))
    counts, sums = np.bincount(classes).astype(float), sum_by(classes, frames, 6)
    matrix = lda_mllt.estimate_lda(counts, sums, frames.T @ frames, 3)
    assert abs(np.corrcoef(frames @ matrix[:, 0], hidden[:, 0])[0, 1]) > 0.999
    products = np.zeros((6, 3, 3))
    lda_mllt.add_products(products, classes, frames @ matrix)
    rotated = frames @ matrix @ lda_mllt.estimate_mllt(counts, sums @ matrix, products).T
    for label in range(6):
        np.testing.assert_allclose(np.corrcoef(rotated[classes == label].T), np.eye(3), atol=0.06)


@pytest.mark.parametrize("syllable", ["ma", "lo", "zu"])  # spoken; only written; never met
def test_any_syllable_opens_in_hmmlearn(model, syllable):
    pytest.importorskip("hmmlearn")
    hmm = aar.syllable_hmm(model, syllable)
    frames = hmm.sample(15, random_state=0)[0]
    assert hmm.n_components == model.config.units.states and hmm.n_mix >= 3
    assert hmm.score(frames) > aar.syllable_hmm(model, "ki").score(frames)

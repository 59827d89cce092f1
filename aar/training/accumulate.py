"""The steps that the GMM stages are made of. Each passes over the data, and returns its result."""

from dataclasses import replace

import numpy as np

from aar.acoustic import build_tree, gmm_estimation, lda_mllt
from aar.acoustic.gmm import expand
from aar.acoustic.gmm_estimation import Occupancy
from aar.acoustic.gmm_stream import GmmScorer, GmmStream, GmmSystem, Projection
from aar.acoustic.tree import BACKGROUND, FIRST_SPEECH_STATE, DecisionTree
from aar.decoding.alignment import Alignment, align
from aar.decoding.scorer import WeightedScores
from aar.decoding.word_hmms import build_word_hmms, with_cross_word_context
from aar.ragged import sum_by
from aar.streams import PRIMARY, Stream
from aar.training.dataset import SpeakerBatch, TrainingSet
from aar.training.run import TrainingRun

_BACKGROUND_STRIDE = 16  # the background learns from every 16th frame of speech


def force_align(run: TrainingRun, data: TrainingSet, system: GmmSystem) -> TrainingSet:
    """The data with its best alignments under the system's primary stream."""
    stream = system.gmms[PRIMARY]
    hmms = build_word_hmms(run.topology, system.tree, system.self_loops)
    weights, penalty = np.ones((len(run.topology.sizes), 1), "f4"), run.config.weights.pause_penalty

    def align_batch(batch: SpeakerBatch) -> tuple[Alignment, float]:
        features, parts, score = batch.features(stream.projection), [], 0.0
        for words, span in zip(batch.transcripts, batch.timeline.spans, strict=True):
            scorer, onsets = (
                GmmScorer(stream, features[span]),
                np.zeros(span.stop - span.start, "f4"),
            )
            best = align(hmms, words, WeightedScores([scorer], weights, onsets, penalty))
            assert best  # utterances too short for their text were left out
            parts.append(best.alignment)
            score += best.score
        return Alignment(*map(np.concatenate, zip(*parts, strict=True))), score

    alignments, scores = zip(*run.map(align_batch, data, "Aligning"), strict=True)
    curve = (*data.curve, float(sum(scores) / data.frames))
    return replace(data.updated("alignment", alignments), curve=curve)


def estimate_self_loops(run: TrainingRun, data: TrainingSet, tree: DecisionTree) -> np.ndarray:
    visits, frames = np.zeros((2, tree.size))
    for batch in data.batches:
        states, lengths = run.states(batch, tree), batch.aligned.lengths
        visits += np.bincount(states, lengths > 0, tree.size)
        frames += np.bincount(states, lengths, tree.size)
    return self_loop_probabilities(visits, frames)


def self_loop_probabilities(visits: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Each visit leaves a state once. Two imagined visits of 2.5 frames steady the rare ones."""
    return (1 - (visits + 2) / (frames + 5)).astype(np.float32)


def cluster_states(
    run: TrainingRun, data: TrainingSet, projection: Projection, most: int, in_context: bool
) -> DecisionTree:
    """Tie states by the aligned frames; without context, only by their place in a phone."""
    topology, values = run.topology, run.topology.no_context + 1

    def keys(batch: SpeakerBatch) -> np.ndarray:
        return batch.aligned.rows.astype(np.int64) * values + batch.aligned.neighbours + 1

    distinct = np.unique(np.concatenate([np.unique(keys(batch)) for batch in data.batches]))

    def gather(batch: SpeakerBatch) -> tuple[np.ndarray, np.ndarray]:
        present, kinds = np.unique(keys(batch), return_inverse=True)
        terms = expand(batch.features(projection))
        sums = sum_by(np.repeat(kinds, batch.aligned.lengths), terms, len(present))
        return distinct.searchsorted(present), sums

    statistics = np.zeros((len(distinct), 1 + 2 * _size(data, projection)))
    for places, part in run.map(gather, data, "Tying"):
        statistics[places] += part
    contexts = with_cross_word_context(topology.words[0][distinct // values], distinct % values - 1)
    lexicon, questions, fewest = topology.lexicon, build_tree.part_questions(), 10
    if in_context:
        questions = build_tree.context_questions(contexts, statistics, lexicon)
        fewest = run.config.units.state_frames
    roots = lexicon.bases_and_marks[0]
    return build_tree.build_tree(contexts, statistics, questions, roots, most, fewest)


def initial_stream(
    run: TrainingRun, data: TrainingSet, tree: DecisionTree, projection: Projection
) -> GmmStream:
    """One Gaussian for each state."""
    flat = gmm_estimation.flat_gmm(tree.size, _size(data, projection))
    return reestimate(run, data, tree, GmmStream(projection, flat, np.zeros(tree.size)))


def reestimate(
    run: TrainingRun, data: TrainingSet, tree: DecisionTree, stream: GmmStream
) -> GmmStream:
    """One step of expectation-maximisation for the Gaussians, with the alignments fixed."""
    return update_gmm(run, stream, gmm_statistics(run, data, tree, stream))


def gmm_statistics(
    run: TrainingRun, data: TrainingSet, tree: DecisionTree, stream: GmmStream
) -> np.ndarray:
    """(gaussians, 1 + 2 size) each one's share of the aligned frames, and of x and x²."""

    def add(batch: SpeakerBatch, statistics: np.ndarray) -> None:
        terms, states = expand(batch.features(stream.projection)), run.frame_states(batch, tree)
        occupancy = aligned_frames(states, np.arange(len(states)))
        gmm_estimation.accumulate(statistics, stream.gmm, terms, occupancy)

    return run.accumulate(add, data, [stream.gmm.natural_parameters.shape], "Estimating")[0]


def update_gmm(run: TrainingRun, stream: GmmStream, statistics: np.ndarray) -> GmmStream:
    gmm = gmm_estimation.update(stream.gmm, statistics, run.config.units.variance_prior)
    return replace(stream, gmm=gmm, state_frames=np.add.reduceat(statistics[:, 0], gmm.starts[:-1]))


def aligned_frames(states: np.ndarray, frames: np.ndarray) -> Occupancy:
    """These frames in their states, and a sample of all the speech in the background."""
    sample = np.flatnonzero(states >= FIRST_SPEECH_STATE)[::_BACKGROUND_STRIDE]
    owners = np.append(states[frames], np.full(len(sample), BACKGROUND, states.dtype))
    return Occupancy(np.append(frames, sample), owners, np.ones(len(owners)))


def estimate_lda_mllt(
    run: TrainingRun, data: TrainingSet, tree: DecisionTree, stream: Stream
) -> Projection:
    """LDA over the tied states, then the rotation that best suits diagonal Gaussians."""
    settings = run.config.training
    spliced = Projection.identity(stream.input, getattr(settings, stream.context))
    inputs = _size(data, spliced)

    def sample(batch: SpeakerBatch, projection: Projection) -> tuple[np.ndarray, np.ndarray]:
        """The states and features of the speech, and of an eighth of the silence."""
        states = run.frame_states(batch, tree)
        kept = (states >= FIRST_SPEECH_STATE) | (np.arange(len(states)) % 8 == 0)
        return states[kept], batch.projected(projection)[kept]

    def add_scatter(
        batch: SpeakerBatch, counts: np.ndarray, sums: np.ndarray, scatter: np.ndarray
    ) -> None:
        states, features = sample(batch, spliced)
        counts += np.bincount(states, minlength=tree.size)
        sums += sum_by(states, features, tree.size)
        scatter += features.T.astype(np.float64) @ features

    shapes = [tree.size, (tree.size, inputs), (inputs, inputs)]
    counts, sums, scatter = run.accumulate(add_scatter, data, shapes, "Projecting")
    lda = lda_mllt.estimate_lda(counts, sums, scatter, settings.projected_size)
    reduced, size = replace(spliced, matrix=lda.astype(np.float32)), lda.shape[1]

    def add_products(batch: SpeakerBatch, products: np.ndarray) -> None:
        lda_mllt.add_products(products, *sample(batch, reduced))

    (products,) = run.accumulate(add_products, data, [(tree.size, size, size)], "Decorrelating")
    mllt = lda_mllt.estimate_mllt(counts, sums @ lda, products)
    return replace(spliced, matrix=(lda @ mllt.T).astype(np.float32))


def estimate_fmllr(
    run: TrainingRun, data: TrainingSet, tree: DecisionTree, stream: GmmStream
) -> TrainingSet:
    """The data with each batch's transform for this stream, if training is speaker-adaptive."""
    name, settings = stream.projection.input, run.config.training

    def estimate(batch: SpeakerBatch) -> dict[str, np.ndarray]:
        features, states = batch.projected(stream.projection), run.frame_states(batch, tree)
        transform = stream.estimate_fmllr(
            features, states, settings.adapt_prior, batch.fmllr.get(name)
        )
        return batch.fmllr | {name: transform}

    return data.updated("fmllr", run.map(estimate, data, "Adapting")) if settings.adapt else data


def _size(data: TrainingSet, projection: Projection) -> int:
    """The dimensions that a projection gives."""
    frame = np.zeros((1, len(data.batches[0].speech_sum)), np.float32)
    return projection.apply(frame, np.array([0, 1])).shape[1]

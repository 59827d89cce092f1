"""Passes over the training voices: each adds up their statistics, then updates once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from aar.acoustic import build_tree, fmllr, gmm_estimation, lda_mllt
from aar.acoustic.gmm import expand
from aar.acoustic.gmm_estimation import Occupancy
from aar.acoustic.gmm_stream import GmmScorer, GmmStream, Projection
from aar.acoustic.topology import Topology
from aar.acoustic.tree import BACKGROUND, FIRST_SPEECH_STATE, DecisionTree
from aar.config import Config
from aar.progress import track
from aar.ragged import sum_by
from aar.search.alignment import align
from aar.search.scorer import WeightedScores
from aar.search.word_hmms import build_word_hmms, with_cross_word_context
from aar.training.dataset import ExtraAnalysis, Labels, SpeakerBatch
from aar.workers import Workers

Result = TypeVar("Result")
_BATCH_FRAMES = 20_000  # batches do not depend on the number of cores, so neither do the sums
_BACKGROUND_STRIDE = 16  # the background learns from every 16th frame of speech


@dataclass(frozen=True)
class Passes:
    voices: Sequence[SpeakerBatch]
    topology: Topology
    config: Config
    workers: Workers
    curve: list[float] = field(default_factory=list)  # each alignment's fit; see `realign`

    def __getstate__(self) -> dict[str, Any]:
        """Work that goes to a cluster refers to its passes, but brings only its own voices."""
        return vars(self) | {"voices": ()}

    def each(self, work: Callable[[SpeakerBatch], Result], label: str) -> Iterator[Result]:
        yield from track(self.workers.map(work, self.voices), label, len(self.voices))

    def total(
        self, add: Callable[..., None], shapes: Sequence[Any], label: str
    ) -> list[np.ndarray]:
        """Sum arrays of these shapes over the voices; `add(voice, *arrays)` adds one's part."""

        def batch_total(batch: list[SpeakerBatch]) -> list[np.ndarray]:
            arrays = [np.zeros(shape) for shape in shapes]
            for voice in batch:
                add(voice, *arrays)
            return arrays

        batches, totals = self._batches(), batch_total([])
        for arrays in track(self.workers.map(batch_total, batches), label, len(batches)):
            for total, part in zip(totals, arrays, strict=True):
                total += part
        return totals

    def features(
        self, voice: SpeakerBatch, projection: Projection, extra: ExtraAnalysis | None = None
    ) -> np.ndarray:
        """A voice's projected and adapted features."""
        projected = projection.apply(voice.load(extra), (extra or voice).starts)
        return fmllr.apply_fmllr(voice.transforms.get(projection.input), projected)

    def states(self, voice: SpeakerBatch, tree: DecisionTree) -> np.ndarray:
        """The tied state of each run of frames in the voice's labels."""
        return tree.states(
            with_cross_word_context(
                self.topology.words[0][voice.labels.rows], voice.labels.neighbours
            )
        )

    def frame_states(self, voice: SpeakerBatch, tree: DecisionTree) -> np.ndarray:
        return np.repeat(self.states(voice, tree), voice.labels.lengths)

    def durations(self, tree: DecisionTree) -> tuple[np.ndarray, np.ndarray]:
        """Each state's frames, and its chance of staying for one more."""
        visits, frames = np.zeros((2, tree.size))
        for voice in self.voices:
            states, lengths = self.states(voice, tree), voice.labels.lengths
            visits += np.bincount(states, lengths > 0, tree.size)
            frames += np.bincount(states, lengths, tree.size)
        return frames, loop_probabilities(visits, frames)

    def realign(self, tree: DecisionTree, stream: GmmStream, self_loops: np.ndarray) -> None:
        """Replace the voices' labels by their best alignment under these models.

        Its fit is how much better than the background it explains a frame, in nats.
        """
        models = build_word_hmms(self.topology, tree, self_loops)
        shares = np.ones((len(self.topology.sizes), 1), np.float32)
        penalty = self.config.weights.pause_penalty

        def relabel(voice: SpeakerBatch) -> tuple[Labels, float]:
            features, parts, score = self.features(voice, stream.projection), [], 0.0
            for words, (first, last) in zip(voice.transcripts, pairwise(voice.starts), strict=True):
                scorer = GmmScorer(stream, features[first:last])
                onsets = np.zeros(last - first, np.float32)
                found = align(models, words, WeightedScores([scorer], shares, onsets, penalty))
                assert found  # clips too short for their text were left out
                parts.append(found.alignment)
                score += found.score
            return Labels(*map(np.concatenate, zip(*parts, strict=True))), score

        total = 0.0
        for voice, (labels, score) in zip(self.voices, self.each(relabel, "Aligning"), strict=True):
            voice.labels, total = labels, total + score
        self.curve.append(total / sum(voice.starts[-1] for voice in self.voices))

    def build_tree(
        self, projection: Projection, most_states: int, in_context: bool
    ) -> DecisionTree:
        """Tie states by the labelled frames; without context, only by their place in a sound."""
        descriptions, values = self.topology.words[0], self.topology.edge + 1

        def keys(voice: SpeakerBatch) -> np.ndarray:
            return voice.labels.rows.astype(np.int64) * values + voice.labels.neighbours + 1

        distinct = np.unique(np.concatenate([np.unique(keys(voice)) for voice in self.voices]))

        def gather(voice: SpeakerBatch) -> tuple[np.ndarray, np.ndarray]:
            own, kinds = np.unique(keys(voice), return_inverse=True)
            terms = expand(self.features(voice, projection))
            return distinct.searchsorted(own), sum_by(
                np.repeat(kinds, voice.labels.lengths), terms, len(own)
            )

        moments = np.zeros((len(distinct), 1 + 2 * self.size(projection)))
        for places, part in self.each(gather, "Tying"):
            moments[places] += part
        rows, vowels = (
            with_cross_word_context(descriptions[distinct // values], distinct % values - 1),
            self.topology.lexicon.vowels,
        )
        questions = (
            build_tree.context_questions(rows, moments, vowels)
            if in_context
            else build_tree.part_questions()
        )
        fewest = self.config.units.state_frames if in_context else 10
        return build_tree.build_tree(rows, moments, questions, len(vowels), most_states, fewest)

    def size(self, projection: Projection) -> int:
        """The dimensions that a projection gives."""
        frame = self.voices[0].mean[None]
        return projection.apply(frame, np.array([0, 1])).shape[1]

    def new_stream(self, tree: DecisionTree, projection: Projection) -> GmmStream:
        """One Gaussian for each state."""
        flat = gmm_estimation.flat_gmm(tree.size, self.size(projection))
        return self.reestimate(tree, GmmStream(projection, flat, np.zeros(tree.size)))

    def reestimate(self, tree: DecisionTree, stream: GmmStream) -> GmmStream:
        """One step of expectation-maximisation for the mixtures, with the labels fixed."""
        return self.updated(stream, self.moments(tree, stream))

    def moments(self, tree: DecisionTree, stream: GmmStream) -> np.ndarray:
        """(gaussians, 1 + 2 size) each one's share of the labelled frames, and of x and x²."""
        gmm = stream.gmm

        def add(voice: SpeakerBatch, moments: np.ndarray) -> None:
            terms, states = (
                expand(self.features(voice, stream.projection)),
                self.frame_states(voice, tree),
            )
            gmm_estimation.accumulate(
                moments, gmm, terms, labelled_frames(states, np.arange(len(states)))
            )

        return self.total(add, [gmm.natural_parameters.shape], "Estimating")[0]

    def updated(self, stream: GmmStream, moments: np.ndarray) -> GmmStream:
        gmm = gmm_estimation.update(stream.gmm, moments, self.config.units.variance_prior)
        frames = np.add.reduceat(moments[:, 0], gmm.starts[:-1])
        return replace(stream, gmm=gmm, state_frames=frames)

    def project(self, tree: DecisionTree, stream: str) -> Projection:
        """LDA over the tied states, then the rotation that best suits diagonal Gaussians."""
        settings = self.config.training
        context = settings.modgdf_context_frames if stream == "modgdf" else settings.context_frames
        stacked = Projection(stream, context, np.zeros((0, 0), np.float32))
        inputs = self.size(stacked)

        def speech(voice: SpeakerBatch, projection: Projection) -> tuple[np.ndarray, np.ndarray]:
            states = self.frame_states(voice, tree)
            frames = np.flatnonzero(
                (states >= FIRST_SPEECH_STATE) | (np.arange(len(states)) % 8 == 0)
            )
            return states[frames], projection.apply(voice.load(), voice.starts)[frames]

        def add_scatter(
            voice: SpeakerBatch, counts: np.ndarray, sums: np.ndarray, scatter: np.ndarray
        ) -> None:
            states, features = speech(voice, stacked)
            counts += np.bincount(states, minlength=tree.size)
            sums += sum_by(states, features, tree.size)
            scatter += features.T.astype(np.float64) @ features

        shapes = [tree.size, (tree.size, inputs), (inputs, inputs)]
        counts, sums, scatter = self.total(add_scatter, shapes, "Projecting")
        matrix = lda_mllt.estimate_lda(counts, sums, scatter, settings.projected_size)
        reduced, size = replace(stacked, matrix=matrix.astype(np.float32)), matrix.shape[1]

        def add_products(voice: SpeakerBatch, products: np.ndarray) -> None:
            lda_mllt.add_products(products, *speech(voice, reduced))

        (products,) = self.total(add_products, [(tree.size, size, size)], "Decorrelating")
        rotation = lda_mllt.estimate_mllt(counts, sums @ matrix, products)
        return replace(stacked, matrix=(matrix @ rotation.T).astype(np.float32))

    def adapt(self, tree: DecisionTree, stream: GmmStream) -> None:
        """Fit each voice's transform for this stream, if training is speaker-adaptive."""
        name, settings = stream.projection.input, self.config.training

        def fit(voice: SpeakerBatch) -> np.ndarray:
            features = stream.projection.apply(voice.load(), voice.starts)
            states, current = self.frame_states(voice, tree), voice.transforms.get(name)
            return stream.estimate_fmllr(features, states, settings.adapt_prior, current)

        if settings.adapt:
            for voice, transform in zip(self.voices, self.each(fit, "Adapting"), strict=True):
                voice.transforms[name] = transform

    def _batches(self) -> list[list[SpeakerBatch]]:
        batches: list[list[SpeakerBatch]] = []
        frames = _BATCH_FRAMES
        for voice in self.voices:
            if frames >= _BATCH_FRAMES:
                batches.append([])
                frames = 0
            batches[-1].append(voice)
            frames += voice.starts[-1]
        return batches


def labelled_frames(states: np.ndarray, frames: np.ndarray) -> Occupancy:
    """These frames in their own states, and a sample of all the speech in the background."""
    sample = np.flatnonzero(states >= FIRST_SPEECH_STATE)[::_BACKGROUND_STRIDE]
    owners = np.append(states[frames], np.full(len(sample), BACKGROUND, states.dtype))
    return Occupancy(np.append(frames, sample), owners, np.ones(len(owners)))


def loop_probabilities(visits: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Each visit leaves a state once. Two imagined visits of 2.5 frames steady the rare ones."""
    return (1 - (visits + 2) / (frames + 5)).astype(np.float32)

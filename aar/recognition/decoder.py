"""Decode one chunk's scores: beam search, lattice rescoring, and the best words' times."""

from copy import copy
from dataclasses import dataclass

import numpy as np

from aar.acoustic import boundaries
from aar.config import Weights
from aar.decoding.alignment import align, syllable_frames
from aar.decoding.beam import search
from aar.decoding.lattice import Lattice, build_lattice, score_arcs
from aar.decoding.prefix_tree import build_prefix_tree
from aar.decoding.rescoring import arc_posteriors, best_arcs, expand_histories, expanded_scores
from aar.decoding.scorer import TableScorer, WeightedScores
from aar.decoding.word_hmms import build_word_hmms
from aar.language.subwords import join_subwords
from aar.neural.ctc import word_labels
from aar.neural.tdnn import TdnnScorer
from aar.recognition.confidence import (
    confidence_features,
    confidences,
    entropies_around,
    word_posteriors,
)
from aar.recognition.ctc_rescoring import ctc_arc_scores
from aar.recognition.scores import AcousticModel, AcousticScores
from aar.streams import STREAMS
from aar.transcript import TimedWord

_FAINTEST_ARC = 1e-4  # the posterior below which an arc is not worth keeping


@dataclass(frozen=True)
class Decoded:
    start: float  # seconds into the recording, of the lattice's first frame
    words: list[TimedWord]
    features: np.ndarray  # (words, features) that gave their confidences
    lattice: Lattice
    acoustic: np.ndarray  # (arcs,)
    posteriors: np.ndarray  # (arcs,)
    ctc_logits: np.ndarray  # (outputs, labels) of the best network; no labels if it has no CTC

    def words_only(self) -> Decoded:
        none = np.zeros(0, np.int64)
        lattice = Lattice(none, none, none, none, none)
        return Decoded(self.start, self.words, none, lattice, none, none, none)


class Decoder:
    """Read-only once built, so threads share it."""

    def __init__(self, acoustic_model: AcousticModel):
        self.acoustic_model, self.model = acoustic_model, acoustic_model.model
        model, acoustics = self.model, self.model.acoustics
        self.hmms = build_word_hmms(model.topology, acoustics.tree, acoustics.self_loops)
        self._prefix_tree = build_prefix_tree(self.hmms, model.ngrams, model.recognizable)
        self._word_labels = word_labels(model.lexicon)
        self.weights = model.config.weights
        self._stream_weights = acoustic_model.stream_weights(self.weights)

    def with_weights(self, weights: Weights) -> Decoder:
        """The same decoder, sharing its prefix tree, with other weights."""
        other = copy(self)
        other.weights, other._stream_weights = weights, self.acoustic_model.stream_weights(weights)
        return other

    def lattice(self, scores: AcousticScores) -> Lattice:
        """The networks lead the search, since they score all states at once; else one stream."""
        is_nnet = [stream.scorer == "tdnn" for stream in self.acoustic_model.streams]
        weights, settings = self._weights_for(scores)[0] * is_nnet, self.model.config.search
        first_pass, look_ahead = scores.scorers[0], None
        if scores.best_nnet and weights.any():
            first_pass = TableScorer(scores.table(weights / weights.sum()))
            look_ahead = scores.best_nnet.look_ahead()
        ends = search(
            self._prefix_tree, self.hmms, self.model.ngrams, first_pass,
            self._onsets(scores), settings, self.weights, look_ahead,
        )  # fmt: skip
        lm_weight = self.weights.language
        beam = lm_weight * settings.lattice_beam
        return build_lattice(ends, self.hmms, self.model.ngrams, lm_weight, beam)

    def weighted(self, scores: AcousticScores) -> WeightedScores:
        onsets, penalty = self._onsets(scores), self.weights.pause_penalty
        return WeightedScores(scores.scorers, self._weights_for(scores), onsets, penalty)

    def score_arcs(self, scores: AcousticScores, lattice: Lattice) -> np.ndarray:
        """(arcs,) acoustic scores: the weighted streams' sum, and any CTC output's."""
        acoustic = score_arcs(lattice, self.hmms, self.weighted(scores))
        for stream, scorer in zip(self.acoustic_model.streams, scores.scorers, strict=True):
            weight = self.weights.ctc if stream.rescores else 0
            if weight and isinstance(scorer, TdnnScorer) and scorer.tdnn.has_ctc:
                ctc = ctc_arc_scores(lattice, self._word_labels, scorer.ctc_logits)
                acoustic += weight * ctc
        return acoustic

    def decode(self, scores: AcousticScores, lattice: Lattice | None = None) -> Decoded:
        lattice, weighted = lattice or self.lattice(scores), self.weighted(scores)
        acoustic = self.score_arcs(scores, lattice)
        expanded = expand_histories(lattice, acoustic, self.model.ngrams, self.weights)
        totals = expanded_scores(expanded, lattice, acoustic, self.weights)
        posteriors = arc_posteriors(expanded, totals / self.weights.language, len(acoustic))
        arcs = best_arcs(expanded, totals)

        subwords = lattice.words[arcs]
        groups, frames, fits, entropies = self.model.lexicon.group(subwords), [], [], []
        if best := align(self.hmms, subwords, weighted) if groups else None:
            frames = syllable_frames(self.hmms, subwords, best.alignment)
            goodness = self._goodness_of_pronunciation(scores, best.frame_states)
            spans = np.array([(frames[g][0][0, 0], frames[g][-1][-1, 1]) for g in groups])
            fits = [goodness[start:end].mean() for start, end in spans]
            entropies = entropies_around(scores.best_nnet, spans)
        groups = groups if best else []
        kept = posteriors > _FAINTEST_ARC
        kept[arcs] = True
        pruned, renumbered = lattice.select(kept), np.cumsum(kept)[arcs] - 1
        by_word = [renumbered[group] for group in groups]
        agreement = word_posteriors(pruned, posteriors[kept], by_word, self.model.lexicon)
        features = confidence_features(agreement, fits, entropies)
        probabilities = confidences(features, self.model.tuning.calibration)
        words = [
            self._timed_word(scores, subwords[group], frames[group], probability)
            for group, probability in zip(groups, probabilities, strict=True)
        ]
        ctc = scores.best_nnet.ctc_logits if scores.best_nnet else np.zeros((0, 0))
        return Decoded(
            scores.chunk.start, words, features, pruned, acoustic[kept], posteriors[kept], ctc
        )

    def _weights_for(self, scores: AcousticScores) -> np.ndarray:
        """(syllables, streams). Where the Gaussians stop fitting, the best network takes over."""
        usual = self.weights.cross_entropy
        if not usual or scores.cross_entropy <= usual:
            return self._stream_weights
        is_best = np.array([scorer is scores.best_nnet for scorer in scores.scorers])
        weights = self._stream_weights * np.where(is_best, 1, np.exp(usual - scores.cross_entropy))
        return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)

    def _onsets(self, scores: AcousticScores) -> np.ndarray:
        chunk, ratios = scores.chunk, self.model.acoustics.boundary_ratios
        use, weight = self.model.config.search.boundaries, self.weights.boundary
        return boundaries.onset_scores(chunk.segments, chunk.frames, ratios, use, weight)

    def _goodness_of_pronunciation(self, scores: AcousticScores, states: np.ndarray) -> np.ndarray:
        """(frames,) The Gaussians stand in for a network that calibration had, but is now off."""
        if scores.best_nnet:
            return scores.best_nnet.goodness_of_pronunciation(states)
        if all(STREAMS[name].encoded for name in self.model.acoustics.nnets):
            return np.zeros(len(states))
        table = scores.scorers[0].scores()
        return table[np.arange(len(states)), states] - table.max(axis=1)

    def _timed_word(
        self, scores: AcousticScores, subwords: np.ndarray, frames: list, confidence: float
    ) -> TimedWord:
        """`frames` holds (syllables, 2) for each subword."""
        chunk, syllables = scores.chunk, []
        names = [self.model.lexicon.words[subword] for subword in subwords]
        for name, spans in zip(names, frames, strict=True):
            syllables += self.model.timed_syllables(name, chunk.start + spans * chunk.step)
        word, start, end = join_subwords(names), syllables[0].start, syllables[-1].end
        if len(names) > 1:
            syllables = self.model.whole_syllables(word, syllables)
        return TimedWord(word, start, end, round(float(confidence), 3), syllables)

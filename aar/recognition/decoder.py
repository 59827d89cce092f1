"""Decode one clip: search, rescore the lattice, and time the best words."""

from copy import copy
from dataclasses import dataclass

import numpy as np

from aar.acoustic import boundaries
from aar.config import Weights
from aar.language.subwords import join_subwords
from aar.model.model import Model
from aar.recognition.confidence import confidences, word_cues
from aar.recognition.scores import Heard, Hearing
from aar.search.alignment import align, syllable_frames
from aar.search.beam import search
from aar.search.lattice import Lattice, build_lattice, score_arcs
from aar.search.prefix_tree import build_prefix_tree
from aar.search.rescoring import arc_posteriors, best_arcs, expand_histories, expanded_scores
from aar.search.scorer import Scorer, TableScorer, WeightedScores
from aar.search.word_hmms import build_word_hmms
from aar.transcript import TimedWord

_FAINTEST_ARC = 1e-4  # the posterior below which an arc is not worth keeping


@dataclass(frozen=True)
class Decoded:
    start: float  # seconds into the recording, of the lattice's first frame
    words: list[TimedWord]
    cues: np.ndarray  # (words, cues) that gave their confidences
    lattice: Lattice
    acoustic: np.ndarray  # (arcs,)

    def words_only(self) -> "Decoded":
        none = np.zeros(0, np.int64)
        return Decoded(self.start, self.words, none, Lattice(none, none, none, none, none), none)


class Decoder:
    """Read-only once built, so threads share it."""

    def __init__(self, model: Model):
        self.model, self.hearing = model, Hearing(model)
        self.settings, self.weights = model.config.search, model.config.weights
        self.word_hmms = build_word_hmms(
            model.topology, model.acoustics.tree, model.acoustics.self_loops
        )
        self._network = build_prefix_tree(self.word_hmms, model.ngrams, model.recognizable)
        self._shares = self.hearing.shares(self.weights)

    def with_weights(self, weights: Weights) -> "Decoder":
        """The same decoder, sharing its network, with other weights."""
        other = copy(self)
        other.weights, other._shares = weights, self.hearing.shares(weights)
        return other

    def lattice(self, heard: Heard) -> Lattice:
        ends = search(
            self._network, self.word_hmms, self.model.ngrams,
            self._leader(heard), self._onsets(heard), self.settings, self.weights,
            heard.networks[-1].look_ahead() if self._shares[0, len(heard.streams) :].any() else None,
        )  # fmt: skip
        beam = self.weights.language * self.settings.lattice_beam
        return build_lattice(ends, self.word_hmms, beam)

    def evidence(self, heard: Heard) -> WeightedScores:
        return WeightedScores(
            heard.scorers, self._shares, self._onsets(heard), self.weights.pause_penalty
        )

    def decode(self, heard: Heard, lattice: Lattice | None = None) -> Decoded:
        lattice, evidence = lattice or self.lattice(heard), self.evidence(heard)
        acoustic = score_arcs(lattice, self.word_hmms, evidence)
        paths = expand_histories(lattice, acoustic, self.model.ngrams, self.weights)
        scores = expanded_scores(paths, lattice, acoustic, self.weights)
        posteriors = arc_posteriors(paths, scores / self.weights.language, len(acoustic))
        arcs = best_arcs(paths, scores)
        words, cues = self._words(heard, evidence, lattice, posteriors, arcs)
        kept = posteriors > _FAINTEST_ARC
        kept[arcs] = True
        return Decoded(heard.clip.start, words, cues, lattice.select(kept), acoustic[kept])

    def _leader(self, heard: Heard) -> Scorer:
        """The networks lead the search, since they score all states at once; else one stream."""
        shares, networks = self._shares[0, len(heard.streams) :], heard.networks
        if not shares.any():
            return heard.streams[0]
        if len(networks) == 1:
            return networks[0]
        parts = [
            share * n.scores() for share, n in zip(shares / shares.sum(), networks, strict=True)
        ]
        return TableScorer(sum(parts[1:], parts[0]))

    def _onsets(self, heard: Heard) -> np.ndarray:
        clip, ratios = heard.clip, self.model.acoustics.boundary_ratios
        return boundaries.onset_scores(
            clip.segments, clip.frames, ratios, self.settings.boundaries, self.weights.boundary
        )

    def _words(
        self,
        heard: Heard,
        evidence: WeightedScores,
        lattice: Lattice,
        posteriors: np.ndarray,
        arcs: np.ndarray,
    ) -> tuple[list[TimedWord], np.ndarray]:
        model, pieces = self.model, lattice.words[arcs]
        groups = model.lexicon.group(pieces)
        alignment = align(self.word_hmms, pieces, evidence) if groups else None
        if alignment is None:
            return [], word_cues(lattice, posteriors, [], [])
        frames = syllable_frames(self.word_hmms, pieces, alignment.alignment)
        short = (
            heard.best_network.goodness_of_pronunciation(alignment.frame_states)
            if heard.best_network
            else np.zeros(heard.clip.frames)
        )
        shortfalls = [short[frames[g][0][0, 0] : frames[g][-1][-1, 1]].mean() for g in groups]
        cues, words = word_cues(lattice, posteriors, [arcs[g] for g in groups], shortfalls), []
        for group, confidence in zip(
            groups, confidences(cues, model.tuning.calibration), strict=True
        ):
            names = [model.lexicon.words[piece] for piece in pieces[group]]
            syllables = [
                syllable
                for name, own in zip(names, frames[group], strict=True)
                for syllable in model.timed_syllables(
                    name, heard.clip.start + own * model.front_end.step
                )
            ]
            start, end = syllables[0].start, syllables[-1].end
            words.append(
                TimedWord(join_subwords(names), start, end, round(float(confidence), 3), syllables)
            )
        return words, cues

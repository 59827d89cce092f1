"""Decode one speaker's clips: adapt, search, rescore the lattice, and time the best words."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import partial

import numpy as np
from msgspec.structs import replace

from aar.acoustic import boundaries
from aar.acoustic.stream import StreamScorer
from aar.acoustic.transforms import apply_speaker
from aar.files.config import SearchSettings, Weights
from aar.files.transcript import TimedWord
from aar.maxent.scorer import Codebook, MaxEntScorer
from aar.model.model import Model
from aar.search.alignment import align, syllable_frames
from aar.search.beam import WordEnds, search
from aar.search.lattice import Lattice, build_lattice, score_arcs
from aar.search.network import build_network
from aar.search.paths import arc_posteriors, best_arcs, expand_histories, step_scores
from aar.search.scorer import Evidence, Scorer
from aar.search.word_models import build_word_models
from aar.signal.features import STREAMS
from aar.signal.voice import Clip, Voice

_FAINTEST_ARC = 1e-4  # the posterior below which an arc is not worth keeping
_FEWEST_TO_ADAPT = 1000  # frames of speech; on fewer, a transform mostly learns the errors
_ROUGH_BEAM = 0.7  # the share of the beam that the search for adaptation uses


@dataclass(frozen=True)
class Heard:
    """A clip, with a scorer for each stream in use. The first one leads the search."""

    clip: Clip
    scorers: list[Scorer]


@dataclass(frozen=True)
class Decoded:
    start: float  # seconds into the recording, of the lattice's first frame
    words: list[TimedWord]
    lattice: Lattice
    posteriors: np.ndarray  # (arcs,)


class Decoder:
    """Read-only once built, so threads share it."""

    def __init__(self, model: Model):
        self.model = model
        self.settings, self.weights = model.config.search, model.config.weights
        self.word_models = build_word_models(
            model.topology, model.acoustics.tying, model.acoustics.loops
        )
        self._network = build_network(self.word_models, model.ngrams, model.recognizable)
        choice = self.settings.streams
        self._streams = [
            model.acoustics.streams[name]
            for name in ([choice] if choice in STREAMS else STREAMS[:2])
        ]
        self._shares = self.shares(self.weights)
        self._scorers: list[Callable[[np.ndarray], Scorer]] = [
            partial(MaxEntScorer, Codebook(stream, model.config.mec))
            if self.settings.scorer == "mec"
            else partial(StreamScorer, stream)
            for stream in self._streams
        ]

    def with_weights(self, weights: Weights) -> "Decoder":
        """The same decoder, sharing its network, with other weights."""
        other = copy(self)
        other.weights, other._shares = weights, self.shares(weights)
        return other

    def listen(self, voice: Voice) -> Iterator[Heard]:
        """Prepare a normalised voice for scoring, adapted to it if the model adapts."""
        features = [
            stream.projection.apply(voice.features, voice.starts) for stream in self._streams
        ]
        if self.model.config.training.adapt and len(voice.speech) >= _FEWEST_TO_ADAPT:
            features = self._adapt(voice, features)
        for clip, span in zip(voice.clips, voice.spans, strict=True):
            pairs = zip(self._scorers, features, strict=True)
            yield Heard(clip, [scorer(own[span]) for scorer, own in pairs])

    def lattice(self, heard: Heard) -> Lattice:
        return build_lattice(
            self._search(heard, self.settings),
            self.word_models,
            self.weights.language * self.settings.lattice_beam,
        )

    def shares(self, weights: Weights) -> np.ndarray:
        """(syllables, streams in use) the weight of each stream."""
        if len(self._streams) == 1:
            return np.ones((len(self.model.lexicon.examples), 1), np.float32)
        mfcc = self.model.acoustics.evidence.mfcc_shares(self.settings.streams, weights)
        return np.column_stack([mfcc, 1 - mfcc]).astype(np.float32)

    def evidence(self, heard: Heard, weights: Weights) -> Evidence:
        shares = self._shares if weights is self.weights else self.shares(weights)
        return Evidence(
            heard.scorers, shares, self._onsets(heard.clip, weights), weights.pause_penalty
        )

    def decode(self, heard: Heard) -> Decoded:
        lattice, evidence = self.lattice(heard), self.evidence(heard, self.weights)
        acoustic = score_arcs(lattice, self.word_models, evidence)
        paths = expand_histories(lattice, acoustic, self.model.ngrams, self.weights)
        scores = step_scores(paths, lattice, acoustic, self.weights)
        posteriors = arc_posteriors(paths, scores / self.weights.language, len(acoustic))
        arcs = best_arcs(paths, scores)
        confidences = [_confidence(lattice, posteriors, arc) for arc in arcs]
        words = self._time(heard.clip, lattice.words[arcs], confidences, evidence)
        kept = posteriors > _FAINTEST_ARC
        kept[arcs] = True
        return Decoded(heard.clip.start, words, lattice.select(kept), posteriors[kept])

    def _onsets(self, clip: Clip, weights: Weights) -> np.ndarray:
        ratios = self.model.acoustics.boundary_ratios
        return boundaries.onset_scores(
            clip.segments, clip.frames, ratios, self.settings.boundaries, weights.boundary
        )

    def _search(self, heard: Heard, settings: SearchSettings) -> WordEnds:
        onsets = self._onsets(heard.clip, self.weights)
        return search(
            self._network,
            self.word_models,
            self.model.ngrams,
            heard.scorers[0],
            onsets,
            settings,
            self.weights,
        )

    def _adapt(self, voice: Voice, features: list[np.ndarray]) -> list[np.ndarray]:
        """Fit each stream to the speaker, by a rough recognition of the voice."""
        rough = replace(
            self.settings,
            beam=_ROUGH_BEAM * self.settings.beam,
            word_beam=_ROUGH_BEAM * self.settings.word_beam,
            most_active=self.settings.most_active // 3,
        )
        states = np.zeros(len(voice.features), np.int32)
        for clip, span in zip(voice.clips, voice.spans, strict=True):
            heard = Heard(clip, [self._scorers[0](features[0][span])])
            alone = np.ones((len(self._shares), 1), np.float32)
            evidence = Evidence(
                heard.scorers, alone, self._onsets(clip, self.weights), self.weights.pause_penalty
            )
            if alignment := align(
                self.word_models, self._search(heard, rough).best_words(), evidence
            ):
                states[span] = alignment.frame_states
        prior = self.model.config.training.adapt_prior
        adapted = []
        for stream, own in zip(self._streams, features, strict=True):
            transform = stream.fit_speaker(own, states, prior, None)
            adapted.append(apply_speaker(stream.fit_speaker(own, states, prior, transform), own))
        return adapted

    def _time(
        self, clip: Clip, words: np.ndarray, confidences: list[float], evidence: Evidence
    ) -> list[TimedWord]:
        alignment = align(self.word_models, words, evidence) if len(words) else None
        if alignment is None:
            return []
        timed = []
        for word, confidence, frames in zip(
            words, confidences, syllable_frames(self.word_models, words, alignment), strict=True
        ):
            text = self.model.lexicon.words[word]
            syllables = self.model.timed_syllables(
                text, clip.start + frames * self.model.front_end.step
            )
            timed.append(
                TimedWord(text, syllables[0].start, syllables[-1].end, confidence, syllables)
            )
        return timed


def _confidence(lattice: Lattice, posteriors: np.ndarray, arc: int) -> float:
    """The posterior of all arcs that say the same word just before this one ends."""
    starts, ends = lattice.frames[lattice.sources], lattice.frames[lattice.targets]
    moment = ends[arc] - min((ends[arc] - starts[arc]) / 2, 10)
    agreeing = (lattice.words == lattice.words[arc]) & (starts <= moment) & (moment < ends)
    return round(min(float(posteriors[agreeing].sum()), 1.0), 3)

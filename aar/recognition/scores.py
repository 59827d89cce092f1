"""From chunks to acoustic scores: adapt to each speaker, and score each stream."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import log_softmax

from aar.acoustic.gmm_stream import GmmScorer
from aar.config import Weights
from aar.decoding.scorer import CachedScorer, Scorer
from aar.maxent.scorer import Codebook, MaxEntScorer
from aar.model.model import Model
from aar.neural.tdnn import TdnnScorer, stack_frames
from aar.recognition.adaptation import Features, adapt_features
from aar.signal.bic_clustering import cluster_speakers
from aar.signal.chunks import CEPSTRA, FILTERBANK, Chunk, Timeline
from aar.streams import NNET_STREAMS, PAIRED, STREAMS, Stream

_SAMPLED = 8  # frames for each one at which all the Gaussians are scored
_LEAST_LOG = -28  # so that a few wild frames do not decide


@dataclass(frozen=True)
class AcousticScores:
    """One chunk's scores, computed when they are first asked for."""

    chunk: Chunk
    scorers: list[Scorer]  # for each of `AcousticModel.streams`
    best_nnet: TdnnScorer | None  # gives the acoustic look-ahead, and the fit for confidences
    gmm: GmmScorer | None = None  # one that is weighed against that network

    @cached_property
    def cross_entropy(self) -> float:
        """Nats a frame of speech: how far the Gaussians' state posteriors miss the network's."""
        frames = np.flatnonzero(self.chunk.speech)[::_SAMPLED]
        if not (self.gmm and self.best_nnet and len(frames)):
            return 0.0
        gmm = log_softmax(replace(self.gmm, features=self.gmm.features[frames]).scores(), axis=1)
        posteriors = np.exp(self.best_nnet.log_posteriors(frames))
        return -float((posteriors * gmm.clip(_LEAST_LOG)).sum(axis=1).mean())

    def table(self, weights: Sequence[float] | np.ndarray) -> np.ndarray:
        """(frames, states) the streams' weighted sum."""
        pairs = zip(weights, self.scorers, strict=True)
        first, *others = (weight * scorer.scores() for weight, scorer in pairs if weight)
        return sum(others, first)


class AcousticModel:
    """A model's streams that have any weight. Read-only once built, so threads share it.

    `tried` holds other weights that the same scores must serve, in tuning.
    """

    def __init__(self, model: Model, tried: Sequence[Weights] = (), cached: bool = False):
        self.model, search = model, model.config.search
        trained = [stream for stream in NNET_STREAMS if stream.name in model.acoustics.nnets]
        self._chosen = [STREAMS[name] for name in PAIRED]
        if search.streams in STREAMS:
            self._chosen = [STREAMS[search.streams]]
        # One stream, or the maximum entropy classifier, is asked for in order to decode with it
        # alone. The best network then still labels the frames for adaptation.
        if search.streams not in STREAMS and search.scorer != "mec":
            self._chosen += trained
        every = [model.config.weights, *tried]
        self._used = np.any([self._all_weights(weights).any(axis=0) for weights in every], axis=0)
        self.streams = [s for s, used in zip(self._chosen, self._used, strict=True) if used]
        on = [stream for stream in trained if any(map(stream.is_on, every))]
        self._best_nnet = on[-1] if on else None
        self._running = list(dict.fromkeys([*self.streams, *on[-1:]]))

        gmms = [stream.name for stream in self.streams if stream.scorer == "gmm"]
        paired = any(s.scorer == "tdnn" and not s.encoded for s in self._running)
        self._adapted = list(dict.fromkeys([*gmms, *(PAIRED if paired else [])]))
        self._codebooks = {
            name: Codebook(model.acoustics.gmms[name], model.config.mec)
            for name in (gmms if search.scorer == "mec" else [])
        }
        self.encoders = {s.input: model.encoders[s.input] for s in self._running if s.encoded}
        self.front_end = model.front_end(self.encoders, cached)

    def load(self) -> AcousticModel:
        """Load the encoders now, so that a missing one is named once and not for each file."""
        for encoder in self.encoders.values():
            encoder.load()
        return self

    def stream_weights(self, weights: Weights) -> np.ndarray:
        """(syllables, streams) float32."""
        return np.ascontiguousarray(self._all_weights(weights)[:, self._used], np.float32)

    def mean_weights(self) -> dict[str, float]:
        """Each stream's weight, over the syllables of the training speech."""
        examples = self.model.acoustics.statistics.examples
        weights = self.stream_weights(self.model.config.weights)[: len(examples)]
        names = [f"network on {s.name}" if s.scorer == "tdnn" else s.name for s in self.streams]
        return dict(zip(names, np.average(weights, axis=0, weights=examples).tolist(), strict=True))

    def score(self, chunks: Sequence[Chunk], one_speaker: bool) -> Iterator[AcousticScores]:
        """The chunks are adapted together: as one speaker's, or else clustered by speaker."""
        # Adaptation changes nothing for these, so they run once though they also label the frames.
        fixed = [
            {s: self._scorer(s, chunk, {}) for s in self._running if s.encoded} for chunk in chunks
        ]

        def label(number: int, features: Features) -> np.ndarray:
            stream = self._best_nnet or self.streams[0]
            scorer = fixed[number].get(stream) or self._scorer(stream, chunks[number], features)
            if isinstance(scorer, TdnnScorer):
                return scorer.likeliest_states
            return scorer.scores().argmax(axis=1)

        timeline, adapted = Timeline(chunks), Features()
        if chunks and self._adapted:
            speakers = [np.arange(timeline.frames)] if one_speaker else self.speakers(timeline)
            gmms = {name: self.model.acoustics.gmms[name] for name in self._adapted}
            mean, settings = self.model.feature_mean, self.model.config.training
            adapted = adapt_features(gmms, mean, settings, timeline, speakers, label)
        for chunk, span in zip(chunks, timeline.spans, strict=True):
            features, scorers = {name: rows[span] for name, rows in adapted.items()}, fixed.pop(0)
            scorers |= {s: self._scorer(s, chunk, features) for s in self._running if not s.encoded}
            best = scorers[self._best_nnet] if self._best_nnet else None
            assert best is None or isinstance(best, TdnnScorer)
            gmm, first = None, self.streams[0]
            if self._best_nnet in self.streams and first.scorer == "gmm":
                gmm = GmmScorer(self.model.acoustics.gmms[first.name], features[first.name])
            used = [scorers[stream] for stream in self.streams]
            yield AcousticScores(chunk.without_inputs(), used, best, gmm)

    def speakers(self, timeline: Timeline) -> list[np.ndarray]:
        """The frames of each speaker, by the MFCC without its energy and deltas."""
        columns = slice(1, 1 + self.model.config.features.cepstra)
        cepstra = [chunk.inputs[CEPSTRA][:, columns] for chunk in timeline.chunks]
        return cluster_speakers(timeline, np.concatenate(cepstra))

    def _all_weights(self, weights: Weights) -> np.ndarray:
        """(syllables, chosen streams). Each network takes its weight from all before it."""
        syllables = len(self.model.lexicon.examples)
        table = np.ones((syllables, 1))
        if self.model.config.search.streams not in STREAMS:
            statistics = self.model.acoustics.statistics.padded(syllables)
            first = statistics.mfcc_weights(self.model.config.search.streams, weights)
            table = np.column_stack([first, 1 - first])
        for stream in self._chosen[table.shape[1] :]:
            weight = getattr(weights, stream.weight)
            table = np.column_stack([(1 - weight) * table, np.full(syllables, weight)])
        return table

    def _scorer(self, stream: Stream, chunk: Chunk, features: Features) -> Scorer:
        acoustics, name = self.model.acoustics, stream.name
        if name in self._codebooks:
            return CachedScorer(MaxEntScorer(self._codebooks[name], features[name]))
        if stream.scorer == "gmm":
            return CachedScorer(GmmScorer(acoustics.gmms[name], features[name]))
        if stream.encoded:
            rows = chunk.inputs[stream.input]
        else:
            adapted = [features[paired] for paired in PAIRED]
            rows = stack_frames(np.hstack([*adapted, chunk.inputs[FILTERBANK]]))
        return TdnnScorer(
            acoustics.nnets[name], rows, chunk.frames, self.model.config.network.scale
        )

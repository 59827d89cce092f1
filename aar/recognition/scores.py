"""Prepare clips for the search: normalise and adapt each voice, and give every clip its scorers.

Adapting needs no search. It trusts the best network's likeliest state in each frame.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from aar.acoustic.fmllr import apply_fmllr
from aar.acoustic.gmm_stream import GmmScorer
from aar.config import Weights
from aar.maxent.scorer import Codebook, MaxEntScorer
from aar.model.model import Model
from aar.neural.tdnn import TdnnScorer, stack_frames
from aar.search.scorer import CachedScorer, Scorer
from aar.signal.chunks import Chunk, Voice
from aar.signal.diarization import diarize
from aar.signal.features import STREAMS

_EIGENVOICE_FRAMES = 2000  # more tell them nothing new
_FEWEST_TO_ADAPT = 700  # frames of speech; on fewer, a whole transform mostly learns the errors

Features = dict[str, np.ndarray]  # by stream


@dataclass(frozen=True)
class Heard:
    clip: Chunk
    streams: list[Scorer]
    networks: list[TdnnScorer]
    best_network: TdnnScorer | None  # judges the fit for confidences, even where it has no weight

    @property
    def scorers(self) -> list[Scorer]:
        return [*self.streams, *self.networks]


class Hearing:
    """Read-only once built, so threads share it."""

    def __init__(self, model: Model):
        self._model, search, weights = model, model.config.search, model.config.weights
        self._all_networks = [
            name for name in model.acoustics.networks if name != "encoder" or weights.encoder
        ]
        # One stream, or the maximum entropy classifier, is asked for in order to hear it alone.
        alone = search.streams in STREAMS or search.scorer == "mec"
        self.streams = [search.streams] if search.streams in STREAMS else list(STREAMS[:2])
        self.networks = [] if alone else self._all_networks
        self._scorers: dict[str, Callable[[np.ndarray], Scorer]] = {
            name: partial(MaxEntScorer, Codebook(model.acoustics.streams[name], model.config.mec))
            if search.scorer == "mec"
            else partial(GmmScorer, model.acoustics.streams[name])
            for name in self.streams
        }

    def shares(self, weights: Weights) -> np.ndarray:
        """(syllables, scorers) the weight of each scorer."""
        shares = np.ones((len(self._model.lexicon.examples), 1))
        if len(self.streams) == 2:
            evidence = self._model.acoustics.statistics.padded(len(shares))
            mfcc = evidence.mfcc_weights(self._model.config.search.streams, weights)
            shares = np.column_stack([mfcc, 1 - mfcc])
        for name in self.networks:
            share = weights.encoder if name == "encoder" else weights.network
            shares = np.column_stack([(1 - share) * shares, np.full(len(shares), share)])
        return shares.astype(np.float32)

    def mean_shares(self) -> dict[str, float]:
        """Each scorer's weight, over the syllables of the training speech."""
        examples = self._model.acoustics.statistics.examples
        shares = self.shares(self._model.config.weights)[: len(examples)]
        names = self.streams + [f"network on {name}" for name in self.networks]
        return dict(zip(names, np.average(shares, axis=0, weights=examples).tolist(), strict=True))

    def hear(self, voice: Voice, one_speaker: bool) -> Iterator[Heard]:
        model, needed = self._model, {*self.streams, *STREAMS[: 2 * bool(self._all_networks)]}
        speakers = [np.arange(len(voice.features))]
        if not one_speaker:
            speakers = diarize(voice, voice.features[:, 1 : 1 + model.config.features.cepstra])
        normal = voice.normalised(model.feature_mean, speakers).features
        features = {
            name: model.acoustics.streams[name].projection.apply(normal, voice.starts)
            for name in needed
        }
        if model.config.training.adapt:
            features = self._adapt(voice, features, speakers)
        for number, (clip, span) in enumerate(zip(voice.clips, voice.spans, strict=True)):
            own = {name: values[span] for name, values in features.items()}
            scorers: list[Scorer] = [CachedScorer(self._scorers[n](own[n])) for n in self.streams]
            networks = [self._network(name, voice, number, own) for name in self._all_networks]
            best = networks[-1] if networks else None
            yield Heard(clip, scorers, networks if self.networks else [], best)

    def _network(self, name: str, voice: Voice, number: int, features: Features) -> TdnnScorer:
        if name == "encoder":
            rows = voice.encoded[number]
        else:
            rows = stack_frames(np.hstack([features[stream] for stream in STREAMS[:2]]))
        network, scale = self._model.acoustics.networks[name], self._model.config.network.scale
        return TdnnScorer(network, rows, voice.clips[number].frames, scale)

    def _likeliest_states(self, voice: Voice, features: Features, wanted: np.ndarray) -> np.ndarray:
        """For the clips that hold any of the `wanted` frames. The others count as silence."""
        states, first = np.zeros(len(voice.features), np.int32), self.streams[0]
        spans = voice.spans
        for number in np.unique(voice.starts.searchsorted(wanted, "right") - 1):
            span = spans[number]
            own = {name: values[span] for name, values in features.items()}
            if self._all_networks:
                network = self._network(self._all_networks[-1], voice, number, own)
                states[span] = network.likeliest_states
            else:
                states[span] = self._scorers[first](own[first]).scores().argmax(axis=1)
        return states

    def _adapt(self, voice: Voice, features: Features, speakers: list[np.ndarray]) -> Features:
        """First along the eigenvoices; then, where there is speech enough, by a whole transform."""
        streams, prior = self._model.acoustics.streams, self._model.config.training.adapt_prior
        adapted = {
            name: apply_fmllr(streams[name].eigenvoices[0], x) for name, x in features.items()
        }
        openings = np.concatenate([frames[:_EIGENVOICE_FRAMES] for frames in speakers])
        states, transforms = self._likeliest_states(voice, adapted, openings), {}
        for (number, frames), name in product(enumerate(speakers), features):
            own = features[name][frames]
            transforms[number, name] = streams[name].fit_eigenvoice(own, states[frames])
            adapted[name][frames] = apply_fmllr(transforms[number, name], own)
        spoken = np.bincount(voice.speech, minlength=len(states))
        ample = [
            (n, own) for n, own in enumerate(speakers) if spoken[own].sum() >= _FEWEST_TO_ADAPT
        ]
        if ample:
            states = self._likeliest_states(
                voice, adapted, np.concatenate([own for _, own in ample])
            )
        for (number, frames), name in product(ample, features):
            own = features[name][frames]
            transform = streams[name].estimate_fmllr(
                own, states[frames], prior, transforms[number, name]
            )
            adapted[name][frames] = apply_fmllr(transform, own)
        return adapted

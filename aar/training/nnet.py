"""Teach a network from the annotated voices: on their cepstra, or on the encoder's outputs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from scipy.linalg import block_diag

from aar.config import FeatureSettings
from aar.encoders.base import Encoder
from aar.encoders.cache import encode_cached
from aar.model.model import Acoustics
from aar.neural.examples import InverseFmllr, NnetExamples
from aar.neural.tdnn import SUBSAMPLING, Tdnn
from aar.neural.trainer import epochs_due, initial_tdnn, train_tdnn
from aar.progress import track
from aar.signal.chunks import map_mean
from aar.signal.features import STREAMS
from aar.training.accumulate import Passes
from aar.training.dataset import SpeakerBatch

_MOST_VOICES = 200  # whose transforms perturb the others


@dataclass(frozen=True)
class Teacher:
    """With an encoder, its outputs are the network's input."""

    acoustics: Acoustics
    encoder: Encoder | None
    folder: Path

    def teach(self, passes: Passes, network: Tdnn | None, share: float, rate: float = 1) -> Tdnn:
        """Train a new network, or this one further, for this share of the epochs and the rate."""
        examples, config = self._examples(passes), passes.config
        settings = config.network
        if self.encoder:
            settings = replace(settings, width=config.encoder.width, noise=config.encoder.noise)
        network = network or initial_tdnn(examples, self.acoustics.tree.size, settings)
        epochs = share * epochs_due(examples, settings)
        settings = replace(settings, epochs=epochs, rate=rate * settings.rate)
        return train_tdnn(network, examples, settings, passes.workers.cores)

    def _examples(self, passes: Passes) -> NnetExamples:
        projections = [self.acoustics.streams[name].projection for name in STREAMS[:2]]

        def rows(voice: SpeakerBatch) -> list[np.ndarray]:
            if self.encoder:
                return encode_voice(voice, self.encoder, passes.config.features)
            joined = np.hstack([passes.features(voice, own) for own in projections])
            return np.split(joined, voice.starts[1:-1])

        def clips() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            found = passes.workers.map(rows, passes.voices)
            label = "Encoding" if self.encoder else "Gathering"
            for voice, own in zip(
                passes.voices, track(found, label, len(passes.voices)), strict=True
            ):
                states = passes.frame_states(voice, self.acoustics.tree)
                yield from zip(own, np.split(states, voice.starts[1:-1]), strict=True)

        sample = passes.voices[:: 1 + len(passes.voices) // _MOST_VOICES]
        voices = None if self.encoder else self._voices(sample)
        return NnetExamples.write(self.folder / "examples", clips(), voices)

    def _voices(self, voices: Sequence[SpeakerBatch]) -> InverseFmllr:
        streams, matrices, errors = [self.acoustics.streams[n] for n in STREAMS[:2]], [], []
        for voice in voices:
            sizes = {s.projection.input: s.gmm.means.shape[1] for s in streams}
            own = [
                voice.transforms.get(name, np.eye(size, size + 1)) for name, size in sizes.items()
            ]
            inverse = np.linalg.inv(block_diag(*(transform[:, :-1] for transform in own))).T
            matrices.append(
                np.vstack([inverse, -np.concatenate([t[:, -1] for t in own]) @ inverse])
            )
            features = voice.load()
            for clip, (first, last) in zip(voice.clips, pairwise(voice.starts), strict=True):
                speech = features[first:last][clip.speech]
                errors.append(-map_mean(speech.sum(axis=0), len(speech), 0 * voice.mean))
        alone = np.arange(len(errors) + 1)  # each error is a clip of its own
        offsets = np.hstack([s.projection.apply(np.array(errors), alone) for s in streams])
        return InverseFmllr(np.array(matrices, np.float32), offsets)


def encode_voice(
    voice: SpeakerBatch, encoder: Encoder, settings: FeatureSettings
) -> list[np.ndarray]:
    """The encoder's outputs for each clip."""
    step = round(settings.step_ms * settings.rate / 1000)
    return [
        encode_cached(
            encoder,
            clip.cut(item.samples(settings.rate), settings.rate, step),
            settings.rate,
            SUBSAMPLING * step / settings.rate,
        )
        for item, clip in zip(voice.recordings, voice.clips, strict=True)
    ]

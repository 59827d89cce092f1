"""The one path from audio to the streams' inputs, for training and for every kind of recognition.

Resample and band-limit, cut at pauses, remove non-speech, gain control and VAD, segment, trim,
augment, and then compute the cepstra and the encoders' outputs from the same samples.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from aar.config import SegmentationSettings
from aar.files.audio import Source, read_blocks, read_samples
from aar.signal.bandwidth import NARROW_RATE
from aar.signal.chunks import CEPSTRA, FILTERBANK, SPEAKER_CEPSTRA, Chunk
from aar.signal.features import CepstralExtractor
from aar.signal.non_speech import Block, Detect, Span, speech_parts
from aar.signal.segmentation import find_segments
from aar.signal.vad import cut_at_pauses, energy_vad

Encode = Callable[[Sequence[np.ndarray]], list[np.ndarray]]  # outputs for a batch of samples
_MARGIN = 0.3  # seconds kept before the first segment and after the last
_LONG_PAUSE = 1.0  # seconds; the encoders get only the margins of a longer one
_LONGEST_PHRASE = 12.0  # seconds that they get at once, if there is a pause to cut at


class Trimmed(NamedTuple):
    chunk: Chunk  # with no inputs yet
    samples: np.ndarray  # after gain control
    level: float  # the power of their speech


@dataclass(frozen=True)
class FrontEnd:
    extractor: CepstralExtractor
    segmentation: SegmentationSettings
    recorded_rate: int  # Hz, of the model's training speech
    encoders: Mapping[str, Encode] = field(default_factory=dict)  # by the input that each gives
    subsampling: int = 1  # frames for each of an encoder's outputs
    detector: Detect | None = None  # without one, all that is loud enough is taken for speech

    @property
    def rate(self) -> int:
        return self.extractor.settings.rate

    @property
    def band_rate(self) -> int | None:
        """Hz. A model of telephone speech is spared the frequencies that it never learned."""
        return NARROW_RATE if self.recorded_rate <= NARROW_RATE else None

    def read_whole(self, source: Source) -> Block:
        """An utterance whose text is known, and so must stay in one chunk."""
        return 0.0, read_samples(source, self.rate, self.band_rate)

    def read(self, source: Source, non_speech: list[Span] | None = None) -> Iterator[Block]:
        """A recording of any length, cut at its pauses and then as by `speech_parts`."""
        blocks = cut_at_pauses(read_blocks(source, self.rate, self.band_rate), self.rate)
        return self.speech_parts(blocks, non_speech)

    def speech_parts(
        self, blocks: Iterable[Block], non_speech: list[Span] | None = None
    ) -> Iterator[Block]:
        """Consecutive blocks less music and other sounds, whose times go into `non_speech`."""
        if self.detector and self.segmentation.detect_speech:
            return speech_parts(blocks, self.rate, self.detector, non_speech)
        return iter(blocks)

    def chunks(
        self, blocks: Iterable[Block], framings: Mapping[str, tuple[float, float]] | None = None
    ) -> list[Chunk]:
        """A chunk for each block that holds speech.

        `framings` names more inputs: the cepstra with another window and step, in ms.
        """
        return [self.analyse(trimmed, framings) for trimmed in self.trim(blocks)]

    def trim(self, blocks: Iterable[Block]) -> Iterator[Trimmed]:
        """A degraded copy is made from these, and so shares the clean one's frames."""
        extractor = self.extractor
        step, hop = extractor.step, extractor.step_samples(extractor.settings.step_ms)
        for start, samples in blocks:
            vad = energy_vad(samples, self.rate)
            segments = find_segments(vad, self.segmentation)
            if not len(segments):
                continue
            first, last = int(max(segments[0, 0] - _MARGIN, 0) / step) * step, segments[-1, 1]
            kept = vad.samples[round(first * self.rate) : round((last + _MARGIN) * self.rate)]
            frames = len(kept) // hop
            in_frames = np.rint((segments - first) / step).astype(np.int64).clip(0, frames)
            yield Trimmed(Chunk(start + first, step, frames, in_frames), kept, vad.level)

    def analyse(
        self, trimmed: Trimmed, framings: Mapping[str, tuple[float, float]] | None = None
    ) -> Chunk:
        (chunk, samples, level), extractor = trimmed, self.extractor
        cepstra, log_mel, speaker_cepstra = extractor.extract(samples, level)
        log_mel -= log_mel[chunk.speech].mean(axis=0)
        inputs = {CEPSTRA: cepstra, FILTERBANK: log_mel, SPEAKER_CEPSTRA: speaker_cepstra}
        for name, framing in (framings or {}).items():
            inputs[name] = extractor.extract(samples, level, framing).cepstra
        chunk, hop = (
            replace(chunk, inputs=inputs),
            extractor.step_samples(extractor.settings.step_ms),
        )
        self._encode(chunk, samples[: chunk.frames * hop])
        return chunk

    def _encode(self, chunk: Chunk, samples: np.ndarray) -> None:
        """Add each encoder's outputs to the chunk's inputs."""
        if not self.encoders:
            return
        wanted, size = self._outside_pauses(chunk), self.subsampling * len(samples) // chunk.frames
        places = np.cumsum(wanted) - 1  # through a pause, the last output before it is repeated
        cuts = _phrase_cuts(chunk.segments, 0, chunk.frames, _LONGEST_PHRASE / chunk.step)
        shortened = samples[np.repeat(wanted, size)[: len(samples)]]
        phrases = np.split(
            shortened, [size * (places[cut // self.subsampling] + 1) for cut in cuts]
        )
        for name, encode in self.encoders.items():
            chunk.inputs[name] = np.concatenate(encode(phrases))[places]

    def _outside_pauses(self, chunk: Chunk) -> np.ndarray:
        """(outputs,) bool: those of an encoder's that are worth computing."""
        step = self.subsampling * chunk.step
        wanted, margin = np.ones(-(-chunk.frames // self.subsampling), bool), round(_MARGIN / step)
        segments = chunk.segments // self.subsampling
        for start, end in zip(segments[:-1, 1], segments[1:, 0], strict=True):
            if (end - start) * step > _LONG_PAUSE:
                wanted[start + margin : end - margin] = False
        return wanted


def _phrase_cuts(segments: np.ndarray, start: int, end: int, longest: float) -> list[int]:
    """Frames amid the widest pauses, until no part of start:end is too long or has a pause left."""
    pauses = segments[1:, 0] - segments[:-1, 1]
    if end - start <= longest or not pauses.any():
        return []
    after = 1 + int(pauses.argmax())
    cut = int(segments[after, 0] - pauses.max() // 2)
    before = _phrase_cuts(segments[:after], start, cut, longest)
    return [*before, cut, *_phrase_cuts(segments[after:], cut, end, longest)]

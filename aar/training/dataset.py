"""The training data: utterances, grouped in batches of one speaker, with their features on disk."""

import os
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aar.acoustic.fmllr import apply_fmllr
from aar.acoustic.gmm_stream import GmmSystem, Projection
from aar.corpus.utterance import Utterance
from aar.decoding.alignment import Alignment
from aar.files.notes import NOTE
from aar.signal.chunks import CEPSTRA, Chunk, Timeline
from aar.signal.cmn import map_mean


@dataclass(frozen=True, eq=False)
class TrainingUtterance:
    utterance: Utterance
    words: list[str]
    seconds: float
    rate: int  # Hz; that of the telephone if the audio holds no more
    bulletin_part: str = ""  # if it was cut from a bulletin; those of one part are adapted together

    @property
    def speaker(self) -> str:
        return self.utterance.speaker

    @property
    def key(self) -> int:
        """A number that stays the same if the text is corrected, or its folder moves."""
        utterance = self.utterance
        place = Path(os.path.abspath(utterance.audio)).parts[-2:]
        return shuffled(f"{place} {utterance.channel} {utterance.limits[0]:.2f} {self.seconds:.2f}")

    @property
    def spoken(self) -> list[str]:
        return without_notes(self.words)


def shuffled(key: str) -> int:
    """A number that looks random, and is the same in every run."""
    return zlib.crc32(key.encode(errors="replace"))


def without_notes(words: list[str]) -> list[str]:
    return [word for word in words if word != NOTE]


class ExtraFraming(NamedTuple):
    """Multiple frame size and rate: the chunks that hold rare syllables, with another framing."""

    path: Path
    chunks: np.ndarray  # their numbers in the batch
    starts: np.ndarray  # (chunks + 1,) frames
    speed: float  # its frames for each base frame


class DegradedCopy(NamedTuple):
    """A batch's speech in other conditions, as the networks' inputs."""

    path: Path  # of the paired streams' adapted features, on the batch's timeline
    inputs: list[dict[str, Path]]  # as in `SpeakerBatch`, but most chunks lack the encoders'


@dataclass(frozen=True)
class SpeakerBatch:
    """Up to five minutes of one speaker: the unit of CMN, of fMLLR and of parallel work."""

    utterances: list[TrainingUtterance]
    transcripts: list[np.ndarray]  # word numbers
    chunks: list[Chunk]  # one for each utterance, without its inputs
    path: Path  # of their cepstra, end to end
    speech_sum: np.ndarray  # of the speech frames' cepstra
    # Each chunk's filterbank and encoder outputs.
    inputs: list[dict[str, Path]] = field(default_factory=list)
    extras: list[ExtraFraming] = field(default_factory=list)
    mean: np.ndarray = field(default_factory=lambda: np.zeros(1, np.float32))  # that CMN takes
    alignment: Alignment | None = None
    fmllr: dict[str, np.ndarray] = field(default_factory=dict)  # by GMM stream's input
    degraded: list[DegradedCopy] = field(default_factory=list)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.chunks)

    @property
    def speech_frames(self) -> int:
        return int(np.count_nonzero(self.timeline.speech))

    @property
    def aligned(self) -> Alignment:
        assert self.alignment
        return self.alignment

    def projected(self, projection: Projection, extra: ExtraFraming | None = None) -> np.ndarray:
        """(frames, size) after CMN and the projection."""
        cepstra = np.load((extra or self).path)
        cepstra -= self.mean
        return projection.apply(cepstra, (extra or self.timeline).starts)

    def features(self, projection: Projection, extra: ExtraFraming | None = None) -> np.ndarray:
        """The same after fMLLR, once there is a transform."""
        return apply_fmllr(self.fmllr.get(projection.input), self.projected(projection, extra))

    def load_chunks(self) -> list[Chunk]:
        """The chunks as the front end gave them."""
        cepstra, chunks = np.load(self.path), []
        for chunk, span, paths in zip(self.chunks, self.timeline.spans, self.inputs, strict=True):
            inputs = {name: np.load(path, mmap_mode="r") for name, path in paths.items()}
            chunks.append(replace(chunk, inputs={CEPSTRA: cepstra[span], **inputs}))
        return chunks


@dataclass(frozen=True)
class TrainingSet:
    batches: list[SpeakerBatch]
    curve: tuple[float, ...] = ()  # each alignment's log-likelihood ratio, in nats a frame

    @property
    def utterances(self) -> list[TrainingUtterance]:
        return [utterance for batch in self.batches for utterance in batch.utterances]

    @property
    def frames(self) -> int:
        return sum(batch.timeline.frames for batch in self.batches)

    @property
    def speech_frames(self) -> int:
        return sum(batch.speech_frames for batch in self.batches)

    def __add__(self, other: TrainingSet) -> TrainingSet:
        return TrainingSet(self.batches + other.batches, self.curve)

    def updated(self, name: str, values: Iterable[object]) -> TrainingSet:
        """With a new value of this field in each batch."""
        pairs = zip(self.batches, values, strict=True)
        return replace(self, batches=[replace(batch, **{name: v}) for batch, v in pairs])  # type: ignore[arg-type]

    def speech_mean(self, prior: np.ndarray | None = None) -> np.ndarray:
        """Of the speech frames' cepstra, drawn toward any `prior`."""
        total, frames = np.sum([b.speech_sum for b in self.batches], axis=0), self.speech_frames
        return total / frames if prior is None else map_mean(total, frames, prior)

    def with_cmn(self, prior: np.ndarray) -> TrainingSet:
        means = (map_mean(b.speech_sum, b.speech_frames, prior) for b in self.batches)
        return self.updated("mean", means)

    def delete_cepstra(self) -> None:
        for batch in self.batches:
            stored: Sequence[SpeakerBatch | ExtraFraming] = [batch, *batch.extras]
            for item in stored:
                item.path.unlink(missing_ok=True)


@dataclass(frozen=True)
class Trained:
    """What a GMM stage gives: its system, and its data with their alignments and transforms."""

    data: TrainingSet
    system: GmmSystem

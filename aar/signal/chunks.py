"""A chunk of analysed audio, and chunks laid end to end on one count of frames."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from aar.ragged import ranges, starts_of

CEPSTRA = "cepstra"  # the input that holds MFCC and MODGDF
FILTERBANK = "filterbank"  # log mel energies, less their mean over the chunk's speech
SPEAKER_CEPSTRA = "speaker cepstra"  # for diarization
_BATCH_SECONDS = 300  # a speaker's chunks are adapted together up to about this length


@dataclass(frozen=True)
class Chunk:
    """An utterance, or a part of a long recording between pauses, less the silence at its ends."""

    start: float  # seconds into the recording
    step: float  # seconds between frames
    frames: int
    segments: np.ndarray  # (segments, 2) first frame and one past the last
    inputs: dict[str, np.ndarray] = field(default_factory=dict)  # those above, and encoders'

    @property
    def speech(self) -> np.ndarray:
        """(frames,) whether each lies in a segment."""
        return _in_segments(self.segments, self.frames)

    def without_inputs(self) -> Chunk:
        return replace(self, inputs={})


class Timeline:
    """The silence between the chunks is left out."""

    def __init__(self, chunks: Sequence[Chunk]):
        self.chunks = chunks
        self.starts = starts_of(np.array([chunk.frames for chunk in chunks]))  # (chunks + 1,)
        self.frames = int(self.starts[-1])
        self.spans = [slice(*pair) for pair in pairwise(self.starts.tolist())]
        parts = [span.start + c.segments for span, c in zip(self.spans, chunks, strict=True)]
        self.segments = np.concatenate([np.zeros((0, 2), np.int64), *parts])
        self.speech = _in_segments(self.segments, self.frames)

    def seconds(self, spans: np.ndarray) -> np.ndarray:
        """Times in the recording for (n, 2) first frames and ones past the last."""
        if not self.chunks:
            return np.zeros(spans.shape)
        inside = np.maximum(spans - [0, 1], spans[:, :1])
        numbers = (self.starts.searchsorted(inside, "right") - 1).clip(0, len(self.chunks) - 1)
        times = np.array([self.chunks[number].start for number in numbers.flat])
        offsets = (spans - self.starts[numbers]) * self.chunks[0].step
        return (times.reshape(spans.shape) + offsets).round(3)


def group_by_speaker(speakers: Sequence[str], seconds: Sequence[float]) -> list[list[int]]:
    """Split each speaker's items into even batches of bounded length. "" is a speaker each time."""
    by_speaker: dict[object, list[int]] = {}
    for index, speaker in enumerate(speakers):
        by_speaker.setdefault(speaker or index, []).append(index)
    batches: list[list[int]] = []
    for indices in by_speaker.values():
        starts = np.cumsum([0, *(seconds[index] for index in indices)])
        count = np.ceil(starts[-1] / _BATCH_SECONDS)
        parts = (starts[:-1] / (starts[-1] + 1e-9) * count).astype(int)
        batches += [np.array(indices)[parts == part].tolist() for part in np.unique(parts)]
    return batches


def _in_segments(segments: np.ndarray, frames: int) -> np.ndarray:
    inside = np.zeros(frames, bool)
    inside[ranges(segments[:, 0], segments[:, 1] - segments[:, 0])] = True
    return inside

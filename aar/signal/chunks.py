"""Analyse clips of speech, and join one speaker's clips for normalisation and adaptation."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from aar.config import SegmentationSettings
from aar.ragged import ranges, starts_of
from aar.signal.features import CepstralExtractor
from aar.signal.segmentation import find_segments
from aar.signal.vad import control_gain, energy_vad

VOICE_SECONDS = 300  # a speaker's clips are grouped up to about this length
_MARGIN = 0.3  # seconds kept before the first segment and after the last
_MEAN_PRIOR = 50  # frames' worth of trust in the training speakers' mean


@dataclass(frozen=True)
class Chunk:
    """A short recording, less the silence at its ends."""

    start: float  # seconds into the recording
    frames: int
    segments: np.ndarray  # (segments, 2) first frame and one past the last

    @property
    def speech(self) -> np.ndarray:
        """The frames that lie in segments."""
        return frames_in(self.segments)

    def cut(self, samples: np.ndarray, rate: int, step: int, start: float = 0.0) -> np.ndarray:
        """Its part of the samples that it was found in, after gain control.

        They begin at `start` seconds; `step` is samples in a frame.
        """
        return control_gain(samples, rate)[round((self.start - start) * rate) :][
            : self.frames * step
        ]


@dataclass(frozen=True)
class Voice:
    """Clips that are normalised and adapted together, end to end."""

    clips: Sequence[Chunk]
    features: np.ndarray  # (frames, size)
    encoded: Sequence[np.ndarray] = ()  # the encoder's outputs for each clip, if it is in use

    @classmethod
    def join(cls, voices: Sequence["Voice"]) -> "Voice":
        return cls(
            [clip for voice in voices for clip in voice.clips],
            np.concatenate([voice.features for voice in voices]),
            [outputs for voice in voices for outputs in voice.encoded],
        )

    @property
    def starts(self) -> np.ndarray:
        return starts_of(np.array([clip.frames for clip in self.clips]))

    @property
    def spans(self) -> list[slice]:
        return [slice(*pair) for pair in pairwise(self.starts.tolist())]

    @property
    def speech(self) -> np.ndarray:
        return frames_in(joined_segments(self.clips))

    def normalised(self, prior: np.ndarray, speakers: Sequence[np.ndarray] = ()) -> "Voice":
        """Less the mean of the speech, or of each speaker's where their frames are given."""
        features, spoken = self.features.copy(), np.zeros(len(self.features), bool)
        spoken[self.speech] = True
        for frames in speakers or [np.arange(len(features))]:
            speech = features[frames[spoken[frames]]]
            features[frames] -= map_mean(speech.sum(axis=0, dtype=np.float64), len(speech), prior)
        return Voice(self.clips, features, self.encoded)


def joined_segments(clips: Sequence[Chunk]) -> np.ndarray:
    """(segments, 2) in the frames of the clips laid end to end."""
    starts = starts_of(np.array([clip.frames for clip in clips]))
    parts = [start + clip.segments for start, clip in zip(starts, clips, strict=False)]
    return np.concatenate([np.zeros((0, 2), np.int64), *parts])


def frames_in(segments: np.ndarray) -> np.ndarray:
    return ranges(segments[:, 0], segments[:, 1] - segments[:, 0])


def map_mean(total: np.ndarray, frames: int, prior: np.ndarray) -> np.ndarray:
    """The mean of a voice's speech frames, drawn toward `prior` while there are few."""
    return ((total + _MEAN_PRIOR * prior) / (frames + _MEAN_PRIOR)).astype(np.float32)


def analyse_clip(
    samples: np.ndarray,
    front_end: CepstralExtractor,
    settings: SegmentationSettings,
    start: float = 0.0,
    framings: Sequence[tuple[float, float] | None] = (None,),
) -> tuple[Chunk, list[np.ndarray]] | None:
    """The clip and its features under each framing, or None if it holds no speech."""
    rate, step = front_end.settings.rate, front_end.step
    vad = energy_vad(samples, rate)
    segments = find_segments(vad, settings)
    if not len(segments):
        return None
    skipped = int(max(segments[0, 0] - _MARGIN, 0) / step) * step
    kept = vad.samples[round(skipped * rate) : round((segments[-1, 1] + _MARGIN) * rate)]
    analyses = [front_end.analyse(kept, vad.level, framing) for framing in framings]
    frames = len(analyses[0])
    in_frames = np.rint((segments - skipped) / step).astype(np.int64).clip(0, frames)
    return Chunk(start + skipped, frames, in_frames), analyses


def group_by_speaker(speakers: Sequence[str], seconds: Sequence[float]) -> list[list[int]]:
    """Split each speaker's items into even groups of bounded length. "" is a speaker each time."""
    own: dict[object, list[int]] = {}
    for index, speaker in enumerate(speakers):
        own.setdefault(speaker or index, []).append(index)
    groups: list[list[int]] = []
    for indices in own.values():
        starts = np.cumsum([0, *(seconds[index] for index in indices)])
        parts = (starts[:-1] / (starts[-1] + 1e-9) * np.ceil(starts[-1] / VOICE_SECONDS)).astype(
            int
        )
        groups += [np.array(indices)[parts == part].tolist() for part in np.unique(parts)]
    return groups

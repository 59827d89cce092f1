"""Analyse the training audio once, and keep its features on disk."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aar.acoustic.topology import Topology
from aar.errors import AarError
from aar.files.audio import read_samples
from aar.files.config import Config
from aar.language.lexicon import FIRST_SOUND
from aar.progress import log, track
from aar.ragged import ranges, starts_of
from aar.signal.features import FrontEnd
from aar.signal.voice import Clip, Voice, analyse_clip, group_by_voice, shrunk_mean
from aar.text.rules import Rules
from aar.training.selection import Recording
from aar.workers import Workers

_SLOWEST_SYLLABLE = 1.0  # seconds, on average; slower speech has words that its text lacks


class Labels(NamedTuple):
    """The automatic annotation of a voice: the states passed through, as in an `Alignment`."""

    rows: np.ndarray
    neighbours: np.ndarray
    lengths: np.ndarray


class ExtraAnalysis(NamedTuple):
    """The clips that hold rare syllables, with another frame size and rate."""

    path: Path
    clips: np.ndarray  # their numbers in the voice
    starts: np.ndarray  # (clips + 1,) frames
    speed: float  # its frames for each base frame


@dataclass
class TrainingVoice:
    recordings: list[Recording]
    transcripts: list[np.ndarray]  # word numbers
    clips: list[Clip]
    path: Path
    extras: list[ExtraAnalysis]
    speech_sum: np.ndarray  # of the speech frames' features
    mean: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))
    labels: Labels = field(default_factory=lambda: Labels(*np.zeros((3, 0), np.int32)))
    transforms: dict[str, np.ndarray] = field(default_factory=dict)  # by stream

    def __post_init__(self) -> None:
        self.starts = starts_of(np.array([clip.frames for clip in self.clips]))
        self.speech_frames = sum(len(clip.speech) for clip in self.clips)

    def load(self, extra: ExtraAnalysis | None = None) -> np.ndarray:
        """Normalised features, of the base analysis or of an extra one."""
        features = np.load(extra.path if extra else self.path)
        features -= self.mean
        return features


@dataclass(frozen=True)
class Analyser:
    config: Config
    rules: Rules
    front_end: FrontEnd
    topology: Topology
    folder: Path
    workers: Workers
    names_faults: bool = True

    def analyse(self, recordings: Sequence[Recording], label: str) -> list[TrainingVoice]:
        """Voices from the recordings whose audio can hold their text. The others are named."""
        groups = group_by_voice(
            [r.voice or r.speaker for r in recordings], [r.seconds for r in recordings]
        )
        work = [(f"{label}-{n}", [recordings[i] for i in group]) for n, group in enumerate(groups)]
        voices = self.workers.map(lambda item: self._voice(*item), work)
        return [voice for voice in track(voices, "Analysing", len(work)) if voice]

    def _voice(self, name: str, recordings: list[Recording]) -> TrainingVoice | None:
        kept = []
        for recording in recordings:
            try:
                kept.append((recording, *self._clip(recording)))
            except AarError as error:
                if self.names_faults:
                    log.warning("%s (left out)", error)
        if not kept:
            return None
        usable, transcripts, clips, analyses = map(list, zip(*kept, strict=True))
        voice = Voice(clips, np.concatenate([own[0] for own in analyses]))
        np.save(path := self.folder / f"{name}.npy", voice.features)
        speech_sum = voice.features[voice.speech].sum(axis=0, dtype=np.float64)
        return TrainingVoice(
            usable, transcripts, clips, path, self._extras(name, analyses), speech_sum
        )

    def _clip(self, recording: Recording) -> tuple[np.ndarray, Clip, list[np.ndarray]]:
        path, lexicon, training = (
            recording.utterance.source,
            self.topology.lexicon,
            self.config.training,
        )
        words = lexicon.encode(recording.words)
        firsts = lexicon.word_starts[words]
        syllables = lexicon.word_syllables[ranges(firsts, lexicon.word_starts[words + 1] - firsts)]
        rare = (lexicon.examples[syllables] < training.rare_examples) & (syllables >= FIRST_SOUND)
        framings = [None, *(training.extra_analyses if rare.any() else [])]
        samples = read_samples(recording.utterance.source, self.config.features.rate)
        found = analyse_clip(samples, self.front_end, self.config.segmentation, framings=framings)
        if found is None:
            raise AarError(f"{path}: no speech was found in it; check the recording")
        clip, analyses = found
        spoken = len(clip.speech) * self.front_end.step
        mismatch = (
            f"{path}: {spoken:.1f} s of speech is too {{}} for {len(words)} words; check its text"
        )
        if clip.frames < self.topology.sizes[syllables].sum():
            raise AarError(mismatch.format("little"))
        if spoken > _SLOWEST_SYLLABLE * (len(syllables) + 3) and syllables.min() >= FIRST_SOUND:
            raise AarError(mismatch.format("much"))
        return words, clip, analyses

    def _extras(self, name: str, analyses: list[list[np.ndarray]]) -> list[ExtraAnalysis]:
        clips = np.flatnonzero([len(own) > 1 for own in analyses])
        if not len(clips):
            return []
        base, extras = np.concatenate([analyses[clip][0] for clip in clips]), []
        for number, (_, step_ms) in enumerate(self.config.training.extra_analyses, 1):
            parts = [analyses[clip][number] for clip in clips]
            features = np.concatenate(parts)
            # Group delay follows the window and deltas follow the step, so match the base's scale.
            features = (features - features.mean(axis=0)) * (
                base.std(axis=0) / features.std(axis=0)
            )
            np.save(path := self.folder / f"{name}-{number}.npy", features + base.mean(axis=0))
            steps = map(self.front_end.step_samples, (self.config.features.step_ms, step_ms))
            starts = starts_of(np.array([len(part) for part in parts]))
            extras.append(ExtraAnalysis(path, clips, starts, next(steps) / next(steps)))
        return extras


def normalise_voices(voices: Sequence[TrainingVoice]) -> np.ndarray:
    """Set each voice's mean, and return the mean of them all."""
    overall = np.sum([v.speech_sum for v in voices], axis=0) / sum(v.speech_frames for v in voices)
    for voice in voices:
        voice.mean = shrunk_mean(voice.speech_sum, voice.speech_frames, overall)
    return overall.astype(np.float32)

"""Analyse the training audio once, and keep its features on disk."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aar.acoustic.topology import Topology
from aar.config import Config
from aar.errors import AarError
from aar.language.lexicon import FIRST_PHONE
from aar.progress import track
from aar.ragged import ranges, starts_of
from aar.signal.chunks import Chunk, Voice, analyse_clip, group_by_speaker, map_mean
from aar.signal.features import CepstralExtractor
from aar.text.g2p_rules import Rules
from aar.training.holdout import TrainingUtterance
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
class SpeakerBatch:
    recordings: list[TrainingUtterance]
    transcripts: list[np.ndarray]  # word numbers
    clips: list[Chunk]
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


class _Analysed(NamedTuple):
    recording: TrainingUtterance
    words: np.ndarray
    clip: Chunk
    analyses: list[np.ndarray]  # the base one, then any extra ones


@dataclass(frozen=True)
class Analyser:
    config: Config
    rules: Rules
    front_end: CepstralExtractor
    topology: Topology
    folder: Path
    workers: Workers

    def analyse(
        self, recordings: Sequence[TrainingUtterance], label: str
    ) -> tuple[list[SpeakerBatch], list[tuple[TrainingUtterance, AarError]]]:
        """Voices from the recordings whose audio can hold their text, and the others' faults."""

        def make(
            item: tuple[str, list[TrainingUtterance]],
        ) -> tuple[SpeakerBatch | None, dict[int, AarError]]:
            kept, errors = [], {}
            for place, recording in enumerate(item[1]):
                try:
                    kept.append(self._clip(recording))
                except AarError as error:
                    errors[place] = error
            return self._voice(item[0], kept) if kept else None, errors

        groups, voices, faults = _named_groups(recordings, label), [], []
        made = track(self.workers.map(make, groups), "Analysing", len(groups))
        for (_, group), (voice, errors) in zip(groups, made, strict=True):
            voices += [voice] if voice else []
            faults += [(group[place], error) for place, error in errors.items()]
        return voices, faults

    def regroup(
        self, voices: Sequence[SpeakerBatch], recordings: Sequence[TrainingUtterance], label: str
    ) -> list[SpeakerBatch]:
        """New voices of some of these voices' recordings, with no second analysis."""
        places = {item: (voice, n) for voice in voices for n, item in enumerate(voice.recordings)}
        return [
            self._voice(name, [_analysed(*places[item]) for item in group])
            for name, group in _named_groups(recordings, label)
        ]

    def _voice(self, name: str, parts: list[_Analysed]) -> SpeakerBatch:
        recordings, transcripts, clips, analyses = map(list, zip(*parts, strict=True))
        voice = Voice(clips, np.concatenate([own[0] for own in analyses]))
        np.save(path := self.folder / f"{name}.npy", voice.features)
        speech_sum = voice.features[voice.speech].sum(axis=0, dtype=np.float64)
        return SpeakerBatch(
            recordings, transcripts, clips, path, self._extras(name, analyses), speech_sum
        )

    def _clip(self, recording: TrainingUtterance) -> _Analysed:
        path, lexicon, training = (
            recording.utterance.source,
            self.topology.lexicon,
            self.config.training,
        )
        words = lexicon.encode(recording.words)
        firsts = lexicon.word_starts[words]
        syllables = lexicon.word_syllables[ranges(firsts, lexicon.word_starts[words + 1] - firsts)]
        rare = (lexicon.examples[syllables] < training.rare_examples) & (syllables >= FIRST_PHONE)
        framings = [None, *(training.extra_analyses if rare.any() else [])]
        samples = recording.samples(self.config.features.rate)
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
        if spoken > _SLOWEST_SYLLABLE * (len(syllables) + 3) and syllables.min() >= FIRST_PHONE:
            raise AarError(mismatch.format("much"))
        return _Analysed(recording, words, clip, analyses)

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


def _named_groups(
    recordings: Sequence[TrainingUtterance], label: str
) -> list[tuple[str, list[TrainingUtterance]]]:
    groups = group_by_speaker(
        [item.voice or item.speaker for item in recordings], [item.seconds for item in recordings]
    )
    return [(f"{label}-{n}", [recordings[i] for i in group]) for n, group in enumerate(groups)]


def _analysed(voice: SpeakerBatch, number: int) -> _Analysed:
    """One of a voice's utterances, read back."""
    places = [(voice.path, voice.starts, number)]
    for extra in voice.extras:
        if number in extra.clips:
            places.append((extra.path, extra.starts, int(extra.clips.searchsorted(number))))
    analyses = [
        np.array(np.load(path, mmap_mode="r")[starts[at] : starts[at + 1]])
        for path, starts, at in places
    ]
    clip = voice.clips[number]
    return _Analysed(voice.recordings[number], voice.transcripts[number], clip, analyses)


def normalise_voices(voices: Sequence[SpeakerBatch], prior: np.ndarray | None = None) -> np.ndarray:
    """Set each voice's mean, and return the mean of them all, drawn toward any `prior`."""
    total = np.sum([voice.speech_sum for voice in voices], axis=0)
    frames = sum(voice.speech_frames for voice in voices)
    overall = total / frames if prior is None else map_mean(total, frames, prior)
    for voice in voices:
        voice.mean = map_mean(voice.speech_sum, voice.speech_frames, overall)
    return overall.astype(np.float32)

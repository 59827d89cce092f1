"""Cut long, untimed recordings into sentences, with no model to start from.

The rough map's surest matches train a first model. That model follows the script through the
start of each recording, its surest stretches train the next, and the last one follows them all.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aar.acoustic.stream import Stream, StreamScorer
from aar.acoustic.tying import Tying
from aar.errors import AarError
from aar.files.audio import read_blocks
from aar.files.transcript import Doubtful
from aar.progress import log, track
from aar.search.doubts import Doubt, describe, find_doubts, sound_runs
from aar.search.following import Piece, Placement, follow
from aar.search.word_models import build_word_models
from aar.signal.speech import cut_at_pauses
from aar.signal.timeline import Timeline
from aar.signal.voice import Clip, Voice, analyse_clip
from aar.text.script import Script
from aar.training import ladder
from aar.training.passes import Passes
from aar.training.rough_map import Match, rough_map
from aar.training.selection import Recording
from aar.training.voices import Analyser, TrainingVoice
from aar.workers import parallel_map

LONG_SECONDS = 40  # a longer recording is a bulletin
_SAMPLE_FRAMES = 120_000  # the first models learn from about this much, over all the bulletins
_LEAST_FRAMES = 6000  # of each bulletin in that sample
_COLD_STARTS = 2  # rounds that start afresh, so that the rough map's errors do not set
_MOST_ROUNDS = 10  # on the sample
_ROUNDS_ON_ALL = 2
_FILLERS = (0.18, 0.26)  # see `search.following`: strict while the models are weak, then less so
_SHORTEST_STRETCH, _LONGEST_STRETCH = 70, 1500  # frames
_MARGIN = 25  # frames of pause kept at each end of a stretch
_VOICE_SECONDS = 90  # bulletins change speakers unannounced, so their voices are short


@dataclass(frozen=True)
class _Bulletin:
    recording: Recording
    script: Script
    words: np.ndarray
    timeline: Timeline
    paths: list[Path]  # each clip's features, standardised


class Cut(NamedTuple):
    recordings: list[Recording]  # the sound stretches
    doubts: list[tuple[str, Doubtful]]  # the rest, with the name of each one's recording


def cut_bulletins(long: Sequence[Recording], short: Sequence[Recording], analyser: Analyser) -> Cut:
    """`short` holds the corpus's sentences, if it has any, which help the first models."""
    log.info("Matching %d long recordings to their text", len(long))
    loaded = parallel_map(lambda item: _analyse(*item, analyser), enumerate(long), analyser.cores)
    bulletins = [found for found in track(loaded, "Analysing", len(long)) if found]
    if not bulletins:
        return Cut([], [])
    sample = bulletins[:: 1 + len(bulletins) * _LEAST_FRAMES // _SAMPLE_FRAMES]
    frames = _SAMPLE_FRAMES // len(sample)
    matches = [_surest(_rough(bulletin, frames, analyser), 0.5) for bulletin in sample]
    helpers = _helpers(short, analyser)
    follower, covered, rounds_on_all = None, 0.0, 0
    for number in count(1):
        voices = [v for pair in zip(sample, matches, strict=True) for v in _voices(*pair, analyser)]
        if not voices and not helpers:
            return Cut([], [])
        passes = Passes([*helpers, *voices], analyser.topology, analyser.config, analyser.cores)
        follower = _Follower(passes, follower if number > _COLD_STARTS else None)
        if rounds_on_all:
            sample, frames = bulletins, sys.maxsize
        found = follower.run(sample, frames)
        matches = [_stretches(b, *result) for b, result in zip(sample, found, strict=True)]
        before, covered = covered, _coverage(sample, matches, frames)
        scope = "all the" if rounds_on_all else "a sample of the"
        log.info(
            "Round %d: %.0f%% of %s speech is matched to its text", number, 100 * covered, scope
        )
        if rounds_on_all == _ROUNDS_ON_ALL:
            break
        settled = number > _COLD_STARTS and (covered < before + 0.03 or covered > 0.8)
        rounds_on_all += rounds_on_all > 0 or settled or number == _MOST_ROUNDS

    cut = Cut([], [])
    for bulletin, own, (_, doubts) in zip(bulletins, matches, found, strict=True):
        name, seconds = bulletin.recording.utterance.name, partial(_seconds, bulletin)
        cut.recordings.extend(_recording(bulletin, match) for match in own)
        cut.doubts.extend((name, describe(doubt, seconds, bulletin.script)) for doubt in doubts)
    return cut


class _Follower:
    """Models trained on the matched stretches: from nothing, or from an earlier one's alignment."""

    def __init__(self, passes: Passes, earlier: "_Follower | None"):
        if earlier:
            passes.realign(earlier.tying, earlier.stream, earlier.loops)
        tying, stream = (ladder.context_models if earlier else ladder.first_models)(passes)
        self._filler = _FILLERS[earlier is not None]
        self.tying: Tying = tying
        self.stream: Stream = stream
        self.loops: np.ndarray = passes.durations(tying)[1]
        self._models, self._cores = (
            build_word_models(passes.topology, tying, self.loops),
            passes.cores,
        )

    def run(
        self, bulletins: Sequence[_Bulletin], frames: int
    ) -> list[tuple[list[Placement | None], list[Doubt]]]:
        def one(bulletin: _Bulletin) -> tuple[list[Placement | None], list[Doubt]]:
            clips = int(bulletin.timeline.starts[:-1].searchsorted(frames))
            placements = follow(
                self._models, bulletin.words, self._pieces(bulletin, clips), self._filler
            )
            return placements, find_doubts(
                placements, bulletin.timeline.speech[: bulletin.timeline.starts[clips]]
            )

        return list(track(parallel_map(one, bulletins, self._cores), "Following", len(bulletins)))

    def _pieces(self, bulletin: _Bulletin, clips: int) -> Iterator[Piece]:
        for path, (start, end) in zip(
            bulletin.paths[:clips], pairwise(bulletin.timeline.starts), strict=False
        ):
            features = self.stream.projection.apply(np.load(path), np.array([0, end - start]))
            yield Piece(
                StreamScorer(self.stream, features).scores(), bulletin.timeline.speech[start:end]
            )


def _analyse(number: int, recording: Recording, analyser: Analyser) -> _Bulletin | None:
    rate, clips, paths = analyser.config.features.rate, list[Clip](), list[Path]()
    try:
        for start, samples in cut_at_pauses(read_blocks(recording.utterance.source, rate), rate):
            if found := analyse_clip(
                samples, analyser.front_end, analyser.config.segmentation, start
            ):
                clip, (features,) = found
                clips.append(clip)
                paths.append(analyser.folder / f"bulletin-{number}-{len(paths)}.npy")
                np.save(paths[-1], _standardise(features, clip.speech))
        if not clips:
            raise AarError(
                f"{recording.utterance.audio}: no speech was found in it; check the recording"
            )
    except AarError as error:
        log.warning("%s (left out)", error)
        return None
    script = Script.parse(recording.utterance.text)
    words = analyser.topology.lexicon.encode(script.words)
    return _Bulletin(recording, script, words, Timeline(clips, analyser.front_end.step), paths)


def _helpers(short: Sequence[Recording], analyser: Analyser) -> list[TrainingVoice]:
    """A sample of the sentences, standardised as the bulletins are."""
    frames = sum(recording.seconds for recording in short) / analyser.front_end.step
    voices = analyser.analyse(short[:: 1 + int(frames // _SAMPLE_FRAMES)], "helper")
    for voice in voices:
        features = np.load(voice.path)
        np.save(voice.path, _standardise(features, Voice(voice.clips, features).speech))
        voice.mean = np.zeros(features.shape[1], np.float32)
    return voices


def _standardise(features: np.ndarray, speech: np.ndarray) -> np.ndarray:
    return (features - features[speech].mean(axis=0)) / (features[speech].std(axis=0) + 1e-6)


def _rough(bulletin: _Bulletin, frames: int, analyser: Analyser) -> list[Match]:
    segments = bulletin.timeline.segments
    syllables = np.diff(analyser.topology.lexicon.word_starts)[bulletin.words]
    return rough_map(
        segments, bulletin.timeline.seconds(segments), syllables, bulletin.script.breaks, frames
    )


def _surest(matches: list[Match], share: float) -> list[Match]:
    """The surest matches, with some pause around each."""
    best = sorted(matches, key=lambda match: -match.sureness)[: 1 + int(share * len(matches))]
    return sorted(
        match._replace(start=max(match.start - 12, 0), end=match.end + 12) for match in best
    )


def _stretches(
    bulletin: _Bulletin, placements: list[Placement | None], doubts: list[Doubt]
) -> list[Match]:
    """The sound runs of words, cut at sentence ends and, where long, at their widest pauses."""
    timeline, breaks = bulletin.timeline, bulletin.script.breaks
    spans = np.array([(p.start, p.end) if p else (-1, -1) for p in placements])
    stops = np.array(
        [
            0,
            len(timeline.speech),
            *(frame for d in doubts if d.reason != "text not heard" for frame in (d.start, d.end)),
        ]
    )

    def divide(first: int, last: int, low: int, high: int) -> Iterator[Match]:
        start, end = max(spans[first, 0] - _MARGIN, low), min(spans[last - 1, 1] + _MARGIN, high)
        gaps = spans[first + 1 : last, 0] - spans[first : last - 1, 1]
        ends = breaks[first + 1 : last] & (gaps >= 10) | (gaps > 100)
        if ends.any() or (end - start > _LONGEST_STRETCH and len(gaps)):
            central = -np.abs(np.linspace(-1, 1, len(gaps)))
            cut = first + 1 + int(np.where(ends, 1e6 + central, gaps + central).argmax())
            middle = (spans[cut - 1, 1] + spans[cut, 0]) // 2
            yield from divide(first, cut, low, middle)
            yield from divide(cut, last, middle, high)
        else:
            yield Match(first, last, int(start), int(end), 0.0)

    matches: list[Match] = []
    for run in sound_runs(len(placements), doubts):
        start, end = spans[run.start, 0], spans[run.stop - 1, 1]
        low = max(stops[stops <= start].max(), spans[: run.start, 1].max(initial=0))
        later = spans[run.stop :, 0]
        matches += divide(
            run.start, run.stop, low, later[later >= 0].min(initial=stops[stops >= end].min())
        )
    return [match for match in matches if match.end - match.start >= _SHORTEST_STRETCH]


def _voices(
    bulletin: _Bulletin, matches: list[Match], analyser: Analyser
) -> Iterator[TrainingVoice]:
    """The matches as a voice to train on, made of the features that are there already."""
    timeline, sizes = bulletin.timeline, np.diff(analyser.topology.words[2])
    needed = int(
        timeline.starts[:-1].searchsorted(max((match.end for match in matches), default=1))
    )
    features = np.concatenate([np.load(path) for path in bulletin.paths[:needed]])
    kept: list[tuple[np.ndarray, Clip, np.ndarray]] = []
    for first, last, start, end, _ in matches:
        own, words = features[start:end], bulletin.words[first:last]
        segments = (timeline.segments - start).clip(0, len(own))
        segments = segments[segments[:, 1] > segments[:, 0]]
        if len(segments) and len(own) >= sizes[words].sum():
            kept.append((words, Clip(0.0, len(own), segments), own))
    if kept:
        transcripts, clips, parts = map(list, zip(*kept, strict=True))
        np.save(path := bulletin.paths[0].with_suffix(".sure.npy"), np.concatenate(parts))
        zero = np.zeros(features.shape[1], np.float32)
        yield TrainingVoice([], transcripts, clips, path, [], zero, zero)


def _coverage(bulletins: Sequence[_Bulletin], matches: list[list[Match]], frames: int) -> float:
    masks = [bulletin.timeline.speech[:frames] for bulletin in bulletins]
    inside = sum(
        mask[m.start : m.end].sum() for mask, own in zip(masks, matches, strict=True) for m in own
    )
    return float(inside / sum(mask.sum() for mask in masks))


def _seconds(bulletin: _Bulletin, spans: np.ndarray) -> np.ndarray:
    """Times in the audio file, of which the bulletin may be a part."""
    part = bulletin.recording.utterance.span
    return bulletin.timeline.seconds(spans) + (part[0] if part else 0)


def _recording(bulletin: _Bulletin, match: Match) -> Recording:
    whole = bulletin.recording
    start, end = _seconds(bulletin, np.array([[match.start, match.end]]))[0].tolist()
    name, text = (
        whole.utterance.name,
        "\n".join(map(" ".join, bulletin.script.sentences(match.first, match.last))),
    )
    utterance = replace(
        whole.utterance,
        name=f"{name} {start:09.2f}",
        speaker=whole.speaker or name,
        text=text,
        span=(start, end),
    )
    words = bulletin.script.words[match.first : match.last]
    return Recording(utterance, words, end - start, whole.rate, f"{name} {start // _VOICE_SECONDS}")

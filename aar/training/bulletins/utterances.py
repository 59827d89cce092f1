"""One long recording in training: its features, its script, and the stretches where they match."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from aar.errors import AarError
from aar.progress import log
from aar.search.long_alignment import WordAlignment
from aar.search.mismatches import Mismatch, matched_runs
from aar.signal.chunks import Chunk, analyse_clip
from aar.signal.timeline import Timeline
from aar.signal.vad import cut_at_pauses
from aar.text.written import WrittenText
from aar.training.bulletins.coarse_alignment import Match
from aar.training.dataset import Analyser, SpeakerBatch
from aar.training.holdout import TrainingUtterance

_SHORTEST_STRETCH, _LONGEST_STRETCH = 70, 1500  # frames
_MARGIN = 25  # frames of pause kept at each end of a stretch
_VOICE_SECONDS = 90  # bulletins change speakers unannounced, so their voices are short


@dataclass(frozen=True)
class Bulletin:
    recording: TrainingUtterance
    script: WrittenText
    words: np.ndarray
    timeline: Timeline
    paths: list[Path]  # each clip's features, standardised


def analyse_bulletin(
    number: int, recording: TrainingUtterance, analyser: Analyser
) -> Bulletin | None:
    rate, clips, paths = analyser.config.features.rate, list[Chunk](), list[Path]()
    try:
        for start, samples in cut_at_pauses(recording.blocks(rate), rate):
            if found := analyse_clip(
                samples, analyser.front_end, analyser.config.segmentation, start
            ):
                clip, (features,) = found
                clips.append(clip)
                paths.append(analyser.folder / f"bulletin-{number}-{len(paths)}.npy")
                np.save(paths[-1], cmvn(features, clip.speech))
        if not clips:
            raise AarError(
                f"{recording.utterance.audio}: no speech was found in it; check the recording"
            )
    except AarError as error:
        log.warning("%s (left out)", error)
        return None
    script = WrittenText.parse(recording.utterance.text, analyser.rules)
    words = analyser.topology.lexicon.encode(script.words)
    return Bulletin(recording, script, words, Timeline(clips, analyser.front_end.step), paths)


def cmvn(features: np.ndarray, speech: np.ndarray) -> np.ndarray:
    return (features - features[speech].mean(axis=0)) / (features[speech].std(axis=0) + 1e-6)


def sound_stretches(
    bulletin: Bulletin, placements: list[WordAlignment | None], doubts: list[Mismatch]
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
    for run in matched_runs(len(placements), doubts):
        start, end = spans[run.start, 0], spans[run.stop - 1, 1]
        low = max(stops[stops <= start].max(), spans[: run.start, 1].max(initial=0))
        later = spans[run.stop :, 0]
        matches += divide(
            run.start, run.stop, low, later[later >= 0].min(initial=stops[stops >= end].min())
        )
    return [match for match in matches if match.end - match.start >= _SHORTEST_STRETCH]


def as_voices(
    bulletin: Bulletin, matches: list[Match], analyser: Analyser
) -> Iterator[SpeakerBatch]:
    """The matches as a voice to train on, made of the features that are there already."""
    timeline, sizes = bulletin.timeline, np.diff(analyser.topology.words[2])
    needed = int(
        timeline.starts[:-1].searchsorted(max((match.end for match in matches), default=1))
    )
    features = np.concatenate([np.load(path) for path in bulletin.paths[:needed]])
    kept: list[tuple[np.ndarray, Chunk, np.ndarray]] = []
    for first, last, start, end, _ in matches:
        own, words = features[start:end], bulletin.words[first:last]
        segments = (timeline.segments - start).clip(0, len(own))
        segments = segments[segments[:, 1] > segments[:, 0]]
        if len(segments) and len(own) >= sizes[words].sum():
            kept.append((words, Chunk(0.0, len(own), segments), own))
    if kept:
        transcripts, clips, parts = map(list, zip(*kept, strict=True))
        np.save(path := bulletin.paths[0].with_suffix(".sure.npy"), np.concatenate(parts))
        zero = np.zeros(features.shape[1], np.float32)
        yield SpeakerBatch([], transcripts, clips, path, [], zero, zero)


def file_seconds(bulletin: Bulletin, spans: np.ndarray) -> np.ndarray:
    """Times in the audio file, of which the bulletin may be a part."""
    part = bulletin.recording.utterance.span
    return bulletin.timeline.seconds(spans) + (part[0] if part else 0)


def as_recording(bulletin: Bulletin, match: Match) -> TrainingUtterance:
    whole = bulletin.recording
    start, end = file_seconds(bulletin, np.array([[match.start, match.end]]))[0].tolist()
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
    voice = f"{name} {start // _VOICE_SECONDS}"
    return replace(whole, utterance=utterance, words=words, seconds=end - start, voice=voice)

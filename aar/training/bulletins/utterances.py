"""One bulletin in training: its features, its text, and the utterances where the two match."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from aar.decoding.long_alignment import WordAlignment
from aar.decoding.mismatches import Mismatch, matched_runs
from aar.errors import AarError
from aar.progress import log
from aar.signal.chunks import CEPSTRA, Chunk, Timeline
from aar.signal.cmn import cmvn
from aar.signal.non_speech import Span
from aar.text.written import WrittenText
from aar.training.bulletins.coarse_alignment import Match
from aar.training.dataset import SpeakerBatch, TrainingUtterance
from aar.training.run import TrainingRun
from aar.transcript import Doubtful

_SHORTEST_MATCH, _LONGEST_MATCH = 70, 1500  # frames
_MARGIN = 25  # frames of pause kept at each end of a match
_LONGEST_SKIP = 1.0  # seconds between two chunks that one match may span
_PART_SECONDS = 90  # bulletins change speakers unannounced, so they are adapted in short parts


@dataclass(frozen=True)
class Bulletin:
    whole: TrainingUtterance
    text: WrittenText
    words: np.ndarray
    timeline: Timeline
    paths: list[Path]  # each chunk's cepstra, after CMVN
    non_speech: list[Span]  # what the speech detector took out

    @property
    def offset(self) -> float:
        """Seconds into the audio file, of which the bulletin may be a part."""
        span = self.whole.utterance.span
        return span[0] if span else 0

    def seconds(self, spans: np.ndarray) -> np.ndarray:
        """Times in the audio file."""
        return self.timeline.seconds(spans) + self.offset

    def describe_non_speech(self) -> list[Doubtful]:
        return [
            Doubtful(self.offset + start, self.offset + end, "no speech", "")
            for start, end in self.non_speech
        ]


def extract_bulletin(run: TrainingRun, number: int, whole: TrainingUtterance) -> Bulletin | None:
    utterance, chunks, paths = whole.utterance, list[Chunk](), list[Path]()
    non_speech: list[Span] = []
    try:
        for block in run.front_end.read(utterance.source, non_speech):
            for chunk in run.front_end.chunks([block]):
                chunks.append(chunk.without_inputs())
                paths.append(run.folder / f"bulletin-{number}-{len(paths)}.npy")
                np.save(paths[-1], cmvn(chunk.inputs[CEPSTRA], chunk.speech))
        if not chunks:
            raise AarError(f"{utterance.audio}: no speech was found in it; check the recording")
    except AarError as error:
        log.warning("%s (left out)", error)
        return None
    text = WrittenText.parse(utterance.text, run.rules)
    words = run.topology.lexicon.encode(text.words)
    return Bulletin(whole, text, words, Timeline(chunks), paths, non_speech)


def find_matches(
    bulletin: Bulletin, aligned: list[WordAlignment | None], mismatches: list[Mismatch]
) -> list[Match]:
    """The matched runs of words, cut at sentence ends and, where long, at their widest pauses."""
    spans = np.array([(word.start, word.end) if word else (-1, -1) for word in aligned])
    with_audio = [(m.start, m.end) for m in mismatches if m.reason != "text not heard"]
    stops = np.ravel([(0, bulletin.timeline.frames), *with_audio])
    # A match is read again from the file, so it must not span the music that the timeline skips.
    edges = _unbroken_parts(bulletin.timeline)
    parts = edges[1:-1].searchsorted(spans.mean(axis=1), "right")

    def divide(first: int, last: int, low: int, high: int) -> Iterator[Match]:
        start, end = max(spans[first, 0] - _MARGIN, low), min(spans[last - 1, 1] + _MARGIN, high)
        gaps = spans[first + 1 : last, 0] - spans[first : last - 1, 1]
        ends = bulletin.text.breaks[first + 1 : last] & (gaps >= 10) | (gaps > 100)
        ends |= np.diff(parts[first:last]) > 0
        if ends.any() or (end - start > _LONGEST_MATCH and len(gaps)):
            central = -np.abs(np.linspace(-1, 1, len(gaps)))
            cut = first + 1 + int(np.where(ends, 1e6 + central, gaps + central).argmax())
            middle = (spans[cut - 1, 1] + spans[cut, 0]) // 2
            yield from divide(first, cut, low, middle)
            yield from divide(cut, last, middle, high)
        else:
            start, end = np.clip([start, end], edges[parts[first]], edges[parts[first] + 1])
            yield Match(first, last, int(start), int(end), 0.0)

    matches: list[Match] = []
    for words in matched_runs(len(aligned), mismatches):
        start, end, later = spans[words.start, 0], spans[words.stop - 1, 1], spans[words.stop :, 0]
        low = max(stops[stops <= start].max(), spans[: words.start, 1].max(initial=0))
        high = later[later >= 0].min(initial=stops[stops >= end].min())
        matches += divide(words.start, words.stop, low, high)
    return [match for match in matches if match.end - match.start >= _SHORTEST_MATCH]


def _unbroken_parts(timeline: Timeline) -> np.ndarray:
    """The frames at which it starts, skips a long stretch of the recording, and ends."""
    skips = [b.start - a.start - a.frames * a.step for a, b in pairwise(timeline.chunks)]
    inner = timeline.starts[1:-1][np.array(skips) > _LONGEST_SKIP]
    return np.array([0, *inner, timeline.frames])


def as_batches(run: TrainingRun, bulletin: Bulletin, matches: list[Match]) -> list[SpeakerBatch]:
    """The matches as one batch to train on, or none, made of the cepstra that are there already."""
    timeline, sizes = bulletin.timeline, np.diff(run.topology.words[2])
    needed = timeline.starts[:-1].searchsorted(max((match.end for match in matches), default=1))
    cepstra = np.concatenate([np.load(path) for path in bulletin.paths[:needed]])
    kept: list[tuple[np.ndarray, Chunk, np.ndarray]] = []
    for first, last, start, end, _ in matches:
        rows, words = cepstra[start:end], bulletin.words[first:last]
        segments = (timeline.segments - start).clip(0, len(rows))
        segments = segments[segments[:, 1] > segments[:, 0]]
        if len(segments) and len(rows) >= sizes[words].sum():
            kept.append((words, Chunk(0.0, timeline.chunks[0].step, len(rows), segments), rows))
    if not kept:
        return []
    transcripts, chunks, parts = map(list, zip(*kept, strict=True))
    np.save(path := bulletin.paths[0].with_suffix(".matched.npy"), np.concatenate(parts))
    return [SpeakerBatch([], transcripts, chunks, path, speech_sum=np.zeros(cepstra.shape[1]))]


def as_utterance(bulletin: Bulletin, match: Match) -> TrainingUtterance:
    whole, name = bulletin.whole, bulletin.whole.utterance.name
    start, end = bulletin.seconds(np.array([[match.start, match.end]]))[0].tolist()
    utterance = replace(
        whole.utterance,
        name=f"{name} {start:09.2f}",
        speaker=whole.speaker or name,
        text="\n".join(map(" ".join, bulletin.text.sentences(match.first, match.last))),
        span=(start, end),
    )
    words, part = bulletin.text.words[match.first : match.last], f"{name} {start // _PART_SECONDS}"
    return TrainingUtterance(utterance, words, end - start, whole.rate, bulletin_part=part)

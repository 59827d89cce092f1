"""Share recordings among workers: a speaker's files together, and a long file in windows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from aar.errors import AarError
from aar.files.audio import Source, absolute
from aar.progress import track
from aar.recognition.advice import Adviser
from aar.recognition.decoder import Decoded, Decoder
from aar.signal.bandwidth import is_narrow
from aar.signal.chunks import SPEAKER_CEPSTRA, Chunk, group_by_speaker
from aar.signal.diarization import Phrases, diarize
from aar.signal.frontend import Block
from aar.signal.non_speech import Span
from aar.transcript import Turn
from aar.workers import Workers

_WINDOW_SECONDS = 120  # a longer recording is adapted in windows of this length
_TURN_GAP = 1.0  # seconds without words that end a turn, whoever speaks next


class Recording(NamedTuple):
    parts: list[Decoded]
    turns: list[Turn]


@dataclass
class _Heard:
    """What is known of a recording so far."""

    parts: list[Decoded] = field(default_factory=list)
    phrases: list[Phrases] = field(default_factory=list)
    non_speech: list[Span] = field(default_factory=list)
    is_narrow: bool = False
    fault: AarError | None = None

    def extend(self, later: _Heard) -> None:
        self.parts += later.parts
        self.phrases += later.phrases
        self.non_speech += later.non_speech
        self.is_narrow |= later.is_narrow
        self.fault = self.fault or later.fault

    def advise(self, adviser: Adviser, source: Source) -> None:
        if self.is_narrow:
            adviser.of_narrow_band(source)
        words = [word for part in self.parts for word in part.words]
        adviser.of_non_speech(source, self.non_speech, bool(words))
        adviser.of_words(source, words)


@dataclass(frozen=True)
class _Task:
    """Audio to be adapted together: whole files, or a window of a long one."""

    files: dict[int, Source]
    one_speaker: bool
    lattices: bool  # whether to keep them; over a long file they would fill the memory
    window: list[Block] | None = None
    read: _Heard | None = None  # after the last window: what reading the file found


class _Done(NamedTuple):
    files: dict[int, _Heard]
    last: bool  # whether this finishes them


def windows(blocks: Iterable[Block], seconds: float) -> Iterator[list[Block]]:
    """A recording's blocks in groups of about equal length."""
    length, window = seconds / max(np.ceil(seconds / _WINDOW_SECONDS), 1), list[Block]()
    for start, samples in blocks:
        later = window and start // length > window[0][0] // length
        if later and seconds - start > length / 2:
            yield window
            window = []
        window.append((start, samples))
    yield window


@dataclass(frozen=True)
class BatchDecoder:
    decoder: Decoder
    workers: Workers

    def decode(
        self,
        sources: list[Source],
        seconds: list[float],
        speakers: Sequence[str] | None,
        lattices: bool,
        speaker_count: int | None,
    ) -> Iterator[Recording | AarError]:
        """Each recording's decoded chunks and speaker turns, or its error, in order."""
        if speakers is not None and len(speakers) != len(sources):
            raise AarError(f"{len(speakers)} speakers for {len(sources)} recordings; give one each")
        labels = [
            speakers[index] if speakers and length <= _WINDOW_SECONDS else ""
            for index, length in enumerate(seconds)
        ]
        batches = sorted(group_by_speaker(labels, seconds))
        if self.workers.scheduler:  # workers have other current folders
            sources = list(map(absolute, sources))

        def tasks() -> Iterator[_Task]:
            for batch in batches:
                files = {index: sources[index] for index in batch}
                whole = _Task(files, one_speaker=bool(labels[batch[0]]), lattices=lattices)
                if seconds[batch[0]] > _WINDOW_SECONDS:
                    yield from self._windowed(whole, seconds[batch[0]])
                else:
                    yield whole

        expected = sum(1 + int(seconds[batch[0]] // _WINDOW_SECONDS) for batch in batches)
        results: dict[int, _Heard] = {}
        finished, following, adviser = set[int](), 0, Adviser(self.decoder.model)
        for done in track(self.workers.map(self._run, tasks()), "Recognizing", expected):
            for index, heard in done.files.items():
                results.setdefault(index, _Heard()).extend(heard)
            finished.update(done.files if done.last else [])
            while following in finished:
                heard, source = results.pop(following), sources[following]
                following += 1
                if not heard.fault:
                    heard.advise(adviser, source)
                if following == len(sources):
                    adviser.conclude()
                yield heard.fault or Recording(heard.parts, _turns(heard.phrases, speaker_count))

    def _windowed(self, whole: _Task, seconds: float) -> Iterator[_Task]:
        """A task for each window, then an empty one that ends the file or carries its error."""
        (source,), read = whole.files.values(), _Heard()
        try:
            blocks = self.decoder.acoustic_model.front_end.read(source, read.non_speech)
            for window in windows(blocks, seconds):
                yield replace(whole, window=window)
        except AarError as error:
            read.fault = error
        yield replace(whole, window=[], read=read)

    def _run(self, task: _Task) -> _Done:
        acoustic_model = self.decoder.acoustic_model
        front_end, chunks, owners = acoustic_model.front_end, list[Chunk](), list[_Heard]()
        files = {index: task.read or _Heard() for index in task.files}
        for source, heard in zip(task.files.values(), files.values(), strict=True):
            try:
                blocks = task.window
                if blocks is None:
                    blocks = list(front_end.read(source, heard.non_speech))
                chunks += (found := front_end.chunks(blocks))
                owners += [heard] * len(found)
                heard.is_narrow = bool(found) and is_narrow(blocks[0][1], front_end.rate)
            except AarError as error:
                heard.fault = error
        scored = acoustic_model.score(chunks, task.one_speaker)
        for heard, chunk, scores in zip(owners, chunks, scored, strict=True):
            decoded = self.decoder.decode(scores)
            heard.parts.append(decoded if task.lattices else decoded.words_only())
            if decoded.words:
                words = np.array([(w.start, w.end, w.confidence) for w in decoded.words])
                cepstra = chunk.inputs[SPEAKER_CEPSTRA]
                heard.phrases.append(Phrases.measure(cepstra, chunk.start, chunk.step, words))
        return _Done(files, last=not task.window)


def _turns(parts: Sequence[Phrases], speaker_count: int | None) -> list[Turn]:
    if not parts:
        return []
    phrases, turns = Phrases.joined(parts), list[Turn]()
    numbers = diarize(phrases, speaker_count)
    for (start, end), number in zip(phrases.times.tolist(), numbers, strict=True):
        speaker = f"S{number + 1}"
        if turns and turns[-1].speaker == speaker and start - turns[-1].end < _TURN_GAP:
            start = turns.pop().start
        turns.append(Turn(start, end, speaker))
    return turns

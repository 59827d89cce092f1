"""Share recordings among workers: a speaker's files together, and a long file in windows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from aar.errors import AarError
from aar.files.audio import Source, absolute
from aar.progress import log, track
from aar.recognition.decoder import Decoded, Decoder
from aar.signal.bandwidth import NARROW_RATE, is_narrow
from aar.signal.chunks import Chunk, group_by_speaker
from aar.signal.frontend import Block
from aar.workers import Workers

_WINDOW_SECONDS = 120  # a longer recording is diarized and adapted in windows of this length


@dataclass(frozen=True)
class _Task:
    """Audio to be adapted together: whole files, or a window of a long one."""

    files: dict[int, Source]
    one_speaker: bool
    lattices: bool  # whether to keep them; over a long file they would fill the memory
    window: list[Block] | None = None
    fault: AarError | None = None


class _Done(NamedTuple):
    outcomes: dict[int, Any]  # for each of the task's files, its decoded chunks or its error
    last: bool  # whether this finishes those files
    narrow: list[Source]  # those found to be telephone-band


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
    ) -> Iterator[list[Decoded] | AarError]:
        """Each recording's decoded chunks, or its error, in order."""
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
        results: dict[int, Any] = {}
        finished, following = set[int](), 0
        front_end = self.decoder.acoustic_model.front_end
        warned = min(front_end.recorded_rate, front_end.rate) <= NARROW_RATE
        for done in track(self.workers.map(self._run, tasks()), "Recognizing", expected):
            for index, outcome in done.outcomes.items():
                parts = [results.get(index, []), outcome]
                errors = [part for part in parts if isinstance(part, AarError)]
                results[index] = errors[0] if errors else parts[0] + outcome
            if done.narrow and not warned:
                warned = True
                log.warning(
                    "%s: telephone-band audio, but the model learned from fuller sound; "
                    "expect more errors on it and its like, or train on such audio",
                    done.narrow[0],
                )
            finished.update(done.outcomes if done.last else [])
            while following in finished:
                yield results.pop(following)
                following += 1

    def _windowed(self, whole: _Task, seconds: float) -> Iterator[_Task]:
        """A task for each window, then an empty one that ends the file or carries its error."""
        (source,), fault = whole.files.values(), None
        try:
            for window in windows(self.decoder.acoustic_model.front_end.read(source), seconds):
                yield replace(whole, window=window)
        except AarError as error:
            fault = error
        yield replace(whole, window=[], fault=fault)

    def _run(self, task: _Task) -> _Done:
        acoustic_model = self.decoder.acoustic_model
        front_end, chunks, owners = acoustic_model.front_end, list[Chunk](), list[int]()
        done = _Done({index: task.fault or [] for index in task.files}, not task.window, [])
        for index, source in task.files.items():
            try:
                blocks = list(front_end.read(source)) if task.window is None else task.window
                chunks += (found := front_end.chunks(blocks))
                owners += [index] * len(found)
                if found and is_narrow(blocks[0][1], front_end.rate):
                    done.narrow.append(source)
            except AarError as error:
                done.outcomes[index] = error
        for index, scores in zip(
            owners, acoustic_model.score(chunks, task.one_speaker), strict=True
        ):
            decoded = self.decoder.decode(scores)
            done.outcomes[index].append(decoded if task.lattices else decoded.words_only())
        return done

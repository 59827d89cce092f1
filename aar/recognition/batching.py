"""Share recordings among workers: a speaker's files together, and a long file in stretches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from aar.encoders.base import Encoder
from aar.errors import AarError
from aar.files.audio import Source, absolute
from aar.model.model import Model
from aar.progress import log, track
from aar.recognition.decoder import Decoded, Decoder
from aar.recognition.listening import analyse_pieces, read_pieces
from aar.signal.bandwidth import NARROW_RATE, is_narrow
from aar.signal.chunks import Voice, group_by_speaker
from aar.workers import Workers

_LONG_FILE_SECONDS = 120  # a longer recording is adapted and decoded in stretches of this length


@dataclass(frozen=True)
class _Task:
    """Audio to be adapted together: whole files, or a stretch of a long one."""

    files: dict[int, Source]
    one_speaker: bool
    lattices: bool  # whether to keep them; over a long file they would fill the memory
    pieces: list[tuple[float, np.ndarray]] | None = None  # for a stretch, already read
    fault: AarError | None = None
    last: bool = True  # whether this finishes its files


class _Done(NamedTuple):
    outcomes: dict[int, Any]  # for each of the task's files, its decoded clips or its error
    last: bool
    narrow: list[Source]  # those found to be telephone-band


@dataclass(frozen=True)
class Batches:
    decoder: Decoder
    encoder: Encoder | None
    workers: Workers

    @property
    def model(self) -> Model:
        return self.decoder.model

    def decode(
        self,
        sources: list[Source],
        seconds: list[float],
        speakers: Sequence[str] | None,
        lattices: bool,
    ) -> Iterator[list[Decoded] | AarError]:
        """Each recording's decoded clips, or its error, in order."""
        if speakers is not None and len(speakers) != len(sources):
            raise AarError(f"{len(speakers)} speakers for {len(sources)} recordings; give one each")
        labels = [
            speakers[index] if speakers and length <= _LONG_FILE_SECONDS else ""
            for index, length in enumerate(seconds)
        ]
        groups = sorted(group_by_speaker(labels, seconds))
        if self.workers.scheduler:  # workers have other current folders
            sources = list(map(absolute, sources))
        tasks = (
            task
            for group in groups
            for task in self._tasks(
                _Task({index: sources[index] for index in group}, bool(labels[group[0]]), lattices),
                seconds[group[0]],
            )
        )
        expected = sum(1 + int(seconds[group[0]] // _LONG_FILE_SECONDS) for group in groups)
        results: dict[int, Any] = {}
        finished, following = set[int](), 0
        warned = (
            min(self.model.summary.recorded_rate, self.model.config.features.rate) <= NARROW_RATE
        )
        done = self.workers.map(self._run, tasks)
        for outcomes, last, narrow in track(done, "Recognizing", expected):
            for index, outcome in outcomes.items():
                results[index] = (
                    outcome if isinstance(outcome, AarError) else results.get(index, []) + outcome
                )
            if narrow and not warned:
                warned = True
                log.warning(
                    "%s: telephone-band audio, but the model learned from fuller sound; "
                    "expect more errors on it and its like, or train on such audio",
                    narrow[0],
                )
            finished.update(outcomes if last else [])
            while following in finished:
                yield results.pop(following)
                following += 1

    def _tasks(self, whole: _Task, seconds: float) -> Iterator[_Task]:
        if seconds <= _LONG_FILE_SECONDS:
            yield whole
            return
        stretch = seconds / np.ceil(seconds / _LONG_FILE_SECONDS)
        pieces: list[tuple[float, np.ndarray]] = []
        try:
            for start, samples in read_pieces(next(iter(whole.files.values())), self.model):
                later = pieces and start // stretch > pieces[0][0] // stretch
                if later and seconds - start > stretch / 2:
                    yield replace(whole, pieces=pieces, last=False)
                    pieces = []
                pieces.append((start, samples))
            yield replace(whole, pieces=pieces)
        except AarError as error:
            yield replace(whole, fault=error)

    def _run(self, task: _Task) -> _Done:
        done = _Done({index: task.fault or [] for index in task.files}, task.last, [])
        found: list[tuple[int, Voice]] = []
        for index, source in {}.items() if task.fault else task.files.items():
            try:
                pieces = task.pieces or list(read_pieces(source, self.model))
                analysed = analyse_pieces(pieces, self.model, self.encoder)
                found += [(index, voice) for voice in analysed]
                if analysed and is_narrow(pieces[0][1], self.model.config.features.rate):
                    done.narrow.append(source)
            except AarError as error:
                done.outcomes[index] = error
        if found:
            owners, voices = zip(*found, strict=True)
            heard = self.decoder.hearing.hear(Voice.join(voices), task.one_speaker)
            for index, own in zip(owners, heard, strict=True):
                decoded = self.decoder.decode(own)
                done.outcomes[index].append(decoded if task.lattices else decoded.words_only())
        return done

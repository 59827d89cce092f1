"""Recognize recordings of any length, alone or grouped by speaker."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import structs

from aar.errors import AarError
from aar.files.audio import Audio, Excerpt, Source, as_source, read_header
from aar.files.config import Overrides, override
from aar.files.resources import DEFAULT_MODEL
from aar.files.transcript import Transcript
from aar.jobs.decoder import Decoded, Decoder
from aar.jobs.listening import analyse_pieces, read_pieces
from aar.model.model import Model
from aar.model.storage import ModelName, load_model
from aar.progress import log, track
from aar.signal.bandwidth import NARROW_RATE, is_narrow
from aar.signal.voice import Clip, Voice, group_by_voice
from aar.workers import count_cores, parallel_map

if TYPE_CHECKING:
    import networkx

_LONG_FILE_SECONDS = 120  # a longer recording is adapted and decoded in stretches of this length


@dataclass
class _Task:
    """Audio of one speaker, to be adapted together: whole files, or a stretch of a long one."""

    files: list[int] = field(default_factory=list)
    pieces: list[tuple[float, np.ndarray]] | None = None  # for a stretch, already read
    fault: AarError | None = None
    last: bool = True  # whether this finishes its files
    narrow: list[int] = field(default_factory=list)  # the files found to be telephone-band


class Recognizer:
    """A model, loaded once. Threads may share it.

    `config` may change the model's `search`, `mec` and `weights`. `streams` and `scorer` are short
    for those keys of `search`.
    """

    def __init__(
        self,
        model: ModelName | Model = DEFAULT_MODEL,
        *,
        streams: str | None = None,
        scorer: str | None = None,
        config: Overrides = None,
        jobs: int | None = None,
    ):
        self._cores = count_cores(jobs)
        loaded = model if isinstance(model, Model) else load_model(model)
        changed = override(loaded.config, config)
        chosen = {key: value for key, value in (("streams", streams), ("scorer", scorer)) if value}
        changed = override(changed, {"search": chosen})
        settings = structs.replace(
            loaded.config, search=changed.search, mec=changed.mec, weights=changed.weights
        )
        self.model = replace(loaded, config=settings)
        self._decoder = Decoder(self.model)

    def describe(self) -> str:
        """The preset, the scorer, and the stream weights in use."""
        model, search = self.model, self.model.config.search
        heard = np.flatnonzero(model.acoustics.evidence.examples)
        shares = self._decoder.shares(model.config.weights)[heard]
        text = f"{model.preset} preset, {search.scorer} scorer, streams {search.streams}"
        if shares.shape[1] == 1:
            return text
        mean = np.average(shares[:, 0], weights=model.acoustics.evidence.examples[heard])
        low, high = shares[:, 0].min(), shares[:, 0].max()
        return f"{text} (MFCC's share {mean:.2f}, from {low:.2f} to {high:.2f})"

    def recognize(self, audio: Audio, rate: int | None = None) -> Transcript:
        """The words in a file, or in an array of samples at `rate` Hz."""
        (result,) = self.recognize_all([audio], rate)
        if isinstance(result, AarError):
            raise result
        return result

    def recognize_all(
        self,
        audio: Sequence[Audio | Excerpt],
        rate: int | None = None,
        speakers: Sequence[str] | None = None,
    ) -> Iterator[Transcript | AarError]:
        """A result for each recording, in order; a bad one gives its error and stops no other.

        Recordings with the same speaker are adapted together, which makes fewer errors.
        """
        sources = [as_source(item, rate) for item in audio]
        seconds = list(map(_length, sources))
        for item, length, result in zip(
            audio, seconds, self._decode_all(sources, seconds, speakers), strict=True
        ):
            if isinstance(result, AarError):
                yield result
            else:
                path = os.fspath(item) if isinstance(item, str | os.PathLike) else None
                yield Transcript(path, length, [word for part in result for word in part.words])

    def lattice(self, audio: Audio, rate: int | None = None) -> "networkx.MultiDiGraph":
        """The word lattice. Nodes have a `time`; edges a `word` or None, and a `posterior`."""
        from aar.jobs.lattice_graph import to_graph

        sources = [as_source(audio, rate)]
        (result,) = self._decode_all(sources, list(map(_length, sources)), None)
        if isinstance(result, AarError):
            raise result
        return to_graph(result, self.model)

    def _decode_all(
        self, sources: list[Source], seconds: list[float], speakers: Sequence[str] | None
    ) -> Iterator[list[Decoded] | AarError]:
        if speakers is not None and len(speakers) != len(sources):
            raise AarError(f"{len(speakers)} speakers for {len(sources)} recordings; give one each")
        labels = [
            speakers[index] if speakers and length <= _LONG_FILE_SECONDS else ""
            for index, length in enumerate(seconds)
        ]
        groups = sorted(group_by_voice(labels, seconds))
        tasks = (task for group in groups for task in self._tasks(group, sources, seconds))
        expected = sum(1 + int(seconds[group[0]] // _LONG_FILE_SECONDS) for group in groups)
        results: dict[int, Any] = {}
        finished, following = set(), 0
        warned = (
            min(self.model.summary.recorded_rate, self.model.config.features.rate) <= NARROW_RATE
        )
        done = parallel_map(lambda task: (task, self._run(task, sources)), tasks, self._cores)
        for task, outcomes in track(done, "Recognizing", expected):
            for index, outcome in outcomes.items():
                results[index] = (
                    outcome if isinstance(outcome, AarError) else results.get(index, []) + outcome
                )
            if task.narrow and not warned:
                warned = True
                log.warning(
                    "%s: telephone-band audio, but the model learned from fuller sound; "
                    "expect more errors on it and its like, or train on such audio",
                    sources[task.narrow[0]],
                )
            finished.update(task.files if task.last else [])
            while following in finished:
                yield results.pop(following)
                following += 1

    def _tasks(
        self, group: list[int], sources: list[Source], seconds: list[float]
    ) -> Iterator[_Task]:
        if seconds[group[0]] <= _LONG_FILE_SECONDS:
            yield _Task(group)
            return
        stretch = seconds[group[0]] / np.ceil(seconds[group[0]] / _LONG_FILE_SECONDS)
        pieces: list[tuple[float, np.ndarray]] = []
        try:
            for start, samples in read_pieces(sources[group[0]], self.model):
                if (
                    pieces
                    and start // stretch > pieces[0][0] // stretch
                    and seconds[group[0]] - start > stretch / 2
                ):
                    yield _Task(group, pieces, last=False)
                    pieces = []
                pieces.append((start, samples))
            yield _Task(group, pieces)
        except AarError as error:
            yield _Task(group, fault=error)

    def _run(self, task: _Task, sources: list[Source]) -> dict[int, Any]:
        """For each of the task's files, its decoded clips or its error."""
        model = self.model
        outcomes: dict[int, Any] = {index: task.fault or [] for index in task.files}
        found: list[tuple[int, Clip, np.ndarray]] = []
        for index in [] if task.fault else task.files:
            try:
                pieces = task.pieces or list(read_pieces(sources[index], model))
                analysed = analyse_pieces(pieces, model)
                found += [(index, clip, features) for clip, features in analysed]
                if analysed and is_narrow(pieces[0][1], model.config.features.rate):
                    task.narrow.append(index)
            except AarError as error:
                outcomes[index] = error
        if found:
            owners, clips, features = zip(*found, strict=True)
            voice = Voice(clips, np.concatenate(features)).normalised(model.feature_mean)
            for index, heard in zip(owners, self._decoder.listen(voice), strict=True):
                outcomes[index].append(self._decoder.decode(heard))
        return outcomes


def _length(source: Source) -> float:
    """Seconds, or 0 for a bad recording, which is reported when it is read."""
    with suppress(AarError):
        return read_header(source)[0]
    return 0.0


def recognize(
    audio: Audio, model: ModelName | Model = DEFAULT_MODEL, rate: int | None = None, **options: Any
) -> Transcript:
    """Recognize one recording. For several, make a `Recognizer` once."""
    return Recognizer(model, **options).recognize(audio, rate)

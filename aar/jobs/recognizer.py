"""Recognize recordings of any length, alone or grouped by speaker."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from aar.errors import AarError
from aar.files.audio import Audio, Excerpt, Source, absolute, as_source, read_header
from aar.files.config import Overrides, override
from aar.files.resources import DEFAULT_MODEL
from aar.files.transcript import Arc, Transcript
from aar.jobs.decoder import Decoded, Decoder
from aar.jobs.lattices import alternatives, join_lattices
from aar.jobs.listening import analyse_pieces, read_pieces
from aar.jobs.live import LiveRecognizer
from aar.model.model import Model
from aar.model.storage import ModelName, load_model
from aar.progress import log, track
from aar.signal.bandwidth import NARROW_RATE, is_narrow
from aar.signal.voice import Voice, group_by_voice
from aar.workers import Workers

if TYPE_CHECKING:
    import networkx

MOST_ALTERNATIVES = 1000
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


class Recognizer:
    """A model, loaded once. Threads may share it.

    `preset` chooses among those that the model holds. `config` may change its `search`, `mec`,
    `weights` and `encoder.name`. `streams` and `scorer` are short for those keys of `search`.
    """

    def __init__(
        self,
        model: ModelName | Model = DEFAULT_MODEL,
        *,
        preset: str | None = None,
        streams: str | None = None,
        scorer: str | None = None,
        config: Overrides = None,
        jobs: int | None = None,
        scheduler: str | None = None,
    ):
        self._workers = Workers.start(jobs, scheduler)
        loaded = model if isinstance(model, Model) else load_model(model)
        loaded = loaded.with_preset(preset) if preset else loaded
        chosen = {key: value for key, value in (("streams", streams), ("scorer", scorer)) if value}
        self.model = loaded.configured(
            override(override(loaded.config, config), {"search": chosen})
        )
        self.encoder = self.model.encoder if self.model.config.weights.encoder else None
        if self.encoder:
            self.encoder.load()
        self.decoder = Decoder(self.model)

    def describe(self) -> str:
        """The preset, the scorer, and the weights in use."""
        search, shares = self.model.config.search, self.decoder.hearing.mean_shares()
        text = f"{self.model.preset} preset, {search.scorer} scorer, streams {search.streams}"
        listed = ", ".join(f"{name} {share:.2f}" for name, share in shares.items())
        return f"{text} ({listed})" if len(shares) > 1 else text

    def recognize(
        self, audio: Audio, rate: int | None = None, *, nbest: int = 0, lattice: bool = False
    ) -> Transcript:
        """The words in a file, or in an array of samples at `rate` Hz.

        `nbest` asks for that many `alternatives`, and `lattice` for the lattice.
        """
        (result,) = self.recognize_all([audio], rate, nbest=nbest, lattice=lattice)
        if isinstance(result, AarError):
            raise result
        return result

    def recognize_all(
        self,
        audio: Sequence[Audio | Excerpt],
        rate: int | None = None,
        speakers: Sequence[str] | None = None,
        *,
        nbest: int = 0,
        lattice: bool = False,
    ) -> Iterator[Transcript | AarError]:
        """A result for each recording, in order; a bad one gives its error and stops no other.

        Recordings with the same speaker are adapted together, which makes fewer errors.
        """
        if not 0 <= nbest <= MOST_ALTERNATIVES:
            raise AarError(f"nbest is {nbest}; ask for up to {MOST_ALTERNATIVES}")
        sources = [as_source(item, rate) for item in audio]
        seconds = list(map(_length, sources))
        results = self._decode_all(sources, seconds, speakers, bool(nbest or lattice))
        for item, length, parts in zip(audio, seconds, results, strict=True):
            if isinstance(parts, AarError):
                yield parts
                continue
            yield Transcript(
                os.fspath(item) if isinstance(item, str | os.PathLike) else None,
                length,
                [word for part in parts for word in part.words],
                alternatives=alternatives(parts, self.model, nbest) if nbest else None,
                lattice=join_lattices(parts, self.model) if lattice else None,
            )

    def lattice(self, audio: Audio, rate: int | None = None) -> "networkx.MultiDiGraph":
        """The lattice, from "start" to "end". Nodes have a `time`; see `Arc` for the edges."""
        import networkx

        found, graph = self.recognize(audio, rate, lattice=True).lattice, networkx.MultiDiGraph()
        assert found
        names = ["start", *range(1, len(found.times) - 1), "end"]
        graph.add_nodes_from((n, {"time": t}) for n, t in zip(names, found.times, strict=True))
        for arc in map(Arc._asdict, found.arcs):
            graph.add_edge(names[arc.pop("source")], names[arc.pop("target")], **arc)
        return graph

    def live(self, rate: int) -> LiveRecognizer:
        """Something to feed with chunks of samples at `rate` Hz, as they arrive."""
        return LiveRecognizer(self.decoder, self.encoder, rate)

    def _decode_all(
        self,
        sources: list[Source],
        seconds: list[float],
        speakers: Sequence[str] | None,
        lattices: bool,
    ) -> Iterator[list[Decoded] | AarError]:
        if speakers is not None and len(speakers) != len(sources):
            raise AarError(f"{len(speakers)} speakers for {len(sources)} recordings; give one each")
        labels = [
            speakers[index] if speakers and length <= _LONG_FILE_SECONDS else ""
            for index, length in enumerate(seconds)
        ]
        groups = sorted(group_by_voice(labels, seconds))
        if self._workers.scheduler:  # workers have other current folders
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
        done = self._workers.map(self._run, tasks)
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

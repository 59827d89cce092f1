"""Recognize recordings of any length, alone or grouped by speaker."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from numbers import Integral
from typing import TYPE_CHECKING, Any

from aar.config import DEFAULT_MODEL, Overrides
from aar.errors import AarError
from aar.files.audio import Audio, Source, as_source, read_header
from aar.files.text import PathName
from aar.model.model import Model
from aar.model.storage import open_model
from aar.recognition.batching import BatchDecoder
from aar.recognition.decoder import Decoded, Decoder
from aar.recognition.lattice_output import Rescored, alternatives, join_lattices
from aar.recognition.live import LiveRecognizer
from aar.recognition.scores import AcousticModel
from aar.recognition.sentences import SentenceWriter
from aar.transcript import Arc, TimedWord, Transcript
from aar.workers import Workers

if TYPE_CHECKING:
    import networkx

MOST_ALTERNATIVES = 1000


class Recognizer:
    """A model, loaded once. Threads may share it.

    `preset` chooses among those that the model holds. `config` may change its `search`, `mec`,
    `weights`, `encoder.name` and `segmentation.detect_speech`. `streams` and `scorer` are short
    for those keys of `search`. `cached` keeps an encoder's outputs on disk, as training does.
    """

    def __init__(
        self,
        model: PathName | Model = DEFAULT_MODEL,
        *,
        preset: str | None = None,
        streams: str | None = None,
        scorer: str | None = None,
        config: Overrides = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        cached: bool = False,
    ):
        workers = Workers.start(jobs, scheduler)
        chosen = {key: value for key, value in (("streams", streams), ("scorer", scorer)) if value}
        self.model = open_model(model, preset, config, {"search": chosen})
        self.decoder = Decoder(AcousticModel(self.model, cached=cached).load())
        self._batches = BatchDecoder(self.decoder, workers)
        self._sentences = SentenceWriter(self.model)

    def describe(self) -> str:
        """The preset, the scorer, and the weights in use."""
        search, weights = self.model.config.search, self.decoder.acoustic_model.mean_weights()
        text = f"{self.model.preset} preset, {search.scorer} scorer, streams {search.streams}"
        listed = ", ".join(f"{name} {weight:.2f}" for name, weight in weights.items())
        return text if list(weights) == [search.streams] else f"{text} ({listed})"

    def recognize(
        self,
        audio: Audio,
        rate: int | None = None,
        *,
        channel: int | None = None,
        nbest: int = 0,
        lattice: bool = False,
        speaker_count: int | None = None,
        written: bool = False,
    ) -> Transcript:
        """The words in a file (a path, an open file or bytes), or in samples at `rate` Hz.

        `channel`, from 1, takes one channel and not the mix.
        `nbest` asks for that many `alternatives`, and `lattice` for the lattice.
        `speaker_count` is how many people speak, if that is known.
        `written` gives `words` and `text` the written form that `segments` always has.
        """
        (result,) = self.recognize_all(
            [audio], rate, channel=channel, nbest=nbest, lattice=lattice,
            speaker_count=speaker_count, written=written,
        )  # fmt: skip
        if isinstance(result, AarError):
            raise result
        return result

    def recognize_all(
        self,
        audio: Sequence[Audio | Source],
        rate: int | None = None,
        speakers: Sequence[str] | None = None,
        *,
        channel: int | None = None,
        nbest: int = 0,
        lattice: bool = False,
        speaker_count: int | None = None,
        written: bool = False,
        segments: bool = True,
    ) -> Iterator[Transcript | AarError]:
        """A result for each recording, in order; a bad one gives its error and stops no other.

        Recordings with the same speaker are adapted together, which makes fewer errors.
        `speaker_count` holds for each recording. `segments=False` saves the time of finding those.
        """
        if not 0 <= nbest <= MOST_ALTERNATIVES:
            raise AarError(f"nbest is {nbest}; ask for up to {MOST_ALTERNATIVES}")
        check_speaker_count(speaker_count)
        sources = [as_source(item, rate, channel) for item in audio]
        seconds = list(map(_length, sources))
        keeps_lattices = bool(nbest or lattice)
        results = self._batches.decode(sources, seconds, speakers, keeps_lattices, speaker_count)
        for item, source, length, result in zip(audio, sources, seconds, results, strict=True):
            if isinstance(result, AarError):
                yield result
                continue
            parts, turns = result
            words = [word for part in parts for word in part.words]
            try:
                sentences = self._sentences(words, turns, source) if segments or written else []
            except AarError as error:  # the file was read again, for its pitch
                yield error
                continue
            rescored = [Rescored(part, self.model) for part in parts] if keeps_lattices else []
            transcript = Transcript(
                os.fspath(item) if isinstance(item, str | os.PathLike) else None,
                length,
                words,
                alternatives=alternatives(rescored, self.model, nbest) if nbest else None,
                lattice=join_lattices(rescored, self.model) if lattice else None,
                turns=turns,
                segments=sentences,
            )
            yield transcript.in_written_form() if written else transcript

    def decode_all(self, sources: list[Source]) -> Iterator[list[Decoded] | AarError]:
        """For each recording, in order, its chunks with their lattices, or its error."""
        for result in self._batches.decode(sources, list(map(_length, sources)), None, True, 1):
            yield result if isinstance(result, AarError) else result.parts

    def lattice(
        self, audio: Audio, rate: int | None = None, *, channel: int | None = None
    ) -> networkx.MultiDiGraph:
        """The lattice, from "start" to "end". Nodes have a `time`; see `Arc` for the edges."""
        import networkx

        found = self.recognize(audio, rate, channel=channel, lattice=True).lattice
        graph = networkx.MultiDiGraph()
        assert found
        names = ["start", *range(1, len(found.times) - 1), "end"]
        graph.add_nodes_from((n, {"time": t}) for n, t in zip(names, found.times, strict=True))
        for arc in map(Arc._asdict, found.arcs):
            graph.add_edge(names[arc.pop("source")], names[arc.pop("target")], **arc)
        return graph

    def live(self, rate: int) -> LiveRecognizer:
        """Something to feed with blocks of samples at `rate` Hz, as they arrive."""
        return LiveRecognizer(self.decoder, rate)

    def transcript(self, words: list[TimedWord], *, written: bool = False) -> Transcript:
        """Words from `live`, with their `segments`. The last word ends a sentence."""
        seconds = words[-1].end if words else 0.0
        transcript = Transcript(None, seconds, words, segments=self._sentences(words))
        return transcript.in_written_form() if written else transcript


def check_speaker_count(count: object) -> None:
    is_positive = isinstance(count, Integral) and int(count) > 0
    if count is not None and (not is_positive or isinstance(count, bool)):
        raise AarError(
            f"the number of speakers is {count!r}; give a whole number from 1, or leave it out"
        )


def _length(source: Source) -> float:
    """Seconds, or 0 for a bad recording, which is reported when it is read."""
    with suppress(AarError):
        return read_header(source)[0]
    return 0.0


def recognize(
    audio: Audio,
    model: PathName | Model = DEFAULT_MODEL,
    rate: int | None = None,
    *,
    channel: int | None = None,
    speaker_count: int | None = None,
    written: bool = False,
    **options: Any,
) -> Transcript:
    """Recognize one recording. For several, make a `Recognizer` once."""
    return Recognizer(model, **options).recognize(
        audio, rate, channel=channel, speaker_count=speaker_count, written=written
    )

"""Recognize recordings of any length, alone or grouped by speaker."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from aar.config import DEFAULT_MODEL, Overrides
from aar.errors import AarError
from aar.files.audio import Audio, Source, as_source, read_header
from aar.files.text import PathName
from aar.model.model import Model
from aar.model.storage import open_model
from aar.recognition.batching import BatchDecoder
from aar.recognition.decoder import Decoder
from aar.recognition.lattice_output import Rescored, alternatives, join_lattices
from aar.recognition.live import LiveRecognizer
from aar.recognition.scores import AcousticModel
from aar.transcript import Arc, Transcript
from aar.workers import Workers

if TYPE_CHECKING:
    import networkx

MOST_ALTERNATIVES = 1000


class Recognizer:
    """A model, loaded once. Threads may share it.

    `preset` chooses among those that the model holds. `config` may change its `search`, `mec`,
    `weights` and `encoder.name`. `streams` and `scorer` are short for those keys of `search`.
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
    ):
        workers = Workers.start(jobs, scheduler)
        chosen = {key: value for key, value in (("streams", streams), ("scorer", scorer)) if value}
        self.model = open_model(model, preset, config, {"search": chosen})
        self.decoder = Decoder(AcousticModel(self.model).load())
        self._batches = BatchDecoder(self.decoder, workers)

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
    ) -> Transcript:
        """The words in a file (a path, an open file or bytes), or in samples at `rate` Hz.

        `channel`, from 1, takes one channel and not the mix.
        `nbest` asks for that many `alternatives`, and `lattice` for the lattice.
        """
        (result,) = self.recognize_all([audio], rate, channel=channel, nbest=nbest, lattice=lattice)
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
    ) -> Iterator[Transcript | AarError]:
        """A result for each recording, in order; a bad one gives its error and stops no other.

        Recordings with the same speaker are adapted together, which makes fewer errors.
        """
        if not 0 <= nbest <= MOST_ALTERNATIVES:
            raise AarError(f"nbest is {nbest}; ask for up to {MOST_ALTERNATIVES}")
        sources = [as_source(item, rate, channel) for item in audio]
        seconds = list(map(_length, sources))
        results = self._batches.decode(sources, seconds, speakers, bool(nbest or lattice))
        for item, length, parts in zip(audio, seconds, results, strict=True):
            if isinstance(parts, AarError):
                yield parts
                continue
            rescored = [Rescored(part, self.model) for part in parts] if nbest or lattice else []
            yield Transcript(
                os.fspath(item) if isinstance(item, str | os.PathLike) else None,
                length,
                [word for part in parts for word in part.words],
                alternatives=alternatives(rescored, self.model, nbest) if nbest else None,
                lattice=join_lattices(rescored, self.model) if lattice else None,
            )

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
    **options: Any,
) -> Transcript:
    """Recognize one recording. For several, make a `Recognizer` once."""
    return Recognizer(model, **options).recognize(audio, rate, channel=channel)

"""Degraded copies of the training speech, for the networks to learn from with the clean labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from aar.acoustic.gmm_stream import GmmSystem
from aar.progress import log
from aar.recognition.adaptation import adapt_features
from aar.signal.augmentation import Condition, active_level
from aar.signal.chunks import FILTERBANK, Chunk, Timeline
from aar.signal.frontend import FrontEnd, Trimmed
from aar.streams import PAIRED
from aar.training.dataset import (
    DegradedCopy,
    SpeakerBatch,
    TrainingSet,
    TrainingUtterance,
    shuffled,
)
from aar.training.run import TrainingRun

_BABBLE_UTTERANCES = 12
_BABBLE_SECONDS = 5  # of each
_SHORTEST_RUN = 4  # seconds in one condition. It is adapted to as one speaker, as a file would be


@dataclass(frozen=True)
class Degrader:
    front_end: FrontEnd
    babble: np.ndarray  # samples of several speakers, one after another

    @classmethod
    def of(cls, front_end: FrontEnd, utterances: Sequence[TrainingUtterance]) -> Degrader:
        chosen = sorted(utterances, key=lambda item: shuffled(" ".join(item.words)))
        voices, longest = [], _BABBLE_SECONDS * front_end.rate
        for item in chosen[:_BABBLE_UTTERANCES]:
            _, samples = front_end.read_whole(item.utterance.source)
            middle = samples[max(len(samples) - longest, 0) // 2 :][:longest]
            voices.append(middle / active_level(middle))
        return cls(front_end, np.concatenate(voices))

    def copies(
        self, run: Sequence[TrainingUtterance], count: int, snr_shift: float = 0
    ) -> Iterator[list[Chunk]]:
        """The utterances' chunks in each of `count` conditions, the same ones in every training."""
        front_end = self.front_end
        clean = list(front_end.trim(front_end.read_whole(item.utterance.source) for item in run))
        random = np.random.default_rng([shuffled(" ".join(run[0].words)), len(clean[0].samples)])
        for _ in range(count):
            yield _degraded(front_end, clean, self.babble, random, snr_shift)


def encoded_copy(front_end: FrontEnd, item: TrainingUtterance) -> Chunk:
    """A copy that depends on no other utterance, so its encoding is reused as the corpus grows.

    Its babble is its own speech, played backwards.
    """
    (clean,) = front_end.trim([front_end.read_whole(item.utterance.source)])
    return _degraded(front_end, [clean], clean.samples[::-1], np.random.default_rng(item.key))[0]


def _degraded(
    front_end: FrontEnd,
    clean: Sequence[Trimmed],
    babble: np.ndarray,
    random: np.random.Generator,
    snr_shift: float = 0,
) -> list[Chunk]:
    """All in one random condition."""
    top = (front_end.band_rate or front_end.rate) / 2
    degrade = Condition.draw(front_end.rate, top, babble, random, snr_shift)
    return [front_end.analyse(t._replace(samples=degrade(t.samples))) for t in clean]


def add_degraded_copies(run: TrainingRun, data: TrainingSet, system: GmmSystem) -> TrainingSet:
    """The aligned data, with the networks' inputs for each copy."""
    settings = run.config.training
    if not settings.degraded_copies or not data.batches:
        return data
    log.info("Making copies with noise, rooms and telephones")
    degrader = Degrader.of(replace(run.front_end, encoders={}), data.utterances)
    mean = data.speech_mean()
    gmms = {name: system.gmms[name] for name in PAIRED}

    def adapted(chunks: list[Chunk], states: Sequence[np.ndarray]) -> np.ndarray:
        timeline = Timeline(chunks)
        speakers = [np.arange(timeline.frames)]
        features = adapt_features(gmms, mean, settings, timeline, speakers, lambda n, _: states[n])
        return np.hstack(list(features.values()), dtype=np.float16)

    def degrade(batch: SpeakerBatch) -> list[DegradedCopy]:
        frame_states, done, copies = run.frame_states(batch, system.tree), 0, []
        states = [frame_states[span] for span in batch.timeline.spans]
        rows: list[list[np.ndarray]] = [[] for _ in range(settings.degraded_copies)]
        inputs: list[list[dict[str, Path]]] = [[] for _ in rows]
        for utterances in short_runs(batch.utterances):
            for copy, chunks in enumerate(degrader.copies(utterances, len(rows))):
                rows[copy].append(adapted(chunks, states[done:]))
                for place, chunk in enumerate(chunks, done):
                    name = f"{batch.path.stem}-{place}-degraded-{copy}"
                    inputs[copy].append(run.save_inputs(chunk, name))
            done += len(utterances)
        for place, item in enumerate(batch.utterances if run.front_end.encoders else []):
            if item.key < settings.degraded_share * 2**32:  # the encoders are costly
                chunk = encoded_copy(run.front_end, item)
                del chunk.inputs[FILTERBANK]  # that goes with the cepstra, in their condition
                inputs[0][place] |= run.save_inputs(chunk, f"{batch.path.stem}-{place}-degraded-0")
        for copy, parts in enumerate(rows):
            path = run.folder / f"{batch.path.stem}-degraded-{copy}.npy"
            np.save(path, np.concatenate(parts))
            copies.append(DegradedCopy(path, inputs[copy]))
        return copies

    return data.updated("degraded", run.map(degrade, data, "Degrading"))


def short_runs(utterances: Sequence[TrainingUtterance]) -> Iterator[list[TrainingUtterance]]:
    run: list[TrainingUtterance] = []
    for item in utterances:
        run.append(item)
        if sum(item.seconds for item in run) >= _SHORTEST_RUN or item is utterances[-1]:
            yield run
            run = []
